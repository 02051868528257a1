//! The rules of `git clean`.

use std::path::Path;

use acc_shell::{Arguments, OptionSyntax, UNKNOWN};
use gix::glob::pattern::Case;

use super::command::{Command, FollowUp};
use super::error::Result;
use super::file::{Content, name_of};
use super::invocation::is_true;
use super::options::is_on;
use super::pathspec::HERE;
use super::remedy::Remedy;

const CLEAN: OptionSyntax =
    OptionSyntax::with_values("e exclude").abbreviations("dry-run exclude force interactive quiet");

impl Command<'_> {
    pub(super) fn clean(&mut self) -> Result<()> {
        let Some(arguments) = self.parse(CLEAN) else {
            return Ok(());
        };
        let needs_force = (self.setting("clean.requireForce")).is_none_or(|value| is_true(&value));
        if is_on(&arguments, "n dry-run")
            || arguments.has("i interactive")
            || needs_force && !is_on(&arguments, "f force")
            || arguments.has("x") && arguments.has("X")
            || arguments
                .values("e exclude")
                .any(|pattern| pattern.contains(UNKNOWN))
        {
            return Ok(());
        }
        let mut pathspecs = self.pathspecs(&arguments.operands, &arguments, HERE)?;
        let takes_directories = arguments.has("d") || !pathspecs.is_default;
        let patterns = gix::ignore::Search::from_overrides(
            arguments.values("e exclude"),
            self.checkout.git().ignore_pattern_parser()?,
        );
        for (path, file) in pathspecs.select(self.checkout) {
            if file.is_untracked()
                && is_taken(&arguments, &patterns, &path, file.is_ignored)
                && (takes_directories || self.is_beside_tracked_files(&path)?)
            {
                self.overwrite(&path, Content::Absent, pathspecs.names(&path));
            }
        }
        // A second `-f` also removes the checkouts that lie inside this one.
        if takes_directories && arguments.values("f force").count() > 1 {
            for root in self.worktrees()? {
                if let Ok(path) = root.strip_prefix(&self.invocation.root)
                    && !self.checkout.has_tracked(path)?
                    && pathspecs.matches_directory(path)
                    && is_taken(&arguments, &patterns, path, self.checkout.is_ignored(path)?)
                {
                    self.follow_ups.push(FollowUp::Removal(root));
                }
            }
        }
        self.step.remedy = Remedy::Clean;
        Ok(())
    }

    /// Without `-d`, git enters no directory that has no tracked file, except the one that it runs in.
    fn is_beside_tracked_files(&self, path: &Path) -> Result<bool> {
        let parent = path.parent().unwrap_or(path);
        Ok(!self.invocation.root.join(path).is_dir()
            && (parent == self.invocation.prefix() || self.checkout.has_tracked(parent)?))
    }
}

/// Returns whether the ignore rules, and the `patterns` of `-e` above them, let `path` be removed.
fn is_taken(
    arguments: &Arguments,
    patterns: &gix::ignore::Search,
    path: &Path,
    is_ignored: bool,
) -> bool {
    let mut is_excluded = is_ignored && !arguments.has("x");
    for ancestor in path
        .ancestors()
        .filter(|ancestor| *ancestor != Path::new(""))
    {
        let is_directory = Some(ancestor != path);
        let name = name_of(ancestor);
        if let Some(found) =
            patterns.pattern_matching_relative_path(name, is_directory, Case::Sensitive)
        {
            is_excluded = !found.pattern.is_negative();
        }
    }
    is_excluded == arguments.has("X")
}
