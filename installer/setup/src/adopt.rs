//! Finds the wiring that is ours although the install record does not list it as it stands: it came
//! with dotfiles from another home, the user has respelt its paths, or the record is gone.
//!
//! What is found is added to the ownership, so an ordinary plan then keeps, replaces or removes it.

use std::path::Path;

use acc_adapters::{Adapter, ChannelPaths, Site};
use acc_installer::{Artifact, Likeness};
use acc_platform::paths::is_same_place;

use crate::installation::Installation;
use crate::record::is_installed_by;
use crate::spelling::{COMMAND_ENDS, Spellings, data_home_of, split_hook};

/// These files in a home may have the channel route's block, whichever shell the other machine had.
const SHELL_FILES: [&str; 6] = [
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".profile",
    ".zshrc",
    ".config/zsh/.zshrc",
];
/// The lines of a skill that tell ours from another of the same name.
const SKILL_HEADER_LINES: usize = 3;

/// The hooks that a client's files have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hooks {
    /// No hook starts any `acc`.
    Missing,
    /// They start this `acc`, however they spell it.
    Ours,
    /// Some were written for another home.
    Copied,
    /// Another data home on this machine has installed them here, and still needs them.
    Theirs,
}

/// Looks at the files of one installation.
pub(crate) struct Adoption {
    spellings: Spellings,
    /// This is everything that may have been installed, with any of the user's choices.
    candidates: Vec<Artifact>,
    has_channel: bool,
    pub(crate) hooks: Hooks,
}

impl Adoption {
    pub(crate) fn new(adapter: &Adapter, site: &Site, home: &Path) -> Self {
        let widest = with_every_choice(site, home);
        let mut adoption = Self {
            candidates: candidates(adapter, &widest),
            has_channel: site.channel.is_some(),
            hooks: Hooks::Missing,
            spellings: Spellings {
                site: widest,
                home: home.to_owned(),
                copied_from: Vec::new(),
            },
        };
        adoption.find_hooks();
        log::debug!(
            "the hooks in `{}` are {:?}",
            site.root.display(),
            adoption.hooks
        );
        if adoption.hooks == Hooks::Copied {
            // The other home may have had a file of rules that is not written for a path with quotes.
            let mut plain = adoption.spellings.site.clone();
            "acc".clone_into(&mut plain.command);
            let mut more = candidates(adapter, &plain);
            more.retain(|new| adoption.candidates.iter().all(|it| it.path() != new.path()));
            adoption.candidates.extend(more);
        }
        adoption
    }

    fn find_hooks(&mut self) {
        for command in self.candidates.iter().flat_map(Artifact::found_strings) {
            if let Some(hook) = self.spellings.other_hook(&command) {
                let data_home = data_home_of(&hook);
                if is_installed_by(data_home, &self.spellings.site.root) {
                    self.hooks = Hooks::Theirs;
                    return;
                }
                self.hooks = Hooks::Copied;
                self.spellings.copied_from.push(data_home.to_owned());
            } else if self.hooks == Hooks::Missing && split_hook(&command).is_some() {
                self.hooks = Hooks::Ours;
            }
        }
    }

    /// Makes `wanted` spell its paths as the files do, wherever that spelling works.
    pub(crate) fn respell(&self, wanted: &mut [Artifact]) {
        for artifact in wanted {
            artifact.respell(&|found, wanted| self.spellings.compare(found, wanted));
        }
    }

    /// Adds what is ours to the installation's ownership. A file that may hold an edit of the user's
    /// is listed to be saved first. `takes_edited` says whether that applies to one made for this home.
    pub(crate) fn adopt(&self, installation: &mut Installation, takes_edited: bool) {
        if self.hooks == Hooks::Theirs {
            return;
        }
        let (owned, has_hooks) = (&mut installation.owned, self.hooks != Hooks::Missing);
        let takes_edited = takes_edited && owned.is_empty();
        let is_record_missing = has_hooks && owned.is_empty();
        let is_written_elsewhere = is_record_missing || self.hooks == Hooks::Copied;
        let mut ways = vec![Likeness::Equivalent];
        if is_written_elsewhere || self.has_channel {
            ways.push(Likeness::Stale);
        }
        if is_record_missing {
            ways.push(Likeness::Same);
        }
        let compare = &|found: &str, wanted: &str| self.spellings.compare(found, wanted);
        for artifact in &self.candidates {
            owned.adopt_entries(artifact, &ways, compare);
            let Some((wanted, found)) = artifact.texts() else {
                continue;
            };
            // A formatter, or git's conversion of line ends, changes the bytes and nothing else.
            let likeness = artifact.likeness(compare);
            if ways.contains(&likeness) || (likeness == Likeness::Same && has_hooks) {
                owned.adopt_file(artifact, &found);
            } else if (takes_edited || self.is_for_another_home(&found, wanted))
                && self.is_version_of(artifact, &found, wanted)
                && owned.adopt_file(artifact, &found)
            {
                installation.to_save.push(artifact.path().to_owned());
            }
        }
        if is_written_elsewhere {
            owned.adopt_directories(&installation.root);
        }
    }

    fn is_for_another_home(&self, found: &str, wanted: &str) -> bool {
        let command = &self.spellings.site.command;
        self.hooks == Hooks::Copied || (wanted.contains(command) && !found.contains(command))
    }

    /// Returns whether a file is a changed copy of ours. The user may have a skill of the same name.
    fn is_version_of(&self, artifact: &Artifact, found: &str, wanted: &str) -> bool {
        let is_our_skill = self.hooks != Hooks::Missing && has_same_header(found, wanted);
        found != wanted && names_acc(found) && (!artifact.is_optional() || is_our_skill)
    }
}

/// Returns `site` as it would be with allow rules, and with the channel route in every shell.
fn with_every_choice(site: &Site, home: &Path) -> Site {
    let mut site = site.clone();
    site.allow_rules = true;
    let shims = data_home_of(site.hook.as_ref()).join("shims");
    let channel = site.channel.get_or_insert_with(|| ChannelPaths {
        server: String::new(),
        bootstrap: String::new(),
        shims: shims.display().to_string(),
        shell_files: Vec::new(),
    });
    for file in SHELL_FILES.map(|name| home.join(name)) {
        // One file under two names would lose its block twice.
        if file.exists()
            && !channel
                .shell_files
                .iter()
                .any(|it| is_same_place(it, &file))
        {
            channel.shell_files.push(file);
        }
    }
    site
}

/// Lists the artifacts that can come with dotfiles, which the shim in the data home cannot.
fn candidates(adapter: &Adapter, site: &Site) -> Vec<Artifact> {
    let mut artifacts = adapter.wiring(site).artifacts;
    if let Some(channel) = &site.channel {
        artifacts.retain(|artifact| !artifact.path().starts_with(&channel.shims));
    }
    artifacts
}

fn names_acc(text: &str) -> bool {
    // A rule may have the path as a regular expression, in which each dot is escaped.
    let text = text.replace("\\.", ".");
    text.contains("/acc-hook") || COMMAND_ENDS.iter().any(|end| text.contains(end))
}

fn has_same_header(found: &str, wanted: &str) -> bool {
    let header = wanted.lines().take(SKILL_HEADER_LINES);
    found.lines().take(SKILL_HEADER_LINES).eq(header)
}
