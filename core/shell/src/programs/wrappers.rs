//! Knows the programs that only start another command, such as `sudo` or `env`.

use super::inner::{InnerCommand, UNKNOWN_WORD};
use super::runners;
use crate::arguments::{Arguments, OptionSyntax};

/// Returns the command that `program` would start, if that is all it does.
pub(crate) fn inner_command<'a>(program: &str, words: &[&'a str]) -> Option<InnerCommand<'a>> {
    // The columns list the options that take a value, that run no command, and that set the directory.
    let (with_value, runs_nothing, sets_directory) = match program {
        "builtin" | "busybox" | "chronic" | "nocorrect" | "noglob" | "nohup" | "rtk" | "setsid"
        | "unbuffer" => ("", "", ""),
        "caffeinate" => ("t w", "", ""),
        "command" => ("", "v V", ""),
        "doas" => ("u a", "C L", ""),
        "env" | "genv" => ("u C P S unset chdir split-string", "", "C chdir"),
        "exec" => ("a", "", ""),
        "flock" => ("w E timeout wait conflict-exit-code", "", ""),
        "ionice" => ("c n class classdata", "p P u pid pgid uid", ""),
        "nice" => ("n adjustment", "", ""),
        "stdbuf" => ("i o e input output error", "", ""),
        "sudo" => (
            "u g p C D T U user group prompt chdir",
            "e l v edit list validate",
            "D chdir",
        ),
        "taskset" => ("", "p pid", ""),
        "time" | "gtime" => ("f o format output", "", ""),
        "timeout" | "gtimeout" => ("k s kill-after signal", "", ""),
        "xcrun" => ("sdk toolchain", "f find", ""),
        _ => return runners::inner_command(program, words),
    };
    let arguments = OptionSyntax::with_values(with_value)
        .until_operand()
        .parse(words);
    if arguments.has(runs_nothing) || arguments.has("help version") {
        return None;
    }
    let mut inner = InnerCommand::new(command_words(program, &arguments)?);
    inner.directory = arguments.last_value(sets_directory);
    // A login starts in the other user's home.
    if program == "sudo" && arguments.has("i login") {
        inner.directory = Some(UNKNOWN_WORD);
    }
    inner.may_change_more = matches!(program, "flock" | "nohup")
        || matches!(program, "time" | "gtime") && arguments.has("o output");
    inner.is_in_shell = matches!(
        program,
        "builtin" | "command" | "nocorrect" | "noglob" | "time"
    );
    Some(inner)
}

/// Skips the operands that belong to the wrapper itself.
fn command_words<'a>(program: &str, arguments: &Arguments<'a>) -> Option<Vec<&'a str>> {
    let words = match (program, arguments.operands.as_slice()) {
        ("flock", [_, "-c" | "--command", script])
        | ("rtk", ["run", "-c" | "--command", script]) => {
            return Some(vec!["sh", "-c", script]);
        }
        // `rtk` passes other commands, such as `git`, to the program of that name.
        ("rtk", ["err" | "proxy" | "run" | "summary" | "test", words @ ..])
        | ("flock" | "taskset" | "timeout" | "gtimeout", [_, words @ ..])
        | ("env", ["-", words @ ..])
        | (_, words) => words,
    };
    let mut words = words.strip_prefix(&["--"]).unwrap_or(words).to_vec();
    if let Some(line) = arguments.last_value("split-string S")
        && matches!(program, "env" | "genv")
    {
        // `env -S` has quotes and variables of its own, which are not followed.
        if line.contains(['\'', '"', '\\', '$', '#']) {
            return None;
        }
        words.splice(..0, line.split_whitespace());
    }
    Some(words)
}
