//! Fills the packets at the end of a loop with what would otherwise start its next round.
//!
//! The copies on the way back go before the branch. So do the first steps of the header, such as those that make its
//! addresses, which are then also done once before the loop. All of these only compute, so one round too many is harmless.

use lanelaw_model::instruction::Effect;
use lanelaw_model::packet::Packets;
use lanelaw_model::program::{Label, Op};
use lanelaw_model::target::Target;

use super::member::Member;
use crate::layout::{Leave, Piece};
use crate::loops::Loops;
use crate::operands::Touch;
use crate::units::{Numbering, Units};

/// A longer block has enough to fill its packets with.
const LONGEST: usize = 96;

/// A block's steps, each with what it touches in memory.
type Steps = Vec<(Op, Option<Touch>)>;

/// `touches` are those of each piece's first steps, and `entered` the units that hold anything when it starts.
pub(crate) fn overlap(
    target: &Target,
    loops: &Loops,
    pieces: &mut [Piece],
    touches: &mut [Vec<Option<Touch>>],
    entered: &[Units],
) {
    let Some(packets) = &target.frame.packets else { return };
    let mut mover = Mover { target, packets, units: Numbering::new(target), loops, pieces, touches, entered };
    (0..mover.pieces.len()).for_each(|header| _ = mover.turn(header));
}

struct Mover<'a> {
    target: &'a Target,
    packets: &'a Packets,
    units: Numbering<'a>,
    loops: &'a Loops,
    pieces: &'a mut [Piece],
    touches: &'a mut [Vec<Option<Touch>>],
    entered: &'a [Units],
}

impl Mover<'_> {
    fn turn(&mut self, header: usize) -> Option<()> {
        self.pieces[header].invariant.as_ref()?;
        let (before, back): (Vec<usize>, Vec<usize>) =
            self.loops.predecessors(header).iter().partition(|&&from| from < header);
        let &[latch] = &back[..] else { return None };
        let &[last] = self.loops.predecessors(latch) else { return None };
        let Leave::Branch { instruction, ref inputs, targets } = self.pieces[last].leave else { return None };
        let branch = Op::Branch { instruction, inputs: inputs.clone(), to: Label::new(0) };
        let out = targets.into_iter().find(|&to| to != latch)?;
        let needed = self.entered[out] | self.member(&branch).reads;
        let is_short = [header, last].iter().all(|&block| self.pieces[block].code.len() <= LONGEST);
        (is_short && self.pieces[latch].code.iter().all(|op| self.may_run_early(op, needed))).then_some(())?;

        let (copies, is_one) = (self.steps(latch), header == last);
        let (ahead, rest) = self.first_steps(header, needed);
        let packets = |steps: &Steps, branch: Option<&Op>| self.packets(steps, branch);
        let plain = [self.steps(last), copies.clone()].concat();
        let turned =
            [if is_one { &rest } else { &plain }.clone(), if is_one { copies } else { Steps::new() }, ahead.clone()]
                .concat();
        let at_header = |steps: &Steps| if is_one { 0 } else { packets(steps, None) };
        let is_turned = !ahead.is_empty()
            && at_header(&rest) + packets(&turned, Some(&branch))
                < at_header(&self.steps(header)) + packets(&plain, Some(&branch));

        self.replace(latch, Steps::new());
        if !is_turned {
            self.replace(last, plain);
            return Some(());
        }
        self.replace(header, rest);
        self.replace(last, turned);
        for block in before {
            self.replace(block, [self.steps(block), ahead.clone()].concat());
        }
        self.pieces[header].invariant.as_mut()?.ahead = ahead.into_iter().map(|step| step.0).collect();
        Some(())
    }

    fn member(&self, op: &Op) -> Member<'_> {
        Member::new(self.target, self.packets, &self.units, op)
    }

    /// Whether a step only computes, in one instruction, and into none of the units that are needed.
    fn may_run_early(&self, op: &Op, needed: Units) -> bool {
        let Op::Run { instruction, output: Some(_), .. } = op else { return false };
        let (instruction, scratch) = (&self.target[*instruction], self.units.set(self.target.frame.scratch.as_slice()));
        let is_plain = instruction.effect == Effect::None && instruction.clobbers.is_empty();
        is_plain && !instruction.syntax.contains('\n') && self.member(op).writes & (needed | scratch) == 0
    }

    /// The header's steps that wait for no other and leave its registers as they find them if they run twice, and the rest.
    fn first_steps(&self, header: usize, needed: Units) -> (Steps, Steps) {
        let (mut ahead, mut rest, mut touched, mut written) = (Steps::new(), Steps::new(), 0, 0);
        for step in self.steps(header) {
            let Member { reads, writes, .. } = self.member(&step.0);
            if self.may_run_early(&step.0, needed | touched | reads) && reads & written == 0 {
                ahead.push(step);
            } else {
                written |= if matches!(step.0, Op::Call(_)) { self.units.all() } else { writes };
                touched |= written;
                rest.push(step);
            }
            touched |= reads | writes;
        }
        (ahead, rest)
    }

    fn steps(&self, block: usize) -> Steps {
        let touches = self.touches[block].iter().copied().chain(std::iter::repeat(None));
        self.pieces[block].code.iter().cloned().zip(touches).collect()
    }

    fn replace(&mut self, block: usize, steps: Steps) {
        (self.pieces[block].code, self.touches[block]) = steps.into_iter().unzip();
    }

    fn packets(&self, steps: &Steps, branch: Option<&Op>) -> usize {
        let (ops, touches): (Vec<Op>, Vec<Option<Touch>>) = steps.iter().cloned().unzip();
        let mut code = super::form(self.target, ops, &touches);
        branch.into_iter().for_each(|branch| super::append(self.target, &mut code, branch.clone()));
        super::split(&code).count()
    }
}
