//! Hands a scan's morsels to workers in order, skipping those that statistics rule out and reading ahead.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use dunlin_expr::prune::{Relevance, relevance};
use dunlin_expr::source::{Opening, Statistics};
use dunlin_vector::{Pool, Result};

use super::{KeyFilter, ScanPlan};
use crate::pipeline::Started;
use crate::scheduler::lock_briefly_held;
use crate::{Context, Progress};

/// Morsels whose bytes are on their way beyond one per worker: more hide latency, fewer hold less memory.
const READ_AHEAD: usize = 2;
/// A morsel in hand takes about twice its bytes as it is decoded, and a scan may take half of the memory. Where
/// morsels are too large for that, reading ahead stops, and workers retire until one is left.
const MEMORY_PER_MORSEL_BYTE: u64 = 4;

/// The last morsels are cut into parts, so that no worker is left with a whole one when the others are done.
const CUT_MORSELS_PER_WORKER: usize = 1;

pub struct Morsels {
    started: Started,
    pub(super) plan: Arc<ScanPlan>,
    pub(super) key_filters: Vec<(usize, Arc<KeyFilter>)>,
    progress: Arc<Progress>,
    first_number: u64,
    max_ahead: usize,
    pool: Pool,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    ahead: VecDeque<Claim>,
    next_index: usize,
    numbered: u64,
    claimed: usize,
    pruned: usize,
    /// The most that opening a morsel has asked of its file.
    morsel_bytes: u64,
    /// Those that have not retired.
    workers: usize,
    counts: MorselCounts,
    /// The first number past the end, once a scan of unknown length has reached it.
    end: Option<u64>,
}

/// For `EXPLAIN ANALYZE`: how statistics classed the morsels so far.
#[derive(Clone, Copy, Default)]
pub struct MorselCounts {
    pub irrelevant: usize,
    pub relevant: usize,
    pub possibly_relevant: usize,
    /// Those of the relevant ones that were aggregated from their statistics, unread.
    pub summarized: usize,
    pub bytes_read: Option<u64>,
}

pub(super) struct Claim {
    pub number: u64,
    /// For each of the plan's conditions, whether every row is known to pass.
    pub holds: Vec<bool>,
    pub morsel: Opening,
}

impl Morsels {
    pub fn new(
        started: Started,
        plan: Arc<ScanPlan>,
        key_filters: Vec<(usize, Arc<KeyFilter>)>,
        degree: usize,
        first_number: u64,
        context: &Context,
    ) -> Self {
        for condition in plan.conditions.iter().filter(|it| !it.can_fail && !it.expr.is_volatile()) {
            if let [column] = condition.columns[..] {
                started.scan.restrict(column, &condition.expr);
            }
        }
        let (progress, max_ahead) = (context.progress.clone(), degree - 1 + READ_AHEAD);
        let (pool, queue) = (context.pool.clone(), Mutex::new(Queue { workers: degree, ..Queue::default() }));
        Self { started, plan, key_filters, progress, first_number, max_ahead, pool, queue }
    }

    pub(super) fn claim(&self) -> Option<Claim> {
        let queue = &mut *lock_briefly_held(&self.queue);
        let count = self.started.scan.morsel_count().unwrap_or(usize::MAX);
        if queue.workers > 1 && queue.ahead.is_empty() && !self.has_room(queue.workers, queue) {
            queue.workers -= 1;
            return None;
        }
        // Reading ahead starts slowly, because a LIMIT is often met by the first morsel.
        while queue.ahead.len() <= self.max_ahead.min(queue.claimed)
            && queue.next_index < count
            && queue.end.is_none()
            && (queue.ahead.is_empty() || self.has_room(queue.workers + queue.ahead.len(), queue))
        {
            let index = queue.next_index;
            queue.next_index += 1;
            let class = self.classify(index);
            *self.counter(class.as_deref(), &mut queue.counts) += 1;
            let Some(holds) = class.filter(|holds| !self.is_summarized(index, holds)) else {
                queue.pruned += 1;
                self.note_progress(self.started.rows / count as f64);
                continue;
            };
            // Only a few are measured, as a scan of many files takes long to add up its bytes.
            let is_measured = (queue.numbered + 1).is_power_of_two();
            let bytes_read = || if is_measured { self.started.scan.bytes_read().unwrap_or(0) } else { 0 };
            let before = bytes_read();
            let is_cut = queue.workers > 1 && count - index <= queue.workers * CUT_MORSELS_PER_WORKER;
            let scan = self.started.scan.clone();
            let morsels = if is_cut { scan.open_in_parts(index) } else { vec![scan.open(index)] };
            queue.morsel_bytes = queue.morsel_bytes.max(bytes_read().saturating_sub(before));
            for morsel in morsels {
                queue.ahead.push_back(Claim {
                    number: self.first_number + queue.numbered,
                    holds: holds.clone(),
                    morsel,
                });
                queue.numbered += 1;
            }
        }
        queue.claimed += 1;
        queue.ahead.pop_front()
    }

