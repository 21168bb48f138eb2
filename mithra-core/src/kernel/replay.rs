//! Traces a finished program again, with *companions* that run beside it in the same loops.
//!
//! A companion is a copy with other inputs, or a derivative. It has a value of its own only where
//! it depends on what differs, so all else is computed once.

use super::access::{self, Array, MAX_ARRAY_ENTRIES};
use super::tracer::Tracer;
use super::var::Var;
use super::{Kernel, trace};
use crate::error::Error;
use crate::program::ir::{Id, Loop, Node, Op, Statement, Varies};
use crate::random::site::{Distribution, Sharing, Site};

/// A random draw in a kernel that is being [called](Tracer::call_with_draws).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Draw {
    /// What the kernel would have drawn.
    pub value: Var,
    /// Whether it is a normal, and not a uniform.
    pub is_normal: bool,
    /// How many draws the path has made before it.
    pub dimension: Var,
}

/// What companions are.
pub(super) trait Companions {
    /// Whether a companion's values may be indices: a copy's are, and a derivative's are not.
    const INDEXES: bool;
    /// What one is called in a message.
    const NAME: &'static str;

    /// A companion's value where it has none of its own.
    fn absent(base: Var) -> Var;

    /// A companion's value for `op`, a parameter or a function of its operands.
    fn value(&mut self, companion: usize, step: &Step<'_>) -> Option<Var>;

    /// What stands for a draw: first in the program itself, then in each companion.
    fn draw(&mut self, draw: Draw) -> Vec<Var> {
        vec![draw.value]
    }
}

/// Gives the new value for an id of the old program.
type Operands<'a> = &'a dyn Fn(Id) -> Var;

/// One operation, as a companion sees it.
pub(super) struct Step<'a> {
    /// With the ids of the old program.
    pub(super) op: Op,
    pub(super) result: Var,
    /// By old id.
    pub(super) base: &'a [Option<Var>],
    pub(super) own: &'a [Option<Var>],
    /// Traces the operation on other operands.
    pub(super) again: &'a dyn Fn(Operands<'_>) -> Var,
}

impl Step<'_> {
    pub(super) fn base(&self, id: Id) -> Var {
        self.base[id].expect("operands come before their users")
    }
}

/// The program itself, or a companion.
struct Lane {
    /// By id, then by array: whether it has a value of its own.
    active: Vec<bool>,
    values: Vec<Option<Var>>,
    arrays: Vec<Option<Array>>,
}

struct Replay<'a, V, C> {
    k: &'a Tracer,
    kernel: &'a Kernel<V>,
    companions: C,
    lanes: Vec<Lane>,
    /// The sites that the current trace had before.
    sites: [[u32; 2]; 2],
}

/// The outputs of the program and then of each companion, given where each is `active`.
pub(super) fn replay<V, C: Companions>(
    k: &Tracer,
    kernel: &Kernel<V>,
    active: Vec<Vec<bool>>,
    companions: C,
) -> Vec<Vec<Var>> {
    let program = &kernel.program;
    let sites = trace::with(|trace| {
        let before = trace.program.sites;
        let all = trace.program.sites.as_flattened_mut();
        all.iter_mut().zip(program.sites.as_flattened()).for_each(|(sites, more)| *sites += more);
        if all.iter().any(|&sites| sites > Site::LIMIT) {
            trace.refuse(Error::invalid(
                "the number of draws",
                "over 2^24",
                "draw inside `repeat`",
            ));
        }
        if trace.blocks.len() > 1 && program.sites[Sharing::Paths as usize] != [0, 0] {
            let rule = "a kernel that draws outside any loop must be called outside any";
            trace.refuse(Error::invalid("a call", "inside `repeat`", rule));
        }
        Some(before)
    });
    let (ids, arrays) = (program.nodes.len(), program.arrays.len());
    let copies = |array: usize| 1 + active.iter().filter(|active| active[ids + array]).count();
    let entries: usize = (0..arrays).map(|array| copies(array) * program.arrays[array]).sum();
    if entries > MAX_ARRAY_ENTRIES {
        let rule = format!(
            "it must be at most {MAX_ARRAY_ENTRIES}: each {} has its own copy of the arrays that it \
             changes, so take fewer at a time",
            C::NAME
        );
        k.fail(Error::invalid("the number of array entries", entries, rule));
    }
    let lanes = [vec![true; ids + arrays]].into_iter().chain(active);
    let lanes =
        lanes.map(|active| Lane { active, values: vec![None; ids], arrays: vec![None; arrays] });
    let mut replay = Replay { k, kernel, companions, lanes: lanes.collect(), sites };

    (0..ids)
        .filter(|&id| program.nodes[id].varies == Varies::Never)
        .for_each(|id| replay.define(id));
    replay.block(&program.body, Var::from(0.0));
    let outputs = |lane| program.outputs.iter().map(|&id| replay.get(lane, id)).collect();
    (0..replay.lanes.len()).map(outputs).collect()
}

/// The draws that one run of these statements makes.
pub(super) fn draws<V>(kernel: &Kernel<V>, statements: &[Statement]) -> u64 {
    let count = |statement: &Statement| match statement {
        &Statement::Let(id) => matches!(kernel.program.nodes[id].op, Op::Draw(_)).into(),
        Statement::Repeat(inner) => draws(kernel, &inner.body).saturating_mul(inner.steps.into()),
        _ => 0,
    };
    statements.iter().map(count).fold(0, u64::saturating_add)
}

