//! Any command gives absolute targets, in bounded time and memory.
#![no_main]

libfuzzer_sys::fuzz_target!(|command: &str| {
    // Globs are matched against the disk, so they are kept from leaving the empty directory.
    let command = if command.contains(['*', '?', '[']) {
        command.replace('/', "%").replace("..", "%")
    } else {
        command.to_owned()
    };
    let directory = acc_fuzz::nowhere();
    acc_fuzz::assert_absolute(&acc_core::shell::writes(
        &command,
        directory,
        Some(directory),
    ));
});
