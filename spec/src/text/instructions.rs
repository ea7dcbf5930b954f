//! Reads the instructions that are not terminators, and works out the type of each result.

use super::Result;
use super::attributes::FunctionAttributes;
use super::intrinsics;
use super::lexer::{Class, Token};
use super::parser::{Parser, among};
use crate::ir::{Constant, Intrinsic, Kind, Operand, Signature};
use crate::semantics::{Compound, Flag, Flags, FloatPredicate, IntPredicate, Op};
use crate::types::{Element, Type};

const UNSUPPORTED: &str = "addrspacecast ptrtoaddr fence cmpxchg atomicrmw va_arg invoke callbr indirectbr resume \
    landingpad catchswitch catchpad catchret cleanuppad cleanupret musttail";

pub const FAST_MATH: &[Flag] =
    &[Flag::Nnan, Flag::Ninf, Flag::Nsz, Flag::Arcp, Flag::Contract, Flag::Afn, Flag::Reassoc];

/// The flags that may be written on an operation.
pub fn flags_of(op: Op) -> &'static [Flag] {
    match op {
        Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Trunc => &[Flag::Nsw, Flag::Nuw],
        Op::UDiv | Op::SDiv | Op::LShr | Op::AShr => &[Flag::Exact],
        Op::Or => &[Flag::Disjoint],
        Op::ZExt | Op::UIToFP => &[Flag::Nneg],
        Op::FPToSI | Op::FPToUI => &[],
        _ if op.reads_floats() || op == Op::Select => FAST_MATH,
        _ => &[],
    }
}

