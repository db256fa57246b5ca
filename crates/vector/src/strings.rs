//! Text and blobs as 16-byte views, in Arrow's layout.
//!
//! ```text
//! up to 12 bytes:  | length | the bytes, padded with zeros |
//! longer:          | length | prefix | buffer | offset |
//! ```
//!
//! The padding is always zero, so two short strings are equal exactly when their views are. A NULL slot
//! holds a readable view too, usually the empty one.

use std::sync::Arc;

use crate::{Block, Buffer, Pool, Result, append_bytes};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(8))]
pub struct View {
    pub len: u32,
    pub prefix: [u8; 4],
    pub buffer: u32,
    pub offset: u32,
}

impl View {
    pub const MAX_INLINE: usize = 12;

    /// A view of `bytes`, which, if too long to inline, stand at `offset` in buffer number `buffer`.
    #[inline]
    pub fn new(bytes: &[u8], buffer: u32, offset: u32) -> Self {
        let len = bytes.len();
        let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
        // Overlapping loads, because a copy of variable length is a slow call in wasm.
        let (head, tail) = match len {
            0 => (0, 0),
            1..4 => {
                let byte = |at: usize| u32::from(bytes[at]) << (8 * at);
                (byte(0) | byte(len / 2) | byte(len - 1), 0)
            }
            4..8 => (word(0), u64::from(word(len - 4)) >> (8 * (8 - len))),
            8..=Self::MAX_INLINE => {
                (word(0), u64::from(word(4)) | u64::from(word(len - 4)) << (8 * (len - 8)))
            }
            _ => (word(0), u64::from(buffer) | u64::from(offset) << 32),
        };
        Self { len: len as u32, prefix: head.to_le_bytes(), buffer: tail as u32, offset: (tail >> 32) as u32 }
    }

    /// A view of `len` bytes at `offset` in `heap`, which is buffer number `buffer`.
    ///
    /// Faster than [`View::new`] on strings of mixed lengths, as it may read past their end and mask.
    #[inline(always)]
    pub fn within(heap: &[u8], buffer: u32, offset: usize, len: usize) -> Self {
        let bytes = &heap[offset..][..len];
        let Some(chunk) = heap[offset..].first_chunk::<12>() else { return Self::at_end(bytes) };
        let head = u32::from_le_bytes(*chunk.first_chunk().unwrap());
        let tail = u64::from_le_bytes(*chunk.last_chunk().unwrap());
        let (head_mask, tail_mask) = INLINE_MASKS[len.min(Self::MAX_INLINE)];
        let place = u64::from(buffer) | (offset as u64) << 32;
        let tail = std::hint::select_unpredictable(len <= Self::MAX_INLINE, tail & tail_mask, place);
        bytemuck::cast([len as u64 | u64::from(head & head_mask) << 32, tail])
    }

    /// A view of a string so near the end of its buffer that it must be short.
    #[cold]
    fn at_end(bytes: &[u8]) -> Self {
        Self::new(bytes, 0, 0)
    }

    #[inline]
    pub fn is_inline(&self) -> bool {
        self.len as usize <= Self::MAX_INLINE
    }

    /// Length and prefix, then the rest.
    #[inline]
    pub fn words(&self) -> [u64; 2] {
        bytemuck::cast(*self)
    }

    #[inline]
    pub fn bytes<'a, B: AsRef<[u8]>>(&'a self, buffers: &'a [B]) -> &'a [u8] {
        let len = self.len as usize;
        if self.is_inline() {
            &bytemuck::bytes_of(self)[4..4 + len]
        } else {
            &buffers[self.buffer as usize].as_ref()[self.offset as usize..][..len]
        }
    }
}

/// For each inline length, the bits that it covers in the first four and the last eight bytes.
const INLINE_MASKS: [(u32, u64); 13] = {
    let mut masks = [(0, 0); 13];
    let mut len = 0;
    while len < masks.len() {
        let mask = (1_u128 << (8 * len)) - 1;
        masks[len] = (mask as u32, (mask >> 32) as u64);
        len += 1;
    }
    masks
};

#[derive(Clone, Debug)]
pub struct Strings {
    pub views: Buffer<View>,
    pub buffers: Arc<[Buffer<u8>]>,
}

impl Strings {
    pub fn new(views: impl Into<Buffer<View>>, buffers: impl Into<Arc<[Buffer<u8>]>>) -> Self {
        Self { views: views.into(), buffers: buffers.into() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.views.len()
    }

    pub fn is_empty(&self) -> bool {
        self.views.is_empty()
    }

    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        self.views[row].bytes(&self.buffers)
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.views.iter().map(|view| view.bytes(&self.buffers))
    }

    /// Other views into the same buffers.
    pub fn with_views(&self, views: impl Into<Buffer<View>>) -> Self {
        Self { views: views.into(), buffers: self.buffers.clone() }
    }

    /// The bytes that the views refer to outside themselves.
    pub fn heap_bytes(&self) -> usize {
        let length = |view: &View| u64::from(std::hint::select_unpredictable(view.is_inline(), 0, view.len));
        usize::try_from(self.views.iter().map(length).sum::<u64>()).unwrap_or(usize::MAX)
    }

    /// A charged copy that holds only its own bytes, and so keeps no page or file buffer alive.
    pub fn compacted(&self, pool: &Pool) -> Result<Self> {
        let heap_bytes = self.heap_bytes();
        let mut views = Block::with_capacity(pool, self.len())?;
        views.extend_from_slice(&self.views)?;
        if heap_bytes == 0 {
            return Ok(Self::new(views.freeze(), []));
        }
        let mut heap = Block::with_capacity(pool, heap_bytes)?;
        for view in views.iter_mut().filter(|view| !view.is_inline()) {
            let offset = heap.len() as u32;
            append_bytes(heap.reserve(view.len as usize)?, view.bytes(&self.buffers));
            (view.buffer, view.offset) = (0, offset);
        }
        Ok(Self::new(views.freeze(), [heap.freeze()]))
    }
}

impl<B: AsRef<[u8]>> FromIterator<B> for Strings {
    fn from_iter<I: IntoIterator<Item = B>>(values: I) -> Self {
        let values = values.into_iter();
        let mut builder = StringsBuilder::with_capacity(values.size_hint().0);
        values.for_each(|value| builder.push(value.as_ref()));
        builder.finish()
    }
}

/// Builds one batch of strings over one buffer.
#[derive(Default)]
pub struct StringsBuilder {
    views: Vec<View>,
    heap: Vec<u8>,
}

impl StringsBuilder {
    pub fn with_capacity(rows: usize) -> Self {
        Self { views: Vec::with_capacity(rows), heap: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) {
        self.views.push(View::new(bytes, 0, self.heap.len() as u32));
        if bytes.len() > View::MAX_INLINE {
            append_bytes(&mut self.heap, bytes);
        }
    }

    /// Adds the string that `write` appends to the vector that it is given.
    #[inline]
    pub fn push_with<R>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> R) -> R {
        let start = self.heap.len();
        let result = write(&mut self.heap);
        let view = View::new(&self.heap[start..], 0, start as u32);
        if view.is_inline() {
            self.heap.truncate(start);
        }
        self.views.push(view);
        result
    }

    pub fn heap_bytes(&self) -> usize {
        self.heap.len()
    }

    pub fn finish(self) -> Strings {
        Strings::new(self.views, [self.heap.into()])
    }
}
