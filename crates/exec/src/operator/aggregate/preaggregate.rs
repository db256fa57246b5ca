//! One worker's side of an aggregate: its table, and what becomes of that when it grows.

use std::sync::Arc;

use dunlin_vector::{Batch, Range, Result};

use super::HashAggregate;
use super::clustered::Extent;
use super::partitions::Split;
use super::spilled::Spilling;
use super::table::{Table, row_states};
use crate::Context;
use crate::pipeline::Writer;
use crate::spill::Allowance;

/// The groups in a worker's table, in batches, past which cache misses cost more than merging later does.
const MAX_TABLE_BATCHES: usize = 1024;
/// The groups, in batches, after which a table can tell whether keys repeat.
const TRIAL_BATCHES: usize = 64;
/// A table is not worth its cache misses if fewer than one row in this many joins an existing group.
const MAX_ROWS_PER_REPEAT: u64 = 64;
/// Rows skip the table only while memory is this plentiful, since their keys may yet turn out to repeat.
const MIN_MEMORY_PER_USED: u64 = 3;
/// A table may double in one step, and is copied when it is repartitioned.
const GROWTH: u64 = 2;

pub struct Preaggregate {
    sink: Arc<HashAggregate>,
    table: Table,
    extent: Extent,
    sealed: Vec<(Range, Batch)>,
    /// While rows skip the table, those that wait to be repartitioned together.
    skipped: Option<Vec<Batch>>,
    allowance: Arc<Allowance>,
    /// Takes over from the table once the allowance is exceeded.
    spilling: Option<Spilling>,
    /// Its pool is the allowance's.
    context: Context,
}

impl Preaggregate {
    pub fn new(sink: Arc<HashAggregate>, context: &Context) -> Self {
        let allowance = sink.allowance.get_or_init(|| Arc::new(Allowance::new(GROWTH, context))).clone();
        let context = Context { pool: allowance.pool.clone(), ..context.clone() };
        let table = Table::new(&sink.plan, &context.pool);
        // Sealed groups are merged in no fixed order.
        let may_seal = !sink.plan.key_types.is_empty()
            && !sink.plan.calls.iter().any(|plan| plan.call.depends_on_order());
        let (extent, sealed) = (if may_seal { Extent::Empty } else { Extent::Unknown }, Vec::new());
        Self { table, extent, sealed, sink, skipped: None, allowance, spilling: None, context }
    }

    fn take_table(&mut self) -> Table {
        std::mem::replace(&mut self.table, Table::new(&self.sink.plan, &self.context.pool))
    }

    fn repartition(&self, states: &Batch) -> Result<()> {
        let split = Split::Hash(self.sink.plan.key_types.len());
        states
            .chunks(self.context.morsel_rows())
            .try_for_each(|chunk| self.sink.partitions.add(&chunk, split, &self.context.pool))
    }

    fn repartition_skipped(&mut self) -> Result<()> {
        let (plan, pool) = (&self.sink.plan, &self.context.pool);
        match self.skipped.take().filter(|batches| !batches.is_empty()) {
            Some(batches) => self.repartition(&row_states(plan, &Batch::concat(&batches, pool)?, pool)?),
            None => Ok(()),
        }
    }

    fn may_skip(&self) -> bool {
        self.context.pool.used() < self.context.pool.limit() / MIN_MEMORY_PER_USED
    }
}

impl Writer for Preaggregate {
    fn write(&mut self, batch: Batch, morsel: u64) -> Result<()> {
        // The one group of an aggregate with no keys would have to come back whole.
        if self.spilling.is_none() && !self.sink.plan.key_types.is_empty() && !self.allowance.review(0) {
            self.repartition_skipped()?;
            let mut held = Vec::from_iter(self.sealed.drain(..).map(|(_, states)| states));
            held.push(self.take_table().into_states()?);
            self.spilling = Some(Spilling::new(held, &self.sink, &self.context));
        }
        if let Some(spilling) = &mut self.spilling {
            return spilling.write(&batch, &self.sink, &self.context);
        }
        if let Some(skipped) = &mut self.skipped {
            skipped.push(batch);
            if skipped.iter().map(|batch| batch.len).sum::<usize>() >= self.context.morsel_rows() {
                self.repartition_skipped()?;
                self.skipped = self.may_skip().then(Vec::new);
            }
            return Ok(());
        }
        if self.table.len() >= self.context.batch_rows && self.extent.is_left_by(&batch, morsel) {
            let states = self.take_table().into_states()?;
            self.sealed.extend(std::mem::take(&mut self.extent).range().zip(Some(states)));
        }
        self.extent = self.extent.with(&batch, morsel);
        self.table.update(&self.sink.plan, &batch)?;
        let (groups, batch_rows) = (self.table.len(), self.context.batch_rows);
        let skips = groups > TRIAL_BATCHES * batch_rows
            && (self.table.rows - groups as u64) * MAX_ROWS_PER_REPEAT < self.table.rows
            && !self.table.is_direct()
            && self.may_skip();
        if skips || groups > MAX_TABLE_BATCHES * batch_rows {
            let full = self.take_table();
            self.repartition(&full.into_states()?)?;
            (self.skipped, self.extent) = (skips.then(Vec::new), Extent::Unknown);
        }
        Ok(())
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        self.repartition_skipped()?;
        if let Some(spilling) = &mut self.spilling {
            spilling.finish(&self.sink, &self.context)?;
        }
        let sealed = self.sealed.into_iter().map(|(range, states)| (range, Some(states)));
        self.sink
            .stretches
            .lock()
            .unwrap()
            .extend(sealed.chain(self.extent.range().map(|range| (range, None))));
        if self.table.rows > 0 {
            self.sink.tables.lock().unwrap().push(self.table);
        }
        Ok(())
    }
}
