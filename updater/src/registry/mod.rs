//! Looks up and downloads packages from an npm registry, without Node, npm or any install script.

mod address;
mod connect;
mod download;
mod error;
mod http;
mod integrity;
mod lookup;
mod metadata;
mod npmrc;
mod retry;
mod settings;

pub(crate) use address::web_address;
pub(crate) use connect::self_test;
pub use error::RegistryError;
use error::Result;
pub(crate) use lookup::{Offer, Registry, Wanted};
pub(crate) use metadata::Cache;
use retry::{Failure, with_retries};
