//! Cuts a file into morsels and reads them.
//!
//! A morsel of plain JSON Lines owns the lines that start in its byte range. No string holds a line break, so if
//! every morsel is whole records, all were cut rightly. Any other file is cut in order, and parsed in parallel.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use dunlin_expr::io::File;
use dunlin_expr::json::{Kind, Reader, kind_of};
use dunlin_expr::source::{Morsel, Opening, Scan, Source, Window};
use dunlin_vector::{Array, Error, Result, Span, Vector, error};

use super::convert::{Converter, repeated_key};
use super::records::{Fault, Records};
use super::source::JsonSource;
use crate::guess::Checks;
use crate::stream::{Relay, Taken, Text};

/// Read past a morsel's range for the end of its last line. A longer one costs another read.
const OVERLAP_BYTES: u64 = 32 << 10;
/// A window has fewer rows where it would have more values than this.
const MAX_WINDOW_VALUES: usize = 1 << 18;
/// Charged for each byte of a window's text: a short value takes several times its length in an array.
const EXPANSION: usize = 4;

pub struct JsonScan {
    source: Arc<JsonSource>,
    file: File,
    columns: Vec<usize>,
    /// For each column of the source, where it is among `columns`.
    positions: Vec<Option<usize>>,
    checks: Checks,
    rows: AtomicU64,
    relay: Relay,
}

impl JsonScan {
    pub fn new(source: Arc<JsonSource>, columns: &[usize]) -> Self {
        let mut positions = vec![None; source.fields().len()];
        columns.iter().enumerate().for_each(|(position, &column)| positions[column] = Some(position));
        Self {
            file: source.input.file.with_own_count(),
            checks: source.checks(columns),
            source,
            columns: columns.to_vec(),
            positions,
            rows: 0.into(),
            relay: Relay::default(),
        }
    }

    /// `line` is `None` where lines have not been counted.
    fn morsel(self: Arc<Self>, records: Records, line: Option<u64>) -> Result<Option<Box<dyn Morsel>>> {
        let checked = vec![None; self.columns.len()];
        let morsel =
            JsonMorsel { scan: self, records, line, values: Vec::new(), rows: 0, length: 0, checked };
        morsel.records.check_encoding().map_err(|fault| morsel.failure(fault))?;
        Ok(Some(Box::new(morsel)))
    }

    fn open_lines(self: Arc<Self>, morsel: usize) -> Opening {
        let input = &self.source.input;
        let (size, step) = (input.file.size(), input.options.morsel_bytes as u64);
        let low = input.start.offset + morsel as u64 * step;
        // The byte before a range tells whether a line starts it.
        let (base, high) = (low - u64::from(morsel > 0), size.min(low + step));
        let mut end =
            size.min(high + OVERLAP_BYTES + 4 * step.min(size / self.source.survey.rows.max(1.0) as u64));
        let mut reading = self.file.read(base..end);
        Box::pin(async move {
            let input = &self.source.input;
            let lines = loop {
                let (text, last) = (reading.await?, (high - base) as usize - 1);
                let from =
                    if morsel == 0 { Some(0) } else { memchr::memchr(b'\n', &text[..last]).map(|at| at + 1) };
                let to = memchr::memchr(b'\n', &text[last..]).map(|at| last + at + 1);
                match (from, to.or((end == size).then_some(text.len()))) {
                    (None, _) => break text.slice(0..0),
                    (Some(from), Some(to)) => break text.slice(from..to),
                    _ if text.len() > input.options.max_record_bytes => return Err(self.source.disprove()),
                    _ => end = size.min(end + (end - base)),
                }
                reading = self.file.read(base..end);
            };
            let records = Records::new(lines, input.layout, false, false);
            self.morsel(records, None)
        })
    }

    fn open_streamed(self: Arc<Self>, morsel: usize) -> Opening {
        let turn = self.relay.turn();
        Box::pin(async move {
            let input = &*self.source.input;
            match turn
                .take(morsel, Box::pin(input.stream(&self.file)), input, input.options.morsel_bytes)
                .await
            {
                Ok(Taken::Text(text)) => {
                    let (line, records) = (text.start.line, input.records(text));
                    return self.morsel(records, Some(line));
                }
                Ok(Taken::End(count)) => self.source.note_stream_morsels(count),
                Ok(Taken::Nothing) => {}
                Err(error) => return Err(error),
            }
            Ok(None)
        })
    }
}

impl Scan for JsonScan {
    fn morsel_count(&self) -> Option<usize> {
        let JsonSource { input, survey, .. } = &*self.source;
        match &survey.splits {
            Some(splits) if input.is_seekable => Some(splits.len() - 1),
            None if input.is_seekable && survey.is_in_lines => {
                Some((input.file.size() - input.start.offset).div_ceil(input.options.morsel_bytes as u64)
                    as usize)
            }
            _ => self.checks.stream_morsels,
        }
    }

