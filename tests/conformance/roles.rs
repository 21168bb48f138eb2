//! Composition and wrappers keep the bits, the keys and the fast paths of their parts.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mithra::aggregate::roles::{Outputs, Reduction, forward_aggregate};
use mithra::map::FirstKernel;
use mithra::prelude::*;
use mithra::source::{KernelInput, Source};
use mithra::{BoxError, Portable, SimdLevel};

use crate::backends::{announced, cpu, each_engine, each_native};
use crate::oracle::{assert_same, rough, tree};

/// A user's wrapper.
struct Shown<A>(A);

impl<V, A: Aggregate<V, Output: Debug>> Aggregate<V> for Shown<A> {
    type State = A::State;
    type Law = A::Law;
    type Output = String;
    forward_aggregate!(V, self => self.0);

    fn output(&self, state: A::State) -> mithra::Result<String> {
        self.0.output(state).map(|output| format!("{output:?}"))
    }
}

/// Counts the values that reach it on the host, and the states that it makes.
struct Watched<A> {
    inner: A,
    adds: AtomicU64,
    states: AtomicU64,
}

fn watched<A>(inner: A) -> Watched<A> {
    Watched { inner, adds: 0.into(), states: 0.into() }
}

impl<V, A: Aggregate<V>> Aggregate<V> for Watched<A> {
    type State = A::State;
    type Law = A::Law;
    type Output = A::Output;

    fn empty(&self) -> A::State {
        self.states.fetch_add(1, Relaxed);
        self.inner.empty()
    }
    fn add(&self, state: &mut A::State, value: &V, position: u64) {
        self.adds.fetch_add(1, Relaxed);
        self.inner.add(state, value, position);
    }
    fn merge(&self, left: &mut A::State, right: A::State) {
        self.inner.merge(left, right);
    }
    fn output(&self, state: A::State) -> mithra::Result<A::Output> {
        self.inner.output(state)
    }
    fn leaf(&self) -> Leaf {
        self.inner.leaf()
    }
    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, A::State>> {
        self.inner.reduction(outputs)
    }
}

fn bins() -> Histogram {
    Histogram::new(-2.0..=2.0, 7).unwrap()
}

#[test]
fn parts_follow_the_tree_whether_a_position_has_one_value_or_any_number() {
    fn check<A: Aggregate<[f64; 2], Output: Debug>>(aggregate: A) {
        let value = |n: u64| [rough(n), rough(n + 7777)];
        let some =
            |n: u64| (0..n * n % 7 % 3 * u64::from(n % 200 < 150)).map(move |i| value(n + i));
        let one = tree(&aggregate, &Vec::from_iter((0..5001).map(|n| [value(n)])));
        let any = tree(&aggregate, &Vec::from_iter((0..5001).map(|n| Vec::from_iter(some(n)))));
        let dense = Job::over(0..5001).map(value).aggregate(&aggregate);
        let sparse = Job::over(0..5001).flat_map(some).aggregate(&aggregate);
        each_native(|backend| {
            assert_same(&dense.run(backend).unwrap(), &one);
            assert_same(&sparse.run(backend).unwrap(), &any);
        });
    }
    let gap = |[a, b]: &[f64; 2]| a - b;
    check((At(1, (Sum, Max)), Project(gap, Shown(Moments)), Count));
    let nested = || (vec![At(0, (Sum, bins())), At(1, (Sum, bins()))], Each((Sum, TopK(2))));
    check(nested());
    check((nested(), Covariance));
}

#[test]
fn exact_part_makes_no_state_for_each_value_however_it_is_nested() {
    let exact = watched(bins());
    let parts = vec![Shown(Each(Project(|x: &f64| -x, (Sum, &exact))))];
    Job::over(0..1 << 16).map(|n| [rough(n)]).aggregate(parts).run(&Serial).unwrap();
    assert_eq!(exact.adds.load(Relaxed), 1 << 16);
    assert!(exact.states.load(Relaxed) < 1 << 12);
}

/// A user's source that stands for a range.
struct Paths(Range<u64>, u64);

impl Source for Paths {
    type Item = u64;
    fn extent(&self) -> u64 {
        self.1
    }
    fn read(&self, positions: Range<u64>) -> impl Iterator<Item = (u64, mithra::Result<u64>)> {
        self.0.read(positions)
    }
    fn kernel_input(&self) -> Option<KernelInput<'_>> {
        self.0.kernel_input()
    }
}

#[test]
fn every_reducer_runs_in_simd_through_wrappers() {
    const LEN: u64 = 1 << 18;
    let kernel = Kernel::trace(|k| [(3.0 * k.uniform()).floor(), k.normal()]).unwrap();
    let product = Traced::new(Associative, |[x, y]: [Var; 2]| [x * y], |[a], [b]| [a + b]).unwrap();
    let numbers = Each((Count, Sum, Mean, Moments, Min, Max, vec![bins()], Quantiles));
    let all = watched(Shown((numbers, product, ExactSums::new(3, 1, 9.0).unwrap())));
    for covariances in [vec![], vec![Covariance]] {
        let job =
            |held| Job::over(Paths(0..held, LEN)).apply(&kernel).aggregate((&all, &covariances));
        let expected = job(LEN).run(&Serial).unwrap();
        for level in SimdLevel::available() {
            all.adds.store(0, Relaxed);
            assert_same(&job(LEN).run(&announced(cpu(1).with_simd(level))).unwrap(), &expected);
            assert!(all.adds.load(Relaxed) < LEN / 2);
        }
        // What does not cover the source's positions is not given to an engine.
        all.adds.store(0, Relaxed);
        assert_same(&job(LEN - 1).run(&cpu(1)).unwrap(), &expected);
        assert_eq!(all.adds.load(Relaxed), LEN);
    }
}

