//! A home that was renamed, or copied, together with its data home.
//!
//! The record that came along names the old home's files. Taken at its word it would leave the new
//! home's unmended, and would change those of the original.

use std::path::{Path, PathBuf};

use super::home::is_same_place;
use super::record::Contents;
use crate::context::Context;

impl Contents {
    /// Rewrites the paths in the old home, if that is what has happened.
    pub(super) fn follow_home(&mut self, context: &Context) {
        let Some((old, new)) = self.move_of_home(context) else {
            return;
        };
        let moved = |path: &Path| match path.strip_prefix(&old) {
            Ok(below) => new.join(below).components().collect(),
            Err(_) => path.to_owned(),
        };
        let consents = self.delivery.values_mut();
        for file in consents.flat_map(|consent| &mut consent.shell_files) {
            *file = moved(file);
        }
        for install in &mut self.installs {
            for path in [&mut install.home, &mut install.root, &mut install.command] {
                *path = moved(path);
            }
            install.owned.relocate(moved);
        }
        self.directories = self.directories.iter().map(|path| moved(path)).collect();
    }

    /// The old home and the new, if the data home has moved and is at the same place in each.
    fn move_of_home(&self, context: &Context) -> Option<(PathBuf, PathBuf)> {
        let (root, new) = (context.layout.root(), context.home()?);
        let old_root = self.root.as_ref().filter(|old| **old != root)?;
        let mut homes = self.installs.iter().map(|install| &install.home);
        let old = homes.find(|home| {
            let below = old_root.strip_prefix(home);
            below.is_ok_and(|below| is_same_place(&new.join(below), &root))
        })?;
        Some((old.clone(), new))
    }
}
