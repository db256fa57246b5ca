//! Finds the value of a given rank in a group, or in a frame of any shape.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use dunlin_vector::{Block, Buffer, Pool, Result, Span};

use super::fold::Fold;
use super::multiset::Multiset;
use super::order::{Scale, dense};
use super::quantile::Quantiles;
use super::slide::Tree;
use super::{Frames, Input, Slider};

/// A series of sets of words.
pub trait Ranked {
    /// Moves to the next set, and gives its size.
    fn enter(&mut self, set: usize) -> usize;

    /// The word that has `rank` lesser or equal ones before it.
    fn word(&mut self, rank: usize) -> i64;
}

/// Groups, each of which is sorted only as far as the ranks that are asked for need.
pub struct Selected {
    words: Block<i64>,
    spans: Buffer<Span>,
    group: Range<usize>,
    /// The positions, ascending, whose words are in place: none before them is greater, and none after is less.
    placed: Vec<usize>,
}

impl Selected {
    pub fn new(words: Block<i64>, spans: Buffer<Span>) -> Self {
        Self { words, spans, group: 0..0, placed: Vec::new() }
    }
}

impl Ranked for Selected {
    fn enter(&mut self, set: usize) -> usize {
        self.group = self.spans[set].rows();
        self.placed.clear();
        self.group.len()
    }

    fn word(&mut self, rank: usize) -> i64 {
        let position = self.group.start + rank;
        if let Err(index) = self.placed.binary_search(&position) {
            let start = index.checked_sub(1).map_or(self.group.start, |before| self.placed[before] + 1);
            let end = self.placed.get(index).copied().unwrap_or(self.group.end);
            self.words[start..end].select_nth_unstable(position - start);
            self.placed.insert(index, position);
        }
        self.words[position]
    }
}

pub(super) fn slider(input: Input) -> Result<Slider> {
    let (quantiles, pool) = (Quantiles::new(&input.call), input.pool.clone());
    let Scale { words, legend } = input.scale()?;
    if input.call.distinct {
        let (codes, distinct) = dense(&words, &pool)?;
        let (mut set, mut present) =
            (Multiset::new(codes, distinct.len())?, Tree::empty(distinct.len(), &pool)?);
        return Ok(Box::new(move |frames| {
            let mut sets =
                DistinctFrames { frames, set: &mut set, present: &mut present, distinct: &distinct };
            quantiles.of(&mut sets, frames[0].len(), &legend, &pool).map(Some)
        }));
    }
    let mut index = Wavelets::new(&words, 0..0, &pool)?;
    Ok(Box::new(move |frames| {
        let spans = frames.iter().flatten().filter(|span| span.len > 0).map(|span| span.rows());
        if let Some(needed) = spans.reduce(|all, one| all.start.min(one.start)..all.end.max(one.end))
            && (needed.start < index.rows.start || needed.end > index.rows.end)
        {
            // Only the rows near the frames, so that the index has few levels and stays in the cache. It reaches
            // far enough ahead that building it again costs a bounded amount for each row.
            let reach = needed.start..words.len().min(needed.end + needed.len());
            let rows = if needed.start < index.rows.start { 0..words.len() } else { reach };
            index = Wavelets::new(&words, rows, &pool)?;
        }
        quantiles
            .of(&mut IndexedFrames { frames, index: &index, row: 0 }, frames[0].len(), &legend, &pool)
            .map(Some)
    }))
}

/// A wavelet matrix (Claude, Navarro and Ordóñez, 2015). Each level has one bit of every row's code, highest bit
/// first, and the rows go on to the next level with those that had a 0 in front. A range of rows stays two ranges
/// there, so a rank is found with two bit counts for each level.
struct Wavelets {
    rows: Range<usize>,
    /// The word of each code.
    distinct: Block<i64>,
    levels: Vec<Level>,
}

struct Level {
    /// For every 32 rows, a mask of those with a 0, and how many of those came before.
    blocks: Block<(u32, u32)>,
    zeros: u32,
}

