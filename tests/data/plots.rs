//! Pictures of awkward numbers.

use mithra::plot::{Curves, Scatter};

fn scatter(points: &[&[f64]]) -> mithra::Result<String> {
    Scatter::new("<t>").with_points(points.iter().map(|&point| (point, ""))).svg()
}

fn curve(points: &[(f64, f64)]) -> mithra::Result<String> {
    Curves::log_log("<t>", "x", "y").with_line("a", points.iter().copied()).svg()
}

#[test]
fn numbers_at_the_limits_are_drawn() {
    for points in [&[&[0.0][..]][..], &[&[1e300, 1e-320], &[-1e300, 0.0]], &[&[7.0; 3], &[7.0; 3]]]
    {
        let svg = scatter(points).unwrap();
        assert!(svg.contains("&lt;t&gt;") && svg.matches("<circle").count() == points.len());
    }
    for points in [&[(1.0, 1.0)][..], &[(1e-150, 1e150), (1e150, 1e-150)]] {
        assert!(curve(points).unwrap().contains("&lt;t&gt;"));
    }
}

#[test]
fn numbers_that_have_no_place_are_named() {
    for (drawn, message) in [
        (scatter(&[]), "the number of points is 0"),
        (scatter(&[&[1.0], &[f64::NAN]]), "point 1 is [NaN]"),
        (scatter(&[&[1.0; 3], &[1.0]]), "point 1 is [1.0]; it must be 3 numbers"),
        (curve(&[]), "the number of points is 0"),
        (curve(&[(1.0, 0.0)]), "a number of the line \"a\" is 0e0"),
    ] {
        assert!(drawn.unwrap_err().to_string().starts_with(message), "{message}");
    }
}

#[test]
fn many_points_are_sampled() {
    let points = (0..30_000).map(|i| ([f64::from(i), 0.0], ""));
    let svg = Scatter::new("").with_points(points).svg().unwrap();
    assert_eq!(svg.matches("<circle").count(), Scatter::MOST_POINTS);
}
