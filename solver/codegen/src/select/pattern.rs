//! Finds a rule's pattern among values, and builds the other side of an equality.

use lanelaw_model::layout::Fill;
use lanelaw_model::rule::Pattern;
use lanelaw_model::sequence::Number;
use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Kind, Maker, Pick, Ty, Values, bitwise};

/// A graph that knows who uses its values.
pub trait Used: Values {
    fn has_one_user(&self, value: Self::Id) -> bool;

    /// What a match lists among its inner values for going through the maker of this number.
    fn inner(&self, _value: Self::Id, _maker: usize) -> Option<Self::Id> {
        None
    }
}

/// A pattern with its guards.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Matcher {
    /// For a branch, the condition.
    pub pattern: Pattern,
    pub guards: Vec<Number>,
    /// For each constant that the pattern takes, how promotion widens it.
    pub constants: Vec<Option<(u32, Fill)>>,
    /// The operands that must have one scalar in every lane. The match gives that scalar.
    pub broadcasts: Vec<usize>,
}

/// What a pattern was found to stand for.
#[derive(Clone)]
pub struct Match<I> {
    pub operands: SmallVec<[I; 4]>,
    /// As the rule's right side reads them.
    pub constants: SmallVec<[Term; 2]>,
    /// The values below the root that the pattern computes itself, as [`Used::inner`] gives them.
    pub inner: SmallVec<[I; 4]>,
}

/// A constant as a promoted lane holds it. Where any fill will do, its sign keeps small negative numbers small.
pub fn promoted(constant: Term, lane_bits: u32, fill: Fill) -> Term {
    let fill = if matches!(fill, Fill::Any | Fill::Top) && constant.width() == 1 { Fill::Sign } else { fill };
    fill.encode(constant, lane_bits, |spare| constant.sign().sext(spare))
}

/// The patterns that are still to be found, each in the value beside it.
#[derive(Clone, Copy)]
struct Rest<'a, I> {
    patterns: &'a [Pattern],
    values: &'a [I],
    /// The operation that they feed.
    user: Option<&'a TypedOp>,
    then: Option<&'a Rest<'a, I>>,
}

/// What a pattern's operands and constants stand for, in the order in which they were found.
type Bindings<I> = SmallVec<[(Name, I); 8]>;

#[derive(Clone, Copy, PartialEq)]
enum Name {
    Operand(u32),
    Constant(u32),
}

struct Walk<'a, V: Used, F> {
    matcher: &'a Matcher,
    graph: &'a V,
    bindings: Bindings<V::Id>,
    so_far: Match<V::Id>,
    found: F,
}

impl Matcher {
    /// Gives each way in which a node, which has the pattern's head, is the pattern.
    #[inline]
    pub fn each<V: Used>(&self, graph: &V, node: Maker<V::Id>, mut found: impl FnMut(&Match<V::Id>)) {
        let (patterns, user) = match (&self.pattern, node.kind) {
            (Pattern::Apply(op, patterns), Kind::Apply(_)) => (&patterns[..], Some(op)),
            (condition, _) => (std::slice::from_ref(condition), None),
        };
        let mut so_far = Match { operands: SmallVec::new(), constants: SmallVec::new(), inner: SmallVec::new() };
        let is_in_place = |(place, pattern): (usize, &Pattern)| matches!(pattern, Pattern::Operand(it) if *it == place);
        if self.guards.is_empty() && self.broadcasts.is_empty() && patterns.iter().enumerate().all(is_in_place) {
            node.children.iter().take(patterns.len()).for_each(|&child| so_far.operands.push(graph.canonical(child)));
            return found(&so_far);
        }
        let rest = Rest { patterns, values: node.children, user, then: None };
        Walk { matcher: self, graph, bindings: SmallVec::new(), so_far, found }.go(rest);
    }
}

