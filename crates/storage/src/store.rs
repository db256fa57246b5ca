//! The handle on a database's tables.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use dunlin_expr::io::{BoxFuture, Host};
use dunlin_vector::{Pool, Result, bail, error};
use futures_channel::oneshot;

use crate::compact::Maintenance;
use crate::file::DatabaseFile;
use crate::{Catalog, Queue, Session, Transaction};

/// Rows per group: enough to spread the cost of a morsel, few enough for statistics to prune well.
pub const GROUP_ROWS: usize = 1 << 16;
/// A group of wide rows is cut short at this size, or at this share of the memory limit, because a whole
/// group is in memory while it is encoded or scanned.
const MAX_GROUP_BYTES: u64 = 128 << 20;
const MAX_GROUP_SHARE_OF_MEMORY: u64 = 12;

/// Runs a task to its end, on any worker.
pub type Spawn = Arc<dyn Fn(BoxFuture<'static, ()>) + Send + Sync>;

#[derive(Clone)]
pub struct Store(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub pool: Pool,
    pub spawn: Spawn,
    latest: Mutex<Arc<Catalog>>,
    /// Whoever replaces `latest`, or writes the log or a checkpoint, holds the turn.
    pub commits: Queue,
    pub file: OnceLock<DatabaseFile>,
    pub maintenance: Maintenance,
    group_rows: AtomicUsize,
    sessions: AtomicU64,
    ended_sessions: Mutex<Vec<Session>>,
}

/// How much one group holds.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    pub rows: usize,
    pub bytes: usize,
    /// Whether a [`Backlog`](crate::Backlog) is held.
    pub has_backlog: bool,
}

impl Capacity {
    /// How much of a group some rows fill, counted in rows.
    pub fn weight(self, rows: usize, bytes: usize) -> usize {
        rows.max((bytes as u64 * self.rows as u64 / self.bytes as u64).min(self.rows as u64) as usize)
    }
}

impl Store {
    pub fn new(pool: &Pool, spawn: Spawn) -> Self {
        Self(Arc::new(Shared {
            pool: pool.clone(),
            spawn,
            latest: Mutex::default(),
            commits: Queue::default(),
            file: OnceLock::new(),
            maintenance: Maintenance::default(),
            group_rows: GROUP_ROWS.into(),
            sessions: 0.into(),
            ended_sessions: Mutex::default(),
        }))
    }

    /// Loads the catalog from the file at `path`, creating it if need be, and keeps every commit there.
    pub async fn attach(&self, host: &Host, path: &str) -> Result<()> {
        let _turn = self.0.commits.enter().await;
        if self.0.file.get().is_some() || self.latest().commit > 0 {
            bail!(Internal, "a file can only be attached to a new database");
        }
        let (file, catalog) = DatabaseFile::open(self, host, path).await?;
        self.0.file.get_or_init(|| file);
        self.publish(catalog);
        Ok(())
    }

    /// Folds the log into the file and gives back free space at its end. Does nothing without a file.
    pub async fn checkpoint(&self) -> Result<()> {
        let _turn = self.0.commits.enter().await;
        match self.0.file.get() {
            Some(file) => file.settle(&self.latest()).await,
            None => Ok(()),
        }
    }

    /// Checkpoints and releases the file. Every commit is in it even if this fails.
    pub async fn close(&self) -> Result<()> {
        self.0.maintenance.stop();
        let _turn = self.0.commits.enter().await;
        match self.0.file.get() {
            Some(file) => file.close(&self.latest()).await,
            None => Ok(()),
        }
    }

    pub fn pool(&self) -> &Pool {
        &self.0.pool
    }

    /// Sets the size of the groups made from now on, so that tests can reach many with few rows.
    pub fn set_group_rows(&self, rows: usize) {
        self.0.group_rows.store(rows.clamp(1, GROUP_ROWS), Relaxed);
    }

    pub(crate) fn capacity(&self) -> Capacity {
        let bytes = (self.pool().limit() / MAX_GROUP_SHARE_OF_MEMORY).clamp(1 << 16, MAX_GROUP_BYTES);
        let has_backlog = self.0.maintenance.backlogs.load(Relaxed) > 0;
        Capacity { rows: self.0.group_rows.load(Relaxed), bytes: bytes as usize, has_backlog }
    }

    pub fn new_session(&self) -> Session {
        Session(self.0.sessions.fetch_add(1, Relaxed))
    }

    /// Drops the session's temporary tables and views, in the background.
    pub fn end_session(&self, session: Session) {
        if self.latest().entries.keys().any(|path| path.owner == Some(session)) {
            self.0.ended_sessions.lock().unwrap().push(session);
            self.request_maintenance();
        }
    }

    pub(crate) async fn drop_ended_sessions(&self) {
        let ended = std::mem::take(&mut *self.0.ended_sessions.lock().unwrap());
        if !ended.is_empty() {
            let _turn = self.0.commits.enter().await;
            let mut catalog = Catalog::clone(&self.latest());
            catalog.entries.retain(|path, _| path.owner.is_none_or(|owner| !ended.contains(&owner)));
            self.publish(catalog);
        }
    }

    /// A snapshot of everything committed so far.
    pub fn latest(&self) -> Arc<Catalog> {
        self.0.latest.lock().unwrap().clone()
    }

    pub fn begin(&self, session: Session) -> Transaction {
        Transaction::new(self, session)
    }

    pub(crate) fn publish(&self, catalog: Catalog) {
        // The old one is dropped outside the lock, as that may free whole tables.
        let old = std::mem::replace(&mut *self.0.latest.lock().unwrap(), Arc::new(catalog));
        drop(old);
    }

    /// Starts `work` on any worker. Dropping the returned future cancels it.
    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        work: BoxFuture<'static, Result<T>>,
    ) -> BoxFuture<'static, Result<T>> {
        let (mut sender, receiver) = oneshot::channel();
        (self.0.spawn)(Box::pin(async move {
            let cancelled = async {
                sender.cancellation().await;
                None
            };
            if let Some(result) = futures_lite::future::or(cancelled, async { Some(work.await) }).await {
                let _ = sender.send(result);
            }
        }));
        Box::pin(async {
            receiver.await.unwrap_or_else(|_| Err(error!(Internal, "a storage task was lost")))
        })
    }
}
