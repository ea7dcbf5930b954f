//! Jumps and branches that go further than the target's usual ones reach.

use lanelaw_model::frame::Syntax;
use lanelaw_model::program::{Block, Label, Op};

use crate::facts::Facts;

pub(crate) struct Distances {
    /// How many steps come before each block, and then how many there are.
    starts: Vec<usize>,
    reach: usize,
}

impl Distances {
    /// `None` if nothing in these blocks can be far.
    pub fn new(syntax: &Syntax, blocks: &[Block]) -> Option<Distances> {
        let (reach, lengths) = (syntax.far_jump?.beyond, || blocks.iter().map(|block| block.code.len()));
        (lengths().sum::<usize>() > reach).then_some(())?;
        let mut starts = vec![0];
        lengths().for_each(|length| starts.push(starts[starts.len() - 1] + length));
        Some(Distances { starts, reach })
    }

    /// From the end of a block.
    pub fn is_far(&self, from: usize, to: Label) -> bool {
        self.starts[from + 1].abs_diff(self.starts[to.index()]) > self.reach
    }
}

/// Turns each branch that goes far into its inverse round a jump.
pub(crate) fn detour(facts: &Facts, blocks: Vec<Block>) -> Vec<Block> {
    let Some(distances) = Distances::new(&facts.target.frame.syntax, &blocks) else { return blocks };
    let (mut all, mut labels, mut split) = (Vec::new(), Vec::new(), Vec::new());
    for (number, mut block) in blocks.into_iter().enumerate() {
        labels.push(Label::new(all.len()));
        let goes_far = |op: &Op| matches!(*op, Op::Branch { to, .. } if distances.is_far(number, to));
        let rest = block.code.iter().rposition(goes_far).map(|branch| block.code.split_off(branch + 1));
        let rest = rest.map(|code| Block { name: block.name.clone(), invariant: None, code });
        split.extend(rest.is_some().then_some(all.len()));
        all.extend([block].into_iter().chain(rest));
    }
    for op in all.iter_mut().flat_map(|block| &mut block.code) {
        if let Op::Jump(to) | Op::Branch { to, .. } = op {
            *to = labels[to.index()];
        }
    }
    for number in split {
        if let Some(Op::Branch { instruction, to, .. }) = all[number].code.last_mut() {
            *instruction = facts.inverse(*instruction).expect("a target with far jumps can invert its branches");
            let far = std::mem::replace(to, Label::new(number + 1));
            all[number].code.push(Op::Jump(far));
        }
    }
    all
}
