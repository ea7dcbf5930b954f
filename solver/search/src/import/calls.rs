//! Both ends of a call. The ABI's plan pins layouts here, and the search converts to and from them.

use egg::Id;
use lanelaw_codegen::ssa::{Base, Object};
use lanelaw_model::layout::Layout;
use lanelaw_model::register::{ClassKind, Register};
use lanelaw_spec::abi::{self, Authority, Location, Piece, Place, Plan};
use lanelaw_spec::ir::{Constant, Extension, Function, Operand, Signature};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::{Count, Type};

use super::memory::memory;
use super::objects::PASSING;
use super::packing::{self, container};
use super::{Importer, Outcome};
use crate::graph::{Kind, Pick, Ty, Values};
use crate::skeleton::{Bound, Call, Callee};

/// What a `byval` argument is copied in.
const COPIED_BYTES: u64 = 64;
/// The largest `byval` argument that is copied inline.
const LARGEST_BYVAL: u64 = 1 << 16;

impl Importer<'_> {
    /// The plan for a function of this name, or for one that is called through a pointer.
    fn plan(&self, name: Option<&str>, signature: &Signature) -> Outcome<Plan> {
        let plan = |convention, authority| {
            abi::plan(signature, convention, authority).or_else(|cause| self.unsupported(&cause))
        };
        // A vectorizer writes the calls of vector variants, and no front end has suited their types to llc.
        let is_variant = name.is_some_and(|name| name.starts_with("_ZGV"));
        let follows_llc = self.options.authority == Authority::Llvm && !is_variant;
        if !follows_llc && signature.convention.as_deref() != Some("fastcc") {
            return plan(self.options.convention, Authority::Platform);
        }
        let [one, other] = self.options.llc_conventions.map(|convention| plan(convention, Authority::Llvm));
        match (one?, other?) {
            (one, other) if one == other => Ok(one),
            _ => self.unsupported(
                "a vector that llc places by the processor that it tunes for (give the function a \
                 `prefer-vector-width`, or use --abi platform)",
            ),
        }
    }

    fn register(&self, name: &str) -> Outcome<Register> {
        let found = self.target.register_named(name).map(|(register, _)| register);
        found.map_or_else(|| self.unsupported(&format!("a value in {name}")), Ok)
    }

    fn preserved(&self, plan: &Plan) -> Vec<Register> {
        plan.preserved.iter().filter_map(|name| self.target.register_named(name)).map(|found| found.0).collect()
    }

    /// Defines the parameters, at the start of the entry block.
    pub fn enter(&mut self, Function { name, signature, .. }: &Function) -> Outcome<Plan> {
        let (plan, mut bound) = (self.plan(Some(name), signature)?, Vec::new());
        if let Location::Indirect(place) = &plan.result {
            self.result_address = Some(self.receive_pointer(place, &mut bound)?);
        }
        for (index, (parameter, location)) in signature.parameters.iter().zip(&plan.arguments).enumerate() {
            self.values[index] = match (&parameter.byval, location) {
                (Some(_), Location::Pieces(pieces)) => vec![self.byval_address(pieces, Base::Incoming)?],
                (Some(_), Location::Nowhere) => vec![self.frame(Base::Incoming, 0)],
                (Some(_), Location::Indirect(_)) => return self.unsupported("a `byval` argument behind a pointer"),
                (None, _) => self.receive(&parameter.ty, location, &mut bound)?,
            };
            if parameter.sret.is_some() {
                self.result_address = Some(self.values[index][0]);
            }
        }
        (self.skeleton.parameters, self.skeleton.preserved) = (bound, self.preserved(&plan));
        Ok(plan)
    }

    /// Hands the result over, at a `ret`.
    pub fn leave(&mut self, plan: &Plan, result: Option<&Operand>) -> Outcome<Bound> {
        let mut bound = Vec::new();
        if let Some(result) = result {
            let (ty, members) = (self.body.type_of(result), self.operand(result)?);
            match (&plan.result, self.result_address) {
                (Location::Indirect(_), Some(address)) => {
                    // Callers differ on how far they align a wide result, so count on 16 bytes at most.
                    self.store(ty, &members, address, memory(Object::Unknown, ty.alignment().min(16), false))?;
                }
                (location, _) => self.send(ty, &members, location, &mut bound)?,
            }
        }
        if let (Some(place), Some(address)) = (&plan.returned_address, self.result_address) {
            self.send_word(address, place, &mut bound)?;
        }
        Ok(bound)
    }

    pub fn call(&mut self, callee: &Operand, signature: &Signature, operands: &[Operand]) -> Outcome<Vec<Id>> {
        let name = if let Operand::Constant(_, Constant::Symbol(name, 0)) = callee { Some(&**name) } else { None };
        let (plan, result) = (self.plan(name, signature)?, &signature.result.ty);
        let (mut arguments, mut results, mut result_address) = (Vec::new(), Vec::new(), None);
        if let Location::Indirect(place) = &plan.result {
            let address = *result_address.insert(self.slot(result, 1, result.alignment())?);
            self.send_word(address, place, &mut arguments)?;
        }
        for ((parameter, location), operand) in signature.parameters.iter().zip(&plan.arguments).zip(operands) {
            let members = self.operand(operand)?;
            match (&parameter.byval, location) {
                (Some(ty), Location::Pieces(pieces)) => {
                    let to = self.byval_address(pieces, Base::Outgoing)?;
                    self.copy(members[0], self.objects.of(operand), to, ty.alloc_size())?;
                }
                (Some(_), Location::Nowhere) => {}
                (Some(_), Location::Indirect(_)) => return self.unsupported("a `byval` argument behind a pointer"),
                (None, _) => self.send(&parameter.ty, &members, location, &mut arguments)?,
            }
        }
        if let Some((place, count)) = &plan.variadic_count {
            let count = self.constant(Ty::scalar(32), &[*count]);
            self.send_word(count, place, &mut arguments)?;
        }
        let callee = match callee {
            Operand::Constant(_, Constant::Symbol(name, 0)) => Callee::Direct(self.symbol(name)?),
            computed => {
                let pointer = self.single(computed)?;
                let layouts = self.target.layouts(self.target.pointer_bits);
                let Some(&layout) = layouts.first() else { return self.unsupported("an indirect call") };
                Callee::Indirect(self.pass(pointer, layout))
            }
        };

        let order = self.advance();
        self.state += 1;
        self.advance();
        let members = match result_address {
            Some(address) => self.load(result, address, memory(PASSING, result.alignment(), false))?,
            None => self.receive(result, &plan.result, &mut results)?,
        };
        let (&Plan { stack_bytes, stack_alignment, .. }, preserved) = (&plan, self.preserved(&plan));
        self.calls.push(Call { order, callee, arguments, results, stack_bytes, stack_alignment, preserved });
        Ok(members)
    }

    fn byval_address(&mut self, pieces: &[Piece], base: Base) -> Outcome<Id> {
        match pieces {
            [Piece { place: Place::Stack(offset), bytes: ..=LARGEST_BYVAL, .. }] => Ok(self.frame(base, *offset)),
            _ => self.unsupported("a `byval` argument in registers, or of over 64 KiB"),
        }
    }

    fn copy(&mut self, from: Id, object: Object, to: Id, bytes: u64) -> Outcome<()> {
        for offset in (0..bytes).step_by(COPIED_BYTES as usize) {
            let ty = Ty::vector((bytes - offset).min(COPIED_BYTES) as u32, 8);
            let piece = self.load_member(ty, from, memory(object, 1, false), offset);
            self.store_member(piece, to, memory(PASSING, 1, false), offset);
        }
        Ok(())
    }

    /// The layout in which `ty` lies in these registers just as in memory, if there is one.
    fn packed(&self, ty: Ty, registers: &[Register], bytes_each: u64) -> Option<Layout> {
        let fits = |layout: &Layout| {
            let class = &self.target[layout.class];
            let each = layout.packed_bits(ty.lanes, ty.bits).map(u64::from);
            class.kind == ClassKind::Data
                && registers.iter().all(|register| register.bank == class.bank)
                && (layout.lanes.scalable, layout.parts(ty.lanes)) == (ty.lanes.scalable, registers.len())
                && each.is_some_and(|each| registers.len() == 1 || each == 8 * bytes_each)
        };
        let layouts = self.target.layouts(ty.bits).into_iter().filter(fits);
        layouts.min_by_key(|layout| (self.target[layout.class].bits, layout.lanes, layout.lane_bits))
    }

    /// The registers that hold exactly this member and no other, with its layout in them.
    fn whole(&self, members: &[(u64, Ty)], index: usize, pieces: &[Piece]) -> Option<(Layout, Vec<Register>)> {
        let (offset, ty) = members[index];
        let own: Vec<&Piece> = pieces.iter().filter(|piece| overlaps(piece, members[index])).collect();
        let is_alone = |piece: &&Piece| members.iter().filter(|&&member| overlaps(piece, member)).count() == 1;
        let register = |piece: &&Piece| match &piece.place {
            Place::Register(name) => self.register(name).ok(),
            Place::Stack(_) => None,
        };
        (own.first()?.offset == offset && own.iter().all(is_alone)).then_some(())?;
        let registers: Vec<Register> = own.iter().map(register).collect::<Option<_>>()?;
        Some((self.packed(ty, &registers, own[0].bytes)?, registers))
    }

    fn given(&mut self, ty: Ty, layout: Layout, registers: Vec<Register>, bound: &mut Bound) -> Id {
        let number = self.advance();
        let value = self.node(Kind::Given(number, layout), ty, Vec::new());
        bound.push((value, registers));
        value
    }

    fn pass(&mut self, value: Id, layout: Layout) -> Id {
        let (number, ty) = (self.advance(), self.ty(value));
        let pass = self.node(Kind::Pass(number, layout), ty, vec![value]);
        self.skeleton.roots.push(pass);
        pass
    }

    /// A place's register, and the layout of a scalar in it.
    fn word_in(&self, ty: Ty, name: &str) -> Outcome<(Layout, Vec<Register>)> {
        let registers = vec![self.register(name)?];
        let layout = (ty.bits <= 64).then(|| self.packed(ty, &registers, 0)).flatten();
        Ok((layout.map_or_else(|| self.unsupported(&format!("part of an aggregate in {name}")), Ok)?, registers))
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

    fn receive_pointer(&mut self, place: &Place, bound: &mut Bound) -> Outcome<Id> {
        self.receive_word(self.pointer(), place, bound)
    }

    fn send_word(&mut self, word: Id, place: &Place, bound: &mut Bound) -> Outcome<()> {
        match place {
            Place::Register(name) => {
                let ty = self.ty(word);
                let (layout, registers) = self.word_in(ty, name)?;
                bound.push((self.pass(word, layout), registers));
            }
            Place::Stack(offset) => {
                let base = self.frame(Base::Outgoing, 0);
                self.store_member(word, base, self.on_stack(), *offset);
            }
        }
        Ok(())
    }

    /// Every convention aligns the stack to two words at a call.
    fn on_stack(&self) -> lanelaw_codegen::ssa::Memory {
        memory(PASSING, (self.target.pointer_bits / 4).into(), false)
    }

    fn receive(&mut self, ty: &Type, location: &Location, bound: &mut Bound) -> Outcome<Vec<Id>> {
        let members = self.members(ty)?;
        let pieces = match location {
            Location::Nowhere => &[][..],
            Location::Pieces(pieces) => pieces,
            Location::Indirect(place) => {
                let address = self.receive_pointer(place, bound)?;
                return self.load(ty, address, memory(Object::Unknown, 1, false));
            }
        };
        let (mut values, mut words) = (Vec::new(), Vec::<(u64, Id)>::new());
        for (index, &(offset, ty)) in members.iter().enumerate() {
            let value = if let Some((layout, registers)) = self.whole(&members, index, pieces) {
                self.given(ty, layout, registers, bound)
            } else if let Some(place) = on_stack(pieces, (offset, ty)) {
                self.receive_word(ty, &place, bound)?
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
        let room = container(ty.size());
        if ty.is_scalar() || ty.bits < 8 || !ty.bits.is_power_of_two() || room > 64 {
            return packing::read(&mut self.graph, words, 8 * offset, ty);
        }
        let word = packing::read(&mut self.graph, words, 8 * offset, Ty::scalar(room));
        let padded = packing::bitcast(&mut self.graph, word, Ty { lanes: Count::fixed(room / ty.bits), ..ty });
        self.slice(padded, 0, ty.lanes.min, Pick::Poison)
    }

    fn extended(&mut self, value: Id, extension: Extension, bits: u32) -> Id {
        match extension {
            Extension::Sign => self.resize(value, bits, Op::SExt),
            Extension::Zero => self.resize(value, bits, Op::ZExt),
            Extension::Ones => {
                let own = self.ty(value).bits;
                let ones = self.constant(Ty::scalar(bits - own), &[u64::MAX]);
                packing::read(&mut self.graph, &[(0, value), (own.into(), ones)], 0, Ty::scalar(bits))
            }
        }
    }

    fn send(&mut self, ty: &Type, values: &[Id], location: &Location, bound: &mut Bound) -> Outcome<()> {
        let pieces = match location {
            Location::Nowhere => return Ok(()),
            Location::Pieces(pieces) => pieces,
            Location::Indirect(place) => {
                let copy = self.slot(ty, 1, ty.alignment())?;
                self.store(ty, values, copy, memory(PASSING, ty.alignment(), false))?;
                return self.send_word(copy, place, bound);
            }
        };
        let (members, mut image) = (self.members(ty)?, Vec::new());
        for (index, &value) in values.iter().enumerate() {
            // A mask in an integer register has zeros above it, as in memory.
            let whole = self
                .whole(&members, index, pieces)
                .filter(|_| members[index].1.size().is_multiple_of(8) || ty.is_scalable());
            let own = pieces.iter().find(|piece| overlaps(piece, members[index]));
            if let Some(Piece { place, extension: Some((extension, bits)), .. }) = own {
                let word = self.extended(value, *extension, *bits);
                self.send_word(word, place, bound)?;
            } else if let Some((layout, registers)) = whole {
                bound.push((self.pass(value, layout), registers));
            } else if let Some(place) = on_stack(pieces, members[index]) {
                self.send_word(value, &place, bound)?;
            } else {
                image.push((members[index], value));
            }
        }
        let placed: Vec<(u64, Id)> = image.iter().map(|&((offset, _), value)| (8 * offset, value)).collect();
        for piece in pieces.iter().filter(|piece| image.iter().any(|&(member, _)| overlaps(piece, member))) {
            let ty = Ty::scalar(container(8 * piece.bytes));
            if ty.bits > 64 {
                return self.unsupported("a vector of odd lanes, or part of an aggregate, in a vector register");
            }
            let word = packing::read(&mut self.graph, &placed, 8 * piece.offset, ty);
            self.send_word(word, &piece.place, bound)?;
        }
        Ok(())
    }
}

fn overlaps(piece: &Piece, (offset, ty): (u64, Ty)) -> bool {
    piece.offset < offset + ty.size().div_ceil(8) && offset < piece.offset + piece.bytes
}

/// Where a member is, if all of it is in one place on the stack.
fn on_stack(pieces: &[Piece], member: (u64, Ty)) -> Option<Place> {
    match pieces.iter().filter(|piece| overlaps(piece, member)).collect::<Vec<_>>()[..] {
        [Piece { place: Place::Stack(at), offset, .. }] => Some(Place::Stack(at + member.0.checked_sub(*offset)?)),
        _ => None,
    }
}
