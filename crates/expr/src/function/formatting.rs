//! `printf` and `format`: two spellings of one kind of template, and a few fixed formats.

use std::io::Write;

use dunlin_vector::{Array, Data, DataType, Result, bail, error};

use super::Type::{Any, BigInt, Varchar};
use super::call::{Row, make_room};
use super::entry::Parameters;
use super::substrings::{TEXT, characters};
use super::{Call, Overload, Scalar};
use crate::Expr;
use crate::coercion::implicit_cast;
use crate::kernel::like::is_continuation;
use crate::kernel::operand_row;
use crate::text::{Cursor, append, hex_pair, parse_hex_pair, write_double};

const TEMPLATE: Parameters = &[("template", Varchar), ("value", Any)];
/// Past this many digits after the point, those of every double are zeros.
const MAX_FLOAT_PRECISION: usize = 1100;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "printf",
        aliases: &[],
        summary: "Fills a template in C's style. The flag `,` separates thousands.",
        example: ("printf('%s: %,.2f', 'total', 12345.678)", "total: 12,345.68"),
        overloads: &[Overload::fallible(TEMPLATE, Varchar, |call| fill(call, percent_pieces))
            .optional(1)
            .variadic()
            .refined(printable)],
    },
    Scalar {
        name: "format",
        aliases: &[],
        summary: "Fills a template in Python's style.",
        example: ("format('{} is {:>6.1f}', 'x', 2.55e0)", "x is    2.5"),
        overloads: &[Overload::fallible(TEMPLATE, Varchar, |call| fill(call, brace_pieces))
            .optional(1)
            .variadic()
            .refined(printable)],
    },
    Scalar {
        name: "formatreadabledecimalsize",
        aliases: &[],
        summary: "Like `format_bytes`, in powers of 1000.",
        example: ("formatReadableDecimalSize(16000)", "16.0 kB"),
        overloads: &[Overload::new(&[("bytes", super::Type::BigInt)], Varchar, |call| {
            call.write(|bytes: i64, out| {
                let (size, sign) = (bytes.unsigned_abs(), if bytes < 0 { "-" } else { "" });
                let power = (size.max(1).ilog10() / 3).min(5);
                let (tenths, unit) = (
                    size / 1000_u64.pow(power).div_ceil(10),
                    ["", "kB", "MB", "GB", "TB", "PB"][power as usize],
                );
                _ = match power {
                    0 => write!(out, "{bytes} byte{}", if size == 1 { "" } else { "s" }),
                    _ => write!(out, "{sign}{}.{} {unit}", tenths / 10, tenths % 10),
                };
            })
        })],
    },
    Scalar {
        name: "format_bytes",
        aliases: &["formatreadablesize"],
        summary: "A size in powers of 1024.",
        example: ("format_bytes(1536)", "1.5 KiB"),
        overloads: &[Overload::new(&[("bytes", BigInt)], Varchar, |call| {
            call.write(|bytes: i64, out| {
                let (sign, size) = (if bytes < 0 { "-" } else { "" }, bytes.unsigned_abs());
                match (size.checked_ilog2().unwrap_or(0) / 10).min(5) as usize {
                    0 => write!(out, "{bytes} byte{}", if size == 1 { "" } else { "s" }),
                    power => {
                        let tenths = (size >> (10 * (power - 1))) * 10 / 1024;
                        write!(out, "{sign}{}.{} {}iB", tenths / 10, tenths % 10, &" KMGTP"[power..=power])
                    }
                }
                .expect("a Vec accepts every write");
            })
        })],
    },
    Scalar {
        name: "url_encode",
        aliases: &[],
        summary: "Escapes all but letters, digits and `-._~` with `%`.",
        example: ("url_encode('a b/é')", "a%20b%2F%C3%A9"),
        overloads: &[Overload::new(TEXT, Varchar, |call| {
            call.write(|text: &[u8], out| {
                for &byte in text {
                    if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
                        out.push(byte);
                    } else {
                        out.push(b'%');
                        out.extend(hex_pair(byte));
                    }
                }
            })
        })],
    },
    Scalar {
        name: "url_decode",
        aliases: &[],
        summary: "Undoes `%` escapes.",
        example: ("url_decode('a%20b')", "a b"),
        overloads: &[Overload::fallible(TEXT, Varchar, |call| {
            call.try_write(|text: &str, out| {
                let (start, mut rest) = (out.len(), text.as_bytes());
                while let [byte, after @ ..] = rest {
                    let escaped =
                        if let [b'%', high, low, ..] = *rest { parse_hex_pair(high, low) } else { None };
                    out.push(escaped.unwrap_or(*byte));
                    rest = if escaped.is_some() { &after[2..] } else { after };
                }
                std::str::from_utf8(&out[start..])
                    .map(drop)
                    .map_err(|_| error!(Conversion, "'{text}' does not decode to UTF-8"))
            })
        })],
    },
];

