//! The arithmetic and bitwise operators, and the types of their results on decimals.

use dunlin_vector::{Array, Data, DataType, Interval, Result, bail, error};

use super::Type::{
    self, BigInt, Date, Decimal, Double, Floating, Instant, Integer, Integral, Time, Timestamp,
};
use super::entry::Parameters;
use super::{Call, Overload, Scalar, call};
use crate::Expr;
use crate::calendar::{self, MICROS_PER_DAY};
use crate::cast::exact_scale;
use crate::coercion::{common_decimal_digits, decimal_shape, implicit_cast};
use crate::kernel::arithmetic::{self, Operation};
use crate::kernel::{at, interval};

const MAX_PRECISION: u8 = DataType::MAX_DECIMAL_PRECISION;
/// DuckDB keeps a product within this precision, the most that 64 bits hold, if both operands are within it.
const SHORT_PRECISION: u8 = 18;

const INTEGERS: Parameters = &[("a", Integral), ("b", Integral)];
const DECIMALS: Parameters = &[("a", Decimal), ("b", Decimal)];
const FLOATS: Parameters = &[("a", Floating), ("b", Floating)];
const INTERVALS: Parameters = &[("a", Type::Interval), ("b", Type::Interval)];
const DATE_AND_DAYS: Parameters = &[("date", Date), ("days", Integer)];
const INSTANT_AND_INTERVAL: Parameters = &[("start", Instant), ("span", Type::Interval)];
const TIME_AND_INTERVAL: Parameters = &[("start", Time), ("span", Type::Interval)];

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "+",
        aliases: &["add", "date_add"],
        summary: "Adds. A DECIMAL result has the larger scale and one more whole digit.",
        example: ("DATE '2024-01-31' + INTERVAL 1 MONTH", "2024-02-29 00:00:00"),
        overloads: &[
            Overload::fallible(INTEGERS, Integral, |call| exact(call, Operation::Add)).cheap(),
            Overload::fallible(DECIMALS, Decimal, |call| exact(call, Operation::Add))
                .refined(type_sum)
                .cheap(),
            Overload::new(FLOATS, Floating, |call| floating(call, Operation::Add)).cheap(),
            Overload::fallible(DATE_AND_DAYS, Date, |call| move_date(call, 1)),
            Overload::fallible(INSTANT_AND_INTERVAL, Instant, |call| move_instant(call, 1)),
            Overload::new(TIME_AND_INTERVAL, Time, |call| move_time(call, 1)),
            Overload::fallible(INTERVALS, Type::Interval, |call| {
                call.checked_map(|(a, b)| interval::add(a, b))
            }),
            Overload::fallible(&[("date", Date), ("time", Time)], Timestamp, |call| {
                call.checked_map(|(date, time)| calendar::make_timestamp(date, time))
            }),
            Overload::rewrite(&[("days", Integer), ("date", Date)], Date, add_swapped),
            Overload::rewrite(&[("span", Type::Interval), ("start", Instant)], Instant, add_swapped),
            Overload::rewrite(&[("span", Type::Interval), ("start", Time)], Time, add_swapped),
            Overload::rewrite(&[("time", Time), ("date", Date)], Timestamp, add_swapped),
            Overload::rewrite(&[("a", Integral)], Integral, first),
            Overload::rewrite(&[("a", Decimal)], Decimal, first),
            Overload::rewrite(&[("a", Floating)], Floating, first),
        ],
    },
    Scalar {
        name: "-",
        aliases: &["subtract"],
        summary: "Subtracts or negates. Two dates differ by a number of days.",
        example: ("DATE '2024-03-01' - DATE '2024-02-01'", "29"),
        overloads: &[
            Overload::fallible(INTEGERS, Integral, |call| exact(call, Operation::Subtract)).cheap(),
            Overload::fallible(DECIMALS, Decimal, |call| exact(call, Operation::Subtract))
                .refined(type_sum)
                .cheap(),
            Overload::new(FLOATS, Floating, |call| floating(call, Operation::Subtract)).cheap(),
            Overload::fallible(&[("end", Date), ("start", Date)], BigInt, |call| {
                exact(call, Operation::Subtract)
            })
            .cheap(),
            Overload::fallible(&[("end", Instant), ("start", Instant)], Type::Interval, |call| {
                call.checked_map(|(end, start)| interval::between(start, end))
            }),
            Overload::fallible(DATE_AND_DAYS, Date, |call| move_date(call, -1)),
            Overload::fallible(INSTANT_AND_INTERVAL, Instant, |call| move_instant(call, -1)),
            Overload::new(TIME_AND_INTERVAL, Time, |call| move_time(call, -1)),
            Overload::fallible(INTERVALS, Type::Interval, |call| {
                call.checked_map(|(a, b)| interval::add(a, negated(b)?))
            }),
            Overload::fallible(&[("a", Integral)], Integral, negate).cheap(),
            Overload::fallible(&[("a", Decimal)], Decimal, negate).cheap(),
            Overload::new(&[("a", Floating)], Floating, |call| {
                floats(call, Operation::Multiply.on_doubles(call.floats(0), &[-1.0], call.len))
            })
            .cheap(),
            Overload::fallible(&[("a", Type::Interval)], Type::Interval, |call| call.checked_map(negated)),
        ],
    },
    Scalar {
        name: "*",
        aliases: &["multiply"],
        summary: "Multiplies. A DECIMAL result has the sum of the scales.",
        example: ("1.25 * 0.4", "0.500"),
        overloads: &[
            Overload::fallible(INTEGERS, Integral, |call| exact(call, Operation::Multiply)).cheap(),
            Overload::fallible(DECIMALS, Decimal, |call| exact(call, Operation::Multiply))
                .refined(type_product)
                .cheap(),
            Overload::new(FLOATS, Floating, |call| floating(call, Operation::Multiply)).cheap(),
            Overload::fallible(&[("span", Type::Interval), ("factor", BigInt)], Type::Interval, |call| {
                call.checked_map(|(span, factor)| interval::multiply(span, factor))
            }),
            Overload::fallible(&[("span", Type::Interval), ("factor", Double)], Type::Interval, |call| {
                call.checked_map(|(span, factor)| interval::scale(span, factor))
            }),
            Overload::rewrite(
                &[("factor", BigInt), ("span", Type::Interval)],
                Type::Interval,
                multiply_swapped,
            ),
            Overload::rewrite(
                &[("factor", Double), ("span", Type::Interval)],
                Type::Interval,
                multiply_swapped,
            ),
        ],
    },
    Scalar {
        name: "/",
        aliases: &[],
        summary: "Divides in floating point, integers and decimals too. Dividing by zero gives infinity or NaN.",
        example: ("7 / 2", "3.5"),
        overloads: &[
            Overload::new(FLOATS, Floating, divide).cheap(),
            Overload::fallible(&[("span", Type::Interval), ("divisor", Double)], Type::Interval, |call| {
                refuse_zero_divisor(call, |row| at(call.floats(1), row) == 0.0)?;
                call.checked_map(|(span, divisor): (Interval, f64)| interval::scale(span, divisor.recip()))
            }),
        ],
    },
    Scalar {
        name: "//",
        aliases: &["divide"],
        summary: "Divides integers, rounding toward zero, and other numbers like `/`. Dividing by zero is an error.",
        example: ("-7 // 2", "-3"),
        overloads: &[
            Overload::fallible(INTEGERS, Integral, |call| divide_exact(call, false)),
            Overload::fallible(FLOATS, Floating, |call| {
                refuse_zero_divisor(call, |row| at(call.floats(1), row) == 0.0)?;
                Ok(divide(call))
            }),
        ],
    },
    Scalar {
        name: "%",
        aliases: &["mod"],
        summary: "The remainder, with the sign of `a`. Dividing an integer or DECIMAL by zero is an error.",
        example: ("-7 % 2", "-1"),
        overloads: &[
            Overload::fallible(INTEGERS, Integral, |call| divide_exact(call, true)),
            Overload::fallible(DECIMALS, Decimal, |call| divide_exact(call, true)).refined(type_remainder),
            Overload::new(FLOATS, Floating, |call| call.map(|(a, b): (f64, f64)| a % b)),
        ],
    },
    Scalar {
        name: "abs",
        aliases: &["@"],
        summary: "The absolute value.",
        example: ("abs(-1.5)", "1.5"),
        overloads: &[
            Overload::fallible(&[("a", Integral)], Integral, abs).cheap(),
            Overload::fallible(&[("a", Decimal)], Decimal, abs).cheap(),
            Overload::new(&[("a", Floating)], Floating, |call| {
                floats(call, arithmetic::abs_doubles(call.floats(0)))
            })
            .cheap(),
        ],
    },
    Scalar {
        name: "&",
        aliases: &[],
        summary: "Bitwise AND.",
        example: ("12 & 10", "8"),
        overloads: &[Overload::new(INTEGERS, Integral, |call| bitwise(call, |a, b| a & b))],
    },
    Scalar {
        name: "|",
        aliases: &[],
        summary: "Bitwise OR.",
        example: ("12 | 10", "14"),
        overloads: &[Overload::new(INTEGERS, Integral, |call| bitwise(call, |a, b| a | b))],
    },
    Scalar {
        name: "xor",
        aliases: &[],
        summary: "Bitwise exclusive OR.",
        example: ("xor(12, 10)", "6"),
        overloads: &[Overload::new(INTEGERS, Integral, |call| bitwise(call, |a, b| a ^ b))],
    },
    Scalar {
        name: "~",
        aliases: &[],
        summary: "Flips every bit.",
        example: ("~5", "-6"),
        overloads: &[Overload::new(&[("a", Integral)], Integral, |call| {
            let (min, max) = call.result_limits();
            let ones = arithmetic::constant(min + max);
            Operation::Subtract.on_integers(&ones, call.integers(0), call.len, (min, max)).into()
        })],
    },
    Scalar {
        name: "<<",
        aliases: &[],
        summary: "Shifts bits left. A negative operand or an overflow is an error.",
        example: ("3 << 4", "48"),
        overloads: &[Overload::fallible(INTEGERS, Integral, |call| {
            let max = call.result_limits().1;
            if let Ok(max) = i64::try_from(max) {
                return call.checked_map(|(a, b): (i64, i64)| {
                    (a >= 0 && b >= 0 && a <= max >> b.min(63)).then(|| a << b.min(63))
                });
            }
            call.checked_map(|(a, b): (i128, i128)| {
                (a >= 0 && b >= 0 && a <= max >> b.min(127)).then(|| a << b.min(127))
            })
        })],
    },
    Scalar {
        name: ">>",
        aliases: &[],
        summary: "Shifts bits right. A shift that is negative or as wide as the type gives 0.",
        example: ("48 >> 4", "3"),
        overloads: &[Overload::new(INTEGERS, Integral, |call| {
            let bits = bit_width(call.result_type);
            if call.fits_64_bits() {
                return call
                    .map(|(a, b): (i64, i64)| if (b as u64) < bits.into() { a >> b.min(63) } else { 0 });
            }
            call.map(|(a, b): (i128, i128)| if (b as u128) < bits.into() { a >> b } else { 0 })
        })],
    },
    Scalar {
        name: "bit_count",
        aliases: &[],
        summary: "Counts the bits that are set.",
        example: ("bit_count(13)", "3"),
        overloads: &[Overload::new(&[("a", Integral)], Type::TinyInt, |call| {
            let used = u128::MAX >> (u128::BITS - bit_width(&call.types[0]));
            call.map(|a: i128| i32::from((a as u128 & used).count_ones() as i8))
        })],
    },
];

