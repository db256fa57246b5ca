//! An array that several workers fill at once, each in a part of its own.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use dunlin_vector::{Block, Pool, Result};

/// Starts as zeros. A part is cleared by the first worker to lock it, in whose cache it then is.
pub struct SharedArray {
    /// Empty until the end, with room for all parts.
    block: Block<u32>,
    /// Where that room starts. It is atomic only so that threads may share it.
    start: AtomicPtr<u32>,
    bounds: Vec<usize>,
    is_cleared: Vec<Mutex<bool>>,
}

pub struct Part<'a> {
    values: &'a mut [u32],
    _lock: MutexGuard<'a, bool>,
}

impl SharedArray {
    /// `bounds` ascend from zero to the length, and each part lies between two of them.
    pub fn new(bounds: Vec<usize>, pool: &Pool) -> Result<Self> {
        assert!(bounds[0] == 0 && bounds.is_sorted());
        let mut block = Block::<u32>::with_capacity(pool, bounds[bounds.len() - 1])?;
        let start = block.reserve(0)?.as_mut_ptr().into();
        Ok(Self { block, start, is_cleared: bounds[1..].iter().map(|_| Mutex::new(false)).collect(), bounds })
    }

    pub fn lock(&self, part: usize) -> Part<'_> {
        let mut is_cleared = self.is_cleared[part].lock().unwrap();
        let len = self.bounds[part + 1] - self.bounds[part];
        // SAFETY: the part lies within the block's room, which does not move. Parts do not overlap, the lock
        // is held as long as the slice is, and the values are written before there is a reference to them.
        let values = unsafe {
            let start = self.start.load(Relaxed).add(self.bounds[part]);
            if !std::mem::replace(&mut *is_cleared, true) {
                start.write_bytes(0, len);
            }
            std::slice::from_raw_parts_mut(start, len)
        };
        Part { values, _lock: is_cleared }
    }

    pub fn finish(mut self) -> Result<Block<u32>> {
        (0..self.is_cleared.len()).for_each(|part| drop(self.lock(part)));
        // SAFETY: the parts cover this length, and each has been locked, and so written.
        unsafe { self.block.reserve(0)?.set_len(self.bounds[self.is_cleared.len()]) };
        Ok(self.block)
    }
}

impl Deref for Part<'_> {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        self.values
    }
}

impl DerefMut for Part<'_> {
    fn deref_mut(&mut self) -> &mut [u32] {
        self.values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_keep_their_values_and_the_rest_is_zero() {
        let array = SharedArray::new(vec![0, 2, 2, 5, 6], &Pool::unlimited()).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| array.lock(0).fill(7));
            scope.spawn(|| array.lock(2)[1] = 8);
        });
        array.lock(2)[2] = 9;
        assert_eq!(*array.finish().unwrap(), [7, 7, 0, 8, 9, 0]);
    }
}
