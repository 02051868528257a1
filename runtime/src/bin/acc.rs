//! This is the launcher, which is installed under each of the five names in `product.rs`. It runs
//! before every hook, so it must start fast. It links nothing but `acc_launcher`, and defines C's
//! `main` itself, which saves the 17 system calls that Rust makes before an ordinary `main`.
#![no_main]

#[path = "../product.rs"]
mod product;

use std::ffi::{c_char, c_int};

#[expect(unsafe_code, reason = "the C library calls this `main`")]
#[unsafe(no_mangle)]
extern "C" fn main(count: c_int, words: *const *const c_char) -> c_int {
    // SAFETY: The C library passes `count` pointers to C strings.
    product::launch(unsafe { acc_launcher::arguments_of_main(count, words) }).into()
}
