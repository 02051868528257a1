//! Predicts the changes of the git commands that name their files, without running git.
//!
//! A pathspec selects files from the index, and not from the disk. It therefore reaches a tracked
//! file that was deleted, and spares an untracked one in the same directory.

mod index;
mod pathspec;
mod repository;

use std::collections::HashSet;
use std::path::Path;

use super::copy;
use crate::arguments::{Arguments, OptionSyntax};
use crate::effects::Effects;
use crate::syntax::UNKNOWN;
use index::Entry;
use pathspec::{Pathspec, Scope};
use repository::Repository;

pub(super) const OPTIONS: OptionSyntax =
    OptionSyntax::with_values("C c git-dir work-tree namespace config-env").until_operand();

const LONG_NAMES: &str = "cached detach dry-run force include-untracked message orphan \
                          pathspec-from-file recurse-submodules source staged worktree";

/// A directory with more matches than this is reported whole, because each costs the hook a look-up.
const MAX_LISTED_FILES: usize = 1000;

/// A command lets its pathspecs select from these files.
#[derive(Clone, Copy, PartialEq)]
enum Candidates {
    Tracked,
    TrackedAndSubmodules,
    /// These are the files of some commit. Only the tracked ones among them are known.
    Committed,
    Untracked,
    All,
}

pub(super) fn git(global: &Arguments, effects: &mut Effects) {
    let Some((&command, words)) = global.operands.split_first() else {
        return;
    };
    let with_value = match command {
        "checkout" => "b B orphan conflict pathspec-from-file",
        "clean" => "e exclude",
        "restore" => "s source conflict pathspec-from-file",
        "mv" | "rm" | "stash" => "m message pathspec-from-file",
        "add" | "stage" => return effects.has_staged = true,
        "branch" | "fetch" | "pull" | "tag" => return effects.has_unknown_references = true,
        _ => return,
    };
    let syntax = OptionSyntax::with_values(with_value).abbreviations(LONG_NAMES);
    let arguments = syntax.parse(words);
    if arguments.has("h help n dry-run cached") {
        return;
    }
    let cwd = effects.cwd.clone();
    for directory in global.values("C").filter(|directory| !directory.is_empty()) {
        effects.enter_directory(directory);
    }
    // In another working tree, the paths may mean other files.
    if matches!(global.last_value("work-tree"), None | Some(".")) {
        run(command, &arguments, global, effects);
    }
    effects.cwd = cwd;
}

fn run(command: &str, arguments: &Arguments, global: &Arguments, effects: &mut Effects) {
    if command == "mv" {
        return copy::mv(arguments, effects);
    }
    let Some(cwd) = effects.cwd.clone() else {
        // An absolute path is known wherever the command runs.
        if matches!(command, "checkout" | "restore" | "rm") && !arguments.has("S staged") {
            for name in &arguments.operands {
                effects.replace(name);
            }
        }
        return;
    };
    let cwd = fs_err::canonicalize(&cwd).unwrap_or(cwd);
    let repository = if global.has("git-dir") {
        None
    } else {
        Repository::around(&cwd, &effects.work)
    };
    // The command may first create its repository, so plain paths count even without one.
    let root = repository
        .as_ref()
        .map_or(Path::new("/"), |found| &found.root);
    let git = Git {
        repository: repository.as_ref(),
        scope: Scope {
            root,
            cwd: &cwd,
            everything: if matches!(command, "clean" | "rm") {
                "."
            } else {
                ":/"
            },
            global,
        },
    };
    let Some((mut words, candidates)) = git.paths_of(command, arguments, effects) else {
        return;
    };
    let list = arguments.last_value("pathspec-from-file");
    let list = list.and_then(|file| effects.read(file)).unwrap_or_default();
    words.extend(
        list.split(['\n', '\r', '\0'])
            .filter(|word| !word.is_empty()),
    );
    let mut pathspecs = git.scope.parse_all(&words, &effects.work);
    // Without `-r`, `git rm` refuses a directory, and then removes nothing at all.
    if command == "rm" && !arguments.has("r") {
        let is_refused = |pathspec: &Pathspec| {
            let path = root.join(&pathspec.path);
            !pathspec.is_exclusion && path.is_dir() && !path.is_symlink() && !is_nested(&path, root)
        };
        if pathspecs.iter().any(is_refused) {
            pathspecs.clear();
        }
    }
    git.record(&pathspecs, candidates, effects);
}

struct Git<'a> {
    repository: Option<&'a Repository>,
    scope: Scope<'a>,
}

