//! The fields of dates, times, timestamps and intervals. Those of an infinite date are NULL.

use dunlin_vector::{Array, DataType, Error, Integers, Interval, Result, Strings, error};

use super::Type::{self, BigInt, Date, Double, Instant, Time, TimestampNs, TimestampTz, Varchar};
use super::{Call, Overload, Scalar, call};
use crate::Expr;
use crate::calendar::{self, Civil, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};
use crate::part::Part;
use crate::program::constant_value;

const OF_DATE: Overload =
    Overload::new(&[("date", Date)], BigInt, |call| of_instants(call, named_part(call)));
const OF_INSTANT: Overload =
    Overload::new(&[("instant", Instant)], BigInt, |call| of_instants(call, named_part(call)));
const OF_TIME: Overload =
    Overload::new(&[("time", Time)], BigInt, |call| of_instants(call, named_part(call)));
const OF_INTERVAL: Overload = Overload::new(&[("span", Type::Interval)], BigInt, |call| {
    let part = named_part(call);
    call.map(|span| interval_field(span, part))
});
const CALENDAR: &[Overload] = &[OF_DATE, OF_INSTANT];
const CALENDAR_UNIT: &[Overload] = &[OF_DATE, OF_INSTANT, OF_INTERVAL];
const CLOCK: &[Overload] = &[OF_DATE, OF_INSTANT, OF_TIME, OF_INTERVAL];

