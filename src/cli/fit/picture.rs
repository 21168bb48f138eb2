//! The picture of a fit: in a file once it has ended, and in a browser while it runs.

use std::cell::RefCell;
use std::rc::Rc;

use mithra_core::plumbing::even_sample;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Fit;
use crate::cli::tell;
use crate::cluster::Part;
use crate::mining::Points;
use crate::plot::{Objective, Scatter, View, Watch};
use crate::{BoxError, Rounds, Watched};

/// Follows a fit for `--watch` and for a `--plot` in HTML, on the first rank. See [`Fit::onlooker`].
#[derive(Clone, Debug, Default)]
pub struct Onlooker {
    /// The fitted things that a frame has, by their places.
    rows: Rc<[u64]>,
    seen: Option<Rc<Seen>>,
}

#[derive(Debug)]
struct Seen {
    objective: RefCell<Objective>,
    watch: Option<Watch>,
    /// A frame, but for its points.
    blank: View,
    labels: Vec<String>,
}

impl Onlooker {
    /// The places, among all that are fitted, of those that a frame shows. Without `--watch` there
    /// are none.
    pub fn rows(&self) -> &[u64] {
        &self.rows
    }

    /// Those of the `fitted` points, apart from any other rank. It is collective.
    ///
    /// # Errors
    ///
    /// Those of [`Points::select`].
    pub fn points(&self, fitted: &Points) -> crate::Result<Option<Points>> {
        let select = || Points::from_rows(fitted.select(self.rows.iter().copied())?);
        (!self.rows.is_empty()).then(select).transpose()
    }

    /// Has it follow `rounds`. Of a result so far, `objective` gives a number, and `dots` what
    /// [`Fit::plot`] takes for each of the [`rows`](Self::rows). They run on the first rank alone.
    pub fn follow<'a, M, D>(
        &'a self,
        rounds: Rounds<'a>,
        objective: impl Fn(&M) -> f64 + 'a,
        dots: impl Fn(&M) -> Option<D> + 'a,
    ) -> Watched<'a, M>
    where
        D: IntoIterator<Item = (Vec<f64>, Option<String>)>,
    {
        let Some(seen) = &self.seen else { return rounds.into() };
        rounds.watched(move |round, so_far| {
            let value = objective(so_far);
            seen.objective.borrow_mut().push(round.done, value);
            let frame = || {
                seen.blank
                    .clone()
                    .with_points(grouped(dots(so_far).into_iter().flatten(), &seen.labels))
            };
            seen.watch.iter().for_each(|watch| watch.round(round.done, value, frame));
        })
    }

    fn watch(&self) -> Option<&Watch> {
        self.seen.as_ref()?.watch.as_ref()
    }

    pub(super) fn linger(&self) {
        self.watch().into_iter().for_each(Watch::linger);
    }
}

