//! Journals, which many processes append to without a lock.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use acc_platform::files::FileTime;
use acc_platform::journal::Journal;

fn records(path: &Path) -> Vec<(u32, String)> {
    Journal::create(path).unwrap().read().unwrap().collect()
}

#[test]
fn a_record_that_was_cut_short_spoils_no_other() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("journal");
    let [first, cut, last] = [1, 2, 3].map(|number| (number, "te\0xt".to_owned()));
    let mut journal = Journal::create(&path).unwrap();
    journal.append(&[&first, &cut]).unwrap();
    let mut file = std::fs::File::options().append(true).open(&path).unwrap();
    file.set_len(file.metadata().unwrap().len() - 3).unwrap();
    assert_eq!(records(&path), std::slice::from_ref(&first));
    file.write_all(&[0; 100]).unwrap();
    journal.append(&[&last]).unwrap();
    assert_eq!(records(&path), [first, last]);
}

#[test]
fn no_record_is_lost_while_the_journal_is_rewritten() {
    let directory = tempfile::tempdir().unwrap();
    let path = &directory.path().join("journal");
    Journal::create(path).unwrap();
    std::thread::scope(|scope| {
        let writers = [0, 1000, 2000].map(|first| {
            scope.spawn(move || {
                let mut journal = Journal::create(path).unwrap();
                for number in first..first + 1000_u32 {
                    journal.append(&[(number, "")]).unwrap();
                }
            })
        });
        while !writers.iter().all(|writer| writer.is_finished()) {
            let mut journal = Journal::create(path).unwrap();
            let seen: BTreeSet<(u32, String)> = journal.read().unwrap().collect();
            journal.rewrite(&Vec::from_iter(seen)).unwrap();
        }
    });
    assert_eq!(BTreeSet::from_iter(records(path)).len(), 3000);
}

#[test]
fn a_change_lies_between_two_readings_of_the_clock() {
    let directory = tempfile::tempdir().unwrap();
    let journal = Journal::create(&directory.path().join("journal")).unwrap();
    let file = directory.path().join("file");
    for _ in 0..1000 {
        let start = journal.clock().unwrap().start;
        std::fs::write(&file, "text").unwrap();
        let end = journal.clock().unwrap().end;
        assert!((start..end).contains(&FileTime::of_change(&file.metadata().unwrap())));
    }
}
