//! This module runs a command to its end, and checks its exit status and output.

use std::fmt;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use serde_json::Value;

/// Runs a command to its end.
pub trait Run {
    /// Runs the command with nothing on its standard input.
    fn run(&mut self) -> Output;
    /// Runs the command with `input` on its standard input.
    fn run_with(&mut self, input: impl AsRef<[u8]>) -> Output;
}

impl Run for Command {
    fn run(&mut self) -> Output {
        self.output().unwrap().into()
    }

    fn run_with(&mut self, input: impl AsRef<[u8]>) -> Output {
        self.stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = self.spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        std::thread::scope(|scope| {
            // A program may rightly exit without reading all of its input.
            scope.spawn(move || drop(stdin.write_all(input)));
            child.wait_with_output().unwrap().into()
        })
    }
}

/// This holds an exit status and both streams. It displays as the text that snapshots hold.
#[derive(Debug, Clone)]
pub struct Output {
    /// This is the exit code, or 128 plus the signal.
    pub code: i32,
    /// The process wrote this to standard output.
    pub stdout: String,
    /// The process wrote this to standard error.
    pub stderr: String,
}

impl Output {
    /// Expects exit code 0.
    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    /// Expects this exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{self}");
        self
    }

    /// Expects `text` on standard output.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "expected {text:?} on standard output in\n{self}"
        );
        self
    }

    /// Expects `text` on standard error.
    #[track_caller]
    pub fn warns(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "expected {text:?} on standard error in\n{self}"
        );
        self
    }

    /// Returns whether a hook has printed nothing, or only a notice for the person.
    pub fn has_no_reply(&self) -> bool {
        self.stdout.is_empty()
            || (self.json().as_object()).is_some_and(|reply| reply.keys().eq(["systemMessage"]))
    }

    /// Parses standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        let parsed = serde_json::from_str(&self.stdout);
        assert!(parsed.is_ok(), "expected JSON in\n{self}");
        parsed.unwrap()
    }

    /// Returns the `data` of a successful `--json` command.
    #[track_caller]
    pub fn data(self) -> Value {
        self.success().json()["data"].take()
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output
                .status
                .code()
                .unwrap_or_else(|| 128 + output.status.signal().unwrap()),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.stdout)?;
        for line in self.stderr.lines() {
            writeln!(formatter, "[stderr] {line}")?;
        }
        match self.code {
            0 => Ok(()),
            code => writeln!(formatter, "[exit {code}]"),
        }
    }
}
