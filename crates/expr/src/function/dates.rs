//! Making, truncating, comparing and formatting dates and timestamps.

use dunlin_vector::{Array, DataType, Interval, Result, Value, bail, error};

use super::Type::{self, BigInt, Date, Double, Instant, List, Time, Timestamp, TimestampTz, Varchar};
use super::call::{Memo, Row};
use super::date_fields::{inapplicable, parse_part};
use super::entry::Parameters;
use super::{Call, Overload, Scalar, call};
use crate::Expr;
use crate::calendar::{
    self, Civil, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, is_finite_timestamp, split_timestamp,
};
use crate::coercion::implicit_cast;
use crate::kernel::interval;
use crate::part::Part;
use crate::program::constant_value;
use crate::text::TimestampFormat;

const DIFFERENCE: Parameters = &[("part", Varchar), ("start", Instant), ("end", Instant)];
const TIME_DIFFERENCE: Parameters = &[("part", Varchar), ("start", Time), ("end", Time)];
const TEXT_AND_FORMAT: Parameters = &[("text", Varchar), ("format", Varchar)];
const TEXT_AND_FORMATS: Parameters = &[("text", Varchar), ("formats", List(&Varchar))];

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "now",
        aliases: &["current_timestamp", "get_current_timestamp", "transaction_timestamp"],
        summary: "When the statement began.",
        example: ("now() > TIMESTAMPTZ '2020-01-01'", "true"),
        overloads: &[Overload::clock(TimestampTz)],
    },
    Scalar {
        name: "current_localtimestamp",
        aliases: &["localtimestamp"],
        summary: "`now()` as a TIMESTAMP.",
        example: ("current_localtimestamp() = now()", "true"),
        overloads: &[Overload::clock(Timestamp)],
    },
    Scalar {
        name: "current_localtime",
        aliases: &[],
        summary: "The time of day of `now()`.",
        example: ("current_localtime() = now()::TIMESTAMP::TIME", "true"),
        overloads: &[Overload::clock(Time)],
    },
    Scalar {
        name: "current_date",
        aliases: &["today"],
        summary: "The date of `now()`.",
        example: ("today() = now()::DATE", "true"),
        overloads: &[Overload::clock(Date)],
    },
    Scalar {
        name: "make_date",
        aliases: &[],
        summary: "The date with these fields, or so many days after 1970.",
        example: ("make_date(2024, 2, 29)", "2024-02-29"),
        overloads: &[
            Overload::fallible(&[("year", BigInt), ("month", BigInt), ("day", BigInt)], Date, |call| {
                call.checked_map(|(year, month, day)| calendar::make_date(year, month, day))
            }),
            Overload::new(&[("days", Type::Integer)], Date, |call| call.arguments[0].clone()),
        ],
    },
    Scalar {
        name: "make_time",
        aliases: &[],
        summary: "The time with these fields.",
        example: ("make_time(13, 45, 10.5)", "13:45:10.5"),
        overloads: &[Overload::fallible(
            &[("hour", BigInt), ("minute", BigInt), ("seconds", Double)],
            Time,
            |call| {
                call.checked_map(|(hour, minute, seconds): (i64, i64, f64)| {
                    ((0..=24).contains(&hour)
                        && (0..60).contains(&minute)
                        && (0.0..=60.0).contains(&seconds))
                    .then_some(())?;
                    Some(hour * MICROS_PER_HOUR + minute * MICROS_PER_MINUTE + (seconds * 1e6).round() as i64)
                        .filter(|&time| time <= MICROS_PER_DAY)
                })
            },
        )],
    },
    Scalar {
        name: "make_timestamp",
        aliases: &[],
        summary: "The timestamp with these fields, or so many microseconds after 1970.",
        example: ("make_timestamp(2024, 2, 29, 13, 45, 0)", "2024-02-29 13:45:00"),
        overloads: &[
            Overload::rewrite(
                &[
                    ("year", BigInt),
                    ("month", BigInt),
                    ("day", BigInt),
                    ("hour", BigInt),
                    ("minute", BigInt),
                    ("seconds", Double),
                ],
                Timestamp,
                |mut fields| {
                    call("+", vec![call("make_time", fields.split_off(3))?, call("make_date", fields)?])
                },
            ),
            Overload::fallible(&[("microseconds", BigInt)], Timestamp, |call| from_epoch(call, 1)),
        ],
    },
    Scalar {
        name: "make_timestamp_ns",
        aliases: &[],
        summary: "The TIMESTAMP_NS so many nanoseconds after 1970.",
        example: ("make_timestamp_ns(1500)", "1970-01-01 00:00:00.0000015"),
        overloads: &[Overload::fallible(&[("nanoseconds", BigInt)], Type::TimestampNs, |call| {
            from_epoch(call, 1)
        })],
    },
    Scalar {
        name: "make_timestamp_ms",
        aliases: &[],
        summary: "The timestamp so many milliseconds after 1970.",
        example: ("make_timestamp_ms(86400000)", "1970-01-02 00:00:00"),
        overloads: &[Overload::fallible(&[("milliseconds", BigInt)], Timestamp, |call| {
            from_epoch(call, 1000)
        })],
    },
    Scalar {
        name: "to_timestamp",
        aliases: &[],
        summary: "The instant so many seconds after 1970.",
        example: ("to_timestamp(1700000000)", "2023-11-14 22:13:20+00"),
        overloads: &[Overload::fallible(&[("seconds", Double)], TimestampTz, |call| {
            call.checked_map(|seconds: f64| {
                Some((seconds * 1e6).round_ties_even() as i64)
                    .filter(|&it| is_finite_timestamp(it) && !seconds.is_nan())
            })
        })
        .monotone()],
    },
    Scalar {
        name: "date",
        aliases: &[],
        summary: "Casts to DATE.",
        example: ("date(TIMESTAMP '2024-02-29 13:45:00')", "2024-02-29"),
        overloads: &[Overload::rewrite(&[("value", Type::Any)], Date, |mut arguments| {
            crate::coercion::cast(arguments.remove(0), &DataType::Date, false)
        })],
    },
    Scalar {
        name: "last_day",
        aliases: &[],
        summary: "The last day of the month.",
        example: ("last_day(DATE '2024-02-10')", "2024-02-29"),
        overloads: &[Overload::new(&[("instant", Instant)], Date, |call| {
            call.map(|micros| {
                let days = calendar::finite_date(split_timestamp(micros).0.into())?;
                let Civil { year, month, day } = Civil::from_days(days);
                Some(days + (calendar::days_in_month(year, month) - day) as i32)
            })
        })],
    },
    Scalar {
        name: "days_in_month",
        aliases: &[],
        summary: "The length of the month.",
        example: ("days_in_month(DATE '2024-02-10')", "29"),
        overloads: &[Overload::rewrite(&[("instant", Instant)], BigInt, |instant| {
            call("day", vec![call("last_day", instant)?])
        })],
    },
    Scalar {
        name: "date_trunc",
        aliases: &["datetrunc"],
        summary: "Rounds down to the start of a year, quarter, month, week (Monday), day, hour and so on.",
        example: ("date_trunc('month', TIMESTAMP '2024-02-29 13:45:00')", "2024-02-01 00:00:00"),
        overloads: &[
            Overload::fallible(&[("part", Varchar), ("instant", Instant)], Instant, |call| {
                let mut parts = Parts::new(call);
                call.try_map(|(Row(row), instant)| {
                    truncate(instant, parts.at(row)?).ok_or_else(|| call.overflow(row))
                })
            })
            .monotone(),
            Overload::fallible(&[("part", Varchar), ("span", Type::Interval)], Type::Interval, |call| {
                let mut parts = Parts::new(call);
                call.try_map(|(Row(row), span)| Ok(truncate_interval(span, unit_of(parts.at(row)?))))
            }),
        ],
    },
    Scalar {
        name: "time_bucket",
        aliases: &[],
        summary: "Rounds down to a multiple of `width` from an origin: by default Monday 2000-01-03, or 2000-01-01 for months.",
        example: ("time_bucket(INTERVAL 15 MINUTE, TIMESTAMP '2024-02-29 13:52:00')", "2024-02-29 13:45:00"),
        overloads: &[
            Overload::rewrite(
                &[("width", Type::Interval), ("date", Date), ("origin", Date)],
                Date,
                |mut arguments| {
                    let dates: Vec<Expr> =
                        arguments.drain(1..).map(|date| implicit_cast(date, &DataType::Timestamp)).collect();
                    Ok(call("time_bucket", [arguments, dates].concat())?.cast(&DataType::Date))
                },
            )
            .optional(1),
            Overload::fallible(
                &[("width", Type::Interval), ("instant", Instant), ("origin", Instant)],
                Instant,
                |call| call.try_map(|(width, instant, origin)| bucket(width, instant, origin)),
            )
            .optional(1),
            Overload::rewrite(
                &[("width", Type::Interval), ("instant", Instant), ("offset", Type::Interval)],
                Instant,
                bucket_with_offset,
            ),
            Overload::rewrite(
                &[("width", Type::Interval), ("date", Date), ("offset", Type::Interval)],
                Date,
                |arguments| Ok(bucket_with_offset(arguments)?.cast(&DataType::Date)),
            ),
            Overload::rewrite(
                &[("width", Type::Interval), ("instant", TimestampTz), ("zone", Varchar)],
                TimestampTz,
                |mut arguments| {
                    let (zone, instant) = (arguments.remove(2), arguments.remove(1));
                    arguments.push(call("timezone", vec![zone.clone(), instant])?);
                    call("timezone", vec![zone, call("time_bucket", arguments)?])
                },
            ),
        ],
    },
    Scalar {
        name: "date_diff",
        aliases: &["datediff"],
        summary: "How many boundaries of a part lie between two moments.",
        example: ("date_diff('year', DATE '2023-12-31', DATE '2024-01-01')", "1"),
        overloads: &[
            Overload::fallible(DIFFERENCE, BigInt, |call| difference(call, boundaries)),
            Overload::fallible(TIME_DIFFERENCE, BigInt, |call| difference(call, boundaries)),
        ],
    },
    Scalar {
        name: "date_sub",
        aliases: &["datesub"],
        summary: "How many whole units of a part lie between two moments.",
        example: ("date_sub('year', DATE '2023-12-31', DATE '2024-01-01')", "0"),
        overloads: &[
            Overload::fallible(DIFFERENCE, BigInt, |call| difference(call, whole_units)),
            Overload::fallible(TIME_DIFFERENCE, BigInt, |call| difference(call, whole_units)),
        ],
    },
    Scalar {
        name: "age",
        aliases: &[],
        summary: "The time from `start` to `end` in years, months and days. `age(start)` counts to the start of today, and `ago(span)` is `now() - span`.",
        example: ("age(DATE '2024-03-15', DATE '2000-01-10')", "24 years 2 months 5 days"),
        overloads: &[Overload::new(&[("end", Instant), ("start", Instant)], Type::Interval, |call| {
            call.map(|(end, start)| age(end, start))
        })],
    },
    Scalar {
        name: "normalized_interval",
        aliases: &[],
        summary: "Carries hours into days, and days into months of 30.",
        example: ("normalized_interval(INTERVAL 750 HOUR)", "1 month 1 day 06:00:00"),
        overloads: &[Overload::fallible(&[("span", Type::Interval)], Type::Interval, |call| {
            call.checked_map(|span: Interval| {
                let days = i64::from(span.days) + span.micros.div_euclid(MICROS_PER_DAY);
                let months =
                    i32::try_from(i64::from(span.months) + days.div_euclid(Interval::DAYS_PER_MONTH)).ok()?;
                Some(Interval {
                    months,
                    days: days.rem_euclid(Interval::DAYS_PER_MONTH) as i32,
                    micros: span.micros.rem_euclid(MICROS_PER_DAY),
                })
            })
        })],
    },
    Scalar {
        name: "strftime",
        aliases: &[],
        summary: "Formats with `%Y`, `%m`, `%d`, `%H`, `%M`, `%S`, `%f`, `%b`, `%A`, `%j` and C's other specifiers. `%-d` drops the padding.",
        example: ("strftime(DATE '2024-02-09', '%-d %b %Y')", "9 Feb 2024"),
        overloads: &[
            Overload::fallible(&[("instant", Instant), ("format", Varchar)], Varchar, |call| {
                let (mut memo, zone) =
                    (call.memo(), if call.types[0] == DataType::TimestampTz { "UTC" } else { "" });
                call.try_write(|(instant, format), out| {
                    remembered(&mut memo, format).map(|format| format.write(out, instant, zone, 0))
                })
            }),
            Overload::rewrite(&[("format", Varchar), ("instant", Instant)], Varchar, |arguments| {
                call("strftime", arguments.into_iter().rev().collect())
            }),
        ],
    },
    Scalar {
        name: "strptime",
        aliases: &[],
        summary: "Reads text in a `strftime` format, or in the first of several that fits. With `%z` the result is a TIMESTAMPTZ.",
        example: ("strptime('29/02/2024', '%d/%m/%Y')", "2024-02-29 00:00:00"),
        overloads: &[
            Overload::fallible(TEXT_AND_FORMAT, Timestamp, |call| parse(call, false)).refined(zoned),
            Overload::rewrite(TEXT_AND_FORMATS, Timestamp, |arguments| first_format(arguments, "strptime")),
        ],
    },
    Scalar {
        name: "try_strptime",
        aliases: &[],
        summary: "Like `strptime`, but gives NULL for text that does not fit.",
        example: ("try_strptime('soon', '%d/%m/%Y')", "NULL"),
        overloads: &[
            Overload::fallible(TEXT_AND_FORMAT, Timestamp, |call| parse(call, true)).refined(zoned),
            Overload::rewrite(TEXT_AND_FORMATS, Timestamp, |arguments| {
                first_format(arguments, "try_strptime")
            }),
        ],
    },
];

