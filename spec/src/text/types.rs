//! Reads types. Named types are written out where they are used, and every pointer is an opaque one.

use rustc_hash::FxHashMap;

use super::Result;
use super::data_layout::unnatural;
use super::parser::{Parser, among, contain};
use super::simple_type::Simple;
use super::spelling;
use super::token::{Class, Token};
use crate::limits;
use crate::types::{Count, Element, Format, Type};

const UNSUPPORTED: &str = "x86_fp80 fp128 ppc_fp128 x86_mmx x86_amx token metadata label";

#[derive(Default)]
pub struct NamedTypes {
    definitions: FxHashMap<String, Definition>,
    /// How many types are being read, one within another.
    depth: usize,
    /// The parts that have been copied out of definitions.
    copied: usize,
    /// Whether the type being read is what a typed pointer points to, of which only the spelling matters.
    in_pointee: bool,
}

enum Definition {
    /// It starts at this offset.
    Unread(usize),
    BeingRead,
    Read(Result<Type>),
}

impl NamedTypes {
    /// Notes where the definition of a name starts, unless it has one.
    pub fn declare(&mut self, name: String, start: usize) -> bool {
        self.definitions.insert(name, Definition::Unread(start)).is_none()
    }
}

/// The number of parts of a type, and its depth.
fn extent(ty: &Type) -> (usize, usize) {
    let members = match ty {
        Type::Array(_, item) => std::slice::from_ref(&**item),
        Type::Struct { fields, .. } => fields,
        _ => &[],
    };
    members.iter().map(extent).fold((1, 1), |(parts, depth), member| (parts + member.0, depth.max(member.1 + 1)))
}

fn too_deep(token: Token) -> crate::diagnostic::Diagnostic {
    token.invalid(format!("this type nests past the limit of {}", limits::NESTING))
}

