//! Linear interpolation in tables, on grids that need not be even.

use super::tracer::required;
use super::{Table, Tracer, Var, trace};
use crate::error::Error;
use crate::program::ir::Op;

impl Tracer {
    /// A function through `values` at `knots`: linear between those, and flat outside them.
    ///
    /// They become the [tables](Self::table) `name` and `name.knots`. The knots must be finite and
    /// rising. It can be differentiated as it stands, by its argument and by its values.
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// let rate = Kernel::trace(|k| k.curve("rate", &[1.0, 2.0, 10.0], &[3.0, 4.0, 8.0]).at(k.param("years", 6.0)))?;
    /// assert_eq!(rate.derivatives(&["years"])?.evaluate(0)?, [6.0, 0.5]);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    #[track_caller]
    pub fn curve(&self, name: &str, knots: &[f64], values: &[f64]) -> Curve {
        let (values, [knots], fits) = self.grid(name, [("knots", knots)], values);
        Curve { knots, values, fits }
    }

    /// The same in two dimensions. `values` has a row for each of `rows`, one after another, and in
    /// it an entry for each of `columns`. Its tables are `name`, `name.rows` and `name.columns`.
    #[track_caller]
    pub fn surface(&self, name: &str, rows: &[f64], columns: &[f64], values: &[f64]) -> Surface {
        let (values, axes, fits) = self.grid(name, [("rows", rows), ("columns", columns)], values);
        Surface { axes, values, fits }
    }

    /// The tables of the values and of each axis, and the number of values, which is at fault unless
    /// it suits the axes.
    #[track_caller]
    fn grid<const N: usize>(
        &self,
        name: &str,
        axes: [(&str, &[f64]); N],
        values: &[f64],
    ) -> (Table, [Table; N], Var) {
        let (field, nodes) = (
            format!("the length of table {name:?}"),
            axes.iter().map(|axis| axis.1.len()).product::<usize>(),
        );
        if values.len() != nodes || nodes > 1 << 24 {
            let rule =
                format!("it must be {nodes}, one for each node of its grid, and at most 2^24");
            trace::refuse(Error::invalid(&field, values.len(), rule));
        }
        let (mut tables, mut nodes) = (Vec::new(), Var::from(1.0));
        for (axis, knots) in axes {
            tables.push(self.table(&format!("{name}.{axis}"), knots).clamped());
            nodes *= tables[tables.len() - 1].len();
        }
        let values = self.table(name, values).clamped();
        let (len, rule) = (values.len(), "it must have an entry for each node of its grid");
        (
            values,
            std::array::from_fn(|i| tables[i]),
            required(len.equals(nodes), len, len, &field, rule),
        )
    }
}

/// A function of one number in a kernel. See [`Tracer::curve`].
#[derive(Clone, Copy, Debug)]
pub struct Curve {
    knots: Table,
    values: Table,
    fits: Var,
}

/// A function of two numbers in a kernel. See [`Tracer::surface`].
#[derive(Clone, Copy, Debug)]
pub struct Surface {
    axes: [Table; 2],
    values: Table,
    fits: Var,
}

/// Where a number lies on an axis.
struct Bracket {
    /// The knots on either side.
    ends: [Var; 2],
    /// How far it is from the first to the second.
    share: Var,
}

impl Bracket {
    #[track_caller]
    fn new(knots: Table, x: Var) -> Self {
        let last = knots.len() - 1.0;
        let low =
            trace::with(|trace| Some(trace.value(Op::Cell(knots.id_in(trace)?, trace.id(x)?))))
                .frozen();
        let high = (low + 1.0).min(last);
        let width = knots.get(high) - knots.get(low);
        // There may be one knot, or two that a single cannot tell apart.
        let inverse = width.gt(0.0).continuous().select(1.0 / width, 0.0);
        let share = (x.clamp(knots.get(0.0), knots.get(last)) - knots.get(low)) * inverse;
        Self { ends: [low, high], share }
    }

    #[track_caller]
    fn between(&self, [low, high]: [Var; 2]) -> Var {
        self.share.mul_add(high - low, low)
    }
}

/// 0, unless the tables no longer suit each other.
#[track_caller]
fn origin(fits: Var) -> Var {
    0.0 * fits
}

impl Curve {
    /// Its value at `x`.
    #[track_caller]
    pub fn at(self, x: impl Into<Var>) -> Var {
        let bracket = Bracket::new(self.knots, x.into());
        let [low, high] = bracket.ends;
        bracket.between([self.values.get(low + origin(self.fits)), self.values.get(high)])
    }
}

impl Surface {
    /// Its value at these coordinates.
    #[track_caller]
    pub fn at(self, row: impl Into<Var>, column: impl Into<Var>) -> Var {
        let point = [row.into(), column.into()];
        let (rows, columns) =
            (Bracket::new(self.axes[0], point[0]), Bracket::new(self.axes[1], point[1]));
        let (width, mut corners) = (self.axes[1].len() + origin(self.fits), [[point[0]; 2]; 2]);
        for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            corners[i][j] = self.values.get(rows.ends[i].mul_add(width, columns.ends[j]));
        }
        let [[a, b], [c, d]] = corners;
        // What all items share, such as the time, goes first: the host can then do that part.
        let varies = trace::with(|trace| {
            Some([
                trace.builder.varies(trace.id(point[0])?),
                trace.builder.varies(trace.id(point[1])?),
            ])
        });
        if varies[0] <= varies[1] {
            columns.between([rows.between([a, c]), rows.between([b, d])])
        } else {
            rows.between([columns.between([a, b]), columns.between([c, d])])
        }
    }
}
