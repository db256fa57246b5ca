//! Decoding one column's values, a row at a time, into an array.

use std::io::Write;

use dunlin_vector::{Array, Buffer, Data, Integers, Interval, Result, StringsBuilder, Value, bail, error};

use super::{Charset, Wire, decimal, json, temporal};
use crate::cursor::{big, little};
use crate::schema::{Kind, Storage};

/// What it takes to read a column's values: the table map's type, with what only the definition may know.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub wire: Wire,
    pub kind: &'a Kind,
    pub charset: Charset,
}

/// Only the vector for its storage is used. Rows that are skipped are NULL.
pub struct Builder {
    storage: Storage,
    integers: Vec<i64>,
    wide: Vec<i128>,
    floats: Vec<f64>,
    strings: StringsBuilder,
    len: u32,
    nulls: Vec<u32>,
}

impl Builder {
    pub fn new(kind: &Kind) -> Self {
        let (integers, wide, floats, strings, nulls) = Default::default();
        Self { storage: kind.storage(), integers, wide, floats, strings, len: 0, nulls }
    }

    pub fn rows(&self) -> u32 {
        self.len
    }

    #[inline(always)]
    pub fn skip_to(&mut self, row: u32) {
        while self.len < row {
            self.push_null();
        }
    }

    fn push_null(&mut self) {
        self.nulls.push(self.len);
        self.len += 1;
        match self.storage {
            Storage::Integer | Storage::Interval => self.integers.push(0),
            Storage::Wide => self.wide.push(0),
            Storage::Float => self.floats.push(0.0),
            Storage::String => self.strings.push(&[]),
        }
    }

    pub fn push_value(&mut self, value: &Value) {
        match value {
            Value::Integer(value) if self.storage == Storage::Wide => self.wide.push(*value),
            Value::Integer(value) => self.integers.push(*value as i64),
            Value::Interval(value) => self.integers.push(value.micros),
            Value::Float(value) => self.floats.push(*value),
            Value::String(value) => self.strings.push(value),
            _ => return self.push_null(),
        }
        self.len += 1;
    }

    /// Returns false for a date that the calendar does not have, which is left out and so becomes NULL.
    #[inline(always)]
    pub fn push(&mut self, Reading { wire, kind, charset }: Reading, bytes: &[u8]) -> Result<bool> {
        match (kind, wire) {
            (Kind::Integer { is_unsigned: false, .. }, _) => self.integers.push(signed(bytes)),
            (Kind::Integer { bytes: 8, .. }, _) => self.wide.push(little(bytes).into()),
            (Kind::Integer { .. }, _) => self.integers.push(little(bytes) as i64),
            (Kind::Text { .. } | Kind::Json, Wire::Char(_) | Wire::Varchar(_) | Wire::Blob(_))
                if charset.is_verbatim(bytes) =>
            {
                self.strings.push(bytes)
            }
            (Kind::Float { .. }, _) => self.floats.push(f32::from_bits(little(bytes) as u32).into()),
            (Kind::Double { .. }, _) => self.floats.push(f64::from_bits(little(bytes))),
            (&Kind::Decimal { precision: precision @ ..=18, scale }, _) => {
                self.integers.push(decimal::narrow(bytes, precision, scale)?)
            }
            (Kind::Date | Kind::DateTime(_) | Kind::Timestamp(_), _) => {
                let instant = match wire {
                    Wire::DateTime(Some(_)) => temporal::datetime(bytes),
                    Wire::Timestamp(Some(_)) => temporal::timestamp(bytes),
                    Wire::DateTime(None) => temporal::old_datetime(signed(bytes)),
                    Wire::Timestamp(None) => {
                        Some(little(bytes) as i64 * temporal::MICROS_PER_SECOND).filter(|&it| it != 0)
                    }
                    _ => temporal::date(bytes),
                };
                let Some(instant) = instant else { return Ok(false) };
                self.integers.push(instant);
            }
            _ => self.push_rare(Reading { wire, kind, charset }, bytes)?,
        }
        self.len += 1;
        Ok(true)
    }

