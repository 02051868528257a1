//! Opens the workspaces of one data home, and checks the health of their stores.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use acc_platform::files;
use acc_platform::process::{self, Liveness};
use serde::Serialize;

use crate::changes::Ledgers;
use crate::delivery::bindings::{Binding, Bindings};
use crate::delivery::{NoRoutes, WakeRoutes, Waker};
use crate::id::{Credentials, WorkspaceId};
use crate::links::{LinkInUse, LinkStarter, Links, NoStarter};
use crate::operations::{AttachArgs, Coordinator, MessageArgs};
use crate::pauses::Pauses;
use crate::roots::Roots;
use crate::rules::{WorkspaceStore, unknown_credentials};
use crate::store::{Access, Store};
use crate::vocabulary::Source;
use crate::workspace::config::{self, Config};
use crate::{
    Environment, Error, FailureRecord, RealWorld, ReasonCode, Result, Workspace, World, text,
};

/// Gives access to one data home, and holds all that this crate needs from the process that it runs in.
pub struct Host<'a> {
    /// The directory that holds a store for each workspace.
    pub workspaces: PathBuf,
    /// The directory that holds a binding for each conversation that a hook has seen.
    pub bindings: Bindings,
    /// The process's environment.
    pub environment: &'a Environment,
    /// The clock, and the random bytes from which ids are made.
    pub world: &'a dyn World,
    /// How each client can be woken, and whether its user allows that.
    pub routes: Box<dyn WakeRoutes>,
    /// How the link process is started, when a linked workspace is opened.
    pub link_starter: &'a dyn LinkStarter,
}

/// Holds the result of checking a store.
#[derive(Debug, Default, Serialize)]
pub struct Health {
    /// This is true if nothing is wrong. A store that does not exist yet is healthy.
    pub healthy: bool,
    /// Why the store could not be opened or written, although it may be undamaged.
    pub blocked: Vec<String>,
    /// How the store is damaged.
    pub corrupt: Vec<String>,
    /// What the user can do about a blocked or damaged store.
    #[serde(skip)]
    pub next_step: Option<String>,
}

impl<'a> Host<'a> {
    /// Makes a host that keeps everything under `directory` and wakes nobody.
    pub fn isolated(directory: &Path, environment: &'a Environment, world: &'a dyn World) -> Self {
        Self {
            workspaces: directory.join("workspaces"),
            bindings: Bindings::new(directory.join("bindings")),
            environment,
            world,
            routes: Box::new(NoRoutes),
            link_starter: &NoStarter,
        }
    }

    /// Returns the coordinator of a workspace. Its store is not touched until a command needs it.
    pub fn open(&'a self, workspace: Workspace) -> Coordinator<'a> {
        let mut coordinator = self.open_without_link(workspace);
        coordinator.link =
            LinkInUse::begin(self.links(), &coordinator.workspace().id, self.link_starter);
        coordinator
    }

    /// Returns the links of this data home's workspaces to other machines.
    pub fn links(&self) -> Links {
        Links::beside(&self.workspaces)
    }

    pub(crate) fn open_without_link(&'a self, workspace: Workspace) -> Coordinator<'a> {
        let workspace = self.recognise(workspace);
        let database = Store::new(&self.workspaces, &workspace.id);
        let store = WorkspaceStore::new(workspace, database, self.roots(), self.world);
        let waker = Waker {
            bindings: &self.bindings,
            routes: &*self.routes,
            world: self.world,
        };
        Coordinator {
            store,
            waker,
            failures: self.failure_record(),
            ledgers: self.ledgers(),
            pauses: self.pauses(),
            link: None,
            link_starter: self.link_starter,
            is_cancelled: None,
        }
    }

    /// Returns the record of the hooks that are failing, which lies beside the workspaces.
    pub fn failure_record(&self) -> FailureRecord {
        FailureRecord::new(self.home())
    }

    /// Returns the coordinator of the workspace that `credentials` were issued in. That is usually
    /// the one `discovered` from the caller's directory. If not, the data home is searched for it.
    /// The person always acts in the discovered one.
    pub fn open_for(
        &'a self,
        credentials: &Credentials,
        discovered: Result<Workspace>,
    ) -> Result<Coordinator<'a>> {
        if credentials.is_person() {
            let mut coordinator = self.open(discovered?);
            coordinator.store.is_for_person = true;
            return Ok(coordinator);
        }
        let mut start = None;
        match discovered.map(|workspace| self.recognise(workspace)) {
            Ok(workspace) if credentials.token.belongs_to(workspace.id.as_str()) => {
                return Ok(self.open(workspace));
            }
            Ok(workspace) => {
                log::debug!("the caller's session is not in {}", workspace.id);
                // The caller may be in a repository inside its own, whose move nobody has seen yet.
                self.roots().notice_moves(&workspace.start);
                start = Some(workspace.start);
            }
            Err(error) => log::debug!("the caller's directory has no usable workspace: {error}"),
        }
        let Some(mut workspace) = self.find_workspace_of(credentials)? else {
            return Err(unknown_credentials(credentials));
        };
        workspace.start = start.unwrap_or(workspace.start);
        workspace.user_home = self.environment.absolute_path("HOME");
        Ok(self.open(workspace))
    }

    /// Returns whether this process seems to be in a client's sandbox. It does if it may not write
    /// outside `workspaces/`, or if it is in a pid namespace that hides every client, and so would hide its parents.
    /// A container in which a client has run is no such namespace.
    pub fn seems_sandboxed(&self) -> Result<bool> {
        // A full disk is no sign of a sandbox.
        if files::check_can_create_in(self.home())
            .is_err_and(|why| why.kind() != ErrorKind::StorageFull)
        {
            return Ok(true);
        }
        if process::sees_whole_machine() {
            return Ok(false);
        }
        let mut bindings = self.bindings.readable()?;
        bindings.retain(|binding| binding.client.process.is_some());
        let is_hidden = |binding: &Binding| binding.liveness() == Liveness::Unknown;
        Ok(!bindings.is_empty() && bindings.iter().all(is_hidden))
    }

    /// Gives a discovered workspace the id that it had before its directory was moved.
    pub fn recognise(&self, mut workspace: Workspace) -> Workspace {
        self.roots().recognise(&mut workspace);
        workspace
    }

    pub(crate) fn ledgers(&self) -> Ledgers<'_> {
        let keeps_copies = self.environment.os("ACC_NO_COPIES").is_none();
        Ledgers::new(&self.workspaces, &self.bindings, self.world, keeps_copies)
    }

