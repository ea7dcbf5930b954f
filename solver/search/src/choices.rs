//! Reads the saturated e-graph as the values to be made and the priced ways to make each.

use std::rc::Rc;

use egg::Id;
use lanelaw_model::instruction::SIMPLE;
use lanelaw_model::layout::Layout;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{Graph, Kind, Place, Ty};
use crate::method::{Conversions, Held, Job, Method, Planner};
use crate::skeleton::Skeleton;

/// The values that the roots may need, each after those that its ways use, but for a phi's.
pub struct Choices {
    pub values: Vec<Value>,
    index: FxHashMap<Id, usize>,
}

pub struct Value {
    pub class: Id,
    pub ty: Ty,
    pub place: Place,
    pub required: bool,
    pub conversions: Rc<Conversions>,
    pub ways: Vec<Way>,
}

#[derive(Clone)]
pub struct Way {
    pub method: Method,
    pub result: Option<Layout>,
    pub operands: Vec<Held>,
    /// For each operand, its class and the block where it is wanted.
    pub sources: Vec<(Id, usize)>,
    /// Weighted by how often it is paid.
    pub cost: u64,
}

impl Way {
    pub fn job(&self, ty: Ty) -> Job<'_> {
        Job { method: &self.method, ty, result: self.result, operands: &self.operands }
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

impl Choices {
    pub fn new(graph: &Graph, skeleton: &Skeleton, planner: &mut Planner) -> Choices {
        let mut unpriced = ways(graph);
        let roots: FxHashSet<Id> = skeleton.roots.iter().map(|&root| graph.find(root)).collect();
        let mut pending: Vec<Id> = skeleton.roots.iter().rev().map(|&root| graph.find(root)).collect();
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
                    let (required, conversions) = (roots.contains(&class), planner.conversions(ty));
                    path.push((Value { class, ty, place, required, conversions, ways }, operands));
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
fn ways(graph: &Graph) -> FxHashMap<Id, Vec<Way>> {
    let mut held: FxHashMap<Id, (Id, Option<Layout>)> = FxHashMap::default();
    let mut found = Vec::new();
    for class in graph.classes() {
        for node in class.iter() {
            match node.kind {
                Kind::Held(layout) => drop(held.insert(class.id, (graph.find(node.children[0]), layout))),
                Kind::Way(method) => found.push((method, class.id, &node.children)),
                _ => {}
            }
        }
    }
    found.sort_unstable_by_key(|way| way.0);

    let mut ways: FxHashMap<Id, Vec<Way>> = FxHashMap::default();
    for (method, class, children) in found {
        let ((value, result), method) = (held[&class], graph.analysis.methods[method as usize].clone());
        let (mut operands, mut sources) = (Vec::new(), Vec::new());
        for (index, &child) in children.iter().enumerate() {
            let (source, Some(layout)) = held[&graph.find(child)] else { unreachable!("an effect is no operand") };
            operands.push(Held { ty: graph[source].data.ty, layout, constant: graph[source].data.constant.clone() });
            sources.push(match method {
                Method::Phi(phi) => (source, graph.analysis.phis[phi as usize][index].1),
                _ => (source, graph[value].data.place.block),
            });
        }
        ways.entry(value).or_default().push(Way { method, result, operands, sources, cost: 0 });
    }
    ways
}

fn price(way: Way, ty: Ty, place: Place, skeleton: &Skeleton, planner: &mut Planner) -> Option<Way> {
    let mut cost = u64::from(planner.cost(way.job(ty))?) * skeleton.blocks[place.block].weight;
    if matches!(way.method, Method::Phi(_) | Method::Same(_)) {
        for (held, &(_, block)) in way.operands.iter().zip(&way.sources).filter(|(held, _)| held.constant.is_some()) {
            cost += u64::from(SIMPLE) * held.layout.parts(ty.lanes) as u64 * skeleton.blocks[block].weight;
        }
    }
    Some(Way { cost, ..way })
}
