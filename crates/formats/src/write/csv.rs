//! CSV as DuckDB writes it: a field is quoted only where it would otherwise read as something else.

use std::sync::Arc;

use dunlin_expr::cast::cast;
use dunlin_expr::text::{TimestampFormat, append};
use dunlin_vector::{Array, Batch, DataType, Result, StringsBuilder, bail};
use wide::u8x16;

use super::text::{Lines, TextWriter};
use super::{NOT_IMPLEMENTED, Request, Writer, has_plain_text};
use crate::csv::UNUSED;

struct Csv {
    types: Vec<DataType>,
    delimiter: u8,
    quote: u8,
    escape: u8,
    null: Vec<u8>,
    line_end: &'static [u8],
    date_format: Option<TimestampFormat>,
    timestamp_format: Option<TimestampFormat>,
    escapes_formulas: bool,
    /// The bytes that a bare field cannot hold.
    is_special: [bool; 256],
}

pub fn writer(
    Request { fields, flavour, mut compression, options, pool }: Request,
) -> Result<Box<dyn Writer>> {
    let mut csv = Csv {
        types: fields.iter().map(|field| field.data_type.clone()).collect(),
        delimiter: match &*flavour {
            "tsv" | "tab" => b'\t',
            "psv" => b'|',
            _ => b',',
        },
        quote: b'"',
        escape: UNUSED,
        null: Vec::new(),
        line_end: b"\n",
        date_format: None,
        timestamp_format: None,
        escapes_formulas: false,
        is_special: [false; 256],
    };
    let mut has_header = true;
    for option in options {
        match option.name {
            "delim" | "sep" | "delimiter" | "separator" => csv.delimiter = option.character()?,
            "quote" => csv.quote = option.character()?,
            "escape" => csv.escape = option.character()?,
            "header" => has_header = option.flag()?,
            "nullstr" | "null" => csv.null = option.text()?.into(),
            "dateformat" | "date_format" => csv.date_format = Some(option.format()?),
            "timestampformat" | "timestamp_format" => csv.timestamp_format = Some(option.format()?),
            "compression" => compression = option.compression()?.unwrap_or(compression),
            "escape_formulas" => csv.escapes_formulas = option.flag()?,
            "new_line" => {
                csv.line_end = match option.text()? {
                    "\n" | "\\n" => b"\n",
                    "\r\n" | "\\r\\n" => b"\r\n",
                    _ => return option.refuse("'\\n' or '\\r\\n'"),
                }
            }
            _ => return option.unknown(NOT_IMPLEMENTED),
        }
    }
    if csv.escape == UNUSED {
        csv.escape = csv.quote;
    }
    if [csv.quote, csv.escape, UNUSED].contains(&csv.delimiter) {
        bail!(Binding, "the COPY option delim must be a character other than the quote and the escape");
    }
    for byte in [csv.delimiter, csv.quote, b'\n', b'\r'] {
        csv.is_special[usize::from(byte)] = true;
    }
    if csv.null.iter().any(|&byte| csv.is_special[usize::from(byte)]) {
        bail!(Binding, "the COPY option nullstr cannot hold the delimiter, the quote or a line break");
    }
    let mut head = Vec::new();
    for field in fields.iter().filter(|_| has_header) {
        csv.write_field(field.name.as_bytes(), true, &mut head)?;
        head.push(csv.delimiter);
    }
    if head.pop().is_some() {
        head.extend(csv.line_end);
    }
    Ok(TextWriter::boxed(Arc::new(csv), (head, b""), compression, pool))
}

impl Csv {
    fn format_of(&self, data_type: &DataType) -> Option<&TimestampFormat> {
        match data_type {
            DataType::Date => self.date_format.as_ref(),
            DataType::Timestamp | DataType::TimestampTz | DataType::TimestampNs => {
                self.timestamp_format.as_ref()
            }
            _ => None,
        }
    }

