//! Builds a [`RankedIndex`] on all workers. Each partition is a stretch of the key range, and so of every array.

use std::sync::Arc;

use dunlin_vector::{Batch, Block, Result};

use super::codec::Codec;
use super::entries::{Entries, MAX_PARTITIONS};
use super::index::Built;
use super::ranked::{KeyRows, RankedIndex, RankedSet, rank};
use super::shared::SharedArray;
use crate::Context;
use crate::key::{Bitmap, bits_for};

/// A pass over a row costs about as much as passing it through this many simple operators.
const PASS_COST: usize = 3;
/// The most rows that a partition should have, in morsels: more would make a long turn, and miss the cache.
const PARTITION_MORSELS: usize = 8;
/// Several partitions for each worker even out their sizes.
const PARTITIONS_PER_WORKER: usize = 4;

/// What the workers share while they count and place the keys.
struct Placing {
    entries: Arc<Entries>,
    bitmap: Arc<Bitmap>,
    /// Where each partition starts, among the bitmap's words and among the keys.
    first_words: Vec<usize>,
    first_keys: Vec<usize>,
    keys_before: SharedArray,
    rows: Placed,
}

enum Placed {
    Nowhere,
    Unique(SharedArray),
    Runs { starts: SharedArray, runs: SharedArray },
}

impl RankedIndex {
    pub async fn build(
        keys: Batch,
        codec: Codec,
        max_word: u64,
        needs_rows: bool,
        context: &Context,
    ) -> Result<Built<Self>> {
        let (pool, word_count) = (&context.pool, Bitmap::word_count(max_word));
        let cost = keys.len.saturating_mul(PASS_COST).saturating_add(word_count);
        let for_workers = (context.degree(cost as f64, usize::MAX) - 1) * 2 * PARTITIONS_PER_WORKER;
        let wanted = for_workers.max(keys.len / context.morsel_rows() / PARTITION_MORSELS);
        let shift = bits_for(max_word / wanted.clamp(1, MAX_PARTITIONS) as u64).max(u32::BITS.ilog2());
        let count = (max_word >> shift) as usize + 1;
        let route = Box::new(move |words: &[u64]| words.iter().map(|word| (word >> shift) as u8).collect());
        let entries = Arc::new(Entries::split(keys, codec, count, route, context).await?);

        let first_words: Vec<usize> =
            (0..count).map(|partition| (partition << shift) / 32).chain([word_count]).collect();
        let words = Arc::new(SharedArray::new(first_words.clone(), pool)?);
        let (source, target) = (entries.clone(), words.clone());
        let mark = move |partition| Ok(mark_keys(&source, partition, shift, &mut target.lock(partition)));
        let mut first_keys = vec![0];
        for keys in context.map(count, cost, mark).await? {
            first_keys.push(first_keys[first_keys.len() - 1] + keys);
        }
        let (key_count, len) = (first_keys[count], entries.len());
        let bitmap = Arc::new(Bitmap::from_words(max_word, sole(words).finish()?));
        let mut keys =
            RankedSet { is_full: key_count as u64 > max_word, keys_before: Block::new(pool), bitmap };
        let built = |keys, rows, runs| Ok(Built { table: Self { keys, rows }, runs, key_count });
        if !needs_rows {
            return built(keys, KeyRows::NotNeeded, Block::new(pool));
        }

        let rows = if entries.is_ascending() {
            Placed::Nowhere
        } else if key_count == len {
            Placed::Unique(SharedArray::new(first_keys.clone(), pool)?)
        } else {
            let bounds = [&first_keys[..], &[key_count + 1]].concat();
            let starts = SharedArray::new(bounds, pool)?;
            starts.lock(count)[0] = len as u32;
            Placed::Runs { starts, runs: SharedArray::new(entries.starts.clone(), pool)? }
        };
        let (bitmap, keys_before) = (keys.bitmap.clone(), SharedArray::new(first_words.clone(), pool)?);
        let placing = Arc::new(Placing { entries, bitmap, first_words, first_keys, keys_before, rows });
        let (shared, cost) =
            (placing.clone(), if matches!(placing.rows, Placed::Nowhere) { word_count } else { cost });
        let place = move |partition| {
            shared.place(partition);
            Ok(())
        };
        context.map(count, cost, place).await?;

        let Placing { keys_before, rows, .. } = sole(placing);
        keys.keys_before = keys_before.finish()?;
        match rows {
            Placed::Nowhere => built(keys, KeyRows::SameAsRank, Block::new(pool)),
            Placed::Unique(rows) => built(keys, KeyRows::Unique(rows.finish()?), Block::new(pool)),
            Placed::Runs { starts, runs } => built(keys, KeyRows::Runs(starts.finish()?), runs.finish()?),
        }
    }
}

fn sole<T>(shared: Arc<T>) -> T {
    Arc::into_inner(shared).expect("the jobs that shared it have ended")
}

/// Sets the bits of a partition's keys, and returns how many differ.
fn mark_keys(entries: &Entries, partition: usize, shift: u32, bits: &mut [u32]) -> usize {
    let first = (partition << shift) as u32;
    for (words, _) in entries.pieces(partition) {
        for offset in words.iter().map(|&word| word as u32 - first) {
            bits[offset as usize / 32] |= 1 << (offset % 32);
        }
    }
    bits.iter().map(|word| word.count_ones()).sum::<u32>() as usize
}

impl Placing {
    /// Counts the keys before each of a partition's words, and puts its rows in the order of their keys.
    fn place(&self, partition: usize) {
        let (first_word, first_key) = (self.first_words[partition], self.first_keys[partition] as u32);
        let bits = &self.bitmap.words()[first_word..self.first_words[partition + 1]];
        let (keys_before, mut keys) = (&mut *self.keys_before.lock(partition), first_key);
        for (before, word) in keys_before.iter_mut().zip(bits) {
            *before = keys;
            keys += word.count_ones();
        }
        let key_of =
            |word: u64| (rank(bits, keys_before, word as u32 - 32 * first_word as u32) - first_key) as usize;

        match &self.rows {
            Placed::Nowhere => {}
            Placed::Unique(places) => {
                let places = &mut *places.lock(partition);
                for (words, rows) in self.entries.pieces(partition) {
                    words.iter().zip(rows).for_each(|(&word, &row)| places[key_of(word)] = row);
                }
            }
            Placed::Runs { starts, runs } => {
                let (starts, runs) = (&mut *starts.lock(partition), &mut *runs.lock(partition));
                for (words, _) in self.entries.pieces(partition) {
                    words.iter().for_each(|&word| starts[key_of(word)] += 1);
                }
                let first_row = self.entries.starts[partition] as u32;
                let mut end = first_row;
                for count in starts.iter_mut() {
                    end += *count;
                    *count = end;
                }
                // Filling each run from its end turns the ends into starts, and keeps the rows in order.
                for (words, rows) in self.entries.pieces(partition).rev() {
                    for (&word, &row) in words.iter().zip(rows).rev() {
                        let start = &mut starts[key_of(word)];
                        *start -= 1;
                        runs[(*start - first_row) as usize] = row;
                    }
                }
            }
        }
    }
}
