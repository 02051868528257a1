//! What a client has been seen to do. A capability is in effect only on evidence from the real
//! client, and that evidence carries forward to later versions and across platforms.

use std::collections::BTreeMap;
use std::env::consts;

use acc_core::Environment;
use acc_core::hooks::Abilities;
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::Profile;

/// Something that a client can be certified for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Capability {
    /// It reports that a session has started.
    #[serde(rename = "lifecycle.sessionStart")]
    SessionStart,
    /// A resumed session keeps its id.
    #[serde(rename = "lifecycle.sessionResume")]
    SessionResume,
    /// It reports that a session has ended.
    #[serde(rename = "lifecycle.sessionEnd")]
    SessionEnd,
    /// It reports signs of life while idle.
    #[serde(rename = "lifecycle.heartbeat")]
    Heartbeat,
    /// It marks the calls of its subagents.
    #[serde(rename = "lifecycle.childSessions")]
    ChildSessions,
    /// Context given at the start of a session reaches the model.
    #[serde(rename = "context.startupInjection")]
    StartupInjection,
    /// Context given before a turn reaches the model.
    #[serde(rename = "context.beforeTurnInjection")]
    BeforeTurnInjection,
    /// Context given between tool calls reaches the model.
    #[serde(rename = "context.safePointInjection")]
    SafePointInjection,
    /// A denied read does not happen.
    #[serde(rename = "guards.beforeRead")]
    BeforeRead,
    /// A denied write does not happen.
    #[serde(rename = "guards.beforeWrite")]
    BeforeWrite,
    /// A denied shell command does not run.
    #[serde(rename = "guards.beforeShell")]
    BeforeShell,
    /// A message reaches the model in its next turn.
    #[serde(rename = "delivery.nextTurn")]
    NextTurn,
    /// An idle session can be woken.
    #[serde(rename = "delivery.livePush")]
    LivePush,
    /// The model can reply to a message.
    #[serde(rename = "delivery.replyRoute")]
    ReplyRoute,
}

impl Capability {
    /// The closed set.
    pub const ALL: [Self; 14] = [
        Self::SessionStart,
        Self::SessionResume,
        Self::SessionEnd,
        Self::Heartbeat,
        Self::ChildSessions,
        Self::StartupInjection,
        Self::BeforeTurnInjection,
        Self::SafePointInjection,
        Self::BeforeRead,
        Self::BeforeWrite,
        Self::BeforeShell,
        Self::NextTurn,
        Self::LivePush,
        Self::ReplyRoute,
    ];
}

/// How well a capability is known for one version on one platform.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    /// This version passed on this platform.
    Certified,
    /// An older version or another platform passed, and no later failure is recorded.
    Inherited,
    /// It is older than all evidence, recorded as failing, or was never captured.
    None,
}

/// The standing of every capability of one client version on this platform.
#[derive(Debug, Clone, Serialize)]
pub struct Capabilities(BTreeMap<Capability, Standing>);

impl Capabilities {
    /// Judges `version`, which is `None` when it cannot be read.
    pub fn of(profile: &Profile, version: Option<&Version>, environment: &Environment) -> Self {
        // The run that gathers the evidence has to see each capability at work first.
        let is_certifying =
            cfg!(feature = "test-seams") && environment.text("ACC_TEST_CERTIFYING") == Some("1");
        let (certification, platform) = (Certification::of(profile), platform());
        let judge = |capability| match profile.implements.contains(&capability) {
            false => Standing::None,
            true if is_certifying => Standing::Inherited,
            true => certification.standing(capability, version, &platform),
        };
        Self(Capability::ALL.map(|each| (each, judge(each))).into())
    }

    /// The standing of one capability.
    pub fn standing(&self, capability: Capability) -> Standing {
        self.0[&capability]
    }

    /// Whether a capability is in effect.
    pub fn has(&self, capability: Capability) -> bool {
        self.standing(capability) != Standing::None
    }

