//! A rule with its parameters filled in.

use lanelaw_spec::diagnostic::Position;
use lanelaw_spec::semantics::{Addressing, Flag, Flags, FloatPredicate, IntPredicate, Lane, Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Count, Element};

use super::Across;
use crate::instruction::{Effect, Instruction};
use crate::layout::{Fill, Layout};
use crate::sequence::{Number, Sequence};
use crate::target::Target;

/// One named rule of a file, at one target.
#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub file: String,
    pub position: Position,
    /// The rule as written, with the comment above it.
    pub text: String,
    /// Empty where the target lacks the features that the rule asks for.
    pub instances: Vec<Instance>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    /// The parameters' values, such as `R=xmm E=i16`.
    pub binding: String,
    /// The names and types of the constants that the pattern matches. A constant is the same in every lane.
    pub constants: Vec<(String, Element)>,
    /// The instance applies only where all of these are non-zero.
    pub guards: Vec<Number>,
    pub statement: Statement,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Statement {
    Machine(MachineRule),
    Equality(Equality),
    Promotion(Promotion),
}

/// Lanewise IR without flags. A `bitcast` between elements of one width leaves no trace: patterns match bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Pattern {
    /// Any value. The same index twice is the same value.
    Operand(usize),
    /// The same number in every lane, cut to the element's width. Where a pattern is matched, a bare
    /// [`Number::Constant`] takes any such number, and anything else mentions no constant.
    Number(Number, Element),
    Apply(TypedOp, Vec<Pattern>),
}

/// An operand or result of a machine rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Held {
    #[serde(skip)]
    pub name: String,
    pub element: Element,
    pub lanes: Count,
    pub layout: Layout,
}

/// Instructions that do a goal for vectors of exactly `lanes` lanes.
///
/// The sequence's inputs are the parts of each operand in turn, and its results are the result's parts. Lane `i` of
/// the result must be right whatever the operands' other lanes hold, even bits that break their fill. That is what
/// lets a rule serve fewer lanes by padding, and more by repetition when `lanes` fills all its registers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct MachineRule {
    pub goal: Goal,
    pub lanes: Count,
    pub operands: Vec<Held>,
    pub result: Option<Held>,
    pub sequence: Sequence,
    /// Whether the sequence reads [`Number::Length`]. It then does its goal on any count of its lanes, from one to all.
    pub takes_length: bool,
}

impl MachineRule {
    /// Whether it is a masked load or store in fixed registers.
    pub fn is_fixed_access(&self) -> bool {
        matches!(self.goal, Goal::Across(Across::Access(_))) && !self.lanes.scalable
    }

    /// Whether it is such an access with an offset for each lane.
    pub fn is_scattered(&self) -> bool {
        let is_indexed = matches!(self.goal, Goal::Across(Across::Access(it)) if it.addressing == Addressing::Indexed);
        is_indexed && self.is_fixed_access()
    }

    /// Which operand is the address, if it is a plain access or a [masked one in fixed registers](Self::is_fixed_access).
    pub fn address(&self) -> Option<usize> {
        match self.goal {
            Goal::Load { .. } => Some(0),
            Goal::Store { .. } => Some(1),
            Goal::Across(Across::Access(access)) if self.is_fixed_access() => Some(access.stores.into()),
            _ => None,
        }
    }

    /// If it is a [gather](Goal::Gather) by a mask, which way it goes.
    pub fn packing(&self) -> Option<Packing> {
        let (Goal::Gather, [first, second]) = (&self.goal, &self.operands[..]) else { return None };
        match [first, second].map(|held| held.element == Element::BOOL) {
            [false, true] => Some(Packing::Compress),
            [true, false] => Some(Packing::Expand),
            _ => None,
        }
    }