    fn open(self: Arc<Self>, morsel: usize) -> Opening {
        let JsonSource { input, survey, .. } = &*self.source;
        match &survey.splits {
            _ if self.morsel_count().is_some_and(|count| morsel >= count) => {
                Box::pin(std::future::ready(Ok(None)))
            }
            Some(splits) if input.is_seekable => {
                let (start, is_last) = (splits[morsel], morsel + 2 == splits.len());
                let reading = self.file.read(start.offset..splits[morsel + 1].offset);
                Box::pin(async move {
                    let records = self.source.input.records(Text { bytes: reading.await?, start, is_last });
                    self.morsel(records, Some(start.line))
                })
            }
            None if input.is_seekable && survey.is_in_lines => self.open_lines(morsel),
            _ => self.open_streamed(morsel),
        }
    }

    fn bytes_read(&self) -> Option<u64> {
        Some(self.file.bytes_read())
    }

    fn is_tentative(&self) -> bool {
        self.checks.is_tentative
    }

    fn finish(&self) -> Result<()> {
        self.source.confirm(self.rows.load(Relaxed), &self.columns);
        Ok(())
    }
}

struct JsonMorsel {
    scan: Arc<JsonScan>,
    records: Records,
    line: Option<u64>,
    /// The window's values, row after row. That of a missing key is empty.
    values: Vec<Span>,
    rows: usize,
    /// Of the window's text.
    length: usize,
    /// The window's columns that were converted in order to check them.
    checked: Vec<Option<Array>>,
}

impl JsonMorsel {
    /// Where anything was guessed, the survey that follows finds what is really wrong, and the first place of it.
    fn failure(&self, fault: Fault) -> Error {
        let source = &self.scan.source;
        match self.line.filter(|_| source.survey.splits.is_some()) {
            Some(line) => self.records.locate(fault, source.name(), line),
            None => source.disprove(),
        }
    }

    fn find_values(&mut self, max_rows: usize) -> Result<usize, Fault> {
        let (scan, values) = (&*self.scan, &mut self.values);
        let (width, base) = (scan.columns.len(), self.records.text.as_ptr().addr());
        let span =
            |value: &[u8]| Span { start: (value.as_ptr().addr() - base) as u32, len: value.len() as u32 };
        let (object, is_declared) = (scan.source.columns(), scan.source.input.options.columns.is_some());
        let mut complaint = None;
        values.clear();
        let read = |reader: &mut Reader| {
            let row = values.len();
            values.resize(row + width, Span::default());
            let Some(object) = object.filter(|_| reader.eat(b'{')) else {
                let value = reader.value()?;
                if object.is_none() {
                    values[row..].fill(span(value));
                } else if kind_of(value) != Kind::Null {
                    complaint = Some(error!(Format, "a record is not an object"));
                    return None;
                }
                return Some(());
            };
            let (mut expected, mut is_first) = (0, true);
            while let Some(key) = reader.next_member(std::mem::take(&mut is_first))? {
                let (column, value) = (object.position(key, expected), reader.value()?);
                let Some(column) = column else {
                    is_declared.then_some(())?;
                    continue;
                };
                expected = column + 1;
                if let Some(position) = scan.positions[column]
                    && std::mem::replace(&mut values[row + position], span(value)).len > 0
                {
                    complaint = Some(repeated_key(key));
                    return None;
                }
            }
            Some(())
        };
        let rows = self.records.read(max_rows.min(MAX_WINDOW_VALUES / width.max(1)).max(1), read);
        self.records.rejected.clear();
        rows.map_err(|fault| Fault { error: complaint.unwrap_or(fault.error), ..fault })
    }

    fn convert(&self, position: usize, selection: Option<&[u32]>) -> Result<Array> {
        let JsonScan { source, columns, positions, .. } = &*self.scan;
        let _charge = source.input.pool.reserve(self.length.saturating_mul(EXPANSION))?;
        let (column, text) = (columns[position], &self.records.text);
        let position = positions[column].unwrap_or(position);
        let value = |row: usize| &text[self.values[row * columns.len() + position].rows()];
        let values: Vec<&[u8]> = match selection {
            Some(rows) => rows.iter().map(|&row| value(row as usize)).collect(),
            None => (0..self.rows).map(value).collect(),
        };
        Converter { text }.convert(&values, source.shape(column)).map_err(|Fault { at, error }| {
            let name = &source.fields()[column].name;
            self.failure(Fault { at, error: error.within(format_args!("column \"{name}\"")) })
        })
    }
}

impl Morsel for JsonMorsel {
    fn advance(&mut self, max_rows: usize) -> Result<Option<Window>> {
        let start = self.records.position;
        self.rows = self.find_values(max_rows).map_err(|fault| self.failure(fault))?;
        if self.rows == 0 {
            return Ok(None);
        }
        self.length = self.records.position - start;
        self.scan.rows.fetch_add(self.rows as u64, Relaxed);
        for &position in &self.scan.checks.unconfirmed {
            self.checked[position] = Some(self.convert(position, None)?);
        }
        Ok(Some(Window::full(self.rows)))
    }

    fn read(&mut self, column: usize, selection: Option<&[u32]>) -> Result<Vector> {
        match self.checked[column].take() {
            Some(array) => Ok(Vector::from(array).select(selection)),
            None => self.convert(column, selection).map(Vector::from),
        }
    }
}
