//! Lists the names that one resource has in the stores of all workspaces.

use std::collections::{BTreeMap, BTreeSet};

use super::records::{Record, Root};
use crate::Resource;
use crate::id::WorkspaceId;
use crate::model::resource::Location;

/// Holds every name of one resource. The *viewer* is the workspace that has asked for them.
pub(crate) struct Names {
    /// The viewer calls it this.
    pub(crate) resource: Resource,
    /// A new claim of the viewer's is kept under this root. Only a file has one.
    pub(crate) root: Option<Root>,
    /// A new claim of the viewer's has this location.
    pub(crate) location: Location,
    /// A claim on the resource, or on something that overlaps it, overlaps one of these locations in
    /// one of these workspaces' stores.
    pub(crate) stores: BTreeMap<WorkspaceId, BTreeSet<Location>>,
}

impl Names {
    /// Names a resource that means something only inside the workspace, such as a port.
    pub(crate) fn local(workspace: &WorkspaceId, resource: Resource) -> Self {
        let location = Location::local(resource.clone());
        Self {
            resource,
            root: None,
            stores: [(workspace.clone(), [location.clone()].into())].into(),
            location,
        }
    }

    pub(crate) fn locations_in(&self, workspace: &WorkspaceId) -> impl Iterator<Item = &Location> {
        self.stores.get(workspace).into_iter().flatten()
    }

    /// Adds the location that `name` has under `root` in the store of each workspace that uses it.
    pub(super) fn add(&mut self, root: &WorkspaceId, record: Option<&Record>, name: &Resource) {
        let users = record.into_iter().flat_map(|record| &record.workspaces);
        for store in users.chain([root]) {
            let locations = self.stores.entry(store.clone()).or_default();
            locations.insert(Location::under(root, store, name.clone()));
        }
    }
}
