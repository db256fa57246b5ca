//! Building and rewriting text, and encoding bytes as text.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dunlin_vector::{Array, Buffer, DataType, Result, Strings, Value, View, bail, error};
use md5::Digest;

use super::Type::{Any, BigInt, Blob, Integer, Integral, List, Same, Varchar};
use super::call::{Row, make_room};
use super::entry::Parameters;
use super::substrings::{TEXT, character_count, characters, pieces};
use super::{Call, Overload, Scalar, call};
use crate::Expr;
use crate::coercion::implicit_cast;
use crate::kernel::operand_row;
use crate::kernel::strings::{change_ascii_case, is_ascii};
use crate::text::{append, hex_pair, parse_hex_pair, write_hex};

const BYTES: Parameters = &[("bytes", Blob)];
const PADDING: Parameters = &[("text", Varchar), ("length", Integer), ("fill", Varchar)];

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "||",
        aliases: &[],
        summary: "Joins two strings, blobs or lists. Other values are turned into text.",
        example: ("'row ' || 7", "row 7"),
        overloads: &[
            Overload::fallible(&[("a", Varchar), ("b", Varchar)], Varchar, |call| join(call, None)),
            Overload::fallible(&[("a", Blob), ("b", Blob)], Blob, |call| join(call, None)),
            Overload::fallible(&[("a", List(&Same)), ("b", List(&Same))], List(&Same), super::lists::concat),
            Overload::rewrite(&[("a", Any), ("b", Any)], Varchar, |arguments| match &arguments[..] {
                [a, b]
                    if matches!(a.data_type, DataType::List(_))
                        || matches!(b.data_type, DataType::List(_)) =>
                {
                    bail!(Binding, "cannot join {} and {} with ||", a.data_type, b.data_type)
                }
                _ => call("||", as_texts(arguments)),
            }),
        ],
    },
    Scalar {
        name: "concat",
        aliases: &[],
        summary: "Joins values as text, or lists as a list, skipping NULLs.",
        example: ("concat('a', NULL, 1)", "a1"),
        overloads: &[
            Overload::fallible(&[("value", Varchar)], Varchar, |call| join(call, None))
                .variadic()
                .seeing_nulls(),
            Overload::rewrite(&[("list", List(&Same))], List(&Same), |arguments| {
                call("list_concat", arguments)
            })
            .variadic(),
            Overload::rewrite(&[("value", Any)], Varchar, |arguments| call("concat", as_texts(arguments)))
                .variadic(),
        ],
    },
    Scalar {
        name: "concat_ws",
        aliases: &[],
        summary: "Joins values, and the elements of lists, as text with a separator, skipping NULLs.",
        example: ("concat_ws('-', 2024, NULL, 'Q1')", "2024-Q1"),
        overloads: &[Overload::fallible(&[("separator", Varchar), ("value", Any)], Varchar, |call| {
            let validity = crate::kernel::all_valid(&call.arguments[..1], call.len);
            Ok(join(call, Some(call.arguments[0]))?.masked(validity.as_ref()))
        })
        .refined(join_lists)
        .variadic()
        .seeing_nulls()],
    },
    Scalar {
        name: "lower",
        aliases: &["lcase"],
        summary: "Converts each character to lower case.",
        example: ("lower('ÉTÉ')", "été"),
        overloads: &[Overload::new(TEXT, Varchar, |call| change_case(call.arguments[0], false))],
    },
    Scalar {
        name: "upper",
        aliases: &["ucase"],
        summary: "Converts each character to upper case.",
        example: ("upper('été')", "ÉTÉ"),
        overloads: &[Overload::new(TEXT, Varchar, |call| change_case(call.arguments[0], true))],
    },
    Scalar {
        name: "replace",
        aliases: &[],
        summary: "Replaces every occurrence of `old`.",
        example: ("replace('a-b-c', '-', '+')", "a+b+c"),
        overloads: &[Overload::fallible(
            &[("text", Varchar), ("old", Varchar), ("new", Varchar)],
            Varchar,
            |call| {
                call.try_write(|(text, old, new): (&str, &str, &str), out| {
                    for (index, piece) in pieces(text, old).enumerate() {
                        if index > 0 && !old.is_empty() {
                            make_room(out, new.len() as u64)?;
                            append(out, new.as_bytes());
                        }
                        append(out, piece.as_bytes());
                    }
                    Ok(())
                })
            },
        )],
    },
    Scalar {
        name: "translate",
        aliases: &[],
        summary: "Replaces each character of `from` by the one at its place in `to`, or drops it if there is none.",
        example: ("translate('12345', '143', 'ax')", "a2x5"),
        overloads: &[Overload::new(
            &[("text", Varchar), ("from", Varchar), ("to", Varchar)],
            Varchar,
            |call| {
                call.write(|(text, from, to): (&str, &str, &str), out| {
                    let translate = |c: char| {
                        from.chars().position(|old| old == c).map_or(Some(c), |at| to.chars().nth(at))
                    };
                    text.chars().filter_map(translate).for_each(|character| write_character(out, character));
                })
            },
        )],
    },
    Scalar {
        name: "reverse",
        aliases: &[],
        summary: "Reverses the order of the characters, keeping accents with their letters.",
        example: ("reverse('stint')", "tnits"),
        overloads: &[Overload::new(TEXT, Varchar, |call| {
            use unicode_segmentation::UnicodeSegmentation;
            call.write(|text: &str, out| match text.is_ascii() {
                true => out.extend(text.bytes().rev()),
                false => out.extend(text.graphemes(true).rev().flat_map(str::bytes)),
            })
        })],
    },
    Scalar {
        name: "repeat",
        aliases: &[],
        summary: "Repeats the text, or the elements of a list.",
        example: ("repeat('ab', 3)", "ababab"),
        overloads: &[
            Overload::fallible(&[("text", Varchar), ("count", BigInt)], Varchar, |call| {
                call.try_write(|(text, count): (&str, i64), out| write_repeated(out, text, count))
            }),
            super::list_shapes::REPEAT,
        ],
    },
    Scalar {
        name: "lpad",
        aliases: &[],
        summary: "Fills on the left up to `length` characters, or cuts to that length.",
        example: ("lpad('7', 3, '0')", "007"),
        overloads: &[Overload::fallible(PADDING, Varchar, |call| pad(call, true))],
    },
    Scalar {
        name: "rpad",
        aliases: &[],
        summary: "Fills on the right up to `length` characters, or cuts to that length.",
        example: ("rpad('a', 4, '.-')", "a.-."),
        overloads: &[Overload::fallible(PADDING, Varchar, |call| pad(call, false))],
    },
    Scalar {
        name: "ascii",
        aliases: &[],
        summary: "The code point of the first character, or 0 for the empty string.",
        example: ("ascii('A')", "65"),
        overloads: &[Overload::new(TEXT, Integer, |call| first_code_point(call, 0))],
    },
    Scalar {
        name: "unicode",
        aliases: &["ord"],
        summary: "The code point of the first character, or -1 for the empty string.",
        example: ("unicode('é')", "233"),
        overloads: &[Overload::new(TEXT, Integer, |call| first_code_point(call, -1))],
    },
    Scalar {
        name: "chr",
        aliases: &[],
        summary: "The character with a code point.",
        example: ("chr(233)", "é"),
        overloads: &[Overload::fallible(&[("code_point", Integer)], Varchar, |call| {
            call.try_write(|code: i32, out| {
                let character = char::from_u32(code as u32)
                    .ok_or_else(|| error!(Conversion, "{code} is not a Unicode code point"))?;
                write_character(out, character);
                Ok(())
            })
        })],
    },
    Scalar {
        name: "levenshtein",
        aliases: &["editdist3"],
        summary: "How many bytes must be inserted, deleted or replaced to turn one string into the other.",
        example: ("levenshtein('duck', 'dunk')", "1"),
        overloads: &[Overload::new(&[("a", Varchar), ("b", Varchar)], BigInt, |call| {
            let mut distances = Vec::new();
            call.map(|(a, b)| edit_distance(a, b, &mut distances) as i64)
        })],
    },
    Scalar {
        name: "hex",
        aliases: &["to_hex"],
        summary: "Writes bytes or an integer in hexadecimal.",
        example: ("hex(255)", "FF"),
        overloads: &[
            Overload::new(TEXT, Varchar, hex),
            Overload::new(BYTES, Varchar, hex),
            Overload::new(&[("number", Integral)], Varchar, |call| in_radix(call, 4)),
        ],
    },
    Scalar {
        name: "bin",
        aliases: &["to_binary"],
        summary: "Writes an integer in binary.",
        example: ("bin(10)", "1010"),
        overloads: &[Overload::new(&[("number", Integral)], Varchar, |call| in_radix(call, 1))],
    },
    Scalar {
        name: "unhex",
        aliases: &["from_hex"],
        summary: "Reads hexadecimal digits as bytes.",
        example: ("unhex('4142')", "AB"),
        overloads: &[Overload::fallible(TEXT, Blob, |call| {
            call.try_write(|text: &str, out| {
                for pair in text.as_bytes().rchunks(2).rev() {
                    let byte =
                        parse_hex_pair(if pair.len() == 2 { pair[0] } else { b'0' }, pair[pair.len() - 1]);
                    out.push(byte.ok_or_else(|| error!(Conversion, "'{text}' is not hexadecimal"))?);
                }
                Ok(())
            })
        })],
    },
    Scalar {
        name: "to_base64",
        aliases: &["base64"],
        summary: "Writes bytes in Base64.",
        example: ("to_base64('AB'::BLOB)", "QUI="),
        overloads: &[Overload::new(BYTES, Varchar, |call| {
            let mut encoded = Vec::new();
            call.write(|bytes: &[u8], out| {
                encoded.resize(encoded.len().max(bytes.len().div_ceil(3) * 4), 0);
                let len = BASE64_STANDARD.encode_slice(bytes, &mut encoded).expect("there is room");
                append(out, &encoded[..len]);
            })
        })],
    },
    Scalar {
        name: "from_base64",
        aliases: &[],
        summary: "Reads Base64 as bytes.",
        example: ("from_base64('QUI=')", "AB"),
        overloads: &[Overload::fallible(TEXT, Blob, |call| {
            call.try_write(|text: &str, out| {
                BASE64_STANDARD
                    .decode_vec(text, out)
                    .map_err(|_| error!(Conversion, "'{text}' is not Base64"))
            })
        })],
    },
    Scalar {
        name: "encode",
        aliases: &[],
        summary: "The UTF-8 bytes of a string.",
        example: ("encode('é')", "\\xC3\\xA9"),
        overloads: &[Overload::new(TEXT, Blob, |call| call.arguments[0].clone())],
    },
    Scalar {
        name: "decode",
        aliases: &[],
        summary: "Reads bytes as UTF-8.",
        example: ("decode('\\xC3\\xA9'::BLOB)", "é"),
        overloads: &[Overload::fallible(BYTES, Varchar, |call| {
            call.try_map(|bytes| {
                std::str::from_utf8(bytes)
                    .map_err(|cause| error!(Conversion, "cannot decode a BLOB: {cause}"))
            })
        })],
    },
    Scalar {
        name: "md5",
        aliases: &[],
        summary: "The MD5 hash, in hexadecimal.",
        example: ("md5('abc')", "900150983cd24fb0d6963f7d28e17f72"),
        overloads: &[
            Overload::new(TEXT, Varchar, digest::<md5::Md5>),
            Overload::new(BYTES, Varchar, digest::<md5::Md5>),
        ],
    },
    Scalar {
        name: "sha1",
        aliases: &[],
        summary: "The SHA-1 hash, in hexadecimal.",
        example: ("left(sha1('abc'), 16)", "a9993e364706816a"),
        overloads: &[
            Overload::new(TEXT, Varchar, digest::<sha1::Sha1>),
            Overload::new(BYTES, Varchar, digest::<sha1::Sha1>),
        ],
    },
    Scalar {
        name: "sha256",
        aliases: &[],
        summary: "The SHA-256 hash, in hexadecimal.",
        example: ("left(sha256('abc'), 16)", "ba7816bf8f01cfea"),
        overloads: &[
            Overload::new(TEXT, Varchar, digest::<sha2::Sha256>),
            Overload::new(BYTES, Varchar, digest::<sha2::Sha256>),
        ],
    },
];

