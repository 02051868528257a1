//! `acc install` and `acc uninstall`, and the refresh of installed clients during an update.
//!
//! Each of them decides which installations it is about, and leaves the files to [`reconcile`].

mod delivery;
mod detect;
mod home;
mod install;
mod link;
mod reconcile;
mod record;
mod refresh;
mod relocate;
mod report;
mod uninstall;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use acc_adapters::Adapter;

pub(crate) use delivery::{Consent, Eligibility, Route, consent};
pub(crate) use detect::{Detected, detect};
pub(crate) use home::Home;
pub(crate) use install::{InstallArgs, install};
pub(crate) use link::Link;
pub(crate) use reconcile::{Goal, Outcome, Reconciliation};
pub(crate) use record::{Install, Record, installed_version};
pub(crate) use refresh::{AdapterFailure, Refresh};
pub(crate) use uninstall::{UninstallArgs, uninstall};

fn adapter_ids() -> impl TypedValueParser<Value = String> {
    PossibleValuesParser::new(acc_adapters::ALL.iter().map(|adapter| adapter.profile().id))
}

/// The adapters with these ids, or with no id, all of them.
fn chosen(ids: &[String]) -> Vec<&'static Adapter> {
    let is_chosen =
        |adapter: &&Adapter| ids.is_empty() || ids.iter().any(|id| id == adapter.profile().id);
    acc_adapters::ALL
        .iter()
        .copied()
        .filter(is_chosen)
        .collect()
}
