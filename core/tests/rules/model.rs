//! Thousands of random operations, each checked against a model that is too simple to be wrong.

use std::collections::BTreeMap;
use std::time::Duration;

use acc_core::coordinator::{History, Synced};
use acc_core::hook::{Event, Reply, Target, Tool};
use acc_core::id::Pair;
use acc_core::requests::{
    Acquire, Answer, Catchup, Draft, Finish, Paging, Release, Selection, Viewer,
};
use acc_core::vocabulary::{ClaimMode, Enforcement, MessageKind, ReceiptState, Scope};
use acc_core::{Coordinator, ErrorKind, Host, Timestamp, World};

use crate::world::{CONTEXT_LIMIT, Scratch};

const AGENTS: usize = 4;
const FILES: [&str; 4] = ["a/x", "a/y", "a/b/z", "c"];
/// Each resource with the files that it covers, as a mask.
const RESOURCES: [(&str, u8); 7] = [
    ("file:a/x", 1),
    ("file:a/y", 2),
    ("file:a/b/z", 4),
    ("file:c", 8),
    ("file:a/b/**", 4),
    ("file:a/**", 7),
    ("file:**", 15),
];

#[test]
fn random_operations_agree_with_the_model() {
    for seed in 0..8 {
        let scratch = Scratch::new(seed);
        let host = scratch.host();
        let mut run = Run::new(&scratch, &host);
        for _ in 0..600 {
            run.step();
        }
        run.compare();
        assert!(
            run.messages.len() > 50,
            "seed {seed} sent too little to show anything"
        );
    }
}

struct Run<'a> {
    scratch: &'a Scratch,
    host: &'a Host<'a>,
    core: Coordinator<'a>,
    pairs: Vec<Pair>,
    names: Vec<String>,
    /// By agent and resource.
    claims: BTreeMap<(usize, usize), Claim>,
    messages: Vec<Message>,
}

struct Claim {
    id: String,
    is_exclusive: bool,
    expires_at: Timestamp,
}

struct Message {
    id: String,
    sent_at: Timestamp,
    sender: usize,
    draft: Draft,
    is_owed: bool,
    is_head: bool,
    receipts: BTreeMap<usize, ReceiptState>,
}

impl Message {
    fn is_listed_for(&self, agent: usize) -> bool {
        let last = if self.is_owed {
            ReceiptState::Acknowledged
        } else {
            ReceiptState::Retrieved
        };
        self.is_head && self.receipts.get(&agent).is_some_and(|state| *state < last)
    }
}

impl<'a> Run<'a> {
    fn new(scratch: &'a Scratch, host: &'a Host<'a>) -> Self {
        let pairs: Vec<_> = (0..AGENTS)
            .map(|agent| scratch.turn(host, &agent.to_string()).1)
            .collect();
        let mut core = host.open(scratch.workspace());
        let roster = core.roster().unwrap();
        let name = |pair: &Pair| {
            roster
                .iter()
                .find(|row| row.session_id == pair.session_id)
                .unwrap()
                .participant_id
                .to_string()
        };
        Self {
            names: pairs.iter().map(name).collect(),
            scratch,
            host,
            core,
            pairs,
            claims: BTreeMap::new(),
            messages: Vec::new(),
        }
    }

    fn step(&mut self) {
        let agent = self.scratch.below(AGENTS);
        match self.scratch.below(40) {
            0..6 => self.claim(agent),
            6..8 => self.renew(agent),
            8..11 => self.release(agent),
            11..13 => self.write(agent),
            13..21 => self.send(agent),
            21..23 => self.retry(),
            23..30 => self.settle(agent),
            30..33 => self.turn(agent),
            33..35 => self.page(agent),
            35 => self.finish(agent),
            36 => self.compare(),
            _ => self.scratch.pass(*self.scratch.pick(&[1, 20, 70])),
        }
    }

    fn in_force(&self) -> impl Iterator<Item = (usize, u8, &Claim)> {
        let live = self
            .claims
            .iter()
            .filter(|(_, claim)| claim.expires_at > self.scratch.now());
        live.map(|((agent, resource), claim)| (*agent, RESOURCES[*resource].1, claim))
    }

    fn is_free(&self, agent: usize, resource: usize, is_exclusive: bool) -> bool {
        !self.in_force().any(|(holder, files, claim)| {
            holder != agent
                && files & RESOURCES[resource].1 != 0
                && (is_exclusive || claim.is_exclusive)
        })
    }

