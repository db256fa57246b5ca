//! Types, values, vectors and batches, the memory pool, and the one error type.
//!
//! A [`DataType`] is logical and lives in schemas and expressions. A [`Vector`] is physical: it knows how
//! its values are stored, and that is enough to copy, hash and order them.

mod appender;
mod array;
mod batch;
mod buffer;
mod bytes;
mod cached;
mod concat;
mod error;
mod gather;
pub mod hash;
mod integers;
mod ordered;
mod pool;
mod selection;
mod strings;
mod types;
mod value;
mod vector;

pub use appender::Appender;
pub use array::{Array, Data, Lists, Span};
pub use batch::{BATCH_ROWS, Batch};
pub use buffer::Buffer;
pub use bytes::{append_bytes, same_bytes};
pub use cached::Cached;
pub use concat::Concatenation;
pub use error::{Error, ErrorKind, Position, Result};
pub use gather::{gather, max_of};
pub use integers::{Integer, IntegerData, Integers, Range, Width};
pub use ordered::{float_from_order, float_order};
pub use pool::{Block, Pool, Reservation};
pub use selection::{Positions, positions};
pub use strings::{Strings, StringsBuilder, View};
pub use types::{DataType, Field, Physical};
pub use value::{Interval, TypedValue, Value};
pub use vector::Vector;
