//! What the planner and the executor need from a file, a table or a table function.
//!
//! A [`Source`] starts a [`Scan`] of some columns; a scan is cut into [`Morsel`]s, which workers read side
//! by side, one window of rows at a time. Filters, their order and pruning belong to the executor: it
//! reads the filtered columns of a window first, and the others only at the rows that remain.

use std::sync::Arc;

use dunlin_vector::{Field, Result, Value, Vector};

use crate::Expr;
use crate::io::BoxFuture;

/// Rows with a fixed schema. Columns are named by their index in [`Source::fields`].
pub trait Source: std::any::Any + Send + Sync {
    /// What `EXPLAIN` calls it.
    fn name(&self) -> &str;

    fn fields(&self) -> &[Field];

    fn estimated_rows(&self) -> f64;

    fn estimate(&self, _column: usize) -> Estimate {
        Estimate::default()
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Arc<dyn Scan>>;

    /// For `EXPLAIN`, if there is a choice: each place that these columns would come from, and which of them.
    fn access(&self, _columns: &[usize]) -> Vec<(&'static str, Vec<String>)> {
        Vec::new()
    }

    /// What to bind in place of this source, once a scan has found that its guesses were wrong.
    fn revised(&self) -> Option<Arc<dyn Source>> {
        None
    }
}

/// Guides the planner's costs. It may be wrong, so no answer may depend on it.
#[derive(Clone, Debug, Default)]
pub struct Estimate {
    pub bounds: Option<(Value, Value)>,
    pub distinct: Option<f64>,
    pub null_fraction: f64,
}

/// A morsel whose reads are under way. It gives `None` past the end of the scan.
pub type Opening = BoxFuture<'static, Result<Option<Box<dyn Morsel>>>>;

/// One pass over some columns. Here and in [`Morsel`], a column is an index into those that were asked for.
pub trait Scan: Send + Sync {
    /// `None` where only reading can tell, as in a compressed stream. Morsels are numbered in row order.
    fn morsel_count(&self) -> Option<usize>;

    fn statistics(&self, _morsel: usize, _column: usize) -> Statistics {
        Statistics::UNKNOWN
    }

    /// Exact figures for one column of the rows that a morsel gives, or with no column, for the rows alone.
    fn summary(&self, _morsel: usize, _column: Option<usize>) -> Option<Summary> {
        None
    }

    /// Lets morsels leave out rows that fail `condition`, which is of this column alone, and can neither fail
    /// nor vary. Calls come before the first `open`. The rows that are given are still tested.
    fn restrict(&self, _column: usize, _condition: &Expr) {}

    /// Starts the morsel's reads at once, so that calling this early reads ahead.
    ///
    /// Calls come in ascending order, skipping pruned morsels; the futures are polled on any worker.
    fn open(self: Arc<Self>, morsel: usize) -> Opening;

    /// In place of `open`: the morsel as several smaller ones, in order, where cutting it costs little.
    fn open_in_parts(self: Arc<Self>, morsel: usize) -> Vec<Opening> {
        vec![self.open(morsel)]
    }

    /// Whether the rows rest on guesses, such as CSV types from a sample, that only a full pass confirms.
    ///
    /// Before any result or error of a statement with a tentative scan is released, some scan of the same
    /// columns has had every morsel advanced to its end, perhaps with no `read`, and been finished.
    /// A morsel or `finish` that disproves a guess fails with `Rebind`, after arranging for [`Source::revised`].
    fn is_tentative(&self) -> bool {
        false
    }

    /// The bytes that this scan has asked of its file so far, for `EXPLAIN ANALYZE`.
    fn bytes_read(&self) -> Option<u64> {
        None
    }

    /// Called once every morsel of a tentative scan has been advanced to its end.
    fn finish(&self) -> Result<()> {
        Ok(())
    }
}

pub trait Morsel: Send {
    /// Moves to the next window, of at most `max_rows` rows. Gives `None` at the end.
    fn advance(&mut self, max_rows: usize) -> Result<Option<Window>>;

    /// A column of the current window, at the selected rows (ascending, never empty) or at all of them.
    /// Each column is read at most once per window, in any order, and may be left unread.
    fn read(&mut self, column: usize, selection: Option<&[u32]>) -> Result<Vector>;
}

pub struct Window {
    pub rows: usize,
    /// The rows that exist for this scan, where some do not, as after a delete.
    pub visible: Option<Vec<u32>>,
}

impl Window {
    pub fn full(rows: usize) -> Self {
        Self { rows, visible: None }
    }
}

/// What an aggregate can take in place of a morsel's rows. Each figure is `None` where it is not known.
#[derive(Default)]
pub struct Summary {
    /// The values that are not NULL.
    pub count: usize,
    pub extremes: Option<(Value, Value)>,
    pub sum: Option<Value>,
}

/// What is certain about one column of a morsel. Rows are skipped, or go untested, on the strength of it.
#[derive(Clone, Debug)]
pub struct Statistics {
    /// No value that is not NULL lies outside these, in SQL's order: where NaN may occur, the upper one is NaN.
    pub bounds: Option<(Value, Value)>,
    pub may_have_nulls: bool,
    pub may_have_values: bool,
}

impl Statistics {
    pub const UNKNOWN: Self = Self { bounds: None, may_have_nulls: true, may_have_values: true };
}
