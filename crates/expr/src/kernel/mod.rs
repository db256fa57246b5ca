//! The loops that programs run, each over one batch.
//!
//! An operand has as many rows as the batch, or a single row that stands for all of them. Kernels compute on NULL
//! slots like any others, but never fail on one. Hot loops are not inlined, so that V8 optimises each on its own.

pub mod arithmetic;
pub mod boolean;
pub mod choose;
pub mod compare;
pub mod interval;
mod lanes;
pub mod like;
pub mod nested;
pub mod power;
mod search;
pub mod set;
pub mod strings;
#[cfg(test)]
pub(crate) mod tests;

use dunlin_vector::{Array, Buffer};

/// The row of an operand that holds the batch's `row`.
#[inline(always)]
pub fn operand_row(operand_len: usize, row: usize) -> usize {
    if operand_len == 1 { 0 } else { row }
}

/// The value of an operand at the batch's `row`.
#[inline(always)]
pub fn at<T: Copy>(operand: &[T], row: usize) -> T {
    operand[operand_row(operand.len(), row)]
}

/// An operand with a value for each of `len` rows.
pub fn spread(operand: &Array, len: usize) -> Array {
    if operand.len() == len { operand.clone() } else { operand.gather(&vec![0; len]) }
}

/// The rows where no operand is NULL.
pub fn all_valid(operands: &[&Array], len: usize) -> Option<Buffer<bool>> {
    let mut all: Option<Buffer<bool>> = None;
    for validity in operands.iter().filter_map(|operand| operand.validity.as_ref()) {
        all = match (all, &validity[..]) {
            (_, [false]) => return Some(vec![false; len].into()),
            (all, [true]) => all,
            (None, _) => Some(validity.clone()),
            (Some(all), validity) => {
                Some(all.iter().zip(validity).map(|(&all, &valid)| all & valid).collect())
            }
        };
    }
    all
}
