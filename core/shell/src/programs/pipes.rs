//! Knows what a few programs print, and what `xargs` makes of the text that it is given.

use super::find::{Search, fill_in};
use super::inner::UNKNOWN_WORD;
use super::readers::command_only_reads;
use crate::arguments::OptionSyntax;
use crate::effects::Effects;

const XARGS_OPTIONS: OptionSyntax = OptionSyntax::with_values(
    "a d E I J L n P R S s arg-file delimiter max-args max-chars max-procs",
)
.optional_values("e i l")
.until_operand();
/// With any other option, it is not known how the input is split.
const FOLLOWED_XARGS_OPTIONS: [&str; 12] = [
    "0",
    "I",
    "P",
    "i",
    "n",
    "r",
    "t",
    "max-args",
    "max-procs",
    "no-run-if-empty",
    "null",
    "verbose",
];

/// The standard input or output of a command.
pub(crate) enum Stream {
    /// The text may have unknown parts, as a word may.
    Text(String),
    /// The text is the list of files that this search prints.
    Found(Search),
}

impl Stream {
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Found(_) => None,
        }
    }
}

/// Returns what a command prints, if that is known.
pub(crate) fn output_of(
    program: &str,
    words: &[&str],
    input: Option<&Stream>,
    effects: &Effects,
) -> Option<Stream> {
    let text = match (program, words) {
        ("find", _) => return Search::parse(words, effects).map(Stream::Found),
        // Many lines move to the top of the checkout before they run git.
        ("git", ["rev-parse", "--show-toplevel"]) => {
            let mut ancestors = effects.cwd.as_deref()?.ancestors();
            let top = ancestors.find(|directory| directory.join(".git").exists())?;
            format!("{}\n", top.to_str()?)
        }
        ("cat", []) => input?.text()?.to_owned(),
        ("echo", ["-n", words @ ..]) => echo(words)?,
        ("echo", _) => echo(words)? + "\n",
        ("printf", [format, values @ ..]) => printf(format, values, effects)?,
        _ => return None,
    };
    effects.work.spend(text.len()).then_some(Stream::Text(text))
}

/// Shells disagree about backslashes and options, so text with either is not known.
fn echo(words: &[&str]) -> Option<String> {
    let text = words.join(" ");
    (!text.starts_with('-') && !text.contains('\\')).then_some(text)
}

/// Follows a format that has only `%s`, `\n` and `\0`. It is used again until no value is left.
fn printf(format: &str, values: &[&str], effects: &Effects) -> Option<String> {
    let format = format.replace("\\n", "\n").replace("\\0", "\0");
    let pieces: Vec<_> = format.split("%s").collect();
    if format.starts_with('-') || pieces.iter().any(|piece| piece.contains(['%', '\\'])) {
        return None;
    }
    let (mut text, mut values) = (String::new(), values.iter());
    while effects.work.spend(format.len()) {
        text.push_str(pieces[0]);
        for piece in &pieces[1..] {
            text.extend([values.next().unwrap_or(&""), *piece]);
        }
        if pieces.len() == 1 || values.len() == 0 {
            return Some(text);
        }
    }
    None
}

/// Records what `find` or `xargs` changes by itself, and returns the commands that it starts.
pub(crate) fn started_commands(
    program: &str,
    words: &[&str],
    input: Option<&Stream>,
    effects: &mut Effects,
) -> Vec<Vec<String>> {
    if program == "xargs" {
        return xargs(words, input, effects);
    }
    let search = Search::parse(words, effects);
    if search.as_ref().is_some_and(|search| !search.may_write()) {
        return Vec::new();
    }
    // A search stops at a limit, and does not see what the earlier commands of the line create.
    effects.may_change_more = true;
    search.map_or(Vec::new(), |search| search.run(effects))
}

fn xargs(words: &[&str], input: Option<&Stream>, effects: &mut Effects) -> Vec<Vec<String>> {
    let arguments = XARGS_OPTIONS.parse(words);
    let command = &arguments.operands;
    if command_only_reads(command) {
        return Vec::new();
    }
    effects.may_change_more = true;
    let mut options = arguments.options.iter();
    if !options.all(|(name, _)| FOLLOWED_XARGS_OPTIONS.contains(name)) {
        return Vec::new();
    }
    let text = match input {
        Some(Stream::Text(text)) => text.clone(),
        Some(Stream::Found(search)) => search.output(effects),
        None => UNKNOWN_WORD.to_owned(),
    };
    let mark = arguments
        .last_value("I i")
        .map(|mark| if mark.is_empty() { "{}" } else { mark });
    let mut items: Vec<_> = if arguments.has("0 null") {
        text.split('\0').collect()
    } else if text.contains(['\'', '"', '\\', '\0']) {
        // `xargs` has quotes of its own, which are not followed.
        vec![UNKNOWN_WORD]
    } else if mark.is_some() {
        text.lines().map(str::trim_start).collect()
    } else {
        text.split_ascii_whitespace().collect()
    };
    items.retain(|item| !item.is_empty());

    let mut commands = Vec::new();
    if let Some(mark) = mark {
        for item in items {
            commands.extend(fill_in(command, mark, item, &effects.work));
        }
        return commands;
    }
    let size = arguments
        .last_value("n max-args")
        .and_then(|size| size.parse().ok());
    let cost = command
        .iter()
        .map(|word| word.len() + size_of::<String>())
        .sum();
    for batch in items.chunks(size.unwrap_or(usize::MAX).max(1)) {
        if effects.work.spend(cost) {
            commands.push(
                command
                    .iter()
                    .chain(batch)
                    .map(|&word| word.to_owned())
                    .collect(),
            );
        }
    }
    commands
}