/// The first argument as a unit of time, looked up once if it is constant.
struct Parts<'a>(&'a Array, Option<Part>);

impl<'a> Parts<'a> {
    fn new(call: &Call<'a>) -> Self {
        Self(call.arguments[0], None)
    }

    #[inline]
    fn at(&mut self, row: usize) -> Result<Part> {
        self.1.map_or_else(|| self.look_up(row), Ok)
    }

    fn look_up(&mut self, row: usize) -> Result<Part> {
        let part = match parse_part(&String::from_utf8_lossy(
            self.0.strings().get(crate::kernel::operand_row(self.0.len(), row)),
        ))? {
            Part::DayOfWeek | Part::IsoDayOfWeek | Part::DayOfYear | Part::Julian => Part::Day,
            Part::YearWeek => Part::Week,
            Part::Epoch => Part::Second,
            part @ (Part::Era | Part::Offset) => return Err(inapplicable(part, "this function")),
            part => part,
        };
        self.1 = (self.0.len() == 1).then_some(part);
        Ok(part)
    }
}

#[inline]
fn unit_of(part: Part) -> Interval {
    part.unit().unwrap_or(Interval { months: 12, days: 0, micros: 0 })
}

/// The length of a unit that is not made of months.
fn fixed_length(unit: Interval) -> i64 {
    i64::from(unit.days) * MICROS_PER_DAY + unit.micros
}

