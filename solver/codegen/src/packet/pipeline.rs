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
use crate::touch::{Stem, Touch};

/// The shares of a round's packets, in sixths, that are tried as its start.
const CUTS: [usize; 3] = [3, 2, 4];

/// The steps of one round, without its branch.
pub(super) struct Round<'a> {
    pub code: &'a [Op],
    pub touches: &'a Touches,
    /// The packet that each would have by itself, counted from one.
    pub numbers: &'a [usize],
}

/// The start of a round, or its rest.
#[derive(Default)]
struct Part {
    code: Vec<Op>,
    touches: Touches,
}

/// A loop, by its pieces. The header is its one block, whose branch leads to the other two.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    pub header: usize,
    pub latch: usize,
    pub exit: usize,
}

impl Round<'_> {
    /// For each step, whether it is of the start, if `trips` rounds then take fewer packets than at `packets` each.
    pub fn cut(
        &self,
        reader: &Reader,
        planner: &mut Planner,
        branch: &Member,
        [trips, packets]: [usize; 2],
    ) -> Option<Vec<bool>> {
        (packets > (self.code.len() + 1).div_ceil(reader.packets.words) && self.is_plain(reader)).then_some(())?;
        let (members, numbers) = (reader.members(self.code, self.touches), self.numbers);
        let stack = reader.units.set(&[reader.target.frame.stack.pointer]);
        members.iter().all(|member| member.reads & stack == 0).then_some(())?;
        let (count, mut best, mut least, mut tried) = (*numbers.iter().max()?, None, trips * packets, Vec::new());
        let anywhere = Vec::from_iter(self.touches.iter().map(|&(_, touch)| in_any_round(touch)));
        let (mut ahead, mut turned) = (members.clone(), Vec::with_capacity(members.len()));
        self.touches.iter().zip(&anywhere).for_each(|(&(index, _), touch)| ahead[index].touch = Some(touch));
        for sixths in CUTS {
            let is_early = |index: usize| 6 * numbers[index] <= sixths * count;
            let Some(starts) = closed(reader, &members, branch, is_early).filter(|it| !tried.contains(it)) else {
                continue;
            };
            turned.clear();
            for (all, side) in [(&members, false), (&ahead, true)] {
                turned.extend(all.iter().zip(&starts).filter(|it| *it.1 == side).map(|it| *it.0));
            }
            let (rest, start) = turned.split_at(starts.iter().filter(|&&starts| !starts).count());
            let both = planner.count(&turned, Some(branch));
            if both < packets
                && let total = (trips - 1) * both + planner.count(start, Some(branch)) + planner.count(rest, None)
                && total < least
            {
                (best, least) = (Some(starts.clone()), total);
            }
            tried.push(starts);
        }
        best
    }

    /// Whether each step is one instruction, and none is volatile or touches the frame.
    fn is_plain(&self, reader: &Reader) -> bool {
        let is_one = |op: &Op| match op {
            Op::Run { instruction, .. } => {
                let instruction = &reader.target[*instruction];
                instruction.standing == Standing::Instruction && !instruction.syntax.contains('\n')
            }
            op => matches!(op, Op::Locate(Located::Literal(_), _)),
        };
        let is_ordinary = |touch: &Touch| !touch.memory.volatile && !touch.stem.is_some_and(Stem::is_in_frame);
        self.touches.iter().all(|it| is_ordinary(&it.1)) && self.code.iter().all(is_one)
    }
}

/// Spreads the header's round over the loop's pieces. `starts` says which steps are of its start.
pub(super) fn overlap(starts: &[bool], at: Loop, pieces: &mut [Piece], touches: &mut [Touches]) {
    let ([mut rest, mut start], mut touched) = (<[Part; 2]>::default(), touches[at.header].iter().peekable());
    for (index, op) in pieces[at.header].code.drain(..).enumerate() {
        let part = if starts[index] { &mut start } else { &mut rest };
        part.touches.extend(touched.next_if(|it| it.0 == index).map(|&(_, touch)| (part.code.len(), touch)));
        part.code.push(op);
    }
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

/// An address tells accesses apart only within one round.
fn in_any_round(touch: Touch) -> Touch {
    Touch { stem: None, ..touch }
}

/// The early steps and the branch's, with all that must stay before them, unless a store is among those or nothing is left.
fn closed(reader: &Reader, members: &[Member], branch: &Member, is_early: impl Fn(usize) -> bool) -> Option<Vec<bool>> {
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
