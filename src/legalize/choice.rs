//! Which functions are worth rewriting, and which calls llc would pass against the ABI.

use std::collections::HashSet;

use lanelaw_model::target::Target;
use lanelaw_spec::abi::{Abi, Location, Passing};
use lanelaw_spec::ir::{
    Block, Body, Constant, Extension, Function, Instruction, Intrinsic, Kind, Operand, Signature, ValueId,
};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::{Element, Format, Type};

use crate::agreement::{described, value_name};

/// A signature that a function has or calls, and the function that has it if that is known.
pub struct Crossing<'m> {
    pub name: Option<String>,
    signature: std::borrow::Cow<'m, Signature>,
    is_own: bool,
}

pub fn crossings(function: &Function) -> Vec<Crossing<'_>> {
    use std::borrow::Cow::{Borrowed, Owned};
    let own = Crossing { name: Some(function.name.clone()), signature: Borrowed(&function.signature), is_own: true };
    let direct = function.calls().into_iter().map(|call| Crossing {
        name: Some(call.callee),
        signature: Owned(call.signature),
        is_own: false,
    });
    let indirect = kinds(function.body.iter().flatten()).filter_map(|kind| match kind {
        Kind::Call { callee: Operand::Constant(_, Constant::Symbol(_, 0)), .. } => None,
        Kind::Call { signature, .. } => Some(Crossing { name: None, signature: Borrowed(signature), is_own: false }),
        _ => None,
    });
    [own].into_iter().chain(direct).chain(indirect).collect()
}

fn kinds<'m>(bodies: impl IntoIterator<Item = &'m Body>) -> impl Iterator<Item = &'m Kind> {
    bodies.into_iter().flat_map(|body| &body.blocks).flat_map(|block| &block.instructions).map(|it| &it.kind)
}

impl Crossing<'_> {
    fn abi(&self, abi: Abi) -> Abi {
        self.name.as_ref().map_or(abi, |name| abi.named(name))
    }

    /// What `--abi strict` says against it.
    pub fn undefined(&self, abi: Abi) -> Option<String> {
        self.abi(abi).plan(&self.signature).err().filter(|refusal| refusal.is_undefined).map(|refusal| refusal.cause)
    }

    /// How llc would place a value otherwise than the ABI does, if it would or might.
    pub fn misplaced(&self, [abi, llc]: [Abi; 2]) -> Option<String> {
        let (plan, whose) = (
            self.abi(abi).plan(&self.signature).ok()?,
            self.name.as_ref().map_or("an indirect call".into(), |name| format!("@{name}")),
        );
        let Ok(theirs) = llc.plan(&self.signature) else {
            return Some(format!("llc may pass the values of {whose} against the ABI"));
        };
        let differs = plan.first_difference(&theirs).map(|value| {
            format!(
                "llc has {} of {whose} in {}, and the ABI in {}",
                value_name(value),
                described(&theirs, value),
                described(&plan, value)
            )
        });
        differs.or_else(|| {
            (plan.preserved != theirs.preserved)
                .then(|| format!("llc has {whose} preserve other registers than the ABI does"))
        })
    }

    /// Whether the ABI has this side extend an integer that llc would not.
    pub fn lacks_extension(&self, abi: Abi) -> bool {
        let Ok(plan) = self.abi(abi).plan(&self.signature) else { return false };
        let extends = |passing: &Passing| matches!(&passing.location, Location::Pieces(it) if it[0].extension.is_some_and(|it| it.0 != Extension::Ones));
        let mut values =
            [&self.signature.result].into_iter().chain(&self.signature.parameters).zip(plan.values()).enumerate();
        values.any(|(index, (parameter, passing))| {
            (index == 0) == self.is_own && parameter.extension.is_none() && extends(passing)
        })
    }
}

/// The types of its values and of its constants, and of their members.
fn types(body: &Body) -> impl Iterator<Item = &Type> {
    let operands =
        kinds([body]).flat_map(Kind::operands).chain(body.blocks.iter().filter_map(|block| block.terminator.operand()));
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
    let mut instructions = body.blocks.iter().flat_map(|block| &block.instructions);
    types(body).any(|ty| has(Format::BFloat, ty))
        || instructions.any(|it| is_wrong(it) || (target.llvm.is_miscompiled)(target, body, it))
}

/// Whether llc would take some value apart.
pub fn is_slow(target: &Target, body: &Body) -> bool {
    let is_slow = |ty: &Type, crosses| ty.leaves().iter().any(|leaf| (target.llvm.is_slow)(target, leaf.1, crosses));
    let crosses = |block: &Block| {
        let own = HashSet::<ValueId>::from_iter(
            block.instructions.iter().filter(|it| !matches!(it.kind, Kind::Phi(_))).filter_map(|it| it.result),
        );
        let mut operands = block.instructions.iter().flat_map(|it| it.kind.operands());
        operands.any(|operand| matches!(operand, Operand::Value(value) if !own.contains(value) && is_slow(body.type_of(operand), true)))
    };
    types(body).any(|ty| is_slow(ty, false)) || body.blocks.iter().any(crosses)
}
