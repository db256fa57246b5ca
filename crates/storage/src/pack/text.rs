//! Long strings that rarely repeat: end to end, and compressed once memory starts to matter.
//!
//! Compression is FSST (Boncz, Neumann and Leis, 2020): each byte stands for a symbol of up to eight, so
//! any one string can be expanded alone. A pack that is scanned again keeps an expanded copy, which the
//! pool may evict, so only columns that queries leave alone stay small, and the others stay fast.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dunlin_vector::{
    Array, Block, Buffer, Cached, Pool, Result, Strings, StringsBuilder, View, append_bytes, bail,
};

/// Compressing slows a load, so it starts only when this much memory, or a quarter of the limit, is in use.
const COMPRESS_ABOVE_BYTES: u64 = 192 << 20;
/// Learning the symbols takes about a millisecond, which less text than this does not repay.
const MIN_COMPRESSED_BYTES: usize = 64 << 10;
/// The most that compressed text may be of the original.
const MAX_COMPRESSED_SHARE: f64 = 0.75;
/// Strings from which the symbols are learnt.
const TRAINING_ROWS: usize = 1024;
/// The byte after this one stands for itself.
const ESCAPE: u8 = 255;

#[derive(Clone)]
pub struct Text {
    /// Where each string starts in the heap, and where the last one ends.
    offsets: Buffer<u32>,
    /// One buffer, in the shape that vectors share.
    heap: Arc<[Buffer<u8>]>,
    compression: Option<Arc<Compression>>,
}

struct Compression {
    symbols: Symbols,
    rows_read: AtomicUsize,
    expanded: Cached<Text>,
    pool: Pool,
}

pub struct Symbols {
    pub bytes: [[u8; 8]; 256],
    /// None is over 8.
    pub lengths: [u8; 256],
}

impl Text {
    pub fn new(offsets: Buffer<u32>, heap: Buffer<u8>, symbols: Option<Symbols>, pool: &Pool) -> Self {
        let compression = symbols.map(|symbols| {
            Arc::new(Compression {
                symbols,
                rows_read: 0.into(),
                expanded: Cached::empty(),
                pool: pool.clone(),
            })
        });
        Self { offsets, heap: [heap].into(), compression }
    }

    pub fn encode(array: &Array, pool: &Pool) -> Result<Self> {
        let text = Self::uncompressed(array, pool)?;
        let is_tight = pool.used() > COMPRESS_ABOVE_BYTES.min(pool.limit() / 4);
        if is_tight && text.heap().len() >= MIN_COMPRESSED_BYTES {
            return Ok(text.compressed(pool)?.unwrap_or(text));
        }
        Ok(text)
    }

    /// NULLs become empty strings.
    pub fn uncompressed(array: &Array, pool: &Pool) -> Result<Self> {
        let strings = array.strings();
        let value = |row: usize| if array.is_valid(row) { strings.get(row) } else { &[] };
        let length = |(row, view): (usize, &View)| if array.is_valid(row) { u64::from(view.len) } else { 0 };
        let bytes: u64 = strings.views.iter().enumerate().map(length).sum();
        if bytes > i32::MAX as u64 {
            bail!(Limit, "{} neighbouring strings take {bytes} bytes, and the limit is 2 GB", strings.len());
        }
        let mut heap = Block::with_capacity(pool, bytes as usize)?;
        let mut offsets = Block::filled(pool, strings.len() + 1, 0)?;
        let target = heap.reserve(bytes as usize)?;
        for (row, end) in offsets[1..].iter_mut().enumerate() {
            match value(row) {
                short if short.len() < 8 => target.extend_from_slice(short),
                long => append_bytes(target, long),
            }
            *end = target.len() as u32;
        }
        Ok(Self::new(offsets.freeze(), heap.freeze(), None, pool))
    }

    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    pub fn heap(&self) -> &Buffer<u8> {
        &self.heap[0]
    }

