//! The database, and the calls by which a host drives it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use dunlin_exec::{Placement, Scheduler, TemporaryFile};
use dunlin_expr::io::{BoxFuture, Host, Notify};
use dunlin_storage::{Queue, Spawn, Store};
use dunlin_vector::{Pool, Result};

use crate::call::Status;
use crate::files::Files;
use crate::recent::RecentStatements;
use crate::replica::Replica;
use crate::{Call, Connection, Output};

pub struct Config {
    /// The workers that the host will start once [`Database::wants_workers`]. With 1 it starts none.
    pub threads: usize,
    /// How many threads the host can run at once.
    pub cores: usize,
    pub memory_limit: u64,
    /// Milliseconds since 1970 UTC, as finely as the host can tell.
    pub clock: fn() -> f64,
    /// Called from any thread when the coordinator should run again; at most once between two runs.
    pub wake: Notify,
}

#[derive(Clone)]
pub struct Database(pub(crate) Arc<Engine>);

pub(crate) struct Engine {
    pub config: Config,
    pub pool: Pool,
    pub host: Host,
    pub scheduler: Scheduler,
    pub temporary: Arc<TemporaryFile>,
    pub files: Files,
    pub recent: RecentStatements,
    pub store: Store,
    pub replica: Arc<Replica>,
    /// Where writes outside a transaction take turns.
    pub writes: Queue,
    /// Whether the coordinator is running or has been told to.
    is_awake: Arc<AtomicBool>,
}

impl Database {
    pub fn new(config: Config) -> Self {
        let is_awake = Arc::new(AtomicBool::new(false));
        let (flag, wake) = (is_awake.clone(), config.wake.clone());
        let notify: Notify = Arc::new(move || {
            if !flag.swap(true, SeqCst) {
                wake();
            }
        });
        let pool = Pool::new(config.memory_limit);
        let (host, scheduler) =
            (Host::new(&pool, notify.clone()), Scheduler::new(notify, config.clock, config.cores));
        let store = Store::new(&pool, detached_on(scheduler.clone()));
        let (files, writes) = (Files::default(), Queue::default());
        Self(Arc::new(Engine {
            temporary: Arc::new(TemporaryFile::new(&host, &pool)),
            config,
            pool,
            host,
            scheduler,
            files,
            recent: RecentStatements::default(),
            store,
            replica: Arc::default(),
            writes,
            is_awake,
        }))
    }

    /// Keeps the tables in the file at `path`. This must end before any statement starts.
    pub fn open_file(&self, path: &str) -> Call {
        let (engine, path) = (self.0.clone(), path.to_owned());
        self.uninterruptible(Box::pin(async move { engine.store.attach(&engine.host, &path).await }))
    }

    /// Checkpoints and releases the file, if there is one. Let this end before [`Database::close`].
    pub fn close_file(&self) -> Call {
        let store = self.0.store.clone();
        self.uninterruptible(Box::pin(async move { store.close().await }))
    }

    fn uninterruptible(&self, work: BoxFuture<'static, Result<()>>) -> Call {
        let status = Arc::new(Status { is_committing: true.into(), ..Status::default() });
        Call::spawn(&self.0.scheduler, status, Box::pin(async { work.await.map(|()| Output::default()) }))
    }

    /// A connection on which a transaction may span calls.
    pub fn connect(&self) -> Connection {
        Connection::new(self.0.clone(), true)
    }

    /// The connection behind the database's own calls. Unrelated code shares it, so a transaction must end
    /// within the call that begins it.
    pub fn connect_shared(&self) -> Connection {
        Connection::new(self.0.clone(), false)
    }

    pub fn host(&self) -> &Host {
        &self.0.host
    }

    pub fn pool(&self) -> &Pool {
        &self.0.pool
    }

    /// Runs the coordinator's tasks, asking `keep_going` after each turn. Returns whether any are left.
    pub fn run(&self, mut keep_going: impl FnMut() -> bool) -> bool {
        self.0.is_awake.store(true, SeqCst);
        // A read that is waiting to be served should start now, to overlap with the next turns.
        while self.0.scheduler.run_one() && !self.0.host.has_requests() && keep_going() {}
        self.0.is_awake.store(false, SeqCst);
        self.0.scheduler.coordinator_has_work()
    }

    /// Whether a statement has been large enough to use workers. Until they start, the coordinator stands in.
    pub fn wants_workers(&self) -> bool {
        self.0.config.threads > 1 && self.0.scheduler.wants_workers()
    }

    /// Whether the coordinator's next task may be only moments away, and it has a core on which to wait.
    pub fn is_worth_watching(&self) -> bool {
        self.0.scheduler.is_worth_watching()
    }

    /// A worker's loop, for each thread but the coordinator. Returns once the database is closed.
    pub fn work(&self) {
        self.0.scheduler.work();
    }

    /// Cancels everything and ends the workers' loops.
    pub fn close(&self) {
        self.0.scheduler.close();
        self.0.files.clear();
    }
}

fn detached_on(scheduler: Scheduler) -> Spawn {
    Arc::new(move |task| {
        let task = async {
            task.await;
            Ok(())
        };
        scheduler.spawn(Placement::Pool, Box::pin(task)).detach();
    })
}
