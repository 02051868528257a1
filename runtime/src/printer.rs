//! Prints everything that a command prints.
//!
//! Results go to standard output. Errors, notes and questions go to standard error. With `--json`,
//! standard output gets exactly one line, on success and on failure.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use acc_core::id::SessionToken;
use acc_core::{Error, ReasonCode, Result, escape, text};
use serde::Serialize;
use serde_json::Map;
use serde_json::value::{RawValue, to_raw_value};

/// These are the styles of text output. They are dropped unless the stream is a terminal that wants colour.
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

#[derive(Debug)]
pub(crate) struct Report {
    data: Box<RawValue>,
    text: String,
    error: Option<Error>,
}

impl Report {
    /// Makes a report. If `text` quotes a file, a path or a peer, the control characters in that must be
    /// escaped already. A path in `data` must be a string, since JSON cannot hold a path that is not UTF-8.
    pub(crate) fn new(data: impl Serialize, text: impl Into<String>) -> Self {
        Self {
            data: to_raw_value(&data).expect("reports hold only what JSON can"),
            text: text.into(),
            error: None,
        }
    }

    /// Adds the error, if there is one, of a command that did part of its work. The report is still
    /// printed, and in JSON its fields join the error's details.
    pub(crate) fn with_error(self, error: Option<Error>) -> Self {
        Self { error, ..self }
    }
}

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

    /// Prints how a command ended, and returns its exit code.
    pub(crate) fn finish(self, result: Result<Report>) -> ExitCode {
        let report = result.unwrap_or_else(|error| Report::new((), "").with_error(Some(error)));
        let written = match self {
            Self::Json => Self::verbatim(&envelope(&report)),
            Self::Text => print_text(&report.text),
        };
        let error = match (report.error, written) {
            (Some(error), _) if self == Self::Json => return ExitCode::from(error.kind as u8),
            (Some(error), _) => error,
            (None, Err(cause)) if cause.kind() != io::ErrorKind::BrokenPipe => Error::data(
                format!("the command succeeded but stdout refused its result: {cause}"),
            ),
            (None, _) => return ExitCode::SUCCESS,
        };
        print_error_line(style::BAD, "error:", &error.message);
        if let Some(hint) = &error.hint {
            print_error_line(style::NAME, "hint:", hint);
        }
        ExitCode::from(error.kind as u8)
    }

    /// Writes output that is meant for a program, unchanged and in one piece.
    pub(crate) fn verbatim(output: &str) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        stdout.write_all(output.as_bytes())?;
        stdout.flush()
    }

    /// Prints one part of a result that has no end, and returns whether anyone is still reading.
    pub(crate) fn stream(text: &str) -> Result<bool> {
        match print_text(text) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            Err(error) => Err(Error::data(format!(
                "cannot write to standard output: {error}"
            ))),
        }
    }

    /// Tells the person at the terminal something that is not the result.
    pub(crate) fn note(line: &str) {
        // There is nowhere left to report a broken stderr.
        drop(anstream::stderr().write_all(format!("{line}\n").as_bytes()));
    }

    pub(crate) fn can_ask(self) -> bool {
        self == Self::Text && io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Asks a yes-or-no question. The answer is no by default, and when there is nobody to ask.
    pub(crate) fn confirm(self, question: &str) -> bool {
        let mut answer = String::new();
        self.can_ask()
            && write!(anstream::stderr(), "{question} [y/N] ").is_ok()
            && io::stdin().read_line(&mut answer).is_ok()
            && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
    }
}

/// Prints one line of an error with any token hidden. An error may quote an argument, and a
/// session's token may have been put in the wrong argument by mistake.
fn print_error_line(style: anstyle::Style, label: &str, message: &str) {
    let message = SessionToken::redact(&text::visible(message));
    Printer::note(&format!("{style}{label}{style:#} {message}"));
}

fn print_text(text: &str) -> io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let colour = anstream::AutoStream::choice(&io::stdout());
    let mut output = anstream::AutoStream::new(Vec::new(), colour);
    writeln!(output, "{}", text.trim_end_matches('\n'))?;
    Printer::verbatim(&String::from_utf8_lossy(&output.into_inner()))
}

/// Holds the line that `--json` prints. `docs/protocol.md` describes it.
#[derive(Serialize)]
struct Envelope<'a> {
    #[serde(rename = "envelope_version")]
    version: u8,
    ok: bool,
    #[serde(flatten)]
    contents: Contents<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Contents<'a> {
    Error {
        code: u8,
        message: String,
        details: Details,
    },
    #[serde(untagged)]
    Success { data: &'a RawValue, meta: Meta },
}

#[derive(Serialize)]
struct Meta {}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    #[serde(skip_serializing_if = "Option::is_none")]
    reason_code: Option<ReasonCode>,
    /// These are the error's details, followed by the report's fields if the command did part of its work.
    #[serde(flatten)]
    fields: Map<String, serde_json::Value>,
}

fn envelope(report: &Report) -> String {
    let contents = match &report.error {
        None => Contents::Success {
            data: &report.data,
            meta: Meta {},
        },
        Some(error) => {
            let mut fields = Map::new();
            for (key, value) in &error.details {
                fields.insert((*key).to_owned(), decode(value));
            }
            fields.extend(decode::<Option<Map<_, _>>>(&report.data).unwrap_or_default());
            Contents::Error {
                code: error.kind as u8,
                message: error.sentence(),
                details: Details {
                    reason_code: error.reason_code,
                    fields,
                },
            }
        }
    };
    let line = json_line(&Envelope {
        version: 1,
        ok: report.error.is_none(),
        contents,
    });
    match report.error {
        Some(_) => SessionToken::redact(&line),
        None => line,
    }
}

fn decode<T: serde::de::DeserializeOwned>(json: &RawValue) -> T {
    serde_json::from_str(json.get()).expect("this process has just encoded it")
}

/// Returns one line of JSON. It is escaped, because it may carry a peer's words to a terminal or a model.
pub(crate) fn json_line(value: &impl Serialize) -> String {
    let plain = serde_json::to_string(value).expect("reports hold only what JSON can");
    escape::json(&plain) + "\n"
}
