//! Writing JSON, in the spelling that DuckDB gives it.

use std::io::Write;

use dunlin_vector::{Array, Data, DataType};

use super::reader::{Kind, Quoted, Reader, children, kind_of, plain_prefix};
use crate::text::{self, append};

pub fn write_string(out: &mut Vec<u8>, mut text: &[u8]) {
    out.push(b'"');
    loop {
        let (plain, rest) = text.split_at(plain_prefix(text, 0));
        append(out, plain);
        let [special, rest @ ..] = rest else { return out.push(b'"') };
        let letter = match special {
            b'"' | b'\\' => Some(special),
            _ => b"\x08\x0c\n\r\t"
                .iter()
                .zip(b"bfnrt")
                .find_map(|(byte, letter)| (byte == special).then_some(letter)),
        };
        match letter {
            Some(&letter) => out.extend_from_slice(&[b'\\', letter]),
            None => _ = write!(out, "\\u{special:04X}"),
        }
        text = rest;
    }
}

pub(super) fn write_quoted(out: &mut Vec<u8>, string: Quoted) {
    write_string(out, string.text(&mut Vec::new()));
}

fn write_double(out: &mut Vec<u8>, value: f64) {
    if !value.is_finite() {
        let word = if value < 0.0 {
            "-Infinity"
        } else if value > 0.0 {
            "Infinity"
        } else {
            "NaN"
        };
        return out.extend_from_slice(word.as_bytes());
    }
    let start = out.len();
    text::write_double(out, value);
    // JSON keeps to plain digits over a wider range than a cast to text does.
    if !(1e-4..1e15).contains(&value.abs()) && out[start..].contains(&b'e') {
        out.truncate(start);
        _ = match value.abs() {
            1e-6..1.0 => write!(out, "{value}"),
            1.0..1e21 => write!(out, "{value}.0"),
            _ => write!(out, "{value:e}"),
        };
    }
}

/// Integers keep every digit, and other numbers take the shortest spelling of their double.
fn write_number(out: &mut Vec<u8>, number: &[u8]) {
    let is_shortest = match number.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b'-')) {
        None => return append(out, if number == b"-0" { b"0" } else { number }),
        Some(point) => {
            let fraction = &number[point + 1..];
            number.len() <= f64::DIGITS as usize
                && number[point] == b'.'
                && fraction.iter().all(u8::is_ascii_digit)
                && (fraction.len() == 1 || !fraction.ends_with(b"0") && !fraction.starts_with(b"00000"))
        }
    };
    match (!is_shortest).then(|| text::parse_double(number)).flatten().filter(|value| value.is_finite()) {
        Some(value) => write_double(out, value),
        None => append(out, number),
    }
}

/// Writes a value that has been read, without white space.
pub fn minify(out: &mut Vec<u8>, value: &[u8]) {
    let mut reader = Reader::new(value);
    while !reader.is_at_end() {
        match reader.next_byte() {
            b',' => {
                reader.eat(b',');
                out.extend((!matches!(reader.next_byte(), b']' | b'}')).then_some(b','));
            }
            byte @ (b'[' | b']' | b'{' | b'}' | b':') => out.extend(reader.eat(byte).then_some(byte)),
            b'"' => match reader.string() {
                Some(string) => write_quoted(out, string),
                None => return,
            },
            _ => match reader.value() {
                Some(number) if kind_of(number) == Kind::Number => write_number(out, number),
                Some(word) => append(out, word),
                None => return,
            },
        }
    }
}

/// Writes a string's own text, and any other value as JSON.
pub fn write_text(out: &mut Vec<u8>, value: &[u8]) {
    match Reader::new(value).string() {
        Some(string) => string.append_to(out),
        None => minify(out, value),
    }
}

/// Writes a value that has been read with each member on a line of its own, `depth` levels in.
pub fn pretty(out: &mut Vec<u8>, value: &[u8], depth: usize) {
    let new_line = |out: &mut Vec<u8>, depth: usize| {
        out.push(b'\n');
        out.resize(out.len() + 4 * depth, b' ');
    };
    let start = out.len();
    for (key, child) in children(value) {
        out.push(if out.len() == start { value[0] } else { b',' });
        new_line(out, depth + 1);
        if kind_of(value) == Kind::Object {
            write_quoted(out, key);
            out.extend_from_slice(b": ");
        }
        pretty(out, child, depth + 1);
    }
    if out.len() == start {
        return minify(out, value);
    }
    new_line(out, depth);
    out.extend(value.last());
}

/// Writes one row of `array` as `to_json` does, or `null`.
pub fn write(out: &mut Vec<u8>, array: &Array, row: usize, data_type: &DataType) {
    if !array.is_valid(row) {
        return out.extend_from_slice(b"null");
    }
    match (&array.data, data_type) {
        (Data::Float(values), _) => write_double(out, values[row]),
        (Data::String(values), DataType::Varchar) => write_string(out, values.get(row)),
        (Data::String(values), DataType::Json) => minify(out, values.get(row)),
        (Data::Integer(values), &DataType::Decimal { precision, scale }) => match u32::from(precision) {
            ..=f64::DIGITS => write_double(out, values.get(row) as i64 as f64 / 10_f64.powi(scale.into())),
            _ => text::write_decimal(out, values.get(row), DataType::MAX_DECIMAL_PRECISION + 1, scale),
        },
        _ if data_type.is_integer() || matches!(data_type, DataType::Boolean) => {
            text::write_row(out, array, row, data_type)
        }
        (Data::List(lists), DataType::List(element)) => {
            enclose(out, b"[]", lists.spans[row].rows(), &mut |out, row| {
                write(out, &lists.elements, row, element)
            })
        }
        (Data::List(lists), DataType::Map(entry)) => {
            let members = lists.elements.members();
            enclose(out, b"{}", lists.spans[row].rows(), &mut |out, row| {
                write_as_string(out, &members[0], row, &entry.0);
                out.push(b':');
                write(out, &members[1], row, &entry.1);
            })
        }
        (Data::Struct(members), DataType::Struct(fields)) => {
            let has_names = !fields[0].name.is_empty();
            enclose(out, if has_names { b"{}" } else { b"[]" }, 0..fields.len(), &mut |out, index| {
                if has_names {
                    write_string(out, fields[index].name.as_bytes());
                    out.push(b':');
                }
                write(out, &members[index], row, &fields[index].data_type);
            })
        }
        _ => write_as_string(out, array, row, data_type),
    }
}

fn write_as_string(out: &mut Vec<u8>, array: &Array, row: usize, data_type: &DataType) {
    out.push(b'"');
    let start = out.len();
    text::write_row(out, array, row, data_type);
    if plain_prefix(out, start) == out.len() - start {
        return out.push(b'"');
    }
    let text = out.split_off(start);
    out.pop();
    write_string(out, &text);
}

fn enclose(
    out: &mut Vec<u8>,
    [open, close]: &[u8; 2],
    items: std::ops::Range<usize>,
    write_item: &mut dyn FnMut(&mut Vec<u8>, usize),
) {
    out.push(*open);
    for item in items.clone() {
        out.extend((item > items.start).then_some(b','));
        write_item(out, item);
    }
    out.push(*close);
}