    fn push_rare(&mut self, Reading { wire, kind, charset }: Reading, bytes: &[u8]) -> Result<()> {
        match (kind, wire) {
            (&Kind::Decimal { precision: precision @ ..=38, scale }, _) => {
                self.wide.push(decimal::wide(bytes, precision, scale)?)
            }
            (&Kind::Decimal { precision, scale }, _) => {
                self.push_text(|text| decimal::write(bytes, precision, scale, text))?
            }
            (Kind::Bit(_), _) => self.wide.push(big(bytes).into()),
            (Kind::Year, _) => self.integers.push(if bytes[0] == 0 { 0 } else { 1900 + i64::from(bytes[0]) }),
            (Kind::Time(_), Wire::Time(None)) => self.integers.push(temporal::old_time(signed(bytes))),
            (Kind::Time(_), _) => self.integers.push(temporal::time(bytes)),
            (Kind::Json, Wire::Json(_)) => self.push_text(|text| json::write(bytes, text))?,
            (Kind::Text { .. } | Kind::Json, _) => self.push_text(|text| charset.decode(bytes, text))?,
            // The log leaves out the zeros that pad it.
            (Kind::Binary { .. }, Wire::Char(len)) if charset == Charset::Binary => {
                self.strings.push_with(|padded| {
                    padded.extend_from_slice(bytes);
                    padded.extend(std::iter::repeat_n(0, usize::from(len).saturating_sub(bytes.len())));
                })
            }
            (Kind::Binary { .. }, _) => self.strings.push(bytes),
            (Kind::Enum(labels), _) => {
                // Zero is the empty value that a lax server stores for a wrong one.
                let label = (little(bytes) as usize)
                    .checked_sub(1)
                    .map_or(Some(""), |index| Some(labels.get(index)?));
                self.strings.push(label.ok_or_else(unknown_label)?.as_bytes());
            }
            (Kind::Set(labels), _) => self.push_text(|text| write_set(little(bytes), labels, text))?,
            // As mysqlbinlog shows a number whose signedness it does not know.
            (Kind::Undescribed, _) => self.strings.push_with(|text| match wire {
                Wire::Integer(_) if signed(bytes) < 0 => {
                    _ = write!(text, "{} ({})", signed(bytes), little(bytes))
                }
                _ => _ = write!(text, "{}", little(bytes)),
            }),
            _ => bail!(Unsupported, "its type is not supported"),
        }
        Ok(())
    }

    fn push_text(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        // What was written before a failure is a row all the same.
        self.strings.push_with(write).inspect_err(|_| self.len += 1)
    }

    /// `None` if no row was given a value or a default.
    pub fn finish(mut self, rows: u32) -> Option<Array> {
        if self.len == 0 {
            return None;
        }
        self.skip_to(rows);
        let data = match self.storage {
            Storage::Integer => Data::Integer(Integers::new::<i64>(self.integers).narrowed()),
            Storage::Wide => Data::Integer(Integers::new::<i128>(self.wide).narrowed()),
            Storage::Float => Data::Float(self.floats.into()),
            Storage::String => Data::String(self.strings.finish()),
            Storage::Interval => Data::Interval(
                self.integers.iter().map(|&micros| Interval { micros, ..Interval::default() }).collect(),
            ),
        };
        let validity = (!self.nulls.is_empty()).then(|| {
            let mut validity = vec![true; rows as usize];
            self.nulls.iter().for_each(|&row| validity[row as usize] = false);
            Buffer::from(validity)
        });
        Some(Array::new(data, validity))
    }
}

#[inline(always)]
fn signed(bytes: &[u8]) -> i64 {
    let spare = 64 - 8 * bytes.len();
    (little(bytes) << spare) as i64 >> spare
}

fn unknown_label() -> dunlin_vector::Error {
    error!(Format, "a value has no label in the column's definition, which must be out of date")
}

pub(crate) fn write_set(bits: u64, labels: &[String], output: &mut Vec<u8>) -> Result<()> {
    for (count, index) in (0..64).filter(|index| bits >> index & 1 == 1).enumerate() {
        output.extend((count > 0).then_some(b','));
        output.extend_from_slice(labels.get(index).ok_or_else(unknown_label)?.as_bytes());
    }
    Ok(())
}
