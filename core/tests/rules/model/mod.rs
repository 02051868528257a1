//! Runs thousands of random operations, and checks each against a simple in-memory model.

mod claims;
mod conversations;
mod mail;

use std::collections::BTreeMap;

use acc_core::id::Credentials;
use acc_core::operations::{FinishArgs, MessageArgs, SyncArgs, Viewer};
use acc_core::rules::Synced;
use acc_core::vocabulary::{ClaimMode, ReceiptState, Scope};
use acc_core::{Coordinator, ErrorKind, Host, Timestamp};

use crate::world::Scratch;

const AGENTS: usize = 4;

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
    pairs: Vec<Credentials>,
    names: Vec<String>,
    /// The key is the agent's index and the resource's index.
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
    /// A hook shows the message as this text.
    framed: String,
    sent_at: Timestamp,
    sender: usize,
    draft: MessageArgs,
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
        let name = |pair: &Credentials| {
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

    fn finish(&mut self, agent: usize) {
        let old = self.pairs[agent].clone();
        let sent = self
            .core
            .finish(
                &old,
                &FinishArgs {
                    goal: "goal".to_owned(),
                    ..FinishArgs::default()
                },
            )
            .unwrap();
        self.record(
            &sent.message,
            agent,
            MessageArgs::default(),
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

        let mut request = SyncArgs {
            scope: Some(Scope::Full),

            cursor: None,
            limit: Some(500),

            ..SyncArgs::default()
        };
        let mut shown = serde_json::to_string(&status).unwrap();
        while let Synced::Delta(delta) = self.core.sync(&viewer, &request).unwrap() {
            shown += &serde_json::to_string(&delta).unwrap();
            if delta.events.is_empty() {
                break;
            }
            (request.scope, request.cursor) = (None, Some(delta.cursor));
        }
        assert!(!shown.to_lowercase().contains("generation"));
    }
}
