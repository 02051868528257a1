//! Knows the common programs: how each reads its options, and what it does to the files it is given.

mod copy;

use crate::arguments::{Arguments, OptionSyntax};
use crate::effects::Effects;

const PERL_OPTIONS: OptionSyntax = OptionSyntax::with_values("e E I")
    .optional_values("i M m F x C d D V")
    .until_operand();
const RUBY_OPTIONS: OptionSyntax = OptionSyntax::with_values("e I r C E")
    .optional_values("i F x W K")
    .until_operand();
const SED_OPTIONS: OptionSyntax =
    OptionSyntax::with_values("e f l expression file line-length").optional_values("i");
const GIT_OPTIONS: OptionSyntax =
    OptionSyntax::with_values("C c git-dir work-tree namespace").until_operand();

/// The words of a command, and the directory that it runs in if an option chose one.
type InnerCommand<'a> = (Vec<&'a str>, Option<&'a str>);

/// Returns the command that `program` would start, if that is all it does, as with `sudo` or `env`.
pub(crate) fn inner_command<'a>(program: &str, words: &[&'a str]) -> Option<InnerCommand<'a>> {
    // Each row has three lists of option names: those that take a value, those with which no inner
    // command is predicted, and those that set its directory.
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
    Some((words, directory))
}

/// Records what `program` would change. Nothing is recorded for an unknown program.
pub(crate) fn predict(program: &str, words: &[&str], effects: &mut Effects) {
    let values = OptionSyntax::with_values;
    let (syntax, record): (_, fn(&Arguments, &mut Effects)) = match program {
        "cp" => (copy::OPTIONS, copy::cp),
        "curl" => (values("o output d H X u A F T b c e w x m"), output),
        "dd" => (OptionSyntax::FLAGS_ONLY, dd),
        "git" => (GIT_OPTIONS, git),
        "install" => (copy::OPTIONS, copy::install),
        "ln" => (copy::OPTIONS, copy::ln),
        "mkdir" => (values("m mode"), mkdir),
        "mv" => (copy::OPTIONS, copy::mv),
        "perl" => (PERL_OPTIONS, perl),
        "rm" => (OptionSyntax::FLAGS_ONLY, rm),
        "rmdir" | "unlink" => (OptionSyntax::FLAGS_ONLY, remove),
        "rsync" => (copy::RSYNC_OPTIONS, copy::rsync),
        "ruby" => (RUBY_OPTIONS, ruby),
        "sed" | "gsed" => (SED_OPTIONS, sed),
        "shred" => (values("n s iterations size random-source"), write),
        "sort" => (values("o output k t S T"), output),
        "tee" => (OptionSyntax::FLAGS_ONLY, write),
        "touch" => (values("d r t date reference time"), write),
        "truncate" => (values("s r size reference"), write),
        _ => return,
    };
    let arguments = syntax.parse(words);
    if !arguments.has("help version") {
        record(&arguments, effects);
    }
}

fn write(arguments: &Arguments, effects: &mut Effects) {
    for file in &arguments.operands {
        effects.write(file);
    }
}

fn remove(arguments: &Arguments, effects: &mut Effects) {
    for name in &arguments.operands {
        effects.replace(name);
    }
}

/// Records a write to the file that `-o` names. The name `-` means standard output.
fn output(arguments: &Arguments, effects: &mut Effects) {
    for file in arguments.values("o output").filter(|&file| file != "-") {
        effects.write(file);
    }
}

fn dd(arguments: &Arguments, effects: &mut Effects) {
    for operand in &arguments.operands {
        if let Some(file) = operand.strip_prefix("of=") {
            effects.write(file);
        }
    }
}

fn mkdir(arguments: &Arguments, effects: &mut Effects) {
    for directory in &arguments.operands {
        effects.create_directory(directory);
    }
}

fn rm(arguments: &Arguments, effects: &mut Effects) {
    let removes_directories = arguments.has("r R d recursive dir");
    for name in &arguments.operands {
        if removes_directories || !effects.is_directory(name) || effects.is_link(name) {
            effects.replace(name);
        }
    }
}

fn perl(arguments: &Arguments, effects: &mut Effects) {
    edit(arguments, &arguments.operands, "e E", effects);
}

fn ruby(arguments: &Arguments, effects: &mut Effects) {
    // With `-C`, the file names are relative to another directory, so nothing is predicted.
    if !arguments.has("C") {
        edit(arguments, &arguments.operands, "e", effects);
    }
}

fn sed(arguments: &Arguments, effects: &mut Effects) {
    let operands = match arguments.operands.as_slice() {
        [first, rest @ ..] if is_backup_suffix(first, effects) => rest,
        operands => operands,
    };
    edit(arguments, operands, "e f expression file", effects);
}

/// Recognises the separate word that BSD's `sed` takes after `-i`, such as `''` or `.bak`. It
/// cannot be the script, because no script is empty or starts with a dot.
fn is_backup_suffix(word: &str, effects: &Effects) -> bool {
    word.is_empty() || word.starts_with('.') && !word.contains('/') && !effects.exists(word)
}

/// Records the files that `-i` edits in place, and their backups. The first operand is the script
/// and not a file, unless one of `script_options` supplied the script.
fn edit(arguments: &Arguments, operands: &[&str], script_options: &str, effects: &mut Effects) {
    let Some(suffix) = arguments.last_value("i in-place") else {
        return;
    };
    let first_file = usize::from(!arguments.has(script_options));
    for file in operands.iter().skip(first_file) {
        effects.write(file);
        if !suffix.is_empty() {
            effects.write(&format!("{file}{suffix}"));
        }
    }
}

/// Records the changes of the git commands that name their files. `global` holds git's own options,
/// and its operands are the subcommand and that subcommand's arguments.
fn git(global: &Arguments, effects: &mut Effects) {
    let Some((&command, words)) = global.operands.split_first() else {
        return;
    };
    let arguments =
        OptionSyntax::with_values("s b B source orphan pathspec-from-file").parse(words);
    if global.has("work-tree") || arguments.has("h help n dry-run cached") {
        return;
    }
    let cwd = effects.cwd.clone();
    for directory in global.values("C") {
        effects.change_directory(directory);
    }
    match command {
        "checkout" => git_checkout(&arguments, effects),
        "mv" => copy::mv(&arguments, effects),
        "restore" if arguments.has("S staged") && !arguments.has("W worktree") => {}
        "restore" | "rm" => remove(&arguments, effects),
        _ => {}
    }
    effects.cwd = cwd;
}

fn git_checkout(arguments: &Arguments, effects: &mut Effects) {
    for (index, &word) in arguments.operands.iter().enumerate() {
        let is_path = match arguments.separator {
            Some(separator) => index >= separator,
            // The first operand may be a branch, and branches are often named like directories.
            None => index > 0 || word == "." || effects.exists(word) && !effects.is_directory(word),
        };
        if is_path {
            effects.replace(word);
        }
    }
}
