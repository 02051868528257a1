//! Work is repeated until it is done, or until its attempts or its time run out.

use std::time::Duration;

use acc_platform::{Attempt, Deadline, retry};

#[test]
fn the_first_final_result_is_returned() {
    let result = retry(9, |number| match number {
        3 => Attempt::Done(number),
        _ => Attempt::Again(0, Duration::ZERO),
    });
    assert_eq!(result, 3);
}

#[test]
fn the_last_attempt_stands_and_is_followed_by_no_pause() {
    assert_eq!(retry(4, |number| Attempt::Again(number, Duration::ZERO)), 4);
    assert_eq!(retry(1, |number| Attempt::Again(number, Duration::MAX)), 1);
}

#[test]
fn a_deadline_takes_any_timeout() {
    assert!(Deadline::after(Duration::ZERO).has_passed());
    assert!(!Deadline::after(Duration::MAX).has_passed());
}
