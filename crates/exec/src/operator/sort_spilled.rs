//! Sorts more rows than fit in memory, by distribution: sampled keys split the stored rows into ranges, again and
//! again until each range fits. A range is one morsel, which the worker that reads it sorts in memory.
//!
//! Splitting keeps the order of rows, so the sort is still stable. Rows equal to a splitter get a range of their
//! own, which needs no sorting and so may be of any size.

use std::collections::VecDeque;
use std::sync::Arc;

use dunlin_expr::source::{Morsel, Opening, Scan, Window};
use dunlin_vector::{Batch, Pool, Result, Vector};

use super::collect::Collect;
use super::sort::{SORT_COST, Sort};
use super::sort_keys::{SortColumn, SortKeys};
use crate::Context;
use crate::pipeline::Started;
use crate::scheduler::checkpoint;
use crate::spill::Run;

/// A larger range would sort no faster, and would keep the other workers waiting longer to deliver theirs.
const MAX_RANGE_BYTES: u64 = 32 << 20;
const SAMPLED_PIECES_PER_SPLITTER: usize = 2;
const SAMPLES_PER_PIECE: usize = 16;

impl Sort {
    /// What sorting needs for each row: its number, twice while it is split, and its keys in sortable form.
    pub(super) fn row_bytes(&self) -> usize {
        12 + 16 * self.keys.len()
    }

    pub(super) async fn ranges(&self, context: &Context) -> Result<Started> {
        let run = self.rows.take_run();
        let (rows, row_bytes) = (run.rows() as f64, self.row_bytes());
        let budget =
            context.part_budget(run.footprint(row_bytes), context.most_workers()).min(MAX_RANGE_BYTES);
        let keys = &self.keys[..self.whole.unwrap_or(self.keys.len())];
        let (mut pending, mut ranges) = (vec![(run, keys.is_empty())], Vec::new());
        while let Some((run, is_tied)) = pending.pop() {
            let footprint = run.footprint(row_bytes);
            if is_tied && self.whole.is_some() {
                ranges.extend((run.rows() > 0).then_some(run));
            } else if is_tied || run.rows() <= 1 {
                ranges.extend(run.steps(context));
            } else if footprint <= budget {
                ranges.push(run);
            } else {
                let count = context.fan_out(footprint, budget) - 1;
                let splitters = Splitters::sample(&run, keys, count, context).await?;
                let ties = splitters.ties();
                let parts =
                    run.split(ties.len(), Arc::new(move |rows| splitters.route(rows)), context).await?;
                pending.extend(parts.into_iter().zip(ties).rev());
            }
        }
        let sort = Self { rows: Arc::default(), ..self.clone() };
        let scan = Arc::new(Ranges { sort, ranges, context: Context { threads: 1, ..context.clone() } });
        let exchange = Some("repartition by range");
        Ok(Started { scan, rows, cost_per_row: SORT_COST as f64, shows_progress: false, exchange })
    }
}

/// Key values that cut rows into ranges.
///
/// Rows are sorted between two copies of them. The sort is stable, so the first copy lands before the rows that are
/// equal to it and the second after them, and a row's range is the number of copies before it.
struct Splitters {
    /// Only the key columns, which are at `columns` in the rows.
    values: Batch,
    columns: Vec<usize>,
    keys: Vec<SortColumn>,
    pool: Pool,
}

impl Splitters {
    async fn sample(run: &Run, keys: &[SortColumn], count: usize, context: &Context) -> Result<Self> {
        let mut splitters = Self {
            values: Batch::default(),
            columns: keys.iter().map(|key| key.column).collect(),
            keys: keys.iter().enumerate().map(|(column, key)| SortColumn { column, ..*key }).collect(),
            pool: context.pool.clone(),
        };
        let mut samples = Vec::new();
        for piece in run.0.iter().step_by(run.0.len().div_ceil(count * SAMPLED_PIECES_PER_SPLITTER)) {
            let rows = splitters.keys_of(&Run(vec![piece.clone()]).load_joined(context).await?);
            let picked = Vec::from_iter((0..rows.len as u32).step_by(rows.len.div_ceil(SAMPLES_PER_PIECE)));
            samples.push(rows.gather(&picked).retained(&context.pool)?);
            checkpoint().await;
        }
        let samples = Batch::concat(&samples, &context.pool)?;
        let order = splitters.order(&samples);
        let mut picked = Vec::from_iter((1..=count).map(|index| order[index * order.len() / (count + 1)]));
        picked.dedup();
        splitters.values = samples.gather(&picked).retained(&context.pool)?;
        Ok(splitters)
    }

    fn keys_of(&self, rows: &Batch) -> Batch {
        Batch::new(
            self.columns.iter().map(|&column| rows.columns[column].flat().into_owned().into()).collect(),
            rows.len,
        )
    }

    fn order(&self, keys: &Batch) -> Vec<u32> {
        let (sort_keys, mut order) = (SortKeys::new(keys, &self.keys), Vec::from_iter(0..keys.len as u32));
        sort_keys.sort(&mut order, sort_keys.top());
        order
    }

    /// For each range, whether all its rows have the same keys: those between a first copy and a second.
    fn ties(&self) -> Vec<bool> {
        let count = self.values.len as u32;
        let order = self.order(&self.values.gather(&Vec::from_iter((0..count).chain(0..count))));
        let inner = order.windows(2).map(|pair| pair[0] < count && pair[1] >= count);
        [false].into_iter().chain(inner).chain([false]).collect()
    }

    fn route(&self, rows: &Batch) -> Result<Vec<u8>> {
        let all = Batch::concat(&[self.values.clone(), self.keys_of(rows), self.values.clone()], &self.pool)?;
        let (mut targets, mut range) = (vec![0; rows.len], 0);
        for position in self.order(&all) {
            match targets.get_mut((position as usize).wrapping_sub(self.values.len)) {
                Some(target) => *target = range,
                None => range += 1,
            }
        }
        Ok(targets)
    }
}

struct Ranges {
    sort: Sort,
    ranges: Vec<Run>,
    context: Context,
}

impl Scan for Ranges {
    fn morsel_count(&self) -> Option<usize> {
        Some(self.ranges.len())
    }

    fn open(self: Arc<Self>, morsel: usize) -> Opening {
        Box::pin(async move {
            let sort = Sort { rows: Collect::of(self.ranges[morsel].clone()), ..self.sort.clone() };
            let (scan, mut segments) = (sort.segments(&self.context).await?.scan, VecDeque::new());
            for segment in 0..scan.morsel_count().unwrap_or_default() {
                segments.extend(scan.clone().open(segment).await?);
                crate::scheduler::end_turn().await;
            }
            Ok(Some(Box::new(Chain(segments)) as _))
        })
    }
}

/// Several morsels as one.
struct Chain(VecDeque<Box<dyn Morsel>>);

impl Morsel for Chain {
    fn advance(&mut self, max_rows: usize) -> Result<Option<Window>> {
        while let Some(morsel) = self.0.front_mut() {
            match morsel.advance(max_rows)? {
                None => self.0.pop_front(),
                window => return Ok(window),
            };
        }
        Ok(None)
    }

    fn read(&mut self, column: usize, selection: Option<&[u32]>) -> Result<Vector> {
        self.0[0].read(column, selection)
    }
}
