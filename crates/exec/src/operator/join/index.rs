//! Finds the build rows that have a given key.

use std::sync::Arc;

use dunlin_vector::{Batch, Block, Range, Result, Vector};

use super::codec::Codec;
use super::hashed::HashedIndex;
use super::ranked::RankedIndex;
use crate::Context;
use crate::key::{Bitmap, is_dense};

pub struct Index {
    codec: Codec,
    table: Table,
    /// The rows of keys that have several, one run per key.
    pub runs: Block<u32>,
    pub rows_per_key: f64,
}

enum Table {
    Ranked(RankedIndex),
    Hashed(HashedIndex),
}

/// What either kind of index gives when it is built.
pub struct Built<T> {
    pub table: T,
    pub runs: Block<u32>,
    pub key_count: usize,
}

/// The probe rows whose key is in the index.
#[derive(Default)]
pub struct Matches {
    /// `None` for all of them.
    pub probe_rows: Option<Vec<u32>>,
    /// For each, its build row if it has one, or where its several start in [`Index::runs`].
    pub firsts: Vec<u32>,
    /// `None` if each has one.
    pub counts: Option<Vec<u32>>,
}

impl Index {
    /// Unless `needs_rows`, only [`Matches::probe_rows`] will be asked for.
    pub async fn build(
        keys: Batch,
        nulls_match: Vec<bool>,
        needs_rows: bool,
        context: &Context,
    ) -> Result<Self> {
        let (codec, len) = (Codec::new(&keys.columns, nulls_match), keys.len);
        let (table, runs, key_count) = match codec.max_word().filter(|&max_word| is_dense(max_word, len)) {
            Some(max_word) => {
                let Built { table, runs, key_count } =
                    RankedIndex::build(keys, codec.clone(), max_word, needs_rows, context).await?;
                (Table::Ranked(table), runs, key_count)
            }
            None => {
                // Rows that merely share a hash must still be compared.
                let needs_rows = needs_rows || matches!(codec, Codec::Hashed(_));
                let Built { table, runs, key_count } =
                    HashedIndex::build(keys, codec.clone(), needs_rows, context).await?;
                (Table::Hashed(table), runs, key_count)
            }
        };
        Ok(Self { codec, table, runs, rows_per_key: len as f64 / key_count.max(1) as f64 })
    }

    /// For `EXPLAIN ANALYZE`.
    pub fn kind(&self) -> &'static str {
        if matches!(self.table, Table::Ranked(_)) { "direct" } else { "hashed" }
    }

    /// The set of a lone dense key, as offsets into its range.
    pub fn bitmap(&self) -> Option<(Arc<Bitmap>, Range)> {
        match (&self.table, &self.codec) {
            (Table::Ranked(table), Codec::Packed(ranges)) if ranges.len() == 1 => {
                Some((table.bitmap().clone(), ranges[0]))
            }
            _ => None,
        }
    }

    /// Whether a match is certain to have equal keys.
    pub fn is_exact(&self) -> bool {
        matches!(self.codec, Codec::Packed(_))
    }

    pub fn find(&self, keys: &[Vector], len: usize) -> Matches {
        if let (Table::Ranked(table), Codec::Packed(ranges), [Vector::Flat(key)]) =
            (&self.table, &self.codec, keys)
            && key.validity.is_none()
        {
            return table.find_integers(key.integers(), ranges[0], &self.runs);
        }
        let words = self.codec.encode(keys, len);
        match &self.table {
            Table::Ranked(table) => table.find(words, &self.runs),
            Table::Hashed(table) => table.find(words),
        }
    }
}
