//! A replica of a MySQL server's tables, kept by replaying its binary log.
//!
//! ```text
//! inputs ─ read ─┬ decode ┬─ publish ─┬ stage ┬─ commit
//!                └ decode ┘           └ stage ┘
//! ```
//!
//! One task reads and frames the log, and starts a task to decode each run. Another gathers decoded runs into
//! a window, stages it in lanes, and commits it with the position after it. So a query sees whole transactions
//! in commit order, and what is stored is always the state at the stored position.

mod define;
mod listing;
mod publish;
mod read;
mod status;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use dunlin_binlog::{Catalog, Filter, Position};
pub use dunlin_binlog::{Gtid, Mode, Until};
use dunlin_exec::{Context, Placement};
use dunlin_expr::io::BoxFuture;
use dunlin_storage::{Object, Transaction};
use dunlin_vector::{Result, bail, error};
use futures_channel::mpsc;
use futures_lite::StreamExt;

pub(crate) use status::{FUNCTIONS, table_function};

use self::publish::Publisher;
use self::status::Activity;
use crate::Output;
use crate::statement::Run;

/// What the names of the replica's notes in the store start with.
const NOTES: &str = "replica ";
const POSITION: &str = "position";

#[derive(Default)]
pub struct Options {
    /// The default is the connection's `threads`.
    pub workers: Option<usize>,
    pub mode: Mode,
    pub until: Option<Until>,
    /// With neither, a replica goes on with those that it was made with.
    pub include: Option<Vec<String>>,
    pub exclude: Option<Vec<String>>,
}

/// What a replay is fed, in order. Scripts come first.
pub enum Input {
    /// Whole statements of DDL, or of a dump.
    Script(String),
    /// Files of the log: what the host calls each, and its own name if it has one.
    Files(Vec<(String, Option<String>)>),
    /// The next bytes of a stream of files, or of what a server sends to a replica.
    Bytes(Vec<u8>),
    End,
}

/// What a database knows of its replay, beyond what is stored.
#[derive(Default)]
pub(crate) struct Replica {
    /// By the number that the caller gave the replay.
    feeds: Mutex<BTreeMap<u32, mpsc::Sender<Input>>>,
    activity: Mutex<Activity>,
}

/// A replay's end of its feed.
pub(crate) struct Feed {
    replica: Arc<Replica>,
    id: u32,
    inputs: mpsc::Receiver<Input>,
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.replica.feeds.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.id);
    }
}

impl Feed {
    async fn next(&mut self) -> Input {
        self.inputs.next().await.expect("its sender lives as long as it does")
    }
}

/// The right to change the replica.
struct Claim(Arc<Replica>);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.activity.lock().unwrap_or_else(PoisonError::into_inner).is_running = false;
    }
}

impl Replica {
    pub fn open_feed(self: &Arc<Self>, id: u32) -> Feed {
        let (sender, inputs) = mpsc::channel(0);
        self.feeds.lock().unwrap().insert(id, sender);
        Feed { replica: self.clone(), id, inputs }
    }

    /// Resolves once the replay has taken the input, to whether it wants more.
    pub fn feed(&self, id: u32, input: Input) -> impl Future<Output = bool> + use<> {
        let mut sender = self.feeds.lock().unwrap().get(&id).cloned();
        let is_sent = sender.as_mut().is_some_and(|sender| sender.try_send(input).is_ok());
        std::future::poll_fn(move |waker| match &mut sender {
            Some(sender) if is_sent => sender.poll_ready(waker).map(|room| room.is_ok()),
            _ => false.into(),
        })
    }

    fn claim(self: &Arc<Self>, workers: usize) -> Result<Claim> {
        let mut activity = self.activity.lock().unwrap();
        if activity.is_running {
            bail!(Conflict, "a binary log is already being applied to this database");
        }
        *activity = Activity::running(workers);
        Ok(Claim(self.clone()))
    }
}

fn stored_position(catalog: &dunlin_storage::Catalog) -> Result<Option<Position>> {
    catalog.note(&format!("{NOTES}{POSITION}")).map(Position::from_bytes).transpose()
}

