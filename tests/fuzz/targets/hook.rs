//! This target checks that every adapter refuses or reads any payload, and replies with JSON.
#![no_main]

use acc_core::hooks::{HookEvent, Reply, Tool};

libfuzzer_sys::fuzz_target!(|payload: &[u8]| {
    for adapter in acc_adapters::ALL {
        let Ok(call) = adapter.decode(payload) else {
            continue;
        };
        assert!(call.hook.cwd.is_absolute());
        let calls = match &call.hook.event {
            HookEvent::BeforeTool(call) => std::slice::from_ref(call),
            HookEvent::AfterTool(calls) => calls,
            _ => &[],
        };
        for call in calls {
            match &call.tool {
                Tool::Writes(targets) => acc_fuzz::assert_absolute(targets),
                Tool::Shell { cwd, .. } => assert!(cwd.is_absolute()),
                Tool::Other => {}
            }
        }
        let reply = adapter.encode(&call, &Reply::Deny(call.hook.client_session.clone()));
        serde_json::from_str::<serde_json::Value>(&reply).unwrap();
    }
});
