//! Picking each row from one of several operands: the last step of CASE and COALESCE.

use dunlin_vector::{Array, Data, Integers, Pool, Range, Width, with_width};

use super::boolean::rows_holding;
use super::operand_row;

/// A branch of a CASE: the rows where its condition is true, and its result.
pub type Branch<'a> = (&'a Array, &'a Array);

/// Each row takes the result of the first branch whose condition is true in it, or else `otherwise`.
pub fn choose(branches: &[Branch], otherwise: &Array, len: usize) -> Array {
    let results: Vec<&Array> = branches.iter().map(|branch| branch.1).chain([otherwise]).collect();
    let masks: Vec<Vec<bool>> = branches.iter().map(|branch| rows_holding(branch.0, true)).collect();
    let data = match &otherwise.data {
        Data::Integer(_) => {
            let ranges = results.iter().map(|result| result.integers().range());
            let range = ranges.reduce(|all, range| Some(all?.union(range?))).flatten();
            with_width!(range.map_or(Width::I128, Range::width), |T| {
                let values: Vec<_> = results.iter().map(|result| result.integers().values::<T>()).collect();
                Data::from(Integers::with_range(blend(&masks, &|index| &values[index], len), range))
            })
        }
        Data::Float(_) => Data::Float(blend(&masks, &|index| results[index].floats(), len).into()),
        _ => {
            let chosen = first_true(&masks, len);
            return pick(
                &results,
                chosen.indices().iter().enumerate().map(|(row, &index)| (index as usize, row)),
            );
        }
    };
    let has_nulls = results.iter().any(|result| result.validity.is_some());
    let validity = |index: usize| results[index].validity.as_deref().unwrap_or(&[true]);
    Array::new(data, has_nulls.then(|| blend(&masks, &validity, len).into()))
}

/// For each row, the index of the first mask that is true in it, or else the number of masks.
pub fn first_true(masks: &[Vec<bool>], len: usize) -> Integers {
    let range = Range::new(0, masks.len() as i64);
    with_width!(range.width(), |T| {
        let indices: Vec<T> = (0..=masks.len()).map(|index| index as T).collect();
        Integers::with_range(blend(masks, &|index| &indices[index..=index], len), range)
    })
}

/// Starts from the last operand and overwrites it with each earlier one where that one's mask is true.
#[inline(never)]
fn blend<'a, T: Copy + 'a>(masks: &[Vec<bool>], operand: &dyn Fn(usize) -> &'a [T], len: usize) -> Vec<T> {
    let spread = |values: &[T]| if let [value] = values { vec![*value; len] } else { values.to_vec() };
    let mut blended = spread(operand(masks.len()));
    for (index, mask) in masks.iter().enumerate().rev() {
        match (&mask[..], operand(index)) {
            ([false], _) => {}
            ([true], values) => blended = spread(values),
            (_, &[value]) => {
                blended
                    .iter_mut()
                    .zip(mask)
                    .for_each(|(row, &take)| *row = std::hint::select_unpredictable(take, value, *row));
            }
            (_, values) => {
                let rows = blended.iter_mut().zip(mask).zip(values);
                rows.for_each(|((row, &take), &value)| {
                    *row = std::hint::select_unpredictable(take, value, *row)
                });
            }
        }
    }
    blended
}

/// Builds an array from pairs of an operand's index and a row of the batch.
pub fn pick(operands: &[&Array], picks: impl Iterator<Item = (usize, usize)>) -> Array {
    let mut total = 0;
    let mut place = |operand: &&Array| {
        total += operand.len();
        (total - operand.len(), operand.len())
    };
    let places: Vec<(usize, usize)> = operands.iter().map(&mut place).collect();
    let rows = picks.map(|(index, row)| (places[index].0 + operand_row(places[index].1, row)) as u32);
    let all = Array::concat(operands, &Pool::unlimited()).expect("the pool has no limit");
    all.gather(&rows.collect::<Vec<_>>())
}

/// The first row of each operand, then the second of each, and so on for `len` rows.
pub fn interleave(operands: &[&Array], len: usize) -> Array {
    let (mut rows, mut first) = (vec![0; len * operands.len()], 0);
    for (index, operand) in operands.iter().enumerate() {
        let step = u32::from(operand.len() > 1);
        rows.chunks_exact_mut(operands.len())
            .zip(0..)
            .for_each(|(rows, row)| rows[index] = first + row * step);
        first += operand.len() as u32;
    }
    Array::concat(operands, &Pool::unlimited()).expect("the pool has no limit").gather(&rows)
}
