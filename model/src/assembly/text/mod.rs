//! Cuts assembly into statements and labels.

mod directives;

use lanelaw_spec::diagnostic::{Diagnostic, Position};
use rustc_hash::FxHashMap;

use super::template::{rewritten, symbol};
use super::{Assembly, Constant, Content, Statement};
use crate::invariant::{self, Invariant};
use crate::target::Target;
use directives::{Entries, Section};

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
    section_name: String,
    /// By the name of each section whose entries the linker may merge and move.
    merged: FxHashMap<String, Entries>,
    bytes: usize,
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
            section_name: String::new(),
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
}
