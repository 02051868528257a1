//! This module decides which capabilities are in effect for a version of a client.
//!
//! A capability counts only if the *evidence* in `certification.json` shows that the real client passed its
//! test. A pass also covers later versions and other platforms, unless they have a recorded failure.

use std::collections::BTreeMap;
use std::env::consts;

use acc_core::Environment;
use acc_core::hooks::Abilities;
use semver::Version;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use crate::{Capability, Profile};

/// This says how good the evidence is for one capability of one version on one platform.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum EvidenceLevel {
    /// This version passed on this platform.
    Certified,
    /// An older version or another platform passed, and no later failure is recorded.
    Inherited,
    /// The version is older than all evidence or is recorded as failing, or no test was ever run.
    None,
}

/// This map gives the evidence for every capability of one client version on this platform.
#[derive(Debug, Clone, Serialize)]
pub struct Capabilities(BTreeMap<Capability, EvidenceLevel>);

impl Capabilities {
    /// Looks up the evidence for `version`, which is `None` if the version is unknown.
    pub fn of(profile: &Profile, version: Option<&Version>, environment: &Environment) -> Self {
        // The tests that gather the evidence must switch each capability on in order to try it.
        // Only builds for tests have the feature `test-seams`, which allows that.
        let is_certifying =
            cfg!(feature = "test-seams") && environment.text("ACC_TEST_CERTIFYING") == Some("1");
        let (certification, platform) = (Certification::of(profile), platform());
        let mut levels = BTreeMap::new();
        for capability in Capability::iter() {
            let level = if !profile.implements.contains(&capability) {
                EvidenceLevel::None
            } else if is_certifying {
                EvidenceLevel::Inherited
            } else {
                certification.evidence_level(capability, version, &platform)
            };
            levels.insert(capability, level);
        }
        Self(levels)
    }

    /// Returns how good the evidence is for one capability.
    pub fn evidence_level(&self, capability: Capability) -> EvidenceLevel {
        self.0[&capability]
    }

    /// Returns whether a capability is in effect.
    pub fn has(&self, capability: Capability) -> bool {
        self.evidence_level(capability) != EvidenceLevel::None
    }

    /// Returns the capabilities that the coordination rules depend on.
    pub fn abilities(&self) -> Abilities {
        Abilities {
            next_turn: self.has(Capability::NextTurn),
            safe_point: self.has(Capability::SafePointInjection),
            before_write: self.has(Capability::BeforeWrite),
            session_end: self.has(Capability::SessionEnd),
            live_push: self.has(Capability::LivePush),
            takes_tickets: self.has(Capability::Ticket),
        }
    }
}

/// Returns this machine's platform as certifications name it, such as `linux-x64`.
pub fn platform() -> String {
    let system = consts::OS.replace("macos", "darwin");
    let processor = consts::ARCH.replace("x86_64", "x64");
    let processor = processor.replace("aarch64", "arm64");
    format!("{system}-{processor}")
}

/// A certification holds the test results from one `certification.json`.
#[derive(Debug, Deserialize)]
pub struct Certification {
    runs: Vec<Run>,
}

/// Holds the results of testing one version of the client on one platform.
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
    /// Parses the client's certification, which is compiled into the program.
    pub fn of(profile: &Profile) -> Self {
        serde_json::from_str(profile.certification).expect("a test reads every certification")
    }

    /// Returns the oldest version that has passed.
    pub fn minimum(&self, capability: Capability) -> Option<&Version> {
        self.results(capability)
            .filter(|(_, result)| *result == TestResult::Pass)
            .map(|(run, _)| &run.version)
            .min()
    }

    /// Returns the evidence from the newest test run whose version is not above `version`. If that version
    /// ran on several platforms, this platform's run decides. If it has none, a failure outweighs a pass.
    fn evidence_level(
        &self,
        capability: Capability,
        version: Option<&Version>,
        platform: &str,
    ) -> EvidenceLevel {
        let decisive = self
            .results(capability)
            .filter(|(run, _)| version.is_none_or(|version| run.version <= *version))
            .max_by_key(|(run, result)| (&run.version, run.platform == platform, *result));
        match decisive {
            None | Some((_, TestResult::Fail)) => EvidenceLevel::None,
            Some((run, _)) if Some(&run.version) == version && run.platform == platform => {
                EvidenceLevel::Certified
            }
            Some(_) => EvidenceLevel::Inherited,
        }
    }

    fn results(&self, capability: Capability) -> impl Iterator<Item = (&Run, TestResult)> {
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
            ("1.1.9", "linux-x64", EvidenceLevel::None),
            ("1.2.0", "linux-x64", EvidenceLevel::Certified),
            ("1.2.0", "darwin-arm64", EvidenceLevel::Inherited),
            ("1.4.0", "linux-x64", EvidenceLevel::Inherited),
            ("1.5.0", "linux-x64", EvidenceLevel::None),
            ("1.6.0", "linux-x64", EvidenceLevel::None),
            ("1.10.0", "linux-x64", EvidenceLevel::Inherited),
            ("1.10.0", "darwin-arm64", EvidenceLevel::None),
            ("unreadable", "linux-x64", EvidenceLevel::Inherited),
        ] {
            let parsed = version.parse().ok();
            let evidence_level =
                |capability| evidence.evidence_level(capability, parsed.as_ref(), platform);
            assert_eq!(
                evidence_level(Capability::BeforeWrite),
                expected,
                "{version} {platform}"
            );
            assert_eq!(evidence_level(Capability::LivePush), EvidenceLevel::None);
        }
    }
}
