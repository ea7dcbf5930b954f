//! The e-graph of one function, and what is known of each of its classes.

mod node;
mod values;

use std::sync::Arc;

use egg::{Analysis, DidMerge, EGraph, Id, merge_min};
use lanelaw_spec::diagnostic::Position;
use rustc_hash::FxHashMap;

pub use node::{Form, Head, Kind, Lanes, Node, Pick, Ty};
pub use values::{Values, bitwise};

use crate::catalog::Catalog;
use crate::method::Method;

pub type Graph = EGraph<Node, Facts>;

/// Where in the function nodes are being added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Grows along every path that takes no back edge. A class is made no earlier, so that nothing moves above
    /// an effect.
    pub order: u32,
    pub block: usize,
    pub position: Position,
}

/// What the e-graph's nodes refer to.
pub struct Facts {
    pub catalog: Arc<Catalog>,
    pub place: Place,
    /// For each phi, its incoming values and the block at whose end each is handed over.
    pub phis: Vec<Vec<(Id, usize)>>,
    pub methods: Vec<Method>,
    /// The class of each type's forms.
    pub types: FxHashMap<Ty, Id>,
}

#[derive(Clone, Debug)]
pub struct Class {
    pub ty: Ty,
    pub place: Place,
    pub constant: Option<Lanes>,
}

pub fn new(catalog: Arc<Catalog>) -> Graph {
    let (place, phis, methods, types) = Default::default();
    Graph::new(Facts { catalog, place, phis, methods, types })
}

impl Analysis<Node> for Facts {
    type Data = Class;

    fn make(graph: &mut Graph, node: &Node, _: Id) -> Class {
        let constant = if let Kind::Constant(lanes) = &node.kind { Some(lanes.clone()) } else { None };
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
