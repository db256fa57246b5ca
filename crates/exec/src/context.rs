//! What a running statement may use, and how it spreads work over workers.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::Poll;

use dunlin_expr::io::BoxFuture;
use dunlin_vector::{Pool, Result};
use futures_lite::FutureExt;

use crate::Spill;
use crate::scheduler::{Placement, Scheduler, end_turn};

/// Room for a worker's morsels in flight and its partial results.
const MEMORY_PER_WORKER: u64 = 16 << 20;

type Job<T> = dyn Fn(usize) -> BoxFuture<'static, Result<T>> + Send + Sync;

/// With this many each, workers end at about the same time.
const MORSELS_PER_WORKER: usize = 4;
/// A worker with no core of its own gains only where others wait for reads, and its hand-off costs this much more.
const CROWDED_HAND_OFF_COST: f64 = 64.0;

#[derive(Clone)]
pub struct Context {
    pub scheduler: Scheduler,
    pub pool: Pool,
    pub spill: Spill,
    /// The most workers that the statement may use at once.
    pub threads: usize,
    /// The cost, in rows times operators, that each worker must have to be worth its hand-off.
    pub parallel_cost_threshold: f64,
    pub batch_rows: usize,
    /// Milliseconds since any fixed moment.
    pub clock: fn() -> f64,
    pub progress: Arc<Progress>,
}

impl Context {
    /// Rows in a morsel of an intermediate result: fewer balance better, more cost less to claim.
    pub(crate) fn morsel_rows(&self) -> usize {
        self.batch_rows * 16
    }

    /// Rows in a morsel of `rows` rows in all: fewer than usual if some workers would otherwise wait.
    pub(crate) fn share_rows(&self, rows: usize) -> usize {
        match self.threads {
            1 => self.morsel_rows(),
            threads => (rows / (threads * MORSELS_PER_WORKER)).clamp(2 * self.batch_rows, self.morsel_rows()),
        }
    }

    pub(crate) fn affordable_workers(&self) -> usize {
        usize::try_from(self.pool.limit() / MEMORY_PER_WORKER).unwrap_or(usize::MAX)
    }

    /// How many workers a job of `cost`, divisible into `units`, gets: fewer when memory is short or the pool is busy.
    pub fn degree(&self, cost: f64, units: usize) -> usize {
        let affordable = if self.parallel_cost_threshold > 0.0 {
            let hand_offs = cost / self.parallel_cost_threshold;
            ((hand_offs + 1.0) as usize)
                .min(self.scheduler.cores())
                .max((hand_offs / CROWDED_HAND_OFF_COST) as usize)
        } else {
            units
        };
        let wanted = affordable.min(units).min(self.threads).min(self.affordable_workers());
        if wanted <= 1 {
            return 1;
        }
        // Rounded up, because the other queries may end long before this job does.
        wanted.min((self.threads * self.threads).div_ceil(self.threads + self.scheduler.load()).max(2))
    }

    /// Runs the jobs side by side, or a single one right here. The first error cancels the rest.
    pub async fn run_all(&self, mut jobs: Vec<BoxFuture<'static, Result<()>>>) -> Result<()> {
        if jobs.len() == 1 {
            return jobs.remove(0).await;
        }
        let mut tasks: Vec<_> =
            jobs.into_iter().map(|job| self.scheduler.spawn(Placement::Pool, job)).collect();
        std::future::poll_fn(|waker| {
            for index in (0..tasks.len()).rev() {
                if let Poll::Ready(result) = tasks[index].poll(waker) {
                    drop(tasks.swap_remove(index));
                    result?;
                }
            }
            if tasks.is_empty() { Poll::Ready(Ok(())) } else { Poll::Pending }
        })
        .await
    }

    /// `job(0)` to `job(count - 1)`, in parallel if their total `cost` warrants it. Each takes one turn.
    pub async fn map<T: Send + 'static>(
        &self,
        count: usize,
        cost: usize,
        job: impl Fn(usize) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        self.map_in_turns(count, cost, Arc::new(move |index| Box::pin(std::future::ready(job(index))))).await
    }

    /// The same for jobs that may take several turns.
    pub async fn map_in_turns<T: Send + 'static>(
        &self,
        count: usize,
        cost: usize,
        job: Arc<Job<T>>,
    ) -> Result<Vec<T>> {
        let results = Arc::new(Mutex::new(Vec::from_iter((0..count).map(|_| None))));
        let slots = results.clone();
        let store = move |index: usize| -> BoxFuture<'static, Result<()>> {
            let (job, slots) = (job(index), slots.clone());
            Box::pin(async move { job.await.map(|result| slots.lock().unwrap()[index] = Some(result)) })
        };
        self.for_each(count, cost, Arc::new(store)).await?;
        let results = std::mem::take(&mut *results.lock().unwrap());
        Ok(results.into_iter().flatten().collect())
    }

    async fn for_each(&self, count: usize, cost: usize, job: Arc<Job<()>>) -> Result<()> {
        let pending = Arc::new(Mutex::new(0..count));
        let is_long = cost > self.batch_rows;
        let worker = |_| -> BoxFuture<'static, Result<()>> {
            let (pending, job) = (pending.clone(), job.clone());
            let claim = move || pending.lock().unwrap().next();
            Box::pin(async move {
                while let Some(index) = claim() {
                    job(index).await?;
                    if is_long {
                        end_turn().await;
                    }
                }
                Ok(())
            })
        };
        self.run_all((0..self.degree(cost as f64, count)).map(worker).collect()).await
    }
}

/// How far a statement has come, by the rows of its sources.
#[derive(Default)]
pub struct Progress {
    total: AtomicU64,
    done: AtomicU64,
}

impl Progress {
    /// From 0 to 1.
    pub fn fraction(&self) -> f64 {
        (self.done.load(Relaxed) as f64 / self.total.load(Relaxed).max(1) as f64).min(1.0)
    }

    pub fn reset(&self) {
        self.total.store(0, Relaxed);
        self.done.store(0, Relaxed);
    }

    pub fn expect(&self, rows: f64) {
        self.total.fetch_add(rows as u64, Relaxed);
    }

    pub fn advance(&self, rows: f64) {
        self.done.fetch_add(rows as u64, Relaxed);
    }
}