#[test]
fn map_that_begins_with_a_kernel_runs_it_on_an_engine() {
    struct Doubled(Kernel);
    impl Map<u64> for Doubled {
        type Value = f64;
        type Code = Portable;
        fn apply(&self, _: u64, _: impl FnMut(f64)) -> Result<(), BoxError> {
            Err("the kernel was not given to an engine".into())
        }
        fn kernel(&self) -> Option<FirstKernel<'_>> {
            Map::<u64>::kernel(&self.0)
        }
        fn after_kernel(&self, outputs: &[f64], mut emit: impl FnMut(f64)) -> Result<(), BoxError> {
            emit(2.0 * outputs[0]);
            Ok(())
        }
    }
    let doubled = Doubled(Kernel::trace(|k| k.index()).unwrap());
    let job = Job::over(0..1000).apply(doubled).aggregate(Sum);
    each_engine(|backend| assert_eq!(job.run(backend).unwrap(), 999_000.0));
}

#[test]
fn reducers_take_singles_that_rise_fall_and_repeat() {
    let kernel = Kernel::trace(|k| {
        let stairs = (k.index() / 77.0).floor();
        [stairs, -stairs, (30.0 * k.normal()).exp(), k.normal().max(0.0)]
    });
    let kernel = kernel.unwrap().with_precision(Precision::F32);
    let uneven = Histogram::with_edges([-9.0, -8.0, 0.0, 1e-9, 1.0, 2.0, 250.0]).unwrap();
    let values = Vec::from_iter((0..20_001).map(|path| kernel.evaluate(path).unwrap()));
    let values = Vec::from_iter(values.into_iter().map(|value| [value]));
    let all = Each((Min, Max, bins(), uneven));
    let expected = tree(&all, &values);
    let job = Job::over(0..20_001).apply(&kernel).aggregate(all);
    each_engine(|backend| assert_same(&job.run(backend).unwrap(), &expected));
}

#[test]
fn keys_within_any_composition_see_their_values_in_order() {
    fn check<A: Aggregate<u64, Output = Vec<u64>>>(list: A, len: u64, keys: u64) {
        let key = move |n: u64| n.wrapping_mul(n) % keys;
        let pairs = move |n: u64| [(key(n), n), (key(n + 1), 2 * n)];
        let values = Vec::from_iter((0..len).flat_map(|n| [pairs(n), pairs(n + len)]));
        let grouped = |entry: usize| {
            let mut lists = BTreeMap::<u64, Vec<u64>>::new();
            values.iter().for_each(|v| lists.entry(v[entry].0).or_default().push(v[entry].1));
            Vec::from_iter(lists)
        };
        let (lists, order) =
            ([grouped(0), grouped(1)], Vec::from_iter(values.iter().map(|v| v[0].1)));
        let job = || Job::over(0..len).flat_map(|n| [pairs(n), pairs(n + len)]);
        let (by_key, first) = (ByKey(&list), Project(|v: &[(u64, u64); 2]| v[0].1, &list));
        let projected = Project(|v: &[(u64, u64); 2]| v[1], (Count, vec![&by_key; 2]));
        each_native(|backend| {
            let found = job().aggregate((&first, &projected, At(0, &by_key))).run(backend).unwrap();
            assert!(found.0 == order && found.1.0 == 2 * len && found.2 == lists[0]);
            assert!(found.1.1 == [lists[1].clone(), lists[1].clone()]);
            assert!(job().aggregate(At(1, &by_key)).run(backend).unwrap() == lists[1]);
            assert!(job().aggregate(Each(&by_key)).run(backend).unwrap() == lists);
        });
    }
    check(Fold::new(Vec::new(), |list: &mut Vec<u64>, n: &u64| list.push(*n)), 5000, 101);
    check(Collect, 5000, 101);
}

#[test]
fn sum_beside_many_keys_follows_its_own_tree() {
    const LEN: u64 = 500_000;
    let total = tree(&Sum, &Vec::from_iter((0..LEN).map(|n| [rough(n)])));
    let counts = Vec::from_iter((0..LEN / 2).map(|key| (key, 2)));
    let both = (ByKey(Count), Project(|pair: &(u64, f64)| pair.1, Sum));
    let job = Job::over(0..LEN).map(|n| (n * 7919 % (LEN / 2), rough(n))).aggregate(both);
    each_native(|backend| {
        let found = job.run(backend).unwrap();
        assert!(found.0 == counts && found.1 == total);
    });
}
