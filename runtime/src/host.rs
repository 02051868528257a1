//! Gives core what it needs of this process: the data home, and each client's consent and transport.

use std::cell::RefCell;
use std::collections::HashMap;

use acc_core::bindings::Bindings;
use acc_core::live::{Policy, Routes, Transport};
use acc_core::{Host, RealWorld};

use crate::context::Context;
use crate::failure::Failure;
use crate::setup::{self, Consent, Route};

/// The way to the workspaces for one command, hook or tool call. It reads each client's consent
/// at most once, so a long-lived process makes a new one for every call.
pub(crate) struct Door<'a> {
    context: &'a Context,
    consents: RefCell<HashMap<String, Consent>>,
}

impl<'a> Door<'a> {
    /// Fails if the launcher did not admit this process.
    pub(crate) fn admit(context: &'a Context) -> Result<Self, Failure> {
        crate::managed::admit(context).map(|()| Self::new(context))
    }

    /// For doctor, which looks whether or not admission is open, and for a server that was admitted at its start.
    pub(crate) fn new(context: &'a Context) -> Self {
        Self {
            context,
            consents: RefCell::default(),
        }
    }

    pub(crate) fn host(&self) -> Host<'_> {
        Host {
            workspaces: self.context.layout.workspaces(),
            bindings: Bindings::new(self.context.layout.bindings()),
            environment: &self.context.environment,
            world: &RealWorld,
            routes: self,
        }
    }

    fn consent(&self, adapter: &str) -> Consent {
        self.consents
            .borrow_mut()
            .entry(adapter.to_owned())
            .or_insert_with(|| setup::consent(adapter, self.context))
            .clone()
    }
}

impl Routes for Door<'_> {
    fn policy(&self, adapter: &str) -> Policy {
        self.consent(adapter).policy
    }

    fn transport(&self, adapter: &str) -> Option<&'static dyn Transport> {
        let client = acc_adapters::find(adapter)?;
        match client.channel_route() {
            Some(route) if self.consent(adapter).route == Route::Channel => {
                Some(crate::mcp::channel::transport(route, self.context))
            }
            _ => client.transport(),
        }
    }
}
