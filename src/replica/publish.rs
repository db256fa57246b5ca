//! Gathering decoded runs into windows, and making each window one commit.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use dunlin_binlog::{
    Catalog, Delta, Failure, Mode, Name, Pending, Position, Script, Share, Stored, Table, Window, schedule,
    stage,
};
use dunlin_exec::{Context, Placement, checkpoint};
use dunlin_storage::{Session, Transaction};
use dunlin_vector::{Batch, Error, Pool, Result, Vector, bail, error};
use futures_channel::mpsc;
use futures_lite::StreamExt;

use super::define::{Definer, table_name};
use super::read::{CHUNK_BYTES, Piece};
use super::{Feed, Input, NOTES, POSITION, share};
use crate::statement::Run;

/// A window has up to this many batches of transactions, and this much of the log or of the memory limit. A
/// larger one collapses more changes and syncs less often, and shows its progress later.
const WINDOW_BATCHES: usize = 32;
const MAX_WINDOW_BYTES: u64 = 64 << 20;
const WINDOW_SHARE_OF_MEMORY: u64 = 16;
/// Each worker that shares a lane goes through all of its keys, so more would gain little.
const MAX_SHARES: usize = 4;

pub struct Publisher<'a> {
    run: &'a Run,
    context: Context,
    mode: Mode,
    session: Session,
    /// What is stored. No catalog is until the first commit.
    pub position: Position,
    catalog: Option<Arc<Catalog>>,
}

/// The tables as a step finds them.
struct Snapshot {
    catalog: Arc<dunlin_storage::Catalog>,
    session: Session,
    pool: Pool,
}

impl Snapshot {
    fn table(&self, table: &Table) -> Result<&dunlin_storage::Table> {
        let entry = self.catalog.get(&table_name(&table.name), self.session).and_then(|entry| entry.table());
        entry.map(|table| &**table).ok_or_else(|| error!(Internal, "the replica lacks {}", table.name))
    }
}

impl Stored for Snapshot {
    fn find<'a>(&'a self, table: &'a Table, keys: Vec<Vector>) -> Pending<'a, Vec<Option<u64>>> {
        Box::pin(async { self.table(table)?.find(0, keys, &self.pool).await })
    }

    fn fetch<'a>(&'a self, table: &'a Table, ids: &'a [u64]) -> Pending<'a, Batch> {
        Box::pin(async { self.table(table)?.fetch(ids, &self.pool).await })
    }

    fn scan<'a>(
        &'a self,
        table: &'a Table,
        part: usize,
        columns: &'a [usize],
    ) -> Pending<'a, Option<(Vec<u64>, Batch)>> {
        Box::pin(async move {
            let table = self.table(table)?;
            let Some(group) = table.groups().get(part) else { return Ok(None) };
            table.read(group, columns, &self.pool).await.map(Some)
        })
    }
}

impl<'a> Publisher<'a> {
    pub fn new(
        run: &'a Run,
        context: Context,
        mode: Mode,
        position: Position,
        catalog: Option<Arc<Catalog>>,
    ) -> Self {
        Self { session: run.session.engine.store.new_session(), run, context, mode, position, catalog }
    }

    fn window_bytes(&self) -> usize {
        (self.context.pool.limit() / WINDOW_SHARE_OF_MEMORY).min(MAX_WINDOW_BYTES) as usize
    }

    /// Enough for the next window to be decoded while this one is committed.
    pub fn runs_ahead(&self) -> usize {
        self.window_bytes() / CHUNK_BYTES
    }

    fn begin(&self) -> Transaction {
        self.run.session.engine.store.begin(self.session).replicating()
    }

