//! Numbers as files spell them: with a decimal point or comma, and marks between thousands.
//!
//! The `quick_` readers take the commonest spellings eight digits at a time. What they decline goes to
//! `Number::read`, which rewrites any spelling as the plain one that SQL's own parsers read.

use std::ops::Range;

use dunlin_expr::text::{leading_digits, parse_decimal, parse_double, parse_plain_integer};

/// Whole numbers of this many digits are all exact as doubles.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
/// Marks between thousands that cannot be taken for a decimal separator.
const GROUP_MARKS: [&str; 4] = ["\u{a0}", "\u{202f}", "'", "\u{2019}"];
const TYPOGRAPHIC_MINUS: &str = "\u{2212}";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NumberStyle {
    pub decimal: u8,
    pub thousands: Thousands,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Thousands {
    None,
    /// Whichever of point and comma is not the decimal separator, or one of `GROUP_MARKS`.
    Usual,
    Mark(u8),
}

impl NumberStyle {
    fn after_group_mark(self, text: &[u8]) -> Option<&[u8]> {
        match self.thousands {
            Thousands::None => None,
            Thousands::Mark(mark) => text.strip_prefix(&[mark]),
            Thousands::Usual => match text {
                [mark @ (b'.' | b','), rest @ ..] => (*mark != self.decimal).then_some(rest),
                _ => GROUP_MARKS.iter().find_map(|mark| text.strip_prefix(mark.as_bytes())),
            },
        }
    }
}

/// A number in its plain spelling, and what the file's spelling showed.
pub struct Number<'a> {
    pub plain: &'a [u8],
    /// The digits before the decimal separator.
    whole: &'a [u8],
    pub grouped: bool,
    /// It has a decimal separator or an exponent, or is NaN or infinite.
    pub fractional: bool,
    pub plus_sign: bool,
}

impl<'a> Number<'a> {
    pub fn read(text: &[u8], style: NumberStyle, plain: &'a mut Vec<u8>) -> Option<Self> {
        plain.clear();
        let plus_sign = text.first() == Some(&b'+');
        let mut rest = &text[usize::from(plus_sign)..];
        if let Some(after) =
            text.strip_prefix(b"-").or_else(|| text.strip_prefix(TYPOGRAPHIC_MINUS.as_bytes()))
        {
            plain.push(b'-');
            rest = after;
        }
        let sign = plain.len();
        if ["nan", "inf", "infinity"].iter().any(|word| rest.eq_ignore_ascii_case(word.as_bytes())) {
            plain.extend_from_slice(rest);
            return Some(Self { plain, whole: &[], grouped: false, fractional: true, plus_sign });
        }
        let mut grouped = false;
        let leading = copy_digits(&mut rest, plain);
        if (1..=3).contains(&leading) && plain[sign] != b'0' {
            while let Some(after) = style.after_group_mark(rest) {
                (rest, grouped) = (after, true);
                (copy_digits(&mut rest, plain) == 3).then_some(())?;
            }
        }
        let whole = sign..plain.len();
        let mut fraction = 0;
        if let Some(after) = rest.strip_prefix(&[style.decimal]) {
            rest = after;
            plain.push(b'.');
            fraction = copy_digits(&mut rest, plain);
        }
        if let [b'e' | b'E', after @ ..] = rest {
            let signed = usize::from(matches!(after, [b'+' | b'-', ..]));
            plain.extend_from_slice(&rest[..1 + signed]);
            rest = &after[signed..];
            (copy_digits(&mut rest, plain) > 0).then_some(())?;
        }
        let fractional = plain.len() > whole.end;
        (rest.is_empty() && leading + fraction > 0).then(|| Self {
            plain,
            whole: &plain[whole],
            grouped,
            fractional,
            plus_sign,
        })
    }

    /// Leading zeros mark a code, such as a postcode, which a number would spoil.
    pub fn is_code(&self) -> bool {
        matches!(self.whole, [b'0', _, ..])
    }

    /// The value, if the spelling is that of an integer and not of a code or a telephone number.
    pub fn exact_integer(&self) -> Option<i128> {
        if self.fractional || self.plus_sign || self.is_code() {
            return None;
        }
        let digits = || std::str::from_utf8(self.plain).ok();
        parse_plain_integer(self.plain).map(i128::from).or_else(|| digits()?.parse().ok())
    }

