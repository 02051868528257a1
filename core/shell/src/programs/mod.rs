//! What each known program does to the files that it is given.

mod copy;
mod git;

use super::arguments::{Arguments, Grammar};
use super::effects::Effects;

/// For a program that only starts another: the directory it moves to, and that other command.
pub(super) fn wrapped<'a>(
    program: &str,
    words: &[&'a str],
) -> Option<(Option<&'a str>, Vec<&'a str>)> {
    // The options with a value, those with which nothing is started, and those for the directory.
    let (valued, idle, directory) = match program {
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
    let arguments = Grammar::valued(valued).ordered().parse(words);
    let inner = (arguments.operands.iter().copied())
        .skip(usize::from(program == "timeout"))
        .skip_while(|word| word.contains('='))
        .collect();
    (!arguments.has(idle)).then(|| (arguments.value(directory), inner))
}

/// Records what `program` would change. An unknown program changes nothing.
pub(super) fn run(program: &str, words: &[&str], effects: &mut Effects) {
    type Action = fn(&Arguments, &mut Effects);
    let valued = Grammar::valued;
    let (grammar, action): (Grammar, Action) = match program {
        "cp" => (copy::GRAMMAR, copy::cp),
        "curl" => (valued("o output d H X u A F T b c e w x m"), output_option),
        "dd" => (valued(""), dd),
        "git" => (git::GRAMMAR, git::git),
        "install" => (copy::GRAMMAR, copy::install),
        "ln" => (copy::GRAMMAR, copy::ln),
        "mkdir" => (valued("m mode"), mkdir),
        "mv" => (copy::GRAMMAR, copy::mv),
        "perl" => (
            valued("e E I").attached("iMmFxCdDV").ordered(),
            edit_in_place,
        ),
        "rm" => (valued(""), rm),
        "rmdir" | "unlink" => (valued(""), remove_operands),
        "rsync" => (copy::RSYNC, copy::rsync),
        "ruby" => (valued("e I r C E").attached("iFxWK").ordered(), ruby),
        "sed" | "gsed" => (
            valued("e f l expression file line-length").attached("i"),
            sed,
        ),
        "shred" => (valued("n s iterations size random-source"), write_operands),
        "sort" => (valued("o output k t S T"), output_option),
        "tee" => (valued(""), write_operands),
        "touch" => (valued("d r t date reference time"), write_operands),
        "truncate" => (valued("s r size reference"), write_operands),
        _ => return,
    };
    let arguments = grammar.parse(words);
    if !arguments.has("help version") {
        action(&arguments, effects);
    }
}

fn write_operands(arguments: &Arguments, effects: &mut Effects) {
    for file in &arguments.operands {
        effects.write(file);
    }
}

fn remove_operands(arguments: &Arguments, effects: &mut Effects) {
    for name in &arguments.operands {
        effects.replace(name);
    }
}

fn output_option(arguments: &Arguments, effects: &mut Effects) {
    for file in arguments.values("o output").filter(|&file| file != "-") {
        effects.write(file);
    }
}

fn dd(arguments: &Arguments, effects: &mut Effects) {
    for file in arguments
        .operands
        .iter()
        .filter_map(|word| word.strip_prefix("of="))
    {
        effects.write(file);
    }
}

fn mkdir(arguments: &Arguments, effects: &mut Effects) {
    for directory in &arguments.operands {
        effects.make_directory(directory);
    }
}

fn rm(arguments: &Arguments, effects: &mut Effects) {
    let takes_directories = arguments.has("r R d recursive dir");
    for name in &arguments.operands {
        if takes_directories || !effects.is_directory(name) || effects.is_link(name) {
            effects.replace(name);
        }
    }
}

fn edit_in_place(arguments: &Arguments, effects: &mut Effects) {
    edit(arguments, &arguments.operands, "e E", effects);
}

fn ruby(arguments: &Arguments, effects: &mut Effects) {
    if !arguments.has("C") {
        edit(arguments, &arguments.operands, "e", effects);
    }
}

fn sed(arguments: &Arguments, effects: &mut Effects) {
    // BSD takes the suffix of `-i` as a word of its own. No script is empty or starts with a dot.
    let operands = match arguments.operands.as_slice() {
        [suffix, rest @ ..] if is_suffix(suffix, effects) => rest,
        operands => operands,
    };
    edit(arguments, operands, "e f expression file", effects);
}

fn is_suffix(word: &str, effects: &Effects) -> bool {
    word.is_empty() || word.starts_with('.') && !word.contains('/') && !effects.exists(word)
}

/// With `-i`, every operand is rewritten, but for the script if no option gave that.
fn edit(arguments: &Arguments, operands: &[&str], script_options: &str, effects: &mut Effects) {
    let Some(suffix) = arguments.value("i in-place") else {
        return;
    };
    for file in operands
        .iter()
        .skip(usize::from(!arguments.has(script_options)))
    {
        effects.write(file);
        if !suffix.is_empty() {
            effects.write(&format!("{file}{suffix}"));
        }
    }
}
