//! Lists. A result is made by choosing rows of the elements, so one kernel serves every element type.

use std::sync::Arc;

use dunlin_vector::{Array, DataType, Lists, Pool, Result, Span, Value, bail};

use super::Type::{Any, BigInt, Boolean, Integer, List, Same, Struct, Varchar};
use super::call::{Row, make_room_for_elements};
use super::entry::Parameters;
use super::substrings::{character_count, characters};
use super::{Call, Overload, Scalar, Type, call};
use crate::kernel::choose::interleave;
use crate::kernel::nested::{Keyed, Keys, compacted, element_rows, gather_lists};
use crate::kernel::{at, operand_row};
use crate::program::constant_value;
use crate::{Expr, Operator};

/// Going through a list this short is faster than hashing its elements.
const MAX_SEARCHED_LENGTH: u32 = 12;

const LIST_OF_T: Type = List(&Same);
pub const LIST: Parameters = &[("list", LIST_OF_T)];
const LIST_AND_ELEMENT: Parameters = &[("list", LIST_OF_T), ("element", Same)];
const TWO_LISTS: Parameters = &[("list", LIST_OF_T), ("others", LIST_OF_T)];
const SERIES: Parameters = &[("start", BigInt), ("stop", BigInt), ("step", BigInt)];

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "list_value",
        aliases: &["list_pack"],
        summary: "Makes a list, as `[a, b]` does. Elements may be NULL.",
        example: ("list_value(1, NULL, 3)", "[1, NULL, 3]"),
        overloads: &[Overload::new(&[("element", Same)], LIST_OF_T, list_value)
            .optional(1)
            .variadic()
            .seeing_nulls()],
    },
    Scalar {
        name: "array_extract",
        aliases: &["list_extract", "list_element"],
        summary: "One element or character, as `list[index]` gives. A negative index counts from the end; past either end an element is NULL.",
        example: ("[10, 20, 30][-1]", "30"),
        overloads: &[
            Overload::new(&[("list", LIST_OF_T), ("index", BigInt)], Same, |call| {
                let rows = call.map(|(span, index): (Span, i64)| {
                    let offset = u32::try_from(from_zero(index, span.len.into()))
                        .ok()
                        .filter(|&offset| offset < span.len)?;
                    Some((span.start + offset) as i32)
                });
                take(&call.arguments[0].lists().elements, &rows, call.result_type)
            }),
            Overload::new(&[("text", Varchar), ("index", BigInt)], Varchar, |call| {
                call.map(|(text, index): (&str, i64)| {
                    let start = from_zero(index, character_count(text));
                    characters(text, start, start + 1)
                })
            }),
            Overload::rewrite(&[("struct", Struct), ("field", Any)], Any, |arguments| {
                call("struct_extract", arguments)
            }),
        ],
    },
    Scalar {
        name: "list_first",
        aliases: &[],
        summary: "The first element.",
        example: ("list_first([10, 20])", "10"),
        overloads: &[Overload::rewrite(LIST, Same, |list| element_at(list, 1))],
    },
    Scalar {
        name: "list_last",
        aliases: &[],
        summary: "The last element.",
        example: ("list_last([10, 20])", "20"),
        overloads: &[Overload::rewrite(LIST, Same, |list| element_at(list, -1))],
    },
    Scalar {
        name: "array_slice",
        aliases: &["list_slice"],
        summary: "The elements or characters from `first` to `last`, as `list[first:last:step]` gives.",
        example: ("[10, 20, 30][2:3]", "[20, 30]"),
        overloads: &[
            Overload::new(&[("list", LIST_OF_T), ("first", BigInt), ("last", BigInt)], LIST_OF_T, |call| {
                let (lists, firsts, lasts) =
                    (call.arguments[0].lists(), call.integers(1).values(), call.integers(2).values());
                let slice = |row| {
                    let span = at(&lists.spans, row);
                    let (start, end) = slice_bounds(at(&firsts, row), at(&lasts, row), span.len.into());
                    Span { start: span.start + start as u32, len: (end - start) as u32 }
                };
                Array::valid(Lists {
                    spans: (0..call.len).map(slice).collect(),
                    elements: lists.elements.clone(),
                })
            }),
            Overload::new(&[("text", Varchar), ("first", BigInt), ("last", BigInt)], Varchar, |call| {
                call.map(|(text, first, last): (&str, i64, i64)| {
                    let (start, end) = slice_bounds(first, last, character_count(text));
                    characters(text, start, end)
                })
            }),
            super::list_shapes::STEPPED_SLICE,
        ],
    },
    Scalar {
        name: "list_contains",
        aliases: &["list_has", "array_contains", "array_has"],
        summary: "Whether the list holds the element.",
        example: ("list_contains([1, 2], 2)", "true"),
        overloads: &[Overload::new(LIST_AND_ELEMENT, Boolean, |call| {
            let search = Search::new(call);
            call.map(|Row(row)| search.position(row).is_some())
        })
        .refined(as_set)],
    },
    Scalar {
        name: "list_position",
        aliases: &["list_indexof", "array_position", "array_indexof"],
        summary: "Where the element, which may be NULL, first occurs, or else NULL.",
        example: ("list_position(['a', 'b'], 'b')", "2"),
        overloads: &[Overload::new(LIST_AND_ELEMENT, Integer, |call| {
            let search = Search::new(call);
            call.map(|Row(row)| search.position(row).map(|position| position as i32 + 1))
        })
        .seeing_nulls()],
    },
    Scalar {
        name: "list_has_any",
        aliases: &["array_has_any", "&&"],
        summary: "Whether the lists share an element other than NULL.",
        example: ("list_has_any([1, 2], [2, 3])", "true"),
        overloads: &[Overload::new(TWO_LISTS, Boolean, |call| overlap(call, true))],
    },
    Scalar {
        name: "list_has_all",
        aliases: &["array_has_all", "@>"],
        summary: "Whether the first list holds every element of the second, apart from NULLs.",
        example: ("list_has_all([1, 2], [2, 3])", "false"),
        overloads: &[Overload::new(TWO_LISTS, Boolean, |call| overlap(call, false))],
    },
    Scalar {
        name: "<@",
        aliases: &[],
        summary: "`list_has_all` with its arguments swapped.",
        example: ("[2] <@ [1, 2]", "true"),
        overloads: &[Overload::rewrite(TWO_LISTS, Boolean, |arguments| {
            call("list_has_all", arguments.into_iter().rev().collect())
        })],
    },
    Scalar {
        name: "list_concat",
        aliases: &["list_cat", "array_concat", "array_cat"],
        summary: "Joins lists, skipping those that are NULL.",
        example: ("list_concat([1], [2, 3])", "[1, 2, 3]"),
        overloads: &[Overload::fallible(LIST, LIST_OF_T, concat).variadic().seeing_nulls()],
    },
    Scalar {
        name: "list_append",
        aliases: &["array_append", "array_push_back"],
        summary: "Adds an element at the end.",
        example: ("list_append([1], 2)", "[1, 2]"),
        overloads: &[Overload::rewrite(LIST_AND_ELEMENT, LIST_OF_T, |arguments| join_element(arguments, 1))],
    },
    Scalar {
        name: "list_prepend",
        aliases: &["array_prepend"],
        summary: "Adds an element at the start.",
        example: ("list_prepend(0, [1])", "[0, 1]"),
        overloads: &[Overload::rewrite(&[("element", Same), ("list", LIST_OF_T)], LIST_OF_T, |arguments| {
            join_element(arguments, 0)
        })],
    },
    Scalar {
        name: "flatten",
        aliases: &[],
        summary: "Joins the lists in a list.",
        example: ("flatten([[1, 2], [3]])", "[1, 2, 3]"),
        overloads: &[Overload::new(&[("lists", List(&Any))], Any, |call| {
            let Lists { spans, elements: inner } = compacted(call.arguments[0]);
            Array::valid(gather_lists(&inner.lists().elements, call.len, |row, chosen| {
                let present = spans[row].rows().filter(|&list| inner.is_valid(list));
                present.for_each(|list| chosen.extend(element_rows(inner.lists().spans[list])));
            }))
        })
        .refined(|call| match call.data_type.element() {
            Some(data_type @ DataType::List(_)) => Ok(Expr { data_type, ..call }),
            Some(DataType::Null) => super::arithmetic::first(call.arguments),
            _ => bail!(Binding, "flatten takes a list of lists, not {}", call.data_type),
        })],
    },
    Scalar {
        name: "list_reverse",
        aliases: &["array_reverse"],
        summary: "Reverses a list.",
        example: ("list_reverse([1, 2, 3])", "[3, 2, 1]"),
        overloads: &[Overload::new(LIST, LIST_OF_T, |call| {
            let lists = call.arguments[0].lists();
            Array::valid(gather_lists(&lists.elements, call.len, |row, chosen| {
                chosen.extend(element_rows(lists.spans[row]).rev())
            }))
        })],
    },
    Scalar {
        name: "list_sort",
        aliases: &["array_sort"],
        summary: "Sorts in the order `'ASC'` or `'DESC'`, with `'NULLS LAST'` or `'NULLS FIRST'`.",
        example: ("list_sort([3, NULL, 1], 'DESC')", "[3, 1, NULL]"),
        overloads: &[Overload::fallible(
            &[("list", LIST_OF_T), ("order", Varchar), ("nulls", Varchar)],
            LIST_OF_T,
            |call| {
                Ok(sort(
                    call,
                    choice(call, 1, ["ASC", "DESC"])?,
                    choice(call, 2, ["NULLS LAST", "NULLS FIRST"])?,
                ))
            },
        )
        .optional(2)],
    },
    Scalar {
        name: "list_reverse_sort",
        aliases: &["array_reverse_sort"],
        summary: "Sorts in descending order.",
        example: ("list_reverse_sort([1, 3, 2])", "[3, 2, 1]"),
        overloads: &[Overload::fallible(&[("list", LIST_OF_T), ("nulls", Varchar)], LIST_OF_T, |call| {
            Ok(sort(call, true, choice(call, 1, ["NULLS LAST", "NULLS FIRST"])?))
        })
        .optional(1)],
    },
    Scalar {
        name: "list_distinct",
        aliases: &["array_distinct"],
        summary: "Drops repeats and NULLs. The order is not specified.",
        example: ("list_distinct([7, NULL, 7])", "[7]"),
        overloads: &[Overload::new(LIST, LIST_OF_T, |call| {
            let (keyed, mut seen) = (Keyed::new(call.arguments[0]), hashbrown::HashSet::new());
            Array::valid(gather_lists(&keyed.lists.elements, call.len, |row, chosen| {
                seen.clear();
                chosen.extend(keyed.present(row).filter(|&element| seen.insert(keyed.key(element))));
            }))
        })],
    },
    Scalar {
        name: "range",
        aliases: &[],
        summary: "The integers or timestamps from `start` up to but not including `stop`. One argument is `stop`, from 0.",
        example: ("range(0, 6, 2)", "[0, 2, 4]"),
        overloads: &[
            Overload::fallible(SERIES, List(&BigInt), |call| series(call, false)).optional(2),
            super::list_shapes::TIME_SERIES,
        ],
    },
    Scalar {
        name: "generate_series",
        aliases: &[],
        summary: "Like `range`, including `stop`.",
        example: ("generate_series(0, 6, 2)", "[0, 2, 4, 6]"),
        overloads: &[
            Overload::fallible(SERIES, List(&BigInt), |call| series(call, true)).optional(2),
            super::list_shapes::TIME_SERIES,
        ],
    },
];