impl Level {
    #[inline]
    fn zeros_before(&self, row: u32) -> u32 {
        let (mask, before) = self.blocks[row as usize / 32];
        before + (mask & ((1 << (row % 32)) - 1)).count_ones()
    }
}

impl Wavelets {
    fn new(words: &[i64], rows: Range<usize>, pool: &Pool) -> Result<Self> {
        let (mut codes, distinct) = dense(&words[rows.clone()], pool)?;
        let (mut ones, mut levels) = (Block::filled(pool, codes.len() + 1, 0)?, Vec::new());
        for bit in (0..distinct.len().next_power_of_two().trailing_zeros()).rev() {
            let (mut blocks, mut zeros) = (Block::with_capacity(pool, codes.len() / 32 + 1)?, 0);
            let (codes, ones) = (&mut codes[..], &mut ones[..]);
            for start in (0..=codes.len()).step_by(32) {
                let (mut mask, before) = (0, zeros as u32);
                for row in start..codes.len().min(start + 32) {
                    let code = codes[row];
                    let is_zero = !code >> bit & 1;
                    (codes[zeros], ones[row - zeros]) = (code, code);
                    mask |= is_zero << (row % 32);
                    zeros += is_zero as usize;
                }
                blocks.push((mask, before))?;
            }
            let rest = &mut codes[zeros..];
            rest.copy_from_slice(&ones[..rest.len()]);
            levels.push(Level { blocks, zeros: zeros as u32 });
        }
        Ok(Self { rows, distinct, levels })
    }

    #[inline]
    fn word<const PIECES: usize>(&self, spans: [Span; PIECES], mut rank: u32) -> i64 {
        let first = self.rows.start as u32;
        let mut pieces = spans
            .map(|Span { start, len }| if len == 0 { [0; 2] } else { [start - first, start + len - first] });
        let mut code = 0;
        for level in &self.levels {
            let zeros = pieces.map(|ends| ends.map(|end| level.zeros_before(end)));
            let count: u32 = zeros.iter().map(|[start, end]| end - start).sum();
            let is_one = rank >= count;
            rank -= count * u32::from(is_one);
            code = 2 * code + usize::from(is_one);
            for (end, &zeros) in pieces.as_flattened_mut().iter_mut().zip(zeros.as_flattened()) {
                *end = std::hint::select_unpredictable(is_one, level.zeros + *end - zeros, zeros);
            }
        }
        self.distinct[code]
    }
}

struct IndexedFrames<'a> {
    frames: &'a Frames,
    index: &'a Wavelets,
    row: usize,
}

impl Ranked for IndexedFrames<'_> {
    fn enter(&mut self, set: usize) -> usize {
        self.row = set;
        self.frames.iter().map(|piece| piece[set].len as usize).sum()
    }

    fn word(&mut self, rank: usize) -> i64 {
        let span = |piece: usize| self.frames.get(piece).map_or(Span::default(), |piece| piece[self.row]);
        match self.frames {
            [only] => self.index.word([only[self.row]], rank as u32),
            _ => self.index.word([span(0), span(1), span(2)], rank as u32),
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Count(u64);

impl Fold for Count {
    const EMPTY: Self = Self(0);

    fn absorb(&mut self, later: Self) {
        self.0 += later.0;
    }
}

struct DistinctFrames<'a> {
    frames: &'a Frames,
    set: &'a mut Multiset,
    /// A leaf is 1 while its code is in the frame.
    present: &'a mut Tree<Count>,
    distinct: &'a [i64],
}

impl Ranked for DistinctFrames<'_> {
    fn enter(&mut self, set: usize) -> usize {
        self.set.move_to(self.frames, set, |_, code, before, after| {
            if before.min(after) == 0 {
                self.present.set(code, Count(after.into()));
            }
        });
        self.present.root().0 as usize
    }

    fn word(&mut self, rank: usize) -> i64 {
        let mut rank = rank as u64;
        self.distinct[self.present.descend(|left| rank.checked_sub(left.0).map(|rest| rank = rest).is_some())]
    }
}
