//! Builds a finished program into another, with *variants* that run beside it in the same loops.
//!
//! A variant is a copy with other inputs, or a derivative. It has a value of its own only where it
//! depends on what differs, so all else is computed once.
//!
//! Format version 1 hashed statements in the order in which they are made here, so its checkpoints
//! resume only while that order stays.

use foldhash::HashMap;

use super::Callee;
use super::import::Import;
use crate::error::Error;
use crate::program::builder::{Builder, MAX_ARRAY_ENTRIES};
use crate::program::flow::Marks;
use crate::program::ir::{
    Addition, ArrayId, Binary, Id, Ir, Loop, Node, Op, Statement, Store, Varies,
};
use crate::random::site::Distribution;

/// A draw of the program that is inlined.
#[derive(Clone, Copy)]
pub(crate) struct Drawn {
    pub(crate) value: Id,
    pub(crate) distribution: Distribution,
    /// How many draws the path has made before it.
    pub(crate) dimension: Id,
}

/// What the variants are.
pub(super) trait Variants {
    /// Whether their values may be indices: a copy's are, and a derivative's are not.
    const INDEXES: bool;
    /// What one is called in a message.
    const NAME: &'static str;

    /// A variant's value where it has none of its own.
    fn absent(builder: &mut Builder, base: Id) -> Id;

    /// A variant's value for a parameter, or for a function of its operands.
    fn value(&mut self, builder: &mut Builder, variant: usize, step: &Step<'_>) -> Option<Id>;

    /// Whether each adds to the tallies, as the program itself does.
    fn tally(&self) -> bool {
        false
    }

    /// What stands for a draw: first in the program itself, then in each variant.
    fn draw(&mut self, _: &mut Builder, draw: Drawn) -> Vec<Id> {
        vec![draw.value]
    }
}

/// One operation, as a variant sees it.
pub(super) struct Step<'a> {
    /// Its operands are ids of the old program, which index `base` and `own`.
    pub(super) op: Op,
    pub(super) checked: bool,
    pub(super) result: Id,
    base: &'a [Option<Id>],
    own: &'a HashMap<Id, Id>,
}

impl Step<'_> {
    pub(super) fn base(&self, id: Id) -> Id {
        self.base[id].expect("operands come before their users")
    }

    pub(super) fn own(&self, id: Id) -> Option<Id> {
        self.own.get(&id).copied()
    }
}

/// What the program itself, or a variant, has become so far.
struct Version {
    /// Where it has a value or an array of its own.
    active: Marks,
    /// A variant's values. They are few beside the program's, where there are thousands of variants.
    values: HashMap<Id, Id>,
    arrays: HashMap<ArrayId, ArrayId>,
    /// Whether it is still in a loop that goes on for the sake of others.
    present: Option<Id>,
}

struct Inliner<'a, V> {
    builder: &'a mut Builder,
    program: &'a Ir,
    import: Import<'a>,
    variants: V,
    /// By old id: the program's own values.
    base: Vec<Option<Id>>,
    versions: Vec<Version>,
}

/// The outputs of the program and then of each variant, given where each is `active`.
pub(super) fn inline<V: Variants>(
    builder: &mut Builder,
    callee @ (program, _): Callee<'_>,
    active: Vec<Marks>,
    variants: V,
) -> Vec<Vec<Id>> {
    let import = Import::new(builder, callee);
    let copies = |array: ArrayId| 1 + active.iter().filter(|active| active[array]).count();
    let entries: usize =
        program.live_arrays().into_iter().map(|array| copies(array) * program.arrays[array]).sum();
    if entries > MAX_ARRAY_ENTRIES {
        let rule = format!(
            "it must be at most {MAX_ARRAY_ENTRIES}: each {} has its own copy of the arrays that it \
             changes, so take fewer at a time",
            V::NAME
        );
        builder.fail(Error::invalid("the number of array entries", entries, rule));
    }
    let versions = [Marks::new(program, true)].into_iter().chain(active).map(|active| Version {
        active,
        values: HashMap::default(),
        arrays: HashMap::default(),
        present: None,
    });
    let (base, versions) = (vec![None; program.nodes.len()], versions.collect());
    let mut inliner = Inliner { builder, program, import, variants, base, versions };
    for (id, _) in program.values().filter(|(_, node)| node.varies == Varies::Never) {
        inliner.define(id);
    }
    let zero = inliner.builder.literal(0.0);
    inliner.block(&program.body, zero);
    (0..inliner.versions.len())
        .map(|version| program.outputs.iter().map(|&id| inliner.get(version, id)).collect())
        .collect()
}

