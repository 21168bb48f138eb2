//! Times two ways of doing some work, in turn.

use std::time::Instant;

use mithra::BoxError;

const ROUNDS: usize = 5;
/// A run is lengthened until it takes this long.
const SECONDS: f64 = 0.15;

/// The result, and the seconds that it took.
pub fn timed<T, E>(run: impl FnOnce() -> Result<T, E>) -> Result<(T, f64), E> {
    let started = Instant::now();
    Ok((run()?, started.elapsed().as_secs_f64()))
}

pub fn median(numbers: impl IntoIterator<Item = f64>) -> f64 {
    let mut numbers = Vec::from_iter(numbers);
    numbers.sort_by(f64::total_cmp);
    numbers[numbers.len() / 2]
}

/// Does some number of items, and gives the seconds.
pub type Run<'a> = &'a mut dyn FnMut(u64) -> Result<f64, BoxError>;

/// The items that take long enough to time, from `least` up to `most`.
pub fn size(least: u64, most: u64, run: Run<'_>) -> Result<u64, BoxError> {
    let mut items = least;
    run(items)?;
    while items < most && run(items)? < SECONDS {
        items *= 2;
    }
    Ok(items)
}

/// Table cells: each side's speed, at `scale` to an item, then the median ratio and its range.
pub fn interleaved(mut sides: [(u64, Run<'_>); 2], scale: f64) -> Result<String, BoxError> {
    let mut pairs = Vec::new();
    for _ in 0..ROUNDS {
        let [ours, theirs] = sides
            .each_mut()
            .map(|(items, run)| run(*items).map(|seconds| scale * *items as f64 / seconds));
        pairs.push([ours?, theirs?]);
    }
    let [ours, theirs] = [0, 1].map(|side| median(pairs.iter().map(|pair| pair[side])));
    let ratios = || pairs.iter().map(|[ours, theirs]| ours / theirs);
    let (least, most) = (ratios().fold(f64::MAX, f64::min), ratios().fold(0.0, f64::max));
    Ok(format!("{ours:.2e} | {theirs:.2e} | {:.2} ({least:.2} to {most:.2})", median(ratios())))
}