/// Leaves integers, booleans, doubles and text.
fn printable(mut call: Expr) -> Result<Expr> {
    let convert = |value: Expr| match &value.data_type {
        data_type if data_type.is_integer() || *data_type == DataType::Boolean => value,
        data_type if data_type.is_numeric() => implicit_cast(value, &DataType::Double),
        _ => implicit_cast(value, &DataType::Varchar),
    };
    call.arguments = call.arguments.into_iter().map(convert).collect();
    Ok(call)
}

/// A place for a value in a template.
#[derive(Default)]
struct Slot {
    argument: Option<usize>,
    fill: Option<char>,
    /// `<`, `^` or `>`. By default text goes left and numbers right.
    align: Option<u8>,
    /// Any of `+`, space, `#`, `0` and `,`.
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    kind: Option<u8>,
}

enum Piece {
    Literal(u8),
    Slot(Slot),
}

impl Slot {
    fn read_sizes(&mut self, cursor: &mut Cursor) {
        self.flags.extend(cursor.take_while(|byte| b"+- #0,".contains(byte)));
        self.width = cursor.number(9).unwrap_or(0) as usize;
        self.flags.extend(cursor.take_while(|byte| *byte == b','));
        self.precision = cursor.eat(b'.').then(|| cursor.number(9).unwrap_or(0) as usize);
    }
}

fn next_byte(cursor: &mut Cursor) -> Option<u8> {
    cursor.0.split_off_first().copied()
}

fn percent_pieces(template: &str) -> Option<Vec<Piece>> {
    let (mut cursor, mut pieces) = (Cursor(template.as_bytes()), Vec::new());
    while let Some(byte) = next_byte(&mut cursor) {
        if byte != b'%' || cursor.eat(b'%') {
            pieces.push(Piece::Literal(byte));
            continue;
        }
        let (mut slot, mut ahead) = (Slot::default(), Cursor(cursor.0));
        if let Some(position) = ahead.number(9).filter(|_| ahead.eat(b'$')) {
            (slot.argument, cursor) = (Some((position as usize).checked_sub(1)?), ahead);
        }
        slot.read_sizes(&mut cursor);
        slot.align = Some(if slot.flags.contains(&b'-') { b'<' } else { b'>' });
        cursor.take_while(|byte| b"hlzjt".contains(byte));
        slot.kind = Some(next_byte(&mut cursor)?);
        pieces.push(Piece::Slot(slot));
    }
    Some(pieces)
}

fn brace_pieces(template: &str) -> Option<Vec<Piece>> {
    let (mut cursor, mut pieces) = (Cursor(template.as_bytes()), Vec::new());
    while let Some(byte) = next_byte(&mut cursor) {
        if !b"{}".contains(&byte) || cursor.eat(byte) {
            pieces.push(Piece::Literal(byte));
            continue;
        }
        let mut slot = Slot { argument: cursor.number(9).map(|index| index as usize), ..Slot::default() };
        if cursor.eat(b':') {
            let first = template[template.len() - cursor.0.len()..].chars().next()?;
            if first != '}' && cursor.0.get(first.len_utf8()).is_some_and(|align| b"<^>".contains(align)) {
                (slot.fill, cursor.0) = (Some(first), &cursor.0[first.len_utf8()..]);
            }
            slot.align = b"<^>".iter().copied().find(|&align| cursor.eat(align));
            slot.read_sizes(&mut cursor);
            slot.kind = cursor.0.first()?.is_ascii_alphabetic().then(|| next_byte(&mut cursor)).flatten();
        }
        (byte == b'{' && cursor.eat(b'}')).then_some(())?;
        pieces.push(Piece::Slot(slot));
    }
    Some(pieces)
}

fn fill(call: &Call, parse: fn(&str) -> Option<Vec<Piece>>) -> Result<Array> {
    let (mut memo, mut text) = (call.memo(), Vec::new());
    call.try_write(|(template, Row(row)): (&str, _), out| {
        let pieces = memo.get(template, "", || {
            parse(template).ok_or_else(|| error!(Conversion, "the template '{template}' is malformed"))
        })?;
        let mut slot_count = 0;
        for piece in pieces.iter() {
            let slot = match piece {
                Piece::Literal(byte) => {
                    out.push(*byte);
                    continue;
                }
                Piece::Slot(slot) => slot,
            };
            let index = slot.argument.unwrap_or(slot_count) + 1;
            slot_count += 1;
            let Some(value) = call.arguments.get(index) else {
                bail!(Conversion, "the template '{template}' needs more values")
            };
            text.clear();
            let sign_len =
                write_value(&mut text, slot, value, operand_row(value.len(), row), &call.types[index])
                    .ok_or_else(|| {
                        error!(
                            Conversion,
                            "value {index}, of type {}, does not suit its place in '{template}'",
                            call.types[index]
                        )
                    })?;
            pad(out, &text, slot, call.types[index].is_numeric().then_some(sign_len))?;
        }
        Ok(())
    })
}

