//! Quotes that a CSV reader would misread in silence.

/// Drops the padding around quoted cells, which would hide their quotes. A quote that is never
/// closed would swallow the rows after it, so it becomes a curly one, which is plain text.
pub(super) fn mend(mut rest: &str, delimiter: u8) -> String {
    let ends = [char::from(delimiter), '\n'];
    let padding = |c: char| c.is_whitespace() && !ends.contains(&c);
    let mut mended = String::with_capacity(rest.len());
    while !rest.is_empty() {
        let cell = rest.trim_start_matches(padding);
        if let Some(inside) = cell.strip_prefix('"') {
            let closed = quoted_len(inside)
                .map(|len| (&cell[..len + 2], inside[len + 1..].trim_start_matches(padding)));
            let (kept, after) = closed
                .filter(|(_, after)| after.is_empty() || after.starts_with(ends))
                .unwrap_or(("“", inside));
            mended.push_str(kept);
            rest = after;
        }
        let plain = rest.split_inclusive(ends).next().unwrap_or_default();
        mended.push_str(plain);
        rest = &rest[plain.len()..];
    }
    mended
}

/// The length of the text before the first quote that is not doubled.
fn quoted_len(inside: &str) -> Option<usize> {
    let mut len = inside.find('"')?;
    while inside[len + 1..].starts_with('"') {
        len += 2 + inside[len + 2..].find('"')?;
    }
    Some(len)
}
