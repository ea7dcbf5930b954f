//! Both ends of a call. The ABI's plan pins layouts here, and the search converts to and from them.

use std::borrow::Cow;
use std::sync::Arc;

use crate::select::Id;
use crate::ssa::{Base, Object};
use lanelaw_model::register::Register;
use lanelaw_spec::abi::{Location, Piece, Place, Plan};
use lanelaw_spec::ir::{Constant, Function, NO_RED_ZONE, Operand, Signature};
use smallvec::smallvec;

use super::frame::room;
use super::library::MOST_INLINE_BYTES;
use super::memory::memory;
use super::objects::PASSING;
use super::{Importer, Members, Outcome};
use crate::select::skeleton::{Bound, Call, Callee, Terms};
use crate::select::{Ty, Values};

pub struct Argument {
    pub members: Members,
    /// What it points into, if it is a pointer.
    pub object: Object,
}

impl<'a> Importer<'a> {
    /// The plan for a function of this name, or for one that is called through a pointer.
    pub fn plan(&self, name: Option<&str>, signature: &Signature) -> Outcome<&'a Plan> {
        let abi = name.map_or(self.abi, |name| self.abi.named(name));
        let signature = name.map_or(Cow::Borrowed(signature), |name| self.symbols.as_called(abi, name, signature));
        self.symbols
            .plans
            .of(abi, &signature)
            .or_else(|refusal| self.unsupported(&format!("this signature: {refusal}")))
    }

    pub fn register(&self, name: &str) -> Outcome<Register> {
        let found = self.catalog.registers.get(name).map(|found| found.0);
        found.map_or_else(|| self.unsupported(&format!("a value that goes in {name}, which is not modelled")), Ok)
    }

    fn preserved(&self, plan: &Plan) -> Vec<Register> {
        self.catalog.preserved(plan.preserved).iter().map(|named| named.0).collect()
    }

    /// Those of which a caller may count on every bit. Windows keeps only the low part of a wide vector register.
    fn kept_whole(&self, plan: &Plan) -> Vec<Register> {
        let named = self.catalog.preserved(plan.preserved).iter().copied();
        let whole = named
            .filter(|&(register, class)| self.target[class].bits >= self.target.banks[register.bank.index()].unit_bits);
        whole.map(|found| found.0).collect()
    }

    /// Defines the parameters, at the start of the entry block.
    pub fn enter(&mut self, function @ Function { name, signature, .. }: &Function) -> Outcome<&'a Plan> {
        let (plan, mut bound) = (self.plan(Some(name), signature)?, Vec::with_capacity(signature.parameters.len()));
        if let Location::Indirect(place) = &plan.result.location {
            self.result_address = Some(self.receive_pointer(place, &mut bound)?);
        }
        for (index, (parameter, passing)) in signature.parameters.iter().zip(&plan.arguments).enumerate() {
            self.skeleton.values[index] = match (&parameter.byval, &passing.location) {
                (Some(_), Location::Pieces(pieces)) => smallvec![self.byval_address(pieces, Base::Incoming)?],
                (Some(_), Location::Nowhere) => smallvec![self.frame(Base::Incoming, 0)],
                (Some(_), Location::Indirect(place)) => smallvec![self.receive_pointer(place, &mut bound)?],
                (None, _) => self.receive(parameter, passing, &mut bound)?,
            };
            if parameter.sret.is_some() {
                self.result_address = Some(self.skeleton.values[index][0]);
            }
        }
        (self.skeleton.parameters, self.skeleton.preserved) = (bound, self.preserved(plan));
        self.skeleton.red_zone = if function.attribute(NO_RED_ZONE).is_some() { 0 } else { plan.red_zone };
        Ok(plan)
    }

    /// Hands the result over, at a `ret`.
    pub fn leave(&mut self, plan: &Plan, result: Option<&Operand>) -> Outcome<Bound> {
        let mut bound = Vec::new();
        if let Some(result) = result {
            let (ty, members) = (self.body.type_of(result), self.operand(result)?);
            match (&plan.result.location, self.result_address) {
                (Location::Indirect(_), Some(address)) => {
                    // Callers differ on how far they align a vector, so count on a word at most.
                    self.store(
                        ty,
                        &members,
                        address,
                        memory(Object::Unknown, ty.alignment().min((self.target.pointer_bits / 8).into()), false),
                    )?;
                }
                _ => self.send(ty, &members, &plan.result, &mut bound)?,
            }
        }
        if let (Some(place), Some(address)) = (&plan.returned_address, self.result_address) {
            self.send_word(address, place, &mut bound)?;
        }
        Ok(bound)
    }

    pub fn call(&mut self, callee: &Operand, signature: &Signature, operands: &[Operand]) -> Outcome<Members> {
        let name = if let Operand::Constant(_, Constant::Symbol(name, 0)) = callee { Some(&**name) } else { None };
        let plan = self.plan(name, signature)?;
        let argument = |operand| Ok(Argument { members: self.operand(operand)?, object: self.objects.of(operand) });
        let arguments = operands.iter().map(argument).collect::<Outcome<_>>()?;
        let callee = |importer: &mut Self| match name {
            Some(name) => Ok(Callee::Direct(importer.symbol(name)?)),
            None => importer.indirect(callee),
        };
        self.invoke(callee, signature, plan, arguments)
    }

    fn indirect(&mut self, callee: &Operand) -> Outcome<Callee> {
        let pointer = self.single(callee)?;
        let layouts = self.target.layouts(self.target.pointer_bits);
        let Some(&layout) = layouts.first() else { return self.unsupported("an indirect call") };
        Ok(Callee::Indirect(self.pass(pointer, layout)))
    }

    pub fn invoke(
        &mut self,
        callee: impl FnOnce(&mut Self) -> Outcome<Callee>,
        signature: &Signature,
        plan: &'a Plan,
        given: Vec<Argument>,
    ) -> Outcome<Members> {
        let result = &signature.result.ty;
        let (mut arguments, mut results, mut result_address) = (Vec::with_capacity(given.len()), Vec::new(), None);
        if let Location::Indirect(place) = &plan.result.location {
            let address = *result_address.insert(self.temporary(room(result, 1, result.alignment()))?);
            self.send_word(address, place, &mut arguments)?;
        }
        for ((parameter, passing), Argument { members, object }) in
            signature.parameters.iter().zip(&plan.arguments).zip(given)
        {
            let (from, to) = (memory(object, 1, false), memory(PASSING, 1, false));
            match (&parameter.byval, &passing.location) {
                (Some(ty), Location::Pieces(pieces)) => {
                    let copy = self.byval_address(pieces, Base::Outgoing)?;
                    self.copy((members[0], from), (copy, to), ty.alloc_size());
                }
                (Some(_), Location::Nowhere) => {}
                (Some(ty), Location::Indirect(place)) if ty.alloc_size() <= MOST_INLINE_BYTES && !ty.is_scalable() => {
                    let copy = self.room_for_copy(ty, parameter.align.unwrap_or(1))?;
                    self.copy((members[0], from), (copy, to), ty.alloc_size());
                    self.send_word(copy, place, &mut arguments)?;
                }
                (Some(_), Location::Indirect(_)) => {
                    return self.unsupported("a scalable `byval` argument, or one of over 64 KiB");
                }
                (None, _) => self.send(&parameter.ty, &members, passing, &mut arguments)?,
            }
        }
        if let Some((place, count)) = &plan.variadic_count {
            let count = self.constant(Ty::scalar(32), &[*count]);
            self.send_word(count, place, &mut arguments)?;
        }
        let callee = callee(self)?;

        let order = self.advance();
        self.state += 1;
        self.advance();
        let members = match result_address {
            Some(address) => self.load(result, address, memory(PASSING, result.alignment(), false))?,
            None => self.receive(&signature.result, &plan.result, &mut results)?,
        };
        let terms = self.terms(signature, plan);
        self.calls.push(Call { order, callee, arguments, results, terms });
        Ok(members)
    }

    fn terms(&mut self, signature: &Signature, plan: &'a Plan) -> Arc<Terms> {
        if let Some(terms) = self.terms.get(&std::ptr::from_ref(plan)).filter(|terms| terms.signature == *signature) {
            return terms.clone();
        }
        let (&Plan { stack_bytes, stack_alignment, .. }, preserved) = (plan, self.kept_whole(plan));
        let terms = Arc::new(Terms { signature: signature.clone(), stack_bytes, stack_alignment, preserved });
        self.terms.insert(plan, terms.clone());
        terms
    }

    fn byval_address(&mut self, pieces: &[Piece], base: Base) -> Outcome<Id> {
        match pieces {
            [Piece { place: Place::Stack(offset), bytes: ..=MOST_INLINE_BYTES, .. }] => Ok(self.frame(base, *offset)),
            _ => self.unsupported("a `byval` argument in registers, or of over 64 KiB"),
        }
    }
}
