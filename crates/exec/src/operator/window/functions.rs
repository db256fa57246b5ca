//! Computes one window function for a batch of a run's rows.

use dunlin_expr::aggregate::{FrameAggregator, Frames, Subset};
use dunlin_expr::kernel::choose::choose;
use dunlin_expr::window::{Bound, Exclusion, Function, Unit};
use dunlin_vector::{Array, Batch, Buffer, Integers, Pool, Result, Span, Vector, bail};

use super::CallPlan;
use super::frame::Framer;
use super::layout::{Layout, Places};
use crate::operator::sort_keys::SortColumn;

/// Stands for a row that does not exist.
const NO_ROW: u32 = u32::MAX;

pub fn needs_peers(CallPlan { call, frame, .. }: &CallPlan) -> bool {
    use Function::*;
    let is_bounded = !matches!((&frame.start, &frame.end), (Bound::Unbounded, Bound::Unbounded));
    matches!(call.function, Rank | DenseRank | PercentRank | CumeDist)
        || frame.unit != Unit::Rows && is_bounded
        || matches!(frame.exclusion, Exclusion::Group | Exclusion::Ties)
}

pub struct Evaluator {
    function: Function,
    /// Over the whole run.
    operands: Vec<Vector>,
    framer: Framer,
    /// Under IGNORE NULLS, the rows that have a value, unless all do.
    present: Option<Subset>,
    aggregator: Option<FrameAggregator>,
    /// The latest results of the aggregator, and the first of their rows.
    aggregates: Option<(u32, Array)>,
}

impl Evaluator {
    pub async fn new(plan: &CallPlan, run: &Batch, order: Option<&SortColumn>, pool: &Pool) -> Result<Self> {
        let operands: Vec<Vector> = plan.operands.iter().map(|operand| operand.of(run)).collect();
        let mut aggregator = None;
        if let Function::Aggregate(call) = &plan.call.function {
            let (arguments, filter) = operands.split_at(call.arguments.len());
            // Counts have a quicker way, and the others then need no more memory than GROUP BY does.
            let are_disjoint = plan.frame.is_whole() && call.name != "count";
            aggregator = Some(
                FrameAggregator::new(call, arguments, filter.first(), run.len, are_disjoint, pool).await?,
            );
        }
        let present = Subset::of(&operands[..usize::from(plan.call.ignores_nulls)], None, pool).await?;
        let framer = Framer::new(&plan.frame, run, order, pool).await?;
        let function = plan.call.function.clone();
        Ok(Self { function, operands, framer, present, aggregator, aggregates: None })
    }

    /// Works on an aggregate for a short while, and returns whether the rows can now be evaluated.
    pub fn prepare(&mut self, places: &Places, layout: &Layout) -> Result<bool> {
        let Some(aggregator) = &mut self.aggregator else { return Ok(true) };
        if self.aggregates.as_ref().is_none_or(|(first, _)| *first != places.rows.start) {
            let results = aggregator.evaluate(&self.framer.frames(places, layout)?)?;
            self.aggregates = results.map(|results| (places.rows.start, results));
        }
        Ok(self.aggregates.is_some())
    }

    pub fn evaluate(&self, places: &Places, layout: &Layout) -> Result<Array> {
        let peer_starts = || places.iter().zip(layout.peers.starts_of(&places.peer_groups));
        Ok(match self.function {
            Function::RowNumber => {
                numbers(places.iter().map(|(row, start, _)| row - start + 1).collect(), None)
            }
            Function::Rank => {
                numbers(peer_starts().map(|((_, start, _), first)| first - start + 1).collect(), None)
            }
            Function::DenseRank => dense_ranks(places, layout),
            Function::PercentRank => fractions(
                peer_starts().map(|((_, start, end), first)| (first - start, (end - start - 1).max(1))),
            ),
            Function::CumeDist => {
                let rows = places.iter().zip(layout.peers.ends_of(&places.peer_groups));
                fractions(rows.map(|((_, start, end), reached)| (reached - start, end - start)))
            }
            Function::Ntile => self.buckets(places)?,
            Function::Lag => self.neighbours(places, -1),
            Function::Lead => self.neighbours(places, 1),
            Function::FirstValue | Function::LastValue | Function::NthValue => {
                self.in_frames(&self.framer.frames(places, layout)?, places)
            }
            Function::Aggregate(_) => self.aggregates.clone().expect("they are prepared").1,
        })
    }

    /// A BIGINT operand at these rows, or 1 if it was left out, and where it is not NULL. A NULL reads as 1 too.
    fn counts(&self, operand: usize, places: &Places) -> (Vec<i64>, Option<Buffer<bool>>) {
        let Some(counts) = self.operands.get(operand) else { return (vec![1; places.len()], None) };
        let counts = counts.slice(places.range()).into_flat();
        let mut values = counts.integers().values().into_owned();
        let slots = values.iter_mut().zip(counts.validity.as_deref().unwrap_or_default());
        slots.filter(|(_, is_valid)| !**is_valid).for_each(|(value, _)| *value = 1);
        (values, counts.validity)
    }

