//! Saturates a function's e-graph: first with equal values, and then with every way to make each value in each layout.

use std::sync::Arc;

use egg::{Analysis, Applier, EGraph, Id, Language, PatternAst, SearchMatches, Searcher, Subst, Symbol, Var};
use lanelaw_codegen::select::{self, Equation, Head, Kind, Maker, Match, Recognizer, Row, Values, Widths};
use smallvec::SmallVec;

use crate::graph::{Facts, Family, Graph, Node, Role, Sort, View};
use crate::idioms::{Idiom, Operation};
use crate::rules::Rules;

pub type Rewrite = egg::Rewrite<Node, Facts>;

/// The rewrites whose pattern starts with one operation.
pub struct Rewrites {
    equalities: Vec<Rewrite>,
    machine: Rewrite,
}

/// The built-in equalities settle long before this. A user's may never, and are cut off here.
const ROUNDS: usize = 40;
/// Likewise, how many times its first size the graph may grow to.
const GROWTH: usize = 200;
/// How many equals one equality may give a node in one round. Spellings that are about to merge look different until the
/// round ends, so up a tree of operations their number would be squared at each level.
const EQUALS: usize = 8;

impl Rewrites {
    pub fn new(head: Head, Operation { idioms, equations }: Operation) -> Rewrites {
        let equalities = equations.into_iter().map(|equation| equality(head, equation)).collect();
        Rewrites { equalities, machine: machine(head, idioms) }
    }
}

pub fn saturate(graph: &mut Graph) {
    let (rules, reductions, limit) = (graph.analysis.rules.clone(), reductions(), GROWTH * graph.total_size());
    for _ in 0..ROUNDS {
        let equalities = present(graph, &rules).into_iter().flat_map(|rewrites| &rewrites.equalities);
        if !round(graph, equalities.chain(&reductions)) || graph.total_size() > limit {
            break;
        }
    }
    let (machine, plain) = (present(graph, &rules).into_iter().map(|rewrites| &rewrites.machine), plain(graph));
    round(graph, machine.chain([&plain]));
}

/// The rewrites for the operations that the graph has.
fn present<'r>(graph: &Graph, rules: &'r Rules) -> Vec<&'r Rewrites> {
    let nodes = graph.classes().flat_map(|class| class.iter());
    let mut heads: Vec<Head> = nodes.filter_map(|node| node.maker()?.kind.head()).collect();
    heads.sort_unstable();
    heads.dedup();
    heads.into_iter().filter_map(|head| rules.rewrites(head)).collect()
}

/// Applies each rewrite once, and says whether the graph changed. There is no clock in it, unlike egg's runner.
pub fn round<'r, L: Language + 'r, N: Analysis<L> + 'r>(
    graph: &mut EGraph<L, N>,
    rewrites: impl IntoIterator<Item = &'r egg::Rewrite<L, N>>,
) -> bool {
    graph.rebuild();
    let matches: Vec<_> = rewrites.into_iter().map(|rewrite| (rewrite, rewrite.search(graph))).collect();
    let changed: usize = matches.iter().map(|(rewrite, matches)| rewrite.apply(graph, matches).len()).sum();
    graph.rebuild();
    changed > 0
}

fn matches(recognizer: &Recognizer, graph: &View, node: Maker<Id>) -> Vec<Match<Id>> {
    let mut found = Vec::new();
    recognizer.each(graph, node.children, &mut Match::default(), |one| found.push(one.clone()));
    found
}

pub fn equality(head: Head, Equation { name, matcher, right, wanted }: Equation) -> Rewrite {
    let recognizer = Recognizer::new(head, &matcher);
    on_each(&name, Sort::Pattern(head), move |graph, class, node| {
        let found =
            if wanted[usize::from(!node.ty.is_scalar())] { matches(&recognizer, graph, node) } else { Vec::new() };
        let apply = |found: &&Match<Id>| {
            let right = select::build(graph, &right, &found.operands, &found.constants, node.ty.lanes);
            graph.equate(class, right)
        };
        found.iter().filter(apply).take(EQUALS).count() > 0
    })
}

fn reductions() -> Vec<Rewrite> {
    let rewrite = |index: usize| {
        on_each(select::reducers::<View>()[index].0, Sort::Plain, move |graph, class, node| {
            let (&Kind::Reduce(op), &[vector]) = (node.kind, node.children) else { return false };
            let (ty, step) = (graph.ty(vector), select::reducers()[index].1);
            !ty.lanes.scalable && step(graph, op, vector, ty).is_some_and(|other| graph.equate(class, other))
        })
    };
    (0..select::reducers::<View>().len()).map(rewrite).collect()
}

