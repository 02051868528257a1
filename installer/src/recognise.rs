//! Recognises artifacts that name their paths in another way than the caller would: the user has
//! typed a variable into them, or has copied them from a machine where those paths differ.
//!
//! Only the caller knows what its paths mean, so it compares single strings. This module applies
//! that comparison to whole entries and files. A file that cannot be read or parsed counts as empty
//! here, because planning it reports that.

use std::path::Path;

use serde_json::Value;

use crate::artifact::Body;
use crate::ownership::{Owned, OwnedEntries};
use crate::{Artifact, Entry, Format, Kind, Ownership, disk, edit};

/// How something that was found relates to what is wanted, from the closest to the furthest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// They are equal.
    Same,
    /// It spells a path differently, and works just as well.
    Equivalent,
    /// It has a path that does not work here.
    Stale,
    /// It spells a path differently, and the user has changed more than that.
    Edited,
    /// It is something else.
    Different,
}

/// Compares a string that was found with one that is wanted.
pub type Compare<'a> = &'a dyn Fn(&str, &str) -> Likeness;

impl Artifact {
    /// Returns whether the plan can go ahead without it.
    pub fn is_optional(&self) -> bool {
        self.is_optional
    }

    /// Returns the wanted text and the text on the disk, if it is a whole file that exists.
    pub fn texts(&self) -> Option<(&str, String)> {
        let Body::File { text, .. } = &self.body else {
            return None;
        };
        let found = disk::read(&self.path, Kind::File).ok()?;
        let found = str::from_utf8(found.bytes()).ok()?;
        (!found.is_empty()).then(|| (text.as_str(), found.to_owned()))
    }

    /// Lists the strings on the disk in its place: in the whole file, or beside its entries.
    pub fn found_strings(&self) -> Vec<String> {
        let mut found = Vec::new();
        if let Some((_, text)) = self.texts() {
            found.push(structure(&text));
        } else if let Body::Entries(format, entries) = &self.body {
            let settings = read(&self.path, *format, entries);
            found.extend(entries.iter().map(|each| at(&settings, &each.at).clone()));
        }
        found.iter().flat_map(strings).map(str::to_owned).collect()
    }

    /// Compares a whole file with the one on the disk.
    pub fn likeness(&self, compare: Compare) -> Likeness {
        match self.texts() {
            Some((wanted, found)) => likeness(&structure(&found), &structure(wanted), compare),
            None => Likeness::Different,
        }
    }

    /// Takes over the spellings on the disk that work, so that a plan keeps them and adds nothing.
    pub fn respell(&mut self, compare: Compare) {
        if self.likeness(compare) == Likeness::Equivalent
            && let Some((_, found)) = self.texts()
            && let Body::File { text, .. } = &mut self.body
        {
            *text = found;
        }
        if let Body::Entries(format, entries) = &mut self.body {
            let settings = read(&self.path, *format, entries);
            for entry in entries.iter_mut().filter(|entry| entry.is_element) {
                respell_entry(entry, &settings, compare);
            }
        }
    }
}

impl Ownership {
    /// Takes a whole file as owned, with this text. Returns whether it was not owned so already.
    pub fn adopt_file(&mut self, artifact: &Artifact, text: &str) -> bool {
        if let Some(Owned::File { sha256 }) = self.artifacts.get(&artifact.path)
            && sha256.contains(&disk::digest(text.as_bytes()))
        {
            return false;
        }
        self.set(&artifact.path, Some(&Owned::file(text.as_bytes())));
        true
    }

    /// Takes as owned the entries on the disk that are like those of `artifact` in one of these ways.
    pub fn adopt_entries(&mut self, artifact: &Artifact, ways: &[Likeness], compare: Compare) {
        let Body::Entries(format, wanted) = &artifact.body else {
            return;
        };
        let settings = read(&artifact.path, *format, wanted);
        let (mut owned, is_recorded) = match self.artifacts.get(&artifact.path) {
            Some(Owned::Merge(recorded)) => (recorded.clone(), true),
            _ => (OwnedEntries::new(*format), false),
        };
        for entry in wanted {
            for (likeness, found) in neighbours(entry, &settings, compare) {
                let is_owned = owned
                    .entries
                    .iter()
                    .any(|it| it.at == found.at && it.value == found.value);
                if ways.contains(&likeness) && !is_owned {
                    if !is_recorded {
                        owned
                            .extra
                            .assume_created(&found, artifact.path.is_symlink());
                    }
                    owned.entries.push(found);
                }
            }
        }
        if !owned.entries.is_empty() {
            self.set(&artifact.path, Some(&Owned::Merge(owned)));
        }
    }
}

