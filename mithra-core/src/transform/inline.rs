//! Builds a finished program into another, with *variants* that run beside it in the same loops.
//!
//! A variant is a copy with other inputs, or a derivative. It has a value of its own only where it
//! depends on what differs, so all else is computed once.
//!
//! Format version 1 hashed statements in the order in which they are made here, so its checkpoints
//! resume only while that order stays.

use super::Callee;
use crate::error::Error;
use crate::program::builder::{Builder, MAX_ARRAY_ENTRIES};
use crate::program::flow::Marks;
use crate::program::ir::{
    ArrayId, Binary, Id, Ir, Loop, NetId, Node, Op, ParamId, Statement, TableId, Varies,
};
use crate::program::parameters::Parameters;
use crate::random::site::{Distribution, Sharing, Site};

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
    pub(super) own: &'a [Option<Id>],
}

impl Step<'_> {
    pub(super) fn base(&self, id: Id) -> Id {
        self.base[id].expect("operands come before their users")
    }
}

/// What the program itself, or a variant, has become so far.
struct Version {
    /// Where it has a value or an array of its own.
    active: Marks,
    values: Vec<Option<Id>>,
    arrays: Vec<Option<ArrayId>>,
}

struct Inliner<'a, V> {
    builder: &'a mut Builder,
    program: &'a Ir,
    parameters: &'a Parameters,
    variants: V,
    versions: Vec<Version>,
    /// By old id: the new. Tables and nets are taken over when they are first read.
    params: Vec<ParamId>,
    tables: Vec<Option<TableId>>,
    nets: Vec<Option<NetId>>,
    /// By sharing and distribution: the sites that came before the program's.
    sites: [[u32; 2]; 2],
}