fn machine(head: Head, idioms: Vec<Idiom>) -> Rewrite {
    let ready = |idiom: Idiom| (Recognizer::new(head, &idiom.matcher), Arc::<[Row]>::from(idiom.rows));
    let idioms = Vec::from_iter(idioms.into_iter().map(ready));
    on_classes("machine rules", Sort::Pattern(head), move |graph, class, nodes| {
        for (recognizer, rows) in &idioms {
            for node in nodes.iter().filter_map(Node::maker) {
                for Match { operands, constants, .. } in matches(recognizer, graph, node) {
                    add_ways(graph.0, class, Family::Matched(rows.clone(), constants.into()), operands.into());
                }
            }
        }
        true
    })
}

/// The ways to make the values that no pattern spells.
fn plain(graph: &Graph) -> Rewrite {
    let (widths, rules) = (Widths::of(graph.classes().map(|class| class.data.ty)), graph.analysis.rules.clone());
    on_each("layouts", Sort::Plain, move |graph, class, node| {
        let operands = match *node.kind {
            Kind::Phi(phi) => graph.0.analysis.phis[phi as usize].iter().map(|incoming| incoming.0).collect(),
            _ => SmallVec::from_slice(node.children),
        };
        let types = Vec::from_iter(operands.iter().map(|&operand| graph.ty(operand)));
        let offers = select::offers(&rules.catalog, (node.kind, node.ty), &types, widths, |ty| rules.forms(ty));
        add_ways(graph.0, class, Family::Offered(offers), operands);
        true
    })
}

/// Records that a family of ways makes `value` from `operands`.
fn add_ways(graph: &mut Graph, value: Id, family: Family, operands: SmallVec<[Id; 4]>) {
    let role = Role::Ways(graph.analysis.families.len() as u32);
    graph.analysis.families.push(family);
    let ways = graph.add(Node { role, ty: graph[value].data.ty, block: 0, children: operands });
    graph.union(value, ways);
}

/// A rewrite that calls `step` on every node of this sort. The step says whether it changed the graph.
fn on_each(name: &str, sort: Sort, step: impl Fn(&mut View, Id, Maker<Id>) -> bool + Send + Sync + 'static) -> Rewrite {
    on_classes(name, sort, move |graph, class, nodes| {
        nodes.iter().filter_map(Node::maker).filter(|&node| step(graph, class, node)).count() > 0
    })
}

/// Likewise on all such nodes of a class together.
fn on_classes(
    name: &str,
    sort: Sort,
    step: impl Fn(&mut View, Id, &[Node]) -> bool + Send + Sync + 'static,
) -> Rewrite {
    Rewrite::new(name, Every(sort), Step(sort, step)).expect("appliers declare no variables")
}

struct Every(Sort);

impl Searcher<Node, Facts> for Every {
    fn search_eclass_with_limit(&self, _: &Graph, eclass: Id, _: usize) -> Option<SearchMatches<'_, Node>> {
        Some(SearchMatches { eclass, substs: vec![Subst::default()], ast: None })
    }

    fn search_with_limit(&self, graph: &Graph, limit: usize) -> Vec<SearchMatches<'_, Node>> {
        let mut classes: Vec<Id> = graph.classes_for_op(&self.0).into_iter().flatten().collect();
        classes.sort_unstable();
        classes.into_iter().filter_map(|class| self.search_eclass_with_limit(graph, class, limit)).collect()
    }

    fn vars(&self) -> Vec<Var> {
        Vec::new()
    }
}

struct Step<F>(Sort, F);

impl<F: Fn(&mut View, Id, &[Node]) -> bool> Applier<Node, Facts> for Step<F> {
    fn apply_one(&self, graph: &mut Graph, class: Id, _: &Subst, _: Option<&PatternAst<Node>>, _: Symbol) -> Vec<Id> {
        graph.analysis.place = graph[class].data.place;
        let nodes: SmallVec<[Node; 2]> =
            graph[class].iter().filter(|node| node.discriminant() == self.0).cloned().collect();
        Vec::from_iter(self.1(&mut View(graph), class, &nodes).then_some(class))
    }
}
