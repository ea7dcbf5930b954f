//! Finds the earlier loads and stores that an access must stay behind, in bounded time for each.

use super::graph::NodeId;
use crate::ssa::Object;
use crate::touch::Touch;

/// Private objects are spread over this many lists, so that unrelated accesses are seldom compared.
const PRIVATE_LISTS: usize = 30;
/// A list that grows to this length is summed up by one node.
const LONGEST: usize = 128;

/// A node, and what it touches; `None` stands for anything in its list.
type Entry = (NodeId, Option<Touch>);

#[derive(Default)]
pub(super) struct History {
    /// For each kind of object that has been met, in order, the loads and the stores.
    lists: Vec<(usize, [Vec<Entry>; 2])>,
}

fn list_of(object: Object) -> usize {
    match object {
        Object::Unknown => 0,
        Object::Outside => 1,
        Object::Private(number) => 2 + number as usize % PRIVATE_LISTS,
    }
}

impl History {
    pub fn clear(&mut self) {
        self.lists.iter_mut().flat_map(|list| &mut list.1).for_each(Vec::clear);
    }

    /// Appends the nodes that an access must stay behind.
    pub fn conflicts(&self, touch: &Touch, pointer_bits: u32, nodes: &mut Vec<NodeId>) {
        let own = list_of(touch.memory.object);
        for (_, kinds) in self.lists.iter().filter(|&&(list, _)| own == 0 || list == 0 || list == own) {
            for entries in &kinds[usize::from(!touch.stores)..] {
                for (node, other) in entries {
                    if other.as_ref().is_none_or(|other| touch.may_overlap(other, pointer_bits)) {
                        nodes.push(*node);
                    }
                }
            }
        }
    }

    /// Records an access. `join` is asked for a new node that follows the given ones.
    pub fn record(&mut self, node: NodeId, touch: Touch, join: impl FnOnce(Vec<NodeId>) -> NodeId) {
        let own = list_of(touch.memory.object);
        let place = self.lists.binary_search_by_key(&own, |list| list.0).unwrap_or_else(|place| {
            self.lists.insert(place, (own, Default::default()));
            place
        });
        let list = &mut self.lists[place].1[usize::from(touch.stores)];
        list.push((node, Some(touch)));
        if list.len() == LONGEST {
            // The newer half stays exact, since what follows is most likely to work beside it.
            let older = list.drain(..LONGEST / 2).map(|(node, _)| node).collect();
            list.insert(0, (join(older), None));
        }
    }
}
