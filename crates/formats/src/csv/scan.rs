//! Cuts a file into morsels and reads them.
//!
//! A morsel of a plain file owns the records that start in its byte range. Since a line break may be
//! quoted, where its first record starts is a guess; it is right if the morsel before ends there.
//! Compressed and re-encoded files are cut in order instead, and only their fields are found in parallel.

use std::sync::{Arc, Mutex};

use dunlin_expr::io::File;
use dunlin_expr::source::{Morsel, Opening, Scan, Window};
use dunlin_vector::{Array, Error, Result, Span, Vector};

use super::convert::{Fields, Misfit};
use super::rejected::drop_misfits;
use super::rows::{Chunk, Rows, Table};
use super::source::CsvSource;
use crate::guess::Checks;
use crate::stream::{Relay, Taken};

/// Read past a morsel's range for the end of its last record. A longer one costs a survey.
const OVERLAP_BYTES: u64 = 32 << 10;
/// A guessed start must be followed by this many sound rows.
const TRIAL_ROWS: usize = 8;
/// Line starts that are tried, which bounds the work on a file that has no sound rows.
const TRIAL_STARTS: usize = 256;

pub struct CsvScan {
    source: Arc<CsvSource>,
    file: File,
    columns: Vec<usize>,
    checks: Checks,
    progress: Mutex<Progress>,
    relay: Relay,
}

#[derive(Default)]
struct Progress {
    rows: u64,
    /// For each morsel with a guessed start: where its records started and ended.
    extents: Vec<Option<(u64, u64)>>,
}

impl CsvScan {
    pub fn new(source: Arc<CsvSource>, columns: &[usize]) -> Self {
        Self {
            file: source.input.file.with_own_count(),
            checks: source.checks(columns),
            source,
            columns: columns.to_vec(),

            progress: Mutex::default(),
            relay: Relay::default(),
        }
    }

    fn table(&self) -> &Table {
        &self.source.input.table
    }

    fn morsel(self: Arc<Self>, chunk: Chunk, guessed: Option<(usize, u64)>) -> Option<Box<dyn Morsel>> {
        let checked = vec![None; self.columns.len()];
        Some(Box::new(CsvMorsel {
            scan: self,
            rows: Rows::new(chunk),
            guessed,
            row_count: 0,
            checked,
            spans: Vec::new(),
        }))
    }

    fn open_guessed(self: Arc<Self>, morsel: usize) -> Opening {
        let input = &self.source.input;
        let (size, step) = (input.file.size(), input.table.options.morsel_bytes as u64);
        let low = input.start.offset + morsel as u64 * step;
        let high = size.min(low + step);
        // The byte before tells whether a record starts at `low`.
        let base = low - u64::from(morsel > 0);
        let usual_row = (size as f64 / self.source.survey.rows.max(1.0)) as u64;
        let end = size.min(high + OVERLAP_BYTES + 4 * usual_row.min(step));
        let reading = self.file.read(base..end);
        Box::pin(async move {
            let mut chunk = Chunk {
                text: reading.await?,
                from: 0,
                to: (high - base) as usize,
                is_whole: end == size,
                line: None,
            };
            if morsel > 0 {
                chunk.from = guess_start(self.table(), &chunk).ok_or_else(|| self.source.disprove())?;
            }
            Ok(self.morsel(chunk, Some((morsel, base))))
        })
    }

    fn open_streamed(self: Arc<Self>, morsel: usize) -> Opening {
        let turn = self.relay.turn();
        Box::pin(async move {
            let (open, table) = (Box::pin(self.source.input.stream(&self.file)), self.table());
            Ok(match turn.take(morsel, open, table, table.options.morsel_bytes).await? {
                Taken::Text(text) => self.morsel(text.into(), None),
                Taken::End(count) => {
                    self.source.note_stream_morsels(count);
                    None
                }
                Taken::Nothing => None,
            })
        })
    }
}

impl Scan for CsvScan {
    fn morsel_count(&self) -> Option<usize> {
        let CsvSource { input, survey, .. } = &*self.source;
        let step = input.table.options.morsel_bytes as u64;
        match &survey.splits {
            _ if !input.is_seekable => self.checks.stream_morsels,
            Some(splits) => Some(splits.len() - 1),
            None => Some((input.file.size() - input.start.offset).div_ceil(step) as usize),
        }
    }

    fn open(self: Arc<Self>, morsel: usize) -> Opening {
        let CsvSource { input, survey, .. } = &*self.source;
        match (self.morsel_count(), &survey.splits) {
            (Some(count), _) if morsel >= count => Box::pin(std::future::ready(Ok(None))),
            _ if !input.is_seekable => self.open_streamed(morsel),
            (_, None) => self.open_guessed(morsel),
            (_, Some(splits)) => {
                let (reading, line) =
                    (self.file.read(splits[morsel].offset..splits[morsel + 1].offset), splits[morsel].line);
                Box::pin(async move {
                    let text = reading.await?;
                    Ok(self.morsel(
                        Chunk { from: 0, to: text.len(), text, is_whole: true, line: Some(line) },
                        None,
                    ))
                })
            }
        }
    }

