//! Narrows the matches of a key by range conditions, with a binary search in place of a test of every pair.
//!
//! A build row has a *start*, which must not lie above one value of the probe row, and an *end*, which must not
//! lie below another. They may be the same column, and either condition may be missing. Each key's run of rows
//! is sorted by start, and the running maximum of the ends tells where matches can begin:
//!
//! ```text
//! start  1 2 4 6 9      probe 5: starts up to 5, and reaches from 5
//! end    3 2 7 6 9
//! reach  3 3 7 7 9      the third row alone is a candidate
//! ```
//!
//! One long interval would make candidates of all rows after it, so such rows move to further layers of the run
//! (Feng et al., "Augmented Interval List", 2019). Where start and end are one column, every candidate matches.

use std::sync::Arc;

use dunlin_expr::Comparison;
use dunlin_expr::io::BoxFuture;
use dunlin_expr::pace::{filled, in_stretches, is_sorted_by_key, sort_by_key};
use dunlin_vector::{Batch, Block, Result, Vector};

use super::index::{Index, Matches};
use super::scale::Scale;
use crate::Context;
use crate::scheduler::checkpoint;

/// With fewer rows to a key than this, testing them all is faster than sorting and searching.
const MIN_ROWS_PER_KEY: f64 = 8.0;

/// A row moves to the next layer if it outlasts at least half of this many rows after it. Fewer make more layers
/// to search, and more leave more false candidates.
const LOOKAHEAD: usize = 16;
const MAX_LAYERS: usize = 16;

/// `build column <comparison> probe value`, where the comparison is one of `<`, `<=`, `>` and `>=`.
#[derive(Clone, Copy)]
pub struct BuildBound {
    pub column: usize,
    pub comparison: Comparison,
}

/// Each block has an entry for each position in [`Index::runs`].
pub struct SortedRuns {
    /// One or two. Rows are sorted by the first, and a second is on the ends.
    bounds: Vec<(Comparison, Scale)>,
    starts: Block<i64>,
    reaches: Block<i64>,
    /// At the first position of a layer, its length. After a run's last layer come rows that match nothing, and 0.
    layer_lens: Block<u32>,
}

#[derive(Clone, Copy)]
struct Interval {
    start: i64,
    end: i64,
    row: u32,
}

impl SortedRuns {
    /// Reorders the rows within each run of `index`. Gives `None` where that would not pay.
    pub async fn build(
        index: &mut Index,
        keys: &Batch,
        rows: &Batch,
        bounds: &[BuildBound],
        context: &Context,
    ) -> Result<Option<Self>> {
        if bounds.is_empty() || index.rows_per_key < MIN_ROWS_PER_KEY {
            return Ok(None);
        }
        let (pool, positions) = (&context.pool, index.runs.len());
        // For the numbered columns, the copies of the runs, and the intervals.
        let _scratch = pool.reserve(keys.len.saturating_mul(2 * size_of::<Interval>()))?;
        let (mut scales, mut numbers) = (Vec::new(), Vec::new());
        for bound in bounds {
            let column = rows.columns[bound.column].slice(0..keys.len);
            let (scale, mut own) = (Scale::new(&column, pool).await?, Vec::with_capacity(keys.len));
            in_stretches(keys.len, &mut |rows| {
                own.extend(scale.numbers(&column.slice(rows)));
                Ok(())
            })
            .await?;
            numbers.push((own, column.validity()));
            scales.push((bound.comparison, scale));
        }

        let tasks = Arc::new(find_runs(index, keys, context.morsel_rows()).await);
        let (runs, numbers) = (tasks.clone(), Arc::new(numbers));
        let arrange_task = move |task: usize| -> BoxFuture<'static, Result<Vec<Vec<Vec<Interval>>>>> {
            let (runs, numbers) = (runs.clone(), numbers.clone());
            Box::pin(async move {
                let interval = |&row: &u32| {
                    let has_null =
                        numbers.iter().flat_map(|(_, validity)| validity).any(|valid| !valid[row as usize]);
                    let [start, end] = [0, numbers.len() - 1].map(|bound| numbers[bound].0[row as usize]);
                    (!has_null).then_some(Interval { start, end, row })
                };
                let mut arranged = Vec::new();
                for (_, rows) in &runs[task] {
                    let mut intervals = Vec::with_capacity(rows.len());
                    in_stretches(rows.len(), &mut |part| {
                        intervals.extend(rows[part].iter().filter_map(interval));
                        Ok(())
                    })
                    .await?;
                    arranged.push(layers(intervals).await?);
                }
                Ok(arranged)
            })
        };
        let arranged = context.map_in_turns(tasks.len(), keys.len, Arc::new(arrange_task)).await?;