fn from_epoch(call: &Call, micros_per_unit: i64) -> Result<Array> {
    call.checked_map(|count: i64| {
        count.checked_mul(micros_per_unit).filter(|&micros| is_finite_timestamp(micros))
    })
}

/// Months since January of year 0.
fn month_number(instant: i64) -> i64 {
    let civil = Civil::from_days(split_timestamp(instant).0);
    i64::from(civil.year) * 12 + i64::from(civil.month) - 1
}

fn start_of_month(number: i64) -> Option<i64> {
    calendar::make_timestamp(calendar::make_date(number.div_euclid(12), number.rem_euclid(12) + 1, 1)?, 0)
}

#[inline]
fn truncate(instant: i64, part: Part) -> Option<i64> {
    let (days, unit) = (split_timestamp(instant).0, unit_of(part));
    let monday = || days + 1 - calendar::iso_weekday(days) as i32;
    match part {
        _ if !is_finite_timestamp(instant) => Some(instant),
        Part::Day => calendar::make_timestamp(days, 0),
        Part::Week => calendar::make_timestamp(monday(), 0),
        Part::Month => calendar::make_timestamp(days + 1 - Civil::from_days(days).day as i32, 0),
        Part::IsoYear => {
            calendar::make_timestamp(monday() - 7 * (calendar::iso_year_and_week(days).1 as i32 - 1), 0)
        }
        _ if unit.months == 0 => instant.checked_sub(instant.rem_euclid(unit.micros)),
        _ => start_of_month(month_group(instant, unit) * i64::from(unit.months)),
    }
}

