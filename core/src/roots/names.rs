//! Turns a path into the locations that claims on it can have, and a claim's location back into the
//! resource that one workspace calls it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::identify::fingerprint_of;
use super::records::{Record, Root, Roots};
use crate::id::WorkspaceId;
use crate::model::resource::Location;
use crate::records::Claim;
use crate::vocabulary::Source;
use crate::workspace::{Directory, RealPath, enclosing, join};
use crate::{Resource, Workspace};

/// Looks at the disk on behalf of one workspace. It remembers what it has seen, so it must not
/// outlast one command or hook.
pub(crate) struct Survey<'a> {
    roots: &'a Roots<'a>,
    viewer: &'a Workspace,
    seen: HashMap<PathBuf, Rc<Chain>>,
    /// This lists every recorded root, once a tree has made that necessary.
    recorded: Option<Vec<(WorkspaceId, Record)>>,
}

/// A directory's path in the main worktrees, and the roots at and above it, innermost first.
struct Chain {
    path: PathBuf,
    roots: Vec<Root>,
}

/// Holds every name of one resource.
pub(crate) struct Names {
    /// The viewer calls it this.
    pub(crate) resource: Resource,
    /// For a file, this has the absolute path in the main worktree.
    pub(crate) absolute: Resource,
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
            absolute: resource.clone(),
            resource,
            root: None,
            stores: [(workspace.clone(), [location.clone()].into())].into(),
            location,
        }
    }

    pub(crate) fn locations_in(&self, workspace: &WorkspaceId) -> impl Iterator<Item = &Location> {
        self.stores.get(workspace).into_iter().flatten()
    }

    fn add(&mut self, root: &WorkspaceId, users: Option<&BTreeSet<WorkspaceId>>, name: &Resource) {
        for store in users.into_iter().flatten().chain([root]) {
            let locations = self.stores.entry(store.clone()).or_default();
            locations.insert(Location::under(root, store, name.clone()));
        }
    }
}

impl<'a> Survey<'a> {
    pub(crate) fn new(roots: &'a Roots<'a>, viewer: &'a Workspace) -> Self {
        Self {
            roots,
            viewer,
            seen: HashMap::new(),
            recorded: None,
        }
    }

    pub(crate) fn names(&mut self, real: &RealPath) -> Names {
        let RealPath { path, is_tree } = real;
        let is_directory = *is_tree && path.symlink_metadata().is_ok_and(|found| found.is_dir());
        let directory = match path.parent() {
            Some(parent) if !is_directory => parent,
            _ => path,
        };
        let chain = self.chain(directory);
        let main = join(&chain.path, path.strip_prefix(directory).unwrap_or(path));
        let own = self.chain(&self.viewer.root);

        // A bare repository has no main worktree, so the file may be in another than the viewer's.
        let own_top = own
            .roots
            .first()
            .filter(|top| top.directory.path == own.path);
        let top = own_top.and_then(|top| chain.roots.iter().find(|root| root.id == top.id));
        let top = top.map_or(&own.path, |root| &root.directory.path);
        let inner = main.strip_prefix(top).unwrap_or(&main);

        let mut names = Names::local(&self.viewer.id, relative(&main, top, *is_tree));
        names.absolute = Resource::file(&join(&own.path, inner).to_string_lossy(), *is_tree);
        // The viewer's relative claims are not about a directory that has only taken its path.
        if self.has_viewer_moved() {
            names.stores.clear();
        }
        for root in &chain.roots {
            let users = root.record.as_ref().map(|record| &record.workspaces);
            let name = relative(&main, &root.directory.path, *is_tree);
            names.add(&root.id, users, &name);
        }
        if is_directory {
            self.add_roots_beneath(&main, &mut names);
        }

        let own_root = own.innermost_project();
        let mut roots = chain.roots.iter();
        let root = roots.find(|root| own_root.is_some_and(|own| own.id == root.id));
        if let Some(root) = root.or(chain.innermost_project()) {
            let name = relative(&main, &root.directory.path, *is_tree);
            names.location = Location::under(&root.id, &self.viewer.id, name);
            let locations = names.stores.entry(self.viewer.id.clone()).or_default();
            locations.insert(names.location.clone());
            names.root = Some(root.clone());
        }
        names
    }

    /// Returns the names of the viewer's `file:**`.
    pub(crate) fn everything(&mut self) -> Names {
        let path = self.viewer.root.clone();
        self.names(&RealPath {
            path,
            is_tree: true,
        })
    }

    /// Returns the viewer's top directory and the root that its files are claimed under. They differ
    /// in a repository that is nested in a linked worktree.
    pub(crate) fn own_roots(&mut self) -> Vec<Root> {
        let Some(top) = self.viewer.directory() else {
            return Vec::new();
        };
        let mut roots = vec![self.roots.identify(top)];
        let own = self.chain(&self.viewer.root);
        let other = own
            .innermost_project()
            .filter(|root| root.id != roots[0].id);
        roots.extend(other.cloned());
        roots
    }

