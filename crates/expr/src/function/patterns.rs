//! LIKE, GLOB and regular expressions.

use dunlin_vector::{Array, Result, bail, error};

use super::Type::{Boolean, Integer, List, Varchar};
use super::call::{Row, make_room};
use super::entry::Parameters;
use super::regex::{Regex, Syntax};
use super::strings::{change_case, lower};
use super::{Call, Overload, Scalar, call};
use crate::kernel::boolean::booleans;
use crate::kernel::like::LikePattern;
use crate::text::append;

const MATCH: Parameters = &[("text", Varchar), ("pattern", Varchar)];
const MATCH_WITH_ESCAPE: Parameters = &[("text", Varchar), ("pattern", Varchar), ("escape", Varchar)];
const MATCH_WITH_OPTIONS: Parameters = &[("text", Varchar), ("pattern", Varchar), ("options", Varchar)];
const EXTRACT: Parameters =
    &[("text", Varchar), ("pattern", Varchar), ("group", Integer), ("options", Varchar)];

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "~~",
        aliases: &[],
        summary: "LIKE: in the pattern, `%` stands for any text and `_` for one character.",
        example: ("'dunlin' LIKE 'd_n%'", "true"),
        overloads: &[Overload::new(MATCH, Boolean, |call| {
            like(call, false).expect("only an escape can be wrong")
        })],
    },
    Scalar {
        name: "~~*",
        aliases: &[],
        summary: "ILIKE: LIKE without regard to case.",
        example: ("'Dunlin' ILIKE '%LIN'", "true"),
        overloads: &[Overload::new(MATCH, Boolean, |call| {
            like(call, true).expect("only an escape can be wrong")
        })],
    },
    Scalar {
        name: "like_escape",
        aliases: &[],
        summary: "LIKE with ESCAPE: the character after the escape stands for itself.",
        example: ("'50%' LIKE '%$%' ESCAPE '$'", "true"),
        overloads: &[Overload::fallible(MATCH_WITH_ESCAPE, Boolean, |call| like(call, false))],
    },
    Scalar {
        name: "ilike_escape",
        aliases: &[],
        summary: "ILIKE with ESCAPE.",
        example: ("'A_B' ILIKE 'a$_b' ESCAPE '$'", "true"),
        overloads: &[Overload::fallible(MATCH_WITH_ESCAPE, Boolean, |call| like(call, true))],
    },
    Scalar {
        name: "!~~",
        aliases: &[],
        summary: "NOT LIKE.",
        example: ("'dunlin' !~~ 'k%'", "true"),
        overloads: &[Overload::rewrite(MATCH, Boolean, |arguments| Ok(call("~~", arguments)?.negated()))],
    },
    Scalar {
        name: "!~~*",
        aliases: &[],
        summary: "NOT ILIKE.",
        example: ("'dunlin' !~~* 'D%'", "false"),
        overloads: &[Overload::rewrite(MATCH, Boolean, |arguments| Ok(call("~~*", arguments)?.negated()))],
    },
    Scalar {
        name: "~~~",
        aliases: &[],
        summary: "GLOB: `*` stands for any text, `?` for one character and `[a-c]` or `[!a-c]` for one of a set.",
        example: ("'2024.csv' GLOB '[0-9]*.csv'", "true"),
        overloads: &[Overload::fallible(MATCH, Boolean, |call| is_match(call, Syntax::Glob))],
    },
    Scalar {
        name: "regexp_matches",
        aliases: &[],
        summary: "Whether a regular expression matches anywhere, as `~` tests. Options: `i` ignores case, `s` lets `.` match a line break, `l` takes the pattern literally.",
        example: ("regexp_matches('a12', '\\d+')", "true"),
        overloads: &[Overload::fallible(MATCH_WITH_OPTIONS, Boolean, |call| {
            is_match(call, Syntax::Anywhere)
        })
        .optional(1)],
    },
    Scalar {
        name: "regexp_full_match",
        aliases: &[],
        summary: "Whether a regular expression matches the whole text, as SIMILAR TO tests.",
        example: ("regexp_full_match('a12', '\\d+')", "false"),
        overloads: &[
            Overload::fallible(MATCH_WITH_OPTIONS, Boolean, |call| is_match(call, Syntax::Whole)).optional(1)
        ],
    },
    Scalar {
        name: "regexp_extract",
        aliases: &[],
        summary: "The first match, or one of its groups, or else the empty string. With names, a struct of the groups.",
        example: ("regexp_extract('v2.15', '(\\d+)\\.(\\d+)', 2)", "15"),
        overloads: &[
            Overload::fallible(EXTRACT, Varchar, |call| {
                let mut memo = call.memo();
                call.try_map(|(text, pattern, group, options): (&str, &str, Option<i32>, Option<&str>)| {
                    let (regex, group) = (
                        Regex::remembered(&mut memo, pattern, options, Syntax::Anywhere)?,
                        group.unwrap_or(0),
                    );
                    if !(0..=9).contains(&group) {
                        bail!(Conversion, "the group must be from 0 to 9, not {group}");
                    }
                    regex.find(text, 0, group > 0);
                    Ok(regex.group(text, group as usize).unwrap_or(""))
                })
            })
            .optional(2),
            Overload::rewrite(
                &[("text", Varchar), ("pattern", Varchar), ("names", List(&Varchar)), ("options", Varchar)],
                super::Type::Struct,
                |arguments| {
                    let Some(dunlin_vector::Value::List(names)) =
                        crate::program::constant_value(&arguments[2])
                            .filter(|names| *names != dunlin_vector::Value::List([].into()))
                    else {
                        bail!(Binding, "the names of the groups must be a constant list that is not empty")
                    };
                    let group = |(name, number): (&dunlin_vector::Value, i64)| {
                        let mut arguments = arguments.clone();
                        arguments[2] = crate::Expr::literal(number, dunlin_vector::DataType::Integer);
                        Ok((
                            name.as_text().unwrap_or("NULL").to_owned(),
                            super::call("regexp_extract", arguments)?,
                        ))
                    };
                    super::struct_pack(names.iter().zip(1..).map(group).collect::<Result<_>>()?)
                },
            )
            .optional(1),
        ],
    },
    Scalar {
        name: "regexp_extract_all",
        aliases: &[],
        summary: "Every match, or one group of each.",
        example: ("regexp_extract_all('1 and 22', '\\d+')", "[1, 22]"),
        overloads: &[Overload::fallible(EXTRACT, List(&Varchar), |call| {
            let mut memo = call.memo();
            call.try_list(|(text, pattern, group, options): (&str, &str, Option<i32>, Option<&str>), out| {
                let (regex, group) = (
                    Regex::remembered(&mut memo, pattern, options, Syntax::Anywhere)?,
                    group.unwrap_or(0) as usize,
                );
                if group >= regex.group_count() {
                    bail!(Conversion, "the pattern '{pattern}' has no group {}", group as i32);
                }
                regex.each_match(text, group > 0, &mut |regex, _| {
                    out.push(regex.group(text, group)).map(|()| true)
                })
            })
        })
        .optional(2)],
    },
    Scalar {
        name: "regexp_replace",
        aliases: &[],
        summary: "Replaces the first match, or with option `g` all. `\\1` in the replacement stands for a group.",
        example: ("regexp_replace('a1b22', '(\\d+)', '<\\1>', 'g')", "a<1>b<22>"),
        overloads: &[Overload::fallible(
            &[("text", Varchar), ("pattern", Varchar), ("replacement", Varchar), ("options", Varchar)],
            Varchar,
            replace,
        )
        .optional(1)],
    },
    Scalar {
        name: "regexp_split_to_array",
        aliases: &["string_split_regex", "str_split_regex"],
        summary: "The pieces between matches.",
        example: ("regexp_split_to_array('a, b;c', '[,;] ?')", "[a, b, c]"),
        overloads: &[Overload::fallible(MATCH_WITH_OPTIONS, List(&Varchar), |call| {
            let mut memo = call.memo();
            call.try_list(|(text, pattern, options): (&str, &str, Option<&str>), out| {
                let mut start = 0;
                Regex::remembered(&mut memo, pattern, options, Syntax::Anywhere)?.each_match(
                    text,
                    false,
                    &mut |_, found| {
                        if !found.is_empty() || start < found.start && found.end < text.len() {
                            out.push(&text[std::mem::replace(&mut start, found.end)..found.start])?;
                        }
                        Ok(true)
                    },
                )?;
                out.push(&text[start..])
            })
        })
        .optional(1)],
    },
];

