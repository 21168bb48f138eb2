//! Kept work is taken up by the job that did it and by no other, in whatever way it was kept.

use std::collections::HashSet;
use std::fmt::Debug;
use std::fs;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use mithra::cluster::{Checkpoint, Program};
use mithra::law::Splittable;
use mithra::map::RunsOn;
use mithra::prelude::*;
use mithra::source::Source;
use mithra::{Defect, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::assert_refused;
use crate::jobs::{cpu, lognormal, map, plan, reduce, wild};

const LEN: u64 = 20_000;

/// Builds a job of `LEN` positions afresh, as another process would.
trait Builds {
    fn keep(&self) -> Kept;
    /// The result by each way of taking the work up, and then that of a plain run.
    fn take_up(&self, kept: &Kept) -> (Vec<(&'static str, Result<String>)>, String);
}

type Step<'a, J, S> = &'a dyn Fn(&J, &mut Partial<S>) -> Result<()>;

struct Kept {
    /// It has a checkpoint.
    folder: TempDir,
    /// In JSON: of the first half, and of all.
    partials: [String; 2],
    plan: Vec<String>,
    shards: Vec<String>,
}

fn open(folder: &TempDir) -> Checkpoint {
    Checkpoint::open(folder.path().join("run.ckpt"), "test").unwrap()
}

impl<G, S, M, A> Builds for G
where
    G: Fn() -> Job<S, M, A>,
    S: Source,
    M: Map<S::Item, Code: RunsOn<Cpu> + RunsOn<Serial>>,
    A: Aggregate<M::Value, Law: Splittable, State: Serialize + DeserializeOwned, Output: Debug>,
{
    fn keep(&self) -> Kept {
        let (folder, program) =
            (tempfile::tempdir().unwrap(), Program::new("job", |_: &u64| Ok(self())));
        open(&folder).run(&self(), &cpu(2)).unwrap();
        let partials = [LEN / 2, LEN].map(|end| {
            let mut partial = Partial::new();
            self().run_part(&cpu(2), 0..end, &mut partial, &Control::new()).unwrap();
            serde_json::to_string(&partial).unwrap()
        });
        let plan = plan(&program, 0, 2, 1);
        Kept { folder, partials, shards: map(&program, &plan, 2).unwrap(), plan }
    }

    fn take_up(&self, kept: &Kept) -> (Vec<(&'static str, Result<String>)>, String) {
        let (program, control) = (Program::new("job", |_: &u64| Ok(self())), Control::new());
        let partial = |which: usize| serde_json::from_str(&kept.partials[which]).unwrap();
        let shown = |output: A::Output| format!("{output:?}");
        let finish = |more: Step<'_, Job<S, M, A>, A::State>| {
            let (job, mut half) = (self(), partial(0));
            more(&job, &mut half).and_then(|()| job.output(half)).map(shown)
        };
        let rest = |job: &Job<S, M, A>, partial: &mut _| {
            job.run_part(&Serial, LEN / 2..LEN, partial, &control).map(drop)
        };
        let merged = |job: &Job<S, M, A>, half: &mut _| {
            let mut late = Partial::new();
            rest(job, &mut late).and_then(|()| job.merge(half, late))
        };
        let late = map(&program, &kept.plan[1..], 1);
        let ways = vec![
            ("checkpoint", open(&kept.folder).run(&self(), &Serial).map(shown)),
            ("resume", finish(&|job, half| job.resume(&Serial, half, &control).map(drop))),
            ("run_part", finish(&rest)),
            ("merge", finish(&merged)),
            ("output", self().output(partial(1)).map(shown)),
            ("old shards", reduce(&program, &kept.shards)),
            (
                "mixed shards",
                late.and_then(|late| reduce(&program, &[&kept.shards[..1], &late].concat())),
            ),
        ];
        (ways, shown(self().run(&Serial).unwrap()))
    }
}

#[track_caller]
fn assert_taken_up(job: &dyn Builds, kept: &Kept) {
    let (ways, expected) = job.take_up(kept);
    for (way, output) in ways {
        assert_eq!(output.unwrap_or_else(|error| panic!("{way}: {error}")), expected, "{way}");
    }
}

#[track_caller]
fn assert_refused_by(job: &dyn Builds, kept: &Kept, part: &str) {
    let file = kept.folder.path().join("run.ckpt");
    let saved = fs::read(&file).unwrap();
    for (way, output) in job.take_up(kept).0 {
        let refused = matches!(&output, Err(error @ Error::Refused { defect: Defect::OtherJob, .. })
            if error.to_string().contains(part));
        assert!(refused, "{way}: {output:?}");
    }
    assert_eq!(fs::read(&file).unwrap(), saved);
}

#[track_caller]
fn assert_told_apart(old: &dyn Builds, new: &dyn Builds, part: &str) {
    let kept = old.keep();
    assert_taken_up(old, &kept);
    assert_refused_by(new, &kept, part);
}

/// Two lists that differ in one item, where no witness looks.
fn edited<T>(item: impl Fn(f64) -> T) -> [Vec<T>; 2] {
    [0.0, 1.0]
        .map(|more| (0..LEN).map(|n| item(n as f64 + if n == 777 { more } else { 0.0 })).collect())
}

#[test]
fn one_changed_item_is_noticed() {
    let [old, new] = edited(|x| x);
    let sum = |items| Job::over(items).aggregate(Sum);
    assert_told_apart(&|| sum(&old), &|| sum(&new), "input");

    let first = Kernel::trace(|k| k.column(0)).unwrap();
    let [old, new] = [&old, &new].map(|column| Columns::new([column]).unwrap());
    let sum = |table| Job::over(table).apply(&first).aggregate(Sum);
    assert_told_apart(&|| sum(&old), &|| sum(&new), "input");

    let [old, new] = edited(|x| (x.to_string(), 1_u32));
    let counts = |pairs: &Vec<_>| Job::over(pairs.clone()).aggregate(ByKey(Sum));
    assert_told_apart(&|| counts(&old), &|| counts(&new), "input");
}

#[test]
fn changed_item_of_the_users_own_type_is_noticed_in_a_quick_job() {
    struct Trade(f64);
    let [old, new] = edited(Trade);
    let value = |trade: &&Trade| trade.0;
    let sum = |trades| Job::over(trades).aggregate((Count, Project(value, Sum)));
    assert_told_apart(&|| sum(&old), &|| sum(&new), "its input");
}

#[test]
fn edit_that_keeps_a_files_size_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("numbers");
    let mut text = "1000\n".repeat(LEN as usize / 5).into_bytes();
    fs::write(&path, &text).unwrap();
    let sum =
        || Job::over(Lines::open([&path]).unwrap()).try_map(|n| n.parse::<u64>()).aggregate(Sum);
    let kept = sum.keep();
    // A copy has another time, and is the same input.
    fs::write(&path, &text).unwrap();
    assert_taken_up(&sum, &kept);
    text[3001] = b'1';
    fs::write(&path, &text).unwrap();
    assert_refused_by(&sum, &kept, "input");
}

/// Here the edit lies between the samples that a fingerprint takes.
#[test]
fn edit_anywhere_in_a_large_file_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut text) =
        (folder.path().join("text"), "0123456789abcde\n".repeat(1 << 18).into_bytes());
    let count = |_: &u64| Ok(Job::over(Lines::open([&path])?).aggregate(Count));
    let program = Program::new("count", count);
    fs::write(&path, &text).unwrap();
    assert_eq!(open(&folder).run(&count(&0).unwrap(), &cpu(2)).unwrap(), 1 << 18);
    let plan = plan(&program, 0, 4, 1);
    let (shards, mut owed) = (map(&program, &plan, 2).unwrap(), Vec::new());
    let early = program.gather(shards[..3].join("\n").as_bytes(), Default::default()).unwrap();
    early.write_owed(&mut owed).unwrap();

    text[(3 << 20) + 10_003] = b'\n';
    fs::write(&path, &text).unwrap();
    assert_refused(open(&folder).run(&count(&0).unwrap(), &Serial), Defect::OtherJob, "its input");
    assert_refused(map(&program, &plan[3..], 1), Defect::OtherJob, "its input");
    assert_refused(reduce(&program, &shards), Defect::OtherJob, "its input");
    // An owed line has no digest of its own, and this reducer has no file.
    let late = map(&program, &crate::jobs::lines(owed), 1).unwrap();
    fs::remove_file(&path).unwrap();
    assert_refused(
        reduce(&program, &[&shards[..3], &late].concat()),
        Defect::OtherJob,
        "its input",
    );
    assert_eq!(reduce(&program, &shards).unwrap(), "262144");
}

