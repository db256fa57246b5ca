//! Text as readers see it: accents, graphemes and bars.

use dunlin_vector::bail;
use unicode_segmentation::UnicodeSegmentation;

use super::Type::{BigInt, Double, Integer, Varchar};
use super::entry::Parameters;
use super::{Call, Overload, Scalar, call};
use crate::kernel::strings::is_ascii;
use crate::text::normal_form::{composed, without_marks};

const TEXT: Parameters = &[("text", Varchar)];
const TEXT_AND_COUNT: Parameters = &[("text", Varchar), ("count", BigInt)];

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "strip_accents",
        aliases: &[],
        summary: "Drops accents and other combining marks.",
        example: ("strip_accents('Mühleisen')", "Muhleisen"),
        overloads: &[Overload::new(TEXT, Varchar, |call| normalize(call, without_marks))],
    },
    Scalar {
        name: "nfc_normalize",
        aliases: &[],
        summary: "Unicode's normal form C, in which letters and their accents are joined.",
        example: ("length(nfc_normalize('e' || chr(769)))", "1"),
        overloads: &[Overload::new(TEXT, Varchar, |call| normalize(call, composed))],
    },
    Scalar {
        name: "length_grapheme",
        aliases: &[],
        summary: "Counts graphemes: a character with the marks and joiners that follow it is one.",
        example: ("length_grapheme('e' || chr(769))", "1"),
        overloads: &[Overload::new(TEXT, BigInt, |call| call.map(grapheme_count))],
    },
    Scalar {
        name: "left_grapheme",
        aliases: &[],
        summary: "Like `left`, in graphemes.",
        example: ("length(left_grapheme('e' || chr(769) || 'x', 1))", "2"),
        overloads: &[Overload::new(TEXT_AND_COUNT, Varchar, |call| {
            call.cut(|(text, count): (&str, i64)| &text[..offset(text, if count < 0 { grapheme_count(text) + count } else { count })])
        })],
    },
    Scalar {
        name: "right_grapheme",
        aliases: &[],
        summary: "Like `right`, in graphemes.",
        example: ("length(right_grapheme('xe' || chr(769), 1))", "2"),
        overloads: &[Overload::new(TEXT_AND_COUNT, Varchar, |call| {
            call.cut(|(text, count): (&str, i64)| {
                &text[offset(text, if count < 0 { count.saturating_neg() } else { grapheme_count(text) - count })..]
            })
        })],
    },
    Scalar {
        name: "overlay",
        aliases: &[],
        summary: "Puts `replacement` in the place of `count` characters, by default as many as it has. Also written `overlay(text PLACING replacement FROM start FOR count)`.",
        example: ("overlay('Txxxxas' PLACING 'hom' FROM 2 FOR 4)", "Thomas"),
        overloads: &[Overload::rewrite(
            &[("text", Varchar), ("replacement", Varchar), ("start", BigInt), ("count", BigInt)],
            Varchar,
            |arguments| {
                let [text, replacement, start] = [0, 1, 2].map(|index| arguments[index].clone());
                let count = arguments.get(3).cloned().map_or_else(|| call("length", vec![replacement.clone()]), Ok)?;
                let one = crate::Expr::literal(1, dunlin_vector::DataType::BigInt);
                let before = call("substring", vec![text.clone(), one.clone(), call("-", vec![start.clone(), one])?])?;
                let after = call("substring", vec![text, call("+", vec![start, count])?])?;
                call("||", vec![call("||", vec![before, replacement])?, after])
            },
        )
        .optional(1)],
    },
    Scalar {
        name: "regexp_escape",
        aliases: &[],
        summary: "Makes a pattern that matches just this text.",
        example: ("regexp_escape('a.b')", "a\\.b"),
        overloads: &[Overload::new(TEXT, Varchar, |call| {
            call.write(|text: &[u8], out| {
                for &byte in text {
                    out.extend((byte.is_ascii() && !byte.is_ascii_alphanumeric() && byte != b'_').then_some(b'\\'));
                    out.push(byte);
                }
            })
        })],
    },
    Scalar {
        name: "to_base",
        aliases: &[],
        summary: "Writes a number that is not negative in a base from 2 to 36, with at least `digits` digits.",
        example: ("to_base(42, 16, 4)", "002A"),
        overloads: &[Overload::fallible(&[("number", BigInt), ("base", Integer), ("digits", Integer)], Varchar, |call| {
            call.try_write(|(mut number, base, digits): (i64, i64, Option<i64>), out| {
                if number < 0 || !(2..=36).contains(&base) || !(0..=64).contains(&digits.unwrap_or(1)) {
                    bail!(Conversion, "to_base takes a number that is not negative, a base from 2 to 36, and at most 64 digits");
                }
                let start = out.len();
                while number > 0 || ((out.len() - start) as i64) < digits.unwrap_or(1).max(1) {
                    out.push(b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[(number % base) as usize]);
                    number /= base;
                }
                out[start..].reverse();
                Ok(())
            })
        })
        .optional(1)],
    },
    Scalar {
        name: "bar",
        aliases: &[],
        summary: "Draws a bar that is empty at `min` and `width` characters long, by default 80, at `max`.",
        example: ("trim(bar(5, 0, 10, 5))", "██▌"),
        overloads: &[Overload::fallible(&[("x", Double), ("min", Double), ("max", Double), ("width", Double)], Varchar, |call| {
            call.try_write(|(x, min, max, width): (f64, f64, f64, Option<f64>), out| {
                let width = width.unwrap_or(80.0);
                if !(1.0..=1000.0).contains(&width) {
                    bail!(Conversion, "the width of a bar must be from 1 to 1000");
                }
                let length = if x <= min { 0.0 } else if x >= max { width } else { width * (x - min) / (max - min) };
                let eighths = (length * 8.0) as usize;
                (0..eighths / 8).for_each(|_| out.extend("█".as_bytes()));
                out.extend(["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8].as_bytes());
                out.resize(out.len() + (width as usize).saturating_sub(eighths.div_ceil(8)), b' ');
                Ok(())
            })
        })
        .optional(1)],
    },
];

/// Nothing joins across a cut that comes before ASCII. So only each run of other characters, with the one before it,
/// needs `form`, which is slow in wasm. Most runs are short and come again.
fn normalize(call: &Call, form: fn(&str) -> String) -> dunlin_vector::Array {
    const REMEMBERED_BYTES: usize = 24;
    const REMEMBERED_RUNS: usize = 1 << 14;
    /// JavaScript's strings are limited in length.
    const LONGEST_RUN: usize = 1 << 27;
    let mut known = hashbrown::HashMap::<String, String>::new();
    call.write(|mut text: &str, out| {
        if is_ascii(text.as_bytes()) {
            return out.extend_from_slice(text.as_bytes());
        }
        while let Some(first) = text.bytes().position(|byte| !byte.is_ascii()) {
            let end = text.bytes().skip(first).take(LONGEST_RUN).take_while(|byte| !byte.is_ascii()).count();
            let (start, end) = (first.saturating_sub(1), text.floor_char_boundary(first + end));
            out.extend_from_slice(&text.as_bytes()[..start]);
            if known.len() == REMEMBERED_RUNS {
                known.clear();
            }
            match &text[start..end] {
                run if run.len() > REMEMBERED_BYTES => out.extend_from_slice(form(run).as_bytes()),
                run => out.extend_from_slice(known.entry_ref(run).or_insert_with(|| form(run)).as_bytes()),
            }
            text = &text[end..];
        }
        out.extend_from_slice(text.as_bytes());
    })
}

fn grapheme_count(text: &str) -> i64 {
    (if is_ascii(text.as_bytes()) { text.len() } else { text.graphemes(true).count() }) as i64
}

/// Where the grapheme after the first `count` starts.
fn offset(text: &str, count: i64) -> usize {
    let count = count.clamp(0, text.len() as i64) as usize;
    if is_ascii(text.as_bytes()) {
        count
    } else {
        text.grapheme_indices(true).nth(count).map_or(text.len(), |(at, _)| at)
    }
}
