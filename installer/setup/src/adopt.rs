//! Finds the wiring that is ours although the install record does not list it as it stands: it came
//! with dotfiles from another home, the user has respelt its paths, or the record is gone.
//!
//! What is found is added to the ownership, so an ordinary plan then keeps, replaces or removes it.

use std::path::{Path, PathBuf};

use acc_adapters::{Adapter, ChannelPaths, Site};
use acc_installer::{Artifact, Likeness};
use acc_platform::paths::is_same_place;
use serde::Deserialize;

use crate::installation::Installation;
use crate::record::FORMAT;
use crate::spelling::{COMMAND_ENDS, Spellings, split_hook};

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
    site: Site,
    home: PathBuf,
    /// This is everything that may have been installed, with any of the user's choices.
    candidates: Vec<Artifact>,
    copied_hooks: Vec<PathBuf>,
    pub(crate) hooks: Hooks,
}

#[derive(Deserialize)]
struct OtherRecord {
    installs: Vec<OtherInstallation>,
}

#[derive(Deserialize)]
struct OtherInstallation {
    root: PathBuf,
}

impl Adoption {
    pub(crate) fn new(adapter: &Adapter, site: &Site, home: &Path) -> Self {
        let mut site = site.clone();
        site.allow_rules = true;
        site.channel.get_or_insert_with(|| ChannelPaths {
            server: String::new(),
            bootstrap: String::new(),
            shims: String::new(),
            shell_files: Vec::new(),
        });
        let mut candidates = adapter.wiring(&site).artifacts;
        candidates.retain(|artifact| artifact.path().starts_with(&site.root));

        let spellings = Spellings {
            site: &site,
            home,
            copied_hooks: &[],
        };
        let (mut hooks, mut copied_hooks) = (Hooks::Missing, Vec::new());
        for command in candidates.iter().flat_map(Artifact::found_strings) {
            match spellings.other_hook(&command) {
                Some(program) if is_installed_by(&program, &site.root) => {
                    hooks = Hooks::Theirs;
                    break;
                }
                Some(program) => {
                    hooks = Hooks::Copied;
                    copied_hooks.push(program);
                }
                None if hooks == Hooks::Missing && split_hook(&command).is_some() => {
                    hooks = Hooks::Ours;
                }
                None => {}
            }
        }
        if hooks == Hooks::Copied {
            // The other home may have had a file of rules that is not written for a path with quotes.
            let plain = Site {
                command: "acc".to_owned(),
                ..site.clone()
            };
            for artifact in adapter.wiring(&plain).artifacts {
                let path = artifact.path();
                if path.starts_with(&site.root) && candidates.iter().all(|each| each.path() != path)
                {
                    candidates.push(artifact);
                }
            }
        }
        log::debug!("the hooks in `{}` are {hooks:?}", site.root.display());
        Self {
            site,
            home: home.to_owned(),
            candidates,
            copied_hooks,
            hooks,
        }
    }

    /// Makes `wanted` spell its paths as the files do, wherever that spelling works.
    pub(crate) fn respell(&self, wanted: &mut [Artifact]) {
        for artifact in wanted {
            artifact.respell(&|found, wanted| self.compare(found, wanted));
        }
    }

    /// Adds what is ours to the installation's ownership. A file that may hold an edit of the user's
    /// is listed to be saved first. `takes_edited` says whether that applies to one made for this home.
    pub(crate) fn adopt(&self, installation: &mut Installation, takes_edited: bool) {
        if self.hooks == Hooks::Theirs {
            return;
        }
        let is_unrecorded = installation.owned.is_empty();
        let has_hooks = self.hooks != Hooks::Missing;
        let mut ways = vec![Likeness::Equivalent];
        if self.hooks == Hooks::Copied || (is_unrecorded && has_hooks) {
            ways.push(Likeness::Stale);
        }
        if is_unrecorded && has_hooks {
            ways.push(Likeness::Same);
        }
        let compare = &|found: &str, wanted: &str| self.compare(found, wanted);
        for artifact in &self.candidates {
            installation.owned.adopt_entries(artifact, &ways, compare);
            let Some((wanted, found)) = artifact.texts() else {
                continue;
            };
            // A formatter, or git's conversion of line ends, changes the bytes and nothing else.
            let likeness = artifact.likeness(compare);
            if ways.contains(&likeness) || (likeness == Likeness::Same && has_hooks) {
                installation.owned.adopt_file(artifact, &found);
                continue;
            }
            let command = &self.site.command;
            let is_from_elsewhere = self.hooks == Hooks::Copied
                || (wanted.contains(command) && !found.contains(command));
            if (is_from_elsewhere || (is_unrecorded && takes_edited))
                && found != wanted
                && names_acc(&found)
                && (!artifact.is_optional() || (has_hooks && has_same_header(&found, wanted)))
                && installation.owned.adopt_file(artifact, &found)
            {
                installation.to_save.push(artifact.path().to_owned());
            }
        }
    }

    fn compare(&self, found: &str, wanted: &str) -> Likeness {
        let spellings = Spellings {
            site: &self.site,
            home: &self.home,
            copied_hooks: &self.copied_hooks,
        };
        spellings.compare(found, wanted)
    }
}

/// Returns whether the data home of the program `hook` has a record of an installation at `root`.
fn is_installed_by(hook: &Path, root: &Path) -> bool {
    let Some(data_home) = hook.ancestors().nth(3) else {
        return false;
    };
    // A record that this user cannot read is another user's, and so is about other files.
    let Ok(Some(record)) = FORMAT.read::<OtherRecord>(&data_home.join("installs.json")) else {
        return false;
    };
    let mut installations = record.installs.iter();
    installations.any(|each| is_same_place(&each.root, root))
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
