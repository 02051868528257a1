//! Who a message goes to.

use std::collections::BTreeSet;

use super::Transaction;
use crate::id::ParticipantId;
use crate::records::Session;
use crate::store::StoreResult;
use crate::{Error, Timestamp, text};

impl Transaction<'_> {
    /// The participants that `names` mean, in order. A name is a participant id, or else the name
    /// of the client that exactly one other live participant runs in.
    pub(super) fn resolve(
        &self,
        sender: &Session,
        names: &[String],
    ) -> StoreResult<Vec<ParticipantId>> {
        let (mut resolved, mut strangers, mut peers) = (Vec::new(), Vec::new(), None);
        for name in names {
            if let Some(participant) = self.db.participant(name)? {
                resolved.push(participant);
                continue;
            }
            let peers = match &peers {
                Some(peers) => peers,
                None => peers.insert(self.peers_of(sender)?),
            };
            let candidates: BTreeSet<_> = peers
                .iter()
                .filter(|peer| peer.harness == *name)
                .map(|peer| &peer.participant_id)
                .collect();
            match candidates.first() {
                None => strangers.push(name.as_str()),
                Some(only) if candidates.len() == 1 => resolved.push((*only).clone()),
                Some(_) => return Err(ambiguous(name, &candidates).into()),
            }
        }
        if !strangers.is_empty() {
            return Err(unknown(&strangers, &peers.unwrap_or_default()).into());
        }
        let mut seen = BTreeSet::new();
        match resolved
            .iter()
            .find(|participant| !seen.insert(*participant))
        {
            None => Ok(resolved),
            Some(twice) => Err(Error::usage(format!("`{twice}` is a recipient twice"))
                .hint("name each recipient once")
                .into()),
        }
    }

    /// Everyone else with a session that has not ended, however long it has been silent.
    pub(super) fn room(&self, sender: &Session) -> StoreResult<Vec<ParticipantId>> {
        let sessions = self.db.sessions_open_at(Timestamp::EPOCH)?.into_iter();
        let others = sessions.filter(|session| {
            session.participant_id != sender.participant_id && !session.has_ended()
        });
        Ok(others
            .map(|session| session.participant_id)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect())
    }

    fn peers_of(&self, sender: &Session) -> StoreResult<Vec<Session>> {
        let sessions = self.roster()?.into_iter().map(|present| present.session);
        Ok(sessions
            .filter(|session| session.participant_id != sender.participant_id)
            .collect())
    }
}

fn ambiguous(client: &str, candidates: &BTreeSet<&ParticipantId>) -> Error {
    Error::usage(format!(
        "several sessions run in `{client}`: {}",
        some_of(candidates.iter().map(|id| id.as_str()))
    ))
    .hint("name one of them with `--to`")
    .detail("client", client)
    .detail("candidates", candidates)
}

fn unknown(strangers: &[&str], peers: &[Session]) -> Error {
    let known: BTreeSet<_> = peers
        .iter()
        .map(|peer| peer.participant_id.as_str())
        .collect();
    let hint = if known.is_empty() {
        "nobody else is here now; `acc status --all` lists who has been".to_owned()
    } else {
        format!("here now: {}", some_of(known.iter().copied()))
    };
    Error::data(format!(
        "no participant or live client is called {}",
        some_of(strangers.iter().copied())
    ))
    .hint(hint)
    .detail("strangers", strangers)
    .detail("known", known)
}

fn some_of<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 10;
    let rest = if names.len() > SHOWN {
        format!(" and {} more", names.len() - SHOWN)
    } else {
        String::new()
    };
    let quoted: Vec<_> = names
        .take(SHOWN)
        .map(|name| format!("`{}`", text::shorten(name, 200)))
        .collect();
    quoted.join(", ") + &rest
}
