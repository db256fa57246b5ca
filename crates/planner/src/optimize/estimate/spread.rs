//! How the values of one column are spread.
//!
//! Files seldom say how many distinct values a column has, so that number is kept as a range. A join settles
//! it: the two columns are taken to draw on one set of values, and each limits what that set can be.

use dunlin_expr::source::Estimate;
use dunlin_expr::{Expr, Operator};
use dunlin_vector::{DataType, Physical, Value};

use super::Profile;

/// A set of the scans and aggregates of a plan.
pub type Tables = u64;

/// An integer column with at least this many rows per value of its range is taken to have every value.
const MIN_ROWS_TO_FILL_RANGE: f64 = 2.0;

/// One whose range is within this factor of its row count is likely a key, or to repeat each value at most this
/// often. A higher factor trusts the other side of a join more.
const KEY_SLACK: f64 = 8.0;

#[derive(Clone, Copy)]
pub struct Spread {
    /// Bounds on the size of the set that values are drawn from. Filters on other columns do not shrink it.
    pub fewest: f64,
    pub most: f64,
    /// How many of those values are left, at most.
    pub distinct: f64,
    pub bounds: Option<(f64, f64)>,
    pub null_fraction: f64,
    /// The tables that hold this column, or one that a join has made equal to it.
    pub tables: Tables,
    /// Whether this is the only key of an aggregate, whose row count then rests on `most`.
    pub is_unique: bool,
    /// Whether a join's filter on this column can reach a scan.
    pub is_scanned: bool,
}

impl Spread {
    pub fn unknown(rows: f64) -> Self {
        let most = rows.max(1.0);
        Self {
            fewest: 1.0,
            most,
            distinct: most,
            bounds: None,
            null_fraction: 0.0,
            tables: 0,
            is_unique: false,
            is_scanned: false,
        }
    }

    fn exactly(values: f64) -> Self {
        Self { fewest: values.max(1.0), ..Self::unknown(values) }
    }

    pub fn counting_to(last: f64) -> Self {
        Self { bounds: Some((1.0, last.max(1.0))), ..Self::exactly(last) }
    }

    pub fn of_source(estimate: &Estimate, data_type: &DataType, rows: f64) -> Self {
        let bounds = estimate.bounds.as_ref().and_then(|(low, high)| number(low).zip(number(high)));
        let bounds = bounds.filter(|(low, high)| low <= high);
        let range =
            bounds.filter(|_| data_type.physical() == Physical::Integer).map(|(low, high)| high - low + 1.0);
        let spread = match (estimate.distinct, range) {
            (Some(distinct), _) => Self::exactly(distinct.min(range.unwrap_or(rows)).min(rows)),
            _ if *data_type == DataType::Boolean => Self::exactly(2.0),
            (_, Some(range)) if range * MIN_ROWS_TO_FILL_RANGE <= rows => Self::exactly(range),
            (_, Some(range)) if range <= rows * KEY_SLACK => {
                Self { fewest: (range.min(rows) / KEY_SLACK).max(1.0), ..Self::unknown(range.min(rows)) }
            }
            _ => Self::unknown(rows),
        };
        Self { bounds, null_fraction: estimate.null_fraction, ..spread }
    }

    /// The size of the set that columns which are compared for equality draw on.
    pub fn shared_values<'a>(columns: impl IntoIterator<Item = &'a Self, IntoIter: Clone>) -> f64 {
        let columns = columns.into_iter();
        let overlap = Self::overlap(columns.clone());
        let limits = |(fewest, most): (f64, f64), column: &Self| {
            let share = column.share_in_play(overlap, f64::INFINITY);
            (fewest.max(column.fewest * share), most.min(column.most * share))
        };
        let (fewest, most) = columns.fold((1.0, f64::INFINITY), limits);
        most.max(fewest)
    }

    pub fn overlap<'a>(columns: impl Iterator<Item = &'a Self>) -> Option<(f64, f64)> {
        columns.filter_map(|it| it.bounds).reduce(|a, b| (a.0.max(b.0), a.1.min(b.1)))
    }

    /// People filter a calendar to the years that they have data for. So if the values that are left in `rows` rows would
    /// fit in the range that the other columns have too, they are taken to lie there. The more they exceed it, the
    /// more evenly they are taken to be spread.
    pub fn share_in_play(&self, overlap: Option<(f64, f64)>, rows: f64) -> f64 {
        let share = self.bounds.zip(overlap).map(|(own, shared)| (shared.1 - shared.0) / (own.1 - own.0));
        let widened = |share: f64| share * (self.distinct.min(rows) / (self.most * share)).max(1.0).powi(2);
        share.filter(|&share| share > 0.0).map_or(1.0, |share| widened(share).min(1.0))
    }

    /// The spread of two columns once a join has made them equal.
    pub fn meet(&self, other: &Self) -> Self {
        let most = self.most.min(other.most);
        Self {
            fewest: self.fewest.max(other.fewest).min(most),
            most,
            distinct: self.distinct.min(other.distinct),
            bounds: self.bounds.or(other.bounds),
            null_fraction: 0.0,
            tables: self.tables | other.tables,
            is_unique: false,
            is_scanned: self.is_scanned || other.is_scanned,
        }
    }

    /// By how much to correct the row count of an aggregate, on learning that its key has only `values` values.
    pub fn correction(&self, values: f64) -> f64 {
        if self.is_unique { (values / self.most).min(1.0) } else { 1.0 }
    }

    /// Takes in another arm of a union.
    pub fn add(&mut self, other: &Self) {
        self.fewest = self.fewest.max(other.fewest);
        self.most += other.most;
        self.distinct += other.distinct;
        self.bounds =
            self.bounds.zip(other.bounds).map(|(own, other)| (own.0.min(other.0), own.1.max(other.1)));
    }

    /// Keeps a share of the values.
    pub fn shrink(&mut self, share: f64) {
        for count in [&mut self.fewest, &mut self.most, &mut self.distinct] {
            *count = (*count * share).max(1.0);
        }
    }
}

pub fn number(value: &Value) -> Option<f64> {
    value.as_integer().map(|integer| integer as f64).or(value.as_float()).filter(|number| number.is_finite())
}

impl Profile {
    pub fn spread(&self, expr: &Expr) -> Spread {
        let values = |expr: &Expr| self.spread(expr).distinct;
        match (&expr.operator, &expr.arguments[..]) {
            (Operator::Column(id), _) => {
                let spread = self.column(*id);
                Spread { distinct: spread.distinct.min(self.rows), ..spread }
            }
            (Operator::Literal(_), _) => Spread::exactly(1.0),
            (Operator::Cast, [input]) => Spread { bounds: None, is_scanned: false, ..self.spread(input) },
            _ if expr.data_type == DataType::Boolean => Spread::exactly(2.0),
            (Operator::Case, [branches @ .., otherwise]) => {
                let results = branches.iter().skip(1).step_by(2).chain([otherwise]);
                Spread::unknown(results.map(values).sum::<f64>().min(self.rows))
            }
            (_, arguments) => {
                Spread::unknown(arguments.iter().fold(1.0, |count, next| self.rows.min(count * values(next))))
            }
        }
    }
}