    pub(crate) fn pauses(&self) -> Pauses {
        Pauses::beside(&self.workspaces)
    }

    /// Returns the directory above `workspaces/`, which a sandbox can read but not write.
    pub(crate) fn home(&self) -> &Path {
        acc_platform::paths::parent(&self.workspaces)
    }

    pub(crate) fn roots(&self) -> Roots<'a> {
        Roots::new(&self.workspaces, self.world)
    }

    /// Finds the workspace that `credentials` were issued in, and describes it from its store.
    pub(crate) fn find_workspace_of(&self, credentials: &Credentials) -> Result<Option<Workspace>> {
        let mut ids = self.workspace_ids()?.into_iter();
        let Some(id) = ids.find(|id| credentials.token.belongs_to(id.as_str())) else {
            return Ok(None);
        };
        let found = Store::new(&self.workspaces, &id).transact(Access::Read, |db| {
            let session = db.session(&credentials.session_id)?;
            let Some(record) = db.workspace()? else {
                return Ok(None);
            };
            let checkout = session.and_then(|session| session.checkout_root);
            let root = checkout.or(record.roots.into_iter().next());
            Ok(root.map(|root| Workspace::from_record(id, record.source, root.into())))
        })?;
        Ok(found.map(|workspace| self.roots().follow(workspace)))
    }

    /// Returns the id of every workspace that has a directory in this data home.
    pub fn workspace_ids(&self) -> Result<Vec<WorkspaceId>> {
        self.roots().workspace_ids()
    }

    /// Generates an `acc.workspace.json` for `directory` without writing it. That file starts a new
    /// workspace, so without `is_forced` this fails unless all sessions of the present one are offline.
    pub fn propose_config(&'a self, directory: &Path, is_forced: bool) -> Result<Config> {
        if let Some(file) = config::file_in(directory) {
            return Err(config::already_exists(&file));
        }
        let mut current = self.open(Workspace::discover(directory, None, self.environment)?);
        if !is_forced {
            let live = current.store.read(|tx| tx.live_sessions())?;
            if !live.is_empty() {
                let sessions = text::count(live.len(), "live session", "live sessions");
                let message =
                    format!("a config starts a new workspace, and the present one has {sessions}");
                return Err(Error::conflict(message)
                    .hint("close them first, or add `--force` and restart them"));
            }
        }
        Ok(Config::generate(directory, self.world))
    }

    /// Checks that a store is undamaged and that sessions can join it and write. It changes nothing.
    pub fn health(&self, workspace: &WorkspaceId) -> Health {
        let mut health = Health::default();
        let Err(error) = self.check_store(workspace) else {
            health.healthy = true;
            return health;
        };
        match error.reason_code {
            Some(ReasonCode::StoreDamaged) => health.corrupt.push(error.message),
            _ => health.blocked.push(error.message),
        }
        health.next_step = error.hint;
        health
    }

    fn check_store(&self, workspace: &WorkspaceId) -> Result<()> {
        let mut store = Store::new(&self.workspaces, workspace);
        store.check()?;
        store.check_writable()?;
        self.bindings.check_writable()
    }
}

/// Checks a new release's health by writing and reading a message in a store under the scratch `directory`.
pub fn self_test(directory: &Path) -> Result<()> {
    const NAME: &str = "self-test";
    files::create_own_directories(directory)?;
    let environment = Environment::default();
    let host = Host::isolated(directory, &environment, &RealWorld);
    let id = WorkspaceId::parse(NAME)?;
    let workspace = Workspace::from_record(id, Source::Directory, directory.to_owned());
    let mut coordinator = host.open(workspace);
    let credentials = coordinator.attach(&AttachArgs::new(NAME))?;
    let sent = coordinator.send(&credentials, &MessageArgs::note(&[NAME], NAME, NAME))?;
    let read = coordinator.read(&credentials, sent.message.message_id.as_str())?;
    if read.message.content != sent.message.content {
        let message = "a new store gave back another message than it was given";
        return Err(Error::data(message));
    }
    Ok(())
}