impl Parser<'_> {
    pub fn pointer(&self) -> Type {
        Type::Scalar(Element::Pointer(self.layout.pointer_bits))
    }

    /// A type that values can have.
    #[inline]
    pub fn ty(&mut self) -> Result<Type> {
        match self.simple_type() {
            Some(simple) => Ok(simple.into()),
            None => self.any_type(),
        }
    }

    /// Takes the next type if it is a simple one.
    #[inline(never)]
    pub fn simple_type(&mut self) -> Option<Simple> {
        if self.types.depth + 1 >= limits::NESTING {
            return None;
        }
        let (text, start) = (self.text.as_bytes(), self.at);
        let (simple, length) = Simple::read(text.get(start..)?, self.layout.pointer_bits)?;
        self.at = match text[start + length..] {
            // Mostly a name, a number or a comma follows, which shows at once that the type has ended.
            [b' ', b'%' | b'0'..=b'9', ..] => start + length + 1,
            [b',', ..] => start + length,
            _ => self.past_type(start + length)?,
        };
        Some(simple)
    }

    /// Where the next token starts, if a type that has been read up to `end` surely goes no further.
    #[inline(always)]
    fn past_type(&self, end: usize) -> Option<usize> {
        let text = self.text.as_bytes();
        let is_whole = text[end - 1] == b'>' || spelling::plainly_ends(text, end);
        let next = spelling::past_filler(text, end);
        (is_whole && !matches!(text[next..], [b'*' | b'(', ..] | [b'a', b'd', ..])).then_some(next)
    }

    #[inline(never)]
    fn any_type(&mut self) -> Result<Type> {
        let token = self.peek();
        match self.type_or_void()? {
            Type::Void => Err(token.invalid("only a function's result can be `void`")),
            ty => Ok(ty),
        }
    }

    pub fn type_or_void(&mut self) -> Result<Type> {
        if self.types.depth >= limits::NESTING {
            return Err(too_deep(self.peek()));
        }
        if let Some(simple) = self.simple_type() {
            return Ok(simple.into());
        } else if let Some(next) = self.sees("void").then(|| self.past_type(self.at + "void".len())).flatten() {
            self.at = next;
            return Ok(Type::Void);
        }
        self.types.depth += 1;
        let ty = match self.last_star() {
            Some(star) => self.typed_pointer(star),
            None => self.plain_type(),
        };
        self.types.depth -= 1;
        ty
    }

    /// The last `*` of the type that starts here, if it is a typed pointer.
    fn last_star(&mut self) -> Option<usize> {
        let (mut at, mut star) = (self.after(self.at), None);
        loop {
            match self.token(at).text {
                "*" => star = Some(at),
                "(" | "addrspace" => {}
                _ => return star,
            }
            at = self.after(at);
        }
    }

    /// What the typed pointer that starts at this offset points to, if it is one.
    pub fn pointee_at(&mut self, start: usize) -> Result<Option<Type>> {
        let (resume, token) = (std::mem::replace(&mut self.at, start), self.token(start));
        let pointee = match self.last_star() {
            Some(star) if star == self.after(start) => Some(self.plain_type()?),
            star => star.map(|_| self.pointer()),
        };
        self.at = resume;
        pointee.as_ref().map_or(Ok(()), |ty| self.layout.check(ty, token))?;
        Ok(pointee.filter(|ty| *ty != Type::Void))
    }

    fn typed_pointer(&mut self, star: usize) -> Result<Type> {
        let start = self.at;
        let outer = std::mem::replace(&mut self.types.in_pointee, true);
        let pointee = contain(self.plain_type());
        self.types.in_pointee = outer;
        pointee.map(drop)?;
        let before = Vec::from_iter(self.tokens(start).take_while(|token| token.start() < star));
        if let [.., keyword @ Token { text: "addrspace", .. }, _, _, _] = before[..] {
            self.at = keyword.start();
            self.address_space()?;
        }
        self.at = star;
        self.advance(1);
        Ok(self.pointer())
    }

    fn plain_type(&mut self) -> Result<Type> {
        if self.sees("{") {
            return self.struct_type(false);
        }
        let token = self.take();
        if let Some(format) = Format::ALL.into_iter().find(|format| format.name() == token.text) {
            return Ok(Type::Scalar(Element::Float(format)));
        }
        match token.text {
            "void" => Ok(Type::Void),
            "ptr" => self.address_space().map(|()| self.pointer()),
            "<" if self.sees("{") => {
                let ty = self.struct_type(true)?;
                self.expect(">").map(|()| ty)
            }
            "<" => self.vector_type(),
            "target" => self.target_type(token),
            "[" => {
                let length = self.number()?;
                self.expect("x")?;
                let item = self.ty()?;
                self.expect("]").map(|()| Type::Array(length, Box::new(item)))
            }
            _ if token.class == Class::Local => self.named_type(token),
            word => match word.strip_prefix('i').and_then(|bits| bits.parse().ok()) {
                Some(bits @ 1..=128) => Ok(Type::Scalar(Element::Int(bits))),
                Some(129..=0x80_0000) => Err(token.unsupported(format_args!("`{word}`, wider than 128 bits,"))),
                _ if among(word, UNSUPPORTED) => Err(token.unsupported(format_args!("the type `{word}`"))),
                _ => Err(token.expected("a type")),
            },
        }
    }

    fn struct_type(&mut self, packed: bool) -> Result<Type> {
        let token = self.peek();
        let fields = self.list("{", Self::ty)?;
        if fields.iter().any(Type::is_scalable) && !fields.iter().all(Type::is_scalable) {
            return Err(token.unsupported("a struct of both scalable and fixed fields"));
        }
        Ok(Type::Struct { fields, packed })
    }

    fn target_type(&mut self, token: Token) -> Result<Type> {
        self.expect("(")?;
        let name = self.expect_class(Class::String, "the name of a target's type")?;
        if name.name()? != "riscv.vector.tuple" {
            return Err(token.unsupported(format_args!("the type `target({})`", name.text)));
        }
        self.expect(",")?;
        let field = self.ty()?;
        self.expect(",")?;
        let tuple = match (field, self.number()?) {
            (Type::Vector(Count { min, scalable: true }, Element::Int(8)), fields) => Type::tuple(fields, min),
            _ => None,
        };
        self.expect(")")?;
        tuple.ok_or_else(|| token.invalid("a tuple has 2 to 8 scalable vectors of `i8`, in 8 registers at most"))
    }

    fn vector_type(&mut self) -> Result<Type> {
        let scalable = self.eat("vscale");
        if scalable {
            self.expect("x")?;
        }
        let token = self.peek();
        let min = match self.number()? {
            0 => return Err(token.invalid("a vector needs at least one lane")),
            lanes if lanes <= limits::LANES.into() => lanes as u32,
            lanes => return Err(token.invalid(format!("{lanes} lanes are past the limit of {}", limits::LANES))),
        };
        self.expect("x")?;
        let token = self.peek();
        let Type::Scalar(element) = self.ty()? else {
            return Err(token.invalid("a lane must be an integer, a float or a pointer"));
        };
        self.expect(">").map(|()| Type::Vector(Count { min, scalable }, element))
    }

    pub fn named_type(&mut self, token: Token) -> Result<Type> {
        let name = token.name()?;
        let ty = match self.types.definitions.get(&name) {
            None => return Err(token.invalid(format!("the type `{}` is not defined", token.text))),
            Some(_) if self.types.in_pointee => return Ok(self.pointer()),
            Some(Definition::BeingRead) => return Err(token.invalid(format!("`{}` contains itself", token.text))),
            Some(Definition::Read(ty)) => ty.clone(),
            Some(&Definition::Unread(start)) => {
                self.types.definitions.insert(name.clone(), Definition::BeingRead);
                let resume = std::mem::replace(&mut self.at, start);
                let ty = match self.sees("opaque") {
                    true => Err(self.peek().unsupported(format_args!("a value of the opaque type `{}`", token.text))),
                    false => self.ty(),
                };
                self.at = resume;
                self.types.definitions.insert(name, Definition::Read(ty.clone()));
                ty
            }
        }?;
        let (parts, depth) = extent(&ty);
        self.types.copied += parts;
        if self.types.copied > limits::NAMED_TYPE_PARTS {
            let limit = limits::NAMED_TYPE_PARTS;
            return Err(token.invalid(format!("written out, the named types are past the limit of {limit} parts")));
        }
        if self.types.depth + depth > limits::NESTING { Err(too_deep(token)) } else { Ok(ty) }
    }

    /// A type whose size or offsets matter.
    pub fn memory_type(&mut self) -> Result<Type> {
        let (start, ty) = (self.at, self.ty()?);
        if self.layout.keeps_natural(&ty) { Ok(ty) } else { Err(unnatural(&ty, self.token(start))) }
    }
}