impl Fit<'_> {
    /// The dimensions that points of more should be drawn in: 3 in HTML, and otherwise 2.
    pub fn plot_dimensions(&self) -> usize {
        if self.plot.is_some() && !self.plots_html() { 2 } else { 3 }
    }

    /// Starts any server for `--watch`, and prints its address. `objective` names what the fit lowers
    /// or raises. `part` is that of the input, of which only the rows of any `sample` are fitted.
    ///
    /// # Errors
    ///
    /// Those of [`Watch::start`], and if another rank has failed.
    pub fn onlooker(
        &mut self,
        (title, objective): (&str, &str),
        part: &Part,
        sample: Option<&[u64]>,
    ) -> Result<Onlooker, BoxError> {
        let fitted = sample.map_or(part.total(), |sample| sample.len() as u64);
        let shown = if self.flags.watch { Watch::MOST_POINTS as u64 } else { 0 };
        let rows = Rc::<[u64]>::from_iter(even_sample(fitted, shown, 0));
        let of_input = rows.iter().map(|&row| sample.map_or(row, |sample| sample[row as usize]));
        let labels = self.labels_of(part, &Vec::from_iter(of_input))?;
        let mut seen = None;
        if self.ranks.is_first() && (self.flags.watch || self.plots_html()) {
            let watch = self.flags.watch.then(|| Watch::start(objective)).transpose()?;
            watch.iter().for_each(|watch| tell(format_args!("watch it at {}", watch.address())));
            let (objective, blank) =
                (Objective::new(objective).into(), blank(title, part, &labels));
            seen = Some(Seen { objective, watch, blank, labels }.into());
        }
        self.onlooker = Onlooker { rows, seen };
        Ok(self.onlooker.clone())
    }

    /// Draws to `--plot` and `--watch` the `dot` of each of this rank's rows: its place, and its group
    /// or else `None` for its label.
    ///
    /// # Errors
    ///
    /// If another rank has failed.
    pub fn plot(
        &mut self,
        title: &str,
        part: &Part,
        dot: impl Fn(usize) -> (Vec<f64>, Option<String>),
    ) -> Result<(), BoxError> {
        if !self.wants_plot() {
            return Ok(());
        }
        let wants_view = self.flags.watch || self.plots_html();
        let most = if wants_view { View::MOST_POINTS } else { Scatter::MOST_POINTS };
        let rows = Vec::from_iter(even_sample(part.total(), most as u64, 0));
        let (dots, labels) =
            (self.gathered(part, &rows, |row| Some(dot(row)))?, self.labels_of(part, &rows)?);
        let (is_html, plot) = (self.plots_html(), self.plot.take());
        if !self.ranks.is_first() {
            return Ok(());
        }
        let objective = self.onlooker.seen.iter().map(|seen| seen.objective.borrow().clone());
        let view = objective.fold(blank(title, part, &labels), View::with_objective);
        let view = if wants_view {
            view.with_points(grouped(dots.iter().cloned(), &labels))
        } else {
            view
        };
        let shown = self.onlooker.watch().map_or(Ok(()), |watch| watch.show(&view));
        self.note(shown);
        if let Some(plot) = plot {
            let text = match is_html {
                true => view.html(),
                false => Scatter::new(title).with_points(grouped(dots, &labels)).svg(),
            };
            self.note(text.map_err(Into::into).and_then(|text| plot.write(text)));
        }
        Ok(())
    }

    fn plots_html(&self) -> bool {
        let ending = self.flags.plot.as_ref().and_then(|path| path.extension()).unwrap_or_default();
        ending.eq_ignore_ascii_case("html") || ending.eq_ignore_ascii_case("htm")
    }

    fn labels_of(&self, part: &Part, rows: &[u64]) -> crate::Result<Vec<String>> {
        self.gathered(part, rows, |row| self.labels.as_ref()?.get(row).map(String::from))
    }

    /// What `value` gives for some rising rows, from the ranks that have them.
    fn gathered<T: Serialize + DeserializeOwned>(
        &self,
        part: &Part,
        rows: &[u64],
        value: impl Fn(usize) -> Option<T>,
    ) -> crate::Result<Vec<T>> {
        let range = part.range();
        let own = rows.iter().filter(|row| range.contains(row));
        let own = Vec::from_iter(own.filter_map(|row| value((row - range.start) as usize)));
        Ok(self.ranks.gather(own)?.into_iter().flatten().collect())
    }
}

fn blank(title: &str, part: &Part, labels: &[String]) -> View {
    let view = View::new(title).sampled_from(part.total());
    if labels.is_empty() { view } else { view.with_labels(labels) }
}

fn grouped(
    dots: impl IntoIterator<Item = (Vec<f64>, Option<String>)>,
    labels: &[String],
) -> impl Iterator<Item = (Vec<f64>, String)> {
    let named = |(i, (place, group)): (usize, (_, Option<String>))| {
        (place, group.or_else(|| labels.get(i).cloned()).unwrap_or_default())
    };
    dots.into_iter().enumerate().map(named)
}
