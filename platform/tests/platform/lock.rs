//! Locks exclude each other, and a wait for one ends. Each open file counts as a separate holder.

use std::fs::File;
use std::io::ErrorKind;
use std::thread;

use acc_platform::lock::Lock::{Exclusive, ExclusiveUrgent, Shared};
use acc_platform::lock::{acquire, try_acquire};
use tempfile::NamedTempFile;

use crate::{LONG, SHORT};

fn open(file: &NamedTempFile) -> File {
    file.reopen().unwrap()
}

#[test]
fn only_shared_locks_go_together_and_any_other_wait_times_out() {
    for first in [Shared, Exclusive, ExclusiveUrgent] {
        for second in [Shared, Exclusive, ExclusiveUrgent] {
            let file = NamedTempFile::new().unwrap();
            let held = acquire(open(&file), first, LONG).unwrap();
            let is_allowed = (first, second) == (Shared, Shared);
            assert_eq!(try_acquire(&open(&file), second).unwrap(), is_allowed);
            let error = acquire(open(&file), second, SHORT).err();
            let expected = (!is_allowed).then_some(ErrorKind::TimedOut);
            assert_eq!(error.map(|error| error.kind()), expected);

            // A waiter that has given up must not keep the lock when its turn comes.
            drop(held);
            acquire(open(&file), Exclusive, LONG).unwrap();
        }
    }
}

#[test]
fn a_waiter_gets_the_lock_when_the_holder_closes_its_file() {
    for kind in [Shared, Exclusive, ExclusiveUrgent] {
        let file = NamedTempFile::new().unwrap();
        let held = acquire(open(&file), Exclusive, LONG).unwrap();
        let waiting = open(&file);
        let waiter = thread::spawn(move || acquire(waiting, kind, LONG));
        thread::sleep(SHORT);
        assert!(!waiter.is_finished());
        drop(held);
        let _held = waiter.join().unwrap().unwrap();
        assert!(!try_acquire(&open(&file), Exclusive).unwrap());
    }
}
