//! Which ACC session each hooked client session is, in which process, and where it can be woken.
//!
//! These files are outside what a sandbox may write, so unlike a store they can be trusted with an
//! endpoint. Each is replaced whole, so reading needs no lock; whoever changes one holds the lock
//! on the directory, which is what keeps one client session from becoming two ACC sessions.

use std::io::ErrorKind;
use std::path::PathBuf;

use acc_platform::files::{self, Directory, Replacement};
use acc_platform::lock::{self, Lock};
use acc_platform::record::{self, Format};
use fs_err as fs;
use serde::{Deserialize, Serialize};

use crate::delivery::Link;
use crate::hooks::Client;
use crate::id::{self, BindingKey, Credentials, ParticipantId, WorkspaceId};
use crate::records::Session;
use crate::{Error, Result, Timestamp, store};
use acc_platform::process::{Identity, Liveness};

const FORMAT: Format = Format::schema_version(1);
const EXTENSION: &str = ".json";

/// The `bindings/` directory.
#[derive(Debug, Clone)]
pub struct Bindings(PathBuf);

/// A client session that may still be using the store's current format.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BoundClient {
    /// The adapter id.
    pub client: String,
    /// The participant.
    pub participant: String,
    /// The ACC session.
    pub session: String,
    /// The workspace id.
    pub workspace: String,
    /// The client's pid, if it was ever found.
    pub pid: Option<u32>,
    /// The client is seen to be running. Otherwise nothing but a session end or a person can end the hold.
    pub is_identified: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Binding {
    pub(crate) adapter: String,
    pub(crate) client_session: String,
    /// Where the session was first seen.
    pub(crate) cwd: PathBuf,
    pub(crate) workspace: WorkspaceId,
    pub(crate) participant: ParticipantId,
    #[serde(rename = "pair")]
    pub(crate) credentials: Credentials,
    pub(crate) client: Client,
    pub(crate) link: Link,
    /// The session was cleared. The binding stays only to hand its participant to the successor.
    pub(crate) is_cleared: bool,
    pub(crate) bound_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct BindingFile<T> {
    binding: T,
}

impl Binding {
    pub(crate) fn key(&self) -> BindingKey {
        key(&self.adapter, &self.client_session)
    }

    pub(crate) fn liveness(&self) -> Liveness {
        self.client
            .process
            .as_ref()
            .map_or(Liveness::Unknown, Identity::liveness)
    }
}

pub(crate) fn key(adapter: &str, client_session: &str) -> BindingKey {
    id::composed(format!("{adapter}-{}", id::fingerprint(client_session, 22)))
}

impl Bindings {
    /// The bindings in `directory`, which need not exist.
    pub fn new(directory: PathBuf) -> Self {
        Self(directory)
    }

    /// The sessions that have not been seen to end and whose processes have not been seen to die.
    pub fn holds(&self) -> Result<Vec<BoundClient>> {
        Ok(self
            .all()?
            .iter()
            .filter_map(|(key, binding)| hold(key, binding.as_ref()))
            .collect())
    }

    /// Removes the holds whose process cannot be seen, and says how many there were.
    pub fn clear_unidentified(&self) -> Result<usize> {
        self.remove_if(|hold| hold.is_some_and(|hold| !hold.is_identified))
    }

    /// The pair of the newest session in a client process, for a server that the client has started.
    pub fn credentials_in(&self, process: &Identity) -> Result<Option<Credentials>> {
        let bindings = self.all()?.into_iter().filter_map(|(_, binding)| binding);
        let own = bindings.filter(|binding| {
            !binding.is_cleared && binding.client.process.as_ref() == Some(process)
        });
        Ok(own
            .max_by_key(|binding| binding.bound_at)
            .map(|binding| binding.credentials))
    }

    pub(crate) fn directory(&self) -> &std::path::Path {
        &self.0
    }

    /// Removes every binding.
    pub fn retire_all(&self) -> Result<()> {
        self.remove_if(|_| true).map(drop)
    }

    fn remove_if(&self, is_doomed: impl Fn(Option<BoundClient>) -> bool) -> Result<usize> {
        if !self.0.exists() {
            return Ok(0);
        }
        let editor = self.edit()?;
        let mut doomed = self.all()?;
        doomed.retain(|(key, binding)| is_doomed(hold(key, binding.as_ref())));
        doomed.iter().try_for_each(|(key, _)| editor.remove(key))?;
        Ok(doomed.len())
    }

    /// The binding under `key`. A damaged one is as good as none, since its session can be attached again.
    pub(crate) fn get(&self, key: &BindingKey) -> Result<Option<Binding>> {
        match FORMAT.read::<BindingFile<Binding>>(&self.file(key)) {
            Ok(found) => Ok(found.map(|file| file.binding)),
            Err(record::Error::Io(error)) => Err(error.into()),
            Err(error @ record::Error::Damaged { .. }) => {
                log::debug!("ignoring a damaged binding: {error}");
                Ok(None)
            }
            Err(record::Error::Newer { path, found, .. }) => {
                let path = path.display();
                let message = format!(
                    "the binding `{path}` has format {found}, which is newer than this acc"
                );
                Err(Error::data(message).hint("run `acc update`"))
            }
        }
    }

    /// The binding of a session that a store describes. The store only says where to look.
    pub(crate) fn of(&self, session: &Session) -> Option<Binding> {
        let binding = self.get(session.binding.as_ref()?).ok()??;
        let is_its_own = binding.credentials.session_id == session.session_id
            && binding.credentials.token == session.token
            && binding.workspace == session.stamp.workspace_id;
        (is_its_own && !binding.is_cleared).then_some(binding)
    }

    /// Every binding, with `None` for one that cannot be read.
    pub(crate) fn all(&self) -> Result<Vec<(BindingKey, Option<Binding>)>> {
        let paths = files::list(&self.0)?;
        let keys = paths.iter().filter_map(|path| {
            BindingKey::parse(path.file_name()?.to_str()?.strip_suffix(EXTENSION)?).ok()
        });
        let mut bindings: Vec<_> = keys
            .map(|key| (key.clone(), self.get(&key).ok().flatten()))
            .collect();
        bindings.retain(|(key, binding)| binding.is_some() || self.file(key).exists());
        bindings.sort_by(|(left, _), (right, _)| left.cmp(right));
        Ok(bindings)
    }

    /// Fails if a session could not be bound now. It makes nothing.
    pub(crate) fn probe(&self) -> Result<()> {
        files::check_can_create_in(&self.0)?;
        self.0.exists().then(|| self.edit()).transpose().map(drop)
    }

    pub(crate) fn edit(&self) -> Result<Editor<'_>> {
        files::create_directories(&self.0)?;
        let (directory, _) = fs::File::open(&self.0)?.into_parts();
        let lock =
            lock::acquire(directory, Lock::Exclusive, store::LOCK_TIMEOUT).map_err(|error| {
                match error.kind() {
                    ErrorKind::TimedOut => Error::locked("the list of sessions", &self.0),
                    _ => error.into(),
                }
            })?;
        Ok(Editor {
            bindings: self,
            _lock: lock,
        })
    }

    fn file(&self, key: &BindingKey) -> PathBuf {
        self.0.join(format!("{key}{EXTENSION}"))
    }
}

