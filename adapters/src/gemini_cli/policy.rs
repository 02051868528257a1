//! This module writes the policy file that lets a model run one plain `acc` command.
//!
//! A `commandPrefix` would approve too much, because Gemini CLI 0.57 lets any redirection follow an
//! approved prefix in `auto_edit`. The rule therefore describes the whole command line. The client
//! matches it against the JSON text of the tool's arguments, where `"` is `\"` and `\` is `\\`.

use serde_json::json;

use crate::wiring::{ALLOWED_COMMANDS, shell_word};

/// The client reports an error at each start if a pattern is longer than this.
const MAX_PATTERN_LENGTH: usize = 2048;

/// This matches a character that is no operator, quote, expansion or comment to the shell.
const UNQUOTED: &str = r#"[^()"'\\$`;&|<>#{}]"#;
/// This matches a backslash and the character that it quotes.
const ESCAPED: &str = r#"\\\\([^"\\]|\\.)"#;
const SINGLE_QUOTED: &str = r#"'([^'"\\]|\\.)*'"#;

/// This rule lets a model load the skill.
pub(super) const SKILL_RULE: &str = "[[rule]]\n\
    toolName = \"activate_skill\"\n\
    argsPattern = '\"name\":\"acc\"'\n\
    decision = \"allow\"\n\
    priority = 100\n";

/// Returns the rule for the program at `command`, unless that path is too long for one.
pub(super) fn shell_rule(command: &str) -> Option<String> {
    let quoted = json!(shell_word(command)).to_string();
    let program = literal(&quoted[1..quoted.len() - 1]);
    let commands = ALLOWED_COMMANDS.join("|");
    let double_quoted = format!(r#"\\"([^"\\$`]|\\[nt]|{ESCAPED})*\\""#);
    // No two alternatives start alike, so a match takes time in proportion to the command's length.
    let arguments = format!("({UNQUOTED}|{ESCAPED}|{SINGLE_QUOTED}|{double_quoted})*");
    // The client puts a NUL around each top-level argument, so a nested `command` cannot match.
    let pattern = format!(r#"\x00"command":"{program} ({commands})(| {arguments})"\x00"#);
    if pattern.len() > MAX_PATTERN_LENGTH {
        return None;
    }
    Some(format!(
        "[[rule]]\n\
         toolName = \"run_shell_command\"\n\
         argsPattern = '''{pattern}'''\n\
         decision = \"allow\"\n\
         priority = 100\n\n"
    ))
}

/// Returns the regular expression that matches exactly `text`.
fn literal(text: &str) -> String {
    let mut pattern = String::new();
    for character in text.chars() {
        if character == '.' {
            pattern.push_str(r"\.");
        } else if r"\^$*+?()[]{}|'".contains(character) || character.is_ascii_control() {
            // The client's check of a pattern takes even an escaped parenthesis for a group.
            pattern.push_str(r"\x");
            pattern.push_str(&hex::encode(character.to_string()));
        } else {
            pattern.push(character);
        }
    }
    pattern
}
