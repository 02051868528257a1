//! What `acc` tells the updater about itself.

use std::error::Error;
use std::path::Path;

use acc_core::delivery::bindings::{self, Bindings};
use acc_launcher::Product;
use acc_platform::process::Process;
use acc_updater::{
    Build, Holder, HolderKind, IntegrationFailure, Package, Program, Refresh, Updater, Version,
};

use crate::context::Context;
use crate::product::PRODUCT;
use crate::setup::{self, AdapterFailure};

impl Context {
    pub(super) fn updater(&self) -> Updater<'_> {
        Updater::new(self, &self.layout.root())
    }

    pub(super) fn client_bindings(&self) -> Bindings {
        Bindings::new(self.layout.bindings())
    }
}

impl Program for Context {
    fn product(&self) -> Product<'_> {
        PRODUCT
    }

    fn package(&self) -> Package<'_> {
        let version = Version::parse(env!("CARGO_PKG_VERSION")).expect("cargo checks the version");
        let build = Build {
            version,
            store_format: acc_core::store_format(),
        };
        Package::Own { build }
    }

    fn self_test(&self, scratch: &Path) -> Result<(), Box<dyn Error>> {
        Ok(acc_core::self_test(scratch)?)
    }

    fn plan(&self) -> Result<Refresh<'_>, Vec<IntegrationFailure>> {
        let refresh = setup::Refresh::plan(self).map_err(integration_failures)?;
        Ok(Box::new(|| refresh.apply().map_err(integration_failures)))
    }

    fn holders(&self) -> Vec<Holder> {
        match self.client_bindings().holds() {
            Ok(holds) => holds.iter().map(holder).collect(),
            // What cannot be read may well be in use.
            Err(error) => vec![Holder {
                kind: HolderKind::Binding,
                pid: None,
                description: format!("the client sessions ({error})"),
                until: "they can be read".to_owned(),
            }],
        }
    }

    /// The launcher makes the entry point's name the first argument.
    fn name_of(&self, pid: u32) -> String {
        let arguments = Process::find(pid).map(|process| process.arguments());
        let first = arguments.as_deref().and_then(<[_]>::first);
        let known = |name: &&&str| first.is_some_and(|first| first == **name);
        let name = PRODUCT.entry_points.iter().find(known);
        (*name.unwrap_or(&PRODUCT.name)).to_owned()
    }
}

pub(super) fn holder(hold: &bindings::BoundClient) -> Holder {
    let bindings::BoundClient {
        client,
        participant,
        session,
        workspace,
        ..
    } = hold;
    let until = if hold.is_identified {
        "its session ends or its client exits"
    } else {
        "its session ends or `acc doctor --repair` clears it, since its process cannot be seen"
    };
    Holder {
        kind: HolderKind::Binding,
        pid: hold.pid,
        description: format!("{client} session {session} of {participant} in {workspace}"),
        until: until.to_owned(),
    }
}

fn integration_failures(failures: Vec<AdapterFailure>) -> Vec<IntegrationFailure> {
    let convert = |failure: AdapterFailure| IntegrationFailure {
        integration: failure.adapter_id,
        error: failure.error,
        paths: failure.paths,
    };
    failures.into_iter().map(convert).collect()
}
