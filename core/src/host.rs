//! One data home, and the way into each of its workspaces.

use std::path::{Path, PathBuf};

use acc_platform::files;
use serde::Serialize;

use crate::delivery::bindings::Bindings;
use crate::delivery::{NoRoutes, WakeRoutes};
use crate::id::{Credentials, WorkspaceId};
use crate::operations::{AttachArgs, MessageArgs};
use crate::rules::{Coordinator, unknown_credentials};
use crate::store::Store;
use crate::workspace::config::{self, Config};
use crate::{Environment, Error, RealWorld, Result, Workspace, World};

/// What coordination needs of the process that it runs in.
pub struct Host<'a> {
    /// The directory of the stores.
    pub workspaces: PathBuf,
    /// The client sessions that hooks have seen.
    pub bindings: Bindings,
    /// The process's environment.
    pub environment: &'a Environment,
    /// The clock and the source of ids.
    pub world: &'a dyn World,
    /// How each client can be woken, and whether it may be.
    pub routes: Box<dyn WakeRoutes>,
}

/// What a check of every page of a store found.
#[derive(Debug, Default, Serialize)]
pub struct Health {
    /// Nothing is wrong. A store that does not exist yet is healthy.
    pub healthy: bool,
    /// Why the store could not be opened or written, though it may be whole.
    pub blocked: Vec<String>,
    /// How it is damaged.
    pub corrupt: Vec<String>,
    /// What to do about either.
    #[serde(skip)]
    pub next_step: Option<String>,
}

impl<'a> Host<'a> {
    /// A host that keeps everything under `directory` and wakes nobody.
    pub fn isolated(directory: &Path, environment: &'a Environment, world: &'a dyn World) -> Self {
        Self {
            workspaces: directory.join("workspaces"),
            bindings: Bindings::new(directory.join("bindings")),
            environment,
            world,
            routes: Box::new(NoRoutes),
        }
    }

    /// The services of one workspace. Nothing is opened or made until one is called.
    pub fn open(&'a self, workspace: Workspace) -> Coordinator<'a> {
        Coordinator::new(self, workspace)
    }

    /// The workspace that `pair` was issued in, whatever was or was not `discovered` where the caller is now.
    pub fn open_owned(
        &'a self,
        credentials: &Credentials,
        discovered: Result<Workspace>,
    ) -> Result<Coordinator<'a>> {
        let discovered = discovered
            .ok()
            .filter(|workspace| credentials.token.belongs_to(workspace.id.as_str()));
        let workspace = match discovered {
            Some(workspace) => workspace,
            None => self
                .recall(credentials)?
                .ok_or_else(|| unknown_credentials(credentials))?,
        };
        Ok(self.open(workspace))
    }

    pub(crate) fn recall(&self, credentials: &Credentials) -> Result<Option<Workspace>> {
        let ids = self.workspace_ids()?;
        let Some(id) = ids
            .into_iter()
            .find(|id| credentials.token.belongs_to(id.as_str()))
        else {
            return Ok(None);
        };
        Store::new(&self.workspaces, &id).read(|db| {
            let checkout = db
                .session(&credentials.session_id)?
                .and_then(|session| session.checkout_root);
            Ok(db.workspace()?.and_then(|record| {
                let root = checkout.or_else(|| record.roots.into_iter().next())?;
                Some(Workspace::recalled(id.clone(), record.source, root.into()))
            }))
        })
    }

    /// Every workspace that has a directory here.
    pub fn workspace_ids(&self) -> Result<Vec<WorkspaceId>> {
        let paths = files::list(&self.workspaces)?;
        Ok(paths
            .iter()
            .filter_map(|path| WorkspaceId::parse(path.file_name()?.to_str()?).ok())
            .collect())
    }

    /// A config for `directory`. It would start a new workspace there, so it is refused while
    /// sessions are in the old one, unless `is_forced`.
    pub fn propose_config(&'a self, directory: &Path, is_forced: bool) -> Result<Config> {
        if let Some(file) = config::file_in(directory) {
            return Err(config::already_exists(&file));
        }
        let mut current = self.open(Workspace::discover(directory, None, self.environment)?);
        let live = if is_forced {
            0
        } else {
            current.view(|tx| tx.roster())?.len()
        };
        if live > 0 {
            let sessions = crate::text::count(live, "live session", "live sessions");
            return Err(Error::conflict(format!(
                "a config starts a new workspace, and the present one has {sessions}"
            ))
            .hint("close them first, or add `--force` and restart them"));
        }
        Ok(Config::generate(directory, self.world))
    }

    /// Checks that a store is whole and that sessions can join and write, and changes nothing.
    pub fn health(&self, workspace: &WorkspaceId) -> Health {
        let (mut store, mut health) = (Store::new(&self.workspaces, workspace), Health::default());
        let checked = store.read(|db| db.check());
        match checked
            .and_then(|()| store.probe())
            .and_then(|()| self.bindings.probe())
        {
            Ok(()) => health.healthy = true,
            Err(error) => {
                let is_damaged = error.reason_code == Some(crate::ReasonCode::StoreDamaged);
                let list = if is_damaged {
                    &mut health.corrupt
                } else {
                    &mut health.blocked
                };
                list.push(error.message);
                health.next_step = error.hint;
            }
        }
        health
    }
}

/// Makes a store under the scratch `directory`, writes a message and reads it back.
pub fn self_test(directory: &Path) -> Result<()> {
    files::create_directories(directory)?;
    let environment = Environment::default();
    let host = Host::isolated(directory, &environment, &RealWorld);
    let id = WorkspaceId::parse("self-test")?;
    let mut coordinator = host.open(Workspace::recalled(
        id,
        crate::vocabulary::Source::Directory,
        directory.to_owned(),
    ));
    let credentials = coordinator.attach(&AttachArgs::new("self-test"))?;
    let sent = coordinator
        .send(
            &credentials,
            &MessageArgs::note(&["self-test"], "self-test", "self-test"),
        )?
        .message;
    let read = coordinator
        .read(&credentials, sent.message_id.as_str())?
        .message;
    if read.content == sent.content {
        Ok(())
    } else {
        Err(Error::data(
            "a new store gave back another message than it was given",
        ))
    }
}
