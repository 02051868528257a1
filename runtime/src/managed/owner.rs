//! Keeps one user from leaving files in another's directories, which that user could then neither
//! change nor remove. `sudo` is the usual way to get there.

use std::path::Path;

use acc_core::Error as Failure;
use acc_platform::user::UserId;

use crate::context::Context;

pub(super) fn check_data_home(context: &Context) -> Result<(), Failure> {
    let root = context.layout.root();
    // Others may well create their data home in a shared directory that root owns.
    let depth = if UserId::current().is_root() {
        usize::MAX
    } else {
        1
    };
    root.ancestors()
        .take(depth)
        .find_map(check)
        .unwrap_or(Ok(()))
}

/// For the commands that also change the clients' files, which are in `home`.
pub(crate) fn check_owner(home: Option<&Path>, context: &Context) -> Result<(), Failure> {
    home.filter(|_| UserId::current().is_root())
        .and_then(check)
        .transpose()?;
    check_data_home(context)
}

/// `None` if there is no such path.
fn check(path: &Path) -> Option<Result<(), Failure>> {
    let (owner, user) = (UserId::owner_of(path).ok()?, UserId::current());
    if owner == user {
        return Some(Ok(()));
    }
    let path = path.display();
    let failure = Failure::data(format!(
        "`{path}` belongs to the user with id {owner}, and this command runs as {user}"
    ));
    let hint = if user.is_root() {
        "run it as that user, without `sudo`".to_owned()
    } else {
        format!("take the directory back with `sudo chown -R {user}`, or set `ACC_DATA_HOME`")
    };
    Some(Err(failure.hint(hint).detail("reason", "foreign_owner")))
}