const fn field(
    name: &'static str,
    summary: &'static str,
    example: (&'static str, &'static str),
    overloads: &'static [Overload],
) -> Scalar {
    Scalar { name, aliases: &[], summary, example, overloads }
}

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "date_part",
        aliases: &["datepart"],
        summary: "A field by name, as in `extract(part FROM value)`. It calls the function of that name below.",
        example: ("date_part('month', DATE '2024-02-29')", "2"),
        overloads: &[
            Overload::rewrite(
                &[("parts", Type::List(&Varchar)), ("value", Type::Any)],
                Type::Struct,
                |arguments| {
                    let Some(dunlin_vector::Value::List(parts)) = constant_value(&arguments[0]) else {
                        return Err(error!(Binding, "a list of parts must be a constant"));
                    };
                    let field = |part: &dunlin_vector::Value| {
                        Ok((
                            part.as_text().unwrap_or("NULL").to_owned(),
                            call(
                                "date_part",
                                vec![Expr::literal(part.clone(), DataType::Varchar), arguments[1].clone()],
                            )?,
                        ))
                    };
                    super::struct_pack(parts.iter().map(field).collect::<Result<_>>()?)
                },
            ),
            Overload::fallible(&[("part", Varchar), ("date", Date)], BigInt, by_name)
                .refined(to_named_function),
            Overload::fallible(&[("part", Varchar), ("instant", Instant)], BigInt, by_name)
                .refined(to_named_function),
            Overload::fallible(&[("part", Varchar), ("time", Time)], BigInt, by_name)
                .refined(to_named_function),
            Overload::fallible(&[("part", Varchar), ("span", Type::Interval)], BigInt, by_name)
                .refined(to_named_function),
        ],
    },
    field(
        "year",
        "The year; 1 BC is 0.",
        ("year(DATE '2024-02-29')", "2024"),
        &[OF_DATE.monotone(), OF_INSTANT.monotone(), OF_INTERVAL],
    ),
    field("quarter", "From 1 to 4.", ("quarter(DATE '2024-05-01')", "2"), CALENDAR_UNIT),
    field("month", "From 1 to 12.", ("month(DATE '2024-02-29')", "2"), CALENDAR_UNIT),
    Scalar {
        aliases: &["dayofmonth"],
        ..field("day", "The day of the month.", ("day(DATE '2024-02-29')", "29"), CALENDAR_UNIT)
    },
    field("hour", "From 0 to 23.", ("hour(TIME '13:45:10')", "13"), CLOCK),
    field("minute", "From 0 to 59.", ("minute(TIME '13:45:10')", "45"), CLOCK),
    field("second", "Whole seconds.", ("second(TIME '13:45:10.5')", "10"), CLOCK),
    field("millisecond", "Milliseconds into the minute.", ("millisecond(TIME '13:45:10.5')", "10500"), CLOCK),
    field(
        "microsecond",
        "Microseconds into the minute.",
        ("microsecond(TIME '13:45:10.5')", "10500000"),
        CLOCK,
    ),
    field("decade", "The year divided by 10.", ("decade(DATE '2024-02-29')", "202"), CALENDAR_UNIT),
    field("century", "The 21st began in 2001.", ("century(DATE '2000-12-31')", "20"), CALENDAR_UNIT),
    field("millennium", "The third began in 2001.", ("millennium(DATE '2024-02-29')", "3"), CALENDAR_UNIT),
    field("era", "1 for AD and 0 for BC.", ("era(DATE '2024-02-29')", "1"), CALENDAR),
    Scalar {
        aliases: &["weekday"],
        ..field("dayofweek", "Sunday is 0.", ("dayofweek(DATE '2024-03-03')", "0"), CALENDAR)
    },
    field("isodow", "Monday is 1 and Sunday 7.", ("isodow(DATE '2024-03-03')", "7"), CALENDAR),
    field("dayofyear", "From 1 to 366.", ("dayofyear(DATE '2024-02-29')", "60"), CALENDAR),
    Scalar {
        aliases: &["weekofyear"],
        ..field("week", "The ISO week.", ("week(DATE '2021-01-01')", "53"), CALENDAR)
    },
    field("isoyear", "The year of the ISO week.", ("isoyear(DATE '2021-01-01')", "2020"), CALENDAR),
    field(
        "yearweek",
        "The ISO year and week as one number.",
        ("yearweek(DATE '2021-01-01')", "202053"),
        CALENDAR,
    ),
    Scalar {
        name: "epoch",
        aliases: &[],
        summary: "Seconds since 1970, since midnight, or in an interval.",
        example: ("epoch(TIMESTAMP '1970-01-02 00:00:00.5')", "86400.5"),
        overloads: &[
            Overload::new(&[("instant", Instant)], Double, seconds).monotone(),
            Overload::new(&[("time", Time)], Double, seconds),
            Overload::new(&[("span", Type::Interval)], Double, |call| call.map(interval_seconds)),
        ],
    },
    Scalar {
        name: "epoch_ms",
        aliases: &[],
        summary: "Milliseconds since 1970, to the nearest, or the timestamp that many milliseconds after.",
        example: ("epoch_ms(1500)", "1970-01-01 00:00:01.5"),
        overloads: &[
            Overload::new(&[("instant", Instant)], BigInt, |call| {
                on_finite(call, |micros| (micros / 500 + micros.signum()) / 2)
            }),
            Overload::new(&[("time", Time)], BigInt, |call| on_finite(call, |micros| micros / 1000)),
            Overload::fallible(&[("span", Type::Interval)], BigInt, |call| {
                call.checked_map(|span: Interval| i64::try_from(span.total_micros() / 1000).ok())
            }),
            Overload::rewrite(&[("milliseconds", BigInt)], Type::Timestamp, |arguments| {
                call("make_timestamp_ms", arguments)
            }),
        ],
    },
    Scalar {
        name: "epoch_us",
        aliases: &[],
        summary: "Microseconds since 1970.",
        example: ("epoch_us(TIMESTAMP '1970-01-01 00:00:01')", "1000000"),
        overloads: &[
            Overload::new(&[("instant", Instant)], BigInt, |call| on_finite(call, |micros| micros)),
            Overload::new(&[("time", Time)], BigInt, |call| call.arguments[0].clone()),
            Overload::fallible(&[("span", Type::Interval)], BigInt, |call| {
                call.checked_map(|span: Interval| i64::try_from(span.total_micros()).ok())
            }),
        ],
    },
    Scalar {
        name: "epoch_ns",
        aliases: &[],
        summary: "Nanoseconds since 1970.",
        example: ("epoch_ns(TIMESTAMP '1970-01-01 00:00:01')", "1000000000"),
        overloads: &[
            Overload::new(&[("instant", TimestampNs)], BigInt, |call| on_finite(call, |nanos| nanos)),
            Overload::rewrite(&[("instant", TimestampTz)], BigInt, |mut arguments| {
                crate::zone::within(None, || {
                    call("epoch_ns", vec![arguments.remove(0).cast(&DataType::TimestampNs)])
                })
            }),
        ],
    },
    Scalar {
        name: "nanosecond",
        aliases: &[],
        summary: "Nanoseconds into the minute.",
        example: ("nanosecond(TIMESTAMP_NS '2024-01-01 00:00:01.000000005')", "1000000005"),
        overloads: &[Overload::new(&[("instant", TimestampNs)], BigInt, |call| {
            on_finite(call, |nanos| nanos.rem_euclid(1000 * MICROS_PER_MINUTE))
        })],
    },
    Scalar {
        name: "julian",
        aliases: &[],
        summary: "The Julian day number, with the time of day as its fraction.",
        example: ("julian(DATE '2000-01-01')", "2451545.0"),
        overloads: &[Overload::new(&[("instant", Instant)], Double, |call| {
            on_finite(call, |micros| micros as f64 / MICROS_PER_DAY as f64 + JULIAN_DAY_OF_EPOCH as f64)
        })],
    },
    Scalar {
        name: "dayname",
        aliases: &[],
        summary: "The weekday in English.",
        example: ("dayname(DATE '2024-02-29')", "Thursday"),
        overloads: &[Overload::new(&[("instant", Instant)], Varchar, |call| {
            named(call, &calendar::WEEKDAY_NAMES, calendar::weekday)
        })],
    },
    Scalar {
        name: "monthname",
        aliases: &[],
        summary: "The month in English.",
        example: ("monthname(DATE '2024-02-29')", "February"),
        overloads: &[Overload::new(&[("instant", Instant)], Varchar, |call| {
            named(call, &calendar::MONTH_NAMES, |days| Civil::from_days(days).month - 1)
        })],
    },
];

