//! The obligation of a machine rule, at one `vscale`.
//!
//! The sequence runs once, on registers of which nothing is known. Each lane of the result then gets a claim that
//! assumes only the lanes that it comes from, so no padding lane and no poison lane can spoil it.

use std::fmt::Display;

use lanelaw_model::instruction::{Effect, Input, Machine};
use lanelaw_model::layout::{Fill, Layout, Order};
use lanelaw_model::reshape;
use lanelaw_model::rule::{Across, Goal, Held, MachineRule, Pattern};
use lanelaw_model::sequence::{Sequence, viewed};
use lanelaw_model::target::Target;
use lanelaw_spec::semantics::{Flags, Lane, Op, TypedOp};
use lanelaw_spec::term::{Bits, Term};
use lanelaw_spec::types::Element;

use super::outcomes::{Allowed, Applied, alone};
use super::processor::{Access, Processor};
use crate::sheet::{HeldLane, Sheet, hex, holding};

/// Where the lanes of an operand or result are, at one `vscale`.
struct Placement {
    layout: Layout,
    lanes: u32,
    per_part: u32,
    parts: usize,
    register_bits: u32,
}

impl Placement {
    fn new(target: &Target, vscale: u32, held: &Held) -> Placement {
        Placement {
            layout: held.layout,
            lanes: held.lanes.at(vscale),
            per_part: held.layout.lanes.at(if held.lanes.scalable { vscale } else { 1 }),
            parts: held.layout.parts(held.lanes),
            register_bits: target[held.layout.class].bits.at(vscale),
        }
    }

    /// The value's lanes, from the lanes of each part.
    fn gather(&self, parts: &[Vec<Term>]) -> Vec<Term> {
        let places = (0..self.lanes).map(|lane| self.layout.place(lane, self.per_part));
        places.map(|(part, index)| parts[part][index]).collect()
    }
}

/// What the sequence did.
pub(super) struct Run<'a> {
    pub constants: &'a [Term],
    pub trap: Term,
}

/// The values of `vscale` at which a rule can behave differently.
pub(super) fn vscales<'t>(target: &'t Target, rule: &MachineRule) -> &'t [u32] {
    let scales = rule.sequence.steps.iter().any(|step| target.scales(&target[step.instruction]))
        || rule.operands.iter().chain(&rule.result).any(|held| target[held.layout.class].bits.scalable);
    if scales { &target.vscales } else { &target.vscales[..1] }
}

/// The cases that a rule is proved in. One whose instructions round addresses down has a case for each place in a
/// block that its address may have: the block's size, and that place.
pub(super) fn skews(target: &Target, rule: &MachineRule) -> Vec<Option<(u32, u32)>> {
    let instructions = rule.sequence.steps.iter().map(|step| &target[step.instruction]);
    let block = instructions.filter(|instruction| instruction.rounds_down).find_map(|rounding| match rounding.effect {
        Effect::Loads(access) | Effect::Stores(access) => Some(access.bytes),
        _ => None,
    });
    match (block, &rule.goal) {
        (Some(block), Goal::Load { align } | Goal::Store { align }) => {
            (0..block).step_by(*align as usize).map(|skew| Some((block, skew))).collect()
        }
        _ => vec![None],
    }
}

