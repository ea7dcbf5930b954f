//! Visiting the operands of instructions, and the parts of constants.

use smallvec::{SmallVec, smallvec};

use super::{BlockId, Body, Constant, Instruction, Kind, Operand, Terminator};

/// The operands of a `&Kind` or a `&mut Kind`, borrowed in the same way.
macro_rules! operands {
    ($kind:expr) => {
        match $kind {
            Kind::Alloca { .. } => SmallVec::new(),
            Kind::Bitcast(a) | Kind::Deinterleave(a) => smallvec![a],
            Kind::ExtractValue { aggregate: a, .. } | Kind::Load { address: a, .. } => smallvec![a],
            Kind::ExtractElement { vector: a, index: b }
            | Kind::Shuffle { first: a, second: b, .. }
            | Kind::InsertValue { aggregate: a, member: b, .. }
            | Kind::Store { value: a, address: b, .. } => smallvec![a, b],
            Kind::InsertElement { vector, lane, index } => smallvec![vector, lane, index],
            Kind::Lanewise { operands, .. } | Kind::Intrinsic { operands, .. } => listed(operands),
            Kind::Reduce { start, vector, .. } => listed(IntoIterator::into_iter(start).chain([vector])),
            Kind::GetElementPtr { base: first, indices: rest, .. }
            | Kind::Call { callee: first, arguments: rest, .. } => listed(std::iter::once(first).chain(rest)),
            Kind::Phi(incoming) => listed(IntoIterator::into_iter(incoming).map(|(operand, _)| operand)),
        }
    };
}

/// For so few items, `collect` takes several times as long.
#[inline]
fn listed<T>(items: impl IntoIterator<Item = T>) -> SmallVec<[T; 4]> {
    let mut list = SmallVec::new();
    items.into_iter().for_each(|item| list.push(item));
    list
}

impl Body {
    /// Of all its blocks, without their terminators.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }
}

impl Kind {
    /// In the order in which they are written.
    pub fn operands(&self) -> SmallVec<[&Operand; 4]> {
        operands!(self)
    }

    pub fn operands_mut(&mut self) -> SmallVec<[&mut Operand; 4]> {
        operands!(self)
    }
}

impl Terminator {
    pub fn operand(&self) -> Option<&Operand> {
        match self {
            Terminator::Return(value) => value.as_ref(),
            Terminator::Branch { condition: value, .. } | Terminator::Switch { value, .. } => Some(value),
            Terminator::Jump(_) | Terminator::Unreachable => None,
        }
    }

    pub fn operand_mut(&mut self) -> Option<&mut Operand> {
        match self {
            Terminator::Return(value) => value.as_mut(),
            Terminator::Branch { condition: value, .. } | Terminator::Switch { value, .. } => Some(value),
            Terminator::Jump(_) | Terminator::Unreachable => None,
        }
    }

    pub fn successors_mut(&mut self) -> Vec<&mut BlockId> {
        match self {
            Terminator::Return(_) | Terminator::Unreachable => Vec::new(),
            Terminator::Jump(to) => vec![to],
            Terminator::Branch { then, otherwise, .. } => vec![then, otherwise],
            Terminator::Switch { cases, default, .. } => {
                cases.iter_mut().map(|case| &mut case.1).chain([default]).collect()
            }
        }
    }
}

impl Constant {
    /// A lane of a vector, or a member of a struct or array. A scalar is its own lane 0.
    pub fn part(&self, index: usize) -> &Constant {
        match self {
            Constant::List(parts) => &parts[index],
            Constant::Splat(lane) => lane,
            uniform => uniform,
        }
    }

    /// The globals and functions whose addresses it holds.
    pub fn symbols(&self) -> Vec<&str> {
        match self {
            Constant::Symbol(name, _) => vec![name],
            Constant::Splat(lane) => lane.symbols(),
            Constant::List(parts) => parts.iter().flat_map(Constant::symbols).collect(),
            Constant::Poison | Constant::Undef | Constant::Zero | Constant::Bits(_) => Vec::new(),
        }
    }
}
