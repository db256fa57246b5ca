//! Arithmetic on intervals, and moving timestamps by them. `None` means overflow.

use dunlin_vector::Interval;

use crate::calendar::{self, MICROS_PER_DAY};

pub fn add(left: Interval, right: Interval) -> Option<Interval> {
    Some(Interval {
        months: left.months.checked_add(right.months)?,
        days: left.days.checked_add(right.days)?,
        micros: left.micros.checked_add(right.micros)?,
    })
}

pub fn multiply(interval: Interval, factor: i64) -> Option<Interval> {
    // A checked product is a library call in wasm.
    let times =
        |value: i64| match value.unsigned_abs().leading_zeros() + factor.unsigned_abs().leading_zeros() {
            65.. => Some(value * factor),
            _ => value.checked_mul(factor),
        };
    Some(Interval {
        months: times(interval.months.into())?.try_into().ok()?,
        days: times(interval.days.into())?.try_into().ok()?,
        micros: times(interval.micros)?,
    })
}

/// A fraction of a month spills into days, and a fraction of a day into microseconds.
pub fn scale(interval: Interval, factor: f64) -> Option<Interval> {
    if (interval.months, interval.days) == (0, 0) {
        let micros = (interval.micros as f64 * factor).round_ties_even();
        return (micros.abs() < i64::MAX as f64).then_some(Interval { micros: micros as i64, ..interval });
    }
    let to_millionths = |value: f64| (value * 1e6).round_ties_even() / 1e6;
    let (months, days) = (f64::from(interval.months) * factor, f64::from(interval.days) * factor);
    let spilled_days = to_millionths(months.fract() * Interval::DAYS_PER_MONTH as f64);
    let seconds = to_millionths((days.fract() + spilled_days.fract()) * 86_400.0);
    let days = days.trunc() + spilled_days.trunc() + (seconds / 86_400.0).trunc();
    let micros = (interval.micros as f64 * factor + seconds % 86_400.0 * 1e6).round_ties_even();
    let fits = months.abs().max(days.abs()) <= i32::MAX.into() && micros.abs() < i64::MAX as f64;
    fits.then_some(Interval { months: months as i32, days: days as i32, micros: micros as i64 })
}

/// Adds the months, then the days, then the microseconds. An infinite timestamp stays where it is.
pub fn shift(timestamp: i64, interval: Interval) -> Option<i64> {
    if !calendar::is_finite_timestamp(timestamp) {
        return Some(timestamp);
    }
    let (mut days, time) = calendar::split_timestamp(timestamp);
    if interval.months != 0 {
        days = calendar::add_months(days, interval.months.into())?;
    }
    let days =
        calendar::finite_date(i64::from(days) + i64::from(interval.days) + interval.micros / MICROS_PER_DAY)?;
    calendar::make_timestamp(days, time + interval.micros % MICROS_PER_DAY)
}

/// The days and microseconds from `start` to `end`.
pub fn between(start: i64, end: i64) -> Option<Interval> {
    let finite = calendar::is_finite_timestamp(start) && calendar::is_finite_timestamp(end);
    let micros = end.checked_sub(start).filter(|_| finite)?;
    Some(Interval { months: 0, days: (micros / MICROS_PER_DAY) as i32, micros: micros % MICROS_PER_DAY })
}
