//! What a module's `target datalayout` says of pointers and alignments.
//!
//! [`Type`] knows only natural alignments. A module may state others, as long as no address depends on them.

use std::collections::BTreeMap;

use super::Result;
use super::token::Token;
use crate::diagnostic::Diagnostic;
use crate::types::{Element, Type};

#[derive(Clone, Debug)]
pub struct DataLayout {
    pub pointer_bits: u32,
    /// Alignments in bytes, by the letter of a kind of type and its width. Those not here are natural.
    alignments: BTreeMap<(char, u64), u64>,
    /// What in the layout no function can be given a meaning under.
    pub refusal: Option<Diagnostic>,
}

pub fn unnatural(ty: &Type, at: Token) -> Diagnostic {
    at.unsupported(format_args!("a data layout that gives `{ty}` other than its natural size and offsets"))
}

impl Default for DataLayout {
    fn default() -> DataLayout {
        DataLayout::natural(64)
    }
}

impl DataLayout {
    pub fn natural(pointer_bits: u32) -> DataLayout {
        DataLayout { pointer_bits, alignments: BTreeMap::new(), refusal: None }
    }

    /// The layout where none is stated, or where a target with pointers of `target_bits` wins over it.
    pub fn of_triple(triple: &str, target_bits: Option<u32>) -> DataLayout {
        let architecture = triple.split('-').next().unwrap_or_default();
        let narrow = matches!(architecture, "hexagon" | "i386" | "i486" | "i586" | "i686" | "riscv32" | "wasm32")
            || architecture.starts_with("thumb")
            || architecture.starts_with("arm") && !architecture.starts_with("arm64")
            || triple.ends_with("x32");
        let mut layout = DataLayout::natural(target_bits.unwrap_or(if narrow { 32 } else { 64 }));
        // Hexagon aligns no integer to over 8 bytes, and the module's front end has counted on that.
        if architecture == "hexagon" && layout.pointer_bits == 32 {
            layout.alignments.extend([8, 16, 32, 64].map(|bits| (('i', bits), bits / 8)));
        }
        layout
    }

    /// Reads the string `token`. `target_bits` is the pointer width of a target that wins over it.
    pub fn read(token: Token, triple: &str, target_bits: Option<u32>) -> Result<DataLayout> {
        let mut layout = DataLayout::natural(64);
        layout.alignments.extend([(('i', 8), 1), (('i', 16), 2), (('i', 32), 4), (('i', 64), 4)]);
        let text = token.name()?;
        for entry in text.split('-').filter(|entry| !entry.is_empty()) {
            let mut characters = entry.chars();
            let letter = characters.next().unwrap_or_default();
            let numbers: Option<Vec<u64>> = characters
                .as_str()
                .split(':')
                .map(|field| if field.is_empty() { Some(0) } else { field.parse().ok() })
                .collect();
            let mut refuse = |what| layout.refusal = Some(token.unsupported(format_args!("`{entry}`, {what},")));
            match (letter, numbers.as_deref()) {
                ('p', Some(&[0, bits, align, ref rest @ ..])) => {
                    if matches!(bits, 32 | 64) && rest.get(1).is_none_or(|&index_bits| index_bits == bits) {
                        layout.pointer_bits = bits as u32;
                        layout.alignments.insert(('p', bits), (align / 8).max(1));
                    } else {
                        refuse("a pointer that is not a plain one of 32 or 64 bits");
                    }
                }
                ('i' | 'f' | 'v' | 'a', Some(&[bits, align, ..])) => {
                    layout.alignments.insert((letter, bits), (align / 8).max(1));
                }
                ('A' | 'G' | 'P', Some(&[1..=u64::MAX])) => refuse("an address space other than 0"),
                ('e' | 'E' | 'm' | 'n' | 'p' | 's' | 'A' | 'F' | 'G' | 'P' | 'S', _) => {}
                _ => return Err(token.invalid(format!("`{}` is no entry of a data layout", entry.escape_debug()))),
            }
        }
        if layout.alignments.values().any(|align| !align.is_power_of_two()) {
            return Err(token.invalid("an alignment in the data layout is not a power of two"));
        }
        // LLVM adds this entry to the layouts that its older releases wrote.
        if triple.starts_with("x86_64") {
            layout.alignments.entry(('i', 128)).or_insert(16);
        }
        let mut layout = if target_bits.is_some() { DataLayout::of_triple(triple, target_bits) } else { layout };
        if text.split('-').any(|entry| entry == "E") {
            layout.refusal = Some(token.unsupported("a big-endian data layout"));
        }
        Ok(layout)
    }

    /// The alignment of a load or store that states none.
    pub fn alignment(&self, ty: &Type) -> u64 {
        let stated = |letter, bits: u32| self.alignments.get(&(letter, bits.into()));
        let stated = match *ty {
            Type::Scalar(Element::Int(bits)) => {
                let integers = || self.alignments.range(('i', 0)..=('i', u64::MAX));
                let next_wider = integers().find(|((_, wider), _)| *wider >= bits.into());
                next_wider.or(integers().next_back()).map(|(_, align)| align)
            }
            Type::Scalar(Element::Float(format)) => stated('f', format.bits()),
            Type::Scalar(Element::Pointer(bits)) => stated('p', bits),
            Type::Vector(lanes, element) => stated('v', lanes.min * element.bits()),
            Type::Array(_, ref item) => return self.alignment(item),
            Type::Struct { ref fields, packed: false } => {
                let aligns = fields.iter().map(|field| self.alignment(field));
                return aligns.chain(stated('a', 0).copied()).max().unwrap_or(1);
            }
            Type::Struct { .. } | Type::Tuple(..) | Type::Void => None,
        };
        stated.copied().unwrap_or_else(|| ty.alignment())
    }

    /// That of a new object that states none. LLVM's optimizer counts on 8 for any struct, packed or not.
    pub fn preferred(&self, ty: &Type) -> u64 {
        match ty {
            Type::Array(_, item) => self.preferred(item),
            _ => self.alignment(ty).max(ty.alignment()).max(if matches!(ty, Type::Struct { .. }) { 8 } else { 1 }),
        }
    }

    /// Refuses a type whose size or offsets are not the natural ones under this layout.
    pub fn check(&self, ty: &Type, at: Token) -> Result<()> {
        if self.keeps_natural(ty) { Ok(()) } else { Err(unnatural(ty, at)) }
    }

    /// Whether [`DataLayout::check`] takes the type.
    #[inline]
    pub fn keeps_natural(&self, ty: &Type) -> bool {
        self.alignments.is_empty() || self.is_natural(ty)
    }

    fn is_natural(&self, ty: &Type) -> bool {
        let members = match ty {
            Type::Array(_, item) => self.is_natural(item),
            Type::Struct { fields, packed } => fields
                .iter()
                .all(|field| self.is_natural(field) && (*packed || self.alignment(field) == field.alignment())),
            // Its size is rounded up past its alignment, under every layout.
            Type::Tuple(..) => return true,
            _ => true,
        };
        members && ty.store_size().checked_next_multiple_of(self.alignment(ty)).unwrap_or(u64::MAX) == ty.alloc_size()
    }
}
