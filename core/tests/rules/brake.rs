//! Tests the limits on wakes that no person has prompted.

use acc_core::delivery::{MailRoute, WakePolicy, WakeRefusal, wake_text};
use acc_core::hooks::{HookEvent, Reply};
use acc_core::id::Credentials;
use acc_core::operations::{MessageArgs, ReplyArgs, Viewer};
use acc_core::rules::Sent;
use acc_core::vocabulary::MessageKind::{Note, Question};

use crate::live::{Scene, scene};

const STOP: HookEvent = HookEvent::Stop { can_continue: true };

impl Scene<'_> {
    fn hook(&self, event: HookEvent) -> Option<Reply> {
        self.scratch.hook(self.host, "idle", event)
    }

    /// Takes a turn with this prompt, and returns its context.
    fn prompt(&self, prompt: &str) -> String {
        self.scratch
            .payload
            .replace(format!(r#"{{"prompt":"{prompt}"}}"#));
        self.scratch.turn(self.host, "idle").0
    }

    /// Has the session that can be woken write to the other.
    fn send_back(&mut self, kind: acc_core::vocabulary::MessageKind) -> Sent {
        let args = MessageArgs {
            kind: Some(kind),
            ..MessageArgs::note(&["sender"], "subject", "body")
        };
        self.core.send(&self.recipient, &args).unwrap()
    }

    fn reply(&mut self, from: &Credentials, to: &Sent) -> Sent {
        let args = ReplyArgs {
            message_id: to.message.message_id.to_string().into(),
            body: "an answer".into(),
            ..ReplyArgs::default()
        };
        self.core.reply(from, &args).unwrap()
    }

    fn ask(&mut self, times: usize) -> Vec<String> {
        let keys: Vec<_> = (0..times).map(|_| self.scratch.below(1 << 40)).collect();
        keys.iter()
            .map(|key| self.send(Question, &key.to_string()))
            .collect()
    }

    fn held_by(&mut self) -> Option<WakeRefusal> {
        let status = self.core.status(&Viewer::Public, false).unwrap();
        status.participants.iter().find_map(|row| row.mail.held_by)
    }
}

#[test]
fn only_the_first_answer_to_a_question_wakes() {
    scene(|mut scene| {
        let (peer, asker) = (scene.sender.clone(), scene.recipient.clone());
        let (question, note) = (scene.send_back(Question), scene.send_back(Note));
        scene
            .core
            .acknowledge(&peer, question.message.message_id.as_str())
            .unwrap();
        let answer = scene.reply(&peer, &question);
        assert_eq!(scene.wakes().len(), 1);

        let thanks = scene.reply(&asker, &answer);
        for answered in [&question, &thanks, &note] {
            scene.reply(&peer, answered);
        }
        assert_eq!((scene.wakes().len(), scene.hook(STOP)), (1, None));
        assert_eq!(scene.prompt("go on").matches("an answer").count(), 3);
    });
}

#[test]
fn a_thread_wakes_six_times_between_two_prompts() {
    scene(|mut scene| {
        scene.routes.policy.set(WakePolicy::All);
        let (peer, question) = (scene.sender.clone(), scene.send_back(Question));
        for number in 0..6 {
            scene.reply(&peer, &question);
            scene.prompt(&wake_text(number));
        }
        assert_eq!((scene.wakes().len(), scene.held_by()), (6, None));

        scene.scratch.pass(7200);
        let limit = Some(WakeRefusal::ThreadWakeLimit);
        assert_eq!(scene.reply(&peer, &question).delivery[0].error_code, limit);
        assert_eq!(scene.held_by(), limit);
        assert_eq!(scene.hook(HookEvent::AfterTool(Vec::new())), None);
        assert_eq!(scene.hook(STOP), None);
        assert_eq!(scene.ask(1), ["woken"], "another thread still wakes");

        assert!(scene.prompt("go on").contains("an answer"));
        assert_eq!(scene.reply(&peer, &question).delivery[0].error_code, None);
    });
}

#[test]
fn a_session_wakes_twenty_times_in_an_hour_or_between_two_prompts() {
    scene(|mut scene| {
        let expected = [vec!["woken"; 20], vec!["session_wake_limit"]].concat();
        assert_eq!(scene.ask(21), expected);
        assert_eq!(scene.held_by(), Some(WakeRefusal::SessionWakeLimit));
        assert_eq!(scene.route(), MailRoute::NextTurn);
        scene.prompt(&format!("<channel>{}</channel>", wake_text(1)));
        scene.scratch.pass(3599);
        assert_eq!(scene.ask(1), ["session_wake_limit"]);

        scene.scratch.pass(1);
        assert_eq!(scene.ask(21), expected);
        scene.prompt("go on");
        assert_eq!(scene.held_by(), None);
        assert_eq!(scene.ask(21), expected);
    });
}

#[test]
fn a_continued_turn_counts_as_a_wake_and_a_failed_wake_does_not() {
    scene(|mut scene| {
        scene.fail(Some(WakeRefusal::RecipientBusy.into()));
        assert_eq!(scene.ask(25), ["recipient_busy"; 25]);
        let continued = (0..25).filter(|_| scene.hook(STOP).is_some()).count();
        assert_eq!(continued, 20);
        scene.fail(None);
        assert_eq!(scene.ask(1), ["session_wake_limit"]);
    });
}

#[test]
fn mail_never_extends_a_one_shot_run() {
    scene(|mut scene| {
        scene.hook(HookEvent::SessionEnd { cleared: false });
        scene.scratch.is_one_shot.set(true);
        scene.prompt("print the result");
        assert_eq!(scene.ask(1), ["one_shot_run"]);
        assert_eq!((scene.wakes().len(), scene.hook(STOP)), (0, None));
    });
}
