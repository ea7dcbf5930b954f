//! Rewrites from IR to IR: the rule files' equalities, and splitting or widening a reduction.

use egg::{Applier, Id, PatternAst, Subst, Symbol};
use lanelaw_model::reshape::Reshape;
use lanelaw_model::rule::Pattern;
use lanelaw_spec::semantics::{IntPredicate, Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Count, Element};

use super::matcher::{Matcher, operand};
use super::{Rewrite, has_mask_words, on_each};
use crate::graph::{Facts, Graph, Head, Kind, Node, Pick, Ty, Values};

/// The most mask lanes that are tested as one integer.
const WORD_LANES: u32 = 64;

/// Adds the right side of an equality.
pub struct Equate {
    pub matcher: Matcher,
    pub right: Pattern,
    /// Whether the rule is wanted for scalars, and for vectors.
    pub wanted: [bool; 2],
}

impl Applier<Node, Facts> for Equate {
    fn apply_one(
        &self,
        graph: &mut Graph,
        class: Id,
        subst: &Subst,
        _: Option<&PatternAst<Node>>,
        _: Symbol,
    ) -> Vec<Id> {
        let ty = graph.ty(class);
        if !self.wanted[usize::from(!ty.is_scalar())] {
            return Vec::new();
        }
        graph.analysis.place = graph[class].data.place;
        let constants = self.matcher.constants(graph, subst);
        let right = build(graph, &self.right, subst, &constants, ty.lanes);
        equate(graph, class, right).then_some(class).into_iter().collect()
    }
}

fn build(graph: &mut Graph, pattern: &Pattern, subst: &Subst, constants: &[Term], lanes: Count) -> Id {
    match pattern {
        Pattern::Operand(index) => operand(subst, *index),
        Pattern::Number(number, element) => {
            let value = number.eval(constants).value().expect("matched constants are constant");
            graph.constant(Ty { lanes, bits: element.bits() }, &[value as u64])
        }
        Pattern::Apply(op, patterns) => {
            let operands: Vec<Id> = patterns.iter().map(|p| build(graph, p, subst, constants, lanes)).collect();
            graph.apply(*op, &operands)
        }
    }
}

fn equate(graph: &mut Graph, class: Id, other: Id) -> bool {
    let other = graph.materialized(other);
    graph.union(class, other)
}

/// The generic rewrites of reductions, whose operations are associative and commutative.
pub fn reductions() -> Vec<Rewrite> {
    let rewrite = |name, step: fn(&mut Graph, Op, Id, Ty) -> Option<Id>| {
        on_each(name, Head::Reduce, move |graph, class, node| {
            let Kind::Reduce(op) = node.kind else { return false };
            let ty = graph.ty(node.children[0]);
            !ty.lanes.scalable && step(graph, op, node.children[0], ty).is_some_and(|other| equate(graph, class, other))
        })
    };
    vec![rewrite(Reshape::Widen.name(), halve), rewrite(Reshape::Split.name(), part), rewrite("mask-test", test)]
}

pub fn reduce(graph: &mut Graph, op: Op, vector: Id) -> Id {
    let ty = graph.ty(vector);
    let vector = graph.materialized(vector);
    if ty.is_scalar() { vector } else { graph.node(Kind::Reduce(op), Ty::scalar(ty.bits), vec![vector]) }
}

fn is_mask_test(graph: &Graph, op: Op, ty: Ty) -> bool {
    ty.bits == 1 && matches!(op, Op::Or | Op::And | Op::Xor) && has_mask_words(graph.analysis.catalog.target)
}

/// Pads to a power of two with the identity, and combines the halves lane by lane.
fn halve(graph: &mut Graph, op: Op, vector: Id, ty: Ty) -> Option<Id> {
    let half = ty.lanes.min.next_power_of_two() / 2;
    let identity = TypedOp::on(op, Element::Int(ty.bits)).identity()?.value()?;
    (!is_mask_test(graph, op, ty) || ty.lanes.min > WORD_LANES / 2).then(|| {
        let halves = [0, half].map(|from| graph.slice(vector, from, half, Pick::Constant(identity as u64)));
        let combined = graph.integer(op, &halves);
        reduce(graph, op, combined)
    })
}

/// Reduces the few lanes past a power of two on their own.
fn part(graph: &mut Graph, op: Op, vector: Id, ty: Ty) -> Option<Id> {
    let most = ty.lanes.min.next_power_of_two() / 2;
    let rest = ty.lanes.min - most;
    (!is_mask_test(graph, op, ty) && most > 1 && rest <= most.div_ceil(4)).then(|| {
        let parts = [(0, most), (most, rest)].map(|(from, count)| {
            let part = graph.slice(vector, from, count, Pick::Poison);
            reduce(graph, op, part)
        });
        graph.integer(op, &parts)
    })
}

/// Tests a mask's lanes as the bits of an integer.
fn test(graph: &mut Graph, op: Op, mask: Id, ty: Ty) -> Option<Id> {
    (is_mask_test(graph, op, ty) && ty.lanes.min <= WORD_LANES).then(|| {
        let word = graph.node(Kind::Bitcast, Ty::scalar(ty.lanes.min), vec![mask]);
        match op {
            Op::Or => graph.with_number(Op::ICmp(IntPredicate::Ne), word, 0),
            Op::And => graph.with_number(Op::ICmp(IntPredicate::Eq), word, u64::MAX),
            _ => {
                let count = graph.integer(Op::Ctpop, &[word]);
                graph.resize(count, 1, Op::ZExt)
            }
        }
    })
}
