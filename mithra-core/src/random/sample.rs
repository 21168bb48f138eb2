//! Some of many rows.

use super::Draws;

/// One row at random from each of `size` even stretches of `total`, or all if there are no more. A
/// fixed step would miss groups that take turns.
pub fn even_sample(total: u64, size: u64, seed: u64) -> impl Iterator<Item = u64> {
    let size = size.min(total);
    let start = move |i: u64| (u128::from(i) * u128::from(total) / u128::from(size)) as u64;
    (0..size).map(move |i| match size == total {
        true => i,
        false => {
            start(i) + (Draws::new(seed, i).uniform() * (start(i + 1) - start(i)) as f64) as u64
        }
    })
}
