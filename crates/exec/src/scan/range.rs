//! An arithmetic series as a source.

use std::sync::Arc;

use dunlin_expr::source::{Estimate, Morsel, Opening, Scan, Source, Window};
use dunlin_vector::{Array, DataType, Field, Integers, Range, Result, Vector, bail};

/// A short series is still cut into about this many morsels, as each of its rows may lead to much work.
const MIN_MORSELS: u64 = 16;
const MIN_MORSEL_ROWS: u64 = 64;
const MAX_MORSEL_ROWS: u64 = 1 << 16;

pub struct RangeSource {
    fields: [Field; 1],
    series: Series,
}

#[derive(Clone, Copy)]
struct Series {
    start: i64,
    step: i64,
    len: u64,
}

impl Series {
    fn at(self, row: u64) -> i64 {
        self.start.wrapping_add(self.step.wrapping_mul(row as i64))
    }

    /// At most `len` rows, from `row` on.
    fn part(self, row: u64, len: u64) -> Self {
        Self { start: self.at(row), step: self.step, len: len.min(self.len - row) }
    }

    fn range(self) -> Range {
        let last = self.at(self.len.saturating_sub(1));
        Range::new(self.start.min(last), self.start.max(last))
    }

    fn morsel_rows(self) -> u64 {
        (self.len / MIN_MORSELS).clamp(MIN_MORSEL_ROWS, MAX_MORSEL_ROWS)
    }
}

impl RangeSource {
    /// The values from `start` towards `stop`, in a column called `name`.
    pub fn new(name: &str, start: i64, stop: i64, step: i64, includes_stop: bool) -> Result<Self> {
        if step == 0 {
            bail!(Binding, "the step of {name} cannot be 0");
        }
        let distance =
            (i128::from(stop) - i128::from(start)) * i128::from(step.signum()) + i128::from(includes_stop);
        let len = (distance.max(0) as u128).div_ceil(step.unsigned_abs().into());
        let max_len = u128::from(MAX_MORSEL_ROWS) * u128::from(u32::MAX);
        if len > max_len {
            bail!(Limit, "{name} would give {len} rows; the limit is {max_len}");
        }
        Ok(Self {
            fields: [Field::new(name, DataType::BigInt)],
            series: Series { start, step, len: len as u64 },
        })
    }
}

impl Source for RangeSource {
    fn name(&self) -> &str {
        &self.fields[0].name
    }

    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn estimated_rows(&self) -> f64 {
        self.series.len as f64
    }

    fn estimate(&self, _: usize) -> Estimate {
        let Range { min, max } = self.series.range();
        Estimate {
            bounds: Some((min.into(), max.into())),
            distinct: Some(self.estimated_rows()),
            null_fraction: 0.0,
        }
    }

    fn scan(self: Arc<Self>, _: &[usize]) -> Result<Arc<dyn Scan>> {
        Ok(Arc::new(self.series))
    }
}

impl Scan for Series {
    fn morsel_count(&self) -> Option<usize> {
        Some(self.len.div_ceil(self.morsel_rows()) as usize)
    }

    fn open(self: Arc<Self>, morsel: usize) -> Opening {
        let rest = self.part(morsel as u64 * self.morsel_rows(), self.morsel_rows());
        Box::pin(std::future::ready(Ok(Some(Box::new(SeriesMorsel { window: rest, rest }) as _))))
    }
}

struct SeriesMorsel {
    window: Series,
    rest: Series,
}

impl Morsel for SeriesMorsel {
    fn advance(&mut self, max_rows: usize) -> Result<Option<Window>> {
        self.window = self.rest.part(0, max_rows as u64);
        self.rest = self.rest.part(self.window.len, u64::MAX);
        Ok((self.window.len > 0).then(|| Window::full(self.window.len as usize)))
    }

    fn read(&mut self, _: usize, selection: Option<&[u32]>) -> Result<Vector> {
        let values: Vec<i64> = match selection {
            Some(rows) => rows.iter().map(|&row| self.window.at(row.into())).collect(),
            None => (0..self.window.len as u32).map(|row| self.window.at(row.into())).collect(),
        };
        Ok(Array::valid(Integers::with_range(values, self.window.range()).narrowed()).into())
    }
}
