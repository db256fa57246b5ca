//! An aggregate whose groups do not fit in memory.
//!
//! Each worker goes on with a small table, and stores its states by partition whenever it is full. Partitions that
//! are too large to merge are split again. States merge in any grouping, so nothing else changes.

use std::sync::Arc;

use dunlin_expr::io::BoxFuture;
use dunlin_vector::{Batch, Pool, Result, Vector};

use super::partitions::{PARTITIONS, Partitions};
use super::table::Table;
use super::{AggregatePlan, HashAggregate};
use crate::Context;
use crate::pipeline::Started;
use crate::scan::{Rows, lazy_scan};
use crate::spill::{has_shrunk, hash_targets};

/// What a table needs for each group beyond its key and states: its slots, and room to double.
const GROUP_BYTES: usize = 64;
/// A table may take this many steps' bytes, of which its exported states are only a part.
const STEPS_PER_TABLE: u64 = 3;
/// A larger partition would only miss the cache more.
const MAX_PARTITION_BYTES: u64 = 64 << 20;

/// One worker's side.
pub struct Spilling {
    table: Table,
    /// The table's own account.
    pool: Pool,
    /// States that are yet to be stored, last first. One step goes with each batch, so none takes long.
    unstored: Vec<Batch>,
}

impl Spilling {
    /// `held` are the keys and states so far.
    pub fn new(held: Vec<Batch>, sink: &HashAggregate, context: &Context) -> Self {
        let (pool, rows) = (context.pool.account(), held.iter().map(|states| states.len).sum::<usize>());
        let steps = context.pool.held().div_ceil(context.step_bytes() * STEPS_PER_TABLE).max(1);
        let step_rows = rows.div_ceil(steps as usize).max(context.batch_rows);
        let mut unstored = Vec::from_iter(held.iter().flat_map(|states| states.chunks(step_rows)));
        unstored.reverse();
        Self { table: Table::new(&sink.plan, &pool), pool, unstored }
    }

    pub fn write(&mut self, batch: &Batch, sink: &HashAggregate, context: &Context) -> Result<()> {
        self.table.update(&sink.plan, batch)?;
        if self.pool.held() > context.step_bytes() * STEPS_PER_TABLE {
            self.export(sink)?;
        }
        let store = |states| sink.partitions.store(&states, sink.plan.key_types.len(), context);
        self.unstored.pop().map_or(Ok(()), store)
    }

    pub fn finish(&mut self, sink: &HashAggregate, context: &Context) -> Result<()> {
        self.export(sink)?;
        let store = |states| sink.partitions.store(&states, sink.plan.key_types.len(), context);
        self.unstored.drain(..).rev().try_for_each(store)
    }

    fn export(&mut self, sink: &HashAggregate) -> Result<()> {
        self.pool = self.pool.account();
        let full = std::mem::replace(&mut self.table, Table::new(&sink.plan, &self.pool));
        self.unstored.splice(..0, Some(full.into_states()?).filter(|states| states.len > 0));
        Ok(())
    }
}

/// A scan whose morsels are partitions that fit, each merged by the worker that reads it.
pub async fn merge(plan: &Arc<AggregatePlan>, partitions: &Partitions, context: &Context) -> Result<Started> {
    let rows = partitions.rows();
    let mut pending = Vec::from_iter((0..PARTITIONS).map(|partition| (partitions.take(partition), Some(0))));
    let largest = pending.iter().map(|(run, _)| run.footprint(GROUP_BYTES)).max().unwrap_or(0);
    let budget = context.part_budget(largest, context.most_workers()).min(MAX_PARTITION_BYTES);
    let mut fitting = Vec::new();
    while let Some((run, pass)) = pending.pop() {
        let (run_rows, footprint) = (run.rows(), run.footprint(GROUP_BYTES));
        match pass {
            _ if run_rows == 0 => {}
            Some(pass) if footprint > budget && run_rows > context.batch_rows as u64 => {
                let (count, keys) =
                    (context.fan_out(footprint, budget), Vec::from_iter(0..plan.key_types.len()));
                let route = Arc::new(move |rows: &Batch| Ok(hash_targets(rows, &keys, pass, count)));
                for part in run.split(count, route, context).await? {
                    let next_pass = has_shrunk(part.rows(), run_rows).then_some(pass + 1);
                    pending.push((part, next_pass));
                }
            }
            _ => fitting.push(run),
        }
    }

    let (count, plan, context) = (fitting.len(), plan.clone(), context.clone());
    let open = move |partition: usize| -> BoxFuture<'static, Result<Vec<Rows>>> {
        let (mut table, states, context) =
            (Table::new(&plan, &context.pool), fitting[partition].clone(), context.clone());
        Box::pin(async move {
            for step in states.steps(&context) {
                table.absorb(vec![step.load_joined(&context).await?], context.batch_rows).await?;
            }
            // Whoever retained a dictionary would keep all the partition's strings in memory.
            let Batch { columns, len } = table.into_results()?;
            Ok(vec![
                Batch::new(columns.into_iter().map(|it| Vector::Flat(it.into_flat())).collect(), len).into(),
            ])
        })
    };
    Ok(Started { exchange: Some("repartition by hash"), ..lazy_scan(count, rows, Box::new(open)) })
}
