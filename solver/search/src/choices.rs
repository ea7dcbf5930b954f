//! Reads the saturated e-graph as the values to be made and the priced ways to make each.

use egg::Id;
use lanelaw_codegen::select::{Forms, Held, Job, Method, Place, Planner, Purpose, Row, Skeleton, Ty};
use lanelaw_model::layout::Layout;
use lanelaw_spec::term::Term;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::graph::{Class, Family, Graph, Role};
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
    pub operands: SmallVec<[Operand; 3]>,
    /// Weighted by how often it is paid.
    pub cost: u64,
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub class: Id,
    pub layout: Layout,
    /// Where it is wanted.
    pub block: usize,
    pub is_constant: bool,
}

impl Operand {
    pub fn held(&self, graph: &Graph) -> Held {
        let Class { ty, constant, .. } = &graph[self.class].data;
        Held { ty: *ty, layout: self.layout, constant: constant.clone() }
    }
}

impl Way<'_> {
    /// The operands that are not constant.
    pub fn needs(&self) -> impl Iterator<Item = &Operand> {
        self.operands.iter().filter(|operand| !operand.is_constant)
    }

    pub fn is_phi(&self) -> bool {
        matches!(self.method, Method::Phi(_))
    }
}

impl<'g> Choices<'g> {
    pub fn new(graph: &'g Graph, skeleton: &Skeleton) -> Choices<'g> {
        let rules = &graph.analysis.rules;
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
                    let ways = ways(graph, skeleton, class);
                    let mut operands = Vec::new();
                    for way in &ways {
                        (if way.is_phi() { &mut pending } else { &mut operands })
                            .extend(way.needs().map(|need| need.class));
                    }
                    let (required, forms, conversions) =
                        (roots.contains(&class), rules.forms(ty), rules.conversions(ty));
                    path.push((Value { class, ty, place, required, forms, conversions, ways }, operands));
                }
                Some(_) => {}
                None => {
                    let Some((mut value, _)) = path.pop() else { break };
                    // Equalities can make a value an operand of itself. Such a way is never part of a program.
                    value.ways.retain(|way| way.is_phi() || way.needs().all(|need| done.contains(&need.class)));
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

/// The ways of a value whose operands are made in time and that the target can do, in the order in which they were found.
fn ways<'g>(graph: &'g Graph, skeleton: &Skeleton, class: Id) -> Vec<Way<'g>> {
    let (rules, &Class { ty, place, .. }) = (&graph.analysis.rules, &graph[class].data);
    let (forms, planner) = (rules.forms(ty), Planner::new(&rules.catalog, Purpose::Price));
    let (mut ways, mut held) = (Vec::new(), Vec::new());
    for node in graph[class].iter() {
        let Role::Ways(family) = node.role else { continue };
        let children: SmallVec<[_; 4]> = node.children.iter().map(|&child| &graph[child]).collect();
        let mut offer = |method: &'g Method, constants, result, taken: &mut dyn Iterator<Item = (usize, Layout)>| {
            let mut way = Way { method, constants, result, operands: SmallVec::new(), cost: 0 };
            held.clear();
            for (index, layout) in taken {
                let (class, source) = (children[index].id, &children[index].data);
                let block = match *method {
                    Method::Phi(phi) => graph.analysis.phis[phi as usize][index].1,
                    _ if source.constant.is_none() && source.place.order > place.order => return,
                    _ => place.block,
                };
                way.operands.push(Operand { class, layout, block, is_constant: source.constant.is_some() });
                held.push(Held { ty: source.ty, layout, constant: source.constant.clone() });
            }
            let Some(own) = planner.cost(Job { method, constants, ty, result, operands: &held }) else { return };
            let handed = held.iter().zip(&way.operands).map(|(held, it)| (Planner::handing_on(method, held), it.block));
            let costs = handed.chain([(own, place.block)]);
            way.cost = costs.map(|(cost, block)| u64::from(cost) * skeleton.blocks[block].weight).sum();
            ways.push(way);
        };
        match &graph.analysis.families[family as usize] {
            Family::Matched(rows, constants) => {
                let suits = |row: &&Row| row.reach.covers(ty.lanes) && row.result.is_none_or(|it| forms.admits(it));
                for Row { method, operands, result, .. } in rows.iter().filter(suits) {
                    offer(method, &constants[..], *result, &mut operands.iter().map(|it| (it.0.into(), it.1)));
                }
            }
            Family::Offered(offers) => {
                for (result, method, layouts) in offers {
                    offer(method, &[], *result, &mut (0..children.len()).zip(layouts.iter().copied()));
                }
            }
        }
    }
    ways
}
