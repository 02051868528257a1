//! This module reads the patch format of Codex's `apply_patch` tool, to find the files it changes.

use std::path::Path;

use acc_core::hooks::Target;

/// Returns every path that the patch `text` would add, change, move or delete.
pub(super) fn targets(text: &str, cwd: &Path) -> Vec<Target> {
    let mut targets = Vec::new();
    let mut is_updating = false;
    for line in text.lines() {
        // Codex accepts an indented header, except inside an update, where that is a context line.
        let line = if is_updating {
            line.trim_end()
        } else {
            line.trim()
        };
        let header = line
            .strip_prefix("*** ")
            .and_then(|header| header.split_once(": "));
        let Some((action, path)) = header else {
            continue;
        };
        let path = cwd.join(path);
        match action {
            "Add File" | "Update File" => targets.push(Target::File(path)),
            "Delete File" => targets.push(Target::Tree(path)),
            "Move to" => {
                if let Some(Target::File(source)) = targets.pop_if(|_| is_updating) {
                    targets.push(Target::Tree(source));
                }
                targets.push(Target::File(path));
            }
            _ => continue,
        }
        is_updating = matches!(action, "Update File" | "Move to");
    }
    targets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_header_is_a_target_and_no_line_of_content_is() {
        let patch = "*** Begin Patch\n  *** Add File: a b: c.txt\n+*** Add File: content\n\
            *** Update File: /abs/old\n*** Move to: ../new\n@@\n *** Delete File: context\n-x\n\
            *** End of File\n*** Update File: kept \n@@\n+y\n*** Delete File: gone\n*** End Patch";
        let expected = [
            Target::File("/p/a b: c.txt".into()),
            Target::Tree("/abs/old".into()),
            Target::File("/p/../new".into()),
            Target::File("/p/kept".into()),
            Target::Tree("/p/gone".into()),
        ];
        assert_eq!(targets(patch, "/p".as_ref()), expected);
        assert_eq!(
            targets(&patch.replace('\n', "\r\n"), "/p".as_ref()),
            expected
        );
    }
}
