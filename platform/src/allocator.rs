//! An allocator for programs that are built with musl.
//!
//! musl's own gives small pieces of memory back to the kernel as soon as they are free, and then asks
//! for them again. That costs a short process a hundred system calls, and a long one much more.
#![expect(unsafe_code, reason = "an allocator hands out raw memory")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dlmalloc::Dlmalloc;

/// From this size on the C library is better, because it grows a block without copying it.
const LARGE_BYTES: usize = 1 << 20;

/// Takes small blocks from dlmalloc, and large ones from the C library.
#[derive(Debug)]
pub struct Allocator;

fn is_large(size: usize) -> bool {
    size >= LARGE_BYTES
}

fn small() -> MutexGuard<'static, Dlmalloc> {
    static SMALL: Mutex<Dlmalloc> = Mutex::new(Dlmalloc::new());
    SMALL.lock().unwrap_or_else(PoisonError::into_inner)
}

// SAFETY: A block's size decides which allocator it belongs to, and callers always pass its true size.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller's promises are passed on, here and in the next two methods.
        unsafe {
            if is_large(layout.size()) {
                return System.alloc(layout);
            }
            small().malloc(layout.size(), layout.align())
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: See `alloc`.
        unsafe {
            if is_large(layout.size()) {
                return System.alloc_zeroed(layout);
            }
            small().calloc(layout.size(), layout.align())
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: See `alloc`.
        unsafe {
            if is_large(layout.size()) {
                return System.dealloc(block, layout);
            }
            small().free(block, layout.size(), layout.align());
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: The caller promises that `size` is valid with this alignment. A block that changes
        // its allocator is copied, and no further than the smaller of the two reaches.
        unsafe {
            match (is_large(layout.size()), is_large(size)) {
                (true, true) => System.realloc(block, layout, size),
                (false, false) => small().realloc(block, layout.size(), layout.align(), size),
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        ptr::copy_nonoverlapping(block, moved, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[global_allocator]
    static ALLOCATOR: Allocator = Allocator;

    #[test]
    fn a_block_keeps_its_content_as_it_grows_large_and_shrinks_again() {
        let content = b"0123456789".repeat(LARGE_BYTES / 4);
        let mut block = Vec::new();
        for piece in content.chunks(1000) {
            block.extend_from_slice(piece);
        }
        assert!(block == content);
        block.truncate(100);
        block.shrink_to_fit();
        assert_eq!(block, content[..100]);
    }
}
