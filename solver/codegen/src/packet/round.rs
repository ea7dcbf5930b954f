//! Fills the packets at the end of a loop with what would otherwise start its next round.
//!
//! The copies on the way back go before the branch. So do the first steps of the header, such as those that make its
//! addresses, which are then also done once before the loop. All of these only compute, so one round too many is harmless.
//! A loop of one block is [pipelined](super::pipeline) instead where that saves more.

use lanelaw_model::instruction::Effect;
use lanelaw_model::program::Op;

use super::list::Planner;
use super::member::Member;
use super::pipeline::{self, Loop, Round};
use super::{Reader, Touches};
use crate::layout::{Leave, Piece};
use crate::loops::Loops;
use crate::units::Units;

/// A longer block has enough to fill its packets with.
const LONGEST: usize = 96;

/// `entered` gives the units that hold anything when a piece starts.
pub(super) fn overlap<'a>(
    reader: &'a Reader<'a>,
    planner: &mut Planner<'a>,
    loops: &Loops,
    pieces: &mut [Piece],
    touches: &mut [Touches],
    entered: impl Fn(usize) -> Units,
) {
    let mut mover = Mover { reader, planner, loops, pieces, touches };
    (0..mover.pieces.len()).for_each(|header| _ = mover.turn(header, &entered));
}

struct Mover<'m, 'a> {
    reader: &'a Reader<'a>,
    planner: &'m mut Planner<'a>,
    loops: &'m Loops,
    pieces: &'m mut [Piece],
    touches: &'m mut [Touches],
}

/// What is gained by turning a loop.
#[derive(Default)]
struct Turn {
    /// Of the header's first steps, if a round has fewer packets with them at its end.
    places: Vec<usize>,
    /// For a loop of one block: how many a round then has, and the packet of each step if none is moved.
    packets: usize,
    numbers: Vec<usize>,
}

impl Mover<'_, '_> {
    fn turn(&mut self, header: usize, entered: impl Fn(usize) -> Units) -> Option<()> {
        self.pieces[header].invariant.as_ref()?;
        let predecessors = self.loops.predecessors(header);
        let (before, &[latch]) = predecessors.split_at(predecessors.partition_point(|&from| from < header)) else {
            return None;
        };
        let &[last] = self.loops.predecessors(latch) else { return None };
        // One branch may end two loops. A turn changes what is live into its latch, which is the other's exit, so only
        // the inner one is turned.
        self.loops.around(last).filter(|blocks| blocks.start == header)?;
        let Leave::Branch { instruction, ref inputs, targets } = self.pieces[last].leave else { return None };
        let branch = self.reader.branch(instruction, inputs);
        let exit = targets.into_iter().find(|&to| to != latch)?;
        let needed = entered(exit) | branch.reads;
        let is_short = [header, last].iter().all(|&block| self.pieces[block].code.len() <= LONGEST);
        let may_run_early = |op: &Op| self.reader.may_run_early(op, &self.reader.member(op), needed);
        (is_short && self.pieces[latch].code.iter().all(may_run_early)).then_some(())?;

        let Turn { places, packets, numbers } = self.worth_moving([header, last, latch], &branch, needed);
        let copies = std::mem::take(&mut self.pieces[latch].code);
        self.pieces[last].code.extend(copies);
        if header == last && self.pipeline(Loop { header, latch, exit }, &branch, packets, &numbers).is_some() {
            return Some(());
        }
        let (mut indices, code) = (0.., &mut self.pieces[header].code);
        let is_ahead = |_: &mut Op| indices.next().is_some_and(|index| places.contains(&index));
        let ahead = if places.is_empty() { Vec::new() } else { Vec::from_iter(code.extract_if(.., is_ahead)) };
        for (index, _) in &mut self.touches[header] {
            *index -= places.partition_point(|place| place < index);
        }
        for &block in before.iter().chain([&last]) {
            self.pieces[block].code.extend_from_slice(&ahead);
        }
        self.pieces[header].invariant.as_mut()?.ahead = ahead;
        Some(())
    }

    /// Overlaps the rounds if that beats so many packets a round.
    fn pipeline(&mut self, at: Loop, branch: &Member, packets: usize, numbers: &[usize]) -> Option<()> {
        let [rounds, again] = [at.header, at.latch].map(|block| self.pieces[block].weight);
        let trips = rounds.checked_div(rounds.checked_sub(again)?)? as usize;
        let (code, touches) = (&self.pieces[at.header].code, &self.touches[at.header]);
        let starts = Round { code, touches, numbers }.cut(self.reader, self.planner, branch, [trips, packets])?;
        pipeline::overlap(&starts, at, self.pieces, self.touches);
        Some(())
    }

    fn worth_moving(&mut self, [header, last, latch]: [usize; 3], branch: &Member, needed: Units) -> Turn {
        let Mover { reader, planner, pieces, touches, .. } = self;
        let members = |block: usize| reader.members(&pieces[block].code, &touches[block]);
        let whole = members(header);
        let places = reader.first_steps(&pieces[header].code, &whole, needed);
        if places.is_empty() && header != last {
            return Turn::default();
        }
        let ahead = || places.iter().map(|&place| whole[place]);
        let rest = || (0..whole.len()).filter(|index| !places.contains(index)).map(|index| whole[index]);
        let (plain, turned, numbers) = if header == last {
            let copies = members(latch);
            let (plain, numbers) = (planner.count(&[&whole[..], &copies].concat(), Some(branch)), planner.numbers());
            let mut turned = Vec::with_capacity(whole.len() + copies.len());
            turned.extend(rest().chain(copies).chain(ahead()));
            (plain, if places.is_empty() { plain } else { planner.count(&turned, Some(branch)) }, numbers)
        } else {
            let mut end = [members(last), members(latch)].concat();
            let plain = planner.count(&whole, None) + planner.count(&end, Some(branch));
            end.extend(ahead());
            (plain, planner.count(&Vec::from_iter(rest()), None) + planner.count(&end, Some(branch)), Vec::new())
        };
        Turn { places: if turned < plain { places } else { Vec::new() }, packets: turned.min(plain), numbers }
    }
}

impl Reader<'_> {
    /// Whether a step only computes, in one instruction, and into none of the units that are needed.
    fn may_run_early(&self, op: &Op, member: &Member, needed: Units) -> bool {
        let Op::Run { instruction, output: Some(_), .. } = op else { return false };
        let instruction = &self.target[*instruction];
        member.writes & needed == 0
            && member.writes & self.units.set(self.target.frame.scratch.as_slice()) == 0
            && matches!(instruction.effect, Effect::None)
            && instruction.clobbers.is_empty()
            && !instruction.syntax.contains('\n')
    }

    /// The places of the steps that wait for no other, and leave the registers as they find them if they run twice.
    fn first_steps(&self, code: &[Op], members: &[Member], needed: Units) -> Vec<usize> {
        let (mut places, mut touched, mut written) = (Vec::new(), 0, 0);
        for (place, (op, member @ &Member { reads, writes, .. })) in code.iter().zip(members).enumerate() {
            if reads & written == 0 && self.may_run_early(op, member, needed | touched | reads) {
                places.push(place);
            } else {
                written |= if matches!(op, Op::Call(_)) { self.units.all() } else { writes };
                touched |= written;
            }
            touched |= reads | writes;
        }
        places
    }
}
