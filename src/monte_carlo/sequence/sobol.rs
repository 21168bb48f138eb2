//! Sobol's direction numbers. Joe and Kuo's data comes from the `sobol` crate, under its BSD licence.

use std::sync::LazyLock;

use sobol::params::JoeKuoD6;

/// The whole table takes a twentieth of a second to unpack, and few jobs need it.
static FIRST_THOUSAND: LazyLock<JoeKuoD6> = LazyLock::new(JoeKuoD6::standard);
static ALL: LazyLock<JoeKuoD6> = LazyLock::new(JoeKuoD6::extended);

pub(super) fn directions(dimension: usize) -> [u64; 64] {
    let mut numbers = std::array::from_fn(|k| 1 << (63 - k));
    let Some(row) = dimension.checked_sub(1) else { return numbers };
    let row = FIRST_THOUSAND.dim_params.get(row).unwrap_or_else(|| &ALL.dim_params[row]);
    let degree = row.m.len();
    for k in 0..64 {
        numbers[k] = match row.m.get(k) {
            Some(&initial) => u64::from(initial) << (63 - k),
            None => {
                let taps = (1..degree).filter(|back| row.a >> (degree - 1 - back) & 1 == 1);
                taps.fold(numbers[k - degree] ^ numbers[k - degree] >> degree, |sum, back| {
                    sum ^ numbers[k - back]
                })
            }
        };
    }
    numbers
}
