//! Functions that pair, pad or pick from lists, and that measure lists of numbers as vectors.

use std::sync::Arc;

use dunlin_vector::{Array, Data, DataType, Field, Interval, Lists, Result, Span, bail};

use super::Type::{self, Any, BigInt, Boolean, Double, Instant, List, Same, Struct};
use super::call::{Row, make_room_for_elements};
use super::entry::Parameters;
use super::lists::{LIST, slice_bounds, take};
use super::{Call, Overload, Scalar, call};
use crate::kernel::nested::{Keyed, element_rows, gather_lists};
use crate::kernel::{at, choose, operand_row};
use crate::zone::{self, Zone};
use crate::{Expr, calendar};

const LIST_OF_T: Type = List(&Same);
const VECTORS: Parameters = &[("a", List(&Double)), ("b", List(&Double))];

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "list_zip",
        aliases: &["array_zip"],
        summary: "A list of structs of the elements at each position. Shorter lists are padded with NULL.",
        example: ("list_zip([1, 2], ['a'])", "[(1, a), (2, NULL)]"),
        overloads: &[Overload::fallible(&[("list", List(&Any))], List(&Struct), zip)
            .refined(|zip| {
                let field = |list: &Expr| Field::new("", list.data_type.element().expect("a list"));
                Ok(Expr {
                    data_type: DataType::list(DataType::Struct(zip.arguments.iter().map(field).collect())),
                    ..zip
                })
            })
            .variadic()
            .seeing_nulls()],
    },
    Scalar {
        name: "list_resize",
        aliases: &["array_resize"],
        summary: "Cuts a list to a length, or pads it with NULL or with `padding`.",
        example: ("list_resize([1], 3, 0)", "[1, 0, 0]"),
        overloads: &[Overload::fallible(
            &[("list", LIST_OF_T), ("length", BigInt), ("padding", Same)],
            LIST_OF_T,
            resize,
        )
        .optional(1)
        .seeing_nulls()],
    },
    Scalar {
        name: "list_select",
        aliases: &["array_select"],
        summary: "The elements at some positions, or NULL past either end.",
        example: ("list_select([10, 20, 30], [3, 1])", "[30, 10]"),
        overloads: &[Overload::fallible(
            &[("list", LIST_OF_T), ("positions", List(&BigInt))],
            LIST_OF_T,
            |call| pick(call, |position, _| Some(position.saturating_sub(1))),
        )],
    },
    Scalar {
        name: "list_where",
        aliases: &["array_where"],
        summary: "The elements at whose positions `mask` is true.",
        example: ("list_where([10, 20, 30], [true, false, true])", "[10, 30]"),
        overloads: &[Overload::fallible(
            &[("list", LIST_OF_T), ("mask", List(&Boolean))],
            LIST_OF_T,
            |call| pick(call, |is_kept, offset| (is_kept != 0).then_some(offset)),
        )],
    },
    Scalar {
        name: "list_grade_up",
        aliases: &["array_grade_up", "grade_up"],
        summary: "The positions of the elements in ascending order.",
        example: ("list_grade_up([30, 10, 20])", "[2, 3, 1]"),
        overloads: &[Overload::fallible(LIST, List(&BigInt), |call| {
            let (keyed, mut order) = (Keyed::new(call.arguments[0]), Vec::new());
            call.try_list(|Row(row), out| {
                let span = at(&keyed.lists.spans, row);
                order.clear();
                order.extend(element_rows(span));
                order.sort_unstable_by_key(|&element| (keyed.key(element), element));
                order.iter().try_for_each(|element| out.push((element - span.start + 1) as i32))
            })
        })],
    },
    Scalar {
        name: "list_intersect",
        aliases: &["array_intersect"],
        summary: "The distinct elements, other than NULL, that are in both lists. The order is not specified.",
        example: ("list_intersect([1, 2, 2], [2, 3])", "[2]"),
        overloads: &[Overload::new(&[("list", LIST_OF_T), ("others", LIST_OF_T)], LIST_OF_T, |call| {
            let ([list, others], mut wanted) =
                ([0, 1].map(|index| Keyed::new(call.arguments[index])), hashbrown::HashSet::new());
            Array::valid(gather_lists(&list.lists.elements, call.len, |row, chosen| {
                wanted.clear();
                wanted.extend(others.present(row).map(|other| others.key(other)));
                chosen.extend(list.present(row).filter(|&element| wanted.remove(&list.key(element))));
            }))
        })],
    },
    Scalar {
        name: "array_pop_back",
        aliases: &[],
        summary: "Drops the last element.",
        example: ("array_pop_back([1, 2, 3])", "[1, 2]"),
        overloads: &[Overload::rewrite(LIST, LIST_OF_T, |list| slice(list, [1, -2]))],
    },
    Scalar {
        name: "array_pop_front",
        aliases: &[],
        summary: "Drops the first element.",
        example: ("array_pop_front([1, 2, 3])", "[2, 3]"),
        overloads: &[Overload::rewrite(LIST, LIST_OF_T, |list| slice(list, [2, -1]))],
    },
    Scalar {
        name: "array_push_front",
        aliases: &[],
        summary: "`list_prepend` with its arguments swapped.",
        example: ("array_push_front([1], 0)", "[0, 1]"),
        overloads: &[Overload::rewrite(&[("list", LIST_OF_T), ("element", Same)], LIST_OF_T, |arguments| {
            call("list_prepend", arguments.into_iter().rev().collect())
        })],
    },
    Scalar {
        name: "list_inner_product",
        aliases: &["list_dot_product"],
        summary: "The sum of the products of two vectors' elements, none of which may be NULL.",
        example: ("list_inner_product([1, 2], [3, 4])", "11.0"),
        overloads: &[Overload::fallible(VECTORS, Double, |call| measure(call, |a, b| Some(dot(a, b))))
            .refined(as_given)],
    },
    Scalar {
        name: "list_negative_inner_product",
        aliases: &["list_negative_dot_product"],
        summary: "The inner product, negated.",
        example: ("list_negative_inner_product([1, 2], [3, 4])", "-11.0"),
        overloads: &[Overload::fallible(VECTORS, Double, |call| measure(call, |a, b| Some(-dot(a, b))))
            .refined(as_given)],
    },
    Scalar {
        name: "list_distance",
        aliases: &["<->"],
        summary: "The Euclidean distance between two vectors.",
        example: ("list_distance([0, 0], [3, 4])", "5.0"),
        overloads: &[Overload::fallible(VECTORS, Double, |call| {
            measure(call, |a, b| Some(sum_of(a, b, |a, b| (a - b) * (a - b)).sqrt()))
        })
        .refined(as_given)],
    },
    Scalar {
        name: "list_cosine_similarity",
        aliases: &[],
        summary: "The cosine of the angle between two vectors.",
        example: ("list_cosine_similarity([1, 0], [0, 2])", "0.0"),
        overloads: &[Overload::fallible(VECTORS, Double, |call| measure(call, cosine)).refined(as_given)],
    },
    Scalar {
        name: "list_cosine_distance",
        aliases: &["<=>"],
        summary: "1 minus the cosine similarity.",
        example: ("list_cosine_distance([1, 0], [0, 2])", "1.0"),
        overloads: &[Overload::fallible(VECTORS, Double, |call| {
            measure(call, |a, b| Some(1.0 - cosine(a, b)?))
        })
        .refined(as_given)],
    },
];