fn bit_width(integer_type: &DataType) -> u32 {
    integer_type.integer_bounds().map_or(0, |(min, max)| max.abs_diff(min).count_ones())
}

#[inline]
fn bitwise(call: &Call, operation: impl Fn(i128, i128) -> i128) -> Array {
    match call.fits_64_bits() {
        true => call.map(|(a, b): (i64, i64)| operation(a.into(), b.into()) as i64),
        false => call.map(|(a, b)| operation(a, b)),
    }
}

pub(super) fn first(mut arguments: Vec<Expr>) -> Result<Expr> {
    Ok(arguments.swap_remove(0))
}

fn add_swapped(arguments: Vec<Expr>) -> Result<Expr> {
    call("+", arguments.into_iter().rev().collect())
}

fn multiply_swapped(arguments: Vec<Expr>) -> Result<Expr> {
    call("*", arguments.into_iter().rev().collect())
}

fn exact(call: &Call, operation: Operation) -> Result<Array> {
    call.all_fitting(operation.on_integers(
        call.integers(0),
        call.integers(1),
        call.len,
        call.result_limits(),
    ))
}

fn negate(call: &Call) -> Result<Array> {
    call.all_fitting(Operation::Subtract.on_integers(
        &arithmetic::constant(0),
        call.integers(0),
        call.len,
        call.result_limits(),
    ))
}

