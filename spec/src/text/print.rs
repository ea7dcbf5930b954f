//! Prints a module as LLVM 22 reads it. Reading the text back gives the same module, positions aside.
//!
//! A function whose body is not supported is printed as a declaration, and what is left out stays out.

use std::fmt::{self, Display, Formatter};

use super::floats;
use super::intrinsics::{REDUCTIONS, flag_argument, is_instruction};
use crate::ir::{
    BlockId, Body, Bulk, CALL_LISTS, Constant, Extension, Function, Global, Instruction, Intrinsic, Kind, Linkage,
    Module, Operand, Parameter, Signature, Terminator, Transfer, Visibility,
};
use crate::semantics::{Compound, Flag, Flags, Op};
use crate::term::{Rounding, Term};
use crate::types::{Element, Type};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.data_layout.iter().try_for_each(|layout| writeln!(f, "target datalayout = {}", quoted(layout)))?;
        self.triple.iter().try_for_each(|triple| writeln!(f, "target triple = {}", quoted(triple)))?;
        self.globals.iter().try_for_each(|global| writeln!(f, "{global}"))?;
        self.functions.iter().try_for_each(|function| write!(f, "\n{function}"))?;
        if self.has_ident { writeln!(f, "\n!llvm.ident = !{{!0}}\n!0 = !{{!\"lanelaw\"}}") } else { Ok(()) }
    }
}

impl Display for Global {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Global { ty, align, initializer, .. } = self;
        let external = when(initializer.is_none() && self.linkage == Linkage::External, "external ");
        let prefix = prefix(self.linkage, self.visibility, initializer.is_some());
        let kind = if self.read_only { "constant" } else { "global" };
        let initializer = initializer.as_ref().map_or(String::new(), |value| format!(" {}", constant(ty, value)));
        let appending = when(CALL_LISTS.iter().any(|list| list.0 == self.name), "appending ");
        write!(f, "@{} = {external}{prefix}{appending}{kind} {ty}{initializer}, align {align}", name(&self.name))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let body = self.body.as_ref().and_then(|body| body.as_ref().ok());
        let named = self.signature.parameters.iter().enumerate().map(|(index, declared)| match body {
            Some(body) => format!("{} %{}", parameter(declared), name(&body.values[index].name)),
            None => parameter(declared),
        });
        let parameters = commas(named.chain(self.signature.named.map(|_| "...".into())));
        let linkage = if body.is_none() && self.body.is_some() { Linkage::External } else { self.linkage };
        let keyword = if body.is_some() { "define" } else { "declare" };
        let (prefix, result) = (prefix(linkage, self.visibility, body.is_some()), result(&self.signature));
        write!(f, "{keyword} {prefix}{result} @{}({parameters})", name(&self.name))?;
        self.attributes.iter().try_for_each(|(key, value)| write!(f, " {}={}", quoted(key), quoted(value)))?;
        let Some(body) = body else { return writeln!(f) };
        writeln!(f, " {{")?;
        for block in &body.blocks {
            writeln!(f, "{}:", name(&block.name))?;
            for instruction in &block.instructions {
                writeln!(f, "  {}", body.spell(instruction))?;
            }
            writeln!(f, "  {}", body.spell_terminator(&block.terminator))?;
        }
        writeln!(f, "}}")
    }
}

fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

