//! What is known of the configuration at each point, on every path that leads there.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use lanelaw_model::frame::Configuration;
use lanelaw_model::instruction::{Effect, InstructionId};
use lanelaw_model::program::{Op, Operand};
use lanelaw_model::register::Register;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::facts::Facts;
use crate::layout::{Leave, Piece};
use crate::units::Units;

/// From the most that can be known to the least.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Known {
    /// It is what the setters of this number would make it, with the registers as they are now.
    Set(u32),
    Valid,
    Nothing,
}

impl Known {
    fn meet(self, other: Known) -> Known {
        match (self, other) {
            (Known::Nothing, _) | (_, Known::Nothing) => Known::Nothing,
            _ if self == other => self,
            _ => Known::Valid,
        }
    }
}

/// What one instruction does to the configuration.
#[derive(Clone, Copy, Default)]
pub(super) struct Role {
    /// For a setter, what is known after it. That is [`Known::Set`] if it may run between any two steps, with a result
    /// that only its data registers decide.
    pub gives: Option<Known>,
    pub needs_any: bool,
    writes: Units,
}

pub(super) struct Flow<'a> {
    facts: &'a Facts<'a>,
    /// The units of the configuration's register.
    state: Units,
    /// Equal setters share a number.
    numbers: FxHashMap<(InstructionId, SmallVec<[Operand; 2]>, Register), u32>,
    /// By that number, the units that they read.
    reads: Vec<Units>,
}

impl<'a> Flow<'a> {
    pub fn new(facts: &'a Facts<'a>, configuration: &Configuration) -> Flow<'a> {
        let bank = facts.target[configuration.class].bank;
        let state = facts.units.of(Register { bank, unit: 0 }, configuration.class);
        Flow { facts, state, numbers: FxHashMap::default(), reads: Vec::new() }
    }

    #[inline(always)]
    pub fn role(&mut self, op: &Op) -> Role {
        let (facts, writing) = (self.facts, |writes| Role { writes, ..Role::default() });
        match *op {
            Op::Run { instruction, ref inputs, output } => {
                let traits = facts.traits(instruction);
                let written = output.map_or(0, |register| facts.units.unit(register).span(traits.span));
                let gives = output.filter(|_| written & self.state != 0).map(|it| self.given(instruction, inputs, it));
                Role { gives, needs_any: traits.needs_any_configuration, writes: written | traits.clobbers }
            }
            Op::Branch { instruction, .. } => writing(facts.traits(instruction).clobbers),
            Op::Locate(_, register) | Op::Pop(register) => writing(facts.units.set(&[register])),
            Op::Call(_) | Op::Narrow(_) => writing(self.state),
            Op::Jump(_) | Op::Return | Op::Trap | Op::Push(_) | Op::Join => Role::default(),
        }
    }

    #[inline(never)]
    fn given(&mut self, setter: InstructionId, inputs: &[Operand], output: Register) -> Known {
        let (facts, clobbers) = (self.facts, self.facts.traits(setter).clobbers);
        let (scratch, mut reads) = (facts.units.set(facts.target.frame.scratch.as_slice()), 0);
        for (input, port) in inputs.iter().zip(&facts.target[setter].inputs) {
            match *input {
                Operand::Immediate(_) => {}
                Operand::Register(register) => reads |= port.class().map_or(0, |class| facts.units.of(register, class)),
                Operand::Address(_) => return Known::Valid,
            }
        }
        let only_computes = matches!(facts.target[setter].effect, Effect::None) && clobbers & !scratch == 0;
        if !only_computes || reads & (self.state | scratch) != 0 {
            return Known::Valid;
        }
        Known::Set(*self.numbers.entry((setter, SmallVec::from_slice(inputs), output)).or_insert_with(|| {
            self.reads.push(reads);
            self.reads.len() as u32 - 1
        }))
    }

    #[inline]
    pub fn after(&self, known: Known, role: &Role) -> Known {
        match (role.gives, known) {
            (Some(given), _) => given,
            _ if role.writes & self.state != 0 => Known::Nothing,
            (None, Known::Set(number)) if role.writes & self.reads[number as usize] != 0 => Known::Valid,
            // Such an instruction has a setter before it, or is about to be given one.
            (None, Known::Nothing) if role.needs_any => Known::Valid,
            (None, _) => known,
        }
    }

    pub fn after_all(&self, known: Known, roles: &[Role]) -> Known {
        let since_last_setter = roles.iter().rposition(|role| role.gives.is_some()).unwrap_or(0);
        roles[since_last_setter..].iter().fold(known, |known, role| self.after(known, role))
    }

    /// What is known on entry to each of `blocks`, which are entered only at the first, where `start` is known.
    pub fn entries(
        &self,
        pieces: &[Piece],
        roles: &[Vec<Role>],
        blocks: Range<usize>,
        start: Known,
    ) -> Vec<Option<Known>> {
        let mut entries = vec![None; blocks.len()];
        entries[0] = Some(start);
        let mut work = BinaryHeap::from([Reverse(blocks.start)]);
        while let Some(Reverse(block)) = work.pop() {
            let known = entries[block - blocks.start].expect("only a block that is reached is queued");
            let (mut known, leave) = (self.after_all(known, &roles[block]), &pieces[block].leave);
            if let Leave::Branch { instruction, .. } = *leave {
                known = self.after(known, &Role { writes: self.facts.traits(instruction).clobbers, ..Role::default() });
            }
            for &to in leave.targets().iter().filter(|to| blocks.contains(to)) {
                let entry = &mut entries[to - blocks.start];
                let met = Some(entry.map_or(known, |old: Known| old.meet(known)));
                if std::mem::replace(entry, met) != met {
                    work.push(Reverse(to));
                }
            }
        }
        entries
    }
}