    /// The part that changes what coordination does.
    pub fn abilities(&self) -> Abilities {
        Abilities {
            next_turn: self.has(Capability::NextTurn),
            safe_point: self.has(Capability::SafePointInjection),
            before_write: self.has(Capability::BeforeWrite),
            session_end: self.has(Capability::SessionEnd),
            live_push: self.has(Capability::LivePush),
        }
    }
}

/// This machine, as certifications name it: `linux-x64`, `darwin-arm64`.
pub fn platform() -> String {
    let system = consts::OS.replace("macos", "darwin");
    let processor = consts::ARCH
        .replace("x86_64", "x64")
        .replace("aarch64", "arm64");
    format!("{system}-{processor}")
}

/// The evidence in one `certification.json`.
#[derive(Debug, Deserialize)]
pub struct Certification {
    runs: Vec<Run>,
}

#[derive(Debug, Deserialize)]
struct Run {
    version: Version,
    platform: String,
    capabilities: BTreeMap<Capability, Evidence>,
}

#[derive(Debug, Deserialize)]
struct Evidence {
    result: TestResult,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
enum TestResult {
    Pass,
    Fail,
}

impl Certification {
    /// The evidence that was compiled in for a client.
    pub fn of(profile: &Profile) -> Self {
        serde_json::from_str(profile.certification).expect("a test reads every certification")
    }

    /// The oldest version that has passed.
    pub fn minimum(&self, capability: Capability) -> Option<&Version> {
        self.verdicts(capability)
            .filter(|(_, verdict)| *verdict == TestResult::Pass)
            .map(|(run, _)| &run.version)
            .min()
    }

    /// The newest run that is not ahead of `version` decides. Among several of one version, this
    /// platform's counts, and otherwise a failure.
    fn standing(
        &self,
        capability: Capability,
        version: Option<&Version>,
        platform: &str,
    ) -> Standing {
        let decisive = self
            .verdicts(capability)
            .filter(|(run, _)| version.is_none_or(|version| run.version <= *version))
            .max_by_key(|(run, verdict)| (&run.version, run.platform == platform, *verdict));
        match decisive {
            None | Some((_, TestResult::Fail)) => Standing::None,
            Some((run, _)) if Some(&run.version) == version && run.platform == platform => {
                Standing::Certified
            }
            Some(_) => Standing::Inherited,
        }
    }

    fn verdicts(&self, capability: Capability) -> impl Iterator<Item = (&Run, TestResult)> {
        let runs = self.runs.iter();
        runs.filter_map(move |run| Some((run, run.capabilities.get(&capability)?.result)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn evidence_carries_forward_until_a_failure() {
        let runs = [
            ("1.2.0", "linux-x64", "pass"),
            ("1.5.0", "linux-x64", "fail"),
            ("1.7.0", "linux-x64", "pass"),
            ("1.7.0", "darwin-arm64", "fail"),
        ]
        .map(|(version, platform, result)| {
            let capabilities = json!({"guards.beforeWrite": {"result": result}});
            json!({"version": version, "platform": platform, "capabilities": capabilities})
        });
        let evidence: Certification = serde_json::from_value(json!({"runs": runs})).unwrap();
        for (version, platform, expected) in [
            ("1.1.9", "linux-x64", Standing::None),
            ("1.2.0", "linux-x64", Standing::Certified),
            ("1.2.0", "darwin-arm64", Standing::Inherited),
            ("1.4.0", "linux-x64", Standing::Inherited),
            ("1.5.0", "linux-x64", Standing::None),
            ("1.6.0", "linux-x64", Standing::None),
            ("1.10.0", "linux-x64", Standing::Inherited),
            ("1.10.0", "darwin-arm64", Standing::None),
            ("unreadable", "linux-x64", Standing::Inherited),
        ] {
            let parsed = version.parse().ok();
            let standing = |capability| evidence.standing(capability, parsed.as_ref(), platform);
            assert_eq!(
                standing(Capability::BeforeWrite),
                expected,
                "{version} {platform}"
            );
            assert_eq!(standing(Capability::LivePush), Standing::None);
        }
    }
}
