//! Cuts assembly into statements, labels and constants.

use lanelaw_spec::diagnostic::{Diagnostic, Position};
use rustc_hash::FxHashMap;

use super::template::{number, rewritten, symbol};
use super::{Assembly, Constant, Content, Statement};
use crate::invariant::{self, Invariant};
use crate::target::Target;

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
enum Section {
    Code,
    ReadOnly,
    Other,
}

/// The bytes of each, or 1 once it is not known where they start, and how many bytes there have been.
struct Entries {
    size: u64,
    offset: u64,
}

struct Reader<'t> {
    target: &'t Target,
    assembly: Assembly,
    section: Section,
    position: Position,
    /// How many members the open packet has, if there is one.
    packet: Option<usize>,
    /// The labels whose bytes are being read, a known alignment, and how many bytes have come since it.
    open: Vec<String>,
    align: u64,
    since: u64,
    name: String,
    /// By the name of each section whose entries the linker may merge and move.
    merged: FxHashMap<String, Entries>,
    bytes: usize,
}

fn whole_number(text: &str) -> Option<i128> {
    number(text).filter(|it| it.1.is_empty()).map(|it| it.0)
}

impl Assembly {
    pub fn read(text: &str, target: &Target) -> Result<Assembly, Diagnostic> {
        let (assembly, position) = Default::default();
        let mut reader = Reader {
            target,
            assembly,
            section: Section::Code,
            position,
            packet: None,
            open: Vec::new(),
            align: 1,
            since: 0,
            name: String::new(),
            merged: FxHashMap::default(),
            bytes: 0,
        };
        let mut is_in_comment = false;
        for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            reader.position = Position { line, column: 1 + (text.len() - text.trim_start().len()) as u32 };
            reader.line(text, &mut is_in_comment)?;
        }
        reader.push(Content::End);
        Ok(reader.assembly)
    }
}

