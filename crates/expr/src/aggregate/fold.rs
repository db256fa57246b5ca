//! Aggregates whose state has a fixed size, and whose states combine in any grouping.
//!
//! Such a function says how rows become states, how two states become one, and what a state's result is.
//! Groups, partial results and frames all follow from that.

use std::ops::Range;

use bytemuck::Pod;
use dunlin_vector::{Array, BATCH_ROWS, Block, Buffer, Data, Integers, Interval, Pool, Result, Vector};

use super::multiset::Counted;
use super::slide::Sliding;
use super::{Accumulator, AggregateCall, Frames, Groups, Input, Method, Slider, flat};

/// A state, made of 8-byte words.
pub trait Fold: Pod + Send + Sync {
    /// The state of no rows.
    const EMPTY: Self;

    /// Takes in the state of later rows.
    fn absorb(&mut self, later: Self);

    #[inline]
    fn then(mut self, later: Self) -> Self {
        self.absorb(later);
        self
    }
}

/// The state of each row by itself.
pub type Lift<S> = fn(&[Array]) -> Vec<S>;

pub struct Folded<S, T>(pub Lift<S>, pub fn(&S) -> Option<T>);

pub trait Output: Copy + Default + Send + Sync + 'static {
    fn data(values: Buffer<Self>) -> Data;
}

impl Output for f64 {
    fn data(values: Buffer<Self>) -> Data {
        values.into()
    }
}

impl Output for i128 {
    fn data(values: Buffer<Self>) -> Data {
        Integers::new::<i128>(values).into()
    }
}

impl Output for Interval {
    fn data(values: Buffer<Self>) -> Data {
        values.into()
    }
}

impl<S: Fold, T: Output> Method for Folded<S, T> {
    fn accumulator(&self, _: &AggregateCall, pool: &Pool) -> Box<dyn Accumulator> {
        Box::new(Folder { states: Block::new(pool), lift: self.0, result: self.1 })
    }

    fn slider(&self, input: Input) -> Result<Slider> {
        let (mut states, result) = (over_frames(&input, self.0)?, self.1);
        Ok(Box::new(move |frames| {
            states(frames)?.map(|states| results(&states, result, &input.pool)).transpose()
        }))
    }
}

type FrameStates<S> = Box<dyn FnMut(&Frames) -> Result<Option<Vec<S>>> + Send>;

/// Gives the state of each frame.
pub(super) fn over_frames<S: Fold>(input: &Input, lift: Lift<S>) -> Result<FrameStates<S>> {
    let arguments = input.arguments.clone();
    let singles = move |rows: Range<usize>| {
        Ok(lift(&Vec::from_iter(arguments.iter().map(|argument| argument.slice(rows.clone())))))
    };
    if !input.call.distinct {
        let mut sliding = Sliding::new(input.len, Box::new(singles), &input.pool)?;
        return Ok(Box::new(move |frames| sliding.states(frames)));
    }
    let (mut counted, mut all) = (Counted::new(input)?, Block::with_capacity(&input.pool, input.len)?);
    for start in (0..input.len).step_by(BATCH_ROWS) {
        all.extend_from_slice(&singles(start..input.len.min(start + BATCH_ROWS))?)?;
    }
    let leaf = move |row: u32, count: u32| if count == 0 { S::EMPTY } else { all[row as usize] };
    Ok(Box::new(move |frames| Ok(Some(counted.states(frames, false, &leaf)))))
}

fn results<S, T: Output>(states: &[S], result: fn(&S) -> Option<T>, pool: &Pool) -> Result<Array> {
    let mut values = Block::filled(pool, states.len(), T::default())?;
    let mut validity = Block::filled(pool, states.len(), true)?;
    for ((state, value), is_valid) in states.iter().zip(&mut *values).zip(&mut *validity) {
        match result(state) {
            Some(result) => *value = result,
            None => *is_valid = false,
        }
    }
    Ok(Array::new(T::data(values.freeze()), validity.contains(&false).then(|| validity.freeze())))
}

struct Folder<S, T> {
    states: Block<S>,
    lift: Lift<S>,
    result: fn(&S) -> Option<T>,
}

impl<S: Fold, T> Folder<S, T> {
    fn absorb(&mut self, groups: &Groups, mut parts: Vec<S>) {
        if let [only] = &mut self.states[..] {
            // In halves, so that no step waits for the one before it.
            while parts.len() > 1 {
                let kept = parts.len().div_ceil(2);
                let (first, second) = parts.split_at_mut(kept);
                first.iter_mut().zip(second).for_each(|(state, other)| state.absorb(*other));
                parts.truncate(kept);
            }
            return parts.into_iter().for_each(|part| only.absorb(part));
        }
        groups.scatter(&mut self.states, parts, S::absorb);
    }
}

impl<S: Fold, T: Output> Accumulator for Folder<S, T> {
    fn resize(&mut self, count: usize) -> Result<()> {
        self.states.resize(count, S::EMPTY)
    }

    fn update(&mut self, groups: &Groups, arguments: &[Vector]) -> Result<()> {
        self.absorb(groups, (self.lift)(&flat(arguments)));
        Ok(())
    }

    fn merge(&mut self, groups: &Groups, states: &[Vector]) -> Result<()> {
        let mut parts = vec![S::EMPTY; groups.ids.len()];
        interleave(states, bytemuck::cast_slice_mut(&mut parts));
        self.absorb(groups, parts);
        Ok(())
    }

    fn states(self: Box<Self>) -> Result<Vec<Array>> {
        columns(bytemuck::cast_slice(&self.states), size_of::<S>() / size_of::<i64>(), self.states.pool())
    }

    fn finish(self: Box<Self>) -> Result<Array> {
        results(&self.states, self.result, self.states.pool())
    }
}

/// One array for each of the `width` words of a state.
fn columns(words: &[i64], width: usize, pool: &Pool) -> Result<Vec<Array>> {
    let column = |index: usize| {
        let mut values = Block::new(pool);
        values.extend(words.chunks_exact(width).map(|state| state[index]))?;
        Ok(Array::valid(Integers::new(values.freeze())))
    };
    (0..width).map(column).collect()
}

/// The inverse of [`columns`].
fn interleave(columns: &[Vector], words: &mut [i64]) {
    for (index, column) in columns.iter().enumerate() {
        let (column, states) = (column.flat(), words.chunks_exact_mut(columns.len()));
        states.zip(column.integers().values::<i64>().iter()).for_each(|(state, &word)| state[index] = word);
    }
}
