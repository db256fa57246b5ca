//! Powers, logarithms, trigonometry and a little number theory. Outside its domain a function gives NaN.

use std::f64::consts::PI;

use dunlin_vector::{Array, Data, DataType, Result};

use super::Type::{BigInt, Boolean, Decimal, Double, Floating, HugeInt, Integer, Integral, TinyInt};
use super::entry::Parameters;
use super::{Call, Overload, Scalar};
use crate::Expr;
use crate::kernel::power::{cube_root, power};

const X: Parameters = &[("x", Double)];
const BIG_INTEGERS: Parameters = &[("a", BigInt), ("b", BigInt)];
const HUGE_INTEGERS: Parameters = &[("a", HugeInt), ("b", HugeInt)];

/// The entry for a function of one DOUBLE.
macro_rules! of_double {
    ($name:literal, $summary:literal, $example:expr, $function:expr) => {
        Scalar {
            name: $name,
            aliases: &[],
            summary: $summary,
            example: $example,
            overloads: &[Overload::new(X, Double, |call| map_doubles(call, $function))],
        }
    };
}

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "sign",
        aliases: &[],
        summary: "-1, 0 or 1.",
        example: ("sign(-2.5)", "-1"),
        overloads: &[
            Overload::new(&[("x", Integral)], TinyInt, exact_sign),
            Overload::new(&[("x", Decimal)], TinyInt, exact_sign),
            Overload::new(&[("x", Floating)], TinyInt, |call| {
                call.map(|x: f64| i32::from(x > 0.0) - i32::from(x < 0.0))
            }),
        ],
    },
    Scalar {
        name: "**",
        aliases: &["^", "pow", "power"],
        summary: "Raises to a power.",
        example: ("2 ** 10", "1024.0"),
        overloads: &[Overload::new(&[("x", Double), ("exponent", Double)], Double, |call| {
            call.map(|(x, exponent)| power(x, exponent))
        })],
    },
    of_double!("sqrt", "The square root.", ("sqrt(6.25)", "2.5"), f64::sqrt),
    of_double!("cbrt", "The cube root.", ("cbrt(8)", "2.0"), cube_root),
    of_double!("exp", "e to the power `x`.", ("exp(0)", "1.0"), f64::exp),
    of_double!("ln", "The natural logarithm.", ("ln(1)", "0.0"), f64::ln),
    of_double!("log2", "The logarithm to base 2.", ("log2(8)", "3.0"), f64::log2),
    Scalar {
        name: "log",
        aliases: &["log10"],
        summary: "The logarithm to base 10, or to `base`.",
        example: ("log(1000)", "3.0"),
        overloads: &[
            Overload::new(X, Double, |call| map_doubles(call, f64::log10)),
            Overload::new(&[("base", Double), ("x", Double)], Double, |call| {
                call.map(|(base, x): (f64, f64)| x.log10() / base.log10())
            }),
        ],
    },
    Scalar {
        name: "pi",
        aliases: &[],
        summary: "The number π.",
        example: ("pi()", "3.141592653589793"),
        overloads: &[Overload::rewrite(&[], Double, |_| Ok(Expr::literal(PI, DataType::Double)))],
    },
    of_double!("degrees", "Converts radians to degrees.", ("degrees(pi())", "180.0"), |x| x * (180.0 / PI)),
    of_double!("radians", "Converts degrees to radians.", ("radians(180)", "3.141592653589793"), |x| x
        * (PI / 180.0)),
    of_double!("sin", "The sine of an angle in radians.", ("sin(0)", "0.0"), f64::sin),
    of_double!("cos", "The cosine.", ("cos(0)", "1.0"), f64::cos),
    of_double!("tan", "The tangent.", ("tan(0)", "0.0"), f64::tan),
    of_double!("cot", "The cotangent.", ("round(cot(1), 3)", "0.642"), |x| x.tan().recip()),
    of_double!("asin", "The inverse sine.", ("asin(0)", "0.0"), f64::asin),
    of_double!("acos", "The inverse cosine.", ("acos(1)", "0.0"), f64::acos),
    of_double!("atan", "The inverse tangent.", ("atan(0)", "0.0"), f64::atan),
    Scalar {
        name: "atan2",
        aliases: &[],
        summary: "The angle of the point (`x`, `y`).",
        example: ("degrees(atan2(1, 0))", "90.0"),
        overloads: &[Overload::new(&[("y", Double), ("x", Double)], Double, |call| {
            call.map(|(y, x)| f64::atan2(y, x))
        })],
    },
    of_double!("sinh", "The hyperbolic sine.", ("sinh(0)", "0.0"), f64::sinh),
    of_double!("cosh", "The hyperbolic cosine.", ("cosh(0)", "1.0"), f64::cosh),
    of_double!("tanh", "The hyperbolic tangent.", ("tanh(0)", "0.0"), f64::tanh),
    of_double!("asinh", "The inverse hyperbolic sine.", ("asinh(0)", "0.0"), f64::asinh),
    of_double!("acosh", "The inverse hyperbolic cosine.", ("acosh(1)", "0.0"), f64::acosh),
    of_double!("atanh", "The inverse hyperbolic tangent.", ("atanh(0)", "0.0"), f64::atanh),
    of_double!("even", "Rounds away from zero to an even number.", ("even(2.5)", "4.0"), |x| ((x.abs()
        / 2.0)
        .ceil()
        * 2.0)
        .copysign(x)),
    Scalar {
        name: "gamma",
        aliases: &[],
        summary: "The gamma function: the factorial of `x - 1`.",
        example: ("gamma(5)", "24.0"),
        overloads: &[Overload::new(X, Double, |call| map_doubles(call, libm::tgamma))],
    },
    Scalar {
        name: "lgamma",
        aliases: &[],
        summary: "The logarithm of the gamma function.",
        example: ("lgamma(2)", "0.0"),
        overloads: &[Overload::new(X, Double, |call| map_doubles(call, libm::lgamma))],
    },
    Scalar {
        name: "fdiv",
        aliases: &[],
        summary: "Divides, and rounds down.",
        example: ("fdiv(-7, 2)", "-4.0"),
        overloads: &[Overload::new(&[("x", Floating), ("y", Floating)], Floating, |call| {
            let round = rounding(call);
            call.map(|(x, y): (f64, f64)| round(x / y).floor())
        })],
    },
    Scalar {
        name: "fmod",
        aliases: &[],
        summary: "The remainder of `fdiv`, with the sign of `y`.",
        example: ("fmod(-7, 2)", "1.0"),
        overloads: &[Overload::new(&[("x", Floating), ("y", Floating)], Floating, |call| {
            let round = rounding(call);
            call.map(|(x, y): (f64, f64)| round(x - round(y * round(x / y).floor())))
        })],
    },
    Scalar {
        name: "nextafter",
        aliases: &[],
        summary: "The next DOUBLE after `x` toward `y`.",
        example: ("nextafter(1::DOUBLE, 2)", "1.0000000000000002"),
        overloads: &[Overload::new(&[("x", Double), ("y", Double)], Double, |call| {
            call.map(|(x, y)| libm::nextafter(x, y))
        })],
    },
    Scalar {
        name: "signbit",
        aliases: &[],
        summary: "Whether the sign bit is set.",
        example: ("signbit(-1.5)", "true"),
        overloads: &[Overload::new(X, Boolean, |call| call.map(f64::is_sign_negative))],
    },
    Scalar {
        name: "isnan",
        aliases: &[],
        summary: "Whether `x` is NaN.",
        example: ("isnan(0 / 0)", "true"),
        overloads: &[Overload::new(X, Boolean, |call| call.map(f64::is_nan))],
    },
    Scalar {
        name: "isinf",
        aliases: &[],
        summary: "Whether a number, date or timestamp is infinite.",
        example: ("isinf(1 / 0)", "true"),
        overloads: &[
            Overload::new(X, Boolean, |call| call.map(f64::is_infinite)),
            Overload::rewrite(&[("x", super::Type::Instant)], Boolean, |arguments| {
                Ok(super::call("isfinite", arguments)?.negated())
            }),
        ],
    },
    Scalar {
        name: "isfinite",
        aliases: &[],
        summary: "Whether a number, date or timestamp is neither infinite nor NaN.",
        example: ("isfinite('infinity'::DATE)", "false"),
        overloads: &[
            Overload::new(X, Boolean, |call| call.map(f64::is_finite)),
            Overload::new(&[("x", super::Type::Instant)], Boolean, |call| {
                call.map(crate::calendar::is_finite_timestamp)
            }),
        ],
    },
    Scalar {
        name: "factorial",
        aliases: &["!"],
        summary: "The product of the integers from 1 to `n`.",
        example: ("factorial(5)", "120"),
        overloads: &[Overload::fallible(&[("n", Integer)], HugeInt, |call| {
            call.checked_map(|n: i128| (2..=n).try_fold(1, i128::checked_mul).filter(|_| n >= 0))
        })],
    },
    Scalar {
        name: "gcd",
        aliases: &["greatest_common_divisor"],
        summary: "The greatest common divisor.",
        example: ("gcd(12, 18)", "6"),
        overloads: &[
            Overload::fallible(BIG_INTEGERS, BigInt, gcd),
            Overload::fallible(HUGE_INTEGERS, HugeInt, gcd),
        ],
    },
    Scalar {
        name: "lcm",
        aliases: &["least_common_multiple"],
        summary: "The least common multiple.",
        example: ("lcm(4, 6)", "12"),
        overloads: &[
            Overload::fallible(BIG_INTEGERS, BigInt, lcm),
            Overload::fallible(HUGE_INTEGERS, HugeInt, lcm),
        ],
    },
];

