//! The e-graph of one function, and what is known of each of its classes.
//!
//! A class is an IR value. Its nodes are the equal ways to compute it, and then the families of ways to make registers
//! that represent it. A family stands for all its layouts at once, since they match alike and are many.

use std::sync::Arc;

use egg::{Analysis, DidMerge, EGraph, Id, Language, merge_min};
use lanelaw_codegen::select::{Dag, Head, Kind, Lanes, Maker, Offer, Place, Row, Skeleton, Ty, Used, Values};
use lanelaw_model::target::Target;
use lanelaw_spec::term::Term;
use smallvec::SmallVec;

use crate::rules::Rules;

pub type Graph = EGraph<Node, Facts>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    Value(Kind),
    /// Ways to make the value's registers from those of the children, in [`Facts::families`].
    Ways(u32),
}

/// Ways that differ in their layouts and methods, but take the same values.
pub enum Family {
    /// The rows of an idiom, with the constants that its pattern matched. Not every row suits the value's type.
    Matched(Arc<[Row]>, SmallVec<[Term; 2]>),
    /// For a value that no pattern spells.
    Offered(Vec<Offer>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node {
    pub role: Role,
    pub ty: Ty,
    /// Equal operations in different blocks stay apart, so that every class has one place.
    pub block: usize,
    pub children: SmallVec<[Id; 4]>,
}

/// What rewrites look nodes up by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Sort {
    Pattern(Head),
    /// The other values and effects, which no pattern spells.
    Plain,
    Other,
}

impl Node {
    pub fn maker(&self) -> Option<Maker<'_, Id>> {
        let Role::Value(kind) = &self.role else { return None };
        Some(Maker { kind, ty: self.ty, children: &self.children })
    }
}

impl Language for Node {
    type Discriminant = Sort;

    fn discriminant(&self) -> Sort {
        match &self.role {
            Role::Value(Kind::Constant(_)) | Role::Ways(_) => Sort::Other,
            Role::Value(kind) => kind.head().map_or(Sort::Plain, Sort::Pattern),
        }
    }

    fn matches(&self, other: &Node) -> bool {
        (&self.role, self.ty, self.block) == (&other.role, other.ty, other.block)
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}

/// What the e-graph's nodes refer to.
pub struct Facts {
    pub rules: Arc<Rules>,
    /// Where nodes are being added.
    pub place: Place,
    /// For each phi, its incoming values and the block at whose end each is handed over.
    pub phis: Vec<Vec<(Id, usize)>>,
    pub families: Vec<Family>,
    /// The class of each imported node.
    pub imported: Vec<Id>,
}

#[derive(Clone, Debug)]
pub struct Class {
    pub ty: Ty,
    pub place: Place,
    pub constant: Option<Lanes>,
}

pub fn empty(rules: &Arc<Rules>) -> Graph {
    let (place, phis, families, imported) = Default::default();
    Graph::new(Facts { rules: rules.clone(), place, phis, families, imported })
}

pub fn new(rules: &Arc<Rules>, dag: &Dag, skeleton: &Skeleton) -> Graph {
    let (mut graph, mut classes) = (empty(rules), Vec::<Id>::new());
    for (node, &place) in dag.ids().map(|id| &dag[id]).zip(&dag.places) {
        graph.analysis.place = place;
        let children = Vec::from_iter(node.children.iter().map(|child| classes[child.index()]));
        classes.push(View(&mut graph).node(node.kind.clone(), node.ty, &children));
    }
    for (one, other) in &skeleton.equal {
        graph.analysis.place = dag.places[one.index()];
        View(&mut graph).equate(classes[one.index()], classes[other.index()]);
    }
    let incoming =
        |phi: &[(lanelaw_codegen::select::Id, usize)]| phi.iter().map(|it| (classes[it.0.index()], it.1)).collect();
    graph.analysis.phis = dag.phis.iter().map(|phi| incoming(phi)).collect();
    graph.analysis.imported = classes;
    graph.rebuild();
    graph
}

impl Analysis<Node> for Facts {
    type Data = Class;

    fn make(graph: &mut Graph, node: &Node, _: Id) -> Class {
        let constant = if let Role::Value(Kind::Constant(lanes)) = &node.role { Some(lanes.clone()) } else { None };
        Class { ty: node.ty, place: graph.analysis.place, constant }
    }

    fn remake(graph: &mut Graph, _: &Node, id: Id) -> Class {
        graph[id].data.clone()
    }

    fn merge(&mut self, kept: &mut Class, other: Class) -> DidMerge {
        // Users have already been fitted to each class, so one that only turns out constant stays a value.
        debug_assert_eq!(kept.constant, other.constant);
        merge_min(&mut kept.place, other.place)
    }
}

/// The e-graph's values.
pub struct View<'g>(pub &'g mut Graph);

impl View<'_> {
    /// Says whether that is news. A constant has a class of its own.
    pub fn equate(&mut self, class: Id, other: Id) -> bool {
        let other = self.materialized(other);
        self.0.union(class, other)
    }
}

impl Values for View<'_> {
    type Id = Id;

    fn target(&self) -> &'static Target {
        self.0.analysis.rules.catalog.target
    }

    fn ty(&self, value: Id) -> Ty {
        self.0[value].data.ty
    }

    fn known(&self, value: Id) -> Option<&Lanes> {
        self.0[value].data.constant.as_ref()
    }

    fn makers(&self, value: Id) -> impl Iterator<Item = Maker<'_, Id>> {
        self.0[value].iter().filter_map(Node::maker)
    }

    fn node(&mut self, kind: Kind, ty: Ty, children: &[Id]) -> Id {
        let place = self.0.analysis.place;
        let block = if matches!(kind, Kind::Constant(_)) { 0 } else { place.block };
        let id = self.0.add(Node { role: Role::Value(kind), ty, block, children: SmallVec::from_slice(children) });
        self.0[id].data.place = self.0[id].data.place.min(place);
        id
    }

    fn canonical(&self, value: Id) -> Id {
        self.0.find(value)
    }
}

impl Used for View<'_> {
    type Id = Id;
    type Graph = Self;

    fn graph(&self) -> &Self {
        self
    }

    fn spellings(&self, value: Id) -> impl Iterator<Item = Maker<'_, Id>> {
        self.makers(value)
    }

    fn has_one_user(&self, value: Id) -> bool {
        let graph = &*self.0;
        let parents = graph[value].parents().filter(|&parent| graph.id_to_node(parent).maker().is_some());
        let takes_once =
            |parent| graph.id_to_node(parent).children.iter().filter(|&&child| graph.find(child) == value).count() == 1;
        let mut users = parents.map(|parent| takes_once(parent).then(|| graph.find(parent)));
        let mut incoming = graph.analysis.phis.iter().flatten();
        users.next().flatten().is_some_and(|first| users.all(|other| other == Some(first)))
            && incoming.all(|&(other, _)| graph.find(other) != value)
    }
}
