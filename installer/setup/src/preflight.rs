//! Checks, before anything is written, that the directories are not another user's or program's.
//!
//! A command run with `sudo` would otherwise leave files that the user can neither change nor remove.

use std::path::{Path, PathBuf};

use acc_core::Error;
use acc_platform::files;
use acc_platform::user::UserId;

use crate::Layout;

/// Fails if the data home belongs to another user, or if root would write in another user's `home`.
pub fn check_owner(home: Option<&Path>, layout: &Layout) -> Result<(), Error> {
    if let Some(home) = home
        && UserId::current().is_root()
    {
        check_path_owner(home)?;
    }
    check_data_home_owner(layout)
}

/// Fails if the data home belongs to another user.
pub fn check_data_home_owner(layout: &Layout) -> Result<(), Error> {
    // Root must not create it inside another user's directory either. Other users may create theirs
    // in a shared directory, so the directories above it do not matter for them.
    if UserId::current().is_root()
        && let Some(nearest) = layout.root.ancestors().find(|path| path.exists())
    {
        return check_path_owner(nearest);
    }
    check_path_owner(&layout.root)
}

fn check_path_owner(path: &Path) -> Result<(), Error> {
    let user = UserId::current();
    let owner = match UserId::owner_of(path) {
        Ok(owner) if owner != user => owner,
        // A path that does not exist has no owner.
        _ => return Ok(()),
    };
    let path = path.display();
    let error = Error::data(format!(
        "`{path}` belongs to the user with id {owner}, and this command runs as {user}"
    ));
    let hint = if user.is_root() {
        "run it as that user, without `sudo`".to_owned()
    } else {
        format!("take the directory back with `sudo chown -R {user}`, or set `ACC_DATA_HOME`")
    };
    Err(error.hint(hint).detail("reason", "foreign_owner"))
}

/// Fails if the data home is in use by agents-can-communicate, the earlier Node program that `acc`
/// replaces. That program uses the same file names for other formats.
pub fn check_no_node_package(layout: &Layout) -> Result<(), Error> {
    let Some(found) = find_node_package_file(layout) else {
        return Ok(());
    };
    let (found, root) = (found.display(), layout.root.display());
    let message = format!(
        "`{found}` belongs to the Node package agents-can-communicate, so nothing was changed"
    );
    let hint = format!(
        "run that package's `acc uninstall` and `npm uninstall -g agents-can-communicate`, \
         move `{root}` away, and install again"
    );
    let error = Error::data(message).hint(hint);
    Err(error.detail("reason", "node_package"))
}

/// Finds a file that only the Node program writes. A file that cannot be read proves nothing, and is skipped.
fn find_node_package_file(layout: &Layout) -> Option<PathBuf> {
    let names = ["control.json", "launchers", "bin/acc.mjs"];
    let mut candidates = names.map(|name| layout.runtime.join(name)).to_vec();
    let bytes = fs_err::read(layout.record()).unwrap_or_default();
    let record: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
    if record.get("schemaVersion").is_some() && record["installs"][0].get("accVersion").is_some() {
        candidates.push(layout.record());
    }
    for store in files::list(&layout.workspaces()).unwrap_or_default() {
        candidates.push(store.join("protocol.json"));
    }
    candidates.into_iter().find(|path| path.exists())
}
