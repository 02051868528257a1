//! Knows the common programs: how each reads its options, and what it does to the files it is given.

mod copy;
mod edit;
mod find;
mod inner;
mod pipes;
mod readers;
mod rsync;
mod runners;
mod wrappers;

use crate::arguments::{Arguments, OptionSyntax};
use crate::effects::{Effects, System};
use crate::patch::{PatchStep, read_patch};
use crate::syntax::UNKNOWN;

pub(crate) use inner::InnerCommand;
pub(crate) use pipes::{Stream, output_of, started_commands};
pub(crate) use readers::only_reads;
pub(crate) use wrappers::inner_command;

const CURL_OPTIONS: OptionSyntax =
    OptionSyntax::with_values("o output output-dir d H X u A F T b c e w x m");
const RM_OPTIONS: OptionSyntax = OptionSyntax::FLAGS_ONLY.abbreviations("dir recursive");

/// Records what `program` would change. `input` is its standard input, if that is known.
pub(crate) fn predict(program: &str, words: &[&str], input: Option<&str>, effects: &mut Effects) {
    if readers::only_reads(program, words) {
        return;
    }
    // These programs run code, or choose files by rules that are followed only in part.
    effects.may_change_more |= matches!(
        program,
        "curl" | "ditto" | "gio" | "perl" | "rimraf" | "rsync" | "ruby"
    ) || words.iter().any(|word| word.contains(UNKNOWN));
    let values = OptionSyntax::with_values;
    // BSD's tools have no long options. With one, the command can only be meant for GNU's.
    let is_bsd = effects.system == System::MacOs
        && !words
            .iter()
            .any(|word| word.len() > 2 && word.starts_with("--"));
    // Where GNU's tools are installed beside BSD's, their names start with a `g`.
    let (syntax, record): (_, fn(&Arguments, &mut Effects)) = match program {
        "apply_patch" | "applypatch" => {
            return apply_patch(words.first().copied().or(input), effects);
        }
        "cp" if is_bsd => (copy::BSD_OPTIONS, copy::bsd_cp),
        "cp" | "gcp" => (copy::OPTIONS, copy::cp),
        "curl" => (CURL_OPTIONS, curl),
        "dd" | "gdd" => (OptionSyntax::FLAGS_ONLY, dd),
        "ditto" => (copy::DITTO_OPTIONS, copy::ditto),
        "gio" => (OptionSyntax::FLAGS_ONLY, gio),
        "gsed" => (edit::GNU_SED_OPTIONS, edit::gnu_sed),
        "install" if is_bsd => (copy::BSD_INSTALL_OPTIONS, copy::install),
        "install" | "ginstall" => (copy::OPTIONS, copy::install),
        "ln" | "gln" => (copy::OPTIONS, copy::ln),
        "mkdir" | "gmkdir" => (values("m mode"), mkdir),
        "mv" | "gmv" => (copy::OPTIONS, copy::mv),
        "perl" => (edit::PERL_OPTIONS, edit::perl),
        "rm" | "grm" => (RM_OPTIONS, rm),
        "rmdir" | "grmdir" => (OptionSyntax::FLAGS_ONLY, rmdir),
        "rsync" => (rsync::OPTIONS, rsync::rsync),
        "ruby" => (edit::RUBY_OPTIONS, edit::ruby),
        "sed" => return edit::sed(words, effects),
        "shred" | "gshred" => (values("n s iterations size random-source"), write),
        "sort" | "gsort" => (values("o output k t S T"), output),
        "tee" | "gtee" => (OptionSyntax::FLAGS_ONLY.abbreviations("append"), tee),
        "touch" | "gtouch" => (values("A d r t date reference time"), touch),
        "rimraf" | "trash" | "trash-put" => (values("trash-dir"), remove),
        "truncate" | "gtruncate" => (values("s r size reference"), truncate),
        "unlink" => (OptionSyntax::FLAGS_ONLY, rm),
        _ => return effects.may_change_more = true,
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

fn apply_patch(patch: Option<&str>, effects: &mut Effects) {
    let Some(patch) = patch else {
        return effects.may_change_more = true;
    };
    for step in read_patch(patch) {
        match step {
            PatchStep::Update(file) => effects.edit(file),
            PatchStep::Write(file) => effects.write(file),
            PatchStep::Remove(file) => effects.replace(file),
        }
    }
}

fn tee(arguments: &Arguments, effects: &mut Effects) {
    if !arguments.has("a append") {
        return write(arguments, effects);
    }
    for file in &arguments.operands {
        effects.edit(file);
    }
}

fn touch(arguments: &Arguments, effects: &mut Effects) {
    for file in &arguments.operands {
        if !arguments.has("c no-create") || effects.exists(file) {
            effects.edit(file);
        }
    }
}

fn truncate(arguments: &Arguments, effects: &mut Effects) {
    for file in &arguments.operands {
        if !arguments.has("c no-create") || effects.exists(file) {
            effects.write(file);
        }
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

fn curl(arguments: &Arguments, effects: &mut Effects) {
    for file in arguments.values("o output").filter(|&file| file != "-") {
        let file = match arguments.last_value("output-dir") {
            Some(directory) => format!("{directory}/{file}"),
            None => file.to_owned(),
        };
        if !arguments.has("no-clobber skip-existing") || !effects.exists(&file) {
            effects.write(&file);
        }
    }
}

fn gio(arguments: &Arguments, effects: &mut Effects) {
    if let ["trash", names @ ..] = arguments.operands.as_slice() {
        for name in names {
            effects.replace(name);
        }
    }
}

fn dd(arguments: &Arguments, effects: &mut Effects) {
    let keeps_content = (arguments.operands.iter())
        .any(|operand| operand.starts_with("conv=") && operand.contains("notrunc"));
    for operand in &arguments.operands {
        match operand.strip_prefix("of=") {
            Some(file) if keeps_content => effects.edit(file),
            Some(file) => effects.write(file),
            None => {}
        }
    }
}

fn mkdir(arguments: &Arguments, effects: &mut Effects) {
    for directory in &arguments.operands {
        effects.create_directory(directory);
    }
}

fn rm(arguments: &Arguments, effects: &mut Effects) {
    for name in &arguments.operands {
        let is_removed = if !effects.is_directory(name) || effects.is_link(name) {
            true
        } else if arguments.has("r R recursive") {
            !matches!(copy::file_name(name), "." | "..")
        } else {
            arguments.has("d dir") && !effects.has_entries(name)
        };
        if is_removed {
            effects.replace(name);
        }
    }
}

fn rmdir(arguments: &Arguments, effects: &mut Effects) {
    for &operand in &arguments.operands {
        let mut name = operand;
        while effects.is_directory(name) && !effects.is_link(name) && !effects.has_entries(name) {
            effects.replace(name);
            match name.trim_end_matches('/').rsplit_once('/') {
                Some((parent, _)) if arguments.has("p parents") => name = parent,
                _ => break,
            }
        }
    }
}
