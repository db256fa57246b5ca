//! Quantiles, and the median absolute deviation: functions of the values at a few ranks.

use std::sync::Arc;

use dunlin_vector::{Array, Block, Buffer, DataType, Integers, Interval, Lists, Pool, Result, Span, Value};

use super::collect::{Collection, Collector};
use super::order::{Legend, Scale};
use super::ranked::{self, Ranked, Selected};
use super::{Aggregate, AggregateCall, Constant, PLAIN, Pair, Signature, digest, is_number, same_type};

pub const FUNCTIONS: &[Aggregate] = &[
    Aggregate {
        name: "median",
        summary: "The middle value. Between two numbers or times it is halfway, and otherwise the lesser.",
        example: ("median(y)", "25.0"),
        signature: |arguments| {
            let (_, value) = same_type(arguments)?;
            let between = interpolated(&value).filter(|_| value != DataType::TimestampNs);
            between.map(|(value, result)| (vec![value], result)).or(same_type(arguments))
        },
        method: &EXACT,
        ..PLAIN
    },
    Aggregate {
        name: "quantile_cont",
        summary: "The value at a fraction of the way through the sorted values, between two if need be. A list of \
                  fractions gives a list. A negative fraction counts from the greatest value.",
        example: ("quantile_cont(y, [0.25, 0.5])", "[17.5, 25.0]"),
        signature: |arguments| with_fractions(arguments, interpolated),
        ..AT_FRACTIONS
    },
    Aggregate {
        name: "quantile_disc",
        aliases: &["quantile"],
        summary: "Like `quantile_cont`, but the first value by which that fraction of the rows is reached.",
        example: ("quantile_disc(y, 0.5)", "20"),
        signature: |arguments| with_fractions(arguments, |value| Some((value.clone(), value.clone()))),
        ..AT_FRACTIONS
    },
    Aggregate {
        name: "approx_quantile",
        summary: "Estimates a quantile in a few kilobytes for each group. Its rank is off by under 1% of the rows.",
        example: ("approx_quantile(y, 0.5)", "25"),
        signature: |arguments| with_fractions(arguments, estimated),
        constant: Some(Constant {
            position: 1,
            description: "a fraction from 0 to 1, or a list of them",
            is_valid: |fractions| are_within(fractions, 0.0),
        }),
        method: &Pair(digest::accumulator, ranked::slider),
        ..AT_FRACTIONS
    },
    Aggregate {
        name: "mad",
        summary: "The median distance from the median.",
        example: ("mad(y)", "10.0"),
        signature: |arguments| {
            let (value, result) = interpolated(&same_type(arguments)?.1)?;
            is_number(&value).then(|| (vec![value], result))
        },
        method: &EXACT,
        ..PLAIN
    },
];

const EXACT: Pair = Pair(|call, pool| Box::new(Collector::new(call, of_groups, pool)), ranked::slider);

const AT_FRACTIONS: Aggregate = Aggregate {
    parameters: "value, fraction",
    constant: Some(Constant {
        position: 1,
        description: "a fraction from -1 to 1, or a list of them",
        is_valid: |fractions| are_within(fractions, -1.0),
    }),
    method: &EXACT,
    ..PLAIN
};

fn as_list(fractions: &Value) -> &[Value] {
    if let Value::List(list) = fractions { list } else { std::slice::from_ref(fractions) }
}

fn are_within(fractions: &Value, least: f64) -> bool {
    as_list(fractions).iter().all(|it| it.as_float().is_some_and(|it| (least..=1.0).contains(&it)))
}

/// The type that a value is cast to and that of a point between two, for types that have such points.
fn interpolated(value: &DataType) -> Option<(DataType, DataType)> {
    use DataType::*;
    Some(match value {
        Null => (Double, Double),
        Date | TimestampNs => (Timestamp, Timestamp),
        Float | Double | Decimal { .. } | Time | Timestamp | TimestampTz | Interval => {
            (value.clone(), value.clone())
        }
        _ if value.is_integer() => (value.clone(), Double),
        _ => return None,
    })
}