fn stored_catalog(catalog: &dunlin_storage::Catalog) -> Result<Option<Catalog>> {
    let notes = catalog.notes().filter_map(|(name, value)| Some((name.strip_prefix(NOTES)?, value)));
    Catalog::restore(&notes.collect::<Vec<_>>())
}

/// Starts `work` on the pool or, with one worker, leaves it to whoever awaits it.
fn share<T: Send + 'static>(
    context: &Context,
    work: BoxFuture<'static, Result<T>>,
) -> BoxFuture<'static, Result<T>> {
    if context.threads > 1 { Box::pin(context.scheduler.spawn(Placement::Pool, work)) } else { work }
}

impl Run {
    pub(crate) async fn replay(self, options: Options, feed: Feed) -> Result<Output> {
        let mut context = self.context();
        context.threads = options.workers.unwrap_or(context.threads);
        let claim = self.session.engine.replica.claim(context.threads)?;
        let outcome = self.follow(options, feed, context).await;
        claim.0.activity.lock().unwrap().error =
            outcome.as_ref().err().map(|error| error.message().to_owned());
        outcome
    }

    async fn follow(&self, options: Options, mut feed: Feed, context: Context) -> Result<Output> {
        let (engine, Options { mode, until, include, exclude, .. }) = (&self.session.engine, options);
        let filter = Filter::new(include.as_deref(), exclude.as_deref().unwrap_or_default())?;
        let snapshot = engine.store.latest();
        let (position, stored) =
            (stored_position(&snapshot)?.unwrap_or_default(), stored_catalog(&snapshot)?.map(Arc::new));
        drop(snapshot);
        let catalog = match &stored {
            Some(stored) if (include.is_some() || exclude.is_some()) && stored.filter != filter => {
                let error =
                    error!(Binding, "include and exclude differ from those that this replica was made with");
                return Err(error.with_hint("Leave both out to go on, or make a new replica."));
            }
            Some(stored) => stored.clone(),
            None => Arc::new(Catalog::new(filter)),
        };
        let mut publisher = Publisher::new(self, context.clone(), mode, position, stored);
        let (catalog, first) = publisher.run_scripts(catalog, &mut feed).await?;

        let before = publisher.position.clone();
        let (sender, pieces) = mpsc::channel(publisher.runs_ahead());
        let reading =
            read::Reading::new(engine.clone(), context.clone(), before.clone(), catalog, until, sender);
        let reading = share(&context, Box::pin(reading.run(first, feed)));
        let incomplete_bytes = futures_lite::future::try_zip(publisher.run(pieces), reading).await?.1;
        let after = &publisher.position;
        let columns = "transactions# file offset# gtids zero_dates# incomplete_bytes#";
        Ok(status::output(
            columns,
            vec![
                status::count(after.transactions - before.transactions),
                status::optional(after.file.as_deref()),
                status::count(after.offset),
                after.gtids.to_string().as_str().into(),
                status::count(after.zero_dates - before.zero_dates),
                status::count(incomplete_bytes as u64),
            ],
        ))
    }

    /// Forgets the source, and makes the replicated tables ordinary ones.
    pub(crate) async fn detach_replica(self) -> Result<Output> {
        let engine = &self.session.engine;
        let _claim = engine.replica.claim(0)?;
        let session = engine.store.new_session();
        let mut transaction = engine.store.begin(session);
        let snapshot = transaction.catalog().clone();
        for entry in snapshot.entries(session) {
            if let Some(table) = entry.table().filter(|table| table.is_replicated) {
                let mut table = dunlin_storage::Table::clone(table);
                table.is_replicated = false;
                transaction.define(&entry.name, Object::Table(Arc::new(table)));
            }
        }
        snapshot
            .notes()
            .filter(|(name, _)| name.starts_with(NOTES))
            .for_each(|(name, _)| transaction.set_note(name, None));
        self.commit(transaction).await.map(|()| Output::default())
    }

    async fn commit(&self, transaction: Transaction) -> Result<()> {
        self.status.is_committing.store(true, std::sync::atomic::Ordering::Relaxed);
        transaction.commit().await
    }
}
