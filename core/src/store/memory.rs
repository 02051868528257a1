//! This module makes SQLite take its memory from the program's allocator instead of the C library's.
//!
//! SQLite frees a block without saying its size, so each block starts with a header that holds it.
#![expect(unsafe_code, reason = "SQLite calls these functions with raw memory")]

use std::alloc::{self, Layout};
use std::ffi::{c_int, c_void};
use std::ptr;

use rusqlite::ffi;

/// This is also the alignment that SQLite needs.
const HEADER_BYTES: usize = 8;

/// Sets up SQLite's memory for a short process. It has no effect once a store has been opened.
///
/// # Safety
///
/// No other thread may be using SQLite.
pub unsafe fn configure_store_memory() {
    let methods = ffi::sqlite3_mem_methods {
        xMalloc: Some(allocate),
        xFree: Some(free),
        xRealloc: Some(resize),
        xSize: Some(size_of_block),
        xRoundup: Some(round_up),
        xInit: Some(start),
        xShutdown: None,
        pAppData: ptr::null_mut(),
    };
    // SAFETY: These options take these arguments, and SQLite copies the methods.
    unsafe {
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_MALLOC, &raw const methods);
        // Each connection would lay out a pool of its own, which costs a hook more than it saves.
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_LOOKASIDE, 0, 0);
    }
}

unsafe extern "C" fn allocate(size: c_int) -> *mut c_void {
    // SAFETY: The layout is never empty, and has room for the header.
    unsafe { write_header(alloc::alloc(layout(size)), size) }
}

unsafe extern "C" fn resize(block: *mut c_void, size: c_int) -> *mut c_void {
    // SAFETY: SQLite passes only blocks that it got from here, and never null.
    unsafe {
        let (start, old) = (block.byte_sub(HEADER_BYTES), layout(size_of_block(block)));
        write_header(alloc::realloc(start.cast(), old, layout(size).size()), size)
    }
}

unsafe extern "C" fn free(block: *mut c_void) {
    // SAFETY: As in `resize`.
    unsafe {
        alloc::dealloc(
            block.byte_sub(HEADER_BYTES).cast(),
            layout(size_of_block(block)),
        );
    }
}

unsafe extern "C" fn size_of_block(block: *mut c_void) -> c_int {
    // SAFETY: As in `resize`.
    unsafe { block.byte_sub(HEADER_BYTES).cast::<c_int>().read() }
}

/// SQLite refuses sizes near the largest `c_int` before it calls this.
extern "C" fn round_up(size: c_int) -> c_int {
    (size + 7) & !7
}

extern "C" fn start(_: *mut c_void) -> c_int {
    ffi::SQLITE_OK
}

/// Returns the block that follows the header at `start`, or null if the allocation has failed.
unsafe fn write_header(start: *mut u8, size: c_int) -> *mut c_void {
    let start = start.cast::<c_void>();
    if start.is_null() {
        return start;
    }
    // SAFETY: The caller has allocated `start` with the `layout` of this size.
    unsafe {
        start.cast::<c_int>().write(size);
        start.byte_add(HEADER_BYTES)
    }
}

fn layout(size: c_int) -> Layout {
    let size = HEADER_BYTES + size.unsigned_abs() as usize;
    Layout::from_size_align(size, HEADER_BYTES).expect("SQLite asks for less than 2 GiB")
}
