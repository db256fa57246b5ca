//! Measuring, searching and cutting text. Positions count characters, from 1.

use dunlin_vector::{Array, Integers};

use super::Type::{self, Any, BigInt, Blob, Boolean, List, Same, Varchar};
use super::entry::Parameters;
use super::{Call, Overload, Scalar, lists, patterns};
use crate::kernel::like::is_continuation;
use crate::kernel::strings::{is_ascii, slice_ascii_start};

const SHORT_TEXT_BYTES: usize = 128;

pub const TEXT: Parameters = &[("text", Varchar)];
const TEXT_AND_PART: Parameters = &[("text", Varchar), ("part", Varchar)];
const TEXT_AND_COUNT: Parameters = &[("text", Varchar), ("count", BigInt)];
const TEXT_AND_CHARACTERS: Parameters = &[("text", Varchar), ("characters", Varchar)];

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "length",
        aliases: &["len", "char_length", "character_length", "array_length"],
        summary: "Counts the characters in a string, or the elements of a list.",
        example: ("length('héllo')", "5"),
        overloads: &[
            Overload::new(TEXT, BigInt, |call| call.map(|text: &str| character_count(text))),
            Overload::new(&[("list", List(&Any))], BigInt, lists::length),
            Overload::rewrite(&[("list", List(&Any)), ("dimension", BigInt)], BigInt, |mut arguments| {
                match crate::program::constant_value(&arguments.remove(1)) {
                    Some(dunlin_vector::Value::Integer(1)) => super::call("length", arguments),
                    _ => dunlin_vector::bail!(
                        Unsupported,
                        "the length of a list in any dimension but the first is not supported"
                    ),
                }
            }),
        ],
    },
    Scalar {
        name: "strlen",
        aliases: &["octet_length"],
        summary: "Counts bytes.",
        example: ("strlen('héllo')", "6"),
        overloads: &[
            Overload::new(TEXT, BigInt, byte_count),
            Overload::new(&[("bytes", Blob)], BigInt, byte_count),
        ],
    },
    Scalar {
        name: "bit_length",
        aliases: &[],
        summary: "Counts bits.",
        example: ("bit_length('abc')", "24"),
        overloads: &[Overload::new(TEXT, BigInt, |call| call.map(|text: &str| 8 * text.len() as i64))],
    },
    Scalar {
        name: "substring",
        aliases: &["substr"],
        summary: "Takes `count` characters from `start`, or all the rest. A negative start counts from the end.",
        example: ("substring('sandpiper', 5, 4)", "pipe"),
        overloads: &[Overload::new(
            &[("text", Varchar), ("start", BigInt), ("count", BigInt)],
            Varchar,
            |call| {
                if let Some(slices) = constant(call, 1)
                    .zip(constant(call, 2))
                    .and_then(|(start, count)| slice_start(call, start.checked_sub(1)?, count))
                {
                    return slices;
                }
                call.cut(|(text, start, count): (&str, i64, Option<i64>)| {
                    let start =
                        if start < 0 { character_count(text).saturating_add(start) } else { start - 1 };
                    let end = count.map_or(i64::MAX, |count| start.saturating_add(count));
                    characters(text, start.min(end), start.max(end))
                })
            },
        )
        .optional(1)],
    },
    Scalar {
        name: "left",
        aliases: &[],
        summary: "The first `count` characters, or all but the last `-count`.",
        example: ("left('dunlin', 3)", "dun"),
        overloads: &[Overload::new(TEXT_AND_COUNT, Varchar, |call| {
            if let Some(slices) = constant(call, 1).and_then(|count| slice_start(call, 0, count)) {
                return slices;
            }
            call.cut(|(text, count): (&str, i64)| {
                characters(text, 0, if count < 0 { character_count(text) + count } else { count })
            })
        })],
    },
    Scalar {
        name: "right",
        aliases: &[],
        summary: "The last `count` characters, or all but the first `-count`.",
        example: ("right('dunlin', 3)", "lin"),
        overloads: &[Overload::new(TEXT_AND_COUNT, Varchar, |call| {
            call.cut(|(text, count): (&str, i64)| {
                characters(
                    text,
                    (if count < 0 { 0 } else { character_count(text) }).saturating_sub(count),
                    i64::MAX,
                )
            })
        })],
    },
    Scalar {
        name: "trim",
        aliases: &[],
        summary: "Removes spaces, or any of the given characters, from both ends.",
        example: ("trim('--a-b-', '-')", "a-b"),
        overloads: &[Overload::new(TEXT_AND_CHARACTERS, Varchar, |call| trim(call, true, true)).optional(1)],
    },
    Scalar {
        name: "ltrim",
        aliases: &[],
        summary: "Like `trim`, at the start only.",
        example: ("ltrim('007', '0')", "7"),
        overloads: &[Overload::new(TEXT_AND_CHARACTERS, Varchar, |call| trim(call, true, false)).optional(1)],
    },
    Scalar {
        name: "rtrim",
        aliases: &[],
        summary: "Like `trim`, at the end only.",
        example: ("rtrim('1.500', '0')", "1.5"),
        overloads: &[Overload::new(TEXT_AND_CHARACTERS, Varchar, |call| trim(call, false, true)).optional(1)],
    },
    Scalar {
        name: "starts_with",
        aliases: &["prefix", "^@"],
        summary: "Whether the text starts with `part`.",
        example: ("starts_with('dunlin', 'dun')", "true"),
        overloads: &[Overload::new(TEXT_AND_PART, Boolean, |call| {
            patterns::match_literal(call, "", "%")
                .unwrap_or_else(|| call.map(|(text, part): (&str, &str)| text.starts_with(part)))
        })],
    },
    Scalar {
        name: "ends_with",
        aliases: &["suffix"],
        summary: "Whether the text ends with `part`.",
        example: ("ends_with('dunlin', 'dun')", "false"),
        overloads: &[Overload::new(TEXT_AND_PART, Boolean, |call| {
            call.map(|(text, part): (&str, &str)| text.ends_with(part))
        })],
    },
    Scalar {
        name: "contains",
        aliases: &[],
        summary: "Whether the text holds `part`, the list the element, or the map the key.",
        example: ("contains('sandpiper', 'pip')", "true"),
        overloads: &[
            Overload::new(TEXT_AND_PART, Boolean, |call| {
                patterns::match_literal(call, "%", "%")
                    .unwrap_or_else(|| call.map(|(text, part)| find(text, part).is_some()))
            }),
            Overload::rewrite(&[("list", List(&Same)), ("element", Same)], Boolean, |arguments| {
                super::call("list_contains", arguments)
            }),
            Overload::rewrite(&[("map", Type::Map), ("key", Any)], Boolean, |arguments| {
                super::call("map_contains", arguments)
            }),
        ],
    },
    Scalar {
        name: "strpos",
        aliases: &["instr", "position"],
        summary: "Where `part` first occurs, or 0.",
        example: ("strpos('sandpiper', 'p')", "5"),
        overloads: &[Overload::new(TEXT_AND_PART, BigInt, |call| {
            call.map(|(text, part): (&str, &str)| {
                find(text, part).map_or(0, |start| character_count(&text[..start]) + 1)
            })
        })],
    },
    Scalar {
        name: "split_part",
        aliases: &[],
        summary: "One of the pieces between separators, or the empty string. A negative index counts from the end.",
        example: ("split_part('a,b,c', ',', -1)", "c"),
        overloads: &[Overload::new(
            &[("text", Varchar), ("separator", Varchar), ("index", BigInt)],
            Varchar,
            |call| {
                call.cut(|(text, separator, index): (&str, &str, i64)| {
                    let index =
                        if index < 0 { pieces(text, separator).count() as i64 + index } else { index - 1 };
                    usize::try_from(index)
                        .ok()
                        .and_then(|index| pieces(text, separator).nth(index))
                        .unwrap_or("")
                })
            },
        )],
    },
    Scalar {
        name: "string_split",
        aliases: &["str_split", "split", "string_to_array"],
        summary: "The pieces between separators. An empty separator gives the characters.",
        example: ("string_split('a,b,c', ',')", "[a, b, c]"),
        overloads: &[Overload::fallible(
            &[("text", Varchar), ("separator", Varchar)],
            List(&Varchar),
            |call| {
                call.try_list(|(text, separator), out| {
                    pieces(text, separator).try_for_each(|piece| out.push(piece))
                })
            },
        )],
    },
];

