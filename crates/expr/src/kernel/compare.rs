//! Comparisons. All six come from "equal" and "less", by swapping the operands or negating the answer.

use std::cmp::Ordering;

use dunlin_vector::{Array, Data, Integer, Integers, Strings, Vector, View};

use super::arithmetic::bounds;
use super::boolean::{self, booleans};
use super::lanes::{Blocks, Lane, build_booleans, with_lane};
use super::nested::Keyed;
use super::{all_valid, at, operand_row};
use crate::Comparison;

/// The integers from `min` to `max`, or all the others. Every comparison with a constant has this form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Between {
    pub min: i128,
    pub max: i128,
    pub negated: bool,
}

impl Between {
    /// The values `x` for which `x <comparison> constant` holds. `None` for the tests that treat NULL as a value.
    pub fn new(comparison: Comparison, constant: i128) -> Option<Self> {
        let (min, max, negated) = match comparison {
            Comparison::Equal => (constant, constant, false),
            Comparison::NotEqual => (constant, constant, true),
            Comparison::LessOrEqual => (i128::MIN, constant, false),
            Comparison::GreaterOrEqual => (constant, i128::MAX, false),
            Comparison::Less => constant.checked_sub(1).map_or((1, 0, false), |max| (i128::MIN, max, false)),
            Comparison::Greater => {
                constant.checked_add(1).map_or((1, 0, false), |min| (min, i128::MAX, false))
            }
            Comparison::Distinct | Comparison::NotDistinct => return None,
        };
        Some(Self { min, max, negated })
    }

    /// The answer, if it is the same for all values from `least` to `greatest`.
    pub fn decide(self, (least, greatest): (i128, i128)) -> Option<bool> {
        if self.min.max(least) > self.max.min(greatest) {
            Some(self.negated)
        } else {
            (self.min <= least && greatest <= self.max).then_some(!self.negated)
        }
    }

    pub fn test(self, array: &Array) -> Vector {
        let values = array.integers();
        if let Some(answer) = self.decide(bounds(values)) {
            return boolean::uniform(answer, array.validity.clone(), array.len());
        }
        let (min, max) = (self.min.max(bounds(values).0), self.max.min(bounds(values).1));
        let answers = with_lane!(
            values.width(),
            |T| {
                let least = i128::from(T::MIN);
                let (shift, last) = (T::wrapping_from(least - min), T::wrapping_from(least + (max - min)));
                shifted_at_most(&values.values(), shift, last, self.negated)
            },
            values
                .values()
                .iter()
                .map(|value| ((min..=max).contains(value) != self.negated).into())
                .collect()
        );
        booleans(answers, array.validity.clone()).into()
    }
}

/// Tests both ends of a range at once: the wrapping `shift` moves its start to the least value of `T`.
#[inline(never)]
fn shifted_at_most<T: Lane>(values: &[T], shift: T, last: T, negated: bool) -> Vec<i8> {
    let (blocks, shift, last) = (Blocks::new(values), shift.splat(), last.splat());
    build_booleans::<T>(values.len(), !negated, |block, index| {
        T::less(last, blocks.load::<T::Register>(block, index) + shift)
    })
}

#[inline(never)]
fn equal<T: Lane>(left: &[T], right: &[T], len: usize, negated: bool) -> Vec<i8> {
    let (left, right) = (Blocks::new(left), Blocks::new(right));
    build_booleans::<T>(len, negated, |block, index| {
        T::equal(left.load(block, index), right.load(block, index))
    })
}

#[inline(never)]
fn less<T: Lane>(left: &[T], right: &[T], len: usize, negated: bool) -> Vec<i8> {
    let (left, right) = (Blocks::new(left), Blocks::new(right));
    build_booleans::<T>(len, negated, |block, index| {
        T::less(left.load(block, index), right.load(block, index))
    })
}

/// Compares two operands of one type.
pub fn compare(comparison: Comparison, left: &Array, right: &Array, len: usize) -> Vector {
    match (&left.data, &right.data) {
        (Data::Integer(_), Data::Integer(constant)) if right.len() < len && right.is_valid(0) => {
            if let Some(between) = Between::new(comparison, constant.get(0)).filter(|_| left.len() == len) {
                return between.test(left);
            }
        }
        _ if left.len() < right.len() => return compare(comparison.flipped(), right, left, len),
        _ => {}
    }
    let mut answers = match comparison {
        Comparison::Equal | Comparison::NotDistinct => test(Ordering::Equal, left, right, len, false),
        Comparison::NotEqual | Comparison::Distinct => test(Ordering::Equal, left, right, len, true),
        Comparison::Less => test(Ordering::Less, left, right, len, false),
        Comparison::GreaterOrEqual => test(Ordering::Less, left, right, len, true),
        Comparison::Greater => test(Ordering::Less, right, left, len, false),
        Comparison::LessOrEqual => test(Ordering::Less, right, left, len, true),
    };
    match all_valid(&[left, right], len) {
        Some(both_valid) if matches!(comparison, Comparison::Distinct | Comparison::NotDistinct) => {
            let is_valid =
                |side: &Array, row| side.validity.as_ref().is_none_or(|validity| at(validity, row));
            for (row, answer) in answers.iter_mut().enumerate().filter(|(row, _)| !both_valid[*row]) {
                *answer = ((is_valid(left, row) | is_valid(right, row))
                    == (comparison == Comparison::Distinct))
                    .into();
            }
            booleans(answers, None).into()
        }
        validity => booleans(answers, validity).into(),
    }
}

