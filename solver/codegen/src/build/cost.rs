//! What the code of a scratch block costs.

use lanelaw_model::instruction::{Constraint, Cost, Input, SIMPLE};
use lanelaw_model::register::{Class, ClassId};
use smallvec::SmallVec;

use super::Builder;
use crate::ssa::{Operand, Statement};

/// What using a constant adds to an instruction: it is mostly hoisted, or read from memory in passing.
const CONSTANT: Cost = 2;

impl Builder {
    /// For pricing: a register that some code of this cost would make from `inputs`. If it is free, it is the first.
    pub fn pretend(&mut self, class: ClassId, inputs: &[Operand], cost: Cost) -> Operand {
        self.pretended.0 += cost;
        self.pretended.1.extend(inputs);
        if cost == 0 { inputs[0] } else { Operand::Register(self.value(class)) }
    }

    /// The cost of the block's statements that have an effect or lead to `results`, with the copies that
    /// two-address instructions are sure to need, and the sums for offsets that cannot be encoded.
    pub fn cost(&self, results: &[Operand]) -> Cost {
        let (mut live, mut cost) = (SmallVec::<[bool; 64]>::from_elem(false, self.values.len()), self.pretended.0);
        let live = &mut live[..];
        let read = |live: &mut [bool], operands: &[Operand]| {
            operands.iter().for_each(|operand| operand.values().for_each(|value| live[value.index()] = true));
        };
        read(live, results);
        read(live, &self.pretended.1);
        for statement in self.statements.iter().rev() {
            let Statement::Run { instruction, inputs, output, .. } = statement else { continue };
            if output.is_some_and(|output| !live[output.index()]) {
                continue;
            }
            let instruction = &self.target[*instruction];
            if let Some(Constraint::Tied(tied)) = instruction.output.map(|output| output.constraint) {
                let twin = instruction.commutes.and_then(|(a, b)| [(a, b), (b, a)].into_iter().find(|p| p.0 == tied));
                let survives = |input: usize| {
                    inputs[input].values().any(|v| live[v.index()] || self.values[v.index()].constant.is_some())
                };
                let copy = instruction.output.and_then(|output| self.target.frame.moves(output.class).copy);
                let copy = copy.map_or(SIMPLE, |copy| self.target[copy].cost.max(SIMPLE));
                cost += copy * Cost::from(survives(tied) && twin.is_none_or(|(_, twin)| survives(twin)));
            }
            // Of two spellings, that one wins whose constant can be read from memory.
            let in_memory =
                instruction.inputs.iter().position(|it| matches!(it, Input::Register { memory: Some(_), .. }));
            let is_constant =
                |input: &Operand| input.value().is_some_and(|v| self.values[v.index()].constant.is_some());
            let needs_register = in_memory == Some(1) && instruction.commutes.is_none() && is_constant(&inputs[0]);
            let is_far = inputs.iter().any(|input| input.is_far(self.target, instruction));
            let sum = if is_far { self.target[self.target.frame.add_immediate].cost } else { 0 };
            cost += instruction.cost + Cost::from(needs_register) + sum;
            read(live, inputs);
        }
        // A scalable register has to be filled, and a group of them leaves fewer for other values.
        let price = |class: &Class| if class.bits.scalable { 2 * CONSTANT * Cost::from(class.span) } else { CONSTANT };
        let constants = live.iter().zip(&self.values).filter(|(live, info)| **live && info.constant.is_some());
        cost + constants.map(|(_, info)| price(&self.target[info.class])).sum::<Cost>()
    }
}
