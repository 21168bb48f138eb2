//! The `'` that keeps a user's text from being run as a formula, or skipped as a comment.

/// Text that has such marks of its own before it gets one more, so that it too reads back.
fn needs_mark(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    bare.starts_with(['=', '+', '-', '@', '#', '\t', '\r'])
        && !bare.parse().is_ok_and(f64::is_finite)
}

/// A user's text as a cell.
pub fn text_cell(text: &str) -> String {
    if needs_mark(text) { format!("'{text}") } else { text.into() }
}

/// The text that [`text_cell`] was given.
pub fn cell_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_mark(text)).unwrap_or(cell)
}
