//! Puts a file together a function at a time, so that each can be let go as soon as it is printed.

use std::collections::BTreeSet;

use lanelaw_model::program::{Data, Function, Mark};
use lanelaw_model::target::Target;
use rustc_hash::{FxHashMap, FxHashSet};

use super::template::{Registers, Templates};
use super::text::Text;
use super::{Margin, Printer, Starts, around_literal};
use crate::packet;

/// A file of assembly for targets that are levels of one architecture.
pub struct AssemblyFile<'a> {
    printer: Printer<'a>,
    templates: Templates<'a>,
    packets: Option<packet::Reader<'a>>,
    /// The number of each pool entry.
    literals: FxHashMap<Vec<u8>, usize>,
    /// Those of the functions so far.
    targets: Vec<&'a Target>,
    defined: FxHashSet<String>,
    scalable_callees: BTreeSet<String>,
}

fn add_once<'a>(targets: &mut Vec<&'a Target>, target: &'a Target) {
    if !targets.iter().any(|&other| std::ptr::eq(other, target)) {
        targets.push(target);
    }
}

impl<'a> AssemblyFile<'a> {
    /// For functions of these targets, of which there is at least one. `names` has all that the file will define.
    pub fn new<'n>(all: &[&'a Target], names: impl Iterator<Item = &'n str>) -> AssemblyFile<'a> {
        let mut targets = Vec::new();
        all.iter().for_each(|target| add_once(&mut targets, target));
        // The printer's own labels must differ from every name in the program.
        let longest = names
            .filter_map(|name| name.strip_prefix(".L"))
            .map(|rest| rest.len() - rest.trim_start_matches('_').len() + 1);
        let (target, prefix) = (targets[0], format!(".L{}", "_".repeat(longest.max().unwrap_or(0))));
        let classes = targets.iter().flat_map(|target| &target.classes);
        let printer = Printer {
            target,
            syntax: &target.frame.syntax,
            jump: target.frame.syntax.jump,
            register_names: classes.flat_map(|class| &class.names).map(String::as_str).collect(),
            registers: Registers::default(),
            text: Text::default(),
            margin: Margin::Alone,
            is_begun: false,
            around_literal: around_literal(&target.frame.syntax, &prefix),
            prefix,
            function: 0,
            pool: Vec::new(),
            starts: None,
        };
        let (templates, packets) = (Templates::new(target), packet::Reader::new(target));
        let (literals, targets, defined, scalable_callees) = Default::default();
        AssemblyFile { printer, templates, packets, literals, targets, defined, scalable_callees }
    }

    /// Has it note where each step starts.
    pub(super) fn with_starts(mut self) -> Self {
        self.printer.starts = Some(Vec::new());
        self
    }

    pub fn add(&mut self, target: &'a Target, function: &Function) {
        let printer = &mut self.printer;
        if !std::ptr::eq(printer.target, target) {
            (printer.target, printer.syntax, printer.registers) = (target, &target.frame.syntax, Registers::default());
            printer.around_literal = around_literal(printer.syntax, &printer.prefix);
            (self.templates, self.packets) = (Templates::new(target), packet::Reader::new(target));
        }
        printer.pool.clear();
        for bytes in &function.pool {
            let (known, next) = (self.literals.get(bytes).copied(), self.literals.len());
            printer.pool.push(known.unwrap_or_else(|| *self.literals.entry(bytes.clone()).or_insert(next)));
        }
        printer.function(&mut self.templates, self.packets.as_ref(), function);
        printer.function += 1;

        add_once(&mut self.targets, target);
        self.defined.insert(function.name.clone());
        self.scalable_callees.extend(function.scalable_callees.iter().cloned());
    }

    /// Puts a function in a section of code with this name.
    pub fn add_in(&mut self, section: &str, target: &'a Target, function: &Function) {
        self.printer.text.push(&format!("\n\t.section {},\"ax\",@progbits\n", self.printer.symbol(section)));
        self.add(target, function);
        self.printer.line(".text");
    }

    /// Those that have functions, in order, or else the first that was named.
    pub fn targets(&self) -> &[&'a Target] {
        if self.targets.is_empty() { std::slice::from_ref(&self.printer.target) } else { &self.targets }
    }

    /// The whole text, which starts with `header`.
    pub fn finish(self, header: &str, marks: &[(String, Mark)], data: &[Data]) -> String {
        self.finish_with_starts(header, marks.iter(), data.iter()).0
    }

    pub(super) fn finish_with_starts<'p>(
        mut self,
        header: &str,
        marks: impl Iterator<Item = &'p (String, Mark)>,
        data: impl Iterator<Item = &'p Data>,
    ) -> (String, Starts) {
        let preambles = Vec::from_iter(self.targets().iter().flat_map(|target| target.frame.syntax.preamble));
        let (printer, mut said) = (&mut self.printer, BTreeSet::new());
        let functions = std::mem::take(&mut printer.text);
        printer.text.push(header);
        preambles.into_iter().chain(&[".text"]).filter(|&it| said.insert(it)).for_each(|it| printer.line(it));
        marks.for_each(|(name, mark)| printer.mark(name, *mark));
        for callee in self.scalable_callees.iter().filter(|&callee| !self.defined.contains(callee)) {
            printer.fill(printer.syntax.scalable_signature, |printer, _| printer.text.push(&printer.symbol(callee)));
        }
        let head = std::mem::replace(&mut printer.text, functions).finish();

        let mut literals = Vec::from_iter(self.literals.iter().map(|(bytes, &number)| (&bytes[..], number)));
        literals.sort_by_key(|&(bytes, number)| (bytes.len(), number));
        literals.chunk_by(|a, b| a.0.len() == b.0.len()).for_each(|alike| printer.literals(alike));
        data.for_each(|data| printer.data(data));
        printer.text.push("\n");
        printer.line(".section .note.GNU-stack,\"\",@progbits");

        let (mut text, mut starts) = (self.printer.text.finish(), self.printer.starts.unwrap_or_default());
        text.insert_str(0, &head);
        starts.iter_mut().for_each(|start| start.0 += head.len());
        (text, starts)
    }
}
