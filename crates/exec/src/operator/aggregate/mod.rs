//! Hash aggregation.
//!
//! Each worker aggregates into a table of its own. In the end the largest table takes in the others, if that
//! is little work. Otherwise the tables become rows of keys and states, which are repartitioned, and each
//! partition is merged by the worker that goes on to read it. A table that grows too large is repartitioned
//! early, and rows whose keys hardly repeat skip the worker's table altogether. Rows that come in the
//! order of their keys need hardly any merging: see [`clustered`].
//!
//! Once the allowance is exceeded, the tables stay small and are repartitioned into temporary storage.

mod clustered;
mod partitions;
mod spilled;
mod summarize;
mod table;

use std::sync::{Arc, Mutex, OnceLock};

use dunlin_expr::aggregate::AggregateCall;
use dunlin_expr::io::BoxFuture;
use dunlin_vector::{Batch, DataType, Range, Result};

use self::clustered::{Extent, Stretch};
use self::partitions::{PARTITIONS, Partitions, Split, dense_range};
use self::spilled::Spilling;
pub use self::summarize::Summarizer;
use self::table::{Table, distinct_results, row_states};
use crate::Context;
use crate::pipeline::{Describe, Origin, Sink, Started, Writer};
use crate::report::{Fact, Node};
use crate::scan::{Rows, lazy_scan};
use crate::spill::{Allowance, Run};

/// The groups in a worker's table, in batches, past which cache misses cost more than merging later does.
const MAX_TABLE_BATCHES: usize = 1024;
/// The groups, in batches, after which a table can tell whether keys repeat.
const TRIAL_BATCHES: usize = 64;
/// A table is not worth its cache misses if fewer than one row in this many joins an existing group.
const MAX_ROWS_PER_REPEAT: u64 = 64;
/// Rows skip the table only while memory is this plentiful, since their keys may yet turn out to repeat.
const MIN_MEMORY_PER_USED: u64 = 3;
/// Merging a column of a partial state costs about as much as passing it through this many simple operators.
const MERGE_COST: usize = 4;
/// A table may double in one step, and is copied when it is repartitioned.
const GROWTH: u64 = 2;

/// The input holds the keys first.
pub struct AggregatePlan {
    pub key_types: Vec<DataType>,
    pub calls: Vec<CallPlan>,
    /// Holds the states of morsels that the scan did not read.
    pub summarizer: Option<Arc<Summarizer>>,
}

pub struct CallPlan {
    pub call: AggregateCall,
    pub arguments: Vec<usize>,
    pub filter: Option<usize>,
}

pub struct HashAggregate {
    plan: Arc<AggregatePlan>,
    tables: Mutex<Vec<Table>>,
    stretches: Mutex<Vec<Stretch>>,
    partitions: Arc<Partitions>,
    allowance: OnceLock<Arc<Allowance>>,
}

impl HashAggregate {
    pub fn new(plan: AggregatePlan) -> Self {
        let (tables, stretches, partitions, allowance) = Default::default();
        Self { plan: Arc::new(plan), tables, stretches, partitions, allowance }
    }

    fn has_spilled(&self) -> bool {
        self.allowance.get().is_some_and(|allowance| allowance.is_exceeded())
    }

