//! Decides whether a formula is true on every input.
//!
//! A formula is put to z3 in several forms, since the form decides whether z3 ends. Each form is unsatisfiable only if
//! the formula is valid, so any one proves it. A counterexample counts only if the formula evaluates to false on it.
//! Each distinct formula is decided once, and the answer does not depend on who asks first.

mod abstraction;
mod bitvector;
mod cache;
mod integer;
mod lemma;
mod query;
mod sample;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::hash::Hash;
use std::path::Path;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use lanelaw_spec::term::{Formula, Node, Term, scope};
use rustc_hash::{FxHashMap, FxHashSet};

use cache::Cache;
pub(crate) use integer::has_products;
pub(crate) use lemma::{Lemma, widened};
pub use query::Query;
use query::{Answer, Digest};

use crate::report::{Kind, Outcome, Verdict};

/// z3's resource limit in each round. Every form gets a short try before any gets a long one.
const LIMITS: [u32; 3] = [300_000, 6_000_000, 120_000_000];
/// The first try of the most promising form is longer, since even a short try of a form that multiplies takes seconds.
const FAVOURITE_LIMIT: u32 = 1_200_000;

#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// The formula is false when its variables have these values.
    Falsified(Vec<u128>),
    Undecided,
}

impl Failure {
    pub fn map(self, map: impl FnOnce(Vec<u128>) -> Vec<u128>) -> Failure {
        match self {
            Failure::Falsified(values) => Failure::Falsified(map(values)),
            Failure::Undecided => Failure::Undecided,
        }
    }
}

/// What some answers rest on.
#[derive(Default)]
pub(crate) struct Evidence {
    proofs: Vec<Arc<Query>>,
    digests: FxHashSet<Digest>,
    lemmas: FxHashSet<Lemma>,
    unproved: Option<Arc<Query>>,
}

impl Evidence {
    fn add(&mut self, decision: &Decision) {
        if decision.result.is_err() {
            self.unproved = Some(decision.query.clone());
        } else if self.digests.insert(*decision.query.digest()) {
            self.proofs.push(decision.query.clone());
        }
        self.lemmas.extend(&decision.lemmas);
    }

    /// The lemmas that z3 has not proved, each with how it stands.
    pub fn unproved_lemmas(&self) -> BTreeSet<String> {
        let standing = |lemma: &Lemma| if lemma.is_assumed() { "assumed" } else { "checked exhaustively" };
        let unproved = self.lemmas.iter().filter(|lemma| lemma.is_assumed() || lemma.is_exhaustive());
        unproved.map(|lemma| format!("the lemma `{lemma}`, which is {}", standing(lemma))).collect()
    }

    /// The outcome of a lemma, or the start of any other: `failure`, or else what the evidence shows.
    pub fn outcome(self, name: String, failure: Option<Verdict>) -> Outcome {
        let weakest = if self.lemmas.iter().any(|lemma| lemma.is_assumed()) {
            Verdict::Assumed
        } else if self.lemmas.iter().any(|lemma| lemma.is_exhaustive()) {
            Verdict::Exhaustive
        } else {
            Verdict::Proved
        };
        Outcome {
            name,
            kind: Kind::Lemma,
            source: None,
            targets: Vec::new(),
            cases: 1,
            inputs_checked: 0,
            listed_vscales: Vec::new(),
            verdict: failure.unwrap_or(weakest),
            lemmas: self.lemmas.iter().map(Lemma::to_string).collect(),
            trusted: BTreeSet::new(),
            proofs: self.proofs,
            unproved: self.unproved,
        }
    }
}

struct Decision {
    result: Result<(), Failure>,
    /// The form that was proved, or else the exact one.
    query: Arc<Query>,
    lemmas: Vec<Lemma>,
}

/// One way to ask about a formula.
struct Form {
    query: Arc<Query>,
    /// What must hold for an unsatisfiable query to prove the formula.
    lemmas: Vec<Lemma>,
}

/// Works out the value for each key once, while other threads that want it wait.
struct Memo<K, V>(Mutex<FxHashMap<K, Arc<OnceLock<Arc<V>>>>>);

impl<K: Clone + Eq + Hash, V> Memo<K, V> {
    fn new() -> Self {
        Memo(Mutex::default())
    }

