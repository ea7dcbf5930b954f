//! Random modules with more live values than registers, loops, calls, implicit state and aliasing memory.
//!
//! `main` and `callee` take two pointers into one buffer and a word; `callee` has a fourth argument on the stack. Each
//! works on variables, stores them all to the buffer, and returns one.

use fastrand::Rng;
use lanelaw_model::instruction::{Effect, Input, InstructionId};
use lanelaw_model::register::{ClassId, ClassKind};
use lanelaw_spec::term::low_bits;

use super::profile::Profile;
use super::writer::{Writer, at, plain};
use crate::ssa::*;

pub const BUFFER_BYTES: usize = 8192;
pub const BUFFER_ALIGNMENT: u32 = 128;
/// How far the second pointer is past the first.
pub const SECOND_POINTER: u64 = 128;

/// Loads and stores keep within this many bytes of a pointer or a slot, so that many overlap.
const WINDOW: u32 = 256;

pub fn module(profile: &Profile, seed: u64) -> Module {
    let mut rng = Rng::with_seed(seed);
    let functions =
        [("main", false), ("callee", true)].map(|(name, is_callee)| function(profile, name, is_callee, rng.fork()));
    Module { functions: functions.into(), data: Vec::new() }
}

fn function(profile: &Profile, name: &str, is_callee: bool, mut rng: Rng) -> Function {
    let (writer, [first, second, word]) = Writer::new(profile, name);
    let (calls, constants) = (!is_callee && rng.bool(), Vec::new());
    let mut generator = Generator { writer, rng, pointers: [first, second], variables: vec![word], constants, calls };
    generator.start(is_callee);
    generator.sequence(if is_callee { 1 } else { 3 });
    generator.end();
    generator.writer.function
}

struct Generator<'a> {
    writer: Writer<'a>,
    rng: Rng,
    pointers: [Value; 2],
    variables: Vec<Value>,
    constants: Vec<Value>,
    calls: bool,
}

