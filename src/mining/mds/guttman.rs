//! One point's share of a step of SMACOF, which is also a step of its interpolation.

use crate::SimdLevel;
use crate::mining::lanes::{dot, squares_to, sum_pairs};

/// The others that are taken at a time, so that what is made of them stays in the level-1 cache.
const BLOCK: usize = 512;

/// For a point `at` a position, with `wanted` distances to others whose coordinates are `columns`:
/// the mean over them of the wanted distance less `shift`, in the direction from each to it; and the
/// sum of its squared errors.
pub(super) fn push(
    at: &[f64],
    wanted: &[f64],
    shift: f64,
    columns: &[Vec<f64>],
) -> (Vec<f64>, f64) {
    let (mut push, mut stress) = (vec![0.0; at.len()], 0.0);
    SimdLevel::current().vectorize(
        #[inline(always)]
        || {
            let (mut ratios, mut errors) = ([0.0; BLOCK], [0.0; BLOCK]);
            for (first, wanted) in (0..).step_by(BLOCK).zip(wanted.chunks(BLOCK)) {
                let (ratios, errors) = (&mut ratios[..wanted.len()], &mut errors[..wanted.len()]);
                squares_to(at, columns, first, ratios);
                for ((ratio, error), &wanted) in ratios.iter_mut().zip(&mut *errors).zip(wanted) {
                    let (distance, aim) =
                        (ratio.sqrt(), if wanted > shift { wanted - shift } else { 0.0 });
                    (*ratio, *error) =
                        (if distance > 0.0 { aim / distance } else { 0.0 }, distance - wanted);
                }
                stress += dot(errors, errors);
                for ((push, &own), column) in push.iter_mut().zip(at).zip(columns) {
                    *push += sum_pairs(
                        ratios,
                        &column[first..],
                        #[inline(always)]
                        |ratio, other| ratio * (own - other),
                    );
                }
            }
        },
    );
    push.iter_mut().for_each(|sum| *sum /= wanted.len() as f64);
    (push, stress)
}