/// The overload of `array_slice` that takes a step.
pub(super) const STEPPED_SLICE: Overload = Overload::fallible(
    &[("list", LIST_OF_T), ("first", BigInt), ("last", BigInt), ("step", BigInt)],
    LIST_OF_T,
    |call| {
        let rows = call.try_list(|(span, first, last, step): (Span, i64, i64, i64), out| {
            let (low, high) = if step < 0 { (last, first) } else { (first, last) };
            let (start, end) = slice_bounds(low, high, span.len.into());
            let (mut rows, stride) = (
                span.start + start as u32..span.start + end as u32,
                step.unsigned_abs().min(u32::MAX.into()) as usize,
            );
            match step {
                0 => bail!(Conversion, "the step of a slice cannot be 0"),
                1.. => rows.step_by(stride).try_for_each(|row| out.push(row as i32)),
                _ => rows.by_ref().rev().step_by(stride).try_for_each(|row| out.push(row as i32)),
            }
        })?;
        Ok(at_rows(call, &rows))
    },
);

/// The overload of `repeat` for lists.
pub(super) const REPEAT: Overload =
    Overload::fallible(&[("list", LIST_OF_T), ("count", BigInt)], LIST_OF_T, |call| {
        let rows = call.try_list(|(span, count): (Span, i64), out| {
            (0..if span.len > 0 { count } else { 0 })
                .flat_map(|_| span.rows())
                .try_for_each(|row| out.push(row as i32))
        })?;
        Ok(at_rows(call, &rows))
    });