    /// Runs the scripts that the feed starts with as one transaction. Gives the catalog, and the next input.
    pub async fn run_scripts(
        &mut self,
        catalog: Arc<Catalog>,
        feed: &mut Feed,
    ) -> Result<(Arc<Catalog>, Input)> {
        let (mut input, mut script) =
            (feed.next().await, Script::new(catalog.clone(), self.position.clone()));
        if !matches!(input, Input::Script(_)) {
            return Ok((catalog, input));
        }
        let mut definer = Definer::new(self.begin(), self.session, &self.context);
        let in_schema = |error: Error| error.within("the schema option");
        while let Input::Script(text) = &input {
            let (_memory, mut rest) = (self.context.pool.reserve(text.len())?, &**text);
            while !rest.is_empty() {
                definer.apply(&script.step(&mut rest).map_err(in_schema)?).await.map_err(in_schema)?;
                futures_lite::future::yield_now().await;
            }
            input = feed.next().await;
        }
        let (transaction, catalog) = (definer.finish().await.map_err(in_schema)?, Arc::new(script.catalog));
        self.commit(transaction, script.position, &catalog).await.map(|()| (catalog, input))
    }

    pub async fn run(&mut self, mut pieces: mpsc::Receiver<Piece>) -> Result<()> {
        let (mut next, mut _backlog) = (pieces.next().await, None);
        while let Some(piece) = next.take() {
            let mut announced = match piece {
                Piece::Run(announced) => announced,
                Piece::Failure(error) => return Err(error),
                Piece::Heartbeat(time) => {
                    self.run.session.engine.replica.activity.lock().unwrap().heartbeat = Some(time);
                    next = pieces.next().await;
                    continue;
                }
            };
            let (mut runs, mut transactions, mut bytes) = (Vec::new(), 0, 0);
            loop {
                let decoded = announced.decoded.await?;
                (transactions, bytes) = (transactions + announced.transactions, bytes + announced.bytes);
                let is_last = decoded.error.is_some()
                    || transactions >= WINDOW_BATCHES * self.context.batch_rows
                    || bytes >= self.window_bytes();
                runs.push(decoded);
                if is_last {
                    break;
                }
                match if announced.has_more { pieces.next().await } else { pieces.try_recv().ok() } {
                    // DDL is a barrier.
                    Some(Piece::Run(more)) if Arc::ptr_eq(&more.catalog, &announced.catalog) => {
                        announced = more
                    }
                    other => break next = other,
                }
            }
            let backlog = announced.has_more.then(|| self.run.session.engine.store.backlog());
            self.publish(Arc::new(Window::new(runs))).await?;
            _backlog = backlog;
            if next.is_none() {
                next = pieces.next().await;
            }
        }
        Ok(())
    }

    /// Commits the window's transactions, up to the first that cannot be applied.
    async fn publish(&mut self, window: Arc<Window>) -> Result<()> {
        let mut error = window.runs().last().and_then(|decoded| decoded.error.clone());
        let (mut count, mut workers) = (window.transactions(), self.context.threads);
        while count > 0 || error.is_none() {
            match self.apply(&window, count, workers).await {
                Ok(transaction) => {
                    self.commit(
                        transaction,
                        window.position(count, self.position.zero_dates),
                        window.catalog(),
                    )
                    .await?;
                    break;
                }
                // Lanes that turn out to depend on each other fail, where one lane would not.
                Err(_) if workers > 1 => workers = 1,
                Err(Failure { error: cause, transaction: Some(at) }) => {
                    (count, error) = (at, Some(window.blame(at, cause)))
                }
                Err(Failure { error, transaction: None }) => return Err(error),
            }
        }
        if self.context.threads > 1 {
            // Freeing its many arrays would hold up the next window.
            let freeing = Box::pin(async move {
                drop(window);
                Ok(())
            });
            self.context.scheduler.spawn(Placement::Pool, freeing).detach();
        }
        error.map_or(Ok(()), Err)
    }

