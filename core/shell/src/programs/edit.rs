//! Predicts the changes of `sed`, `perl` and `ruby`, which edit files in place when given `-i`.

use crate::arguments::{Arguments, OptionSyntax};
use crate::effects::Effects;

pub(super) const PERL_OPTIONS: OptionSyntax = OptionSyntax::with_values("e E I")
    .optional_values("i M m F x C d D V")
    .until_operand();
pub(super) const RUBY_OPTIONS: OptionSyntax = OptionSyntax::with_values("e I r C E")
    .optional_values("i F x W K")
    .until_operand();
pub(super) const SED_OPTIONS: OptionSyntax =
    OptionSyntax::with_values("e f l expression file line-length").optional_values("i");

pub(super) fn perl(arguments: &Arguments, effects: &mut Effects) {
    edit(arguments, &arguments.operands, "e E", effects);
}

pub(super) fn ruby(arguments: &Arguments, effects: &mut Effects) {
    // With `-C`, the file names are relative to another directory.
    if !arguments.has("C") {
        edit(arguments, &arguments.operands, "e", effects);
    }
}

pub(super) fn sed(arguments: &Arguments, effects: &mut Effects) {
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

/// Records the edited files and their backups. The first operand is the script and not a file,
/// unless one of `script_options` supplied the script.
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
