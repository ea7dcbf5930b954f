//! Prints a program as GNU assembly for position-independent ELF. Names stay text, whatever is in them.

use std::collections::BTreeSet;

use lanelaw_model::frame::{ByReach, Syntax, decimal};
use lanelaw_model::instruction::{Input, InstructionId};
use lanelaw_model::invariant::{AHEAD, Invariant};
use lanelaw_model::program::{
    Address, Callee, Data, Function, Label, LiteralId, Located, Mark, Op, Operand, Program, Symbol,
};
use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::target::Target;
use lanelaw_spec::ir::Linkage;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::packet;

const BYTES_A_LINE: usize = 16;
const NAMED: &str = "a template names only operands that its step has";

/// The program as GNU assembly for position-independent ELF.
pub fn print(program: &Program, target: &Target) -> String {
    print_together((target, program), &[])
}

/// One file for programs whose targets are levels of one architecture.
pub fn print_together<'a>(first: (&'a Target, &'a Program), others: &[(&'a Target, &'a Program)]) -> String {
    printed(first, others, None).0
}

/// Each step, after where in the text it starts.
type Starts = Vec<(usize, Op)>;

pub(crate) fn print_with_starts(program: &Program, target: &Target) -> (String, Starts) {
    printed((target, program), &[], Some(Vec::new()))
}

fn printed<'a>(
    first: (&'a Target, &'a Program),
    others: &[(&'a Target, &'a Program)],
    starts: Option<Starts>,
) -> (String, Starts) {
    let programs = || std::iter::once(first).chain(others.iter().copied());
    let functions = || programs().flat_map(|(target, program)| program.functions.iter().map(move |f| (target, f)));
    let data = || programs().flat_map(|(_, program)| &program.data);
    // The printer's own labels must differ from every name in the program.
    let names = functions().map(|(_, function)| &function.name).chain(data().map(|data| &data.name));
    let longest = names
        .filter_map(|name| name.strip_prefix(".L"))
        .map(|rest| rest.len() - rest.trim_start_matches('_').len() + 1);
    let (target, prefix) = (first.0, format!(".L{}", "_".repeat(longest.max().unwrap_or(0))));
    let ops: usize = functions().flat_map(|(_, function)| &function.blocks).map(|block| block.code.len()).sum();
    let registers =
        programs().flat_map(|(target, _)| &target.classes).flat_map(|class| &class.names).map(String::as_str).collect();
    let (syntax, text) = (&target.frame.syntax, String::with_capacity(32 * ops));
    let mut printer =
        Printer { target, syntax, registers, text, margin: ["\t"; 2], prefix, function: 0, pool: Vec::new(), starts };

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
        printer.fill(printer.syntax.scalable_signature, |printer, _, _| printer.text += &printer.symbol(callee));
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
    (printer.text, printer.starts.unwrap_or_default())
}

/// The text before the first byte that is wanted, and the rest.
fn cut(text: &str, is_wanted: impl Fn(u8) -> bool) -> (&str, &str) {
    text.split_at(text.bytes().position(is_wanted).unwrap_or(text.len()))
}

