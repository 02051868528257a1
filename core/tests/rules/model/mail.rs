//! Sends, reads and answers messages at random, and checks each result against the model.

use acc_core::operations::{MessageArgs, ReplyArgs, SyncArgs, Viewer};
use acc_core::rules::Paging;
use acc_core::rules::{History, Synced};
use acc_core::vocabulary::{MessageKind, ReceiptState, Scope};
use acc_core::{ErrorKind, World};

use super::{AGENTS, Message, Run};
use crate::world::CONTEXT_LIMIT;

impl Run<'_> {
    pub(super) fn send(&mut self, agent: usize) {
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
        let mut draft = MessageArgs {
            to: if is_room {
                Vec::new()
            } else {
                vec![self.names[recipients[0]].clone()]
            },
            kind: Some(kind),
            client_message_id: Some(format!("key-{}", self.messages.len())),
            ..MessageArgs::note(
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

    pub(super) fn record(
        &mut self,
        message: &acc_core::records::Message,
        sender: usize,
        draft: MessageArgs,
        recipients: &[usize],
    ) {
        self.messages.push(Message {
            id: message.message_id.to_string(),
            framed: acc_core::hooks::framed_message(message),
            sent_at: self.scratch.now(),
            sender,
            is_owed: draft.kind == Some(MessageKind::Question),
            draft: MessageArgs {
                body: message.content.body.as_str().into(),
                ..draft
            },
            is_head: true,
            receipts: recipients
                .iter()
                .map(|recipient| (*recipient, ReceiptState::Queued))
                .collect(),
        });
    }

    pub(super) fn retry(&mut self) {
        let keyed = self
            .messages
            .iter()
            .filter(|message| message.draft.client_message_id.is_some());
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
        let other = MessageArgs {
            subject: "another".to_owned(),
            ..first.draft.clone()
        };
        assert_eq!(
            self.core.send(pair, &other).unwrap_err().kind,
            ErrorKind::Conflict
        );
    }

    /// Reads, acknowledges or answers a message that may or may not be the agent's.
    pub(super) fn settle(&mut self, agent: usize) {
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
                    &ReplyArgs {
                        message_id: id.into(),
                        body: "answer".into(),
                        ..ReplyArgs::default()
                    },
                );
                if let Ok(sent) = &sent {
                    self.record(
                        &sent.message,
                        agent,
                        MessageArgs::default(),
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

    pub(super) fn turn(&mut self, agent: usize) {
        let (text, pair) = self.scratch.turn(self.host, &agent.to_string());
        assert!(text.len() <= CONTEXT_LIMIT);
        let mut is_any_left_out = false;
        for message in &mut self.messages {
            let state = message
                .receipts
                .get(&agent)
                .copied()
                .filter(|_| message.is_listed_for(agent));
            // A decision's heading says whether it still holds, so only the fenced text stays the same.
            if text.contains(message.framed.split_once('\n').unwrap().1) {
                assert_eq!(state, Some(ReceiptState::Queued));
                assert!(text.contains(&format!("\n{}\n===", message.draft.body.text)));
                message.receipts.insert(agent, ReceiptState::Offered);
            } else {
                is_any_left_out |= state == Some(ReceiptState::Queued);
            }
        }
        assert!(is_any_left_out || !text.contains(" unread; "), "{text}");
        self.pairs[agent] = pair;
    }

    /// Pages through the inbox, while acknowledging messages, and then through the history.
    pub(super) fn page(&mut self, agent: usize) {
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
        let mut owed_first =
            newest_first(&|message| message.is_listed_for(agent) && message.is_owed);
        owed_first.extend(newest_first(&|message| {
            message.is_listed_for(agent) && !message.is_owed
        }));
        let (by_time, history) = (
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
        let mut has_pages = false;
        loop {
            let page = self.core.list_inbox(&self.pairs[agent], &paging).unwrap();
            assert!(serde_json::to_string_pretty(&page).unwrap().len() <= 12_000);
            seen.extend(
                page.items
                    .iter()
                    .map(|entry| entry.message.message_id.to_string()),
            );
            paging.cursor = page.next_cursor.map(|cursor| cursor.to_string());
            let Some(cursor) = &paging.cursor else { break };
            has_pages = true;
            self.core.acknowledge(&self.pairs[agent], cursor).unwrap();
            self.messages
                .iter_mut()
                .find(|message| message.id == *cursor)
                .unwrap()
                .receipts
                .insert(agent, ReceiptState::Acknowledged);
        }
        let inbox = if has_pages { owed_first } else { by_time };
        assert_eq!(std::mem::take(&mut seen), inbox);

        let mut request = SyncArgs {
            scope: Some(Scope::History),
            ..SyncArgs::default()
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
            request.cursor = page.next_cursor.map(|cursor| cursor.to_string());
            if request.cursor.is_none() {
                break;
            }
        }
        assert_eq!(seen, history);
    }
}