impl<V: Used, F: FnMut(&Match<V::Id>)> Walk<'_, V, F> {
    /// Only an operation can be found in more than one way, so only there does it call itself.
    fn go(&mut self, mut rest: Rest<V::Id>) -> Option<()> {
        let graph = self.graph;
        let (op, patterns, value) = loop {
            let ([pattern, patterns @ ..], [value, values @ ..]) = (rest.patterns, rest.values) else {
                let Some(then) = rest.then else { return self.finish() };
                rest = *then;
                continue;
            };
            (rest.patterns, rest.values) = (patterns, values);
            let value = graph.canonical(*value);
            let splat = || graph.known(value)?.splat();
            match pattern {
                Pattern::Operand(index) => self.bind(Name::Operand(*index as u32), value)?,
                Pattern::Number(Number::Constant(index), _) => {
                    splat().and_then(|_| self.bind(Name::Constant(*index as u32), value))?
                }
                Pattern::Number(Number::Literal(number), _) if splat() == Some(*number) => {}
                Pattern::Number(..) => return None,
                Pattern::Apply(op, patterns) => break (op, patterns, value),
            }
        };
        let (bound, inner) = (self.bindings.len(), self.so_far.inner.len());
        graph.makers(value).enumerate().for_each(|(number, node)| {
            let is_it = matches!(node.kind, Kind::Apply(own) if own.op == op.op && *own == bitwise(*op));
            if is_it && rest.user.is_none_or(|user| may_absorb(graph, *user, *op, value)) {
                self.so_far.inner.extend(graph.inner(value, number));
                self.go(Rest { patterns, values: node.children, user: Some(op), then: Some(&rest) });
                self.so_far.inner.truncate(inner);
                self.bindings.truncate(bound);
            }
        });
        Some(())
    }

    fn bind(&mut self, name: Name, value: V::Id) -> Option<()> {
        match bound(&self.bindings, name) {
            Some(old) => (old == value).then_some(()),
            None => {
                self.bindings.push((name, value));
                Some(())
            }
        }
    }

    fn finish(&mut self) -> Option<()> {
        let (graph, bindings, Match { operands, constants, .. }) = (self.graph, &self.bindings[..], &mut self.so_far);
        constants.clear();
        for (index, widening) in (0..).zip(&self.matcher.constants) {
            let Some(value) = bound(bindings, Name::Constant(index)) else { break };
            let constant = Term::constant(graph.ty(value).bits, graph.known(value)?.get(0).into());
            constants.push(widening.map_or(constant, |(lane_bits, fill)| promoted(constant, lane_bits, fill)));
        }
        self.matcher.guards.iter().all(|guard| guard.value(constants) != 0).then_some(())?;
        operands.clear();
        (0..).map_while(|index| bound(bindings, Name::Operand(index))).for_each(|operand| operands.push(operand));
        for &index in &self.matcher.broadcasts {
            operands[index] = splatted(graph, operands[index])?;
        }
        (self.found)(&self.so_far);
        Some(())
    }
}

fn bound<I: Copy>(bindings: &[(Name, I)], name: Name) -> Option<I> {
    bindings.iter().find(|binding| binding.0 == name).map(|binding| binding.1)
}

/// Whether a rule for `user` may compute `value`, by `op`, itself.
///
/// If `user` could tell which of its allowed results `op` gave, the rule would make that result a second time, and
/// perhaps differently. But a value that only a `select` uses is made once even if it is made under a mask, and then no
/// other rule may read it through that `select`.
fn may_absorb<V: Used>(graph: &V, user: TypedOp, op: TypedOp, value: V::Id) -> bool {
    if op.op.is_open() {
        let ignores_payload = user.op.reads_floats() && !matches!(user.op, Op::FNeg | Op::FAbs | Op::CopySign);
        let shows_choice = op.choice_width().is_some() || !ignores_payload || user.from != op.to;
        return !shows_choice || user.op == Op::Select && graph.has_one_user(value);
    }
    let is_open = |node: Maker<V::Id>| matches!(node.kind, Kind::Apply(op) if op.op.is_open());
    let mut arms = graph.makers(value).flat_map(|node| node.children);
    op.op != Op::Select || !arms.any(|&arm| graph.makers(arm).any(is_open))
}

/// The scalar that is in every lane of a value, if there is one.
pub fn splatted<V: Values>(graph: &V, value: V::Id) -> Option<V::Id> {
    graph.makers(value).find_map(|node| match (node.kind, node.children) {
        (Kind::Shuffle(picks), &[scalar]) if graph.ty(scalar).is_scalar() => {
            picks.iter().all(|pick| matches!(pick, Pick::Lane { .. } | Pick::Poison)).then_some(scalar)
        }
        _ => None,
    })
}

/// The value of a pattern on these operands and constants.
pub fn build<V: Values>(graph: &mut V, pattern: &Pattern, found: &Match<V::Id>, lanes: Count) -> V::Id {
    match pattern {
        Pattern::Operand(index) => found.operands[*index],
        Pattern::Number(number, element) => {
            graph.constant(Ty { lanes, bits: element.bits() }, &[number.value(&found.constants)])
        }
        Pattern::Apply(op, patterns) => {
            let mut operands = SmallVec::<[V::Id; 3]>::new();
            patterns.iter().for_each(|pattern| operands.push(build(graph, pattern, found, lanes)));
            graph.apply(*op, &operands)
        }
    }
}
