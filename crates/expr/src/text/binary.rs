//! BLOBs and UUIDs as text.

const HEX_DIGITS: &[u8; 16] = b"0123456789ABCDEF";

/// The two upper-case hexadecimal digits of a byte.
pub(crate) fn hex_pair(byte: u8) -> [u8; 2] {
    [HEX_DIGITS[usize::from(byte >> 4)], HEX_DIGITS[usize::from(byte & 15)]]
}

/// Two digits for each byte.
#[inline(never)]
pub(crate) fn write_hex(out: &mut Vec<u8>, bytes: &[u8], is_lower_case: bool) {
    const ONES: u64 = u64::MAX / 0xFF;
    let to_letters = u64::from(if is_lower_case { b'a' } else { b'A' } - b'0' - 10);
    let digits = |four: [u8; 4]| {
        let four = u64::from(u32::from_le_bytes(four));
        let pairs = (four | four << 16) & 0x0000_FFFF_0000_FFFF;
        let singles = (pairs | pairs << 8) & 0x00FF_00FF_00FF_00FF;
        let values = (singles >> 4 | singles << 8) & (ONES * 0x0F);
        let is_letter = (values + ONES * 6) >> 4 & ONES;
        (values + ONES * u64::from(b'0') + is_letter * to_letters).to_le_bytes()
    };
    let (fours, rest) = bytes.as_chunks();
    fours.iter().for_each(|&four| out.extend_from_slice(&digits(four)));
    rest.iter().for_each(|&byte| out.extend_from_slice(&digits([byte; 4])[..2]));
}

pub(crate) fn parse_hex_pair(high: u8, low: u8) -> Option<u8> {
    Some((char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8)
}

/// Appends the bytes that ASCII text with `\xHH` escapes stands for.
pub fn parse_blob(mut text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    loop {
        let (byte, rest) = match text {
            [] => return Some(()),
            [b'\\', b'x', high, low, rest @ ..] => (parse_hex_pair(*high, *low)?, rest),
            [b'\\' | 128.., ..] => return None,
            [byte, rest @ ..] => (*byte, rest),
        };
        out.push(byte);
        text = rest;
    }
}

pub fn write_blob(out: &mut Vec<u8>, bytes: &[u8]) {
    for &byte in bytes {
        if matches!(byte, b' '..=b'~') && !matches!(byte, b'\\' | b'\'' | b'"') {
            out.push(byte);
        } else {
            out.extend_from_slice(b"\\x");
            out.extend_from_slice(&hex_pair(byte));
        }
    }
}

/// Reads 32 hexadecimal digits, with any dashes and optional braces. The result has its top bit flipped, so that
/// signed order is the order of the text.
pub fn parse_uuid(text: &[u8]) -> Option<i128> {
    let text = text.strip_prefix(b"{").and_then(|text| text.strip_suffix(b"}")).unwrap_or(text);
    let (mut bits, mut count) = (0i128, 0);
    for &byte in text.iter().filter(|&&byte| byte != b'-') {
        bits = bits << 4 | i128::from(char::from(byte).to_digit(16)?);
        count += 1;
    }
    (count == 32).then_some(bits ^ i128::MIN)
}

pub fn write_uuid(out: &mut Vec<u8>, uuid: i128) {
    let bytes = (uuid ^ i128::MIN).to_be_bytes();
    for group in [0..4, 4..6, 6..8, 8..10, 10..16] {
        write_hex(out, &bytes[group], true);
        out.push(b'-');
    }
    out.pop();
}
