//! The rules of `git add`, `commit`, `rm` and `mv`.

use std::path::{Path, PathBuf};

use acc_platform::paths::resolve_parent;
use acc_shell::{Arguments, OptionSyntax, UNKNOWN};

use super::command::{Command, FollowUp};
use super::error::Result;
use super::file::{Content, File, name_of};
use super::forecast::Action;
use super::history::Revision;
use super::options::is_on;
use super::pathspec::{EVERYTHING, HERE};
use super::remedy::Remedy;

const ADD: OptionSyntax = OptionSyntax::with_values("chmod pathspec-from-file").abbreviations(
    "all chmod dry-run edit force ignore-errors ignore-missing ignore-removal intent-to-add \
     interactive no-all no-ignore-removal patch pathspec-file-nul pathspec-from-file refresh \
     renormalize sparse update verbose",
);
const COMMIT: OptionSyntax = OptionSyntax::with_values(
    "m message F file C reuse-message c reedit-message t template author date cleanup fixup squash \
     trailer pathspec-from-file",
)
.optional_values("S u")
.abbreviations(
    "all allow-empty allow-empty-message amend author branch cleanup date dry-run edit file fixup \
     gpg-sign include interactive long message no-edit no-verify null only patch pathspec-file-nul \
     pathspec-from-file porcelain quiet reedit-message reset-author reuse-message short signoff \
     squash status template trailer untracked-files verbose verify",
);
const RM: OptionSyntax = OptionSyntax::with_values("pathspec-from-file")
    .abbreviations("cached dry-run force ignore-unmatch pathspec-from-file quiet sparse");
const MV: OptionSyntax = OptionSyntax::FLAGS_ONLY.abbreviations("dry-run force sparse verbose");

