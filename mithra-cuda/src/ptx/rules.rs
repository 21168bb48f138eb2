//! ⊕ for the reducers that follow the tree, on states of doubles.
//!
//! Each rule makes the very operations of its aggregator's `add` and `merge`.

use mithra_core::plumbing::{Float, Formula, Mask, Reducer, Spread};

use super::code::{Code, Slot};
use super::value::{F64, Value};

pub(super) type Double<'a> = Value<'a, F64>;
pub(super) type State<'a> = Vec<Double<'a>>;

/// What Φ gave for an item, and the item's offset in its block.
#[derive(Clone, Copy)]
pub(super) struct Mapped<'a, 'b> {
    pub(super) outputs: &'b [Double<'a>],
    pub(super) offset: Double<'a>,
}

/// The words of a reducer's state, which are none if it makes a list.
pub(super) fn words(reducer: &Reducer) -> usize {
    match reducer {
        Reducer::Sum(_) => 1,
        Reducer::Min(_) | Reducer::Max(_) => 2,
        Reducer::Spread(_) => 3,
        Reducer::Covariance(outputs) => outputs.len() * (outputs.len() + 5) / 2,
        Reducer::Traced(_, rules) => rules.merge.outputs.len(),
        Reducer::Histogram(..) | Reducer::Quantiles(..) | Reducer::Exact(..) => 0,
    }
}

struct Rule<'a> {
    code: &'a Code,
    reducer: &'a Reducer,
    /// The constants of a traced `lift` and `merge`.
    constants: [Vec<Slot>; 2],
}

impl<'a> Rule<'a> {
    fn formula(&self, formula: &Formula, which: usize, inputs: &[&[Double<'a>]]) -> State<'a> {
        let mut slots = inputs.concat();
        slots.extend(self.constants[which].iter().map(|&slot| self.code.read(slot)));
        slots.resize(formula.slots(), self.code.float(0.0));
        formula.run(&mut slots);
        formula.outputs.iter().map(|&slot| slots[slot]).collect()
    }

    fn first(&self, Mapped { outputs, offset }: Mapped<'a, '_>) -> State<'a> {
        let mut state = match self.reducer {
            &(Reducer::Sum(output) | Reducer::Spread(output)) => vec![outputs[output]],
            &(Reducer::Min(output) | Reducer::Max(output)) => vec![outputs[output], offset],
            Reducer::Covariance(range) => outputs[range.clone()].to_vec(),
            Reducer::Traced(range, rules) => {
                self.formula(&rules.lift, 0, &[&outputs[range.clone()]])
            }
            Reducer::Histogram(..) | Reducer::Quantiles(..) | Reducer::Exact(..) => Vec::new(),
        };
        state.resize(words(self.reducer), self.code.float(0.0));
        state
    }

    fn pair(&self, a: Mapped<'a, '_>, b: Mapped<'a, '_>) -> State<'a> {
        match *self.reducer {
            Reducer::Spread(output) => {
                fields(Spread::of_pair(a.outputs[output], b.outputs[output]))
            }
            _ => self.join(
                &self.first(a),
                &self.first(b),
                self.code.float(0.5),
                self.code.float(1.0),
            ),
        }
    }

    /// Joins the state of `count` items with that of the following ones, which have `share` of all.
    fn join(
        &self,
        left: &[Double<'a>],
        right: &[Double<'a>],
        share: Double<'a>,
        count: Double<'a>,
    ) -> State<'a> {
        let keeping = |no_better: Value<'a, _>| {
            let keeps = Mask::or(no_better, left[0].equal(left[0]).not());
            left.iter().zip(right).map(|(&left, &right)| keeps.pick(left, right)).collect()
        };
        match self.reducer {
            Reducer::Sum(_) => vec![left[0] + right[0]],
            Reducer::Spread(_) => fields(spread(left).join_weighted(spread(right), share, count)),
            Reducer::Min(_) => keeping(left[0].at_most(right[0])),
            Reducer::Max(_) => keeping(right[0].at_most(left[0])),
            Reducer::Covariance(range) => covariance(range.len(), left, right, share, count),
            Reducer::Traced(_, rules) => self.formula(&rules.merge, 1, &[left, right]),
            Reducer::Histogram(..) | Reducer::Quantiles(..) | Reducer::Exact(..) => Vec::new(),
        }
    }
}

fn fields(spread: Spread<Double<'_>>) -> State<'_> {
    vec![spread.origin, spread.offset, spread.squares]
}

fn spread<'a>(state: &[Double<'a>]) -> Spread<Double<'a>> {
    Spread { origin: state[0], offset: state[1], squares: state[2] }
}

fn covariance<'a>(
    len: usize,
    left: &[Double<'a>],
    right: &[Double<'a>],
    share: Double<'a>,
    count: Double<'a>,
) -> State<'a> {
    let gap = |i: usize| (right[i] - left[i]) + (right[len + i] - left[len + i]);
    let (gaps, mut state) = (Vec::from_iter((0..len).map(gap)), left.to_vec());
    let mut products = 2 * len..;
    for i in 0..len {
        let step = gaps[i] * share;
        state[len + i] = left[len + i] + step;
        let weight = step * count;
        for (&gap, at) in gaps[..=i].iter().zip(&mut products) {
            state[at] = (left[at] + right[at]) + weight * gap;
        }
    }
    state
}

/// All of a job's rules, on their states laid end to end.
pub(super) struct Rules<'a>(Vec<Rule<'a>>);

impl<'a> Rules<'a> {
    pub(super) fn new(code: &'a Code, reducers: &'a [Reducer]) -> Self {
        let slots =
            |formula: &Formula| formula.constants.iter().map(|x| code.slot(x.to_bits())).collect();
        let rule = |reducer: &'a Reducer| {
            let constants = match reducer {
                Reducer::Traced(_, rules) => [&rules.lift, &rules.merge].map(slots),
                _ => Default::default(),
            };
            Rule { code, reducer, constants }
        };
        Self(reducers.iter().map(rule).collect())
    }

    pub(super) fn first(&self, item: Mapped<'a, '_>) -> State<'a> {
        self.0.iter().flat_map(|rule| rule.first(item)).collect()
    }

    pub(super) fn pair(&self, a: Mapped<'a, '_>, b: Mapped<'a, '_>) -> State<'a> {
        self.0.iter().flat_map(|rule| rule.pair(a, b)).collect()
    }

    /// Joins the state of `count` items with that of one more.
    pub(super) fn append(
        &self,
        left: &[Double<'a>],
        right: &[Double<'a>],
        count: Double<'a>,
    ) -> State<'a> {
        let one = count.constant(1.0);
        self.join(left, right, one / (count + one), count)
    }

    /// Joins two states of `count` items each.
    pub(super) fn halves(
        &self,
        left: &[Double<'a>],
        right: &[Double<'a>],
        count: Double<'a>,
    ) -> State<'a> {
        self.join(left, right, count.constant(0.5), count)
    }

    fn join(
        &self,
        left: &[Double<'a>],
        right: &[Double<'a>],
        share: Double<'a>,
        count: Double<'a>,
    ) -> State<'a> {
        let mut state = Vec::new();
        for rule in &self.0 {
            let own = state.len()..state.len() + words(rule.reducer);
            state.extend(rule.join(&left[own.clone()], &right[own], share, count));
        }
        state
    }
}