/// An integer argument that is the same in every row, and not negative.
fn constant(call: &Call, argument: usize) -> Option<u32> {
    call.arguments.get(argument).filter(|array| array.len() == 1)?.integers().get(0).try_into().ok()
}

fn slice_start(call: &Call, start: u32, count: u32) -> Option<Array> {
    slice_ascii_start(call.arguments[0].strings(), start, start.checked_add(count)?).map(Array::valid)
}

fn byte_count(call: &Call) -> Array {
    let lengths: Vec<i32> = call.arguments[0].strings().views.iter().map(|view| view.len as i32).collect();
    Array::valid(Integers::new(lengths).narrowed())
}

#[inline]
pub fn character_count(text: &str) -> i64 {
    (if is_ascii(text.as_bytes()) { text.len() } else { text.chars().count() }) as i64
}

/// The byte at which character number `index`, from 0, starts. Past either end it is that end.
fn byte_offset(text: &str, index: i64) -> usize {
    let index = index.clamp(0, text.len() as i64) as usize;
    let mut starts = text.bytes().enumerate().filter(|(_, byte)| !is_continuation(*byte));
    starts.nth(index).map_or(text.len(), |(offset, _)| offset)
}

/// The characters from `start` up to `end`, counting from 0, as far as the text has them.
#[inline]
pub fn characters(text: &str, start: i64, end: i64) -> &str {
    let [first, last] = [start, end].map(|index| index.clamp(0, text.len() as i64) as usize);
    if is_ascii(&text.as_bytes()[..if last == text.len() { first } else { last }]) {
        return &text[first.min(last)..last];
    }
    let rest = &text[byte_offset(text, start)..];
    if end >= text.len() as i64 { rest } else { &rest[..byte_offset(rest, end.saturating_sub(start.max(0)))] }
}

