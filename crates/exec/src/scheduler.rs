//! Runs tasks on the coordinator and on a pool of workers.
//!
//! A task is a future, so its cursor lives in its own state and it can stop anywhere: for bytes, for room
//! in its output, or at a [`checkpoint`] to let others run. No thread ever waits on a task's behalf. Queues
//! are first in, first out, which is what lets a short query overtake a long one.
//!
//! The coordinator counts as one of the threads: it takes the pool's tasks that no worker is free for. Were it
//! one more thread than there are cores, every read would wait for the system to take a core from a worker.

use std::any::Any;
use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use async_task::{Runnable, ScheduleInfo, WithInfo};
use dunlin_expr::io::{BoxFuture, Notify};
use dunlin_vector::{Error, Result, error};
use futures_lite::FutureExt;

/// Checkpoints, about one per batch, in a task's turn. More saves queueing; fewer answers aborts sooner.
const CHECKPOINTS_PER_TURN: u32 = 32;
/// Batches may be slow, so a turn also ends after this long. The clock is not free, and is read only at some
/// checkpoints: the first starts it.
const MAX_TURN_MILLISECONDS: f64 = 4.0;
const TIMED_CHECKPOINTS: [u32; 3] = [1, 3, 9];

type Clock = fn() -> f64;

/// An idle thread watches for tasks this long, under a millisecond, before it sleeps. A thread that is woken
/// often lands on its waker's core, and then waits there for about as long.
const IDLE_SPINS: u32 = 2_000_000;

/// About twenty microseconds.
const LOCK_SPINS: u32 = 4000;

thread_local! {
    static CHECKPOINTS_PASSED: Cell<u32> = const { Cell::new(0) };
    static CLOCK: Cell<Clock> = const { Cell::new(|| 0.0) };
    static TURN_STARTED_AT: Cell<f64> = const { Cell::new(0.0) };
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// Gives way to other tasks if this one's turn is over.
pub async fn checkpoint() {
    if is_turn_over() {
        futures_lite::future::yield_now().await;
    }
}

fn is_turn_over() -> bool {
    let passed = CHECKPOINTS_PASSED.get().saturating_add(1);
    CHECKPOINTS_PASSED.set(passed);
    if !TIMED_CHECKPOINTS.contains(&passed) {
        return passed > CHECKPOINTS_PER_TURN;
    }
    let now = CLOCK.get()();
    if passed == TIMED_CHECKPOINTS[0] {
        TURN_STARTED_AT.set(now);
    }
    now - TURN_STARTED_AT.get() > MAX_TURN_MILLISECONDS
}

/// Gives way now, after a step that was as long as a whole turn.
pub(crate) async fn end_turn() {
    futures_lite::future::yield_now().await;
}

/// Spins until `has_news`, or for about as long as it takes to sleep and wake. Returns whether there are any.
pub fn watch(has_news: impl Fn() -> bool) -> bool {
    (0..IDLE_SPINS).any(|_| has_news())
}

/// For a lock that is held for a few microseconds, which is far less than it takes to sleep and wake.
pub(crate) fn lock_briefly_held<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    (0..LOCK_SPINS).find_map(|_| mutex.try_lock().ok()).unwrap_or_else(|| mutex.lock().unwrap())
}

/// A running task. Dropping it cancels the task.
pub type Task<T> = async_task::Task<Result<T>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    /// For small jobs, which are not worth a hand-off.
    Coordinator,
    /// On a worker, or on the coordinator while none is free.
    Pool,
    /// On a worker if a worker wakes it, and otherwise on the coordinator. A query's driver then stays in
    /// the pool from its first parallel step on, and a small query never goes there.
    Following,
}

#[derive(Clone)]
pub struct Scheduler(Arc<Shared>);

struct Shared {
    queues: Mutex<Queues>,
    work_arrived: Condvar,
    /// Counts the tasks ever queued for the pool, so that a worker can watch for one without the lock.
    arrivals: AtomicUsize,
    /// Each unfinished task holds a copy.
    unfinished: Arc<()>,
    notify: Notify,
    clock: Clock,
    cores: usize,
}

#[derive(Default)]
struct Queues {
    coordinator: VecDeque<Runnable>,
    pool: VecDeque<Runnable>,
    /// A task of the pool between two turns on the coordinator, whose cache it has warmed.
    borrowed: Option<Runnable>,
    workers: usize,
    sleeping_workers: usize,
    has_watcher: bool,
    wants_workers: bool,
    is_closed: bool,
}

impl Queues {
    fn idle_workers(&self) -> usize {
        self.sleeping_workers + usize::from(self.has_watcher)
    }

    fn awake_workers(&self) -> usize {
        self.workers.saturating_sub(self.sleeping_workers)
    }

    fn lacks_workers(&self) -> bool {
        self.pool.len() > self.idle_workers()
    }

    fn next_for_coordinator(&mut self) -> Option<Runnable> {
        // Moving a pool task to the back of the coordinator's queue makes the two kinds take turns.
        // It does not leave one for a sleeping worker, which may take longer to wake than the task to run.
        if self.borrowed.is_none() {
            self.borrowed = self.pool.pop_front();
        }
        self.coordinator.extend(self.borrowed.take());
        self.coordinator.pop_front()
    }
}

impl Scheduler {
    pub fn new(notify: Notify, clock: Clock, cores: usize) -> Self {
        Self(Arc::new(Shared {
            queues: Mutex::default(),
            work_arrived: Condvar::new(),
            arrivals: AtomicUsize::new(0),
            unfinished: Arc::default(),
            notify,
            clock,
            cores: cores.max(1),
        }))
    }

    pub(crate) fn cores(&self) -> usize {
        self.0.cores
    }

