//! The text form of every type, in both directions, as DuckDB reads and writes it.
//!
//! Parsers take bytes and give `None` for text that is not of their type. Writers append UTF-8 to a vector.
//! Casts and the file formats share them.

mod binary;
mod format;
mod interval;
mod nested;
pub(crate) mod normal_form;
mod number;
mod temporal;

pub(crate) use binary::{hex_pair, parse_hex_pair, write_hex};
pub use binary::{parse_blob, parse_uuid, write_blob, write_uuid};
use dunlin_vector::{Array, Data, DataType, Value, append_bytes};
pub use format::TimestampFormat;
pub use interval::{parse_interval, write_interval};
pub(crate) use nested::{split_list, split_nested};
pub use number::*;
pub use temporal::*;

/// Like `extend_from_slice`, which in wasm is a call out of the module that costs more than copying a short text.
#[inline(never)]
pub fn append(out: &mut Vec<u8>, text: &[u8]) {
    let (len, end) = (text.len(), out.len() + text.len());
    let byte = |at: usize| u64::from(text[at]) << (8 * at);
    let half = |at: usize| u64::from(u32::from_le_bytes(*text[at..].first_chunk().unwrap())) << (8 * at);
    let word = match len {
        0 => return,
        1..4 => byte(0) | byte(len / 2) | byte(len - 1),
        4..8 => half(0) | half(len - 4),
        _ => return append_bytes(out, text),
    };
    out.extend_from_slice(&word.to_le_bytes());
    out.truncate(end);
}

/// Writes one row of `array` as a cast to VARCHAR does, or `NULL`.
pub fn write_row(out: &mut Vec<u8>, array: &Array, row: usize, data_type: &DataType) {
    if !array.is_valid(row) {
        return out.extend_from_slice(b"NULL");
    }
    match &array.data {
        Data::Integer(values) => write_stored_integer(out, values.get(row), data_type),
        Data::Float(values) if matches!(data_type, DataType::Float) => write_float(out, values[row] as f32),
        Data::Float(values) => write_double(out, values[row]),
        Data::String(values) if matches!(data_type, DataType::Blob) => write_blob(out, values.get(row)),
        Data::String(values) => append(out, values.get(row)),
        Data::Interval(values) => write_interval(out, values[row]),
        Data::List(_) | Data::Struct(_) => nested::write_nested(out, array, row, data_type),
    }
}

pub fn write_value(out: &mut Vec<u8>, value: &Value, data_type: &DataType) {
    write_row(out, &Array::from_values(data_type, std::slice::from_ref(value)), 0, data_type);
}

/// The text of one value, for messages.
pub fn value_text(value: &Value, data_type: &DataType) -> String {
    let mut text = Vec::new();
    write_value(&mut text, value, data_type);
    String::from_utf8_lossy(&text).into_owned()
}

fn write_stored_integer(out: &mut Vec<u8>, value: i128, data_type: &DataType) {
    match data_type {
        DataType::Boolean => append(out, if value == 0 { b"false" } else { b"true" }),
        DataType::Decimal { precision, scale } => write_decimal(out, value, *precision, *scale),
        DataType::Date => write_date(out, value as i32),
        DataType::Time => write_time(out, value as i64),
        DataType::Timestamp => write_timestamp(out, value as i64),
        DataType::TimestampNs => write_timestamp_ns(out, value as i64),
        DataType::TimestampTz => write_timestamp_tz(out, value as i64),
        DataType::Enum(labels) => {
            append(out, labels.get(value as usize).map_or("", String::as_str).as_bytes())
        }
        DataType::Uuid => write_uuid(out, value),
        _ => write_integer(out, value),
    }
}
