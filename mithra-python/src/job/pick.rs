//! The part of an item that an aggregator is given.

use std::borrow::Borrow;
use std::ops::Range;

use mithra::Aggregate;
use mithra::aggregate::roles::{Outputs, Reduction};

use super::input::Item;

pub trait Pick: Sync {
    type Value;

    fn value(&self, item: &Item) -> impl Borrow<Self::Value>;

    /// The outputs that it reads.
    fn range(&self) -> Range<usize>;

    /// What stands for an aggregator of its values in SIMD and on a GPU.
    fn reduction<'a, A: Aggregate<Self::Value>>(
        &self,
        _: &'a A,
        _: &Outputs<'a, Item>,
    ) -> Option<Reduction<'a, A::State>> {
        None
    }
}

/// One output, as the nearest number.
#[derive(Clone)]
pub struct Number(pub usize);

/// One output that is an integer.
#[derive(Clone)]
pub struct Integer(pub usize);

/// Some outputs, as a vector.
#[derive(Clone)]
pub struct Numbers(pub Range<usize>);

/// An output, and the next as its weight.
#[derive(Clone)]
pub struct Weighted(pub usize);

/// The item under the key that one of its outputs is, which is an integer or else a condition.
#[derive(Clone)]
pub struct Keyed(pub usize, pub bool);

#[derive(Clone)]
pub struct Whole;

impl Pick for Number {
    type Value = f64;

    #[inline]
    fn value(&self, item: &Item) -> impl Borrow<f64> {
        item.numbers[self.0]
    }

    fn range(&self) -> Range<usize> {
        self.0..self.0 + 1
    }

    fn reduction<'a, A: Aggregate<f64>>(
        &self,
        aggregate: &'a A,
        outputs: &Outputs<'a, Item>,
    ) -> Option<Reduction<'a, A::State>> {
        aggregate.reduction(&outputs.part(self.range(), |x| x)?)
    }
}

impl Pick for Integer {
    type Value = i64;

    #[inline]
    fn value(&self, item: &Item) -> impl Borrow<i64> {
        item.words[self.0].integer()
    }

    fn range(&self) -> Range<usize> {
        self.0..self.0 + 1
    }
}

impl Pick for Numbers {
    type Value = Vec<f64>;

    fn value(&self, item: &Item) -> impl Borrow<Vec<f64>> {
        item.numbers[self.range()].to_vec()
    }

    fn range(&self) -> Range<usize> {
        self.0.clone()
    }

    fn reduction<'a, A: Aggregate<Vec<f64>>>(
        &self,
        aggregate: &'a A,
        outputs: &Outputs<'a, Item>,
    ) -> Option<Reduction<'a, A::State>> {
        let len = self.0.len();
        aggregate.reduction(&outputs.part(self.range(), move |x| vec![x; len])?)
    }
}

impl Pick for Weighted {
    type Value = (f64, f64);

    fn value(&self, item: &Item) -> impl Borrow<(f64, f64)> {
        (item.numbers[self.0], item.numbers[self.0 + 1])
    }

    fn range(&self) -> Range<usize> {
        self.0..self.0 + 2
    }
}

impl Pick for Keyed {
    type Value = (i64, Item);

    fn value(&self, item: &Item) -> impl Borrow<(i64, Item)> {
        let key = if self.1 { item.words[self.0].integer() } else { item.numbers[self.0] as i64 };
        (key, item.clone())
    }

    fn range(&self) -> Range<usize> {
        self.0..self.0 + 1
    }
}

impl Pick for Whole {
    type Value = Item;

    #[inline]
    fn value(&self, item: &Item) -> impl Borrow<Item> {
        item
    }

    fn range(&self) -> Range<usize> {
        0..0
    }

    fn reduction<'a, A: Aggregate<Item>>(
        &self,
        aggregate: &'a A,
        outputs: &Outputs<'a, Item>,
    ) -> Option<Reduction<'a, A::State>> {
        aggregate.reduction(outputs)
    }
}
