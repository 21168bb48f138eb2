//! A wrapper that is what it wraps, but for its output.

/// Writes every method of [`Aggregate`](crate::Aggregate) but `output`, for a wrapper whose values
/// and state are those of an aggregator inside it. The wrapper then runs as fast, splits by the same
/// keys and shares its stored work, in later releases too.
///
/// It takes the type of the values, and the way from `self` to that aggregator.
///
/// ```
/// use mithra::aggregate::roles::forward_aggregate;
/// use mithra::prelude::*;
///
/// /// The middle value, to within 0.05%.
/// struct Median(Quantiles);
///
/// impl Aggregate<f64> for Median {
///     type State = <Quantiles as Aggregate<f64>>::State;
///     type Law = Commutative;
///     type Output = Option<f64>;
///     forward_aggregate!(f64, self => self.0);
///
///     fn output(&self, state: Self::State) -> mithra::Result<Option<f64>> {
///         Aggregate::<f64>::output(&self.0, state)?.quantile(0.5)
///     }
/// }
///
/// let job = Job::over(0..1001).apply(Kernel::trace(|k| k.index())?).aggregate(Median(Quantiles));
/// assert_eq!(job.run(&mithra::auto())?, Some(500.0));
/// # Ok::<(), mithra::Error>(())
/// ```
#[macro_export]
macro_rules! forward_aggregate {
    ($value:ty, $this:ident => $inner:expr) => {
        #[inline(always)]
        fn empty(&$this) -> Self::State {
            $crate::Aggregate::<$value>::empty(&$inner)
        }

        #[inline(always)]
        fn add(&$this, state: &mut Self::State, value: &$value, position: u64) {
            $crate::Aggregate::<$value>::add(&$inner, state, value, position)
        }

        #[inline(always)]
        fn merge(&$this, left: &mut Self::State, right: Self::State) {
            $crate::Aggregate::<$value>::merge(&$inner, left, right)
        }

        #[inline(always)]
        fn leaf(&$this) -> $crate::Leaf {
            $crate::Aggregate::<$value>::leaf(&$inner)
        }

        #[inline(always)]
        fn add_group<'group>(
            &$this,
            state: &mut Self::State,
            group: impl $crate::aggregate::roles::Group<'group, $value>,
            first: u64,
        ) where
            $value: 'group,
        {
            $crate::Aggregate::<$value>::add_group(&$inner, state, group, first)
        }

        fn folder(
            &$this,
            leaf: $crate::Leaf,
        ) -> impl $crate::aggregate::roles::Folder<$value, State = Self::State> {
            $crate::Aggregate::<$value>::folder(&$inner, leaf)
        }

        fn reduction<'job>(
            &'job $this,
            outputs: &$crate::aggregate::roles::Outputs<'job, $value>,
        ) -> ::core::option::Option<$crate::aggregate::roles::Reduction<'job, Self::State>> {
            $crate::Aggregate::<$value>::reduction(&$inner, outputs)
        }

        #[inline(always)]
        fn keys(&$this) -> impl $crate::aggregate::roles::Keys<$value, Self::State> {
            $crate::Aggregate::<$value>::keys(&$inner)
        }

        fn tallies<'state>(
            &$this,
            state: &'state mut Self::State,
        ) -> ::core::option::Option<&'state mut $crate::aggregate::roles::TallySums> {
            $crate::Aggregate::<$value>::tallies(&$inner, state)
        }

        fn fault(&$this) -> ::core::option::Option<$crate::Error> {
            $crate::Aggregate::<$value>::fault(&$inner)
        }

        fn identify(&$this, digest: &mut $crate::aggregate::roles::Digest) {
            $crate::Aggregate::<$value>::identify(&$inner, digest)
        }

        fn digest_state(&$this, state: Self::State) -> ::core::option::Option<u64> {
            $crate::Aggregate::<$value>::digest_state(&$inner, state)
        }
    };
}