impl Reader<'_> {
    fn line(&mut self, mut text: &str, is_in_comment: &mut bool) -> Result<(), Diagnostic> {
        let (comment, has_packets) = (self.target.frame.syntax.comment, self.target.frame.packets.is_some());
        let mut statement = String::new();
        while let Some(first) = text.chars().next() {
            let (mut length, remark) =
                (first.len_utf8(), text.strip_prefix(comment).or_else(|| text.strip_prefix("//")));
            if *is_in_comment {
                (*is_in_comment, length) = text.find("*/").map_or((true, text.len()), |end| (false, end + 2));
            } else if text.starts_with("/*") {
                (*is_in_comment, length) = (true, 2);
                self.assembly
                    .begun
                    .extend(text.starts_with(invariant::BEGUN).then_some(self.assembly.statements.len()));
            } else if (first == '\r' || remark.is_some()) && text.trim_end().contains('\r') {
                return Err(Diagnostic::invalid(self.position, "assemblers differ on a carriage return within a line"));
            } else if let Some(remark) = remark {
                self.statement(&statement)?;
                return self.remark(remark.trim());
            } else if first == '\'' {
                return Err(Diagnostic::unsupported(self.position, "cannot read a character in quotes"));
            } else if first == ';' || has_packets && matches!(first, '{' | '}') {
                self.statement(&std::mem::take(&mut statement))?;
                self.packet = if first == ';' { self.packet } else { (first == '{').then_some(0) };
            } else {
                length = symbol(text).filter(|_| first == '"').map_or(length, |(_, rest)| text.len() - rest.len());
                statement += &text[..length];
            }
            text = &text[length..];
        }
        if *is_in_comment && !statement.trim().is_empty() {
            return Err(Diagnostic::unsupported(self.position, "cannot read a statement that goes on after a comment"));
        }
        self.statement(&statement)
    }

    fn remark(&mut self, text: &str) -> Result<(), Diagnostic> {
        if let Some(block) = text.strip_prefix(invariant::OPENING).filter(|_| self.packet.is_none()) {
            self.push(Content::Invariant(Invariant {
                block: block.into(),
                facts: Vec::new(),
                ahead: Vec::new(),
                begun: Vec::new(),
            }));
        } else if let Some(fact) = text.strip_prefix(invariant::FACT)
            && let Some(Statement { content: Content::Invariant(open), .. }) = self.assembly.statements.last_mut()
        {
            let refusal = || Diagnostic::invalid(self.position, "this is not a fact of an invariant");
            open.facts.push(invariant::read_fact(fact, self.target).ok_or_else(refusal)?);
        } else if let Some(code) = text.strip_prefix(invariant::AHEAD)
            && let Some(Statement { content: Content::Invariant(_), .. }) = self.assembly.statements.last()
        {
            let statement = |content| Statement { position: self.position, joins: false, content };
            let step = [Content::Code(code.into()), Content::End].map(statement);
            self.assembly.ahead.entry(self.assembly.statements.len()).or_default().push(step);
        }
        Ok(())
    }

    fn push(&mut self, content: Content) {
        let joins = self.packet.as_mut().is_some_and(|members| std::mem::replace(members, *members + 1) > 0);
        self.assembly.statements.push(Statement { position: self.position, joins, content });
    }

    fn statement(&mut self, text: &str) -> Result<(), Diagnostic> {
        let (text, has_packets) = (text.trim(), self.target.frame.packets.is_some());
        // A colon within a word, as in `r1:0`, ends no label.
        if let Some((name, rest)) = symbol(text)
            && let Some(rest) =
                rest.strip_prefix(':').filter(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
        {
            self.label(name)?;
            return self.statement(rest);
        }
        match text.strip_prefix('.').map(|text| text.split_once(char::is_whitespace).unwrap_or((text, ""))) {
            Some((name, arguments)) => return self.directive(name, arguments.trim()),
            None if text.is_empty() => {}
            None if !has_packets && symbol(text).is_some_and(|(_, rest)| rest.trim_start().starts_with('=')) => {
                return Err(Diagnostic::unsupported(self.position, "cannot read an assignment to a symbol"));
            }
            None if self.section == Section::Code => {
                // What follows a packet's brace bears on the packet, and the lines of an alias are one instruction.
                let is_alone = has_packets && self.packet.is_none();
                self.packet = self.packet.or(is_alone.then_some(text.starts_with(':').into()));
                rewritten(text, self.target.frame.syntax.aliases)
                    .into_iter()
                    .for_each(|text| self.push(Content::Code(text)));
                self.packet.take_if(|_| is_alone);
            }
            None => return Err(Diagnostic::unsupported(self.position, "cannot read an instruction outside the code")),
        }
        Ok(())
    }

    fn label(&mut self, name: String) -> Result<(), Diagnostic> {
        if !self.assembly.names.insert(name.clone()) {
            return Err(Diagnostic::invalid(self.position, format!("`{name}` is defined twice")));
        }
        if self.packet.is_some_and(|members| members > 0) {
            return Err(Diagnostic::unsupported(self.position, "cannot read a label within a packet"));
        } else if self.section == Section::Code {
            self.assembly.labels.insert(name, self.assembly.statements.len());
        } else if self.section == Section::ReadOnly {
            self.open.retain(|label| self.assembly.constants[label].bytes.is_empty());
            self.assembly.constants.insert(
                name.clone(),
                Constant { align: 1 << (self.align | self.since).trailing_zeros(), bytes: Vec::new() },
            );
            self.open.push(name);
        }
        Ok(())
    }

    fn directive(&mut self, name: &str, arguments: &str) -> Result<(), Diagnostic> {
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
                self.merged.get_mut(&self.name).filter(is_cut).into_iter().for_each(|entries| entries.size = 1);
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
        (self.name, self.open, self.align) = (name.into(), Vec::new(), 1);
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
        let entries = self.merged.get_mut(&self.name);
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
