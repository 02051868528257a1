//! `ACC_LOG=debug` makes any command or hook explain itself on standard error.
//!
//! Log lines name files and ids, and say what `acc` chose to do. They never hold a prompt, a message's
//! text, a file's contents or a secret. Libraries make no such promise, so their lines are dropped.

use acc_core::id::SessionToken;
use acc_core::text;
use log::{Level, Log, Metadata, Record};

use crate::printer::Printer;

pub(crate) fn start() {
    let Ok(level) = std::env::var("ACC_LOG") else {
        return;
    };
    if let Ok(level) = level.parse()
        && log::set_logger(&Logger).is_ok()
    {
        log::set_max_level(level);
    }
}

struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let module = metadata.target();
        let is_ours = module.starts_with("acc::") || module.starts_with("acc_");
        is_ours && metadata.level() <= Level::Debug
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let line = format!("debug: {}: {}", record.target(), record.args());
            Printer::note(&SessionToken::redact(&text::one_line(&line)));
        }
    }

    fn flush(&self) {}
}
