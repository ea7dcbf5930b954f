//! The checker lets no wrong allocation through.
//!
//! A mutant may happen to be right, as when it moves a value that nothing reads. So every mutant that the checker
//! accepts is run, and has to behave as the original does; and nearly all have to be rejected.

use fastrand::Rng;
use lanelaw_model::instruction::Constraint;
use lanelaw_model::interpret::{Fault, Interpreter};
use lanelaw_model::program::Program;

use super::profile::{PROFILES, Profile};
use super::random::{self, BUFFER_ALIGNMENT, BUFFER_BYTES, SECOND_POINTER};
use crate::allocated::{Allocated, SpillId, Step};
use crate::check::Checker;
use crate::code::{Action, Code};
use crate::constants::Maker;
use crate::context::Context;
use crate::facts::{Facts, Form};
use crate::finish::{order, prepare};
use crate::schedule::Strategy;
use crate::ssa::{Function, Operand, Statement};
use crate::units::Unit;
use crate::{Finisher, allocate, emit, finish_module};

fn function(profile: &Profile, seed: u64) -> Function {
    random::module(profile, seed).functions.remove(0)
}

fn allocate<'a>(function: &'a mut Function, facts: &'a Facts) -> (Context<'a>, Code<'a>, Allocated) {
    let (context, code) = prepare(function, facts).unwrap();
    let code = order(&context, code, Strategy::Backward, false).unwrap();
    let allocated = allocate::allocations(&context, &code, 1).remove(0).unwrap();
    Checker::new(facts.target).check(&code, &allocated).unwrap();
    (context, code, allocated)
}

fn form<'a>(code: &Code<'a>, statement: usize) -> Option<&'a Form> {
    if let Action::Run(run) = code.statements.get(statement)?.action { Some(run.form) } else { None }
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
fn mutate_step(context: &Context, allocated: &mut Allocated, rng: &mut Rng) -> bool {
    let Some(index) = rng.choice(0..allocated.steps.len()) else { return false };
    if rng.usize(..4) == 0 {
        allocated.steps.remove(index);
        return true;
    }
    let spills = allocated.spills.len();
    let (register, class) = match &mut allocated.steps[index].1 {
        Step::Spill { to: spill, .. } | Step::Reload { from: spill, .. } if rng.bool() => {
            let other = SpillId::new(rng.usize(..spills));
            return std::mem::replace(spill, other) != other;
        }
        Step::Copy { class, from, to } => (if rng.bool() { from } else { to }, *class),
        Step::Spill { class, from: register, .. } | Step::Reload { class, to: register, .. } => (register, *class),
        Step::Make { .. } => return false,
    };
    let other = rng.choice(context.registers(class).each()).unwrap();
    std::mem::replace(register, other) != other
}

/// Changes the place of one of a statement's operands, or the order of its inputs. Says whether anything changed.
fn mutate_statement(context: &Context, code: &Code, allocated: &mut Allocated, rng: &mut Rng) -> bool {
    let index = rng.usize(..code.statements.len());
    let Some(form) = form(code, index) else { return false };
    let (outcome, which) = (&mut allocated.outcomes[index], rng.usize(..=form.ports.len()));
    if rng.usize(..8) == 0 {
        outcome.is_swapped ^= true;
        return true;
    }
    let (place, class) = match (form.ports.get(which), form.output) {
        (Some(port), _) => (&mut allocated.places[code.statements[index].reads.range()][which], port.class),
        (None, Some(outlet)) => (&mut outcome.output, outlet.class),
        (None, None) => return false,
    };
    let other = rng.choice(context.registers(class).each()).filter(|_| rng.usize(..8) != 0);
    std::mem::replace(place, other) != other
}

#[test]
fn a_mutant_is_rejected_or_is_right() {
    let (mut tried, mut rejected) = (0, 0);
    for (profile, seed) in PROFILES.iter().flat_map(|profile| [(profile, 1), (profile, 2)]) {
        let (facts, mut function) = (Facts::new(&profile.target), function(profile, seed));
        let (context, code, allocated) = allocate(&mut function, &facts);
        let mut program = finish_module(&random::module(profile, seed), &profile.target).unwrap();
        let original = behaviour(profile, &program).unwrap();
        let mut rng = Rng::with_seed(seed);
        for _ in 0..40 {
            let mut mutant = allocated.clone();
            let has_changed = match rng.bool() {
                true => mutate_step(&context, &mut mutant, &mut rng),
                false => mutate_statement(&context, &code, &mut mutant, &mut rng),
            };
            if !has_changed {
                continue;
            }
            tried += 1;
            if Checker::new(&profile.target).check(&code, &mutant).is_err() {
                rejected += 1;
                continue;
            }
            program.functions[0] = emit::emit(&context, &code, &mutant).unwrap().0;
            assert_eq!(behaviour(profile, &program).as_ref(), Ok(&original), "{}", profile.target.name);
        }
    }
    assert!(tried > 200 && rejected * 10 > tried * 9, "{rejected} of {tried} mutants were rejected");
}

