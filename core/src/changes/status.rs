//! Lists each participant's changed files for `acc status`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{AuthorId, Ledgers};
use crate::rules::SessionRow;
use crate::{Result, Workspace};

impl Ledgers<'_> {
    /// Fills in the rows' changed files. A file in the session's own checkout is relative to its top.
    pub(crate) fn add_changed_files(
        &self,
        workspace: &Workspace,
        rows: &mut [SessionRow],
    ) -> Result<()> {
        // A sandbox may have written the rows' paths, so they only select among the checkouts that hooks have seen.
        let mut directories = vec![workspace.root.as_path()];
        directories.extend(
            rows.iter()
                .filter_map(|row| row.checkout_root.as_deref())
                .map(Path::new),
        );
        let mut roots = BTreeSet::from_iter(self.roots_in(&directories)?);
        roots.insert(workspace.root.clone());
        for root in roots {
            let Some(mut ledger) = self.open(&root)? else {
                continue;
            };
            let changes = ledger.current_changes()?;
            for row in rows.iter_mut() {
                let author = AuthorId::of(&workspace.id, &row.participant_id);
                // The row's path is outdated after its directory has been renamed.
                let own_root = row.checkout_root.as_ref().map(PathBuf::from);
                let own_root = own_root.filter(|own| own.exists());
                for (path, _) in changes.iter().filter(|(_, change)| change.is_by(author)) {
                    let file = root.join(path);
                    let shown = file.strip_prefix(own_root.as_ref().unwrap_or(&workspace.root));
                    let shown = shown.unwrap_or(&file).to_string_lossy();
                    row.changed_files.push(shown.into_owned());
                }
            }
        }
        Ok(())
    }
}
