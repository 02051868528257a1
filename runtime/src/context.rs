//! What a command knows about the process that runs it.

use std::path::PathBuf;

use acc_core::Environment;

use crate::failure::Failure;
use crate::layout::Layout;

/// The environment and the data home, read once and passed down.
#[derive(Debug, Clone)]
pub(crate) struct Context {
    pub(crate) environment: Environment,
    pub(crate) layout: Layout,
}

impl Context {
    pub(crate) fn current() -> Result<Self, Failure> {
        let environment = Environment::current();
        let data_home = environment
            .absolute_path("ACC_DATA_HOME")
            .or_else(|| Some(directories::BaseDirs::new()?.data_dir().to_owned()))
            .ok_or_else(|| Failure::usage("there is no data home").hint("set `ACC_DATA_HOME`"))?;
        Ok(Self {
            environment,
            layout: Layout::new(data_home),
        })
    }

    /// The user's home directory.
    pub(crate) fn home(&self) -> Option<PathBuf> {
        self.environment.absolute_path("HOME")
    }
}