fn as_texts(arguments: Vec<Expr>) -> Vec<Expr> {
    arguments.into_iter().map(|argument| implicit_cast(argument, &DataType::Varchar)).collect()
}

fn join_lists(mut concat: Expr) -> Result<Expr> {
    let separator = concat.arguments[0].clone();
    for list in concat.arguments.iter_mut().filter(|it| matches!(it.data_type, DataType::List(_))) {
        // An empty list must add no separator, and a list of one NULL joins to NULL.
        let padded = call("list_append", vec![list.clone(), Expr::literal(Value::Null, DataType::Null)])?;
        *list = call("array_to_string", vec![padded, separator.clone()])?;
    }
    Ok(Expr { arguments: as_texts(concat.arguments), ..concat })
}

/// Joins the arguments that are not NULL. A `separator` is the first of them.
fn join(call: &Call, separator: Option<&Array>) -> Result<Array> {
    /// An argument's views, buffers and validity, looked up once for all rows.
    type Part<'a> = (&'a [View], &'a [Buffer<u8>], Option<&'a [bool]>);
    fn part(array: &Array) -> Part<'_> {
        (&array.strings().views, &array.strings().buffers, array.validity.as_deref())
    }
    #[inline(always)]
    fn text<'a>(&(views, buffers, validity): &Part<'a>, row: usize) -> Option<&'a [u8]> {
        let row = operand_row(views.len(), row);
        validity.is_none_or(|validity| validity[row]).then(|| views[row].bytes(buffers))
    }
    let parts: Vec<Part> =
        call.arguments[usize::from(separator.is_some())..].iter().map(|it| part(it)).collect();
    let separator = separator.map(part);
    call.try_write(|Row(row), out| {
        let (separator, mut is_first) = (separator.as_ref().and_then(|it| text(it, row)), true);
        for part in &parts {
            let Some(part) = text(part, row) else { continue };
            if let Some(separator) = separator.filter(|_| !std::mem::take(&mut is_first)) {
                append(out, separator);
            }
            make_room(out, part.len() as u64)?;
            append(out, part);
        }
        Ok(())
    })
}

