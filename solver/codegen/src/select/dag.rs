//! A function's values, each once, after the values that it is made from.

use std::hash::{Hash, Hasher};
use std::ops::Index;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use lanelaw_model::target::Target;
use rustc_hash::FxHasher;
use smallvec::SmallVec;

use super::{Id, Kind, Lanes, Maker, Node, Place, Ty, Values};

pub struct Dag {
    target: &'static Target,
    nodes: Vec<Node>,
    /// Those that could be asked for again, each with its hash.
    shared: HashTable<(Id, u32)>,
    pub places: Vec<Place>,
    /// Where nodes are being added.
    pub place: Place,
    /// For each phi, its incoming values and the block at whose end each is handed over, in the order of those blocks.
    pub phis: Vec<SmallVec<[(Id, usize); 2]>>,
}

impl Dag {
    pub fn new(target: &'static Target, capacity: usize) -> Dag {
        let (nodes, places) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity));
        let shared = HashTable::with_capacity(capacity);
        Dag { target, nodes, shared, places, place: Place::default(), phis: Vec::new() }
    }

    /// Frees what finds equal nodes. None is to be added after this.
    pub fn seal(&mut self) {
        self.shared = HashTable::new();
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + ExactSizeIterator + use<> {
        (0..self.places.len()).map(Id::new)
    }

    /// Whether a value that is no constant is made in the block where nodes are being added.
    pub fn is_here(&self, value: Id) -> bool {
        self.places[value.index()].block == self.place.block
    }

    #[inline]
    pub fn maker(&self, value: Id) -> Maker<'_, Id> {
        let Node { kind, ty, children } = &self[value];
        Maker { kind, ty: *ty, children }
    }
}

impl Index<Id> for Dag {
    type Output = Node;

    #[inline]
    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Values for Dag {
    type Id = Id;

    fn target(&self) -> &'static Target {
        self.target
    }

    #[inline]
    fn ty(&self, value: Id) -> Ty {
        self[value].ty
    }

    #[inline]
    fn known(&self, value: Id) -> Option<&Lanes> {
        if let Kind::Constant(lanes) = &self[value].kind { Some(lanes) } else { None }
    }

    fn makers(&self, value: Id) -> impl Iterator<Item = Maker<'_, Id>> {
        std::iter::once(self.maker(value))
    }

    fn node(&mut self, kind: Kind, ty: Ty, children: &[Id]) -> Id {
        // Equal operations in different blocks stay apart, so that every value has one place.
        let (block, new) =
            ((!matches!(kind, Kind::Constant(_))).then_some(self.place.block), Id::new(self.nodes.len()));
        // These have a number that no other has.
        if !matches!(kind, Kind::Given(..) | Kind::Pass(..) | Kind::Phi(_) | Kind::Store { .. }) {
            // The table looks at both ends of a hash.
            let (hash, doubled) =
                (hash(&kind, ty, block.unwrap_or(0), children), |hash: u32| u64::from(hash) << 32 | u64::from(hash));
            let is_same = |&(id, other): &(Id, u32)| {
                other == hash && {
                    let node = &self.nodes[id.index()];
                    (node.ty, &node.kind, &node.children[..]) == (ty, &kind, children)
                        && block.is_none_or(|block| block == self.places[id.index()].block)
                }
            };
            match self.shared.entry(doubled(hash), is_same, |entry| doubled(entry.1)) {
                Entry::Vacant(entry) => _ = entry.insert((new, hash)),
                Entry::Occupied(entry) => {
                    let id = entry.get().0;
                    self.places[id.index()] = self.places[id.index()].min(self.place);
                    return id;
                }
            }
        }
        let children = match *children {
            [] => SmallVec::new(),
            [a] => SmallVec::from_buf_and_len([a; 4], 1),
            [a, b] => SmallVec::from_buf_and_len([a, b, b, b], 2),
            _ => SmallVec::from_slice(children),
        };
        self.nodes.push(Node { kind, ty, children });
        self.places.push(self.place);
        new
    }
}

/// It leaves out of the commonest kinds what their type and their operands mostly settle.
#[inline]
fn hash(kind: &Kind, ty: Ty, block: usize, children: &[Id]) -> u32 {
    let mut hasher = FxHasher::default();
    match kind {
        Kind::Apply(op) => std::mem::discriminant(&op.op).hash(&mut hasher),
        Kind::Constant(Lanes::Splat(lane)) => lane.hash(&mut hasher),
        Kind::Load { state, .. } => state.hash(&mut hasher),
        other => other.hash(&mut hasher),
    }
    (ty.lanes.min, ty.bits, block).hash(&mut hasher);
    children.iter().for_each(|child| child.hash(&mut hasher));
    hasher.finish() as u32
}
