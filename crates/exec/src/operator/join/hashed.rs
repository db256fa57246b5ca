//! The index for any other keys: open-addressing tables, one per radix partition.
//!
//! Partitions are built side by side, each within the cache. A key has one slot however many rows share it,
//! so there are no chains to follow, and a frequent key does not slow the others down.

use dunlin_vector::hash::hash_word;
use dunlin_vector::{Batch, Block, Pool, Result};

use super::codec::{Codec, Words};
use super::entries::{Entries, MAX_PARTITIONS};
use super::index::{Built, Matches};
use crate::Context;
use crate::key::select_where;

/// Inserting a row costs about as much as passing it through this many simple operators.
const INSERT_COST: usize = 4;

pub struct HashedIndex {
    partitions: Vec<Block<Slot>>,
    has_runs: bool,
}

/// Empty while `count` is zero. `first` is as in [`Matches::firsts`].
#[derive(Clone, Copy, Default)]
struct Slot {
    word: u64,
    first: u32,
    count: u32,
}

#[inline]
fn partition_of(hash: u64, count: usize) -> usize {
    (hash >> (u64::BITS - MAX_PARTITIONS.ilog2())) as usize & (count - 1)
}

#[inline]
fn home(slots: &[Slot], hash: u64) -> usize {
    (hash >> 24) as usize & (slots.len() - 1)
}

/// The slot that holds `word`, or the empty one where it belongs.
#[inline]
fn seek(slots: &[Slot], hash: u64, word: u64) -> usize {
    let mut index = home(slots, hash);
    while slots[index].count != 0 && slots[index].word != word {
        index = (index + 1) & (slots.len() - 1);
    }
    index
}

impl HashedIndex {
    pub async fn build(
        keys: Batch,
        codec: Codec,
        needs_rows: bool,
        context: &Context,
    ) -> Result<Built<Self>> {
        let count = keys.len.div_ceil(context.share_rows(keys.len)).next_power_of_two().min(MAX_PARTITIONS);
        let route = move |words: &[u64]| {
            words.iter().map(|&word| partition_of(hash_word(word), count) as u8).collect()
        };
        let entries = Entries::split(keys, codec, count, Box::new(route), context).await?;
        let (len, pool) = (entries.len(), context.pool.clone());
        let fill = move |partition: usize| {
            fill_partition(
                &Vec::from_iter(entries.pieces(partition)),
                needs_rows.then_some(entries.starts[partition] as u32),
                &pool,
            )
        };
        let filled = context.map(count, len.saturating_mul(INSERT_COST), fill).await?;

        let key_count = filled.iter().map(|partition| partition.key_count).sum();
        let has_runs = needs_rows && key_count < len;
        let mut runs = Block::with_capacity(&context.pool, if has_runs { len } else { 0 })?;
        let mut partitions = Vec::new();
        for Built { table: (slots, rows), runs: own_runs, .. } in filled {
            if has_runs {
                runs.extend_from_slice(&own_runs)?;
                runs.resize(runs.len() + rows - own_runs.len(), 0)?;
            }
            partitions.push(slots);
        }
        Ok(Built { table: Self { partitions, has_runs }, runs, key_count })
    }

    pub fn find(&self, mut words: Words) -> Matches {
        let hashes: Vec<u64> = words.words.iter().map(|&word| hash_word(word)).collect();
        let slots_of = |hash: u64| &self.partitions[partition_of(hash, self.partitions.len())][..];
        // A first pass with no branches, so that its cache misses overlap, settles most rows.
        let mut found: Vec<Slot> =
            hashes.iter().map(|&hash| slots_of(hash)[home(slots_of(hash), hash)]).collect();
        let collided: Vec<bool> = found
            .iter()
            .zip(&words.words)
            .map(|(slot, &word)| (slot.count != 0) & (slot.word != word))
            .collect();
        for row in dunlin_vector::positions(&collided) {
            let (hash, word) = (hashes[row as usize], words.words[row as usize]);
            found[row as usize] = slots_of(hash)[seek(slots_of(hash), hash, word)];
        }
        let hits = select_where(&found, |slot| slot.count != 0);
        let firsts = hits.iter().map(|&hit| found[hit as usize].first).collect();
        let counts = self.has_runs.then(|| hits.iter().map(|&hit| found[hit as usize].count).collect());
        words.narrow(hits);
        Matches { probe_rows: words.rows, firsts, counts }
    }
}

/// Gives the slots with the number of rows, and runs that will stand at `first_run`, if they are needed.
fn fill_partition(
    pieces: &[(&[u64], &[u32])],
    first_run: Option<u32>,
    pool: &Pool,
) -> Result<Built<(Block<Slot>, usize)>> {
    let entries = || pieces.iter().flat_map(|(words, rows)| words.iter().copied().zip(rows.iter().copied()));
    let len: usize = pieces.iter().map(|(words, _)| words.len()).sum();
    let mut slots = Block::filled(pool, (len + len / 2 + 1).next_power_of_two(), Slot::default())?;
    let mut key_count = 0;
    entries().for_each(|(word, row)| {
        let index = seek(&slots, hash_word(word), word);
        key_count += usize::from(slots[index].count == 0);
        slots[index] = Slot { word, first: row, count: slots[index].count + 1 };
    });

    let mut runs = Block::new(pool);
    if let Some(first_run) = first_run.filter(|_| key_count < len) {
        let mut end = first_run;
        for slot in slots.iter_mut().filter(|slot| slot.count > 1) {
            end += slot.count;
            slot.first = end;
        }
        runs.resize((end - first_run) as usize, 0)?;
        entries().rev().for_each(|(word, row)| {
            let index = seek(&slots, hash_word(word), word);
            if slots[index].count > 1 {
                slots[index].first -= 1;
                runs[(slots[index].first - first_run) as usize] = row;
            }
        });
    }
    Ok(Built { table: (slots, len), runs, key_count })
}
