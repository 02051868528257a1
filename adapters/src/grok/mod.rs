//! Grok. No real client has been run against this adapter, so none of it is certified.

mod wiring;

use acc_core::hooks::Audience;

use crate::hook::{EventKind, Input, Shape};
use crate::profile::Home;
use crate::{Capability, Dialect, Profile, Site, Wiring};

pub(crate) struct Grok;

static PROFILE: Profile = Profile {
    id: "grok",
    name: "Grok",
    command: "grok",
    aliases: &[],
    package: None,
    home: Home::Directory("GROK_HOME", ".grok"),
    implements: &[
        Capability::SessionStart,
        Capability::SessionEnd,
        Capability::BeforeWrite,
        Capability::BeforeShell,
    ],
    certification: include_str!("certification.json"),
};

static DIALECT: Dialect = Dialect {
    events: &[
        ("SessionStart", EventKind::SessionStart, Audience::Nobody),
        ("UserPromptSubmit", EventKind::BeforeTurn, Audience::Nobody),
        // The only context that reaches the model: it follows the tool's result.
        ("PreToolUse", EventKind::BeforeTool, Audience::OwnerLine),
        ("Stop", EventKind::Stop, Audience::Nobody),
        ("SessionEnd", EventKind::SessionEnd, Audience::Nobody),
    ],
    after_tool_aliases: &[
        ("PostToolUse", Audience::Nobody),
        ("PostToolUseFailure", Audience::Nobody),
    ],
    tools: &[
        ("write", Input::File("file_path")),
        ("search_replace", Input::File("file_path")),
        ("run_terminal_command", Input::Shell(None)),
    ],
    deny: Shape::Decision("deny"),
    go_on: None,
    context_limit: 6_000,
};

impl crate::AdapterMethods for Grok {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn wiring(&self, site: &Site) -> Wiring {
        wiring::wiring(site)
    }
}
