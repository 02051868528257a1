//! Predicts the changes of `rsync`, whose options decide file by file what is copied or deleted.

use super::copy::file_name;
use crate::arguments::{Arguments, OptionSyntax};
use crate::effects::Effects;
use crate::syntax::UNKNOWN;
use crate::wildcard::PathPattern;

pub(super) const OPTIONS: OptionSyntax = OptionSyntax::with_values(
    "e f B M T rsh filter exclude include exclude-from include-from files-from link-dest copy-dest \
     compare-dest backup-dir suffix temp-dir chmod chown timeout bwlimit port max-size min-size \
     log-file out-format rsync-path info debug partial-dir password-file block-size max-delete \
     modify-window compress-level contimeout usermap groupmap iconv write-batch only-write-batch",
);

const DELETES: &str =
    "delete del delete-before delete-during delete-delay delete-after delete-excluded";
/// These options leave out files by rules that are not followed here.
const UNKNOWN_SELECTION: &str = "C F cvs-exclude compare-dest max-size min-size";

pub(super) fn rsync(arguments: &Arguments, effects: &mut Effects) {
    let Some((&last, sources)) = arguments.operands.split_last() else {
        return;
    };
    if arguments.has("n dry-run list-only only-write-batch") || arguments.has(UNKNOWN_SELECTION) {
        return;
    }
    let Some(rules) = read_rules(arguments, effects) else {
        return;
    };
    let transfer = Transfer {
        arguments,
        rules,
        is_recursive: arguments.has("r recursive")
            || arguments.has("a archive") && !arguments.has("files-from no-r no-recursive"),
    };
    // Nothing is known about a remote destination, but its sources may still be removed.
    let last = if is_remote(last) {
        &UNKNOWN.to_string()
    } else {
        last
    };
    if let Some(file) = arguments.last_value("files-from") {
        let names = effects.read(file).unwrap_or_default();
        for source in sources {
            for name in names.split(['\n', '\0']).filter(|name| !name.is_empty()) {
                let (from, to) = (format!("{source}/{name}"), format!("{last}/{name}"));
                transfer.walk(from, to, name, effects);
            }
        }
        return;
    }
    for &source in sources {
        let path = match source.split_once(':') {
            Some((_, path)) if is_remote(source) => path,
            _ => source,
        };
        let is_relative = arguments.has("R relative");
        let name = if is_relative {
            path.rsplit("/./").next().unwrap_or(path).trim_matches('/')
        } else if path.ends_with('/') || matches!(file_name(path), "." | "..") {
            ""
        } else {
            file_name(path)
        };
        let is_inside = is_relative
            || sources.len() > 1
            || last.ends_with('/')
            || effects.is_directory(source)
            || effects.is_directory(last);
        let destination = if is_inside && !name.is_empty() {
            format!("{last}/{name}")
        } else {
            last.to_owned()
        };
        transfer.walk(source.to_owned(), destination, name, effects);
    }
}

fn is_remote(word: &str) -> bool {
    word.split('/').next().unwrap_or(word).contains(':')
}

struct Transfer<'a> {
    arguments: &'a Arguments<'a>,
    rules: Vec<Rule>,
    is_recursive: bool,
}

