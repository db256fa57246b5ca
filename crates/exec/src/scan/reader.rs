//! One worker's side of a scan: runs the filters in the order that has paid best so far, and reads each
//! column only at the rows that are left by the time it is needed.

use std::sync::Arc;

use dunlin_expr::program::Predicate;
use dunlin_expr::source::Morsel;
use dunlin_vector::{Batch, Result, Vector, gather};

use super::top_bound::BoundTest;
use super::{KeyFilter, Morsels, TopBound};
use crate::Context;

/// Windows between two looks at the filters' order.
const WINDOWS_PER_REVIEW: u32 = 8;
/// A join's filter that lets more than this share through costs more than it saves, and rests.
const MAX_USEFUL_PASS_RATE: f64 = 0.8;
/// Reviews that it rests for. It is then tried again, as another part of the data may differ.
const RESTING_REVIEWS: u32 = 32;
/// Under selective filters a window grows to this many batches, so that later operators get full ones.
const MAX_WINDOW_BATCHES: f64 = 8.0;

pub struct Reader {
    morsels: Arc<Morsels>,
    current: Option<Box<dyn Morsel>>,
    holds: Vec<bool>,
    tests: Vec<Test>,
    batch_rows: usize,
    window_rows: usize,
    windows: u32,
    overall: PassRate,
    counts: RowCounts,
    reported_rows: u64,
}

/// For `EXPLAIN ANALYZE`. A row counts for the first test that removes it.
#[derive(Clone, Copy, Default)]
pub struct RowCounts {
    pub scanned: u64,
    pub removed_by_conditions: u64,
    pub removed_by_join_keys: u64,
    pub removed_by_top_n: u64,
}

struct Test {
    kind: TestKind,
    pass_rate: PassRate,
    resting: u32,
}

enum TestKind {
    Condition(usize, Predicate),
    Keys(usize, Arc<KeyFilter>),
    Bound(usize, Arc<TopBound>, BoundTest),
}

#[derive(Default)]
struct PassRate {
    tested: f64,
    passed: f64,
}

impl PassRate {
    fn note(&mut self, tested: usize, passed: usize) {
        self.tested += tested as f64;
        self.passed += passed as f64;
    }

    fn get(&self) -> f64 {
        (self.passed + 1.0) / (self.tested + 2.0)
    }

    /// Halves the weight of the past.
    fn fade(&mut self) {
        self.tested /= 2.0;
        self.passed /= 2.0;
    }
}

impl Reader {
    pub fn new(morsels: Arc<Morsels>, context: &Context) -> Self {
        let conditions = morsels.plan.conditions.iter().enumerate();
        let conditions =
            conditions.map(|(index, condition)| TestKind::Condition(index, condition.predicate.clone()));
        let keys = morsels.key_filters.iter().map(|(column, filter)| TestKind::Keys(*column, filter.clone()));
        let bounds = morsels
            .plan
            .bounds()
            .map(|(column, bound)| TestKind::Bound(column, bound.clone(), BoundTest::default()));
        let tests = conditions
            .chain(keys)
            .chain(bounds)
            .map(|kind| Test { kind, pass_rate: PassRate::default(), resting: 0 })
            .collect();
        let mut reader = Self {
            morsels,
            current: None,
            holds: Vec::new(),
            tests,
            batch_rows: context.batch_rows,
            window_rows: context.batch_rows,
            windows: 0,
            overall: PassRate::default(),
            counts: RowCounts::default(),
            reported_rows: 0,
        };
        reader.order_tests();
        reader
    }

    pub fn morsels(&self) -> &Morsels {
        &self.morsels
    }

    pub fn counts(&self) -> RowCounts {
        self.counts
    }

    /// Moves to another morsel and gives its number.
    pub async fn next_morsel(&mut self) -> Result<Option<u64>> {
        self.current = None;
        self.report_progress();
        // Claims past the end are used up one by one, since an earlier one may still be in the queue.
        while let Some(claim) = self.morsels.claim() {
            self.current = claim.morsel.await?;
            if self.current.is_some() {
                self.holds = claim.holds;
                return Ok(Some(claim.number));
            }
            self.morsels.end_at(claim.number);
        }
        Ok(None)
    }

