//! What must be true of a rule, or of a generic rewrite, for the compiler to use it.

mod any_length;
mod lanewise;
mod machine;
pub(crate) mod outcomes;
mod processor;
mod scattered;

use std::collections::BTreeSet;

use lanelaw_model::instruction::Standing;
use lanelaw_model::rule::{Instance, Rule, Statement};
use lanelaw_model::target::Target;
use lanelaw_spec::term::Term;
use rustc_hash::FxHashMap;

pub(crate) use lanewise::refinement;

use crate::decide::{Decider, Evidence, Lemma};
use crate::report::{Kind, Outcome, Source, Verdict};
use crate::sheet::{Sheet, check};

/// An obligation is given up after this many undecided cases. Until then a later case may still refute it.
const UNDECIDED_CASES: usize = 3;

/// Poses one case.
type Pose<'a> = Box<dyn Fn(&mut Sheet) + Send + Sync + 'a>;

/// A named statement, made of cases that must all hold.
pub struct Obligation<'a> {
    name: String,
    kind: Kind,
    source: Option<Source>,
    /// For a rule, the instances on each target.
    instances: Vec<(&'a Target, &'a [Instance])>,
    cases: Vec<(String, Pose<'a>)>,
    listed_vscales: Vec<u32>,
    /// The one whose instances its cases assume.
    pub(crate) lemma: Option<Lemma>,
}

impl<'a> Obligation<'a> {
    /// One obligation for each rule, over all the targets that it is given with, in order of first appearance.
    pub fn of_rules(rules: impl IntoIterator<Item = (&'a Target, &'a Rule)>) -> Vec<Obligation<'a>> {
        let (mut obligations, mut indices) = (Vec::new(), FxHashMap::default());
        for (target, rule) in rules {
            let index = *indices.entry((&rule.file, rule.position, &rule.name)).or_insert_with(|| {
                let source = Some(Source { file: rule.file.clone(), line: rule.position.line });
                obligations.push(Obligation { kind: Kind::Rule, source, ..Obligation::generic(&rule.name) });
                obligations.len() - 1
            });
            obligations[index].add_instances(target, &rule.instances);
        }
        obligations
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is of a rule that has no instance on the targets given.
    pub fn is_empty(&self) -> bool {
        self.cases.is_empty()
    }