impl Git<'_> {
    /// Returns a command's pathspecs and what they select from, if it changes the working tree.
    fn paths_of<'w>(
        &self,
        command: &str,
        arguments: &Arguments<'w>,
        effects: &Effects,
    ) -> Option<(Vec<&'w str>, Candidates)> {
        let operands = arguments.operands.as_slice();
        let (words, candidates) = match command {
            "checkout" if arguments.has("b B t d orphan track detach") => return None,
            "checkout" => match (arguments.separator, operands) {
                (Some(0), _) => (operands, Candidates::Tracked),
                (Some(_), [_, paths @ ..]) => (paths, Candidates::Committed),
                (None, [first, paths @ ..]) if !self.is_path(first, effects) => {
                    (paths, Candidates::of_commit(first))
                }
                _ => (operands, Candidates::Tracked),
            },
            // Ignore rules are not read, so nothing is known where they decide what goes.
            "clean" if arguments.has("e X exclude") || !arguments.has("f force") => return None,
            "clean" => (operands, Candidates::Untracked),
            "restore" if arguments.has("S staged") && !arguments.has("W worktree") => return None,
            "restore" => match arguments.last_value("s source") {
                Some(source) => (operands, Candidates::of_commit(source)),
                None => (operands, Candidates::Tracked),
            },
            "rm" => (operands, Candidates::TrackedAndSubmodules),
            "stash" => {
                let words = match operands {
                    _ if arguments.separator == Some(0) => operands,
                    ["push", paths @ ..] => paths,
                    ["list" | "save" | "show", ..] => return None,
                    _ if operands.is_empty() || arguments.has("p patch") => operands,
                    _ => return None,
                };
                if arguments.has("u a include-untracked all") {
                    (words, Candidates::All)
                } else {
                    (words, Candidates::Tracked)
                }
            }
            _ => return None,
        };
        if candidates == Candidates::Tracked && arguments.has("recurse-submodules") {
            return Some((words.to_vec(), Candidates::TrackedAndSubmodules));
        }
        Some((words.to_vec(), candidates))
    }

    /// Tells a path from a revision as `git checkout` does, where a reference wins over a file.
    fn is_path(&self, name: &str, effects: &Effects) -> bool {
        let work = &effects.work;
        if name.contains(UNKNOWN) {
            return false;
        }
        let is_impossible_name = name.ends_with('/')
            || name.contains(['*', '?', '['])
            || name.starts_with(['.', '/']) && !name.starts_with("...")
            || name.starts_with(':');
        if is_impossible_name {
            return true;
        }
        if effects.has_unknown_references {
            return false;
        }
        let repository = self.repository;
        match repository.and_then(|repository| repository.has_reference(name, work)) {
            Some(true) => return false,
            // Branches are often named like directories, and these branches cannot be listed.
            None if effects.is_directory(name) => return false,
            _ => {}
        }
        let Some(tracked) = self.tracked_files(effects) else {
            return effects.exists(name);
        };
        let pathspecs = self.scope.parse_all(&[name], work);
        let is_tracked =
            |entry: &Entry| pathspecs.iter().any(|each| each.matches(&entry.path, work));
        tracked.iter().any(is_tracked) || effects.has_staged && effects.exists(name)
    }

    fn tracked_files(&self, effects: &Effects) -> Option<Vec<Entry>> {
        self.repository?.tracked_files(&effects.work)
    }

    fn record(&self, pathspecs: &[Pathspec], candidates: Candidates, effects: &mut Effects) {
        let root = self.scope.root;
        let (exclusions, inclusions): (Vec<_>, Vec<_>) =
            pathspecs.iter().partition(|pathspec| pathspec.is_exclusion);
        let mut index = None;
        for pathspec in inclusions {
            let path = root.join(&pathspec.path);
            let is_whole = pathspec.is_plain()
                && !exclusions
                    .iter()
                    .any(|each| each.may_overlap(&pathspec.path));
            // One file needs no index, and a commit may hold files that the index lacks.
            let takes_all = matches!(candidates, Candidates::Committed | Candidates::All)
                || candidates != Candidates::Untracked && (path.is_file() || effects.has_staged);
            if is_whole && takes_all {
                effects.replace_path(&path);
                continue;
            }
            let Some(tracked) = index.get_or_insert_with(|| self.tracked_files(effects)) else {
                if is_whole && candidates != Candidates::Untracked {
                    effects.replace_path(&path);
                }
                continue;
            };
            let work = &effects.work;
            if !work.spend(tracked.len()) {
                return;
            }
            let mut files = self.files(candidates, tracked, pathspec, effects);
            files.retain(|file| !exclusions.iter().any(|each| each.matches(file, work)));
            if is_whole && files.len() > MAX_LISTED_FILES && candidates != Candidates::Untracked {
                effects.replace_path(&path);
            } else {
                for file in files {
                    effects.replace_path(&root.join(file));
                }
            }
        }
    }

    /// Returns the candidates that `pathspec` matches, relative to the top of the working tree.
    fn files(
        &self,
        candidates: Candidates,
        tracked: &[Entry],
        pathspec: &Pathspec,
        effects: &Effects,
    ) -> Vec<String> {
        let mut files = Vec::new();
        if candidates != Candidates::Untracked {
            for entry in tracked {
                if (!entry.is_submodule || candidates == Candidates::TrackedAndSubmodules)
                    && pathspec.matches(&entry.path, &effects.work)
                {
                    files.push(entry.path.clone());
                }
            }
        }
        if !matches!(candidates, Candidates::Untracked | Candidates::All) {
            return files;
        }
        let root = self.scope.root;
        let tracked: HashSet<_> = tracked.iter().map(|entry| entry.path.as_str()).collect();
        let mut pending = vec![pathspec.fixed_directory().to_owned()];
        while let Some(name) = pending.pop() {
            let path = root.join(&name);
            let Ok(metadata) = path.symlink_metadata() else {
                continue;
            };
            if !metadata.is_dir() {
                if !tracked.contains(name.as_str()) && pathspec.matches(&name, &effects.work) {
                    files.push(name);
                }
            } else if !is_nested(&path, root) {
                for child in effects.list_directory(&path.to_string_lossy()) {
                    if child != ".git" && files.len() < MAX_LISTED_FILES {
                        pending.push(Path::new(&name).join(child).to_string_lossy().into_owned());
                    }
                }
            }
        }
        files
    }
}

impl Candidates {
    fn of_commit(revision: &str) -> Self {
        // The index is made from `HEAD`, so it lists that commit's files.
        match revision {
            "HEAD" | "@" => Self::Tracked,
            _ => Self::Committed,
        }
    }
}

/// Returns whether `directory` is another repository inside the one at `root`.
fn is_nested(directory: &Path, root: &Path) -> bool {
    directory != root && directory.join(".git").exists()
}
