//! The index for dense integer keys: a bitmap with running counts.
//!
//! One load says whether a key is present, and with a population count, which key it is. At two bits per
//! possible key this stays in cache where an array of row numbers would not.

use std::sync::Arc;

use dunlin_vector::{Block, Integers, Range, gather};

use super::codec::Words;
use super::index::Matches;
use crate::key::{Bitmap, pack_narrow};

pub struct RankedIndex {
    pub(super) keys: RankedSet,
    pub(super) rows: KeyRows,
}

pub(super) struct RankedSet {
    pub(super) bitmap: Arc<Bitmap>,
    /// For each word of the bitmap, the keys before it.
    pub(super) keys_before: Block<u32>,
    /// Whether every offset in the range is a key, and so its own rank.
    pub(super) is_full: bool,
}

pub(super) enum KeyRows {
    NotNeeded,
    /// The keys are unique and came sorted.
    SameAsRank,
    Unique(Block<u32>),
    /// Where each key's run starts, and a last entry for the end.
    Runs(Block<u32>),
}

/// How many keys come before the one at `offset`.
#[inline]
pub(super) fn rank(words: &[u32], keys_before: &[u32], offset: u32) -> u32 {
    let word = offset as usize / 32;
    keys_before[word] + (words[word] & !(u32::MAX << (offset % 32))).count_ones()
}

impl RankedSet {
    /// Turns offsets that are in the set into their ranks.
    fn ranks(&self, mut offsets: Vec<u32>) -> Vec<u32> {
        if !self.is_full {
            let (words, keys_before) = (self.bitmap.words(), &self.keys_before[..self.bitmap.words().len()]);
            offsets.iter_mut().for_each(|offset| *offset = rank(words, keys_before, *offset));
        }
        offsets
    }
}

impl RankedIndex {
    pub fn bitmap(&self) -> &Arc<Bitmap> {
        &self.keys.bitmap
    }

    pub fn find(&self, Words { words, rows }: Words, runs: &[u32]) -> Matches {
        let outside = self.keys.bitmap.outside().into();
        let offsets: Vec<u32> = words.iter().map(|&word| word.min(outside) as u32).collect();
        let hits = self.keys.bitmap.select(&offsets, 0);
        let offsets = gather(&offsets, &hits);
        let probe_rows = rows.map(|rows| gather(&rows, &hits)).unwrap_or(hits);
        self.matches(offsets, Some(probe_rows), runs)
    }

    /// The same for a lone key with no NULLs, which needs no 64-bit words. `range` is the build side's.
    pub fn find_integers(&self, keys: &Integers, range: Range, runs: &[u32]) -> Matches {
        let is_certain = self.keys.is_full && keys.range().is_some_and(|keys| range.contains(keys));
        let hits = (!is_certain)
            .then(|| self.keys.bitmap.select_integers(keys, range))
            .filter(|hits| hits.len() < keys.len());
        let mut offsets = Vec::new();
        if !matches!(self.rows, KeyRows::NotNeeded) {
            let keys = hits.as_ref().map_or_else(|| keys.clone(), |hits| keys.gather(hits));
            offsets.resize(keys.len(), 0);
            pack_narrow(&mut offsets, &keys, range.min, 0);
        }
        self.matches(offsets, hits, runs)
    }

    fn matches(&self, offsets: Vec<u32>, probe_rows: Option<Vec<u32>>, runs: &[u32]) -> Matches {
        let ranks = || self.keys.ranks(offsets);
        let (firsts, counts) = match &self.rows {
            KeyRows::NotNeeded => (Vec::new(), None),
            KeyRows::SameAsRank => (ranks(), None),
            KeyRows::Unique(rows) => (gather(rows, &ranks()), None),
            KeyRows::Runs(starts) => {
                let ranks = ranks();
                let (mut firsts, mut counts) = (gather(starts, &ranks), gather(&starts[1..], &ranks));
                for (first, count) in firsts.iter_mut().zip(&mut counts) {
                    *count -= *first;
                    *first = std::hint::select_unpredictable(*count == 1, runs[*first as usize], *first);
                }
                (firsts, Some(counts))
            }
        };
        Matches { probe_rows, firsts, counts }
    }
}
