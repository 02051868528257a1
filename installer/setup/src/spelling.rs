//! Works out what a path in a client's files means on this machine. People copy those files between
//! homes, and type `$HOME` into them so that one copy serves several machines.

use std::path::{Path, PathBuf};

use acc_adapters::Site;
use acc_core::text::shell_word;
use acc_installer::Likeness;
use acc_platform::paths::{is_same_place, parent};

use crate::record::is_installed_by;

/// The path of `acc-hook` ends like this in every data home.
const HOOK_END: &str = "/runtime/bin/acc-hook";
/// The path by which models run `acc` ends in one of these ways.
pub(crate) const COMMAND_ENDS: [&str; 2] = ["/.local/bin/acc", "/runtime/bin/acc"];

/// The paths of one installation, with which those in its files are compared.
pub(crate) struct Spellings {
    pub(crate) site: Site,
    pub(crate) home: PathBuf,
    /// These are the data homes of other machines, whose `acc-hook` the client's hooks start.
    pub(crate) copied_from: Vec<PathBuf>,
}

impl Spellings {
    /// Compares a string in a client's file with the one that `acc` would write there.
    pub(crate) fn compare(&self, found: &str, wanted: &str) -> Likeness {
        if found == wanted {
            return Likeness::Same;
        }
        if let (Some((_, rest)), Some((_, wanted_rest))) = (split_hook(found), split_hook(wanted)) {
            return match (self.other_hook(found), rest == wanted_rest) {
                // The installer knows an entry with our own spelling by its marks.
                (None, _) if found.contains(&shell_word(&self.site.hook)) => Likeness::Different,
                (None, true) => Likeness::Equivalent,
                (None, false) => Likeness::Edited,
                (Some(_), true) => Likeness::Stale,
                (Some(_), false) => Likeness::Different,
            };
        }
        if let Some(channel) = &self.site.channel
            && let Some(word) = replacement_of(&shell_word(&channel.shims), found, wanted)
            && let Some(shims) = self.expand(word)
        {
            if is_same_place(&shims, channel.shims.as_ref()) {
                return Likeness::Equivalent;
            } else if shims.ends_with("shims") && !is_installed_by(parent(&shims), &self.site.root)
            {
                return Likeness::Stale;
            }
        }
        if self.is_stale_grant(found, wanted) {
            return Likeness::Stale;
        }
        Likeness::Different
    }

    /// Returns the `acc-hook` that a command starts, unless it is ours or there is none.
    pub(crate) fn other_hook(&self, command: &str) -> Option<PathBuf> {
        let (word, rest) = split_hook(command)?;
        // With no arguments after it, the path is run without a shell and is taken as it stands.
        let program = if rest.is_empty() {
            word.into()
        } else {
            self.expand(word)?
        };
        (!is_same_place(&program, self.site.hook.as_ref())).then_some(program)
    }

    /// Returns the path that a shell makes of `word`. A word that the user has made more of, with
    /// another variable or a wrapper, gives `None` and is trusted to work.
    fn expand(&self, word: &str) -> Option<PathBuf> {
        if word.ends_with(&shell_word(&self.site.hook)) && word.contains(' ') {
            return None;
        }
        let home = self.home.to_string_lossy();
        for start in ["~", "\"$HOME", "\"${HOME}", "$HOME", "${HOME}"] {
            if let Some(rest) = word.strip_prefix(start)
                && rest.starts_with(['/', '"', '\''])
            {
                // Without quotes, a space in the variable's value splits the word.
                if start.starts_with('$') && home.contains(' ') {
                    return Some(word.into());
                }
                let after_home = unquote(word).split_off(start.trim_start_matches('"').len());
                return Some(format!("{home}{after_home}").into());
            }
        }
        let is_literal = word.starts_with('\'') || !word.contains('$');
        let path = unquote(word);
        (is_literal && path.starts_with(['/', '~', '$']) && !path.contains(" ~/"))
            .then(|| path.into())
    }

    /// Returns whether `found` is the allow rule or sandbox grant `wanted`, made for a home that
    /// a copied hook names. Any other may be the user's own, however much its path looks like ours.
    fn is_stale_grant(&self, found: &str, wanted: &str) -> bool {
        let site = &self.site;
        let (mut commands, mut workspaces) = (Vec::new(), Vec::new());
        for data_home in &self.copied_from {
            workspaces.push(data_home.join("workspaces"));
            commands.push(data_home.join("runtime/bin/acc"));
            // The link is in the home, which is known only to be some directory above the data home.
            commands.extend(
                data_home
                    .ancestors()
                    .map(|home| home.join(".local/bin/acc")),
            );
        }
        let ours = [
            PathBuf::from(&site.workspaces),
            self.home.join(".local/bin/acc"),
            Path::new(&site.hook).with_file_name("acc"),
        ];
        // A rule has the path as a shell word, and a grant has it as it stands.
        for (path, copied) in [
            (&shell_word(&site.command), commands),
            (&site.workspaces, workspaces),
        ] {
            if let Some(other) = replacement_of(path, found, wanted)
                && let Some(other) = copied
                    .iter()
                    .find(|it| **it == *other || **it == *unquote(other))
            {
                return !ours.iter().any(|path| is_same_place(path, other));
            }
        }
        false
    }
}

/// Returns the data home that has the program `hook`.
pub(crate) fn data_home_of(hook: &Path) -> &Path {
    parent(parent(parent(hook)))
}

/// Returns what `found` has wherever `wanted` has `path`, if the two differ in nothing else.
fn replacement_of<'a>(path: &str, found: &'a str, wanted: &str) -> Option<&'a str> {
    let (count, start) = (wanted.matches(path).count(), wanted.find(path)?);
    let unchanged = wanted.len() - count * path.len();
    let length = found.len().checked_sub(unchanged)? / count;
    let other = found.get(start..start + length)?;
    (wanted.replace(path, other) == found).then_some(other)
}

/// Splits a command that starts some `acc-hook` after that program, with its closing quote.
pub(crate) fn split_hook(command: &str) -> Option<(&str, &str)> {
    let end = command.find(HOOK_END)? + HOOK_END.len();
    let is_quoted = command[end..].starts_with(['\'', '"']);
    Some(command.split_at(end + usize::from(is_quoted)))
}

/// Removes the quotes and the backslashes that a shell would.
fn unquote(word: &str) -> String {
    let (mut text, mut quote, mut characters) = (String::new(), None, word.chars());
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\'' | '"', None) => quote = Some(character),
            (_, Some(open)) if character == open => quote = None,
            ('\\', None) => text.extend(characters.next()),
            _ => text.push(character),
        }
    }
    text
}