    /// Whether this many morsels may be open at once, and there is room for one more just now.
    fn has_room(&self, morsels: usize, queue: &Queue) -> bool {
        let bytes = queue.morsel_bytes * MEMORY_PER_MORSEL_BYTE;
        bytes * morsels as u64 <= self.pool.limit() && self.pool.has_room(bytes)
    }

    /// A number for rows that one worker hands to another, once that one claims no more morsels.
    pub fn number_extra(&self) -> u64 {
        let mut queue = self.queue.lock().unwrap();
        queue.numbered += 1;
        self.first_number + queue.numbered - 1
    }

    /// Notes that the morsel with this number turned out to lie past the end.
    pub(super) fn end_at(&self, number: u64) {
        let end = &mut self.queue.lock().unwrap().end;
        *end = Some(end.map_or(number, |end| end.min(number)));
    }

    pub(super) fn note_progress(&self, rows: f64) {
        if self.started.shows_progress {
            self.progress.advance(rows);
        }
    }

    /// Ends a scan whose morsels have all been read. Returns how many were read.
    pub fn finish(&self) -> Result<u64> {
        let queue = self.queue.lock().unwrap();
        if queue.pruned == 0 && self.started.scan.is_tentative() {
            self.started.scan.finish()?;
        }
        Ok(queue.end.map_or(queue.numbered, |end| end - self.first_number))
    }

    pub fn exchange(&self) -> Option<&'static str> {
        self.started.exchange
    }

    pub fn key_filter_kinds(&self) -> Vec<&'static str> {
        self.key_filters.iter().map(|(_, filter)| filter.kind()).collect()
    }

    /// `None` for the rows of an earlier pipeline.
    pub fn counts(&self) -> Option<MorselCounts> {
        let queue = self.queue.lock().unwrap();
        let mut counts = MorselCounts {
            summarized: queue.pruned - queue.counts.irrelevant,
            bytes_read: self.started.scan.bytes_read(),
            ..queue.counts
        };
        // A scan of unknown length opens morsels past its end, all in one class.
        let past_end = queue.end.map_or(0, |end| self.first_number + queue.numbered - end);
        *self.counter(Some(&vec![false; self.plan.conditions.len()]), &mut counts) -= past_end as usize;
        self.started.shows_progress.then_some(counts)
    }

    fn counter<'a>(&self, class: Option<&[bool]>, counts: &'a mut MorselCounts) -> &'a mut usize {
        let has_pushed_tests = !self.key_filters.is_empty() || self.plan.bounds().next().is_some();
        match class {
            None => &mut counts.irrelevant,
            Some(holds) if !has_pushed_tests && holds.iter().all(|&holds| holds) => &mut counts.relevant,
            Some(_) => &mut counts.possibly_relevant,
        }
    }

    fn is_summarized(&self, morsel: usize, holds: &[bool]) -> bool {
        let summarizer = self.plan.summarizer.get().filter(|_| holds.iter().all(|&holds| holds));
        summarizer.is_some_and(|summarizer| summarizer.take(&*self.started.scan, morsel))
    }

    /// `None` if no row of the morsel can pass, or else which conditions all its rows pass.
    fn classify(&self, morsel: usize) -> Option<Vec<bool>> {
        let scan = &self.started.scan;
        if scan.morsel_count().is_none() || scan.is_tentative() {
            return Some(vec![false; self.plan.conditions.len()]);
        }
        if self.key_filters.iter().any(|(column, filter)| filter.excludes(&scan.statistics(morsel, *column)))
            || self.plan.bounds().any(|(column, bound)| bound.excludes(&scan.statistics(morsel, column)))
        {
            return None;
        }
        let statistics =
            |id| self.plan.position(id).map_or(Statistics::UNKNOWN, |column| scan.statistics(morsel, column));
        let classes = self.plan.conditions.iter().map(|condition| relevance(&condition.expr, &statistics));
        classes
            .map(|class| (class != Relevance::Irrelevant).then_some(class == Relevance::Relevant))
            .collect()
    }
}