    async fn merge(&self, context: &Context) -> Result<Started> {
        let mut stretches = std::mem::take(&mut *self.stretches.lock().unwrap());
        if self.partitions.rows() > 0 || self.has_spilled() {
            stretches.extend(Extent::Unknown.range().map(|anywhere| (anywhere, None)));
        }
        let (settled, mut partials) = clustered::settle(stretches, context).await?;

        let mut tables = std::mem::take(&mut *self.tables.lock().unwrap());
        tables.sort_by_key(Table::len);
        let sizes = tables.iter().map(Table::len).chain(partials.iter().map(|partial| partial.len));
        let (count, rows) = (tables.len(), sizes.sum::<usize>());
        let other_rows = rows - tables.last().map_or(0, Table::len);
        // Repartitioning handles every row about twice, on all workers. Gathering handles the others once, on one.
        let is_little =
            self.plan.key_types.is_empty() || other_rows <= context.batch_rows.max(2 * rows / count.max(1));
        let gathers =
            is_little && self.partitions.rows() == 0 && (partials.is_empty() || !self.has_spilled());
        let largest = tables.pop_if(|_| gathers);

        let cost_per_row = MERGE_COST * (self.plan.key_types.len() + self.plan.calls.len());
        let (exported, tables) = (tables.len(), Mutex::new(tables));
        let export = move |_| {
            let table = tables.lock().unwrap().pop();
            table.expect("there is one per job").into_states()
        };
        partials.extend(context.map(exported, other_rows, export).await?);
        let overlaps = (!settled.is_empty()).then_some("merge where ranges overlap");
        let mut parts: Vec<Part> = settled.into_iter().map(Part::Distinct).collect();
        if gathers {
            let mut table = largest.unwrap_or_else(|| Table::new(&self.plan, &context.pool));
            partials.extend(self.plan.summarizer.as_ref().and_then(|summarizer| summarizer.states()));
            table.absorb(partials, context.batch_rows).await?;
            let results = table.into_results()?;
            parts.extend(results.chunks(context.share_rows(results.len)).map(Part::Results));
            return Ok(Started {
                exchange: overlaps.or((count > 1).then_some("gather")),
                ..self.scan(parts, context)
            });
        }

        let by_range = dense_range(&partials, rows).filter(|_| self.partitions.rows() == 0);
        let split = by_range.map_or(Split::Hash(self.plan.key_types.len()), Split::Range);
        let chunks: Vec<Batch> = partials
            .into_iter()
            .flat_map(|partial| Vec::from_iter(partial.chunks(context.morsel_rows())))
            .collect();
        let (target, pool) = (self.partitions.clone(), context.pool.clone());
        context
            .map(chunks.len(), rows.saturating_mul(cost_per_row), move |chunk| {
                target.add(&chunks[chunk], split, &pool)
            })
            .await?;

        if self.has_spilled() {
            let scan = spilled::merge(&self.plan, &self.partitions, context).await?;
            return Ok(Started { cost_per_row: cost_per_row as f64, ..scan });
        }
        parts.extend((0..PARTITIONS).map(|partition| Part::States(self.partitions.take(partition))));
        let exchange = overlaps.or(Some(if by_range.is_some() {
            "repartition by range"
        } else {
            "repartition by hash"
        }));
        Ok(Started { exchange, cost_per_row: cost_per_row as f64, ..self.scan(parts, context) })
    }

    /// Each part is a morsel, and is finished by the worker that reads it.
    fn scan(&self, parts: Vec<Part>, context: &Context) -> Started {
        let rows = parts.iter().map(|part| match part {
            Part::Results(rows) | Part::Distinct(rows) => rows.len,
            Part::States(run) => run.rows() as usize,
        });
        let (count, rows) = (parts.len(), rows.fold(0, usize::saturating_add));
        let parts = Mutex::new(Vec::from_iter(parts.into_iter().map(Some)));
        let (plan, context) = (self.plan.clone(), context.clone());
        let open = move |index: usize| -> BoxFuture<'static, Result<Vec<Rows>>> {
            let part = parts.lock().unwrap()[index].take().expect("each is read once");
            let (plan, context) = (plan.clone(), context.clone());
            Box::pin(async move {
                let results = match part {
                    Part::Results(results) => results,
                    Part::Distinct(states) => distinct_results(&plan, &states, &context.pool)?,
                    Part::States(states) => {
                        let mut table = Table::new(&plan, &context.pool);
                        table.absorb(states.load(&context).await?, context.batch_rows).await?;
                        table.into_results()?
                    }
                };
                Ok(vec![results.into()])
            })
        };
        lazy_scan(count, rows, Box::new(open))
    }
}

/// Groups that are in no other part.
enum Part {
    Results(Batch),
    /// Keys and states, one row for each group.
    Distinct(Batch),
    /// Keys and states that are yet to be merged.
    States(Run),
}

impl Describe for HashAggregate {
    fn describe(&self) -> Node {
        let calls = Fact::list(self.plan.calls.iter().map(|plan| plan.call.name));
        Node::new("Aggregate").with("keys", self.plan.key_types.len()).with("functions", calls).reading(self)
    }
}

impl Sink for HashAggregate {
    fn writer(self: Arc<Self>, context: &Context) -> Box<dyn Writer> {
        let allowance = self.allowance.get_or_init(|| Arc::new(Allowance::new(GROWTH, context))).clone();
        let context = Context { pool: allowance.pool.clone(), ..context.clone() };
        let table = Table::new(&self.plan, &context.pool);
        // Sealed groups are merged in no fixed order.
        let may_seal = !self.plan.key_types.is_empty()
            && !self.plan.calls.iter().any(|plan| plan.call.depends_on_order());
        let (extent, sealed) = (if may_seal { Extent::Empty } else { Extent::Unknown }, Vec::new());
        Box::new(Preaggregate {
            table,
            extent,
            sealed,
            sink: self,
            skipped: None,
            allowance,
            spilling: None,
            context,
        })
    }
}

impl Origin for HashAggregate {
    fn start<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, Result<Started>> {
        Box::pin(self.merge(context))
    }
}

struct Preaggregate {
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
