//! The law checker passes true markers, and finds small counterexamples to false ones.

use mithra::laws::{Checker, Promise, Violation, awkward_floats};
use mithra::prelude::*;
use proptest::strategy::Strategy;

#[track_caller]
fn assert_broken(outcome: Result<(), Violation>, promise: Promise, most_values: usize) {
    let violation = outcome.unwrap_err();
    assert_eq!(violation.promise, Some(promise), "{violation}");
    assert!(violation.values <= most_values, "{violation}");
}

#[test]
fn sum_that_starts_at_100_has_no_identity() {
    struct FromHundred;
    impl Aggregate<i64> for FromHundred {
        type State = i64;
        type Law = Commutative;
        type Output = i64;
        fn empty(&self) -> i64 {
            100
        }
        fn add(&self, sum: &mut i64, value: &i64, _: u64) {
            *sum += value;
        }
        fn merge(&self, left: &mut i64, right: i64) {
            *left += right;
        }
        fn output(&self, sum: i64) -> mithra::Result<i64> {
            Ok(sum)
        }
    }
    assert_broken(Checker::new(FromHundred, -99..99_i64).check(), Promise::Identity, 0);
}

#[test]
fn subtraction_is_not_associative() {
    let violation = Checker::new(Reduce::new(Associative, |a: i64, b| a - b), -99..99_i64).check();
    let violation = violation.unwrap_err();
    assert!(matches!(violation.promise, Some(Promise::Associativity | Promise::Split)));
    assert_eq!(violation.values, 3, "{violation}");
}

#[test]
fn concatenation_is_associative_but_not_commutative() {
    let letters = || (b'a'..=b'z').prop_map(|letter| char::from(letter).to_string());
    let join = |a: String, b: String| a + &b;
    Checker::new(Reduce::new(Associative, join), letters()).check().unwrap();
    assert_broken(
        Checker::new(Reduce::new(Commutative, join), letters()).check(),
        Promise::Commutativity,
        2,
    );
}

#[test]
fn naive_min_fails_on_nan_and_on_the_two_zeros() {
    let naive = |a: f64, b: f64| if b < a { b } else { a };
    let with_nan =
        Checker::new(Reduce::new(Associative, naive), awkward_floats()).check().unwrap_err();
    assert!(with_nan.values <= 3 && with_nan.to_string().contains("NaN"), "{with_nan}");

    let numbers = awkward_floats().prop_filter("not NaN", |x| !x.is_nan());
    assert_broken(
        Checker::new(Reduce::new(Commutative, naive), numbers).check(),
        Promise::Commutativity,
        2,
    );
}

#[test]
fn panicking_aggregator_is_a_violation() {
    let divide = Reduce::new(Associative, |_: u8, _| std::panic::resume_unwind(Box::new("broken")));
    assert_eq!(Checker::new(divide, 0..9_u8).check().unwrap_err().promise, None);
}

#[test]
fn built_in_aggregators_obey_their_markers() {
    let histogram = Histogram::new(0.0..=1.0, 3).unwrap();
    Checker::new((Count, histogram, Quantiles), awkward_floats()).check().unwrap();
    Checker::new((Count, Histogram::new(0.0..=1.0, 3).unwrap()), awkward_floats()).check().unwrap();
    Checker::new((Min, Max, TopK(3), Collect), awkward_floats()).check().unwrap();
    Checker::new(Sum, i8::MIN..=i8::MAX).check().unwrap();
    Checker::new(ByKey(Sum), (0..3, -9..9_i64)).check().unwrap();
    Checker::new((Sum, Mean, Moments), -9.0..9.0).within(1e-12).check().unwrap();
    Checker::new(Covariance, [-9.0..9.0, -9.0..9.0]).within(1e-12).check().unwrap();
}
