//! Turns the words of a command into its arguments, with the values that the shell is known to have.

use super::Shell;
use crate::effects::Effects;
use crate::expand;
use crate::programs::Stream;
use crate::syntax::{Part, UNKNOWN, Word};

const BLANKS: [char; 3] = [' ', '\t', '\n'];
const WILDCARDS: [char; 3] = ['*', '?', '['];

/// This marks where the shell splits a pattern into several. No argument can contain it.
const SPLIT: char = '\0';

impl Shell {
    pub(super) fn expand(&mut self, words: &[Word]) -> Vec<String> {
        let mut arguments = Vec::new();
        for word in words {
            let patterns = self.substitute(word);
            let home = self.variables.get("HOME").map(String::as_str);
            let Effects { cwd, work, .. } = &self.effects;
            for pattern in patterns.split(SPLIT) {
                if pattern.is_empty() && !patterns.is_empty() {
                    continue;
                }
                let expanded = expand::arguments(pattern.to_owned(), cwd.as_deref(), home, work);
                if expand::has_wildcard(pattern) {
                    let literal = expand::unquote(pattern);
                    let matches = expanded.iter().filter(|word| **word != literal);
                    self.wildcard_matches.extend(matches.cloned());
                }
                arguments.extend(expanded);
            }
        }
        arguments
    }

    /// Returns the text of a word that the shell does not split, such as an assignment or a here-document.
    pub(super) fn text_of(&mut self, word: &Word) -> String {
        expand::unquote(&self.substitute(word)).replace(SPLIT, " ")
    }

    /// Turns a word into a *pattern* for [`expand`], which is text with a backslash before each quoted
    /// special character. It fills in variables, and predicts the changes of any `$(...)`.
    fn substitute(&mut self, word: &Word) -> String {
        let mut pattern = String::new();
        for part in word {
            let start = pattern.len();
            match part {
                Part::Unquoted(text) => pattern.push_str(text),
                Part::Quoted(text) => expand::push_quoted(&mut pattern, text),
                Part::Variable { name, is_quoted } => {
                    // Bash splits an unquoted variable and zsh does not, so the result is unknown.
                    let value = self.variable(name);
                    let value = value.filter(|value| *is_quoted || !value.contains(BLANKS));
                    push_value(&mut pattern, value, *is_quoted);
                }
                Part::Output { script, is_quoted } => {
                    self.run(script);
                    let output = self.output.take();
                    let text = output.as_ref().and_then(Stream::text);
                    push_value(
                        &mut pattern,
                        text.map(|text| text.trim_end_matches('\n')),
                        *is_quoted,
                    );
                }
                Part::Unknown(script) => {
                    self.run(script);
                    pattern.push(UNKNOWN);
                }
            }
            if !self.effects.work.spend(pattern.len() - start) {
                return UNKNOWN.into();
            }
        }
        pattern
    }

    fn variable(&self, name: &str) -> Option<&str> {
        match name {
            "PWD" => self.effects.cwd.as_deref()?.to_str(),
            _ => self.variables.get(name).map(String::as_str),
        }
    }
}

/// Appends a value to a pattern. An unquoted value is split at its blanks, and is unknown if it has wildcards.
fn push_value(pattern: &mut String, value: Option<&str>, is_quoted: bool) {
    match value {
        Some(value) if is_quoted => expand::push_quoted(pattern, value),
        Some(value) if !value.is_empty() && !value.contains(WILDCARDS) => {
            expand::push_quoted(pattern, &value.replace(BLANKS, &SPLIT.to_string()));
        }
        _ => pattern.push(UNKNOWN),
    }
}