impl<V: Variants> Inliner<'_, V> {
    fn base(&self, id: Id) -> Id {
        self.base[id].expect("operands come before their users")
    }

    fn get(&mut self, version: usize, id: Id) -> Id {
        let (base, own) = (self.base(id), self.versions[version].values.get(&id).copied());
        if version == 0 { base } else { own.unwrap_or_else(|| V::absent(self.builder, base)) }
    }

    fn set(&mut self, version: usize, id: Id, value: Id) {
        match version {
            0 => self.base[id] = Some(value),
            _ => _ = self.versions[version].values.insert(id, value),
        }
    }

    /// The index that a version uses in an array.
    fn index(&mut self, version: usize, id: Id) -> Id {
        self.get(if V::INDEXES { version } else { 0 }, id)
    }

    fn active(&self, id: Id) -> Vec<usize> {
        (0..self.versions.len()).filter(|&version| self.versions[version].active[id]).collect()
    }

    /// `a` and a count, under `op`.
    fn with_count(&mut self, op: Binary, a: Id, count: u64) -> Id {
        let count = self.builder.literal(count as f64);
        self.builder.value(Op::Binary(op, [a, count]))
    }

    /// `value` where a version is present, and `absent` elsewhere.
    fn if_present(
        &mut self,
        version: usize,
        value: Id,
        absent: impl FnOnce(&mut Builder) -> Id,
    ) -> Id {
        let Some(present) = self.versions[version].present else { return value };
        let absent = absent(self.builder);
        self.builder.select(present, value, absent)
    }

    /// Whether a version is present, and its condition holds.
    fn holds(&mut self, version: usize, condition: Id) -> Id {
        let (own, present) = (self.get(version, condition), self.versions[version].present);
        present.map_or(own, |present| self.builder.value(Op::Binary(Binary::And, [present, own])))
    }

    fn any(&mut self, conditions: &[Id]) -> Option<Id> {
        conditions.iter().copied().reduce(|a, b| self.builder.value(Op::Binary(Binary::Or, [a, b])))
    }

    /// `first` is the dimension of the first draw.
    fn block(&mut self, statements: &[Statement], first: Id) {
        let (program, mut drawn) = (self.program, 0);
        for statement in statements {
            match statement {
                &Statement::Let(id) => match program.nodes[id].op {
                    Op::Draw(site) if site.distribution != Distribution::Word => {
                        self.builder.origin = program.nodes[id].origin;
                        let dimension = self.with_count(Binary::Add, first, drawn);
                        self.draw(id, site.distribution, dimension);
                    }
                    _ => self.define(id),
                },
                &Statement::Clear(array) => {
                    for version in self.versions.iter_mut().filter(|version| version.active[array])
                    {
                        version.arrays.insert(array, self.builder.array(program.arrays[array]));
                    }
                }
                Statement::Store(store) => self.store(store),
                Statement::Add(addition) => self.add(addition),
                Statement::Repeat(inner) => {
                    self.builder.origin = program.nodes[inner.step].origin;
                    let dimension = self.with_count(Binary::Add, first, drawn);
                    self.repeat(inner, dimension);
                }
            }
            drawn = program.draws(std::slice::from_ref(statement)).saturating_add(drawn);
        }
    }

    fn draw(&mut self, id: Id, distribution: Distribution, dimension: Id) {
        let op = self.import.op(self.builder, self.program.nodes[id].op);
        let draw = Drawn { value: self.builder.value(op), distribution, dimension };
        for (version, value) in self.variants.draw(self.builder, draw).into_iter().enumerate() {
            self.set(version, id, value);
        }
    }

    fn define(&mut self, id: Id) {
        let Node { op, checked, origin, .. } = self.program.nodes[id];
        self.builder.origin = origin;
        let op = match op {
            Op::Load(array, index) => return self.load(id, array, index, checked),
            _ => self.import.op(self.builder, op),
        };
        let result = self.builder.copy(op.with_operands(|id| self.base(id)), checked);
        self.base[id] = Some(result);
        // The copies share a random integer.
        let variants =
            self.versions[1..].iter_mut().enumerate().filter(|_| !matches!(op, Op::Draw(_)));
        for (variant, version) in variants.filter(|(_, version)| version.active[id]) {
            let step = Step { op, checked, result, base: &self.base, own: &version.values };
            let own = self.variants.value(self.builder, variant, &step);
            version.values.extend(own.map(|own| (id, own)));
        }
    }

    fn load(&mut self, id: Id, array: ArrayId, index: Id, checked: bool) {
        for version in self.active(id) {
            // A copy may read the program's own array at an index of its own.
            let shared = self.versions[0].arrays.get(&array).filter(|_| V::INDEXES);
            if let Some(&array) = self.versions[version].arrays.get(&array).or(shared) {
                let op = Op::Load(array, self.index(version, index));
                let value = self.builder.read(op, checked);
                self.set(version, id, value);
            }
        }
    }

    fn store(&mut self, store: &Store) {
        self.builder.origin = store.origin;
        for version in 0..self.versions.len() {
            let Some(&array) = self.versions[version].arrays.get(&store.array) else { continue };
            let (index, value) = (self.index(version, store.index), self.get(version, store.value));
            let index = self.if_present(version, index, |builder| builder.literal(0.0));
            let value =
                self.if_present(version, value, |builder| builder.value(Op::Load(array, index)));
            self.builder.store(array, index, value, store.checked);
        }
    }

    fn add(&mut self, &Addition { tally, bin, weight, origin }: &Addition) {
        self.builder.origin = origin;
        for version in 0..if self.variants.tally() { self.versions.len() } else { 1 } {
            let (bin, weight) = (self.get(version, bin), self.get(version, weight));
            let weight = self.if_present(version, weight, |builder| builder.literal(0.0));
            self.builder.add(self.import.tallies[tally], bin, weight);
        }
    }

    /// Copies may leave a loop at different steps. It then runs until the last has, and carries for
    /// each whether it is still present.
    fn repeat(&mut self, inner: &Loop, first: Id) {
        let state = Vec::from_iter(inner.carried.iter().flat_map(|part| {
            self.active(part.current).into_iter().map(move |version| (version, part))
        }));
        let mut initial = Vec::from_iter(state.iter().map(|&(v, part)| self.get(v, part.initial)));
        let leavers = inner.exit.map_or(Vec::new(), |_| self.active(inner.step));
        let each = |this: &mut Self, condition: Option<Id>| {
            Vec::from_iter(
                leavers.iter().filter_map(|&version| Some(this.holds(version, condition?))),
            )
        };
        let enters = each(self, inner.exit.map(|exit| exit.enter));
        let exit =
            inner.exit.zip(self.any(&enters)).map(|(exit, enter)| self.import.exit(exit, enter));
        let apart = leavers.len() > 1;
        initial.extend(enters.iter().filter(|_| apart));

        let (step, current) = self.builder.begin_loop(inner.steps, exit, &initial);
        self.base[inner.step] = Some(step);
        state
            .iter()
            .zip(&current)
            .for_each(|(&(version, part), &value)| self.set(version, part.current, value));
        let outside = Vec::from_iter(self.versions.iter().map(|version| version.present));
        if exit.is_some() {
            let present = Vec::from_iter(
                current[state.len()..].iter().map(|&number| self.builder.condition(number)),
            );
            self.versions.iter_mut().for_each(|version| version.present = present.first().copied());
            leavers
                .iter()
                .zip(present)
                .for_each(|(&version, present)| self.versions[version].present = Some(present));
        }
        let before = self.with_count(Binary::Mul, step, self.program.draws(&inner.body));
        let first = self.builder.value(Op::Binary(Binary::Add, [first, before]));
        self.block(&inner.body, first);

        let mut next =
            Vec::from_iter(state.iter().zip(&current).map(|(&(version, part), &current)| {
                let next = self.get(version, part.next);
                if apart { self.if_present(version, next, |_| current) } else { next }
            }));
        let agains = each(self, inner.exit.and_then(|exit| exit.again));
        next.extend(if agains.is_empty() { &enters } else { &agains }.iter().filter(|_| apart));
        let again = self.any(&agains);
        for (&(version, part), value) in state.iter().zip(self.builder.end_loop(&next, again)) {
            self.set(version, part.last, value);
        }
        self.versions
            .iter_mut()
            .zip(outside)
            .for_each(|(version, present)| version.present = present);
    }
}
