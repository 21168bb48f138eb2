//! Whether a launcher started this process as one of several, by what it put in the environment.

use mithra_core::Error;

/// Set to 1, it makes a run a plain one whatever started it.
const ALONE: &str = "MITHRA_ALONE";

/// The variables that hold a process's rank and, if any does, the number of ranks. Of launchers
/// within one another, these are the innermost: Open MPI's, MVAPICH's and IBM's `jsrun`.
const OWN: [(&str, &str); 3] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"),
];
/// Those that `srun` may set too: PMI, as MPICH, Intel MPI and Flux use it; PMI through a port; PMIx;
/// and Cray's PALS and ALPS.
const SHARED: [(&str, &str); 5] = [
    ("PMI_RANK", "PMI_SIZE"),
    ("PMI_ID", ""),
    ("PMIX_RANK", ""),
    ("PALS_RANKID", ""),
    ("ALPS_APP_PE", ""),
];
const SLURM: (&str, &str) = ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS");

/// What a launcher says of this process. Some say only its rank.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Launch {
    rank: Option<usize>,
    size: Option<usize>,
    /// The variable that says so.
    variable: &'static str,
}

impl Launch {
    /// `None` for a plain run.
    pub(super) fn of_this_process() -> Option<Self> {
        let has_terminal = || std::fs::File::open("/dev/tty").is_ok();
        Self::find(|name| std::env::var(name).ok(), std::process::id(), has_terminal)
    }

    fn find(
        variable: impl Fn(&str) -> Option<String>,
        process: u32,
        has_terminal: impl Fn() -> bool,
    ) -> Option<Self> {
        let number = |name: &str| variable(name)?.parse::<usize>().ok();
        let read = |(of_rank, of_size)| match (number(of_rank), number(of_size)) {
            (None, None) => None,
            (rank, None) => Some(Self { rank, size: None, variable: of_rank }),
            (rank, size) => Some(Self { rank, size, variable: of_size }),
        };
        // All that a task of `srun` starts inherits its variables, as do the commands that are typed
        // into `srun --pty bash`. A step that is started from there has no terminal, and MPICH's
        // `mpiexec` sets a variable of its own.
        let task = read(SLURM).filter(|launch| launch.size.is_some());
        let is_task = number("SLURM_TASK_PID") == Some(process as usize);
        let is_typed = || {
            variable("SLURM_PTY_PORT").is_some()
                && variable("MPI_LOCALNRANKS").is_none()
                && has_terminal()
        };
        let wrapped = variable("PMIX_NAMESPACE").is_some_and(|name| name.starts_with("slurm."));
        let launch = match OWN.into_iter().find_map(read) {
            _ if number(ALONE) == Some(1) => None,
            _ if is_task && task.is_some() => task,
            None if is_typed() => None,
            None => read(SHARED[0])
                .or(task.filter(|_| wrapped))
                .or_else(|| SHARED.into_iter().find_map(read)),
            own => own,
        };
        launch.filter(|launch| launch.size.is_none_or(|size| size > 1))
    }

    /// Refuses to go on as this rank of so many, if the launcher says otherwise.
    pub(super) fn check(self, (rank, size): (usize, usize), cause: &str) -> Result<(), Error> {
        let said = match (self.rank, self.size) {
            (_, Some(said)) if said != size => format!("one of {said} ranks"),
            (Some(said), _) if said != rank => format!("rank {said}"),
            _ => return Ok(()),
        };
        let variable = self.variable;
        let cure = format!("For copies that are meant to run apart, set {ALONE}=1");
        Err(Error::backend(
            "mpi",
            format!("{variable} says that this is {said}, but {cause}. {cure}"),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rank and the size, for process 7.
    fn found(variables: &str, terminal: bool) -> Option<(Option<usize>, Option<usize>)> {
        let pairs = || variables.split(' ').filter_map(|pair| pair.split_once('='));
        let variable = |name: &str| Some(pairs().rfind(|pair| pair.0 == name)?.1.to_owned());
        Launch::find(variable, 7, || terminal).map(|launch| (launch.rank, launch.size))
    }

    #[test]
    fn step_of_slurm_makes_ranks_only_of_what_was_launched() {
        let step = "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 SLURM_TASK_PID=6";
        let (pmi, pmix) = ("PMI_RANK=0 PMI_SIZE=4", "PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.1.0");
        let shell = "SLURM_PTY_PORT=1";
        for (more, terminal, size) in [
            (vec![], false, None),
            (vec!["SLURM_TASK_PID=7"], false, Some(4)),
            (vec!["SLURM_TASK_PID=7", shell], true, Some(4)),
            (vec!["SLURM_TASK_PID=7 MITHRA_ALONE=1"], false, None),
            (vec![pmi], false, Some(4)),
            (vec![pmix], false, Some(4)),
            (vec![pmix, "SLURM_STEP_NUM_TASKS=1"], false, None),
            (vec![pmi, shell], true, None),
            (vec![pmix, shell], true, None),
            (vec![pmix, shell], false, Some(4)),
            (vec![pmix, shell, "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2"], true, Some(2)),
            (vec![pmix, shell, "PMI_RANK=0 PMI_SIZE=3 MPI_LOCALNRANKS=3"], true, Some(3)),
            (vec![pmi, "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1"], false, None),
        ] {
            let expected = size.map(|size| (Some(0), Some(size)));
            assert_eq!(
                found(&format!("{step} {}", more.join(" ")), terminal),
                expected,
                "{more:?}"
            );
        }
        // A batch script has no step.
        assert_eq!(found("SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_TASK_PID=7", false), None);
    }
}