/// Applies `change` to the first statement or step that it takes, by its index, and gives the checker's complaint.
fn complaint(profile: &Profile, change: impl Fn(&Context, &Code, &mut Allocated, usize) -> Option<()>) -> String {
    let found = (0..20).find_map(|seed| {
        let (facts, mut function) = (Facts::new(&profile.target), function(profile, seed));
        let (context, code, mut allocated) = allocate(&mut function, &facts);
        (0..code.statements.len().max(allocated.steps.len()))
            .find_map(|index| change(&context, &code, &mut allocated, index))?;
        Some(Checker::new(&profile.target).check(&code, &allocated).expect_err("the change is wrong").to_string())
    });
    found.expect("some function has such a step")
}

#[test]
fn each_constraint_on_an_output_is_checked() {
    type Misplace = fn(Constraint, Unit, Unit) -> Option<Unit>;
    fn beside(register: Unit) -> Unit {
        Unit::new(register.index() ^ 2)
    }
    let cases: [(Misplace, &str); 3] = [
        (|constraint, input, _| (constraint == Constraint::EarlyClobber).then_some(input), "overlaps an input"),
        (|constraint, _, output| matches!(constraint, Constraint::Tied(_)).then(|| beside(output)), "tied register"),
        (|constraint, _, output| matches!(constraint, Constraint::Fixed(_)).then(|| beside(output)), "fixed register"),
    ];
    for (misplace, expected) in cases {
        let found = complaint(&PROFILES[5], |context, code, allocated, index| {
            let constraint = context.target[form(code, index)?.id()].output?.constraint;
            let input = (*allocated.places[code.statements[index].reads.range()].first()?)?;
            let output = allocated.outcomes[index].output.as_mut()?;
            *output = misplace(constraint, input, *output)?;
            Some(())
        });
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn a_lone_input_that_shares_its_register_is_caught() {
    let found = complaint(&PROFILES[5], |_, code, allocated, index| {
        let (form, statement) = (form(code, index)?, &code.statements[index]);
        form.doubled(code.reads(statement))?;
        let places = &mut allocated.places[statement.reads.range()];
        places[0] = places[1];
        Some(())
    });
    assert!(found.contains("must be apart"), "{found}");
}

#[test]
fn spoiling_the_flags_is_caught() {
    let found = complaint(&PROFILES[0], |context, code, allocated, index| {
        let (at, Step::Make { maker, .. }) = allocated.steps.get_mut(index)? else { return None };
        let block = (0..code.function.blocks.len()).rfind(|&block| code.start(block) <= *at)?;
        let next = form(code, *at as usize / 2 - block - 1)?;
        maker.instruction().filter(|_| context.target[next.id()].name.starts_with("cmov"))?;
        *maker = Maker::Run(context.target.instructions_named("xor.zero").next()?, 0);
        Some(())
    });
    assert!(found.contains("does not hold"), "{found}");
}

#[test]
fn copying_half_of_a_value_is_caught() {
    let found = complaint(&PROFILES[2], |context, _, allocated, index| {
        let (_, Step::Reload { class, .. }) = allocated.steps.get_mut(index)? else { return None };
        *class = context.target.class_named("xmm").filter(|_| context.target[*class].name == "ymm")?;
        Some(())
    });
    assert!(found.contains("does not hold"), "{found}");
}

#[test]
fn what_the_allocator_expects_at_an_entry_is_not_believed() {
    let (facts, mut function) = (Facts::new(&PROFILES[0].target), function(&PROFILES[0], 1));
    let (_, code, mut allocated) = allocate(&mut function, &facts);
    // The first two parameters change registers, in every step and at every entry alike.
    let [a, b] = [0, 1].map(|index| facts.units.unit(code.function.parameters[index].1));
    let swap = |register: &mut Unit| {
        *register = [(a, b), (b, a)].iter().find(|it| it.0 == *register).map_or(*register, |it| it.1)
    };
    allocated.residents.iter_mut().for_each(|resident| swap(&mut resident.register));
    allocated.places.iter_mut().flatten().for_each(swap);
    allocated.outcomes.iter_mut().flat_map(|outcome| &mut outcome.output).for_each(swap);
    for (_, step) in &mut allocated.steps {
        match step {
            Step::Copy { from, to, .. } => [from, to].into_iter().for_each(swap),
            Step::Spill { from: register, .. }
            | Step::Reload { to: register, .. }
            | Step::Make { to: register, .. } => swap(register),
        }
    }
    let found = Checker::new(facts.target).check(&code, &allocated).expect_err("the change is wrong").to_string();
    assert!(found.contains("does not hold"), "{found}");
}

#[test]
fn an_operand_of_the_wrong_kind_is_refused() {
    let (profile, mut function) = (&PROFILES[0], function(&PROFILES[0], 1));
    let stores =
        function.blocks.iter_mut().flat_map(|block| &mut block.statements).filter_map(|statement| match statement {
            Statement::Run { inputs, output: None, .. } => inputs.iter_mut().find(|input| input.value().is_some()),
            _ => None,
        });
    stores.for_each(|stored| *stored = Operand::Immediate(0));
    let found = Finisher::new(&profile.target).first(function).expect_err("no store takes it").to_string();
    assert!(found.contains("wrong kind"), "{found}");
}
