//! Looks up and downloads packages from an npm registry, without Node, npm or any install script.

mod address;
mod download;
mod error;
mod http;
mod lookup;
mod metadata;
mod npmrc;
mod settings;

pub(crate) use address::web_address;
pub use error::RegistryError;
use error::Result;
pub(crate) use http::self_test;
pub(crate) use lookup::{Offer, Registry, Wanted};
pub(crate) use metadata::Cache;