    /// What is left of the next window, which may be nothing, or `None` at the end of the morsel.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        let Some(morsel) = &mut self.current else { return Ok(None) };
        let Some(window) = morsel.advance(self.window_rows)? else { return Ok(None) };
        let plan = &self.morsels.plan;
        let columns = vec![Column::Unread; plan.columns.len()];
        let mut rows =
            Survivors { morsel: &mut **morsel, columns, window_rows: window.rows, selection: window.visible };
        for test in &mut self.tests {
            let tested = rows.len();
            let passing = match &mut test.kind {
                _ if tested == 0 => break,
                TestKind::Condition(index, _) if self.holds[*index] => continue,
                TestKind::Condition(index, predicate) => {
                    predicate.select(&rows.batch(&plan.conditions[*index].columns)?)?
                }
                TestKind::Keys(..) if test.resting > 0 => continue,
                TestKind::Keys(column, filter) => Some(filter.select(&rows.column(*column)?)),
                TestKind::Bound(column, bound, test) => match test.refresh(bound)? {
                    true => test.select(rows.column(*column)?)?,
                    false => continue,
                },
            };
            if let Some(passing) = passing.filter(|passing| passing.len() < tested) {
                rows.narrow(passing);
            }
            test.pass_rate.note(tested, rows.len());
            *match test.kind {
                TestKind::Condition(..) => &mut self.counts.removed_by_conditions,
                TestKind::Keys(..) => &mut self.counts.removed_by_join_keys,
                TestKind::Bound(..) => &mut self.counts.removed_by_top_n,
            } += (tested - rows.len()) as u64;
        }
        let batch = if rows.len() == 0 { Batch::default() } else { rows.batch(&plan.output)? };

        self.counts.scanned += window.rows as u64;
        self.overall.note(window.rows, batch.len);
        self.windows += 1;
        if self.windows % WINDOWS_PER_REVIEW == 1 {
            self.review();
        }
        Ok(Some(batch))
    }

    /// Not for each window, as all workers count in one place.
    fn report_progress(&mut self) {
        self.morsels.note_progress((self.counts.scanned - self.reported_rows) as f64);
        self.reported_rows = self.counts.scanned;
    }

    fn review(&mut self) {
        self.report_progress();
        self.order_tests();
        for test in &mut self.tests {
            if test.resting > 0 {
                test.resting -= 1;
            } else if matches!(test.kind, TestKind::Keys(..)) && test.pass_rate.get() > MAX_USEFUL_PASS_RATE {
                (test.resting, test.pass_rate) = (RESTING_REVIEWS, PassRate::default());
            }
            test.pass_rate.fade();
        }
        self.window_rows = self.batch_rows * self.overall.get().recip().min(MAX_WINDOW_BATCHES) as usize;
        self.overall.fade();
    }

    /// Cheapest per rejected row first. Conditions that can fail stay last, in their own order.
    fn order_tests(&mut self) {
        let rank = |test: &Test| {
            let cost = match &test.kind {
                TestKind::Condition(index, _) if self.morsels.plan.conditions[*index].can_fail => {
                    return f64::INFINITY;
                }
                TestKind::Condition(index, _) => self.morsels.plan.conditions[*index].cost,
                TestKind::Keys(_, filter) => filter.cost(),
                TestKind::Bound(..) => 1.0,
            };
            cost / (1.0 - test.pass_rate.get())
        };
        self.tests.sort_by(|left, right| rank(left).total_cmp(&rank(right)));
    }
}

/// The rows of a window that have passed every test so far, and the columns read for them.
struct Survivors<'a> {
    morsel: &'a mut dyn Morsel,
    columns: Vec<Column>,
    window_rows: usize,
    selection: Option<Vec<u32>>,
}

#[derive(Clone)]
enum Column {
    Unread,
    /// Every row of the window.
    Whole(Vector),
    /// The rows that were left when it was read, and which of those are left now.
    Selected(Vector, Option<Vec<u32>>),
}

impl Survivors<'_> {
    fn len(&self) -> usize {
        self.selection.as_ref().map_or(self.window_rows, Vec::len)
    }

    fn column(&mut self, index: usize) -> Result<Vector> {
        let selection = self.selection.as_deref();
        let vector = match std::mem::replace(&mut self.columns[index], Column::Unread) {
            Column::Unread => self.morsel.read(index, selection)?,
            Column::Whole(vector) => vector.select(selection),
            Column::Selected(vector, left) => vector.select(left.as_deref()),
        };
        self.columns[index] = match selection {
            None => Column::Whole(vector.clone()),
            Some(_) => Column::Selected(vector.clone(), None),
        };
        Ok(vector)
    }

    fn batch(&mut self, columns: &[usize]) -> Result<Batch> {
        Ok(Batch::new(columns.iter().map(|&index| self.column(index)).collect::<Result<_>>()?, self.len()))
    }

    /// Keeps `passing`, which counts among the rows that are left.
    fn narrow(&mut self, passing: Vec<u32>) {
        for column in &mut self.columns {
            if let Column::Selected(_, left) = column {
                *left = Some(left.as_ref().map_or_else(|| passing.clone(), |left| gather(left, &passing)));
            }
        }
        self.selection = Some(self.selection.as_ref().map(|rows| gather(rows, &passing)).unwrap_or(passing));
    }
}
