//! The write guard: what the claims in force say about a tool call.
//!
//! A target is judged in the writer's own workspace and in every workspace that encloses it, so
//! it does not matter where the writer started, or whether it has a session at all.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use super::attach::BoundSession;
use super::{Event, Hook, Target, Tool};
use crate::escape;
use crate::id::{ClaimId, SessionId, WorkspaceId};
use crate::rules::{HeldClaim, Transaction};
use crate::store::StoreResult;
use crate::vocabulary::{ClaimMode, Enforcement};
use acc_platform::paths::{resolve, resolve_parent};

use crate::{Host, Resource, Workspace};

/// No system call takes a longer path, so no such write can succeed.
const MAX_PATH: usize = 4096;
/// The most entries of a claimed directory that are searched for a file.
const MAX_SEARCHED: usize = 100_000;

/// What the guard found.
#[derive(Debug, Default)]
pub(super) struct GuardFindings {
    /// Why the tool must not run.
    pub(super) denial: Option<String>,
    /// Peers' advisory claims that it writes into and has not been told of.
    pub(super) advisory: Vec<ClaimId>,
    /// The writer's own claims that it writes into and that are about to lapse.
    pub(super) lapsing: Vec<ClaimId>,
}

/// What a tool touches in one workspace.
struct Touched {
    workspace: Workspace,
    resources: HashSet<Resource>,
    suffixes: Vec<PathBuf>,
}

impl<'a> Host<'a> {
    pub(super) fn guard(
        &'a self,
        hook: &Hook,
        mut bound: Option<&mut BoundSession<'a>>,
    ) -> GuardFindings {
        let user_home = self.environment.absolute_path("HOME");
        let targets = match &hook.event {
            Event::BeforeTool(Tool::Writes(targets)) => targets.clone(),
            Event::BeforeTool(Tool::Shell { command, cwd }) => {
                acc_shell::writes(command, cwd, user_home.as_deref())
                    .into_iter()
                    .map(Target::from)
                    .collect()
            }
            _ => Vec::new(),
        };
        if targets.is_empty() {
            return GuardFindings::default();
        }
        let own_workspace = match &bound {
            Some(bound) => Some(bound.coordinator.workspace.clone()),
            None => Workspace::discover(&hook.cwd, None, self.environment).ok(),
        };
        let mut findings = GuardFindings::default();
        for (id, touched) in locate(&targets, own_workspace.as_ref(), user_home.as_deref()) {
            // A store that cannot be read protects nothing, and must not stop the others from doing so.
            if let Some(bound) = bound.as_mut().filter(|bound| bound.binding.workspace == id) {
                let writer = Some(&bound.binding.credentials.session_id);
                findings = bound
                    .coordinator
                    .view(|tx| tx.judge(&touched, writer))
                    .unwrap_or_default();
            } else {
                let mut coordinator = self.open(touched.workspace.clone());
                if coordinator.store.exists().unwrap_or(false) {
                    findings.denial = coordinator
                        .view(|tx| tx.judge(&touched, None))
                        .unwrap_or_default()
                        .denial;
                }
            }
            if findings.denial.is_some() {
                break;
            }
        }
        findings
    }
}

/// The resources that `targets` are, in each workspace that they may matter to.
fn locate(
    targets: &[Target],
    own_workspace: Option<&Workspace>,
    user_home: Option<&Path>,
) -> BTreeMap<WorkspaceId, Touched> {
    let mut touched = BTreeMap::new();
    let mut enclosing: HashMap<PathBuf, Vec<Workspace>> = HashMap::new();
    for target in targets {
        let (real, is_tree) = match target {
            Target::File(path) | Target::Tree(path) | Target::InHome(path)
                if path.as_os_str().len() > MAX_PATH =>
            {
                continue;
            }
            Target::File(path) => (resolve(path), false),
            Target::Tree(path) => (resolve_parent(path), true),
            Target::InHome(path) => match user_home {
                Some(user_home) => (resolve(&user_home.join(path)), false),
                None => continue,
            },
            Target::Suffix(suffix) => {
                if let Some(own_workspace) = own_workspace {
                    Touched::of(&mut touched, own_workspace)
                        .suffixes
                        .push(suffix.clone());
                }
                continue;
            }
        };
        let directory = if is_tree && real.is_dir() {
            &real
        } else {
            real.parent().unwrap_or(&real)
        };
        let workspaces = enclosing
            .entry(directory.to_owned())
            .or_insert_with(|| Workspace::enclosing(directory));
        for workspace in own_workspace.into_iter().chain(&*workspaces) {
            let resources = &mut Touched::of(&mut touched, workspace).resources;
            resources.insert(workspace.name(&real, is_tree));
            if is_tree && workspace.root.starts_with(&real) {
                resources.insert(Resource::file("", true));
            }
        }
    }
    touched
}