/// The right to change bindings.
pub(crate) struct Editor<'a> {
    bindings: &'a Bindings,
    _lock: std::fs::File,
}

impl Editor<'_> {
    pub(crate) fn save(&self, binding: &Binding) -> Result<()> {
        let directory = Directory::open(&self.bindings.0)?;
        // All bindings share one draft, so a killed hook leaves at most one file behind.
        let replacement = Replacement::new(&directory, format!("{}{EXTENSION}", binding.key()))
            .with_draft(&directory, ".draft");
        let contents = FORMAT.encode(&BindingFile { binding })?;
        Ok(replacement.write(&contents, files::PRIVATE)?.commit()?)
    }

    /// Replaces the link of a binding that is still as it was read. One that was retired stays retired.
    pub(crate) fn relink(&self, binding: &Binding, link: Link) -> Result<()> {
        if self.bindings.get(&binding.key())?.as_ref() != Some(binding) {
            return Ok(());
        }
        self.save(&Binding {
            link,
            ..binding.clone()
        })
    }

    pub(crate) fn remove(&self, key: &BindingKey) -> Result<()> {
        Ok(files::remove(&self.bindings.file(key))?)
    }
}

fn hold(key: &BindingKey, binding: Option<&Binding>) -> Option<BoundClient> {
    let Some(binding) = binding else {
        let unknown = || "unknown".to_owned();
        let client = key
            .as_str()
            .split('-')
            .next()
            .unwrap_or_default()
            .to_owned();
        return Some(BoundClient {
            client,
            participant: unknown(),
            session: unknown(),
            workspace: unknown(),
            pid: None,
            is_identified: false,
        });
    };
    let liveness = binding.liveness();
    (liveness != Liveness::Dead && !binding.is_cleared).then(|| BoundClient {
        client: binding.adapter.clone(),
        participant: binding.participant.to_string(),
        session: binding.credentials.session_id.to_string(),
        workspace: binding.workspace.to_string(),
        pid: binding.client.process.as_ref().map(|process| process.pid),
        is_identified: liveness == Liveness::Alive,
    })
}
