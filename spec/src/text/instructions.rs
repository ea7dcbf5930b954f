//! Reads the instructions that are not terminators, and works out the type of each result.

use super::Result;
use super::attributes::FunctionAttributes;
use super::intrinsics;
use super::parser::{Parser, among, fitted};
use super::token::{Class, Token};
use crate::diagnostic::Position;
use crate::ir::{Constant, Instruction, Intrinsic, Kind, Operand, Signature};
use crate::semantics::{Compound, Flag, Flags, FloatPredicate, IntPredicate, Op};
use crate::types::{Element, Type};

const UNSUPPORTED: &str = "addrspacecast fence cmpxchg atomicrmw va_arg invoke callbr indirectbr resume \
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
    /// Adds the instruction whose keyword has been read, and gives its type. A call may come to none, or to several.
    #[inline]
    pub fn instruction(&mut self, token: Token) -> Result<Type> {
        match token.text {
            "call" => self.call(),
            "tail" | "notail" => self.expect("call").and_then(|()| self.call()),
            "icmp" | "fcmp" => self.comparison(token),
            "shufflevector" => self.shuffle(),
            "load" | "store" => self.access(token),
            "getelementptr" => self.address(),
            "phi" => self.phi(),
            word => match intrinsics::instruction(word) {
                Some(op) => self.lanewise(op),
                None => self.other_instruction(token).map(|(kind, ty)| self.add(kind, ty)),
            },
        }
    }

    /// An instruction is large, so it is made where it will stay. Its position and its result are filled in later.
    #[inline(always)]
    fn add(&mut self, kind: Kind, ty: Type) -> Type {
        self.instructions.push(Instruction { position: Position::default(), result: None, kind });
        ty
    }

    fn other_instruction(&mut self, token: Token) -> Result<(Kind, Type)> {
        Ok(match token.text {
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
            word if among(word, UNSUPPORTED) => return Err(token.unsupported(format_args!("`{word}`"))),
            _ => return Err(token.expected("an instruction")),
        })
    }

    #[inline]
    pub fn flags(&mut self, allowed: &[Flag]) -> Flags {
        // No flag starts as a vector or an integer does.
        if matches!(self.rest(), [b'<' | b'i', ..]) { Flags::NONE } else { self.written_flags(allowed) }
    }

    fn written_flags(&mut self, allowed: &[Flag]) -> Flags {
        let mut flags = Flags::NONE;
        loop {
            match allowed.iter().find(|flag| self.eat(flag.name())) {
                Some(&flag) => flags = flags.with(flag),
                _ if self.sees("fast") && allowed == FAST_MATH => {
                    self.take();
                    flags = allowed.iter().copied().fold(flags, Flags::with)
                }
                _ => return flags,
            }
        }
    }

    fn lanewise(&mut self, op: Op) -> Result<Type> {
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
        Ok(self.add(Kind::Lanewise { op, flags, operands }, ty))
    }

    #[inline(always)]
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

    #[inline]
    fn cast(&mut self) -> Result<(Operand, Type)> {
        let operand = self.typed_operand()?.1;
        self.expect("to")?;
        Ok((operand, self.ty()?))
    }

    fn comparison(&mut self, token: Token) -> Result<Type> {
        let flags = self.flags(if token.text == "icmp" { &[Flag::SameSign] } else { FAST_MATH });
        let predicate = self.take_word();
        let op = compared(token.text, predicate)?;
        let (operands, ty) = self.operands_of_one_type(2)?;
        Ok(self.add(Kind::Lanewise { op, flags, operands }, ty.with_element(Element::BOOL)))
    }

    fn shuffle(&mut self) -> Result<Type> {
        let ((ty, first), (_, second)) = (self.typed_operand()?, self.next_operand()?);
        self.expect(",")?;
        let start = self.at;
        let (Type::Vector(lanes, Element::Int(32)), constant) = self.typed_constant()? else {
            return Err(self.token(start).invalid("a shuffle's mask must be a constant vector of `i32`"));
        };
        let entry = |lane: &Constant| match *lane {
            Constant::Bits(lane) => Some(lane as u32),
            Constant::Zero => Some(0),
            _ => None,
        };
        let mask = match &constant {
            Constant::List(parts) if !lanes.scalable => parts.iter().map(entry).collect(),
            uniform => vec![entry(uniform.part(0)); if lanes.scalable { 1 } else { lanes.min as usize }],
        };
        Ok(self.add(
            Kind::Shuffle { first, second, mask },
            ty.element().map_or(ty, |element| Type::Vector(lanes, element)),
        ))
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
        let (mut count, mut align) = (1, self.layout.preferred(&ty));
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

    fn access(&mut self, token: Token) -> Result<Type> {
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
            Some(value) => self.add(Kind::Store { value, address, align, volatile }, Type::Void),
            None => self.add(Kind::Load { address, align, volatile }, ty),
        })
    }

    fn address(&mut self) -> Result<Type> {
        let mut inbounds = false;
        loop {
            if self.eat("inbounds") {
                inbounds = true;
            } else if !self.eat("nuw") && !self.eat("nusw") {
                break;
            }
        }
        let (ty, (mut result, base), mut indices) = (self.memory_type()?, self.next_operand()?, Vec::with_capacity(1));
        while self.eat_comma() {
            let (index_type, index) = self.typed_operand()?;
            if let (Type::Vector(lanes, _), Type::Scalar(pointer)) = (index_type, &result) {
                result = Type::Vector(lanes, *pointer);
            }
            indices.push(index);
        }
        Ok(self.add(Kind::GetElementPtr { ty, inbounds, base, indices }, result))
    }

    fn phi(&mut self) -> Result<Type> {
        self.flags(FAST_MATH);
        let (ty, mut incoming) = (self.ty()?, Vec::with_capacity(2));
        while if incoming.is_empty() { self.sees("[") } else { self.eat_comma() } {
            self.expect("[")?;
            let value = self.operand(&ty)?;
            self.expect(",")?;
            incoming.push((value, self.block_name()?));
            self.expect("]")?;
        }
        Ok(self.add(Kind::Phi(incoming), ty))
    }

    fn call(&mut self) -> Result<Type> {
        let (flags, convention, result) = (self.flags(FAST_MATH), self.convention()?, self.result()?);
        let written = self.sees("(").then(|| self.list("(", Self::type_or_ellipsis)).transpose()?;
        let token = self.peek();
        let name = (token.class == Class::Global).then(|| token.borrowed_name()).transpose()?;
        let known = self.intrinsics.get(token.text).copied();
        let stem = name.as_deref().filter(|_| known.is_none()).and_then(intrinsics::stem);
        if self.sees("asm") {
            return Err(token.unsupported("inline assembly"));
        } else if stem.is_some_and(intrinsics::has_no_effect) {
            self.pass(token);
            self.skip_group("(");
            while self.function_attribute(&mut FunctionAttributes::default())? {}
            self.skip_group("[");
            return Ok(Type::Void);
        }
        let new = stem.map(|stem| intrinsics::named(stem, token)).transpose()?;
        self.intrinsics.extend(new.map(|intrinsic| (token.text, intrinsic)));
        let mut callee = match known.or(new) {
            Some(intrinsic) => {
                self.pass(token);
                Err(intrinsic)
            }
            None => Ok(self.operand(&self.pointer())?),
        };
        let mut parameters = Vec::with_capacity(4);
        let arguments = self.list("(", |parser| {
            if let (Err(intrinsics::Intrinsic::Comparison(keyword)), 2) = (&callee, parameters.len()) {
                parser.expect("metadata")?;
                parser.expect("!")?;
                let predicate = parser.take();
                if predicate.class != Class::String {
                    return Err(predicate.expected("a quoted predicate"));
                }
                let op = compared(keyword, predicate)?;
                callee = Err(intrinsics::Intrinsic::Across(Intrinsic::Lanewise(op), Some(4)));
                parser.expect(",")?;
            }
            let parameter = parser.parameter()?;
            let argument = parser.operand(&parameter.ty);
            parameters.push(parameter);
            argument
        })?;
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
            Err(intrinsic) => intrinsic.apply(self, token, flags, &signature, arguments)?,
            Ok(callee) => {
                if let Some(declared) = name.and_then(|name| self.callees.get(&*name)) {
                    inherit(&mut signature, declared.as_ref().map_err(Clone::clone)?);
                }
                signature.parameters = fitted(signature.parameters);
                Kind::Call { callee, signature: Box::new(signature), arguments: fitted(arguments) }
            }
        };
        if matches!(kind, Kind::Intrinsic { intrinsic: Intrinsic::Trap, .. })
            && attributes.strings.contains_key("trap-func-name")
        {
            return Err(token.unsupported("a trap with `trap-func-name`"));
        }
        Ok(self.add(kind, ty))
    }

    pub fn type_or_ellipsis(&mut self) -> Result<Option<Type>> {
        (!self.eat("...")).then(|| self.ty()).transpose()
    }
}

/// The operation of `icmp` or `fcmp` with a predicate, which is quoted in a call.
#[inline]
fn compared(keyword: &str, predicate: Token) -> Result<Op> {
    let name = if predicate.class == Class::String { predicate.text.trim_matches('"') } else { predicate.text };
    let op = match keyword {
        "icmp" => IntPredicate::named(name).map(Op::ICmp),
        _ => FloatPredicate::named(name).map(Op::FCmp),
    };
    op.ok_or_else(|| predicate.expected(format_args!("a predicate of `{keyword}`")))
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

/// Whether [`inherit`] can take anything from this signature.
pub fn is_inherited(callee: &Signature) -> bool {
    let mut all = callee.parameters.iter().chain([&callee.result]);
    all.any(|it| it.extension.is_some() || it.sret.is_some() || it.byval.is_some() || it.align.is_some())
}
