//! What every engine and transform may take for granted of a program.

use super::ir::{ArrayId, Carried, Id, Ir, Op, Statement, Type, Varies};
use crate::random::site::Sharing;

/// What is wrong.
type Verdict = Result<(), String>;

/// In a build with debug assertions, as the tests' is, checks what a pass has left.
#[track_caller]
pub(super) fn check_pass(pass: &str, program: &Ir) {
    if cfg!(debug_assertions)
        && let Err(fault) = verify(program)
    {
        panic!("after {pass}, {fault}: {program:#?}");
    }
}

pub(super) fn verify(program: &Ir) -> Verdict {
    let mut verifier = Verifier {
        program,
        values: vec![Life::Unmade; program.nodes.len()],
        arrays: vec![Life::Unmade; program.arrays.len()],
        made: Vec::new(),
    };
    for (id, _) in program.values().filter(|(_, node)| node.varies == Varies::Never) {
        verifier.compute(id, None)?;
    }
    verifier.block(&program.body, Sharing::Paths)?;
    require(!program.outputs.is_empty(), "there must be an output")?;
    program.outputs.iter().try_for_each(|&id| verifier.read_any(id))
}

fn require(holds: bool, rule: &str) -> Verdict {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Unmade,
    InScope,
    Ended,
}

struct Verifier<'a> {
    program: &'a Ir,
    values: Vec<Life>,
    arrays: Vec<Life>,
    /// The values that are in scope, in order.
    made: Vec<Id>,
}

