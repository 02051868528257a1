//! Knows the common programs: how each reads its options, and what it does to the files it is given.

mod copy;
mod edit;
mod files;
mod git;

use crate::arguments::{Arguments, OptionSyntax};
use crate::effects::Effects;

/// The command that a program such as `sudo` or `env` starts.
pub(crate) struct InnerCommand<'a> {
    pub(crate) words: Vec<&'a str>,
    /// The command runs in this directory, if an option chose one.
    pub(crate) directory: Option<&'a str>,
}

/// Returns the command that `program` would start, if starting another command is all that it does.
pub(crate) fn inner_command<'a>(program: &str, words: &[&'a str]) -> Option<InnerCommand<'a>> {
    // The columns list the options that take a value, that run no command, and that set the directory.
    let (with_value, runs_nothing, sets_directory) = match program {
        "builtin" | "nohup" => ("", "", ""),
        "command" => ("", "v V", ""),
        "env" => ("u C unset chdir", "S split-string", "C chdir"),
        "exec" => ("a", "", ""),
        "nice" => ("n adjustment", "", ""),
        "stdbuf" => ("i o e input output error", "", ""),
        "sudo" => (
            "u g p C D user group prompt chdir",
            "l v list validate",
            "D chdir",
        ),
        "time" => ("f o format output", "", ""),
        "timeout" => ("k s kill-after signal", "", ""),
        _ => return None,
    };
    let syntax = OptionSyntax::with_values(with_value).until_operand();
    let arguments = syntax.parse(words);
    if arguments.has(runs_nothing) {
        return None;
    }
    let directory = arguments.last_value(sets_directory);
    // The duration of `timeout` and any `NAME=value` words come before the command.
    let words = (arguments.operands.into_iter())
        .skip(usize::from(program == "timeout"))
        .skip_while(|word| word.contains('='))
        .collect();
    Some(InnerCommand { words, directory })
}

/// Records what `program` would change. Nothing is recorded for an unknown program.
pub(crate) fn predict(program: &str, words: &[&str], effects: &mut Effects) {
    let values = OptionSyntax::with_values;
    let (syntax, record): (_, fn(&Arguments, &mut Effects)) = match program {
        "cp" => (copy::OPTIONS, copy::cp),
        "curl" => (values("o output d H X u A F T b c e w x m"), files::output),
        "dd" => (OptionSyntax::FLAGS_ONLY, files::dd),
        "git" => (git::OPTIONS, git::git),
        "install" => (copy::OPTIONS, copy::install),
        "ln" => (copy::OPTIONS, copy::ln),
        "mkdir" => (values("m mode"), files::mkdir),
        "mv" => (copy::OPTIONS, copy::mv),
        "perl" => (edit::PERL_OPTIONS, edit::perl),
        "rm" => (OptionSyntax::FLAGS_ONLY, files::rm),
        "rmdir" | "unlink" => (OptionSyntax::FLAGS_ONLY, files::remove),
        "rsync" => (copy::RSYNC_OPTIONS, copy::rsync),
        "ruby" => (edit::RUBY_OPTIONS, edit::ruby),
        "sed" | "gsed" => (edit::SED_OPTIONS, edit::sed),
        "shred" => (values("n s iterations size random-source"), files::write),
        "sort" => (values("o output k t S T"), files::output),
        "tee" => (OptionSyntax::FLAGS_ONLY, files::write),
        "touch" => (values("d r t date reference time"), files::write),
        "truncate" => (values("s r size reference"), files::write),
        _ => return,
    };
    let arguments = syntax.parse(words);
    if !arguments.has("help version") {
        record(&arguments, effects);
    }
}