impl<V, C: Companions> Replay<'_, V, C> {
    fn base(&self, id: Id) -> Var {
        self.lanes[0].values[id].expect("operands come before their users")
    }

    fn get(&self, lane: usize, id: Id) -> Var {
        self.lanes[lane].values[id].unwrap_or_else(|| C::absent(self.base(id)))
    }

    /// The index that a lane uses in an array.
    fn index(&self, lane: usize, id: Id) -> Var {
        self.lanes[lane].values[id].filter(|_| C::INDEXES).unwrap_or_else(|| self.base(id))
    }

    fn active(&self, id: Id) -> Vec<usize> {
        (0..self.lanes.len()).filter(|&lane| self.lanes[lane].active[id]).collect()
    }

    /// `first` is the dimension of the first draw.
    fn block(&mut self, statements: &[Statement], first: Var) {
        let (program, mut drawn) = (&self.kernel.program, 0);
        for statement in statements {
            let dimension = || first + drawn as f64;
            match *statement {
                Statement::Let(id) => match program.nodes[id].op {
                    Op::Draw(site) => self.draw(id, site, dimension()),
                    _ => self.define(id),
                },
                Statement::Clear(array) => {
                    for lane in self.active(program.nodes.len() + array) {
                        self.lanes[lane].arrays[array] = Some(self.k.array(program.arrays[array]));
                    }
                }
                Statement::Store { array, index, value, checked } => {
                    for (lane, Lane { arrays, .. }) in self.lanes.iter().enumerate() {
                        arrays[array].inspect(|array| {
                            array
                                .checked(checked)
                                .set(self.index(lane, index), self.get(lane, value))
                        });
                    }
                }
                Statement::Repeat(ref inner) => self.repeat(inner, dimension()),
            }
            drawn = draws(self.kernel, std::slice::from_ref(statement)).saturating_add(drawn);
        }
    }

    fn draw(&mut self, id: Id, site: Site, dimension: Var) {
        let number = site.number + self.sites[site.sharing as usize][site.distribution as usize];
        let value = trace::with(|trace| {
            Some(trace.pinned(Op::Draw(Site { number, ..site }), Varies::ByItem))
        });
        let values = self.companions.draw(Draw {
            value,
            is_normal: site.distribution == Distribution::Normal,
            dimension,
        });
        self.lanes.iter_mut().zip(values).for_each(|(lane, value)| lane.values[id] = Some(value));
    }

    fn define(&mut self, id: Id) {
        let (k, kernel) = (self.k, self.kernel);
        let node @ Node { op, checked, .. } = kernel.program.nodes[id];
        if let Op::Load(array, index) = op {
            for lane in self.active(id) {
                // A copy may read the program's own array at an index of its own.
                let shared = self.lanes[0].arrays[array].filter(|_| C::INDEXES);
                let array = self.lanes[lane].arrays[array].or(shared);
                self.lanes[lane].values[id] =
                    array.map(|array| array.checked(checked).get(self.index(lane, index)));
            }
            return;
        }
        let again = |get: Operands<'_>| retrace(k, kernel, node, get);
        let result = again(&|id| self.base(id));
        let [base, rest @ ..] = &mut self.lanes[..] else { return };
        base.values[id] = Some(result);
        for (companion, lane) in rest.iter_mut().enumerate().filter(|(_, lane)| lane.active[id]) {
            let step = Step { op, result, base: &base.values, own: &lane.values, again: &again };
            lane.values[id] = self.companions.value(companion, &step);
        }
    }

    fn repeat(&mut self, inner: &Loop, first: Var) {
        let lanes = |carried: &crate::program::ir::Carried| self.active(carried.current);
        let state: Vec<_> = inner
            .carried
            .iter()
            .flat_map(|&c| lanes(&c).into_iter().map(move |lane| (lane, c)))
            .collect();
        let initial: Vec<Var> = state.iter().map(|&(lane, c)| self.get(lane, c.initial)).collect();
        let last = self.k.repeat(inner.steps, initial, |current, step| {
            self.lanes[0].values[inner.step] = Some(step);
            state
                .iter()
                .zip(current)
                .for_each(|(&(lane, c), value)| self.lanes[lane].values[c.current] = Some(value));
            self.block(&inner.body, first + step * draws(self.kernel, &inner.body) as f64);
            state.iter().map(|&(lane, c)| self.get(lane, c.next)).collect()
        });
        state
            .iter()
            .zip(last)
            .for_each(|(&(lane, c), value)| self.lanes[lane].values[c.last] = Some(value));
    }
}

/// Traces an operation of `kernel` that depends on its operands alone.
fn retrace<V>(k: &Tracer, kernel: &Kernel<V>, node: Node, get: Operands<'_>) -> Var {
    let (Node { op, checked, .. }, Kernel { parameters, program, .. }) = (node, kernel);
    let (numbers, tables) = (&parameters.numbers, &parameters.tables);
    match op {
        Op::Literal(bits) => Var::from(f64::from_bits(bits)),
        Op::Param(number) => k.param(numbers.name(number), numbers.values[number]),
        Op::Index if checked => k.index(),
        Op::Index => k.rounded_index(),
        Op::Column(column) => k.column(column),
        Op::Table(number, index) => {
            access::table(tables.name(number), tables.values[number].clone())
                .checked(checked)
                .get(get(index))
        }
        Op::Point(number, dimension) => {
            k.point(&program.nets[number].0, program.nets[number].1, get(dimension))
        }
        Op::Unary(op, a) => super::var::unary(op, get(a)),
        Op::Binary(op, [a, b]) => super::var::binary(op, get(a), get(b)),
        Op::Ternary(op, [a, b, c]) => super::var::ternary(op, get(a), get(b), get(c)),
        Op::Draw(_) | Op::Load(..) | Op::Looped => unreachable!("{op:?} depends on where it is"),
    }
}
