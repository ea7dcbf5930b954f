//! The gathers that regular shuffles come to. They are most of those that programs have, so they are searched for once,
//! thoroughly, when the tables are derived.

use lanelaw_model::register::ClassId;
use lanelaw_model::target::Target;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::bank::{Bank, Catalogs};
use super::goal::{Goal, distinct};
use super::search::{Effort, search};
use super::{Byte, Gather, class_bytes};
use crate::select::Shelf;

/// The most fields that a record has.
const FIELDS: usize = 4;
const WIDEST_BYTES: usize = 8;

/// For sources of one class, by the hashes of their goals. Those that one instruction meets are left out.
#[derive(Serialize, Deserialize)]
pub(super) struct Regular(Shelf<u64, (Goal, Gather)>);

/// A source register and a lane of it, or zero, for each lane of a result.
type Lanes = Vec<Option<(usize, usize)>>;

impl Regular {
    pub fn derive(target: &Target, catalogs: &'static Catalogs, class: ClassId) -> Regular {
        let (bytes, mut seen) = (class_bytes(target, class), FxHashSet::default());
        let gather = |goal: Goal| {
            let bank = Bank::new(target, catalogs, class, Bank::least_bytes(target, class, &goal));
            (bank.catalog(bytes).moves.or.is_some() && bank.direct(&goal).is_none()).then_some(())?;
            let gather = search(&bank, &goal, Effort::Thorough)?.gather(target);
            Some((goal.fingerprint(), (goal, gather)))
        };
        Regular(goals(bytes).into_iter().filter(|goal| seen.insert(goal.fingerprint())).filter_map(gather).collect())
    }

    pub fn get(&self, goal: &Goal) -> Option<&Gather> {
        self.0.get(&goal.fingerprint()).filter(|listed| listed.0 == *goal).map(|listed| &listed.1)
    }
}

/// Each register of each regular shuffle, whole and halved, in registers of so many bytes.
fn goals(bytes: usize) -> Vec<Goal> {
    let (mut goals, widest) = (Vec::new(), WIDEST_BYTES.min(bytes / 2));
    for size in (0..).map(|power| 1 << power).take_while(|&size| size <= widest) {
        let mut add = |lanes: &Lanes, lane_bytes: usize, spare: Byte| {
            let each = bytes / lane_bytes;
            let registers = lanes.chunks(each).chain([&lanes[..each / 2]]);
            goals.extend(registers.map(|lanes| goal(lanes, size, lane_bytes, spare)));
        };
        let count = bytes / size;
        moves(count).chain(interleavings(count)).chain(pixels(count)).for_each(|lanes| add(&lanes, size, Byte::Any));
        // A field is often extended as it is taken out.
        for lanes in fields(count) {
            for lane_bytes in [size, 2 * size, 4 * size].into_iter().filter(|&lane_bytes| lane_bytes <= widest) {
                [Byte::Any, Byte::Zero].into_iter().for_each(|spare| add(&lanes, lane_bytes, spare));
            }
        }
    }
    goals
}

/// Lanes by their places in a run of registers that have `count` each.
fn along(count: usize, places: impl Iterator<Item = usize>) -> Lanes {
    places.map(|at| Some((at / count, at % count))).collect()
}

/// A splat of each lane, a reversal, and slides that bring in another register or zeros.
fn moves(count: usize) -> impl Iterator<Item = Lanes> {
    let from = move |first: usize| {
        let slid = along(count, first..first + count);
        let only = |source| Lanes::from_iter(slid.iter().map(|lane| lane.filter(|lane| lane.0 == source)));
        [vec![slid[0]; count], only(0), only(1), slid]
    };
    (0..count).flat_map(from).chain([along(count, (0..count).rev())])
}

/// One field of every record.
fn fields(count: usize) -> impl Iterator<Item = Lanes> {
    let field = move |stride: usize, first| along(count, (first..stride * count).step_by(stride));
    (2..=FIELDS).flat_map(move |stride| (0..stride).map(move |first| field(stride, first)))
}

/// Records whose fields come from a register each, or all from one. Short fields may lie end to end in a register or
/// two, as a loop vectorizer joins them.
fn interleavings(count: usize) -> impl Iterator<Item = Lanes> {
    let records = move |fields: usize, sources: usize, length: usize| {
        along(count, (0..fields * length).map(move |at| at % sources * length + at / fields))
    };
    (2..=FIELDS).flat_map(move |fields| {
        let lengths = [count, count / 2, count / 4].into_iter().filter(|&length| length > 1);
        lengths.map(move |length| records(fields, fields, length)).chain([records(fields, 1, count)])
    })
}

/// Between records of three colours and those with an alpha too, with the colours in either order. A new alpha is in
/// its place in a register of constants.
fn pixels(count: usize) -> impl Iterator<Item = Lanes> {
    let convert = move |from: usize, to: usize, order: [usize; FIELDS]| {
        let place = |at: usize| match order[at % to] {
            field if field < from => at / to * from + field,
            _ => from * count + at % count,
        };
        along(count, (0..to * count).map(place))
    };
    let orders = [[0, 1, 2, 3], [2, 1, 0, 3]];
    [(3, 3), (3, 4), (4, 3), (4, 4)]
        .into_iter()
        .flat_map(move |(from, to)| orders.map(|order| convert(from, to, order)))
}

/// Sources are numbered in order of first use, as selection numbers them.
fn goal(lanes: &[Option<(usize, usize)>], size: usize, lane_bytes: usize, spare: Byte) -> Goal {
    let sources = distinct(lanes.iter().flatten().map(|lane| lane.0));
    let number = |source| sources.iter().take_while(|&&other| other != source).count() as u16;
    let byte = |lane: Option<(usize, usize)>, byte: usize| match lane {
        _ if byte >= size => spare,
        Some((source, lane)) => Byte::of(number(source), lane * size + byte),
        None => Byte::Zero,
    };
    Goal::new(lanes.iter().flat_map(|&lane| (0..lane_bytes).map(move |at| byte(lane, at))).collect())
}