    async fn apply(
        &self,
        window: &Arc<Window>,
        count: usize,
        workers: usize,
    ) -> Result<Transaction, Failure> {
        let mut definer = Definer::new(self.begin(), self.session, &self.context);
        let defined = definer.apply(&window.runs()[0].run.actions).await;
        defined.map_err(|error| Failure { error, transaction: Some(0) })?;
        let mut transaction = definer.finish().await?;
        let min_lane_rows =
            if self.context.parallel_cost_threshold > 0.0 { self.context.batch_rows } else { 1 };
        for step in schedule(window, count, self.mode, workers, min_lane_rows) {
            let snapshot = Arc::new(Snapshot {
                catalog: transaction.catalog().clone(),
                session: self.session,
                pool: self.context.pool.clone(),
            });
            // Workers that have no lane of their own share one by key.
            let shortest = step.iter().map(|lane| window.lane_changes(lane)).min().unwrap_or(0);
            let count = (workers / step.len().max(1)).min(shortest / min_lane_rows).clamp(1, MAX_SHARES);
            let (is_shared, mut lanes) = (step.len() * count > 1, Vec::new());
            for worker in 0..step.len() * count {
                let (lane, own) = (step[worker / count].clone(), Share { index: worker % count, count });
                let (window, snapshot, replica) =
                    (window.clone(), snapshot.clone(), self.run.session.engine.replica.clone());
                let staging = Box::pin(async move {
                    let deltas = stage(&window, &lane, own, &*snapshot, &snapshot.pool).await;
                    let staged = (lane.len() + own.index) / own.count;
                    replica.activity.lock().unwrap().workers[worker].staged += staged as u64;
                    Ok(deltas)
                });
                lanes.push(if is_shared { share(&self.context, staging) } else { staging });
            }
            let mut by_table = BTreeMap::<Name, Vec<Delta>>::new();
            for lane in lanes {
                lane.await??
                    .into_iter()
                    .for_each(|delta| by_table.entry(delta.table.name.clone()).or_default().push(delta));
            }
            for (name, deltas) in by_table {
                self.write(&mut transaction, &name, deltas, step.len()).await?;
            }
        }
        Ok(transaction)
    }

    async fn write(
        &self,
        transaction: &mut Transaction,
        name: &Name,
        deltas: Vec<Delta>,
        lanes: usize,
    ) -> Result<()> {
        let mut writer = transaction.writer(&table_name(name), self.context.threads)?;
        // Each lane has checked its own keys. Only the server's clock can put one key in two lanes.
        if self.mode != Mode::LogicalClock
            || lanes == 1
            || deltas.iter().filter(|delta| delta.has_new_keys).count() < 2
        {
            writer.trust_keys();
        }
        for delta in &deltas {
            if writer.delete(&delta.deleted)?.contains(&false) {
                bail!(Internal, "two lanes changed the same row of {name}");
            }
        }
        for batch in deltas.into_iter().flat_map(|delta| delta.appended) {
            writer.append(batch).await?;
            checkpoint().await;
        }
        transaction.finish(writer).await
    }

    async fn commit(
        &mut self,
        mut transaction: Transaction,
        position: Position,
        catalog: &Arc<Catalog>,
    ) -> Result<()> {
        let mut notes = match &self.catalog {
            Some(stored) if Arc::ptr_eq(stored, catalog) => Vec::new(),
            stored => catalog.changes_since(stored.as_deref().unwrap_or(&Catalog::default())),
        };
        notes.push((POSITION.to_owned(), Some(position.to_bytes())));
        for (name, value) in notes {
            let name = format!("{NOTES}{name}");
            if transaction.catalog().note(&name) != value.as_deref() {
                transaction.set_note(&name, value);
            }
        }
        self.run.commit(transaction).await?;
        (self.position, self.catalog) = (position, Some(catalog.clone()));
        self.run.status.is_committing.store(false, Relaxed);
        if self.run.status.is_cancelled.load(Relaxed) {
            bail!(Internal, "the replay was cancelled");
        }
        Ok(())
    }
}
