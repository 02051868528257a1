//! Describes a command that another program starts.

/// This word stands for one that cannot be known.
pub(super) const UNKNOWN_WORD: &str = "\u{fffd}";

/// The command that a wrapper starts.
pub(crate) struct InnerCommand<'a> {
    pub(crate) words: Vec<&'a str>,
    /// The command gets these variables, each written as `NAME=value`.
    pub(crate) assignments: Vec<&'a str>,
    /// The command runs in this directory, if an option chose one.
    pub(crate) directory: Option<&'a str>,
    /// The shell itself runs the command, so a `cd` in it lasts.
    pub(crate) is_in_shell: bool,
    /// The wrapper may write files of its own, such as a lock file.
    pub(crate) may_change_more: bool,
}

impl<'a> InnerCommand<'a> {
    /// Makes a command of these words, which may start with assignments.
    pub(crate) fn new(mut words: Vec<&'a str>) -> Self {
        let count = words.iter().take_while(|word| word.contains('=')).count();
        Self {
            assignments: words.drain(..count).collect(),
            words,
            directory: None,
            is_in_shell: false,
            may_change_more: false,
        }
    }
}
