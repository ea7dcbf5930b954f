//! What llc 22 gets wrong or does badly, and so which functions gain by being rewritten.

use lanelaw_spec::ir::{Block, Body, Instruction, Intrinsic, Kind, Operand, ValueId};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::{Element, Format, Type};
use rustc_hash::FxHashSet;

use crate::target::Target;

/// The types of its values and of its constants, and of their members.
fn types(body: &Body) -> impl Iterator<Item = &Type> {
    let operands = body
        .instructions()
        .flat_map(|it| it.kind.operands())
        .chain(body.blocks.iter().filter_map(|block| block.terminator.operand()));
    let all = body.values.iter().map(|value| &value.ty).chain(operands.map(|operand| body.type_of(operand)));
    all.flat_map(Type::leaves).map(|leaf| leaf.1)
}

pub fn has_vectors(body: &Body) -> bool {
    types(body).any(|ty| matches!(ty, Type::Vector(..)))
}

/// On every target llc changes a `bfloat` NaN that it only moves, rounds a fused product of short floats twice, calls a
/// helper to make a half from a double, stops on most interleavings, and reads a mask wrongly out of an odd integer.
pub fn is_miscompiled(target: &Target, body: &Body) -> bool {
    let has = |format, ty: &Type| ty.element() == Some(Element::Float(format));
    let is_wrong = |it: &Instruction| match (&it.kind, it.result.map(|result| &body.values[result.index()].ty)) {
        (Kind::Lanewise { op: Op::Fma, .. }, Some(ty)) => has(Format::Half, ty),
        (Kind::Lanewise { op: Op::FPTrunc, operands, .. }, Some(ty)) => {
            has(Format::Half, ty) && has(Format::Double, body.type_of(&operands[0]))
        }
        (Kind::Deinterleave(_), Some(ty)) => ty.member_count() > 2,
        (Kind::Intrinsic { intrinsic: Intrinsic::Interleave, operands, .. }, _) => operands.len() > 2,
        (Kind::Bitcast(_), Some(ty @ Type::Vector(_, Element::BOOL))) => !(target.llvm.is_legal)(target, ty),
        _ => false,
    };
    types(body).any(|ty| has(Format::BFloat, ty))
        || body.instructions().any(is_wrong)
        || (target.llvm.is_miscompiled)(body)
}

/// What is done with a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Any,
    /// Another block reads it.
    Carried,
    /// It is shuffled or reduced.
    Rearranged,
    Selected,
}

/// Whether llc would take some value apart.
pub fn is_slow(target: &Target, body: &Body) -> bool {
    let is_slow = |ty: &Type, how| ty.leaves().iter().any(|leaf| (target.llvm.is_slow)(target, leaf.1, how));
    let has_slow_use = |block: &Block| {
        let own = FxHashSet::<ValueId>::from_iter(
            block.instructions.iter().filter(|it| !matches!(it.kind, Kind::Phi(_))).filter_map(|it| it.result),
        );
        let how = |kind: &Kind, operand: &Operand| match (kind, operand) {
            (_, Operand::Value(value)) if !own.contains(value) => Use::Carried,
            (Kind::Shuffle { .. } | Kind::Reduce { .. }, _) => Use::Rearranged,
            (Kind::Lanewise { op: Op::Select, .. }, _) => Use::Selected,
            _ => Use::Any,
        };
        let mut kinds = block.instructions.iter().map(|it| &it.kind);
        kinds.any(|kind| kind.operands().into_iter().any(|operand| is_slow(body.type_of(operand), how(kind, operand))))
    };
    types(body).any(|ty| is_slow(ty, Use::Any)) || body.blocks.iter().any(has_slow_use)
}
