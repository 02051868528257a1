//! Tells a program's options from its operands, as `getopt` does.

/// The options of one program that are not plain flags.
#[derive(Debug, Clone, Copy)]
pub(super) struct Grammar {
    /// Names, of one letter or more and separated by spaces, that are followed by a value.
    valued: &'static str,
    /// Letters whose value, if they have one, is the rest of the same word.
    attached: &'static str,
    /// The first operand ends the options, since what follows belongs to another program.
    is_ordered: bool,
}

impl Grammar {
    pub(super) const fn valued(valued: &'static str) -> Self {
        Self {
            valued,
            attached: "",
            is_ordered: false,
        }
    }

    pub(super) const fn attached(self, attached: &'static str) -> Self {
        Self { attached, ..self }
    }

    pub(super) const fn ordered(self) -> Self {
        Self {
            is_ordered: true,
            ..self
        }
    }

    pub(super) fn parse<'a>(self, words: &[&'a str]) -> Arguments<'a> {
        let mut arguments = Arguments::default();
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            if word == "--" {
                arguments.separator = Some(arguments.operands.len());
                break;
            } else if let Some(name) = word.strip_prefix("--") {
                arguments
                    .options
                    .push(name.split_once('=').unwrap_or_else(|| {
                        let value = lists(self.valued, name).then(|| words.next());
                        (name, value.flatten().unwrap_or_default())
                    }));
            } else if let Some(letters) = word.strip_prefix('-').filter(|rest| !rest.is_empty()) {
                self.parse_letters(letters, &mut words, &mut arguments.options);
            } else {
                arguments.operands.push(word);
                if self.is_ordered {
                    break;
                }
            }
        }
        arguments.operands.extend(words);
        arguments
    }

    fn parse_letters<'a>(
        self,
        letters: &'a str,
        words: &mut impl Iterator<Item = &'a str>,
        options: &mut Vec<(&'a str, &'a str)>,
    ) {
        for (start, letter) in letters.char_indices() {
            let (name, rest) = letters[start..].split_at(letter.len_utf8());
            let is_valued = lists(self.valued, name);
            if is_valued && rest.is_empty() {
                return options.push((name, words.next().unwrap_or_default()));
            }
            if is_valued || self.attached.contains(letter) {
                return options.push((name, rest));
            }
            options.push((name, ""));
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Arguments<'a> {
    options: Vec<(&'a str, &'a str)>,
    pub(super) operands: Vec<&'a str>,
    /// How many operands came before `--`.
    pub(super) separator: Option<usize>,
}

impl<'a> Arguments<'a> {
    /// Whether any of these names, separated by spaces, was given.
    pub(super) fn has(&self, names: &str) -> bool {
        self.values(names).next().is_some()
    }

    pub(super) fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).last()
    }

    pub(super) fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        let given = self.options.iter().filter(|(name, _)| lists(names, name));
        given.map(|&(_, value)| value)
    }
}

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}