fn compile_like(pattern: &str, escape: &str, ignores_case: bool) -> Result<LikePattern> {
    if escape.chars().nth(1).is_some() {
        bail!(Conversion, "the escape of LIKE must be one character, not '{escape}'");
    }
    let fold = |character: char| {
        if ignores_case { lower(character) } else { character }
    };
    LikePattern::new(&pattern.chars().map(fold).collect::<String>(), escape.chars().next().map(fold))
        .ok_or_else(|| error!(Conversion, "the LIKE pattern '{pattern}' ends with its escape character"))
}

fn like(call: &Call, ignores_case: bool) -> Result<Array> {
    let texts = if ignores_case { change_case(call.arguments[0], false) } else { call.arguments[0].clone() };
    let mut memo = call.memo();
    let escape = if call.arguments.len() > 2 { call.constant_text(2) } else { Some("") };
    if let Some((pattern, escape)) = call.constant_text(1).zip(escape) {
        let pattern = memo.get(pattern, escape, || compile_like(pattern, escape, ignores_case))?;
        return Ok(booleans(pattern.match_all(texts.strings()), None));
    }
    call.try_map(|(Row(row), pattern, escape): (_, &str, Option<&str>)| {
        let (escape, text) =
            (escape.unwrap_or(""), texts.strings().get(crate::kernel::operand_row(texts.len(), row)));
        Ok(memo.get(pattern, escape, || compile_like(pattern, escape, ignores_case))?.matches(text))
    })
}

