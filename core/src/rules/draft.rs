//! Checks what a message says and asks for, before it is recorded.

use crate::id::{Credentials, RetryKey};
use crate::records::Content;
use crate::vocabulary::{MessageKind, Obligation};
use crate::{Error, Result, limits};

/// A message that has been checked and is not recorded yet.
pub(crate) struct Draft {
    /// The recipients as the sender named them.
    pub(super) to: Vec<String>,
    pub(super) content: Content,
    pub(super) retry_key: Option<RetryKey>,
}

impl Draft {
    /// Checks the number of recipients and the retry key, and that no text leaks the sender's token.
    pub(crate) fn new(
        sender: &Credentials,
        to: Vec<String>,
        content: Content,
        retry_key: Option<String>,
    ) -> Result<Self> {
        limits::list("to", &to, limits::LIST)?;
        sender.refuse_token_in([&content.subject, &content.body])?;
        sender.refuse_token_in(&retry_key)?;
        Ok(Self {
            to,
            content,
            retry_key: retry_key.map(RetryKey::try_from).transpose()?,
        })
    }
}

/// Returns the obligation that the sender chose, or else the default for this kind of message.
/// It fails if the kind does not allow it, or if it needs a recipient and there is none.
pub(crate) fn checked_obligation(
    kind: MessageKind,
    chosen: Option<Obligation>,
    is_addressed: bool,
) -> Result<Obligation> {
    // The first obligation in each list is the default.
    let allowed: &[Obligation] = match kind {
        MessageKind::Question | MessageKind::Request => &[Obligation::Reply],
        MessageKind::Decision => &[Obligation::None, Obligation::Acknowledge],
        MessageKind::Handoff if is_addressed => &[Obligation::Acknowledge],
        MessageKind::Note | MessageKind::Answer | MessageKind::Handoff => &[Obligation::None],
    };
    let obligation = chosen.unwrap_or(allowed[0]);
    if !allowed.contains(&obligation) {
        let allowed: Vec<_> = allowed.iter().map(|word| word.as_ref()).collect();
        return Err(Error::usage(format!(
            "a {kind} cannot have the obligation `{obligation}`"
        ))
        .hint(format!("it takes {}", allowed.join(" or "))));
    }
    if obligation != Obligation::None && !is_addressed {
        return Err(Error::usage(format!(
            "a {kind} that asks its readers to {obligation} needs a recipient"
        ))
        .hint("name one with `--to`; `acc status` lists who is here"));
    }
    Ok(obligation)
}

/// Checks a subject and a body against their limits, and makes a message's content from them.
pub(crate) fn checked_content(
    kind: MessageKind,
    obligation: Obligation,
    subject: &str,
    body: &str,
) -> Result<Content> {
    let subject_field = match kind {
        MessageKind::Handoff => "goal",
        _ => "subject",
    };
    limits::line(subject_field, subject, limits::LINE)?;
    limits::body(body)?;
    Ok(Content {
        kind,
        obligation,
        subject: subject.to_owned(),
        body: body.to_owned(),
        in_reply_to: None,
        artifacts: [],
        handoff: None,
        decision_change: None,
    })
}
