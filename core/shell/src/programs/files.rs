//! Predicts the changes of programs that simply write, create or remove the files they are given.

use crate::arguments::Arguments;
use crate::effects::Effects;

pub(super) fn write(arguments: &Arguments, effects: &mut Effects) {
    for file in &arguments.operands {
        effects.write(file);
    }
}

pub(super) fn remove(arguments: &Arguments, effects: &mut Effects) {
    for name in &arguments.operands {
        effects.replace(name);
    }
}

/// Records a write to the file that `-o` names. The name `-` means standard output.
pub(super) fn output(arguments: &Arguments, effects: &mut Effects) {
    for file in arguments.values("o output").filter(|&file| file != "-") {
        effects.write(file);
    }
}

pub(super) fn dd(arguments: &Arguments, effects: &mut Effects) {
    for operand in &arguments.operands {
        if let Some(file) = operand.strip_prefix("of=") {
            effects.write(file);
        }
    }
}

pub(super) fn mkdir(arguments: &Arguments, effects: &mut Effects) {
    for directory in &arguments.operands {
        effects.create_directory(directory);
    }
}

pub(super) fn rm(arguments: &Arguments, effects: &mut Effects) {
    let removes_directories = arguments.has("r R d recursive dir");
    for name in &arguments.operands {
        if removes_directories || !effects.is_directory(name) || effects.is_link(name) {
            effects.replace(name);
        }
    }
}
