//! The least and the greatest that each value can be, which shows most indices to be in range.

use super::Precision;
use super::ir::{Binary, Op, Statement, Ternary, Unary, Varies, walk};
use super::launch::Bound;
use crate::random::site::{Distribution, Scalar};

/// Two finite ends. A value that has none may be anything, NaN included.
pub(super) type Span = Option<[f64; 2]>;

/// By id: the span of each value as it is at run time, in the kernel's precision.
pub(super) fn spans(kernel: &Bound) -> Vec<Span> {
    match kernel.precision {
        Precision::F64 => spans_in::<f64>(kernel, [1.0 - 0.5_f64.powi(33), 1.0_f64.next_down()]),
        Precision::F32 => spans_in::<f32>(kernel, [1.0_f32.next_down().into(); 2]),
    }
}

fn hull(values: impl IntoIterator<Item = f64>) -> Span {
    values.into_iter().try_fold([f64::MAX, f64::MIN], |[least, most], x| {
        x.is_finite().then(|| [least.min(x), most.max(x)])
    })
}

/// Given the greatest uniform and the greatest coordinate of a point.
fn spans_in<F: Scalar>(kernel: &Bound, [uniform, point]: [f64; 2]) -> Vec<Span> {
    use {Binary::*, Ternary::*, Unary::*};
    let (nodes, rounded) = (&kernel.program.nodes, |x: f64| F::default().constant(x));
    let whole = |table: &[f64]| hull(table.iter().map(|&x| rounded(x).into()));
    let tables = Vec::from_iter(kernel.tables.iter().map(|table| whole(table)));
    let mut spans = vec![None; nodes.len()];
    walk(&kernel.program.body, &mut |statement| {
        if let Statement::Repeat(inner) = statement {
            spans[inner.step] = Some([0.0, inner.steps.saturating_sub(1).into()]);
        }
    });
    for (id, node) in kernel.program.values() {
        // Rounding keeps the order, so what rises or falls with each operand is extreme at a corner.
        let corners = |apply: &dyn Fn([F; 3]) -> F| {
            let mut ends = [[0.0; 2]; 3];
            for (ends, &operand) in ends.iter_mut().zip(node.op.operands()) {
                *ends = spans[operand]?;
            }
            let corner = |bits: usize| [0, 1, 2].map(|i| rounded(ends[i][bits >> i & 1]));
            hull((0..1 << node.op.operands().len()).map(|bits| apply(corner(bits)).into()))
        };
        spans[id] = match node.op {
            _ if node.varies == Varies::Never => whole(&[kernel.constants[id]]),
            Op::Step => spans[id],
            Op::Draw(site) => match site.distribution {
                Distribution::Uniform => Some([0.0, uniform]),
                Distribution::Normal => Some([-7.6, 7.6]),
                Distribution::Word => None,
            },
            Op::Require(_, [.., value]) => spans[value],
            Op::Point(..) => Some([0.0, point]),
            Op::Table(table, _) => tables[table],
            Op::Binary(op @ (Less | AtMost), _) => {
                corners(&|[a, b, _]| op.apply(a, b)).or(Some([0.0, 1.0]))
            }
            Op::Binary(Equal, _) => Some([0.0, 1.0]),
            Op::Binary(Div, [_, by]) if spans[by].is_none_or(|[a, b]| a * b <= 0.0) => None,
            Op::Binary(op @ (Add | Sub | Mul | Div | Max | Min | And | Or), _) => {
                corners(&|[a, b, _]| op.apply(a, b))
            }
            Op::Ternary(Select, [_, yes, no]) => {
                spans[yes].zip(spans[no]).and_then(|(yes, no)| hull(yes.into_iter().chain(no)))
            }
            Op::Ternary(op @ (MulAdd | MulSub | NegMulAdd), _) => {
                corners(&|[a, b, c]| op.apply(a, b, c))
            }
            Op::Unary(op @ (Neg | Sqrt | Floor | Frozen | Not), _) => {
                corners(&|[a, ..]| op.apply(a))
            }
            // To know nothing is always safe: the index is then checked when it is run.
            _ => None,
        };
    }
    spans
}
