//! Predicts the changes of `sed`, `perl` and `ruby` when they edit files in place.

use crate::arguments::{Arguments, OptionSyntax};
use crate::effects::{Effects, System};

pub(super) const PERL_OPTIONS: OptionSyntax = OptionSyntax::with_values("e E I")
    .optional_values("i M m F x C d D V")
    .until_operand();
pub(super) const RUBY_OPTIONS: OptionSyntax = OptionSyntax::with_values("e I r C E")
    .optional_values("i F x W K")
    .until_operand();
pub(super) const GNU_SED_OPTIONS: OptionSyntax =
    OptionSyntax::with_values("e f l expression file line-length")
        .optional_values("i")
        .abbreviations("expression file in-place line-length");
const BSD_SED_OPTIONS: OptionSyntax = OptionSyntax::with_values("e f i I").until_operand();

pub(super) fn perl(arguments: &Arguments, effects: &mut Effects) {
    // `-c` only checks the syntax.
    if !arguments.has("c") {
        edit(arguments, "i", "e E", effects);
    }
}

pub(super) fn ruby(arguments: &Arguments, effects: &mut Effects) {
    // With `-C`, the file names are relative to another directory.
    if !arguments.has("c C") {
        edit(arguments, "i", "e", effects);
    }
}

/// Reads the options as BSD's `sed` does if that is the one which could run them. Its `-i` always
/// takes a suffix, and only it has `-I`. A Mac may have either `sed` first on its `PATH`.
pub(super) fn sed(words: &[&str], effects: &mut Effects) {
    let bsd = BSD_SED_OPTIONS.parse(words);
    let is_bsd = match bsd.last_value("i I") {
        _ if bsd.has_long_option() => false,
        Some(_) if bsd.has("I") => true,
        // No script is empty or starts with a dot, so these are suffixes on any system.
        Some(suffix) if suffix.is_empty() || suffix.starts_with('.') && words.contains(&suffix) => {
            !effects.exists(suffix) && !suffix.contains('/')
        }
        Some(suffix) if effects.system == System::MacOs => {
            let first = bsd.operands.first().filter(|_| !bsd.has("e f"));
            !suffix.contains('/') && !first.is_some_and(|script| effects.exists(script))
        }
        _ => false,
    };
    if is_bsd {
        effects.may_change_more |= sed_script_may_write(&bsd);
        edit(&bsd, "i I", "e f", effects);
    } else {
        gnu_sed(&GNU_SED_OPTIONS.parse(words), effects);
    }
}

pub(super) fn gnu_sed(arguments: &Arguments, effects: &mut Effects) {
    if !arguments.has("help version") {
        effects.may_change_more |= sed_script_may_write(arguments);
        edit(arguments, "i in-place", "e f expression file", effects);
    }
}

/// A script can write a file with `w` or `W`, and run a command with `e`. Only a script without those
/// letters, or one substitution without them among its flags, is known to do neither.
fn sed_script_may_write(arguments: &Arguments) -> bool {
    let mut scripts: Vec<_> = arguments.values("e expression").collect();
    if scripts.is_empty() {
        scripts.extend(arguments.operands.first());
    }
    for script in scripts {
        let commands = match script.split('/').collect::<Vec<_>>()[..] {
            ["s", _, _, flags] => flags,
            _ => script,
        };
        if commands.contains(['w', 'W', 'e']) {
            return true;
        }
    }
    arguments.has("f file")
}

/// Records the files that are edited in place, and their backups. The first operand is the script
/// and not a file, unless one of `script_options` supplied the script.
fn edit(arguments: &Arguments, in_place: &str, script_options: &str, effects: &mut Effects) {
    let Some(suffix) = arguments.last_value(in_place) else {
        return;
    };
    let first_file = usize::from(!arguments.has(script_options));
    for file in arguments.operands.iter().skip(first_file) {
        effects.edit(file);
        if !suffix.is_empty() {
            effects.write(&format!("{file}{suffix}"));
        }
    }
}
