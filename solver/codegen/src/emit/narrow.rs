//! Clears the upper parts of wide registers before other code runs, as `vzeroupper` does, on the paths that wrote one.

use lanelaw_model::program::Op;
use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::target::Target;

use crate::layout::Piece;
use crate::ssa::{Function, Value};

fn is_wide(target: &Target, class: ClassId) -> bool {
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

pub(super) fn drop_needless(target: &Target, pieces: &mut [Piece]) {
    if target.frame.narrow.is_none() {
        return;
    }
    let after = |dirty: bool, op: &Op| match op {
        Op::Narrow(_) => false,
        Op::Run { instruction, .. } => {
            let instruction = &target[*instruction];
            let inputs = instruction.inputs.iter().filter_map(|input| input.class());
            dirty || inputs.chain(instruction.output.map(|output| output.class)).any(|class| is_wide(target, class))
        }
        _ => dirty,
    };
    let mut dirty_on_entry = vec![false; pieces.len()];
    let mut work: Vec<usize> = (0..pieces.len()).rev().collect();
    while let Some(block) = work.pop() {
        if pieces[block].code.iter().fold(dirty_on_entry[block], after) {
            work.extend(
                pieces[block].leave.targets().iter().filter(|&&to| !std::mem::replace(&mut dirty_on_entry[to], true)),
            );
        }
    }
    for (piece, mut dirty) in pieces.iter_mut().zip(dirty_on_entry) {
        piece.code.retain(|op| {
            let is_needed = dirty || !matches!(op, Op::Narrow(_));
            dirty = after(dirty, op);
            is_needed
        });
    }
}
