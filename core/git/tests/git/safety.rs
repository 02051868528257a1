//! Reading a repository runs nothing and writes nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use acc_git::{Error, Repository};

use crate::scratch::{far_off, in_scratch_home};

/// Each program here leaves the file `~/ran` behind.
const NAME_PROGRAMS: &str = r#"mkdir ~/hooks; printf '#!/bin/sh\ntouch ~/ran; exit 1\n' > ~/program; chmod +x ~/program
    for hook in post-index-change reference-transaction pre-merge-commit post-merge; do cp ~/program ~/hooks/$hook; done
    name() {
        for key in core.fsmonitor filter.$1.clean filter.$1.smudge Filter.$1-process.process diff.$1.textconv \
            diff.$1.command diff.external merge.$1.driver core.alternateRefsCommand; do git config $2 $key ~/program; done
        git config $2 core.hooksPath ~/hooks; git config $2 merge.default $1
    }
    name local --local; name global --global; name included "--file $HOME/included"
    git config include.path ~/included; (cd library; name local --local)"#;

const COMMIT_FILES: &str = r#"for name in local global included local-process global-process included-process; do
        echo "$name filter=$name diff=$name merge=$name" >> .gitattributes; echo one > $name
    done; git add .; git commit -qm first"#;

/// The size stays the same, so that the content must be compared.
const EDIT_FILES: &str =
    "for name in local* global* included*; do echo two > $name; touch -t 200101010000 $name; done";

#[test]
fn reading_runs_no_program_and_writes_no_file() {
    in_scratch_home(|scratch| {
        scratch.sh(&format!(
            "git init -q ~/library; (cd ~/library; {COMMIT_FILES}); git init -q; git submodule -q add ~/library
            {COMMIT_FILES}; {EDIT_FILES}; (cd library; {EDIT_FILES}); touch -t 200101010000 .gitmodules
            {NAME_PROGRAMS}"
        ));
        let before = modification_times(&scratch.home);

        for root in [scratch.project.clone(), scratch.project.join("library")] {
            let repository = Repository::open(&root).unwrap();
            let changed = repository.changed_files(far_off()).unwrap();
            assert_eq!(changed.len(), 6);
            let paths = changed
                .iter()
                .map(|file| file.path.clone())
                .collect::<Vec<_>>();
            assert_eq!(repository.changed_among(&paths).unwrap(), changed);
            for path in paths {
                assert!(!repository.is_ignored(&path).unwrap());
                assert_eq!(
                    repository.committed("HEAD", &path).unwrap().unwrap(),
                    b"one\n"
                );
            }
        }

        // A lock that came and went would have changed its directory's time.
        assert_eq!(modification_times(&scratch.home), before);
        scratch.sh("git status || :; test -e ~/ran");
    });
}

#[test]
fn a_config_cannot_move_the_worktree() {
    in_scratch_home(|scratch| {
        scratch.sh("git init -q; mkdir inside ~/private; git config core.worktree ~/private");
        for root in [scratch.project.clone(), scratch.project.join("inside")] {
            assert!(matches!(
                Repository::open(&root),
                Err(Error::NotAWorktree(_))
            ));
        }
    });
}

fn modification_times(path: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let found = path.symlink_metadata().unwrap();
    let mut times = BTreeMap::from([(path.to_owned(), found.modified().unwrap())]);
    if found.is_dir() {
        for entry in fs::read_dir(path).unwrap() {
            times.extend(modification_times(&entry.unwrap().path()));
        }
    }
    times
}