#[test]
fn changed_capture_is_noticed() {
    let scaled =
        |factor: f64| move || Job::over(0..LEN).map(move |n| factor * wild(n)).aggregate(Sum);
    assert_told_apart(&scaled(1.0), &scaled(1.0_f64.next_up()), "plain Rust");
    let above = |least| move || Job::over(0..LEN).filter(move |n| n % 10 > least).aggregate(Count);
    assert_told_apart(&above(4), &above(5), "plain Rust");
    let modulo = |prime| move || Job::over(0..LEN).reduce(Commutative, move |a, b| (a + b) % prime);
    assert_told_apart(&modulo(101), &modulo(103), "plain Rust");
}

#[test]
fn changed_threshold_that_few_items_meet_is_noticed() {
    let tail = |level: f64| {
        let normals = Job::over(0..100_000).map(|n| Draws::new(1, n).normal());
        normals.filter(move |&z| z > level).aggregate(Count)
    };
    let folder = tempfile::tempdir().unwrap();
    open(&folder).run(&tail(2.5), &Serial).unwrap();
    assert_refused(open(&folder).run(&tail(3.0), &Serial), Defect::OtherJob, "plain Rust");
}

#[test]
fn changed_parameter_start_or_type_is_noticed() {
    let mean = |vol, first| {
        let mut kernel = lognormal();
        kernel.set("vol", vol).unwrap();
        move || Job::over(first..first + LEN).apply(kernel.clone()).aggregate(Mean)
    };
    assert_told_apart(&mean(0.2, 0), &mean(0.3, 0), "its parameters");
    assert_told_apart(&mean(0.2, 0), &mean(0.2, 1), "its input");
    // The two have the same numbers, and the same type of state.
    let (unsigned, signed) = (Job::over(0..LEN).map(|n| n), Job::over(0..LEN).map(|n| n as i64));
    let (unsigned, signed) = (|| unsigned.clone().aggregate(Sum), || signed.clone().aggregate(Sum));
    assert_told_apart(&unsigned, &signed, "type of value");
}

