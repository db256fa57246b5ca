//! MySQL's binary JSON, written as the text that the server shows.
//!
//! ```text
//! container = count, size, a (key offset, key length) for each member, a (type, offset or value) for each
//! ```
//!
//! Counts and offsets take two bytes in a small container and four in a large one, and offsets count from
//! the container's start.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dunlin_vector::{Error, Result, error};

use super::{decimal, temporal};
use crate::cursor::{Cursor, little};

/// The server's own limit.
pub const MAX_DEPTH: usize = 100;
/// No sound document grows more than this as text. A damaged one, whose offsets share a value, would without end.
const MAX_GROWTH: usize = 16;

pub fn damaged() -> Error {
    error!(Format, "a JSON value is damaged")
}

pub fn write(bytes: &[u8], output: &mut Vec<u8>) -> Result<()> {
    let Some((&kind, value)) = bytes.split_first() else {
        // What a column that may not be NULL holds when it was given nothing.
        output.extend_from_slice(b"null");
        return Ok(());
    };
    let limit = output.len().saturating_add(bytes.len().saturating_mul(MAX_GROWTH));
    Writer { output, limit }.value(kind, Cursor(value), 0)
}

struct Writer<'a> {
    output: &'a mut Vec<u8>,
    limit: usize,
}

impl Writer<'_> {
    fn show(&mut self, value: impl std::fmt::Display) {
        _ = write!(self.output, "{value}");
    }

    fn value(&mut self, kind: u8, mut input: Cursor, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH || self.output.len() > self.limit {
            return Err(damaged());
        }
        match kind {
            0..=3 => self.container(input.0, kind < 2, if kind & 1 == 0 { 2 } else { 4 }, depth)?,
            4 => self.show(["null", "true", "false"].get(usize::from(input.byte()?)).ok_or_else(damaged)?),
            5 => self.show(input.little(2)? as i16),
            7 => self.show(input.little(4)? as i32),
            9 => self.show(input.little(8)? as i64),
            6 | 8 | 10 => self.show(input.little(1 << (kind / 2 - 2))?),
            11 => self.show(double_text(f64::from_bits(input.little(8)?)).ok_or_else(damaged)?),
            12 => write_string(counted(&mut input)?, self.output)?,
            15 => self.opaque(input.byte()?, counted(&mut input)?)?,
            _ => return Err(damaged()),
        }
        Ok(())
    }

    fn container(&mut self, bytes: &[u8], is_object: bool, width: usize, depth: usize) -> Result<()> {
        let mut keys = Cursor(bytes);
        let count = keys.little(width)? as usize;
        let bytes = bytes.get(..keys.little(width)? as usize).ok_or_else(damaged)?;
        let at = |offset: u64| bytes.get(offset as usize..).map(Cursor).ok_or_else(damaged);
        let mut values = keys;
        values.take(if is_object { count.saturating_mul(width + 2) } else { 0 })?;
        self.output.push(if is_object { b'{' } else { b'[' });
        for index in 0..count {
            self.output.extend_from_slice(if index > 0 { b", " } else { b"" });
            if is_object {
                write_string(at(keys.little(width)?)?.take(keys.little(2)? as usize)?, self.output)?;
                self.output.extend_from_slice(b": ");
            }
            let (kind, entry) = (values.byte()?, values.take(width)?);
            let is_inline = matches!(kind, 4..=6) || width == 4 && matches!(kind, 7 | 8);
            self.value(kind, if is_inline { Cursor(entry) } else { at(little(entry))? }, depth + 1)?;
        }
        self.output.push(if is_object { b'}' } else { b']' });
        Ok(())
    }

    /// A value of one of the server's own types.
    fn opaque(&mut self, code: u8, bytes: &[u8]) -> Result<()> {
        match (code, bytes) {
            (246, &[precision, scale, ref digits @ ..]) => {
                if precision == 0
                    || scale > precision
                    || digits.len() != usize::from(decimal::size(precision, scale))
                {
                    return Err(damaged());
                }
                decimal::write(digits, precision, scale, self.output)?;
            }
            (7 | 10..=12, _) => {
                let packed = Cursor(bytes).little(8)? as i64;
                let (whole, micros) =
                    ((packed.unsigned_abs() >> 24) as i64, (packed.unsigned_abs() & 0xff_ffff) as i64);
                let time =
                    |bits| temporal::time_text(packed.signum() * (temporal::packed_clock(bits) + micros), 6);
                let (year, month, day) = temporal::packed_date(whole);
                self.show(match code {
                    11 => format!("\"{}\"", time(whole)),
                    10 => format!("\"{year:04}-{month:02}-{day:02}\""),
                    _ => format!("\"{year:04}-{month:02}-{day:02} {}\"", time(whole & 0x1ffff)),
                });
            }
            _ => {
                // The server breaks base64 after every 76 characters.
                let lines: Vec<String> = bytes.chunks(57).map(|line| BASE64_STANDARD.encode(line)).collect();
                self.show(format_args!("\"base64:type{code}:{}\"", lines.join("\\n")));
            }
        }
        Ok(())
    }
}

/// A length in groups of seven bits, and that many bytes.
fn counted<'a>(input: &mut Cursor<'a>) -> Result<&'a [u8]> {
    let mut len = 0_u64;
    for shift in (0..35).step_by(7) {
        let byte = input.byte()?;
        len |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return input.take(usize::try_from(len).map_err(|_| damaged())?);
        }
    }
    Err(damaged())
}

fn write_string(bytes: &[u8], output: &mut Vec<u8>) -> Result<()> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| damaged())?;
    write_json_string(bytes, output);
    Ok(())
}

pub fn write_json_string(text: &[u8], output: &mut Vec<u8>) {
    serde_json::to_writer(output, &String::from_utf8_lossy(text)).expect("a vector takes any bytes");
}

/// The shortest digits, with an exponent only where the point would be over 15 places from them.
pub fn double_text(value: f64) -> Option<String> {
    let scientific = format!("{value:e}");
    let exponent: i32 = scientific.split_once('e')?.1.parse().ok()?;
    let plain = value.to_string();
    Some(match exponent {
        -15.. if plain.contains('.') => plain,
        -15..15 => plain + ".0",
        _ => scientific,
    })
}