    fn claim(&mut self, agent: usize) {
        let mut wanted: Vec<_> = (0..=self.scratch.below(2))
            .map(|_| self.scratch.below(RESOURCES.len()))
            .collect();
        wanted.dedup();
        let is_exclusive = self.scratch.below(3) > 0;
        let request = Acquire {
            resources: wanted
                .iter()
                .map(|resource| RESOURCES[*resource].0.to_owned())
                .collect(),
            mode: Some(if is_exclusive {
                ClaimMode::Exclusive
            } else {
                ClaimMode::Shared
            }),
            enforcement: Some(Enforcement::Guarded),
            lease: Some(Duration::from_secs(100)),
            reason: None,
        };
        let result = self.core.acquire(&self.pairs[agent], &request);
        assert_eq!(
            result.is_ok(),
            wanted
                .iter()
                .all(|resource| self.is_free(agent, *resource, is_exclusive)),
            "{result:?}"
        );
        for (resource, claim) in wanted.iter().zip(result.unwrap_or_default()) {
            self.claims.insert(
                (agent, *resource),
                Claim {
                    id: claim.claim_id.to_string(),
                    is_exclusive,
                    expires_at: claim.expires_at,
                },
            );
        }
    }

    fn renew(&mut self, agent: usize) {
        let Some((&key, claim)) = self.claims.range((agent, 0)..(agent + 1, 0)).next() else {
            return;
        };
        let result = self.core.renew(
            &self.pairs[agent],
            &claim.id,
            Some(Duration::from_secs(100)),
        );
        assert_eq!(
            result.is_ok(),
            self.is_free(agent, key.1, claim.is_exclusive),
            "{result:?}"
        );
        if let Ok(renewed) = result {
            self.claims.get_mut(&key).unwrap().expires_at = renewed.expires_at;
        }
    }

    fn release(&mut self, agent: usize) {
        let Some((&key, claim)) = self
            .claims
            .iter()
            .nth(self.scratch.below(self.claims.len() + 1))
        else {
            return;
        };
        let request = Release {
            selection: Selection::Claim(claim.id.clone()),
            authority: None,
            reason: None,
        };
        assert_eq!(
            self.core.release(&self.pairs[agent], &request).is_ok(),
            key.0 == agent
        );
        self.claims
            .retain(|other, _| *other != key || key.0 != agent);
    }

    fn write(&mut self, agent: usize) {
        let file = self.scratch.below(FILES.len());
        let covering: Vec<_> = self
            .in_force()
            .filter(|(_, files, _)| files & (1 << file) != 0)
            .map(|(holder, ..)| holder)
            .collect();
        let is_allowed = covering.is_empty() || covering.contains(&agent);
        let tool = Tool::Writes(vec![Target::File(self.scratch.project().join(FILES[file]))]);
        let reply = self
            .scratch
            .hook(self.host, &agent.to_string(), Event::BeforeTool(tool));
        assert_eq!(
            matches!(reply, Some(Reply::Deny(_))),
            !is_allowed,
            "{reply:?}"
        );

        let now = self.scratch.now();
        for ((holder, resource), claim) in &mut self.claims {
            let is_lapsing =
                claim.expires_at > now && claim.expires_at <= now + Duration::from_secs(50);
            if *holder == agent && RESOURCES[*resource].1 & (1 << file) != 0 && is_lapsing {
                claim.expires_at = now + Duration::from_secs(100);
            }
        }
    }

    fn send(&mut self, agent: usize) {
        let kind = *self.scratch.pick(&[
            MessageKind::Note,
            MessageKind::Question,
            MessageKind::Decision,
        ]);
        let is_room = kind != MessageKind::Question && self.scratch.below(3) == 0;
        let mut recipients: Vec<_> = if is_room {
            (0..AGENTS).filter(|other| *other != agent).collect()
        } else {
            vec![self.scratch.below(AGENTS)]
        };
        let mut draft = Draft {
            to: if is_room {
                Vec::new()
            } else {
                vec![self.names[recipients[0]].clone()]
            },
            kind: Some(kind),
            retry_key: Some(format!("key-{}", self.messages.len())),
            ..Draft::new(
                &[],
                "subject",
                &format!("<{}>", "é".repeat(*self.scratch.pick(&[1, 40, 300, 1200]))),
            )
        };
        let earlier = self
            .messages
            .iter_mut()
            .rev()
            .filter(|message| message.draft.kind == Some(MessageKind::Decision))
            .nth(self.scratch.below(6));
        if let Some(earlier) = earlier.filter(|_| kind == MessageKind::Decision && !is_room) {
            draft.supersedes = vec![earlier.id.clone()];
            earlier.is_head = false;
            recipients.extend(
                earlier
                    .receipts
                    .keys()
                    .chain([&earlier.sender])
                    .filter(|other| **other != agent),
            );
        }
        let sent = self.core.send(&self.pairs[agent], &draft).unwrap();
        self.record(&sent.message, agent, draft, &recipients);
    }

