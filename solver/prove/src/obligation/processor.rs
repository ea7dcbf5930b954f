//! The machine that a rule's instructions run on. It lets them do anything, and keeps the conditions under which they did.

use lanelaw_model::instruction::Machine;
use lanelaw_model::target::Target;
use lanelaw_spec::term::{Bits, Term};

use crate::sheet::Sheet;

pub(super) struct Processor<'a> {
    pub sheet: &'a mut Sheet,
    pub vscale: u32,
    /// The address of the value that the rule loads or stores.
    pub base: Term,
    /// The value's bytes. Nothing is known of any others.
    pub memory: Vec<Term>,
    /// For each of those bytes that a mask guards, whether it may be touched.
    pub enabled: Vec<Term>,
    /// The size of the blocks that instructions round addresses down to, and how far into one `base` is.
    pub skew: Option<(u32, u32)>,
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
    /// Whether it touches only those of the value's bytes that it may, or reads only blocks that have some.
    pub within: Term,
}

impl<'a> Processor<'a> {
    /// For an instruction that neither scales nor has an effect.
    pub fn without_memory(sheet: &'a mut Sheet, target: &Target) -> Processor<'a> {
        let (base, (memory, enabled, accesses, branches)) =
            (Term::constant(target.pointer_bits, 0), Default::default());
        Processor {
            sheet,
            vscale: target.vscales[0],
            base,
            memory,
            enabled,
            skew: None,
            accesses,
            trap: Term::FALSE,
            branches,
        }
    }

    /// Notes an access that `happens`, and gives each offset at which it may meet the value, with the condition that it does.
    fn access(&mut self, happens: Term, writes: bool, address: Term, bytes: u32) -> Vec<(i64, Term)> {
        let (offset, size) = (address - self.base, self.memory.len() as i64);
        let (block, skew) = self.skew.filter(|_| !writes).map_or((1, 0), |(block, skew)| (block.into(), skew.into()));
        let starts = -skew..=(skew + size + block - 1) / block * block - skew - i64::from(bytes);
        let places: Vec<(i64, Term)> = match offset.signed_value() {
            Some(start) => Vec::from_iter(starts.contains(&(start as i64)).then_some((start as i64, Term::TRUE))),
            None => starts.map(|start| (start, offset.equals(offset.like(start as u128)))).collect(),
        };
        let is_enabled = |start: i64| Term::all(self.enabled.iter().skip(start as usize).take(bytes as usize).copied());
        let within =
            Term::from(bytes == 0) | !happens | Term::any(places.iter().map(|&(start, here)| here & is_enabled(start)));
        self.accesses.push(Access { writes, offset, bytes, within });
        places
    }
}

impl Machine for Processor<'_> {
    fn load(&mut self, address: Term, bytes: u32) -> Bits {
        self.load_if(Term::TRUE, address, bytes)
    }

    fn load_if(&mut self, enabled: Term, address: Term, bytes: u32) -> Bits {
        if enabled == Term::FALSE {
            return Bits::zeros(8 * bytes);
        }
        let places = self.access(enabled, false, address, bytes);
        let byte = |index: usize| {
            let elsewhere = self.sheet.unknown(8);
            let at = |start: i64| self.memory.get(usize::try_from(start + index as i64).ok()?).copied();
            places.iter().fold(elsewhere, |other, &(start, here)| here.select(at(start).unwrap_or(elsewhere), other))
        };
        (0..bytes as usize).map(byte).map(|byte| enabled.select(byte, byte.like(0))).collect()
    }

    fn store(&mut self, address: Term, bits: &Bits) {
        self.store_if(Term::TRUE, address, bits)
    }

    fn store_if(&mut self, enabled: Term, address: Term, bits: &Bits) {
        if enabled == Term::FALSE {
            return;
        }
        let bytes = bits.lanes(8);
        for (start, here) in self.access(enabled, true, address, bytes.len() as u32) {
            for (old, &new) in self.memory[start as usize..].iter_mut().zip(&bytes) {
                *old = (enabled & here).select(new, *old);
            }
        }
    }

    fn block_of(&mut self, address: Term, bytes: u32) -> Term {
        match (self.skew, (address - self.base).value()) {
            (Some((block, skew)), Some(offset)) if block == bytes => {
                self.base + offset.wrapping_sub((offset + u128::from(skew)) % u128::from(block))
            }
            _ => address & !address.like(u128::from(bytes) - 1),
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
