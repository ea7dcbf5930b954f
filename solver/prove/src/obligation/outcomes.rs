//! The set of results that a pattern allows on one lane.
//!
//! A pattern leaves choices open: which zero `minnum` gives, whether `fmuladd` fuses, what `freeze` makes of poison,
//! and which NaN arithmetic hands to an operation that reads its bits. [`any`] makes each an unknown. [`Allowed`] asks
//! whether *some* choices give a result, by trying candidates: it may miss a way, and never invents one. A subpattern
//! that is written twice is one value, as it is in the search.

use lanelaw_model::layout::Fill;
use lanelaw_model::rule::Pattern;
use lanelaw_spec::semantics::{Lane, Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Element;

use crate::sheet::{Sheet, hex, holding};

/// The most combinations of choices that are tried.
const COMBINATIONS: usize = 256;

/// A pattern with its inputs on one lane.
#[derive(Clone, Copy)]
pub(crate) struct Applied<'a> {
    pub pattern: &'a Pattern,
    pub operands: &'a [Lane],
    pub constants: &'a [Term],
}

/// One of the results, whichever the choices were.
pub(crate) struct Chosen {
    pub bits: Term,
    pub poison: Term,
    pub undefined: Term,
    pub choices: Vec<Term>,
}

/// How a result stands against a pattern. Each condition holds if it does for some choices.
pub(crate) struct Allowed {
    pub undefined: Term,
    pub poison: Term,
    /// The result may stand for the pattern's value.
    pub allows: Term,
    /// Choices that were not tried might allow the result.
    pub doubt: Term,
    example: Lane,
}

struct Walk<'a, F> {
    applied: Applied<'a>,
    /// Makes a choice of some width, given the condition under which it matters.
    choose: F,
    values: Vec<(&'a Pattern, Lane)>,
    undefined: Term,
}

impl<'a, F: FnMut(u32, Term) -> Term> Walk<'a, F> {
    fn new(applied: Applied<'a>, choose: F) -> Self {
        Walk { applied, choose, values: Vec::new(), undefined: Term::FALSE }
    }

    /// The value of `pattern`, with the NaN still open if `reader` cannot tell NaNs apart.
    fn operand(&mut self, pattern: &'a Pattern, reader: Option<TypedOp>) -> Lane {
        let blind = |op: TypedOp| {
            op.op.reads_floats() && !matches!(op.op, Op::FNeg | Op::FAbs | Op::CopySign) && op.from == element(pattern)
        };
        let index = self.evaluate(pattern);
        let lane = self.values[index].1;
        if let Some(format) = element(pattern).format()
            && lane.any_nan != Term::FALSE
            && !reader.is_some_and(blind)
        {
            let nan = (self.choose)(format.bits(), lane.any_nan);
            let bits = (lane.any_nan & nan.is_nan(format)).select(nan, lane.bits);
            self.values[index].1 = Lane::exactly(bits).poisoned_if(lane.poison);
        }
        self.values[index].1
    }

    /// Where in `values` the pattern's value is.
    fn evaluate(&mut self, pattern: &'a Pattern) -> usize {
        if let Some(index) = self.values.iter().position(|(other, _)| *other == pattern) {
            return index;
        }
        let (lane, undefined) = match pattern {
            Pattern::Apply(op, patterns) => {
                let lanes: Vec<Lane> = patterns.iter().map(|operand| self.operand(operand, Some(*op))).collect();
                // Where `freeze` is outermost, the result itself is the only choice worth trying.
                let inner = Term::from(pattern != self.applied.pattern);
                let matters = if op.op == Op::Freeze { inner & lanes[0].poison } else { Term::TRUE };
                alone(*op).eval(&lanes, &[], &mut |width| (self.choose)(width, matters))
            }
            _ => pattern.eval(self.applied.operands, self.applied.constants, &mut |_| Term::FALSE),
        };
        self.undefined = self.undefined | undefined;
        self.values.push((pattern, lane));
        self.values.len() - 1
    }
}

/// One operation on bare operands.
pub(crate) fn alone(op: TypedOp) -> Pattern {
    Pattern::Apply(op, (0..op.op.arity()).map(Pattern::Operand).collect())
}

/// The type whose NaNs the pattern may leave open. Only an operation leaves any.
fn element(pattern: &Pattern) -> Element {
    if let Pattern::Apply(op, _) = pattern { op.to } else { Element::BOOL }
}

/// Any result of the pattern.
pub(crate) fn any(sheet: &mut Sheet, applied: Applied) -> Chosen {
    let mut choices = Vec::new();
    let mut walk = Walk::new(applied, |width, _| {
        choices.push(sheet.unknown(width));
        choices[choices.len() - 1]
    });
    let (lane, undefined) = (walk.operand(applied.pattern, None), walk.undefined);
    Chosen { bits: lane.bits, poison: lane.poison, undefined, choices }
}

impl Allowed {
    /// Sets `result` against the pattern. `hints` are more candidates for its wide choices.
    pub fn new(applied: Applied, result: Term, hints: &[Term]) -> Allowed {
        let candidates = |width: u32| {
            let operands = applied.operands.iter().map(|lane| lane.bits);
            let wide = [result, result.fneg()].into_iter().chain(hints.iter().copied()).chain(operands);
            let zero = Term::constant(width, 0);
            if width == 1 {
                vec![zero, !zero]
            } else {
                wide.filter(|term| term.width() == width).chain([zero]).collect()
            }
        };
        let no = Term::FALSE;
        let mut allowed = Allowed { undefined: no, poison: no, allows: no, doubt: no, example: Lane::exactly(result) };
        for combination in 0..COMBINATIONS {
            // The combination's digits, in a mixed radix, pick the candidates.
            let (mut digits, mut combinations, mut doubt) = (combination, 1usize, no);
            let mut walk = Walk::new(applied, |width, matters| {
                let candidates = candidates(width);
                let choice = candidates[digits % candidates.len()];
                digits /= candidates.len();
                combinations = combinations.saturating_mul(candidates.len());
                doubt = doubt | Term::from(width > 1) & matters;
                choice
            });
            let index = walk.evaluate(applied.pattern);
            let (lane, undefined) = (walk.values[index].1, walk.undefined);
            allowed = Allowed {
                undefined: allowed.undefined | undefined,
                poison: allowed.poison | lane.poison,
                allows: allowed.allows | lane.allows(element(applied.pattern), result),
                doubt: allowed.doubt | doubt | Term::from(combinations > COMBINATIONS),
                example: lane,
            };
            if combination + 1 >= combinations {
                break;
            }
        }
        allowed
    }

    /// In a replay, a lane that would have been right in the place of `got`.
    pub fn describe(&self, fill: Fill, got: Term) -> String {
        let conditions = [(self.undefined, "undefined"), (self.poison, "poison"), (self.example.any_nan, "any-NaN")];
        let allowed =
            if self.allows == Term::TRUE { fill.decode(got, self.example.bits.width()).0 } else { self.example.bits };
        let special = conditions.into_iter().find(|(condition, _)| *condition == Term::TRUE);
        special.map_or_else(|| hex(holding(fill, allowed, got)), |(_, word)| word.into())
    }
}

impl Chosen {
    pub fn describe(&self) -> String {
        match (self.undefined, self.poison) {
            (Term::TRUE, _) => "undefined".into(),
            (_, Term::TRUE) => "poison".into(),
            _ => hex(self.bits),
        }
    }
}