fn commas(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

fn quoted(text: &str) -> String {
    let byte = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", text.bytes().map(byte).collect::<String>())
}

/// A name, in quotes if it needs them, without its sigil.
pub fn name(text: &str) -> String {
    let is_word = !text.starts_with(|first: char| first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-$._".contains(&byte));
    let is_number = text.parse::<u32>().is_ok_and(|number| number.to_string() == text);
    if is_word || is_number { text.into() } else { quoted(text) }
}

fn prefix(linkage: Linkage, visibility: Visibility, defined: bool) -> String {
    let linkage = match linkage {
        Linkage::External => "",
        Linkage::Internal => "internal ",
        Linkage::Weak if defined => "weak ",
        Linkage::Weak => "extern_weak ",
    };
    let visibility = match visibility {
        Visibility::Default => "",
        Visibility::Hidden => "hidden ",
        Visibility::Protected => "protected ",
    };
    format!("{linkage}{visibility}")
}

fn attributes(parameter: &Parameter) -> impl Iterator<Item = String> {
    let attributes = [
        parameter.extension.map(|extension| if extension == Extension::Sign { "signext" } else { "zeroext" }.into()),
        parameter.noalias.then(|| "noalias".into()),
        parameter.byval.as_ref().map(|ty| format!("byval({ty})")),
        parameter.sret.as_ref().map(|ty| format!("sret({ty})")),
        parameter.align.map(|align| format!("align {align}")),
        (parameter.dereferenceable > 0).then(|| format!("dereferenceable({})", parameter.dereferenceable)),
    ];
    attributes.into_iter().flatten()
}

/// A type and its attributes.
pub fn parameter(parameter: &Parameter) -> String {
    attributes(parameter).fold(parameter.ty.to_string(), |text, attribute| format!("{text} {attribute}"))
}

/// The calling convention, the attributes of the result, and its type.
pub fn result(signature: &Signature) -> String {
    let words = signature.convention.clone().into_iter().chain(attributes(&signature.result));
    words.chain([signature.result.ty.to_string()]).collect::<Vec<_>>().join(" ")
}

/// A constant of type `ty`, without the type.
pub fn constant(ty: &Type, value: &Constant) -> String {
    let lane = ty.element().map_or(Type::Void, Type::Scalar);
    let typed = |ty: &Type, value| format!("{ty} {}", constant(ty, value));
    match (value, ty.element()) {
        (Constant::Poison, _) => "poison".into(),
        (Constant::Undef, _) => "undef".into(),
        (Constant::Zero, _) | (Constant::Bits(_), None) => "zeroinitializer".into(),
        (&Constant::Bits(bits), Some(element)) => match element {
            Element::BOOL => (bits == 1).to_string(),
            Element::Int(width) => Term::constant(width, bits).signed_value().unwrap_or_default().to_string(),
            Element::Float(format) => floats::literal(bits, format),
            Element::Pointer(_) if bits == 0 => "null".into(),
            Element::Pointer(width) => format!("inttoptr (i{width} {bits} to ptr)"),
        },
        (Constant::Splat(value), _) => format!("splat ({})", typed(&lane, value)),
        (Constant::Symbol(..), Some(Element::Int(bits))) => {
            format!("ptrtoint ({} to {ty})", typed(&Type::Scalar(Element::Pointer(bits)), value))
        }
        (Constant::Symbol(symbol, 0), _) => format!("@{}", name(symbol)),
        (Constant::Symbol(symbol, offset), _) => format!("getelementptr (i8, ptr @{}, i64 {offset})", name(symbol)),
        (Constant::List(parts), _) => {
            let parts = commas((0..).zip(parts).map(|(index, part)| typed(ty.member(index).unwrap_or(&lane), part)));
            match ty {
                Type::Array(..) => format!("[{parts}]"),
                Type::Struct { packed: false, .. } => format!("{{ {parts} }}"),
                Type::Struct { packed: true, .. } => format!("<{{ {parts} }}>"),
                _ => format!("<{parts}>"),
            }
        }
    }
}

/// A type as it ends the name of an intrinsic.
pub(super) fn mangled(ty: &Type) -> String {
    let element = match ty.element() {
        Some(Element::Float(crate::types::Format::BFloat)) => "bf16".into(),
        Some(Element::Float(format)) => format!("f{}", format.bits()),
        Some(Element::Int(bits)) => format!("i{bits}"),
        Some(Element::Pointer(_)) | None => "p0".into(),
    };
    match ty {
        Type::Vector(lanes, _) => format!("{}v{}{element}", when(lanes.scalable, "nx"), lanes.min),
        _ => element,
    }
}

fn flag_words(flags: Flags) -> String {
    let written =
        Flag::ALL.iter().filter(|&&flag| flags.has(flag) && !matches!(flag, Flag::ZeroPoison | Flag::MinPoison));
    written.map(|flag| format!("{} ", flag.name())).collect()
}

impl Body {
    /// An instruction of this body as one line of LLVM IR.
    pub fn spell(&self, instruction: &Instruction) -> String {
        match instruction.result.map(|result| &self.values[result.index()]) {
            Some(result) => format!("%{} = {}", name(&result.name), self.spell_kind(&instruction.kind, &result.ty)),
            None => self.spell_kind(&instruction.kind, &Type::Void),
        }
    }

    fn bare(&self, operand: &Operand) -> String {
        match operand {
            Operand::Value(value) => format!("%{}", name(&self.values[value.index()].name)),
            Operand::Constant(ty, value) => constant(ty, value),
        }
    }

    fn typed(&self, operand: &Operand) -> String {
        format!("{} {}", self.type_of(operand), self.bare(operand))
    }

    fn label(&self, block: BlockId) -> String {
        format!("%{}", name(&self.blocks[block.index()].name))
    }

    fn spell_kind(&self, kind: &Kind, ty: &Type) -> String {
        let all = commas(kind.operands().into_iter().map(|operand| self.typed(operand)));
        let indices = |path: &[u32]| commas(path.iter().map(u32::to_string));
        match kind {
            Kind::Lanewise { op, flags, operands } => self.spell_lanewise(*op, *flags, operands, ty),
            Kind::Bitcast(_) => format!("bitcast {all} to {ty}"),
            Kind::ExtractElement { .. } => format!("extractelement {all}"),
            Kind::InsertElement { .. } => format!("insertelement {all}"),
            Kind::Shuffle { mask, .. } => {
                let entry = |entry: &Option<u32>| entry.map_or(Constant::Poison, |lane| Constant::Bits(lane.into()));
                let entries = match mask[..] {
                    [Some(_)] if ty.is_scalable() => Constant::Zero,
                    [None] if ty.is_scalable() => Constant::Poison,
                    _ => Constant::List(mask.iter().map(entry).collect()),
                };
                let mask = Operand::Constant(ty.with_element(Element::Int(32)), entries);
                format!("shufflevector {all}, {}", self.typed(&mask))
            }
            Kind::Reduce { op, flags, vector, .. } => {
                let name = REDUCTIONS.iter().find(|reduction| reduction.1 == *op).map_or("", |reduction| reduction.0);
                format!(
                    "call {}{ty} @llvm.vector.reduce.{name}.{}({all})",
                    flag_words(*flags),
                    mangled(self.type_of(vector))
                )
            }
            Kind::Deinterleave(vector) => {
                format!(
                    "call {ty} @llvm.vector.deinterleave{}.{}({all})",
                    ty.member_count(),
                    mangled(self.type_of(vector))
                )
            }
            Kind::Intrinsic { intrinsic: Intrinsic::Compound(Compound::Remainder), flags, operands, .. } => {
                format!("frem {}{}, {}", flag_words(*flags), self.typed(&operands[0]), self.bare(&operands[1]))
            }
            Kind::Intrinsic { intrinsic, name: callee, flags, operands } => {
                let argument = |(index, operand)| match *intrinsic {
                    Intrinsic::Transfer(Transfer { stores, align, .. }) if index == usize::from(stores) => {
                        format!("{} align {align} {}", self.type_of(operand), self.bare(operand))
                    }
                    Intrinsic::Bulk(Bulk { aligns, .. }) if aligns.get(index).is_some_and(|&align| align > 1) => {
                        format!("{} align {} {}", self.type_of(operand), aligns[index], self.bare(operand))
                    }
                    Intrinsic::Lanewise(op @ (Op::ICmp(_) | Op::FCmp(_))) if index == 2 => {
                        format!("metadata !\"{}\", {}", &op.to_string()["icmp.".len()..], self.typed(operand))
                    }
                    _ => self.typed(operand),
                };
                let arguments = commas(operands.iter().enumerate().map(argument));
                format!("call {}{ty} @{}({arguments})", flag_words(*flags), name(callee))
            }
            Kind::ExtractValue { path, .. } => format!("extractvalue {all}, {}", indices(path)),
            Kind::InsertValue { path, .. } => format!("insertvalue {all}, {}", indices(path)),
            Kind::Alloca { ty, count: 1, align } => format!("alloca {ty}, align {align}"),
            Kind::Alloca { ty, count, align } => format!("alloca {ty}, i64 {count}, align {align}"),
            Kind::Load { align, volatile, .. } => {
                format!("load {}{ty}, {all}, align {align}", when(*volatile, "volatile "))
            }
            Kind::Store { align, volatile, .. } => {
                format!("store {}{all}, align {align}", when(*volatile, "volatile "))
            }
            Kind::GetElementPtr { ty, inbounds, .. } => {
                format!("getelementptr {}{ty}, {all}", when(*inbounds, "inbounds "))
            }
            Kind::Call { callee, signature, arguments } => {
                let function_type = signature.named.map_or(String::new(), |named| {
                    let types = signature.parameters[..named].iter().map(|parameter| parameter.ty.to_string());
                    format!(" ({})", commas(types.chain(["...".into()])))
                });
                let arguments = signature.parameters.iter().zip(arguments);
                let arguments =
                    commas(arguments.map(|(given, value)| format!("{} {}", parameter(given), self.bare(value))));
                format!("call {}{function_type} {}({arguments})", result(signature), self.bare(callee))
            }
            Kind::Phi(incoming) => {
                let entries =
                    incoming.iter().map(|(value, from)| format!("[ {}, {} ]", self.bare(value), self.label(*from)));
                format!("phi {ty} {}", commas(entries))
            }
        }
    }

    fn spell_lanewise(&self, op: Op, flags: Flags, operands: &[Operand], ty: &Type) -> String {
        let (words, source) = (flag_words(flags), self.type_of(&operands[0]));
        let typed = commas(operands.iter().map(|operand| self.typed(operand)));
        let bare = commas(operands.iter().map(|operand| self.bare(operand)));
        match op {
            Op::ICmp(predicate) => format!("icmp {words}{} {source} {bare}", predicate.name()),
            Op::FCmp(predicate) => format!("fcmp {words}{} {source} {bare}", predicate.name()),
            Op::Select => format!("select {words}{typed}"),
            _ if is_instruction(op) && op.is_cast() => format!("{op} {words}{typed} to {ty}"),
            _ if is_instruction(op) => format!("{op} {words}{source} {bare}"),
            _ => {
                let stem = if op == Op::Round(Rounding::TowardZero) { "trunc".into() } else { op.to_string() };
                let from = if op.is_cast() { format!(".{}", mangled(source)) } else { String::new() };
                let last = flag_argument(op).map_or(String::new(), |flag| format!(", i1 {}", flags.has(flag)));
                format!("call {words}{ty} @llvm.{stem}.{}{from}({typed}{last})", mangled(ty))
            }
        }
    }

    fn spell_terminator(&self, terminator: &Terminator) -> String {
        match terminator {
            Terminator::Return(None) => "ret void".into(),
            Terminator::Return(Some(value)) => format!("ret {}", self.typed(value)),
            Terminator::Jump(to) => format!("br label {}", self.label(*to)),
            Terminator::Branch { condition, then, otherwise } => {
                format!("br {}, label {}, label {}", self.typed(condition), self.label(*then), self.label(*otherwise))
            }
            Terminator::Switch { value, cases, default } => {
                let ty = self.type_of(value);
                let case = |&(bits, to): &(u128, BlockId)| {
                    format!("    {ty} {}, label {}\n", constant(ty, &Constant::Bits(bits)), self.label(to))
                };
                let cases: String = cases.iter().map(case).collect();
                format!("switch {}, label {} [\n{cases}  ]", self.typed(value), self.label(*default))
            }
            Terminator::Unreachable => "unreachable".into(),
        }
    }
}
