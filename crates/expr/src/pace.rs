//! Passes over very many rows, cut into stretches between which other tasks run and an abort takes effect.

use std::ops::Range;

use dunlin_vector::{Appender, Array, Block, Pool, Result, Vector};
pub use futures_lite::future::yield_now as pause;

/// About a millisecond of simple work. Debug builds take few rows, so that small tests cross stretches.
pub const STRETCH_ROWS: usize = if cfg!(debug_assertions) { 64 } else { 1 << 16 };

/// The stretch that starts at `start`, of rows that go up to `end`.
pub fn stretch(start: usize, end: usize) -> Range<usize> {
    start..end.min(start + STRETCH_ROWS)
}

/// Calls `step` for each stretch of `len` rows in order, with a pause between two.
pub async fn in_stretches(
    len: usize,
    step: &mut (dyn FnMut(Range<usize>) -> Result<()> + Send),
) -> Result<()> {
    for start in (0..len).step_by(STRETCH_ROWS) {
        if start > 0 {
            pause().await;
        }
        step(stretch(start, len))?;
    }
    Ok(())
}

/// [`Block::filled`], which is slow where it is the first to touch the memory.
pub async fn filled<T: Copy + Send + Sync>(pool: &Pool, len: usize, value: T) -> Result<Block<T>> {
    let mut block = Block::with_capacity(pool, len)?;
    in_stretches(len, &mut |rows| block.resize(rows.end, value)).await?;
    Ok(block)
}

/// Joins what `make` gives for each stretch of `len` rows. The result of several is charged to `pool`.
pub async fn joined(
    len: usize,
    pool: &Pool,
    make: &(dyn Fn(Range<usize>) -> Result<Array> + Sync),
) -> Result<Array> {
    let first = make(stretch(0, len))?;
    if len <= STRETCH_ROWS {
        return Ok(first);
    }
    let mut whole = Appender::new(&[&first], len, pool)?;
    in_stretches(len, &mut |rows| {
        if rows.start == 0 { whole.push(&first) } else { whole.push(&make(rows)?) }
    })
    .await?;
    Ok(whole.finish())
}

/// [`Vector::into_flat`].
pub async fn flat(vector: &Vector, pool: &Pool) -> Result<Array> {
    match vector {
        Vector::Flat(array) => Ok(array.clone()),
        _ => joined(vector.len(), pool, &|rows| Ok(vector.slice(rows).into_flat())).await,
    }
}

pub async fn is_sorted_by_key<T: Sync, K: Ord>(values: &[T], key: impl Fn(&T) -> K + Sync) -> Result<bool> {
    let mut is_sorted = true;
    in_stretches(values.len(), &mut |rows| {
        is_sorted = is_sorted && values[rows.start.saturating_sub(1)..rows.end].is_sorted_by_key(&key);
        Ok(())
    })
    .await?;
    Ok(is_sorted)
}

/// An unstable sort: a quicksort down to single stretches, which the standard library sorts.
pub async fn sort_by_key<T: Copy + Send + Sync, K: Ord + Send + Sync>(
    values: &mut [T],
    key: impl Fn(&T) -> K + Sync,
) -> Result<()> {
    const SAMPLES: usize = 31;
    let mut pending = if is_sorted_by_key(values, &key).await? { Vec::new() } else { vec![values] };
    while let Some(values) = pending.pop() {
        let mut sample = Vec::new();
        let few = if values.len() > STRETCH_ROWS {
            sample.extend(values.iter().step_by(values.len() / SAMPLES));
            &mut sample[..]
        } else {
            &mut *values
        };
        few.sort_unstable_by_key(&key);
        if let Some(pivot) = sample.get(sample.len() / 2).map(&key) {
            // If none is below the pivot, those equal to it go in front, and are then in place.
            for takes_equal in [false, true] {
                let mut front = 0;
                in_stretches(values.len(), &mut |rows| {
                    for row in rows {
                        let order = key(&values[row]).cmp(&pivot);
                        values.swap(front, row);
                        front += usize::from(order.is_lt() | takes_equal & order.is_eq());
                    }
                    Ok(())
                })
                .await?;
                if front > 0 {
                    let (lesser, greater) = values.split_at_mut(front);
                    pending.push(greater);
                    pending.extend((!takes_equal).then_some(lesser));
                    break;
                }
            }
        }
        if !pending.is_empty() {
            pause().await;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use futures_lite::future::block_on;

    use super::*;

    #[test]
    fn sorting_agrees_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(9);
        for (len, distinct) in
            [(0, 1), (1, 1), (STRETCH_ROWS + 1, 1000), (20 * STRETCH_ROWS, 3), (9000, 5000)]
        {
            let mut values = Vec::from_iter((0..len).map(|_| random.u32(..distinct)));
            let mut expected = values.clone();
            expected.sort_unstable();
            block_on(sort_by_key(&mut values, |&value| value)).unwrap();
            assert_eq!(values, expected);
        }
    }
}