fn trim(call: &Call, at_start: bool, at_end: bool) -> Array {
    call.cut(|(text, unwanted): (&str, Option<&str>)| {
        // By default, Unicode's space separators: not tabs or line breaks.
        let is_space =
            |c: char| c.is_whitespace() && !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}');
        let is_unwanted = |c: char| unwanted.map_or_else(|| is_space(c), |unwanted| unwanted.contains(c));
        let text = if at_start { text.trim_start_matches(is_unwanted) } else { text };
        if at_end { text.trim_end_matches(is_unwanted) } else { text }
    })
}

pub fn find(text: &str, part: &str) -> Option<usize> {
    match part.as_bytes() {
        [byte] => memchr::memchr(*byte, text.as_bytes()),
        // The general searcher takes longer than this to get started.
        part @ [first, ..] if text.len() <= SHORT_TEXT_BYTES => {
            memchr::memchr_iter(*first, text.as_bytes()).find(|&at| text.as_bytes()[at..].starts_with(part))
        }
        part => memchr::memmem::find(text.as_bytes(), part),
    }
}

/// What lies between the separators, or each character if the separator is empty. There is always a piece.
pub fn pieces<'a>(text: &'a str, separator: &'a str) -> impl Iterator<Item = &'a str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let end = if separator.is_empty() {
            text.char_indices().nth(1).map(|(at, _)| at)
        } else {
            find(text, separator)
        };
        rest = end.map(|end| &text[end + separator.len()..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}