impl Transfer<'_> {
    /// Records the transfer of `source` and all beneath it. The rules know it as `name`.
    fn walk(&self, source: String, destination: String, name: &str, effects: &mut Effects) {
        let has = |options| self.arguments.has(options);
        if !effects.exists(&source) && !effects.is_directory(&source) {
            return self.record_unknown_source(&destination, name, effects);
        }
        let removes_sources = has("remove-source-files");
        let mut pending = vec![(source, destination, name.to_owned(), true)];
        while let Some((source, destination, name, is_operand)) = pending.pop() {
            let is_link = effects.is_link(&source) && !has("L copy-links");
            let is_directory = !is_link && effects.is_directory(&source);
            let is_entered = self.is_recursive || has("d dirs") && is_operand && name.is_empty();
            let is_new = !effects.exists(&destination);
            if self.is_excluded(&name, is_directory, effects)
                || is_new && has("existing ignore-non-existing")
                || is_directory && !is_entered
                || is_link && !has("a l archive links")
            {
                continue;
            }
            if !is_directory {
                let is_kept = !is_new && has("ignore-existing")
                    || has("u update") && effects.is_newer(&destination, &source);
                if is_kept {
                    continue;
                }
                if !self.is_up_to_date(&source, &destination, effects) {
                    effects.replace(&destination);
                }
                if removes_sources {
                    effects.replace(&source);
                }
            } else if is_new && !removes_sources {
                effects.replace(&destination);
            } else {
                for child in effects.list_directory(&source) {
                    let (from, to) = (join(&source, &child), join(&destination, &child));
                    pending.push((from, to, join(&name, &child), false));
                }
                if has(DELETES) {
                    self.delete_extras(&source, &destination, &name, effects);
                }
            }
        }
    }

    /// A source that is remote, or is yet to be made, may hold any file.
    fn record_unknown_source(&self, destination: &str, name: &str, effects: &mut Effects) {
        let has = |options| self.arguments.has(options);
        let spares_some = has("u update existing ignore-existing ignore-non-existing");
        if has(DELETES) && self.rules.is_empty() {
            effects.replace(destination);
        } else if !spares_some
            && !effects.is_directory(destination)
            && !self.is_excluded(name, false, effects)
        {
            effects.write(destination);
        }
    }

    /// Records what `--delete` removes from one directory. It spares whatever is excluded.
    fn delete_extras(&self, source: &str, destination: &str, name: &str, effects: &mut Effects) {
        let mut pending = effects.list_directory(destination);
        while let Some(child) = pending.pop() {
            let path = join(destination, &child);
            let is_directory = effects.is_directory(&path) && !effects.is_link(&path);
            if self.is_excluded(&join(name, &child), is_directory, effects) {
                if self.arguments.has("delete-excluded") {
                    effects.replace(&path);
                }
                continue;
            }
            if effects.exists(&join(source, &child)) {
                continue;
            }
            if is_directory && !self.rules.is_empty() {
                let inner = effects.list_directory(&path);
                pending.extend(inner.iter().map(|inner| join(&child, inner)));
            } else {
                effects.replace(&path);
            }
        }
    }

    /// Unless it is told otherwise, `rsync` skips a file whose size and time are the same.
    fn is_up_to_date(&self, source: &str, destination: &str, effects: &Effects) -> bool {
        let (Some(from), Some(to)) = (effects.metadata(source), effects.metadata(destination))
        else {
            return false;
        };
        !self.arguments.has("I c ignore-times checksum")
            && from.len() == to.len()
            && (self.arguments.has("size-only") || from.modified().ok() == to.modified().ok())
    }

    /// The first rule that matches decides.
    fn is_excluded(&self, name: &str, is_directory: bool, effects: &Effects) -> bool {
        for rule in &self.rules {
            if name.is_empty() || rule.needs_directory && !is_directory {
                continue;
            }
            let mut endings = vec![name];
            if !rule.is_anchored {
                endings.extend(name.match_indices('/').map(|(at, _)| &name[at + 1..]));
            }
            if (endings.iter()).any(|ending| rule.pattern.matches(ending, &effects.work)) {
                return rule.excludes;
            }
        }
        // Once the work runs out no rule matches, which must not turn into a prediction.
        !effects.work.spend(0)
    }
}

fn join(directory: &str, name: &str) -> String {
    if directory.is_empty() {
        return name.to_owned();
    }
    format!("{directory}/{name}")
}

struct Rule {
    excludes: bool,
    /// The pattern must match from the top of the transfer. Otherwise any ending of a path will do.
    is_anchored: bool,
    needs_directory: bool,
    pattern: PathPattern,
}

/// Returns the filter rules in their order, or `None` if one of them cannot be known.
fn read_rules(arguments: &Arguments, effects: &Effects) -> Option<Vec<Rule>> {
    let mut rules = Vec::new();
    for &(option, value) in &arguments.options {
        match option {
            "exclude" | "include" => add_rule(&mut rules, option == "exclude", value, effects)?,
            "exclude-from" | "include-from" => {
                for line in effects.read(value)?.lines() {
                    if !line.starts_with(['#', ';']) {
                        add_rule(&mut rules, option == "exclude-from", line, effects)?;
                    }
                }
            }
            "f" | "filter" => match value.split_once([' ', '_'])? {
                ("-" | "exclude", text) => add_rule(&mut rules, true, text, effects)?,
                ("+" | "include", text) => add_rule(&mut rules, false, text, effects)?,
                _ => return None,
            },
            _ => {}
        }
    }
    Some(rules)
}

fn add_rule(rules: &mut Vec<Rule>, excludes: bool, text: &str, effects: &Effects) -> Option<()> {
    if text.contains(UNKNOWN) || text == "!" {
        return None;
    }
    let (excludes, text) = match text.split_at_checked(2) {
        Some(("- ", rest)) => (true, rest),
        Some(("+ ", rest)) => (false, rest),
        _ => (excludes, text),
    };
    // `dir/***` stands for the directory and for everything in it.
    let texts = match text.strip_suffix("/***") {
        Some(directory) => vec![format!("{directory}/"), format!("{directory}/**")],
        None => vec![text.to_owned()],
    };
    for text in texts {
        let source = text.trim_matches('/');
        let pattern = if source
            .split('/')
            .any(|name| name != "**" && name.contains("**"))
        {
            PathPattern::across_slashes(source, &effects.work)
        } else {
            PathPattern::by_name(source, &effects.work)
        };
        rules.push(Rule {
            excludes,
            is_anchored: text.starts_with('/'),
            needs_directory: text.ends_with('/'),
            pattern: pattern?,
        });
    }
    Some(())
}