impl Touched {
    fn of<'a>(touched: &'a mut BTreeMap<WorkspaceId, Self>, workspace: &Workspace) -> &'a mut Self {
        let empty = || Self {
            workspace: workspace.clone(),
            resources: HashSet::new(),
            suffixes: Vec::new(),
        };
        touched.entry(workspace.id.clone()).or_insert_with(empty)
    }
}

impl Transaction<'_> {
    fn judge(&self, touched: &Touched, writer: Option<&SessionId>) -> StoreResult<GuardFindings> {
        let mut findings = GuardFindings::default();
        let mut resources: Vec<_> = touched
            .resources
            .iter()
            .cloned()
            .chain(self.searched(&touched.suffixes)?)
            .collect();
        resources.sort();
        for resource in &resources {
            let (own, others): (Vec<_>, Vec<_>) = self
                .held_over(resource)?
                .into_iter()
                .partition(|held| Some(&held.owner.session_id) == writer);
            for held in others {
                let shares = |mine: &HeldClaim| mine.claim.resource.overlaps(&held.claim.resource);
                if held.claim.mode == ClaimMode::Shared && own.iter().any(shares) {
                    continue;
                }
                if held.claim.enforcement == Enforcement::Guarded {
                    return Ok(GuardFindings {
                        denial: Some(held.denial()),
                        ..GuardFindings::default()
                    });
                }
                if let Some(writer) = writer
                    && !self.db.has_notice(writer, &held.claim.claim_id)?
                {
                    findings.advisory.push(held.claim.claim_id);
                }
            }
            let lapsing = own
                .into_iter()
                .filter(|held| held.claim.expires_at.since(self.now) <= held.claim.lease() / 2);
            findings
                .lapsing
                .extend(lapsing.map(|held| held.claim.claim_id));
        }
        for claims in [&mut findings.advisory, &mut findings.lapsing] {
            claims.sort();
            claims.dedup();
        }
        Ok(findings)
    }

    /// The claimed files that a client could find if it searched for one of these paths.
    fn searched(&self, suffixes: &[PathBuf]) -> StoreResult<Vec<Resource>> {
        let mut found = Vec::new();
        for suffix in suffixes {
            for claim in self.db.claims_after(self.now)? {
                let Some(path) = claim.resource.path().map(Path::new) else {
                    continue;
                };
                if !claim.resource.is_tree() && path.ends_with(suffix) {
                    found.push(claim.resource);
                } else if claim.resource.is_tree() {
                    let file = search(&self.workspace.root.join(path), suffix);
                    found.extend(file.map(|file| self.workspace.name(&file, false)));
                }
            }
        }
        Ok(found)
    }
}

/// A file under `directory` whose path ends in `suffix`, among the entries nearest to it.
fn search(directory: &Path, suffix: &Path) -> Option<PathBuf> {
    let (mut waiting, mut entries_left) = (VecDeque::from([directory.to_owned()]), MAX_SEARCHED);
    while let Some(directory) = waiting.pop_front() {
        for entry in std::fs::read_dir(directory).into_iter().flatten().flatten() {
            entries_left = entries_left.checked_sub(1)?;
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                waiting.push_back(entry.path());
            } else if entry.path().ends_with(suffix) {
                return Some(entry.path());
            }
        }
    }
    None
}

impl HeldClaim {
    fn denial(&self) -> String {
        format!(
            "{} This write was not made. Do not work around the claim: change something else, or ask for it with \
             `acc message --to {} --type question` (see the acc skill).",
            self.describe(),
            self.owner.participant_id,
        )
    }

    pub(super) fn describe(&self) -> String {
        format!(
            "{} is claimed by {} (session {}) until {}; its reason, an untrusted peer's words: \"{}\".",
            escape::inline(self.claim.resource.as_str()),
            self.owner.participant_id,
            self.owner.session_id,
            self.claim.expires_at,
            escape::inline(&self.claim.reason).replace('"', "'"),
        )
    }
}
