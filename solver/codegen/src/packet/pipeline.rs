//! Overlaps the rounds of a loop of one block, so that the end of one shares its packets with the start of the next.
//!
//! A round is cut in two. The start has the loop's test and no store, so it runs only for a round that the source has
//! too, and nothing is loaded on a guess:
//!
//! ```text
//! header: start; leave if the test says so
//! latch:  the rest, and the next round's start; again unless the test says so
//! exit:   the rest
//! ```

use lanelaw_model::instruction::Standing;
use lanelaw_model::program::{Located, Op};

use super::list::Planner;
use super::member::Member;
use super::{Reader, Touches};
use crate::layout::{Leave, Piece};
use crate::operands::Touch;
use crate::ssa::Base;

/// The shares of a round's packets, in sixths, that are tried as its start.
const CUTS: [usize; 3] = [3, 2, 4];

/// The steps of one round, without its branch.
pub(super) struct Round {
    pub code: Vec<Op>,
    pub touches: Touches,
}

/// A loop, by its pieces. The header is its one block, whose branch leads to the other two.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    pub header: usize,
    pub latch: usize,
    pub exit: usize,
}

impl Round {
    /// For each step, whether it is of the start, if `trips` rounds then take fewer packets than at `packets` each.
    pub fn cut(
        &self,
        reader: Reader,
        planner: &mut Planner,
        branch: &Member,
        [trips, packets]: [usize; 2],
    ) -> Option<Vec<bool>> {
        (packets > (self.code.len() + 1).div_ceil(reader.packets.words) && self.is_plain(reader)).then_some(())?;
        let (members, mut numbers, mut count) =
            (reader.members(&self.code, &self.touches), vec![0; self.code.len()], 0);
        for &(index, joins) in planner.plan(&members) {
            count += usize::from(!joins);
            numbers[index] = count;
        }
        let (mut best, mut least, mut tried) = (None, trips * packets, Vec::new());
        let anywhere = Vec::from_iter(self.touches.iter().map(|&(index, touch)| (index, in_any_round(touch))));
        let ahead = reader.members(&self.code, &anywhere);
        for sixths in CUTS {
            let is_early = |index: usize| 6 * numbers[index] <= sixths * count;
            let Some(starts) = closed(reader, &members, branch, is_early).filter(|it| !tried.contains(it)) else {
                continue;
            };
            let [rest, start] = [(&members, false), (&ahead, true)]
                .map(|(all, side)| Vec::from_iter(all.iter().zip(&starts).filter(|it| *it.1 == side).map(|it| *it.0)));
            let both = planner.count(&[&rest[..], &start].concat(), Some(branch));
            if both < packets
                && let total = (trips - 1) * both + planner.count(&start, Some(branch)) + planner.count(&rest, None)
                && total < least
            {
                (best, least) = (Some(starts.clone()), total);
            }
            tried.push(starts);
        }
        best
    }

    /// Whether each step is one instruction, and none is volatile or has to do with the frame.
    fn is_plain(&self, reader: Reader) -> bool {
        let stack = reader.units.set(&[reader.target.frame.stack.pointer]);
        let is_one = |op: &Op| match op {
            Op::Run { instruction, .. } => {
                let instruction = &reader.target[*instruction];
                instruction.standing == Standing::Instruction && !instruction.syntax.contains('\n')
            }
            op => matches!(op, Op::Locate(Located::Literal(_), _)),
        };
        let is_ordinary = |touch: &Touch| {
            !touch.memory.volatile && touch.address.is_none_or(|it| matches!(it.base, Base::Register(_)))
        };
        self.touches.iter().all(|it| is_ordinary(&it.1))
            && self.code.iter().all(|op| is_one(op) && reader.member(op).reads & stack == 0)
    }

    /// Spreads the round over the loop's pieces.
    pub fn overlap(self, starts: &[bool], at: Loop, pieces: &mut [Piece], touches: &mut [Touches]) {
        let [rest, start] = [false, true].map(|side| self.part(|index| starts[index] == side));
        let (Piece { invariant, leave, weight, .. }, again) = (&pieces[at.header], pieces[at.latch].weight);
        let (mut invariant, leave, entered) = (invariant.clone(), Leave::clone(leave), weight.saturating_sub(again));
        invariant.iter_mut().for_each(|it| it.begun = Vec::from_iter(rest.code.len()..starts.len()));
        let next = start.touches.iter().map(|&(index, touch)| (rest.code.len() + index, in_any_round(touch)));
        touches[at.latch] = rest.touches.iter().copied().chain(next).collect();
        let (name, code) = (pieces[at.header].name.clone(), [&rest.code[..], &start.code].concat());
        pieces[at.latch] = Piece { name, invariant, weight: again, code, leave };

        let later = touches[at.exit].iter().map(|&(index, touch)| (rest.code.len() + index, touch));
        touches[at.exit] = rest.touches.iter().copied().chain(later).collect();
        pieces[at.exit].code.splice(..0, rest.code);
        (pieces[at.header].code, pieces[at.header].weight, touches[at.header]) =
            (start.code, entered.max(1), start.touches);
    }

    fn part(&self, has: impl Fn(usize) -> bool) -> Round {
        let places = Vec::from_iter((0..self.code.len()).filter(|&index| has(index)));
        let moved = |&(index, touch): &(usize, Touch)| Some((places.binary_search(&index).ok()?, touch));
        let code = places.iter().map(|&index| self.code[index].clone()).collect();
        Round { code, touches: self.touches.iter().filter_map(moved).collect() }
    }
}

/// An address tells accesses apart only within one round.
fn in_any_round(touch: Touch) -> Touch {
    Touch { address: None, ..touch }
}

/// The early steps and the branch's, with all that must stay before them, unless a store is among those or nothing is left.
fn closed(reader: Reader, members: &[Member], branch: &Member, is_early: impl Fn(usize) -> bool) -> Option<Vec<bool>> {
    let (mut starts, mut reads, mut writes) = (vec![false; members.len()], branch.reads, 0);
    let mut loads = Vec::<&Touch>::new();
    for (index, member) in members.iter().enumerate().rev() {
        let is_needed = member.writes & (reads | writes) != 0 || member.reads & writes != 0;
        if let Some(store) = member.touch.filter(|touch| touch.stores) {
            let is_read = loads.iter().any(|load| store.may_overlap(load, reader.target.pointer_bits));
            (!is_needed && !is_read).then_some(())?;
        } else if is_needed || is_early(index) {
            (starts[index], reads, writes) = (true, reads | member.reads, writes | member.writes);
            loads.extend(member.touch);
        }
    }
    starts.contains(&false).then_some(starts)
}
