//! A job as a command whose local run shows progress and can be resumed.

use std::io::Write;
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{BackendFlags, CheckpointFlags, Interrupt, main_with, progress, tell};
use crate::cluster::{Program, Ranks, Reduced};
use crate::law::Splittable;
use crate::map::RunsOn;
use crate::source::Source;
use crate::{Aggregate, BoxError, Control, Finish, Job, Map, NativeBackend, Partial};

#[derive(Args)]
#[group(skip)]
struct Local {
    #[command(flatten)]
    saving: CheckpointFlags,
    #[command(flatten)]
    backend: BackendFlags,
}

/// [`main`](super::main), with `--checkpoint` and a progress bar that counts the job's positions in
/// some `unit`, such as "rows". Ctrl-C saves the checkpoint, which is tied to the job's parameters.
pub fn main_resumable<P, T, S, M, A, F>(
    program: &Program<'_, P, Job<S, M, A, F>>,
    unit: &'static str,
    print: impl Fn(Reduced<P, F::Output>, T, &mut dyn Write) -> Result<(), BoxError>,
) -> ExitCode
where
    P: Args + Serialize + DeserializeOwned,
    T: Args,
    S: Source,
    M: Map<S::Item, Code: RunsOn<dyn NativeBackend>>,
    A: Aggregate<M::Value, Law: Splittable, State: Serialize + DeserializeOwned>,
    F: Finish<A::Output>,
{
    main_with(program, &print, |parameters, show, Local { saving, backend }, out| {
        let backend = &*backend.suiting::<M::Code>()?;
        let mut checkpoint = saving.open((program.name(), &parameters))?;
        let (job, mut bar) = (program.build(&parameters)?, None);
        let control = Control::new().on_progress(move |at| {
            bar.get_or_insert_with(|| progress(unit, at.total.unwrap_or(0), &Ranks::alone()))(
                at.done,
            );
        });
        let Some((checkpoint, path)) = checkpoint.as_mut().zip(saving.path()) else {
            let output = job.run_or_keep(backend, &mut Partial::new(), &control)?;
            drop(control);
            print(Reduced::whole(parameters, output.expect("nothing cancels it")), show, out)?;
            return Ok(ExitCode::SUCCESS);
        };
        let interrupt = Interrupt::catch()?;
        let (work, report) =
            checkpoint.resume(&job, backend, &control.cancelled_by(&interrupt.cancel()))?;
        if let Some(status) = interrupt.release().filter(|_| !report.complete) {
            tell(format_args!(
                "interrupted; {} has the {} {unit} that were done",
                path.display(),
                work.done()
            ));
            return Ok(status.into());
        } else if checkpoint.resumed() > 0 {
            tell(format_args!(
                "{} {unit} were resumed from {}",
                checkpoint.resumed(),
                path.display()
            ));
        }
        print(Reduced::whole(parameters, job.output(work)?), show, out)?;
        CheckpointFlags::check_saved(checkpoint).map(|()| ExitCode::SUCCESS)
    })
}
