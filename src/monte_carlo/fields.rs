//! What a run's tallies give: the user's own, the gradient, and the batches of its outputs.

use std::collections::HashMap;

use super::Field;
use super::Statistic;
use super::batches::{Batched, Batches};
use super::design::{Design, Kind};
use super::gradient::tally;
use super::samples::Samples;
use super::totals::Totals;

impl Design {
    /// One bin of the tally at `place`.
    fn bin(&self, totals: &[Totals], place: usize, bin: usize) -> Batches {
        let replicates = || totals.iter().filter_map(|totals| totals.tallies.tallies.get(place));
        let means = || replicates().map(|tally| tally.means[bin]);
        let (mean, first) =
            (means().sum::<f64>() / means().count() as f64, &totals[0].tallies.tallies[place]);
        let gaps = match self.kind {
            Kind::Exact => Vec::new(),
            Kind::Unscrambled => vec![0.0],
            Kind::Scrambled => means().map(|own| own - mean).collect(),
            Kind::Independent => {
                let batches = &first.batch_means[bin * first.batches..][..first.batches];
                batches.iter().map(|own| own - mean).collect()
            }
        };
        Batches { mean, gaps }
    }

    /// The user's tallies, the parts of the gradient, and any batches that are to be kept. Those are
    /// of the `value` and the `sensitivities` too.
    pub(super) fn fields(
        &self,
        totals: &[Totals],
        value: Statistic,
        sensitivities: &[Statistic],
    ) -> (Vec<Field>, Vec<Field>, Option<Batched>) {
        let all = &totals[0].tallies.tallies;
        let mut places = HashMap::<&str, usize>::from_iter(all.iter().map(|t| &*t.name).zip(0..));
        let slopes = Vec::from_iter(self.slopes.iter().map(|slope| {
            let mut numbers = vec![Batches::default(); slope.len];
            for (name, links) in &slope.sources {
                let Some(&place) = places.get(&tally(name)[..]) else { continue };
                for link in links {
                    numbers[link.number].add(link.weight, &self.bin(totals, place, link.entry));
                }
            }
            numbers
        }));
        let gradient = self.slopes.iter().zip(&slopes).map(|(slope, numbers)| Field {
            name: slope.label.clone(),
            shape: vec![slope.len],
            bins: numbers.iter().map(Batches::statistic).collect(),
        });
        let gradient = Vec::from_iter(gradient);
        for (name, _) in self.slopes.iter().flat_map(|slope| &slope.sources) {
            places.remove(&tally(name)[..]);
        }

        let batched = places.remove(Samples::OUTPUTS).map(|place| {
            let of = |bin, found: &Statistic| Batches {
                mean: found.mean,
                ..self.bin(totals, place, bin)
            };
            let sensitivities = (self.samples.judged()..).zip(sensitivities);
            Batched {
                value: of(0, &value),
                sensitivities: sensitivities.map(|(bin, found)| of(bin, found)).collect(),
                gradient: slopes,
            }
        });
        let own = all.iter().filter_map(|tally| {
            let place = *places.get(&tally.name[..])?;
            let bins = (0..tally.means.len()).map(|bin| {
                // Both paths of a pair add to it.
                let mut share = Batches::default();
                share.add(1.0 / self.paths_in_sample as f64, &self.bin(totals, place, bin));
                share.statistic()
            });
            Some(Field {
                name: tally.name.clone(),
                shape: tally.shape.clone(),
                bins: bins.collect(),
            })
        });
        (own.collect(), gradient, batched)
    }
}
