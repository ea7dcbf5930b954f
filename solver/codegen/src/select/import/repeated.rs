//! Whether an `alloca` in a loop can have the same memory each time: no pointer to what it gave before is left.

use lanelaw_spec::ir::{Body, Cfg, Instruction, Intrinsic, Kind, Operand, ValueId};
use lanelaw_spec::semantics::Op;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many uses are followed in one function. Past that, any address is taken to outlast its round.
const MOST_VISITS: usize = 1 << 20;

pub struct Pointers<'a> {
    cfg: Cfg,
    /// Of each value, with their blocks.
    users: FxHashMap<ValueId, Vec<(usize, &'a Instruction)>>,
    visits: usize,
}

impl<'a> Pointers<'a> {
    pub fn new(body: &'a Body) -> Pointers<'a> {
        let mut users = FxHashMap::<ValueId, Vec<_>>::default();
        for (index, block) in body.blocks.iter().enumerate() {
            for instruction in &block.instructions {
                instruction.kind.for_each_operand(|operand| {
                    if let Operand::Value(value) = operand {
                        users.entry(*value).or_default().push((index, instruction));
                    }
                });
            }
        }
        Pointers { cfg: body.cfg(), users, visits: 0 }
    }

    /// A pointer outlasts its round only in memory, in a callee, as an integer, or in a phi that dominates the `alloca`.
    pub fn ends_with_its_round(&mut self, alloca: ValueId, block: usize) -> bool {
        let (mut seen, mut work) = (FxHashSet::from_iter([alloca]), vec![alloca]);
        while let Some(pointer) = work.pop() {
            let is_other = |operand: &Operand| *operand != Operand::Value(pointer);
            for &(place, user) in self.users.get(&pointer).into_iter().flatten() {
                self.visits += 1;
                match &user.kind {
                    _ if self.visits > MOST_VISITS => return false,
                    Kind::Load { .. } | Kind::Lanewise { op: Op::ICmp(_), .. } => {}
                    Kind::Intrinsic { intrinsic: Intrinsic::Bulk(_), .. } => {}
                    Kind::Store { value, .. } if is_other(value) => {}
                    Kind::Phi(_) if self.cfg.dominates(place, block) => return false,
                    Kind::Phi(_) | Kind::GetElementPtr { .. } | Kind::Lanewise { op: Op::Select, .. } => {
                        work.extend(user.result.filter(|&derived| seen.insert(derived)));
                    }
                    _ => return false,
                }
            }
        }
        true
    }
}
