//! All that a command prints. Results go to stdout; failures, notes and questions go to stderr.
//! With `--json`, stdout gets exactly one line, on success and on failure.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use acc_core::Error;
use acc_core::escape;
use acc_core::id::SessionToken;
use acc_core::text;
use serde::Serialize;
use serde_json::{Value, json};

/// The styles of text output. They are dropped unless the stream is a terminal that wants colour.
pub(crate) mod style {
    use anstyle::{AnsiColor, Style};

    pub(crate) const PLAIN: Style = Style::new();
    pub(crate) const STRONG: Style = Style::new().bold();
    pub(crate) const FAINT: Style = Style::new().dimmed();
    pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
    pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default();
    pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
    pub(crate) const NAME: Style = AnsiColor::Cyan.on_default();
}

/// A command's result in both forms. Whatever `text` quotes of a file, a path or a peer must
/// have been through [`text::visible`] or [`text::one_line`].
#[derive(Debug)]
pub(crate) struct Report {
    pub(crate) data: Value,
    pub(crate) text: String,
    error: Option<Error>,
}

impl Report {
    pub(crate) fn new(data: impl Serialize, text: impl Into<String>) -> Self {
        Self {
            data: json(data),
            text: text.into(),
            error: None,
        }
    }

    /// Marks a command that did part of its work and then failed. The report is still printed, and in
    /// JSON its fields join the error's details. If there are several errors, the first one counts.
    pub(crate) fn failing_with(mut self, error: Error) -> Self {
        self.error.get_or_insert(error);
        self
    }
}

/// `value` as JSON. Paths must be given as text, since JSON cannot hold every path.
pub(crate) fn json(value: impl Serialize) -> Value {
    serde_json::to_value(value).expect("reports hold only what JSON can")
}

/// The two forms of output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Printer {
    Text,
    Json,
}

impl Printer {
    /// Makes a report in only the form that will be printed, since a result can be long.
    pub(crate) fn report<T: Serialize>(self, data: &T, text: impl FnOnce(&T) -> String) -> Report {
        match self {
            Self::Text => Report::new((), text(data)),
            Self::Json => Report::new(data, ""),
        }
    }

    /// Prints how a command ended and gives its exit code.
    pub(crate) fn finish(self, outcome: Result<Report, Error>) -> ExitCode {
        let report = outcome.unwrap_or_else(|error| Report::new((), "").failing_with(error));
        let exit = report.error.as_ref().map(|error| error.kind);
        let written = match self {
            Self::Json => Self::verbatim(&envelope(&report)),
            Self::Text => {
                let written = result(&report.text);
                if let Some(error) = &report.error {
                    Self::complain(error);
                }
                written
            }
        };
        match (exit, written) {
            (Some(exit), _) => ExitCode::from(exit as u8),
            (None, Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
                let message =
                    format!("the command succeeded but stdout refused its result: {error}");
                Self::complain(&Error::data(message));
                ExitCode::from(acc_core::ErrorKind::Data as u8)
            }
            (None, _) => ExitCode::SUCCESS,
        }
    }

    /// Writes bytes meant for a program to stdout, in one piece.
    pub(crate) fn verbatim(output: &str) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        stdout.write_all(output.as_bytes())?;
        stdout.flush()
    }

    /// Tells the person at the terminal something that is not the result.
    pub(crate) fn note(line: &str) {
        // There is nowhere left to report a broken stderr.
        drop(anstream::stderr().write_all(format!("{line}\n").as_bytes()));
    }

    /// Whether a person is there to answer a question.
    pub(crate) fn can_ask(self) -> bool {
        self == Self::Text && io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Asks a question whose default, also with nobody to ask, is no.
    pub(crate) fn confirm(self, question: &str) -> bool {
        let mut answer = String::new();
        self.can_ask()
            && write!(anstream::stderr(), "{question} [y/N] ").is_ok()
            && io::stdin().read_line(&mut answer).is_ok()
            && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
    }

    fn complain(failure: &Error) {
        let (bad, name) = (style::BAD, style::NAME);
        Self::note(&format!(
            "{bad}error:{bad:#} {}",
            SessionToken::redact(&text::visible(&failure.message))
        ));
        if let Some(hint) = &failure.hint {
            Self::note(&format!(
                "{name}hint:{name:#} {}",
                SessionToken::redact(&text::visible(hint))
            ));
        }
    }
}

fn result(text: &str) -> io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let mut output =
        anstream::AutoStream::new(Vec::new(), anstream::AutoStream::choice(&io::stdout()));
    writeln!(output, "{}", text.trim_end_matches('\n'))?;
    Printer::verbatim(&String::from_utf8_lossy(&output.into_inner()))
}

fn envelope(report: &Report) -> String {
    let Some(error) = &report.error else {
        return json_line(
            &json!({"envelope_version": 1, "ok": true, "data": report.data, "meta": {}}),
        );
    };
    let mut details = serde_json::Map::new();
    details.extend(
        error
            .reason_code
            .map(|code| ("reasonCode".to_owned(), json(code))),
    );
    details.extend(
        error
            .details
            .iter()
            .map(|(key, value)| ((*key).to_owned(), json(value))),
    );
    details.extend(report.data.as_object().cloned().unwrap_or_default());
    let error = json!({"code": error.kind as u8, "message": error.sentence(), "details": details});
    SessionToken::redact(&json_line(
        &json!({"envelope_version": 1, "ok": false, "error": error}),
    ))
}

/// One line of JSON, which may reach a terminal or a model with a peer's words in it.
pub(crate) fn json_line(value: &impl Serialize) -> String {
    let plain = serde_json::to_string(value).expect("reports hold only what JSON can");
    escape::json(&plain) + "\n"
}
