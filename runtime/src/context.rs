//! What a command knows about the process that runs it.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use acc_core::Environment;
use acc_core::Error;
use acc_launcher::{Admission, GenerationId, Lease, Ticket};

use crate::layout::Layout;
use crate::product::PRODUCT;

/// The environment, the data home and the launcher's verdict, read once and passed down.
#[derive(Debug, Clone)]
pub(crate) struct Context {
    pub(crate) environment: Environment,
    pub(crate) layout: Layout,
    pub(crate) admission: Admission,
    /// The generation that is running, if this is one.
    pub(crate) generation: Option<GenerationId>,
    /// The directory of the binaries that were started, unless they are the installed launchers.
    pub(crate) origin: Option<PathBuf>,
}

/// A static is never dropped, so the lease lasts until the process is gone.
static LEASE: Mutex<Option<Lease>> = Mutex::new(None);

impl Context {
    pub(crate) fn launched(ticket: Ticket) -> Result<Self, Error> {
        *LEASE.lock().unwrap_or_else(PoisonError::into_inner) = ticket.lease;
        let root = ticket.root.map_or_else(|| PRODUCT.root(None), Ok);
        Ok(Self {
            environment: Environment::current(),
            layout: Layout::new(root.map_err(|error| Error::usage(error.to_string()))?),
            admission: ticket.admission,
            generation: ticket.generation,
            origin: ticket.origin,
        })
    }

    /// Gives up the lease, for a process that will write to no store and must hold up no update.
    pub(crate) fn release_lease() {
        *LEASE.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// The user's home directory.
    pub(crate) fn home(&self) -> Option<PathBuf> {
        self.environment.absolute_path("HOME")
    }
}
