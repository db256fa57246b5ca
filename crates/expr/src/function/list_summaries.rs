//! Functions that reduce each list to one value, passing over NULL elements.

use dunlin_vector::{Array, Data, DataType, Result, Span, bail};

use super::Type::{Any, BigInt, Double, List, Same, UBigInt, Varchar};
use super::call::{Row, make_room};
use super::lists::{LIST, take};
use super::{Call, Overload, Scalar, call};
use crate::Expr;
use crate::kernel::at;
use crate::kernel::nested::{Keyed, element_rows};

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "list_unique",
        aliases: &["array_unique"],
        summary: "Counts the distinct elements that are not NULL.",
        example: ("list_unique([7, NULL, 7, 8])", "2"),
        overloads: &[Overload::rewrite(LIST, UBigInt, |arguments| {
            Ok(call("length", vec![call("list_distinct", arguments)?])?.cast(&DataType::UBigInt))
        })],
    },
    Scalar {
        name: "list_count",
        aliases: &[],
        summary: "Counts the elements that are not NULL.",
        example: ("list_count([7, NULL, 7])", "2"),
        overloads: &[Overload::new(LIST, BigInt, |call| {
            let elements = &call.arguments[0].lists().elements;
            call.map(|span: Span| span.rows().filter(|&element| elements.is_valid(element)).count() as i64)
        })],
    },
    Scalar {
        name: "list_min",
        aliases: &[],
        summary: "The least element that is not NULL.",
        example: ("list_min([3, NULL, 1])", "1"),
        overloads: &[Overload::new(LIST, Same, |call| extreme(call, false))],
    },
    Scalar {
        name: "list_max",
        aliases: &[],
        summary: "The greatest element that is not NULL.",
        example: ("list_max([3, NULL, 1])", "3"),
        overloads: &[Overload::new(LIST, Same, |call| extreme(call, true))],
    },
    Scalar {
        name: "array_to_string",
        aliases: &[],
        summary: "Joins the elements that are not NULL as text.",
        example: ("array_to_string([1, NULL, 3], '-')", "1-3"),
        overloads: &[Overload::fallible(&[("list", List(&Any)), ("separator", Varchar)], Varchar, |call| {
            let (elements, element_type) =
                (&call.arguments[0].lists().elements, call.types[0].element().expect("a list"));
            let present = |span: Span| span.rows().filter(|&element| elements.is_valid(element));
            let texts = call.try_write(|(span, separator): (Span, &[u8]), out| {
                present(span).enumerate().try_for_each(|(index, element)| {
                    crate::text::append(out, if index > 0 { separator } else { &[] });
                    crate::text::write_row(out, elements, element, &element_type);
                    make_room(out, 0)
                })
            })?;
            let spans = &call.arguments[0].lists().spans;
            let has_text = (0..call.len)
                .map(|row| at(spans, row))
                .map(|span| span.len == 0 || present(span).next().is_some());
            Ok(texts.masked(Some(&has_text.collect())))
        })],
    },
    Scalar {
        name: "list_sum",
        aliases: &[],
        summary: "The sum of the elements that are not NULL, in the type that `sum` gives.",
        example: ("list_sum([1.5, NULL, 2])", "3.5"),
        overloads: &[Overload::fallible(&[("list", List(&Any))], Any, sum).refined(type_sum)],
    },
    Scalar {
        name: "list_avg",
        aliases: &[],
        summary: "The mean of the elements that are not NULL.",
        example: ("list_avg([1, NULL, 2])", "1.5"),
        overloads: &[Overload::rewrite(&[("list", List(&Any))], Double, |list| {
            call("/", vec![call("list_sum", list.clone())?, call("list_count", list)?])
        })],
    },
];

fn type_sum(mut sum: Expr) -> Result<Expr> {
    sum.data_type = match sum.data_type.element().expect("a list") {
        DataType::Decimal { scale, .. } => {
            DataType::Decimal { precision: DataType::MAX_DECIMAL_PRECISION, scale }
        }
        DataType::Float | DataType::Double => DataType::Double,
        element if element.is_integer() || matches!(element, DataType::Boolean | DataType::Null) => {
            DataType::HugeInt
        }
        element => bail!(Binding, "cannot sum values of type {element}"),
    };
    Ok(sum)
}

fn sum(call: &Call) -> Result<Array> {
    let elements = &call.arguments[0].lists().elements;
    let present = |span: Span| span.rows().filter(|&element| elements.is_valid(element));
    if let Data::Float(values) = &elements.data {
        return Ok(
            call.map(|span| present(span).map(|element| values[element]).reduce(|sum, value| sum + value))
        );
    }
    let (min, max) = call.result_limits();
    call.checked_map(|span| {
        let sum = present(span)
            .try_fold(0_i128, |sum, element| sum.checked_add(elements.integers().get(element)))?;
        (min..=max).contains(&sum).then(|| present(span).next().map(|_| sum))
    })
}

#[inline(always)]
fn best<K: Ord>(
    elements: impl Iterator<Item = u32>,
    is_greatest: bool,
    key: impl Fn(u32) -> K,
) -> Option<u32> {
    let better = |best: (K, u32), next: (K, u32)| {
        std::hint::select_unpredictable((next.0 > best.0) == is_greatest, next, best)
    };
    Some(elements.map(|element| (key(element), element)).reduce(better)?.1)
}

fn extreme(call: &Call, is_greatest: bool) -> Array {
    let keyed = Keyed::new(call.arguments[0]);
    let words = keyed.keys.words();
    let rows = call.map(|Row(row)| {
        let best = match words {
            Some(words) => {
                best(element_rows(at(&keyed.lists.spans, row)), is_greatest, |it| words[it as usize])
            }
            None => best(keyed.present(row), is_greatest, |element| keyed.key(element)),
        };
        best.map(|element| element as i32)
    });
    take(&keyed.lists.elements, &rows, call.result_type)
}
