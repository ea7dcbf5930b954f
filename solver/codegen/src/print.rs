//! Prints a program as GNU assembly for position-independent ELF. Names stay text, whatever is in them.

use std::collections::BTreeSet;

use lanelaw_model::frame::{ByReach, Syntax};
use lanelaw_model::instruction::{Input, InstructionId};
use lanelaw_model::program::{
    Address, Callee, Data, Function, Label, LiteralId, Located, Mark, Op, Operand, Program, Symbol,
};
use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::target::Target;
use lanelaw_spec::ir::Linkage;
use rustc_hash::FxHashMap;

use crate::packet;

const BYTES_A_LINE: usize = 16;

/// The program as GNU assembly for position-independent ELF.
pub fn print(program: &Program, target: &Target) -> String {
    print_together((target, program), &[])
}

/// One file for programs whose targets are levels of one architecture.
pub fn print_together<'a>(first: (&'a Target, &'a Program), others: &[(&'a Target, &'a Program)]) -> String {
    let programs = || std::iter::once(first).chain(others.iter().copied());
    let functions = || programs().flat_map(|(target, program)| program.functions.iter().map(move |f| (target, f)));
    let data = || programs().flat_map(|(_, program)| &program.data);
    // The printer's own labels must differ from every name in the program.
    let names = functions().map(|(_, function)| &function.name).chain(data().map(|data| &data.name));
    let longest = names
        .filter_map(|name| name.strip_prefix(".L"))
        .map(|rest| rest.len() - rest.trim_start_matches('_').len() + 1);
    let (target, prefix) = (first.0, format!(".L{}", "_".repeat(longest.max().unwrap_or(0))));
    let mut printer =
        Printer { target, syntax: &target.frame.syntax, text: String::new(), prefix, function: 0, pool: Vec::new() };

    let mut literals: FxHashMap<&[u8], usize> = FxHashMap::default();
    let (preambles, mut said) = (programs().flat_map(|(target, _)| target.frame.syntax.preamble), BTreeSet::new());
    preambles
        .chain(&[".text"])
        .filter(|&directive| said.insert(directive))
        .for_each(|directive| printer.line(directive));
    programs().flat_map(|(_, program)| &program.marks).for_each(|(name, mark)| printer.mark(name, *mark));
    let mut callees: BTreeSet<&String> = functions().flat_map(|(_, function)| &function.scalable_callees).collect();
    functions().for_each(|(_, function)| _ = callees.remove(&function.name));
    for callee in callees {
        printer.fill(printer.syntax.scalable_signature, |printer, _, _| printer.symbol(callee));
    }
    for (index, (target, function)) in functions().enumerate() {
        let mut number = |bytes| {
            let next = literals.len();
            *literals.entry(bytes).or_insert(next)
        };
        (printer.target, printer.syntax) = (target, &target.frame.syntax);
        (printer.function, printer.pool) = (index, function.pool.iter().map(|bytes| number(bytes)).collect());
        printer.function(function);
    }
    let mut literals: Vec<(&[u8], usize)> = literals.into_iter().collect();
    literals.sort_by_key(|&(bytes, number)| (bytes.len(), number));
    literals.chunk_by(|a, b| a.0.len() == b.0.len()).for_each(|alike| printer.literals(alike));
    data().for_each(|data| printer.data(data));
    printer.text.push('\n');
    printer.line(".section .note.GNU-stack,\"\",@progbits");
    printer.text
}

