//! What came of each obligation.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::Query;

#[derive(Clone, Debug)]
pub struct Report {
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub name: String,
    pub kind: Kind,
    /// Where a rule is written.
    pub source: Option<Source>,
    /// The targets on which a rule has instances.
    pub targets: Vec<&'static str>,
    /// How many instances, widths, sizes and values of `vscale` the obligation stands for.
    pub cases: usize,
    /// The values of `vscale` at which a rule is proved one by one, if some instance cannot be proved with it unknown.
    pub listed_vscales: Vec<u32>,
    /// For an exhaustive or an assumed lemma, how many inputs this run has checked it on.
    pub inputs_checked: u64,
    pub verdict: Verdict,
    /// The names of the lemmas that the verdict leans on.
    pub lemmas: BTreeSet<String>,
    /// The routines and helpers whose contracts the verdict takes on trust, each after its target's name.
    pub trusted: BTreeSet<String>,
    /// What z3 found unsatisfiable, each once and in order.
    pub proofs: Vec<Arc<Query>>,
    /// What stands for the claim that is refuted or unknown.
    pub unproved: Option<Arc<Query>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Rule,
    /// A rewrite that the search does on every target.
    Generic,
    Lemma,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// z3 found every query unsatisfiable.
    Proved,
    /// A float lemma that is checked on every input instead, or a proof that leans on one.
    Exhaustive,
    /// A published float theorem that is only tested here, or a proof that leans on one.
    Assumed,
    Refuted(Counterexample),
    /// Neither proved nor refuted, in this case and for this reason.
    Unknown {
        case: String,
        reason: &'static str,
    },
    /// The rule can never apply, for this reason.
    Vacuous(&'static str),
}

/// Inputs that break the contract, and what the definitions gave when they were run on them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// The target, the parameters and `vscale`.
    pub case: String,
    pub fault: String,
    pub rows: Vec<Row>,
}

/// A value, with lane 0 first. Numbers are hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub label: String,
    pub lanes: Vec<String>,
}

impl Kind {
    pub const fn name(self) -> &'static str {
        match self {
            Kind::Rule => "rule",
            Kind::Generic => "generic",
            Kind::Lemma => "lemma",
        }
    }
}

impl Verdict {
    pub const NAMES: [&str; 6] = ["proved", "exhaustive", "assumed", "refuted", "unknown", "vacuous"];

    pub const fn name(&self) -> &'static str {
        Verdict::NAMES[match self {
            Verdict::Proved => 0,
            Verdict::Exhaustive => 1,
            Verdict::Assumed => 2,
            Verdict::Refuted(_) => 3,
            Verdict::Unknown { .. } => 4,
            Verdict::Vacuous(_) => 5,
        }]
    }

    /// Whether the compiler may rely on the obligation.
    pub const fn holds(&self) -> bool {
        matches!(self, Verdict::Proved | Verdict::Exhaustive | Verdict::Assumed)
    }

    /// Whether something is known to be wrong.
    pub const fn is_finding(&self) -> bool {
        matches!(self, Verdict::Refuted(_) | Verdict::Vacuous(_))
    }
}

impl Report {
    /// How many outcomes have each of [`Verdict::NAMES`].
    pub fn counts(&self) -> [(&'static str, usize); 6] {
        Verdict::NAMES.map(|name| (name, self.outcomes.iter().filter(|outcome| outcome.verdict.name() == name).count()))
    }

    /// How many distinct queries z3 found unsatisfiable.
    pub fn proofs(&self) -> usize {
        let queries = self.outcomes.iter().flat_map(|outcome| &outcome.proofs);
        queries.map(|query| query.digest()).collect::<BTreeSet<_>>().len()
    }
}
