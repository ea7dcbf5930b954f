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
    /// The values below the root that the pattern computes itself.
    pub inner: SmallVec<[I; 4]>,
}

/// A constant as a promoted lane holds it. Where any fill will do, its sign keeps small negative numbers small.
pub fn promoted(constant: Term, lane_bits: u32, fill: Fill) -> Term {
    let fill = if matches!(fill, Fill::Any | Fill::Top) && constant.width() == 1 { Fill::Sign } else { fill };
    fill.encode(constant, lane_bits, |spare| constant.sign().sext(spare))
}

/// The patterns that are still to be found, each in the value beside it.
struct Rest<'a, I> {
    patterns: &'a [Pattern],
    values: &'a [I],
    /// The operation that they feed.
    user: Option<TypedOp>,
    then: Option<&'a Rest<'a, I>>,
}

struct Walk<'a, V: Used, F> {
    matcher: &'a Matcher,
    graph: &'a V,
    /// By their numbers.
    operands: SmallVec<[Option<V::Id>; 4]>,
    constants: SmallVec<[Option<V::Id>; 2]>,
    so_far: Match<V::Id>,
    found: F,
}

impl Matcher {
    /// Gives each way in which a node, which has the pattern's head, is the pattern.
    pub fn each<V: Used>(&self, graph: &V, node: Maker<V::Id>, mut found: impl FnMut(&Match<V::Id>)) {
        let (patterns, user) = match (&self.pattern, node.kind) {
            (Pattern::Apply(op, patterns), Kind::Apply(_)) => (&patterns[..], Some(*op)),
            (condition, _) => (std::slice::from_ref(condition), None),
        };
        let mut so_far = Match { operands: SmallVec::new(), constants: SmallVec::new(), inner: SmallVec::new() };
        let is_in_place = |(place, pattern): (usize, &Pattern)| matches!(pattern, Pattern::Operand(it) if *it == place);
        if self.guards.is_empty() && self.broadcasts.is_empty() && patterns.iter().enumerate().all(is_in_place) {
            node.children.iter().take(patterns.len()).for_each(|&child| so_far.operands.push(graph.canonical(child)));
            return found(&so_far);
        }
        let rest = Rest { patterns, values: node.children, user, then: None };
        Walk { matcher: self, graph, operands: SmallVec::new(), constants: SmallVec::new(), so_far, found }.go(&rest);
    }
}

fn slot<A: smallvec::Array<Item = Option<I>>, I>(slots: &mut SmallVec<A>, index: usize) -> &mut Option<I> {
    while slots.len() <= index {
        slots.push(None);
    }
    &mut slots[index]
}

impl<V: Used, F: FnMut(&Match<V::Id>)> Walk<'_, V, F> {
    fn go(&mut self, rest: &Rest<V::Id>) {
        let ([pattern, patterns @ ..], [value, values @ ..]) = (rest.patterns, rest.values) else {
            match rest.then {
                Some(then) => self.go(then),
                None => _ = self.finish(),
            }
            return;
        };
        let (graph, after) = (self.graph, Rest { patterns, values, ..*rest });
        let value = graph.canonical(*value);
        let splat = || graph.known(value).and_then(|lanes| lanes.splat());
        match *pattern {
            Pattern::Operand(index) => self.bind(|walk| slot(&mut walk.operands, index), value, &after),
            Pattern::Number(Number::Constant(index), _) if splat().is_some() => {
                self.bind(|walk| slot(&mut walk.constants, index), value, &after)
            }
            Pattern::Number(Number::Literal(number), _) if splat() == Some(number) => self.go(&after),
            Pattern::Number(..) => {}
            Pattern::Apply(op, ref patterns) => {
                self.so_far.inner.push(value);
                graph.makers(value).for_each(|node| {
                    let is_it = matches!(node.kind, Kind::Apply(own) if own.op == op.op && *own == bitwise(op));
                    if is_it && rest.user.is_none_or(|user| may_absorb(graph, user, op, value)) {
                        self.go(&Rest { patterns, values: node.children, user: Some(op), then: Some(&after) });
                    }
                });
                self.so_far.inner.pop();
            }
        }
    }

    fn bind(&mut self, slot: impl Fn(&mut Self) -> &mut Option<V::Id>, value: V::Id, then: &Rest<V::Id>) {
        let old = slot(self).replace(value);
        if old.is_none_or(|old| old == value) {
            self.go(then);
        }
        *slot(self) = old;
    }

    fn finish(&mut self) -> Option<()> {
        let (graph, Match { operands, constants, .. }) = (self.graph, &mut self.so_far);
        constants.clear();
        for (value, widening) in self.constants.iter().flatten().zip(&self.matcher.constants) {
            let constant = Term::constant(graph.ty(*value).bits, graph.known(*value)?.get(0).into());
            constants.push(widening.map_or(constant, |(lane_bits, fill)| promoted(constant, lane_bits, fill)));
        }
        self.matcher.guards.iter().all(|guard| guard.holds(constants) == Term::TRUE).then_some(())?;
        operands.clear();
        self.operands.iter().flatten().for_each(|&operand| operands.push(operand));
        for &index in &self.matcher.broadcasts {
            operands[index] = splatted(graph, operands[index])?;
        }
        (self.found)(&self.so_far);
        Some(())
    }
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
            let value = number.eval(&found.constants).value().expect("matched constants are constant");
            graph.constant(Ty { lanes, bits: element.bits() }, &[value as u64])
        }
        Pattern::Apply(op, patterns) => {
            let operands: SmallVec<[V::Id; 3]> = patterns.iter().map(|p| build(graph, p, found, lanes)).collect();
            graph.apply(*op, &operands)
        }
    }
}