    fn buckets(&self, places: &Places) -> Result<Array> {
        let (counts, validity) = self.counts(0, places);
        if counts.iter().any(|&count| count <= 0) {
            bail!(Conversion, "ntile needs a count above 0");
        }
        let bucket = |((row, start, end), count): ((u32, u32, u32), i64)| {
            let (index, count) = (row - start, count.min((end - start).into()) as u32);
            let (size, larger) = ((end - start) / count, (end - start) % count);
            1 + if index < larger * (size + 1) { index / (size + 1) } else { (index - larger) / size }
        };
        Ok(numbers(places.iter().zip(counts).map(bucket).collect(), validity))
    }

    fn neighbours(&self, places: &Places, sign: i64) -> Array {
        let (offsets, validity) = self.counts(1, places);
        let steps = offsets.iter().map(|&offset| sign * offset.clamp(-i64::from(u32::MAX), u32::MAX.into()));
        let within = |row: i64, start: u32, end: u32| (row >= start.into()) & (row < end.into());
        let rows = places.iter().zip(steps);
        let rows: Vec<u32> = match &self.present {
            None => rows
                .map(|((row, start, end), step)| (i64::from(row) + step, start, end))
                .map(|(target, start, end)| if within(target, start, end) { target as u32 } else { NO_ROW })
                .collect(),
            Some(Subset { rows: present, before }) => rows
                .map(|((row, start, end), step)| {
                    let is_later = step > 0;
                    let target =
                        i64::from(before[row as usize + usize::from(is_later)]) + step - i64::from(is_later);
                    let exists = within(target, before[start as usize], before[end as usize]);
                    if step == 0 {
                        row
                    } else if exists {
                        present[target as usize]
                    } else {
                        NO_ROW
                    }
                })
                .collect(),
        };
        let default = self.operands.get(2).map(|default| default.slice(places.range()).into_flat());
        self.values_at(rows, default).masked(validity.as_ref())
    }

    fn in_frames(&self, frames: &Frames, places: &Places) -> Array {
        let narrowed = self.present.as_ref().map(|present| present.narrow(frames));
        let (positions, validity) = self.counts(1, places);
        // How many of its frame's rows each row has yet to pass over.
        let skip = |position: &i64| u32::try_from(position.saturating_sub(1)).unwrap_or(u32::MAX);
        let (mut skips, mut rows) = (Vec::from_iter(positions.iter().map(skip)), vec![NO_ROW; places.len()]);
        let is_last = self.function == Function::LastValue;
        for piece in narrowed.as_deref().unwrap_or(frames) {
            for ((row, skip), &Span { start, len }) in rows.iter_mut().zip(&mut skips).zip(piece) {
                if is_last && len > 0 {
                    *row = start + len - 1;
                } else if *skip < len && *row == NO_ROW {
                    *row = start + *skip;
                }
                *skip = skip.saturating_sub(len);
            }
        }
        if let Some(present) = &self.present {
            rows.iter_mut().for_each(|row| *row = present.rows.get(*row as usize).copied().unwrap_or(NO_ROW));
        }
        self.values_at(rows, None).masked(validity.as_ref())
    }

    /// The first operand at `rows`. Where there is no row it is `default`, or NULL.
    fn values_at(&self, mut rows: Vec<u32>, default: Option<Array>) -> Array {
        if !rows.contains(&NO_ROW) {
            return self.operands[0].gather(&rows).into_flat();
        }
        let exists: Buffer<bool> = rows.iter().map(|&row| row != NO_ROW).collect();
        rows.iter_mut().for_each(|row| *row = if *row == NO_ROW { 0 } else { *row });
        let values = self.operands[0].gather(&rows).into_flat();
        match default {
            Some(default) => {
                choose(&[(&Array::valid(Integers::from_booleans(&exists)), &values)], &default, rows.len())
            }
            None => values.masked(Some(&exists)),
        }
    }
}

fn dense_ranks(places: &Places, layout: &Layout) -> Array {
    let mut first_group = layout.peers.of(places.partition_starts[0]);
    let rank = |((row, start, _), &group): ((u32, u32, u32), &u32)| {
        first_group = if row == start { group } else { first_group };
        group - first_group + 1
    };
    numbers(places.iter().zip(&places.peer_groups).map(rank).collect(), None)
}

fn numbers(values: Vec<u32>, validity: Option<Buffer<bool>>) -> Array {
    Array::new(Integers::new(bytemuck::cast_vec::<u32, i32>(values)), validity)
}

fn fractions(parts: impl Iterator<Item = (u32, u32)>) -> Array {
    Array::valid(parts.map(|(part, whole)| f64::from(part) / f64::from(whole)).collect::<Buffer<f64>>())
}
