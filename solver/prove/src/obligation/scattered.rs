//! The obligation of a gather or a scatter in fixed registers.
//!
//! The sequence must make one access for each lane, in order, just where the lane is enabled. Memory is then whatever
//! each access finds, so lanes that overlap need no thought.

use lanelaw_model::instruction::Machine;
use lanelaw_model::layout::Fill;
use lanelaw_model::rule::{MachineRule, Pattern};
use lanelaw_model::sequence::viewed;
use lanelaw_model::target::Target;
use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::term::{Bits, Term};
use lanelaw_spec::types::Element;

use super::machine::{Run, address, execute, operand};
use super::outcomes::alone;
use crate::sheet::{HeldLane, Sheet};

struct Access {
    happens: Term,
    writes: bool,
    address: Term,
    /// What it finds or leaves.
    bits: Bits,
}

/// Notes each access.
struct Recorder<'a> {
    sheet: &'a mut Sheet,
    vscale: u32,
    accesses: Vec<Access>,
    trap: Term,
}

impl Machine for Recorder<'_> {
    fn load(&mut self, address: Term, bytes: u32) -> Bits {
        self.load_if(Term::TRUE, address, bytes)
    }

    fn load_if(&mut self, happens: Term, address: Term, bytes: u32) -> Bits {
        let found = Vec::from_iter((0..bytes).map(|_| self.sheet.named("memory", 8)));
        self.accesses.push(Access { happens, writes: false, address, bits: found.iter().copied().collect() });
        found.into_iter().map(|byte| happens.select(byte, byte.like(0))).collect()
    }

    fn store(&mut self, address: Term, bits: &Bits) {
        self.store_if(Term::TRUE, address, bits);
    }

    fn store_if(&mut self, happens: Term, address: Term, bits: &Bits) {
        self.accesses.push(Access { happens, writes: true, address, bits: bits.clone() });
    }

    fn unspecified(&mut self, width: u32) -> Term {
        self.sheet.unknown(width)
    }

    fn trap_if(&mut self, condition: Term) {
        self.trap = self.trap | condition;
    }

    fn branch_if(&mut self, _: Term) {
        self.sheet.claim(&[], Term::FALSE, "it branches");
    }

    fn vscale(&self) -> u32 {
        self.vscale
    }
}

pub(super) fn pose(sheet: &mut Sheet, target: &Target, vscale: u32, rule: &MachineRule, constants: &[Term]) {
    let mut inputs = Vec::new();
    let operands = Vec::from_iter(rule.operands.iter().map(|held| operand(sheet, target, vscale, held, &mut inputs)));
    let [stored @ .., base, offsets, mask] = &operands[..] else { unreachable!("the reader counted the operands") };
    let base = address(sheet, base[0], 1);
    sheet.assume(Term::all(mask.iter().map(|lane| !lane.poison & lane.is_sound())));
    let bits = rule.result.as_ref().unwrap_or(&rule.operands[0]).element.bits();

    let mut recorder = Recorder { sheet, vscale, accesses: Vec::new(), trap: Term::FALSE };
    let results = execute(&mut recorder, target, &rule.sequence, &inputs, constants);
    let got = results.first().map(|register| viewed(register, rule.lanes.min * bits, &mut recorder).lanes(bits));
    let Recorder { accesses, trap, .. } = recorder;
    let is_alike = |access: &Access| access.writes != stored.is_empty() && access.bits.width() == bits;
    if accesses.len() != mask.len() || !accesses.iter().all(is_alike) {
        return sheet.claim(&[], Term::FALSE, "it does not make one access for each lane");
    }

    let (run, select) = (Run { constants, trap }, alone(TypedOp::on(Op::Select, Element::Int(bits))));
    for (index, ((access, &is_on), &offset)) in accesses.iter().zip(mask).zip(offsets).enumerate() {
        let scale = if offset.bits < target.pointer_bits { bits / 8 } else { 1 };
        let place = base + offset.value().bits.sext(target.pointer_bits) * u128::from(scale);
        let is_there = !access.happens | offset.poison | access.address.equals(place);
        sheet.claim(&[is_on], access.happens.equals(is_on.value().bits), format_args!("lane {index} ignores its mask"));
        sheet.claim(&[offset], is_there, format_args!("lane {index} has the wrong address"));
        let moved = access.bits.term();
        match &got {
            Some(got) => {
                let sources = [is_on, HeldLane::in_memory(moved), HeldLane::in_memory(moved.like(0))];
                run.claim_lane(sheet, &select, &sources, index, got[index], (bits, Fill::Any));
            }
            None => run.claim_lane(sheet, &Pattern::Operand(0), &[stored[0][index]], index, moved, (bits, Fill::Any)),
        }
    }
}
