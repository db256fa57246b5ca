//! Replaces the toolchain's `memcmp`, which goes byte by byte. Every comparison of two slices of bytes calls it.

/// # Safety
/// Both pointers must be readable for `len` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, len: usize) -> i32 {
    const WORD: usize = size_of::<u64>();
    let mut at = 0;
    // SAFETY: every read is of a word that ends within `len`, or of a byte before it.
    unsafe {
        while len - at >= WORD {
            let word = |bytes: *const u8| bytes.add(at).cast::<u64>().read_unaligned();
            let difference = word(left) ^ word(right);
            if difference != 0 {
                at += difference.trailing_zeros() as usize / 8;
                break;
            }
            if at + WORD == len {
                return 0;
            }
            // The last word overlaps the one before it.
            at = (at + WORD).min(len - WORD);
        }
        while at < len {
            let difference = i32::from(*left.add(at)) - i32::from(*right.add(at));
            if difference != 0 {
                return difference;
            }
            at += 1;
        }
    }
    0
}
