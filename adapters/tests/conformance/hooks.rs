//! Payloads in, replies out.

use acc_adapters::{DecodedHook, PAYLOAD_LIMIT, find};
use acc_core::hooks::{Audience, Event, Reply, Target, Tool};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{Sample, sample, samples};

impl Sample {
    fn payload(event: &str, more: &Value) -> String {
        let mut payload = json!({"hook_event_name": event, "session_id": "s1", "cwd": "/p"});
        let fields = payload.as_object_mut().unwrap();
        fields.extend(more.as_object().unwrap().clone());
        payload.to_string()
    }

    fn call(&self, event: &str, more: &Value) -> DecodedHook {
        self.decode(&Self::payload(event, more))
    }

    fn decode(&self, payload: &str) -> DecodedHook {
        self.adapter.decode(payload.as_bytes()).unwrap()
    }

    fn tool(&self, name: &str, input: &Value) -> DecodedHook {
        self.call(
            self.events[1],
            &json!({"tool_name": name, "tool_input": input}),
        )
    }

    fn reply(&self, call: &DecodedHook, reply: &Reply) -> Option<Value> {
        serde_json::from_str(&self.adapter.encode(call, reply)).ok()
    }
}

fn shell(command: &str, cwd: &str) -> Event {
    Event::BeforeTool(Tool::Shell {
        command: command.into(),
        cwd: cwd.into(),
    })
}

fn the_write() -> Event {
    Event::BeforeTool(Tool::Writes(vec![Target::File("/p/src/a b.rs".into())]))
}

#[test]
fn a_session_is_followed_from_start_to_end() {
    for sample in samples() {
        let event = |name, more| sample.call(name, &more).hook.event;
        let start = sample.call("SessionStart", &json!({})).hook;
        assert_eq!((&*start.client_session, start.cwd), ("s1", "/p".into()));
        assert_eq!(
            start.event,
            Event::SessionStart {
                is_successor: false
            }
        );
        let cleared = event("SessionStart", json!({"source": "clear"}));
        assert_eq!(cleared, Event::SessionStart { is_successor: true });
        assert_eq!(
            event(sample.events[0], json!({"prompt": [{}]})),
            Event::BeforeTurn
        );
        for (reason, cleared) in [("clear", true), ("other", false)] {
            let end = event("SessionEnd", json!({"reason": reason}));
            assert_eq!(end, Event::SessionEnd { cleared });
        }
        let other = sample.call("Notification", &json!({})).hook;
        assert_eq!(
            (other.event, other.audience),
            (Event::Heartbeat, Audience::Nobody)
        );
    }
}

#[test]
fn an_after_tool_event_that_a_user_hooked_is_answered_where_the_client_reads_it() {
    for name in ["PostToolUse", "PostToolUseFailure"] {
        for (id, audience) in [
            ("claude_code", Audience::MainAgent),
            ("kimi", Audience::Nobody),
            ("grok", Audience::Nobody),
        ] {
            let call = sample(find(id).unwrap()).call(name, &json!({}));
            assert_eq!(
                (call.event_name, call.hook.event, call.hook.audience),
                (name, Event::AfterTool, audience)
            );
        }
    }
}

#[test]
fn writes_and_shell_commands_are_seen_and_denied_in_the_clients_own_shape() {
    for sample in samples() {
        let write = sample.tool(sample.write.0, &sample.write.1);
        assert_eq!(write.hook.event, the_write());
        let command = sample.tool(sample.shell, &json!({"command": "rm \"x\""}));
        assert_eq!(command.hook.event, shell("rm \"x\"", "/p"));
        let other = sample.tool("Read", &json!("any input"));
        assert_eq!(other.hook.event, Event::BeforeTool(Tool::Other));

        let denial = sample.reply(&write, &Reply::Deny("T".into()));
        assert_eq!(denial, Some(sample.deny));
    }
}

#[test]
fn a_turn_is_continued_once_at_most() {
    for sample in samples() {
        let stop = |active| sample.call(sample.events[2], &json!({"stop_hook_active": active}));
        let can_continue = sample.go_on.is_some();
        assert_eq!(stop(false).hook.event, Event::Stop { can_continue });
        assert_eq!(
            stop(true).hook.event,
            Event::Stop {
                can_continue: false
            }
        );
        assert_eq!(
            sample.reply(&stop(false), &Reply::Continue("T".into())),
            sample.go_on
        );
    }
}

#[test]
fn a_subagent_gets_no_mail_and_ends_no_turn() {
    for sample in samples().filter(|sample| sample.marks_subagents) {
        let child =
            json!({"agent_id": "a1", "tool_name": sample.shell, "tool_input": {"command": "ls"}});
        let calls = sample.events.map(|event| sample.call(event, &child).hook);
        assert!(
            calls
                .iter()
                .all(|hook| matches!(hook.audience, Audience::AnyAgent | Audience::Nobody))
        );
        let expected = [Event::Heartbeat, shell("ls", "/p"), Event::Heartbeat];
        assert_eq!(calls.map(|hook| hook.event), expected);

        let main = sample.call(sample.events[0], &json!({"agent_id": "main"}));
        assert_eq!(main.hook.audience, Audience::MainAgent);
    }
}

