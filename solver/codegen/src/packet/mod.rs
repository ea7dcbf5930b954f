//! Forms packets, after registers are allocated, by list scheduling within each block.
//!
//! A packet's members are kept in an order in which they could run one at a time, so a program means the same with its
//! [`Op::Join`]s and without them.

mod list;
mod member;
mod pipeline;
mod round;

use lanelaw_model::packet::Packets;
use lanelaw_model::program::Op;
use lanelaw_model::target::Target;
use smallvec::SmallVec;

use crate::layout::Piece;
use crate::loops::Loops;
use crate::operands::Touch;
use crate::units::{Numbering, Units};
use list::Planner;
use member::{MOST, Member, Packet};

/// The steps of a block that touch memory, by their places in it, with what they touch.
pub(crate) type Touches = Vec<(usize, Touch)>;

/// Puts the code of each piece into packets, if the target has them. `entered` gives the units that hold anything when
/// a piece starts.
pub(crate) fn form(
    target: &Target,
    loops: &Loops,
    pieces: &mut [Piece],
    mut touches: Vec<Touches>,
    entered: impl Fn(usize) -> Units,
) {
    let Some(packets) = &target.frame.packets else { return };
    let (reader, mut planner) = (Reader::new(target, packets), Planner::new(target, packets));
    round::overlap(reader, &mut planner, loops, pieces, &mut touches, entered);
    for (piece, touches) in pieces.iter_mut().zip(&touches).filter(|it| it.0.code.len() > 1) {
        let order = planner.plan(&reader.members(&piece.code, touches));
        let mut code = Vec::with_capacity(2 * order.len() + 4);
        let begun = piece.invariant.as_mut().map_or_else(Vec::new, |invariant| std::mem::take(&mut invariant.begun));
        for &(index, joins) in order {
            if joins {
                code.push(Op::Join);
            }
            if let Some(invariant) = piece.invariant.as_mut().filter(|_| begun.binary_search(&index).is_ok()) {
                invariant.begun.push(code.len());
            }
            code.push(std::mem::replace(&mut piece.code[index], Op::Join));
        }
        piece.code = code;
    }
}

/// Reads steps as members of packets.
#[derive(Clone, Copy)]
struct Reader<'a> {
    target: &'a Target,
    packets: &'a Packets,
    units: Numbering<'a>,
}

impl<'a> Reader<'a> {
    fn new(target: &'a Target, packets: &'a Packets) -> Reader<'a> {
        Reader { target, packets, units: Numbering::new(target) }
    }

    fn member(&self, op: &Op) -> Member<'a> {
        Member::new(self.target, self.packets, &self.units, op)
    }

    fn members(&self, code: &[Op], touches: &'a Touches) -> Vec<Member<'a>> {
        let mut members = Vec::from_iter(code.iter().map(|op| self.member(op)));
        touches.iter().for_each(|(index, touch)| members[*index].touch = Some(touch));
        members
    }

    fn packet(&self, packet: &[Op]) -> SmallVec<[Member<'a>; MOST]> {
        let mut members = SmallVec::new();
        packet.iter().filter(|op| !is_join(op)).for_each(|op| members.push(self.member(op)));
        members
    }
}

fn is_join(op: &Op) -> bool {
    matches!(op, Op::Join)
}

/// Adds a branch, a jump, a call or a return, in the last packet if it fits there.
pub(crate) fn append(target: &Target, code: &mut Vec<Op>, op: Op) {
    let joins = target.frame.packets.as_ref().is_some_and(|packets| {
        let (reader, last) = (Reader::new(target, packets), split(code).next_back().unwrap_or_default());
        reader.member(&op).fits_after(packets, reader.packet(last).iter())
    });
    code.extend(joins.then_some(Op::Join));
    code.push(op);
}

/// The packets of some code, each with its joins.
pub(crate) fn split(code: &[Op]) -> impl DoubleEndedIterator<Item = &[Op]> {
    code.chunk_by(|a, b| is_join(a) || is_join(b))
}

/// How many there are.
pub(crate) fn count(target: &Target, code: &[Op]) -> usize {
    code.len() - target.frame.packets.as_ref().map_or(0, |_| 2 * code.iter().filter(|op| is_join(op)).count())
}

/// The members of a packet, each with its syntax there if that is not the usual one.
pub(crate) fn spelled<'a>(target: &'a Target, packet: &'a [Op]) -> impl Iterator<Item = (&'a Op, Option<&'a str>)> {
    let has_forms = |op: &Op| match op {
        Op::Run { instruction, .. } | Op::Branch { instruction, .. } => {
            target[*instruction].issue.forwarded.is_some() || target[*instruction].issue.early.is_some()
        }
        _ => false,
    };
    let syntaxes = target.frame.packets.as_ref().filter(|_| packet.iter().any(has_forms)).map(|packets| {
        let members = Reader::new(target, packets).packet(packet);
        let mut packet = Packet::default();
        assert!(members.iter().all(|member| packet.admit(packets, member)), "only legal packets are formed");
        packet.syntaxes
    });
    packet.iter().filter(|op| !is_join(op)).zip(syntaxes.unwrap_or_default())
}