impl Parser<'_> {
    /// An instruction and its type, or `None` for a call that has no effect.
    pub fn instruction(&mut self) -> Result<Option<(Kind, Type)>> {
        let token = self.take();
        Ok(Some(match token.text {
            "call" => return self.call(),
            "tail" | "notail" => return self.expect("call").and_then(|()| self.call()),
            "icmp" | "fcmp" => self.comparison(token)?,
            "frem" => {
                let (flags, (operands, ty)) = (self.flags(FAST_MATH), self.operands_of_one_type(2)?);
                let intrinsic = Intrinsic::Compound(Compound::Remainder);
                (Kind::Intrinsic { intrinsic, name: token.text.into(), flags, operands }, ty)
            }
            "bitcast" => {
                let (operand, to) = self.cast()?;
                (Kind::Bitcast(operand), to)
            }
            "extractelement" => {
                let ((ty, vector), (_, index)) = (self.typed_operand()?, self.next_operand()?);
                (Kind::ExtractElement { vector, index }, ty.element().map_or(ty, Type::Scalar))
            }
            "insertelement" => {
                let (ty, vector) = self.typed_operand()?;
                (Kind::InsertElement { vector, lane: self.next_operand()?.1, index: self.next_operand()?.1 }, ty)
            }
            "shufflevector" => self.shuffle()?,
            "extractvalue" => {
                let ((ty, aggregate), path) = (self.typed_operand()?, self.path()?);
                let member = ty.member_at(&path).ok_or_else(|| token.invalid(format!("`{ty}` has no such member")))?;
                (Kind::ExtractValue { aggregate, path }, member.clone())
            }
            "insertvalue" => {
                let (ty, aggregate) = self.typed_operand()?;
                (Kind::InsertValue { aggregate, member: self.next_operand()?.1, path: self.path()? }, ty)
            }
            "alloca" => (self.alloca()?, self.pointer()),
            "load" | "store" => self.access(token)?,
            "getelementptr" => self.address()?,
            "phi" => self.phi()?,
            word => match intrinsics::instruction(word) {
                Some(op) => self.lanewise(op)?,
                None if among(word, UNSUPPORTED) => return Err(token.unsupported(format_args!("`{word}`"))),
                None => return Err(token.expected("an instruction")),
            },
        }))
    }

    pub fn flags(&mut self, allowed: &[Flag]) -> Flags {
        let mut flags = Flags::NONE;
        loop {
            let token = self.peek();
            if token.class != Class::Word {
                return flags;
            }
            match allowed.iter().find(|flag| flag.name() == token.text) {
                Some(&flag) => flags = flags.with(flag),
                _ if token.text == "fast" && allowed == FAST_MATH => {
                    flags = allowed.iter().copied().fold(flags, Flags::with)
                }
                _ => return flags,
            }
            self.at += 1;
        }
    }

    fn lanewise(&mut self, op: Op) -> Result<(Kind, Type)> {
        let flags = self.flags(flags_of(op));
        let (operands, ty) = if op.is_cast() {
            let (operand, to) = self.cast()?;
            (vec![operand], to)
        } else if op == Op::Select {
            let ((_, condition), (ty, then)) = (self.typed_operand()?, self.next_operand()?);
            (vec![condition, then, self.next_operand()?.1], ty)
        } else {
            self.operands_of_one_type(op.arity())?
        };
        Ok((Kind::Lanewise { op, flags, operands }, ty))
    }

    fn operands_of_one_type(&mut self, count: usize) -> Result<(Vec<Operand>, Type)> {
        let (ty, mut operands) = (self.ty()?, Vec::with_capacity(count));
        while operands.len() < count {
            if !operands.is_empty() {
                self.expect(",")?;
            }
            operands.push(self.operand(&ty)?);
        }
        Ok((operands, ty))
    }

    fn cast(&mut self) -> Result<(Operand, Type)> {
        let operand = self.typed_operand()?.1;
        self.expect("to")?;
        Ok((operand, self.ty()?))
    }

    fn comparison(&mut self, token: Token) -> Result<(Kind, Type)> {
        let flags = self.flags(if token.text == "icmp" { &[Flag::SameSign] } else { FAST_MATH });
        let predicate = self.take();
        let op = match token.text {
            "icmp" => IntPredicate::named(predicate.text).map(Op::ICmp),
            _ => FloatPredicate::named(predicate.text).map(Op::FCmp),
        };
        let op = op.ok_or_else(|| predicate.expected(format_args!("a predicate of `{}`", token.text)))?;
        let (operands, ty) = self.operands_of_one_type(2)?;
        Ok((Kind::Lanewise { op, flags, operands }, ty.with_element(Element::BOOL)))
    }

    fn shuffle(&mut self) -> Result<(Kind, Type)> {
        let ((ty, first), (_, second)) = (self.typed_operand()?, self.next_operand()?);
        self.expect(",")?;
        let token = self.peek();
        let (Type::Vector(lanes, Element::Int(32)), constant) = self.typed_constant()? else {
            return Err(token.invalid("a shuffle's mask must be a constant vector of `i32`"));
        };
        let entry = |index| match *constant.part(index as usize) {
            Constant::Bits(lane) => Some(lane as u32),
            Constant::Zero => Some(0),
            _ => None,
        };
        let mask = (0..if lanes.scalable { 1 } else { lanes.min }).map(entry).collect();
        Ok((Kind::Shuffle { first, second, mask }, ty.element().map_or(ty, |element| Type::Vector(lanes, element))))
    }

    fn path(&mut self) -> Result<Vec<u32>> {
        let mut path = Vec::new();
        while self.eat_comma() {
            path.push(self.number()?.try_into().unwrap_or(u32::MAX));
        }
        if path.is_empty() { Err(self.peek().expected("`,` and an index")) } else { Ok(path) }
    }

    fn alloca(&mut self) -> Result<Kind> {
        if let Some(word) = self.eat_any("inalloca swifterror") {
            return Err(word.unsupported(format_args!("`{}`", word.text)));
        }
        let ty = self.memory_type()?;
        let (mut count, mut align) = (1, ty.alignment().max(self.layout.alignment(&ty)));
        while self.eat_comma() {
            let token = self.peek();
            if self.eat("align") {
                align = self.alignment()?;
            } else if self.sees("addrspace") {
                self.address_space()?;
            } else if let (_, Operand::Constant(_, Constant::Bits(given))) = self.typed_operand()? {
                count = given.try_into().unwrap_or(u64::MAX);
            } else {
                return Err(token.unsupported("an `alloca` whose size is not constant"));
            }
        }
        Ok(Kind::Alloca { ty, count, align })
    }

    fn access(&mut self, token: Token) -> Result<(Kind, Type)> {
        if self.sees("atomic") {
            return Err(self.peek().unsupported(format_args!("an atomic `{}`", token.text)));
        }
        let (volatile, ty) = (self.eat("volatile"), self.ty()?);
        if ty.is_aggregate() {
            self.layout.check(&ty, token)?;
        }
        let value = (token.text == "store").then(|| self.operand(&ty)).transpose()?;
        let address = self.next_operand()?.1;
        let align = match self.eat_comma() {
            true => self.expect("align").and_then(|()| self.alignment())?,
            false => self.layout.alignment(&ty),
        };
        Ok(match value {
            Some(value) => (Kind::Store { value, address, align, volatile }, Type::Void),
            None => (Kind::Load { address, align, volatile }, ty),
        })
    }

    fn address(&mut self) -> Result<(Kind, Type)> {
        let mut inbounds = false;
        while matches!(self.peek().text, "inbounds" | "nuw" | "nusw") {
            inbounds |= self.take().text == "inbounds";
        }
        let (ty, (mut result, base), mut indices) = (self.memory_type()?, self.next_operand()?, Vec::new());
        while self.eat_comma() {
            let (index_type, index) = self.typed_operand()?;
            if let (Type::Vector(lanes, _), Type::Scalar(pointer)) = (index_type, &result) {
                result = Type::Vector(lanes, *pointer);
            }
            indices.push(index);
        }
        Ok((Kind::GetElementPtr { ty, inbounds, base, indices }, result))
    }

    fn phi(&mut self) -> Result<(Kind, Type)> {
        self.flags(FAST_MATH);
        let (ty, mut incoming) = (self.ty()?, Vec::new());
        while if incoming.is_empty() { self.sees("[") } else { self.eat_comma() } {
            self.expect("[")?;
            let value = self.operand(&ty)?;
            self.expect(",")?;
            incoming.push((value, self.block_name()?));
            self.expect("]")?;
        }
        Ok((Kind::Phi(incoming), ty))
    }

    fn call(&mut self) -> Result<Option<(Kind, Type)>> {
        let (flags, convention, result) = (self.flags(FAST_MATH), self.convention()?, self.result()?);
        let written = self.sees("(").then(|| self.list("(", Self::type_or_ellipsis)).transpose()?;
        let token = self.peek();
        let name = (token.class == Class::Global).then(|| token.borrowed_name()).transpose()?;
        let intrinsic = name.as_deref().and_then(intrinsics::stem);
        if self.sees("asm") {
            return Err(token.unsupported("inline assembly"));
        } else if intrinsic.is_some_and(intrinsics::has_no_effect) {
            self.at += 1;
            self.skip_group("(");
            while self.function_attribute(&mut FunctionAttributes::default())? {}
            self.skip_group("[");
            return Ok(None);
        }
        let intrinsic = intrinsic.map(|stem| intrinsics::named(stem, self.take())).transpose()?;
        let callee = match intrinsic {
            Some(intrinsic) => Err(intrinsic),
            None => Ok(self.operand(&self.pointer())?),
        };
        let (parameters, arguments): (Vec<_>, Vec<_>) = self
            .list("(", |parser| {
                let parameter = parser.parameter()?;
                parser.operand(&parameter.ty).map(|argument| (parameter, argument))
            })?
            .into_iter()
            .unzip();
        let mut attributes = FunctionAttributes::default();
        while self.function_attribute(&mut attributes)? {}
        attributes.refusal.map_or(Ok(()), Err)?;
        if self.sees("[") {
            return Err(self.peek().unsupported("an operand bundle"));
        }

        let ty = result.ty.clone();
        let mut signature = Signature { convention, result, parameters, named: None, unsupported: None };
        if let Some(written) = written {
            let types = Vec::from_iter(written.iter().map_while(Option::as_ref));
            signature.named = (types.len() < written.len()).then_some(types.len());
            let given = signature.parameters.iter().take(signature.named.unwrap_or(usize::MAX));
            if !given.map(|parameter| &parameter.ty).eq(types) {
                return Err(token.invalid("the arguments do not match the function type written in the call"));
            }
        }
        let kind = match callee {
            Err(intrinsic) => intrinsic.apply(token, flags, &signature, arguments)?,
            Ok(callee) => {
                if let Some(declared) = name.and_then(|name| self.callees.get(&*name)) {
                    inherit(&mut signature, declared.as_ref().map_err(Clone::clone)?);
                }
                Kind::Call { callee, signature: Box::new(signature), arguments }
            }
        };
        Ok(Some((kind, ty)))
    }

    pub fn type_or_ellipsis(&mut self) -> Result<Option<Type>> {
        (!self.eat("...")).then(|| self.ty()).transpose()
    }
}

/// As in LLVM, the attributes that a callee declares hold at a direct call that does not repeat them.
pub fn inherit(call: &mut Signature, callee: &Signature) {
    let parameters = call.parameters.iter_mut().zip(&callee.parameters);
    for (given, declared) in parameters.chain([(&mut call.result, &callee.result)]) {
        if given.ty == declared.ty {
            given.extension = given.extension.or(declared.extension);
            given.sret = given.sret.take().or_else(|| declared.sret.clone());
            given.byval = given.byval.take().or_else(|| declared.byval.clone());
            given.align = given.align.or(declared.align.filter(|_| given.byval.is_some()));
        }
    }
}