fn write_character(out: &mut Vec<u8>, character: char) {
    match character.is_ascii() {
        true => out.push(character as u8),
        false => append(out, character.encode_utf8(&mut [0; 4]).as_bytes()),
    }
}

/// Maps characters one to one, with no regard to their neighbours.
pub fn change_case(texts: &Array, to_upper: bool) -> Array {
    let (changed, is_all_ascii) = change_ascii_case(texts.strings(), to_upper);
    if is_all_ascii {
        return Array::valid(changed);
    }
    let (mut views, mut heap) = (changed.views.to_vec(), Vec::new());
    for (view, text) in views.iter_mut().zip(changed.iter()).filter(|(_, text)| !is_ascii(text)) {
        let (start, mut rest) = (heap.len(), text);
        while let Some(at) = rest.iter().position(|byte| !byte.is_ascii()) {
            append(&mut heap, &rest[..at]);
            let len = rest[at..].iter().take_while(|byte| !byte.is_ascii()).count();
            // The slot of a NULL need not hold UTF-8.
            for character in std::str::from_utf8(&rest[at..at + len]).unwrap_or_default().chars() {
                write_character(&mut heap, if to_upper { upper(character) } else { lower(character) });
            }
            rest = &rest[at + len..];
        }
        append(&mut heap, rest);
        *view = View::new(&heap[start..], 1, start as u32);
    }
    Array::valid(Strings::new(views, [changed.buffers[0].clone(), heap.into()]))
}