    pub(crate) fn generic(name: impl Into<String>) -> Obligation<'a> {
        Obligation {
            name: name.into(),
            kind: Kind::Generic,
            source: None,
            instances: Vec::new(),
            cases: Vec::new(),
            listed_vscales: Vec::new(),
            lemma: None,
        }
    }

    pub(crate) fn add_case(&mut self, label: String, pose: impl Fn(&mut Sheet) + Send + Sync + 'a) {
        self.cases.push((label, Box::new(pose)));
    }

    fn add_instances(&mut self, target: &'a Target, instances: &'a [Instance]) {
        // An extension only adds instructions after the others, so the same instances mean the same with it.
        let is_posed = |&(other, earlier): &(&Target, &[Instance])| {
            (other.name, &other.vscales) == (target.name, &target.vscales) && earlier == instances
        };
        if self.instances.iter().any(is_posed) {
            return;
        }
        self.instances.extend((!instances.is_empty()).then_some((target, instances)));
        let title = target.title();
        for instance in instances {
            let label = format!("{title} {}", instance.binding).trim_end().to_string();
            match &instance.statement {
                Statement::Machine(rule) if rule.is_vectorwise(target) => self.add_case(label, move |sheet| {
                    let constants = guarded_constants(sheet, instance);
                    any_length::pose(sheet, target, rule, &constants);
                }),
                Statement::Machine(rule) => {
                    let (vscales, skews) = (machine::vscales(target, rule), machine::skews(target, rule));
                    if vscales.len() > 1 {
                        self.listed_vscales = vscales.into();
                    }
                    for case in vscales.iter().flat_map(|&vscale| skews.iter().map(move |&skew| (vscale, skew))) {
                        let length = if vscales.len() == 1 { String::new() } else { format!(" vscale={}", case.0) };
                        let place = case.1.map_or(String::new(), |(block, skew)| format!(" address%{block}={skew}"));
                        self.add_case(format!("{label}{length}{place}"), move |sheet| {
                            let constants = guarded_constants(sheet, instance);
                            match rule.is_scattered() {
                                true => scattered::pose(sheet, target, case.0, rule, &constants),
                                false => machine::pose(sheet, target, case, rule, &constants),
                            }
                        });
                    }
                }
                Statement::Equality(equality) => self.add_case(label, move |sheet| {
                    let constants = guarded_constants(sheet, instance);
                    lanewise::equality(sheet, equality, &constants);
                }),
                Statement::Promotion(promotion) => self.add_case(label, |sheet| lanewise::promotion(sheet, promotion)),
            }
        }
    }

    pub(crate) fn discharge(&self, decider: &Decider) -> Outcome {
        let mut evidence = Evidence::default();
        let verdict = self.applies(decider).and_then(|()| self.holds(decider, &mut evidence)).err();
        let mut targets = Vec::from_iter(self.instances.iter().map(|(target, _)| target.name));
        targets.dedup();
        Outcome {
            kind: self.kind,
            source: self.source.clone(),
            targets,
            cases: self.cases.len(),
            trusted: self.trusted(),
            listed_vscales: self.listed_vscales.clone(),
            ..evidence.outcome(self.name.clone(), verdict)
        }
    }

    fn trusted(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for &(target, instances) in &self.instances {
            for instance in instances {
                let Statement::Machine(rule) = &instance.statement else { continue };
                let instructions = rule.sequence.steps.iter().map(|step| &target[step.instruction]);
                let contracts = instructions.filter(|instruction| instruction.standing != Standing::Instruction);
                names.extend(contracts.map(|instruction| format!("{} {}", target.name, instruction.name)));
            }
        }
        names
    }

    fn holds(&self, decider: &Decider, evidence: &mut Evidence) -> Result<(), Verdict> {
        self.lemma.map_or(Ok(()), |lemma| decider.lean_on(lemma, evidence))?;
        let mut undecided = Vec::new();
        for (label, pose) in &self.cases {
            match check(decider, label, pose, evidence) {
                Err(unknown @ Verdict::Unknown { .. }) => undecided.push(unknown),
                other => other?,
            }
            if undecided.len() == UNDECIDED_CASES {
                break;
            }
        }
        undecided.into_iter().next().map_or(Ok(()), Err)
    }

    /// Requires that some instance has constants that pass its guards, since anything can be proved of none.
    fn applies(&self, decider: &Decider) -> Result<(), Verdict> {
        if self.is_empty() {
            return Err(Verdict::Vacuous("it has no instance on any target"));
        }
        if self.kind != Kind::Rule {
            return Ok(());
        }
        let mut verdict = Verdict::Vacuous("its guard can never hold");
        for instance in self.instances.iter().flat_map(|(_, instances)| *instances) {
            let never = |sheet: &mut Sheet| {
                guarded_constants(sheet, instance);
                sheet.claim(&[], Term::FALSE, "the guards hold");
            };
            match check(decider, &instance.binding, &never, &mut Evidence::default()) {
                Ok(()) => {}
                Err(Verdict::Refuted(_)) => return Ok(()),
                Err(_) => {
                    let reason = "z3 cannot tell whether its guard ever holds";
                    verdict = Verdict::Unknown { case: instance.binding.clone(), reason };
                }
            }
        }
        Err(verdict)
    }
}

/// Any constants that pass the instance's guards.
fn guarded_constants(sheet: &mut Sheet, instance: &Instance) -> Vec<Term> {
    let constants: Vec<Term> = instance.constants.iter().map(|(name, ty)| sheet.named(name, ty.bits())).collect();
    let passes = |constants: &[Term]| Term::all(instance.guards.iter().map(|guard| guard.holds(constants)));
    sheet.assume(passes(&constants));

    // A guard that shuts out ordinary numbers, small and large, probably asks for a power of two or its neighbour.
    if let [constant] = constants[..]
        && [11, 0x5b, 0x5b5b_5b5b_5b5b_5b5b].into_iter().all(|probe| passes(&[constant.like(probe)]) == Term::FALSE)
    {
        let powers = (0..constant.width()).map(|exponent| constant.like(1 << exponent));
        let near = powers.flat_map(|power| [power, power - 1, power + 1, -power]);
        sheet.split_on(constant, near.filter(|&value| passes(&[value]) == Term::TRUE).collect());
    }
    constants
}
