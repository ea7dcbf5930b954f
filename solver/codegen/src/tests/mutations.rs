//! The checker lets no wrong allocation through.
//!
//! A mutant may happen to be right, as when it moves a value that nothing reads. So every mutant that the checker
//! accepts is run, and has to behave as the original does; and nearly all have to be rejected.

use fastrand::Rng;
use lanelaw_model::instruction::Constraint;
use lanelaw_model::interpret::{Fault, Interpreter};
use lanelaw_model::program::Program;
use lanelaw_model::register::Register;

use super::profile::{PROFILES, Profile};
use super::random::{self, BUFFER_ALIGNMENT, BUFFER_BYTES, SECOND_POINTER};
use crate::allocated::{Allocated, Anchor, Place, SpillId, Step};
use crate::check::Checker;
use crate::constants::Maker;
use crate::context::Context;
use crate::facts::Facts;
use crate::finish::{order, prepare};
use crate::schedule::Strategy;
use crate::ssa::Function;
use crate::{allocate, emit, finish_module};

fn allocate<'a>(profile: &Profile, facts: &'a Facts, seed: u64) -> (Function, Context<'a>, Allocated) {
    let mut function = random::module(profile, seed).functions.remove(0);
    let context = prepare(&mut function, facts).unwrap();
    order(&context, &mut function, Strategy::Backward, false).unwrap();
    let allocated = allocate::allocations(&context, &function, 1).remove(0).unwrap();
    Checker::new(&profile.target).check(&function, &allocated).unwrap();
    (function, context, allocated)
}

fn behaviour(profile: &Profile, program: &Program) -> Result<[Vec<u8>; 2], Fault> {
    let (mut machine, word) = (Interpreter::new(&profile.target, program), profile.target.frame.word);
    let mut rng = Rng::with_seed(0);
    let address = machine.allocate(&Vec::from_iter((0..BUFFER_BYTES).map(|_| rng.u8(..))), BUFFER_ALIGNMENT.into());
    for (&register, value) in profile.arguments.iter().zip([address, address + SECOND_POINTER, 5]) {
        machine.set_register(register, word, &value.to_le_bytes());
    }
    machine.call("main", &[])?;
    Ok([machine.read(address, BUFFER_BYTES)?, machine.register(profile.result, word)])
}

/// Drops a step, or changes one of its registers or its spill. Says whether anything changed.
fn mutate(context: &Context, allocated: &mut Allocated, rng: &mut Rng) -> bool {
    let block = rng.usize(..allocated.blocks.len());
    let Some(index) = rng.choice(0..allocated.blocks[block].len()) else { return false };
    if rng.usize(..4) == 0 {
        allocated.blocks[block].remove(index);
        return true;
    }
    let spills = allocated.spills.len();
    let (register, class) = match &mut allocated.blocks[block][index] {
        Step::Spill { to: spill, .. } | Step::Reload { from: spill, .. } if rng.bool() => {
            let other = SpillId::new(rng.usize(..spills));
            return std::mem::replace(spill, other) != other;
        }
        Step::Copy { class, from, to } => (if rng.bool() { from } else { to }, *class),
        Step::Spill { class, from: register, .. } | Step::Reload { class, to: register, .. } => (register, *class),
        Step::Run { instruction, inputs, output } => {
            let (instruction, which) = (&context.target[*instruction], rng.usize(..=inputs.range().len()));
            match (allocated.places[inputs.range()].get_mut(which), output, instruction.output) {
                (Some(Place::Register(register)), ..) => (register, instruction.inputs[which].class().unwrap()),
                (None, Some(register), Some(output)) => (register, output.class),
                _ => return false,
            }
        }
        Step::Make { .. } | Step::Call { .. } => return false,
    };
    let other = context.facts.register(rng.choice(context.registers(class).each()).unwrap());
    std::mem::replace(register, other) != other
}

#[test]
fn a_mutant_is_rejected_or_is_right() {
    let (mut tried, mut rejected) = (0, 0);
    for (profile, seed) in PROFILES.iter().flat_map(|profile| [(profile, 1), (profile, 2)]) {
        let facts = Facts::new(&profile.target);
        let (function, context, allocated) = allocate(profile, &facts, seed);
        let mut program = finish_module(&random::module(profile, seed), &profile.target).unwrap();
        let original = behaviour(profile, &program).unwrap();
        let mut rng = Rng::with_seed(seed);
        for _ in 0..40 {
            let mut mutant = allocated.clone();
            if !mutate(&context, &mut mutant, &mut rng) {
                continue;
            }
            tried += 1;
            if Checker::new(&profile.target).check(&function, &mutant).is_err() {
                rejected += 1;
                continue;
            }
            program.functions[0] = emit::emit(&context, &function, &mutant).unwrap().0;
            assert_eq!(behaviour(profile, &program).as_ref(), Ok(&original), "{}", profile.target.name);
        }
    }
    assert!(tried > 200 && rejected * 10 > tried * 9, "{rejected} of {tried} mutants were rejected");
}

