//! Takes, renews and releases claims at random, and checks each result against the model.

use std::time::Duration;

use acc_core::World;
use acc_core::hooks::{HookEvent, Reply, Target, Tool};
use acc_core::operations::{ClaimArgs, ReleaseArgs};
use acc_core::vocabulary::{ClaimMode, Enforcement};

use super::{Claim, Run};

const FILES: [&str; 4] = ["a/x", "a/y", "a/b/z", "c"];
/// Each resource is listed with a bit mask of the files that it covers.
const RESOURCES: [(&str, u8); 7] = [
    ("file:a/x", 1),
    ("file:a/y", 2),
    ("file:a/b/z", 4),
    ("file:c", 8),
    ("file:a/b/**", 4),
    ("file:a/**", 7),
    ("file:**", 15),
];

impl Run<'_> {
    pub(super) fn in_force(&self) -> impl Iterator<Item = (usize, u8, &Claim)> {
        let live = self
            .claims
            .iter()
            .filter(|(_, claim)| claim.expires_at > self.scratch.now());
        live.map(|((agent, resource), claim)| (*agent, RESOURCES[*resource].1, claim))
    }

    fn is_free(&self, agent: usize, resource: usize, is_exclusive: bool) -> bool {
        !self.in_force().any(|(holder, files, claim)| {
            holder != agent
                && files & RESOURCES[resource].1 != 0
                && (is_exclusive || claim.is_exclusive)
        })
    }

    pub(super) fn claim(&mut self, agent: usize) {
        let mut wanted: Vec<_> = (0..=self.scratch.below(2))
            .map(|_| self.scratch.below(RESOURCES.len()))
            .collect();
        wanted.dedup();
        let is_exclusive = self.scratch.below(3) > 0;
        let request = ClaimArgs {
            resources: wanted
                .iter()
                .map(|resource| RESOURCES[*resource].0.to_owned())
                .collect(),
            mode: Some(if is_exclusive {
                ClaimMode::Exclusive
            } else {
                ClaimMode::Shared
            }),
            enforcement: Some(Enforcement::Guarded),
            lease_seconds: Some(100.0),
            ..ClaimArgs::default()
        };
        let result = self.core.claim(&self.pairs[agent], &request);
        assert_eq!(
            result.is_ok(),
            wanted
                .iter()
                .all(|resource| self.is_free(agent, *resource, is_exclusive)),
            "{result:?}"
        );
        let granted = result.iter().flat_map(|claimed| claimed.claims());
        for (resource, claim) in wanted.iter().zip(granted) {
            self.claims.insert(
                (agent, *resource),
                Claim {
                    id: claim.claim_id.to_string(),
                    is_exclusive,
                    expires_at: claim.expires_at,
                },
            );
        }
    }

    pub(super) fn renew(&mut self, agent: usize) {
        let Some((&key, claim)) = self.claims.range((agent, 0)..(agent + 1, 0)).next() else {
            return;
        };
        let result = self.core.renew(&self.pairs[agent], &claim.id, Some(100.0));
        assert_eq!(
            result.is_ok(),
            self.is_free(agent, key.1, claim.is_exclusive),
            "{result:?}"
        );
        if let Ok(renewed) = result {
            self.claims.get_mut(&key).unwrap().expires_at = renewed.expires_at;
        }
    }

    pub(super) fn release(&mut self, agent: usize) {
        let Some((&key, claim)) = self
            .claims
            .iter()
            .nth(self.scratch.below(self.claims.len() + 1))
        else {
            return;
        };
        let request = ReleaseArgs {
            paths: Vec::new(),
            claim_id: Some(claim.id.clone()),
            resource: None,
            all: false,
            authority: None,
            reason: None,
        };
        assert_eq!(
            self.core.release(&self.pairs[agent], &request).is_ok(),
            key.0 == agent
        );
        self.claims
            .retain(|other, _| *other != key || key.0 != agent);
    }

    pub(super) fn write(&mut self, agent: usize) {
        let file = self.scratch.below(FILES.len());
        let covering: Vec<_> = self
            .in_force()
            .filter(|(_, files, _)| files & (1 << file) != 0)
            .map(|(holder, ..)| holder)
            .collect();
        let is_allowed = covering.is_empty() || covering.contains(&agent);
        let tool = Tool::Writes(vec![Target::File(self.scratch.project().join(FILES[file]))]);
        let reply = self.scratch.hook(
            self.host,
            &agent.to_string(),
            HookEvent::BeforeTool(tool.into()),
        );
        assert_eq!(
            matches!(reply, Some(Reply::Deny(_))),
            !is_allowed,
            "{reply:?}"
        );

        let now = self.scratch.now();
        for ((holder, resource), claim) in &mut self.claims {
            let is_lapsing =
                claim.expires_at > now && claim.expires_at <= now + Duration::from_secs(50);
            if *holder == agent && RESOURCES[*resource].1 & (1 << file) != 0 && is_lapsing {
                claim.expires_at = now + Duration::from_secs(100);
            }
        }
    }
}
