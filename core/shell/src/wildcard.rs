//! Matches file names against `*`, `?` and `[...]` as bash does.
//!
//! The `glob` crate does the matching, in time proportional to the name's length times the pattern's.
//! That crate knows no backslashes, `[^a]` or `[:alpha:]`, so patterns are translated first.

use crate::limits::{MAX_PATH_BYTES, WorkLimit};

/// Each `**` multiplies the cost of a match by the depth of the path.
const MAX_DOUBLE_STARS: usize = 3;

/// A pattern for whole paths, as git and `rsync` have them. Hidden names are not special in it.
pub(crate) struct PathPattern {
    matcher: glob::Pattern,
    options: glob::MatchOptions,
}

impl PathPattern {
    /// Makes a pattern whose wildcards match slashes too.
    pub(crate) fn across_slashes(pattern: &str, work: &WorkLimit) -> Option<Self> {
        Self::new(&translate(pattern, work), false)
    }

    /// Makes a pattern whose wildcards stay within one name, except for a `**` between slashes.
    pub(crate) fn by_name(pattern: &str, work: &WorkLimit) -> Option<Self> {
        let mut names = Vec::new();
        for name in pattern.split('/') {
            names.push(match name {
                "**" => name.to_owned(),
                _ => translate(name, work),
            });
        }
        if names.iter().filter(|name| *name == "**").count() > MAX_DOUBLE_STARS {
            return None;
        }
        Self::new(&names.join("/"), true)
    }

    fn new(translated: &str, require_literal_separator: bool) -> Option<Self> {
        if translated.len() >= MAX_PATH_BYTES {
            return None;
        }
        Some(Self {
            matcher: glob::Pattern::new(translated).ok()?,
            options: glob::MatchOptions {
                require_literal_separator,
                ..glob::MatchOptions::new()
            },
        })
    }

    pub(crate) fn matches(&self, path: &str, work: &WorkLimit) -> bool {
        work.spend(self.matcher.as_str().len() * path.len().div_ceil(8))
            && self.matcher.matches_with(path, self.options)
    }
}

/// Keeps the names that match `pattern`, which is one component of a path.
pub(crate) fn retain_matches(names: &mut Vec<String>, pattern: &str, work: &WorkLimit) {
    let translated = translate(pattern, work);
    // The translation is always valid. If it were not, matching nothing would be the safe answer.
    let Ok(matcher) = glob::Pattern::new(&translated) else {
        return names.clear();
    };
    names.retain(|name| {
        // Only a literal dot matches the dot at the start of a hidden file's name.
        (translated.starts_with('.') || !name.starts_with('.'))
            && work.spend(translated.len() * name.len().div_ceil(8))
            && matcher.matches(name)
    });
}

fn translate(pattern: &str, work: &WorkLimit) -> String {
    let mut translated = String::new();
    let mut rest = pattern;
    while !rest.is_empty() && work.spend(0) {
        if let Some(after) = rest.strip_prefix("\\\n") {
            rest = after;
        } else if rest.starts_with('*') {
            // Bash reads `**` as `*`, whereas `glob` gives it a meaning of its own.
            rest = &rest[1..];
            if !translated.ends_with('*') {
                translated.push('*');
            }
        } else if let Some(after) = rest.strip_prefix('?') {
            rest = after;
            translated.push('?');
        } else if let Some(inside) = rest.strip_prefix('[')
            && work.spend(inside.len())
            && let Some((set, after)) = translate_set(inside)
        {
            rest = after;
            translated.push_str(&set);
        } else if let Some(literal) = take_literal(&mut rest) {
            translated.push_str(&glob::Pattern::escape(&literal.to_string()));
        }
    }
    translated
}

/// Translates the set that follows a `[`, and also returns the text after it. Returns `None` if the
/// set is never closed, in which case the `[` is an ordinary character.
fn translate_set(text: &str) -> Option<(String, &str)> {
    let is_negated = text.starts_with(['!', '^']);
    let negation = if is_negated { "!" } else { "" };
    let mut rest = &text[negation.len()..];
    // Each character is written as a range, such as `a-a`, so that a `-` is never ambiguous. The first
    // range stops a leading `!` from meaning negation. It matches nothing, as no file name has a slash.
    let mut ranges = String::from("/-/");
    let mut bracket = "";
    loop {
        if let Some((class, after)) = split_class(rest) {
            ranges.push_str(class);
            rest = after;
        } else {
            let first = take_member(&mut rest)?;
            let mut last = first;
            if rest.starts_with('-') && !rest.starts_with("-]") {
                rest = &rest[1..];
                last = take_member(&mut rest)?;
            }
            // `glob` accepts `]` only at the start of a set, so it is put there. A range that starts
            // or ends with `]` gets the neighbouring ASCII character in its place.
            if (first..=last).contains(&']') {
                bracket = "]";
            }
            ranges.push(if first == ']' { '^' } else { first });
            ranges.push('-');
            ranges.push(if last == ']' { '\\' } else { last });
        }
        if let Some(after) = rest.strip_prefix(']') {
            return Some((format!("[{negation}{bracket}{ranges}]"), after));
        }
    }
}

/// Splits a class such as `[:digit:]` off the start of `text`, and returns its ASCII ranges.
fn split_class(text: &str) -> Option<(&'static str, &str)> {
    let (name, after) = text.strip_prefix("[:")?.split_once(':')?;
    let ranges = match name {
        "alnum" => "0-9A-Za-z",
        "alpha" => "A-Za-z",
        "blank" => "\t-\t - ",
        "cntrl" => "\0-\x1f\x7f-\x7f",
        "digit" => "0-9",
        "graph" => "!-~",
        "lower" => "a-z",
        "print" => " -~",
        "punct" => "!-/:-@[-`{-~",
        "space" => "\t-\r - ",
        "upper" => "A-Z",
        "word" => "0-9A-Z_-_a-z",
        "xdigit" => "0-9A-Fa-f",
        _ => "",
    };
    Some((ranges, after.strip_prefix(']')?))
}

/// Takes one character of a set, where `[.a.]` and `[=a=]` are other ways to write `a`.
fn take_member(text: &mut &str) -> Option<char> {
    if let [b'[', b'.', member, b'.', b']', ..] | [b'[', b'=', member, b'=', b']', ..] =
        *text.as_bytes()
    {
        *text = &text[5..];
        return Some(member.into());
    }
    take_literal(text)
}

/// Takes one character, together with the backslash that may quote it.
fn take_literal(text: &mut &str) -> Option<char> {
    let mut characters = text.strip_prefix('\\').unwrap_or(text).chars();
    let literal = characters.next();
    *text = characters.as_str();
    literal
}
