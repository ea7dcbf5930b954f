//! A question in SMT-LIB, and the one place that calls z3. The text that z3 reads is the text that is hashed for the
//! cache and written by `--emit-smt`.

use std::fmt::Write;

use sha2::{Digest as _, Sha256};
use z3::ast::{BV, Int};
use z3::{Config, Model, Params, SatResult, Solver, StatisticsValue, Tactic};

pub(super) type Digest = [u8; 32];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Logic {
    Bits,
    Floats,
    Integers,
    Reals,
}

/// A complete SMT-LIB script that is unsatisfiable if its claim is true.
#[derive(Debug)]
pub struct Query {
    text: String,
    digest: Digest,
    logic: Logic,
    /// The widths of the unknowns `v0`, `v1` and so on.
    widths: Vec<u32>,
}

pub(super) enum Answer {
    Unsatisfiable,
    /// The values of `v0`, `v1` and so on.
    Model(Vec<u128>),
    Unfinished,
}

/// A script in the making: one assertion under a chain of `let`s, which z3 reads much faster than definitions.
#[derive(Default)]
pub(super) struct Script {
    declarations: String,
    bindings: String,
    depth: usize,
    facts: String,
}

impl Script {
    pub fn declare(&mut self, name: &str, parameters: &str, sort: &str) {
        writeln!(self.declarations, "(declare-fun {name} ({parameters}) {sort})").expect("strings grow");
    }

    /// Gives `value` a name, and returns it.
    pub fn bind(&mut self, name: String, value: &str) -> String {
        writeln!(self.bindings, " (let (({name} {value}))").expect("strings grow");
        self.depth += 1;
        name
    }

    pub fn assert(&mut self, fact: &str) {
        write!(self.facts, "\n  {fact}").expect("strings grow");
    }

    /// The query whether `claim` can be false.
    pub fn against(self, claim: &str, logic: Logic, widths: Vec<u32>) -> Query {
        let Script { declarations, bindings, depth, facts } = self;
        let name = match logic {
            Logic::Bits => "QF_BV",
            Logic::Floats => "QF_BVFP",
            Logic::Integers => "QF_UFNIA",
            Logic::Reals => "QF_NRA",
        };
        let close = ")".repeat(depth);
        let text = format!(
            "(set-logic {name})\n{declarations}(assert\n{bindings} (and true{facts}\n  (not {claim})){close})\n(check-sat)\n"
        );
        Query { digest: Sha256::digest(&text).into(), text, logic, widths }
    }
}

impl Query {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn digest(&self) -> &Digest {
        &self.digest
    }

    /// The SHA-256 of the text, in hexadecimal.
    pub fn key(&self) -> String {
        self.digest.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Asks z3, in a context of its own so that no earlier query changes how far `limit` reaches.
    /// Gives the work that it took as well.
    pub(super) fn solve(&self, limit: u32) -> (Answer, u32) {
        z3::with_z3_config(&Config::new(), || {
            let (solver, mut params) = (self.logic.solver(), Params::new());
            params.set_u32("rlimit", limit);
            solver.set_params(&params);
            // Were z3 to reject part of the text it would assert less, which cannot make a query unsatisfiable.
            solver.from_string(self.text.as_str());

            let result = solver.check();
            let work = if let Some(StatisticsValue::UInt(work)) = solver.get_statistics().value("rlimit count") {
                work
            } else {
                limit
            };
            let answer = match result {
                SatResult::Unsat => Answer::Unsatisfiable,
                SatResult::Sat => {
                    solver.get_model().and_then(|model| self.values(&model)).map_or(Answer::Unfinished, Answer::Model)
                }
                SatResult::Unknown => Answer::Unfinished,
            };
            (answer, work)
        })
    }

    fn values(&self, model: &Model) -> Option<Vec<u128>> {
        let value = |(number, &width): (usize, &u32)| {
            let name = format!("v{number}");
            if self.logic == Logic::Integers {
                return model.eval(&Int::new_const(name), true)?.to_string().parse().ok();
            }
            let literal = model.eval(&BV::new_const(name, width), true)?.to_string();
            u128::from_str_radix(literal.get(2..)?, if literal.starts_with("#x") { 16 } else { 2 }).ok()
        };
        self.widths.iter().enumerate().map(value).collect()
    }
}

impl Logic {
    /// z3's own choice of steps goes by the clock for integers, and is three times slower for floats.
    fn solver(self) -> Solver {
        let steps: &[&str] = match self {
            Logic::Bits => return Tactic::new("qfbv").solver(),
            Logic::Floats => &[
                "fpa2bv",
                "simplify",
                "propagate-values",
                "solve-eqs",
                "ackermannize_bv",
                "simplify",
                "bit-blast",
                "sat",
            ],
            Logic::Integers => &["smt"],
            Logic::Reals => &["qfnra-nlsat"],
        };
        let mut expand = Params::new();
        expand.set_bool("som", self == Logic::Integers);
        steps
            .iter()
            .fold(Tactic::new("simplify").with(&expand), |before, step| before.and_then(&Tactic::new(step)))
            .solver()
    }
}
