//! Gives a workspace a past, through the same calls that the commands make.

use acc_core::Coordinator;
use acc_core::id::Credentials;
use acc_core::operations::{AttachArgs, ClaimArgs, MessageArgs};
use acc_core::vocabulary::{Enforcement, MessageKind};

use crate::scene::{BODY, Scene};

/// How much has happened in a workspace.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Past {
    sessions: usize,
    /// Settled ones, from each of those sessions.
    messages_each: usize,
    unread: usize,
    decisions: usize,
}

/// Just enough to fill a page of each listing, so that both stores give the same amount of output.
pub(crate) const SMALL: Past = Past {
    sessions: 2,
    messages_each: 30,
    unread: 50,
    decisions: 2,
};
pub(crate) const LARGE: Past = Past {
    sessions: 10_000,
    messages_each: 99,
    unread: 10_000,
    decisions: 1000,
};

/// A workspace with a past, and the sessions that are in it now.
pub(crate) struct Seeded {
    pub(crate) scene: Scene,
    /// It has no mail, and is owed nothing.
    pub(crate) sender: Credentials,
    /// It has the unread messages.
    pub(crate) reader: Credentials,
    /// The end of the chain of decisions.
    pub(crate) decision: String,
}

impl Seeded {
    pub(crate) fn new(past: Past) -> Self {
        let scene = Scene::with_peer();
        let reader = scene.attach("reader");
        let decision = scene.core(|coordinator| {
            coordinator.batch(|coordinator| {
                past.converse(coordinator)?;
                past.leave_behind(coordinator)
            })
        });
        let messages = past.sessions * past.messages_each + past.unread + past.decisions;
        let status = scene.acc(["status", "--json"]).data();
        assert_eq!(status["counts"]["messages"], messages);
        // Seeding takes long enough for a session to fall silent.
        scene.core(|coordinator| coordinator.heartbeat(&reader));
        scene.holder();
        Self {
            sender: scene.attach("sender"),
            scene,
            reader,
            decision,
        }
    }

    /// Has the peer claim more files, all beside the one that the guard is asked about.
    pub(crate) fn add_claims(&self, count: usize) {
        let files = (0..count).map(|number| format!("file:src/module{number}.rs"));
        let request = ClaimArgs {
            resources: files.collect(),
            enforcement: Some(Enforcement::Guarded),
            ..ClaimArgs::default()
        };
        let holder = self.scene.holder();
        self.scene
            .core(|coordinator| coordinator.claim(&holder, &request));
    }
}

impl Past {
    /// Each session writes to the next, which reads it all.
    fn converse(self, coordinator: &mut Coordinator<'_>) -> acc_core::Result<()> {
        let mut sender = coordinator.attach(&AttachArgs::new("earliest"))?;
        for number in 0..self.sessions {
            let name = format!("earlier-{number}");
            let recipient = coordinator.attach(&AttachArgs::new(&name))?;
            let note = MessageArgs::note(&[&name], "Spans", BODY);
            for _ in 0..self.messages_each {
                let id = coordinator.send(&sender, &note)?.message.message_id;
                coordinator.acknowledge(&recipient, id.as_str())?;
            }
            coordinator.detach(&std::mem::replace(&mut sender, recipient))?;
        }
        coordinator.detach(&sender)
    }

    /// Makes the chain of decisions and the unread messages, and gives the last decision.
    fn leave_behind(self, coordinator: &mut Coordinator<'_>) -> acc_core::Result<String> {
        let author = coordinator.attach(&AttachArgs::new("author"))?;
        let mut decision = MessageArgs {
            kind: Some(MessageKind::Decision),
            ..MessageArgs::note(&["earliest"], "Spans", BODY)
        };
        for _ in 0..self.decisions {
            let id = coordinator.send(&author, &decision)?.message.message_id;
            decision.supersedes = vec![id.to_string()];
        }
        for _ in 0..self.unread {
            coordinator.send(&author, &MessageArgs::note(&["reader"], "Spans", BODY))?;
        }
        coordinator.detach(&author)?;
        Ok(decision.supersedes.remove(0))
    }
}
