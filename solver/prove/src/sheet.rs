//! The sheet on which one case of an obligation is posed: its unknowns, and what it claims of them.
//!
//! The same code poses a case twice over. On variables it gives the claims to decide. On the constants of a model it
//! *replays* them, and only a claim that then comes out false is a refutation.

use std::fmt::Display;

use lanelaw_model::layout::Fill;
use lanelaw_spec::semantics::Lane;
use lanelaw_spec::term::{Formula, Term, scope};
use rustc_hash::FxHashSet;

use crate::decide::{Decider, Evidence, Failure, has_products};
use crate::report::{Counterexample, Row, Verdict};

/// A claim is split on whether each of its first few operands is poison; z3 splits on the rest.
const SPLIT_OPERANDS: usize = 4;

#[derive(Default)]
pub(crate) struct Sheet {
    /// In a replay, the value of each unknown in turn.
    values: Option<Vec<u128>>,
    unknowns: Vec<Term>,
    assumptions: Vec<Term>,
    claims: Vec<Claim>,
    /// An unknown, and the few values that it is likely to be confined to.
    likely: Option<(Term, Vec<Term>)>,
    rows: Vec<Row>,
    /// In a replay, what the first false claim says went wrong.
    fault: Option<String>,
}

struct Claim {
    holds: Term,
    operands: Vec<HeldLane>,
}

/// A lane of a register that holds an element as its fill says, or else stands for poison and holds anything.
#[derive(Clone, Copy)]
pub(crate) struct HeldLane {
    /// An unknown of its own.
    pub raw: Term,
    /// An unknown, or a constant.
    pub poison: Term,
    pub bits: u32,
    pub fill: Fill,
}

impl HeldLane {
    /// An element as memory holds it: whole, and never poison.
    pub fn in_memory(raw: Term) -> Self {
        HeldLane { raw, poison: Term::FALSE, bits: raw.width(), fill: Fill::Any }
    }

    pub fn value(self) -> Lane {
        Lane::exactly(self.fill.decode(self.raw, self.bits).0).poisoned_if(self.poison)
    }

    pub fn is_sound(self) -> Term {
        self.poison | self.fill.decode(self.raw, self.bits).1
    }

    /// The lane with its fill made good. It equals `raw` wherever `raw` is sound and not poison.
    fn mended(self) -> Term {
        holding(self.fill, self.value().bits, self.raw)
    }

    pub fn describe(self) -> String {
        if self.poison == Term::TRUE { format!("poison({})", hex(self.raw)) } else { hex(self.raw) }
    }
}

/// A lane that holds `element`, and takes from `model` its width and any bits that `fill` leaves open.
pub(crate) fn holding(fill: Fill, element: Term, model: Term) -> Term {
    fill.encode(element, model.width(), |width| if fill == Fill::Top { model.trunc(width) } else { model.high(width) })
}

/// A constant of a replay.
pub(crate) fn hex(term: Term) -> String {
    format!("{:01$x}", term.value().expect("a replay has only constants"), term.width().div_ceil(4) as usize)
}

impl Sheet {
    /// Any bits at all.
    pub fn unknown(&mut self, width: u32) -> Term {
        let term = match &self.values {
            Some(values) => Term::constant(width, values.get(self.unknowns.len()).copied().unwrap_or(0)),
            None => Term::variable(width),
        };
        self.unknowns.push(term);
        term
    }

    /// An unknown that a counterexample shows.
    pub fn named(&mut self, name: &str, width: u32) -> Term {
        let term = self.unknown(width);
        self.show(name, || hex(term));
        term
    }

    /// An operand of one lane that a counterexample shows.
    pub fn operand(&mut self, name: &str, bits: u32, (lane_bits, fill): (u32, Fill)) -> HeldLane {
        let lane = HeldLane { raw: self.unknown(lane_bits), poison: self.unknown(1), bits, fill };
        self.show(name, || lane.describe());
        lane
    }

    /// The claims that follow are made only where `condition` holds.
    pub fn assume(&mut self, condition: Term) {
        self.assumptions.push(condition);
    }

    /// Has a claim that multiplies or divides decided at each of these values of an unknown, and then at all others.
    pub fn split_on(&mut self, unknown: Term, values: Vec<Term>) {
        self.likely = Some((unknown, values));
    }

    /// Claims that `conclusion` holds wherever the operands are sound. `fault` says what is wrong if it does not.
    pub fn claim(&mut self, operands: &[HeldLane], conclusion: Term, fault: impl Display) {
        self.claim_unless(operands, conclusion, Term::FALSE, fault);
    }

