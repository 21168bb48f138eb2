//! The tree as the documentation defines it, written without any of mithra's machinery.

use std::fmt::Debug;

use mithra::Law;
use mithra::prelude::*;

/// The output for these values, given by position.
pub fn tree<V, A: Aggregate<V>>(aggregate: &A, values: &[impl AsRef<[V]>]) -> A::Output {
    let leaf = if A::Law::ASSOCIATIVE { aggregate.leaf().positions() } else { u64::MAX };
    let root = node(aggregate, leaf as usize, 0, values);
    aggregate.output(root.unwrap_or_else(|| aggregate.empty())).unwrap()
}

fn node<V, A: Aggregate<V>>(
    aggregate: &A,
    leaf: usize,
    first: usize,
    values: &[impl AsRef<[V]>],
) -> Option<A::State> {
    if values.len() <= leaf {
        let mut state = None;
        for (position, values) in (first as u64..).zip(values) {
            for value in values.as_ref() {
                aggregate.add(state.get_or_insert_with(|| aggregate.empty()), value, position);
            }
        }
        return state;
    }
    let (left, right) = values.split_at(values.len().next_power_of_two() / 2);
    match (node(aggregate, leaf, first, left), node(aggregate, leaf, first + left.len(), right)) {
        (Some(mut left), Some(right)) => {
            aggregate.merge(&mut left, right);
            Some(left)
        }
        (left, right) => left.or(right),
    }
}

/// Asserts equal bits: `Debug` tells every two floats apart, the zeros too.
#[track_caller]
pub fn assert_same<T: Debug>(found: &T, expected: &T) {
    let (found, expected) = (format!("{found:?}"), format!("{expected:?}"));
    if found != expected {
        let agreed = found.chars().zip(expected.chars()).take_while(|(a, b)| a == b).count();
        let near = |text: &str| -> String {
            text.chars().skip(agreed.saturating_sub(80)).take(200).collect()
        };
        panic!(
            "after {agreed} characters:\n   found {}\nexpected {}",
            near(&found),
            near(&expected)
        );
    }
}

/// One under, at and one over each power of two up to `2^top`. Every internal block is among them.
pub fn edges(top: u32) -> impl Iterator<Item = u64> {
    (0..=top).flat_map(|power| (1 << power) - 1..=(1 << power) + 1)
}

/// Floats of both signs and many sizes, so that any other grouping of a sum rounds differently.
pub fn rough(n: u64) -> f64 {
    let mixed = (n + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    (mixed as i64) as f64 / (1_u64 << (40 + mixed % 23)) as f64
}
