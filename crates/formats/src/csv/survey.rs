//! Reads a file in order to learn its columns: a sample when it is opened, or all of it once a guess has failed.

use std::sync::Arc;

use dunlin_expr::io::File;
use dunlin_vector::{BATCH_ROWS, Cached, DataType, Error, Field, Pool, Result, Span, bail, error};

use super::column::Column;
use super::convert::{Fields, can_convert_to};
use super::evidence::{Evidence, Locale};
use super::layout::Layout;
use super::options::Options;
use super::rows::{ABSENT, Chunk, Rows, Table};
use crate::names::UniqueNames;
use crate::rejects::Rejects;
use crate::stream::{STEP_BYTES, Split, TextStream, count_lines};

/// A sample of very long rows stops here, short of its row count.
const MAX_SAMPLE_BYTES: u64 = 4 << 20;
/// A survey holds its worker for one chunk at a time, and later scans reuse the chunks as morsels.
const SURVEY_CHUNK_BYTES: usize = 1 << 20;

/// A file, and what its first lines settled for good.
pub struct Input {
    pub file: File,
    pub pool: Pool,
    pub table: Table,
    pub names: Vec<String>,
    declared: Vec<Option<DataType>>,
    /// Columns after these have no name in the header or the options. If they are empty too, they are only
    /// delimiters at the ends of lines.
    pub named_width: usize,
    /// Where the first row of data is.
    pub start: Split,
    pub is_seekable: bool,
    /// These three are only reported.
    pub skipped_lines: u64,
    pub has_header: bool,
    pub encoding: &'static str,
}

impl Input {
    /// Also gives the text from the first row of data on.
    pub async fn open(file: File, options: Options, pool: &Pool) -> Result<(Self, TextStream)> {
        let mut stream = TextStream::open(&file, options.compression, options.encoding, pool).await?;
        let name = file.name().to_owned();
        let layout = loop {
            match Layout::detect(&stream.pending, stream.is_drained, &options) {
                Some(layout) => break layout,
                None if stream.pending.len() > 2 * options.max_line_bytes => {
                    let error = error!(
                        Limit,
                        "{name}: no table starts within the first {} bytes",
                        stream.pending.len()
                    );
                    return Err(error
                        .with_hint("If its lines are that long, raise the read_csv option max_line_size."));
                }
                None => stream.fill(2 * stream.pending.len()).await?,
            }
        };
        let first_line = stream.pending.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let above_data = &stream.pending[..layout.data_start];
        if (layout.header.is_some() && first_line.contains(&0)) || std::str::from_utf8(above_data).is_err() {
            let error = error!(Format, "{name} is not a CSV file: it does not start with text");
            return Err(
                error.with_hint("If it is, name its encoding, as in read_csv(..., encoding = 'utf-16').")
            );
        }
        let skipped_lines = count_lines(&above_data[..layout.table_start]);
        stream.skip(layout.data_start);
        let names = column_names(&layout, &options).map_err(|error| error.within(&name))?;
        let declared = declared_types(&names, &options).map_err(|error| error.within(&name))?;
        let named_width = named_width(&layout, &names, &options);
        let table = Table { name, dialect: layout.dialect, width: layout.width, options };
        let input = Self {
            file,
            pool: pool.clone(),
            table,
            names,
            declared,
            named_width,
            start: stream.next,
            is_seekable: stream.is_seekable(),
            skipped_lines,
            has_header: layout.header.is_some(),
            encoding: stream.encoding().name(),
        };
        Ok((input, stream))
    }

    pub async fn stream(&self, file: &File) -> Result<TextStream> {
        let options = &self.table.options;
        let mut stream = TextStream::open(file, options.compression, options.encoding, &self.pool).await?;
        stream.skip_to(self.start.offset).await?;
        Ok(stream)
    }

