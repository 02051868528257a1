//! Doctor's section on other programs named `acc`.

use std::io::Read;
use std::path::Path;

use acc_adapters::programs_on_path;
use fs_err as fs;
use serde_json::json;

use super::{Finding, Section};
use crate::context::Context;
use crate::product;
use crate::setup::Home;

pub(super) fn diagnose(home: &Home, context: &Context) -> Section {
    let ours = context.layout.entry_point(product::COMMAND);
    let mut section = Section::default();
    let (mut seen, mut others) = (Vec::new(), Vec::new());
    for program in programs_on_path(product::COMMAND, &context.environment) {
        let Some(file) = fs::canonicalize(&program)
            .ok()
            .filter(|file| !seen.contains(file))
        else {
            continue;
        };
        if file != ours {
            let is_launcher = is_launcher(&file);
            let verdict = if is_launcher {
                "starts the active runtime"
            } else {
                "is not this installation's"
            };
            section.lines.push(format!(
                "another acc on PATH: {}, which {verdict}",
                home.show(&program)
            ));
            if seen.is_empty() && !is_launcher {
                section.findings.push(Finding::new(
                    format!(
                        "`{}` is the first `acc` on PATH, and {verdict}",
                        program.display()
                    ),
                    format!(
                        "remove it, or put `{}` before it",
                        ours.parent().unwrap_or(&ours).display()
                    ),
                ));
            }
            others.push(program.display().to_string());
        }
        seen.push(file);
    }
    section.data = json!(others);
    section
}

/// Whether it is the launcher as cargo installs it, or npm's script for it. It is never run to find out.
fn is_launcher(file: &Path) -> bool {
    let mut head = String::new();
    file.with_file_name("acc-runtime").is_file()
        || fs::File::open(file).is_ok_and(|file| {
            file.take(4096).read_to_string(&mut head).is_ok() && head.contains("--entry-point=")
        })
}
