//! Writes SSA by hand, just as it is given: nothing is shared or folded.

use lanelaw_model::instruction::{Access, Effect, Input, InstructionId};
use lanelaw_model::register::ClassId;
use lanelaw_model::target::Target;
use lanelaw_spec::ir::Linkage;
use lanelaw_spec::term::low_bits;

use super::profile::Profile;
use crate::ssa::*;

pub struct Writer<'a> {
    pub profile: &'a Profile,
    pub target: &'a Target,
    pub function: Function,
    pub block: usize,
    pub weight: u64,
}

impl<'a> Writer<'a> {
    /// A function of three words.
    pub fn new(profile: &'a Profile, name: &str) -> (Writer<'a>, [Value; 3]) {
        let function = Function {
            origins: Vec::new(),
            phis: Vec::new(),
            red_zone: profile.target.frame.stack.red_zone,
            name: name.into(),
            linkage: Linkage::External,
            values: Vec::new(),
            slots: Vec::new(),
            parameters: Vec::new(),
            preserved: profile.preserved.clone(),
            blocks: Vec::new(),
        };
        let mut writer = Writer { profile, target: &profile.target, function, block: 0, weight: 64 };
        writer.new_block(&[]);
        let parameters = [(); 3].map(|()| writer.function.fresh(profile.target.frame.word, None));
        writer.function.parameters = parameters.into_iter().zip(profile.arguments.iter().copied()).collect();
        (writer, parameters)
    }

    /// A block with a parameter like each of these values.
    pub fn new_block(&mut self, like: &[Value]) -> usize {
        let parameters = like.iter().map(|&value| self.function.fresh(self.function.class_of(value), None)).collect();
        let (name, weight) = (format!("b{}", self.function.blocks.len()), self.weight);
        self.function.blocks.push(Block { name, weight, parameters, statements: Vec::new(), exit: Exit::Unreachable });
        self.function.blocks.len() - 1
    }

    /// Goes on in a block, and gives its parameters.
    pub fn enter(&mut self, block: usize) -> Vec<Value> {
        self.block = block;
        self.function.blocks[block].parameters.clone()
    }

    pub fn push(&mut self, statement: Statement) {
        self.function.blocks[self.block].statements.push(statement);
    }

    pub fn jump(&mut self, to: usize, arguments: &[Value]) {
        self.function.blocks[self.block].exit = Exit::Jump(BlockId::new(to), arguments.to_vec());
    }

    pub fn give_back(&mut self, value: Value) {
        self.function.blocks[self.block].exit = Exit::Return(vec![(value, self.profile.result)]);
    }

    /// Ends the block. Gives the new blocks for when `word` is not zero, and for when it is.
    pub fn branch(&mut self, word: Value) -> [usize; 2] {
        let (compare, branch) = self.profile.nonzero;
        let zero = self.word(0);
        let tested = compare.map_or(word, |compare| self.named(compare, &[word, zero]));
        let instruction = self.target.instructions_named(branch).next().expect("the branch exists");
        let targets = [self.new_block(&[]), self.new_block(&[])];
        let [then, otherwise] = targets.map(BlockId::new);
        let inputs = vec![Operand::Register(tested)];
        self.function.blocks[self.block].exit = Exit::Branch { instruction, inputs, then, otherwise };
        targets
    }

    pub fn constant(&mut self, class: ClassId, bytes: impl IntoIterator<Item = u8>) -> Value {
        let bytes = bytes.into_iter().take(self.target[class].bits.min as usize / 8).collect();
        self.function.fresh(class, Some(Constant::Bytes(bytes)))
    }

    pub fn word(&mut self, value: u64) -> Value {
        self.constant(self.target.frame.word, value.to_le_bytes())
    }

    pub fn run(&mut self, instruction: InstructionId, inputs: Vec<Operand>, memory: Option<Memory>) -> Option<Value> {
        let output = self.target[instruction].output.map(|output| self.function.fresh(output.class, None));
        self.push(Statement::Run { instruction, inputs, output, memory });
        output
    }

    /// The instruction of this name that takes registers of just these values' classes.
    pub fn named(&mut self, name: &str, inputs: &[Value]) -> Value {
        let classes = || inputs.iter().map(|&value| Some(self.function.class_of(value)));
        let fits = |&id: &InstructionId| self.target[id].inputs.iter().map(|input| input.class()).eq(classes());
        let instruction = self.target.instructions_named(name).find(fits).expect("the instruction exists");
        self.run(instruction, inputs.iter().copied().map(Operand::Register).collect(), None).expect("it has an output")
    }

    pub fn with_immediate(&mut self, instruction: InstructionId, value: Value, immediate: i64) -> Value {
        let bits = self.target.input_bits(self.target[instruction].inputs[1]).min;
        let inputs = vec![Operand::Register(value), Operand::Immediate(immediate as u64 & low_bits(bits) as u64)];
        self.run(instruction, inputs, None).expect("it has an output")
    }

    /// Of [`Self::load`] and [`Self::store`].
    pub fn access(&self, class: ClassId) -> Access {
        match self.target.frame.moves(class).load.map(|load| &self.target[load].effect) {
            Some(Effect::Loads(access)) => *access,
            _ => panic!("the class has a load"),
        }
    }

    pub fn load(&mut self, class: ClassId, address: Address, memory: Memory) -> Value {
        let load = self.target.frame.moves(class).load.expect("the class has a load");
        self.run(load, vec![Operand::Address(address)], Some(memory)).expect("a load has an output")
    }

    pub fn store(&mut self, value: Value, address: Address, memory: Memory) {
        let store = self.target.frame.moves(self.function.class_of(value)).store.expect("the class has a store");
        let operand =
            |&input: &Input| if input == Input::Address { Operand::Address(address) } else { Operand::Register(value) };
        self.run(store, self.target[store].inputs.iter().map(operand).collect(), Some(memory));
    }

    /// Calls a function of three words, and of whatever has been stored for it.
    pub fn call(&mut self, callee: Callee, arguments: [Value; 3], stack_bytes: u64) -> Value {
        let result = self.function.fresh(self.target.frame.word, None);
        self.push(Statement::Call(Box::new(Call {
            signature: lanelaw_spec::ir::Signature::new(lanelaw_spec::types::Type::Void, []),
            callee,
            arguments: arguments.into_iter().zip(self.profile.arguments.iter().copied()).collect(),
            results: vec![(result, self.profile.result)],
            stack_bytes,
            stack_alignment: self.target.frame.stack.alignment,
            preserved: self.profile.preserved.clone(),
        })));
        result
    }
}

pub fn at(base: Base, offset: i64) -> Address {
    Address { base, index: None, offset }
}

pub fn plain(object: Object, align: u32) -> Memory {
    Memory { object, align, volatile: false }
}