fn estimated(value: &DataType) -> Option<(DataType, DataType)> {
    use DataType::*;
    let result = match value {
        Null | Float => Double,
        UTinyInt | USmallInt | UInteger => BigInt,
        UBigInt => HugeInt,
        TimestampNs => Timestamp,
        Date | Time | Timestamp | TimestampTz => value.clone(),
        _ if value.is_numeric() => value.clone(),
        _ => return None,
    };
    Some((result.clone(), result))
}

fn with_fractions(arguments: &[DataType], types: fn(&DataType) -> Option<(DataType, DataType)>) -> Signature {
    let [value, fractions] = arguments else { return None };
    let (value, result) = types(value)?;
    match fractions {
        DataType::List(fraction) if is_number(fraction) => {
            Some((vec![value, DataType::list(DataType::Double)], DataType::list(result)))
        }
        _ => is_number(fractions).then(|| (vec![value, DataType::Double], result)),
    }
}

fn of_groups(call: &AggregateCall, mut rows: Collection) -> Result<Array> {
    let Scale { words, legend } = Scale::new(&rows.columns.remove(0), rows.pool())?;
    let mut groups = Selected::new(rows.arranged(words)?, rows.spans.clone());
    Quantiles::new(call).of(&mut groups, rows.spans.len(), &legend, rows.pool())
}

/// Beyond this, a double lacks some whole numbers.
const MAX_EXACT_DOUBLE: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

fn integer_between(low: i128, high: i128, weight: f64) -> i128 {
    let step = ((high.abs_diff(low) as f64 * weight).round() as u128).min(high.abs_diff(low));
    if low < high { low.wrapping_add_unsigned(step) } else { low.wrapping_sub_unsigned(step) }
}

/// In days and time, at 30 days to a month.
fn interval_between(low: Interval, high: Interval, weight: f64) -> Interval {
    let micros = integer_between(low.total_micros(), high.total_micros(), weight);
    let (day, month) = (i128::from(Interval::MICROS_PER_DAY), i128::from(Interval::DAYS_PER_MONTH));
    let months = if i32::try_from(micros / day).is_ok() { 0 } else { micros / day / month };
    Interval {
        months: months as i32,
        days: (micros / day - months * month) as i32,
        micros: (micros % day) as i64,
    }
}

/// What a call asks of each group or frame.
pub struct Quantiles {
    pub fractions: Vec<f64>,
    /// The type of one quantile.
    data_type: DataType,
    is_list: bool,
    rule: Rule,
}

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Discrete,
    Continuous,
    Deviation,
}

impl Quantiles {
    pub fn new(call: &AggregateCall) -> Self {
        let fractions = call.constant.as_ref().unwrap_or(&Value::Float(0.5));
        let is_list = matches!(fractions, Value::List(_));
        let data_type = call.data_type.element().filter(|_| is_list).unwrap_or(call.data_type.clone());
        let rule = match call.name {
            "mad" => Rule::Deviation,
            "quantile_disc" => Rule::Discrete,
            "median" if interpolated(&data_type).is_none() => Rule::Discrete,
            _ => Rule::Continuous,
        };
        let fractions = as_list(fractions).iter().filter_map(Value::as_float).collect();
        Self { fractions, data_type, is_list, rule }
    }

