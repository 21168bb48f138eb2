//! Tree independence, second sense: no split, arrival order, thread count or SIMD level changes a
//! bit of any aggregator.

use std::fmt::Debug;
use std::ops::Range;

use mithra::SimdLevel;
use mithra::law::Splittable;
use mithra::map::RunsOn;
use mithra::prelude::*;
use proptest::prelude::*;

use crate::backends::{announced, cpu, each_engine};
use crate::oracle::{assert_same, rough};
use crate::scrambler::Scrambler;
use crate::seeded;

#[derive(Clone, Debug)]
struct Case {
    positions: Range<u64>,
    /// The ends of overlapping parts, as shares of the length, in their order of arrival.
    parts: Vec<(f64, f64)>,
    threads: usize,
    level: SimdLevel,
    precision: Precision,
    seed: u64,
}

fn cases() -> impl Strategy<Value = Case> {
    let starts =
        prop_oneof![Just(0), 0..9_u64, (1_u64 << 32) - 900..1 << 32, Just(u64::MAX - 20_000)];
    (
        (starts, prop_oneof![0..70_u64, 0..3000_u64, 0..20_000_u64]),
        prop::collection::vec((0.0..1.0, 0.0..1.0), 0..6),
        (1..9_usize, prop::sample::select(SimdLevel::available())),
        (prop::sample::select(&[Precision::F64, Precision::F32][..]), any::<u64>()),
    )
        .prop_map(|((start, len), parts, (threads, level), (precision, seed))| Case {
            positions: start..start + len,
            parts,
            threads,
            level,
            precision,
            seed,
        })
}

impl Case {
    fn cpu(&self) -> Cpu {
        cpu(self.threads).with_simd(self.level)
    }

    fn kernel<V: mithra::kernel::KernelValue>(
        &self,
        kernel: mithra::Result<Kernel<V>>,
    ) -> Kernel<V> {
        kernel.unwrap().with_seed(self.seed).with_precision(self.precision)
    }

    /// Runs the job whole, and then in parts that are merged before the gaps are filled.
    fn check_on<M, A, B>(&self, job: &Job<Range<u64>, M, A>, expected: &A::Output, backend: &B)
    where
        M: Map<u64, Code: RunsOn<B>>,
        A: Aggregate<M::Value, Output: Debug, Law: Splittable>,
        B: Backend + ?Sized,
    {
        assert_same(&job.run(backend).unwrap(), expected);
        let (len, leaf) = ((self.positions.end - self.positions.start) as f64, job.plan().leaf());
        let mut all = Partial::new();
        for &(a, b) in &self.parts {
            let (start, end) = ((a.min(b) * len) as u64 / leaf * leaf, (a.max(b) * len) as u64);
            let mut part = Partial::new();
            job.run_part(backend, start..end, &mut part, &Control::new()).unwrap();
            job.merge(&mut all, part).unwrap();
        }
        job.resume(backend, &mut all, &Control::new()).unwrap();
        assert_same(&job.output(all).unwrap(), expected);
    }

    fn check_native<M, A>(&self, map: M, aggregate: A)
    where
        M: Map<u64, Code = mithra::Native>,
        A: Aggregate<M::Value, Output: Debug, Law: Splittable>,
    {
        let job = Job::over(self.positions.clone()).apply(map).aggregate(aggregate);
        let expected = job.run(&Serial).unwrap();
        for backend in [&self.cpu() as &dyn NativeBackend, &Scrambler { seed: self.seed }] {
            self.check_on(&job, &expected, backend);
        }
    }

    fn check_kernel<M, A>(&self, map: M, aggregate: A)
    where
        M: Map<u64, Code = mithra::Portable>,
        A: Aggregate<M::Value, Output: Debug, Law: Splittable>,
    {
        let job = Job::over(self.positions.clone()).apply(map).aggregate(aggregate);
        let expected = job.run(&Serial).unwrap();
        self.check_on(&job, &expected, &announced(self.cpu()) as &dyn Backend);
        each_engine(|backend| self.check_on(&job, &expected, backend));
    }
}

/// Gives no value, one or two for each index.
struct Uneven<V>(fn(u64) -> V);

impl<V: Send> Map<u64> for Uneven<V> {
    type Value = V;
    type Code = mithra::Native;

    fn apply(&self, n: u64, emit: impl FnMut(V)) -> Result<(), mithra::BoxError> {
        (0..rough(n).to_bits() % 7 % 3).map(|i| self.0(n ^ i << 40)).for_each(emit);
        Ok(())
    }
}

proptest! {
    #![proptest_config(seeded::config(48))]

    #[test]
    fn every_aggregator_of_plain_values_equals_serial(case in cases()) {
        let histogram = Histogram::new(-1e3..=1e3, 17).unwrap();
        let halve = Reduce::new(Associative, |a: f64, b| 0.5 * a + b);
        case.check_native(Uneven(rough), (Count, Sum, PlainSum, Mean, Moments, Min, Max, halve));
        case.check_native(Uneven(rough), (TopK(5), histogram, Quantiles, Collect));
        case.check_native(Uneven(|n| rough(n) as i64 % 50), (Sum, Min, Max, TopK(3)));
        case.check_native(Uneven(|n| [rough(n), rough(n / 2)]), (Covariance, Each(Sum), At(1, Min)));
        case.check_native(Uneven(|n| (n % 13, rough(n))), ByKey((Moments, TopK(2))));
        case.check_native(Uneven(|n| (n % 13, n as u32)), ByKey((Count, Collect)));
    }

    #[test]
    fn every_aggregator_of_a_kernel_equals_serial(case in cases()) {
        let one = case.kernel(Kernel::trace(|k| (2.0 * k.normal()).exp() - 1.5));
        case.check_kernel(&one, (Count, Sum, Mean, Moments));
        case.check_kernel(&one, (Moments, Min, Max));
        case.check_kernel(&one, (Sum, Histogram::new(-1.0..=9.0, 17).unwrap(), Quantiles));
        case.check_kernel(&one, (PlainSum, TopK(5), Collect));

        let two = case.kernel(Kernel::trace(|k| [k.normal(), 1e3 + k.uniform()]));
        case.check_kernel(&two, (Each(Moments), At(1, Sum), Each(Max)));
        case.check_kernel(&two, (Each(Moments), At(1, Sum)));
        let traced = Traced::new(Associative, |[z, u]: [Var; 2]| [z, z * u], |[a, b], [c, d]| [(a - c).sin(), b.abs().ln() + d]);
        case.check_kernel(&two, (traced.unwrap(), At(0, Sum)));
        case.check_kernel(&two, (Covariance, Each(Mean)));
    }
}
