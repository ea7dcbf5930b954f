//! Visiting the operands of instructions, and the parts of constants.

use smallvec::SmallVec;

use super::{BlockId, Body, Constant, Instruction, Kind, Operand, Terminator};
use crate::semantics::{Flag, Op};
use crate::term::Term;
use crate::types::Type;

/// Visits the operands of a `&Kind` or a `&mut Kind`, borrowed in the same way.
macro_rules! visit {
    ($kind:expr, $visit:ident) => {
        match $kind {
            Kind::Alloca { .. } => {}
            Kind::Bitcast(a) | Kind::Deinterleave(a) => $visit(a),
            Kind::ExtractValue { aggregate: a, .. } | Kind::Load { address: a, .. } => $visit(a),
            Kind::ExtractElement { vector: a, index: b }
            | Kind::Shuffle { first: a, second: b, .. }
            | Kind::InsertValue { aggregate: a, member: b, .. }
            | Kind::Store { value: a, address: b, .. } => {
                $visit(a);
                $visit(b)
            }
            Kind::InsertElement { vector, lane, index } => [vector, lane, index].into_iter().for_each($visit),
            Kind::Lanewise { operands, .. } | Kind::Intrinsic { operands, .. } => {
                IntoIterator::into_iter(operands).for_each($visit)
            }
            Kind::Reduce { start, vector, .. } => IntoIterator::into_iter(start).chain([vector]).for_each($visit),
            Kind::GetElementPtr { base: first, indices: rest, .. }
            | Kind::Call { callee: first, arguments: rest, .. } => {
                $visit(first);
                IntoIterator::into_iter(rest).for_each($visit)
            }
            Kind::Phi(incoming) => IntoIterator::into_iter(incoming).for_each(|(operand, _)| $visit(operand)),
        }
    };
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
        let mut operands = SmallVec::new();
        self.for_each_operand(|operand| operands.push(operand));
        operands
    }

    pub fn operands_mut(&mut self) -> SmallVec<[&mut Operand; 4]> {
        let mut operands = SmallVec::new();
        let mut add = |operand| operands.push(operand);
        visit!(self, add);
        operands
    }

    /// Visits [`Kind::operands`] without listing them.
    #[inline(always)]
    pub fn for_each_operand<'a>(&'a self, mut visit: impl FnMut(&'a Operand)) {
        visit!(self, visit)
    }

    /// If it adds a small number to a scalar of so many bits, by `add` or by `or disjoint`: those two.
    #[doc(hidden)]
    pub fn displacement(&self, bits: u32) -> Option<(&Operand, i16)> {
        let Kind::Lanewise { op, flags, operands } = self else { return None };
        let [term @ Operand::Value(_), number @ Operand::Constant(Type::Scalar(element), _)] = &operands[..] else {
            return None;
        };
        let is_sum = *op == Op::Add || *op == Op::Or && flags.has(Flag::Disjoint);
        let number = Term::constant(bits, number.number().filter(|_| is_sum && element.bits() == bits)?);
        Some((term, number.signed_value()?.try_into().ok()?))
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
