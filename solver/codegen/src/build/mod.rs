//! Builds a function in SSA form from sequences of instructions. Equal steps in a block are shared.

mod append;
mod constants;
mod cost;
mod stencil;

use std::cell::Cell;
use std::hash::Hash;

use lanelaw_model::instruction::Cost;
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::Sequence;
use lanelaw_model::target::Target;
use lanelaw_spec::term::Term;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use append::{Application, Operands};
pub use stencil::Stencil;

use crate::ssa::{Address, Base, Memory, Operand, Statement, Value, ValueInfo};

/// The most entries that a table keeps room for once it is emptied.
const ROOM: usize = 224;

/// A list with room for more entries than this is not kept for the next use.
const LONG: usize = 2048;

/// After so many statements that may be shared, all are forgotten. The table would take as much memory as they do.
const MOST_SHARED: usize = 1 << 15;

/// The registers that hold a value, lowest lanes first.
pub type Parts = SmallVec<[Operand; 4]>;

/// The values of one function, and the statements of the block being built.
pub struct Builder {
    target: &'static Target,
    values: Vec<ValueInfo>,
    /// By a hash of their class and contents.
    constants: FxHashMap<u64, Value>,
    /// Those that have one number in every lane: by class, the lanes' width and count, and the number.
    splats: FxHashMap<(ClassId, u32, u32, u64), Value>,
    statements: Vec<Statement>,
    /// The block's statements that may be shared, by a hash of what they do.
    shared: FxHashMap<u64, usize>,
    /// Of the steps of the sequence being appended.
    outputs: Vec<Option<Value>>,
    /// What the steps that were only pretended cost and read.
    pretended: (Cost, Vec<Operand>),
}

thread_local! {
    /// An empty builder. Most code is so short that making room for it would take as long as building it.
    static SPARE: Cell<Option<Box<Builder>>> = const { Cell::new(None) };
}

/// What a sequence is applied to, with its inputs in one list.
#[derive(Clone, Copy, Default)]
pub struct Arguments<'a> {
    pub inputs: &'a [Operand],
    pub constants: &'a [Term],
    /// For a sequence that loads or stores, what is known of the address among its inputs.
    pub memory: Option<Memory>,
}

impl Arguments<'_> {
    /// Hands `work` the application of a sequence to these.
    #[inline(always)]
    pub fn to<T>(self, sequence: &Sequence, stencil: &Stencil, work: impl FnOnce(&Application) -> T) -> T {
        let (Arguments { inputs, constants, memory }, all) = (self, 0..self.inputs.len());
        let operands = Operands { parts: inputs, runs: std::slice::from_ref(&all) };
        work(&Application { sequence, stencil, operands, group: 0, constants, memory })
    }
}

impl Builder {
    /// Runs `work` on an empty builder.
    pub fn with<T>(target: &'static Target, work: impl FnOnce(&mut Builder) -> T) -> T {
        let mut builder = SPARE.take().unwrap_or_else(|| {
            let (values, constants, splats, statements, shared, outputs, pretended) = Default::default();
            Box::new(Builder { target, values, constants, splats, statements, shared, outputs, pretended })
        });
        builder.target = target;
        let result = work(&mut builder);
        if builder.values.capacity().max(builder.statements.capacity()) <= LONG {
            builder.clear();
            SPARE.set(Some(builder));
        }
        result
    }

    fn clear(&mut self) {
        self.values.clear();
        self.statements.clear();
        empty(&mut self.constants);
        empty(&mut self.splats);
        empty(&mut self.shared);
        self.pretended.0 = 0;
        self.pretended.1.clear();
    }

    /// Makes room for the code of a long block's steps. Untouched room is free, and growing leaves a copy behind.
    pub fn expect(&mut self, steps: usize) {
        if steps > LONG {
            self.statements.reserve(8 * steps);
            self.values.reserve(8 * steps);
        }
    }

    /// A value for the caller to define: a parameter, or the result of a call.
    #[inline]
    pub fn value(&mut self, class: ClassId) -> Value {
        self.values.push(ValueInfo { class, constant: None });
        Value::new(self.values.len() - 1)
    }

    /// Appends a call. Nothing made before it is shared with what comes after, to keep few values alive across it.
    pub fn call(&mut self, call: crate::ssa::Call) {
        self.statements.push(Statement::Call(Box::new(call)));
        empty(&mut self.shared);
    }

    /// Gives the statements of the block, and starts the next.
    pub fn end_block(&mut self) -> Vec<Statement> {
        empty(&mut self.shared);
        hand_over(&mut self.statements, 0)
    }

    /// The value that will be made next.
    pub fn next_value(&self) -> Value {
        Value::new(self.values.len())
    }

    /// Gives the values of the function, which ends it.
    pub fn end_function(&mut self) -> Vec<ValueInfo> {
        // Finishing adds some.
        let room = self.values.len() / 4;
        hand_over(&mut self.values, room)
    }
}

/// Empties a list into one with room for so many more. A long one is given away whole, so that it is never there twice.
fn hand_over<T>(list: &mut Vec<T>, room: usize) -> Vec<T> {
    if list.len() > LONG {
        return std::mem::take(list);
    }
    let mut items = Vec::with_capacity(list.len() + room);
    items.append(list);
    items
}

/// Clearing a table takes time for all its room, which one long block must not cost every later one.
fn empty<K: Eq + Hash, V>(table: &mut FxHashMap<K, V>) {
    table.clear();
    if table.capacity() > ROOM {
        table.shrink_to(ROOM);
    }
}

/// A register stands for the address that it holds.
pub fn address(operand: Operand) -> Address {
    match operand {
        Operand::Address(address) => address,
        Operand::Register(base) => Address { base: Base::Register(base), index: None, offset: 0 },
        Operand::Immediate(_) => unreachable!("the rule reader admits no immediate as an address"),
    }
}
