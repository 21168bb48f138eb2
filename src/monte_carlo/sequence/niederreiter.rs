//! Niederreiter's direction numbers. A polynomial over GF(2) has the coefficient of x^k in bit k.

/// Each dimension in turn, from the irreducible polynomials in rising order.
pub(super) fn dimensions() -> impl Iterator<Item = [u64; 64]> {
    let mut known: Vec<u128> = Vec::new();
    let irreducible = move |&candidate: &u128| {
        let mut factors = known.iter().take_while(|factor| 2 * factor.ilog2() <= candidate.ilog2());
        let irreducible = factors.all(|&factor| remainder(candidate, factor) != 0);
        known.extend(irreducible.then_some(candidate));
        irreducible
    };
    (2..).filter(irreducible).map(directions)
}

fn remainder(mut dividend: u128, divisor: u128) -> u128 {
    while let Some(shift) =
        dividend.checked_ilog2().and_then(|degree| degree.checked_sub(divisor.ilog2()))
    {
        dividend ^= divisor << shift;
    }
    dividend
}

/// Each power of the polynomial defines a recurrence, whose shifts give as many digits as its degree.
fn directions(polynomial: u128) -> [u64; 64] {
    let (degree, mut power, mut numbers) = (polynomial.ilog2(), 1_u128, [0; 64]);
    for first_digit in (0..64).step_by(degree as usize) {
        power = (0..=degree)
            .filter(|k| polynomial >> k & 1 == 1)
            .fold(0, |product, k| product ^ power << k);
        // The recurrence starts from zeros and then `degree` ones. Term r is bit r.
        let mut terms = ((1_u128 << degree) - 1) << first_digit;
        for next in first_digit + degree..64 + degree {
            terms |= u128::from((terms >> (next - power.ilog2()) & power).count_ones() & 1) << next;
        }
        for digit in first_digit..(first_digit + degree).min(64) {
            for (k, number) in (0..).zip(&mut numbers) {
                *number |= (terms >> (k + digit - first_digit) & 1) as u64 * (1 << (63 - digit));
            }
        }
    }
    numbers
}