    pub fn misfit(&self, index: usize, column: &Column, field: &[u8]) -> Error {
        /// Characters of a value that an error shows.
        const SHOWN_CHARACTERS: usize = 60;
        let value: String = self.table.dialect.text(field).chars().take(SHOWN_CHARACTERS).collect();
        let (name, data_type) = (&self.names[index], &column.data_type);
        error!(Conversion, "cannot read '{value}' in column \"{name}\" as {data_type}").with_hint(
            "Give the column another type, or pass nullstr, dateformat, timestampformat or decimal_separator to read_csv.",
        )
    }
}

/// Names are made distinct without regard to case, as SQL compares them.
fn column_names(layout: &Layout, options: &Options) -> Result<Vec<String>> {
    if let Some(columns) = &options.columns {
        return Ok(columns.iter().map(|field| field.name.clone()).collect());
    }
    if options.names.len().max(options.types_by_position.len()) > layout.width {
        bail!(Binding, "read_csv was given more names or types than the file's {} columns", layout.width);
    }
    let digits = (layout.width - 1).to_string().len();
    let mut names = UniqueNames::default();
    let name = |index: usize| {
        let given = options.names.get(index).or_else(|| layout.header.as_ref()?.get(index));
        match given.filter(|name| !name.is_empty()) {
            Some(name) => names.next(name),
            None => names.next(&format!("column{index:0digits$}")),
        }
    };
    Ok((0..layout.width).map(name).collect())
}

fn named_width(layout: &Layout, names: &[String], options: &Options) -> usize {
    let Some(header) = layout.header.as_ref().filter(|_| options.columns.is_none()) else {
        return layout.width;
    };
    let is_named = |&index: &usize| {
        index < options.names.len().max(options.types_by_position.len())
            || header.get(index).is_some_and(|name| !name.is_empty())
            || options.types_by_name.iter().any(|field| field.name.eq_ignore_ascii_case(&names[index]))
    };
    (0..layout.width).rfind(is_named).map_or(layout.width, |last| last + 1)
}

fn declared_types(names: &[String], options: &Options) -> Result<Vec<Option<DataType>>> {
    let mut types = vec![options.all_varchar.then_some(DataType::Varchar); names.len()];
    let of_columns = options.columns.iter().flatten().map(|field| &field.data_type);
    for (slot, data_type) in types.iter_mut().zip(of_columns.chain(&options.types_by_position)) {
        *slot = Some(data_type.clone());
    }
    for Field { name, data_type } in &options.types_by_name {
        let Some(index) = names.iter().position(|other| other.eq_ignore_ascii_case(name)) else {
            bail!(
                Binding,
                "read_csv was given a type for \"{name}\", but the columns are {}",
                names.join(", ")
            );
        };
        types[index] = Some(data_type.clone());
    }
    for (slot, _) in types.iter_mut().zip(names).filter(|(_, name)| options.as_text.contains(name)) {
        *slot = Some(DataType::Varchar);
    }
    if let Some(data_type) = types.iter().flatten().find(|data_type| !can_convert_to(data_type)) {
        bail!(Unsupported, "a CSV column cannot be read as {data_type}: read it as VARCHAR and cast it");
    }
    Ok(types)
}

pub struct Survey {
    pub columns: Vec<Column>,
    /// Exact if there are `splits`.
    pub rows: f64,
    /// If the whole file was read: where each chunk starts, and then where the last one ends.
    pub splits: Option<Arc<[Split]>>,
    /// The first rows, for the planner's estimates.
    pub sample: Cached<Chunk>,
    /// For each column, whether it is known to hold no value.
    pub is_void: Vec<bool>,
    pub rejects: Option<Arc<Rejects>>,
}