struct Printer<'a> {
    target: &'a Target,
    syntax: &'a Syntax,
    registers: FxHashSet<&'a str>,
    text: String,
    /// What the next line starts with, and what those after it do.
    margin: [&'static str; 2],
    prefix: String,
    /// The current function's index, and the numbers that its pool entries have in the program.
    function: usize,
    pool: Vec<usize>,
    starts: Option<Starts>,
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
        if is_word && !self.registers.contains(&*name.to_ascii_lowercase()) {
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
            Linkage::External => self.text.extend(["\t.globl ", name, "\n"]),
            Linkage::Weak => self.text.extend(["\t.weak ", name, "\n"]),
            Linkage::Internal => {}
        }
        self.text.extend(["\t.type ", name, ",@", kind, "\n\t.p2align "]);
        decimal(&mut self.text, align.max(1).ilog2());
        self.text.extend(["\n", name, ":\n"]);
    }

    fn function(&mut self, function: &Function) {
        let name = self.symbol(&function.name);
        self.text.push('\n');
        if function.scalable_signature {
            self.fill(self.syntax.scalable_signature, |printer, _, _| printer.text += &name);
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
                self.label(Label::new(index));
                self.text.extend([":\t", self.syntax.comment, " "]);
                self.text.extend(block.name.escape_default().chain(['\n']));
            }
            block.invariant.iter().for_each(|invariant| self.invariant(invariant));
            packet::split(&block.code).for_each(|packet| self.packet(packet));
        }
        self.text.extend(["\t.size ", &name, ", .-", &name, "\n"]);
    }

    fn invariant(&mut self, invariant: &Invariant) {
        invariant.write(&mut self.text, self.target);
        for op in &invariant.ahead {
            let Op::Run { instruction, inputs, output } = op else { continue };
            self.text.extend([self.syntax.comment, "   ", AHEAD]);
            self.margin[0] = "";
            self.instruction(*instruction, None, inputs, *output, None);
        }
    }

    fn label(&mut self, label: Label) {
        self.text.extend([&self.prefix, "B"]);
        decimal(&mut self.text, self.function);
        self.text.push('_');
        decimal(&mut self.text, label.index());
    }

    fn literal(&mut self, literal: LiteralId) {
        self.text.extend([&self.prefix, "C"]);
        decimal(&mut self.text, self.pool[literal.index()]);
    }

    fn packet(&mut self, packet: &[Op]) {
        if let [only] = packet {
            return self.op(only, None);
        }
        self.margin = ["\t{ ", "\t  "];
        packet::spelled(self.target, packet).for_each(|(op, form)| self.op(op, form));
        self.text.insert_str(self.text.len() - 1, " }");
        self.margin = ["\t"; 2];
    }

    /// `form` takes the place of an instruction's own syntax.
    fn op(&mut self, op: &Op, form: Option<&str>) {
        if let Some(starts) = &mut self.starts {
            starts.extend((*op != Op::Join).then(|| (self.text.len(), op.clone())));
        }
        let syntax = self.syntax;
        let reach = |ways: ByReach, symbol: &Symbol| if symbol.local { ways.local } else { ways.global };
        let (template, register) = match op {
            Op::Run { instruction, inputs, output } => {
                return self.instruction(*instruction, form, inputs, *output, None);
            }
            Op::Branch { instruction, inputs, to } => {
                return self.instruction(*instruction, form, inputs, None, Some(*to));
            }
            Op::Join => return,
            Op::Jump(_) => (syntax.jump, None),
            Op::Call(Callee::Direct(symbol)) => (reach(syntax.call, symbol), None),
            Op::Call(Callee::Indirect(register)) => (syntax.call_indirect, Some(*register)),
            Op::Return => (syntax.ret, None),
            Op::Trap => (syntax.trap, None),
            Op::Locate(Located::Symbol(symbol), to) => (reach(syntax.locate, symbol), Some(*to)),
            Op::Locate(Located::Literal(_), to) => (syntax.locate.local, Some(*to)),
            Op::Push(register) => (syntax.push, Some(*register)),
            Op::Pop(register) => (syntax.pop, Some(*register)),
            Op::Narrow(_) => (syntax.narrow, None),
        };
        self.fill(template, |printer, field, _| match (field, op) {
            ("label", Op::Jump(to)) => printer.label(*to),
            ("label", Op::Locate(Located::Literal(literal), _)) => printer.literal(*literal),
            ("label", Op::Call(Callee::Direct(symbol)) | Op::Locate(Located::Symbol(symbol), _)) => {
                printer.text += &printer.symbol(&symbol.name);
            }
            _ => printer.register(printer.target.frame.word, register.expect(NAMED), None),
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
        self.fill(form.unwrap_or(&instruction.syntax), |printer, field, letter| match field {
            "label" => printer.label(label.expect(NAMED)),
            "out" => printer.register(instruction.output.expect(NAMED).class, output.expect(NAMED), letter),
            index => {
                let index: usize = index.parse().expect(NAMED);
                printer.operand(instruction.inputs[index], inputs[index], letter);
            }
        });
    }

    /// Prints a template, a line at a time, with `spell` given the name and the letter of each field.
    fn fill(&mut self, mut template: &str, spell: impl Fn(&mut Self, &str, Option<char>)) {
        let mut is_new_line = true;
        while !template.is_empty() {
            if std::mem::take(&mut is_new_line) {
                self.text.push_str(self.margin[0]);
                self.margin[0] = self.margin[1];
            }
            let (plain, rest) = cut(template, |byte| matches!(byte, b'{' | b'\\' | b'\n'));
            self.text.push_str(plain);
            template = match rest.as_bytes() {
                [] => "",
                [b'{', ..] => {
                    let (field, rest) = cut(&rest[1..], |byte| byte == b'}');
                    let (name, letter) = cut(field, |byte| byte == b':');
                    spell(self, name, letter.as_bytes().get(1).copied().map(char::from));
                    &rest[1..]
                }
                bytes => {
                    let length = 1 + usize::from(bytes.starts_with(b"\\{"));
                    self.text.push_str(&rest[length - 1..length]);
                    is_new_line = bytes[0] == b'\n';
                    &rest[length..]
                }
            };
        }
        if !is_new_line {
            self.text.push('\n');
        }
    }

    fn register(&mut self, class: ClassId, register: Register, letter: Option<char>) {
        (self.syntax.register)(
            &mut self.text,
            &self.target[class].names[usize::from(register.unit)],
            register.unit,
            letter,
        );
    }

    fn operand(&mut self, input: Input, operand: Operand, letter: Option<char>) {
        let (target, word) = (self.target, self.target.frame.word);
        let name = |register: Register| target[word].names[usize::from(register.unit)].as_str();
        match operand {
            Operand::Register(register) => self.register(input.class().unwrap_or(word), register, letter),
            Operand::Immediate(value) => {
                self.text.push_str(self.syntax.immediate);
                match input {
                    Input::Immediate { bits, signed: true } => {
                        decimal(&mut self.text, (value as i64) << (64 - bits) >> (64 - bits))
                    }
                    _ => decimal(&mut self.text, value),
                }
            }
            Operand::Address(Address::Literal(literal)) => {
                let (before, after) = self.syntax.literal.split_once('{').unwrap_or_default();
                self.text.push_str(before);
                self.literal(literal);
                self.text.push_str(after.trim_start_matches("label}"));
            }
            Operand::Address(Address::Sum { base, index, offset }) => {
                let index = index.map(|(index, scale)| (name(index), scale));
                (self.syntax.address)(&mut self.text, name(base), index, offset, letter);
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
            for (index, &byte) in line.iter().enumerate() {
                self.text.push_str(if index == 0 { "\t.byte " } else { "," });
                decimal(&mut self.text, byte);
            }
            self.text.push('\n');
        }
        if zeros > 0 {
            self.line(&format!(".zero {zeros}"));
        }
    }
}
