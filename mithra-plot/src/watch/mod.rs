//! A view that follows a fit. The fit leaves its latest frame here, and tabs come for it.

mod server;

use std::cell::{Cell, RefCell};
use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use mithra_core::{Error, Result};

use crate::view::{Objective, View, page};
use server::{Answer, Server};

/// A tab asks about this often, so frames need come no faster.
const INTERVAL: Duration = Duration::from_millis(200);
/// Frames take one part in so many of the fit's time, at most.
const THRIFT: u32 = 60;
/// A tab that has not asked for this long is taken to be closed, and one that is slow gets no longer
/// for the last frame.
const PATIENCE: Duration = Duration::from_secs(2);

/// Serves a [`View`] while a fit runs, to this machine alone, at an address with a random token.
///
/// No tab can hold up the fit. When it is dropped, tabs that are open get a moment to take the last
/// frame, which they keep.
///
/// ```
/// use mithra::plot::{View, Watch};
///
/// let watch = Watch::start("spread")?;
/// eprintln!("watch it at {}", watch.address());
/// let draw = |points: &Vec<[f64; 2]>| View::new("Shrinking").with_points(points.iter().map(|at| (at, "")));
/// let rounds = mithra::Rounds::at_most(50)
///     .watched(|round, points: &Vec<[f64; 2]>| watch.round(round.done, points[0][0], || draw(points)));
/// let halve = |points: &Vec<[f64; 2]>| Ok(points.iter().map(|at| at.map(|x| x / 2.0)).collect());
/// let last = rounds.run(vec![[1.0, 2.0], [3.0, 1.0]], halve, |_, _| false)?;
/// watch.show(&draw(&last.model))?;
/// # Ok::<(), mithra::Error>(())
/// ```
pub struct Watch {
    server: Server,
    board: Arc<Mutex<Board>>,
    /// When the next frame may be made.
    due: Cell<Instant>,
    /// Those of the latest frame.
    labels: RefCell<Option<Arc<[String]>>>,
}

/// It is locked only to copy from it.
struct Board {
    objective: Objective,
    /// In JSON, each with the number of the frame that it came with.
    frame: (u64, Arc<str>),
    labels: (u64, Arc<str>),
    has_ended: bool,
    asked: Option<Instant>,
}

impl Watch {
    /// The points that are worth sending in each frame. More make the frames fewer.
    pub const MOST_POINTS: usize = 100_000;

    /// Starts the server. Its chart has the `objective` of this name.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the system gives it no port or thread.
    pub fn start(objective: &str) -> Result<Self> {
        let (objective, none) = (Objective::new(objective), || (0, "null".into()));
        let board =
            Board { objective, frame: none(), labels: none(), has_ended: false, asked: None };
        let board = Arc::new(Mutex::new(board));
        let served = board.clone();
        let server = Server::start(move |path| match path.strip_prefix("scene/") {
            Some(has) => Some(Answer::Json(scene(&served, has.parse().ok()?))),
            None => path.is_empty().then(|| Answer::Html(page(&scene(&served, 0)))),
        });
        let server = server.map_err(|cause| Error::io("serve the view", cause))?;
        // Nobody has opened it sooner.
        let due = Cell::new(Instant::now() + 3 * INTERVAL);
        Ok(Self { server, board, due, labels: RefCell::default() })
    }

    /// What to open in a browser. Anyone on this machine who has it can see the points.
    pub fn address(&self) -> &str {
        self.server.address()
    }

    /// Notes the objective after a round, and shows the `view` if a frame is due. That is seldom
    /// enough to cost the fit under 2%. A view that cannot be drawn is passed over.
    pub fn round(&self, round: u64, objective: f64, view: impl FnOnce() -> View) {
        locked(&self.board).objective.push(round, objective);
        let start = Instant::now();
        if start >= self.due.get() {
            _ = self.post(&view());
            self.due.set(start + INTERVAL.max(THRIFT * start.elapsed()));
        }
    }

    /// Shows the view that the fit has ended with. Tabs ask for no more.
    ///
    /// # Errors
    ///
    /// Those of [`View::html`].
    pub fn show(&self, view: &View) -> Result<()> {
        self.post(view).map(|()| locked(&self.board).has_ended = true)
    }

    /// On a terminal, serves the page until Enter is pressed, since a short fit is over before that can
    /// be opened. A script is not kept waiting.
    pub fn linger(&self) {
        if io::stdin().is_terminal() && io::stderr().is_terminal() {
            _ = writeln!(io::stderr(), "the page is still served; press Enter to end");
            _ = io::stdin().read_line(&mut String::new());
        }
    }

    fn post(&self, view: &View) -> Result<()> {
        let dots = view.drawn()?;
        let is_known = match (self.labels.replace(view.labels.clone()), &view.labels) {
            (Some(old), Some(new)) => Arc::ptr_eq(&old, new),
            (old, new) => old.is_none() && new.is_none(),
        };
        let (frame, labels) =
            (view.frame(&dots).into(), (!is_known).then(|| view.labels(&dots).into()));
        let mut board = locked(&self.board);
        board.frame = (board.frame.0 + 1, frame);
        if let Some(labels) = labels {
            board.labels = (board.frame.0, labels);
        }
        Ok(())
    }
}

/// What is new to a tab that `has` the frame of this number.
fn scene(board: &Mutex<Board>, has: u64) -> String {
    let mut board = locked(board);
    board.asked = Some(Instant::now());
    let (objective, number, ended) = (board.objective.json(), board.frame.0, board.has_ended);
    let parts = [("frame", board.frame.clone()), ("labels", board.labels.clone())];
    drop(board);
    let new = parts.iter().filter(|(_, (since, _))| *since > has);
    let new = String::from_iter(new.map(|(name, (_, json))| format!(r#""{name}":{json},"#)));
    format!(r#"{{{new}"objective":{objective},"live":{{"number":{number},"ended":{ended}}}}}"#)
}

fn locked(board: &Mutex<Board>) -> MutexGuard<'_, Board> {
    board.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Watch {
    fn drop(&mut self) {
        let (start, asked) = (Instant::now(), locked(&self.board).asked);
        while asked.is_some_and(|asked| start - asked.min(start) < PATIENCE)
            && start.elapsed() < if self.server.is_busy() { PATIENCE } else { 4 * INTERVAL }
        {
            std::thread::sleep(INTERVAL / 10);
        }
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").finish_non_exhaustive()
    }
}
