//! Reduces a join's key columns to one 64-bit word per row.

use dunlin_vector::hash::hash_vector;
use dunlin_vector::{Buffer, Data, Integer, Range, Vector, gather, positions, with_integers};

use crate::key::{bits_for, pack};

#[derive(Clone)]
pub enum Codec {
    /// Integers side by side, each less its build-side minimum. Equal words mean equal keys.
    Packed(Vec<Range>),
    /// A hash, so the keys of each pair must still be compared. Says for each key whether NULL matches NULL.
    Hashed(Vec<bool>),
}

/// The words of the rows that can have a match.
pub struct Words {
    pub words: Vec<u64>,
    /// `None` if every row can.
    pub rows: Option<Vec<u32>>,
}

impl Words {
    /// Keeps the words at `kept`.
    pub fn narrow(&mut self, kept: Vec<u32>) {
        if kept.len() < self.words.len() {
            self.words = gather(&self.words, &kept);
            self.rows = Some(self.rows.as_ref().map(|rows| gather(rows, &kept)).unwrap_or(kept));
        }
    }
}

impl Codec {
    pub fn new(build_keys: &[Vector], nulls_match: Vec<bool>) -> Self {
        let range = |(key, &nulls_match): (&Vector, &bool)| match &key.base().data {
            Data::Integer(values) if !nulls_match || key.base().null_count() == 0 => values.range(),
            _ => None,
        };
        match build_keys.iter().zip(&nulls_match).map(range).collect::<Option<Vec<Range>>>() {
            Some(ranges) if ranges.iter().map(|range| bits_for(range.span())).sum::<u32>() <= u64::BITS => {
                Self::Packed(ranges)
            }
            _ => Self::Hashed(nulls_match),
        }
    }

    /// The greatest word of a build row, if the words are packed.
    pub fn max_word(&self) -> Option<u64> {
        let Self::Packed(ranges) = self else { return None };
        Some(ranges.iter().fold(0, |word, range| word.unbounded_shl(bits_for(range.span())) | range.span()))
    }

    pub fn encode(&self, keys: &[Vector], len: usize) -> Words {
        let mut words = vec![0; len];
        let mut masks: Vec<Buffer<bool>> = Vec::new();
        match self {
            Self::Hashed(nulls_match) => {
                for (key, nulls_match) in keys.iter().zip(nulls_match) {
                    hash_vector(key, &mut words);
                    masks.extend(key.validity().filter(|_| !nulls_match));
                }
            }
            Self::Packed(ranges) => {
                let mut shift = 0;
                for (key, range) in keys.iter().zip(ranges).rev() {
                    let array = key.flat();
                    let values = array.integers();
                    pack(&mut words, values, range.min, shift % u64::BITS);
                    shift += bits_for(range.span());
                    masks.extend(array.validity.clone());
                    // A lone key outside the range gives a word that no build row has. One of several could spill
                    // into its neighbour's bits, and a 128-bit one could be cut short.
                    if values.range().is_none_or(|values| keys.len() > 1 && !range.contains(values)) {
                        let bounds = i128::from(range.min)..=range.max.into();
                        masks.push(with_integers!(values, |values| values
                            .iter()
                            .map(|value| bounds.contains(&value.to()))
                            .collect()));
                    }
                }
            }
        }
        let mut words = Words { words, rows: None };
        let both = |all: Buffer<bool>, one: Buffer<bool>| {
            all.iter().zip(one.iter()).map(|(&all, &one)| all & one).collect()
        };
        if let Some(mask) = masks.into_iter().reduce(both) {
            words.narrow(positions(&mask));
        }
        words
    }
}
