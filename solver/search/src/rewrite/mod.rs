//! Saturates a function's e-graph: first with equal values, then with the forms of each type, and last with every
//! way to make each value in each layout.

mod equality;
pub mod forms;
mod machine;
mod matcher;
mod plain;

use egg::{Applier, Id, Language, PatternAst, SearchMatches, Searcher, Subst, Symbol, Var};
use lanelaw_model::layout::Layout;

pub use equality::reduce;
pub use matcher::promoted;
pub use plain::{has_mask_words, same_bits};

use crate::catalog::Catalog;
use crate::graph::{Facts, Graph, Head, Kind, Node, Values};
use crate::method::Method;

type Rewrite = egg::Rewrite<Node, Facts>;

/// The rewrites whose pattern starts with one operation.
pub struct Rewrites {
    equalities: Vec<Rewrite>,
    machine: Vec<Rewrite>,
}

/// The built-in equalities settle long before this. A user's may never, and are cut off here.
const ROUNDS: usize = 40;
/// Likewise, how many times its first size the graph may grow to.
const GROWTH: usize = 200;

pub fn saturate(graph: &mut Graph) {
    let catalog = graph.analysis.catalog.clone();
    graph.rebuild();

    let (reductions, limit) = (equality::reductions(), GROWTH * graph.total_size());
    for _ in 0..ROUNDS {
        let equalities = present(graph, &catalog).into_iter().flat_map(|rewrites| &rewrites.equalities);
        if !round(graph, equalities.chain(&reductions)) || graph.total_size() > limit {
            break;
        }
    }

    forms::seed(graph);
    let reshapes = forms::rewrites();
    while round(graph, &reshapes) {}

    let plain = [plain::rewrite(graph), plain::reductions()];
    let machine = present(graph, &catalog).into_iter().flat_map(|rewrites| &rewrites.machine);
    round(graph, machine.chain(&plain));
}

/// The rewrites for the operations that the graph has.
fn present<'c>(graph: &Graph, catalog: &'c Catalog) -> Vec<&'c Rewrites> {
    let mut heads: Vec<Head> = graph.classes().flat_map(|class| class.iter().map(Node::discriminant)).collect();
    heads.sort_unstable();
    heads.dedup();
    let of =
        |head| catalog.entry(head).map(|entry| entry.rewrites.get_or_init(|| machine::rewrites(catalog, head, entry)));
    heads.into_iter().filter_map(of).collect()
}

/// Applies every match at once, and says whether the graph changed. There is no clock in it, unlike egg's runner.
fn round<'r>(graph: &mut Graph, rewrites: impl IntoIterator<Item = &'r Rewrite>) -> bool {
    let matches: Vec<_> = rewrites.into_iter().map(|rewrite| (rewrite, rewrite.search(graph))).collect();
    let changed: usize = matches.iter().map(|(rewrite, matches)| rewrite.apply(graph, matches).len()).sum();
    graph.rebuild();
    changed > 0
}

/// Records that `method` makes `value` in `layout` from `operands`, each in its layout.
fn add_way(graph: &mut Graph, value: Id, layout: Option<Layout>, method: Method, operands: &[(Id, Layout)]) {
    let mut held = |value: Id, layout| {
        let ty = graph.ty(value);
        graph.add(Node { kind: Kind::Held(layout), ty, block: 0, children: vec![value] })
    };
    let children = operands.iter().map(|&(operand, layout)| held(operand, Some(layout))).collect();
    let made = held(value, layout);
    let kind = Kind::Way(graph.analysis.methods.len() as u32);
    graph.analysis.methods.push(method);
    let way = graph.add(Node { kind, ty: graph[value].data.ty, block: 0, children });
    graph.union(made, way);
}

fn search_head<'s>(
    searcher: &'s impl Searcher<Node, Facts>,
    graph: &Graph,
    head: Head,
    limit: usize,
) -> Vec<SearchMatches<'s, Node>> {
    let mut classes: Vec<Id> = graph.classes_for_op(&head).into_iter().flatten().collect();
    classes.sort_unstable();
    classes.into_iter().filter_map(|class| searcher.search_eclass_with_limit(graph, class, limit)).collect()
}

fn rewrite(
    name: &str,
    searcher: impl Searcher<Node, Facts> + Send + Sync + 'static,
    applier: impl Applier<Node, Facts> + Send + Sync + 'static,
) -> Rewrite {
    Rewrite::new(name, searcher, applier).expect("appliers declare no variables")
}

/// A rewrite that calls `step` on every node with this head. The step says whether it changed the graph.
fn on_each(name: &str, head: Head, step: impl Fn(&mut Graph, Id, &Node) -> bool + Send + Sync + 'static) -> Rewrite {
    rewrite(name, Every(head), Step(head, step))
}

struct Every(Head);

impl Searcher<Node, Facts> for Every {
    fn search_eclass_with_limit(&self, _: &Graph, eclass: Id, _: usize) -> Option<SearchMatches<'_, Node>> {
        Some(SearchMatches { eclass, substs: vec![Subst::default()], ast: None })
    }

    fn search_with_limit(&self, graph: &Graph, limit: usize) -> Vec<SearchMatches<'_, Node>> {
        search_head(self, graph, self.0, limit)
    }

    fn vars(&self) -> Vec<Var> {
        Vec::new()
    }
}

struct Step<F>(Head, F);

impl<F: Fn(&mut Graph, Id, &Node) -> bool> Applier<Node, Facts> for Step<F> {
    fn apply_one(&self, graph: &mut Graph, class: Id, _: &Subst, _: Option<&PatternAst<Node>>, _: Symbol) -> Vec<Id> {
        graph.analysis.place = graph[class].data.place;
        let nodes: Vec<Node> = graph[class].iter().filter(|node| node.discriminant() == self.0).cloned().collect();
        nodes.iter().filter(|node| self.1(graph, class, node)).map(|_| class).collect()
    }
}