const JULIAN_DAY_OF_EPOCH: i64 = 2_440_588;

fn named_part(call: &Call) -> Part {
    Part::named(call.name.as_bytes()).expect("the function is named after its part")
}

pub fn parse_part(name: &str) -> Result<Part> {
    Part::named(name.as_bytes()).ok_or_else(|| error!(Conversion, "'{name}' is not a part of a date or time"))
}

pub fn inapplicable(part: Part, what: impl std::fmt::Display) -> Error {
    error!(Conversion, "the part '{}' does not apply to {what}", part.name())
}

fn to_named_function(mut date_part: Expr) -> Result<Expr> {
    let name = constant_value(&date_part.arguments[0]);
    let Some(name) = name.as_ref().and_then(|name| name.as_text()) else {
        // Some parts have a fraction.
        return Ok(Expr { data_type: DataType::Double, ..date_part });
    };
    let (part, value) = (parse_part(name)?, date_part.arguments.remove(1));
    let data_type = value.data_type.clone();
    let name = if matches!(name, "timezone_hour" | "timezone_minute") { name } else { part.name() };
    call(name, vec![value]).map_err(|_| inapplicable(part, data_type))
}

fn by_name(call: &Call) -> Result<Array> {
    let data_type = &call.types[1];
    if *data_type == DataType::Interval {
        return call.try_map(|(name, span)| match parse_part(name)? {
            Part::Epoch => Ok(interval_seconds(span)),
            part => {
                interval_field(span, part).map(|it| it as f64).ok_or_else(|| inapplicable(part, data_type))
            }
        });
    }
    call.try_map(|(name, value)| match parse_part(name)? {
        part if *data_type == DataType::Time
            && part != Part::Epoch
            && part.unit().is_none_or(|unit| unit.micros == 0) =>
        {
            Err(inapplicable(part, data_type))
        }
        part => Ok(day_and_time(value, data_type).map(|(days, time)| {
            let fraction = match part {
                Part::Epoch => (time % MICROS_PER_SECOND) as f64 / 1e6,
                Part::Julian => time as f64 / MICROS_PER_DAY as f64,
                _ => 0.0,
            };
            instant_field(days, time, part) as f64 + fraction
        })),
    })
}

#[inline]
fn on_finite<R: super::call::Output>(call: &Call, function: impl Fn(i64) -> R) -> Array {
    call.map(|micros| calendar::is_finite_timestamp(micros).then(|| function(micros)))
}

/// Unlike everywhere else, a year counts for 365.25 days here.
fn interval_seconds(span: Interval) -> f64 {
    span.total_micros() as f64 / 1e6 + f64::from(span.months / 12) * 5.25 * 86_400.0
}

fn named(call: &Call, names: &[&str], index: impl Fn(i32) -> u32) -> Array {
    let indices = on_finite(call, |micros| index(calendar::split_timestamp(micros).0) as i32);
    super::lists::take(&Array::valid(Strings::from_iter(names)), &indices, call.result_type)
}

fn seconds(call: &Call) -> Array {
    on_finite(call, |micros| micros as f64 / 1e6)
}

