//! Addresses as a base and an offset, and the accesses of the machine.
//!
//! Two addresses share a base when their difference is proved constant. Bases of the [`heap`] may overlap in any way.
//! The others are the machine's own [`private`] memory, or the source's own objects.

pub mod heap;
mod indexed;
pub mod private;

use lanelaw_spec::term::{Bits, Node, Term};

use super::claims::Need;
use super::names::stripped;
use super::{Outcome, Walk};

/// The first sample of a pointer has its zone from this bit up. The first zones are the heap's spaces.
const ZONE_BIT: u32 = 24;
pub const SPACES: usize = 60;
pub const FRAME_ZONE: usize = SPACES;
pub const OBJECT_ZONE: usize = SPACES + 2;

/// No offset from a base is greater, so that none wraps round.
const FARTHEST: i64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Spot {
    pub base: usize,
    pub offset: i64,
}

#[derive(Clone, Copy)]
pub struct Base {
    pub address: Term,
    pub kind: Kind,
    /// The address is known to be the second number, modulo the first.
    pub alignment: (u64, u64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// In this space. No byte that is written is in two.
    Heap(usize),
    /// In the stack, at least and at most this far from the caller's stack pointer.
    Frame(i64, i64),
    /// Constants, or memory that a caller provides for a value, with the bytes that may be read and written.
    Region { readable: i64, writable: i64 },
    /// An `alloca` or a `byval` copy of the source, which the machine knows nothing of.
    Object,
}

impl Spot {
    pub fn plus(self, bytes: i64) -> Spot {
        Spot { offset: self.offset.wrapping_add(bytes), ..self }
    }

    pub fn span(self, bytes: u64) -> impl Iterator<Item = Spot> {
        (0..bytes as i64).map(move |index| self.plus(index))
    }
}

impl Walk<'_> {
    /// An unknown address that is a multiple of `align`. The samples take each small multiple in turn.
    pub fn pointer(&self, zone: usize, align: u64) -> Term {
        let (bits, low) = (self.target().pointer_bits, align.clamp(1, 1 << 16).ilog2());
        let high = self.names().sampled(bits - low, |samples| {
            let mut random = fastrand::Rng::with_seed(self.serial());
            *samples = std::array::from_fn(|index| random.u128(..) << 5 | index as u128);
            samples[0] = (zone as u128) << ZONE_BIT >> low;
        });
        if low == 0 { high } else { high.concat(Term::constant(low, 0)) }
    }

    pub fn zone(&self, address: Term) -> usize {
        let first = self.samples(address)[0] as u32;
        if self.is_replay() && address.value().is_some() {
            0
        } else {
            (first.wrapping_add(1 << 23) >> ZONE_BIT) as usize
        }
    }

    pub fn add_base(&mut self, address: Term, kind: Kind) -> Spot {
        let low = (1..=12).map_while(|bits| Some((1 << bits, address.trunc(bits).value()? as u64))).last();
        self.bases.push(Base { address, kind, alignment: low.unwrap_or((1, 0)) });
        let spot = Spot { base: self.bases.len() - 1, offset: 0 };
        self.located.insert(address, spot);
        spot
    }

    pub fn address_of(&self, spot: Spot) -> Term {
        self.bases[spot.base].address + spot.offset as u128
    }

    /// An address in a base that is already known.
    pub fn find(&mut self, address: Term) -> Option<Spot> {
        let (term, offset) = stripped(address);
        let near = |spot: &Spot| term.value().is_some() || spot.offset.unsigned_abs() <= FARTHEST as u64;
        if let Some(spot) = self.located.get(&term) {
            return Some(spot.plus(offset)).filter(near);
        }
        let own = self.samples(term);
        let spot = self.bases.iter().enumerate().rev().find_map(|(base, &Base { address, .. })| {
            let other = self.samples(address);
            let distance = |index: usize| term.like(own[index].wrapping_sub(other[index]));
            (1..own.len()).all(|index| distance(index) == distance(0)).then_some(())?;
            let is_same = self.holds(term.equals(address + distance(0)), Need::Guess);
            is_same.then_some(Spot { base, offset: distance(0).signed_value()? as i64 })
        })?;
        self.located.insert(term, spot);
        Some(spot.plus(offset)).filter(near)
    }

