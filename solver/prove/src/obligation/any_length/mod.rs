//! The obligation of a machine rule, with `vscale`, the count of live lanes and the lane in question all unknown.
//!
//! One claim says that every lane which the result depends on lies below the `vl` that made it, so that nothing rests on
//! an agnostic lane. The others take that for granted, and so are the same for every LMUL.

mod across;
mod registers;

use lanelaw_model::layout::Fill;
use lanelaw_model::rule::{Goal, Held, MachineRule, Pattern};
use lanelaw_model::target::Target;
use lanelaw_model::vectorwise::{INDEX_BITS, index};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;

use super::machine::{Run, address, count_enabled, is_aligned};
use crate::sheet::{HeldLane, Sheet};
use registers::{Access, Register, Registers};

/// An operand, and whether the one lane of it that a claim reads is poison.
struct Operand<'r> {
    held: &'r Held,
    register: Register,
    poison: Term,
}

fn decimal(term: Term) -> String {
    term.value().unwrap_or_default().to_string()
}

/// Any number up to `most`. It needs no assumption, so a claim that does not mention it is free of it.
fn up_to(sheet: &mut Sheet, most: Term) -> Term {
    sheet.unknown(INDEX_BITS).umin(most)
}

fn any_register(registers: &mut Registers, target: &Target, held: &Held) -> Register {
    match target[held.layout.class].bits {
        Count { scalable: true, .. } => registers.unknown(held.layout.lane_bits),
        Count { min, .. } => {
            let word = registers.sheet.unknown(min);
            registers.word(word)
        }
    }
}

impl Operand<'_> {
    fn lane(&self, registers: &mut Registers, target: &Target, at: Term) -> HeldLane {
        let Held { name, layout, element, .. } = self.held;
        let raw = registers.lane(Term::TRUE, self.register, layout.lane_bits, at);
        let lane = HeldLane { raw, poison: self.poison, bits: element.bits(), fill: layout.fill };
        if registers.sheet.is_replay() {
            registers.sheet.show(&format!("{name}: {}", target.describe(*layout, lane.bits)), || lane.describe());
        }
        lane
    }
}

pub(super) fn pose(sheet: &mut Sheet, target: &Target, rule: &MachineRule, constants: &[Term]) {
    let (least, most) = (target.vscales[0], target.vscales[target.vscales.len() - 1]);
    let vscale = index(least) << up_to(sheet, index((most / least).ilog2()));
    sheet.show("vscale", || decimal(vscale));
    let mut registers = Registers::new(sheet, target, vscale);
    if let Goal::Across(goal) = rule.goal {
        return across::pose(&mut registers, target, goal, rule, constants);
    }
    let all = registers.count(rule.lanes);
    let live = if rule.takes_length { up_to(registers.sheet, all - 1) + 1 } else { all };
    registers.sheet.show("live lanes", || decimal(live));
    let constants = &[constants, &[live]].concat();
    let at = up_to(registers.sheet, live - 1);

    let (mut operands, mut given, mut made) = (Vec::new(), Vec::new(), Vec::new());
    for held in &rule.operands {
        let any = |_| any_register(&mut registers, target, held);
        let parts = Vec::from_iter((0..held.layout.parts(held.lanes)).map(any));
        let register = if let [only] = parts[..] { only } else { registers.row(&parts, held.layout.lane_bits) };
        given.extend(parts);
        operands.push(Operand { held, register, poison: registers.sheet.unknown(1) });
    }

    // The lanes that the claims read come first, so that each is an unknown of its own.
    let is_scalar = |operand: &Operand| operand.held.lanes == Count::ONE;
    let places: Vec<(&Operand, Term)> = match rule.goal {
        Goal::Reduce(_) => (0..rule.lanes.min).map(|lane| (&operands[0], index(lane))).collect(),
        Goal::Extract(lane) => vec![(&operands[0], index(lane))],
        Goal::Gather if rule.packing().is_some() => {
            (0..rule.lanes.min).map(|lane| (&operands[1], index(lane))).collect()
        }
        Goal::Gather => vec![(&operands[1], at)],
        _ => operands.iter().map(|operand| (operand, if is_scalar(operand) { index(0) } else { at })).collect(),
    };
    let mut sources: Vec<HeldLane> =
        places.iter().map(|(operand, at)| operand.lane(&mut registers, target, *at)).collect();
    if rule.goal == Goal::Gather && rule.packing().is_none() {
        let (indices, from) = (sources[0], sources[0].value().bits.zext(64));
        registers.sheet.assume(!indices.poison & indices.is_sound() & from.ult(all.zext(64)));
        sources = vec![operands[0].lane(&mut registers, target, from.trunc(INDEX_BITS))];
    }
    if let Goal::Load { align } | Goal::Store { align } = rule.goal {
        registers.base = address(registers.sheet, sources[sources.len() - 1], align);
    }

    for step in &rule.sequence.steps {
        made.push(registers.run(step, &given, &made, constants));
    }
    let result = rule.sequence.results.first().map(|source| registers.source(source, &given, &made, constants));
    let subject = rule.result.as_ref().unwrap_or(&rule.operands[0]);
    let (bits, layout) = (subject.element.bits(), subject.layout);
    let size = live.zext(target.pointer_bits) * u128::from(bits);
    claim_loads(&mut registers, size);

    let (run, copy) = (Run { constants, trap: registers.trap }, &Pattern::Operand(0));
    let claim = |registers: &mut Registers, pattern, sources: &[HeldLane], register, at: Term, (width, fill)| {
        let got = registers.lane(Term::TRUE, register, width, at);
        run.claim_lane(registers.sheet, pattern, sources, decimal(at), got, (bits, fill));
    };
    let held = (layout.lane_bits, layout.fill);
    match (&rule.goal, result) {
        (Goal::Compute(pattern), Some(result)) => claim(&mut registers, pattern, &sources, result, at, held),
        (Goal::Gather, Some(result)) if rule.packing().is_some() => {
            registers.sheet.claim(&[], !run.trap, "it traps");
            let (lane, rank) = (operands[0].lane(&mut registers, target, at), rank(registers.sheet, &sources, at));
            claim(&mut registers, copy, &[lane], result, rank, held);
        }
        (Goal::Splat | Goal::Gather, Some(result)) => claim(&mut registers, copy, &sources, result, at, held),
        (Goal::Extract(_), Some(result)) => claim(&mut registers, copy, &sources, result, index(0), held),
        (Goal::Insert(lane), Some(result)) => {
            let (vector, scalar) = sources.split_at(sources.len() - 1);
            claim(&mut registers, copy, scalar, result, index(*lane), held);
            if let [kept] = *vector {
                let got = registers.lane(Term::TRUE, result, layout.lane_bits, at);
                let got = at.is((*lane).into()).select(kept.raw, got);
                run.claim_lane(registers.sheet, copy, vector, decimal(at), got, (bits, layout.fill));
            }
        }
        (Goal::Reduce(op), Some(result)) => {
            let got = registers.lane(Term::TRUE, result, layout.lane_bits, index(0));
            registers.sheet.claim_unless(&[], Term::from(!rule.lanes.scalable), Term::TRUE, "it has no end");
            claim_defined(&mut registers);
            return run.claim_reduced(registers.sheet, *op, &sources, got, layout.fill);
        }
        (Goal::Load { .. }, Some(result)) if bits.is_power_of_two() => {
            let loaded = HeldLane::in_memory(registers.lane(Term::TRUE, registers.memory, bits, at));
            claim(&mut registers, copy, &[loaded], result, at, held);
        }
        (Goal::Store { .. }, _) if bits.is_power_of_two() => {
            if let Some(memory) = claim_store(&mut registers, size) {
                claim(&mut registers, copy, &sources[..1], memory, at, (bits, Fill::Any));
            }
        }
        _ => registers.sheet.claim_unless(&[], Term::FALSE, Term::TRUE, "its goal is not covered"),
    }
    claim_defined(&mut registers);
}

