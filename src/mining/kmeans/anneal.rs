//! Rose's deterministic annealing, in its mass-constrained form.
//!
//! It starts with one cluster, and cools. A cluster splits along its axis once the temperature is
//! under twice its variance there. That alone spends the `k` clusters on the widest, however few
//! points they have. So splitting goes on past `k` wherever it gains more than joining the nearest
//! pair would lose, and the surplus is joined again before the next cooling. Lloyd's rounds end it.

use serde::{Deserialize, Serialize};

use super::soft::{self, Cluster};
use super::{Centres, Clustering, Data, KMeans, SoFar};
use crate::mining::Points;
use crate::mining::lanes::{add, length};
use crate::mining::ward::Ward;
use crate::random::Draws;
use crate::{NativeBackend, Result, Watched};

/// Each temperature is this share of the last, or of the highest at which a cluster splits.
const COOLING: f64 = 0.8;
const ROUNDS_EACH: u64 = 6;
/// It is frozen at this share of the temperature at which a usual cluster would split.
const FROZEN: f64 = 0.1;

#[derive(Serialize, Deserialize)]
enum Model {
    Soft { clusters: Vec<Cluster>, temperature: f64, rounds: u64 },
    Hard(Centres),
}

pub(super) fn run(
    &KMeans { k, seed, .. }: &KMeans,
    points: &Points,
    backend: &dyn NativeBackend,
    rounds: Watched<'_, Clustering>,
) -> Result<Clustering> {
    let (data, centre) = (Data::new(points, backend)?, points.select([0])?.concat());
    let so_far = SoFar::new(&data, &centre, rounds.has_watcher())?;
    let hardened = |clusters: &[Cluster]| {
        let mut centres = centres_of(&joined(clusters.into(), k));
        // Lloyd's rounds move those that are left empty.
        centres.resize(k, centres[0].clone());
        data.checked(&centres)
    };
    let step = |model: &Model| match model {
        Model::Hard(centres) => so_far.round(centres).map(Model::Hard),
        &Model::Soft { ref clusters, mut temperature, rounds } => {
            let mut clusters = clusters.clone();
            if rounds > 0 && rounds % ROUNDS_EACH == 0 {
                clusters = joined(clusters, k);
                match cooled(&mut clusters, temperature, k, &mut Draws::new(seed, rounds)) {
                    Some(lower) => temperature = lower,
                    None => return so_far.round(&hardened(&clusters)?).map(Model::Hard),
                }
            }
            let clusters = soft::round(points, &clusters, temperature, backend)?;
            so_far.masses.replace(clusters.iter().map(|cluster| cluster.mass).collect());
            Ok(Model::Soft { clusters, temperature, rounds: rounds + 1 })
        }
    };
    let axis = direction(centre.len(), &mut Draws::new(seed, 0));
    let clusters = vec![Cluster { centre, mass: 1.0, axis, variance: 0.0 }];
    let found = rounds
        .with(|rounds| rounds.among(points.part().ranks()).depending_on((points.precision(), k)))
        .of(|round, model: &Model| match model {
            Model::Soft { clusters, .. } => so_far.clustering(round, centres_of(clusters)),
            Model::Hard(centres) => so_far.clustering(round, centres.clone()),
        })
        .run(
            Model::Soft { clusters, temperature: f64::MAX, rounds: 0 },
            step,
            |old, new| matches!((old, new), (Model::Hard(old), Model::Hard(new)) if old == new),
        )?;
    let centres = match found.model {
        Model::Soft { clusters, .. } => hardened(&clusters)?,
        Model::Hard(centres) => centres,
    };
    data.clustering(centres, found.rounds, found.converged)
}

/// Splits clusters for the next temperature and gives that, unless they are frozen.
fn cooled(
    clusters: &mut Vec<Cluster>,
    temperature: f64,
    k: usize,
    draws: &mut Draws,
) -> Option<f64> {
    let widest = clusters.iter().map(|cluster| cluster.variance).fold(0.0, f64::max);
    let temperature = COOLING * temperature.min(2.0 * widest);
    let mass: f64 = clusters.iter().map(|cluster| cluster.mass).sum();
    let usual: f64 = clusters.iter().map(|cluster| cluster.mass / mass * cluster.variance).sum();
    if k == 1
        || !temperature.is_normal()
        || clusters.len() == k && temperature < FROZEN * 2.0 * usual
    {
        return None;
    }
    // The halves settle at about the root of this from the centre.
    let excess = |cluster: &Cluster| cluster.variance - temperature / 2.0;
    let mut gains = Vec::from_iter(clusters.iter().map(|own| own.mass * excess(own)).enumerate());
    gains.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (room, loss) = (k - clusters.len(), ward(clusters).least_cost());
    for (rank, (number, gain)) in gains.into_iter().enumerate() {
        if gain > if rank < room { 0.0 } else { loss } {
            let cluster = &mut clusters[number];
            let reach = excess(cluster).sqrt();
            cluster.mass /= 2.0;
            let mut twin = cluster.clone();
            for (half, reach) in [(cluster, reach), (&mut twin, -reach)] {
                let axis = direction(half.centre.len(), draws);
                add(&mut half.centre, reach, &std::mem::replace(&mut half.axis, axis));
            }
            clusters.push(twin);
        }
    }
    Some(temperature)
}

/// At most `k` of them. One that is made of several does not split at this cooling.
fn joined(clusters: Vec<Cluster>, k: usize) -> Vec<Cluster> {
    if clusters.len() <= k {
        return clusters;
    }
    let join = |mut all: Cluster, other: Cluster| {
        let gap = Vec::from_iter(other.centre.iter().zip(&all.centre).map(|(a, b)| a - b));
        (all.mass, all.variance) = (all.mass + other.mass, 0.0);
        add(&mut all.centre, other.mass / all.mass, &gap);
        all
    };
    let group = |members: Vec<usize>| members.iter().map(|&i| clusters[i].clone()).reduce(join);
    ward(&clusters).groups(k).into_iter().filter_map(group).collect()
}

fn ward(clusters: &[Cluster]) -> Ward {
    Ward::new(clusters.iter().map(|cluster| (cluster.mass, &cluster.centre[..])))
}

fn centres_of(clusters: &[Cluster]) -> Centres {
    clusters.iter().map(|cluster| cluster.centre.clone()).collect()
}

fn direction(dimensions: usize, draws: &mut Draws) -> Vec<f64> {
    let normals = Vec::from_iter((0..dimensions).map(|_| draws.normal()));
    let length = length(&normals);
    normals.iter().map(|x| x / length).collect()
}
