//! Orders a graph so that the processor always has something to start.
//!
//! A processor looks only about a hundred instructions ahead, and a root for each of four rows takes
//! longer than those do. So this follows a rough model of one through the graph, and where the next
//! node would wait, takes a later one that need not.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::{Id, Node, Nodes, Op};

/// The parts of a processor that nodes wait for.
#[derive(Clone, Copy)]
enum Unit {
    Multiplier,
    Adder,
    Shuffler,
    Divider,
    Memory,
    /// Any that is free.
    Logic,
}

/// How far down the list a node is sought, and among how many that are ready.
const REACH: u32 = 800;
const MOST_TRIED: usize = 16;
/// Results are taken to come this many times later than they do. That leaves the processor a choice,
/// and suits those that start more in a cycle.
const SLACK: u32 = 2;

/// A node's unit, the ticks for which it keeps that, and those until its result. In a tick one node
/// starts. They are about right for Zen 4, in half cycles.
fn timing(node: &Node) -> (Unit, u32, u32) {
    match node.op {
        Op::Mul | Op::MulAdd(..) | Op::WideningMul | Op::Compare(_) => (Unit::Multiplier, 2, 8),
        Op::Add | Op::Sub | Op::Round(_) => (Unit::Adder, 2, 6),
        Op::Max | Op::Min | Op::Shl(_) | Op::Shr(_) => (Unit::Adder, 2, 4),
        Op::Scale | Op::Widen => (Unit::Adder, 3, 10),
        Op::Shuffle(_) => (Unit::Logic, 1, 4),
        Op::Permute | Op::Blocks(_) | Op::UpperHalf => (Unit::Shuffler, 2, 10),
        Op::Div => (Unit::Divider, if node.wide { 18 } else { 12 }, 30),
        Op::Sqrt => (Unit::Divider, if node.wide { 32 } else { 20 }, 48),
        Op::Write(_) => (Unit::Memory, 4, 0),
        Op::Indices => (Unit::Memory, 4, 36),
        Op::Pieces(_) => (Unit::Memory, 6, 24),
        Op::Plus | Op::Minus | Op::And | Op::Or | Op::Xor | Op::Logic(_) => (Unit::Logic, 1, 2),
        Op::Both | Op::Either | Op::Not | Op::Blend | Op::Alternate => (Unit::Logic, 1, 2),
        Op::Mend(_) | Op::Read(_) => (Unit::Logic, 1, 0),
    }
}

/// By node: the positions in some list of those that use it, rising.
pub(super) struct Users {
    /// Where each node's start in `all`, and where the last one's end.
    pub(super) starts: Vec<u32>,
    pub(super) all: Vec<u32>,
}

impl Users {
    pub(super) fn of(nodes: &[Node], list: &[Id]) -> Self {
        let operands = |&id: &Id| nodes[id as usize].operands().iter().map(|&id| id as usize);
        let mut starts = vec![0; nodes.len() + 1];
        list.iter().flat_map(operands).for_each(|id| starts[id] += 1);
        (1..starts.len()).for_each(|id| starts[id] += starts[id - 1]);
        let mut all = vec![0; starts[nodes.len()] as usize];
        for (position, id) in list.iter().enumerate().rev() {
            for operand in operands(id) {
                starts[operand] -= 1;
                all[starts[operand] as usize] = position as u32;
            }
        }
        Self { starts, all }
    }

    fn get(&self, id: Id) -> &[u32] {
        &self.all[self.starts[id as usize] as usize..self.starts[id as usize + 1] as usize]
    }
}

/// The nodes that need instructions, by their ranks and each after its operands.
fn listed(graph: &Nodes, uses: &[u32]) -> Vec<Id> {
    let length = graph.ranks.iter().map(|&[rank, _]| u64::from(rank)).max().unwrap_or(0);
    let mut times = vec![0; graph.all.len()];
    let mut list = Vec::new();
    for (id, (node, &[rank, delay])) in graph.all.iter().zip(&graph.ranks).enumerate() {
        if uses[id] > 0 && !matches!(node.op, Op::Read(_)) {
            let own = 100 * u64::from(rank) + length * u64::from(delay);
            times[id] = node.operands().iter().map(|&id| times[id as usize]).fold(own, u64::max);
            list.push(id as Id);
        }
    }
    list.sort_by_key(|&id| times[id as usize]);
    list
}