    pub fn symbols(&self) -> Option<&Symbols> {
        self.compression.as_ref().map(|compression| &compression.symbols)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.offsets()) + self.heap().len() + self.symbols().map_or(0, size_of_val)
    }

    fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    fn stored(&self, row: usize) -> &[u8] {
        &self.heap()[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }

    pub fn read(&self, window: Range<usize>, selection: Option<&[u32]>) -> Strings {
        let Some(compression) = &self.compression else {
            let (heap, offsets) = (self.heap(), &self.offsets[window.start..=window.end]);
            let view = |start: u32, end: u32| match heap.get(start as usize..).and_then(<[u8]>::first_chunk) {
                Some(&prefix) if (end - start) as usize > View::MAX_INLINE => {
                    View { len: end - start, prefix, buffer: 0, offset: start }
                }
                _ => View::within(heap, 0, start as usize, (end - start) as usize),
            };
            let views: Vec<View> = match selection {
                Some(rows) => {
                    rows.iter().map(|&row| view(offsets[row as usize], offsets[row as usize + 1])).collect()
                }
                None => offsets.iter().zip(&offsets[1..]).map(|(&start, &end)| view(start, end)).collect(),
            };
            return Strings::new(views, self.heap.clone());
        };
        let len = selection.map_or(window.len(), <[u32]>::len);
        if let Some(expanded) = self.expanded_if_hot(compression, len) {
            return expanded.read(window, selection);
        }
        let mut strings = StringsBuilder::with_capacity(len);
        for index in 0..len {
            let row = window.start + selection.map_or(index, |rows| rows[index] as usize);
            strings.push_with(|heap| compression.symbols.expand(self.stored(row), heap));
        }
        strings.finish()
    }

    fn expanded_if_hot(&self, compression: &Compression, rows: usize) -> Option<Arc<Self>> {
        let Compression { symbols, rows_read, expanded, pool } = compression;
        if let Some(expanded) = expanded.pin() {
            return Some(expanded);
        }
        // The copy is a luxury: it must not push packs or operators' state out of memory.
        if rows_read.fetch_add(rows, Relaxed) < self.rows() || pool.used() > pool.limit() / 2 {
            return None;
        }
        rows_read.store(0, Relaxed);
        let text = self.transformed(None, pool, |codes, heap| symbols.expand(codes, heap)).ok()?;
        Some(expanded.store(pool, text))
    }

    /// `None` where it would save too little.
    fn compressed(&self, pool: &Pool) -> Result<Option<Self>> {
        let stride = self.rows().div_ceil(TRAINING_ROWS);
        let sample: Vec<&[u8]> = (0..self.rows()).step_by(stride).map(|row| self.stored(row)).collect();
        let compressor = fsst::Compressor::train(&sample);
        let compress = |text: &[u8], heap: &mut Vec<u8>| compress(&compressor, text, heap);
        let mut trial = Vec::new();
        sample.iter().for_each(|text| compress(text, &mut trial));
        if trial.len() as f64
            >= MAX_COMPRESSED_SHARE * sample.iter().map(|text| text.len() as f64).sum::<f64>()
        {
            return Ok(None);
        }
        let mut symbols = Symbols { bytes: [[0; 8]; 256], lengths: [0; 256] };
        for (code, symbol) in compressor.symbol_table().iter().enumerate() {
            symbols.bytes[code] = symbol.to_u64().to_le_bytes();
            symbols.lengths[code] = compressor.symbol_lengths()[code];
        }
        self.transformed(Some(symbols), pool, compress).map(Some)
    }

    /// The text whose strings are what `append` makes of these.
    fn transformed(
        &self,
        symbols: Option<Symbols>,
        pool: &Pool,
        append: impl Fn(&[u8], &mut Vec<u8>),
    ) -> Result<Self> {
        let mut heap = Vec::with_capacity(self.heap().len());
        let mut offsets = Block::filled(pool, self.offsets.len(), 0)?;
        for (row, end) in offsets[1..].iter_mut().enumerate() {
            append(self.stored(row), &mut heap);
            *end = heap.len() as u32;
        }
        Ok(Self::new(offsets.freeze(), pool.copy(&heap)?, symbols, pool))
    }
}

/// Appends the codes of `text`. The library's own loop pads the end with zeros, which a symbol may then match.
#[inline]
fn compress(compressor: &fsst::Compressor, text: &[u8], codes: &mut Vec<u8>) {
    codes.reserve(2 * text.len());
    let last_word = match text.last_chunk() {
        Some(bytes) => u64::from_le_bytes(*bytes),
        None => text.iter().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
    };
    let (start, mut len, mut rest) = (codes.as_mut_ptr(), codes.len(), text);
    while let Some(&first) = rest.first() {
        let word = rest
            .first_chunk()
            .map_or_else(|| last_word >> (64 - 8 * rest.len()), |it| u64::from_le_bytes(*it));
        // SAFETY: a step writes two bytes at most and takes at least one of `text`, for each of which two
        // were reserved.
        let (taken, written) = unsafe {
            match compressor.compress_word(word, start.add(len)) {
                (taken, written) if taken <= rest.len() => (taken, written),
                _ => {
                    start.add(len).cast::<[u8; 2]>().write([ESCAPE, first]);
                    (1, 2)
                }
            }
        };
        (rest, len) = (&rest[taken..], len + written);
    }
    // SAFETY: each step wrote the bytes that it added to `len`.
    unsafe { codes.set_len(len) };
}

impl Symbols {
    #[inline]
    fn expand(&self, codes: &[u8], text: &mut Vec<u8>) {
        text.reserve(8 * codes.len());
        let (start, mut len) = (text.as_mut_ptr(), text.len());
        let mut codes = codes.iter();
        while let Some(&code) = codes.next() {
            let (bytes, length) = match code {
                ESCAPE => (u64::from(*codes.next().unwrap_or(&0)).to_le_bytes(), 1),
                _ => (self.bytes[code as usize], self.lengths[code as usize].min(8)),
            };
            // SAFETY: eight bytes were reserved for each code, and no code advances `len` by more.
            unsafe { start.add(len).cast::<[u8; 8]>().write(bytes) };
            len += length as usize;
        }
        // SAFETY: each step wrote at least the bytes that it added to `len`.
        unsafe { text.set_len(len) };
    }
}