#[inline(always)]
fn day_and_time(value: i64, data_type: &DataType) -> Option<(i32, i64)> {
    match data_type {
        DataType::Date => calendar::finite_date(value).map(|days| (days, 0)),
        DataType::Time => Some((0, value)),
        _ => calendar::is_finite_timestamp(value).then(|| calendar::split_timestamp(value)),
    }
}

fn of_instants(call: &Call, part: Part) -> Array {
    let (values, data_type) = (call.integers(0), &call.types[0]);
    let is_finite = values.range().is_some_and(|range| range.magnitude() < calendar::DATE_INFINITY as u64);
    #[inline(always)]
    fn of_days(values: &Integers, field: impl Fn(i32) -> i32) -> Array {
        let fields: Vec<i32> = values.values().iter().map(|&days| field(days)).collect();
        Array::valid(Integers::new::<i32>(fields).narrowed())
    }
    match (part, is_finite && *data_type == DataType::Date) {
        (Part::Year, true) => of_days(values, |days| Civil::from_days(days).year),
        (Part::Quarter, true) => of_days(values, |days| Civil::from_days(days).month.div_ceil(3) as i32),
        (Part::Month, true) => of_days(values, |days| Civil::from_days(days).month as i32),
        (Part::Week, true) => of_days(values, |days| calendar::iso_year_and_week(days).1 as i32),
        (Part::Day, true) => of_days(values, |days| Civil::from_days(days).day as i32),
        (Part::DayOfWeek, true) => of_days(values, |days| calendar::weekday(days) as i32),
        (Part::DayOfYear, true) => of_days(values, |days| calendar::day_of_year(days) as i32),
        _ => call
            .map(|value| day_and_time(value, data_type).map(|(days, time)| instant_field(days, time, part))),
    }
}

#[inline(always)]
fn instant_field(days: i32, time: i64, part: Part) -> i64 {
    let year = || i64::from(Civil::from_days(days).year);
    // There is no century or millennium zero.
    let ordinal = |years: i64| if year() > 0 { (year() - 1) / years + 1 } else { year() / years - 1 };
    match part {
        Part::Millennium => ordinal(1000),
        Part::Century => ordinal(100),
        Part::Decade => year() / 10,
        Part::Year => year(),
        Part::Quarter => Civil::from_days(days).month.div_ceil(3).into(),
        Part::Month => Civil::from_days(days).month.into(),
        Part::Week => calendar::iso_year_and_week(days).1.into(),
        Part::Day => Civil::from_days(days).day.into(),
        Part::Hour | Part::Minute | Part::Second | Part::Millisecond | Part::Microsecond => {
            clock_field(time, part)
        }
        Part::DayOfWeek => calendar::weekday(days).into(),
        Part::IsoDayOfWeek => calendar::iso_weekday(days).into(),
        Part::DayOfYear => calendar::day_of_year(days).into(),
        Part::IsoYear => calendar::iso_year_and_week(days).0.into(),
        Part::YearWeek => {
            let (year, week) = calendar::iso_year_and_week(days);
            i64::from(year) * 100 + if year > 0 { i64::from(week) } else { -i64::from(week) }
        }
        Part::Era => (year() > 0).into(),
        Part::Epoch => i64::from(days) * 86_400 + time / MICROS_PER_SECOND,
        Part::Julian => i64::from(days) + JULIAN_DAY_OF_EPOCH,
        Part::Offset => 0,
    }
}

#[inline(always)]
fn clock_field(micros: i64, part: Part) -> i64 {
    match part {
        Part::Hour => micros / MICROS_PER_HOUR,
        Part::Minute => micros % MICROS_PER_HOUR / MICROS_PER_MINUTE,
        Part::Second => micros % MICROS_PER_MINUTE / MICROS_PER_SECOND,
        Part::Millisecond => micros % MICROS_PER_MINUTE / 1000,
        _ => micros % MICROS_PER_MINUTE,
    }
}

fn interval_field(span: Interval, part: Part) -> Option<i64> {
    Some(match (part, part.unit()?) {
        (Part::Quarter, _) => (span.months % 12 / 3 + 1).into(),
        (Part::Month, _) => (span.months % 12).into(),
        (Part::Week, _) => return None,
        (Part::Day, _) => span.days.into(),
        (_, Interval { months: 0, .. }) => clock_field(span.micros, part),
        (_, unit) => (span.months / unit.months).into(),
    })
}
