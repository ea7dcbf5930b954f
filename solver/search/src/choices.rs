//! Reads the saturated e-graph as the values to be made and the priced ways to make each.

use egg::Id;
use lanelaw_codegen::select::{Forms, Held, Job, Method, Place, Planner, Purpose, Skeleton, Ty};
use lanelaw_model::layout::Layout;
use lanelaw_spec::term::Term;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{Graph, Role};
use crate::routes::Conversions;

/// The values that the roots may need, each after those that its ways use, but for a phi's.
pub struct Choices<'g> {
    pub values: Vec<Value<'g>>,
    index: FxHashMap<Id, usize>,
}

pub struct Value<'g> {
    pub class: Id,
    pub ty: Ty,
    pub place: Place,
    pub required: bool,
    pub forms: &'g Forms,
    pub conversions: &'g Conversions,
    pub ways: Vec<Way<'g>>,
}

pub struct Way<'g> {
    pub method: &'g Method,
    pub constants: &'g [Term],
    pub result: Option<Layout>,
    pub operands: Vec<Held>,
    /// For each operand, its class and the block where it is wanted.
    pub sources: Vec<(Id, usize)>,
    /// Weighted by how often it is paid.
    pub cost: u64,
}

impl Way<'_> {
    pub fn job(&self, ty: Ty) -> Job<'_> {
        Job { method: self.method, constants: self.constants, ty, result: self.result, operands: &self.operands }
    }

    /// The operands that are not constant, with their layouts and the blocks where they are wanted.
    pub fn needs(&self) -> impl Iterator<Item = (Id, Layout, usize)> {
        let operands = self.operands.iter().zip(&self.sources).filter(|(held, _)| held.constant.is_none());
        operands.map(|(held, &(class, block))| (class, held.layout, block))
    }

    pub fn is_phi(&self) -> bool {
        matches!(self.method, Method::Phi(_))
    }
}

impl<'g> Choices<'g> {
    pub fn new(graph: &'g Graph, skeleton: &Skeleton) -> Choices<'g> {
        let (rules, planner) = (&graph.analysis.rules, Planner::new(&graph.analysis.rules.catalog, Purpose::Price));
        let mut unpriced = ways(graph);
        let roots: FxHashSet<Id> =
            skeleton.roots.iter().map(|root| graph.find(graph.analysis.imported[root.index()])).collect();
        let mut pending: Vec<Id> =
            skeleton.roots.iter().rev().map(|root| graph.find(graph.analysis.imported[root.index()])).collect();
        let (mut values, mut done, mut seen) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
        // Each value on the path of the depth-first walk, with the operands of its ways that are still to visit.
        let mut path: Vec<(Value, Vec<Id>)> = Vec::new();
        loop {
            let next = match path.last_mut() {
                Some((_, operands)) => operands.pop(),
                None if pending.is_empty() => break,
                None => pending.pop(),
            };
            match next {
                Some(class) if seen.insert(class) => {
                    let (ty, place) = (graph[class].data.ty, graph[class].data.place);
                    let priced = unpriced.remove(&class).unwrap_or_default().into_iter();
                    let in_time = |way: &Way| {
                        way.is_phi() || way.needs().all(|(need, ..)| graph[need].data.place.order <= place.order)
                    };
                    let ways: Vec<Way> =
                        priced.filter(in_time).filter_map(|way| price(way, ty, place, skeleton, planner)).collect();
                    let mut operands = Vec::new();
                    for way in &ways {
                        (if way.is_phi() { &mut pending } else { &mut operands })
                            .extend(way.needs().map(|need| need.0));
                    }
                    let (required, forms, conversions) =
                        (roots.contains(&class), rules.forms(ty), rules.conversions(ty));
                    path.push((Value { class, ty, place, required, forms, conversions, ways }, operands));
                }
                Some(_) => {}
                None => {
                    let Some((mut value, _)) = path.pop() else { break };
                    // Equalities can make a value an operand of itself. Such a way is never part of a program.
                    value.ways.retain(|way| way.is_phi() || way.needs().all(|need| done.contains(&need.0)));
                    done.insert(value.class);
                    values.push(value);
                }
            }
        }
        values.sort_by_key(|value| value.place.order);
        let index = values.iter().enumerate().map(|(index, value)| (value.class, index)).collect();
        Choices { values, index }
    }

    /// The position of a class that some way needs.
    pub fn position(&self, class: Id) -> Option<usize> {
        self.index.get(&class).copied()
    }
}

/// The ways of every value, in the order in which they were found.
fn ways(graph: &Graph) -> FxHashMap<Id, Vec<Way<'_>>> {
    let mut held: FxHashMap<Id, (Id, Option<Layout>)> = FxHashMap::default();
    let mut found = Vec::new();
    for class in graph.classes() {
        for node in class.iter() {
            match node.role {
                Role::Held(layout) => drop(held.insert(class.id, (graph.find(node.children[0]), layout))),
                Role::Way(method) => found.push((method, class.id, &node.children)),
                _ => {}
            }
        }
    }
    found.sort_unstable_by_key(|way| way.0);

    let mut ways: FxHashMap<Id, Vec<Way>> = FxHashMap::default();
    for (method, class, children) in found {
        let ((value, result), (method, constants)) = (held[&class], &graph.analysis.methods[method as usize]);
        let (mut operands, mut sources) = (Vec::new(), Vec::new());
        for (index, &child) in children.iter().enumerate() {
            let (source, Some(layout)) = held[&graph.find(child)] else { unreachable!("an effect is no operand") };
            operands.push(Held { ty: graph[source].data.ty, layout, constant: graph[source].data.constant.clone() });
            sources.push(match *method {
                Method::Phi(phi) => (source, graph.analysis.phis[phi as usize][index].1),
                _ => (source, graph[value].data.place.block),
            });
        }
        ways.entry(value).or_default().push(Way { method, constants, result, operands, sources, cost: 0 });
    }
    ways
}

fn price<'g>(way: Way<'g>, ty: Ty, place: Place, skeleton: &Skeleton, planner: Planner) -> Option<Way<'g>> {
    let handed =
        way.operands.iter().zip(&way.sources).map(|(held, source)| (Planner::handing_on(way.method, held), source.1));
    let costs = handed.chain([(planner.cost(way.job(ty))?, place.block)]);
    Some(Way { cost: costs.map(|(cost, block)| u64::from(cost) * skeleton.blocks[block].weight).sum(), ..way })
}
