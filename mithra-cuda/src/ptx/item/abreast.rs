//! A thread's items in step with each other, for a light kernel in `f32`.
//!
//! There, constants, keys and the branches around rare cases are a fifth of all instructions, and items
//! in step share them. In `f64` their values would take too many registers.

use std::collections::HashMap;

use mithra_core::plumbing::{
    Bits, Id, Mask, Op, Statement, Unary, exp_of_moderate, has_moderate_size,
};

use super::{Item, Items};
use crate::ptx::draws::{Step, four_of};
use crate::ptx::value::{F32, F64, U32, Value};

impl<'a> Items<'a> {
    /// The outputs of `fours` times four items from `row`, which starts a block of draws.
    pub(super) fn run_abreast(
        &self,
        row: Value<'a, U32>,
        fours: usize,
    ) -> Vec<Vec<Value<'a, F64>>> {
        let (code, program) = (self.code, &self.launch.kernel.program);
        let mut blocks = vec![HashMap::new(); 4 * fours];
        let item = |(member, blocks)| Item {
            group: Some(member % 4),
            ..Item::<F32>::new(self, row.plus(code.int(member as u64)), blocks)
        };
        let mut items = Vec::from_iter(blocks.iter_mut().enumerate().map(item));
        for statement in &program.body {
            let made = if let Statement::Let(id) = *statement {
                Some((id, program.nodes[id].op))
            } else {
                None
            };
            match made {
                Some((id, Op::Unary(Unary::Exp, x))) => {
                    exponentiate(&mut items, id, x);
                    continue;
                }
                Some((id, Op::Draw(site))) => {
                    let first = items[0].path.shr(2);
                    let index = |four| first.plus(first.constant(four as u64));
                    let words = Vec::from_iter(
                        (0..fours).map(|four| self.generator.block(site, index(four), None)),
                    );
                    for (four, words) in items.chunks_mut(4).zip(words) {
                        let draws = four_of(site, words);
                        four.iter_mut().for_each(|item| _ = item.blocks.insert(id, draws));
                    }
                }
                _ => {}
            }
            items
                .iter_mut()
                .for_each(|item| item.block(std::slice::from_ref(statement), Step::first(code)));
        }
        items.iter().map(Item::outputs).collect()
    }
}

/// Gives each item e^x as value `id`, with one branch for all.
fn exponentiate(items: &mut [Item<'_, '_, F32>], id: Id, x: Id) {
    let powers = Vec::from_iter(items.iter().map(|item| item.get(x)));
    let results = Vec::from_iter(powers.iter().map(|&x| exp_of_moderate(x).variable()));
    let moderate = powers.iter().map(|&x| has_moderate_size(x));
    powers[0].code.when(moderate.reduce(Mask::and).expect("there are items").not(), || {
        results.iter().zip(&powers).for_each(|(result, &x)| result.set(Unary::Exp.apply(x)));
    });
    items.iter_mut().zip(results).for_each(|(item, result)| _ = item.values.insert(id, result));
}
