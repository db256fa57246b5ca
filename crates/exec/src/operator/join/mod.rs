//! Joins of every kind, as one operator.
//!
//! The right side is collected into columns and indexed by its keys; all workers share that table and
//! probe it with the left side. Other conditions are tested on the pairs that the index gives. With no keys
//! every row has the same one, which makes this a nested loop join with its outer side split among workers.
//! Range conditions narrow a key's rows by a binary search.

mod build;
mod chunked;
mod codec;
mod entries;
mod hashed;
mod index;
mod marks;
mod probe;
mod ranked;
mod ranked_build;
mod scale;
mod shared;
mod sorted;
mod spilled;

pub use build::{BuildKey, BuildRows, JoinBuild};
pub use probe::{Output, Probe, Residual};
pub use sorted::BuildBound;
