//! Finds dominators by Lengauer and Tarjan's simple method, which is near linear on any graph.
//!
//! Blocks go by the order in which a depth-first walk enters them.

use smallvec::SmallVec;

#[derive(Clone, Copy)]
struct Vertex {
    /// The earliest block from which a path leads here through later ones alone.
    semi: usize,
    /// Its parent in the walk, and later some block further up.
    ancestor: usize,
    /// Of the blocks from here to just below `ancestor`, that of the earliest `semi`.
    least: usize,
    dominator: usize,
    /// The last block whose `semi` this is, and the one before that shares its own. The entry stands for none.
    waiting: [usize; 2],
}

struct Forest {
    vertices: SmallVec<[Vertex; 16]>,
    path: SmallVec<[usize; 16]>,
}

/// The immediate dominator of each block, given its parent in the walk. The entry stands for itself.
pub(super) fn dominators<I: Iterator<Item = usize>>(
    parents: impl Iterator<Item = usize>,
    predecessors: impl Fn(usize) -> I,
) -> impl Iterator<Item = usize> {
    let vertex = |(own, ancestor)| Vertex { semi: own, ancestor, least: own, dominator: 0, waiting: [0; 2] };
    let mut forest = Forest { vertices: parents.enumerate().map(vertex).collect(), path: SmallVec::new() };
    for block in (1..forest.vertices.len()).rev() {
        let mut below = forest.vertices[block].waiting[0];
        while below != 0 {
            let least = forest.least(below, block);
            let is_bypassed = forest.vertices[least].semi < block;
            forest.vertices[below].dominator = if is_bypassed { least } else { block };
            below = forest.vertices[below].waiting[1];
        }
        let semi = predecessors(block).fold(block, |semi, from| {
            let least = forest.least(from, block);
            semi.min(forest.vertices[least].semi)
        });
        let earlier = std::mem::replace(&mut forest.vertices[semi].waiting[0], block);
        (forest.vertices[block].semi, forest.vertices[block].waiting[1]) = (semi, earlier);
    }
    let mut vertices = forest.vertices;
    (0..vertices.len()).map(move |block| {
        if let Vertex { dominator, semi, .. } = vertices[block]
            && dominator != semi
        {
            vertices[block].dominator = vertices[dominator].dominator;
        }
        vertices[block].dominator
    })
}

impl Forest {
    /// The one of the earliest `semi` among a block and those of its ancestors that come after `limit`.
    fn least(&mut self, block: usize, limit: usize) -> usize {
        let (vertices, mut top) = (&mut self.vertices[..], block);
        while vertices[top].ancestor > limit {
            self.path.push(top);
            top = vertices[top].ancestor;
        }
        while let Some(below) = self.path.pop() {
            let Vertex { ancestor, least, .. } = vertices[top];
            if vertices[least].semi < vertices[vertices[below].least].semi {
                vertices[below].least = least;
            }
            (vertices[below].ancestor, top) = (ancestor, below);
        }
        vertices[block].least
    }
}