    fn texts(&self, array: &Array, data_type: &DataType) -> Result<Array> {
        let Some(format) = self.format_of(data_type) else {
            return match data_type {
                DataType::Json => Ok(array.clone()),
                _ => cast(array, data_type, &DataType::Varchar, false),
            };
        };
        let micros = match data_type {
            DataType::TimestampTz => array.clone(),
            _ => cast(array, data_type, &DataType::Timestamp, false)?,
        };
        let zone = if *data_type == DataType::TimestampTz { "UTC" } else { "" };
        let mut texts = StringsBuilder::with_capacity(array.len());
        for &micros in micros.integers().values::<i64>().iter() {
            texts.push_with(|out| format.write(out, micros, zone, 0));
        }
        Ok(Array::new(texts.finish(), array.validity.clone()))
    }

    /// Whether no value of the type can need quotes.
    fn is_always_bare(&self, data_type: &DataType) -> bool {
        has_plain_text(data_type)
            && self.format_of(data_type).is_none()
            && self.null.is_empty()
            && b",;|\t".contains(&self.delimiter)
            && self.quote == b'"'
    }

    fn has_special(&self, text: &[u8]) -> bool {
        let Some(last) = text.last_chunk::<16>() else {
            return text.iter().fold(false, |found, &byte| found | self.is_special[usize::from(byte)]);
        };
        let [delimiter, quote, line, back] = [self.delimiter, self.quote, b'\n', b'\r'].map(u8x16::splat);
        let specials = |chunk: &[u8; 16]| {
            let bytes = u8x16::from(*chunk);
            bytes.simd_eq(delimiter) | bytes.simd_eq(quote) | bytes.simd_eq(line) | bytes.simd_eq(back)
        };
        text.as_chunks().0.iter().fold(specials(last), |found, chunk| found | specials(chunk)).to_bitmask()
            != 0
    }

    fn write_field(&self, text: &[u8], is_text: bool, out: &mut Vec<u8>) -> Result<()> {
        let is_formula = self.escapes_formulas
            && is_text
            && matches!(text, [b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r', ..]);
        let is_unsafe = self.has_special(text);
        // Readers take these for padding or a comment.
        let is_fragile = matches!(text, [b' ' | b'#', ..] | [.., b' ']) || *text == *self.null;
        if !is_unsafe && !is_formula && (!is_fragile || self.quote == UNUSED) {
            append(out, text);
            return Ok(());
        }
        if self.quote == UNUSED {
            bail!(Conversion, "a value needs quotes, but the COPY option quote is empty");
        }
        out.push(self.quote);
        out.extend(is_formula.then_some(b'\''));
        let mut start = 0;
        for at in memchr::memchr2_iter(self.quote, self.escape, text) {
            append(out, &text[start..at]);
            out.push(self.escape);
            start = at;
        }
        append(out, &text[start..]);
        out.push(self.quote);
        Ok(())
    }
}

impl Lines for Csv {
    fn write(&self, batch: &Batch, _: bool, out: &mut Vec<u8>) -> Result<()> {
        let columns = batch.columns.iter().zip(&self.types).map(|(column, data_type)| {
            Ok((
                self.texts(&column.flat(), data_type)?,
                self.is_always_bare(data_type),
                !has_plain_text(data_type),
            ))
        });
        let columns: Vec<(Array, bool, bool)> = columns.collect::<Result<_>>()?;
        for row in 0..batch.len {
            for (texts, is_bare, is_text) in &columns {
                let strings = texts.strings();
                if !texts.is_valid(row) {
                    append(out, &self.null);
                } else if !is_bare {
                    self.write_field(strings.get(row), *is_text, out)?;
                } else {
                    append(out, strings.get(row));
                }
                out.push(self.delimiter);
            }
            out.pop();
            self.line_end.iter().for_each(|&byte| out.push(byte));
        }
        Ok(())
    }
}