    /// Returns whether the viewer was described from a record, and is no longer where that says.
    pub(crate) fn has_viewer_moved(&mut self) -> bool {
        let Workspace {
            id,
            source,
            root,
            root_id,
            ..
        } = self.viewer;
        if root_id.is_some() || *source == Source::Config || self.roots.record(id).is_none() {
            return false;
        }
        let top = Directory::at(root);
        top.is_none_or(|top| self.roots.identify(top).id != *id)
    }

    /// Returns the path that a claim is on, unless it is on no file or its root is unknown.
    pub(crate) fn path_of(&mut self, claim: &Claim) -> Option<RealPath> {
        let Location { root, resource } = &claim.location;
        // A key has lost the case of its letters where that is ignored, but the resource has not.
        let is_same = claim.resource.key() == resource.key();
        let inner = Path::new(if is_same { &claim.resource } else { resource }.path()?);
        let store = &claim.stamp.workspace_id;
        let own = self.chain(&self.viewer.root);
        let id = root.as_ref().unwrap_or(store);
        let top = match own.roots.iter().find(|root| root.id == *id) {
            Some(root) => root.directory.path.clone(),
            None if *id == self.viewer.id => own.path.clone(),
            None => self.roots.last_path(id)?,
        };
        Some(RealPath {
            path: join(&top, inner),
            is_tree: resource.is_tree(),
        })
    }

    /// Gives a claim the resource that the viewer would have to write to name the same thing.
    pub(crate) fn respell(&mut self, claim: &mut Claim) {
        let root = claim.location.root.as_ref();
        let root = root.unwrap_or(&claim.stamp.workspace_id);
        let is_own = *root == self.viewer.id || Some(root) == self.viewer.root_id.as_ref();
        if is_own && claim.resource.key() == claim.location.resource.key() {
            return;
        }
        if let Some(real) = self.path_of(claim) {
            let own = self.chain(&self.viewer.root);
            claim.resource = relative(&real.path, &own.path, real.is_tree);
        }
    }

    /// A tree covers the whole of each root that lies inside it.
    fn add_roots_beneath(&mut self, tree: &Path, names: &mut Names) {
        let recorded = self.recorded.get_or_insert_with(|| self.roots.records());
        for (id, record) in recorded {
            if record.path.starts_with(tree)
                && record.path != tree
                && record.path.is_dir()
                && fingerprint_of(&record.home) == record.fingerprint
            {
                names.add(id, Some(&record.workspaces), &Resource::file("", true));
            }
        }
    }

    fn chain(&mut self, directory: &Path) -> Rc<Chain> {
        if let Some(chain) = self.seen.get(directory) {
            return Rc::clone(chain);
        }
        let (path, directories) = enclosing(directory);
        let mut roots = Vec::new();
        for directory in directories {
            let mut known = self.seen.get(&directory.path).into_iter();
            let known = known.find_map(|chain| chain.roots.first());
            roots.push(match known {
                Some(root) if root.directory.path == directory.path => root.clone(),
                _ => self.roots.identify(directory),
            });
        }
        // The directories above are remembered too, since most paths of one command share them.
        for (index, root) in roots.iter().enumerate() {
            let path = root.directory.path.clone();
            self.seen.entry(path.clone()).or_insert_with(|| {
                let roots = roots[index..].to_vec();
                Rc::new(Chain { path, roots })
            });
        }
        let chain = Rc::new(Chain { path, roots });
        self.seen.insert(directory.to_owned(), Rc::clone(&chain));
        chain
    }
}

impl Roots<'_> {
    /// Points a workspace that its store has described at the place where its root was last seen.
    pub(crate) fn follow(&self, mut workspace: Workspace) -> Workspace {
        if Survey::new(self, &workspace).has_viewer_moved()
            && let Some(path) = self.last_path(&workspace.id)
        {
            workspace.start.clone_from(&path);
            workspace.root = path;
        }
        workspace
    }
}

impl Chain {
    /// Returns the innermost repository. Outside any, it returns the innermost directory that exists.
    fn innermost_project(&self) -> Option<&Root> {
        let mut roots = self.roots.iter();
        let repository = roots.find(|root| root.directory.is_repository);
        repository.or(self.roots.first())
    }
}

/// Returns the resource for a path: relative inside `top`, and absolute outside it.
fn relative(path: &Path, top: &Path, is_tree: bool) -> Resource {
    let path = path.strip_prefix(top).unwrap_or(path);
    Resource::file(&path.to_string_lossy(), is_tree)
}
