//! Splits a program's arguments into options and operands, as `getopt` does.
//!
//! A list of option names is written as one string with spaces, such as `"r R recursive"`.

/// Describes how one program reads its options. An option that is not listed takes no value.
#[derive(Debug, Clone, Copy)]
pub struct OptionSyntax {
    /// These options take a value.
    with_value: &'static str,
    /// These options may have a value, but only in the same word, as in `sed -i.bak`.
    with_optional_value: &'static str,
    /// The options end at the first operand, because the later words belong to another program.
    ends_at_operand: bool,
    /// These long options may be shortened to any start that only one of them has.
    abbreviated: &'static str,
}

impl OptionSyntax {
    /// No option takes a value.
    pub const FLAGS_ONLY: Self = Self::with_values("");

    /// Lists the options that take a value.
    pub const fn with_values(names: &'static str) -> Self {
        Self {
            with_value: names,
            with_optional_value: "",
            ends_at_operand: false,
            abbreviated: "",
        }
    }

    /// Lists the options that may have a value in the same word.
    pub const fn optional_values(mut self, names: &'static str) -> Self {
        self.with_optional_value = names;
        self
    }

    /// Makes the options end at the first operand.
    pub const fn until_operand(mut self) -> Self {
        self.ends_at_operand = true;
        self
    }

    /// Lists the long options that may be shortened.
    pub const fn abbreviations(mut self, names: &'static str) -> Self {
        self.abbreviated = names;
        self
    }

    /// Splits the words that follow a program's name.
    pub fn parse<'a>(self, words: &[&'a str]) -> Arguments<'a> {
        let mut arguments = Arguments::default();
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            if word == "--" {
                arguments.separator = Some(arguments.operands.len());
                break;
            } else if let Some(name) = word.strip_prefix("--") {
                let (name, value) = match name.split_once('=') {
                    Some((name, value)) => (self.full_name(name), Some(value)),
                    None => (self.full_name(name), None),
                };
                arguments.options.push(match value {
                    Some(value) => (name, value),
                    None if is_listed(name, self.with_value) => (name, words.next().unwrap_or("")),
                    None => (name, ""),
                });
            } else if word.starts_with('-') && word != "-" {
                self.parse_letters(&word[1..], &mut words, &mut arguments.options);
            } else {
                arguments.operands.push(word);
                if self.ends_at_operand {
                    break;
                }
            }
        }
        arguments.operands.extend(words);
        arguments
    }

    fn full_name(self, start: &str) -> &str {
        let names = self.abbreviated.split_whitespace();
        let mut names = names.filter(|name| name.starts_with(start));
        match (names.next(), names.next()) {
            (Some(name), None) => name,
            _ => start,
        }
    }

    /// Parses a group of one-letter options, such as the `rf` of `rm -rf`.
    fn parse_letters<'a>(
        self,
        letters: &'a str,
        words: &mut impl Iterator<Item = &'a str>,
        options: &mut Vec<(&'a str, &'a str)>,
    ) {
        for (start, letter) in letters.char_indices() {
            let (name, rest) = letters[start..].split_at(letter.len_utf8());
            let takes_value = is_listed(name, self.with_value);
            if takes_value && rest.is_empty() {
                return options.push((name, words.next().unwrap_or("")));
            }
            if takes_value || is_listed(name, self.with_optional_value) {
                return options.push((name, rest));
            }
            options.push((name, ""));
        }
    }
}

/// A program's arguments, split into options and operands.
#[derive(Debug, Default)]
pub struct Arguments<'a> {
    /// Each option's name and value are listed in the order in which they were given.
    pub options: Vec<(&'a str, &'a str)>,
    /// These words are no options.
    pub operands: Vec<&'a str>,
    /// If `--` was given, this many operands came before it.
    pub separator: Option<usize>,
}

impl<'a> Arguments<'a> {
    /// Returns whether one of the named options was given.
    pub fn has(&self, names: &str) -> bool {
        self.values(names).next().is_some()
    }

    pub(crate) fn has_long_option(&self) -> bool {
        self.options.iter().any(|(name, _)| name.len() > 1)
    }

    /// Returns the one among the named options that was given last.
    pub fn last_of(&self, names: &str) -> Option<&'a str> {
        let mut given = self.options.iter().map(|&(name, _)| name);
        given.rfind(|name| is_listed(name, names))
    }

    /// Returns the value of the one among the named options that was given last.
    pub fn last_value(&self, names: &str) -> Option<&'a str> {
        self.values(names).last()
    }

    /// Returns the value of each use of the named options. A flag's is empty.
    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        let options = self.options.iter();
        options.filter_map(move |&(name, value)| is_listed(name, names).then_some(value))
    }
}

pub(crate) fn is_listed(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}
