//! A set of small integers, tested sixteen at a time.

use dunlin_vector::{Block, Integer, Integers, Pool, Positions, Range, Result, Width, with_integers};
use wide::{i16x8, i32x4, i32x8, u8x16, u32x4};

/// Holds offsets from 0 to a span, and has one more bit, always clear, for whatever lies outside.
pub struct Bitmap {
    words: Block<u32>,
    outside: u32,
}

impl Bitmap {
    /// `span` must be below 2^31.
    pub fn new(span: u64, pool: &Pool) -> Result<Self> {
        Ok(Self::from_words(span, Block::filled(pool, Self::word_count(span), 0)?))
    }

    pub fn word_count(span: u64) -> usize {
        (span as usize + 1) / 32 + 1
    }

    /// No bit past `span` may be set.
    pub fn from_words(span: u64, words: Block<u32>) -> Self {
        assert_eq!(words.len(), Self::word_count(span));
        Self { words, outside: span as u32 + 1 }
    }

    /// The first offset past the span.
    pub fn outside(&self) -> u32 {
        self.outside
    }

    pub fn words(&self) -> &[u32] {
        &self.words
    }

    #[inline]
    pub fn insert(&mut self, offset: u32) {
        debug_assert!(offset < self.outside);
        self.words[offset as usize / 32] |= 1 << (offset % 32);
    }

    /// The positions of the keys that are in the set once `min` is taken from them.
    pub fn select(&self, keys: &[u32], min: u32) -> Vec<u32> {
        let bytes: &[u8] = bytemuck::cast_slice(&self.words);
        let (min, outside) = (u32x4::splat(min), u32x4::splat(self.outside));
        let single_bits = u8x16::from_array([1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0]);
        Positions::of(keys, |keys| {
            let offsets = bytemuck::cast::<_, [u32x4; 4]>(*keys).map(|keys| (keys - min).min(outside));
            let places: [u32; 16] = bytemuck::cast(offsets.map(|offsets| offsets >> 3_u32));
            // SAFETY: no offset exceeds `outside`, for whose bit there is a word.
            let found =
                u8x16::from_array(places.map(|place| unsafe { *bytes.get_unchecked(place as usize) }));
            let [low, high]: [i32x8; 2] =
                bytemuck::cast(offsets.map(|offsets| bytemuck::cast::<_, i32x4>(offsets & u32x4::splat(7))));
            let bit_numbers =
                u8x16::narrow_i16x8(i16x8::from_i32x8_saturate(low), i16x8::from_i32x8_saturate(high));
            let wanted = single_bits.shuffle(bit_numbers);
            (found & wanted).simd_eq(wanted).to_bitmask()
        })
    }

    /// The same for keys of any width, where the set's offsets count from the start of `range`.
    pub fn select_integers(&self, keys: &Integers, range: Range) -> Vec<u32> {
        if keys.range().is_some_and(|keys| keys.union(range).width() <= Width::I32) {
            // Within 32 bits, a key below the range wraps to an offset above it.
            return self.select(bytemuck::cast_slice(&keys.values::<i32>()), range.min as u32);
        }
        let offset = |key: i128| {
            if (range.min.into()..=range.max.into()).contains(&key) {
                (key as i64 - range.min) as u32
            } else {
                self.outside
            }
        };
        self.select(&with_integers!(keys, |keys| Vec::from_iter(keys.iter().map(|key| offset(key.to())))), 0)
    }
}
