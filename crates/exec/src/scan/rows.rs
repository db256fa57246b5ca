//! Scans over rows that are already in memory, or that an operator makes when a morsel is opened.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use dunlin_expr::io::BoxFuture;
use dunlin_expr::source::{Morsel, Opening, Scan, Source, Window};
use dunlin_vector::{Batch, Buffer, Field, Result, Vector, gather};

use crate::pipeline::Started;

/// The rows of a batch, or those that `order` picks, which are gathered only when a column is read.
#[derive(Clone)]
pub struct Rows {
    pub batch: Batch,
    pub order: Option<Buffer<u32>>,
}

impl Rows {
    fn len(&self) -> usize {
        self.order.as_ref().map_or(self.batch.len, |order| order.len())
    }
}

impl From<Batch> for Rows {
    fn from(batch: Batch) -> Self {
        Self { batch, order: None }
    }
}

type Open = dyn Fn(usize) -> BoxFuture<'static, Result<Vec<Rows>>> + Send + Sync;

/// A scan of `count` morsels, which hold about `rows` rows in all and are made by `open`.
pub fn lazy_scan(count: usize, rows: usize, open: Box<Open>) -> Started {
    Started {
        scan: Arc::new(LazyScan { count, open }),
        rows: rows as f64,
        cost_per_row: 1.0,
        shows_progress: false,
        exchange: None,
    }
}

/// A scan of `batches` in order, cut or joined into morsels of about `morsel_rows` rows.
pub fn rows_scan(batches: &[Batch], morsel_rows: usize) -> Started {
    let mut morsels: Vec<Vec<Rows>> = Vec::new();
    let mut room = 0_usize;
    for chunk in batches.iter().flat_map(|batch| batch.chunks(morsel_rows)) {
        if room == 0 {
            morsels.push(Vec::new());
            room = morsel_rows;
        }
        room = room.saturating_sub(chunk.len);
        morsels.last_mut().expect("one was just added").push(chunk.into());
    }
    let rows = batches.iter().map(|batch| batch.len).sum();
    lazy_scan(
        morsels.len(),
        rows,
        Box::new(move |index| Box::pin(std::future::ready(Ok(morsels[index].clone())))),
    )
}

struct LazyScan {
    count: usize,
    open: Box<Open>,
}

impl Scan for LazyScan {
    fn morsel_count(&self) -> Option<usize> {
        Some(self.count)
    }

    fn open(self: Arc<Self>, morsel: usize) -> Opening {
        // Nothing is made ahead of time: the work belongs to the worker that claims the morsel.
        Box::pin(async move {
            Ok(Some(Box::new(RowsMorsel { parts: (self.open)(morsel).await?.into(), window: 0..0 }) as _))
        })
    }
}

struct RowsMorsel {
    parts: VecDeque<Rows>,
    /// Within the first part.
    window: Range<usize>,
}

impl Morsel for RowsMorsel {
    fn advance(&mut self, max_rows: usize) -> Result<Option<Window>> {
        while let Some(part) = self.parts.front() {
            self.window = self.window.end..part.len().min(self.window.end + max_rows);
            if !self.window.is_empty() {
                return Ok(Some(Window::full(self.window.len())));
            }
            self.parts.pop_front();
            self.window = 0..0;
        }
        Ok(None)
    }

    fn read(&mut self, column: usize, selection: Option<&[u32]>) -> Result<Vector> {
        let Rows { batch, order } = &self.parts[0];
        let (column, window) = (&batch.columns[column], self.window.clone());
        Ok(match (order, selection) {
            (None, _) => column.slice(window).select(selection),
            (Some(order), None) => column.gather(&order[window]),
            (Some(order), Some(selection)) => column.gather(&gather(&order[window], selection)),
        })
    }
}

/// Fixed rows as a source: VALUES, or a system table.
pub struct RowsSource {
    pub name: String,
    pub fields: Vec<Field>,
    pub rows: Batch,
}

impl Source for RowsSource {
    fn name(&self) -> &str {
        &self.name
    }

    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn estimated_rows(&self) -> f64 {
        self.rows.len as f64
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Arc<dyn Scan>> {
        let columns = columns.iter().map(|&column| self.rows.columns[column].clone()).collect();
        Ok(rows_scan(&[Batch::new(columns, self.rows.len)], dunlin_vector::BATCH_ROWS).scan)
    }
}
