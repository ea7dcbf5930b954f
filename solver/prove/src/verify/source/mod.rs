//! Follows the source to where the machine has stopped. What happens within a lane is left to the semantics.

mod instructions;
mod intrinsics;
mod lane;
mod memory;
mod operations;
mod origins;
mod packed;
mod products;
mod sums;

use std::rc::Rc;

use lanelaw_spec::interpret::Scale;
use lanelaw_spec::ir::{Block, BlockId, Constant, Instruction, Kind, Operand, Signature, Terminator};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Type;

pub use lane::{Lane, pack, regroup, unpack};
pub use memory::Object;
pub use origins::Origins;

use super::claims::Need;
use super::machine::Stop;
use super::{Halt, Outcome, Walk};

/// The lanes of a scalar or a vector, or those of all the members of an aggregate.
pub type Value = Rc<[Lane]>;

/// The blocks of one path from one meeting to the next.
const MOST_BLOCKS: usize = 2_000;

pub struct Call {
    pub name: Option<String>,
    pub address: Term,
    pub signature: Signature,
    pub arguments: Vec<Value>,
}

pub enum Reached {
    Call(Box<Call>),
    Return(Value),
    Trap,
    /// The block that the machine's invariant names, just after its phis.
    Header,
}

impl<'a> Walk<'a> {
    pub fn scale(&self) -> Scale {
        Scale(self.world.vscale)
    }

    fn current_block(&self) -> &'a Block {
        &self.world.task.body.blocks[self.block.index()]
    }

    /// The instruction that the source is at.
    pub fn current(&self) -> Option<&'a Instruction> {
        self.current_block().instructions.get(self.index)
    }

    /// Gives the current instruction its result, and goes on.
    pub fn define(&mut self, value: Value) {
        if let Some(result) = self.current().and_then(|instruction| instruction.result) {
            self.values[result.index()] = Some(value);
        }
        self.index += 1;
    }

    pub fn unsupported(&self, what: &str) -> Halt {
        let position = self.current().map_or(self.current_block().terminator_position, |it| it.position);
        Halt::Unsupported(position, format!("verify does not follow {what}"))
    }

    pub fn run_source(&mut self, stop: &Stop, forks: &mut Vec<Walk<'a>>) -> Outcome<Reached> {
        for _ in 0..if self.is_replay() { 50 * MOST_BLOCKS } else { MOST_BLOCKS } {
            while let Some(instruction) = self.current() {
                if let Some(reached) = self.interruption(instruction)? {
                    return Ok(reached);
                }
                let value = self.execute(instruction)?;
                self.define(value.into());
            }
            let to = match &self.current_block().terminator {
                Terminator::Return(None) => return Ok(Reached::Return(Value::default())),
                Terminator::Return(Some(value)) => return Ok(Reached::Return(self.operand(value)?)),
                Terminator::Unreachable => return Err(Halt::Over),
                Terminator::Jump(to) => *to,
                Terminator::Branch { condition, then, otherwise } => {
                    let condition = self.operand(condition)?[0];
                    let condition = self.decisive(condition)?;
                    if self.takes(condition, forks)? { *then } else { *otherwise }
                }
                Terminator::Switch { value, cases, default } => {
                    let (value, mut to) = (self.operand(value)?[0], *default);
                    let value = self.decisive(value)?;
                    for &(number, case) in cases {
                        if self.takes(value.is(number), forks)? {
                            to = case;
                            break;
                        }
                    }
                    to
                }
            };
            self.enter(to)?;
            if matches!(stop, Stop::Header(_, invariant) if self.current_block().name.escape_default().eq(invariant.block.chars()))
            {
                return Ok(Reached::Header);
            }
        }
        Err(self.doubt("a loop of the source that the assembly does not have here"))
    }

    /// Whether this path takes a branch. If it need not, one that does not joins `forks`.
    fn takes(&mut self, condition: Term, forks: &mut Vec<Walk<'a>>) -> Outcome<bool> {
        for need in [Need::Guess, Need::Obligation] {
            if let Some(side) =
                [true, false].into_iter().find(|&side| self.facts.contains(&condition.equals(side.into())))
            {
                return Ok(side);
            } else if let Some(side) =
                [true, false].into_iter().find(|&side| self.holds(condition.equals(side.into()), need))
            {
                return Ok(side);
            }
        }
        let mut other = self.fork()?;
        other.assume(!condition)?;
        forks.push(other);
        self.assume(condition).map(|()| true)
    }

    /// The phis of a block all read before any of them writes.
    fn enter(&mut self, to: BlockId) -> Outcome<()> {
        let mut arriving = Vec::new();
        for instruction in &self.world.task.body.blocks[to.index()].instructions {
            let Kind::Phi(incoming) = &instruction.kind else { break };
            let edge = incoming.iter().find(|edge| edge.1 == self.block).expect("a valid phi covers every edge");
            arriving.push(self.operand(&edge.0)?);
        }
        (self.block, self.index) = (to, 0);
        arriving.into_iter().for_each(|value| self.define(value));
        Ok(())
    }

    /// The bits of a lane that steers the run, and so may not be poison.
    pub fn decisive(&mut self, lane: Lane) -> Outcome<Term> {
        self.assume(!lane.is_poison()).map(|()| lane.bits)
    }

    pub fn operand(&mut self, operand: &Operand) -> Outcome<Value> {
        match operand {
            Operand::Value(value) => {
                Ok(self.values[value.index()].clone().expect("a definition comes before its uses"))
            }
            Operand::Constant(ty, constant) => Ok(self.constant(ty, constant)?.into()),
        }
    }

    pub(super) fn constant(&mut self, ty: &Type, constant: &Constant) -> Outcome<Vec<Lane>> {
        let Some(element) = ty.element() else {
            let members =
                ty.members().enumerate().map(|(index, (_, member))| self.constant(member, constant.part(index)));
            return Ok(members.collect::<Outcome<Vec<_>>>()?.concat());
        };
        let (count, number) = (self.scale().lanes(ty), |bits| Term::constant(element.bits(), bits));
        // Any value will do for `undef`, and compilers take one that keeps a splat a splat.
        let mut defined =
            (0..count).map(|lane| constant.part(lane)).filter(|it| !matches!(it, Constant::Undef | Constant::Poison));
        let filler = match defined.next() {
            Some(first @ Constant::Bits(bits)) if defined.all(|other| other == first) => *bits,
            _ => 0,
        };
        let lane = |index| {
            Ok(match constant.part(index) {
                Constant::Undef if !self.is_replay() => Lane::undef(number(filler)),
                Constant::Undef | Constant::Poison => Lane { bits: number(filler), ..Lane::poison(element.bits()) },
                Constant::Bits(bits) => Lane::exactly(number(*bits)),
                Constant::Symbol(name, offset) => {
                    Lane::exactly((self.symbol(name)? + *offset as u128).resize(element.bits()))
                }
                Constant::Zero | Constant::Splat(_) | Constant::List(_) => Lane::exactly(number(0)),
            })
        };
        (0..count).map(lane).collect()
    }
}