fn abs(call: &Call) -> Result<Array> {
    call.all_fitting(arithmetic::abs_integers(call.integers(0), call.result_limits()))
}

/// Fails if `is_zero` in a row that matters.
fn refuse_zero_divisor(call: &Call, is_zero: impl Fn(usize) -> bool) -> Result<()> {
    if (0..call.len).any(|row| is_zero(row) && call.is_valid(row)) {
        return Err(
            error!(Conversion, "division by zero").with_hint("Divide by nullif(x, 0) to get NULL instead.")
        );
    }
    Ok(())
}

fn divide_exact(call: &Call, is_remainder: bool) -> Result<Array> {
    let (min, max) = arithmetic::bounds(call.integers(1));
    if (min..=max).contains(&0) {
        let divisors = call.integers(1).values::<i128>();
        refuse_zero_divisor(call, |row| at(&divisors, row) == 0)?;
    }
    call.all_fitting(arithmetic::divide_integers(
        call.integers(0),
        call.integers(1),
        call.len,
        is_remainder,
        call.result_limits(),
    ))
}

/// A FLOAT result is rounded after each operation.
pub(super) fn floats(call: &Call, values: Vec<f64>) -> Array {
    let is_single = *call.result_type == DataType::Float;
    Array::valid(Data::Float(if is_single { arithmetic::round_to_single(values) } else { values }.into()))
}