fn respell_entry(entry: &mut Entry, settings: &Value, compare: Compare) {
    let found = neighbours(entry, settings, compare);
    match found.iter().min_by_key(|(likeness, _)| *likeness) {
        Some((Likeness::Same, _)) | None => return,
        Some((Likeness::Equivalent, equivalent)) => return entry.clone_from(equivalent),
        Some(_) => {}
    }
    // An entry that was both respelt and edited gets marks by which it is found to be edited.
    for (_, neighbour) in &found {
        let marks = entry.marks.iter();
        let marks = marks.map(|mark| respell_mark(mark, entry, neighbour, compare));
        if let Some(marks) = marks.collect() {
            entry.marks = marks;
            return;
        }
    }
}

/// Returns `mark` as `found` spells it, if it has the mark in any spelling.
fn respell_mark(mark: &str, wanted: &Entry, found: &Entry, compare: Compare) -> Option<String> {
    let mut wanted = strings(&wanted.value).into_iter();
    let marked = wanted.find(|string| string.contains(mark))?;
    for string in strings(&found.value) {
        match compare(string, marked) {
            Likeness::Same => return Some(mark.to_owned()),
            Likeness::Equivalent | Likeness::Edited => return Some(string.to_owned()),
            Likeness::Stale | Likeness::Different => {}
        }
    }
    None
}

/// Lists what the array or the table of `entry` holds, with the likeness of each to that entry.
fn neighbours(entry: &Entry, settings: &Value, compare: Compare) -> Vec<(Likeness, Entry)> {
    let mut found = Vec::new();
    if entry.is_element {
        for value in at(settings, &entry.at).as_array().into_iter().flatten() {
            let likeness = likeness(value, &entry.value, compare);
            found.push((likeness, as_found(entry, entry.at.clone(), value)));
        }
    } else if let Some((wanted_key, table)) = entry.at.split_last() {
        for (key, value) in at(settings, table).as_object().into_iter().flatten() {
            let likeness = compare(key, wanted_key).max(likeness(value, &entry.value, compare));
            let keys = [table, std::slice::from_ref(key)].concat();
            found.push((likeness, as_found(entry, keys, value)));
        }
    }
    found
}

/// Describes a neighbour of `entry`. It has that entry's marks only if it is the same.
fn as_found(entry: &Entry, at: Vec<String>, value: &Value) -> Entry {
    if at == entry.at && *value == entry.value {
        return entry.clone();
    }
    Entry {
        at,
        is_element: entry.is_element,
        value: value.clone(),
        marks: Vec::new(),
    }
}

/// Reads the settings in a shared file. A shell script gives the array of its marked blocks.
fn read(path: &Path, format: Format, wanted: &[Entry]) -> Value {
    if format != Format::Shell {
        return edit::read(path, format).unwrap_or_default();
    }
    let Ok(script) = disk::read(path, Kind::Merge) else {
        return Value::Null;
    };
    let script = String::from_utf8_lossy(script.bytes());
    wanted
        .iter()
        .flat_map(|entry| edit::blocks_like(entry, &script))
        .collect()
}

/// Returns the furthest likeness of any two parts that correspond.
fn likeness(found: &Value, wanted: &Value, compare: Compare) -> Likeness {
    let mut furthest = Likeness::Same;
    match (found, wanted) {
        (Value::String(found), Value::String(wanted)) => return compare(found, wanted),
        (Value::Array(found), Value::Array(wanted)) if found.len() == wanted.len() => {
            for (found, wanted) in found.iter().zip(wanted) {
                furthest = furthest.max(likeness(found, wanted, compare));
            }
        }
        (Value::Object(members), Value::Object(wanted)) if members.len() == wanted.len() => {
            for (key, wanted) in wanted {
                furthest = furthest.max(likeness(&found[key], wanted, compare));
            }
        }
        _ if found == wanted => {}
        _ => return Likeness::Different,
    }
    furthest
}

/// Returns a whole file as JSON, or else as the array of its lines.
fn structure(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.lines().collect())
}

fn at<'a>(settings: &'a Value, keys: &[String]) -> &'a Value {
    keys.iter().fold(settings, |value, key| &value[key])
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(elements) => elements.iter().flat_map(strings).collect(),
        Value::Object(members) => members.values().flat_map(strings).collect(),
        _ => Vec::from_iter(value.as_str()),
    }
}
