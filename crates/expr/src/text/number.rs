//! Booleans, integers, decimals and floating-point numbers as text.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::io::Write;

use super::append;

/// `POWERS_OF_TEN[n]` is 10 to the `n`, for every scale that a DECIMAL can have.
pub const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// The most digits that always fit in a `u64`.
const SHORT_DIGITS: usize = 19;
/// The digits that fill a word.
const WORD_DIGITS: usize = 8;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

pub fn parse_boolean(text: &[u8]) -> Option<bool> {
    let is_any = |words: [&str; 5]| words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    if is_any(["true", "t", "yes", "y", "1"]) {
        Some(true)
    } else {
        is_any(["false", "f", "no", "n", "0"]).then_some(false)
    }
}

#[inline]
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// How many digits start `bytes`, and their value.
#[inline(always)]
pub fn leading_digits(bytes: [u8; WORD_DIGITS]) -> (usize, u64) {
    const ONES: u64 = u64::MAX / 0xFF;
    let digits = u64::from_le_bytes(bytes) ^ ZEROS;
    let others = (digits.wrapping_add(ONES * (0x80 - 10)) | digits) & (ONES * 0x80);
    let count = others.trailing_zeros() / 8;
    // Pushes out what follows the digits, then adds neighbours pairwise: tens, hundreds, ten thousands.
    let digits = digits.unbounded_shl(64 - 8 * count);
    let pairs = (digits.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_FFFF_0000_FFFF;
    (count as usize, fours.wrapping_mul(1 + (10_000 << 32)) >> 32)
}

/// Appends the digits that start `text` to those of `value`, wrapping if need be, and gives the rest of the text.
#[inline(always)]
fn take_digits(mut value: u64, mut text: &[u8]) -> (u64, &[u8]) {
    while let Some(&word) = text.first_chunk() {
        let (count, digits) = leading_digits(word);
        (value, text) =
            (value.wrapping_mul(POWERS_OF_TEN[count] as u64).wrapping_add(digits), &text[count..]);
        if count < WORD_DIGITS {
            return (value, text);
        }
    }
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        (value, text) = (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), rest);
    }
    (value, text)
}

/// Reads an optional sign and digits, and nothing else.
pub fn parse_plain_integer(text: &[u8]) -> Option<i64> {
    let (negative, digits) = split_sign(text);
    match take_digits(0, digits) {
        _ if digits.is_empty() || digits.len() > SHORT_DIGITS => std::str::from_utf8(text).ok()?.parse().ok(),
        (value, []) if negative => 0_i64.checked_sub_unsigned(value),
        (value, []) => value.try_into().ok(),
        _ => None,
    }
}

/// Reads an integer as a cast does: spaces, `1_000`, `0x1F`, `0b11` and exponents pass, and a fraction is rounded.
pub fn parse_integer(text: &[u8]) -> Option<i128> {
    let in_radix = |digits: &[u8], radix| {
        let digits = without_separators(digits, u8::is_ascii_hexdigit)?;
        i128::from_str_radix(digits.starts_with(|c: char| c.is_ascii_hexdigit()).then_some(&digits)?, radix)
            .ok()
    };
    match text.trim_ascii() {
        [b'0', b'x' | b'X', digits @ ..] => in_radix(digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => in_radix(digits, 2),
        text => parse_decimal(text, 0),
    }
}

/// Drops underscores, each of which must stand between two digits.
fn without_separators(text: &[u8], is_digit: fn(&u8) -> bool) -> Option<Cow<'_, str>> {
    let misplaced =
        |at: usize| at == 0 || !is_digit(&text[at - 1]) || !text.get(at + 1).is_some_and(is_digit);
    if memchr::memchr_iter(b'_', text).any(misplaced) {
        return None;
    }
    let text = std::str::from_utf8(text).ok()?;
    Some(if text.contains('_') { text.replace('_', "").into() } else { text.into() })
}

/// The sign, the digits without their point and the number of digits after it, of a short number with no exponent.
#[inline(always)]
fn parse_short(text: &[u8]) -> Option<(bool, u64, usize)> {
    let (negative, digits) = split_sign(text);
    let (whole, rest) = take_digits(0, digits);
    let ((value, end), places) = match rest {
        [b'.', fraction @ ..] => (take_digits(whole, fraction), fraction.len()),
        _ => ((whole, rest), 0),
    };
    let count = digits.len() - rest.len() + places;
    (end.is_empty() && (1..=SHORT_DIGITS).contains(&count)).then_some((negative, value, places))
}