pub(super) fn pose(
    sheet: &mut Sheet,
    target: &Target,
    (vscale, skew): (u32, Option<(u32, u32)>),
    rule: &MachineRule,
    constants: &[Term],
) {
    let mut inputs = Vec::new();
    let mut operands: Vec<Vec<HeldLane>> =
        rule.operands.iter().map(|held| operand(sheet, target, vscale, held, &mut inputs)).collect();
    if let (Some((block, skew)), Some(address), Some(input)) = (skew, operands.last_mut(), inputs.last_mut()) {
        let above = address[0].raw.high(target.pointer_bits - block.ilog2());
        address[0].raw = above.concat(Term::constant(block.ilog2(), skew.into()));
        *input = address[0].raw.into();
    }
    let align = if let Goal::Load { align } | Goal::Store { align } = rule.goal { align } else { 1 };
    let (base, moved) = match rule.address() {
        Some(place) => (address(sheet, operands[place][0], align), rule.result.as_ref().or(rule.operands.first())),
        None => (Term::constant(target.pointer_bits, 0), None),
    };
    let moved_bits = moved.map_or(0, |held| held.lanes.at(vscale) * held.element.bits());
    let before: Vec<Term> = (0..moved_bits.div_ceil(8)).map(|_| sheet.named("memory before", 8)).collect();

    let mask = operands.last().filter(|_| rule.is_fixed_access()).map_or(&[][..], Vec::as_slice);
    sheet.assume(Term::all(mask.iter().map(|lane| !lane.poison & lane.is_sound())));
    let enabled = Vec::from_iter(mask.iter().flat_map(|lane| vec![lane.value().bits; before.len() / mask.len()]));

    let (accesses, branches, memory) = (Vec::new(), Vec::new(), before.clone());
    let mut processor = Processor { sheet, vscale, base, memory, enabled, skew, accesses, trap: Term::FALSE, branches };
    let results = execute(&mut processor, target, &rule.sequence, &inputs, constants);
    let got = rule.result.as_ref().map_or_else(Vec::new, |held| result(&mut processor, target, held, &results));
    let Processor { memory: after, accesses, trap, branches, .. } = processor;

    claim_accesses(sheet, &rule.goal, &accesses, before.len());
    let ends_block = rule
        .sequence
        .steps
        .last()
        .is_some_and(|step| matches!(target[step.instruction].effect, Effect::Branches { .. }));
    let (run, copy) = (Run { constants, trap }, &Pattern::Operand(0));
    match (&rule.goal, &rule.result) {
        (Goal::Branch(pattern), _) => {
            let last_only = Term::from(ends_block && branches.len() == 1);
            sheet.claim(&[], last_only, "the last instruction, and no other, must be a branch");
            let sources: Vec<HeldLane> = operands.iter().map(|lanes| lanes[0]).collect();
            return run.claim_branch(sheet, pattern, &sources, Term::any(branches));
        }
        (Goal::Store { .. }, _) => run.claim_stored(sheet, &operands[0], &after.into_iter().collect()),
        (Goal::Across(_), result) => {
            let bits = moved.map_or(0, |held| held.element.bits());
            let [before, after] = [before, after].map(|bytes| Bits::from_iter(bytes).lanes(bits));
            let select = alone(TypedOp::on(Op::Select, Element::Int(bits)));
            for (index, (&is_on, old)) in mask.iter().zip(before).enumerate() {
                let (on, off, got) = match result {
                    Some(_) => (HeldLane::in_memory(old), HeldLane::in_memory(old.like(0)), got[index]),
                    None => (operands[0][index], HeldLane::in_memory(old), after[index]),
                };
                run.claim_lane(sheet, &select, &[is_on, on, off], index, got, (bits, Fill::Any));
            }
        }
        (Goal::Gather, _) if rule.packing().is_some() => {
            sheet.claim(&[], !trap, "it traps");
            claim_packed(sheet, rule, &operands, &got);
        }
        (Goal::Gather, _) => {
            // The lanes are whole, so one that is poison has nothing to keep, and moves as any other does.
            for (index, (named, &got)) in operands[1].iter().zip(&got).enumerate() {
                let is_right = |(place, lane): (u128, &HeldLane)| !named.raw.zext(64).is(place) | got.equals(lane.raw);
                let holds = Term::all((0..).zip(&operands[0]).map(is_right));
                let wanted = named.raw.value().and_then(|place| operands[0].get(place as usize));
                sheet.show("expected", || wanted.map_or("-".into(), |lane| hex(lane.raw)));
                sheet.show("got", || hex(got));
                sheet.claim(&[], holds, format_args!("lane {index} is not the one that its index names"));
            }
            sheet.claim(&[], !trap, "it traps");
        }
        (Goal::Reduce(op), Some(held)) => run.claim_reduced(sheet, *op, &operands[0], got[0], held.layout.fill),
        (goal, Some(held)) => {
            let loaded = before.into_iter().collect::<Bits>().lanes(held.element.bits());
            for (index, &lane) in got.iter().enumerate() {
                let sources: Vec<HeldLane> = match goal {
                    Goal::Load { .. } => vec![HeldLane::in_memory(loaded[index])],
                    Goal::Splat => vec![operands[0][0]],
                    Goal::Extract(from) => vec![operands[0][*from as usize]],
                    Goal::Insert(at) if index == *at as usize => vec![operands[operands.len() - 1][0]],
                    Goal::Insert(_) if operands.len() == 1 => vec![HeldLane { poison: Term::TRUE, ..operands[0][0] }],
                    Goal::Insert(_) => vec![operands[0][index]],
                    // An operand that is broadcast has one lane.
                    _ => operands.iter().map(|lanes| lanes[if lanes.len() == 1 { 0 } else { index }]).collect(),
                };
                let pattern = if let Goal::Compute(pattern) = goal { pattern } else { copy };
                run.claim_lane(sheet, pattern, &sources, index, lane, (held.element.bits(), held.layout.fill));
            }
        }
        (_, None) => sheet.claim(&[], Term::FALSE, "the rule has no result"),
    }
    sheet.claim(&[], Term::from(branches.is_empty() && !ends_block), "it branches");
}

