//! Grok. No real client has been run against this adapter, so none of it is certified.

mod wiring;

use acc_core::hook::Audience;

use crate::hook::{Input, Moment, Shape};
use crate::profile::Home;
use crate::{Adapter, Capability, Dialect, Profile, Site, Wiring};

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
        ("SessionStart", Moment::SessionStart, Audience::Nobody),
        ("UserPromptSubmit", Moment::BeforeTurn, Audience::Nobody),
        // The only context that reaches the model: it follows the tool's result.
        ("PreToolUse", Moment::BeforeTool, Audience::OwnerLine),
        ("Stop", Moment::Stop, Audience::Nobody),
        ("SessionEnd", Moment::SessionEnd, Audience::Nobody),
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

impl Adapter for Grok {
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