pub fn length(call: &Call) -> Array {
    call.map(|span: Span| span.len as i32)
}

/// The offset of an index that counts from 1, or from the end if negative.
fn from_zero(index: i64, len: i64) -> i64 {
    if index < 0 { len + index } else { index - 1 }
}

fn element_at(mut arguments: Vec<Expr>, index: i64) -> Result<Expr> {
    arguments.push(Expr::literal(index, DataType::BigInt));
    call("array_extract", arguments)
}

pub fn slice_bounds(first: i64, last: i64, len: i64) -> (i64, i64) {
    let start = from_zero(first, len).clamp(0, len);
    (start, (from_zero(last, len) + 1).clamp(start, len))
}

/// The given rows of `elements`, and NULL where the row is.
pub fn take(elements: &Array, rows: &Array, element_type: &DataType) -> Array {
    if elements.is_empty() {
        return Array::nulls(element_type, rows.len());
    }
    elements.gather(&rows.integers().indices()).masked(rows.validity.as_ref())
}

fn list_value(call: &Call) -> Array {
    let count = call.arguments.len();
    let elements = match count {
        0 => Array::nulls(&DataType::Null, 0),
        _ => interleave(call.arguments, call.len),
    };
    let spans = (0..call.len).map(|row| Span { start: (row * count) as u32, len: count as u32 }).collect();
    Array::valid(Lists { spans, elements: Arc::new(elements) })
}