/// Runs the sequence. An instruction whose address lacks the alignment that it declares traps.
pub(super) fn execute(
    processor: &mut dyn Machine,
    target: &Target,
    sequence: &Sequence,
    inputs: &[Bits],
    constants: &[Term],
) -> Vec<Bits> {
    let (mut observed, mut alignments) = (sequence.clone(), Vec::new());
    for step in &sequence.steps {
        let instruction = &target[step.instruction];
        let (Effect::Loads(access) | Effect::Stores(access)) = instruction.effect else { continue };
        for (source, _) in step.inputs.iter().zip(&instruction.inputs).filter(|(_, input)| **input == Input::Address) {
            observed.results.push(source.clone());
            alignments.push(access.align);
        }
    }
    let mut results = observed.run(target, processor, inputs, constants);
    for (address, align) in results.split_off(sequence.results.len()).iter().zip(alignments) {
        processor.trap_if(!is_aligned(address.lane(target.pointer_bits, 0), align));
    }
    results
}

pub(super) fn is_aligned(address: Term, align: u32) -> Term {
    (address & u128::from(align - 1)).is(0)
}

/// Adds an operand's registers to `inputs`, and gives its lanes.
pub(super) fn operand(
    sheet: &mut Sheet,
    target: &Target,
    vscale: u32,
    held: &Held,
    inputs: &mut Vec<Bits>,
) -> Vec<HeldLane> {
    let (place, layout, bits) = (Placement::new(target, vscale, held), held.layout, held.element.bits());
    let (mut parts, mut spare) = (Vec::new(), Vec::new());
    for part in 0..place.parts as u32 {
        let live = match layout.order {
            Order::InOrder => reshape::run(reshape::live_lanes, [place.lanes, place.per_part, part]),
            Order::Apart => place.per_part,
        };
        let lanes: Vec<Term> = (0..live).map(|_| sheet.unknown(layout.lane_bits)).collect();
        let above = Bits::filled(place.register_bits - live * layout.lane_bits, |width| sheet.unknown(width));
        inputs.push(lanes.iter().copied().collect::<Bits>().then(above.clone()));
        parts.push(lanes);
        spare.push(above);
    }
    // Each claim reads one lane of the operand, so one unknown can say whether that lane is poison.
    let poison = sheet.unknown(1);
    let lanes: Vec<HeldLane> =
        place.gather(&parts).into_iter().map(|raw| HeldLane { raw, poison, bits, fill: layout.fill }).collect();
    if sheet.is_replay() {
        let label = format!("{}: {}", held.name, target.describe(layout, bits));
        lanes.iter().for_each(|lane| sheet.show(&label, || lane.describe()));
        let spare: Vec<Term> = spare.into_iter().collect::<Bits>().lanes(layout.lane_bits);
        if spare.iter().any(|lane| lane.value() != Some(0)) {
            spare.iter().for_each(|&lane| sheet.show(&format!("{}, past its lanes", held.name), || hex(lane)));
        }
    }
    lanes
}

/// The address of an access, which is undefined behaviour unless it is aligned and not poison.
pub(super) fn address(sheet: &mut Sheet, lane: HeldLane, align: u32) -> Term {
    let address = lane.value().bits;
    sheet.assume(!lane.poison & lane.is_sound() & is_aligned(address, align));
    address
}

/// The raw lanes of the result.
fn result(processor: &mut Processor, target: &Target, held: &Held, registers: &[Bits]) -> Vec<Term> {
    let place = Placement::new(target, processor.vscale, held);
    let used = place.per_part.min(place.lanes) * held.layout.lane_bits;
    let part = |register: &Bits| viewed(register, used, processor).lanes(held.layout.lane_bits);
    place.gather(&registers.iter().map(part).collect::<Vec<_>>())
}

fn claim_accesses(sheet: &mut Sheet, goal: &Goal, accesses: &[Access], size: usize) {
    for access in accesses {
        let (verb, bytes) = (if access.writes { "writes" } else { "reads" }, access.bytes);
        let stores =
            matches!(goal, Goal::Store { .. }) || matches!(goal, Goal::Across(Across::Access(it)) if it.stores);
        if !stores && (access.writes || !matches!(goal, Goal::Load { .. } | Goal::Across(_))) {
            sheet.claim(&[], Term::FALSE, format_args!("it {verb} memory"));
        }
        let offset = access.offset.signed_value().unwrap_or_default();
        sheet.claim(
            &[],
            access.within,
            format_args!("it {verb} {bytes} bytes at offset {offset} of a {size}-byte value"),
        );
    }
}

