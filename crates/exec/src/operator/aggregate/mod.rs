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
mod preaggregate;
mod spilled;
mod summarize;
mod table;

use std::sync::{Arc, Mutex, OnceLock};

use dunlin_expr::aggregate::AggregateCall;
use dunlin_expr::io::BoxFuture;
use dunlin_vector::{Batch, DataType, Result};

use self::clustered::{Extent, Stretch};
use self::partitions::{PARTITIONS, Partitions, Split, dense_range};
use self::preaggregate::Preaggregate;
pub use self::summarize::Summarizer;
use self::table::{Table, distinct_results};
use crate::Context;
use crate::pipeline::{Describe, Origin, Sink, Started, Writer};
use crate::report::{Fact, Node};
use crate::scan::{Rows, lazy_scan};
use crate::spill::{Allowance, Run};

/// Merging a column of a partial state costs about as much as passing it through this many simple operators.
const MERGE_COST: usize = 4;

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

    async fn merge(&self, context: &Context) -> Result<Started> {
        let has_spilled = self.allowance.get().is_some_and(|allowance| allowance.is_exceeded());
        let mut stretches = std::mem::take(&mut *self.stretches.lock().unwrap());
        if self.partitions.rows() > 0 || has_spilled {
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
        let gathers = is_little && self.partitions.rows() == 0 && (partials.is_empty() || !has_spilled);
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

        if has_spilled {
            let scan = spilled::merge(&self.plan, &self.partitions, context).await?;
            return Ok(Started { cost_per_row: cost_per_row as f64, ..scan });
        }
        parts.extend((0..PARTITIONS).map(|partition| Part::States(self.partitions.take(partition))));
        let repartition = if by_range.is_some() { "repartition by range" } else { "repartition by hash" };
        let exchange = overlaps.or(Some(repartition));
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
        Box::new(Preaggregate::new(self, context))
    }
}

impl Origin for HashAggregate {
    fn start<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, Result<Started>> {
        Box::pin(self.merge(context))
    }
}
