//! Runs a suite, and groups its failures by their cause.
//!
//! Failures that look alike are taken together, and the shortest is reduced. Its cause is then a crash's message, a
//! convention's clause, or the operations that are left of it. One with all the operations of another joins that one.

use std::collections::{BTreeMap, BTreeSet};

use lanelaw_spec::ir::{Kind as Instruction, Module};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::{Element, Type};
use rayon::prelude::*;

use crate::bench::{Bench, Fault, Kind, Outcome};
use crate::machine::Error;
use crate::reduce::reduce;
use crate::report::{Finding, Report};
use crate::suite::{Call, Suite};
use crate::test::{Origin, Test};

/// The most tests in one file.
const BATCH: usize = 40;
/// So many random functions are reduced. Each later one joins a finding whose operations it has, if there is one.
const RANDOM_REDUCED: usize = 12;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Operations(Kind, BTreeSet<String>),
    Message(Kind, String),
    /// With whether the convention's document says it.
    Clause(String, bool),
}

/// What a module computes, beyond what every test has.
fn operations(module: &Module) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for body in module.functions.iter().flat_map(|function| function.body.iter().flatten()) {
        for instruction in body.instructions() {
            let result = instruction.result.map(|result| &body.values[result.index()].ty);
            let types = Vec::from_iter(
                instruction.kind.operands().into_iter().map(|operand| body.type_of(operand)).chain(result),
            );
            let is_mask = |ty: &Type| ty.element() == Some(Element::BOOL);
            let name =
                match &instruction.kind {
                    Instruction::Load { .. } if body.blocks.len() > 1 => "across blocks".into(),
                    Instruction::Load { .. } | Instruction::GetElementPtr { .. } => continue,
                    Instruction::Store { .. }
                        if types[0].element().is_none_or(|it| it.bits() >= 8 && it.bits().is_power_of_two()) =>
                    {
                        continue;
                    }
                    // These only take a mask to and from memory.
                    Instruction::Lanewise { op: Op::ICmp(_), .. } => continue,
                    Instruction::Lanewise { op: Op::Trunc | Op::ZExt, .. }
                        if types
                            .iter()
                            .any(|ty| is_mask(ty) || ty.element().is_some_and(|it| !it.bits().is_power_of_two())) =>
                    {
                        continue;
                    }
                    Instruction::Lanewise { op: Op::FCmp(_), .. } => "fcmp".into(),
                    Instruction::Lanewise { op, .. } => op.to_string(),
                    Instruction::Reduce { op, .. } => format!("reduce.{op}"),
                    Instruction::Intrinsic { name, .. } => {
                        let words = name.split('.').filter(|word| !["llvm", "experimental", "vector"].contains(word));
                        Vec::from_iter(words.take_while(|word| {
                            word.starts_with("inter") || !word.contains(|c: char| c.is_ascii_digit())
                        }))
                        .join(".")
                    }
                    _ => body
                        .spell(instruction)
                        .rsplit(" = ")
                        .next()
                        .and_then(|text| text.split(' ').next())
                        .unwrap_or_default()
                        .into(),
                };
            let mark = |ty: &&Type| match ty.element()? {
                Element::Float(format) if format.bits() == 16 => Some(format.name()),
                Element::Int(bits) if !bits.is_power_of_two() && matches!(ty, Type::Vector(..)) => Some("odd-width"),
                _ => None,
            };
            let is_of_masks =
                types.iter().take(1).chain(&result).any(|ty| is_mask(ty) && matches!(ty, Type::Vector(..)));
            let is_of_masks = is_of_masks && !["fcmp", "select"].contains(&&*name);
            found.insert(if is_of_masks { format!("mask {name}") } else { name });
            found.extend(types.iter().filter_map(mark).map(String::from));
        }
    }
    found
}

fn cause(bench: &Bench, test: &Test, fault: &Fault) -> Cause {
    match (&test.origin, fault.kind) {
        (_, Kind::CompilerCrash | Kind::BadOutput) => Cause::Message(fault.kind, fault.message.clone()),
        (Origin::Call(call), kind) if kind <= Kind::CodeFlood => {
            let (what, clause) = call.clause(bench.platform);
            Cause::Clause(format!("{what}: {}", clause.text), clause.is_documented)
        }
        (Origin::Call(_), kind) => Cause::Operations(kind, BTreeSet::new()),
        _ => Cause::Operations(
            fault.kind,
            bench.platform.read(&test.text).map(|module| operations(&module)).unwrap_or_default(),
        ),
    }
}

impl Cause {
    fn explains(&self, other: &Cause) -> bool {
        match (self, other) {
            (Cause::Operations(kind, few), Cause::Operations(same, many)) if kind == same && !few.is_empty() => {
                few.is_subset(many)
            }
            _ => self == other,
        }
    }

    fn title(&self) -> String {
        match self {
            Cause::Operations(kind, names) if names.is_empty() => format!("{}: no arithmetic", kind.words()),
            Cause::Operations(kind, names) => {
                format!("{}: {}", kind.words(), Vec::from_iter(names.iter().cloned()).join(", "))
            }
            Cause::Message(kind, message) => format!("{}: {message}", kind.words()),
            Cause::Clause(clause, _) => clause.clone(),
        }
    }
}