    /// The value times `10^scale`, if that is whole.
    pub fn scaled(&self, scale: u8) -> Option<i128> {
        let mut parts = self.plain.splitn(2, |byte| byte.eq_ignore_ascii_case(&b'e'));
        let (digits, exponent) = (parts.next()?, parts.next().map_or(Some(0), parse_plain_integer)?);
        let places = digits.iter().position(|&byte| byte == b'.').map_or(0, |point| digits.len() - point - 1);
        let dropped =
            (places as i64 - i64::from(scale)).saturating_sub(exponent).clamp(0, digits.len() as i64);
        let mut dropped = digits.iter().rev().filter(|byte| byte.is_ascii_digit()).take(dropped as usize);
        parse_decimal(self.plain, scale).filter(|_| dropped.all(|&digit| digit == b'0'))
    }

    /// The value, if a double keeps every digit before the decimal separator.
    pub fn exact_double(&self) -> Option<f64> {
        let value = parse_double(self.plain).filter(|_| !self.is_code())?;
        let overflowed = value.is_infinite() && self.plain.last().is_some_and(u8::is_ascii_digit);
        let prints_back = || {
            let whole = value.abs().trunc();
            [format!("{whole}"), format!("{whole:.0}")].iter().any(|text| text.as_bytes() == self.whole)
        };
        (!overflowed && (self.whole.len() <= EXACT_DIGITS || prints_back())).then_some(value)
    }
}

fn copy_digits(text: &mut &[u8], out: &mut Vec<u8>) -> usize {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    out.extend_from_slice(digits);
    *text = rest;
    digits.len()
}

/// How many digits, up to eight, start at `text[at]`, and their value. Declines near the text's end.
#[inline(always)]
fn digit_run(text: &[u8], at: usize) -> Option<(usize, u64)> {
    Some(leading_digits(*text.get(at..)?.first_chunk()?))
}

/// The sign, digit count and value of a field's first digits, at most 16, unless a zero pads them.
#[inline(always)]
fn whole_part(text: &[u8], start: usize) -> Option<(bool, usize, u64)> {
    let negative = *text.get(start)? == b'-';
    let at = start + usize::from(negative);
    let (mut count, mut value) = digit_run(text, at)?;
    if count == 8 {
        let (more, low) = digit_run(text, at + 8)?;
        (count, value) = (8 + more, value * POWERS_OF_TEN[more] + low);
    }
    ((count == 1) | ((count > 1) & (text[at] != b'0'))).then_some((negative, count, value))
}

#[inline(always)]
pub fn quick_integer(text: &[u8], field: Range<usize>) -> Option<i64> {
    let (negative, count, value) = whole_part(text, field.start)?;
    let value = if negative { -(value as i64) } else { value as i64 };
    if field.start + usize::from(negative) + count == field.end {
        return Some(value);
    }
    // Keys often have all the digits of a BIGINT.
    (count == 16).then(|| parse_plain_integer(&text[field]))?
}

#[inline(always)]
pub fn quick_double(text: &[u8], field: Range<usize>, decimal: u8) -> Option<f64> {
    let (negative, count, mut digits) = whole_part(text, field.start)?;
    let (mut end, mut places) = (field.start + usize::from(negative) + count, 0);
    if end < field.end && text[end] == decimal {
        let fraction;
        (places, fraction) = digit_run(text, end + 1)?;
        digits = digits.wrapping_mul(POWERS_OF_TEN[places]).wrapping_add(fraction);
        end += 1 + places;
    }
    if end == field.end && count + places <= EXACT_DIGITS {
        // Both operands are exact, so the quotient is correctly rounded.
        let value = digits as i64 as f64 / POWERS_OF_TEN[places] as i64 as f64;
        return Some(if negative { -value } else { value });
    }
    // Programs print all 17 digits of a double.
    let is_long_fraction = places > 0 && decimal == b'.' && count <= EXACT_DIGITS;
    (is_long_fraction && text.get(end..field.end)?.iter().all(u8::is_ascii_digit))
        .then(|| parse_double(&text[field]))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quick_readers_accept_nothing_that_the_general_one_reads_otherwise() {
        let mut random = fastrand::Rng::with_seed(1);
        let style = NumberStyle { decimal: b'.', thousands: Thousands::None };
        let (mut plain, mut accepted) = (Vec::new(), 0);
        for _ in 0..50_000 {
            let length = random.usize(0..22);
            let mut text: Vec<u8> =
                (0..length).map(|_| *random.choice(b"00123456789987654321.-:/\xB5").unwrap()).collect();
            text.extend_from_slice(b",1234567890123456");
            let number = Number::read(&text[..length], style, &mut plain);
            if let Some(value) = quick_integer(&text, 0..length) {
                assert_eq!(number.as_ref().and_then(Number::exact_integer), Some(value.into()));
                accepted += 1;
            }
            if let Some(value) = quick_double(&text, 0..length, b'.') {
                assert_eq!(
                    number.and_then(|number| number.exact_double()).map(f64::to_bits),
                    Some(value.to_bits())
                );
            }
        }
        assert!(accepted > 5_000);
    }
}