/// The values that wait in registers: vectors, and masks if they have their own.
struct Pressure<'a> {
    nodes: &'a [Node],
    /// By node: its users that are yet to run.
    uses: Vec<u32>,
    live: [i32; 2],
    room: [i32; 2],
}

impl Pressure<'_> {
    fn takes(&self, node: &Node) -> [i32; 2] {
        match node.op {
            Op::Read(_) | Op::Write(_) | Op::Indices => [0, 0],
            _ if node.is_mask() && self.room[1] > 0 => [0, 1],
            _ => [1, 0],
        }
    }

    /// How many more there are after a node.
    fn growth(&self, node: &Node) -> [i32; 2] {
        let (operands, mut growth) = (node.operands(), self.takes(node));
        for (i, &id) in operands.iter().enumerate() {
            if self.uses[id as usize] as usize
                == operands[i..].iter().filter(|&&other| other == id).count()
            {
                let freed = self.takes(&self.nodes[id as usize]);
                growth = [growth[0] - freed[0], growth[1] - freed[1]];
            }
        }
        growth
    }

    fn allows(&self, node: &Node) -> bool {
        let has_room = |kind: usize| self.live[kind] < self.room[kind].max(1);
        (0..2).all(has_room)
            || (0..2).zip(self.growth(node)).all(|(kind, growth)| growth <= 0 || has_room(kind))
    }

    fn run(&mut self, node: &Node) {
        let growth = self.growth(node);
        self.live = [self.live[0] + growth[0], self.live[1] + growth[1]];
        node.operands().iter().for_each(|&operand| self.uses[operand as usize] -= 1);
    }
}

/// The nodes that need instructions, in order. One is taken early only while there is `room` for
/// more vectors and masks.
pub(super) fn schedule(graph: &Nodes, room: [i32; 2]) -> Vec<Id> {
    let (nodes, uses) = (&graph.all[..], graph.uses());
    let list = listed(graph, &uses);
    let (users, node) =
        (Users::of(nodes, &list), |place: u32| &nodes[list[place as usize] as usize]);
    let mut pressure = Pressure { nodes, uses, live: [0; 2], room };
    // By place in the list: its operands that are yet to be made, and when those so far are ready.
    let mut needs = vec![(0, 0); list.len()];
    list.iter().flat_map(|&id| users.get(id)).for_each(|&user| needs[user as usize].0 += 1);
    let roots = (0..list.len() as u32).rev().filter(|&place| needs[place as usize].0 == 0);
    // Places with their units. The last is the earliest in the list, and `head` the first not done.
    let mut ready = Vec::from_iter(roots.map(|place| (place, timing(node(place)).0)));
    let mut waiting = BinaryHeap::<Reverse<(u32, u32)>>::new();
    let (mut order, mut done, mut head) = (Vec::new(), vec![false; list.len()], 0);
    let (mut now, mut free_at) = (0, [0; 6]);
    while order.len() < list.len() {
        while let Some(&Reverse((time, place))) = waiting.peek()
            && time <= now
        {
            waiting.pop();
            ready.insert(
                ready.partition_point(|other| other.0 > place),
                (place, timing(node(place)).0),
            );
        }
        let near =
            || ready.iter().rev().take(MOST_TRIED).take_while(|(place, _)| *place < head + REACH);
        let starts = |&(place, unit): &(u32, Unit)| {
            free_at[unit as usize] <= now && (place == head || pressure.allows(node(place)))
        };
        let divides = near().position(|next| matches!(next.1, Unit::Divider) && starts(next));
        let Some(chosen) = divides.or_else(|| near().position(starts)) else {
            let events = free_at.into_iter().chain(waiting.peek().map(|next| next.0.0));
            now = events.filter(|&time| time > now).min().expect("the head can start in the end");
            continue;
        };
        let (place, _) = ready.remove(ready.len() - 1 - chosen);
        let (id, (unit, busy, latency)) = (list[place as usize], timing(node(place)));
        pressure.run(node(place));
        for &user in users.get(id) {
            let (unmade, time) = &mut needs[user as usize];
            (*unmade, *time) = (*unmade - 1, (now + SLACK * latency).max(*time));
            if *unmade == 0 {
                waiting.push(Reverse((*time, user)));
            }
        }
        order.push(id);
        done[place as usize] = true;
        head += done[head as usize..].iter().take_while(|&&done| done).count() as u32;
        (free_at[unit as usize], now) = (now + busy, now + 1);
    }
    order
}