/// `progress` is told what is being done, and of how many steps.
pub fn conform(bench: &Bench, suite: Suite, progress: &(dyn Fn(&str, usize) + Sync)) -> Result<Report, Error> {
    bench.try_processor()?;
    let mut tests = suite.tests;
    let idle = Call::idle(bench.platform);
    let outcomes = match bench.judge(std::slice::from_ref(&idle), bench.limits)?.remove(0) {
        // Every other test would show the same, and each hang takes long.
        Outcome::Failed(fault) if fault.kind != Kind::WrongResult => {
            let skipped =
                tests.iter().map(|_| Outcome::Skipped("the compiler fails on a function that does nothing".into()));
            let outcomes = Vec::from_iter([Outcome::Failed(fault)].into_iter().chain(skipped));
            tests.insert(0, idle);
            outcomes
        }
        _ => {
            let rows = tests.chunk_by(|a, b| a.row == b.row && !matches!(a.origin, Origin::User));
            let batches = Vec::from_iter(rows.flat_map(|row| row.chunks(BATCH)));
            let judged = batches
                .par_iter()
                .with_max_len(1)
                .map(|batch| bench.judge(batch, bench.limits).inspect(|_| progress("testing", batches.len())));
            judged.collect::<Result<Vec<_>, _>>()?.concat()
        }
    };
    let findings = findings(bench, &tests, &outcomes, progress)?;
    Ok(Report::new(bench, &tests, &outcomes, findings))
}

/// A call of several values fails for the same cause as a call of one of them alone.
fn is_part_of(single: &Test, several: &Test) -> bool {
    let (Origin::Call(part), Origin::Call(whole)) = (&single.origin, &several.origin) else { return false };
    single.column != "mixed" && several.column == "mixed" && whole.includes(part)
}

fn findings(
    bench: &Bench,
    tests: &[Test],
    outcomes: &[Outcome],
    progress: &(dyn Fn(&str, usize) + Sync),
) -> Result<Vec<Finding>, Error> {
    let mut alike: BTreeMap<(Cause, usize), Vec<(usize, &Fault)>> = BTreeMap::new();
    let failures = Vec::from_iter(outcomes.iter().enumerate().filter_map(|(number, outcome)| match outcome {
        Outcome::Failed(fault) => Some((number, fault)),
        _ => None,
    }));
    for &(number, fault) in &failures {
        let (model, its_fault) =
            failures.iter().copied().find(|it| is_part_of(&tests[it.0], &tests[number])).unwrap_or((number, fault));
        let cause = cause(bench, &tests[model], its_fault);
        let is_mixed = tests[model].column == "mixed" && !matches!(cause, Cause::Message(..));
        alike.entry((cause, if is_mixed { number + 1 } else { 0 })).or_default().push((number, fault));
    }
    let is_random = |failures: &[(usize, &Fault)]| matches!(tests[failures[0].0].origin, Origin::Random);
    let (mut first, mut random): (Vec<_>, Vec<_>) = alike.into_iter().partition(|it| it.0.1 == 0 || !is_random(&it.1));
    first.extend(random.drain(..RANDOM_REDUCED.min(random.len())));

    let reduced = |failures: &[(usize, &Fault)], steps| {
        let &(number, fault) = failures.iter().min_by_key(|it| tests[it.0].text.len()).expect("a group has a member");
        let (test, fault) = reduce(bench, tests[number].clone(), fault.clone())?;
        progress("reducing", steps);
        Ok::<_, Error>((cause(bench, &test, &fault), test, fault, Vec::from_iter(failures.iter().map(|it| it.0))))
    };
    let mut all =
        first.par_iter().with_max_len(1).map(|it| reduced(&it.1, first.len())).collect::<Result<Vec<_>, _>>()?;
    for ((cause, _), failures) in random {
        match all.iter_mut().find(|it| it.0.explains(&cause)) {
            Some(known) => known.3.push(failures[0].0),
            None => all.push(reduced(&failures, first.len())?),
        }
    }

    all.sort_by_key(|(cause, test, ..)| {
        (if let Cause::Operations(_, names) = cause { names.len() } else { 0 }, test.text.len())
    });
    let mut groups: Vec<(Cause, Test, Fault, Vec<usize>)> = Vec::new();
    for own in all {
        match groups.iter_mut().find(|group| group.0.explains(&own.0)) {
            Some(group) => group.3.extend(own.3),
            None => groups.push(own),
        }
    }
    groups.sort_by_key(|group| (matches!(group.0, Cause::Clause(_, false)), group.0.clone()));
    let finding = |(number, (cause, test, fault, mut members)): (usize, (Cause, Test, Fault, Vec<usize>))| {
        members.sort_unstable();
        let names = members.iter().map(|&member| tests[member].name()).collect();
        Finding::new(bench, (number, cause.title()), matches!(cause, Cause::Clause(_, false)), (&test, fault), names)
    };
    Ok((1..).zip(groups).map(finding).collect())
}
