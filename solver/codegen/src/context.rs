//! What is settled about a function's registers and constants before it is scheduled.

use lanelaw_model::instruction::{Access, Effect, Input, Instruction, InstructionId};
use lanelaw_model::register::{ClassId, ClassKind, Register};
use lanelaw_model::target::Target;

use crate::Error;
use crate::constants::{Maker, all_makers};
use crate::facts::{Allocatable, Facts};
use crate::operands::tied_input;
use crate::ssa::{Constant, Function, Statement, Value};
use crate::units::{Numbering, Units};

pub(crate) struct Context<'a> {
    pub target: &'a Target,
    pub facts: &'a Facts<'a>,
    pub units: Numbering<'a>,
    /// By class.
    registers: &'a [Allocatable],
    /// The units that cost a save and a restore to use.
    pub preserved: Units,
    makers: Vec<&'a [Maker]>,
}

impl<'a> Context<'a> {
    pub fn new(function: &Function, facts: &'a Facts<'a>) -> Result<Context<'a>, Error> {
        let (target, units) = (facts.target, facts.units);
        let outgoing =
            function.blocks.iter().flat_map(|block| &block.statements).filter_map(|statement| match statement {
                Statement::Call(call) => Some(call.stack_alignment),
                Statement::Run { .. } => None,
            });
        let spills = function.values.iter().map(|info| facts.spill_alignments[info.class.index()]);
        let mut alignments = function.slots.iter().map(|slot| slot.align).chain(outgoing).chain(spills);
        let may_realign = alignments.any(|align| align > target.frame.stack.alignment);
        let (registers, preserved) = (&facts.registers[usize::from(may_realign)], units.set(&function.preserved));
        Ok(Context { target, facts, units, registers, preserved, makers: all_makers(function, facts)? })
    }

    /// The registers that may be allocated, the best first, with their units.
    pub fn registers(&self, class: ClassId) -> &[(Register, Units)] {
        &self.registers[class.index()].each
    }

    pub fn allows(&self, class: ClassId, register: Register) -> bool {
        self.registers[class.index()].firsts >> self.units.number(register) & 1 == 1
    }

    /// The cheapest way to make a constant that leaves `live` alone.
    pub fn maker(&self, constant: Value, live: Units) -> Option<Maker> {
        let harmless = |id: InstructionId| self.units.set(&self.target[id].clobbers) & live == 0;
        self.makers[constant.index()].iter().copied().find(|maker| maker.instruction().is_none_or(harmless))
    }

    /// The register that an input must be in. Implicit state has only one.
    pub fn fixed(&self, input: Input) -> Option<Register> {
        let Input::Register { class, fixed, .. } = input else { return None };
        fixed.or_else(|| self.only_register(class))
    }

    pub fn only_register(&self, class: ClassId) -> Option<Register> {
        (self.target[class].kind == ClassKind::State).then(|| self.registers(class)[0].0)
    }

    /// Whether an input could read a value straight from its spill or its pool entry.
    pub fn reads_from_memory(
        &self,
        function: &Function,
        instruction: &Instruction,
        input: usize,
        value: Value,
    ) -> bool {
        let Input::Register { memory: Some(Access { bytes, align }), .. } = instruction.inputs[input] else {
            return false;
        };
        let class = function.class_of(value);
        let size = self.target[class].bits.min / 8;
        let alignment = match function.constant_of(value) {
            None => self.facts.spill_alignments[class.index()],
            Some(Constant::Bytes(_)) if self.target.frame.reaches_pool => size.into(),
            Some(_) => return false,
        };
        bytes <= size && u64::from(align) <= alignment && tied_input(instruction) != Some(input)
    }
}

/// What the class's loads and stores need, or more if the stack gives it for nothing.
pub(crate) fn spill_alignment(target: &Target, class: ClassId) -> u64 {
    let moves = target.frame.moves(class);
    let needed = [moves.load, moves.store].into_iter().flatten().filter_map(|id| match target[id].effect {
        Effect::Loads(access) | Effect::Stores(access) => Some(access.align.into()),
        _ => None,
    });
    needed.fold(u64::from(target[class].bits.min / 8).clamp(1, target.frame.stack.alignment), u64::max)
}
