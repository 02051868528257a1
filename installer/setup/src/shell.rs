//! Finds the start-up files of the user's shell, in which the channel route puts its shim on `PATH`.

use std::path::{Path, PathBuf};

use acc_platform::paths::is_same_place;

use crate::detect::start_probe;
use crate::{Home, Machine};

/// A shell whose start-up files `acc` can edit.
pub(crate) enum Shell {
    Zsh(PathBuf),
    Bash,
}

impl Shell {
    /// Returns the shell that `SHELL` names, if the channel route can work with it.
    pub(crate) fn detect(machine: Machine) -> Option<Self> {
        // A directory with a colon in its name cannot be put on `PATH`.
        if machine.layout.shims().to_string_lossy().contains(':') {
            return None;
        }
        let program = machine.environment.absolute_path("SHELL")?;
        match program.file_name()?.to_str()? {
            "zsh" => Some(Self::Zsh(program)),
            "bash" => Some(Self::Bash),
            _ => None,
        }
    }

    /// Lists the files that a new interactive shell reads last.
    pub(crate) fn start_up_files(&self, home: &Home) -> Vec<PathBuf> {
        match self {
            Self::Zsh(program) => vec![zsh_directory(program, home).join(".zshrc")],
            Self::Bash => bash_files(&home.path),
        }
    }
}

/// Asks zsh itself for `ZDOTDIR`, because `.zshenv` or `.zprofile` may set it without exporting it.
fn zsh_directory(zsh: &Path, home: &Home) -> PathBuf {
    let exported = home.variables.absolute_path("ZDOTDIR");
    let mut variables: Vec<_> = home.machine.environment.iter().collect();
    variables.retain(|(name, _)| *name != "HOME" && *name != "ZDOTDIR");
    variables.push(("HOME".as_ref(), home.path.as_os_str()));
    if let Some(directory) = &exported {
        variables.push(("ZDOTDIR".as_ref(), directory.as_os_str()));
    }
    let arguments = ["-l", "-c", r#"print; print -r -- "acc:${ZDOTDIR:-$HOME}""#];
    if let Some(child) = start_probe(zsh, &arguments, &variables.into_iter().collect()) {
        for line in child.lines() {
            if let Some(directory) = line.strip_prefix("acc:")
                && Path::new(directory).is_absolute()
            {
                return directory.into();
            }
        }
    }
    exported.unwrap_or_else(|| home.path.clone())
}

fn bash_files(home: &Path) -> Vec<PathBuf> {
    // A login shell skips `.bashrc`, and reads the first of these files that exists.
    let profiles = [".bash_profile", ".bash_login", ".profile"].map(|name| home.join(name));
    let existing = profiles.into_iter().find(|file| file.exists());
    let profile = existing.unwrap_or_else(|| home.join(".profile"));
    let mut files = vec![home.join(".bashrc"), profile];
    files.dedup_by(|one, other| is_same_place(one, other));
    files
}
