//! Who would be harmed if a release became active now.

use std::io;

use acc_launcher::{Pointer, lock};
use acc_platform::files;
use serde::{Deserialize, Serialize};

use crate::generation::Generation;
use crate::{Error, Updater};

/// Something that still depends on the running version.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    /// What kind of hold it has.
    pub kind: HolderKind,
    /// Its process, if that is known.
    pub pid: Option<u32>,
    /// What it is.
    pub description: String,
    /// What would end the hold, to follow the word "until".
    pub until: String,
}

/// The two kinds of hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HolderKind {
    /// A running process of the program.
    Lease,
    /// Whatever [`Program::holders`](crate::Program::holders) names.
    Binding,
}

impl Updater<'_> {
    /// Every lease but this process's own, which this call ends, and every binding.
    pub(crate) fn holders(&self) -> io::Result<Vec<Holder>> {
        let mut holders = Vec::new();
        for id in files::optional(self.layout.list_generations())?.unwrap_or_default() {
            for pid in lock::lessees(&self.layout, &id)? {
                let (name, version) = (self.product.name, id.version());
                holders.push(Holder {
                    kind: HolderKind::Lease,
                    pid,
                    description: match pid {
                        Some(pid) => format!("{} {version}", self.program.name_of(pid)),
                        None => {
                            format!("{name} {version} in another container or on another machine")
                        }
                    },
                    until: "it exits".to_owned(),
                });
            }
        }
        holders.extend(self.program.holders());
        Ok(holders)
    }

    /// Whether `target` may become active only when nothing holds the runtime. Otherwise running
    /// processes finish on their generation, beside new ones on the new.
    pub(crate) fn must_wait(&self, pointer: &Pointer, target: &Generation) -> Result<bool, Error> {
        let Some(active) = pointer
            .active
            .as_ref()
            .filter(|active| **active != target.id)
        else {
            return Ok(false);
        };
        if pointer.activating.as_ref() == Some(&target.id) {
            // The holds were checked before the fence went up, and nobody has been admitted since.
            return Ok(false);
        }
        let is_compatible = self
            .generation(active)
            .is_ok_and(|active| active.store_format() == target.store_format());
        Ok(!is_compatible || self.policy()?.wait_for_idle)
    }
}
