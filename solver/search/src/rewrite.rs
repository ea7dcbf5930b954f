//! Saturates a function's e-graph: first with equal values, and then with every way to make each value in each layout.

use egg::{Analysis, Applier, EGraph, Id, Language, PatternAst, SearchMatches, Searcher, Subst, Symbol, Var};
use lanelaw_codegen::select::{self, Equation, Head, Kind, Maker, Match, Matcher, Method, Values, Widths};
use lanelaw_model::layout::Layout;
use lanelaw_spec::term::Term;

use crate::graph::{Facts, Graph, Node, Role, Sort, View};
use crate::idioms::{Idiom, Operation};
use crate::rules::Rules;

pub type Rewrite = egg::Rewrite<Node, Facts>;

/// The rewrites whose pattern starts with one operation.
pub struct Rewrites {
    equalities: Vec<Rewrite>,
    machine: Vec<Rewrite>,
}

/// The built-in equalities settle long before this. A user's may never, and are cut off here.
const ROUNDS: usize = 40;
/// Likewise, how many times its first size the graph may grow to.
const GROWTH: usize = 200;

impl Rewrites {
    pub fn new(head: Head, Operation { idioms, equations }: Operation) -> Rewrites {
        let equalities = equations.into_iter().map(|equation| equality(head, equation)).collect();
        Rewrites { equalities, machine: idioms.into_iter().map(|idiom| machine(head, idiom)).collect() }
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
    let (machine, plain) = (present(graph, &rules).into_iter().flat_map(|rewrites| &rewrites.machine), plain(graph));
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

fn matches(matcher: &Matcher, graph: &View, node: Maker<Id>) -> Vec<Match<Id>> {
    let mut found = Vec::new();
    matcher.each(graph, node, |one| found.push(one.clone()));
    found
}

fn equate(graph: &mut View, class: Id, other: Id) -> bool {
    let other = graph.materialized(other);
    graph.0.union(class, other)
}

pub fn equality(head: Head, Equation { name, matcher, right, wanted }: Equation) -> Rewrite {
    on_each(&name, Sort::Pattern(head), move |graph, class, node| {
        let found = if wanted[usize::from(!node.ty.is_scalar())] { matches(&matcher, graph, node) } else { Vec::new() };
        let apply = |found: &&Match<Id>| {
            let right = select::build(graph, &right, found, node.ty.lanes);
            equate(graph, class, right)
        };
        found.iter().filter(apply).count() > 0
    })
}

fn reductions() -> Vec<Rewrite> {
    let rewrite = |index: usize| {
        on_each(select::reducers::<View>()[index].0, Sort::Plain, move |graph, class, node| {
            let (&Kind::Reduce(op), &[vector]) = (node.kind, node.children) else { return false };
            let (ty, step) = (graph.ty(vector), select::reducers()[index].1);
            !ty.lanes.scalable && step(graph, op, vector, ty).is_some_and(|other| equate(graph, class, other))
        })
    };
    (0..select::reducers::<View>().len()).map(rewrite).collect()
}

fn machine(head: Head, Idiom { matcher, rows }: Idiom) -> Rewrite {
    let name = rows[0].method.name().to_owned();
    on_each(&name, Sort::Pattern(head), move |graph, class, node| {
        for found in matches(&matcher, graph, node) {
            let rules = graph.0.analysis.rules.clone();
            let forms = rules.forms(node.ty);
            for row in rows
                .iter()
                .filter(|row| row.reach.covers(node.ty.lanes) && row.result.is_none_or(|it| forms.admits(it)))
            {
                let operands = row.operands.iter().map(|&(index, layout)| (found.operands[usize::from(index)], layout));
                add_way(graph.0, class, row.result, (row.method.clone(), found.constants.to_vec()), operands);
            }
        }
        true
    })
}

/// The ways to make the values that no pattern spells.
fn plain(graph: &Graph) -> Rewrite {
    let (widths, rules) = (Widths::of(graph.classes().map(|class| class.data.ty)), graph.analysis.rules.clone());
    on_each("layouts", Sort::Plain, move |graph, class, node| {
        let operands: Vec<Id> = match *node.kind {
            Kind::Phi(phi) => graph.0.analysis.phis[phi as usize].iter().map(|incoming| incoming.0).collect(),
            _ => node.children.into(),
        };
        let types = Vec::from_iter(operands.iter().map(|&operand| graph.ty(operand)));
        for (result, method, layouts) in
            select::offers(&rules.catalog, (node.kind, node.ty), &types, widths, |ty| rules.forms(ty))
        {
            add_way(graph.0, class, result, (method, Vec::new()), operands.iter().copied().zip(layouts));
        }
        true
    })
}

/// Records that `method` makes `value` in `layout` from `operands`, each in its layout.
fn add_way(
    graph: &mut Graph,
    value: Id,
    layout: Option<Layout>,
    method: (Method, Vec<Term>),
    operands: impl Iterator<Item = (Id, Layout)>,
) {
    let mut held = |value: Id, layout| {
        let ty = graph[value].data.ty;
        graph.add(Node { role: Role::Held(layout), ty, block: 0, children: vec![value] })
    };
    let children = operands.map(|(operand, layout)| held(operand, Some(layout))).collect();
    let made = held(value, layout);
    let role = Role::Way(graph.analysis.methods.len() as u32);
    graph.analysis.methods.push(method);
    let way = graph.add(Node { role, ty: graph[value].data.ty, block: 0, children });
    graph.union(made, way);
}

/// A rewrite that calls `step` on every node of this sort. The step says whether it changed the graph.
fn on_each(name: &str, sort: Sort, step: impl Fn(&mut View, Id, Maker<Id>) -> bool + Send + Sync + 'static) -> Rewrite {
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

impl<F: Fn(&mut View, Id, Maker<Id>) -> bool> Applier<Node, Facts> for Step<F> {
    fn apply_one(&self, graph: &mut Graph, class: Id, _: &Subst, _: Option<&PatternAst<Node>>, _: Symbol) -> Vec<Id> {
        graph.analysis.place = graph[class].data.place;
        let nodes: Vec<Node> = graph[class].iter().filter(|node| node.discriminant() == self.0).cloned().collect();
        nodes
            .iter()
            .filter_map(Node::maker)
            .filter(|&node| self.1(&mut View(graph), class, node))
            .map(|_| class)
            .collect()
    }
}
