//! Fast paths for text that is all ASCII, as most is.

use dunlin_vector::{Pool, Strings, View};
use wide::{i8x16, u8x16};

/// Like `<[u8]>::is_ascii`, with overlapping loads in place of a loop over the last bytes.
#[inline]
pub fn is_ascii(bytes: &[u8]) -> bool {
    if let Some(&last) = bytes.last_chunk::<16>() {
        let all =
            bytes.as_chunks::<16>().0.iter().fold(u8x16::from(last), |all, &chunk| all | u8x16::from(chunk));
        all.to_bitmask() == 0
    } else if let Some((&first, &last)) = bytes.first_chunk::<8>().zip(bytes.last_chunk::<8>()) {
        (u64::from_ne_bytes(first) | u64::from_ne_bytes(last)) & u64::from_ne_bytes([0x80; 8]) == 0
    } else {
        bytes.iter().fold(0, |all, byte| all | byte) < 0x80
    }
}

/// The strings with their ASCII letters in upper or lower case, over one buffer, and whether all is ASCII.
#[inline(never)]
pub fn change_ascii_case(strings: &Strings, to_upper: bool) -> (Strings, bool) {
    /// The bytes of a view that hold text: in a long one, and in an inline one.
    const TEXT_BYTES: [u128; 2] = [(u32::MAX as u128) << 32, u128::MAX << 32];
    let first = if to_upper { b'a' } else { b'A' };
    let compact = strings.compacted(&Pool::unlimited()).expect("the pool has no limit");
    let mut seen = i8x16::ZERO;
    let convert_view = |view: &View| {
        let (bytes, mask): (i8x16, i8x16) =
            (bytemuck::cast(*view), bytemuck::cast(TEXT_BYTES[usize::from(view.is_inline())]));
        seen |= bytes & mask;
        let is_letter =
            bytes.simd_gt(i8x16::splat(first as i8 - 1)) & bytes.simd_lt(i8x16::splat(first as i8 + 26));
        bytemuck::cast(bytes ^ (is_letter & mask & i8x16::splat(0x20)))
    };
    let views: Vec<View> = compact.views.iter().map(convert_view).collect();
    let heap = compact.buffers.first().map_or(&[][..], |heap| heap);
    let convert = |&byte: &u8| if byte.wrapping_sub(first) < 26 { byte ^ 0x20 } else { byte };
    (Strings::new(views, [heap.iter().map(convert).collect()]), seen.to_bitmask() == 0 && is_ascii(heap))
}

/// Characters `start..end` of each string, or `None` unless they are ASCII up to there and `end` is at most 8.
#[inline(never)]
pub fn slice_ascii_start(strings: &Strings, start: u32, end: u32) -> Option<Strings> {
    let wanted = u64::MAX.checked_shr(64 - 8 * (start < end && end <= 8).then_some(end)?)?;
    let mut seen = 0;
    let slice = |view: &View| {
        // The first four bytes are in every view, so taking no more leaves the buffers out of the cache.
        let bytes = if end <= 4 || view.is_inline() {
            &bytemuck::bytes_of(view)[4..]
        } else {
            view.bytes(&strings.buffers)
        };
        let head = u64::from_le_bytes(*bytes.first_chunk().expect("both have twelve bytes")) & wanted;
        seen |= head;
        let (kept, len) = (head >> (8 * start), view.len.min(end).saturating_sub(start));
        bytemuck::cast([u64::from(len) | kept << 32, kept >> 32])
    };
    let views: Vec<View> = strings.views.iter().map(slice).collect();
    (seen & u64::from_ne_bytes([0x80; 8]) == 0).then(|| Strings::new(views, []))
}
