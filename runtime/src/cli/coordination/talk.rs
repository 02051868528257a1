//! `message`, `request`, `inbox`, `reply` and `ack`.

use std::io::Read;
use std::time::Duration;

use acc_core::BODY_BYTES;
use acc_core::Error;
use acc_core::hooks::context as frame;
use acc_core::requests::{Answer, Draft, Paging};
use acc_core::vocabulary::{MessageKind, Obligation, Word};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};

use super::{Invocation, NEEDS_OWNER, Owner, show, whole_number, word};
use crate::printer::Report;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Talk {
    /// Send a note, question, request or decision
    ///
    /// Without `--to` it goes to everyone who is here, and can ask for nothing.
    #[command(after_help = NEEDS_OWNER)]
    Message(MessageArgs),
    /// Ask a peer to do something
    #[command(after_help = NEEDS_OWNER)]
    Request(RequestArgs),
    /// List what is unread or unanswered, read one message, or wait for one
    ///
    /// Listing shows no body and marks nothing as read.
    #[command(after_help = NEEDS_OWNER)]
    Inbox(InboxArgs),
    /// Answer a message, which also acknowledges it
    #[command(after_help = NEEDS_OWNER)]
    Reply(ReplyArgs),
    /// Acknowledge a message without answering it
    #[command(after_help = NEEDS_OWNER)]
    Ack(AckArgs),
}

#[derive(Args)]
pub(crate) struct MessageArgs {
    /// One line
    #[arg(long, value_name = "TEXT")]
    subject: String,
    #[command(flatten)]
    body: Body,
    /// A participant, or a client such as `codex` if one other session runs in it
    #[arg(long, value_name = "NAME")]
    to: Vec<String>,
    /// What it is for (default `note`); a question or request needs a reply
    #[arg(long = "type", value_name = "TYPE", value_parser = sendable_kind())]
    kind: Option<MessageKind>,
    /// What it asks for; only a decision has a choice, `none` or `acknowledge`
    #[arg(long, value_parser = word::<Obligation>())]
    obligation: Option<Obligation>,
    /// A decision that this one replaces
    #[arg(long, value_name = "ID")]
    supersedes: Vec<String>,
    /// A decision that this one withdraws
    #[arg(long, value_name = "ID")]
    withdraws: Vec<String>,
    #[command(flatten)]
    retry: Retry,
    #[command(flatten)]
    owner: Owner,
}

#[derive(Args)]
pub(crate) struct RequestArgs {
    /// A participant, or a client such as `codex` if one other session runs in it
    #[arg(long, value_name = "NAME")]
    to: String,
    /// What to do, in one line
    #[arg(long, value_name = "TEXT")]
    title: String,
    /// All that they need to know
    #[arg(long, value_name = "TEXT")]
    detail: Option<String>,
    #[command(flatten)]
    retry: Retry,
    #[command(flatten)]
    owner: Owner,
}

#[derive(Args)]
pub(crate) struct InboxArgs {
    /// Read this message whole, and mark it retrieved
    #[arg(long, value_name = "ID", conflicts_with_all = ["cursor", "limit", "wait"])]
    message: Option<String>,
    /// Continue after this message
    #[arg(long, value_name = "ID")]
    cursor: Option<String>,
    /// At most this many, up to 500 (default 20)
    #[arg(long, value_name = "NUMBER", value_parser = whole_number::<usize>)]
    limit: Option<usize>,
    /// If nothing is new, wait up to this long (1 to 600) for a message, and exit 3 if none comes
    #[arg(long, value_name = "SECONDS", value_parser = whole_number::<u64>, conflicts_with = "cursor")]
    wait: Option<u64>,
    #[command(flatten)]
    owner: Owner,
}

#[derive(Args)]
pub(crate) struct ReplyArgs {
    /// The message that you are answering
    #[arg(long, value_name = "ID")]
    message: String,
    #[command(flatten)]
    body: Body,
    /// One line (default `Re:` and the original's)
    #[arg(long, value_name = "TEXT")]
    subject: Option<String>,
    #[command(flatten)]
    retry: Retry,
    #[command(flatten)]
    owner: Owner,
}

#[derive(Args)]
pub(crate) struct AckArgs {
    /// The message
    #[arg(long, value_name = "ID")]
    message: String,
    #[command(flatten)]
    owner: Owner,
}

