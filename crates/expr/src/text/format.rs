//! Timestamps in a layout given by `%` specifiers, as in `strftime` and `strptime`.

use super::number::{write_integer, write_padded};
use super::temporal::{Cursor, ParsedTimestamp, write_offset, write_timestamp};
use crate::calendar::{self, Civil, MICROS_PER_SECOND, MONTH_NAMES, WEEKDAY_NAMES};

enum Item {
    Literal(u8),
    Field { specifier: u8, padded: bool },
}

/// A layout such as `%d/%m/%Y`, checked once and used for many values.
pub struct TimestampFormat(Vec<Item>);

impl TimestampFormat {
    /// Fails with the specifier that is not known.
    pub fn new(layout: &str) -> Result<TimestampFormat, String> {
        let mut items = Vec::new();
        let mut cursor = Cursor(layout.as_bytes());
        while let [byte, rest @ ..] = cursor.0 {
            cursor.0 = rest;
            if *byte != b'%' || cursor.eat(b'%') {
                items.push(Item::Literal(*byte));
                continue;
            }
            let padded = !cursor.eat(b'-');
            match cursor.0.first() {
                Some(b'c') => items.extend(Self::new("%Y-%m-%d %H:%M:%S")?.0),
                Some(b'x' | b'F') => items.extend(Self::new("%Y-%m-%d")?.0),
                Some(b'X' | b'T') => items.extend(Self::new("%H:%M:%S")?.0),
                Some(&specifier) if b"aAwudbhBmyYGHIpMSfgnzZjUWV".contains(&specifier) => {
                    items.push(Item::Field { specifier, padded });
                }
                _ => {
                    return Err(layout[layout.len() - rest.len() - 1..]
                        .chars()
                        .take(3 - usize::from(padded))
                        .collect());
                }
            }
            cursor.0 = &cursor.0[1..];
        }
        Ok(TimestampFormat(items))
    }

    /// `zone` is what `%Z` prints, and `offset`, in microseconds, what `%z` does.
    pub fn write(&self, out: &mut Vec<u8>, micros: i64, zone: &str, offset: i64) {
        if !calendar::is_finite_timestamp(micros) {
            return write_timestamp(out, micros);
        }
        let (days, time) = calendar::split_timestamp(micros);
        let Civil { year, month, day } = Civil::from_days(days);
        let (seconds, fraction) = ((time / MICROS_PER_SECOND) as u32, (time % MICROS_PER_SECOND) as u32);
        let (weekday, iso_weekday) = (calendar::weekday(days), calendar::iso_weekday(days));
        for item in &self.0 {
            let (specifier, padded) = match *item {
                Item::Literal(byte) => {
                    out.push(byte);
                    continue;
                }
                Item::Field { specifier, padded } => (specifier, padded),
            };
            let mut digits =
                |value: u32, width| write_padded(out, value.into(), if padded { width } else { 1 });
            match specifier {
                b'w' => digits(weekday, 1),
                b'u' => digits(iso_weekday, 1),
                b'd' => digits(day, 2),
                b'm' => digits(month, 2),
                b'y' => digits(year.unsigned_abs() % 100, 2),
                b'Y' if year >= 0 => digits(year as u32, 4),
                b'Y' => write_integer(out, year.into()),
                b'G' => digits(calendar::iso_year_and_week(days).0.unsigned_abs(), 4),
                b'V' => digits(calendar::iso_year_and_week(days).1, 2),
                b'H' => digits(seconds / 3600, 2),
                b'I' => digits((seconds / 3600 + 11) % 12 + 1, 2),
                b'M' => digits(seconds / 60 % 60, 2),
                b'S' => digits(seconds % 60, 2),
                b'g' => digits(fraction / 1000, 3),
                b'f' => digits(fraction, 6),
                b'n' => digits(fraction * 1000, 9),
                b'j' => digits(calendar::day_of_year(days), 3),
                b'U' => digits((calendar::day_of_year(days) + 6 - weekday) / 7, 2),
                b'W' => digits((calendar::day_of_year(days) + 7 - iso_weekday) / 7, 2),
                b'z' => write_offset(out, offset),
                _ => super::append(
                    out,
                    match specifier {
                        b'a' => &WEEKDAY_NAMES[weekday as usize][..3],
                        b'A' => WEEKDAY_NAMES[weekday as usize],
                        b'b' | b'h' => &MONTH_NAMES[month as usize - 1][..3],
                        b'B' => MONTH_NAMES[month as usize - 1],
                        b'p' => ["AM", "PM"][usize::from(seconds >= 12 * 3600)],

                        _ => zone,
                    }
                    .as_bytes(),
                ),
            }
        }
    }

