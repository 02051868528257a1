//! Keeps the source of releases in `channel.json`: the package, its registry and the trusted key.

use crate::disk::{FORMAT, UpdateLock};
use crate::release::{Manifest, ReleaseSource};
use crate::{Error, Package, Updater};

impl Updater<'_> {
    /// Returns the recorded source of releases, if a release has ever been installed.
    pub fn channel(&self) -> Result<Option<ReleaseSource>, Error> {
        Ok(FORMAT.read(&self.layout.release_source())?)
    }

    /// Records the source of the first release. A later release can only move the key to a successor.
    pub(crate) fn record_source(&self, _: &UpdateLock, manifest: &Manifest) -> Result<(), Error> {
        let key = manifest.source.key.clone();
        let source = match self.channel()? {
            None => manifest.source.clone(),
            Some(known) if known.key != key && manifest.check_publisher(&known).is_ok() => {
                ReleaseSource { key, ..known }
            }
            Some(_) => return Ok(()),
        };
        log::debug!("recording a new trusted key");
        Ok(FORMAT.write(&self.layout.release_source(), &source)?)
    }

    /// Returns the package that updates come from, and the registry that its publisher named. A build
    /// from source has neither.
    pub(crate) fn followed_package(&self) -> Result<Option<(String, Option<String>)>, Error> {
        if let Package::Foreign { name, .. } = self.program.package() {
            return Ok(Some((name.to_owned(), None)));
        }
        let active = self.pointer()?.active.map(|id| self.generation(&id));
        if matches!(&active, Some(Ok(active)) if active.contents.is_from_source) {
            return Ok(None);
        }
        match (self.channel()?, active) {
            (Some(source), _) => Ok(Some((source.package, Some(source.registry)))),
            (None, Some(Ok(_))) => Err(Error::ChannelLost(self.layout.release_source())),
            (None, _) => Ok(None),
        }
    }
}