        let mut sorted = Self {
            bounds: scales,
            starts: filled(pool, positions, 0).await?,
            reaches: filled(pool, positions, 0).await?,
            layer_lens: filled(pool, positions, 0).await?,
        };
        for (runs, arranged) in tasks.iter().zip(arranged) {
            for (&(first, _), layers) in runs.iter().zip(arranged) {
                let mut position = first;
                for layer in layers {
                    sorted.store(&layer, position, &mut index.runs).await?;
                    position += layer.len();
                }
            }
            checkpoint().await;
        }
        Ok(Some(sorted))
    }

    async fn store(&mut self, layer: &[Interval], first: usize, runs: &mut [u32]) -> Result<()> {
        self.layer_lens[first] = layer.len() as u32;
        let mut reach = i64::MIN;
        in_stretches(layer.len(), &mut |part| {
            for (position, &Interval { start, end, row }) in (first + part.start..).zip(&layer[part]) {
                reach = reach.max(end);
                (self.starts[position], self.reaches[position], runs[position]) = (start, reach, row);
            }
            Ok(())
        })
        .await
    }

    /// `values` has a column for each bound. A probe row may come out several times, once for each layer.
    pub fn narrow(&self, matches: Matches, values: &[Vector], runs: &[u32]) -> Matches {
        let Some(run_lens) = &matches.counts else { return matches };
        // Both as inclusive limits, or `None` where the condition is missing.
        let (mut highest_start, mut lowest_end) = (None, None);
        let mut can_match = vec![true; values[0].len()];
        for ((comparison, scale), values) in self.bounds.iter().zip(values) {
            let is_strict = matches!(comparison, Comparison::Less | Comparison::Greater);
            let is_upper = matches!(comparison, Comparison::Less | Comparison::LessOrEqual);
            let step = i64::from(is_strict) * if is_upper { -1 } else { 1 };
            let mut limits = scale.numbers(values);
            limits.iter_mut().for_each(|limit| *limit = limit.saturating_add(step));
            *(if is_upper { &mut highest_start } else { &mut lowest_end }) = Some(limits);
            if let Some(validity) = values.validity() {
                can_match.iter_mut().zip(validity.iter()).for_each(|(can, valid)| *can &= valid);
            }
        }

        let (mut probe_rows, mut firsts, mut counts) = (Vec::new(), Vec::new(), Vec::new());
        let mut add = |row: usize, first: u32, count: usize| {
            probe_rows.push(row as u32);
            firsts.push(first);
            counts.push(count as u32);
        };
        for (index, (&first, &run_len)) in matches.firsts.iter().zip(run_lens).enumerate() {
            let row = matches.probe_rows.as_ref().map_or(index, |rows| rows[index] as usize);
            if !can_match[row] {
                continue;
            } else if run_len == 1 {
                add(row, first, 1);
                continue;
            }
            let (mut layer, run_end) = (first as usize, (first + run_len) as usize);
            while layer < run_end && self.layer_lens[layer] > 0 {
                let next = layer + self.layer_lens[layer] as usize;
                let end = highest_start.as_ref().map_or(next, |limits: &Vec<i64>| {
                    layer + self.starts[layer..next].partition_point(|&start| start <= limits[row])
                });
                let begin = lowest_end.as_ref().map_or(layer, |limits: &Vec<i64>| {
                    layer + count_below(&self.reaches[layer..end], limits[row])
                });
                if begin < end {
                    add(row, if end - begin == 1 { runs[begin] } else { begin as u32 }, end - begin);
                }
                layer = next;
            }
        }
        Matches { probe_rows: Some(probe_rows), firsts, counts: Some(counts) }
    }
}

/// Searches from the end in growing steps, as most ranges are narrow and that end is in the cache.
fn count_below(ascending: &[i64], limit: i64) -> usize {
    let (mut end, mut step) = (ascending.len(), 1);
    while end >= step && ascending[end - step] >= limit {
        end -= step;
        step *= 2;
    }
    let start = end.saturating_sub(step - 1);
    start + ascending[start..end].partition_point(|&value| value < limit)
}

/// Each run of several rows, with its position, in lists of about `task_rows` rows.
async fn find_runs(index: &Index, keys: &Batch, task_rows: usize) -> Vec<Vec<(usize, Vec<u32>)>> {
    let (mut tasks, mut room) = (Vec::new(), 0_usize);
    for start in (0..keys.len).step_by(task_rows) {
        let keys = keys.slice(start..keys.len.min(start + task_rows));
        let Matches { probe_rows, firsts, counts } = index.find(&keys.columns, keys.len);
        for (found, (&first, &count)) in firsts.iter().zip(counts.iter().flatten()).enumerate() {
            let row = start + probe_rows.as_ref().map_or(found, |rows| rows[found] as usize);
            let (first, count) = (first as usize, count as usize);
            // Every row finds its own run. The one at its head speaks for it.
            if count > 1 && index.runs[first] as usize == row {
                if room == 0 {
                    tasks.push(Vec::new());
                    room = task_rows;
                }
                room = room.saturating_sub(count);
                tasks
                    .last_mut()
                    .expect("one was just added")
                    .push((first, index.runs[first..][..count].to_vec()));
            }
        }
        checkpoint().await;
    }
    tasks
}

/// Sorts by start, into layers in which few intervals end after those that follow them.
async fn layers(mut intervals: Vec<Interval>) -> Result<Vec<Vec<Interval>>> {
    sort_by_key(&mut intervals, |interval: &Interval| (interval.start, interval.row)).await?;
    let mut layers = Vec::new();
    while layers.len() + 1 < MAX_LAYERS && !is_sorted_by_key(&intervals, |it: &Interval| it.end).await? {
        let (mut short, mut long) = (Vec::with_capacity(intervals.len()), Vec::new());
        in_stretches(intervals.len(), &mut |part| {
            for (position, interval) in (part.start..).zip(&intervals[part]) {
                let following = intervals[position + 1..].iter().take(LOOKAHEAD);
                let is_long = 2 * following.filter(|next| next.end < interval.end).count() >= LOOKAHEAD;
                if is_long { long.push(*interval) } else { short.push(*interval) }
            }
            Ok(())
        })
        .await?;
        short.shrink_to_fit();
        layers.push(short);
        intervals = long;
    }
    layers.extend((!intervals.is_empty()).then_some(intervals));
    Ok(layers)
}