pub fn lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn upper(character: char) -> char {
    match character.to_uppercase() {
        _ if character == 'ß' => 'ẞ',
        mut upper if upper.len() == 1 => upper.next().unwrap_or(character),
        _ => character,
    }
}

fn write_repeated(out: &mut Vec<u8>, text: &str, count: i64) -> Result<()> {
    let total = (text.len() as u64).saturating_mul(count.max(0) as u64);
    make_room(out, total)?;
    let (start, total) = (out.len(), total as usize);
    out.reserve(total);
    append(out, &text.as_bytes()[..text.len().min(total)]);
    while let done = out.len() - start
        && done < total
    {
        out.extend_from_within(start..start + done.min(total - done));
    }
    Ok(())
}

fn pad(call: &Call, on_left: bool) -> Result<Array> {
    call.try_write(|(text, length, fill): (&str, i64, &str), out| {
        let text = characters(text, 0, length);
        let (missing, fill_length) = (length - character_count(text), character_count(fill));
        if !on_left {
            append(out, text.as_bytes());
        }
        if missing > 0 {
            let repeats = missing
                .checked_div(fill_length)
                .ok_or_else(|| error!(Conversion, "cannot pad with an empty string"))?;
            write_repeated(out, fill, repeats)?;
            append(out, characters(fill, 0, missing % fill_length).as_bytes());
        }
        if on_left {
            append(out, text.as_bytes());
        }
        Ok(())
    })
}