    /// Like [`Sheet::claim`], for a conclusion that asks more than the contract does where `doubt` holds. It is no
    /// refutation there.
    pub fn claim_unless(&mut self, operands: &[HeldLane], conclusion: Term, doubt: Term, fault: impl Display) {
        let premises = self.assumptions.iter().copied().chain(operands.iter().map(|lane| lane.is_sound()));
        if conclusion == Term::TRUE {
            return;
        }
        let holds = Term::all(premises).implies(conclusion);
        if self.is_replay() && !self.has_fault() && holds | doubt == Term::FALSE {
            self.fault = Some(fault.to_string());
        }
        self.claims.push(Claim { holds, operands: operands.to_vec() });
    }

    /// In a replay, adds a lane to the row with this label.
    pub fn show(&mut self, label: &str, lane: impl FnOnce() -> String) {
        if self.values.is_some() {
            match self.rows.iter_mut().find(|row| row.label == label) {
                Some(row) => row.lanes.push(lane()),
                None => self.rows.push(Row { label: label.into(), lanes: vec![lane()] }),
            }
        }
    }

    /// In a replay, whether a claim has come out false.
    pub fn has_fault(&self) -> bool {
        self.fault.is_some()
    }

    pub fn is_replay(&self) -> bool {
        self.values.is_some()
    }
}

impl Claim {
    /// Lists of arguments for the claim's formula that between them cover every input on which it could be false,
    /// among those where the `pinned` unknown has one of its values.
    fn cases(&self, variables: &[Term], pinned: Option<&(Term, Vec<Term>)>) -> Vec<Vec<Term>> {
        let set = |mut case: Vec<Term>, variable: Term, value: Term| {
            if let Some(index) = variables.iter().position(|&other| other == variable) {
                case[index] = value;
            }
            case
        };
        let mut cases = match pinned {
            Some((unknown, values)) => values.iter().map(|&value| set(variables.to_vec(), *unknown, value)).collect(),
            None => vec![variables.to_vec()],
        };
        for lane in self.operands.iter().filter(|lane| variables.contains(&lane.poison)).take(SPLIT_OPERANDS) {
            let split = |case: Vec<Term>| {
                let poisoned = set(case.clone(), lane.poison, Term::TRUE);
                [set(set(case, lane.poison, Term::FALSE), lane.raw, lane.mended()), poisoned]
            };
            cases = cases.into_iter().flat_map(split).collect();
        }
        cases
    }
}

/// Decides every claim that `pose` makes, and adds what the answer rests on to `evidence`.
pub(crate) fn check(
    decider: &Decider,
    case: &str,
    pose: &dyn Fn(&mut Sheet),
    evidence: &mut Evidence,
) -> Result<(), Verdict> {
    let unknown = |reason| Verdict::Unknown { case: case.into(), reason };
    let values = match scope(|| falsify(decider, pose, evidence)) {
        Ok(()) => return Ok(()),
        Err(Failure::Undecided) => return Err(unknown("z3 reached its resource limit")),
        Err(Failure::Falsified(values)) => values,
    };
    let mut replay = Sheet { values: Some(values), ..Sheet::default() };
    pose(&mut replay);
    Err(match replay.fault {
        Some(fault) => Verdict::Refuted(Counterexample { case: case.into(), fault, rows: replay.rows }),
        None => unknown("the inputs found against it do not replay as a certain fault"),
    })
}

/// Looks for values of the sheet's unknowns that make a claim false.
fn falsify(decider: &Decider, pose: &dyn Fn(&mut Sheet), evidence: &mut Evidence) -> Result<(), Failure> {
    let mut sheet = Sheet::default();
    pose(&mut sheet);
    let mut seen = FxHashSet::default();
    for claim in &sheet.claims {
        let (formula, variables) = Formula::of(claim.holds);
        if seen.contains(&formula) {
            continue;
        }
        let mut decide = |holds: Term, pinned| {
            let (formula, variables) = Formula::of(holds);
            let position = |unknown| variables.iter().position(|other| other == unknown);
            let lift =
                |values: Vec<u128>| sheet.unknowns.iter().map(|x| position(x).map_or(0, |i| values[i])).collect();
            let cases = claim.cases(&variables, pinned);
            cases
                .iter()
                .try_for_each(|case| decider.decide_at(&formula, case, evidence))
                .map_err(|failure| failure.map(lift))
        };
        match sheet.likely.as_ref().filter(|(unknown, _)| variables.contains(unknown) && has_products(&formula)) {
            Some(likely @ (unknown, values)) => {
                decide(claim.holds, Some(likely))?;
                decide(Term::any(values.iter().map(|&value| unknown.equals(value))) | claim.holds, None)?;
            }
            None => decide(claim.holds, None)?,
        }
        seen.insert(formula);
    }
    Ok(())
}