    /// Starts a task. A panic in it becomes an INTERNAL error.
    pub fn spawn<T: Send + 'static>(
        &self,
        placement: Placement,
        future: BoxFuture<'static, Result<T>>,
    ) -> Task<T> {
        let (scheduler, unfinished) = (self.clone(), self.0.unfinished.clone());
        let guarded = async move {
            let _unfinished = unfinished;
            AssertUnwindSafe(future).catch_unwind().await.unwrap_or_else(|panic| Err(panic_error(panic)))
        };
        let schedule = move |runnable, info: ScheduleInfo| {
            scheduler.enqueue(runnable, placement, info.woken_while_running)
        };
        let (runnable, task) = async_task::spawn(guarded, WithInfo(schedule));
        runnable.schedule();
        task
    }

    /// Runs one turn of one task on the coordinator. Returns false if there was none.
    pub fn run_one(&self) -> bool {
        let runnable = self.0.queues.lock().unwrap().next_for_coordinator();
        runnable.map(|runnable| take_turn(runnable, self.0.clock)).is_some()
    }

    pub fn coordinator_has_work(&self) -> bool {
        let queues = self.0.queues.lock().unwrap();
        !queues.coordinator.is_empty() || queues.borrowed.is_some() || queues.lacks_workers()
    }

    /// Whether a busy worker may soon have more for the coordinator, and there is a core on which to watch for it.
    pub fn is_worth_watching(&self) -> bool {
        let queues = self.0.queues.lock().unwrap();
        (queues.workers > queues.idle_workers() || !queues.pool.is_empty())
            && queues.awake_workers() < self.0.cores
    }

    /// Whether any task has been meant for the pool, so that starting workers is worth its cost.
    pub fn wants_workers(&self) -> bool {
        self.0.queues.lock().unwrap().wants_workers
    }

    /// The tasks that other callers have running in the pool or waiting for it.
    pub(crate) fn load(&self) -> usize {
        let queues = self.0.queues.lock().unwrap();
        let idle = queues.idle_workers() + usize::from(IS_WORKER.get());
        queues.workers.saturating_sub(idle) + queues.pool.len()
    }

    /// A worker's loop. Returns once the scheduler is closed.
    pub fn work(&self) {
        let mut queues = self.0.queues.lock().unwrap();
        queues.workers += 1;
        IS_WORKER.set(true);
        let mut may_watch = false;
        while !queues.is_closed {
            if let Some(runnable) = queues.pool.pop_front().or_else(|| queues.borrowed.take()) {
                drop(queues);
                take_turn(runnable, self.0.clock);
                (queues, may_watch) = (self.0.queues.lock().unwrap(), true);
            } else if std::mem::take(&mut may_watch)
                && !queues.has_watcher
                && queues.awake_workers() < self.0.cores
            {
                // The gaps between a query's parallel steps are often shorter than a sleep. But once nothing
                // is left, the core is for the thread that takes the result.
                let seen = self.0.arrivals.load(Relaxed);
                queues.has_watcher = true;
                drop(queues);
                watch(|| self.0.arrivals.load(Relaxed) != seen || Arc::strong_count(&self.0.unfinished) == 1);
                queues = self.0.queues.lock().unwrap();
                queues.has_watcher = false;
            } else {
                queues.sleeping_workers += 1;
                queues = self.0.work_arrived.wait(queues).unwrap();
                queues.sleeping_workers = queues.sleeping_workers.saturating_sub(1);
                may_watch = true;
            }
        }
    }

    /// Drops every queued task and ends the workers' loops.
    pub fn close(&self) {
        let closed = Queues { is_closed: true, ..Queues::default() };
        let dropped = std::mem::replace(&mut *self.0.queues.lock().unwrap(), closed);
        drop(dropped);
        self.0.work_arrived.notify_all();
    }

    fn enqueue(&self, runnable: Runnable, placement: Placement, was_running: bool) {
        let mut queues = self.0.queues.lock().unwrap();
        if queues.is_closed {
            // Dropping a task wakes others, which needs the lock.
            drop(queues);
            return;
        }
        let is_on_worker = IS_WORKER.get();
        if placement == Placement::Coordinator || (placement == Placement::Following && !is_on_worker) {
            queues.coordinator.push_back(runnable);
            drop(queues);
            return (self.0.notify)();
        }
        queues.wants_workers = true;
        // A thread takes its own task up again, as calling another would only move it to a cold cache.
        if was_running && is_on_worker {
            return queues.pool.push_back(runnable);
        }
        if was_running && queues.pool.is_empty() && queues.idle_workers() == 0 && queues.borrowed.is_none() {
            queues.borrowed = Some(runnable);
            return;
        }
        queues.pool.push_back(runnable);
        let needs_sleeper =
            queues.sleeping_workers > 0 && queues.pool.len() > usize::from(queues.has_watcher);
        let needs_coordinator = queues.lacks_workers();
        drop(queues);
        self.0.arrivals.fetch_add(1, Relaxed);
        if needs_sleeper {
            self.0.work_arrived.notify_one();
        }
        if needs_coordinator {
            (self.0.notify)();
        }
    }
}

fn take_turn(runnable: Runnable, clock: Clock) {
    CHECKPOINTS_PASSED.set(0);
    CLOCK.set(clock);
    runnable.run();
}

pub fn panic_error(panic: Box<dyn Any + Send>) -> Error {
    // A host may unwind from a failed allocation, with its layout.
    if let Some(layout) = panic.downcast_ref::<std::alloc::Layout>() {
        return error!(OutOfMemory, "out of memory: no block of {} bytes is to be had", layout.size())
            .with_hint("Raise memoryLimit, or work on smaller values.");
    }
    let message =
        panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    error!(Internal, "internal error: {}", message.unwrap_or("a panic without a message"))
}