#[test]
fn wrapper_around_other_settings_is_noticed() {
    struct Wrapper<A>(A);
    impl<A: Aggregate<f64>> Aggregate<f64> for Wrapper<A> {
        type State = A::State;
        type Law = Associative;
        type Output = A::Output;
        fn empty(&self) -> A::State {
            self.0.empty()
        }
        fn add(&self, state: &mut A::State, value: &f64, position: u64) {
            self.0.add(state, value, position);
        }
        fn merge(&self, left: &mut A::State, right: A::State) {
            self.0.merge(left, right);
        }
        fn output(&self, state: A::State) -> Result<A::Output> {
            self.0.output(state)
        }
    }
    let values = || Job::over(0..LEN).apply(lognormal());
    let bins = |top| move || values().aggregate(Wrapper(Histogram::new(0.0..=top, 8).unwrap()));
    assert_told_apart(&bins(2.0), &bins(3.0), "plain Rust");
    let best = |k| move || values().aggregate(Wrapper(TopK(k)));
    assert_told_apart(&best(3), &best(30), "plain Rust");
}

#[test]
fn forwarding_wrapper_has_the_identity_of_what_it_wraps() {
    struct Forwarding<A>(A);
    impl<A: Aggregate<f64>> Aggregate<f64> for Forwarding<A> {
        type State = A::State;
        type Law = A::Law;
        type Output = A::Output;
        mithra::aggregate::roles::forward_aggregate!(f64, self => self.0);
        fn output(&self, state: A::State) -> Result<A::Output> {
            self.0.output(state)
        }
    }
    let values = || Job::over(0..LEN).apply(lognormal());
    // No value comes near the last edge, so no witness could tell the two apart.
    let bins = |top| Histogram::with_edges([0.0, 1.0, top]).unwrap();
    let wrapped = |top| move || values().aggregate(Forwarding(bins(top)));
    assert_told_apart(&wrapped(1e9), &wrapped(2e9), "aggregator");
    assert_taken_up(&|| values().aggregate(bins(1e9)), &wrapped(1e9).keep());
}

