//! What every picture shares: the page, the colours and safe text.

use mithra_core::{BoxError, Error, Result};
use plotters::prelude::*;

/// Okabe and Ito's, which colour-blind readers can tell apart.
pub const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
    RGBColor(0, 0, 0),
    RGBColor(240, 228, 66),
];

pub type Page<'a> = DrawingArea<SVGBackend<'a>, plotters::coord::Shift>;

/// The SVG of what `draw` puts on a white page.
pub fn svg(
    size: (u32, u32),
    draw: impl FnOnce(&Page<'_>) -> Result<(), BoxError>,
) -> Result<String> {
    let mut text = String::new();
    let drawn = || {
        let page = SVGBackend::with_string(&mut text, size).into_drawing_area();
        page.fill(&WHITE)?;
        draw(&page)?;
        Ok::<_, BoxError>(page.present()?)
    };
    drawn().map_err(|cause| Error::io("draw a plot", std::io::Error::other(cause)))?;
    Ok(text)
}

/// XML has no way to write a control character. plotters escapes the rest.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}'), " ")
}

/// plotters never finds the ticks of an axis that is not finite.
pub fn check_finite(mut numbers: impl Iterator<Item = f64>) -> Result<()> {
    let bad = numbers.find(|number| number.is_nan() || number.abs() > 1e300);
    bad.map_or(Ok(()), |bad| {
        Err(Error::invalid(
            "a number of the plot",
            format_args!("{bad:e}"),
            "it must be at most 1e300 in size",
        ))
    })
}
