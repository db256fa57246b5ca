//! The proleptic Gregorian calendar, over days and microseconds since 1970-01-01.
//!
//! Years are astronomical: year 0 is 1 BC. The largest value of a DATE or TIMESTAMP and its negation stand for
//! `infinity` and `-infinity`. Conversions count years from March, which puts the leap day last, as in Neri and
//! Schneider, "Euclidean affine functions and their application to calendar algorithms" (2023).

use dunlin_vector::Interval;

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub const MICROS_PER_DAY: i64 = Interval::MICROS_PER_DAY;
pub const DATE_INFINITY: i32 = i32::MAX;
pub const TIMESTAMP_INFINITY: i64 = i64::MAX;

const DAYS_PER_400_YEARS: i64 = 146_097;
/// Days from 0000-03-01 to 1970-01-01.
const EPOCH_FROM_MARCH: i64 = 719_468;

pub const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAY_NAMES: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// A year, a month from 1 to 12 and a day of that month from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Civil {
    pub year: i32,
    pub month: u32,
    pub day: u32,
}

impl Civil {
    #[inline]
    pub fn from_days(days: i32) -> Civil {
        let from_march = i64::from(days) + EPOCH_FROM_MARCH;
        // The 32-bit arithmetic below holds for the first three million years; only other dates need moving there.
        let era =
            if (0..1 << 30).contains(&from_march) { 0 } else { from_march.div_euclid(DAYS_PER_400_YEARS) };
        let quarter_days = 4 * (from_march - era * DAYS_PER_400_YEARS) as u32 + 3;
        let century = quarter_days / 146_097;
        let in_century = (quarter_days % 146_097) | 3;
        let day_of_year = in_century % 1461 / 4;
        let month_and_day = 2141 * day_of_year + 197_913;
        let past_december = day_of_year >= 306;
        Civil {
            year: era as i32 * 400 + (100 * century + in_century / 1461) as i32 + i32::from(past_december),
            month: (month_and_day >> 16) - if past_december { 12 } else { 0 },
            day: (month_and_day & 0xffff) / 2141 + 1,
        }
    }

    #[inline]
    fn day_of_year(self) -> u32 {
        const DAYS_BEFORE: [u32; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];
        DAYS_BEFORE[self.month as usize - 1] + self.day + u32::from((self.month > 2) & is_leap(self.year))
    }

    /// Days since the epoch, which may lie outside a DATE's range.
    #[inline]
    pub fn to_days(self) -> i64 {
        let year = i64::from(self.year) - i64::from(self.month <= 2);
        let month = if self.month <= 2 { self.month + 9 } else { self.month - 3 };
        let year_of_era = year.rem_euclid(400) as u32;
        let day_of_era = year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + (153 * month + 2) / 5;
        year.div_euclid(400) * DAYS_PER_400_YEARS + i64::from(day_of_era) + i64::from(self.day)
            - 1
            - EPOCH_FROM_MARCH
    }
}

#[inline]
fn is_leap(year: i32) -> bool {
    (year & 3 == 0) & ((year % 25 != 0) | (year & 15 == 0))
}

#[inline]
pub fn days_in_month(year: i32, month: u32) -> u32 {
    // The odd months up to July are long, and then the even ones.
    if month == 2 { 28 + u32::from(is_leap(year)) } else { 30 + ((month ^ (month >> 3)) & 1) }
}

/// The DATE with these fields, if there is one.
#[inline]
pub fn make_date(year: i64, month: i64, day: i64) -> Option<i32> {
    let year = i32::try_from(year).ok()?;
    if !(1..=12).contains(&month) || day < 1 || day > 28 && day > i64::from(days_in_month(year, month as u32))
    {
        return None;
    }
    finite_date(Civil { year, month: month as u32, day: day as u32 }.to_days())
}

#[inline]
pub fn finite_date(days: i64) -> Option<i32> {
    (days.unsigned_abs() < DATE_INFINITY as u64).then_some(days as i32)
}

#[inline]
pub fn is_finite_timestamp(micros: i64) -> bool {
    micros.unsigned_abs() < TIMESTAMP_INFINITY as u64
}

/// The TIMESTAMP `micros` after the start of a day, if it is in range. An infinite day stays infinite.
#[inline]
pub fn make_timestamp(days: i32, micros: i64) -> Option<i64> {
    if finite_date(days.into()).is_none() {
        return Some(i64::from(days.signum()) * TIMESTAMP_INFINITY);
    }
    // A range test, since a checked 64-bit multiply is a library call in wasm.
    if i64::from(days).abs() > TIMESTAMP_INFINITY / MICROS_PER_DAY {
        return None;
    }
    (i64::from(days) * MICROS_PER_DAY).checked_add(micros).filter(|&micros| is_finite_timestamp(micros))
}

/// A timestamp's day and its microseconds since midnight.
#[inline]
pub fn split_timestamp(micros: i64) -> (i32, i64) {
    if !is_finite_timestamp(micros) {
        return (micros.signum() as i32 * DATE_INFINITY, 0);
    }
    (micros.div_euclid(MICROS_PER_DAY) as i32, micros.rem_euclid(MICROS_PER_DAY))
}

/// Moves by whole months, stopping at the end of a month that is too short.
pub fn add_months(days: i32, months: i64) -> Option<i32> {
    let start = Civil::from_days(days);
    let total = (i64::from(start.year) * 12 + i64::from(start.month) - 1).checked_add(months)?;
    let (year, month) = (i32::try_from(total.div_euclid(12)).ok()?, total.rem_euclid(12) as u32 + 1);
    finite_date(Civil { year, month, day: start.day.min(days_in_month(year, month)) }.to_days())
}

/// Sunday is 0.
#[inline]
pub fn weekday(days: i32) -> u32 {
    // Counting from the least day, a Tuesday, keeps the arithmetic unsigned and in 32 bits.
    (days.abs_diff(i32::MIN) % 7 + 2) % 7
}

/// Monday is 1 and Sunday is 7.
#[inline]
pub fn iso_weekday(days: i32) -> u32 {
    (weekday(days) + 6) % 7 + 1
}

/// January 1 is 1.
#[inline]
pub fn day_of_year(days: i32) -> u32 {
    Civil::from_days(days).day_of_year()
}

/// The ISO 8601 year and week: a week belongs to the year that holds its Thursday.
#[inline]
pub fn iso_year_and_week(days: i32) -> (i32, u32) {
    let thursday = Civil::from_days(days.saturating_add(4 - iso_weekday(days) as i32));
    (thursday.year, (thursday.day_of_year() - 1) / 7 + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_follow_one_another() {
        assert_eq!(Civil::from_days(0), Civil { year: 1970, month: 1, day: 1 });
        for days in (-800_000..200_000).chain(i32::MAX - 999..i32::MAX).chain(i32::MIN..i32::MIN + 999) {
            let today = Civil::from_days(days);
            let tomorrow = match today {
                Civil { year, month, day } if day < days_in_month(year, month) => {
                    Civil { day: day + 1, ..today }
                }
                Civil { year, month: 12, .. } => Civil { year: year + 1, month: 1, day: 1 },
                Civil { year, month, .. } => Civil { year, month: month + 1, day: 1 },
            };
            assert_eq!(Civil::from_days(days + 1), tomorrow);
            assert_eq!(today.to_days(), i64::from(days));
            assert_eq!(i64::from(weekday(days)), (i64::from(days) + 4).rem_euclid(7));
            let new_year = Civil { month: 1, day: 1, ..today }.to_days();
            assert_eq!(i64::from(day_of_year(days)), i64::from(days) - new_year + 1);
        }
    }
}
