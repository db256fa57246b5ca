//! Counts, sums and averages over frames.

use bytemuck::{Pod, Zeroable};
use dunlin_vector::{Array, Block, Buffer, DataType, Integers, Range, Result, error};

use super::fold::{Fold, over_frames};
use super::frames::sizes;
use super::multiset::Multiset;
use super::sum::{means, unit};
use super::{Frames, Input, Slider};
use crate::pace::stretch;

impl Fold for f64 {
    const EMPTY: Self = 0.0;

    #[inline]
    fn absorb(&mut self, later: Self) {
        *self += later;
    }
}

/// The sums of the upper and of the lower halves of 128-bit values, neither of which can overflow.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Halves(i128, i128);

impl Fold for Halves {
    const EMPTY: Self = Self(0, 0);

    #[inline]
    fn absorb(&mut self, later: Self) {
        *self = Self(self.0 + later.0, self.1 + later.1);
    }
}

pub(super) fn count(input: Input) -> Result<Slider> {
    if input.call.distinct && !input.arguments.is_empty() {
        return count_distinct(input);
    }
    let range = Range::new(0, input.len as i64);
    Ok(Box::new(move |frames| {
        Ok(Some(Array::valid(Integers::with_range(bytemuck::cast_vec::<u32, i32>(sizes(frames)), range))))
    }))
}

pub(super) fn count_distinct(input: Input) -> Result<Slider> {
    let (mut set, mut distinct) = (Multiset::of(&input)?, 0);
    Ok(Box::new(move |frames| {
        let count = |index: usize| {
            set.move_to(frames, index, |_, _, before, after| {
                distinct += i32::from(before == 0) - i32::from(after == 0)
            });
            distinct
        };
        Ok(Some(Array::valid(Integers::new((0..frames[0].len()).map(count).collect::<Vec<i32>>()))))
    }))
}

pub(super) fn sum(input: Input) -> Result<Slider> {
    if input.call.arguments[0].data_type.is_float() {
        let mut sums = over_frames(&input, |arguments| arguments[0].floats().to_vec())?;
        return Ok(Box::new(move |frames| Ok(sums(frames)?.map(|sums| Array::valid(Buffer::from(sums))))));
    }
    let values = input.arguments[0].integers().clone();
    let reach = values.range().map_or(u64::MAX, |range| range.magnitude().saturating_mul(input.len as u64));
    if reach > i64::MAX as u64 || input.call.distinct {
        return wide_sum(&input);
    }
    let mut before = Block::<i64>::with_capacity(&input.pool, input.len + 1)?;
    before.push(0)?;
    let range = Range::new(-(reach as i64), reach as i64);
    Ok(Box::new(move |frames: &Frames| {
        if before.len() <= values.len() {
            let part = values.slice(stretch(before.len() - 1, values.len()));
            let mut total = before[before.len() - 1];
            before.extend(part.values::<i64>().iter().map(|value| {
                total += value;
                total
            }))?;
            if before.len() <= values.len() {
                return Ok(None);
            }
        }
        let mut sums = vec![0_i64; frames[0].len()];
        for piece in frames {
            let rows = sums.iter_mut().zip(piece.iter().map(|span| span.rows()));
            rows.for_each(|(sum, rows)| *sum += before[rows.end] - before[rows.start]);
        }
        Ok(Some(Array::valid(Integers::with_range(sums, range))))
    }))
}

fn wide_sum(input: &Input) -> Result<Slider> {
    let mut sums = over_frames(input, |arguments| {
        let values = arguments[0].integers().values::<i128>();
        values.iter().map(|&value| Halves(value >> 64, (value as u64).into())).collect()
    })?;
    let bounds = input.call.data_type.integer_bounds().or(DataType::HugeInt.integer_bounds());
    let join = move |Halves(upper, lower): Halves| {
        let total =
            (upper + (lower >> 64)).checked_mul(1 << 64).map(|upper| upper | i128::from(lower as u64));
        total
            .filter(|total| bounds.is_some_and(|(min, max)| (min..=max).contains(total)))
            .ok_or_else(|| error!(Conversion, "overflow in sum: the total has more than 38 digits"))
    };
    Ok(Box::new(move |frames| {
        let Some(sums) = sums(frames)? else { return Ok(None) };
        let totals: Vec<i128> = sums.into_iter().map(join).collect::<Result<_>>()?;
        Ok(Some(Array::valid(Integers::new(totals))))
    }))
}

pub(super) fn average(input: Input) -> Result<Slider> {
    let (unit, pool) = (unit(&input.call), input.pool.clone());
    let (mut sums, mut counts) = (sum(input.clone())?, count(input)?);
    Ok(Box::new(move |frames| {
        let Some(sums) = sums(frames)? else { return Ok(None) };
        let counts = counts(frames)?.expect("counting never pauses");
        means(&sums, &counts.integers().values(), unit, &pool).map(Some)
    }))
}
