//! This target checks that the last header of a Codex patch is seen, whatever comes before it.
#![no_main]

use acc_core::hooks::{HookEvent, Target, Tool, ToolCall};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|start: &str| {
    let payload = json!({
        "hook_event_name": "PreToolUse",
        "session_id": "one",
        "cwd": acc_fuzz::nowhere(),
        "tool_name": "apply_patch",
        "tool_input": {"command": format!("{start}\n*** Add File: last\n+x\n*** End Patch")},
    });
    let codex = acc_adapters::find("codex").unwrap();
    let call = codex.decode(payload.to_string().as_bytes()).unwrap();
    let HookEvent::BeforeTool(ToolCall {
        tool: Tool::Writes(targets),
        ..
    }) = call.hook.event
    else {
        panic!("a patch writes");
    };
    acc_fuzz::assert_absolute(&targets);
    assert!(targets.contains(&Target::File(acc_fuzz::nowhere().join("last"))));
});
