//! Counts the harm that careless scripted agents do to each other in one checkout, with and without `acc`.

use acc_tests::simulation::{Tally, simulate};

use crate::report::Report;

const SEEDS: usize = 4;
const STEPS: usize = 250;

pub(crate) fn with_and_without(report: &mut Report) {
    for (name, has_acc) in [("without `acc`", false), ("with `acc`", true)] {
        let mut tally = Tally::default();
        for seed in 1..=SEEDS {
            tally = simulate(seed, STEPS, has_acc, tally);
        }
        report.count_harm(name, tally);
    }
}
