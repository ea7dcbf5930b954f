//! Follows sections and their data, and refuses any directive that could change what the code means.

use lanelaw_spec::diagnostic::Diagnostic;

use super::Reader;
use crate::assembly::Content;
use crate::assembly::template::{number, symbol};

/// The most bytes that the constants of a file may have.
const CONSTANT_BYTES: usize = 1 << 28;

/// Directives that put nothing into a section, or only padding, and change the meaning of no other line.
const HARMLESS: [&str; 18] = [
    "file",
    "loc",
    "size",
    "globl",
    "global",
    "weak",
    "hidden",
    "protected",
    "local",
    "option",
    "attribute",
    "variant_cc",
    "ident",
    "addrsig",
    "addrsig_sym",
    "falign",
    "prefalign",
    "internal",
];
/// Directives of data that is not read.
const OTHER_DATA: [&str; 7] = ["ascii", "asciz", "string", "uleb128", "sleb128", "fill", "base64"];

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Code,
    ReadOnly,
    Other,
}

/// Those of a merged section.
pub struct Entries {
    /// In bytes, or 1 once it is not known where they start.
    size: u64,
    /// How many bytes the section has so far.
    offset: u64,
}

fn whole_number(text: &str) -> Option<i128> {
    number(text).filter(|it| it.1.is_empty()).map(|it| it.0)
}

impl Reader<'_> {
    pub fn directive(&mut self, name: &str, arguments: &str) -> Result<(), Diagnostic> {
        let fields = Vec::from_iter(arguments.split(',').map(str::trim));
        let numbers: Option<Vec<i128>> = fields.iter().copied().map(whole_number).collect();
        let size = match name {
            "byte" => 1,
            "short" | "half" | "hword" | "value" | "2byte" => 2,
            "word" => self.target.frame.syntax.word_bytes,
            "long" | "int" | "4byte" => 4,
            "quad" | "dword" | "8byte" => 8,
            _ => 0,
        };
        match (name, numbers.as_deref()) {
            ("text" | "data" | "bss", _) => self.enter(&format!(".{name}"), &[]),
            ("section", _) => self.enter(fields[0].trim_matches('"'), &fields[1..]),
            ("comm" | "lcomm", _) => self.assembly.names.extend(symbol(arguments).map(|(name, _)| name)),
            // `.align` counts bytes on some targets and bits on others, so this is the least that it can mean.
            ("p2align" | "align" | "balign", numbers) => {
                // Padding is run. It is made of `nop`, unless a fill is given that is not x86's `nop` of one byte.
                let is_nop = |fill| whole_number(fill) == Some(0x90) && self.target.frame.stack.link.is_none();
                if self.section == Section::Code && fields.get(1).is_some_and(|fill| !fill.is_empty() && !is_nop(fill))
                {
                    self.push(Content::End);
                }
                let is_cut = |it: &&mut Entries| !it.size.is_power_of_two() || !it.offset.is_multiple_of(it.size);
                self.merged.get_mut(&self.section_name).filter(is_cut).into_iter().for_each(|entries| entries.size = 1);
                let align = if let Some(&[amount @ 0..32, ..]) = numbers { amount as u32 } else { 0 };
                (self.open, self.since) = (Vec::new(), 0);
                self.align = if name == "p2align" { 1 << align } else { 1 << align.max(1).trailing_zeros() };
                self.align = if numbers.is_some_and(|it| it.len() < 3) { self.align } else { 1 };
            }
            (_, Some(numbers)) if size > 0 => {
                self.data(Some(&Vec::from_iter(
                    numbers.iter().flat_map(|it| it.to_le_bytes().into_iter().take(size)),
                )))?;
            }
            ("zero" | "space" | "skip", Some(&[count @ 0..=65536, ref fill @ ..])) => {
                self.data(Some(&vec![fill.first().map_or(0, |&byte| byte as u8); count as usize]))?;
            }
            ("zero" | "space" | "skip", _) => self.data(None)?,
            _ if size > 0 || OTHER_DATA.contains(&name) => self.data(None)?,
            ("type", _)
                if !["indirect_function", "IFUNC"].iter().any(|kind| fields[fields.len() - 1].contains(kind)) => {}
            ("att_syntax", _) if arguments != "noprefix" => {}
            _ if HARMLESS.contains(&name) || name.starts_with("cfi_") => {}
            _ => return Err(Diagnostic::unsupported(self.position, format!("cannot read this `.{name}` directive"))),
        }
        Ok(())
    }

    /// `details` are the flags, the type and the size of an entry, which need be given only the first time.
    fn enter(&mut self, name: &str, details: &[&str]) {
        if self.section == Section::Code {
            self.push(Content::End);
        }
        (self.section_name, self.open, self.align) = (name.into(), Vec::new(), 1);
        self.section = match name.strip_prefix('.').and_then(|name| name.split('.').next()) {
            Some("text") => Section::Code,
            Some("rodata" | "srodata") => Section::ReadOnly,
            _ => Section::Other,
        };
        if details.first().is_some_and(|flags| flags.contains('M')) {
            let size = details.get(2).copied().and_then(whole_number).map_or(1, |size| size.max(1) as u64);
            let entries = self.merged.entry(name.into()).or_insert(Entries { size, offset: 0 });
            entries.size = if entries.size == size { size } else { 1 };
        }
    }

    /// Adds bytes to the open constants. With any that are not known, nothing is known of those constants.
    fn data(&mut self, bytes: Option<&[u8]>) -> Result<(), Diagnostic> {
        if self.section == Section::Code {
            self.push(Content::End);
        }
        let entries = self.merged.get_mut(&self.section_name);
        let Some(bytes) = bytes else {
            entries.into_iter().for_each(|entries| entries.size = 1);
            self.open.drain(..).for_each(|label| _ = self.assembly.constants.remove(&label));
            self.align = 1;
            return Ok(());
        };
        let count = bytes.len() as u64;
        let within = entries.map(|entries| {
            entries.offset += count;
            ((entries.offset - count) % entries.size, entries.size)
        });
        self.since += count;
        // Nothing is known of a constant that goes on into another entry.
        let crosses =
            |before: &[u8]| within.is_some_and(|(at, size)| at + count > size || at == 0 && !before.is_empty());
        for label in Vec::from_iter(self.open.extract_if(.., |label| crosses(&self.assembly.constants[label].bytes))) {
            self.assembly.constants.remove(&label);
        }
        self.bytes += bytes.len() * self.open.len();
        if self.bytes > CONSTANT_BYTES {
            return Err(Diagnostic::invalid(
                self.position,
                format!("the constants are past the limit of {CONSTANT_BYTES} bytes"),
            ));
        }
        for label in &self.open {
            self.assembly.constants.get_mut(label).expect("an open label is listed").bytes.extend(bytes);
        }
        Ok(())
    }
}