    fn get(&self, key: &K, make: impl FnOnce() -> V) -> Arc<V> {
        let cell = {
            let mut cells = self.0.lock().expect("no thread panics with the lock");
            cells.get(key).cloned().unwrap_or_else(|| cells.entry(key.clone()).or_default().clone())
        };
        cell.get_or_init(|| Arc::new(make())).clone()
    }
}

pub(crate) struct Decider {
    cache: Cache,
    limits: &'static [u32],
    /// The work that z3 may still do.
    allowance: AtomicI64,
    decisions: Memo<Formula, Decision>,
    answers: Memo<(Digest, u32), Answer>,
    lemmas: Memo<Lemma, Outcome>,
}

impl Decider {
    pub fn new(cache: Option<&Path>) -> Decider {
        Decider::within(cache, &LIMITS, i64::MAX)
    }

    /// One that gives z3 these limits, round by round, and so much work in all.
    pub fn within(cache: Option<&Path>, limits: &'static [u32], allowance: i64) -> Decider {
        Decider {
            cache: Cache::open(cache),
            limits,
            allowance: allowance.into(),
            decisions: Memo::new(),
            answers: Memo::new(),
            lemmas: Memo::new(),
        }
    }

    /// Decides `formula` at `arguments`. A counterexample gives the value of each argument.
    pub fn decide_at(&self, formula: &Formula, arguments: &[Term], evidence: &mut Evidence) -> Result<(), Failure> {
        let (whole, wholes) = Formula::of(formula.apply(arguments));
        let cut = cut_variables(&whole);
        let (pieced, pieces) = Formula::of(whole.apply(&cut));
        let decision = self.decisions.get(&pieced, || scope(|| self.decide(&pieced)));
        evidence.add(&decision);
        let lift = |values: Vec<u128>| evaluate(arguments, &wholes, &evaluate(&cut, &pieces, &values));
        decision.result.clone().map_err(|failure| failure.map(lift))
    }

    /// The same, for a formula that may well be false, so that it is sampled before any form of it is made.
    pub fn hopeful(&self, formula: &Formula, arguments: &[Term], evidence: &mut Evidence) -> Result<(), Failure> {
        match sample::is_falsified(formula) {
            true => Err(Failure::Falsified(Vec::new())),
            false => self.decide_at(formula, arguments, evidence),
        }
    }

    fn decide(&self, formula: &Formula) -> Decision {
        let exact = || Arc::new(bitvector::query(formula));
        let failed = |failure| Decision { result: Err(failure), query: exact(), lemmas: Vec::new() };
        let mut forms = Vec::new();
        for form in forms_of(formula) {
            if self.cache.has(&form.query)
                && let Some(decision) = self.proved_by(&form)
            {
                return decision;
            }
            forms.push(form);
        }
        for (round, limit) in self.limits.iter().copied().enumerate() {
            // A form with no rival has no need of a middling try.
            if round == 1 && forms.len() == 1 && self.limits.len() > 2 {
                continue;
            }
            if let Some(values) = sample::counterexample(formula, round) {
                return failed(Failure::Falsified(values));
            }
            let mut unfinished = Vec::new();
            for (rank, form) in forms.into_iter().enumerate() {
                match &*self.ask(&form.query, if round == 0 && rank == 0 { FAVOURITE_LIMIT } else { limit }) {
                    Answer::Unsatisfiable => {
                        if let Some(decision) = self.proved_by(&form) {
                            return decision;
                        }
                    }
                    Answer::Model(values) if sample::falsifies(formula, values) => {
                        return failed(Failure::Falsified(values.clone()));
                    }
                    Answer::Model(_) => {}
                    Answer::Unfinished => unfinished.push(form),
                }
            }
            forms = unfinished;
        }
        failed(Failure::Undecided)
    }

    /// The decision that an unsatisfiable form gives, if its lemmas hold.
    fn proved_by(&self, form: &Form) -> Option<Decision> {
        let sound = form.lemmas.iter().all(|&lemma| self.lemma(lemma).verdict.holds());
        sound.then(|| Decision { result: Ok(()), query: form.query.clone(), lemmas: form.lemmas.clone() })
    }

    fn ask(&self, query: &Query, limit: u32) -> Arc<Answer> {
        self.answers.get(&(*query.digest(), limit), || {
            if self.cache.has(query) {
                return Answer::Unsatisfiable;
            }
            let left @ 1.. = self.allowance.load(Relaxed) else { return Answer::Unfinished };
            let (answer, work) = query.solve(left.min(limit.into()) as u32);
            self.allowance.fetch_sub(work.into(), Relaxed);
            if matches!(answer, Answer::Unsatisfiable) {
                self.cache.add(query);
            }
            answer
        })
    }