/// Assumes that a mask enables a lane, and gives how many it enables before that one.
fn rank(sheet: &mut Sheet, mask: &[HeldLane], at: Term) -> Term {
    let places = || (0..).zip(mask).map(|(place, lane)| (place as usize, at.equals(index(place)), lane));
    sheet.assume(Term::all(mask.iter().map(|lane| !lane.poison & lane.is_sound())));
    sheet.assume(Term::any(places().map(|(_, is_here, lane)| is_here & lane.value().bits)));
    let before = |other, (place, is_here, _): (usize, Term, _)| is_here.select(count_enabled(&mask[..place]), other);
    places().fold(count_enabled(&[]), before).zext(INDEX_BITS)
}

/// A lane that is read and not defined need not spoil the result, so only the claim about the result can refute.
fn claim_defined(registers: &mut Registers) {
    let defined = Term::all(registers.defined.iter().copied());
    registers.sheet.claim_unless(&[], defined, Term::TRUE, "it reads an agnostic lane");
}

/// That an access lies within a value of `size` bits.
fn claim_within(
    registers: &mut Registers,
    Access { happens, address, bytes, align, .. }: Access,
    size: Term,
    verb: &str,
) {
    let (offset, size) = (address - registers.base, (size + 7) >> 3);
    let within = offset.ult(size) & (offset + u128::from(bytes)).ule(size);
    let fault = format!("it {verb} {bytes} bytes at offset {} of a {}-byte value", decimal(offset), decimal(size));
    registers.sheet.claim(&[], happens.implies(within), fault);
    registers.sheet.claim(&[], happens.implies(is_aligned(address, align)), "it traps");
}

fn claim_loads(registers: &mut Registers, size: Term) {
    for access in std::mem::take(&mut registers.loads) {
        claim_within(registers, access, size, "reads");
    }
}

/// Claims that one store writes the value's bytes from first to last, and gives them. Other orders are left undecided.
fn claim_store(registers: &mut Registers, size: Term) -> Option<Register> {
    let is_single = registers.stores.len() == 1;
    let mut memory = None;
    for (store, align) in std::mem::take(&mut registers.stores) {
        let any = registers.sheet.unknown(INDEX_BITS);
        let happens = registers.is_active(Term::TRUE, &store.active, &store.inputs, any);
        let writes = (store.writes)(&mut registers.view(store.inputs.clone(), happens), any);
        let is_plain = Term::from(writes.len() == 1) & happens.equals(any.ult(store.active.length));
        registers.sheet.claim_unless(&[], is_plain, Term::TRUE, "it is masked, or stores segments");
        let (address, value) = writes[0];
        let (bits, wide) = (value.width(), |count: Term| count.zext(size.width()));
        claim_within(registers, Access { lane: any, happens, address, bytes: bits / 8, align }, size, "writes");
        let in_order = (address - registers.base).equals(wide(any) * u128::from(bits / 8));
        registers.sheet.claim_unless(&[], happens.implies(in_order), Term::TRUE, "its lanes are out of order");
        let written = wide(store.active.length) * u128::from(bits);
        let doubt = Term::from(!is_single) | size.ule(written);
        registers.sheet.claim_unless(&[], written.equals(size), doubt, "it leaves some of the value's bytes unwritten");
        memory = Some(registers.stored(store, bits));
    }
    registers.sheet.claim(&[], !registers.trap, "it traps");
    registers.sheet.claim_unless(&[], Term::from(is_single), Term::from(memory.is_some()), "it stores nothing");
    memory
}