impl Generator<'_> {
    /// What a register takes in memory.
    fn bytes(&self, class: ClassId) -> u32 {
        self.writer.access(class).bytes.max(self.writer.target[class].bits.at(self.writer.target.vscales[0]) / 8)
    }

    fn start(&mut self, is_callee: bool) {
        let word = self.writer.target.frame.word;
        if is_callee {
            self.variables.push(self.writer.load(word, at(Base::Incoming, 0), plain(Object::Private(9), 4)));
        }
        for &(class, most) in &self.writer.profile.classes {
            for _ in 0..self.rng.usize(1..=most) {
                let (address, memory) = self.place(class);
                self.variables.push(self.writer.load(class, address, memory));
            }
        }
        for slot in 0..self.rng.usize(..3) {
            // The large one puts others beyond the reach of an offset.
            let (bytes, align) = ([WINDOW.into(), 5000][self.rng.usize(..2)], [8, 16, 128][self.rng.usize(..3)]);
            let scalable = self.writer.target.banks.iter().any(|bank| bank.unit_bits.scalable) && self.rng.bool();
            // An operand may be loaded from any slot, so this one must not exist until it can be filled.
            let offsets = (0..WINDOW).step_by(self.bytes(word) as usize);
            let contents: Vec<(u32, Value)> = offsets.map(|offset| (offset, self.operand(word))).collect();
            self.writer.function.slots.push(Slot { bytes, align, scalable });
            for (offset, value) in contents {
                let memory = plain(Object::Private(slot as u32), self.bytes(word));
                self.writer.store(value, at(Base::Slot(SlotId::new(slot)), offset.into()), memory);
            }
        }
    }

    fn end(&mut self) {
        let mut offset = 0_u32;
        for value in self.variables.clone() {
            let bytes = self.bytes(self.writer.function.class_of(value));
            offset = offset.next_multiple_of(bytes);
            if self.rng.usize(..8) > 0 {
                let memory = plain(Object::Outside, bytes.min(BUFFER_ALIGNMENT));
                self.writer.store(value, at(Base::Register(self.pointers[0]), (offset + 2 * WINDOW).into()), memory);
            }
            offset += bytes;
        }
        let result = self.operand(self.writer.target.frame.word);
        self.writer.give_back(result);
    }

    fn sequence(&mut self, depth: u32) {
        for _ in 0..self.rng.usize(1..4) {
            (0..self.rng.usize(..24)).for_each(|_| self.statement());
            match self.rng.usize(..if depth == 0 { 1 } else { 8 }) {
                1 | 2 => self.choice(depth - 1),
                3 | 4 => self.repetition(depth - 1),
                5 => self.tangle(),
                _ => {}
            }
        }
    }

    fn coin(&mut self) -> [usize; 2] {
        let frame = &self.writer.target.frame;
        let word = self.operand(frame.word);
        let bit = self.writer.with_immediate(frame.and_immediate, word, 1 << self.rng.u32(..8));
        self.writer.branch(bit)
    }

    /// An `if`, whose arms may return. Only the variables that they change become parameters.
    fn choice(&mut self, depth: u32) {
        let before = self.variables.clone();
        let arms = self.coin().map(|arm| {
            self.writer.enter(arm);
            self.variables = before.clone();
            if self.rng.usize(..4) > 0 {
                self.sequence(depth);
            }
            (self.writer.block, self.variables.clone())
        });
        if self.rng.usize(..8) == 0 {
            self.end();
            self.writer.enter(arms[0].0);
            self.variables = arms[0].1.clone();
            return;
        }
        let changed: Vec<usize> = (0..before.len()).filter(|&index| arms[0].1[index] != arms[1].1[index]).collect();
        let join = self.writer.new_block(&Vec::from_iter(changed.iter().map(|&index| before[index])));
        for (block, variables) in arms {
            self.writer.enter(block);
            self.writer.jump(join, &Vec::from_iter(changed.iter().map(|&index| variables[index])));
        }
        changed.into_iter().zip(self.writer.enter(join)).for_each(|(index, value)| self.variables[index] = value);
    }

    /// A counted loop that carries some of the variables round, and reads the others as they were before it.
    fn repetition(&mut self, depth: u32) {
        let share = self.rng.usize(1..=4);
        let carried: Vec<usize> = (0..self.variables.len()).filter(|_| self.rng.usize(..4) < share).collect();
        let arguments =
            |variables: &[Value], count| Vec::from_iter(carried.iter().map(|&index| variables[index]).chain([count]));
        let first = arguments(&self.variables, self.writer.word(self.rng.u64(1..4)));
        self.writer.weight *= 8;
        let header = self.writer.new_block(&first);
        self.writer.jump(header, &first);
        let parameters = self.writer.enter(header);
        carried.iter().zip(&parameters).for_each(|(&index, &value)| self.variables[index] = value);
        self.sequence(depth);
        let count = self.writer.with_immediate(self.writer.target.frame.add_immediate, parameters[carried.len()], -1);
        let [again, done] = self.writer.branch(count);
        self.writer.weight /= 8;
        self.writer.function.blocks[done].weight = self.writer.weight;
        self.writer.enter(again);
        self.writer.jump(header, &arguments(&self.variables, count));
        self.writer.enter(done);
    }

    /// A cycle of two blocks, either of which may be entered first.
    fn tangle(&mut self) {
        let mut first = self.variables.clone();
        first.push(self.writer.word(3));
        let [a, b, exit] = [(); 3].map(|()| self.writer.new_block(&first));
        for (arm, to) in self.coin().into_iter().zip([a, b]) {
            self.writer.enter(arm);
            self.writer.jump(to, &first);
        }
        for (block, other) in [(a, b), (b, a)] {
            self.variables = self.writer.enter(block);
            let count = self.variables.pop().expect("the count is last");
            self.sequence(0);
            let count = self.writer.with_immediate(self.writer.target.frame.add_immediate, count, -1);
            let arguments = [&self.variables[..], &[count]].concat();
            for (arm, to) in self.writer.branch(count).into_iter().zip([other, exit]) {
                self.writer.enter(arm);
                self.writer.jump(to, &arguments);
            }
        }
        self.variables = self.writer.enter(exit);
        self.variables.pop();
    }

    fn statement(&mut self) {
        let classes = &self.writer.profile.classes;
        let class = classes[self.rng.usize(..classes.len())].0;
        let value = match self.rng.usize(..20) {
            0 | 1 => self.operand(class),
            2 | 3 => {
                let (value, (address, memory)) = (self.operand(class), self.place(class));
                return self.writer.store(value, address, memory);
            }
            4 => {
                let [a, b] = [(); 2].map(|()| self.variable(class));
                return self.variables.swap(a, b);
            }
            5 if self.calls => self.call(),
            _ => self.operation(),
        };
        let index = self.variable(self.writer.function.class_of(value));
        self.variables[index] = value;
    }

    fn variable(&mut self, class: ClassId) -> usize {
        let alike =
            (0..self.variables.len()).filter(|&index| self.writer.function.class_of(self.variables[index]) == class);
        self.rng.choice(alike.collect::<Vec<_>>()).expect("every class has a variable")
    }

    fn operand(&mut self, class: ClassId) -> Value {
        match self.rng.usize(..8) {
            0 => self.constant(class),
            1 => {
                let (address, memory) = self.place(class);
                self.writer.load(class, address, memory)
            }
            _ => {
                let index = self.variable(class);
                self.variables[index]
            }
        }
    }

    fn constant(&mut self, class: ClassId) -> Value {
        let known = self.constants.iter().copied().filter(|&value| self.writer.function.class_of(value) == class);
        if let Some(value) = self.rng.choice(known.collect::<Vec<_>>()).filter(|_| self.rng.bool()) {
            return value;
        }
        let pattern = match self.rng.usize(..4) {
            0 => vec![0],
            1 => vec![0xff],
            // A scalable constant is a splat.
            _ if self.writer.target[class].bits.scalable => (0..4).map(|_| self.rng.u8(..)).collect(),
            kind => (0..[4, 128][kind - 2]).map(|_| self.rng.u8(..)).collect(),
        };
        self.constants.push(self.writer.constant(class, pattern.into_iter().cycle()));
        self.constants[self.constants.len() - 1]
    }

    fn place(&mut self, class: ClassId) -> (Address, Memory) {
        let (bytes, needed) = (self.bytes(class), self.writer.access(class).align);
        let slots = &self.writer.function.slots;
        let slot =
            self.rng.choice(0..slots.len()).filter(|&slot| slots[slot].align >= needed.into() && self.rng.bool());
        let (base, object, most) = match slot {
            Some(slot) => (Base::Slot(SlotId::new(slot)), Object::Private(slot as u32), slots[slot].align as u32),
            None => {
                let object = if self.rng.bool() { Object::Outside } else { Object::Unknown };
                (Base::Register(self.pointers[self.rng.usize(..2)]), object, BUFFER_ALIGNMENT)
            }
        };
        let align = if self.rng.bool() { bytes.min(most) } else { needed };
        let offset = self.rng.u32(..=(WINDOW - bytes) / align) * align;
        (at(base, offset.into()), Memory { volatile: self.rng.usize(..16) == 0, ..plain(object, align) })
    }

    fn call(&mut self) -> Value {
        let word = self.writer.target.frame.word;
        let [third, fourth] = [(); 2].map(|()| self.operand(word));
        self.writer.store(fourth, at(Base::Outgoing, 0), plain(Object::Private(8), self.bytes(word)));
        let symbol = Symbol { name: "callee".into(), local: self.rng.bool() };
        let callee = if self.rng.bool() {
            Callee::Direct(symbol)
        } else {
            Callee::Indirect(self.writer.function.fresh(word, Some(Constant::Address(symbol))))
        };
        self.writer.call(callee, [self.pointers[0], self.pointers[1], third], 8)
    }

    fn operation(&mut self) -> Value {
        let target = self.writer.target;
        let id = *self.rng.choice(&self.writer.profile.operations).expect("there are operations");
        let span = target[id].output.map_or(1, |output| target[output.class].span);
        let input = |(index, &input): (usize, &Input)| match input {
            Input::Register { class, .. } if target[class].kind == ClassKind::State => {
                Operand::Register(self.state(span))
            }
            Input::Register { .. } if index == 1 && target[id].effect == Effect::Traps => {
                Operand::Register(self.writer.word(7))
            }
            Input::Register { class, .. } => Operand::Register(self.operand(class)),
            _ => Operand::Immediate(self.rng.u64(..) & low_bits(target.input_bits(input).min) as u64),
        };
        let inputs = target[id].inputs.iter().enumerate().map(input).collect();
        self.writer.run(id, inputs, None).expect("an operation has an output")
    }

    /// Flags, or a vector configuration for groups of `span`. It may have been set long before, and since been spoiled.
    fn state(&mut self, span: u8) -> Value {
        let target = self.writer.target;
        let by_register = format!("configure.m{span}");
        if target.instructions_named(&by_register).next().is_some() && self.rng.bool() {
            let word = self.variables[self.rng.usize(..2)];
            return self.writer.named(&by_register, &[word]);
        }
        let name = format!("vsetvli.i{}.m{span}", 8 << self.rng.u32(..4));
        let configure = target.instructions_named(&name).next();
        let is_setter = |id: InstructionId| configure.map_or(target[id].name == "cmp.i64", |configure| configure == id);
        let earlier =
            self.writer.function.blocks[self.writer.block].statements.iter().filter_map(|statement| match statement {
                Statement::Run { instruction, output, .. } if is_setter(*instruction) => *output,
                _ => None,
            });
        if let Some(state) = self.rng.choice(earlier.collect::<Vec<_>>()).filter(|_| self.rng.bool()) {
            return state;
        }
        let compared = [(); 2].map(|()| self.operand(target.frame.word));
        if configure.is_some() { self.writer.named(&name, &[]) } else { self.writer.named("cmp.i64", &compared) }
    }
}
