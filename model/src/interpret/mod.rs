//! Runs a finished [`Program`] by its instructions' definitions.
//!
//! It is as unforgiving as the architecture allows. Unspecified bits, clobbered registers and fresh memory hold junk.
//! An access outside every region, below the stack or short of its alignment is a [`Fault`], as is a call with a
//! misaligned stack, and a return that does not give back the stack pointer and every preserved register. So is
//! an instruction that needs the target's configuration, if nothing has set that since the last call or return.
//! Only a load of an aligned block may reach past what it is allowed, and it finds junk there.
//!
//! ```text
//! let mut machine = Interpreter::new(target, &program);
//! let buffer = machine.allocate(&[0; 16], 16);
//! machine.set_word("rdi", buffer)?;
//! machine.call("kernel", &[])?;
//! let result = machine.read(buffer, 16)?;
//! ```

mod execute;
mod memory;
mod state;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::program::Program;
use crate::register::{ClassId, Register};
use crate::target::Target;
use state::State;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("{bytes} bytes at {address:#x} may not be accessed")]
    Stray { address: u64, bytes: u64 },
    #[error("{address:#x} is not aligned to {align} bytes")]
    Misaligned { address: u64, align: u64 },
    #[error("`{0}` trapped")]
    Trap(String),
    #[error("@{function} does not give back {register}")]
    NotPreserved { function: String, register: String },
    #[error("`{0}` is not defined")]
    Undefined(String),
    #[error("control went astray in @{0}")]
    Astray(String),
    #[error("the program ran more than {0} steps")]
    StepLimit(u64),
}

/// A function that the program calls and does not hold.
type External<'a> = Rc<dyn Fn(&mut Interpreter<'a>) -> Result<(), Fault> + 'a>;

pub struct Interpreter<'a> {
    target: &'a Target,
    program: &'a Program,
    state: State<'a>,
    addresses: FxHashMap<String, u64>,
    /// By address.
    routines: FxHashMap<u64, Routine<'a>>,
    /// The address of each function's pool entries.
    pools: Vec<Vec<u64>>,
    steps: u64,
    /// How many steps may run in all.
    pub step_limit: u64,
}

#[derive(Clone)]
enum Routine<'a> {
    Function(usize),
    External(External<'a>),
}

impl<'a> Interpreter<'a> {
    /// A machine with the target's shortest vectors.
    pub fn new(target: &'a Target, program: &'a Program) -> Interpreter<'a> {
        Interpreter::with_vscale(target, program, target.vscales[0])
    }

    pub fn with_vscale(target: &'a Target, program: &'a Program, vscale: u32) -> Interpreter<'a> {
        let (addresses, routines, pools) = Default::default();
        let state = State::new(target, vscale);
        let mut machine =
            Interpreter { target, program, state, addresses, routines, pools, steps: 0, step_limit: 1 << 20 };
        for (index, function) in program.functions.iter().enumerate() {
            let address = machine.address_of(&function.name);
            machine.routines.insert(address, Routine::Function(index));
            let literal = |bytes: &Vec<u8>| machine.state.memory.add(bytes.clone(), bytes.len() as u64, false);
            let pool = function.pool.iter().map(literal).collect();
            machine.pools.push(pool);
        }
        for data in &program.data {
            let address = machine.state.memory.add(data.bytes.clone(), data.align, !data.read_only);
            machine.addresses.insert(data.name.clone(), address);
        }
        for data in &program.data {
            for (offset, symbol, addend) in &data.addresses {
                let word = machine.address_of(symbol).wrapping_add_signed(*addend).to_le_bytes();
                machine.state.memory.patch(machine.addresses[&data.name] + offset, &word[..machine.state.word_bytes()]);
            }
        }
        machine
    }

    /// The address of a symbol. One that the program does not define gets an address at which there is nothing.
    pub fn address_of(&mut self, symbol: &str) -> u64 {
        *self.addresses.entry(symbol.into()).or_insert_with(|| self.state.memory.add(Vec::new(), 1, false))
    }

    /// Supplies a function that the program calls. It should read its arguments, [`Self::scramble`], and set results.
    pub fn define(&mut self, symbol: &str, function: impl Fn(&mut Interpreter<'a>) -> Result<(), Fault> + 'a) {
        let address = self.address_of(symbol);
        self.routines.insert(address, Routine::External(Rc::new(function)));
    }

    /// Fills with junk every register but these, the stack pointer and the link register.
    pub fn scramble(&mut self, preserved: &[Register]) {
        let stack = self.target.frame.stack;
        for register in self.state.all_units() {
            if !preserved.contains(&register) && register != stack.pointer && Some(register) != stack.link {
                self.state.write(register, 1, &[]);
            }
        }
    }

    /// A new region with these contents, aligned to `align` and to no more. Nothing lies next to it.
    pub fn allocate(&mut self, bytes: &[u8], align: u64) -> u64 {
        self.state.memory.add(bytes.to_vec(), align, true)
    }

    pub fn read(&self, address: u64, bytes: usize) -> Result<Vec<u8>, Fault> {
        self.state.memory.read(address, bytes).map(<[u8]>::to_vec)
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.state.memory.write(address, bytes)
    }

    /// All the bytes of a register, lowest first.
    pub fn register(&self, register: Register, class: ClassId) -> Vec<u8> {
        self.state.read(register, class).to_vec()
    }

    /// Sets the lowest bytes of a register, and the rest to junk.
    pub fn set_register(&mut self, register: Register, class: ClassId, bytes: &[u8]) {
        self.state.write(register, self.target[class].span, bytes);
    }

    /// [`Self::register`], by assembly name.
    pub fn get(&self, name: &str) -> Result<Vec<u8>, Fault> {
        self.named(name).map(|(register, class)| self.register(register, class))
    }

    /// [`Self::set_register`], by assembly name.
    pub fn set(&mut self, name: &str, bytes: &[u8]) -> Result<(), Fault> {
        self.named(name).map(|(register, class)| self.set_register(register, class, bytes))
    }

    pub fn get_word(&self, name: &str) -> Result<u64, Fault> {
        self.named(name).map(|(register, _)| self.state.word(register))
    }

    pub fn set_word(&mut self, name: &str, word: u64) -> Result<(), Fault> {
        self.named(name).map(|(register, _)| self.state.set_word(register, word))
    }

    fn named(&self, name: &str) -> Result<(Register, ClassId), Fault> {
        self.target.register_named(name).ok_or_else(|| Fault::Undefined(name.into()))
    }

    /// Within a function given to [`Self::define`], the address of its arguments on the stack.
    pub fn stack_pointer(&self) -> u64 {
        self.state.word(self.target.frame.stack.pointer)
    }

    /// How many instructions have run.
    pub fn steps(&self) -> u64 {
        self.steps
    }
}