struct Printer<'a> {
    target: &'a Target,
    syntax: &'a Syntax,
    text: String,
    prefix: String,
    /// The current function's index, and the numbers that its pool entries have in the program.
    function: usize,
    pool: Vec<usize>,
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text.extend(["\t", line, "\n"]);
    }

    /// A name as the assembler takes it: in quotes, unless it cannot be mistaken for anything else.
    fn symbol(&self, name: &str) -> String {
        // LLVM's mark of a name that is not to be decorated.
        let name = name.strip_prefix('\u{1}').unwrap_or(name);
        let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.'));
        if is_word && self.target.register_named(&name.to_ascii_lowercase()).is_none() {
            return name.into();
        }
        format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    }

    fn mark(&mut self, name: &str, mark: Mark) {
        let directive = match mark {
            Mark::Hidden => ".hidden",
            Mark::Protected => ".protected",
            Mark::Optional => ".weak",
        };
        self.line(&format!("{directive} {}", self.symbol(name)));
    }

    fn declare(&mut self, name: &str, linkage: Linkage, kind: &str, align: u64) {
        match linkage {
            Linkage::External => self.line(&format!(".globl {name}")),
            Linkage::Weak => self.line(&format!(".weak {name}")),
            Linkage::Internal => {}
        }
        self.line(&format!(".type {name},@{kind}"));
        self.line(&format!(".p2align {}", align.max(1).ilog2()));
        self.text.extend([name, ":\n"]);
    }

    fn function(&mut self, function: &Function) {
        let name = self.symbol(&function.name);
        self.text.push('\n');
        if function.scalable_signature {
            self.fill(self.syntax.scalable_signature, |_, _, _| name.clone());
        }
        self.declare(&name, function.linkage, "function", 16);
        let mut is_target = vec![false; function.blocks.len()];
        for op in function.blocks.iter().flat_map(|block| &block.code) {
            if let Op::Jump(to) | Op::Branch { to, .. } = op {
                is_target[to.index()] = true;
            }
        }
        for (index, block) in function.blocks.iter().enumerate() {
            if is_target[index] {
                let (label, comment) = (self.label(Label::new(index)), self.syntax.comment);
                self.text.push_str(&format!("{label}:\t{comment} {}\n", block.name.escape_default()));
            }
            packet::split(&block.code).for_each(|packet| self.packet(packet));
        }
        self.line(&format!(".size {name}, .-{name}"));
    }

    fn label(&self, label: Label) -> String {
        format!("{}B{}_{}", self.prefix, self.function, label.index())
    }

    fn literal(&self, literal: LiteralId) -> String {
        format!("{}C{}", self.prefix, self.pool[literal.index()])
    }

    fn packet(&mut self, packet: &[Op]) {
        let start = self.text.len();
        packet::spelled(self.target, packet).into_iter().for_each(|(op, form)| self.op(op, form));
        if packet.len() > 1 {
            let members = self.text.split_off(start);
            self.line(&format!("{{ {} }}", members.trim().replace("\n\t", "\n\t  ")));
        }
    }

    /// `form` takes the place of an instruction's own syntax.
    fn op(&mut self, op: &Op, form: Option<&str>) {
        let syntax = self.syntax;
        let reach = |ways: ByReach, symbol: &Symbol| if symbol.local { ways.local } else { ways.global };
        let (template, label, register) = match op {
            Op::Run { instruction, inputs, output } => {
                return self.instruction(*instruction, form, inputs, *output, None);
            }
            Op::Branch { instruction, inputs, to } => {
                return self.instruction(*instruction, form, inputs, None, Some(*to));
            }
            Op::Join => return,
            Op::Jump(to) => (syntax.jump, Some(self.label(*to)), None),
            Op::Call(Callee::Direct(symbol)) => (reach(syntax.call, symbol), Some(self.symbol(&symbol.name)), None),
            Op::Call(Callee::Indirect(register)) => (syntax.call_indirect, None, Some(*register)),
            Op::Return => (syntax.ret, None, None),
            Op::Trap => (syntax.trap, None, None),
            Op::Locate(Located::Symbol(symbol), to) => {
                (reach(syntax.locate, symbol), Some(self.symbol(&symbol.name)), Some(*to))
            }
            Op::Locate(Located::Literal(literal), to) => (syntax.locate.local, Some(self.literal(*literal)), Some(*to)),
            Op::Push(register) => (syntax.push, None, Some(*register)),
            Op::Pop(register) => (syntax.pop, None, Some(*register)),
            Op::Narrow(_) => (syntax.narrow, None, None),
        };
        let register = register.map(|register| self.register(self.target.frame.word, register, None));
        self.fill(template, |_, field, _| {
            if field == "label" { &label } else { &register }.clone().unwrap_or_default()
        });
    }

    fn instruction(
        &mut self,
        id: InstructionId,
        form: Option<&str>,
        inputs: &[Operand],
        output: Option<Register>,
        label: Option<Label>,
    ) {
        let instruction = &self.target[id];
        self.fill(form.unwrap_or(&instruction.syntax), |printer, field, letter| {
            let spelled = match field {
                "label" => label.map(|label| printer.label(label)),
                "out" => instruction
                    .output
                    .zip(output)
                    .map(|(output, register)| printer.register(output.class, register, letter)),
                index => index
                    .parse()
                    .ok()
                    .map(|index: usize| printer.operand(instruction.inputs[index], inputs[index], letter)),
            };
            spelled.expect("a template names only operands that its instruction has")
        });
    }

    /// Prints a template, a line at a time, with `spell` given the name and the letter of each field.
    fn fill(&mut self, template: &str, spell: impl Fn(&Self, &str, Option<char>) -> String) {
        for mut rest in template.lines() {
            let mut line = String::new();
            while let Some((before, (field, after))) =
                rest.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?)))
            {
                if let Some(before) = before.strip_suffix('\\') {
                    line.extend([before, "{"]);
                    rest = &rest[before.len() + 2..];
                    continue;
                }
                let (name, letter) = field.split_once(':').unwrap_or((field, ""));
                line.extend([before, &spell(self, name, letter.chars().next())]);
                rest = after;
            }
            self.line(&(line + rest));
        }
    }

    fn register(&self, class: ClassId, register: Register, letter: Option<char>) -> String {
        (self.syntax.register)(&self.target[class].names[usize::from(register.unit)], register.unit, letter)
    }

    fn operand(&self, input: Input, operand: Operand, letter: Option<char>) -> String {
        let word = self.target.frame.word;
        let name = |register: Register| self.target[word].names[usize::from(register.unit)].as_str();
        match (operand, input) {
            (Operand::Register(register), _) => self.register(input.class().unwrap_or(word), register, letter),
            (Operand::Immediate(value), Input::Immediate { bits, signed: true }) => {
                (self.syntax.immediate)(i128::from(value) << (128 - bits) >> (128 - bits))
            }
            (Operand::Immediate(value), _) => (self.syntax.immediate)(value.into()),
            (Operand::Address(Address::Literal(literal)), _) => {
                self.syntax.literal.replace("{label}", &self.literal(literal))
            }
            (Operand::Address(Address::Sum { base, index, offset }), _) => {
                (self.syntax.address)(name(base), index.map(|(index, scale)| (name(index), scale)), offset, letter)
            }
        }
    }

    /// Pool entries of one size, in a section where the linker merges equal ones.
    fn literals(&mut self, alike: &[(&[u8], usize)]) {
        let size = alike[0].0.len();
        self.text.push('\n');
        self.line(&format!(".section .rodata.cst{size},\"aM\",@progbits,{size}"));
        self.line(&format!(".p2align {}", size.ilog2()));
        for (bytes, number) in alike {
            self.text.push_str(&format!("{}C{number}:\n", self.prefix));
            self.bytes(bytes);
        }
    }

    fn data(&mut self, data: &Data) {
        let name = self.symbol(&data.name);
        let is_blank = data.addresses.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
        self.text.push('\n');
        self.line(match (data.read_only, data.addresses.is_empty()) {
            (true, true) => ".section .rodata,\"a\",@progbits",
            (true, false) => ".section .data.rel.ro,\"aw\",@progbits",
            (false, _) if is_blank => ".section .bss,\"aw\",@nobits",
            (false, _) => ".section .data,\"aw\",@progbits",
        });
        self.declare(&name, data.linkage, "object", data.align);
        let (mut addresses, word) = (Vec::from_iter(&data.addresses), self.target.pointer_bits as usize / 8);
        addresses.sort();
        let mut done = 0;
        for (offset, symbol, addend) in addresses {
            self.bytes(&data.bytes[done..*offset as usize]);
            self.line(&format!(".{word}byte {}{addend:+}", self.symbol(symbol)));
            done = *offset as usize + word;
        }
        self.bytes(&data.bytes[done..]);
        self.line(&format!(".size {name}, {}", data.bytes.len()));
    }

    fn bytes(&mut self, bytes: &[u8]) {
        let zeros = bytes.iter().rev().take_while(|&&byte| byte == 0).count();
        let zeros = if zeros == bytes.len() || zeros >= 4 * BYTES_A_LINE { zeros } else { 0 };
        for line in bytes[..bytes.len() - zeros].chunks(BYTES_A_LINE) {
            self.line(&format!(".byte {}", Vec::from_iter(line.iter().map(u8::to_string)).join(",")));
        }
        if zeros > 0 {
            self.line(&format!(".zero {zeros}"));
        }
    }
}