impl Survey {
    /// Reads `sample_rows` rows, and on for as long as some column is undecided.
    pub async fn take(input: &Input, mut stream: TextStream, sample_rows: u64) -> Result<Self> {
        let &Input { ref table, ref declared, named_width, .. } = input;
        let options = &table.options;
        let mut evidence = vec![Evidence::new(options); table.width];
        let mut watched: Vec<_> = (0..table.width)
            .filter(|&column| declared[column] != Some(DataType::Varchar) || column >= named_width)
            .collect();
        let (mut splits, mut rows, sample) = (vec![stream.next], 0, Cached::empty());
        let (mut skipped_any, mut width) = (false, named_width);
        loop {
            // The first chunk is what has been read already, so that a sample costs one request.
            let at_hand = if splits.len() == 1 { stream.pending.len().saturating_sub(1) } else { 0 };
            let target = options.morsel_bytes.min(if at_hand > 0 {
                at_hand.min(STEP_BYTES)
            } else {
                SURVEY_CHUNK_BYTES
            });
            let Some(chunk) = stream.cut(table, target).await?.map(Chunk::from) else { break };
            if splits.len() == 1 {
                sample.store(&input.pool, chunk.clone());
            }
            splits.push(stream.next);
            rows += observe(table, chunk, &watched, &mut evidence, &mut width)?;
            watched.retain(|&column| !evidence[column].is_text());
            let is_enough =
                rows >= sample_rows || (sample_rows < u64::MAX && stream.next.offset > MAX_SAMPLE_BYTES);
            // What is left of a small file costs less to read than to guess at.
            if is_enough && !(stream.is_drained && stream.pending.len() < target) {
                let (locale, before) = (Locale::of(&evidence, table.dialect.delimiter), watched.len());
                watched.retain(|&column| evidence[column].is_undecided(locale));
                skipped_any |= watched.len() < before;
                if watched.is_empty() {
                    break;
                }
            }
        }
        let locale = Locale::of(&evidence, table.dialect.delimiter);
        let column = |(evidence, declared): (&Evidence, &Option<DataType>)| {
            let (detected, spelling) = evidence.conclude(locale, options);
            Column { data_type: declared.clone().unwrap_or(detected), spelling, declared: declared.is_some() }
        };
        // An empty column has been watched to the end of the file.
        let columns = evidence[..width].iter().zip(declared).map(column).collect();
        let at_end = stream.is_drained && stream.pending.is_empty();
        let read = (stream.next.offset - input.start.offset) as f64;
        let scale = if at_end { 1.0 } else { (stream.estimated_len() - input.start.offset as f64) / read };
        Ok(Self {
            columns,
            rows: rows as f64 * scale,
            splits: (at_end && !skipped_any).then(|| splits.into()),
            sample,
            is_void: evidence
                .iter()
                .zip(declared)
                .map(|(seen, declared)| !seen.any_value && declared.is_none())
                .collect(),
            rejects: None,
        })
    }
}

/// Adds a chunk's values to the evidence of some columns, and counts its rows. `width` grows to take in
/// each column that has any text.
fn observe(
    table: &Table,
    chunk: Chunk,
    columns: &[usize],
    evidence: &mut [Evidence],
    width: &mut usize,
) -> Result<u64> {
    let (mut rows, mut count) = (Rows::new(chunk), 0);
    let (mut spans, mut scratch) = (Vec::new(), Vec::new());
    while rows.advance(table, BATCH_ROWS)? {
        count += rows.len() as u64;
        for &column in columns {
            rows.spans(column, None, &mut spans);
            let fields = Fields { table, text: &rows.chunk.text, spans: &spans };
            let is_filled = |&span: &Span| {
                span != ABSENT && !table.dialect.unquote(&fields.text[span.rows()]).0.trim_ascii().is_empty()
            };
            if column >= *width && spans.iter().any(is_filled) {
                *width = column + 1;
            }
            for value in spans.iter().filter_map(|&span| fields.value(span)) {
                if evidence[column].is_text() {
                    break;
                }
                evidence[column].observe(value, &table.options, &mut scratch);
            }
        }
    }
    Ok(count)
}
