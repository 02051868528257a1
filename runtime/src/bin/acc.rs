//! The launcher, installed under five names. It runs before every hook, so it links nothing but
//! `acc_launcher`, and does without the 17 system calls with which Rust would start a `main`.
#![no_main]

#[path = "../product.rs"]
mod product;

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

#[expect(unsafe_code, reason = "it is the C library's entry point")]
#[unsafe(no_mangle)]
extern "C" fn main(count: c_int, words: *const *const c_char) -> c_int {
    let arguments = (0..count.unsigned_abs() as usize).map(|index| {
        // SAFETY: the C library passes `count` pointers to C strings.
        let word = unsafe { CStr::from_ptr(*words.add(index)) };
        OsStr::from_bytes(word.to_bytes()).to_owned()
    });
    product::launch(arguments.collect()).into()
}
