//! Registers and memory, as an instruction's meaning sees them.

use std::ops::Range;

use lanelaw_spec::term::{Bits, Term};

use super::Fault;
use super::memory::Memory;
use crate::instruction::Machine;
use crate::register::{BankId, ClassId, Register};
use crate::target::Target;

const STACK_BYTES: u64 = 1 << 20;
const STACK_ALIGNMENT: u64 = 1 << 12;

pub(super) struct State<'a> {
    target: &'a Target,
    vscale: u32,
    /// The bytes of each bank's units, end to end.
    banks: Vec<Vec<u8>>,
    pub memory: Memory,
    pub stack: Range<u64>,
    junk: u64,
    /// Whether the target's configuration has been set since the last call or return.
    pub is_configured: bool,
    /// What the current instruction has done besides giving its output.
    pub fault: Option<Fault>,
    pub trapped: bool,
    pub branched: bool,
}

impl<'a> State<'a> {
    pub fn new(target: &'a Target, vscale: u32) -> State<'a> {
        let mut memory = Memory::default();
        let bottom = memory.add(vec![0xa5; STACK_BYTES as usize], STACK_ALIGNMENT, true);
        let mut state = State {
            target,
            vscale,
            banks: Vec::new(),
            memory,
            stack: bottom..bottom + STACK_BYTES,
            junk: 0x9e37_79b9_7f4a_7c15,
            is_configured: false,
            fault: None,
            trapped: false,
            branched: false,
        };
        for (index, bank) in target.banks.iter().enumerate() {
            let bytes = usize::from(bank.units) * state.unit_bytes(BankId::new(index));
            let contents = (0..bytes).map(|_| state.junk() as u8).collect();
            state.banks.push(contents);
        }
        state.set_word(target.frame.stack.pointer, state.stack.end);
        state
    }

    /// Marsaglia's xorshift, so that every run sees the same junk.
    pub fn junk(&mut self) -> u64 {
        self.junk ^= self.junk << 13;
        self.junk ^= self.junk >> 7;
        self.junk ^= self.junk << 17;
        self.junk
    }

    pub fn all_units(&self) -> Vec<Register> {
        let banks = self.target.banks.iter().enumerate();
        banks
            .flat_map(|(index, bank)| (0..bank.units).map(move |unit| Register { bank: BankId::new(index), unit }))
            .collect()
    }

    fn unit_bytes(&self, bank: BankId) -> usize {
        self.target.banks[bank.index()].unit_bits.at(self.vscale).div_ceil(8) as usize
    }

    fn range(&self, register: Register, span: u8) -> Range<usize> {
        let bytes = self.unit_bytes(register.bank);
        usize::from(register.unit) * bytes..usize::from(register.unit + span) * bytes
    }

    pub fn unit(&self, register: Register) -> &[u8] {
        &self.banks[register.bank.index()][self.range(register, 1)]
    }

    pub fn read(&self, register: Register, class: ClassId) -> &[u8] {
        let units = &self.banks[register.bank.index()][self.range(register, self.target[class].span)];
        &units[..self.target[class].bits.at(self.vscale).div_ceil(8) as usize]
    }

    /// Whatever `bytes` leave of the units becomes junk.
    pub fn write(&mut self, register: Register, span: u8, bytes: &[u8]) {
        for (index, place) in self.range(register, span).enumerate() {
            self.banks[register.bank.index()][place] = bytes.get(index).copied().unwrap_or_else(|| self.junk() as u8);
        }
    }

    pub fn word_bytes(&self) -> usize {
        self.target.pointer_bits as usize / 8
    }

    pub fn word(&self, register: Register) -> u64 {
        little_endian(self.unit(register))
    }

    pub fn set_word(&mut self, register: Register, word: u64) {
        self.write(register, 1, &word.to_le_bytes());
    }

    /// A signal handler may overwrite what lies below the stack pointer and its red zone.
    fn above_stack_pointer(&self, address: u64, bytes: usize) -> Result<(), Fault> {
        let stack = self.target.frame.stack;
        let is_below = (self.stack.start..self.word(stack.pointer).saturating_sub(stack.red_zone)).contains(&address);
        if is_below { Err(Fault::Stray { address, bytes: bytes as u64 }) } else { Ok(()) }
    }

    pub fn fetch(&self, address: u64, bytes: usize) -> Result<&[u8], Fault> {
        self.above_stack_pointer(address, bytes).and_then(|()| self.memory.read(address, bytes))
    }

    pub fn push(&mut self, word: u64) -> Result<(), Fault> {
        let (pointer, bytes) = (self.target.frame.stack.pointer, self.word_bytes());
        self.set_word(pointer, self.word(pointer).wrapping_sub(bytes as u64));
        self.memory.write(self.word(pointer), &word.to_le_bytes()[..bytes])
    }

    pub fn pop(&mut self) -> Result<u64, Fault> {
        let (pointer, bytes) = (self.target.frame.stack.pointer, self.word_bytes());
        let word = little_endian(self.memory.read(self.word(pointer), bytes)?);
        self.set_word(pointer, self.word(pointer) + bytes as u64);
        Ok(word)
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

const CONCRETE: &str = "a meaning gives constants when it is given constants";

pub(super) fn concrete(bits: &Bits) -> Vec<u8> {
    bits.to_bytes().expect(CONCRETE)
}

impl Machine for State<'_> {
    fn load(&mut self, address: Term, bytes: u32) -> Bits {
        self.fetch(address.value().expect(CONCRETE) as u64, bytes as usize).map(Bits::from_bytes).unwrap_or_else(
            |fault| {
                self.fault.get_or_insert(fault);
                Bits::zeros(8 * bytes)
            },
        )
    }

    /// The bytes that belong to nothing are junk.
    fn load_block(&mut self, address: Term, bytes: u32) -> Bits {
        let block = self.block_of(address, bytes);
        let start = block.value().expect(CONCRETE) as u64;
        let found = Vec::from_iter((0..bytes.into()).map(|offset| Some(self.fetch(start + offset, 1).ok()?[0])));
        if found.iter().all(Option::is_none) {
            return self.load(block, bytes);
        }
        Bits::from_bytes(&Vec::from_iter(found.into_iter().map(|byte| byte.unwrap_or_else(|| self.junk() as u8))))
    }

    fn store(&mut self, address: Term, bits: &Bits) {
        let (address, bytes) = (address.value().expect(CONCRETE) as u64, concrete(bits));
        if let Err(fault) =
            self.above_stack_pointer(address, bytes.len()).and_then(|()| self.memory.write(address, &bytes))
        {
            self.fault.get_or_insert(fault);
        }
    }

    fn unspecified(&mut self, width: u32) -> Term {
        Term::constant(width, u128::from(self.junk()) << 64 | u128::from(self.junk()))
    }

    fn trap_if(&mut self, condition: Term) {
        self.trapped |= condition == Term::TRUE;
    }

    fn branch_if(&mut self, condition: Term) {
        self.branched |= condition == Term::TRUE;
    }

    fn vscale(&self) -> u32 {
        self.vscale
    }
}
