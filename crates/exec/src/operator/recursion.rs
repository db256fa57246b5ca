//! A recursive query: its first rows, then its step over those, then its step over the new rows, until there are
//! none. A round runs only once the one before has been read, so a LIMIT ends a recursion that would not end.

use std::sync::{Arc, Mutex};

use dunlin_expr::io::BoxFuture;
use dunlin_expr::source::{Opening, Scan};
use dunlin_vector::{Batch, Block, DataType, Pool, Result};

use super::collect::Collect;
use crate::Context;
use crate::execution::run_steps;
use crate::key::GroupTable;
use crate::lower::Step;
use crate::pipeline::{Describe, Origin, Stage, Started, Transform};
use crate::report::Node;
use crate::scheduler::checkpoint;

/// Takes the rows of one round, and gives the steps of the next and where they leave its rows.
pub type NextRound = dyn Fn(Arc<Collect>) -> Result<(Vec<Step>, Arc<Collect>)> + Send + Sync;

/// Must be read by one worker, which asks for each morsel after the one before.
pub struct Recursion {
    pub first: Arc<Collect>,
    pub next_round: Arc<NextRound>,
}

impl Describe for Recursion {
    fn describe(&self) -> Node {
        Node::new("Recursion").reading(&*self.first)
    }
}

impl Origin for Recursion {
    fn start<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, Result<Started>> {
        Box::pin(async move {
            let first = self.first.start(context).await?;
            let round = Mutex::new(Some(Round { rows: self.first.clone(), scan: first.scan, morsel: 0 }));
            let scan =
                Arc::new(Rounds { round, next_round: self.next_round.clone(), context: context.clone() });
            Ok(Started { scan, ..first })
        })
    }
}

struct Rounds {
    /// `None` after the last.
    round: Mutex<Option<Round>>,
    next_round: Arc<NextRound>,
    context: Context,
}

struct Round {
    rows: Arc<Collect>,
    scan: Arc<dyn Scan>,
    /// The next to be read.
    morsel: usize,
}

impl Scan for Rounds {
    fn morsel_count(&self) -> Option<usize> {
        None
    }

    fn open(self: Arc<Self>, _: usize) -> Opening {
        Box::pin(async move {
            let Some(mut round) = self.round.lock().unwrap().take() else { return Ok(None) };
            if round.morsel > 0 && Some(round.morsel) == round.scan.morsel_count() {
                let (steps, rows) = (self.next_round)(round.rows)?;
                run_steps(steps, self.context.clone()).await?;
                checkpoint().await;
                round = Round { scan: rows.start(&self.context).await?.scan, rows, morsel: 0 };
            }
            if round.scan.morsel_count() == Some(0) {
                return Ok(None);
            }
            let morsel = round.scan.clone().open(round.morsel).await?;
            *self.round.lock().unwrap() = Some(Round { morsel: round.morsel + 1, ..round });
            Ok(morsel)
        })
    }
}

/// For UNION: passes only the rows that no round has had before.
#[derive(Clone)]
pub struct Unseen(Arc<Mutex<(GroupTable, Block<bool>)>>);

impl Unseen {
    pub fn new(types: &[DataType], pool: &Pool) -> Self {
        Self(Arc::new(Mutex::new((GroupTable::new(types, pool), Block::new(pool)))))
    }
}

impl Describe for Unseen {
    fn describe(&self) -> Node {
        Node::new("New rows")
    }
}

impl Transform for Unseen {
    fn stage(&self, _: &Context) -> Box<dyn Stage> {
        Box::new(self.clone())
    }
}

impl Stage for Unseen {
    fn push(&mut self, input: Batch) -> Result<Batch> {
        let (table, is_seen) = &mut *self.0.lock().unwrap();
        let ids = table.insert(&input.columns, input.len)?;
        is_seen.resize(table.len(), false)?;
        let is_new = ids.iter().map(|&id| !std::mem::replace(&mut is_seen[id as usize], true));
        Ok(input.gather(&dunlin_vector::positions(&is_new.collect::<Vec<bool>>())))
    }
}