#[test]
fn fold_with_another_capture_is_noticed() {
    let smoothed =
        |keep: f64| Job::over(0..LEN).map(wild).fold(0.0, move |sum, x| *sum = keep * *sum + x);
    let mut partial = Partial::new();
    smoothed(0.9).resume(&cpu(2), &mut partial, &Control::new()).unwrap();
    assert_refused(smoothed(0.8).output(partial.clone()), Defect::OtherJob, "plain Rust");
    assert_eq!(smoothed(0.9).output(partial).unwrap(), smoothed(0.9).run(&Serial).unwrap());
}

#[test]
fn hash_order_and_unrepeatable_code_are_not_taken_for_a_change() {
    let union = |mut a: HashSet<u64>, b: HashSet<u64>| {
        a.extend(b);
        a
    };
    let sets =
        Job::over(0..LEN).flat_map(|n| HashSet::from([n % 50, n % 7])).map(|n| HashSet::from([n]));
    let (sets, folder) = (|| sets.clone().reduce(Commutative, union), tempfile::tempdir().unwrap());
    for _ in 0..3 {
        assert_eq!(open(&folder).run(&sets(), &Serial).unwrap(), Some((0..50).collect()));
    }
    let (calls, folder) = (AtomicU64::new(0), tempfile::tempdir().unwrap());
    let numbered = || Job::over(0..LEN).map(|_| calls.fetch_add(1, Relaxed)).aggregate(Count);
    for _ in 0..2 {
        assert_eq!(open(&folder).run(&numbered(), &Serial).unwrap(), LEN);
    }
}

#[test]
fn mended_item_and_a_longer_slice_keep_the_work_before_them() {
    let mut texts = Vec::from_iter((0..LEN).map(|n| n.to_string()));
    texts[15_000] = "many".into();
    let sum =
        |texts: &Vec<String>| Job::over(texts.clone()).try_map(|n| n.parse::<u64>()).aggregate(Sum);
    let mut partial = Partial::new();
    assert!(sum(&texts).resume(&Serial, &mut partial, &Control::new()).is_err());
    let done = partial.done();
    texts[15_000] = "15000".into();
    texts.push(LEN.to_string());
    let report = sum(&texts).resume(&Serial, &mut partial, &Control::new()).unwrap();
    assert!(done > 0 && report.positions == LEN + 1 - done);
    assert_eq!(sum(&texts).output(partial).unwrap(), LEN * (LEN + 1) / 2);
}

#[test]
fn work_that_a_panic_left_knows_its_job() {
    let scaled = |factor: u64, bad| {
        let value =
            move |n| if n == bad { std::panic::resume_unwind(Box::new(())) } else { factor * n };
        Job::over(0..LEN).map(value).aggregate(Sum)
    };
    let mut partial = Partial::new();
    let run = || scaled(2, 15_000).resume(&Serial, &mut partial, &Control::new());
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).is_err());
    assert_refused(scaled(3, LEN).output_so_far(partial), Defect::OtherJob, "plain Rust");
}

#[test]
fn save_in_mid_run_knows_its_job() {
    let [old, new] = edited(|x| x);
    let (folder, crashed) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let [file, copy] = [&folder, &crashed].map(|folder| folder.path().join("run.ckpt"));
    let scaled = |items, factor: f64| Job::over(items).map(move |x: &f64| factor * x);
    // The disk has all the time that it wants, and a copy stands for a crash.
    let slow = scaled(&old, 2.0).map(|x| {
        std::thread::sleep(Duration::from_micros(if x < 4000.0 { 200 } else { 0 }));
        (x == 39_000.0).then(|| fs::copy(&file, &copy).unwrap());
        x
    });
    open(&folder).with_interval(Duration::ZERO).run(&slow.aggregate(Sum), &Serial).unwrap();
    let resume = |items, factor| open(&crashed).run(&scaled(items, factor).aggregate(Sum), &Serial);
    assert_refused(resume(&new, 2.0), Defect::OtherJob, "its input");
    assert_refused(resume(&old, 3.0), Defect::OtherJob, "plain Rust");
    assert_eq!(resume(&old, 2.0).unwrap(), (LEN * (LEN - 1)) as f64);
}