#[derive(Args)]
struct Body {
    /// The text, up to 64 KiB
    #[arg(
        long,
        value_name = "TEXT",
        required = true,
        conflicts_with = "body_stdin"
    )]
    body: Option<String>,
    /// Read the text from standard input instead of `--body`
    #[arg(long)]
    body_stdin: bool,
}

#[derive(Args)]
pub(super) struct Retry {
    /// A key of your choice; sending again with the same one never makes a second message
    #[arg(long = "client-message-id", value_name = "KEY")]
    pub(super) key: Option<String>,
}

impl Talk {
    pub(super) fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
        match self {
            Self::Message(args) => args.run(call),
            Self::Request(args) => args.run(call),
            Self::Inbox(args) => args.run(call),
            Self::Reply(args) => args.run(call),
            Self::Ack(args) => args.run(call),
        }
    }
}

impl MessageArgs {
    fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
        let (mut coordinator, credentials) = call.owned(&self.owner)?;
        let draft = Draft {
            to: self.to,
            kind: self.kind,
            obligation: self.obligation,
            subject: self.subject,
            body: self.body.read()?,
            supersedes: self.supersedes,
            withdraws: self.withdraws,
            retry_key: self.retry.key,
        };
        Ok(show::sent(&coordinator.send(&credentials, &draft)?))
    }
}

impl RequestArgs {
    fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
        let (mut coordinator, credentials) = call.owned(&self.owner)?;
        let detail = self.detail.as_deref();
        let draft = Draft::request(&self.to, &self.title, detail, self.retry.key);
        Ok(show::sent(&coordinator.send(&credentials, &draft)?))
    }
}

impl InboxArgs {
    fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
        let (mut coordinator, credentials) = call.owned(&self.owner)?;
        if let Some(message) = &self.message {
            let letter = coordinator.read(&credentials, message)?;
            return Ok(Report::new(
                [&letter],
                frame::group(&letter.message) + &show::next_step(&letter),
            ));
        }
        let paging = Paging {
            cursor: self.cursor,
            limit: self.limit,
        };
        let page = match self.wait {
            Some(seconds) => {
                coordinator.wait_for_mail(&credentials, &paging, Duration::from_secs(seconds))?
            }
            None => coordinator.inbox(&credentials, &paging)?,
        };
        Ok(call
            .printer
            .report(&page, || show::inbox(&page, call.host.world.now())))
    }
}

impl ReplyArgs {
    fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
        let (mut coordinator, credentials) = call.owned(&self.owner)?;
        let answer = Answer {
            message: self.message,
            subject: self.subject,
            body: self.body.read()?,
            retry_key: self.retry.key,
        };
        Ok(show::sent(&coordinator.reply(&credentials, &answer)?))
    }
}

impl AckArgs {
    fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
        let (mut coordinator, credentials) = call.owned(&self.owner)?;
        let receipt = coordinator.acknowledge(&credentials, &self.message)?;
        let text = format!("{} acknowledged", self.message);
        Ok(Report::new(receipt, text))
    }
}

impl Body {
    fn read(self) -> Result<String, Error> {
        if let Some(body) = self.body {
            return Ok(body);
        }
        // A little past the limit, so that an endless input is refused as too long.
        let mut bytes = Vec::new();
        let read = std::io::stdin()
            .take(BODY_BYTES as u64 + 8)
            .read_to_end(&mut bytes);
        read.map_err(|error| {
            Error::data(format!("cannot read the body from standard input: {error}"))
                .hint("use `--body`")
        })?;
        if bytes.len() > BODY_BYTES {
            return Ok(String::from_utf8_lossy(&bytes).into_owned());
        }
        String::from_utf8(bytes).map_err(|_| {
            Error::data("the body on standard input is not UTF-8 text").hint("convert it to UTF-8")
        })
    }
}

/// Answers and handoffs are accepted but not offered, so that core can name the command for them.
fn sendable_kind() -> impl TypedValueParser<Value = MessageKind> {
    let value = |kind: &MessageKind| {
        PossibleValue::new(kind.as_str())
            .hide(matches!(kind, MessageKind::Answer | MessageKind::Handoff))
    };
    PossibleValuesParser::new(MessageKind::ALL.iter().map(value))
        .map(|text| MessageKind::parse(&text).expect("clap has checked the spelling"))
}