    /// Whether the layout has `%z` or `%Z`, and so names an instant.
    pub fn has_zone(&self) -> bool {
        self.0.iter().any(|item| matches!(item, Item::Field { specifier: b'z' | b'Z', .. }))
    }

    /// Reads all of `text`. Fields that the layout lacks are those of 1900-01-01 00:00:00.
    pub fn parse(&self, text: &[u8]) -> Option<ParsedTimestamp> {
        let mut cursor = Cursor(text.trim_ascii());
        let (mut year, mut month, mut day, mut hour, mut minute, mut second, mut micros) =
            (1900, 1, 1, 0, 0, 0, 0);
        let (mut afternoon, mut day_of_year, mut week, mut weekday, mut offset_seconds) =
            (None, None, None, None, None);
        let mut zone = None;
        for item in &self.0 {
            let specifier = match *item {
                Item::Literal(byte) if byte.is_ascii_whitespace() => {
                    cursor.skip_spaces();
                    continue;
                }
                Item::Literal(byte) => {
                    cursor.eat(byte).then_some(())?;
                    continue;
                }
                Item::Field { specifier, .. } => specifier,
            };
            let mut name_among = |names: &[&str], abbreviated: bool| {
                names.iter().position(|name| cursor.eat_word(if abbreviated { &name[..3] } else { name }))
            };
            match specifier {
                b'a' | b'A' => weekday = Some(name_among(&WEEKDAY_NAMES, specifier == b'a')? as i64),
                b'b' | b'h' | b'B' => month = name_among(&MONTH_NAMES, specifier != b'B')? as i64 + 1,
                b'p' => afternoon = Some(name_among(&["AM", "PM"], false)? as i64),
                b'w' | b'u' => weekday = Some(cursor.number(1).filter(|&weekday| weekday <= 7)? % 7),
                b'd' => day = cursor.number(2)?,
                b'm' => month = cursor.number(2)?,
                b'y' => year = (cursor.number(2)? + 31) % 100 + 1969,
                b'Y' | b'G' => year = cursor.number(4)?,
                b'H' => hour = cursor.number(2).filter(|&hour| hour < 24)?,
                b'I' => hour = cursor.number(2).filter(|hour| (1..=12).contains(hour))?,
                b'M' => minute = cursor.number(2).filter(|&minute| minute < 60)?,
                b'S' => second = cursor.number(2).filter(|&second| second < 60)?,
                b'f' | b'g' | b'n' => {
                    micros = cursor.0.first()?.is_ascii_digit().then(|| cursor.millionths())?
                }
                b'j' => day_of_year = Some(cursor.number(3).filter(|day| (1..=366).contains(day))?),
                b'U' | b'W' | b'V' => week = Some((specifier, cursor.number(2).filter(|&week| week <= 53)?)),
                b'Z' if cursor.0.first()?.is_ascii_alphabetic() => {
                    zone =
                        Some(cursor.take_while(|byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(byte)))
                }
                _ => offset_seconds = Some(cursor.offset()?),
            }
        }
        if let Some(afternoon) = afternoon {
            hour = (hour <= 12).then_some(hour % 12 + 12 * afternoon)?;
        }
        let mut days = calendar::make_date(year, month, day)?;
        let new_year = calendar::make_date(year, 1, 1)?;
        if let Some(day_of_year) = day_of_year {
            days = new_year + day_of_year as i32 - 1;
        } else if let (Some((kind, week)), (1, 1)) = (week, (month, day)) {
            // Week 1 holds January 4 in ISO 8601, and otherwise January 7.
            let (anchor, first_weekday) =
                (new_year + if kind == b'V' { 3 } else { 6 }, i64::from(kind != b'U'));
            let into_week = |weekday: i64| ((weekday + 7 - first_weekday) % 7) as i32;
            let week_one = anchor - into_week(calendar::weekday(anchor).into());
            days = week_one + (week as i32 - 1) * 7 + weekday.map_or(0, into_week);
        }
        let local_micros = calendar::make_timestamp(
            days,
            ((hour * 60 + minute) * 60 + second) * MICROS_PER_SECOND + micros,
        )?;
        let parsed = cursor.0.is_empty().then_some(ParsedTimestamp { local_micros, offset_seconds })?;
        match zone.filter(|name| !matches!(*name, b"UTC" | b"Z")) {
            Some(name) => parsed.in_zone(std::str::from_utf8(name).ok()?),
            None => Some(ParsedTimestamp { offset_seconds: offset_seconds.or(zone.map(|_| 0)), ..parsed }),
        }
    }
}