pub fn concat(call: &Call) -> Result<Array> {
    let parts: Vec<Lists> = call.arguments.iter().map(|argument| compacted(argument)).collect();
    let repeated =
        |part: &Lists| part.elements.len() as u64 * if part.spans.len() == 1 { call.len as u64 } else { 1 };
    make_room_for_elements(parts.iter().map(repeated).sum())?;
    let elements =
        Array::concat(&parts.iter().map(|part| &*part.elements).collect::<Vec<_>>(), &Pool::unlimited())?;
    Ok(Array::valid(gather_lists(&elements, call.len, |row, chosen| {
        let mut first = 0;
        for part in &parts {
            chosen.extend(element_rows(at(&part.spans, row)).map(|element| first + element));
            first += part.elements.len() as u32;
        }
    })))
}

/// A constant list is searched as the set of an IN list, however long it is.
fn as_set(mut contains: Expr) -> Result<Expr> {
    let Some(Value::List(elements)) = constant_value(&contains.arguments[0]) else { return Ok(contains) };
    let members = elements.iter().filter(|element| !element.is_null()).cloned().collect();
    Ok(Expr::new(Operator::InList(members), contains.arguments.split_off(1), DataType::Boolean))
}

fn join_element(mut arguments: Vec<Expr>, element: usize) -> Result<Expr> {
    arguments[element] = call("list_value", vec![arguments[element].clone()])?;
    call("list_concat", arguments)
}

