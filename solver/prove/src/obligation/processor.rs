//! The machine that a rule's instructions run on. It lets them do anything, and keeps the conditions under which they did.

use lanelaw_model::instruction::Machine;
use lanelaw_spec::term::{Bits, Term};

use crate::sheet::Sheet;

pub(super) struct Processor<'a> {
    pub sheet: &'a mut Sheet,
    pub vscale: u32,
    /// The address of the value that the rule loads or stores.
    pub base: Term,
    /// The value's bytes. Nothing is known of any others.
    pub memory: Vec<Term>,
    pub accesses: Vec<Access>,
    pub trap: Term,
    pub branches: Vec<Term>,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub writes: bool,
    /// From the value's address.
    pub offset: Term,
    pub bytes: u32,
    /// Whether it touches only the value's bytes.
    pub within: Term,
}

impl Processor<'_> {
    /// Notes an access, and gives each offset within the value that it may have, with the condition that it does.
    fn access(&mut self, writes: bool, address: Term, bytes: u32) -> Vec<(usize, Term)> {
        let offset = address - self.base;
        let starts = 0..(self.memory.len() + 1).saturating_sub(bytes as usize);
        let places: Vec<(usize, Term)> =
            starts.map(|start| (start, offset.is(start as u128))).filter(|&(_, here)| here != Term::FALSE).collect();
        let within = Term::from(bytes == 0) | Term::any(places.iter().map(|&(_, here)| here));
        self.accesses.push(Access { writes, offset, bytes, within });
        places
    }
}

impl Machine for Processor<'_> {
    fn load(&mut self, address: Term, bytes: u32) -> Bits {
        let places = self.access(false, address, bytes);
        let byte = |index: usize| {
            let elsewhere = self.sheet.unknown(8);
            places.iter().fold(elsewhere, |other, &(start, here)| here.select(self.memory[start + index], other))
        };
        (0..bytes as usize).map(byte).collect()
    }

    fn store(&mut self, address: Term, bits: &Bits) {
        let bytes = bits.lanes(8);
        for (start, here) in self.access(true, address, bytes.len() as u32) {
            for (old, &new) in self.memory[start..].iter_mut().zip(&bytes) {
                *old = here.select(new, *old);
            }
        }
    }

    fn unspecified(&mut self, width: u32) -> Term {
        self.sheet.unknown(width)
    }

    fn trap_if(&mut self, condition: Term) {
        self.trap = self.trap | condition;
    }

    fn branch_if(&mut self, condition: Term) {
        self.branches.push(condition);
    }

    fn vscale(&self) -> u32 {
        self.vscale
    }
}