/// Applies `change` to the first step that it takes, and gives the checker's complaint.
fn complaint(profile: &Profile, change: impl Fn(&Context, &[Place], &mut Vec<Step>, usize) -> Option<()>) -> String {
    let found = (0..20).find_map(|seed| {
        let facts = Facts::new(&profile.target);
        let (function, context, mut allocated) = allocate(profile, &facts, seed);
        allocated
            .blocks
            .iter_mut()
            .find_map(|steps| (0..steps.len()).find_map(|index| change(&context, &allocated.places, steps, index)))?;
        Some(Checker::new(&profile.target).check(&function, &allocated).expect_err("the change is wrong").to_string())
    });
    found.expect("some function has such a step")
}

#[test]
fn each_constraint_on_an_output_is_checked() {
    type Misplace = fn(Constraint, Register, Register) -> Option<Register>;
    fn beside(register: Register) -> Register {
        Register { unit: register.unit ^ 2, ..register }
    }
    let cases: [(Misplace, &str); 3] = [
        (|constraint, input, _| (constraint == Constraint::EarlyClobber).then_some(input), "overlaps an input"),
        (|constraint, _, output| matches!(constraint, Constraint::Tied(_)).then(|| beside(output)), "tied register"),
        (|constraint, _, output| matches!(constraint, Constraint::Fixed(_)).then(|| beside(output)), "fixed register"),
    ];
    for (misplace, expected) in cases {
        let found = complaint(&PROFILES[5], |context, places, steps, index| {
            let Step::Run { instruction, inputs, output: Some(output) } = &mut steps[index] else { return None };
            let &Place::Register(input) = places[inputs.range()].first()? else { return None };
            *output = misplace(context.target[*instruction].output?.constraint, input, *output)?;
            Some(())
        });
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn spoiling_the_flags_is_caught() {
    let found = complaint(&PROFILES[0], |context, _, steps, index| {
        let Step::Run { instruction, .. } = steps.get(index + 1)? else { return None };
        let Step::Make { maker, .. } = steps[index] else { return None };
        maker.instruction().filter(|_| context.target[*instruction].name.starts_with("cmov"))?;
        let xor = context.target.instructions_named("xor.zero").next()?;
        if let Step::Make { maker, .. } = &mut steps[index] {
            *maker = Maker::Run(xor, 0);
        }
        Some(())
    });
    assert!(found.contains("does not hold"), "{found}");
}

#[test]
fn copying_half_of_a_value_is_caught() {
    let found = complaint(&PROFILES[2], |context, _, steps, index| {
        let Step::Reload { class, .. } = &mut steps[index] else { return None };
        *class = context.target.class_named("xmm").filter(|_| context.target[*class].name == "ymm")?;
        Some(())
    });
    assert!(found.contains("does not hold"), "{found}");
}

#[test]
fn what_the_allocator_expects_at_an_entry_is_not_believed() {
    let (profile, facts) = (&PROFILES[0], Facts::new(&PROFILES[0].target));
    let (function, _, mut allocated) = allocate(profile, &facts, 1);
    // The first two parameters change registers, in every step and at every entry alike.
    let (a, b) = (function.parameters[0].1, function.parameters[1].1);
    let swap = |register: &mut Register| {
        *register = [(a, b), (b, a)].iter().find(|it| it.0 == *register).map_or(*register, |it| it.1)
    };
    allocated.residents.iter_mut().for_each(|(_, register)| swap(register));
    allocated.arrivals.iter_mut().for_each(|(_, register)| swap(register));
    for place in &mut allocated.places {
        match place {
            Place::Register(register) => swap(register),
            Place::Address { base, index, .. } => {
                index.iter_mut().for_each(|(register, _)| swap(register));
                if let Anchor::Register(register) = base {
                    swap(register);
                }
            }
            Place::Immediate(_) | Place::Memory(_) => {}
        }
    }
    for step in allocated.blocks.iter_mut().flatten() {
        match step {
            Step::Copy { from, to, .. } => [from, to].into_iter().for_each(swap),
            Step::Spill { from: register, .. }
            | Step::Reload { to: register, .. }
            | Step::Make { to: register, .. } => swap(register),
            Step::Run { output: register, .. } | Step::Call { pointer: register } => register.iter_mut().for_each(swap),
        }
    }
    let found =
        Checker::new(&profile.target).check(&function, &allocated).expect_err("the change is wrong").to_string();
    assert!(found.contains("does not hold"), "{found}");
}
