//! Matches paths against git's pathspecs, which `gitglossary(7)` describes.

use std::path::{Path, PathBuf};

use crate::arguments::Arguments;
use crate::effects::remove_dot_dots;
use crate::expand::push_quoted;
use crate::limits::WorkLimit;
use crate::syntax::UNKNOWN;
use crate::wildcard::PathPattern;

/// Git calls the options of a single pathspec its magic, as in `:(icase)readme`.
#[derive(Default)]
struct Magic {
    is_exclusion: bool,
    is_from_top: bool,
    ignores_case: bool,
    wildcards: Wildcards,
}

#[derive(Default, PartialEq)]
enum Wildcards {
    /// A `*` matches slashes too.
    #[default]
    Anything,
    /// A `*` stays within one name, and `**` matches directories.
    Glob,
    Literal,
}

pub(super) struct Pathspec {
    /// The path is relative to the top of the working tree, for which it is empty.
    pub(super) path: String,
    pub(super) is_exclusion: bool,
    ignores_case: bool,
    pattern: Option<PathPattern>,
}

/// Pathspecs are read in this setting.
pub(super) struct Scope<'a> {
    pub(super) root: &'a Path,
    pub(super) cwd: &'a Path,
    /// Exclusions alone are taken from this pathspec.
    pub(super) everything: &'static str,
    /// These options came before git's subcommand.
    pub(super) global: &'a Arguments<'a>,
}

impl Scope<'_> {
    /// Returns the pathspecs, or none if git would refuse them or what they exclude is unknown.
    pub(super) fn parse_all(&self, words: &[&str], work: &WorkLimit) -> Vec<Pathspec> {
        let mut pathspecs = Vec::new();
        for word in words {
            if word.contains(UNKNOWN) && !word.starts_with(':') {
                continue;
            }
            match self.parse(word, work) {
                Some(pathspec) => pathspecs.push(pathspec),
                None => return Vec::new(),
            }
        }
        let exclusions = pathspecs.iter().filter(|pathspec| pathspec.is_exclusion);
        if !words.is_empty() && exclusions.count() == words.len() {
            pathspecs.extend(self.parse(self.everything, work));
        }
        pathspecs
    }

    fn parse(&self, operand: &str, work: &WorkLimit) -> Option<Pathspec> {
        if operand.is_empty() || operand.contains(UNKNOWN) || !work.spend(operand.len()) {
            return None;
        }
        let (magic, text) = self.split_magic(operand)?;
        let base = if magic.is_from_top {
            self.root
        } else {
            self.cwd
        };
        let path = self.relative_to_root(&remove_dot_dots(&base.join(text)))?;
        let mut path = path.to_str()?.to_owned();
        let mut pattern = None;
        if magic.wildcards != Wildcards::Literal && text.contains(['*', '?', '[', '\\']) {
            // A wildcard in the name of the current directory is an ordinary character.
            let prefix = base.strip_prefix(self.root).ok()?.to_str()?;
            let rest = path.strip_prefix(prefix).unwrap_or(&path);
            let mut source = String::new();
            push_quoted(&mut source, &path[..path.len() - rest.len()]);
            source.push_str(rest);
            if magic.ignores_case {
                source.make_ascii_lowercase();
            }
            if text.ends_with('/') {
                source.push('/');
            }
            pattern = Some(match magic.wildcards {
                Wildcards::Glob => PathPattern::by_name(&source, work)?,
                _ => PathPattern::across_slashes(&source, work)?,
            });
        }
        if magic.ignores_case {
            path.make_ascii_lowercase();
        }
        Some(Pathspec {
            path,
            is_exclusion: magic.is_exclusion,
            ignores_case: magic.ignores_case,
            pattern,
        })
    }

    /// Returns `None` for magic that is unknown, or that depends on a file's attributes.
    fn split_magic<'w>(&self, word: &'w str) -> Option<(Magic, &'w str)> {
        let mut magic = Magic {
            ignores_case: self.global.has("icase-pathspecs"),
            ..Magic::default()
        };
        if self.global.has("literal-pathspecs noglob-pathspecs") {
            magic.wildcards = Wildcards::Literal;
        } else if self.global.has("glob-pathspecs") {
            magic.wildcards = Wildcards::Glob;
        }
        if !word.starts_with(':') || self.global.has("literal-pathspecs") {
            return Some((magic, word));
        }
        let Some(rest) = word.strip_prefix(":(") else {
            let text = word[1..].trim_start_matches(['/', '!', '^']);
            let signs = &word[..word.len() - text.len()];
            magic.is_from_top = signs.contains('/');
            magic.is_exclusion = signs.contains(['!', '^']);
            return Some((magic, text.strip_prefix(':').unwrap_or(text)));
        };
        let (names, text) = rest.split_once(')')?;
        for name in names.split(',') {
            match name {
                "exclude" => magic.is_exclusion = true,
                "glob" => magic.wildcards = Wildcards::Glob,
                "icase" => magic.ignores_case = true,
                "literal" => magic.wildcards = Wildcards::Literal,
                "top" => magic.is_from_top = true,
                "" => {}
                _ => return None,
            }
        }
        Some((magic, text))
    }

    /// An absolute pathspec may reach the working tree through a link.
    fn relative_to_root(&self, path: &Path) -> Option<PathBuf> {
        if let Ok(relative) = path.strip_prefix(self.root) {
            return Some(relative.to_owned());
        }
        let mut ancestors = path.ancestors();
        let root =
            ancestors.find(|each| fs_err::canonicalize(each).is_ok_and(|real| real == self.root));
        Some(path.strip_prefix(root?).ok()?.to_owned())
    }
}

impl Pathspec {
    /// Returns whether this names one file or directory, as an ordinary path would.
    pub(super) fn is_plain(&self) -> bool {
        self.pattern.is_none() && !self.ignores_case
    }

    /// Returns the directory that holds every match, or the one path that this names.
    pub(super) fn fixed_directory(&self) -> &str {
        match self.path.find(['*', '?', '[', '\\']) {
            _ if self.ignores_case => "",
            Some(wildcard) => &self.path[..self.path[..wildcard].rfind('/').unwrap_or(0)],
            None => &self.path,
        }
    }

    /// Returns whether this could match `path` or anything beneath it.
    pub(super) fn may_overlap(&self, path: &str) -> bool {
        let (own, other) = (Path::new(self.fixed_directory()), Path::new(path));
        own.starts_with(other) || other.starts_with(own)
    }

    pub(super) fn matches(&self, path: &str, work: &WorkLimit) -> bool {
        if self.ignores_case {
            return self.matches_case(&path.to_ascii_lowercase(), work);
        }
        self.matches_case(path, work)
    }

    fn matches_case(&self, path: &str, work: &WorkLimit) -> bool {
        // Git tries the text as an ordinary path first, so `[id].ts` names that file.
        if let Some(rest) = path.strip_prefix(&self.path)
            && (self.path.is_empty() || rest.is_empty() || rest.starts_with('/'))
        {
            return true;
        }
        (self.pattern.as_ref()).is_some_and(|pattern| pattern.matches(path, work))
    }
}