/// Which quarter, year, decade or the like an instant is in. Decades and longer count toward year 0.
fn month_group(instant: i64, unit: Interval) -> i64 {
    match i64::from(unit.months) {
        months @ ..=12 => month_number(instant).div_euclid(months),
        months => month_number(instant).div_euclid(12) / (months / 12),
    }
}

fn truncate_interval(span: Interval, unit: Interval) -> Interval {
    match unit {
        Interval { months: 0, days: 0, micros } => Interval { micros: span.micros / micros * micros, ..span },
        Interval { months: 0, days, .. } => Interval { days: span.days / days * days, micros: 0, ..span },
        Interval { months, .. } => Interval { months: span.months / months * months, days: 0, micros: 0 },
    }
}

fn bucket_with_offset(mut arguments: Vec<Expr>) -> Result<Expr> {
    let (offset, instant) = (arguments.remove(2), arguments.remove(1));
    arguments.push(call("-", vec![instant, offset.clone()])?);
    crate::zone::within(None, || call("+", vec![call("time_bucket", arguments)?, offset]))
}

fn bucket(width: Interval, instant: i64, origin: Option<i64>) -> Result<i64> {
    /// Monday 2000-01-03.
    const DEFAULT_ORIGIN: i64 = 10_959 * MICROS_PER_DAY;
    let (origin, length) = (origin.unwrap_or(DEFAULT_ORIGIN), width.total_micros());
    if length <= 0 || width.months != 0 && (width.days, width.micros) != (0, 0) {
        bail!(Conversion, "the width of a bucket must be positive, and either whole months or no months");
    }
    let start = || match width.months {
        _ if !is_finite_timestamp(instant) => Some(instant),
        0 => instant.checked_sub(instant.checked_sub(origin)?.rem_euclid(length.try_into().ok()?)),
        months => start_of_month(
            month_number(instant) - (month_number(instant) - month_number(origin)).rem_euclid(months.into()),
        ),
    };
    start().ok_or_else(|| error!(Conversion, "the bucket starts before the earliest timestamp"))
}

