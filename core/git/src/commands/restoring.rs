//! The rules of the commands that put single files back: `git restore`, `git checkout` with paths, and
//! `git checkout-index`.

use std::collections::HashMap;

use acc_shell::{Arguments, OptionSyntax};

use super::command::Command;
use super::error::Result;
use super::file::Content;
use super::history::Revision;
use super::options::is_on;
use super::pathspec::{EVERYTHING, HERE};
use super::remedy::Remedy;

const RESTORE: OptionSyntax = OptionSyntax::with_values("s source conflict pathspec-from-file")
    .abbreviations(
        "conflict ignore-skip-worktree-bits ignore-unmerged merge no-overlay no-recurse-submodules \
         ours overlay patch pathspec-file-nul pathspec-from-file progress quiet recurse-submodules \
         source staged theirs worktree",
    );
const CHECKOUT_INDEX: OptionSyntax =
    OptionSyntax::with_values("prefix stage").abbreviations("all force prefix stage stdin temp");

/// Says from where files are put back, and where to.
pub(super) struct Restoration<'a> {
    /// The files come from this revision, or else from the index.
    pub(super) source: Option<&'a str>,
    pub(super) writes_index: bool,
    pub(super) writes_disk: bool,
    /// A file that the source lacks is left as it is.
    pub(super) is_overlay: bool,
}

impl Command<'_> {
    pub(super) fn restore(&mut self) -> Result<()> {
        let Some(arguments) = self.parse(RESTORE) else {
            return Ok(());
        };
        let writes_index = arguments.has("S staged");
        let restoration = Restoration {
            source: arguments
                .last_value("s source")
                .or(writes_index.then_some("HEAD")),
            writes_index,
            writes_disk: !writes_index || arguments.has("W worktree"),
            is_overlay: is_on(&arguments, "overlay"),
        };
        self.restore_paths(&arguments.operands, &arguments, &restoration)
    }

    pub(super) fn checkout_index(&mut self) -> Result<()> {
        let Some(arguments) = self.parse(CHECKOUT_INDEX) else {
            return Ok(());
        };
        if arguments.has("prefix temp stdin") {
            return Ok(());
        }
        let takes_all = arguments.has("a all");
        let mut pathspecs = self.pathspecs(&arguments.operands, &arguments, HERE)?;
        for (path, file) in pathspecs.select(self.checkout) {
            let is_named = pathspecs.names(&path);
            let may_write = arguments.has("f force") || file.disk == Content::Absent;
            if file.is_tracked() && may_write && (takes_all || is_named) {
                self.overwrite(&path, file.index, is_named);
            }
        }
        self.step.remedy = Remedy::Restore(Vec::new());
        Ok(())
    }

    pub(super) fn restore_paths(
        &mut self,
        words: &[&str],
        arguments: &Arguments,
        restoration: &Restoration,
    ) -> Result<()> {
        let mut pathspecs = self.pathspecs(words, arguments, EVERYTHING)?;
        if pathspecs.is_default || arguments.has("p patch") {
            return Ok(());
        }
        let mut contents = HashMap::new();
        if let Some(name) = restoration.source {
            let Some(revision) = self.checkout.history.expect(name) else {
                return Ok(());
            };
            if revision == Revision::Unknown {
                for (path, file) in pathspecs.select_all(self.checkout)? {
                    let is_known = file.is_tracked() || pathspecs.names(&path);
                    contents.extend(is_known.then(|| (path, self.checkout.new_version())));
                }
            } else {
                contents.extend(self.checkout.contents_of(revision)?);
            }
        } else if !pathspecs.all_match(self.checkout)? {
            return Ok(());
        }
        for (path, file) in pathspecs.select(self.checkout) {
            let content = contents.get(&path).copied().unwrap_or(file.index);
            if content == Content::Absent && (restoration.is_overlay || !file.is_tracked()) {
                continue;
            }
            if restoration.writes_disk {
                self.overwrite(&path, content, pathspecs.names(&path));
            }
            if restoration.writes_index {
                self.checkout.file_mut(&path).index = content;
            }
        }
        if restoration.writes_disk {
            self.reset_submodules(arguments, &mut pathspecs)?;
        }
        self.step.remedy = Remedy::Restore(restoration.options());
        Ok(())
    }
}

impl Restoration<'_> {
    /// Returns the options with which `git restore` does the same.
    fn options(&self) -> Vec<String> {
        let mut options = Vec::new();
        if let Some(source) = self.source
            && (source != "HEAD" || !self.writes_index)
        {
            options.push(format!("--source={source}"));
        }
        if self.writes_index {
            options.push("-SW".to_owned());
        }
        options
    }
}