    /// Settles a lemma whose instances an obligation takes for granted.
    pub fn lean_on(&self, lemma: Lemma, evidence: &mut Evidence) -> Result<(), Verdict> {
        evidence.lemmas.insert(lemma);
        let unknown = || Verdict::Unknown { case: lemma.to_string(), reason: "the lemma is not proved" };
        self.lemma(lemma).verdict.holds().then_some(()).ok_or_else(unknown)
    }

    fn lemma(&self, lemma: Lemma) -> Arc<Outcome> {
        self.lemmas.get(&lemma, || {
            let (mut evidence, name) = (Evidence::default(), lemma.to_string());
            if lemma.is_exhaustive() {
                return evidence.outcome(name, Some(Verdict::Exhaustive));
            } else if lemma.is_assumed() {
                return evidence.outcome(name, Some(Verdict::Assumed));
            }
            for query in scope(|| lemma.queries()).into_iter().map(Arc::new) {
                let proved = matches!(*self.ask(&query, LIMITS[LIMITS.len() - 1]), Answer::Unsatisfiable);
                let result = if proved { Ok(()) } else { Err(Failure::Undecided) };
                evidence.add(&Decision { result, query, lemmas: Vec::new() });
                if !proved {
                    let unknown = Verdict::Unknown { case: String::new(), reason: "z3 did not prove it" };
                    return evidence.outcome(name, Some(unknown));
                }
            }
            evidence.outcome(name, None)
        })
    }

    /// The outcomes of the lemmas that `outcomes` lean on, by name.
    pub fn lemmas_of(&self, outcomes: &[Outcome]) -> Vec<Outcome> {
        let used: BTreeSet<&String> = outcomes.iter().flat_map(|outcome| &outcome.lemmas).collect();
        let lemmas = Lemma::all().filter(|lemma| used.contains(&lemma.to_string()));
        lemmas.map(|lemma| Outcome::clone(&self.lemma(lemma))).collect()
    }
}

/// The forms of a formula, the most promising first. The exact one is always among them.
fn forms_of(formula: &Formula) -> impl Iterator<Item = Form> {
    let exact = move || Some(Form { query: Arc::new(bitvector::query(formula)), lemmas: Vec::new() });
    let integers_first = integer::suits(formula);
    let integers = move |turn: bool| if turn == integers_first { integer::form(formula) } else { None };
    abstraction::forms(formula)
        .chain([true].into_iter().filter_map(integers))
        .chain(std::iter::once_with(exact).flatten())
        .chain([false].into_iter().filter_map(integers))
}

/// New variables for a formula's, in pieces wherever it takes bits out of them.
///
/// Bits that it never reads then vanish, so claims about different lanes and registers become one formula, and the
/// halves of a long multiplication become the unknowns of a polynomial.
fn cut_variables(formula: &Formula) -> Vec<Term> {
    let mut cuts: Vec<BTreeSet<u32>> = formula.parameters().map(|width| BTreeSet::from([0, width])).collect();
    for &(width, node) in formula.steps() {
        if let Node::Extract(whole, low) = node
            && let Node::Variable(number) = formula.steps()[whole].1
        {
            cuts[number as usize].extend([low, low + width]);
        }
    }
    let pieced = |cuts: &BTreeSet<u32>| {
        let pieces = cuts.iter().zip(cuts.iter().skip(1)).map(|(low, high)| Term::variable(high - low));
        pieces.reduce(|below, above| above.concat(below)).expect("a variable has bits")
    };
    cuts.iter().map(pieced).collect()
}

/// The value of each term, when `variables` have `values` and any others are zero.
fn evaluate(terms: &[Term], variables: &[Term], values: &[u128]) -> Vec<u128> {
    let constant =
        |variable: Term| variable.like(variables.iter().position(|&v| v == variable).map_or(0, |i| values[i]));
    let value = |&term: &Term| {
        let (formula, mentioned) = Formula::of(term);
        formula.apply(&mentioned.into_iter().map(constant).collect::<Vec<_>>()).value().expect("constants fold")
    };
    terms.iter().map(value).collect()
}