/// The outputs of the program and then of each variant, given where each is `active`.
pub(super) fn inline<V: Variants>(
    builder: &mut Builder,
    (program, parameters): Callee<'_>,
    active: Vec<Marks>,
    variants: V,
) -> Vec<Vec<Id>> {
    let sites = Sharing::ALL.map(|sharing| {
        let counts = program.sites[sharing as usize];
        Distribution::ALL.map(|of| builder.reserve_sites(sharing, of, counts[of as usize]))
    });
    if builder.is_in_loop() && program.sites[Sharing::Paths as usize] != [0, 0] {
        let rule = "a kernel that draws outside any loop must be called outside any";
        builder.refuse(Error::invalid("a call", "inside `repeat`", rule));
    }
    let copies = |array| 1 + active.iter().filter(|active| active[ArrayId::new(array)]).count();
    let entries: usize = program.arrays.iter().enumerate().map(|(i, len)| copies(i) * len).sum();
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
        values: vec![None; program.nodes.len()],
        arrays: vec![None; program.arrays.len()],
    });
    let mut inliner = Inliner {
        params: builder.params(parameters),
        tables: vec![None; parameters.tables.values.len()],
        nets: vec![None; program.nets.len()],
        versions: versions.collect(),
        builder,
        program,
        parameters,
        variants,
        sites,
    };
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
        self.versions[0].values[id].expect("operands come before their users")
    }

    fn get(&mut self, version: usize, id: Id) -> Id {
        let base = self.base(id);
        self.versions[version].values[id].unwrap_or_else(|| V::absent(self.builder, base))
    }

    /// The index that a version uses in an array.
    fn index(&self, version: usize, id: Id) -> Id {
        self.versions[version].values[id].filter(|_| V::INDEXES).unwrap_or_else(|| self.base(id))
    }

    fn active(&self, id: Id) -> Vec<usize> {
        (0..self.versions.len()).filter(|&version| self.versions[version].active[id]).collect()
    }

    /// `a` and a count, under `op`.
    fn with_count(&mut self, op: Binary, a: Id, count: u64) -> Id {
        let count = self.builder.literal(count as f64);
        self.builder.value(Op::Binary(op, [a, count]))
    }

    /// `first` is the dimension of the first draw.
    fn block(&mut self, statements: &[Statement], first: Id) {
        let (program, mut drawn) = (self.program, 0);
        for statement in statements {
            match statement {
                &Statement::Let(id) => match program.nodes[id].op {
                    Op::Draw(site) => {
                        self.builder.origin = program.nodes[id].origin;
                        let dimension = self.with_count(Binary::Add, first, drawn);
                        self.draw(id, site, dimension);
                    }
                    _ => self.define(id),
                },
                &Statement::Clear(array) => {
                    for version in self.versions.iter_mut().filter(|version| version.active[array])
                    {
                        version.arrays[array] = Some(self.builder.array(program.arrays[array]));
                    }
                }
                Statement::Store(store) => {
                    self.builder.origin = store.origin;
                    for version in 0..self.versions.len() {
                        let Some(array) = self.versions[version].arrays[store.array] else {
                            continue;
                        };
                        let (index, value) =
                            (self.index(version, store.index), self.get(version, store.value));
                        self.builder.store(array, index, value, store.checked);
                    }
                }
                Statement::Repeat(inner) => {
                    self.builder.origin = program.nodes[inner.step].origin;
                    let dimension = self.with_count(Binary::Add, first, drawn);
                    self.repeat(inner, dimension);
                }
            }
            drawn = program.draws(std::slice::from_ref(statement)).saturating_add(drawn);
        }
    }

    fn draw(&mut self, id: Id, site: Site, dimension: Id) {
        let number = site.number + self.sites[site.sharing as usize][site.distribution as usize];
        let value = self.builder.value(Op::Draw(Site { number, ..site }));
        let draw = Drawn { value, distribution: site.distribution, dimension };
        for (version, value) in self.versions.iter_mut().zip(self.variants.draw(self.builder, draw))
        {
            version.values[id] = Some(value);
        }
    }

    fn define(&mut self, id: Id) {
        let Node { op, checked, origin, .. } = self.program.nodes[id];
        self.builder.origin = origin;
        let op = match op {
            Op::Param(param) => Op::Param(self.params[param]),
            Op::Table(table, index) => {
                let (name, values) = self.parameters.tables.get(table.index());
                let declare = || self.builder.table(name, values.clone());
                Op::Table(*self.tables[table].get_or_insert_with(declare), index)
            }
            Op::Point(net, dimension) => {
                let (points, scrambled) = &self.program.nets[net];
                let declare = || self.builder.net(points, *scrambled);
                Op::Point(*self.nets[net].get_or_insert_with(declare), dimension)
            }
            Op::Load(array, index) => return self.load(id, array, index, checked),
            Op::Literal(_) | Op::Index | Op::Column(_) => op,
            Op::Unary(..) | Op::Binary(..) | Op::Ternary(..) => op,
            Op::Draw(_) | Op::Step | Op::State => unreachable!("{op:?} depends on where it is"),
        };
        let result = self.builder.copy(op.with_operands(|id| self.base(id)), checked);
        let [base, rest @ ..] = &mut self.versions[..] else { return };
        base.values[id] = Some(result);
        for (variant, version) in rest.iter_mut().enumerate().filter(|(_, v)| v.active[id]) {
            let step = Step { op, checked, result, base: &base.values, own: &version.values };
            version.values[id] = self.variants.value(self.builder, variant, &step);
        }
    }

    fn load(&mut self, id: Id, array: ArrayId, index: Id, checked: bool) {
        for version in self.active(id) {
            // A copy may read the program's own array at an index of its own.
            let shared = self.versions[0].arrays[array].filter(|_| V::INDEXES);
            let (array, index) =
                (self.versions[version].arrays[array].or(shared), self.index(version, index));
            self.versions[version].values[id] =
                array.map(|array| self.builder.read(Op::Load(array, index), checked));
        }
    }

    fn repeat(&mut self, inner: &Loop, first: Id) {
        let state = Vec::from_iter(inner.carried.iter().flat_map(|part| {
            self.active(part.current).into_iter().map(move |version| (version, part))
        }));
        let initial = Vec::from_iter(state.iter().map(|&(v, part)| self.get(v, part.initial)));
        let (step, current) = self.builder.begin_loop(inner.steps, &initial);
        self.versions[0].values[inner.step] = Some(step);
        for (&(version, part), value) in state.iter().zip(current) {
            self.versions[version].values[part.current] = Some(value);
        }
        let before = self.with_count(Binary::Mul, step, self.program.draws(&inner.body));
        let first = self.builder.value(Op::Binary(Binary::Add, [first, before]));
        self.block(&inner.body, first);
        let next = Vec::from_iter(state.iter().map(|&(v, part)| self.get(v, part.next)));
        for (&(version, part), value) in state.iter().zip(self.builder.end_loop(&next)) {
            self.versions[version].values[part.last] = Some(value);
        }
    }
}
