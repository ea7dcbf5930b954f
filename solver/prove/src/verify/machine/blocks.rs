//! Accesses that round their address down to a block, and the rotations that make up for it.
//!
//! These run once for each place in a block that their base may have. What comes out the same in every case is known.
//! Which cases there are depends on alignments that only the source states, so the machine supposes one for each
//! access, and starts again if the source then gives another.

use std::collections::BTreeMap;
use std::rc::Rc;

use lanelaw_model::instruction::{Effect, Input, Instruction, Machine};
use lanelaw_spec::term::{Bits, Term};

use super::instruction::Effects;
use crate::verify::memory::{Kind, Spot};
use crate::verify::{Halt, Outcome, Walk};

/// A set of cases has a bit for each.
const BLOCK: u32 = u128::BITS;

/// What a register holds for each remainder of a base, where that can occur.
pub struct Cases {
    base: usize,
    values: Vec<Option<Bits>>,
    /// Whether it comes from memory. Only rotations and stores look into such cases.
    is_loaded: bool,
}

/// The statement whose address is supposed to have this remainder, by this modulus.
#[derive(Clone, Copy)]
pub struct Supposition {
    statement: usize,
    spot: Spot,
    alignment: (u64, u64),
}

/// For each byte, the cases that store it and what they store; and the cases that cannot occur.
pub struct BlockStore(BTreeMap<Spot, (u128, Term)>, u128);

/// The machine in one case. Addresses are offsets in the base, made to have the case's remainder.
#[derive(Default)]
struct Case<'m> {
    memory: Option<(&'m Bits, u128)>,
    stores: Vec<(Term, Term, Term)>,
    is_refused: bool,
}

impl Machine for Case<'_> {
    fn load(&mut self, address: Term, bytes: u32) -> Bits {
        let found = self
            .memory
            .zip(address.value())
            .map(|((memory, first), at)| memory.slice(8 * (at - first) as u32, 8 * bytes));
        self.is_refused |= found.is_none();
        found.unwrap_or_else(|| Bits::zeros(8 * bytes))
    }

    fn store(&mut self, address: Term, bits: &Bits) {
        self.store_if(Term::TRUE, address, bits);
    }

    fn store_if(&mut self, enabled: Term, address: Term, bits: &Bits) {
        self.stores.extend((0..).zip(bits.lanes(8)).map(|(offset, byte)| (enabled, address + offset, byte)));
    }

    fn unspecified(&mut self, width: u32) -> Term {
        Term::variable(width)
    }

    fn trap_if(&mut self, condition: Term) {
        self.is_refused |= condition != Term::FALSE;
    }

    fn branch_if(&mut self, _: Term) {
        self.is_refused = true;
    }

    fn vscale(&self) -> u32 {
        1
    }
}

