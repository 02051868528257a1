//! Checks that any command gives only absolute paths, in bounded time and memory.
#![no_main]

libfuzzer_sys::fuzz_target!(|command: &str| {
    // Globs are matched against the disk, so they are kept from leaving the empty directory.
    let command = if command.contains(['*', '?', '[']) {
        command.replace('/', "%").replace("..", "%")
    } else {
        command.to_owned()
    };
    let directory = acc_fuzz::nowhere();
    for change in acc_shell::predict(&command, directory, Some(directory)).changes {
        let path = change.path();
        assert!(path.is_absolute(), "{}", path.display());
    }
});
