//! Turns one column's fields into an array.

use dunlin_expr::text;
use dunlin_vector::{
    Array, Buffer, DataType, Integer, Integers, Physical, Span, Strings, StringsBuilder, View,
};

use super::column::{Column, is_missing_word};
use super::dates::{quick_date, quick_timestamp};
use super::numbers::{quick_double, quick_integer};
use super::rows::{ABSENT, Table};

/// The fields of one column in one window.
pub struct Fields<'a> {
    pub table: &'a Table,
    pub text: &'a Buffer<u8>,
    pub spans: &'a [Span],
}

/// A field that does not fit its column.
pub struct Misfit(pub Span);

impl<'a> Fields<'a> {
    /// A field without its quotes and whether it had any, or `None` for NULL.
    #[inline(always)]
    fn content(&self, span: Span) -> Option<(&'a [u8], bool)> {
        if span == ABSENT {
            return None;
        }
        let (content, quoted) = self.table.dialect.unquote(&self.text[span.rows()]);
        let is_null = match &self.table.options.null_strings {
            None => content.is_empty(),
            Some(nulls) => nulls.iter().any(|null| null.as_bytes() == content),
        };
        (!is_null || (quoted && self.table.options.keeps_quoted_nulls)).then_some((content, quoted))
    }

    /// The text of a number, date or the like, or `None` for NULL.
    pub fn value(&self, span: Span) -> Option<&'a [u8]> {
        let value = self.content(span)?.0.trim_ascii();
        let is_null =
            if self.table.options.null_strings.is_some() { value.is_empty() } else { is_missing_word(value) };
        (!is_null).then_some(value)
    }

    pub fn convert(&self, column: &Column) -> Result<Array, Misfit> {
        let (bytes, options, scratch) = (&**self.text, &self.table.options, &mut Vec::new());
        let mut integer = |value: &[u8]| column.integer(value, options, scratch);
        let mut narrow = |value: &[u8]| integer(value).map(|value| value as i64);
        // The quick readers know nothing of formats, or of a `nullstr` such as -999.
        let plain = !column.spelling.formatted
            && options.null_strings.iter().flatten().all(|null| !null.contains(|c: char| c.is_ascii_digit()));
        Ok(match &column.data_type {
            DataType::Varchar => self.strings(),
            DataType::BigInt if plain => {
                integers(self.parse(|span| quick_integer(bytes, self.bare(bytes, span)), &mut narrow)?)
            }
            DataType::Integer if plain => {
                let quick = |span| {
                    quick_integer(bytes, self.bare(bytes, span)).filter(|&value| i32::try_from(value).is_ok())
                };
                integers(self.parse(quick, &mut narrow)?)
            }
            DataType::Date if plain && options.date_format.is_none() => {
                integers(self.parse(|span| quick_date(bytes.get(self.bare(bytes, span))?), &mut narrow)?)
            }
            DataType::Timestamp | DataType::TimestampTz if plain && options.timestamp_format.is_none() => {
                let suffix = (column.data_type == DataType::TimestampTz).then_some(b'Z');
                let quick = |span| quick_timestamp(bytes.get(self.bare(bytes, span))?, suffix);
                integers(self.parse(quick, &mut narrow)?)
            }
            DataType::Double | DataType::Float => {
                let (decimal, plain) =
                    (column.spelling.numbers.decimal, plain && column.data_type == DataType::Double);
                let quick = |span| quick_double(bytes, self.bare(bytes, span), decimal).filter(|_| plain);
                let (values, validity) = self.parse(quick, &mut |value| column.float(value, scratch))?;
                Array::new(Buffer::from(values), validity)
            }
            DataType::Interval => {
                let (values, validity) = self.parse(|_| None, &mut text::parse_interval)?;
                Array::new(Buffer::from(values), validity)
            }
            DataType::Blob => {
                let mut blobs = StringsBuilder::with_capacity(self.spans.len());
                let texts = self.strings();
                for (escaped, span) in texts.strings().iter().zip(self.spans) {
                    blobs.push_with(|out| text::parse_blob(escaped, out)).ok_or(Misfit(*span))?;
                }
                Array::new(blobs.finish(), texts.validity)
            }
            _ => integers(self.parse(|_| None, &mut integer)?),
        })
    }

    /// A field's range, less its quotes if it has them.
    #[inline(always)]
    fn bare(&self, bytes: &[u8], span: Span) -> std::ops::Range<usize> {
        let (start, end, quote) =
            (span.start as usize, span.start as usize + span.len as usize, self.table.dialect.quote);
        if bytes.get(start) == Some(&quote) && span.len >= 2 && bytes[end - 1] == quote {
            start + 1..end - 1
        } else {
            start..end
        }
    }

    /// Reads each field with `quick`, and those that it declines with `general`.
    #[inline(always)]
    fn parse<T: Copy + Default>(
        &self,
        quick: impl Fn(Span) -> Option<T>,
        general: &mut dyn FnMut(&[u8]) -> Option<T>,
    ) -> Result<(Vec<T>, Option<Buffer<bool>>), Misfit> {
        let mut values = vec![T::default(); self.spans.len()];
        let mut nulls = Nulls::default();
        for (row, (slot, &span)) in values.iter_mut().zip(self.spans).enumerate() {
            if let Some(value) = quick(span) {
                *slot = value;
            } else if let Some(value) = self.value(span) {
                *slot = general(value).ok_or(Misfit(span))?;
            } else {
                nulls.mark(row, self.spans.len());
            }
        }
        Ok((values, nulls.finish()))
    }

    /// Views into the file's own bytes, but for fields with escapes.
    fn strings(&self) -> Array {
        let (bytes, dialect) = (&**self.text, self.table.dialect);
        let mut views = vec![View::default(); self.spans.len()];
        let (mut nulls, mut unescaped) = (Nulls::default(), Vec::new());
        for (row, (view, &span)) in views.iter_mut().zip(self.spans).enumerate() {
            match self.content(span) {
                None => nulls.mark(row, self.spans.len()),
                Some((content, true)) if memchr::memchr(dialect.escape, content).is_some() => {
                    let start = unescaped.len();
                    dialect.unescape(content, &mut unescaped);
                    *view = View::new(&unescaped[start..], 1, start as u32);
                }
                Some((content, _)) => {
                    *view =
                        View::within(bytes, 0, content.as_ptr().addr() - bytes.as_ptr().addr(), content.len())
                }
            }
        }
        Array::new(Strings::new(views, [self.text.clone(), unescaped.into()]), nulls.finish())
    }
}

pub fn can_convert_to(data_type: &DataType) -> bool {
    !matches!(data_type.physical(), Physical::List | Physical::Struct)
        && !matches!(data_type, DataType::Json | DataType::TimestampNs | DataType::Null)
}

fn integers<T: Integer>((values, validity): (Vec<T>, Option<Buffer<bool>>)) -> Array {
    Array::new(Integers::new(values).narrowed(), validity)
}

/// A validity mask that exists from the first NULL on.
#[derive(Default)]
struct Nulls(Vec<bool>);

impl Nulls {
    #[inline]
    fn mark(&mut self, row: usize, rows: usize) {
        self.0.resize(rows, true);
        self.0[row] = false;
    }

    fn finish(self) -> Option<Buffer<bool>> {
        (!self.0.is_empty()).then(|| self.0.into())
    }
}
