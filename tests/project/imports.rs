//! No two modules import each other, directly or by way of others.
//!
//! A re-export is followed to the module that defines the name. Two folders count as importing each
//! other if any of their files do, and a folder's `mod.rs` counts as one more file in it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::Visit;
use syn::{UseTree, Visibility};

/// The names on the way from the crate's root to a module or an item.
type Names = Vec<String>;
type Modules = BTreeMap<Names, Module>;
type Graph = BTreeMap<String, BTreeSet<String>>;

#[test]
fn no_two_modules_import_each_other() {
    let mut found = Vec::new();
    for folder in crate::dependencies::product_folders() {
        let mut modules = Modules::new();
        read_modules(&crate::root().join(folder).join("src"), &[], &mut modules);
        assert!(!modules.is_empty(), "{folder} has no source");
        found.extend(
            cycles(&modules)
                .iter()
                .map(|cycle| format!("{folder}: {cycle}")),
        );
    }
    assert!(found.is_empty(), "\n{}\n", found.join("\n"));
}

#[test]
fn a_cycle_is_found_through_re_exports_and_between_folders() {
    let sources = [
        ("", "pub use b::inner::Thing;"),
        ("a", "use crate::Thing;"),
        ("b", ""),
        ("b/inner", "pub struct Thing;"),
        ("b/other", "fn call() { crate::a::function() }"),
    ];
    let mut modules = Modules::new();
    for (path, source) in sources {
        let names = path.split_terminator('/').map(str::to_owned).collect();
        modules.insert(names, Module::parse(source));
    }
    assert_eq!(cycles(&modules), ["a -> b -> a"]);
}

/// What one file takes from elsewhere.
#[derive(Default)]
struct Module {
    /// The path behind each name that a `use` brings in, re-exported or not.
    bindings: BTreeMap<String, Names>,
    /// The paths that the file's own code needs.
    imports: Vec<Names>,
}

impl Module {
    fn parse(source: &str) -> Self {
        let mut module = Self::default();
        module.visit_file(&syn::parse_file(source).unwrap());
        module
    }

    fn add_use(&mut self, mut path: Names, tree: &UseTree, is_re_export: bool) {
        let (original, alias) = match tree {
            UseTree::Path(part) => {
                path.push(part.ident.to_string());
                return self.add_use(path, &part.tree, is_re_export);
            }
            UseTree::Group(group) => {
                for item in &group.items {
                    self.add_use(path.clone(), item, is_re_export);
                }
                return;
            }
            UseTree::Glob(_) => return self.imports.push(path),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        if original != "self" {
            path.push(original.to_string());
        }
        if !is_re_export {
            self.imports.push(path.clone());
        }
        let name = alias.unwrap_or_else(|| path[path.len() - 1].clone());
        self.bindings.insert(name, path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let is_re_export = !matches!(item.vis, Visibility::Inherited);
        self.add_use(Names::new(), &item.tree, is_re_export);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            syn::visit::visit_item_mod(self, item);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names = path.segments.iter().map(|part| part.ident.to_string());
        // A lone lower-case name is a variable, even if a module is called the same.
        if path.segments.len() > 1
            || names
                .clone()
                .all(|name| name.starts_with(char::is_uppercase))
        {
            self.imports.push(names.collect());
        }
        syn::visit::visit_path(self, path);
    }

    /// The path in `pub(super)` imports nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}
}

fn read_modules(directory: &Path, above: &[String], modules: &mut Modules) {
    for entry in std::fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        let mut names = above.to_owned();
        match path.file_stem().unwrap().to_str().unwrap() {
            "bin" | "tests" => continue,
            "lib" | "mod" => {}
            stem => names.push(stem.to_owned()),
        }
        if path.is_dir() {
            read_modules(&path, &names, modules);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            modules.insert(
                names,
                Module::parse(&std::fs::read_to_string(path).unwrap()),
            );
        }
    }
}

/// Returns the module that defines `path`. A path into another crate ends where it was named.
fn resolve(modules: &Modules, from: &Names, path: &[String]) -> Names {
    let mut current = from.clone();
    for (index, name) in path.iter().enumerate() {
        let child = [current.clone(), vec![name.clone()]].concat();
        match name.as_str() {
            "crate" => current.clear(),
            "super" => _ = current.pop(),
            "self" => {}
            _ if modules.contains_key(&child) => current = child,
            _ => {
                return match modules[&current].bindings.get(name) {
                    Some(bound) if bound[0] != *name => {
                        resolve(modules, &current, &[bound, &path[index + 1..]].concat())
                    }
                    _ => current,
                };
            }
        }
    }
    current
}

fn cycles(modules: &Modules) -> Vec<String> {
    let mut graph = Graph::new();
    for (importer, module) in modules {
        for path in &module.imports {
            let imported = resolve(modules, importer, path);
            if imported != *importer {
                // The edge joins the two entries of the folder in which the paths part.
                let shared = importer
                    .iter()
                    .zip(&imported)
                    .take_while(|(one, other)| one == other)
                    .count();
                let edges = graph.entry(entry_name(importer, shared)).or_default();
                edges.insert(entry_name(&imported, shared));
            }
        }
    }
    let mut found = Vec::new();
    for start in graph.keys() {
        if let Some(cycle) = way_back(&graph, start, start, &mut BTreeSet::new()) {
            found.push(format!("{start} -> {cycle}"));
        }
    }
    found
}

fn entry_name(module: &Names, depth: usize) -> String {
    match module.get(..=depth) {
        Some(names) => names.join("/"),
        None => format!("{}/mod.rs", module.join("/")),
    }
}

/// Finds a way from `from` to `start`. It passes only later names, so each cycle is reported once.
fn way_back(graph: &Graph, start: &str, from: &str, seen: &mut BTreeSet<String>) -> Option<String> {
    for next in graph.get(from)? {
        if next == start {
            return Some(next.clone());
        }
        if next.as_str() > start
            && seen.insert(next.clone())
            && let Some(rest) = way_back(graph, start, next, seen)
        {
            return Some(format!("{next} -> {rest}"));
        }
    }
    None
}