/// Looks for the second argument in the first.
struct Search(Keyed, Keys, usize);

impl Search {
    fn new(call: &Call) -> Self {
        Self(Keyed::new(call.arguments[0]), Keys::new(call.arguments[1]), call.arguments[1].len())
    }

    fn position(&self, row: usize) -> Option<usize> {
        if let Some((words, wanted)) = self.0.keys.words().zip(self.1.words()) {
            let wanted = at(wanted, row);
            return words[at(&self.0.lists.spans, row).rows()].iter().position(|&word| word == wanted);
        }
        let wanted = self.1.get(operand_row(self.2, row));
        self.0.keys_at(row).position(|key| key == wanted)
    }
}

fn overlap(call: &Call, is_any: bool) -> Array {
    let ([list, others], mut members) =
        ([0, 1].map(|index| Keyed::new(call.arguments[index])), hashbrown::HashSet::new());
    call.map(|Row(row)| {
        if at(&list.lists.spans, row).len <= MAX_SEARCHED_LENGTH {
            let is_member = |other| list.keys_at(row).any(|key| key == others.key(other));
            return others.present(row).any(|other| is_member(other) == is_any) == is_any;
        }
        if members.is_empty() || list.lists.spans.len() > 1 {
            members.clear();
            members.extend(list.present(row).map(|element| list.key(element)));
        }
        others.present(row).any(|other| members.contains(&others.key(other)) == is_any) == is_any
    })
}

/// Whether an optional constant argument is the second of two words.
fn choice(call: &Call, argument: usize, words: [&str; 2]) -> Result<bool> {
    let given = if argument < call.arguments.len() { call.constant_text(argument) } else { Some(words[0]) };
    match words.iter().position(|word| given.is_some_and(|given| given.eq_ignore_ascii_case(word))) {
        Some(index) => Ok(index == 1),
        None => bail!(Conversion, "{} takes the constant '{}' or '{}'", call.name, words[0], words[1]),
    }
}

fn sort(call: &Call, is_descending: bool, nulls_first: bool) -> Array {
    let keyed = Keyed::new(call.arguments[0]);
    Array::valid(gather_lists(&keyed.lists.elements, call.len, |row, chosen| {
        let (start, span) = (chosen.len(), at(&keyed.lists.spans, row));
        chosen.extend(element_rows(span));
        // NULL has the greatest key.
        let (list, nulls) = (&mut chosen[start..], span.len as usize - keyed.present(row).count());
        list.sort_unstable_by_key(|&element| keyed.key(element));
        if is_descending {
            list[..span.len as usize - nulls].reverse();
        }
        list.rotate_right(if nulls_first { nulls } else { 0 });
    }))
}

fn series(call: &Call, is_inclusive: bool) -> Result<Array> {
    call.try_list(|(first, second, step): (i64, Option<i64>, Option<i64>), out| {
        let ((start, stop), step) = (second.map_or((0, first), |stop| (first, stop)), step.unwrap_or(1));
        let is_onward = step != 0 && (start == stop || (start < stop) == (step > 0));
        let distance = start.abs_diff(stop).checked_sub((!is_inclusive).into()).filter(|_| is_onward);
        let count = distance.map_or(0, |distance| (distance / step.unsigned_abs()).saturating_add(1));
        make_room_for_elements(count)?;
        (0..count as i64).try_for_each(|index| out.push(start.wrapping_add(index.wrapping_mul(step))))
    })
}