#[inline]
/// Rounds to the precision of the call's result.
fn rounding(call: &Call) -> impl Fn(f64) -> f64 {
    let is_single = *call.result_type == DataType::Float;
    move |value| if is_single { f64::from(value as f32) } else { value }
}

fn map_doubles(call: &Call, function: impl Fn(f64) -> f64) -> Array {
    Array::valid(Data::Float(call.floats(0).iter().map(|&x| function(x)).collect()))
}

fn exact_sign(call: &Call) -> Array {
    call.map(|x: i128| x.signum() as i32)
}

fn euclid(mut a: u128, mut b: u128) -> u128 {
    while b != 0 && a.max(b) > u64::MAX.into() {
        (a, b) = (b, a % b);
    }
    if a == 0 || b == 0 {
        return a | b;
    }
    // Stein's method, which needs no division.
    let (twos, mut a, mut b) = ((a | b).trailing_zeros(), a as u64, b as u64);
    a >>= a.trailing_zeros();
    while b != 0 {
        b >>= b.trailing_zeros();
        (a, b) = (a.min(b), a.abs_diff(b));
    }
    (a << twos).into()
}

fn on_magnitudes(call: &Call, function: fn(u128, u128) -> Option<u128>) -> Result<Array> {
    let max = call.result_limits().1;
    call.checked_map(|(a, b): (i128, i128)| {
        i128::try_from(function(a.unsigned_abs(), b.unsigned_abs())?).ok().filter(|&it| it <= max)
    })
}

fn gcd(call: &Call) -> Result<Array> {
    on_magnitudes(call, |a, b| Some(euclid(a, b)))
}

fn lcm(call: &Call) -> Result<Array> {
    on_magnitudes(call, |a, b| (a / euclid(a, b).max(1)).checked_mul(b))
}