#[inline]
fn difference(call: &Call, count: impl Fn(i64, i64, Part) -> Option<i64>) -> Result<Array> {
    let (mut parts, is_time) = (Parts::new(call), call.types[1] == DataType::Time);
    call.try_map(|(Row(row), start, end)| match parts.at(row)? {
        part if is_time && unit_of(part).micros == 0 => Err(inapplicable(part, DataType::Time)),
        _ if !is_finite_timestamp(start) || !is_finite_timestamp(end) => Ok(None),
        part => count(start, end, part).map(Some).ok_or_else(|| call.overflow(row)),
    })
}

#[inline]
fn boundaries(start: i64, end: i64, part: Part) -> Option<i64> {
    #[inline(always)]
    fn across(start: i64, end: i64, index: impl Fn(i64) -> i64) -> Option<i64> {
        index(end).checked_sub(index(start))
    }
    let day = |instant: i64| instant.div_euclid(MICROS_PER_DAY);
    match (part, unit_of(part)) {
        (Part::Day, _) => across(start, end, day),
        (Part::Week, _) => Some(across(start, end, day)? / 7),
        (Part::IsoYear, _) => {
            across(start, end, |instant| calendar::iso_year_and_week(day(instant) as i32).0.into())
        }
        (_, Interval { months: 0, micros, .. }) => across(start, end, |instant| instant.div_euclid(micros)),
        (_, unit) => across(start, end, |instant| month_group(instant, unit)),
    }
}