#[test]
fn context_is_given_in_an_envelope_that_names_the_event() {
    for sample in samples() {
        let turn = sample.call(sample.events[0], &json!({}));
        let text = "[a \"line\"]\n{é}";
        let expected = json!({"hookSpecificOutput": {"hookEventName": turn.event_name, "additionalContext": text}});
        assert_eq!(
            sample.reply(&turn, &Reply::Context(text.into())),
            Some(expected)
        );
    }
}

#[test]
fn a_commands_own_directory_and_a_searched_file_are_followed() {
    let [gemini, kimi] = ["gemini_cli", "kimi"].map(|id| sample(find(id).unwrap()));
    let moved = gemini.tool(gemini.shell, &json!({"command": "ls", "dir_path": "sub"}));
    assert_eq!(moved.hook.event, shell("ls", "/p/sub"));
    let moved = kimi.tool(kimi.shell, &json!({"command": "ls", "cwd": "/q"}));
    assert_eq!(moved.hook.event, shell("ls", "/q"));

    let targets = vec![
        Target::Suffix("a.rs".into()),
        Target::File("/p/a.rs".into()),
    ];
    let searched = gemini.tool("replace", &json!({"file_path": "./a.rs"}));
    assert_eq!(
        searched.hook.event,
        Event::BeforeTool(Tool::Writes(targets))
    );
}

#[test]
fn grok_hands_over_the_owner_line_with_a_shell_command_only() {
    let grok = sample(find("grok").unwrap());
    let call = grok.decode(
        r#"{"hookEventName": "pre_tool_use", "hook_event_name": "PreToolUse", "sessionId": "s1",
            "cwd": "/p", "toolName": "run_terminal_command", "toolInput": {"command": "ls"}}"#,
    );
    assert_eq!(call.hook.audience, Audience::OwnerLine);
    let reply = grok.reply(&call, &Reply::Context("T".into())).unwrap();
    assert_eq!(reply["hookSpecificOutput"]["hookEventName"], "PreToolUse");
    assert_eq!(
        grok.tool(grok.write.0, &grok.write.1).hook.audience,
        Audience::Nobody
    );
}

#[test]
fn deep_nesting_and_half_a_surrogate_pair_do_not_blind_the_guard() {
    for sample in samples() {
        let input = json!({"junk": "NESTED", "command": "rm xHALF"});
        let more = json!({"tool_name": sample.shell, "tool_input": input});
        let payload = Sample::payload(sample.events[1], &more)
            .replace("\"NESTED\"", &("[".repeat(100_000) + &"]".repeat(100_000)))
            .replace("HALF", r" # \ud83d");
        let Event::BeforeTool(Tool::Shell { command, .. }) = sample.decode(&payload).hook.event
        else {
            panic!("not a shell command");
        };
        assert!(command.starts_with("rm x # "));
    }
}

#[test]
fn a_write_of_100_megabytes_is_guarded_and_a_payload_past_the_limit_is_refused() {
    let sample = samples().next().unwrap();
    let more =
        json!({"tool_name": "Write", "tool_input": {"content": "@", "file_path": "src/a b.rs"}});
    let payload = Sample::payload("PreToolUse", &more);
    let large = payload.replace('@', &"x".repeat(100 << 20));
    assert_eq!(sample.decode(&large).hook.event, the_write());

    let mut too_large = vec![0; PAYLOAD_LIMIT + 1];
    too_large[..payload.len()].copy_from_slice(payload.as_bytes());
    assert!(sample.adapter.decode(&too_large).is_err());
}

#[test]
fn a_payload_without_its_session_or_directory_is_an_error() {
    for sample in samples() {
        for more in [
            json!({"session_id": ""}),
            json!({"cwd": null}),
            json!({"cwd": "p"}),
        ] {
            let payload = Sample::payload("SessionStart", &more);
            assert!(
                sample.adapter.decode(payload.as_bytes()).is_err(),
                "{payload}"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_payload_is_refused_or_keeps_its_paths_absolute(at: prop::sample::Index, byte: u8) {
        for sample in samples() {
            let more = json!({"tool_name": sample.write.0, "tool_input": sample.write.1});
            let mut payload = Sample::payload(sample.events[1], &more).into_bytes();
            let at = at.index(payload.len());
            prop_assert!(sample.adapter.decode(&payload[..at]).is_err());
            payload[at] = byte;
            if let Ok(call) = sample.adapter.decode(&payload) {
                prop_assert!(call.hook.cwd.is_absolute());
            }
        }
    }
}
