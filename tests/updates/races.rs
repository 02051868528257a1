//! Tests many updaters and launches that run at the same time.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, RwLock};
use std::thread;

use acc_tests::{Run, wait_for};

use crate::world::{Process, World};

/// Runs `work` under a stream of launches, none of which may fail or mix generations.
fn under_launches(world: &World, work: impl FnOnce()) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let (is_over, launches) = (AtomicBool::new(false), AtomicUsize::new(0));
    thread::scope(|scope| {
        for argument in ["version", "status", "status"] {
            let (is_over, launches) = (&is_over, &launches);
            scope.spawn(move || {
                while !is_over.load(Ordering::Relaxed) {
                    let mut command = world.entry_point("acc");
                    let output = command
                        .env("ANNOUNCE_RELEASE", "1")
                        .arg(argument)
                        .run()
                        .success();
                    // The version in the launcher's ticket must be that of the program that really ran.
                    assert!(
                        argument != "version" || output.stdout == output.stderr,
                        "{output}"
                    );
                    launches.fetch_add(1, Ordering::Relaxed);
                }
            });
        }
        let _stop = Stop(&is_over);
        wait_for("the first launches", || {
            (launches.load(Ordering::Relaxed) > 3).then_some(())
        });
        work();
    });
}

#[test]
fn eight_updaters_under_a_stream_of_launches_activate_once() {
    let world = World::outdated();
    under_launches(&world, || {
        let updaters: Vec<_> = (0..8)
            .map(|_| Process::start(&mut world.updater(&["--json"])))
            .collect();
        let results: Vec<_> = updaters
            .into_iter()
            .map(|one| one.finish().data())
            .collect();
        let activations = results.iter().filter(|result| result["activated"] == true);
        assert_eq!(activations.count(), 1, "{results:#?}");
    });
    let requests = world.registry.take_requests();
    assert_eq!(
        requests
            .iter()
            .filter(|request| request.is_for_tarball())
            .count(),
        1
    );
    world.assert_runs("1.0.1");
}

#[test]
fn launches_survive_updates_rollbacks_and_collection_beneath_them() {
    let world = World::new();
    under_launches(&world, || {
        for patch in 1..=4 {
            world.move_to(&format!("1.0.{patch}"));
            if patch % 2 == 0 {
                world.update(&["--rollback"]).success();
            }
        }
    });
    world.assert_runs("1.0.3");
}

#[test]
fn a_second_updater_says_that_one_is_at_work_and_a_new_pin_is_obeyed() {
    let world = World::outdated();
    let gate = Arc::new(RwLock::new(()));
    let (shut, waiting) = (gate.write().unwrap(), gate.clone());
    world.registry.intercept(move |request, _| {
        if request.is_for_tarball() {
            drop(waiting.read());
        }
    });
    let first = Process::start(&mut world.updater(&["--json"]));
    wait_for("the download", || {
        world
            .registry
            .take_requests()
            .into_iter()
            .find(acc_tests::registry::Request::is_for_tarball)
    });

    world
        .update(&[])
        .success()
        .prints("Another updater is at work");
    world.update(&["--pin", "1.0.0"]).success();
    drop(shut);
    assert_eq!(first.finish().data()["reason"], "state_changed");
    assert_eq!(world.generations(), ["1.0.0"]);
}

#[test]
fn a_candidate_keeps_the_lock_and_finishes_when_its_parent_is_killed() {
    let world = World::outdated();
    drop(world.update_until("scratch/switch"));
    world
        .update(&[])
        .success()
        .prints("Another updater is at work");
    world.resume();
    world.wait_for_updater();
    world.assert_runs("1.0.1");
}

#[test]
fn eight_first_installs_at_once_all_succeed() {
    let world = World::empty();
    let acc = world.publish("1.0.0").unpack();
    let installs: Vec<_> = (0..8)
        .map(|_| Process::start(&mut world.installer(&acc)))
        .collect();
    for install in installs {
        install.finish().success();
    }
    assert_eq!(world.generations(), ["1.0.0"]);
}