/// Writes a value into the empty `text`, and gives the length of the sign and prefix before its digits.
fn write_value(
    text: &mut Vec<u8>,
    slot: &Slot,
    value: &Array,
    row: usize,
    data_type: &DataType,
) -> Option<usize> {
    let is_negative = match (&value.data, slot.kind) {
        (Data::String(strings), None | Some(b's')) => {
            let limit = slot.precision.map_or(i64::MAX, |precision| precision as i64);
            append(text, characters(std::str::from_utf8(strings.get(row)).ok()?, 0, limit).as_bytes());
            return Some(0);
        }
        (Data::Integer(_), None | Some(b's')) if *data_type == DataType::Boolean => {
            crate::text::write_row(text, value, row, data_type);
            return Some(0);
        }
        (Data::Integer(codes), Some(b'c')) => {
            write!(text, "{}", char::from_u32(codes.get(row).try_into().ok()?)?).ok()?;
            return Some(0);
        }
        (Data::Integer(values), _) => values.get(row) < 0,
        (Data::Float(values), _) => values[row].is_sign_negative() && !values[row].is_nan(),
        _ => return None,
    };
    text.extend(if is_negative {
        Some(b'-')
    } else {
        b"+ ".iter().copied().find(|sign| slot.flags.contains(sign))
    });
    text.extend(
        slot.kind
            .filter(|kind| slot.flags.contains(&b'#') && b"xXb".contains(kind))
            .into_iter()
            .flat_map(|kind| [b'0', kind]),
    );
    let start = text.len();
    match &value.data {
        Data::Integer(values) if slot.precision.is_none() => {
            write_magnitude(text, values.get(row).unsigned_abs(), slot.kind)?
        }
        Data::Float(values) => write_float(text, values[row].abs(), slot)?,
        _ => return None,
    }
    if slot.kind.is_some_and(|kind| kind.is_ascii_uppercase()) {
        text.make_ascii_uppercase();
    }
    if slot.flags.contains(&b',') {
        let whole_digits = text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (1..whole_digits)
            .rev()
            .filter(|at| (whole_digits - at) % 3 == 0)
            .for_each(|at| text.insert(start + at, b','));
    }
    Some(start)
}

fn write_magnitude(text: &mut Vec<u8>, magnitude: u128, kind: Option<u8>) -> Option<()> {
    match kind {
        None | Some(b'd' | b'i' | b'u') => {
            crate::text::write_padded(text, magnitude, 1);
            Some(())
        }
        Some(b'x' | b'X') => write!(text, "{magnitude:x}").ok(),
        Some(b'o') => write!(text, "{magnitude:o}").ok(),
        Some(b'b') => write!(text, "{magnitude:b}").ok(),
        _ => None,
    }
}

fn write_float(text: &mut Vec<u8>, magnitude: f64, slot: &Slot) -> Option<()> {
    let kind = slot.kind.map_or(b'g', |kind| kind.to_ascii_lowercase());
    let precision = slot.precision.unwrap_or(6);
    (b"efg".contains(&kind) && precision <= MAX_FLOAT_PRECISION).then_some(())?;
    if !magnitude.is_finite() || slot.kind.is_none() && slot.precision.is_none() {
        write_double(text, magnitude);
        return Some(());
    }
    if kind == b'f' {
        return write!(text, "{magnitude:.precision$}").ok();
    }
    let (start, decimals) = (text.len(), if kind == b'g' { precision.saturating_sub(1) } else { precision });
    write!(text, "{magnitude:.decimals$e}").ok()?;
    let mark = text.iter().rposition(|&byte| byte == b'e')?;
    let exponent = crate::text::parse_plain_integer(&text[mark + 1..])?;
    let is_fixed = kind == b'g' && (-4..=decimals as i64).contains(&exponent);
    text.truncate(if is_fixed { start } else { mark });
    if is_fixed {
        write!(text, "{magnitude:.*}", (decimals as i64 - exponent) as usize).ok()?;
    }
    if kind == b'g' && slot.kind.is_some() && text[start..].contains(&b'.') {
        while text.pop_if(|digit| *digit == b'0').is_some() {}
        text.pop_if(|point| *point == b'.');
    }
    if is_fixed { Some(()) } else { write!(text, "e{exponent:+03}").ok() }
}

/// `sign_len` is given for numbers, whose zeros go after their sign.
fn pad(out: &mut Vec<u8>, text: &[u8], slot: &Slot, sign_len: Option<usize>) -> Result<()> {
    let missing = slot.width.saturating_sub(text.iter().filter(|&&byte| !is_continuation(byte)).count());
    let align = slot.align.unwrap_or(if sign_len.is_some() { b'>' } else { b'<' });
    let zeros_at = sign_len.filter(|_| slot.flags.contains(&b'0') && align == b'>');
    let (sign, rest) = text.split_at(zeros_at.unwrap_or(0));
    let fill = if zeros_at.is_some() { '0' } else { slot.fill.unwrap_or(' ') };
    make_room(out, text.len() as u64 + missing as u64 * fill.len_utf8() as u64)?;
    let before = match align {
        b'<' => 0,
        b'^' => missing / 2,
        _ => missing,
    };
    for (part, count) in [(sign, before), (rest, missing - before)] {
        append(out, part);
        (0..count).for_each(|_| append(out, fill.encode_utf8(&mut [0; 4]).as_bytes()));
    }
    Ok(())
}