fn floating(call: &Call, operation: Operation) -> Array {
    floats(call, operation.on_doubles(call.floats(0), call.floats(1), call.len))
}

fn divide(call: &Call) -> Array {
    floats(call, arithmetic::divide(call.floats(0), call.floats(1), call.len))
}

fn negated(span: Interval) -> Option<Interval> {
    Some(Interval {
        months: span.months.checked_neg()?,
        days: span.days.checked_neg()?,
        micros: span.micros.checked_neg()?,
    })
}

fn move_date(call: &Call, direction: i64) -> Result<Array> {
    call.checked_map(|(date, days): (i32, i32)| match calendar::finite_date(date.into()) {
        Some(_) => calendar::finite_date(i64::from(date) + direction * i64::from(days)),
        None => Some(date),
    })
}

fn move_instant(call: &Call, direction: i64) -> Result<Array> {
    call.checked_map(|(start, span)| {
        interval::shift(start, if direction < 0 { negated(span)? } else { span })
    })
}

fn move_time(call: &Call, direction: i64) -> Array {
    call.map(|(start, span): (i64, Interval)| {
        (start + direction * (span.micros % MICROS_PER_DAY)).rem_euclid(MICROS_PER_DAY)
    })
}

fn common_digits(call: &Expr) -> (u8, u8) {
    common_decimal_digits(&call.arguments[0].data_type, &call.arguments[1].data_type)
        .expect("both are decimals")
}

/// Gives the call a DECIMAL type, and brings both operands to its scale.
fn at_common_scale(mut call: Expr, precision: u8, scale: u8) -> Expr {
    call.data_type = DataType::Decimal { precision, scale };
    let rescale = |operand: Expr| match decimal_shape(&operand.data_type) {
        Some((own_precision, own_scale)) if own_scale != scale => {
            let target =
                DataType::Decimal { precision: (own_precision - own_scale + scale).min(precision), scale };
            implicit_cast(operand, &target)
        }
        _ => operand,
    };
    call.arguments = call.arguments.into_iter().map(rescale).collect();
    call
}

fn type_sum(call: Expr) -> Result<Expr> {
    let (whole, scale) = common_digits(&call);
    Ok(at_common_scale(call, (whole + scale + 1).min(MAX_PRECISION), scale))
}

fn type_remainder(remainder: Expr) -> Result<Expr> {
    match common_digits(&remainder) {
        (whole, scale) if whole + scale <= MAX_PRECISION => {
            Ok(at_common_scale(remainder, whole + scale, scale))
        }
        _ => call(
            "%",
            remainder
                .arguments
                .into_iter()
                .map(|operand| implicit_cast(operand, &DataType::Double))
                .collect(),
        ),
    }
}

fn type_product(call: Expr) -> Result<Expr> {
    let [left, right] =
        [0, 1].map(|index| decimal_shape(&call.arguments[index].data_type).map_or(0, |shape| shape.0));
    let scale: u8 = call.arguments.iter().filter_map(|operand| exact_scale(&operand.data_type)).sum();
    if scale > MAX_PRECISION {
        bail!(
            Conversion,
            "the product needs a scale of {scale}, and a DECIMAL has at most {MAX_PRECISION}: cast an operand to DOUBLE"
        );
    }
    let limit = if left.max(right) <= SHORT_PRECISION && scale < SHORT_PRECISION {
        SHORT_PRECISION
    } else {
        MAX_PRECISION
    };
    Ok(Expr { data_type: DataType::Decimal { precision: (left + right).min(limit), scale }, ..call })
}
