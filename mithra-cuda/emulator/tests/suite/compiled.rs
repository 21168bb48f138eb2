//! Kernels that NVIDIA's compiler produced, so that the emulator's reading of PTX is not its own.

use std::ptr::null;

use cuda::api::*;

use crate::gpu::{allocate, context, download, entry, launch, load, upload};

fn compiled(name: &str) -> usize {
    context(0);
    let path = format!("{}/tests/kernels/{name}.ptx", env!("CARGO_MANIFEST_DIR"));
    entry(load(&std::fs::read_to_string(path).unwrap()).unwrap(), name).unwrap()
}

#[test]
fn saxpy_rounds_once() {
    let function = compiled("saxpy");
    // 4097^2 and its neighbours need 25 bits, so a rounded product would lose the answer.
    let x = upload(&(4097..5097).map(|x| x as f32).collect::<Vec<_>>());
    let y = upload(&(4097..5097).map(|x| -4096.0 * x as f32).collect::<Vec<_>>());
    let (n, a) = (1000u32, 4097f32);
    let arguments = [
        (&raw const x).cast(),
        (&raw const y).cast(),
        (&raw const n).cast(),
        (&raw const a).cast(),
    ];
    // SAFETY: there is a value of the right size for each parameter.
    let code =
        unsafe { cuLaunchKernel(function, 3, 1, 1, 100, 1, 1, 0, 0, arguments.as_ptr(), null()) };
    assert_eq!(code, 0);
    assert_eq!(download::<f32>(y, 1000), download::<f32>(x, 1000));
}

#[test]
fn a_block_reduction_sums_an_arithmetic_series() {
    let function = compiled("reduce");
    let (x, sums) = (upload(&(1..=768).map(f64::from).collect::<Vec<_>>()), allocate(24));
    assert_eq!(launch(function, 3, 256, 0, &[x, sums]), 0);
    assert_eq!(download::<f64>(sums, 3), [32_896.0, 98_432.0, 163_968.0]);
}

#[test]
fn a_histogram_finds_the_squares_modulo_sixteen() {
    let function = compiled("histogram");
    let (keys, counts) =
        (upload(&(0..1024u32).map(|i| i * i).collect::<Vec<_>>()), upload(&[0u64; 16]));
    assert_eq!(launch(function, 4, 256, 0, &[keys, counts]), 0);
    assert_eq!(
        download::<u64>(counts, 16),
        [256, 256, 0, 0, 256, 0, 0, 0, 0, 256, 0, 0, 0, 0, 0, 0]
    );
}

#[test]
fn philox_matches_random123() {
    let function = compiled("philox");
    let (mut inputs, mut expected) = (Vec::new(), Vec::new());
    for row in include_str!("../../../../tests/reference/philox4x32_10.csv").lines().skip(1) {
        let mut words = row.split(',').map(|word| u32::from_str_radix(word, 16).unwrap());
        inputs.extend(words.by_ref().take(6));
        expected.extend(words);
    }
    let outputs = allocate(4 * expected.len());
    assert_eq!(launch(function, 1, inputs.len() as u32 / 6, 0, &[upload(&inputs), outputs]), 0);
    assert_eq!(download::<u32>(outputs, expected.len()), expected);
}

#[test]
fn conversions_quotients_and_roots_match_python() {
    let function = compiled("rounding");
    let results = allocate(3 * 64);
    assert_eq!(launch(function, 1, 3, 0, &[upload(&[2.5, -7.3, 5e9 + 0.5]), results]), 0);
    let expected = [
        [2.0, 2.0, 2.5, 2.0, 2.0, 0.25, 1.5811388300841898, 0.527046263217926],
        [-8.0, -7.0, -7.300000190734863, 0.0, -7.0, -0.73, 2.701851217221259, 0.9006171226501465],
        [
            5000000000.0,
            5000000000.0,
            5000000000.0,
            4294967295.0,
            5000000000.0,
            500000000.05,
            70710.6781221903,
            23570.2265625,
        ],
    ];
    assert_eq!(download::<[f64; 8]>(results, 3), expected);
}

#[test]
fn collatz_orbits_diverge_and_rejoin() {
    let function = compiled("collatz");
    let results = allocate(32 * 12);
    assert_eq!(launch(function, 1, 32, 0, &[results]), 0);
    let results = download::<[u32; 3]>(results, 32);
    // The orbits of 1 to 32, traced in Python.
    let steps = [
        0, 1, 7, 2, 5, 8, 16, 3, 19, 6, 14, 9, 9, 17, 17, 4, 12, 20, 20, 7, 7, 15, 15, 10, 23, 10,
        111, 18, 18, 18, 106, 5,
    ];
    let tallies = [
        0, 0, 2, 0, 1, 1, 1, 0, 3, 0, 4, 1, 2, 2, 2, 0, 3, 2, 5, 0, 1, 2, 1, 0, 4, 0, 18, 1, 4, 2,
        22, 0,
    ];
    assert_eq!(results, (0..32).map(|t| [steps[t], tallies[t], 111]).collect::<Vec<_>>());
}

#[test]
fn exp_and_log_are_within_one_ulp_of_the_host() {
    let function = compiled("exp_log");
    let mut x: Vec<f64> = (0..1000).map(|i| f64::from(i - 500).powi(3) * 6.1e-6).collect();
    x.extend([5e-324, 1.0, 1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]);
    let results = allocate(16 * x.len());
    assert_eq!(launch(function, 1, x.len() as u32, 0, &[upload(&x), results]), 0);
    for (x, [exp, log]) in x.iter().zip(download::<[f64; 2]>(results, x.len())) {
        for (got, wanted) in [(exp, x.exp()), (log, x.ln())] {
            let close = got.to_bits().abs_diff(wanted.to_bits()) <= 1;
            assert!(close || got.is_nan() && wanted.is_nan(), "at {x}: {got}, not {wanted}");
        }
    }
}
