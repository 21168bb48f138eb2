//! Tree independence, first sense: any tree built with `merge` gives the answer of a left fold.

use std::fmt::Debug;

use mithra::Law;
use mithra::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::seeded;

/// A binary tree over runs of values, some of them empty, and an order for the values.
#[derive(Clone, Debug)]
struct Shape {
    cuts: Vec<Index>,
    joins: Vec<Index>,
    shuffle: Vec<Index>,
}

const MOST: usize = 80;

fn shapes() -> impl Strategy<Value = Shape> {
    let indices = |len| vec(any::<Index>(), len);
    (indices(0..MOST), indices(MOST..MOST + 1), indices(MOST..MOST + 1))
        .prop_map(|(cuts, joins, shuffle)| Shape { cuts, joins, shuffle })
}

fn fold<V, A: Aggregate<V>>(aggregate: &A, values: &[(u64, &V)]) -> A::State {
    let mut state = aggregate.empty();
    values.iter().for_each(|&(position, value)| aggregate.add(&mut state, value, position));
    state
}

impl Shape {
    /// The outputs of this tree and of a left fold. The tree's leaves are permuted if the law allows.
    fn outputs<V, A: Aggregate<V>>(&self, aggregate: A, values: &[V]) -> [A::Output; 2] {
        let mut values: Vec<(u64, &V)> = (0..).zip(values).collect();
        let folded = fold(&aggregate, &values);
        if A::Law::COMMUTATIVE {
            (1..values.len()).for_each(|i| values.swap(i, self.shuffle[i].index(i + 1)));
        }
        let mut cuts: Vec<usize> =
            self.cuts.iter().map(|cut| cut.index(values.len() + 1)).collect();
        cuts.extend([0, values.len()]);
        cuts.sort_unstable();
        let mut states: Vec<_> =
            cuts.windows(2).map(|run| fold(&aggregate, &values[run[0]..run[1]])).collect();
        for join in &self.joins[..states.len() - 1] {
            let left = join.index(states.len() - 1);
            let right = states.remove(left + 1);
            aggregate.merge(&mut states[left], right);
        }
        [states.remove(0), folded].map(|state| aggregate.output(state).unwrap())
    }

    #[track_caller]
    fn exact<V, A: Aggregate<V, Output: Debug>>(&self, aggregate: A, values: &[V]) {
        let [tree, folded] = self.outputs(aggregate, values).map(|output| format!("{output:?}"));
        assert_eq!(tree, folded);
    }
}

/// Two orders of summing n terms differ by less than n ε times the sum of their magnitudes.
#[track_caller]
fn assert_rounds([tree, folded]: [Option<f64>; 2], magnitude: f64) {
    assert_eq!(tree.is_some(), folded.is_some());
    let gap = (tree.unwrap_or(0.0) - folded.unwrap_or(0.0)).abs();
    assert!(gap <= MOST as f64 * f64::EPSILON * magnitude, "{tree:?} against {folded:?}");
}

proptest! {
    #![proptest_config(seeded::config(512))]

    #[test]
    fn commutative_aggregators_ignore_the_tree_and_the_order(shape in shapes(), values in vec(any::<i32>(), 0..MOST)) {
        let wide: Vec<i64> = values.iter().map(|&n| n.into()).collect();
        shape.exact((Count, Sum, Quantiles, Histogram::new(-1e9..=1e9, 7).unwrap()), &wide);
        shape.exact(Sum, &Vec::from_iter(values.iter().map(|&n| i128::from(n) << 80)));
        shape.exact(Reduce::new(Commutative, |a: i32, b| a ^ b), &values);
        shape.exact(ByKey((Sum, Count)), &Vec::from_iter(wide.iter().map(|&n| (n % 5, n))));
        shape.exact(Each(Sum), &Vec::from_iter(wide.iter().map(|&n| vec![n, -n / 3])));
    }

    #[test]
    fn ordered_exact_aggregators_ignore_the_tree(shape in shapes(), values in vec(mithra::laws::awkward_floats(), 0..MOST)) {
        shape.exact((Min, Max, TopK(0), TopK(1), TopK(7), Collect), &values);
        shape.exact(Reduce::new(Associative, |a: String, b| a + &b), &Vec::from_iter(values.iter().map(f64::to_string)));
        shape.exact(ByKey((Collect, Max)), &Vec::from_iter(values.iter().map(|&x| (x > 0.0, x))));
    }

    #[test]
    fn float_aggregators_agree_with_a_left_fold_to_rounding(shape in shapes(), values in vec(-1e6..1e6_f64, 0..MOST)) {
        let total: f64 = values.iter().map(|x| x.abs()).sum();
        let largest = values.iter().fold(0.0, |most, x| x.abs().max(most));
        assert_rounds(shape.outputs(Sum, &values).map(Some), total);
        assert_rounds(shape.outputs(PlainSum, &values).map(Some), total);
        assert_rounds(shape.outputs(Mean, &values), largest);

        let moments = shape.outputs(Moments, &values);
        assert_rounds(moments.map(|m| m.mean()), largest);
        assert_rounds(moments.map(|m| m.variance()), largest * largest);

        let points: Vec<_> = values.iter().zip(values.iter().rev()).map(|(&x, &y)| [x, y]).collect();
        let found = shape.outputs(Covariance, &points);
        assert_rounds(found.each_ref().map(|c| c.mean(1)), largest);
        assert_rounds(found.each_ref().map(|c| c.covariance(0, 1)), largest * largest);
    }
}
