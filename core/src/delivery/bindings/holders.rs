//! Lists and clears the bindings that hold up an update which changes the store format.

use acc_platform::process::Liveness;
use serde::Serialize;

use super::{Binding, Bindings};
use crate::Result;
use crate::id::BindingKey;

/// A client session that may still be running. An update that changes the store format must wait for it.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the ids are named after what they identify")]
pub struct BoundClient {
    /// The adapter id.
    pub client: String,
    pub participant: String,
    pub session: String,
    pub workspace: String,
    /// The client's pid, if it was ever found.
    pub pid: Option<u32>,
    /// This is true if the client's process is seen to be running. Otherwise nobody can tell, and the
    /// session stays listed until the client reports its end or `acc doctor --repair` removes it.
    pub is_seen_running: bool,
}

impl BoundClient {
    /// Describes a binding, or returns `None` if its session is over. An unreadable one counts as running.
    fn describe(key: &BindingKey, binding: Option<&Binding>) -> Option<Self> {
        let Some(binding) = binding else {
            let key = key.as_str();
            let (adapter, _) = key.split_once('-').unwrap_or((key, ""));
            return Some(Self {
                client: adapter.to_owned(),
                participant: "unknown".to_owned(),
                session: "unknown".to_owned(),
                workspace: "unknown".to_owned(),
                pid: None,
                is_seen_running: false,
            });
        };
        let liveness = binding.liveness();
        if liveness == Liveness::Dead || binding.is_cleared || binding.is_retired {
            return None;
        }
        Some(Self {
            client: binding.adapter.clone(),
            participant: binding.participant.to_string(),
            session: binding.credentials.session_id.to_string(),
            workspace: binding.workspace.to_string(),
            pid: binding.client.process.as_ref().map(|process| process.pid),
            is_seen_running: liveness == Liveness::Alive,
        })
    }
}

impl Bindings {
    /// Returns the sessions not seen to end or die. An update that changes the store format waits for them.
    pub fn running_clients(&self) -> Result<Vec<BoundClient>> {
        let mut clients = Vec::new();
        for (key, binding) in self.all()? {
            clients.extend(BoundClient::describe(&key, binding.as_ref()));
        }
        Ok(clients)
    }

    /// Removes the bindings of sessions whose process cannot be seen, and returns their number.
    pub fn clear_unidentified(&self) -> Result<usize> {
        if !self.0.exists() {
            return Ok(0);
        }
        let locked = self.lock()?;
        let mut count = 0;
        for (key, binding) in self.all()? {
            let client = BoundClient::describe(&key, binding.as_ref());
            if client.is_some_and(|client| !client.is_seen_running) {
                locked.remove(&key)?;
                count += 1;
            }
        }
        Ok(count)
    }

    /// Keeps the bindings from holding up an update, after an uninstall. Those of running clients
    /// are kept, so that their sessions carry on if `acc` is installed again.
    pub fn retire_all(&self) -> Result<()> {
        if !self.0.exists() {
            return Ok(());
        }
        let locked = self.lock()?;
        for (key, binding) in self.all()? {
            match binding {
                Some(binding) if binding.liveness() != Liveness::Dead => locked.save(&Binding {
                    is_retired: true,
                    ..binding
                })?,
                _ => locked.remove(&key)?,
            }
        }
        Ok(())
    }
}