/// The overload of `range` and `generate_series` for timestamps. Its zone is the session's.
pub(super) const TIME_SERIES: Overload = Overload::fallible(
    &[("start", Instant), ("stop", Instant), ("step", Type::Interval)],
    List(&Instant),
    time_series,
)
.refined(|mut series| {
    let is_zoned = series.arguments[0].data_type == DataType::TimestampTz;
    series.data_type = DataType::list(series.arguments[0].data_type.clone());
    series.arguments.push(super::zones::name_of(zone::session().filter(|_| is_zoned)));
    Ok(series)
});

fn time_series(call: &Call) -> Result<Array> {
    let zone = Zone::named(&String::from_utf8_lossy(call.arguments[3].strings().get(0)))?;
    let is_inclusive = call.name == "generate_series";
    call.try_list(|(mut next, stop, step): (i64, i64, Interval), out| {
        let signs = [step.months.signum().into(), step.days.signum().into(), step.micros.signum()];
        if signs.contains(&1) && signs.contains(&-1) {
            bail!(Conversion, "the step of {} cannot have parts of both signs", call.name);
        }
        if !calendar::is_finite_timestamp(next) || !calendar::is_finite_timestamp(stop) {
            bail!(Conversion, "the bounds of {} must be finite", call.name);
        }
        let direction = signs.iter().sum::<i64>().cmp(&0);
        while direction.is_ne() && (stop.cmp(&next) == direction || is_inclusive && next == stop) {
            out.push(next)?;
            let Some(moved) = zone.shift(next, step) else { break };
            next = moved;
        }
        Ok(())
    })
}

fn slice(mut arguments: Vec<Expr>, bounds: [i64; 2]) -> Result<Expr> {
    arguments.extend(bounds.map(|bound| Expr::literal(bound, DataType::BigInt)));
    call("array_slice", arguments)
}

/// Turns lists of rows of the first argument's elements into lists of those elements.
fn at_rows(call: &Call, rows: &Array) -> Array {
    let (Lists { spans, elements: rows }, element) = (rows.lists(), call.types[0].element().expect("a list"));
    let elements = take(&call.arguments[0].lists().elements, rows, &element);
    Array::valid(Lists { spans: spans.clone(), elements: Arc::new(elements) })
}

/// `offset` takes an element of the second list and its own offset, and says which of the first to take, if any.
fn pick(call: &Call, offset: fn(i64, i64) -> Option<i64>) -> Result<Array> {
    let choices = &call.arguments[1].lists().elements;
    let rows = call.try_list(|(list, chosen): (Span, Span), out| {
        for (choice, index) in chosen.rows().zip(0..) {
            if !choices.is_valid(choice) {
                bail!(Conversion, "the second list of {} cannot hold NULL", call.name);
            }
            if let Some(offset) = offset(choices.integers().get(choice) as i64, index) {
                out.push(
                    (0..list.len.into()).contains(&offset).then(|| (list.start + offset as u32) as i32),
                )?;
            }
        }
        Ok(())
    })?;
    Ok(at_rows(call, &rows))
}