fn whole_units(start: i64, end: i64, part: Part) -> Option<i64> {
    let unit = unit_of(part);
    if unit.months == 0 {
        return Some(end.checked_sub(start)? / fixed_length(unit));
    }
    let (earlier, later) = (start.min(end), start.max(end));
    let months = month_number(later) - month_number(earlier);
    let is_short = interval::shift(earlier, Interval { months: months as i32, days: 0, micros: 0 })
        .is_none_or(|moved| moved > later);
    Some((months - i64::from(is_short)) / i64::from(unit.months) * if start > end { -1 } else { 1 })
}

/// Subtracts field by field, borrowing the days of the earlier month.
fn age(end: i64, start: i64) -> Option<Interval> {
    (is_finite_timestamp(start) && is_finite_timestamp(end)).then_some(())?;
    let (earlier, later) = (start.min(end), start.max(end));
    let [(from, from_time), (to, to_time)] =
        [earlier, later].map(split_timestamp).map(|(days, time)| (Civil::from_days(days), time));
    let days = to.day as i32 - from.day as i32 - i32::from(to_time < from_time);
    let span = Interval {
        months: (month_number(later) - month_number(earlier)) as i32 - i32::from(days < 0),
        days: if days < 0 { days + calendar::days_in_month(from.year, from.month) as i32 } else { days },
        micros: (to_time - from_time).rem_euclid(MICROS_PER_DAY),
    };
    interval::multiply(span, if start > end { -1 } else { 1 })
}

fn compile(format: &str) -> Result<TimestampFormat> {
    TimestampFormat::new(format).map_err(|specifier| {
        error!(Conversion, "the format '{format}' has an unknown specifier, {specifier}")
    })
}

#[inline]
pub fn remembered<'a>(memo: &'a mut Memo<TimestampFormat>, format: &str) -> Result<&'a mut TimestampFormat> {
    memo.get(format, "", || compile(format))
}

fn parse(call: &Call, is_try: bool) -> Result<Array> {
    let mut memo = call.memo();
    call.try_map(|(text, format): (&str, &str)| match remembered(&mut memo, format)?.parse(text.as_bytes()) {
        None if !is_try => bail!(Conversion, "could not read '{text}' in the format '{format}'"),
        parsed => Ok(parsed.map(|parsed| parsed.utc_micros())),
    })
}

fn zoned(call: Expr) -> Result<Expr> {
    let format =
        constant_value(&call.arguments[1]).ok_or_else(|| error!(Binding, "the format must be a constant"))?;
    let has_zone = compile(format.as_text().unwrap_or(""))?.has_zone();
    Ok(Expr { data_type: if has_zone { DataType::TimestampTz } else { DataType::Timestamp }, ..call })
}

/// Tries each format in turn, the last with the function `name`.
fn first_format(arguments: Vec<Expr>, name: &str) -> Result<Expr> {
    let formats = match constant_value(&arguments[1]) {
        Some(Value::List(formats)) if !formats.is_empty() => formats,
        _ => bail!(Binding, "the formats must be a constant list that is not empty"),
    };
    let attempt = |(index, format): (usize, &Value)| {
        let name = if index + 1 < formats.len() { "try_strptime" } else { name };
        call(name, vec![arguments[0].clone(), Expr::literal(format.clone(), DataType::Varchar)])
    };
    let attempts = crate::coercion::unify(formats.iter().enumerate().map(attempt).collect::<Result<_>>()?)?;
    let data_type = attempts[0].data_type.clone();
    Ok(Expr::new(crate::Operator::Coalesce, attempts, data_type))
}
