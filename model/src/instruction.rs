//! A machine instruction: its operands, cost, syntax and meaning, in one place.

use std::sync::Arc;

use lanelaw_spec::index_type;
use lanelaw_spec::term::{Bits, Term};

use crate::packet::Issue;
use crate::register::{ClassId, Register};
use crate::vectorwise::Vectorwise;

index_type!(
    /// In [`crate::target::Target::instructions`].
    pub InstructionId
);

/// In tenths of a simple instruction.
pub type Cost = u32;

/// The cost of a simple instruction.
pub const SIMPLE: Cost = 10;

/// What a meaning can reach besides its inputs. The interpreter and the prover each provide one.
pub trait Machine {
    /// Reads memory at an address, which is as wide as a pointer.
    fn load(&mut self, address: Term, bytes: u32) -> Bits;
    fn store(&mut self, address: Term, bits: &Bits);
    /// Bits that the architecture leaves open, or that the model does not pin down.
    fn unspecified(&mut self, width: u32) -> Term;
    /// The instruction faults when `condition` holds.
    fn trap_if(&mut self, condition: Term);
    /// The instruction jumps to its label when `condition` holds.
    fn branch_if(&mut self, condition: Term);
    /// Only for an instruction that [scales](crate::target::Target::scales): the rules of the others are proved at one `vscale`.
    fn vscale(&self) -> u32;

    /// A load that does not happen, and gives zeros, unless `enabled` holds. A machine that runs on unknowns treats a
    /// condition that it cannot settle as a trap.
    fn load_if(&mut self, enabled: Term, address: Term, bytes: u32) -> Bits {
        if enabled == Term::TRUE {
            return self.load(address, bytes);
        }
        self.trap_if(Term::from(enabled != Term::FALSE));
        Bits::zeros(8 * bytes)
    }

    /// A store that does not happen unless `enabled` holds, likewise.
    fn store_if(&mut self, enabled: Term, address: Term, bits: &Bits) {
        if enabled == Term::TRUE {
            return self.store(address, bits);
        }
        self.trap_if(Term::from(enabled != Term::FALSE));
    }

    /// A step on the way to the output, which a machine may want to see.
    fn partial_result(&mut self, term: Term) -> Term {
        term
    }

    /// Where the aligned block of `bytes` that has this address starts.
    fn block_of(&mut self, address: Term, bytes: u32) -> Term {
        address & !address.like(u128::from(bytes) - 1)
    }

    /// Reads that block. It lies within a page, so it can be read if any byte of it can.
    fn load_block(&mut self, address: Term, bytes: u32) -> Bits {
        let block = self.block_of(address, bytes);
        self.load(block, bytes)
    }
}

/// From the inputs, each as wide as its [`Input`] says, to the output, as wide as its class; empty if there is none.
pub type Meaning = Arc<dyn Fn(&mut dyn Machine, &[Bits]) -> Bits + Send + Sync>;

#[derive(Clone)]
pub struct Instruction {
    /// The name in rules. Instructions may share a name if their operands tell them apart.
    pub name: String,
    /// The assembly, where `{0}` is an input, `{out}` the output and `{label}` a branch's target. A letter after a
    /// colon, as in `{0:d}`, picks one of the target's other spellings of a register. Newlines part a sequence.
    /// `\{` is a brace that opens no field.
    pub syntax: String,
    pub inputs: Vec<Input>,
    pub output: Option<Output>,
    /// Registers that hold anything afterwards. No input or output shares one, unless it is fixed to it.
    pub clobbers: Vec<Register>,
    /// Two inputs that may change places.
    pub commutes: Option<(usize, usize)>,
    pub effect: Effect,
    /// Whether an access is to the aligned block that has its address, and so may start before it.
    pub rounds_down: bool,
    /// For a rotation by a register, that input. It may be an address, whose place in a block is then the amount.
    pub turns_by: Option<usize>,
    /// Whether the input after its address is a stride or has offsets, so that an access may fall anywhere.
    pub scatters: bool,
    /// Whether it has a [lone input](Instruction::lone_input).
    pub apart: bool,
    /// For a copy of part of a group, the unit that it starts at. It is needless when that is the output's own.
    pub projects: Option<u8>,
    pub standing: Standing,
    pub cost: Cost,
    pub issue: Issue,
    pub meaning: Meaning,
    /// The definition that the meaning runs, if it has one that holds at every vector length.
    pub vectorwise: Option<Vectorwise>,
}

/// What a meaning is the meaning of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Instruction,
    /// Inline code that is too long to prove. Its meaning is a contract, which is tested like any other.
    Routine,
    /// A call of the run-time library, which is trusted to keep its contract.
    Helper,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// With `memory`, the operand may be a stretch of memory instead, which stands for the register's lowest bytes;
    /// the meaning reads no others. An instruction takes one memory operand at most.
    Register {
        class: ClassId,
        fixed: Option<Register>,
        memory: Option<Access>,
    },
    /// Every value of `bits` bits can be encoded. `signed` says how it is printed.
    Immediate {
        bits: u32,
        signed: bool,
    },
    Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output {
    pub class: ClassId,
    pub constraint: Constraint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    Free,
    /// The register of this input.
    Tied(usize),
    Fixed(Register),
    /// Written before the inputs are read, so it overlaps none of them.
    EarlyClobber,
}

/// The size of a memory access, and the alignment without which it faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub bytes: u32,
    pub align: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    /// Faults on some inputs, so it runs only where the program asks for it.
    Traps,
    /// Reads at most these bytes at its address; per `vscale` on a scalable target.
    Loads(Access),
    Stores(Access),
    /// Ends a block. `inverse` names the branch that is taken exactly when this one is not.
    Branches {
        inverse: String,
    },
}

impl Instruction {
    /// The input that may share its register with no other, though they hold the same bits. It is the first in a register.
    pub fn lone_input(&self) -> Option<usize> {
        self.inputs.iter().position(|input| self.apart && matches!(input, Input::Register { .. }))
    }
}

impl Input {
    pub const fn register(class: ClassId) -> Input {
        Input::Register { class, fixed: None, memory: None }
    }

    pub const fn class(self) -> Option<ClassId> {
        match self {
            Input::Register { class, .. } => Some(class),
            _ => None,
        }
    }
}

impl std::fmt::Debug for Instruction {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} `{}`", self.name, self.syntax)
    }
}
