//! Finds the table in a file's first lines: its dialect, its width, its header and where its data starts.

use super::dialect::Dialect;
use super::options::Options;
use super::trial::{Trial, next_line};

/// Tried after the comma, each winning a tie with those before: a comma is the likeliest to be mere text.
const OTHER_DELIMITERS: [u8; 3] = [b'|', b';', b'\t'];

pub struct Layout {
    pub dialect: Dialect,
    pub width: usize,
    pub header: Option<Vec<String>>,
    /// Where the header starts, or else the data.
    pub table_start: usize,
    /// Where the first row of data starts.
    pub data_start: usize,
}

impl Layout {
    /// `None` if more of the file is needed.
    pub fn detect(text: &[u8], is_last: bool, options: &Options) -> Option<Self> {
        let mut start = (0..options.skip.unwrap_or(0))
            .try_fold(0, |at, _| next_line(text, at))
            .or(is_last.then_some(text.len()))?;
        let mut delimiter = options.delimiter;
        // Excel's own hint.
        if let [b's', b'e', b'p', b'=', hinted @ 0..128, b'\r' | b'\n', ..] = text[start..] {
            delimiter = delimiter.or(Some(hinted));
            start = next_line(text, start)?;
        }
        let trial = |delimiter| Trial::best_quoting(text, start, is_last, delimiter, options);
        let mut chosen = trial(delimiter.unwrap_or(b','));
        if chosen.rows.len() < 2 && !is_last {
            return None;
        }
        if delimiter.is_none() {
            let seen = &text[start..chosen.rows.last().map_or(start, |row| row.end)];
            let others = OTHER_DELIMITERS
                .iter()
                .filter(|&&other| chosen.unclosed || memchr::memchr(other, seen).is_some());
            for other in others.map(|&other| trial(other)).collect::<Vec<_>>() {
                if other.splits_table(options) && other.beats(&chosen) {
                    chosen = other;
                }
            }
        }
        Some(chosen.into_layout(start, options))
    }
}

impl Trial<'_> {
    fn into_layout(mut self, start: usize, options: &Options) -> Layout {
        let declared_width = options.columns.as_ref().map(Vec::len);
        if self.rows.is_empty() {
            return Layout {
                dialect: self.dialect,
                width: declared_width.unwrap_or(1),
                header: None,
                table_start: start,
                data_start: start,
            };
        }
        let first = self.first_row(options);
        let table = &self.rows[first..];
        let mut after_delimiters = table.iter().flat_map(|row| &row.cells[1..]);
        self.dialect.spaced = table[0].cells.get(1).is_some_and(|cell| cell.len() > 1 && cell[0] == b' ')
            && after_delimiters
                .all(|cell| cell.first().is_none_or(|&byte| byte == b' ' || byte == self.dialect.quote))
            && options.delimiter.is_none();
        let has_header = options
            .header
            .unwrap_or_else(|| self.is_header(first).unwrap_or(true) || self.repeats_names(first, options));
        let mut names: Vec<_> =
            table[0].cells.iter().map(|cell| self.dialect.text(cell).trim().to_owned()).collect();
        if has_header && table.len() > 1 && self.lacks_row_name(first) {
            names.insert(0, String::new());
        } else if self.width > 1 && self.fits(first) {
            names.truncate(self.width);
        }
        while declared_width.is_some_and(|width| names.len() > width)
            && names.pop_if(|name| name.is_empty()).is_some()
        {}
        let widest = table.iter().map(|row| row.cells.len()).max().filter(|_| options.null_padding);
        let width = declared_width.or(widest).unwrap_or(names.len());
        // A header of another width than `columns` is left in, for the scan to report.
        let has_header = has_header && (options.null_padding || names.len() == width || names.len() == 1);
        let data_start = match has_header {
            true => table[0].end,
            false if first == 0 => start,
            false => table[0].start,
        };
        let table_start = data_start.min(table[0].start);
        Layout { dialect: self.dialect, width, header: has_header.then_some(names), table_start, data_start }
    }

    fn repeats_names(&self, row: usize, options: &Options) -> bool {
        let cells = self.rows[row].cells.iter().map(|cell| self.dialect.text(cell));
        options
            .columns
            .as_ref()
            .is_some_and(|columns| cells.eq(columns.iter().map(|field| field.name.as_str())))
    }
}