    /// Whether the rule can be proved with `vscale` unknown: each value takes one register or is converted from
    /// scalars, and each instruction that scales or touches memory has a [definition for every length](crate::vectorwise).
    pub fn is_vectorwise(&self, target: &Target) -> bool {
        let instructions = || self.sequence.steps.iter().map(|step| &target[step.instruction]);
        let is_plain = |instruction: &Instruction| instruction.effect == Effect::None && !target.scales(instruction);
        let values = || self.operands.iter().chain(&self.result);
        let is_whole = |held: &Held| held.layout.parts(held.lanes) == 1;
        let collects = matches!(self.goal, Goal::Compute(Pattern::Operand(_)))
            && self.operands[0].layout.lanes == Count::ONE
            && self.lanes.min.is_power_of_two();
        instructions().all(|instruction| instruction.vectorwise.is_some() || is_plain(instruction))
            && (matches!(self.goal, Goal::Across(_)) && !self.is_fixed_access()
                || values().skip(usize::from(collects)).all(is_whole)
                    && values().any(|held| target[held.layout.class].bits.scalable)
                    && !matches!(self.goal, Goal::Branch(_)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Goal {
    /// The result is the pattern's value. A bare operand makes the rule a conversion between two layouts.
    Compute(Pattern),
    /// The scalar result is this lane of the one operand, which takes one register.
    Extract(u32),
    /// The result, in one register, is the first operand with this lane replaced by the scalar second. With only
    /// the scalar operand, the other lanes are poison.
    Insert(u32),
    /// Every lane of the result, in one register, is the one scalar operand.
    Splat,
    /// The scalar result combines all the lanes of the one operand, and so serves no other lane count.
    Reduce(Op),
    /// The result is loaded from the one operand, an address with this alignment. No other byte is read, but in an
    /// aligned block that has some of the value's.
    Load { align: u32 },
    /// The first operand is stored at the second, an address with this alignment. No other byte is touched.
    Store { align: u32 },
    /// Each lane is the one of the first operand that the second names, or poison if the rule has no such lane.
    ///
    /// Of wider elements, one operand may instead be a mask: see [`Packing`].
    Gather,
    /// Lanes are counted at run time.
    Across(Across),
    /// The last step branches exactly when the pattern, a scalar `i1`, is true.
    Branch(Pattern),
}

/// How a mask moves lanes. The result's other lanes are poison, and all are if any of the mask is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Packing {
    /// `vector, mask`: the enabled lanes of the vector become the first of the result.
    Compress,
    /// `mask, vector`: the first lanes of the vector become the enabled ones of the result.
    Expand,
}

impl Packing {
    /// The vector and the mask, from the operands, or the other way round.
    pub fn arrange<T>(self, [first, second]: [T; 2]) -> [T; 2] {
        if self == Packing::Compress { [first, second] } else { [second, first] }
    }
}

/// Two patterns that allow the same results, poison included.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Equality {
    pub operands: Vec<(String, Element)>,
    /// Neither side is a bare operand.
    pub left: Pattern,
    pub right: Pattern,
    /// The search uses the rule only where no machine rule does the left side's operation in vector registers
    /// (for a scalar, in any).
    pub fallback: bool,
}

/// How an operation on narrow elements is done by one on wider lanes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Promotion {
    pub narrow: TypedOp,
    /// `None` where the operand's lane already is the result's, as for a `trunc`.
    pub wide: Option<TypedOp>,
    /// The width of the lane that holds each operand, and its fill. One that is not promoted has its own width.
    pub operands: Vec<(u32, Fill)>,
    pub result: (u32, Fill),
}

impl Pattern {
    /// A flag, and what may stand for an operation that has it.
    pub fn assuming(op: TypedOp) -> Option<(Flag, Pattern)> {
        use IntPredicate::*;
        let operands = || Vec::from_iter((0..op.op.arity()).map(Pattern::Operand));
        let other = |other| Pattern::Apply(TypedOp { op: other, ..op }, operands());
        let extreme = |wins| {
            let first = Pattern::Apply(TypedOp::on(Op::FCmp(wins), op.from), operands());
            Pattern::Apply(TypedOp::on(Op::Select, op.from), [vec![first], operands()].concat())
        };
        Some(match op.op {
            Op::MinNum => (Flag::Nnan, extreme(FloatPredicate::Olt)),
            Op::MaxNum => (Flag::Nnan, extreme(FloatPredicate::Ogt)),
            Op::UIToFP => (Flag::Nneg, other(Op::SIToFP)),
            Op::ICmp(own) => {
                let (_, signed) =
                    [(Ugt, Sgt), (Uge, Sge), (Ult, Slt), (Ule, Sle)].into_iter().find(|it| it.0 == own)?;
                (Flag::SameSign, other(Op::ICmp(signed)))
            }
            _ => return None,
        })
    }

    /// The pattern's value on one lane, and whether the behaviour is undefined there. `choose` gives the choice of
    /// each operation that has one.
    pub fn eval(&self, operands: &[Lane], constants: &[Term], choose: &mut dyn FnMut(u32) -> Term) -> (Lane, Term) {
        match self {
            Pattern::Operand(index) => (operands[*index], Term::FALSE),
            Pattern::Number(number, element) => {
                (Lane::exactly(number.eval(constants).resize(element.bits())), Term::FALSE)
            }
            Pattern::Apply(op, patterns) => {
                let (lanes, undefined): (Vec<Lane>, Vec<Term>) =
                    patterns.iter().map(|pattern| pattern.eval(operands, constants, choose)).unzip();
                let choice = op.choice_width().map_or(Term::FALSE, choose);
                (op.apply(Flags::NONE, &lanes, choice), Term::any(undefined) | op.is_undefined(&lanes))
            }
        }
    }
}