fn first_code_point(call: &Call, if_empty: i32) -> Array {
    call.map(|text: &str| text.chars().next().map_or(if_empty, |first| first as i32))
}

/// `distances` is scratch space: one row of the usual table.
fn edit_distance(a: &[u8], b: &[u8], distances: &mut Vec<usize>) -> usize {
    distances.clear();
    distances.extend(0..=b.len());
    for (done, a_byte) in a.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut distances[0], done + 1);
        for (at, b_byte) in b.iter().enumerate() {
            let best =
                (diagonal + usize::from(a_byte != b_byte)).min(distances[at].min(distances[at + 1]) + 1);
            diagonal = std::mem::replace(&mut distances[at + 1], best);
        }
    }
    distances[b.len()]
}

fn hex(call: &Call) -> Array {
    call.write(|bytes: &[u8], out| write_hex(out, bytes, false))
}

/// A negative number is written in two's complement, 64 bits wide unless it is a HUGEINT.
fn in_radix(call: &Call, digit_bits: u32) -> Array {
    let mask = if call.types[0] == DataType::HugeInt { u128::MAX } else { u64::MAX.into() };
    call.write(|number: i128, out| {
        let bits = number as u128 & mask;
        let count = bits.checked_ilog2().unwrap_or(0) / digit_bits + 1;
        if digit_bits == 1 {
            return out.extend((0..count).rev().map(|place| b'0' + (bits >> place) as u8 % 2));
        }
        let bytes = bits.to_be_bytes();
        let (front, whole) = bytes.split_at(bytes.len() - count as usize / 2);
        if count % 2 == 1 {
            out.push(hex_pair(front[front.len() - 1])[1]);
        }
        write_hex(out, whole, false);
    })
}

fn digest<D: Digest>(call: &Call) -> Array {
    call.write(|bytes: &[u8], out| write_hex(out, &D::digest(bytes), true))
}
