//! The closed sets of words that records, commands and tools share.

/// A closed set of words. Each has one spelling in JSON, in the store and on the command line.
pub trait Word: Copy + Send + Sync + 'static {
    /// Every word of the set.
    const ALL: &[Self];

    /// How it is spelled.
    fn as_str(self) -> &'static str;

    /// The word with this spelling.
    fn parse(text: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|word| word.as_str() == text)
    }

    /// Every spelling.
    fn spellings() -> Vec<&'static str> {
        Self::ALL.iter().map(|word| word.as_str()).collect()
    }
}

/// Declares an enum that is a [`Word`]. Variants are ordered as they are listed.
macro_rules! words {
    ($(#[$meta:meta])* $visibility:vis $name:ident { $($(#[$inner:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        $visibility enum $name {
            $(#[doc = concat!("`", $text, "`.")] $(#[$inner])* #[serde(rename = $text)] $variant),+
        }

        impl $crate::vocabulary::Word for $name {
            const ALL: &[Self] = &[$(Self::$variant),+];

            fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad($crate::vocabulary::Word::as_str(*self))
            }
        }

        impl rusqlite::ToSql for $name {
            fn to_sql(&self, slot: rusqlite::types::Assign<'_>) -> rusqlite::Result<()> {
                slot.assign_transient_text($crate::vocabulary::Word::as_str(*self))
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
                $crate::vocabulary::Word::parse(value.as_str()?).ok_or(rusqlite::types::FromSqlError::InvalidType)
            }
        }
    };
}
pub(crate) use words;

words! {
    /// Where a workspace's identity comes from.
    pub Source { Config = "config", Git = "git", Directory = "directory" }
}

words! {
    /// Whether a session has ended.
    pub SessionState { Open = "open", Closed = "closed" }
}

words! {
    /// Whether a session's client reports its end.
    pub Lifecycle { Managed = "managed", Manual = "manual" }
}

words! {
    /// How recently a session was heard from.
    pub Presence { Online = "online", Stale = "stale", Offline = "offline" }
}

words! {
    /// What kind of work a session is doing.
    pub IntentMode {
        Observe = "observe",
        Explore = "explore",
        Edit = "edit",
        Review = "review",
        Coordinate = "coordinate",
        Wait = "wait",
    }
}

words! {
    /// How that work stands.
    pub IntentState { Active = "active", Blocked = "blocked", Waiting = "waiting", Done = "done" }
}

words! {
    /// Whether other sessions may claim the same resource.
    pub ClaimMode { Shared = "shared", Exclusive = "exclusive" }
}

words! {
    /// For a claim, whether it stops other sessions' writes. For a session, whether it can be stopped.
    pub Enforcement { Advisory = "advisory", Guarded = "guarded" }
}

words! {
    /// How far a workspace's claims can be relied on.
    pub Protection { None = "none", Advisory = "advisory", Guarded = "guarded" }
}

words! {
    /// Who decided to release another session's claim.
    pub Authority { Human = "human", Policy = "policy" }
}

words! {
    /// What a message is for.
    pub MessageKind {
        Note = "note",
        Question = "question",
        Request = "request",
        Answer = "answer",
        Decision = "decision",
        Handoff = "handoff",
    }
}

words! {
    /// What a message asks of its recipients.
    pub Obligation { None = "none", Reply = "reply", Acknowledge = "acknowledge" }
}

words! {
    /// How far a message has come with one recipient. It only moves forward.
    pub ReceiptState {
        Queued = "queued",
        Offered = "offered",
        Retrieved = "retrieved",
        Acknowledged = "acknowledged",
    }
}

words! {
    /// How the work that a handoff describes stands.
    pub HandoffStatus { Complete = "complete", Partial = "partial", Blocked = "blocked" }
}

words! {
    /// What a decision does to those that it names.
    pub ChangeAction { Replace = "replace", Withdraw = "withdraw" }
}

words! {
    /// Whether a decision still holds.
    pub DecisionState { Current = "current", Superseded = "superseded", Withdrawn = "withdrawn" }
}

words! {
    /// The attention rules, most urgent first.
    pub AttentionKind {
        ReplyRequired = "reply_required",
        AcknowledgementRequired = "acknowledgement_required",
        RecipientUnavailable = "recipient_unavailable",
        ClaimConflict = "claim_conflict",
        ClaimContended = "claim_contended",
        ClaimExpired = "claim_expired",
    }
}

words! {
    /// What `sync` returns.
    pub Scope { Delta = "delta", Full = "full", History = "history" }
}
