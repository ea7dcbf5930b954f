//! Takes one value from its location, or puts it there.

use crate::select::Id;
use crate::ssa::{Base, Object};
use lanelaw_model::layout::{Fill, Layout};
use lanelaw_model::register::{ClassKind, Register};
use lanelaw_spec::abi::{Location, Passing, Piece, Place};
use lanelaw_spec::ir::{Extension, Parameter};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::{Count, Element, Type};

use super::frame::room;
use super::memory::memory;
use super::objects::PASSING;
use super::packing::{self, container};
use super::wide::wide;
use super::{Importer, Members, Outcome, only};
use crate::select::skeleton::{Binding, Bound, Registers};
use crate::select::{Kind, Pick, Ty, Values};

/// A callee may read a copy as a whole register of this size, and count on as much alignment.
const COPY_BYTES: u64 = 16;

/// A member of a value, and its offset in bytes.
type Member = (u64, Ty);

impl Importer<'_> {
    /// The layout in which `ty` lies in these registers just as in memory, if there is one.
    fn packed(&self, ty: Ty, registers: &[Register], bytes_each: u64) -> Option<Layout> {
        let bank = Some(registers.first()?.bank).filter(|&bank| registers.iter().all(|other| other.bank == bank))?;
        let fits = |&(layout, each): &(Layout, u32)| {
            let class = &self.target[layout.class];
            (class.kind, class.bank, layout.parts(ty.lanes)) == (ClassKind::Data, bank, registers.len())
                && (registers.len() == 1 || u64::from(each) == 8 * bytes_each)
        };
        *self.catalog.passed.get(&(ty, bank, registers.len(), bytes_each), || {
            let layouts = self.target.packed_layouts(ty.lanes, ty.bits).filter(fits).map(|(layout, _)| layout);
            layouts.min_by_key(|layout| (self.target[layout.class].bits, layout.lanes, layout.lane_bits))
        })
    }

    /// The registers that hold exactly this member and no other, with its layout in them.
    fn whole(&self, members: &[Member], index: usize, pieces: &[Piece]) -> Option<(Layout, Registers)> {
        let (offset, ty) = members[index];
        let own = || pieces.iter().filter(|piece| overlaps(piece, members[index]));
        let is_alone = |piece: &Piece| members.iter().filter(|&&member| overlaps(piece, member)).count() == 1;
        let (first, mut registers) = (own().next().filter(|first| first.offset == offset)?, Registers::new());
        for piece in own() {
            let Place::Register(name) = &piece.place else { return None };
            registers.push(self.register(name).ok().filter(|_| !piece.is_referenced && is_alone(piece))?);
        }
        let layout = self.packed(ty, &registers, first.bytes)?;
        own().all(|piece| u64::from(self.target[layout.class].span) <= piece.registers).then_some((layout, registers))
    }

    fn given(&mut self, ty: Ty, layout: Layout, registers: Registers, bound: &mut Bound) -> Id {
        let number = self.advance();
        let node = self.node(Kind::Given(number, layout), ty, &[]);
        bound.push(Binding { node, class: layout.class, registers });
        node
    }

    fn pass_in(&mut self, value: Id, (layout, registers): (Layout, Registers), bound: &mut Bound) {
        bound.push(Binding { node: self.pass(value, layout), class: layout.class, registers });
    }

    pub fn pass(&mut self, value: Id, layout: Layout) -> Id {
        let (number, ty) = (self.advance(), self.ty(value));
        let pass = self.node(Kind::Pass(number, layout), ty, &[value]);
        self.skeleton.roots.push(pass);
        pass
    }

    /// A place's register, and the layout of a scalar in it.
    fn word_in(&self, ty: Ty, name: &str) -> Outcome<(Layout, Registers)> {
        let registers = Registers::from_slice(&[self.register(name)?]);
        let layout = (ty.bits <= 64).then(|| self.packed(ty, &registers, 0)).flatten();
        match layout {
            Some(layout) => Ok((layout, registers)),
            None => self.unsupported(&format!("a vector of odd lanes, or part of an aggregate, in {name}")),
        }
    }

    fn receive_word(&mut self, ty: Ty, place: &Place, bound: &mut Bound) -> Outcome<Id> {
        Ok(match place {
            Place::Register(name) => {
                let (layout, registers) = self.word_in(ty, name)?;
                self.given(ty, layout, registers, bound)
            }
            Place::Stack(offset) => {
                let base = self.frame(Base::Incoming, 0);
                self.load_member(ty, base, self.on_stack(), *offset)
            }
        })
    }

    pub fn receive_pointer(&mut self, place: &Place, bound: &mut Bound) -> Outcome<Id> {
        self.receive_word(self.pointer(), place, bound)
    }

    pub fn send_word(&mut self, word: Id, place: &Place, bound: &mut Bound) -> Outcome<()> {
        match place {
            Place::Register(name) => {
                let home = self.word_in(self.ty(word), name)?;
                self.pass_in(word, home, bound);
            }
            Place::Stack(offset) => {
                let base = self.frame(Base::Outgoing, 0);
                self.store_member(word, base, self.on_stack(), *offset);
            }
        }
        Ok(())
    }

    /// Every convention aligns the stack to two words at a call.
    fn on_stack(&self) -> crate::ssa::Memory {
        memory(PASSING, (self.target.pointer_bits / 4).into(), false)
    }

    /// Memory for a copy that a callee gets the address of.
    pub fn room_for_copy(&mut self, ty: &Type, align: u64) -> Outcome<Id> {
        self.temporary(room(ty, COPY_BYTES.div_ceil(ty.alloc_size().max(1)), ty.alignment().max(COPY_BYTES).max(align)))
    }

    fn carried(&self, ty: &Type, passing: &Passing) -> Outcome<Type> {
        let carried = passing.carried(ty);
        if carried != *ty && wide(&carried).is_some() {
            return self.unsupported(&format!("a `{ty}` that is passed as `{carried}`"));
        }
        Ok(carried)
    }

    /// An integer whose attribute has the sender extend it to its whole register, with its layout there. Senders on
    /// x86 extend to half of one, which its documents do not promise.
    fn filled(&self, parameter: &Parameter, passing: &Passing) -> Option<(Ty, Layout, Registers)> {
        let (Type::Scalar(Element::Int(bits)), Location::Pieces(pieces)) = (&parameter.ty, &passing.location) else {
            return None;
        };
        let [Piece { place: Place::Register(name), extension: Some((extension, lane_bits)), .. }] = &pieces[..] else {
            return None;
        };
        let fill = match parameter.extension.filter(|asked| asked == extension)? {
            Extension::Sign => Fill::Sign,
            Extension::Zero => Fill::Zero,
            Extension::Ones => return None,
        };
        let (word, registers) = self.word_in(Ty::scalar(*lane_bits), name).ok()?;
        let is_whole = self.target[word.class].bits == Count::fixed(*lane_bits) && word.class == self.target.frame.word;
        is_whole.then_some((Ty::scalar(*bits), Layout { fill, ..word }, registers))
    }

    pub fn receive(&mut self, parameter: &Parameter, passing: &Passing, bound: &mut Bound) -> Outcome<Members> {
        if let Some((ty, layout, registers)) = self.filled(parameter, passing) {
            return Ok(only(self.given(ty, layout, registers, bound)));
        }
        let ty = &parameter.ty;
        let carried = self.carried(ty, passing)?;
        let mut values = match &passing.location {
            Location::Nowhere => Members::new(),
            Location::Pieces(pieces) => self.receive_members(&self.members(&carried)?, pieces, bound)?,
            Location::Indirect(place) => {
                let address = self.receive_pointer(place, bound)?;
                self.load(&carried, address, memory(Object::Unknown, 1, false))?
            }
        };
        if passing.lane_bits.is_some() {
            for (value, (_, ty)) in values.iter_mut().zip(self.members(ty)?) {
                *value = self.resize(*value, ty.bits, Op::ZExt);
            }
        }
        Ok(values)
    }

    fn receive_members(&mut self, members: &[Member], pieces: &[Piece], bound: &mut Bound) -> Outcome<Members> {
        let (mut values, mut words) = (Members::new(), Vec::<(u64, Id)>::new());
        for (index, &(offset, ty)) in members.iter().enumerate() {
            let value = if let Some((layout, registers)) = self.whole(members, index, pieces) {
                self.given(ty, layout, registers, bound)
            } else if let Some(place) = on_stack(pieces, (offset, ty)) {
                self.receive_word(ty, &place, bound)?
            } else if let Some(piece) = referenced(pieces, (offset, ty)) {
                let address = self.receive_pointer(&piece.place, bound)?;
                self.load_member(ty, address, memory(Object::Unknown, 1, false), 0)
            } else if let Some(slices) = slices(pieces, (offset, ty)) {
                let slices = self.receive_members(&slices, pieces, bound)?;
                self.concat(&slices)
            } else {
                for piece in pieces.iter().filter(|piece| overlaps(piece, (offset, ty))) {
                    if !words.iter().any(|word| word.0 == 8 * piece.offset) {
                        let word = self.receive_word(Ty::scalar(container(8 * piece.bytes)), &piece.place, bound)?;
                        words.push((8 * piece.offset, word));
                    }
                }
                self.unpack(&words, offset, ty)
            };
            values.push(value);
        }
        Ok(values)
    }

    /// A member out of the words that it travels in.
    fn unpack(&mut self, words: &[(u64, Id)], offset: u64, ty: Ty) -> Id {
        let Some(padded) = in_one_word(ty) else { return packing::read(&mut self.dag, words, 8 * offset, ty) };
        let word = packing::read(&mut self.dag, words, 8 * offset, Ty::scalar(padded.size() as u32));
        let padded = packing::bitcast(&mut self.dag, word, padded);
        self.slice(padded, 0, ty.lanes.min, Pick::Poison)
    }

    /// A member as one integer, with zeros above it, if it is a vector that one can hold.
    fn as_word(&mut self, value: Id) -> Id {
        let Some(ty) = in_one_word(self.ty(value)) else { return value };
        // Poison must not spread from one lane to its neighbours.
        let frozen = self.integer(Op::Freeze, &[value]);
        let padded = self.slice(frozen, 0, ty.lanes.min, Pick::Constant(0));
        packing::bitcast(&mut self.dag, padded, Ty::scalar(ty.size() as u32))
    }

    fn extended(&mut self, value: Id, extension: Extension, bits: u32) -> Id {
        match extension {
            Extension::Sign => self.resize(value, bits, Op::SExt),
            Extension::Zero => self.resize(value, bits, Op::ZExt),
            Extension::Ones => {
                let own = self.ty(value).bits;
                let ones = self.constant(Ty::scalar(bits - own), &[u64::MAX]);
                packing::read(&mut self.dag, &[(0, value), (own.into(), ones)], 0, Ty::scalar(bits))
            }
        }
    }

    pub fn send(&mut self, ty: &Type, values: &[Id], passing: &Passing, bound: &mut Bound) -> Outcome<()> {
        // Hexagon's callees test every byte of a mask's lane.
        let (ty, widen) = (&self.carried(ty, passing)?, |&value: &Id| {
            passing.lane_bits.map_or(value, |bits| self.resize(value, bits, Op::SExt))
        });
        let values = Vec::from_iter(values.iter().map(widen));
        match &passing.location {
            Location::Nowhere => Ok(()),
            Location::Pieces(pieces) => self.send_members(&self.members(ty)?, &values, pieces, bound),
            Location::Indirect(place) => {
                let copy = self.room_for_copy(ty, 1)?;
                self.store(ty, &values, copy, memory(PASSING, ty.alignment(), false))?;
                self.send_word(copy, place, bound)
            }
        }
    }

    fn send_members(&mut self, members: &[Member], values: &[Id], pieces: &[Piece], bound: &mut Bound) -> Outcome<()> {
        let mut image = Vec::new();
        for (index, &value) in values.iter().enumerate() {
            // A mask in an integer register has zeros above it, as in memory.
            let (offset, ty) = members[index];
            let is_exact =
                |(layout, _): &(Layout, _)| ty.size().is_multiple_of(8) || self.target[layout.class].bits.scalable;
            let whole = self.whole(members, index, pieces).filter(is_exact);
            let own = pieces.iter().find(|piece| overlaps(piece, members[index]));
            if let Some(Piece { place, extension: Some((extension, bits)), .. }) = own {
                let word = self.extended(value, *extension, *bits);
                self.send_word(word, place, bound)?;
            } else if let Some(home) = whole {
                self.pass_in(value, home, bound);
            } else if let Some(place) = on_stack(pieces, members[index]) {
                self.send_word(value, &place, bound)?;
            } else if let Some(piece) = referenced(pieces, members[index]) {
                let copy = self.room_for_copy(&Type::Vector(Count::fixed(piece.bytes as u32), Element::Int(8)), 1)?;
                self.store_member(value, copy, memory(PASSING, COPY_BYTES, false), 0);
                self.send_word(copy, &piece.place, bound)?;
            } else if let Some(slices) = slices(pieces, members[index]) {
                let slice = |&(start, own): &Member| {
                    self.slice(value, ((start - offset) * 8) as u32 / ty.bits, own.lanes.min, Pick::Poison)
                };
                let values = Vec::from_iter(slices.iter().map(slice));
                self.send_members(&slices, &values, pieces, bound)?;
            } else {
                image.push((members[index], value));
            }
        }
        let placed: Vec<(u64, Id)> =
            image.iter().map(|&((offset, _), value)| (8 * offset, self.as_word(value))).collect();
        for piece in pieces.iter().filter(|piece| image.iter().any(|&(member, _)| overlaps(piece, member))) {
            let ty = Ty::scalar(container(8 * piece.bytes));
            if ty.bits > 64 {
                return self.unsupported("a vector of odd lanes, or part of an aggregate, in a vector register");
            }
            let word = packing::read(&mut self.dag, &placed, 8 * piece.offset, ty);
            self.send_word(word, &piece.place, bound)?;
        }
        Ok(())
    }
}

