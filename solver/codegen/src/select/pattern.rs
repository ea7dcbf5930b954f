//! A rule's pattern with its guards, and the value of the other side of an equality.

use lanelaw_model::layout::Fill;
use lanelaw_model::rule::Pattern;
use lanelaw_model::sequence::Number;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;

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

/// A constant as a promoted lane holds it. Where any fill will do, its sign keeps small negative numbers small.
pub fn promoted(constant: Term, lane_bits: u32, fill: Fill) -> Term {
    let fill = if matches!(fill, Fill::Any | Fill::Top) && constant.width() == 1 { Fill::Sign } else { fill };
    fill.encode(constant, lane_bits, |spare| constant.sign().sext(spare))
}

/// The value of a pattern on these operands and constants.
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
            let mut built = smallvec::SmallVec::<[V::Id; 4]>::new();
            patterns.iter().for_each(|pattern| built.push(build(graph, pattern, operands, constants, lanes)));
            graph.apply(*op, &built)
        }
    }
}
