//! How each real client is pointed at the model server, started and quit.

use serde_json::json;

use super::Machine;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Client {
    ClaudeCode,
    Codex,
    GeminiCli,
    Kimi,
}

pub(super) struct Facts {
    id: &'static str,
    package: &'static str,
    pub(super) program: &'static str,
    /// With the client's set-up, lets the model edit files and run `cp`, but not `acc`.
    pub(super) options: &'static [&'static str],
    /// Goes before the prompt of a headless run.
    pub(super) headless: &'static str,
    /// Continues the newest session.
    pub(super) resume: &'static [&'static str],
    /// On the screen once a prompt can be typed.
    pub(super) ready: &'static str,
    pub(super) quit: &'static str,
}

impl Client {
    /// The adapter's id.
    pub(crate) fn id(self) -> &'static str {
        self.facts().id
    }

    /// The version that is installed for this run.
    pub(crate) fn version(self) -> String {
        let manifest = super::manifest(self.facts().package);
        manifest["version"].as_str().unwrap().to_owned()
    }

    pub(super) fn facts(self) -> Facts {
        match self {
            Self::ClaudeCode => Facts {
                id: "claude_code",
                package: "@anthropic-ai/claude-code",
                program: "claude",
                options: &["--allowedTools=Bash(cp *)", "--permission-mode=acceptEdits"],
                headless: "-p",
                resume: &["--continue"],
                ready: "❯",
                quit: "/exit",
            },
            Self::Codex => Facts {
                id: "codex",
                package: "@openai/codex",
                program: "codex",
                options: &[],
                headless: "exec",
                resume: &["resume", "--last"],
                ready: "›",
                quit: "/quit",
            },
            Self::GeminiCli => Facts {
                id: "gemini_cli",
                package: "@google/gemini-cli",
                program: "gemini",
                options: &["--model=gemini-3.8-flash", "--approval-mode=auto_edit"],
                headless: "-p",
                resume: &["--resume=latest"],
                ready: "Type your message",
                quit: "/quit",
            },
            Self::Kimi => Facts {
                id: "kimi",
                package: "@moonshot-ai/kimi-code",
                program: "kimi",
                options: &[],
                headless: "-p",
                resume: &["--continue"],
                ready: "context:",
                quit: "/exit",
            },
        }
    }

    pub(super) fn set_up(self, machine: &mut Machine) {
        let Facts {
            package, program, ..
        } = self.facts();
        let manifest = super::manifest(package);
        let script = manifest["bin"][program].as_str().unwrap();
        machine.link(program, &super::package(package).join(script));
        let url = machine.model.url();
        match self {
            Self::ClaudeCode => set_up_claude_code(machine, &url),
            Self::Codex => set_up_codex(machine, &url),
            Self::GeminiCli => set_up_gemini_cli(machine, &url),
            Self::Kimi => set_up_kimi(machine, &url),
        }
    }
}

fn set_up_claude_code(machine: &mut Machine, url: &str) {
    let key = "dummy-key-0123456789";
    let temporary = machine.root().join("tmp");
    machine.set("ANTHROPIC_BASE_URL", url);
    machine.set("ANTHROPIC_API_KEY", key);
    machine.set("CLAUDE_CODE_TMPDIR", temporary);
    machine.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    machine.set("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1");
    let state = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": {"approved": [key]},
        "projects": {machine.project().to_str().unwrap(): {"hasTrustDialogAccepted": true}},
    });
    machine.write(".claude.json", state.to_string());
}

fn set_up_codex(machine: &Machine, url: &str) {
    let project = machine.project();
    // Codex offers its patch tool only to a model that it knows.
    let is_older = Client::Codex.version().starts_with("0.147.");
    let model = if is_older { "gpt-5.5" } else { "gpt-6.2-sol" };
    let config = format!(
        r#"model = "{model}"
model_provider = "scripted"
check_for_update_on_startup = false

# The scratch home is under /tmp, which the sandbox would otherwise let the model write.
[sandbox_workspace_write]
exclude_slash_tmp = true

[analytics]
enabled = false

[features]
plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"

[projects."{}"]
trust_level = "trusted"
"#,
        project.display()
    );
    machine.write(".codex/config.toml", config);
}

fn set_up_gemini_cli(machine: &mut Machine, url: &str) {
    machine.set("GOOGLE_GEMINI_BASE_URL", url);
    machine.set("GEMINI_API_KEY", "dummy");
    let settings = json!({
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    });
    let trusted = json!({machine.project().to_str().unwrap(): "TRUST_FOLDER"});
    let policy = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'cp'\ndecision = 'allow'\npriority = 1\n";
    machine.write(".gemini/policies/user.toml", policy);
    machine.write(".gemini/settings.json", settings.to_string());
    machine.write(".gemini/trustedFolders.json", trusted.to_string());
}

fn set_up_kimi(machine: &mut Machine, url: &str) {
    machine.set("KIMI_CODE_NO_AUTO_UPDATE", "1");
    machine.set("KIMI_CODE_TRUST_WORKSPACE", "1");
    machine.set("KIMI_DISABLE_TELEMETRY", "1");
    // `acc install` grants nothing on Kimi Code, so this user has allowed the tools themselves.
    let config = format!(
        r#"default_model = "scripted"

[providers.scripted]
type = "openai"
base_url = "{url}/v1"
api_key = "dummy"

[models.scripted]
provider = "scripted"
model = "scripted"
max_context_size = 1000000

[[permission.rules]]
decision = "allow"
pattern = "Bash"

[[permission.rules]]
decision = "allow"
pattern = "Write"
"#
    );
    machine.write(".kimi-code/config.toml", config);
}
