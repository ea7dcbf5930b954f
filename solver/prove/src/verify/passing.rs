//! Values at the places that a calling convention gives them.

use lanelaw_model::register::Register;
use lanelaw_spec::abi::{Location, Passing, Piece, Place};
use lanelaw_spec::ir::{Extension, Parameter};
use lanelaw_spec::term::{Bits, Term};
use lanelaw_spec::types::Type;

use super::claims::Need;
use super::memory::{Kind, Spot};
use super::source::{Lane, Value, unpack};
use super::{Outcome, Walk};

/// A copy that is passed by address may be read as a whole register of this size.
const COPY_BYTES: u64 = 16;

/// What the memory for a result is aligned to. No frame aligns a scalable value further than the stack.
pub fn result_alignment(ty: &Type) -> u64 {
    ty.alignment().min(if ty.is_scalable() { COPY_BYTES } else { u64::MAX })
}

fn extended(value: Term, (extension, bits): (Extension, u32)) -> Term {
    match extension {
        Extension::Zero => value.zext(bits),
        Extension::Sign => value.sext(bits),
        Extension::Ones => Term::constant(bits - value.width(), u128::MAX).concat(value),
    }
}

impl Walk<'_> {
    pub fn register(&self, name: &str) -> Outcome<Register> {
        self.target()
            .register_named(name)
            .map(|found| found.0)
            .ok_or_else(|| self.unsupported(&format!("a value in {name}")))
    }

    /// `stack` is the stack pointer just before the call.
    pub fn fetch(&mut self, place: &Place, bits: u32, stack: Spot) -> Outcome<Bits> {
        Ok(match place {
            Place::Register(name) => self.bits_from(self.register(name)?, bits),
            Place::Stack(offset) => self.private_bits(stack.plus(*offset as i64), bits.div_ceil(8).into()).resize(bits),
        })
    }

    pub fn private_bits(&mut self, first: Spot, bytes: u64) -> Bits {
        first.span(bytes).map(|spot| self.private_byte(spot)).collect()
    }

    pub fn put(&mut self, place: &Place, bits: &Bits, stack: Spot) -> Outcome<()> {
        match place {
            Place::Register(name) => self.set_bits(self.register(name)?, bits),
            Place::Stack(offset) => {
                let spots = stack.plus(*offset as i64).span((bits.width() / 8).into());
                spots.zip(bits.lanes(8)).for_each(|(spot, byte)| self.private_store(Term::TRUE, spot, byte));
            }
        }
        Ok(())
    }

    /// The register of a piece, if it is a short float that has ones above it, and how many bits lie below those.
    fn boxed(&self, piece: &Piece) -> Option<(Register, u32)> {
        let (Place::Register(name), class) = (&piece.place, &self.target()[self.target().frame.boxed?]) else {
            return None;
        };
        let register = self.register(name).ok().filter(|register| register.bank == class.bank)?;
        (8 * piece.bytes <= class.bits.min.into()).then_some((register, class.bits.min))
    }

    /// The pieces of a value, with their offsets and sizes at this `vscale`.
    fn pieces(&self, ty: &Type, passing: &Passing) -> Vec<Piece> {
        let (times, size) = (self.scale().of(ty), self.scale().store_size(ty));
        let scaled = |piece: &Piece| {
            let offset = (piece.offset * times).min(size);
            Piece { offset, bytes: (piece.bytes * times).min(size - offset), ..piece.clone() }
        };
        match &passing.location {
            Location::Nowhere => Vec::new(),
            Location::Pieces(pieces) => pieces.iter().map(scaled).filter(|piece| piece.bytes > 0).collect(),
            Location::Indirect(place) => {
                vec![Piece {
                    place: place.clone(),
                    offset: 0,
                    bytes: size,
                    registers: 1,
                    is_referenced: true,
                    extension: None,
                }]
            }
        }
    }

    /// Makes the machine's state one in which the other side has put some value, and gives that value.
    pub fn receive(&mut self, parameter: &Parameter, passing: &Passing, stack: Spot) -> Outcome<Value> {
        let ty = passing.carried(&parameter.ty);
        let mut image: Vec<Option<Term>> = vec![None; self.scale().store_size(&ty) as usize];
        for piece in self.pieces(&ty, passing) {
            let (width, own) = (8 * piece.bytes as u32, &mut image[piece.offset as usize..][..piece.bytes as usize]);
            let mut bits = if piece.is_referenced {
                let copy =
                    self.region(piece.bytes.next_multiple_of(COPY_BYTES), piece.bytes, ty.alignment().min(COPY_BYTES));
                self.put(&piece.place, &self.address_of(copy).into(), stack)?;
                self.private_bits(copy, piece.bytes)
            } else if let Some(copied) = own.iter().copied().collect::<Option<Bits>>() {
                self.put(&piece.place, &copied, stack)?;
                copied
            } else {
                self.fetch(&piece.place, width, stack)?
            };
            if let Some(extension) =
                piece.extension.filter(|it| it.0 == Extension::Ones || parameter.extension.is_some())
            {
                let element = ty.element().map_or(width, |element| element.bits());
                let whole = Bits::from(extended(bits.slice(0, element).term(), extension));
                self.put(&piece.place, &whole, stack)?;
                bits = whole.resize(width);
            }
            if let Some((register, below)) = self.boxed(&piece) {
                let ones = Term::constant(self.unit_bits(register.bank) - below, u128::MAX);
                self.set_bits(register, &self.bits_from(register, below).then(ones));
            }
            own.iter_mut().zip(bits.lanes(8)).for_each(|(own, byte)| *own = Some(byte));
        }
        let bytes = Vec::from_iter(image.into_iter().map(|byte| Lane::exactly(byte.unwrap_or_else(|| self.input(8)))));
        Ok(self.narrowed(&parameter.ty, unpack(self.scale(), &ty, &bytes)))
    }

    /// A value of this type, from the lanes that carry it.
    pub fn narrowed(&self, ty: &Type, lanes: Vec<Lane>) -> Value {
        lanes
            .iter()
            .zip(self.scale().positions(ty))
            .map(|(lane, (_, it))| lane.map(|term| term.trunc(it.bits())))
            .collect()
    }

    /// The memory of the machine's own that a place points to, for a callee to use.
    pub fn pointee(&mut self, place: &Place, (bytes, align): (u64, u64), what: &str) -> Outcome<Spot> {
        let address = self.fetch(place, self.target().pointer_bits, self.stack)?.term();
        let is_own = |spot: &Spot| {
            let is_private = matches!(self.bases[spot.base].kind, Kind::Frame(..) | Kind::Region { .. });
            is_private && spot.span(bytes).all(|spot| self.may_touch(spot, true) && self.survives_call(spot))
        };
        let found = self.clone().find(address).filter(is_own);
        self.require(found.is_some().into(), || format!("{place} does not point to memory for {what}"))?;
        let found = found.ok_or(super::Halt::Over)?;
        self.require(self.is_aligned(found, align), || format!("the memory for {what} is not aligned to {align}"))?;
        Ok(found)
    }

    pub fn survives_call(&self, spot: Spot) -> bool {
        !matches!(self.bases[spot.base].kind, Kind::Frame(..)) || self.is_above(spot, self.stack)
    }

    /// Holds the machine to having put a value where it belongs. Gives the memory that the other side may change.
    pub fn deliver(
        &mut self,
        (ty, value): (&Type, &[Lane]),
        passing: &Passing,
        stack: Spot,
        what: &str,
    ) -> Outcome<Vec<(Spot, u64)>> {
        let (carried, mut copies) = (passing.carried(ty), Vec::new());
        for piece in self.pieces(&carried, passing) {
            let bits = if piece.is_referenced {
                let copy = self.pointee(&piece.place, (piece.bytes, carried.alignment().min(COPY_BYTES)), what)?;
                copies.push((copy, piece.bytes));
                self.private_bits(copy, piece.bytes)
            } else {
                self.fetch(&piece.place, 8 * piece.bytes as u32, stack)?
            };
            self.require_part((&carried, value), piece.offset, &bits, &format!("{what}, in {piece},"))?;
            if let (Some(extension), [lane]) = (piece.extension, value) {
                let whole = self.fetch(&piece.place, extension.1, stack)?.term();
                let is_extended = whole.equals(extended(whole.trunc(lane.bits.width()), extension));
                self.require(lane.is_poison() | is_extended, || {
                    format!("{what}, in {piece}, is not extended to {} bits", extension.1)
                })?;
            }
            if let Some((register, below)) = self.boxed(&piece) {
                let above = self.bits_from(register, self.unit_bits(register.bank)).term() >> u128::from(below);
                let is_poison = Term::all(value.iter().map(|lane| lane.is_poison() | lane.undef.is(u128::MAX)));
                self.require(is_poison | above.trunc(below).is(u128::MAX), || {
                    format!("{what}, in {piece}, lacks the ones above it")
                })?;
            }
        }
        Ok(copies)
    }

    /// Holds some bits to being those of a value from a byte on. A lane may be narrower than what carries it.
    pub fn require_part(&self, (ty, value): (&Type, &[Lane]), offset: u64, bits: &Bits, what: &str) -> Outcome<()> {
        let (first, end) = (8 * offset, 8 * offset + u64::from(bits.width()));
        for (number, ((start, _), lane)) in self.scale().positions(ty).into_iter().zip(value).enumerate() {
            let (from, to) = (start.max(first), end.min(start + u64::from(lane.bits.width())));
            if from < to {
                let (own, got) = (
                    lane.map(|it| it.extract((from - start) as u32, (to - from) as u32)),
                    bits.slice((from - first) as u32, (to - from) as u32),
                );
                self.require_lane(own, got.term(), || {
                    if value.len() > 1 { format!("lane {number} of {what}") } else { what.into() }
                })?;
            }
        }
        Ok(())
    }

    /// Whether these bits are proved to be among those that a lane allows.
    pub fn allows(&self, lane: Lane, got: Term) -> bool {
        let open = lane.poison | lane.undef;
        let is_exact = open.value().is_none() && self.holds(got.equals(lane.bits), Need::Guess);
        is_exact || self.holds((got & !open).equals(lane.bits & !open), Need::Obligation)
    }

    pub fn require_lane(&self, lane: Lane, got: Term, what: impl FnOnce() -> String) -> Outcome<()> {
        let open = lane.poison | lane.undef;
        match (((got ^ lane.bits) & !open).value(), got.value().zip(lane.bits.value())) {
            (Some(1..), Some((got, expected))) => {
                self.require(Term::FALSE, || format!("{} is {got:#x}, and should be {expected:#x}", what()))
            }
            _ if self.is_replay() || self.allows(lane, got) => Ok(()),
            _ => Err(super::Halt::Fault(self.position, format!("{} may be wrong", what()))),
        }
    }
}