    /// The results for `count` groups or frames.
    pub fn of(&self, sets: &mut dyn Ranked, count: usize, legend: &Legend, pool: &Pool) -> Result<Array> {
        let _results = pool.reserve(count.saturating_mul(self.fractions.len() * 2 * size_of::<i128>()))?;
        let (mut words, mut floats, mut integers, mut intervals) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for set in 0..count {
            let size = sets.enter(set);
            for &fraction in &self.fractions {
                let is_reversed = fraction.is_sign_negative();
                let mut word = |rank: usize| match size {
                    0 => 0,
                    _ => sets.word(if is_reversed { size - 1 - rank } else { rank }),
                };
                if self.rule == Rule::Discrete {
                    // A hair less, so that 0.55 of 100 rows are 55 although the double is a little more.
                    let rows = (size as f64 * fraction.abs() * (1.0 - 4.0 * f64::EPSILON)).ceil() as usize;
                    words.push(word(rows.saturating_sub(1)));
                    continue;
                }
                let position = size.saturating_sub(1) as f64 * fraction.abs();
                let (rank, weight) = (position as usize, position.fract());
                let low = word(rank);
                let high = if weight > 0.0 { word(rank + 1) } else { low };
                if let (Legend::Ranked(values), DataType::Interval) = (legend, &self.data_type) {
                    let [low, high] = [low, high].map(|word| values.intervals()[word as usize]);
                    intervals.push(if weight > 0.0 { interval_between(low, high, weight) } else { low });
                    continue;
                }
                let mut value = self.between(legend.float(low), legend.float(high), weight);
                if self.rule == Rule::Deviation && size > 0 {
                    let mut nth =
                        |rank| self.nth_distance(&mut |at| legend.float(word(at)), size, value, rank);
                    let low = nth(rank);
                    value = self.between(low, if weight > 0.0 { nth(rank + 1) } else { low }, weight);
                }
                if self.data_type.is_float() {
                    floats.push(value);
                } else if self.rule == Rule::Continuous && (low == high || value.abs() > MAX_EXACT_DOUBLE) {
                    integers.push(integer_between(legend.integer(low), legend.integer(high), weight));
                } else {
                    integers.push(self.stored(value));
                }
            }
        }
        let values = match self.rule {
            Rule::Discrete => legend.values(words),
            _ if self.data_type.is_float() => Array::valid(Buffer::from(floats)),
            _ if self.data_type == DataType::Interval => Array::valid(Buffer::from(intervals)),
            _ => Array::valid(Integers::new(integers)),
        };
        self.shaped(values, count, pool)
    }

    /// Makes lists of the values if a list was asked for.
    pub fn shaped(&self, values: Array, count: usize, pool: &Pool) -> Result<Array> {
        let values = values.retained(pool)?;
        if !self.is_list {
            return Ok(values);
        }
        let (mut spans, len) = (Block::new(pool), self.fractions.len() as u32);
        spans.extend((0..count as u32).map(|index| Span { start: index * len, len }))?;
        Ok(Array::valid(Lists { spans: spans.freeze(), elements: Arc::new(values) }))
    }

    /// For a type that is stored as an integer: the nearest value that it has.
    pub fn stored(&self, value: f64) -> i128 {
        let (min, max) = self.data_type.integer_bounds().expect("the type is stored as an integer");
        (value.round_ties_even() as i128).clamp(min, max)
    }

    /// As in DuckDB, a DECIMAL is cut off and not rounded.
    fn between(&self, low: f64, high: f64, weight: f64) -> f64 {
        let value = if low == high { low } else { low * (1.0 - weight) + high * weight };
        match self.data_type {
            DataType::Double => value,
            DataType::Float => f64::from(value as f32),
            DataType::Decimal { .. } => value.trunc(),
            _ => value.round(),
        }
    }

    /// The distance from `centre` that has this rank. The nearest values are consecutive, so this searches
    /// for the first of them.
    fn nth_distance(
        &self,
        value: &mut dyn FnMut(usize) -> f64,
        size: usize,
        centre: f64,
        rank: usize,
    ) -> f64 {
        let (mut first, mut last) = (0, size - 1 - rank);
        while first < last {
            let middle = (first + last) / 2;
            if centre - value(middle) > value(middle + rank + 1) - centre {
                first = middle + 1;
            } else {
                last = middle;
            }
        }
        let (below, above) = ((centre - value(first)).abs(), (value(first + rank) - centre).abs());
        let distance = if below > above || below.is_nan() { below } else { above };
        self.between(distance, distance, 0.0)
    }
}