/// A vector of whole bytes, padded to the integer that holds it.
fn in_one_word(ty: Ty) -> Option<Ty> {
    let room = container(ty.size());
    let fits = !ty.is_scalar() && ty.bits >= 8 && ty.bits.is_power_of_two() && room <= 64;
    fits.then(|| Ty { lanes: Count::fixed(room / ty.bits), ..ty })
}

fn overlaps(piece: &Piece, (offset, ty): Member) -> bool {
    piece.offset < offset + ty.size().div_ceil(8) && offset < piece.offset + piece.bytes
}

/// Where a member is, if all of it is in one place on the stack.
fn on_stack(pieces: &[Piece], member: Member) -> Option<Place> {
    match pieces.iter().filter(|piece| overlaps(piece, member)).collect::<Vec<_>>()[..] {
        [Piece { place: Place::Stack(at), offset, is_referenced: false, .. }] => {
            Some(Place::Stack(at + member.0.checked_sub(*offset)?))
        }
        _ => None,
    }
}

/// The piece that has the address of a member, if one has all of it.
fn referenced(pieces: &[Piece], (offset, ty): Member) -> Option<&Piece> {
    pieces.iter().find(|piece| piece.is_referenced && (piece.offset, 8 * piece.bytes) == (offset, ty.size()))
}

/// The runs of a vector's lanes that each have a piece to themselves, if there are several.
fn slices(pieces: &[Piece], (offset, ty): Member) -> Option<Vec<Member>> {
    let slice = |piece: &Piece| {
        let is_within = piece.offset >= offset && 8 * (piece.offset + piece.bytes - offset) <= ty.size();
        (is_within && (8 * piece.bytes).is_multiple_of(ty.bits.into()))
            .then(|| (piece.offset, Ty::vector((8 * piece.bytes) as u32 / ty.bits, ty.bits)))
    };
    let mut slices: Vec<Member> =
        pieces.iter().filter(|piece| overlaps(piece, (offset, ty))).map(slice).collect::<Option<_>>()?;
    slices.dedup();
    (slices.len() > 1 && !ty.lanes.scalable).then_some(slices)
}