/// Matches a constant second argument, between two LIKE wildcards, with LIKE's kernel.
pub fn match_literal(call: &Call, before: &str, after: &str) -> Option<Array> {
    let (literal, mut memo) = (call.constant_text(1)?, call.memo());
    let escaped = || literal.chars().flat_map(|character| ['\\', character]).collect::<String>();
    let pattern =
        memo.get(literal, "", || compile_like(&format!("{before}{}{after}", escaped()), "\\", false)).ok()?;
    Some(booleans(pattern.match_all(call.arguments[0].strings()), None))
}

fn is_match(call: &Call, syntax: Syntax) -> Result<Array> {
    let mut memo = call.memo();
    call.try_map(|(text, pattern, options)| {
        Ok(Regex::remembered(&mut memo, pattern, options, syntax)?.is_match(text))
    })
}

fn replace(call: &Call) -> Result<Array> {
    let mut memo = call.memo();
    call.try_write(|(text, pattern, replacement, options): (&str, &str, &[u8], Option<&str>), out| {
        let regex = Regex::remembered(&mut memo, pattern, options, Syntax::Replacing)?;
        let (is_global, mut copied) = (options.is_some_and(|options| options.contains('g')), 0);
        regex.each_match(text, replacement.contains(&b'\\'), &mut |regex, found| {
            if found.is_empty() && found.start == copied && copied > 0 {
                return Ok(true);
            }
            append(out, &text.as_bytes()[std::mem::replace(&mut copied, found.end)..found.start]);
            let mut bytes = replacement.iter();
            while let Some(&byte) = bytes.next() {
                match (byte == b'\\').then(|| bytes.next()) {
                    None | Some(Some(b'\\')) => out.push(byte),
                    Some(Some(&digit))
                        if digit.is_ascii_digit() && usize::from(digit - b'0') < regex.group_count() =>
                    {
                        append(out, regex.group(text, usize::from(digit - b'0')).unwrap_or("").as_bytes());
                    }
                    _ => bail!(
                        Conversion,
                        "a backslash in a replacement must precede another, or a group's number"
                    ),
                }
                make_room(out, 0)?;
            }
            Ok(is_global)
        })?;
        append(out, &text.as_bytes()[copied..]);
        Ok(())
    })
}
