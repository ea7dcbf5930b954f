//! A rule's pattern with its guards, and the value of the other side of an equality.

use lanelaw_model::layout::Fill;
use lanelaw_model::rule::Pattern;
use lanelaw_model::sequence::Number;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Ty, Values};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Matcher {
    /// For a branch, the condition.
    pub pattern: Pattern,
    pub guards: Vec<Number>,
    /// For each constant that the pattern takes, how promotion widens it.
    pub constants: Vec<Option<(u32, Fill)>>,
    /// The operands that must have one scalar in every lane. The match gives that scalar.
    pub broadcasts: Vec<usize>,
}

/// How a rule reads the constants that its pattern takes, and what it asks of them.
#[derive(Serialize, Deserialize)]
pub struct Proviso {
    widenings: SmallVec<[Option<(u32, Fill)>; 1]>,
    guards: Vec<Number>,
}

impl Matcher {
    pub fn proviso(&self) -> Proviso {
        Proviso { widenings: self.constants[..].into(), guards: self.guards.clone() }
    }

    /// The same pattern, taking any constants as they are.
    pub fn without_proviso(&self) -> Matcher {
        Matcher { guards: Vec::new(), constants: vec![None; self.constants.len()], ..self.clone() }
    }
}

impl Proviso {
    pub fn has_guards(&self) -> bool {
        !self.guards.is_empty()
    }

    /// Makes the constants what the rule's right side reads.
    #[inline]
    pub fn widen(&self, constants: &mut [Term]) {
        for (constant, widening) in constants.iter_mut().zip(&self.widenings) {
            *constant = widening.map_or(*constant, |(lane_bits, fill)| promoted(*constant, lane_bits, fill));
        }
    }

    /// Widens the constants, and tells whether the guards hold of them.
    #[inline]
    pub fn admits(&self, constants: &mut [Term]) -> bool {
        self.widen(constants);
        self.guards.iter().all(|guard| guard.value(constants) != 0)
    }
}

/// A constant as a promoted lane holds it. Where any fill will do, its sign keeps small negative numbers small.
pub fn promoted(constant: Term, lane_bits: u32, fill: Fill) -> Term {
    let fill = if matches!(fill, Fill::Any | Fill::Top) && constant.width() == 1 { Fill::Sign } else { fill };
    fill.encode(constant, lane_bits, |spare| constant.sign().sext(spare))
}

/// The value of a pattern on these operands and constants, and no more defined than that.
pub fn build<V: Values>(
    graph: &mut V,
    pattern: &Pattern,
    operands: &[V::Id],
    constants: &[Term],
    lanes: Count,
) -> V::Id {
    match pattern {
        Pattern::Operand(index) => operands[*index],
        Pattern::Number(number, element) => {
            graph.constant(Ty { lanes, bits: element.bits() }, &[number.value(constants)])
        }
        Pattern::Apply(op, patterns) => {
            let mut built = SmallVec::<[V::Id; 4]>::new();
            patterns.iter().for_each(|pattern| built.push(build(graph, pattern, operands, constants, lanes)));
            graph.exact_apply(*op, &built)
        }
    }
}