/// `wanted` is `Equal` or `Less`.
fn test(wanted: Ordering, left: &Array, right: &Array, len: usize, negated: bool) -> Vec<i8> {
    fn on_lanes<T: Lane>(wanted: Ordering, left: &[T], right: &[T], len: usize, negated: bool) -> Vec<i8> {
        if wanted.is_eq() { equal(left, right, len, negated) } else { less(left, right, len, negated) }
    }
    match (&left.data, &right.data) {
        (Data::Integer(left), Data::Integer(right)) => with_lane!(
            left.width().max(right.width()),
            |T| on_lanes::<T>(wanted, &left.values(), &right.values(), len, negated),
            test_wide(wanted, left, right, len, negated)
        ),
        (Data::Float(left), Data::Float(right)) => on_lanes::<f64>(wanted, left, right, len, negated),
        (Data::String(left), Data::String(right)) if wanted.is_eq() => {
            equal_strings(left, right, len, negated)
        }
        (Data::String(left), Data::String(right)) => less_strings(left, right, len, negated),
        (Data::List(_), _) => {
            let (left, right) = (Keyed::new(left), Keyed::new(right));
            (0..len)
                .map(|row| ((left.keys_at(row).cmp(right.keys_at(row)) == wanted) != negated).into())
                .collect()
        }
        _ => test(wanted, &left.ordered_bytes(), &right.ordered_bytes(), len, negated),
    }
}

fn test_wide(wanted: Ordering, left: &Integers, right: &Integers, len: usize, negated: bool) -> Vec<i8> {
    let (left, right) = (left.values::<i128>(), right.values::<i128>());
    (0..len).map(|row| ((at(&left, row).cmp(&at(&right, row)) == wanted) != negated).into()).collect()
}

/// Length and prefix settle most rows, and the whole view settles short strings.
#[inline(always)]
pub fn same_string(left: &View, left_strings: &Strings, right: &View, right_strings: &Strings) -> bool {
    let ([left_head, left_tail], [right_head, right_tail]) = (left.words(), right.words());
    left_head == right_head
        && if left.is_inline() {
            left_tail == right_tail
        } else {
            dunlin_vector::same_bytes(left.bytes(&left_strings.buffers), right.bytes(&right_strings.buffers))
        }
}

#[inline(never)]
fn equal_strings(left: &Strings, right: &Strings, len: usize, negated: bool) -> Vec<i8> {
    match *right.views {
        [constant] if constant.is_inline() && left.len() == len => {
            let [head, tail] = constant.words();
            let differs = |view: &View| (view.words()[0] ^ head) | (view.words()[1] ^ tail) != 0;
            left.views.iter().map(|view| (differs(view) == negated).into()).collect()
        }
        _ => zip_views(left, right, len, negated, |one, other| same_string(one, left, other, right)),
    }
}

#[inline(never)]
fn less_strings(left: &Strings, right: &Strings, len: usize, negated: bool) -> Vec<i8> {
    zip_views(left, right, len, negated, |one, other| {
        if one.prefix != other.prefix {
            u32::from_be_bytes(one.prefix) < u32::from_be_bytes(other.prefix)
        } else if one.is_inline() && other.is_inline() {
            (one.words()[1].swap_bytes(), one.len) < (other.words()[1].swap_bytes(), other.len)
        } else {
            one.bytes(&left.buffers) < other.bytes(&right.buffers)
        }
    })
}

#[inline(always)]
fn zip_views(
    left: &Strings,
    right: &Strings,
    len: usize,
    negated: bool,
    test: impl Fn(&View, &View) -> bool,
) -> Vec<i8> {
    let (left, right): (&[View], &[View]) = (&left.views, &right.views);
    let holds = |row| test(&left[operand_row(left.len(), row)], &right[operand_row(right.len(), row)]);
    (0..len).map(|row| (holds(row) != negated).into()).collect()
}

/// Whether each value is one of a few constants.
#[inline(never)]
pub(super) fn equal_to_any<T: Lane>(values: &[T], constants: &[T]) -> Vec<i8> {
    let blocks = Blocks::new(values);
    let constants: Vec<T::Register> = constants.iter().map(|constant| constant.splat()).collect();
    build_booleans::<T>(values.len(), false, |block, index| {
        let values = blocks.load(block, index);
        constants
            .iter()
            .fold(bytemuck::Zeroable::zeroed(), |found, &constant| found | T::equal(values, constant))
    })
}
