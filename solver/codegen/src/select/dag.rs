//! A function's values, each once, after the values that it is made from.

use std::ops::Index;

use indexmap::IndexSet;
use lanelaw_model::target::Target;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{Id, Kind, Lanes, Maker, Node, Place, Ty, Values};

pub struct Dag {
    target: &'static Target,
    nodes: IndexSet<Node, FxBuildHasher>,
    pub places: Vec<Place>,
    /// Where nodes are being added.
    pub place: Place,
    /// For each phi, its incoming values and the block at whose end each is handed over.
    pub phis: Vec<SmallVec<[(Id, usize); 2]>>,
}

impl Dag {
    pub fn new(target: &'static Target, capacity: usize) -> Dag {
        let (nodes, places) =
            (IndexSet::with_capacity_and_hasher(capacity, FxBuildHasher), Vec::with_capacity(capacity));
        Dag { target, nodes, places, place: Place::default(), phis: Vec::new() }
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + ExactSizeIterator + use<> {
        (0..self.places.len()).map(Id::new)
    }

    pub fn maker(&self, value: Id) -> Maker<'_, Id> {
        let Node { kind, ty, children, .. } = &self[value];
        Maker { kind, ty: *ty, children }
    }
}

impl Index<Id> for Dag {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Values for Dag {
    type Id = Id;

    fn target(&self) -> &'static Target {
        self.target
    }

    fn ty(&self, value: Id) -> Ty {
        self[value].ty
    }

    fn known(&self, value: Id) -> Option<Lanes> {
        if let Kind::Constant(lanes) = &self[value].kind { Some(lanes.clone()) } else { None }
    }

    fn makers(&self, value: Id) -> impl Iterator<Item = Maker<'_, Id>> {
        std::iter::once(self.maker(value))
    }

    fn node(&mut self, kind: Kind, ty: Ty, children: &[Id]) -> Id {
        let block = if matches!(kind, Kind::Constant(_)) { 0 } else { self.place.block };
        let (index, is_new) =
            self.nodes.insert_full(Node { kind, ty, block, children: SmallVec::from_slice(children) });
        if is_new {
            self.places.push(self.place);
        } else {
            self.places[index] = self.places[index].min(self.place);
        }
        Id::new(index)
    }
}