    /// An address, in a new base of the heap's `space` if need be.
    pub fn locate(&mut self, address: Term, space: Option<usize>) -> Outcome<Spot> {
        if let Some(spot) = self.find(address) {
            return Ok(spot);
        }
        let ((term, offset), zone) = (stripped(address), self.zone(address));
        let kind = match zone {
            _ if term.value().is_none() && offset.unsigned_abs() > FARTHEST as u64 => None,
            FRAME_ZONE => self.realigned(term),
            OBJECT_ZONE => None,
            _ => Some(Kind::Heap(space.unwrap_or(if zone <= self.world.task.origins.spaces { zone } else { 0 }))),
        };
        let kind = kind.ok_or_else(|| self.doubt("where in the frame this address points"))?;
        Ok(self.add_base(term, kind).plus(offset))
    }

    /// The condition and the two addresses, if the machine chose between one in its frame and another.
    pub fn choice(&self, address: Term) -> Option<[Term; 3]> {
        let (term, offset) = stripped(address);
        let definition = self.world.names.borrow().definition(term)?;
        let Node::Select(condition, a, b) = definition.term.node() else { return None };
        let is_spare = [a, b].iter().any(|&arm| self.zone(arm) == FRAME_ZONE);
        is_spare.then(|| [condition, a + offset as u128, b + offset as u128])
    }

    /// A load of the machine's, which happens if `guard` holds.
    pub fn load(&mut self, guard: Term, address: Term, bytes: u32) -> Outcome<Bits> {
        if let Some([condition, a, b]) = self.choice(address) {
            let (a, b) = (self.load(guard & condition, a, bytes)?, self.load(guard & !condition, b, bytes)?);
            return Ok(a.lanes(8).into_iter().zip(b.lanes(8)).map(|(a, b)| condition.select(a, b)).collect());
        }
        if let Some(loaded) = self.load_indexed(guard, address, bytes)? {
            return Ok(loaded);
        }
        let spot = self.locate(address, None)?;
        for spot in spot.span(bytes.into()) {
            self.will_read(guard, spot);
        }
        let read = spot.span(bytes.into()).map(|spot| self.peek(spot)).collect::<Outcome<Bits>>()?;
        Ok((0..8 * bytes).step_by(64).map(|low| read.slice(low, (8 * bytes - low).min(64)).term()).collect())
    }

    /// The machine reads a byte, which must not fault.
    pub fn will_read(&mut self, guard: Term, spot: Spot) {
        self.watch(spot, false);
        match self.bases[spot.base].kind {
            Kind::Heap(_) => self.heap.reads.push((spot, guard, self.position)),
            _ if self.may_touch(spot, false) => {}
            _ => self.owe(!guard, "it reads memory that is not its own"),
        }
    }

    /// The byte that the machine would read.
    pub fn peek(&mut self, spot: Spot) -> Outcome<Term> {
        match self.bases[spot.base].kind {
            Kind::Heap(space) => self.machine_byte(space, spot),
            _ => Ok(self.private_byte(spot)),
        }
    }

    pub fn store(&mut self, guard: Term, address: Term, bits: &Bits) -> Outcome<()> {
        if let Some([condition, a, b]) = self.choice(address) {
            return self.store(guard & condition, a, bits).and_then(|()| self.store(guard & !condition, b, bits));
        }
        let (spot, bytes) = (self.locate(address, None)?, bits.lanes(8));
        spot.span(bytes.len() as u64).zip(bytes).try_for_each(|(spot, byte)| self.poke(guard, spot, byte))
    }

    pub fn poke(&mut self, guard: Term, spot: Spot, byte: Term) -> Outcome<()> {
        self.watch(spot, true);
        match self.bases[spot.base].kind {
            Kind::Heap(space) => return self.machine_store(space, guard, spot, byte),
            _ if self.may_touch(spot, true) => self.private_store(guard, spot, byte),
            _ => self.owe(!guard, "it writes memory that is not its own"),
        }
        Ok(())
    }

    /// Whether an address is a multiple of `align`, by what is known of its base if that settles it.
    pub fn is_aligned(&self, spot: Spot, align: u64) -> Term {
        match self.bases[spot.base].alignment {
            (modulus, rest) if modulus >= align => rest.wrapping_add_signed(spot.offset).is_multiple_of(align).into(),
            _ => (self.address_of(spot) & u128::from(align - 1)).is(0),
        }
    }

    /// Notes that the source's behaviour is undefined unless an address is so aligned.
    pub fn assume_aligned(&mut self, guard: Term, spot: Spot, align: u64) -> Outcome<()> {
        let (is_aligned, known) = (self.is_aligned(spot, align), &mut self.bases[spot.base].alignment);
        if guard != Term::TRUE || known.0 >= align || is_aligned.value().is_some() {
            return self.assume(guard.implies(is_aligned));
        }
        *known = (align, spot.offset.wrapping_neg() as u64 % align);
        Ok(())
    }
}
