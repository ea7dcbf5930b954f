//! Branches, and the conditional moves that are made of them.

use lanelaw_spec::term::{Bits, Term};

use crate::define::Table;
use crate::instruction::{Constraint, Cost, Effect, Input};
use crate::rvv::registers::{F, S, X};

const REGISTER: Input = Input::register(X);

/// Two instructions, of which the branch may be mispredicted.
const CONDITIONAL_MOVE: Cost = 35;

type Condition = fn(&[Bits]) -> Term;

/// Each condition with its opposite, and how many registers it reads.
const CONDITIONS: [(&str, &str, usize, Condition); 6] = [
    ("eqz", "nez", 1, |x| x[0].term().is(0)),
    ("ltz", "gez", 1, |x| x[0].term().sign()),
    ("gtz", "lez", 1, |x| Term::constant(64, 0).slt(x[0].term())),
    ("eq", "ne", 2, |x| x[0].term().equals(x[1].term())),
    ("lt", "ge", 2, |x| x[0].term().slt(x[1].term())),
    ("ltu", "geu", 2, |x| x[0].term().ult(x[1].term())),
];

pub(super) fn define(table: &mut Table) {
    for (condition, opposite, inputs, holds) in CONDITIONS {
        for (condition, opposite, wanted) in [(condition, opposite, 1), (opposite, condition, 0)] {
            let (compared, holds) = (vec![REGISTER; inputs], move |x: &[Bits]| holds(x).is(wanted));
            let operands = ["{0}", "{1}"][..inputs].join(", ");
            let branch = table.define(format!("b{condition}"), format!("b{condition} {operands}, {{label}}"));
            let branch = branch.takes(compared.clone()).effect(Effect::Branches { inverse: format!("b{opposite}") });
            branch.does(move |machine, x| machine.branch_if(holds(x)));

            // `pick.lt x y a b` is `x` if `a < b`, and otherwise `y`.
            let operands = ["{2}", "{3}"][..inputs].join(", ");
            for (class, copy) in [(X, "mv"), (S, "fmv.s"), (F, "fmv.d")] {
                let syntax = format!("b{condition} {operands}, 1f\n{copy} {{out}}, {{1}}\n1:");
                let pick = table.define(format!("pick.{condition}"), syntax).takes([Input::register(class); 2]);
                let pick = pick.takes(compared.clone()).gives_at(class, Constraint::Tied(0)).cost(CONDITIONAL_MOVE);
                pick.means(move |_, x| holds(&x[2..]).select(x[0].term(), x[1].term()).into());
            }
        }
    }
}
