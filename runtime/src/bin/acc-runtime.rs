//! This is the runtime's program. Each generation holds one version of it, which the launcher starts.

#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: acc_platform::allocator::Allocator = acc_platform::allocator::Allocator;

#[expect(unsafe_code, reason = "SQLite is configured for the whole process")]
fn main() -> std::process::ExitCode {
    // SAFETY: There is no other thread yet.
    unsafe { acc_core::configure_store_memory() };
    acc::main()
}
