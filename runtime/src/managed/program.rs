//! What `acc` tells the updater about itself.

use std::error::Error;
use std::path::Path;

use acc_core::process::Process;
use acc_launcher::Product;
use acc_updater::{Build, Holder, IntegrationFailure, Package, Program, Refresh, Updater, Version};

use crate::context::Context;
use crate::product::PRODUCT;
use crate::setup::{self, AdapterFailure};

impl Context {
    pub(super) fn updater(&self) -> Updater<'_> {
        Updater::new(self, &self.layout.root())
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
            store_format: store_format(),
        };
        Package::Own { build }
    }

    fn self_test(&self, _scratch: &Path) -> Result<(), Box<dyn Error>> {
        Ok(())
    }

    fn plan(&self) -> Result<Refresh<'_>, Vec<IntegrationFailure>> {
        let refresh = setup::Refresh::plan(self).map_err(integration_failures)?;
        Ok(Box::new(|| refresh.apply().map_err(integration_failures)))
    }

    fn holders(&self) -> Vec<Holder> {
        Vec::new()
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

pub(super) fn store_format() -> u32 {
    acc_core::store_format()
}

pub(super) fn pretend_store_format(_: u32) {}

fn integration_failures(failures: Vec<AdapterFailure>) -> Vec<IntegrationFailure> {
    let convert = |failure: AdapterFailure| IntegrationFailure {
        integration: failure.adapter_id,
        error: failure.error,
        paths: failure.paths,
    };
    failures.into_iter().map(convert).collect()
}