    fn bytes_read(&self) -> Option<u64> {
        Some(self.file.bytes_read())
    }

    fn is_tentative(&self) -> bool {
        self.checks.is_tentative
    }

    fn finish(&self) -> Result<()> {
        let Progress { rows, extents } = &*self.progress.lock().unwrap();
        if !extents.windows(2).all(|pair| matches!(pair, [Some((_, end)), Some((start, _))] if end == start))
        {
            return Err(self.source.disprove());
        }
        self.source.confirm(*rows, &self.columns);
        Ok(())
    }
}

/// The first line start that sound rows follow. The chunk's first byte belongs to the morsel before.
fn guess_start(table: &Table, chunk: &Chunk) -> Option<usize> {
    let (text, overlap) = (&chunk.text, OVERLAP_BYTES as usize);
    let starts = memchr::memchr2_iter(b'\n', b'\r', text)
        .map(|end| end + 1)
        .chain(chunk.is_whole.then_some(text.len()));
    let is_sound = |&from: &usize| {
        // Rows near the end of a part are cut short, so only those that start in its first half are tried.
        let to = text.len().min(from + overlap).min(if chunk.is_whole {
            usize::MAX
        } else {
            (from + text.len()).div_ceil(2)
        });
        let (mut trial, mut seen) = (Rows::new(Chunk { from, to, ..chunk.clone() }), 0);
        while seen < TRIAL_ROWS {
            match trial.advance(table, TRIAL_ROWS) {
                Ok(true) => seen += trial.len(),
                Ok(false) => break,
                Err(_) => return false,
            }
        }
        true
    };
    starts.take(TRIAL_STARTS).find(is_sound)
}

struct CsvMorsel {
    scan: Arc<CsvScan>,
    rows: Rows,
    /// If the start is a guess: the morsel's number, and the offset in the file of its text.
    guessed: Option<(usize, u64)>,
    row_count: u64,
    /// The window's columns that were converted in order to check them.
    checked: Vec<Option<Array>>,
    spans: Vec<Span>,
}

impl CsvMorsel {
    fn convert(&mut self, column: usize, selection: Option<&[u32]>) -> Result<Array> {
        let column = self.scan.columns[column];
        self.rows.spans(column, selection, &mut self.spans);
        let fields = Fields { table: self.scan.table(), text: &self.rows.chunk.text, spans: &self.spans };
        fields
            .convert(&self.scan.source.survey.columns[column])
            .map_err(|Misfit(span)| self.misfit(column, span))
    }

    fn misfit(&self, index: usize, span: Span) -> Error {
        let source @ CsvSource { input, survey, .. } = &*self.scan.source;
        if survey.splits.is_none() {
            return source.disprove();
        }
        let error = input.misfit(index, &survey.columns[index], &self.rows.chunk.text[span.rows()]);
        self.rows.locate(&input.table, span.start as usize, error)
    }

    fn next_rows(&mut self, max_rows: usize) -> Result<bool> {
        let CsvSource { input, survey, .. } = &*self.scan.source;
        while self.rows.advance(&input.table, max_rows)? {
            if input.table.options.ignore_errors {
                drop_misfits(&mut self.rows, input, &survey.columns);
            }
            if self.rows.len() > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn record_progress(&mut self) {
        let mut progress = self.scan.progress.lock().unwrap();
        progress.rows += std::mem::take(&mut self.row_count);
        if let Some((morsel, base)) = self.guessed {
            let count = progress.extents.len().max(morsel + 1);
            progress.extents.resize(count, None);
            progress.extents[morsel] =
                Some((base + self.rows.chunk.from as u64, base + self.rows.position as u64));
        }
    }
}

impl Morsel for CsvMorsel {
    fn advance(&mut self, max_rows: usize) -> Result<Option<Window>> {
        match self.next_rows(max_rows) {
            Ok(true) => self.row_count += self.rows.len() as u64,
            Ok(false) => {
                self.record_progress();
                return Ok(None);
            }
            Err(_) if self.guessed.is_some() => return Err(self.scan.source.disprove()),
            Err(error) => return Err(error),
        }
        for index in 0..self.scan.checks.unconfirmed.len() {
            let column = self.scan.checks.unconfirmed[index];
            self.checked[column] = Some(self.convert(column, None)?);
        }
        Ok(Some(Window::full(self.rows.len())))
    }

    fn read(&mut self, column: usize, selection: Option<&[u32]>) -> Result<Vector> {
        match self.checked[column].take() {
            Some(array) => Ok(Vector::from(array).select(selection)),
            None => self.convert(column, selection).map(Vector::from),
        }
    }
}