    fn record(
        &mut self,
        message: &acc_core::records::Message,
        sender: usize,
        draft: Draft,
        recipients: &[usize],
    ) {
        self.messages.push(Message {
            id: message.message_id.to_string(),
            sent_at: self.scratch.now(),
            sender,
            is_owed: draft.kind == Some(MessageKind::Question),
            draft: Draft {
                body: message.content.body.clone(),
                ..draft
            },
            is_head: true,
            receipts: recipients
                .iter()
                .map(|recipient| (*recipient, ReceiptState::Queued))
                .collect(),
        });
    }

    fn retry(&mut self) {
        let keyed = self
            .messages
            .iter()
            .filter(|message| message.draft.retry_key.is_some());
        let Some(first) = keyed.rev().nth(self.scratch.below(10)) else {
            return;
        };
        let pair = &self.pairs[first.sender];
        assert_eq!(
            self.core
                .send(pair, &first.draft)
                .unwrap()
                .message
                .message_id
                .as_str(),
            first.id
        );
        let other = Draft {
            subject: "another".to_owned(),
            ..first.draft.clone()
        };
        assert_eq!(
            self.core.send(pair, &other).unwrap_err().kind,
            ErrorKind::Conflict
        );
    }

    /// Reads, acknowledges or answers a message that may or may not be the agent's.
    fn settle(&mut self, agent: usize) {
        let Some(index) = self.messages.len().checked_sub(1 + self.scratch.below(15)) else {
            return;
        };
        let (id, pair) = (self.messages[index].id.clone(), self.pairs[agent].clone());
        let (result, goal) = match self.scratch.below(3) {
            0 => (
                self.core.read(&pair, &id).map(|letter| letter.receipt),
                ReceiptState::Retrieved,
            ),
            1 => (
                self.core.acknowledge(&pair, &id),
                ReceiptState::Acknowledged,
            ),
            _ => {
                let sent = self.core.reply(
                    &pair,
                    &Answer {
                        message: id,
                        body: "answer".to_owned(),
                        ..Answer::default()
                    },
                );
                if let Ok(sent) = &sent {
                    self.record(
                        &sent.message,
                        agent,
                        Draft::default(),
                        &[self.messages[index].sender],
                    );
                }
                (
                    sent.map(|sent| sent.receipt.unwrap()),
                    ReceiptState::Acknowledged,
                )
            }
        };
        match self.messages[index].receipts.get_mut(&agent) {
            None => assert_eq!(result.unwrap_err().kind, ErrorKind::Conflict),
            Some(state) => {
                *state = goal.max(*state);
                assert_eq!(result.unwrap().state, *state);
            }
        }
    }

    fn turn(&mut self, agent: usize) {
        let (text, pair) = self.scratch.turn(self.host, &agent.to_string());
        assert!(text.len() <= CONTEXT_LIMIT);
        let (mut is_any_left_out, mut owed) = (false, 0);
        for message in &mut self.messages {
            let state = message
                .receipts
                .get(&agent)
                .copied()
                .filter(|_| message.is_listed_for(agent));
            owed += usize::from(message.is_owed && state > Some(ReceiptState::Queued));
            if let Some((_, rest)) = text.split_once(&format!("messageId: {}\n", message.id)) {
                assert_eq!(state, Some(ReceiptState::Queued));
                assert!(
                    rest.split_once("body:\n")
                        .unwrap()
                        .1
                        .starts_with(&format!("{}\n```", message.draft.body))
                );
                message.receipts.insert(agent, ReceiptState::Offered);
            } else {
                is_any_left_out |= state == Some(ReceiptState::Queued);
            }
        }
        assert_eq!(
            text.contains("`acc inbox --message "),
            is_any_left_out,
            "{text}"
        );
        if let Some((_, reminder)) = text.split_once("- Pending: ") {
            assert!(
                reminder.starts_with(&format!("{owed} repl")),
                "{owed} in {text}"
            );
        }
        self.pairs[agent] = pair;
    }

