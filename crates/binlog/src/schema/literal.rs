//! What the server stores when a column is given a literal. Only the plain spellings are read: where the
//! server would truncate or guess, this refuses.

use dunlin_vector::{Interval, Result, Value, error};
use serde::{Deserialize, Serialize};

use super::{Column, Form, Kind};
use crate::cursor::{big, hex};
use crate::value::temporal::{self, MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::value::{decimal, json_diff, write_set};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Literal {
    Null,
    Number(String),
    Text(String),
    /// In hexadecimal or in bits.
    Bytes(Vec<u8>),
}

impl Literal {
    /// `utc_offset` is the session's time zone in seconds, if it is a fixed one.
    pub fn to_value(&self, column: &Column, utc_offset: Option<i32>) -> Result<Value> {
        self.read(column, utc_offset).ok_or_else(|| {
            let shown = match self {
                Self::Null => "NULL".to_owned(),
                Self::Number(text) | Self::Text(text) => text.chars().take(40).collect(),
                Self::Bytes(bytes) => format!("0x{}", hex(&bytes[..bytes.len().min(20)])),
            };
            let error =
                error!(Conversion, "it is not certain what the server makes of \"{shown}\" in this column");
            match column.kind {
                Kind::Timestamp(_) if utc_offset.is_none() => {
                    error.with_hint("SET time_zone to an offset first.")
                }
                Kind::Binary { .. } => {
                    error.with_hint("Write binary values in hexadecimal, as mysqldump --hex-blob does.")
                }
                _ => error,
            }
        })
    }

    fn read(&self, column: &Column, utc_offset: Option<i32>) -> Option<Value> {
        let number;
        let (text, is_number) = match (self, &column.kind) {
            (Self::Null, _) => return Some(Value::Null),
            (Self::Bytes(bytes), &Kind::Binary { form, limit }) => return binary(bytes, form, limit),
            (Self::Bytes(bytes), Kind::Text { .. }) => {
                let mut text = Vec::new();
                column.collation.charset.decode(bytes, &mut text).ok()?;
                return Self::Text(String::from_utf8(text).ok()?).read(column, utc_offset);
            }
            (Self::Bytes(bytes), Kind::Integer { .. } | Kind::Bit(_) | Kind::Decimal { .. })
                if bytes.len() <= 8 =>
            {
                number = big(bytes).to_string();
                (&number, true)
            }
            (Self::Bytes(_), _) => return None,
            (Self::Text(text), Kind::Bit(_)) => {
                return Self::Bytes(text.clone().into()).read(column, utc_offset);
            }
            (Self::Number(text), _) => (text, true),
            (Self::Text(text), _) => (text, false),
        };
        let integer = |least: i128, most: i128| {
            scaled(text, 0).filter(|value| (least..=most).contains(value)).map(Value::Integer)
        };
        match &column.kind {
            &Kind::Integer { bytes, is_unsigned: true } => integer(0, (1 << (8 * bytes)) - 1),
            &Kind::Integer { bytes, .. } => integer(-1 << (8 * bytes - 1), (1 << (8 * bytes - 1)) - 1),
            Kind::Bit(bits) => integer(0, (1 << bits) - 1),
            Kind::Year if is_number && text == "0" || text == "0000" => Some(Value::Integer(0)),
            Kind::Year => integer(1901, 2155),
            Kind::Float { scale } => float(text, *scale)
                .map(|it| f64::from(it as f32))
                .filter(|it| it.is_finite())
                .map(Value::Float),
            Kind::Double { scale } => float(text, *scale).map(Value::Float),
            &Kind::Decimal { precision: precision @ ..=38, scale } => scaled(text, scale)
                .filter(|it| it.unsigned_abs() < 10_u128.pow(precision.into()))
                .map(Value::Integer),
            &Kind::Decimal { precision, scale } => {
                let (is_negative, digits) =
                    rounded_digits(text, scale).filter(|it| it.1.len() <= precision.into())?;
                let mut text = Vec::new();
                decimal::write_digits(is_negative, &digits, scale.into(), &mut text);
                Some(Value::String(text.into()))
            }
            Kind::Date => instant(text, 0, 0)
                .filter(|it| it.is_none_or(|it| it % MICROS_PER_DAY == 0))
                .map(|it| optional(it.map(|it| it / MICROS_PER_DAY))),
            &Kind::DateTime(digits) => instant(text, digits, 0).map(optional),
            &Kind::Timestamp(digits) => match instant(text, digits, utc_offset.unwrap_or(0))? {
                Some(micros) => (utc_offset.is_some() && micros > 0).then(|| micros.into()),
                None => Some(Value::Null),
            },
            &Kind::Time(digits) => {
                let (sign, text) = text.strip_prefix('-').map_or((1, &**text), |rest| (-1, rest));
                let micros = sign * if text == "0" { 0 } else { time(text, digits)? };
                Some(Value::Interval(Interval { micros, ..Interval::default() }))
            }
            // The server respells a number that it makes a text.
            Kind::Text { .. } | Kind::Binary { .. } if is_number && !is_canonical(text) => None,
            &Kind::Text { form, limit } => {
                let text = if form == Form::Fixed { text.trim_end_matches(' ') } else { text };
                let fits = text.len() as u64 <= limit || text.chars().count() as u64 <= limit;
                fits.then(|| text.into())
            }
            // Such a character stands for bytes that were lost when they were read as text.
            Kind::Binary { .. } if text.contains(char::REPLACEMENT_CHARACTER) => None,
            &Kind::Binary { form, limit } => binary(text.as_bytes(), form, limit),
            Kind::Enum(labels) if is_number => {
                Some(labels.get(text.parse::<usize>().ok()?.checked_sub(1)?)?.as_str().into())
            }
            Kind::Enum(labels) => label(labels, text, column)
                .map(|at| &*labels[at])
                .or(text.is_empty().then_some(""))
                .map(Value::from),
            Kind::Set(labels) => {
                let members = text.split(',').filter(|_| !text.is_empty());
                let bits = match is_number {
                    true => text.parse().ok()?,
                    false => members
                        .map(|it| 1_u64.checked_shl(label(labels, it, column)? as u32))
                        .try_fold(0, |all, bit| Some(all | bit?))?,
                };
                let mut text = Vec::new();
                write_set(bits, labels, &mut text).ok().map(|()| Value::String(text.into()))
            }
            Kind::Json => {
                json_diff::normalized(text, json_diff::Numbers::Kept).map(|text| text.as_str().into())
            }
            Kind::Undescribed | Kind::Unsupported(_) => None,
        }
    }
}

fn optional(value: Option<i64>) -> Value {
    value.map_or(Value::Null, Value::from)
}

fn binary(bytes: &[u8], form: Form, limit: u64) -> Option<Value> {
    let spare = limit.checked_sub(bytes.len() as u64)?;
    let padding = std::iter::repeat_n(0, if form == Form::Fixed { spare as usize } else { 0 });
    Some(Value::String(bytes.iter().copied().chain(padding).collect()))
}

fn label(labels: &[String], text: &str, column: &Column) -> Option<usize> {
    let text = text.trim_end_matches(' ');
    let loosely =
        || labels.iter().position(|it| !column.collation.is_case_sensitive && it.eq_ignore_ascii_case(text));
    labels.iter().position(|label| label == text).or_else(loosely)
}

fn is_canonical(number: &str) -> bool {
    let scale = number.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    rounded_digits(number, scale as u8).is_some_and(|(is_negative, digits)| {
        let mut text = Vec::new();
        decimal::write_digits(is_negative, &digits, scale, &mut text);
        text == number.as_bytes()
    })
}

/// The sign and digits of a plain decimal number times `10^scale`, rounded half away from zero.
fn rounded_digits(text: &str, scale: u8) -> Option<(bool, Vec<u8>)> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    if whole.len() + fraction.len() == 0
        || !whole.bytes().chain(fraction.bytes()).all(|it| it.is_ascii_digit())
    {
        return None;
    }
    let padded = fraction.bytes().chain(std::iter::repeat(b'0')).take(scale.into());
    let mut digits: Vec<u8> = b"0".iter().copied().chain(whole.bytes()).chain(padded).collect();
    if fraction.as_bytes().get(usize::from(scale)) >= Some(&b'5') {
        let last = digits.iter().rposition(|&digit| digit != b'9')?;
        digits[last] += 1;
        digits[last + 1..].fill(b'0');
    }
    digits.drain(..digits.iter().take_while(|&&digit| digit == b'0').count());
    Some((text.starts_with('-'), digits))
}

