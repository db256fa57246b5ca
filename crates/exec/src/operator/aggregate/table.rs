//! One table of groups and their states.

use dunlin_expr::aggregate::{Aggregator, Groups};
use dunlin_vector::{Array, Batch, Pool, Result, Vector};

use super::{AggregatePlan, CallPlan};
use crate::checkpoint;
use crate::key::Grouper;
use crate::operator::pick;

pub struct Table {
    /// `None` with no GROUP BY, where there is always exactly one group.
    groups: Option<Grouper>,
    key_count: usize,
    aggregators: Vec<Aggregator>,
    /// How many rows it has taken in.
    pub rows: u64,
    zeros: Vec<u32>,
}

impl Table {
    pub fn new(plan: &AggregatePlan, pool: &Pool) -> Self {
        Self {
            groups: (!plan.key_types.is_empty()).then(|| Grouper::new(&plan.key_types, pool)),
            key_count: plan.key_types.len(),
            aggregators: plan.calls.iter().map(|plan| Aggregator::new(&plan.call, pool)).collect(),
            rows: 0,
            zeros: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.groups.as_ref().map_or(1, Grouper::len)
    }

    fn feed(
        &mut self,
        batch: &Batch,
        mut apply: impl FnMut(usize, &mut Aggregator, &Groups) -> Result<()>,
    ) -> Result<()> {
        self.rows += batch.len as u64;
        let ids = self
            .groups
            .as_mut()
            .map(|groups| groups.insert(&batch.columns[..self.key_count], batch.len))
            .transpose()?;
        if ids.is_none() && self.zeros.len() < batch.len {
            self.zeros.resize(batch.len, 0);
        }
        let groups = Groups::new(ids.as_deref().unwrap_or_else(|| &self.zeros[..batch.len]), self.len());
        self.aggregators
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, aggregator)| apply(index, aggregator, &groups))
    }

    /// Whether finding a group costs no hashing.
    pub fn is_direct(&self) -> bool {
        self.groups.as_ref().is_none_or(Grouper::is_direct)
    }

    pub fn update(&mut self, plan: &AggregatePlan, batch: &Batch) -> Result<()> {
        self.feed(batch, |index, aggregator, groups| update(aggregator, &plan.calls[index], groups, batch))
    }

    /// Takes in what [`Table::into_states`] gave.
    pub async fn absorb(&mut self, states: Vec<Batch>, batch_rows: usize) -> Result<()> {
        for states in states {
            for batch in states.chunks(batch_rows) {
                let columns = &batch.columns[self.key_count..];
                self.feed(&batch, |index, aggregator, groups| {
                    aggregator.merge(groups, &columns[index].flat())
                })?;
                checkpoint().await;
            }
        }
        Ok(())
    }

    /// Each group's keys, then a state for each call.
    pub fn into_states(self) -> Result<Batch> {
        self.export(Aggregator::states)
    }

    pub fn into_results(self) -> Result<Batch> {
        self.export(|aggregator, len| aggregator.finish(len))
    }

    fn export(self, column: fn(Aggregator, usize) -> Result<Array>) -> Result<Batch> {
        let len = self.len();
        if len == 0 {
            return Ok(Batch::default());
        }
        let mut columns = self.groups.map_or(Ok(Vec::new()), Grouper::into_keys)?;
        for aggregator in self.aggregators {
            columns.push(column(aggregator, len)?.into());
        }
        Ok(Batch::new(columns, len))
    }
}

/// The states that `batch` would give if each row were a group of its own.
pub fn row_states(plan: &AggregatePlan, batch: &Batch, pool: &Pool) -> Result<Batch> {
    let ids: Vec<u32> = (0..batch.len as u32).collect();
    let mut columns = batch.columns[..plan.key_types.len()].to_vec();
    for call in &plan.calls {
        let mut aggregator = Aggregator::new(&call.call, pool);
        update(&mut aggregator, call, &Groups::new(&ids, batch.len), batch)?;
        columns.push(aggregator.states(batch.len)?.into());
    }
    Ok(Batch::new(columns, batch.len))
}

/// The results for keys and states in which no key repeats.
pub fn distinct_results(plan: &AggregatePlan, states: &Batch, pool: &Pool) -> Result<Batch> {
    let ids: Vec<u32> = (0..states.len as u32).collect();
    let mut columns = states.columns.clone();
    for (call, column) in plan.calls.iter().zip(&mut columns[plan.key_types.len()..]) {
        let mut aggregator = Aggregator::new(&call.call, pool);
        aggregator.merge(&Groups::new(&ids, states.len), &column.flat())?;
        *column = aggregator.finish(states.len)?.into();
    }
    Ok(Batch::new(columns, states.len))
}

fn update(aggregator: &mut Aggregator, call: &CallPlan, groups: &Groups, batch: &Batch) -> Result<()> {
    let arguments: Vec<Vector> = pick(batch, &call.arguments, None).collect();
    aggregator.update(groups, &arguments, call.filter.map(|column| &batch.columns[column]))
}