/// A NULL list counts as empty.
fn span_at(list: &Array, row: usize) -> Span {
    let row = operand_row(list.len(), row);
    if list.is_valid(row) { list.lists().spans[row] } else { Span::default() }
}

fn zip(call: &Call) -> Result<Array> {
    let longest = |row| call.arguments.iter().map(|list| span_at(list, row).len).max().unwrap_or(0);
    let (mut spans, mut members) = (None, Vec::new());
    for (list, list_type) in call.arguments.iter().zip(call.types) {
        let rows = call.try_list(|Row(row), out| {
            let span = span_at(list, row);
            (0..longest(row))
                .try_for_each(|offset| out.push((offset < span.len).then_some((span.start + offset) as i32)))
        })?;
        members.push(take(
            &list.lists().elements,
            &rows.lists().elements,
            &list_type.element().expect("a list"),
        ));
        spans = Some(rows.lists().spans.clone());
    }
    let elements = Arc::new(Array::valid(Data::Struct(members.into())));
    Ok(Array::valid(Lists { spans: spans.expect("there is an argument"), elements }))
}

fn resize(call: &Call) -> Result<Array> {
    let (list, lengths) = (call.arguments[0], call.arguments[1]);
    let null = Array::nulls(&call.types[0].element().expect("a list"), 1);
    let padding = call.arguments.get(2).copied().unwrap_or(&null);
    let (mut spans, mut picks) = (Vec::with_capacity(call.len), Vec::new());
    for row in 0..call.len {
        let (span, start) = (span_at(list, row), picks.len());
        let length = lengths.value(operand_row(lengths.len(), row)).as_integer().unwrap_or(0);
        let Ok(length) = u64::try_from(length) else {
            bail!(Conversion, "a list cannot have a negative length")
        };
        make_room_for_elements(start as u64 + length)?;
        picks.extend(
            span.rows().map(|element| (0, element)).chain(std::iter::repeat((1, row))).take(length as usize),
        );
        spans.push(Span { start: start as u32, len: length as u32 });
    }
    let elements = Arc::new(choose::pick(&[&list.lists().elements, padding], picks.into_iter()));
    Ok(Array::new(Lists { spans: spans.into(), elements }, crate::kernel::all_valid(&[list], call.len)))
}

/// The measure of two lists of FLOAT is a FLOAT.
fn as_given(measure: Expr) -> Result<Expr> {
    let was_single = |list: &Expr| {
        list.operator == crate::Operator::Cast
            && list.arguments[0].data_type == DataType::list(DataType::Float)
    };
    Ok(if measure.arguments.iter().all(was_single) { measure.cast(&DataType::Float) } else { measure })
}

fn measure(call: &Call, measure: fn(&[f64], &[f64]) -> Option<f64>) -> Result<Array> {
    let [left, right] = [0, 1].map(|index| &*call.arguments[index].lists().elements);
    let has_null = |elements: &Array, span: Span| {
        elements.validity.as_ref().is_some_and(|validity| validity[span.rows()].contains(&false))
    };
    call.try_map(|(a, b): (Span, Span)| match a.len == b.len {
        true if has_null(left, a) || has_null(right, b) => {
            bail!(Conversion, "the lists of {} cannot hold NULL", call.name)
        }
        true => Ok(measure(&left.floats()[a.rows()], &right.floats()[b.rows()])),
        false => bail!(Conversion, "{} takes lists of one length, not {} and {}", call.name, a.len, b.len),
    })
}

/// Keeps several sums, so that the loop vectorises.
#[inline(always)]
fn sum_of(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_rest), (b, b_rest), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| sums[lane] += term(a[lane], b[lane]));
    }
    a_rest
        .iter()
        .zip(b_rest)
        .fold(if a.is_empty() { 0.0 } else { sums.iter().sum() }, |sum, (&a, &b)| sum + term(a, b))
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_of(a, b, |a, b| a * b)
}

fn cosine(a: &[f64], b: &[f64]) -> Option<f64> {
    let cosine = dot(a, b) / (dot(a, a) * dot(b, b)).sqrt();
    (!a.is_empty()).then_some(cosine.clamp(-1.0, 1.0))
}