/// Reads a number as a count of units of 10 to the `-scale`, rounding half away from zero.
/// The caller checks its precision.
pub fn parse_decimal(text: &[u8], scale: u8) -> Option<i128> {
    let scale = usize::from(scale);
    let Some((negative, digits, given)) = parse_short(text).filter(|short| scale <= short.2 + SHORT_DIGITS)
    else {
        return parse_any_decimal(text, scale);
    };
    let factor = POWERS_OF_TEN[scale.abs_diff(given)] as u64;
    let magnitude = match given.cmp(&scale) {
        Ordering::Equal => digits.into(),
        Ordering::Greater => (digits / factor + u64::from(digits % factor >= factor / 2)).into(),
        // A wider product is a library call in wasm.
        Ordering::Less if text.len() + scale - given <= SHORT_DIGITS => (digits * factor).into(),
        Ordering::Less => i128::from(digits) * i128::from(factor),
    };
    Some(if negative { -magnitude } else { magnitude })
}

fn parse_any_decimal(text: &[u8], scale: usize) -> Option<i128> {
    let (negative, text) = split_sign(text.trim_ascii());
    let text = without_separators(text, u8::is_ascii_digit)?;
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = whole.bytes().chain(fraction.bytes());
    let count = whole.len() + fraction.len();
    if count == 0 || !digits.clone().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let kept = (whole.len() + scale) as i64 + i64::from(exponent.parse::<i32>().ok()?);
    let mut magnitude = 0u128;
    // More padding than this overflows anything but zero.
    for _ in 0..kept.min((count + POWERS_OF_TEN.len()) as i64) {
        (magnitude <= u128::MAX / 10).then_some(())?;
        magnitude = (magnitude * 10).checked_add(digits.next().map_or(0, |byte| byte - b'0').into())?;
    }
    let magnitude = magnitude.checked_add((kept >= 0 && digits.next() >= Some(b'5')).into())?;
    if negative { 0i128.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

pub fn parse_double(text: &[u8]) -> Option<f64> {
    match parse_short(text) {
        // Both operands are exact, so the quotient is correctly rounded.
        Some((negative, digits, places)) if digits < 1 << f64::MANTISSA_DIGITS && places < SHORT_DIGITS => {
            let value = digits as i64 as f64 / POWERS_OF_TEN[places] as i64 as f64;
            Some(if negative { -value } else { value })
        }
        // SAFETY: what `parse_short` accepts is ASCII.
        Some(_) => unsafe { std::str::from_utf8_unchecked(text) }.parse().ok(),
        None => parse_any_float(text),
    }
}

/// Reads a FLOAT directly, since going through a DOUBLE would round twice.
pub fn parse_float(text: &[u8]) -> Option<f32> {
    parse_any_float(text)
}

fn parse_any_float<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    let text = text.trim_ascii();
    if text.contains(&b'_') {
        return without_separators(text, u8::is_ascii_digit)?.parse().ok();
    }
    std::str::from_utf8(text).ok()?.parse().ok()
}

pub fn write_integer(out: &mut Vec<u8>, value: i128) {
    if value < 0 {
        out.push(b'-');
    }
    write_padded(out, value.unsigned_abs(), 1);
}

/// Writes at least `width` digits, with leading zeros. `width` is not 0.
#[inline]
pub fn write_padded(out: &mut Vec<u8>, value: u128, width: usize) {
    match u64::try_from(value) {
        Ok(value @ ..100) if width == 2 => {
            out.extend_from_slice(&[b'0' + value as u8 / 10, b'0' + value as u8 % 10])
        }
        Ok(value) => write_digits(out, value, width),
        Err(_) => write_wide_digits(out, value, width),
    }
}

#[inline(never)]
fn write_wide_digits(out: &mut Vec<u8>, value: u128, width: usize) {
    let unit = POWERS_OF_TEN[SHORT_DIGITS] as u128;
    write_padded(out, value / unit, width.saturating_sub(SHORT_DIGITS).max(1));
    write_digits(out, (value % unit) as u64, SHORT_DIGITS);
}

fn write_digits(out: &mut Vec<u8>, mut value: u64, mut width: usize) {
    const UNIT: u64 = POWERS_OF_TEN[WORD_DIGITS] as u64;
    if value >= UNIT || width > WORD_DIGITS {
        write_digits(out, value / UNIT, width.saturating_sub(WORD_DIGITS).max(1));
        (value, width) = (value % UNIT, WORD_DIGITS);
    }
    // Splits every lane of the word in two, three times. The products and shifts divide by 100 and by 10.
    let fours = u64::from(value as u32 / 10_000) | u64::from(value as u32 % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let pairs = hundreds | (fours - hundreds * 100) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000F_000F_000F_000F;
    let digits = tens | (pairs - tens * 10) << 8;
    let skipped = (digits.trailing_zeros() as usize / 8).min(WORD_DIGITS - width);
    out.extend_from_slice(&((digits | ZEROS) >> (8 * skipped)).to_le_bytes());
    out.truncate(out.len() - skipped);
}

/// A type with no room for whole digits prints none: `.5`.
pub fn write_decimal(out: &mut Vec<u8>, value: i128, precision: u8, scale: u8) {
    if value < 0 {
        out.push(b'-');
    }
    let (magnitude, unit) = (value.unsigned_abs(), POWERS_OF_TEN[usize::from(scale)] as u128);
    let (whole, fraction) = match (u64::try_from(magnitude), u64::try_from(unit)) {
        (Ok(magnitude), Ok(unit)) => ((magnitude / unit).into(), (magnitude % unit).into()),
        _ => (magnitude / unit, magnitude % unit),
    };
    if precision > scale || whole > 0 {
        write_padded(out, whole, 1);
    }
    if scale > 0 {
        out.push(b'.');
        write_padded(out, fraction, scale.into());
    }
}

/// Writes the shortest digits that read back as `value`.
pub fn write_double(out: &mut Vec<u8>, value: f64) {
    // In this range the fast printer lays its digits out as DuckDB does.
    if (1e-4..1e15).contains(&value.abs()) {
        return append(out, zmij::Buffer::new().format_finite(value).as_bytes());
    }
    write_shortest(out, value, &value);
}

pub fn write_float(out: &mut Vec<u8>, value: f32) {
    if (1e-3..1e7).contains(&value.abs()) {
        return append(out, zmij::Buffer::new().format_finite(value).as_bytes());
    }
    write_shortest(out, value.into(), &value);
}

fn write_shortest(out: &mut Vec<u8>, value: f64, digits: &dyn std::fmt::LowerExp) {
    if !value.is_finite() {
        // A NaN's sign depends on the processor that made it, so it is not shown.
        let word = if value.is_nan() {
            "nan"
        } else if value < 0.0 {
            "-inf"
        } else {
            "inf"
        };
        return out.extend_from_slice(word.as_bytes());
    }
    let start = out.len() + usize::from(value.is_sign_negative());
    write!(out, "{digits:e}").expect("a Vec accepts every write");
    let mark = out.iter().rposition(|&byte| byte == b'e').expect("scientific notation has an exponent");
    let exponent = parse_plain_integer(&out[mark + 1..]).expect("an exponent is an integer");
    out.truncate(mark);
    if !(-4..16).contains(&exponent) {
        out.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
        return write_padded(out, exponent.unsigned_abs().into(), 2);
    }
    if out.len() > start + 1 {
        out.remove(start + 1);
    }
    if exponent < 0 {
        out.splice(start..start, b"0.000"[..(1 - exponent) as usize].iter().copied());
    } else {
        let point = start + exponent as usize + 1;
        out.resize(out.len().max(point + 1), b'0');
        out.insert(point, b'.');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_agree_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(1);
        let edges = POWERS_OF_TEN.iter().chain(&[1 << 63, 1 << 64]).flat_map(|edge| [edge - 1, *edge, -edge]);
        let drawn: Vec<i128> = (0..50_000).map(|_| random.i128(..) >> random.u32(..128)).collect();
        for value in edges.chain(drawn) {
            let (mut out, width, text) = (Vec::new(), random.usize(1..40), value.to_string());
            write_padded(&mut out, value.unsigned_abs(), width);
            assert_eq!(out, format!("{:0width$}", value.unsigned_abs()).as_bytes());
            assert_eq!(parse_integer(text.as_bytes()), Some(value));
            assert_eq!(parse_plain_integer(text.as_bytes()), value.try_into().ok());
        }
    }

    #[test]
    fn short_numbers_read_as_they_do_the_long_way() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let mut text: Vec<u8> = (0..random.usize(..23)).map(|_| random.digit(10) as u8).collect();
            for _ in 0..random.usize(..3) {
                text.insert(random.usize(..=text.len()), *random.choice(b"....-+e:/").unwrap());
            }
            let scale = random.u8(..=38);
            assert_eq!(parse_decimal(&text, scale), parse_any_decimal(&text, scale.into()));
            assert_eq!(parse_double(&text).map(f64::to_bits), parse_any_float(&text).map(f64::to_bits));
        }
    }

    #[test]
    fn both_printers_of_floats_agree() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let value = (random.f32() - 0.5) * 10_f32.powi(random.i32(-4..9));
            let (mut fast, mut general) = (Vec::new(), Vec::new());
            write_float(&mut fast, value);
            write_shortest(&mut general, value.into(), &value);
            // They may round a last digit that is half way differently.
            assert_eq!((parse_float(&fast), fast.len()), (Some(value), general.len()));
        }
    }
}