impl Verifier<'_> {
    fn read_any(&self, id: Id) -> Verdict {
        let in_scope = self.values.get(id.index()) == Some(&Life::InScope);
        require(in_scope, "a value must be in scope where it is read")
    }

    fn read(&self, id: Id, wanted: Type) -> Verdict {
        self.read_any(id)?;
        match self.program.nodes[id].ty {
            ty if ty.serves_as(wanted) => Ok(()),
            Type::Number if wanted == Type::Condition => {
                Err("a number cannot stand for a condition".into())
            }
            _ => Err("an integer and a float cannot stand for each other".into()),
        }
    }

    /// The type of a part of a loop's state.
    fn state(&self, part: &Carried) -> Type {
        self.program.nodes.get(part.current.index()).map_or(Type::Number, |node| node.ty)
    }

    fn access(&self, array: ArrayId) -> Verdict {
        let in_scope = self.arrays.get(array.index()) == Some(&Life::InScope);
        require(in_scope, "an array must be in scope where it is used")
    }

    fn make(&mut self, id: Id) -> Verdict {
        require(self.values.get(id.index()) == Some(&Life::Unmade), "a value must be made once")?;
        self.values[id] = Life::InScope;
        self.made.push(id);
        Ok(())
    }

    /// A value that a loop sets.
    fn set(&mut self, id: Id, op: Op) -> Verdict {
        self.make(id)?;
        let node = &self.program.nodes[id];
        let fits = node.op == op && (node.ty, node.varies) == self.program.infer(op);
        require(fits, "a loop sets only its step and its state")
    }

    /// A value that the host computes, or else a statement in a block whose draws have this sharing.
    fn compute(&mut self, id: Id, sharing: Option<Sharing>) -> Verdict {
        self.make(id)?;
        let (program, node) = (self.program, &self.program.nodes[id]);
        let definition = node.op.definition();
        let checked = (|| {
            for (&operand, &wanted) in node.op.operands().iter().zip(definition.operands) {
                self.read(operand, wanted)?;
            }
            require(
                (node.ty, node.varies) == program.infer(node.op),
                "its type is not the one noted",
            )?;
            require(node.has_statement() == sharing.is_some(), "no statement may compute it")?;
            match node.op {
                Op::Require(rule, [.., value]) => {
                    require(rule.index() < program.rules.len(), "there is no such rule")?;
                    self.read_any(value)
                }
                Op::Column(column) | Op::IntColumn(column) => {
                    require(column < program.columns, "its column is not counted")
                }
                Op::Draw(site) => {
                    let sites = program.sites[site.sharing as usize][site.distribution as usize];
                    require(site.number < sites, "its site is not counted")?;
                    require(Some(site.sharing) == sharing, "its blocks do not suit its place")
                }
                Op::Point(net, dimension) => {
                    require(net.index() < program.nets.len(), "there is no such net")?;
                    let shared = program.nodes[dimension].varies != Varies::ByItem;
                    require(shared, "its dimension must be the same for all items")
                }
                Op::Load(array, _) => self.access(array),
                _ => Ok(()),
            }
        })();
        checked.map_err(|rule| format!("in `{}`, {rule}", definition.name))
    }

    fn block(&mut self, statements: &[Statement], sharing: Sharing) -> Verdict {
        statements.iter().try_for_each(|statement| match statement {
            &Statement::Let(id) => self.compute(id, Some(sharing)),
            &Statement::Clear(array) => {
                let new = self.arrays.get(array.index()) == Some(&Life::Unmade);
                require(
                    new && self.program.arrays[array] > 0,
                    "an array is made once, with entries",
                )?;
                self.arrays[array] = Life::InScope;
                Ok(())
            }
            Statement::Store(store) => {
                self.access(store.array)?;
                [store.index, store.value]
                    .into_iter()
                    .try_for_each(|id| self.read(id, Type::Number))
            }
            Statement::Add(addition) => {
                require(
                    addition.tally.index() < self.program.tallies.len(),
                    "there is no such tally",
                )?;
                [addition.bin, addition.weight]
                    .into_iter()
                    .try_for_each(|id| self.read(id, Type::Number))
            }
            Statement::Repeat(inner) => {
                let mut conditions = inner.conditions();
                conditions.next().map_or(Ok(()), |enter| self.read(enter, Type::Condition))?;
                let branches = inner.exit.is_some_and(|exit| exit.again.is_none());
                require(!branches || inner.steps == 1, "a branch has one step")?;
                let (outside, mut carried) = (self.made.len(), inner.carried.iter());
                carried.clone().try_for_each(|part| self.read(part.initial, self.state(part)))?;
                self.set(inner.step, Op::Step)?;
                carried
                    .clone()
                    .try_for_each(|part| self.set(part.current, Op::State(self.state(part))))?;
                self.block(&inner.body, Sharing::Steps)?;
                carried.clone().try_for_each(|part| self.read(part.next, self.state(part)))?;
                conditions.try_for_each(|again| self.read(again, Type::Condition))?;
                self.made.drain(outside..).for_each(|id| self.values[id] = Life::Ended);
                for statement in &inner.body {
                    if let &Statement::Clear(array) = statement {
                        self.arrays[array] = Life::Ended;
                    }
                }
                carried.try_for_each(|part| self.set(part.last, Op::State(self.state(part))))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::builder::Builder;
    use crate::program::ir::{Binary, Loop, Ternary};
    use crate::random::site::Distribution;

    /// A loop that stores a draw and carries it where it is positive, and a load after it.
    fn sound() -> Ir {
        let mut b = Builder::new();
        let (zero, array) = (b.literal(0.0), b.array(2));
        let (step, state) = b.begin_loop(2, None, &[zero]);
        let draw = b.draw(Distribution::Normal);
        let positive = b.value(Op::Binary(Binary::Less, [zero, draw]));
        let next = b.value(Op::Ternary(Ternary::Select, [positive, draw, state[0]]));
        b.store(array, step, draw, false);
        let last = b.end_loop(&[next], None);
        let load = b.value(Op::Load(array, last[0]));
        b.into_parts(vec![load]).unwrap().0
    }

    fn inner(program: &mut Ir) -> &mut Loop {
        let Statement::Repeat(inner) = &mut program.body[1] else { panic!() };
        inner
    }

    #[test]
    fn each_kind_of_damage_is_found() {
        assert_eq!(verify(&sound()), Ok(()));
        let [state, draw, select] = [2, 3, 5].map(Id::new);
        type Damage<'a> = &'a dyn Fn(&mut Ir);
        let damages: [(&str, Damage<'_>); 10] = [
            ("must be in scope where it is read", &|p| p.outputs = vec![draw]),
            ("must be in scope where it is read", &|p| inner(p).carried[0].initial = state),
            ("must be in scope where it is read", &|p| inner(p).body.swap(0, 1)),
            ("must be made once", &|p| inner(p).body.push(Statement::Let(draw))),
            ("a number cannot stand for a condition", &|p| {
                p.nodes[select].op = Op::Ternary(Ternary::Select, [draw, draw, state]);
            }),
            ("its type is not the one noted", &|p| p.nodes[select].varies = Varies::ByStep),
            ("its site is not counted", &|p| p.sites = [[0; 3]; 2]),
            ("its blocks do not suit its place", &|p| p.body.insert(0, Statement::Let(draw))),
            ("an array must be in scope", &|p| {
                inner(p).body.insert(0, Statement::Clear(ArrayId::new(0)));
                p.body.remove(0);
            }),
            ("a loop sets only", &|p| inner(p).step = draw),
        ];
        for (rule, damage) in damages {
            let mut program = sound();
            damage(&mut program);
            let fault = verify(&program).unwrap_err();
            assert!(fault.contains(rule), "{fault}");
        }
    }
}