impl Run<'_> {
    fn allowed(&self, pattern: &Pattern, sources: &[HeldLane], result: Term) -> Allowed {
        let operands: Vec<Lane> = sources.iter().map(|lane| lane.value()).collect();
        Allowed::new(Applied { pattern, operands: &operands, constants: self.constants }, result, &[])
    }

    /// Claims that `got` holds the pattern's value on `sources`, as an element of these bits and this fill.
    pub fn claim_lane(
        &self,
        sheet: &mut Sheet,
        pattern: &Pattern,
        sources: &[HeldLane],
        index: impl Display,
        got: Term,
        (bits, fill): (u32, Fill),
    ) {
        let (element, filled) = fill.decode(got, bits);
        let allowed = self.allowed(pattern, sources, element);
        let sound = || sources.iter().all(|lane| lane.is_sound() == Term::TRUE);
        sheet.show("expected", || if sound() { allowed.describe(fill, got) } else { "-".into() });
        sheet.show("got", || if self.trap == Term::TRUE { "trap".into() } else { hex(got) });
        if self.trap != Term::FALSE {
            sheet.claim_unless(sources, allowed.undefined | !self.trap, allowed.doubt, "it traps");
        }
        let holds = allowed.undefined | allowed.poison | allowed.allows & filled;
        let fault = if allowed.allows == Term::TRUE { "breaks its fill" } else { "is wrong" };
        sheet.claim_unless(sources, holds, allowed.doubt, format_args!("lane {index} {fault}"));
    }

    /// A branch on poison is undefined behaviour, so it may go either way, as any lane may stand for poison.
    fn claim_branch(&self, sheet: &mut Sheet, pattern: &Pattern, sources: &[HeldLane], taken: Term) {
        let allowed = self.allowed(pattern, sources, taken);
        sheet.show("expected", || allowed.describe(Fill::Any, taken));
        sheet.show("got", || hex(taken));
        sheet.claim_unless(sources, allowed.undefined | !self.trap, allowed.doubt, "it traps");
        sheet.claim_unless(sources, allowed.undefined | allowed.allows, allowed.doubt, "it branches the wrong way");
    }

    /// One poison lane makes a reduction poison, so all may be taken to be sound.
    pub fn claim_reduced(&self, sheet: &mut Sheet, op: Op, lanes: &[HeldLane], got: Term, fill: Fill) {
        let op = TypedOp::on(op, Element::Int(lanes[0].bits));
        sheet.assume(Term::all(lanes.iter().map(|lane| lane.fill.decode(lane.raw, lane.bits).1)));
        let values = lanes.iter().map(|lane| Lane::exactly(lane.value().bits));
        let expected = values.reduce(|a, b| op.apply(Flags::NONE, &[a, b], Term::FALSE)).expect("there is a lane").bits;
        let (element, filled) = fill.decode(got, expected.width());
        sheet.show("expected", || hex(holding(fill, expected, got)));
        sheet.show("got", || hex(got));
        sheet.claim(&[], !self.trap, "it traps");
        sheet.claim(&[], element.equals(expected) & filled, "the result is wrong");
    }

    fn claim_stored(&self, sheet: &mut Sheet, lanes: &[HeldLane], memory: &Bits) {
        let bits = lanes[0].bits;
        for (index, (&lane, stored)) in lanes.iter().zip(memory.lanes(bits)).enumerate() {
            self.claim_lane(sheet, &Pattern::Operand(0), &[lane], index, stored, (bits, Fill::Any));
        }
        let used = lanes.len() as u32 * bits;
        if used < memory.width() {
            let spare = memory.slice(used, memory.width() - used).term();
            sheet.assume(Term::all(lanes.iter().map(|lane| !lane.poison & lane.is_sound())));
            sheet.claim(&[], spare.is(0), "the bits that round the value up to a byte are not zero");
        }
    }
}

/// Each enabled lane has, on the packed side, the place that is the count of those before it.
fn claim_packed(sheet: &mut Sheet, rule: &MachineRule, operands: &[Vec<HeldLane>], got: &[Term]) {
    let way = rule.packing().expect("the rule has a mask");
    let [vector, mask] = way.arrange([&operands[0], &operands[1]]);
    let [spread, packed] = way.arrange([Vec::from_iter(vector.iter().map(|lane| lane.raw)), got.to_vec()]);
    sheet.assume(Term::all(mask.iter().map(|lane| !lane.poison & lane.is_sound())));
    for (index, (&lane, is_on)) in spread.iter().zip(mask).enumerate() {
        let rank = count_enabled(&mask[..index]);
        let is_there = Term::all((0..).zip(&packed).map(|(place, other)| rank.is(place).implies(other.equals(lane))));
        sheet.show("got", || hex(got[index]));
        sheet.claim(&[], is_on.value().bits.implies(is_there), format_args!("lane {index} is not where it belongs"));
    }
}

/// Wide enough for the lanes of any rule.
const COUNT_BITS: u32 = 11;

pub(super) fn count_enabled(mask: &[HeldLane]) -> Term {
    mask.iter().fold(Term::constant(COUNT_BITS, 0), |count, lane| count + lane.value().bits.zext(COUNT_BITS))
}
