//! Stored tables as a connection sees them: its transaction, the order of its calls, and the statements that write.
//!
//! Invariants:
//! - A connection's calls start in the order in which they were made. A write holds up the later ones until
//!   it ends; a read only until it has its snapshot.
//! - Writes outside a transaction also take turns across connections, so they never conflict with each other.
//!   Statements within a transaction never hold that turn, so nothing waits for a transaction.

mod convert;
mod define;
mod lookup;
mod names;
mod system;
mod upsert;
mod write;

use std::sync::{Arc, Mutex, PoisonError};

use dunlin_exec::Execution;
use dunlin_planner::statement::Query;
use dunlin_planner::table_statement::{Control, TableStatement};
use dunlin_storage::{Queue, Session, Store, Transaction, Turn};
use dunlin_vector::{Batch, Field, Result, bail, error};

pub use convert::to_table_types;
pub use lookup::use_keys;
pub use names::Names;

/// One connection's access to the tables.
pub struct Tables {
    store: Store,
    session: Arc<OwnSession>,
    /// Shared by all connections.
    writes: Queue,
    calls: Queue,
    /// Those of the connection that this one is a transaction of, until the first call here.
    parent_calls: Mutex<Option<Queue>>,
    /// Taken out while a statement runs in it.
    transaction: Mutex<Option<Transaction>>,
    /// False on the database's own connection, where a forgotten BEGIN would swallow unrelated calls.
    transactions_span_calls: bool,
}

struct OwnSession(Store, Session);

impl Drop for OwnSession {
    fn drop(&mut self) {
        self.0.end_session(self.1);
    }
}

impl Tables {
    pub fn new(store: &Store, writes: &Queue, transactions_span_calls: bool) -> Self {
        Self {
            store: store.clone(),
            session: Arc::new(OwnSession(store.clone(), store.new_session())),
            writes: writes.clone(),
            calls: Queue::default(),
            parent_calls: Mutex::default(),
            transaction: Mutex::default(),
            transactions_span_calls,
        }
    }

    /// For a connection that has this one's temporary tables, and starts after its calls so far.
    pub fn child(&self) -> Self {
        let (session, parent_calls) = (self.session.clone(), Some(self.calls.clone()).into());
        Self { session, parent_calls, ..Self::new(&self.store, &self.writes, true) }
    }

    /// Fixes a call's place in the order.
    pub fn place(self: &Arc<Self>) -> Place {
        let parent_turn = self.parent_calls.lock().unwrap().take().map(|calls| calls.join());
        Place { tables: self.clone(), turn: self.calls.join(), parent_turn, has_started: false }
    }
}

/// The place of one call, of one or more statements. Dropping it lets the next one start.
pub struct Place {
    tables: Arc<Tables>,
    turn: Turn,
    parent_turn: Option<Turn>,
    has_started: bool,
}

impl Place {
    /// Waits until the next statement may run, and gives it its snapshot.
    pub async fn statement(&mut self, is_write: bool) -> Scope<'_> {
        if let Some(turn) = self.parent_turn.take() {
            turn.wait().await;
        }
        self.turn.wait().await;
        self.has_started = true;
        let tables = &*self.tables;
        let open = tables.transaction.lock().unwrap().take();
        let is_explicit = open.is_some();
        let write_turn = if is_write && !is_explicit { Some(tables.writes.enter().await) } else { None };
        let transaction = open.unwrap_or_else(|| tables.store.begin(tables.session.1));
        Scope {
            tables,
            transaction: Some(transaction),
            is_explicit,
            wants_checkpoint: false,
            _write_turn: write_turn,
        }
    }

    /// Ends the call after its last statement.
    pub fn finish(self) -> Result<()> {
        if !self.tables.transactions_span_calls && self.tables.transaction.lock().unwrap().is_some() {
            let error = error!(
                Unsupported,
                "a transaction begun on the database itself must end within the same call"
            );
            return Err(
                error.with_hint("Use transaction() or connect(), or give exec() the whole transaction.")
            );
        }
        Ok(())
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if self.has_started && !self.tables.transactions_span_calls {
            drop(self.tables.transaction.lock().unwrap_or_else(PoisonError::into_inner).take());
        }
    }
}

/// One statement's hold on its transaction, which is its own unless BEGIN has opened one.
pub struct Scope<'a> {
    tables: &'a Tables,
    transaction: Option<Transaction>,
    is_explicit: bool,
    wants_checkpoint: bool,
    _write_turn: Option<Turn>,
}

/// How a statement that writes runs its query.
pub struct Runner<'a> {
    pub start: &'a (dyn Fn(Query) -> Result<Execution> + Sync),
    pub threads: usize,
}

/// What a statement about tables gives back.
#[derive(Default)]
pub struct Written {
    pub rows: u64,
    /// Of RETURNING.
    pub fields: Vec<Field>,
    pub batches: Vec<Batch>,
}

impl Scope<'_> {
    pub fn names(&self) -> Names {
        let transaction = self.transaction.as_ref().expect("the statement has not ended");
        Names::new(&self.tables.store, transaction.catalog(), self.tables.session.1)
    }

    /// On failure nothing has changed, and after `Rebind` the statement may be run again.
    pub async fn execute(&mut self, statement: TableStatement, runner: &Runner<'_>) -> Result<Written> {
        let names = self.names();
        let transaction = self.transaction.as_mut().expect("the statement has not ended");
        match statement {
            TableStatement::Control(control) => self.control(control).map(|()| Written::default()),
            TableStatement::Write(write) => write::run(transaction, write, runner).await,
            other => define::run(transaction, &names, other, runner).await,
        }
    }

    fn control(&mut self, control: Control) -> Result<()> {
        match control {
            Control::Begin if self.is_explicit => {
                bail!(Binding, "a transaction is already open, and they do not nest")
            }
            Control::Commit | Control::Rollback if !self.is_explicit => {
                bail!(Binding, "no transaction is open")
            }
            Control::Begin => self.is_explicit = true,
            Control::Commit => self.is_explicit = false,
            Control::Rollback => self.transaction = None,
            Control::Checkpoint => self.wants_checkpoint = true,
        }
        Ok(())
    }

    /// Ends a statement that has succeeded, and commits unless a transaction stays open. Must not be cancelled.
    pub async fn end(mut self) -> Result<()> {
        if let Some(transaction) = self.transaction.take_if(|_| !self.is_explicit) {
            transaction.commit().await?;
        }
        if self.wants_checkpoint { self.tables.store.checkpoint().await } else { Ok(()) }
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        if self.is_explicit {
            *self.tables.transaction.lock().unwrap_or_else(PoisonError::into_inner) = self.transaction.take();
        }
    }
}
