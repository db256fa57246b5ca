//! Finding the distinct values among strings.

use dunlin_vector::hash::hash_view;
use dunlin_vector::{Array, Buffer, Strings, View, same_bytes};

/// The table is at most this many times larger than what it holds, and half that at least.
const MAX_SLACK: usize = 4;
const MIN_SLOTS: usize = 16;
/// Few enough strings to be still in the cache when they are compared.
const HASHED_AHEAD: usize = 256;

/// Numbers for strings that are kept elsewhere, found by hash.
///
/// ```text
/// slot:  | the high half of the hash | number + 1 |     zero when empty
/// ```
pub struct StringIndex {
    slots: Vec<u64>,
    len: usize,
}

impl Default for StringIndex {
    fn default() -> Self {
        Self { slots: vec![0; MIN_SLOTS], len: 0 }
    }
}

impl StringIndex {
    pub const BYTES_PER_ENTRY: usize = MAX_SLACK * size_of::<u64>();

    /// The first number with this hash that `is_match` accepts, or else the empty slot where it would go.
    #[inline(always)]
    fn probe(&self, hash: u64, is_match: impl Fn(u32) -> bool) -> Result<u32, usize> {
        let mut position = (((hash >> 32) * self.slots.len() as u64) >> 32) as usize;
        loop {
            match self.slots[position] {
                0 => return Err(position),
                slot if (slot ^ hash) >> 32 == 0 && is_match(slot as u32 - 1) => return Ok(slot as u32 - 1),
                _ => position = (position + 1) & (self.slots.len() - 1),
            }
        }
    }

    /// The number of the string that equals `row` of `strings`, where `own` has the string of each number.
    pub fn find(&self, own: &Strings, strings: &Strings, row: usize) -> Option<u32> {
        let hash = hash_view(&strings.views[row], &strings.buffers);
        self.probe(hash, |number| own.get(number as usize) == strings.get(row)).ok()
    }

    /// Adds a string that is not in the set.
    pub fn insert(&mut self, hash: u64, number: u32) {
        self.len += 1;
        if self.len * MAX_SLACK > 2 * self.slots.len() {
            let larger = vec![0; 2 * self.slots.len()];
            std::mem::replace(&mut self.slots, larger)
                .into_iter()
                .filter(|&slot| slot != 0)
                .for_each(|slot| self.place(slot));
        }
        self.place(hash & !u64::from(u32::MAX) | u64::from(number + 1));
    }

    fn place(&mut self, slot: u64) {
        if let Err(position) = self.probe(slot, |_| false) {
            self.slots[position] = slot;
        }
    }
}

/// The distinct values of `array`, NULL among them, and each row's position in those.
pub fn distinct(array: &Array) -> (Array, Vec<u32>) {
    let Strings { views, buffers } = array.strings();
    let (views, buffers, validity) = (&**views, &**buffers, array.validity.as_deref());
    let (mut index, mut null_code) = (StringIndex::default(), None);
    let (mut firsts, mut first_views) = (Vec::new(), Vec::<View>::new());
    let mut codes = vec![0; views.len()];
    let mut hashes = [0; HASHED_AHEAD];
    for (row, (view, code)) in views.iter().zip(&mut codes).enumerate() {
        if row % HASHED_AHEAD == 0 {
            hash_all(&views[row..], buffers, &mut hashes);
        }
        let hash = hashes[row % HASHED_AHEAD];
        let is_valid = validity.is_none_or(|validity| validity[row]);
        let known = match is_valid {
            true => index.probe(hash, |code| are_equal(&first_views[code as usize], view, buffers)).ok(),
            false => null_code,
        };
        *code = known.unwrap_or(firsts.len() as u32);
        if known.is_none() {
            if is_valid {
                index.insert(hash, *code)
            } else {
                null_code = Some(*code)
            }
            firsts.push(row as u32);
            first_views.push(*view);
        }
    }
    (array.gather(&firsts), codes)
}

/// A pass of its own, where neither the multiplies nor the cache misses wait for a probe.
fn hash_all(views: &[View], buffers: &[Buffer<u8>], hashes: &mut [u64]) {
    views.iter().zip(hashes).for_each(|(view, hash)| *hash = hash_view(view, buffers));
}

/// Compares by words, because `memcmp` is a slow call in wasm.
#[inline(always)]
fn are_equal(left: &View, right: &View, buffers: &[Buffer<u8>]) -> bool {
    if left == right || left.is_inline() || left.len != right.len {
        return left == right;
    }
    same_bytes(left.bytes(buffers), right.bytes(buffers))
}
