//! Reads the saturated e-graph as the values to be made and the priced ways to make each.

use std::cell::Cell;

use egg::Id;
use lanelaw_codegen::select::{Forms, Held, Method, Place, Row, Skeleton, Ty};
use lanelaw_model::layout::Layout;
use lanelaw_spec::term::Term;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::graph::{Class, Family, Graph, Role};
use crate::price::{Price, Pricer};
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
    pub price: Cell<Price>,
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

    /// Whether only a bound on its price is known.
    pub fn is_bounded(&self) -> bool {
        matches!(self.price.get(), Price::AtLeast(_))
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

    /// Gives each way that has only a bound its true price.
    pub fn price_all(&self, graph: &Graph, skeleton: &Skeleton) {
        for value in &self.values {
            let pricer = Pricer::new(graph, skeleton, &graph[value.class].data);
            value.ways.iter().filter(|way| way.is_bounded()).for_each(|way| pricer.exactly(way));
        }
    }

    /// The position of a class that some way needs.
    pub fn position(&self, class: Id) -> Option<usize> {
        self.index.get(&class).copied()
    }
}

/// The ways of a value whose operands are made in time, in the order in which they were found.
fn ways<'g>(graph: &'g Graph, skeleton: &Skeleton, class: Id) -> Vec<Way<'g>> {
    let value @ &Class { ty, place, .. } = &graph[class].data;
    let (forms, pricer) = (graph.analysis.rules.forms(ty), Pricer::new(graph, skeleton, value));
    let mut ways = Vec::new();
    for node in graph[class].iter() {
        let Role::Ways(family) = node.role else { continue };
        let children: SmallVec<[_; 4]> = node.children.iter().map(|&child| &graph[child]).collect();
        let way = |method: &'g Method, constants, result, taken: &mut dyn Iterator<Item = (usize, Layout)>| {
            let mut operands = SmallVec::new();
            for (index, layout) in taken {
                let (class, source) = (children[index].id, &children[index].data);
                let block = match *method {
                    Method::Phi(phi) => graph.analysis.phis[phi as usize][index].1,
                    _ if source.constant.is_none() && source.place.order > place.order => return None,
                    _ => place.block,
                };
                operands.push(Operand { class, layout, block, is_constant: source.constant.is_some() });
            }
            Some(Way { method, constants, result, operands, price: Price::Never.into() })
        };
        let first = ways.len();
        match &graph.analysis.families[family as usize] {
            Family::Matched(rows, constants) => {
                let suits = |row: &&Row| row.reach.covers(ty.lanes) && row.result.is_none_or(|it| forms.admits(it));
                ways.extend(rows.iter().filter(suits).filter_map(|Row { method, operands, result, .. }| {
                    way(method, &constants[..], *result, &mut operands.iter().map(|it| (it.0.into(), it.1)))
                }));
            }
            Family::Offered(offers) => ways.extend(offers.iter().filter_map(|(result, method, layouts)| {
                way(method, &[], *result, &mut (0..children.len()).zip(layouts.iter().copied()))
            })),
        }
        pricer.family(&ways[first..]);
    }
    ways.retain(|way| way.price.get() != Price::Never);
    ways
}