impl Walk<'_> {
    /// The output and its cases, if this instruction is one to run by cases.
    pub fn by_cases(
        &mut self,
        statement: usize,
        instruction: &Instruction,
        inputs: &[Bits],
        cases: &[Option<Rc<Cases>>],
        effects: &mut Effects,
    ) -> Outcome<Option<(Bits, Option<Rc<Cases>>)>> {
        let addressed =
            instruction.inputs.iter().position(|&input| input == Input::Address).filter(|_| instruction.rounds_down);
        let turned = instruction.turns_by.filter(|&input| inputs[input].term().resize(BLOCK.ilog2()).value().is_none());
        let is_copy = instruction.output.is_some_and(|it| {
            self.target().frame.moves(it.class).copy.is_some_and(|id| std::ptr::eq(&self.target()[id], instruction))
        });
        let carried = cases
            .iter()
            .flatten()
            .find(|cases| !cases.is_loaded || is_copy)
            .filter(|_| instruction.effect == Effect::None);
        let spot = match (addressed.or(turned), carried) {
            (Some(input), _) => self.locate(inputs[input].term(), None)?,
            (None, Some(cases)) => Spot { base: cases.base, offset: 0 },
            (None, None) => return Ok(None),
        };
        let cases = Vec::from_iter(cases.iter().map(|cases| cases.as_ref().filter(|cases| cases.base == spot.base)));
        let (modulus, rest) = if addressed.is_some() { self.suppose(statement, spot) } else { (1, 0) };
        let memory = match instruction.effect {
            Effect::Loads(_) => Some(self.around(spot, (modulus, rest))?),
            _ => None,
        };

        let (mut values, mut stored, mut impossible) = (Vec::new(), BTreeMap::<Spot, (u128, Term)>::new(), 0);
        for case in 0..BLOCK {
            let skew = u64::from(case).wrapping_add_signed(spot.offset) % u64::from(BLOCK);
            let input = |(plain, cases): (&Bits, &Option<&Rc<Cases>>)| {
                cases.map_or(Some(plain.clone()), |it| it.values[case as usize].clone())
            };
            let own =
                (skew % modulus == rest).then(|| inputs.iter().zip(&cases).map(input).collect::<Option<Vec<Bits>>>());
            let Some(mut own) = own.flatten() else {
                impossible |= 1 << case;
                values.push(None);
                continue;
            };
            let here = u128::from(u64::from(BLOCK) + skew);
            if let Some(input) = addressed {
                own[input] = own[input].term().like(here).into();
            } else if let Some(input) = turned {
                let above = own[input].slice(BLOCK.ilog2(), own[input].width() - BLOCK.ilog2());
                own[input] = Bits::from(Term::constant(BLOCK.ilog2(), here)).then(above);
            }
            let mut machine =
                Case { memory: memory.as_ref().map(|(bytes, before)| (bytes, here - before)), ..Case::default() };
            values.push(Some((instruction.meaning)(&mut machine, &own)));
            for (enabled, address, byte) in machine.stores.into_iter().filter(|store| store.0 != Term::FALSE) {
                let at = spot.plus(address.value().unwrap_or_default() as i64 - here as i64);
                let (stores, known) = stored.entry(at).or_insert((0, byte));
                machine.is_refused |= enabled != Term::TRUE || *known != byte;
                *stores |= 1 << case;
            }
            if machine.is_refused {
                return Err(self.doubt("which bytes this accesses"));
            }
        }
        effects.block_stores.extend((!stored.is_empty()).then_some(BlockStore(stored, impossible)));
        let Some(output) = instruction.output else { return Ok(Some((Bits::default(), None))) };
        let is_loaded = memory.is_some() || cases.iter().flatten().any(|cases| cases.is_loaded);
        let plain = self.common(&values, self.target()[output.class].bits.min);
        Ok(Some((plain, Some(Rc::new(Cases { base: spot.base, values, is_loaded })))))
    }

    /// The bytes on which all cases agree, and unknowns for the others.
    fn common(&mut self, values: &[Option<Bits>], width: u32) -> Bits {
        let cases = Vec::from_iter(values.iter().flatten());
        if let [only] = cases[..] {
            return only.clone();
        }
        let cases = Vec::from_iter(cases.iter().map(|bits| bits.lanes(8)));
        let byte = |index: usize| {
            let bytes = Vec::from_iter(cases.iter().map(|case| case[index]));
            let same = bytes.first().copied().filter(|&first| bytes.iter().all(|&byte| byte == first));
            same.or_else(|| self.one_of_rereads(&bytes)).unwrap_or_else(|| Term::variable(8))
        };
        (0..width as usize / 8).map(byte).collect()
    }

    /// What is known of an address, modulo a block at most.
    fn known_alignment(&self, spot: Spot) -> (u64, u64) {
        let (modulus, rest) = self.bases[spot.base].alignment;
        let modulus = modulus.min(BLOCK.into());
        (modulus, rest.wrapping_add_signed(spot.offset) % modulus)
    }

    fn suppose(&mut self, statement: usize, spot: Spot) -> (u64, u64) {
        let known = self.known_alignment(spot);
        if known.0 == BLOCK.into() || !matches!(self.bases[spot.base].kind, Kind::Heap(_)) {
            return known;
        }
        let alignment = self.world.task.alignments.borrow().get(&statement).copied().unwrap_or((BLOCK.into(), 0));
        self.suppositions.push(Supposition { statement, spot, alignment });
        alignment
    }

    /// Holds the suppositions to what the source has said since.
    pub fn settle_suppositions(&mut self) -> Outcome<()> {
        let (mut is_changed, mut is_open) = (false, false);
        for Supposition { statement, spot, alignment: (modulus, rest) } in std::mem::take(&mut self.suppositions) {
            let known = self.known_alignment(spot);
            if known.0 < modulus || known.1 % modulus != rest {
                let mut alignments = self.world.task.alignments.borrow_mut();
                let learns = self.is_readable(spot) && (known.0 < modulus || !alignments.contains_key(&statement));
                alignments.extend(learns.then_some((statement, known)));
                (is_changed, is_open) = (is_changed || learns, true);
            }
        }
        match (is_changed, is_open) {
            (true, _) => Err(Halt::Again),
            (_, true) => self.require(Term::FALSE, || "it accesses a block that the source does not".into()),
            _ => Ok(()),
        }
    }

    /// The bytes that the block of an address may have, and how many of them come before it.
    fn around(&mut self, spot: Spot, (modulus, rest): (u64, u64)) -> Outcome<(Bits, u128)> {
        let before = u64::from(BLOCK) - modulus + rest;
        // A block lies within a page, so it can be read if any byte of it can.
        self.will_read(Term::TRUE, spot);
        let bytes = spot.plus(-(before as i64)).span(before + u64::from(BLOCK) - rest).map(|spot| self.peek(spot));
        let bytes = bytes.collect::<Outcome<Bits>>()?;
        let words = (0..bytes.width()).step_by(64).map(|low| bytes.slice(low, (bytes.width() - low).min(64)).term());
        Ok((words.collect(), before.into()))
    }

    /// A byte is stored once it is in every case.
    pub fn store_block(&mut self, BlockStore(bytes, impossible): BlockStore) -> Outcome<()> {
        for (spot, (cases, byte)) in bytes {
            let (earlier, known) = self.heap.partial.remove(&spot).unwrap_or((impossible, byte));
            if known != byte {
                return Err(self.doubt("which bytes this stores"));
            } else if earlier | cases == u128::MAX {
                self.poke(Term::TRUE, spot, byte)?;
            } else if self.peek(spot)? != byte {
                self.begin_store(spot, earlier | cases, byte);
            }
        }
        Ok(())
    }
}
