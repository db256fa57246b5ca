//! The options of `read_csv`, under DuckDB's names. Each one overrides what would be detected.

use dunlin_expr::text::TimestampFormat;
use dunlin_vector::{DataType, Field, Result, TypedValue, Value, bail};
use encoding_rs::Encoding;

use super::dialect::UNUSED;
use crate::argument::{Argument, TypeParser};
use crate::format::Compression;
use crate::guess::AS_TEXT;

/// Bytes per morsel: enough to hide the cost of a read, few enough to share a small file among workers.
const MORSEL_BYTES: usize = 2 << 20;
const SAMPLE_ROWS: u64 = 2048;
/// Above the largest morsel, so that only a line can exceed it.
const MAX_LINE_BYTES: usize = 16 << 20;
/// Offsets into a morsel have 32 bits.
const MAX_SIZE_OPTION: i128 = 256 << 20;
const NOT_IMPLEMENTED: &str = "auto_type_candidates comment files_to_sniff force_not_null normalize_names \
    rejects_limit rejects_scan rejects_table strict_mode";

#[derive(Default)]
pub struct Options {
    pub delimiter: Option<u8>,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub header: Option<bool>,
    pub skip: Option<usize>,
    pub columns: Option<Vec<Field>>,
    pub names: Vec<String>,
    pub types_by_position: Vec<DataType>,
    pub types_by_name: Vec<Field>,
    pub null_strings: Option<Vec<String>>,
    pub date_format: Option<TimestampFormat>,
    pub timestamp_format: Option<TimestampFormat>,
    pub decimal: Option<u8>,
    pub thousands: Option<u8>,
    pub all_varchar: bool,
    pub null_padding: bool,
    pub ignore_errors: bool,
    pub keeps_quoted_nulls: bool,
    pub as_text: Vec<String>,
    pub encoding: Option<&'static Encoding>,
    pub compression: Option<Compression>,
    pub sample_rows: u64,
    pub morsel_bytes: usize,
    pub max_line_bytes: usize,
}

impl Options {
    pub fn parse(given: &[(String, TypedValue)], parse_type: TypeParser) -> Result<Self> {
        let mut options = Self {
            sample_rows: SAMPLE_ROWS,
            morsel_bytes: MORSEL_BYTES,
            max_line_bytes: MAX_LINE_BYTES,
            ..Self::default()
        };
        let mut detect = true;
        for option in given {
            let argument = Argument::new("read_csv", option);
            match argument.name.to_ascii_lowercase().as_str() {
                "auto_detect" => detect = argument.flag()?,
                other => options.set(other, argument, parse_type)?,
            }
        }
        if !detect {
            if options.columns.is_none() {
                bail!(Binding, "read_csv needs the columns option when auto_detect is false");
            }
            options.delimiter.get_or_insert(b',');
            options.escape = options.escape.or(Some(*options.quote.get_or_insert(b'"')));
            options.header.get_or_insert(false);
            options.skip.get_or_insert(0);
        }
        options.decimal =
            options.decimal.or(options.thousands.map(|mark| if mark == b'.' { b',' } else { b'.' }));
        if options.ignore_errors {
            // Which rows there are must not depend on what a query reads of them.
            options.sample_rows = u64::MAX;
        }
        options.check()?;
        Ok(options)
    }

    fn set(&mut self, name: &str, argument: Argument, parse_type: TypeParser) -> Result<()> {
        match name {
            "delim" | "sep" | "delimiter" | "separator" => self.delimiter = Some(argument.character()?),
            "quote" => self.quote = Some(argument.character()?),
            "escape" => self.escape = Some(argument.character()?),
            "header" => self.header = Some(argument.flag()?),
            "skip" => self.skip = Some(argument.number(0, u32::MAX.into())?),
            "columns" => self.columns = Some(argument.fields(parse_type)?),
            "names" | "column_names" => self.names = argument.texts()?,
            "types" | "dtypes" | "column_types" if matches!(argument.value, Value::Struct(_)) => {
                self.types_by_name = argument.fields(parse_type)?;
            }
            "types" | "dtypes" | "column_types" => {
                self.types_by_position =
                    argument.texts()?.iter().map(|name| parse_type(name)).collect::<Result<_>>()?;
            }
            "nullstr" | "null" => self.null_strings = Some(argument.texts()?),
            "dateformat" | "date_format" => self.date_format = Some(argument.format()?),
            "timestampformat" | "timestamp_format" => self.timestamp_format = Some(argument.format()?),
            "decimal_separator" => match argument.text()? {
                mark @ ("." | ",") => self.decimal = Some(mark.as_bytes()[0]),
                _ => return argument.refuse("'.' or ','"),
            },
            "thousands" => self.thousands = Some(argument.character()?),
            "all_varchar" => self.all_varchar = argument.flag()?,
            "null_padding" => self.null_padding = argument.flag()?,
            "encoding" => {
                let label = argument.text()?.to_ascii_lowercase().replace("latin-", "latin");
                let encoding = Encoding::for_label_no_replacement(label.as_bytes());
                self.encoding =
                    Some(encoding.map_or_else(|| argument.refuse("an encoding, such as 'latin-1'"), Ok)?);
            }
            "compression" => self.compression = argument.compression()?,
            "sample_size" => self.sample_rows = argument.sample_rows()?,
            "ignore_errors" | "store_rejects" => self.ignore_errors |= argument.flag()?,
            // Each of these ends a line anyway.
            "new_line" => match argument.text()? {
                "\n" | "\r" | "\r\n" | "\\n" | "\\r" | "\\r\\n" => {}
                _ => return argument.refuse("'\\n', '\\r' or '\\r\\n'"),
            },
            "parallel" => _ = argument.flag()?,
            "allow_quoted_nulls" => self.keeps_quoted_nulls = !argument.flag()?,
            AS_TEXT => self.as_text.push(argument.text()?.to_owned()),
            "buffer_size" => self.morsel_bytes = argument.number(1, MAX_SIZE_OPTION)?,
            "max_line_size" | "maximum_line_size" => {
                self.max_line_bytes = argument.number(1, MAX_SIZE_OPTION)?
            }
            _ => return argument.unknown(NOT_IMPLEMENTED),
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        if let Some(delimiter) = self.delimiter
            && [UNUSED, self.quote.unwrap_or(b'"'), self.escape.unwrap_or(UNUSED)].contains(&delimiter)
        {
            bail!(
                Binding,
                "the read_csv option delim must be a character other than the quote and the escape"
            );
        }
        if self.thousands.is_some() && self.thousands == self.decimal {
            bail!(Binding, "the read_csv options thousands and decimal_separator must differ");
        }
        let typed = !self.types_by_name.is_empty() || !self.types_by_position.is_empty();
        if self.columns.is_some() && (typed || !self.names.is_empty()) {
            bail!(Binding, "the read_csv option columns cannot be combined with names or types");
        }
        Ok(())
    }
}
