//! Knows the programs that only start another command, such as `sudo` or `env`.

use crate::arguments::{Arguments, OptionSyntax};

/// This word stands for a directory that cannot be known.
const UNKNOWN_DIRECTORY: &str = "\u{fffd}";

/// These options of `uv` take a value, and may stand before or after `run`.
const UV_OPTIONS: &str = "C P f i p w allow-insecure-host cache-dir color config-file config-setting \
                          default-index directory env-file exclude-newer extra extra-index-url \
                          find-links group index index-strategy index-url link-mode no-extra \
                          no-group only-group package prerelease project python python-platform \
                          refresh-package reinstall-package resolution upgrade-package with \
                          with-editable with-requirements";

/// The command that a wrapper starts.
pub(crate) struct InnerCommand<'a> {
    pub(crate) words: Vec<&'a str>,
    /// The command gets these variables, each written as `NAME=value`.
    pub(crate) assignments: Vec<&'a str>,
    /// The command runs in this directory, if an option chose one.
    pub(crate) directory: Option<&'a str>,
    /// The shell itself runs the command, so a `cd` in it lasts.
    pub(crate) is_in_shell: bool,
    /// The wrapper may write files of its own, such as a lock file.
    pub(crate) may_change_more: bool,
}

/// Returns the command that `program` would start, if that is all it does.
pub(crate) fn inner_command<'a>(program: &str, words: &[&'a str]) -> Option<InnerCommand<'a>> {
    // The columns list the options that take a value, that run no command, and that set the directory.
    let (with_value, runs_nothing, sets_directory) = match program {
        "builtin" | "busybox" | "chronic" | "nocorrect" | "noglob" | "nohup" | "rtk" | "setsid"
        | "unbuffer" | "bundle" | "direnv" | "pipenv" => ("", "", ""),
        "caffeinate" => ("t w", "", ""),
        "command" => ("", "v V", ""),
        "doas" => ("u a", "C L", ""),
        "env" | "genv" => ("u C P S unset chdir split-string", "", "C chdir"),
        "exec" => ("a", "", ""),
        "flock" => ("w E timeout wait conflict-exit-code", "", ""),
        "ionice" => ("c n class classdata", "p P u pid pgid uid", ""),
        "nice" => ("n adjustment", "", ""),
        "poetry" => ("C P directory project", "", "C directory"),
        "stdbuf" => ("i o e input output error", "", ""),
        "sudo" => (
            "u g p C D T U user group prompt chdir",
            "e l v edit list validate",
            "D chdir",
        ),
        "taskset" => ("", "p pid", ""),
        "time" | "gtime" => ("f o format output", "", ""),
        "timeout" | "gtimeout" => ("k s kill-after signal", "", ""),
        "uv" => (UV_OPTIONS, "h m s module script gui-script", "directory"),
        "xcrun" => ("sdk toolchain", "f find", ""),
        _ => return None,
    };
    let syntax = OptionSyntax::with_values(with_value).until_operand();
    let mut arguments = syntax.parse(words);
    if let ("uv", ["run", rest @ ..]) = (program, arguments.operands.as_slice()) {
        let after_run = syntax.parse(rest);
        arguments.options.extend(after_run.options);
        arguments.operands.splice(1.., after_run.operands);
    }
    if arguments.has(runs_nothing) || arguments.has("help version") {
        return None;
    }
    let mut directory = arguments.last_value(sets_directory);
    // A login starts in the other user's home.
    if program == "sudo" && arguments.has("i login") {
        directory = Some(UNKNOWN_DIRECTORY);
    }
    let mut assignments = command_words(program, &arguments)?;
    let count = assignments
        .iter()
        .take_while(|word| word.contains('='))
        .count();
    Some(InnerCommand {
        words: assignments.split_off(count),
        assignments,
        directory,
        may_change_more: matches!(
            program,
            "bundle" | "direnv" | "flock" | "nohup" | "pipenv" | "poetry" | "uv"
        ) || matches!(program, "time" | "gtime") && arguments.has("o output"),
        is_in_shell: matches!(
            program,
            "builtin" | "command" | "nocorrect" | "noglob" | "time"
        ),
    })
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
        | ("bundle", ["exec", words @ ..])
        | ("direnv", ["exec", _, words @ ..])
        | ("pipenv" | "poetry" | "uv", ["run", words @ ..]) => words,
        ("bundle" | "direnv" | "pipenv" | "poetry" | "uv", _) => return None,
        ("flock" | "taskset" | "timeout" | "gtimeout", [_, words @ ..])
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
