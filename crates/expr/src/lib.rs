//! Typed expressions, the programs and kernels that run them, and the traits of data sources.

pub mod aggregate;
pub mod calendar;
pub mod cast;
pub mod coercion;
pub mod function;
pub mod io;
pub mod json;
pub mod kernel;
pub mod pace;
mod part;
pub mod program;
pub mod prune;
pub mod source;
pub mod table;
pub mod text;
mod tree;
pub mod window;
pub mod zone;

pub use tree::{ColumnId, Comparison, Expr, Operator};