#[test]
fn witnesses_take_a_small_share_and_a_plain_run_has_none() {
    let calls = AtomicU64::new(0);
    let job = || Job::over(0..LEN).map(|n| (calls.fetch_add(1, Relaxed), n).1).aggregate(Sum);
    job().run(&cpu(2)).unwrap();
    assert_eq!(calls.swap(0, Relaxed), LEN);
    let folder = tempfile::tempdir().unwrap();
    for _ in 0..2 {
        open(&folder).run(&job(), &cpu(2)).unwrap();
    }
    assert!(calls.swap(0, Relaxed) < LEN + LEN / 10);
    // One `Job` value does not check its own work again.
    let (job, mut partial) = (job(), Partial::new());
    for part in 0..20 {
        job.run_part(&Serial, part * 1000..(part + 1) * 1000, &mut partial, &Control::new())
            .unwrap();
    }
    assert!(calls.swap(0, Relaxed) < LEN + LEN / 10);
}

/// Runs a sum of some items up to about the 100,000th, into a partial and a checkpoint.
fn stopped<T: Clone + Send + Sync + Into<u64>, O>(
    stream: impl Fn() -> Stream<'static, T, O>,
) -> (Partial<i128>, TempDir)
where
    Commutative: mithra::law::Admits<O>,
{
    let job = |cancel: &Cancel| {
        let (cancel, calls) = (cancel.clone(), AtomicU64::new(0));
        let value = move |item: T| {
            (calls.fetch_add(1, Relaxed) == 100_000).then(|| cancel.cancel());
            item.into()
        };
        Job::over(stream()).map(value).aggregate(Sum)
    };
    let (mut partial, folder) = (Partial::new(), tempfile::tempdir().unwrap());
    let [first, second] = [Cancel::new(), Cancel::new()];
    let (same, saved) = (job(&first), job(&second));
    let until = |cancel| Control::new().cancelled_by(cancel);
    assert!(!same.resume(&cpu(2), &mut partial, &until(&first)).unwrap().complete);
    assert!(!open(&folder).resume(&saved, &cpu(2), &until(&second)).unwrap().1.complete);
    // The job that was stopped can always go on.
    let (mut rest, copy) = (partial.clone(), tempfile::tempdir().unwrap());
    same.resume(&Serial, &mut rest, &Control::new()).unwrap();
    fs::copy(folder.path().join("run.ckpt"), copy.path().join("run.ckpt")).unwrap();
    assert_eq!(
        [same.output(rest), open(&copy).run(&saved, &Serial)].map(Result::unwrap),
        [STREAMED_SUM; 2]
    );
    (partial, folder)
}

const STREAMED: u64 = 300_000;
const STREAMED_SUM: u64 = STREAMED * (STREAMED - 1) / 2;

fn resumed<T: Clone + Send + Sync + Into<u64>, O>(
    (partial, folder): &(Partial<i128>, TempDir),
    stream: impl Fn() -> Stream<'static, T, O>,
) -> [Result<u64>; 2]
where
    Commutative: mithra::law::Admits<O>,
{
    let job = || Job::over(stream()).map(|item: T| item.into()).aggregate(Sum);
    let (first, mut partial) = (job(), partial.clone());
    let kept =
        first.resume(&Serial, &mut partial, &Control::new()).and_then(|_| first.output(partial));
    [kept, open(folder).run(&job(), &Serial)]
}

#[test]
fn unordered_stream_is_resumed_only_in_the_same_order() {
    let kept = stopped(|| Stream::unordered(0..STREAMED));
    for outcome in resumed(&kept, || Stream::unordered((0..STREAMED).rev())) {
        assert_refused(outcome, Defect::OtherJob, "unordered stream");
    }
    assert_eq!(
        resumed(&kept, || Stream::unordered(0..STREAMED)).map(Result::unwrap),
        [STREAMED_SUM; 2]
    );

    // With no hash of the items there is no telling.
    let nonzero = || Stream::unordered((1..STREAMED).filter_map(std::num::NonZero::new));
    for outcome in resumed(&stopped(nonzero), nonzero) {
        assert_refused(outcome, Defect::OtherJob, "unordered stream");
    }
}

#[test]
fn stream_with_a_changed_item_or_an_early_end_is_refused() {
    let kept = stopped(|| Stream::new(0..STREAMED));
    for outcome in resumed(&kept, || Stream::new((0..STREAMED).map(|n| n + u64::from(n == 777)))) {
        assert_refused(outcome, Defect::OtherJob, "its input");
    }
    for outcome in resumed(&kept, || Stream::new(0..5000_u64)) {
        assert!(outcome.unwrap_err().to_string().contains("source ends at 5000"));
    }
    assert_eq!(resumed(&kept, || Stream::new(0..STREAMED)).map(Result::unwrap), [STREAMED_SUM; 2]);
}
