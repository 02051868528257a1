//! The four streaming formats, each with the tools of the client that speaks it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

/// One thing that the model does.
#[derive(Debug, Clone)]
pub enum Step {
    /// Ends the turn with this text.
    Say(String),
    /// Calls the client's shell tool.
    Shell(String),
    /// Calls the client's file tool to create this file, holding one line.
    Write(PathBuf),
    /// Starts a subagent with this prompt and none of the conversation.
    Delegate(String),
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Wire {
    /// Anthropic Messages, for Claude Code.
    Messages,
    /// The Responses API, for Codex. Models after 5.5 reach their tools through JavaScript.
    Responses { is_code_mode: bool },
    /// The Gemini API.
    GenerateContent,
    /// Chat completions, for Kimi Code.
    ChatCompletions,
}

impl Wire {
    pub(super) fn at(path: &str, body: &Value) -> Option<Self> {
        match path {
            "/v1/messages" => Some(Self::Messages),
            "/v1/responses" => Some(Self::Responses {
                is_code_mode: body["model"] != "gpt-5.5",
            }),
            "/v1/chat/completions" => Some(Self::ChatCompletions),
            _ => path
                .ends_with(":streamGenerateContent")
                .then_some(Self::GenerateContent),
        }
    }

    pub(super) fn is_turn(self, body: &Value) -> bool {
        match self {
            Self::Responses { .. } => body["text"]["format"].is_null(),
            _ => body["tools"].as_array().is_some_and(|all| !all.is_empty()),
        }
    }

    pub(super) fn history_key(self) -> &'static str {
        match self {
            Self::Messages | Self::ChatCompletions => "messages",
            Self::Responses { .. } => "input",
            Self::GenerateContent => "contents",
        }
    }

    /// The server-sent events that make the client take `step`.
    pub(super) fn encode(self, step: &Step) -> String {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let id = format!("call_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let events = match self {
            Self::Messages => messages(step, &id),
            Self::Responses { is_code_mode } => responses(step, &id, is_code_mode),
            Self::GenerateContent => generate_content(step),
            Self::ChatCompletions => chat_completions(step, &id),
        };
        let frame = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        let end = matches!(self, Self::ChatCompletions).then(|| "data: [DONE]\n\n".to_owned());
        events.iter().map(frame).chain(end).collect()
    }
}

const LINE: &str = "written\n";

fn messages(step: &Step, id: &str) -> Vec<Value> {
    let tool = |name: &str, input: Value| {
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        let delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
        (block, delta, "tool_use")
    };
    let (block, delta, reason) = match step {
        Step::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Step::Shell(command) => tool("Bash", json!({"command": command})),
        Step::Write(path) => tool("Write", json!({"file_path": path, "content": LINE})),
        Step::Delegate(prompt) => tool(
            "Agent",
            json!({"description": "child", "prompt": prompt, "run_in_background": false}),
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant",
        "model": "scripted", "content": [], "usage": usage,
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(step: &Step, id: &str, is_code_mode: bool) -> Vec<Value> {
    let custom = |name: &str, input: Value| json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input});
    let function = |name: &str, arguments: Value| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()});
    let tool = |name: &str, argument: Value| {
        if is_code_mode {
            let script = format!("const r = await tools.{name}({argument}); text(r.output ?? r)");
            custom("exec", script.into())
        } else if argument.is_string() {
            custom(name, argument)
        } else {
            function(name, argument)
        }
    };
    let item = match step {
        Step::Say(text) => json!({
            "type": "message", "role": "assistant", "id": format!("msg_{id}"),
            "content": [{"type": "output_text", "text": text}],
        }),
        Step::Shell(command) => tool("exec_command", json!({"cmd": command})),
        Step::Delegate(prompt) => {
            let (namespace, task) = if is_code_mode {
                (
                    "collaboration",
                    json!({"task_name": "child", "message": prompt, "fork_turns": "none"}),
                )
            } else {
                ("multi_agent_v1", json!({"message": prompt}))
            };
            let mut call = function("spawn_agent", task);
            call["namespace"] = namespace.into();
            call
        }
        Step::Write(path) => {
            let path = path.display();
            let diff = format!("*** Begin Patch\n*** Add File: {path}\n+{LINE}*** End Patch\n");
            tool("apply_patch", diff.into())
        }
    };
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id}}),
    ]
}

fn generate_content(step: &Step) -> Vec<Value> {
    let tool = |name: &str, args: Value| json!({"functionCall": {"name": name, "args": args}});
    let part = match step {
        Step::Say(text) => json!({"text": text}),
        Step::Shell(command) => tool("run_shell_command", json!({"command": command})),
        Step::Write(path) => tool("write_file", json!({"file_path": path, "content": LINE})),
        Step::Delegate(prompt) => tool(
            "invoke_agent",
            json!({"agent_name": "generalist", "prompt": prompt}),
        ),
    };
    vec![json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    })]
}

fn chat_completions(step: &Step, id: &str) -> Vec<Value> {
    let tool = |name: &str, arguments: Value| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let call = json!({"index": 0, "id": id, "type": "function", "function": function});
        let delta = json!({"role": "assistant", "tool_calls": [call]});
        (delta, "tool_calls")
    };
    let (delta, finish) = match step {
        Step::Say(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Step::Shell(command) => tool("Bash", json!({"command": command})),
        Step::Write(path) => tool("Write", json!({"path": path, "content": LINE})),
        Step::Delegate(prompt) => tool("Agent", json!({"description": "child", "prompt": prompt})),
    };
    let chunk = |choice: Value| json!({"id": id, "model": "scripted", "choices": [choice]});
    vec![
        chunk(json!({"index": 0, "delta": delta})),
        chunk(json!({"index": 0, "delta": {}, "finish_reason": finish})),
    ]
}
