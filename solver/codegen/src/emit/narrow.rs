//! Clears the upper parts of wide registers before other code runs, as `vzeroupper` does, on the paths that wrote one.

use lanelaw_model::program::Op;
use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::target::Target;

use crate::facts::Facts;
use crate::layout::Piece;
use crate::ssa::{Function, Value};

pub(crate) fn is_wide(target: &Target, class: ClassId) -> bool {
    let class = &target[class];
    target
        .frame
        .narrow
        .is_some_and(|narrow| class.bank == target[narrow].bank && class.bits.min > target[narrow].bits.min)
}

/// What goes before a call or a return that hands over these values.
pub(super) fn before(target: &Target, function: &Function, passed: &[(Value, Register)]) -> Option<Op> {
    let passes_wide = passed.iter().any(|&(value, _)| is_wide(target, function.class_of(value)));
    target.frame.narrow.filter(|_| !passes_wide).map(Op::Narrow)
}

pub(super) fn drop_needless(facts: &Facts, pieces: &mut [Piece]) {
    if facts.target.frame.narrow.is_none() {
        return;
    }
    // Whether wide registers are in use after an instruction, if it settles that.
    let settles = |op: &Op| match *op {
        Op::Narrow(_) => Some(false),
        Op::Run { instruction, .. } => facts.traits(instruction).is_wide.then_some(true),
        _ => None,
    };
    let after = |dirty: bool, code: &[Op]| code.iter().rev().find_map(settles).unwrap_or(dirty);
    let mut dirty_on_entry = vec![false; pieces.len()];
    let mut work: Vec<usize> = (0..pieces.len()).rev().collect();
    while let Some(block) = work.pop() {
        let targets = pieces[block].leave.targets();
        if targets.iter().any(|&to| !dirty_on_entry[to]) && after(dirty_on_entry[block], &pieces[block].code) {
            work.extend(targets.iter().filter(|&&to| !std::mem::replace(&mut dirty_on_entry[to], true)));
        }
    }
    for (piece, dirty) in pieces.iter_mut().zip(dirty_on_entry) {
        let mut needless = Vec::new();
        for (index, op) in piece.code.iter().enumerate() {
            if matches!(op, Op::Narrow(_)) && !after(dirty, &piece.code[..index]) {
                needless.push(index);
            }
        }
        if let Some(&first) = needless.first() {
            let mut indices = first..;
            let is_needless = |_: &mut Op| indices.next().is_some_and(|index| needless.binary_search(&index).is_ok());
            piece.code.extract_if(first.., is_needless).for_each(drop);
        }
    }
}