fn scaled(text: &str, scale: u8) -> Option<i128> {
    if let (0, Ok(integer)) = (scale, text.parse::<i64>()) {
        return Some(integer.into());
    }
    let (is_negative, digits) = rounded_digits(text, scale)?;
    let value = digits
        .iter()
        .try_fold(0_i128, |value, digit| value.checked_mul(10)?.checked_add((digit - b'0').into()))?;
    Some(if is_negative { -value } else { value })
}

fn float(text: &str, scale: Option<u8>) -> Option<f64> {
    let value = text.parse::<f64>().ok().filter(|value| value.is_finite())?;
    let Some(unit) = scale.map(|scale| 10_f64.powi(scale.into())) else { return Some(value) };
    Some(((value - value.floor()) * unit).round_ties_even() / unit + value.floor())
}

fn number(text: &str) -> Option<i64> {
    text.parse::<u32>().ok().filter(|_| !text.starts_with('+')).map(i64::from)
}

/// `H:MM[:SS[.fraction]]`. Whether a longer fraction is rounded or cut depends on the server.
fn time(text: &str, digits: u8) -> Option<i64> {
    let (clock, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = Some(fraction.trim_end_matches('0')).filter(|it| it.len() <= digits.into())?;
    let mut parts = clock.split(':').map(number);
    let (hours, minutes, seconds) = (parts.next()??, parts.next()??, parts.next().unwrap_or(Some(0))?);
    let micros =
        if fraction.is_empty() { 0 } else { number(fraction)? * 10_i64.pow(6 - fraction.len() as u32) };
    (parts.next().is_none() && hours < 839 && minutes < 60 && seconds < 60)
        .then(|| temporal::clock(hours, minutes, seconds) + micros)
}

/// `YYYY-MM-DD[ time]`. The inner `None` is a date that the calendar does not have.
fn instant(text: &str, digits: u8, utc_offset: i32) -> Option<Option<i64>> {
    if text == "0" {
        return Some(None);
    }
    let (date, clock) = text.split_once([' ', 'T']).unwrap_or((text, "0:0"));
    let mut parts = date.split('-');
    let year = number(parts.next().filter(|year| year.len() == 4)?)?;
    let (month, day) =
        (number(parts.next()?).filter(|&it| it <= 12)?, number(parts.next()?).filter(|&it| it <= 31)?);
    let micros = time(clock, digits).filter(|&it| it < MICROS_PER_DAY && parts.next().is_none())?;
    Some(
        temporal::days(year, month, day)
            .map(|days| days * MICROS_PER_DAY + micros - i64::from(utc_offset) * MICROS_PER_SECOND),
    )
}
