//! Gives core what it needs of this process: the data home, and each client's consent and transport.

use std::cell::RefCell;
use std::collections::HashMap;

use acc_core::Error;
use acc_core::delivery::bindings::Bindings;
use acc_core::delivery::{Transport, WakePolicy, WakeRoutes};
use acc_core::{Host, RealWorld};

use crate::context::Context;
use crate::setup::{self, Consent, Route};

impl Context {
    /// Returns the way to the workspaces, unless the launcher has not admitted this process.
    pub(crate) fn admitted_host(&self) -> Result<Host<'_>, Error> {
        crate::managed::admit(self)?;
        Ok(self.host())
    }

    /// Returns the way to the workspaces. It reads each client's consent at most once, so a
    /// long-lived process asks for a new one at every call.
    pub(crate) fn host(&self) -> Host<'_> {
        Host {
            workspaces: self.layout.workspaces(),
            bindings: Bindings::new(self.layout.bindings()),
            environment: &self.environment,
            world: &RealWorld,
            routes: Box::new(RecordedRoutes {
                context: self.clone(),
                consents: RefCell::default(),
            }),
        }
    }
}

struct RecordedRoutes {
    context: Context,
    consents: RefCell<HashMap<String, Consent>>,
}

impl RecordedRoutes {
    fn consent(&self, adapter: &str) -> Consent {
        self.consents
            .borrow_mut()
            .entry(adapter.to_owned())
            .or_insert_with(|| setup::consent(adapter, &self.context))
            .clone()
    }
}

impl WakeRoutes for RecordedRoutes {
    fn policy(&self, adapter: &str) -> WakePolicy {
        self.consent(adapter).policy
    }

    fn transport(&self, adapter: &str) -> Option<&'static dyn Transport> {
        let client = acc_adapters::find(adapter)?;
        match client.channel_route() {
            Some(route) if self.consent(adapter).route == Route::Channel => Some(route),
            _ => client.transport(),
        }
    }
}
