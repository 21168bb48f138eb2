//! The reducers that follow the tree, on states of doubles.

use mithra_core::plumbing::{Float, Formula, Reducer, Spread};

use super::emitter::{Emitter, Slot};
use super::value::{F64, Value};

pub(super) type Double<'a> = Value<'a, F64>;
pub(super) type State<'a> = Vec<Double<'a>>;

/// What the kernel gave for an item, and the item's offset in its block.
#[derive(Clone, Copy)]
pub(super) struct Mapped<'a, 'b> {
    pub(super) outputs: &'b [Double<'a>],
    pub(super) offset: Double<'a>,
}

struct Rule<'a> {
    code: &'a Emitter,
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
        let (outputs, mut state) =
            (&outputs[self.reducer.outputs()], vec![offset; self.reducer.words()]);
        match self.reducer {
            Reducer::Traced(_, formulas) => return self.formula(&formulas.lift, 0, &[outputs]),
            _ if state.is_empty() => {}
            reducer => reducer.start(outputs, offset, &mut state),
        }
        state
    }

    fn pair(&self, a: Mapped<'a, '_>, b: Mapped<'a, '_>) -> State<'a> {
        match *self.reducer {
            Reducer::Spread(output) => {
                Spread::of_pair(a.outputs[output], b.outputs[output]).fields().into()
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
        if let Reducer::Traced(_, formulas) = self.reducer {
            return self.formula(&formulas.merge, 1, &[left, right]);
        }
        let mut state = left.to_vec();
        self.reducer.join(&mut state, &mut right.to_vec(), share, count);
        state
    }
}

/// All of a job's rules, on their states laid end to end.
pub(super) struct Rules<'a>(Vec<Rule<'a>>);

impl<'a> Rules<'a> {
    pub(super) fn new(code: &'a Emitter, reducers: &'a [Reducer]) -> Self {
        let slots =
            |formula: &Formula| formula.constants.iter().map(|x| code.slot(x.to_bits())).collect();
        let rule = |reducer: &'a Reducer| {
            let constants = match reducer {
                Reducer::Traced(_, formulas) => [&formulas.lift, &formulas.merge].map(slots),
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
        let share = one / (count + one);
        self.each(left, right, |rule, left, right| rule.join(left, right, share, count))
    }

    /// Joins two states of `count` items each, which is a power of two.
    pub(super) fn halves(
        &self,
        left: &[Double<'a>],
        right: &[Double<'a>],
        count: Double<'a>,
    ) -> State<'a> {
        self.each(left, right, |rule, left, right| match *rule.reducer {
            Reducer::Spread(_) => {
                let [left, right] =
                    [left, right].map(|side| Spread::from_fields([side[0], side[1], side[2]]));
                left.join_halves_fused(right, count).fields().into()
            }
            _ => rule.join(left, right, count.constant(0.5), count),
        })
    }

    /// What `join` makes of each rule's part of two states.
    fn each(
        &self,
        left: &[Double<'a>],
        right: &[Double<'a>],
        join: impl Fn(&Rule<'a>, &[Double<'a>], &[Double<'a>]) -> State<'a>,
    ) -> State<'a> {
        let mut state = Vec::new();
        for rule in &self.0 {
            let own = state.len()..state.len() + rule.reducer.words();
            state.extend(join(rule, &left[own.clone()], &right[own]));
        }
        state
    }
}
