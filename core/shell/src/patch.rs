//! Reads the patches of `apply_patch`, which some clients offer as a tool and as a shell command.

/// A patch does one of these things to a file, whose path is given as the patch spells it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PatchStep<'a> {
    /// Some lines of the file change.
    Update(&'a str),
    /// The file gets a whole new content, as an added file or as the destination of a move.
    Write(&'a str),
    /// The file is deleted or moved away.
    Remove(&'a str),
}

/// Returns what a patch does to each file that it names.
pub fn read_patch(text: &str) -> Vec<PatchStep<'_>> {
    let mut steps = Vec::new();
    let mut is_updating = false;
    for line in text.lines() {
        // A header is a line like `*** Update File: path`. It may be indented, except after an
        // update's header, where an indented line is unchanged text of the file.
        let line = if is_updating { line } else { line.trim() };
        let header = line.trim_end().strip_prefix("*** ");
        let Some((action, path)) = header.and_then(|header| header.split_once(": ")) else {
            continue;
        };
        match action {
            "Add File" => steps.push(PatchStep::Write(path)),
            "Update File" => steps.push(PatchStep::Update(path)),
            "Delete File" => steps.push(PatchStep::Remove(path)),
            "Move to" => {
                if let Some(last) = steps.last_mut()
                    && let PatchStep::Update(source) = *last
                {
                    *last = PatchStep::Remove(source);
                }
                steps.push(PatchStep::Write(path));
            }
            _ => continue,
        }
        is_updating = matches!(action, "Update File" | "Move to");
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_header_is_a_step_and_no_line_of_content_is() {
        let patch = "*** Begin Patch\n  *** Add File: a b: c.txt\n+*** Add File: content\n\
            *** Update File: /abs/old\n*** Move to: ../new\n@@\n *** Delete File: context\n-x\n\
            *** End of File\n*** Update File: kept \n@@\n+y\n*** Delete File: gone\n*** End Patch";
        let expected = [
            PatchStep::Write("a b: c.txt"),
            PatchStep::Remove("/abs/old"),
            PatchStep::Write("../new"),
            PatchStep::Update("kept"),
            PatchStep::Remove("gone"),
        ];
        assert_eq!(read_patch(patch), expected);
        assert_eq!(read_patch(&patch.replace('\n', "\r\n")), expected);
    }
}
