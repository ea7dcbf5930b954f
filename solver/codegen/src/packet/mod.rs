//! Forms packets, after registers are allocated, by list scheduling within each block.
//!
//! A packet's members are kept in an order in which they could run one at a time, so a program means the same with its
//! [`Op::Join`]s and without them.

mod list;
mod member;
mod order;
mod pipeline;
mod reader;
mod room;
mod round;

use lanelaw_model::program::Op;
use lanelaw_model::target::Target;
use smallvec::SmallVec;

use crate::layout::Piece;
use crate::loops::Loops;
use crate::touch::Touch;
use crate::units::Units;
use list::Planner;
use member::{Member, Reading};
pub(crate) use reader::Reader;
use room::MOST;

/// The most steps that are planned together, since a member takes more memory than its step.
const STRETCH: usize = 1 << 15;

/// The steps of a block that touch memory, by their places in it, with what they touch.
pub(crate) type Touches = Vec<(usize, Touch)>;

/// Puts the code of each piece into packets. `entered` gives the units that hold anything when a piece starts.
pub(crate) fn form(
    reader: &Reader,
    loops: &Loops,
    pieces: &mut [Piece],
    mut touches: Vec<Touches>,
    entered: impl Fn(usize) -> Units,
) {
    let mut planner = Planner::new(reader);
    round::overlap(reader, &mut planner, loops, pieces, &mut touches, entered);
    let mut order = Vec::new();
    for (piece, mut touches) in pieces.iter_mut().zip(touches).filter(|it| it.0.code.len() > 1) {
        touches.sort_unstable_by_key(|touch| touch.0);
        order.clear();
        for (stretch, first) in piece.code.chunks(STRETCH).zip((0..).step_by(STRETCH)) {
            let [start, end] = [first, first + STRETCH].map(|at| touches.partition_point(|touch| touch.0 < at));
            let members = reader.members_from(first, stretch, &touches[start..end]);
            order.extend(planner.plan(&members).iter().map(|&(index, joins)| (first + index, joins)));
        }
        drop(touches);
        let mut code = Vec::with_capacity(order.len() + order.iter().filter(|step| step.1).count() + 4);
        let begun = piece.invariant.as_mut().map_or_else(Vec::new, |invariant| std::mem::take(&mut invariant.begun));
        for &(index, joins) in &order {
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

fn members(reader: &Reader, packet: &[Op]) -> SmallVec<[Member<'static>; MOST]> {
    let mut members = SmallVec::new();
    for pair in packet.chunks(2) {
        members.push(reader.member(&pair[0]));
    }
    members
}

fn is_join(op: &Op) -> bool {
    matches!(op, Op::Join)
}

/// Adds a branch, a jump, a call or a return, in the last packet if it fits there.
pub(crate) fn append(reader: Option<&Reader>, code: &mut Vec<Op>, op: Op) {
    let joins = reader.is_some_and(|reader| {
        let last = split(code).next_back().unwrap_or_default();
        reader.member(&op).fits_after(reader, members(reader, last).iter())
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

/// The syntax that each member of a packet has there, if that is not its usual one.
pub(crate) fn syntaxes<'a>(reader: &Reader<'a>, packet: &[Op]) -> [Option<&'a str>; MOST] {
    let mut syntaxes = [None; MOST];
    if !packet.iter().any(|op| reader.has_forms(op)) {
        return syntaxes;
    }
    let issue = |member: usize| match packet[2 * member] {
        Op::Run { instruction, .. } | Op::Branch { instruction, .. } => Some(&reader.target[instruction].issue),
        _ => None,
    };
    let members = members(reader, packet);
    for (later, member) in members.iter().enumerate() {
        for (earlier, maker) in members[..later].iter().enumerate().filter(|it| it.1.writes & member.reads != 0) {
            match member.way_to_read(maker).expect("only legal packets are formed") {
                Reading::Forwarded => {
                    syntaxes[later] = issue(later).and_then(|it| Some(&*it.forwarded.as_ref()?.syntax))
                }
                Reading::Early => syntaxes[earlier] = issue(earlier).and_then(|it| it.early.as_deref()),
            }
        }
    }
    syntaxes
}
