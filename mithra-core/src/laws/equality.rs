//! Equality to a tolerance, for any type that prints its floats.

/// Whether two `Debug` forms are the same but for the last digits of their floats.
pub(super) fn close(a: &str, b: &str, tolerance: f64) -> bool {
    let (a, b) = (tokens(a), tokens(b));
    a.len() == b.len()
        && a.into_iter().zip(b).all(|(a, b)| {
            a == b
                || float(a)
                    .zip(float(b))
                    .is_some_and(|(a, b)| (a - b).abs() <= tolerance * a.abs().max(1.0))
        })
}

/// Runs of the characters that numbers and names are made of, and runs of the others.
fn tokens(text: &str) -> Vec<&[u8]> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b".-".contains(byte);
    text.as_bytes().chunk_by(|a, b| in_word(a) == in_word(b)).collect()
}

/// Integers stay exact, and so do infinities and NaN.
fn float(token: &[u8]) -> Option<f64> {
    std::str::from_utf8(token).ok().filter(|token| token.contains(['.', 'e']))?.parse().ok()
}
