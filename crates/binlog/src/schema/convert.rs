//! What ALTER TABLE does to a column's values. The log has no rows for it, so each conversion is repeated
//! here, and refused wherever its result would depend on the server's mode or version.

use dunlin_vector::{Array, Result, Value, bail, error};

use super::{Column, Form, Kind, Literal};
use crate::cursor::text;
use crate::value::json_diff::{self, Numbers};
use crate::value::temporal::{self, MICROS_PER_DAY};
use crate::value::{Charset, decimal};

/// Whether every value of `old` is stored alike in `new`, so that none has to be read.
pub fn keeps_values(old: &Column, new: &Column) -> bool {
    let (from, to) = (old.collation.charset, new.collation.charset);
    let holds_all = from == to || to == Charset::Utf8mb4;
    let is_wider = match (&old.kind, &new.kind) {
        (
            &Kind::Integer { bytes, is_unsigned },
            &Kind::Integer { bytes: to_bytes, is_unsigned: to_unsigned },
        ) => {
            bytes == to_bytes && is_unsigned == to_unsigned
                || bytes < to_bytes && (is_unsigned || !to_unsigned)
        }
        (&Kind::Text { form, limit }, &Kind::Text { form: to_form, limit: to_limit }) => {
            let keeps_bytes = form == Form::Large && (from == to || from.is_utf8());
            let growth = if to_form == Form::Large && !keeps_bytes { 4 } else { 1 };
            holds_all
                && (limit * growth).min(u32::MAX.into()) <= to_limit
                && (to_form != Form::Fixed || form == Form::Fixed)
        }
        (Kind::Enum(labels), Kind::Enum(more)) | (Kind::Set(labels), Kind::Set(more)) => {
            more.starts_with(labels)
        }
        (Kind::DateTime(digits), Kind::DateTime(more))
        | (Kind::Timestamp(digits), Kind::Timestamp(more))
        | (Kind::Time(digits), Kind::Time(more)) => digits <= more,
        (old, new) => old == new,
    };
    is_wider && (new.is_nullable || !old.is_nullable)
}

pub fn convert(values: &Array, old: &Column, new: &Column) -> Result<Array> {
    let each = (0..values.len()).map(|row| convert_value(values.value(row), old, new));
    Ok(Array::from_values(&new.kind.data_type(), &each.collect::<Result<Vec<_>>>()?))
}

fn convert_value(value: Value, old: &Column, new: &Column) -> Result<Value> {
    if value.is_null() {
        if old.is_nullable && !new.is_nullable {
            bail!(
                Conversion,
                "it has a NULL or a zero date, and what NOT NULL makes of that is not in the log"
            );
        }
        if old.kind.has_zero_date() && !new.kind.has_zero_date() {
            bail!(Conversion, "it has a NULL that may be a zero date");
        }
        return Ok(value);
    }
    let unsupported =
        || error!(Unsupported, "its values cannot be converted to the new type as the server would");
    let literal = as_literal(&value, old, new).ok_or_else(unsupported)?;
    if let (Literal::Text(text), &Kind::Text { form, limit }) = (&literal, &new.kind) {
        let holds = old.collation.charset == new.collation.charset || new.collation.charset.can_hold(text);
        let most_bytes = match new.collation.charset {
            charset if charset.is_utf8() => text.len() as u64,
            charset => text.chars().count() as u64 * charset.max_character_bytes(),
        };
        if !holds || form == Form::Large && most_bytes > limit {
            bail!(Conversion, "it has a text that the new type may not hold");
        }
    }
    let stays_timestamp = matches!((&old.kind, &new.kind), (Kind::Timestamp(_), Kind::Timestamp(_)));
    literal.to_value(new, stays_timestamp.then_some(0))
}

/// The literal that the server would convert as it does the value.
fn as_literal(value: &Value, old: &Column, new: &Column) -> Option<Literal> {
    let to_number = matches!(
        new.kind,
        Kind::Integer { .. } | Kind::Decimal { .. } | Kind::Float { .. } | Kind::Double { .. }
    );
    let to_text = matches!(new.kind, Kind::Text { .. });
    let is_same_kind = std::mem::discriminant(&old.kind) == std::mem::discriminant(&new.kind);
    let to_date = matches!(new.kind, Kind::Date | Kind::DateTime(_));
    let instant = |micros: i64, digits| {
        let time = temporal::time_text(micros.rem_euclid(MICROS_PER_DAY), digits);
        Some(Literal::Text(format!("{} {time}", temporal::date_text(micros.div_euclid(MICROS_PER_DAY))?)))
    };
    match (&old.kind, value) {
        (Kind::Integer { .. }, Value::Integer(value))
            if to_number || to_text || matches!(new.kind, Kind::Bit(_)) =>
        {
            Some(Literal::Number(value.to_string()))
        }
        (Kind::Bit(_) | Kind::Year, Value::Integer(value)) if to_number || is_same_kind => {
            Some(Literal::Number(value.to_string()))
        }
        (&Kind::Decimal { scale, .. }, _) if to_number || to_text => {
            let mut digits = value.as_bytes().unwrap_or_default().to_vec();
            if let Value::Integer(value) = value {
                decimal::write_digits(
                    *value < 0,
                    value.unsigned_abs().to_string().as_bytes(),
                    scale.into(),
                    &mut digits,
                );
            }
            Some(Literal::Number(text(&digits)))
        }
        (_, Value::Float(value))
            if matches!(new.kind, Kind::Float { .. } | Kind::Double { .. } | Kind::Decimal { .. }) =>
        {
            Some(Literal::Number(value.to_string()))
        }
        (_, Value::Float(value)) if to_number && value.fract() == 0.0 => {
            Some(Literal::Number((*value as i128).to_string()))
        }
        (Kind::Date, &Value::Integer(days)) if to_date || to_text => {
            temporal::date_text(days as i64).map(Literal::Text)
        }
        (&Kind::DateTime(digits), &Value::Integer(micros)) if to_date || to_text => {
            instant(micros as i64, digits)
        }
        (&Kind::Timestamp(digits), &Value::Integer(micros)) if is_same_kind => instant(micros as i64, digits),
        (&Kind::Time(digits), Value::Interval(time)) if is_same_kind || to_text => {
            Some(Literal::Text(temporal::time_text(time.micros, digits)))
        }
        (Kind::Binary { .. }, Value::String(bytes)) if is_same_kind || to_text => {
            Some(Literal::Bytes(bytes.to_vec()))
        }
        (Kind::Text { .. }, Value::String(bytes)) if matches!(new.kind, Kind::Binary { .. }) => {
            let is_own_bytes =
                old.collation.charset != Charset::Unknown && old.collation.charset.is_verbatim(bytes);
            is_own_bytes.then(|| Literal::Bytes(bytes.to_vec()))
        }
        (Kind::Text { .. }, Value::String(bytes)) if new.kind == Kind::Json => {
            json_diff::normalized(&text(bytes), Numbers::Parsed).map(Literal::Text)
        }
        (Kind::Text { .. }, Value::String(bytes)) if !matches!(new.kind, Kind::Bit(_)) => {
            Some(Literal::Text(text(bytes)))
        }
        // To a number, these give their index.
        (Kind::Enum(_) | Kind::Set(_) | Kind::Json, Value::String(bytes)) if is_same_kind || to_text => {
            Some(Literal::Text(text(bytes)))
        }
        _ => None,
    }
}
