//! Folds over frames, with no subtraction, so that floats lose nothing when a large value leaves a frame.
//!
//! While frames only move forward, each is cut at a *middle*: the fold from every row up to the middle is stored,
//! and the fold from the middle on grows row by row. The middle jumps ahead once frames start past it, so each row
//! is folded twice in all (Tangwongsan et al., "Low-Latency Sliding-Window Aggregation", 2017: "Two-Stacks").
//! The first frame that moves back brings in a segment tree instead (Leis et al., 2015).

use std::ops::Range;

use dunlin_vector::{BATCH_ROWS, Block, Pool, Result, Span};

use super::Frames;
use super::fold::Fold;
use crate::pace::{STRETCH_ROWS, stretch};

/// Gives the state of each of some rows by itself.
pub type Singles<S> = Box<dyn Fn(Range<usize>) -> Result<Vec<S>> + Send>;

pub struct Sliding<S> {
    /// Filled from `source` up to `len`, before the first frame.
    singles: Block<S>,
    source: Singles<S>,
    len: usize,
    /// The states of the current frames, and the piece and row up to which they are folded.
    states: Vec<S>,
    progress: (usize, usize),
    /// One for each piece of the frames.
    cursors: Vec<Cursor<S>>,
    tree: Option<Tree<S>>,
}

struct Cursor<S> {
    /// The latest span.
    rows: Range<usize>,
    middle: usize,
    /// The fold of the last `index` rows before the middle.
    suffixes: Block<S>,
    /// The fold from the middle to the end of `rows`.
    rest: S,
}

impl<S: Fold> Sliding<S> {
    pub fn new(len: usize, source: Singles<S>, pool: &Pool) -> Result<Self> {
        let singles = Block::with_capacity(pool, len)?;
        Ok(Self {
            singles,
            source,
            len,
            states: Vec::new(),
            progress: (0, 0),
            cursors: Vec::new(),
            tree: None,
        })
    }

    /// `None` as from a [`Slider`](super::Slider).
    pub fn states(&mut self, frames: &Frames) -> Result<Option<Vec<S>>> {
        let rows = stretch(self.singles.len(), self.len);
        for start in rows.clone().step_by(BATCH_ROWS) {
            self.singles.extend_from_slice(&(self.source)(start..rows.end.min(start + BATCH_ROWS))?)?;
        }
        if self.singles.len() < self.len {
            return Ok(None);
        }
        let pool = self.singles.pool();
        self.states.resize(frames[0].len(), S::EMPTY);
        while let Some(piece) = frames.get(self.progress.0) {
            let (index, done) = &mut self.progress;
            if *index == self.cursors.len() {
                self.cursors.push(Cursor {
                    rows: 0..0,
                    middle: 0,
                    suffixes: Block::new(pool),
                    rest: S::EMPTY,
                });
            }
            if self.tree.is_none() {
                let (spans, states) = (&piece[*done..], &mut self.states[*done..]);
                let (count, stop) = self.cursors[*index].advance(&self.singles, spans, states)?;
                *done += count;
                match stop {
                    Stop::End => {}
                    Stop::LongJump => return Ok(None),
                    Stop::MoveBack => self.tree = Some(Tree::of(&self.singles, pool)?),
                }
            }
            if let Some(tree) = &self.tree {
                let left = self.states.iter_mut().zip(piece).skip(*done);
                left.for_each(|(state, span)| state.absorb(tree.over(span.rows())));
            }
            self.progress = (*index + 1, 0);
        }
        self.progress = (0, 0);
        Ok(Some(std::mem::take(&mut self.states)))
    }
}

enum Stop {
    End,
    /// The cursor has come one stretch closer to the next span.
    LongJump,
    MoveBack,
}

impl<S: Fold> Cursor<S> {
    /// Adds each span's fold to its state. Gives how many it did, and why no more.
    fn advance(&mut self, singles: &[S], spans: &[Span], states: &mut [S]) -> Result<(usize, Stop)> {
        for (done, (span, state)) in spans.iter().zip(states).enumerate() {
            let rows = span.rows();
            if rows.is_empty() {
                continue;
            } else if rows.start < self.rows.start || rows.end < self.rows.end {
                return Ok((done, Stop::MoveBack));
            } else if rows.start >= self.middle {
                self.suffixes.truncate(0);
                self.suffixes.reserve(rows.len() + 1)?.push(S::EMPTY);
                (self.middle, self.rest, self.rows.end) = (rows.end, S::EMPTY, rows.end);
            }
            let added = stretch(self.rows.end, rows.end);
            self.rows = rows.start..added.end;
            singles[added].iter().for_each(|&single| self.rest.absorb(single));
            let folded_from = self.middle + 1 - self.suffixes.len();
            if folded_from > rows.start {
                let (start, mut suffix) = (
                    rows.start.max(folded_from.saturating_sub(STRETCH_ROWS)),
                    self.suffixes[self.suffixes.len() - 1],
                );
                self.suffixes.extend(singles[start..folded_from].iter().rev().map(|single| {
                    suffix = single.then(suffix);
                    suffix
                }))?;
            }
            match self.suffixes.get(self.middle - rows.start) {
                Some(suffix) if self.rows.end == rows.end => state.absorb(suffix.then(self.rest)),
                _ => return Ok((done, Stop::LongJump)),
            }
        }
        Ok((spans.len(), Stop::End))
    }
}

/// A complete binary tree in an array: the root at 1, the children of `i` at `2i` and `2i + 1`, leaves last.
pub struct Tree<S> {
    nodes: Block<S>,
    first_leaf: usize,
}

impl<S: Fold> Tree<S> {
    pub fn empty(leaves: usize, pool: &Pool) -> Result<Self> {
        let first_leaf = leaves.next_power_of_two();
        Ok(Self { nodes: Block::filled(pool, 2 * first_leaf, S::EMPTY)?, first_leaf })
    }

    fn of(leaves: &[S], pool: &Pool) -> Result<Self> {
        let mut tree = Self::empty(leaves.len(), pool)?;
        tree.nodes[tree.first_leaf..][..leaves.len()].copy_from_slice(leaves);
        (1..tree.first_leaf).rev().for_each(|node| tree.refresh(node));
        Ok(tree)
    }

    #[inline]
    fn refresh(&mut self, node: usize) {
        self.nodes[node] = self.nodes[2 * node].then(self.nodes[2 * node + 1]);
    }

    pub fn set(&mut self, leaf: usize, state: S) {
        let mut node = self.first_leaf + leaf;
        self.nodes[node] = state;
        while node > 1 {
            node /= 2;
            self.refresh(node);
        }
    }

    pub fn root(&self) -> S {
        self.nodes[1]
    }

    /// Walks down to a leaf. `goes_right` is shown the left child at each step.
    pub fn descend(&self, mut goes_right: impl FnMut(&S) -> bool) -> usize {
        let mut node = 1;
        while node < self.first_leaf {
            node = 2 * node + usize::from(goes_right(&self.nodes[2 * node]));
        }
        node - self.first_leaf
    }

    fn over(&self, leaves: Range<usize>) -> S {
        let (mut start, mut end) = (self.first_leaf + leaves.start, self.first_leaf + leaves.end);
        let (mut left, mut right) = (S::EMPTY, S::EMPTY);
        while start < end {
            if start % 2 == 1 {
                left.absorb(self.nodes[start]);
            }
            if end % 2 == 1 {
                right = self.nodes[end - 1].then(right);
            }
            (start, end) = (start.div_ceil(2), end / 2);
        }
        left.then(right)
    }
}
