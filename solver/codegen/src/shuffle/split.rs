//! Ways to break a goal into simpler ones, whatever the target. Meeting the pieces always meets the goal.

use super::Byte;
use super::goal::{Goal, Pick};
use super::moves::{Code, Move};

#[derive(Clone)]
pub(super) enum Split {
    /// The last instruction, and what its operands must hold.
    Last(&'static Code, Vec<Goal>),
    /// Temporaries to make first, by their source numbers, and the goal in terms of them.
    Staged(Vec<(u16, Goal)>, Goal),
}

impl Split {
    /// `rest` reads `parts` as the sources from [`Goal::fresh_source`] up. None if either stage would do nothing.
    pub fn staged(goal: &Goal, parts: Vec<Goal>, mut rest: Goal) -> Option<Split> {
        let mut temporaries = Vec::new();
        for (number, part) in (goal.fresh_source()..).zip(parts) {
            match part.as_source() {
                Some(source) => {
                    rest =
                        rest.map(|pick| if pick.source == number { Byte::of(source, pick.index) } else { pick.byte() })
                }
                None if part == *goal => return None,
                None if part.bytes().is_empty() => {}
                None => temporaries.push((number, part)),
            }
        }
        (!temporaries.is_empty() && rest.as_source().is_none()).then_some(Split::Staged(temporaries, rest))
    }

    /// The smaller goals. The one that is likeliest to be hard comes first.
    pub fn goals(&self) -> impl Iterator<Item = &Goal> {
        let (rest, operands, temporaries) = match self {
            Split::Last(_, operands) => (None, &operands[..], &[][..]),
            Split::Staged(temporaries, rest) => (Some(rest), &[][..], &temporaries[..]),
        };
        let operands = operands.iter().filter(|operand| !operand.bytes().is_empty());
        rest.into_iter().chain(operands).chain(temporaries.iter().map(|(_, part)| part))
    }
}

/// Ends with this move.
pub(super) fn invert(goal: &Goal, last: &'static Move) -> Option<Split> {
    let operands = last.invert(goal)?;
    (!operands.contains(goal)).then_some(Split::Last(&last.code, operands))
}

/// Begins with this move on these sources, and takes the picked bytes from its result.
pub(super) fn begin(goal: &Goal, picks: &[Pick], first: &Move, operands: [u16; 2]) -> Option<Split> {
    let temporary = goal.fresh_source();
    let mut rest = goal.bytes().to_vec();
    let mut part = vec![Byte::Any; first.result.bytes().len()];
    // The copies of each index, as lists: the last place that has one, and for each place the one before.
    let (mut last, mut before) = ([None; 1 << u8::BITS], [None; 1 << u8::BITS]);
    first.result.picks().for_each(|copy| before[copy.at] = last[copy.index].replace(copy.at as u8));
    for pick in picks {
        let copies = std::iter::successors(last[pick.index], |&at| before[usize::from(at)]).map(usize::from);
        let is_its = |&at: &usize| matches!(first.result.at(at), Byte::From { source, .. } if operands[usize::from(source)] == pick.source);
        let nearest = copies.filter(is_its).min_by_key(|at| at ^ pick.at)?;
        part[nearest] = pick.byte();
        rest[pick.at] = Byte::of(temporary, nearest);
    }
    Split::staged(goal, vec![Goal::new(part)], Goal::new(rest))
}

/// Makes the chosen bytes and the others apart, each with zeros in the other's places, and joins them.
pub(super) fn or(goal: &Goal, or: &'static Code, chosen: impl Fn(Pick) -> bool) -> Option<Split> {
    let side = |which| goal.map(|pick| if chosen(pick) == which { pick.byte() } else { Byte::Zero });
    divides(goal, &chosen).then(|| Split::Last(or, vec![side(true), side(false)]))
}

/// Makes the chosen bytes and the others apart, and then selects between them in place. The others get the zeros.
pub(super) fn blend(goal: &Goal, chosen: impl Fn(Pick) -> bool) -> Option<Split> {
    if !divides(goal, &chosen) {
        return None;
    }
    let side = |which| goal.map(|pick| if chosen(pick) == which { pick.byte() } else { Byte::Any });
    let parts = vec![side(true).without_zeros(), side(false)];
    let temporaries = (goal.fresh_source()..).zip(&parts).flat_map(|(number, part)| {
        let bytes = part.bytes().iter().enumerate().filter(|&(_, &byte)| byte != Byte::Any);
        bytes.map(move |(at, _)| (at, Byte::of(number, at)))
    });
    let rest = Goal::scattered(temporaries);
    Split::staged(goal, parts, rest)
}

fn divides(goal: &Goal, chosen: impl Fn(Pick) -> bool) -> bool {
    goal.picks().any(&chosen) && !goal.picks().all(&chosen)
}

/// Puts the bytes in place, and then clears those that are to be zero.
pub(super) fn clear_last(goal: &Goal) -> Option<Split> {
    let temporary = goal.fresh_source();
    Split::staged(goal, vec![goal.without_zeros()], goal.map(|pick| Byte::of(temporary, pick.at)))
}

/// Merges the sources in place, if no two are read at the same index, which leaves a goal of one source.
pub(super) fn overlay(goal: &Goal) -> Option<Split> {
    let merged = Goal::scattered(goal.picks().map(|pick| (pick.index, pick.byte())));
    if goal.picks().any(|pick| merged.at(pick.index) != pick.byte()) {
        return None;
    }
    let temporary = goal.fresh_source();
    Split::staged(goal, vec![merged], goal.map(|pick| Byte::of(temporary, pick.index)))
}

/// For a goal of one source whose bytes stay in their blocks: arranges the even blocks, and then the odd ones.
pub(super) fn by_turns(goal: &Goal, block: usize) -> Option<Split> {
    let place = |pick: Pick| if pick.at & block == 0 { pick.at } else { pick.index };
    let part = Goal::scattered(goal.picks().map(|pick| (place(pick), pick.byte())));
    let temporary = goal.fresh_source();
    let rest = goal.map(|pick| Byte::of(temporary, place(pick)));
    (goal.block() <= block && goal.sources().len() == 1).then(|| Split::staged(goal, vec![part], rest))?
}

/// For a goal that zero-extends elements of `size` bytes: extends them first, so that elements twice as large remain
/// to be moved. `place` says which temporary of its source an element goes to, and to which element of that.
pub(super) fn extend_first(goal: &Goal, size: usize, place: impl Fn(usize) -> (usize, usize)) -> Option<Split> {
    if goal.picks().any(|pick| pick.at & size != 0) {
        return None;
    }
    let temporary = goal.fresh_source();
    let (mut owners, mut parts) = (Vec::new(), Vec::new());
    let mut rest = goal.bytes().to_vec();
    for pick in goal.picks() {
        let (which, element) = place(pick.index / size);
        let part = owners.iter().position(|&owner| owner == (pick.source, which)).unwrap_or_else(|| {
            owners.push((pick.source, which));
            parts.push(Vec::new());
            parts.len() - 1
        });
        for offset in [0, size].into_iter().filter(|offset| goal.at(pick.at + offset) != Byte::Any) {
            let index = element * 2 * size + pick.index % size + offset;
            parts[part].push((index, goal.at(pick.at + offset)));
            rest[pick.at + offset] = Byte::of(temporary + part as u16, index);
        }
    }
    Split::staged(goal, parts.into_iter().map(Goal::scattered).collect(), Goal::new(rest))
}
