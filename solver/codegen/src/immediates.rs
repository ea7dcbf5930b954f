//! Moves a number from an immediate to a register, or back, where the other form of the instruction saves one.
//!
//! Instructions of one name and arity do the same, whether an operand is an immediate or a register. If only the form
//! with a register leaves its inputs alone, as x86's `shlx` does, the immediate becomes a constant, which can leave a loop.
//! And a rule that takes a count, or a value to store, in a register may be given a constant that needs none.

use lanelaw_model::instruction::{Constraint, Effect, Input, InstructionId};
use lanelaw_model::register::ClassId;
use lanelaw_model::target::Target;
use lanelaw_spec::term::Term;
use rustc_hash::FxHashMap;

use crate::facts::Facts;
use crate::loops::Loops;
use crate::operands::tied_input;
use crate::ssa::{Constant, Function, Operand, Statement, Value};

/// The form of a tied instruction that takes its immediate in a register of this class, and overwrites no input.
pub(crate) fn untied(target: &Target, id: InstructionId) -> Option<(InstructionId, ClassId)> {
    let tied = &target[id];
    let [first, Input::Immediate { signed: false, .. }] = tied.inputs[..] else { return None };
    target.instructions_named(&tied.name).find_map(|other| match target[other].inputs[..] {
        [own, Input::Register { class, fixed: None, .. }] if own.class() == first.class() => {
            (target[other].output?.constraint == Constraint::Free).then_some((other, class))
        }
        _ => None,
    })
}

/// `reads` says how many operands read each value.
pub(crate) fn untie(function: &mut Function, loops: &Loops, reads: &[u32], facts: &Facts) {
    let target = facts.target;
    let mut constants = FxHashMap::<(ClassId, u64), Value>::default();
    let mut blocks = std::mem::take(&mut function.blocks);
    let repeated = blocks.iter_mut().enumerate().filter(|(index, _)| loops.around(*index).is_some());
    for statement in repeated.flat_map(|(_, block)| &mut block.statements) {
        if let Statement::Run { instruction, inputs, .. } = statement
            && let [Operand::Register(value), Operand::Immediate(number)] = inputs[..]
            && reads[value.index()] > 1
            && tied_input(&target[*instruction]).is_some()
            && let Some((other, class)) = facts.untied(*instruction)
        {
            let bytes = || number.to_le_bytes()[..target[class].bits.min as usize / 8].to_vec();
            let make = || function.fresh(class, Some(Constant::Bytes(bytes())));
            (*instruction, inputs[1]) =
                (other, Operand::Register(*constants.entry((class, number)).or_insert_with(make)));
        }
    }
    function.blocks = blocks;
}

/// The form of an instruction that takes its one word as an immediate.
#[derive(Clone, Copy)]
pub(crate) struct Short {
    pub instruction: InstructionId,
    /// Among its inputs.
    pub place: usize,
    pub bits: u32,
    signed: bool,
    /// How many of the word's bits the instruction reads.
    read: u32,
}

impl Short {
    /// The immediate that stands for a word of these bytes, if one does.
    pub fn immediate(self, bytes: &[u8]) -> Option<u64> {
        let word = Term::constant(self.read, bytes.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte)));
        let cut = word.trunc(self.bits);
        let whole = if self.signed { cut.sext(self.read) } else { cut.zext(self.read) };
        cut.value().filter(|_| whole == word).map(|number| number as u64)
    }
}

pub(crate) fn shortened(target: &Target, id: InstructionId) -> Option<Short> {
    let (long, word) = (&target[id], Input::register(target.frame.word));
    let place = long.inputs.iter().position(|&input| input == word)?;
    let (name, read) = match (&long.effect, &target.frame.configuration) {
        (Effect::Stores(access), None) => (long.name.clone(), 8 * access.bytes),
        (_, configuration) => ((configuration.as_ref()?.with_immediate)(&long.name)?, target.pointer_bits),
    };
    target.instructions_named(&name).find_map(|instruction| {
        let (mut inputs, output) = (target[instruction].inputs.clone(), target[instruction].output);
        let Input::Immediate { bits, signed } = std::mem::replace(inputs.get_mut(place)?, word) else { return None };
        let short = Short { instruction, place, bits, signed, read };
        ((&inputs, output) == (&long.inputs, long.output)).then_some(short)
    })
}

pub(crate) fn shorten(function: &mut Function, facts: &Facts) {
    let bytes = |operand: &Operand| match (operand, &function.values[operand.value()?.index()].constant) {
        (Operand::Register(_), Some(Constant::Bytes(bytes))) => Some(bytes),
        _ => None,
    };
    for statement in function.blocks.iter_mut().flat_map(|block| &mut block.statements) {
        if let Statement::Run { instruction, inputs, .. } = statement
            && inputs.iter().any(|input| bytes(input).is_some())
            && let Some(short) = facts.shortened(*instruction)
            && let Some(number) = bytes(&inputs[short.place]).and_then(|bytes| short.immediate(bytes))
        {
            (*instruction, inputs[short.place]) = (short.instruction, Operand::Immediate(number));
        }
    }
}
