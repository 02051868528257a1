//! Takes the place of musl's `memcmp`, which compares one byte at a time. Sorting and looking up
//! paths is little else, since they start alike.
#![expect(unsafe_code, reason = "C passes raw memory")]

use std::ffi::c_int;

const WORD_BYTES: usize = size_of::<u64>();

/// Compares as C's function does. It must not compare slices, because that would call it again.
#[cfg_attr(not(test), unsafe(no_mangle))]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, length: usize) -> c_int {
    let mut index = 0;
    // SAFETY: The caller promises `length` bytes behind each pointer, and no read goes beyond them.
    unsafe {
        while length - index >= WORD_BYTES && word_at(left.add(index)) == word_at(right.add(index))
        {
            index += WORD_BYTES;
        }
        while index < length {
            let difference = c_int::from(*left.add(index)) - c_int::from(*right.add(index));
            if difference != 0 {
                return difference;
            }
            index += 1;
        }
    }
    0
}

unsafe fn word_at(bytes: *const u8) -> u64 {
    // SAFETY: The caller has checked that a word's bytes are there.
    u64::from_ne_bytes(unsafe { bytes.cast::<[u8; WORD_BYTES]>().read() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_difference_decides_at_every_place_and_length() {
        for place in 0..30 {
            for byte in [0, 7, 0xff] {
                let (left, mut right) = ([7; 32], [7; 32]);
                (right[place], right[place + 1]) = (byte, !byte);
                for length in 0..=32 {
                    // SAFETY: Both arrays have at least `length` bytes.
                    let result = unsafe { memcmp(left.as_ptr(), right.as_ptr(), length) };
                    assert_eq!(result.cmp(&0), left[..length].cmp(&right[..length]));
                }
            }
        }
    }
}