impl Command<'_> {
    pub(super) fn add(&mut self) -> Result<()> {
        let Some(arguments) = self.parse(ADD) else {
            return Ok(());
        };
        let mut pathspecs = self.pathspecs(&arguments.operands, &arguments, EVERYTHING)?;
        let removals = arguments.last_of("A all no-ignore-removal no-all ignore-removal");
        let skips_removals =
            matches!(removals, Some("no-all" | "ignore-removal")) || arguments.has("renormalize");
        let is_update = arguments.has("u update renormalize");
        if is_on(&arguments, "n dry-run")
            || arguments.has("p patch i interactive e edit refresh")
            || pathspecs.is_default && !is_update && (removals.is_none() || skips_removals)
        {
            return Ok(());
        }
        self.step.remedy = Remedy::Add;
        for (path, file) in pathspecs.select(self.checkout) {
            let is_skipped = if file.is_tracked() {
                file.disk == Content::Absent && skips_removals
            } else {
                is_update || file.is_ignored && !arguments.has("f force")
            };
            if is_skipped || file.index == file.disk {
                continue;
            }
            if !arguments.has("N intent-to-add") || file.disk == Content::Absent {
                if file.disk != file.base {
                    self.note(&path, Action::Stage, pathspecs.names(&path));
                }
                self.checkout.file_mut(&path).index = file.disk;
            } else if file.is_untracked() {
                self.checkout.file_mut(&path).index = Content::Promised;
            }
        }
        Ok(())
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        let Some(arguments) = self.parse(COMMIT) else {
            return Ok(());
        };
        let mut pathspecs = self.pathspecs(&arguments.operands, &arguments, EVERYTHING)?;
        let (takes_all, has_paths) = (is_on(&arguments, "a all"), !pathspecs.is_default);
        if arguments.has("dry-run short porcelain long z null p patch interactive")
            || takes_all && has_paths
        {
            return Ok(());
        }
        let is_reword = arguments
            .values("fixup")
            .any(|value| value.starts_with("reword:"));
        let takes_index =
            arguments.has("i include") || !(has_paths || is_reword || arguments.has("o only"));
        for (path, file) in self.checkout.snapshot() {
            let is_selected = has_paths && pathspecs.matches(&path);
            let is_known = file.is_tracked() || !takes_index && file.head != Content::Absent;
            if (takes_all || is_selected) && is_known {
                self.commit_file(&path, file.disk, pathspecs.names(&path));
            } else if takes_index && file.is_staged() {
                self.commit_file(&path, file.index, false);
            }
        }
        self.checkout.history.move_head(Revision::Unknown);
        self.checkout.has_only_untracked_changes |= takes_all;
        self.step.remedy = Remedy::commit(&arguments, self.is_merging());
        Ok(())
    }

    /// Commits what is staged, as `git merge --continue` and its relatives do.
    pub(super) fn commit_index(&mut self) {
        for (path, file) in self.checkout.snapshot() {
            if file.is_staged() {
                self.commit_file(&path, file.index, false);
            }
        }
        self.checkout.history.move_head(Revision::Unknown);
    }

    fn commit_file(&mut self, path: &Path, content: Content, is_named: bool) {
        let file = self.checkout.file(path);
        if content != file.head && content != file.base {
            self.note(path, Action::Commit, is_named);
        }
        let file = self.checkout.file_mut(path);
        (file.base, file.head, file.index) = (content, content, content);
    }

    /// Git commits no part of the index on its own while a merge or a cherry-pick is under way.
    fn is_merging(&self) -> bool {
        let directory = self.checkout.git().git_dir();
        directory.join("MERGE_HEAD").exists() || directory.join("CHERRY_PICK_HEAD").exists()
    }

    pub(super) fn rm(&mut self) -> Result<()> {
        let Some(arguments) = self.parse(RM) else {
            return Ok(());
        };
        let mut pathspecs = self.pathspecs(&arguments.operands, &arguments, HERE)?;
        if pathspecs.is_default
            || is_on(&arguments, "n dry-run")
            || !arguments.has("ignore-unmatch") && !pathspecs.all_match(self.checkout)?
        {
            return Ok(());
        }
        let index = self.checkout.git().index_or_empty()?;
        for path in pathspecs.paths() {
            // A submodule is a directory that git removes without `-r`.
            let name = name_of(&path);
            let is_directory = name.is_empty()
                || index.path_is_directory(name) && index.entry_range(name).is_none();
            if is_directory && !arguments.has("r") {
                return Ok(());
            }
        }
        let mut files = pathspecs.select_all(self.checkout)?;
        files.retain(|(_, file)| file.is_tracked());
        let (is_forced, keeps_files) = (is_on(&arguments, "f force"), arguments.has("cached"));
        if !is_forced && !keeps_files && files.iter().any(|(_, file)| needs_force(file)) {
            return Ok(());
        }
        for (path, file) in files {
            if !keeps_files && file.disk != Content::Absent {
                self.remove(&path, pathspecs.names(&path));
            }
            self.checkout.file_mut(&path).index = Content::Absent;
        }
        if is_forced && !keeps_files {
            let submodules = self.submodules(&mut pathspecs)?;
            self.follow_ups
                .extend(submodules.into_iter().map(FollowUp::Removal));
        }
        Ok(())
    }

    pub(super) fn mv(&mut self) -> Result<()> {
        let Some(arguments) = self.parse(MV) else {
            return Ok(());
        };
        if is_on(&arguments, "n dry-run") {
            return Ok(());
        }
        for (source, destination) in self.moves(&arguments)? {
            (self.checkout).load_tracked(name_of(&source), |path| path.starts_with(&source))?;
            let mut files = self.checkout.snapshot();
            files.retain(|(path, file)| path.starts_with(&source) && file.disk != Content::Absent);
            for (path, file) in files {
                let inner = path.strip_prefix(&source)?;
                let moved: PathBuf = destination.join(inner).components().collect();
                self.checkout.load_paths([&moved].into_iter())?;
                self.remove(&path, path == source);
                self.remove(&moved, path == source);
                self.checkout.file_mut(&path).index = Content::Absent;
                let moved = self.checkout.file_mut(&moved);
                (moved.index, moved.disk) = (file.index, file.disk);
            }
            // The destination may be watched although the source is not.
            let is_file = !self.invocation.root.join(&source).is_dir();
            if is_file
                && !self
                    .step
                    .effects
                    .iter()
                    .any(|effect| effect.path == destination)
            {
                self.checkout.load_paths([&destination].into_iter())?;
                self.remove(&destination, true);
                let content = self.checkout.new_version();
                let moved = self.checkout.file_mut(&destination);
                (moved.index, moved.disk) = (content, content);
            }
        }
        Ok(())
    }

    /// Returns each source of `git mv` with its new path, or nothing if git would reject the command.
    fn moves(&self, arguments: &Arguments) -> Result<Vec<(PathBuf, PathBuf)>> {
        let (root, mut moves) = (&self.invocation.root, Vec::new());
        let Some((last, sources)) = arguments.operands.split_last() else {
            return Ok(moves);
        };
        let target = resolve_parent(&self.invocation.directory.join(last));
        for word in sources.iter().filter(|word| !word.contains(UNKNOWN)) {
            let source = resolve_parent(&self.invocation.directory.join(word));
            let destination = match source.file_name() {
                Some(name) if target.is_dir() => target.join(name),
                _ => target.clone(),
            };
            let is_blocked = destination.symlink_metadata().is_ok() && !arguments.has("f force");
            let (source, destination) =
                (source.strip_prefix(root)?, destination.strip_prefix(root)?);
            let is_vacated = (self.checkout.files.get(destination))
                .is_some_and(|file| file.disk == Content::Absent);
            if self.checkout.has_tracked(source)? && (!is_blocked || is_vacated) {
                moves.push((source.to_owned(), destination.to_owned()));
            } else if !arguments.has("k") {
                return Ok(Vec::new());
            }
        }
        Ok(moves)
    }

    fn remove(&mut self, path: &Path, is_named: bool) {
        self.note(path, Action::Remove, is_named);
        let file = self.checkout.file_mut(path);
        (file.disk, file.is_changed_by_line) = (Content::Absent, true);
    }
}

/// `git rm` without `-f` removes nothing if one of its files has a change, other than being deleted.
fn needs_force(file: &File) -> bool {
    file.disk != Content::Absent && file.is_modified()
}
