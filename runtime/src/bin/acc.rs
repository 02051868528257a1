//! The launcher, installed under five names. It runs before every hook, so it links nothing but
//! `acc_launcher`, and does without the 17 system calls with which Rust would start a `main`.
#![no_main]

#[path = "../product.rs"]
mod product;

use std::ffi::{c_char, c_int};

#[expect(unsafe_code, reason = "it is the C library's entry point")]
#[unsafe(no_mangle)]
extern "C" fn main(count: c_int, words: *const *const c_char) -> c_int {
    // SAFETY: The C library passes `count` pointers to C strings.
    product::launch(unsafe { acc_launcher::arguments_of_main(count, words) }).into()
}
