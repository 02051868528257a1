//! This module knows the common MCP file tools: those of the reference filesystem server, which other
//! servers have copied. Any server may use their names, so an input of another shape is no error.

use std::path::Path;

use acc_core::hooks::{Target, Tool};

use super::fields::Fields;
use super::tools::resolved_as_text;

const FILE_TOOLS: [&str; 3] = ["write_file", "edit_file", "move_file"];
const INPUT_KEYS: [&str; 4] = ["path", "source", "destination", "dryRun"];

/// Says how a client's hooks see a call of an MCP server's tool. The tool's name there is made of the
/// prefix, the server's name, the separator and the tool's own name.
#[derive(Debug, Clone, Copy)]
pub struct McpNaming {
    /// The name starts with this text.
    pub prefix: &'static str,
    /// This text comes before the tool's own name.
    pub separator: &'static str,
    /// The tool's arguments are under this key of the input, if they are not the input itself.
    pub arguments_key: Option<&'static str>,
}

impl McpNaming {
    /// Most clients make names such as `mcp__files__write_file`.
    pub const COMMON: Self = Self {
        prefix: "mcp__",
        separator: "__",
        arguments_key: None,
    };

    /// Returns a regular expression for the file tools of any server.
    pub(crate) fn pattern(self) -> String {
        let tools = FILE_TOOLS.join("|");
        format!("{}.+{}({tools})", self.prefix, self.separator)
    }

    /// Returns the tool's own name, if it is a file tool.
    pub(super) fn file_tool(self, name: &str) -> Option<&'static str> {
        let name = name.strip_prefix(self.prefix)?;
        FILE_TOOLS.into_iter().find(|tool| {
            name.strip_suffix(tool)
                .is_some_and(|server| server.ends_with(self.separator))
        })
    }

    /// Reads a call of the file tool `tool`, whose input is the field `object` of a payload. A relative
    /// path is taken to start at `cwd`, since a server is usually given the project's directory.
    pub(super) fn read(
        self,
        tool: &str,
        fields: &Fields,
        object: &'static str,
        cwd: &Path,
    ) -> Option<Tool> {
        let input = match self.arguments_key {
            Some(key) => fields.nested(object, &[key]).ok()?.nested(key, &INPUT_KEYS),
            None => fields.nested(object, &INPUT_KEYS),
        };
        let input = input.ok()?;
        let targets = match tool {
            "write_file" => vec![resolved_as_text(&input.text("path")?, cwd, false)],
            "edit_file" if input.is_true("dryRun") => return None,
            "edit_file" => vec![resolved_as_text(&input.text("path")?, cwd, true)],
            _ => vec![
                moved(&input.text("source")?, cwd),
                moved(&input.text("destination")?, cwd),
            ],
        };
        Some(Tool::Writes(targets))
    }
}

/// Either end of a move may be a directory.
fn moved(path: &str, cwd: &Path) -> Target {
    match resolved_as_text(path, cwd, false) {
        Target::File(path) => Target::Tree(path),
        target => target,
    }
}