    /// Pages through the inbox, acknowledging on the way, and through the history.
    fn page(&mut self, agent: usize) {
        let newest_first = |is_wanted: &dyn Fn(&Message) -> bool| {
            let mut wanted: Vec<_> = self
                .messages
                .iter()
                .filter(|message| is_wanted(message))
                .map(|message| (message.sent_at, message.id.clone()))
                .collect();
            wanted.sort();
            wanted
                .into_iter()
                .rev()
                .map(|(_, id)| id)
                .collect::<Vec<_>>()
        };
        let (inbox, history) = (
            newest_first(&|message| message.is_listed_for(agent)),
            newest_first(&|_| true),
        );
        let (mut seen, mut paging) = (
            Vec::new(),
            Paging {
                cursor: None,
                limit: Some(*self.scratch.pick(&[2, 7, 500])),
            },
        );
        loop {
            let page = self.core.inbox(&self.pairs[agent], &paging).unwrap();
            assert!(serde_json::to_string_pretty(&page).unwrap().len() <= 12_000);
            seen.extend(
                page.items
                    .iter()
                    .map(|entry| entry.message.message_id.to_string()),
            );
            paging.cursor = page.next_cursor.map(|cursor| cursor.to_string());
            let Some(cursor) = &paging.cursor else { break };
            self.core.acknowledge(&self.pairs[agent], cursor).unwrap();
            self.messages
                .iter_mut()
                .find(|message| message.id == *cursor)
                .unwrap()
                .receipts
                .insert(agent, ReceiptState::Acknowledged);
        }
        assert_eq!(std::mem::take(&mut seen), inbox);

        let mut request = Catchup {
            scope: Some(Scope::History),
            ..Catchup::default()
        };
        while let Synced::History {
            history: History::Summary(page),
            ..
        } = self.core.sync(&Viewer::Public, &request).unwrap()
        {
            seen.extend(
                page.items
                    .iter()
                    .map(|summary| summary.message_id.to_string()),
            );
            request.paging.cursor = page.next_cursor.map(|cursor| cursor.to_string());
            if request.paging.cursor.is_none() {
                break;
            }
        }
        assert_eq!(seen, history);
    }

    fn finish(&mut self, agent: usize) {
        let old = self.pairs[agent].clone();
        let sent = self
            .core
            .finish(
                &old,
                &Finish {
                    goal: "goal".to_owned(),
                    ..Finish::default()
                },
            )
            .unwrap();
        self.record(
            &sent.message,
            agent,
            Draft::default(),
            &(0..AGENTS)
                .filter(|other| *other != agent)
                .collect::<Vec<_>>(),
        );
        self.claims.retain(|(holder, _), _| *holder != agent);
        self.turn(agent);
        assert_ne!(self.pairs[agent], old);
        assert_eq!(
            self.core.heartbeat(&old).unwrap_err().kind,
            ErrorKind::Conflict
        );
    }

    fn compare(&mut self) {
        let viewer = Viewer::Owner(self.scratch.pick(&self.pairs).clone());
        let status = self.core.status(&viewer, true).unwrap();
        let mut expected: Vec<_> = self
            .in_force()
            .map(|(.., claim)| (claim.id.as_str(), claim.expires_at))
            .collect();
        let mut found: Vec<_> = status
            .claims
            .iter()
            .map(|row| (row.claim_id.as_str(), row.expires_at))
            .collect();
        expected.sort_unstable();
        found.sort_unstable();
        assert_eq!(found, expected);
        for (left, right) in status
            .claims
            .iter()
            .flat_map(|left| status.claims.iter().map(move |right| (left, right)))
        {
            let is_contested = left.owner_session_id != right.owner_session_id
                && left.resource.overlaps(&right.resource);
            assert!(!is_contested || left.mode == ClaimMode::Shared);
        }
        assert_eq!(status.counts.messages as usize, self.messages.len());

        let receipts = self.core.snapshot().unwrap().receipts;
        let found: BTreeMap<_, _> = receipts
            .iter()
            .map(|receipt| {
                (
                    (
                        receipt.message_id.as_str(),
                        receipt.recipient_participant_id.as_str(),
                    ),
                    receipt.state,
                )
            })
            .collect();
        let names = &self.names;
        let expected = self.messages.iter().flat_map(|message| {
            message
                .receipts
                .iter()
                .map(|(agent, state)| ((message.id.as_str(), names[*agent].as_str()), *state))
        });
        assert_eq!(found, expected.collect());

        let mut request = Catchup {
            scope: Some(Scope::Full),
            paging: Paging {
                cursor: None,
                limit: Some(500),
            },
            ..Catchup::default()
        };
        let mut shown = serde_json::to_string(&status).unwrap();
        while let Synced::Delta(delta) = self.core.sync(&viewer, &request).unwrap() {
            shown += &serde_json::to_string(&delta).unwrap();
            if delta.events.is_empty() {
                break;
            }
            (request.scope, request.paging.cursor) = (None, Some(delta.cursor));
        }
        assert!(!shown.to_lowercase().contains("generation"));
    }
}
