//! Prints a program as GNU assembly for position-independent ELF. Names stay text, whatever is in them.

mod file;
mod tables;
mod template;
mod text;

use std::borrow::Cow;

use lanelaw_model::frame::{ByReach, Syntax};
use lanelaw_model::instruction::{Input, InstructionId};
use lanelaw_model::invariant::{AHEAD, BEGUN, Invariant};
use lanelaw_model::program::{
    Address, Block, Callee, Data, Function, Label, LiteralId, Located, Mark, Op, Operand, Program, Symbol,
};
use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::target::Target;
use lanelaw_spec::ir::{CALL_LISTS, Linkage};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::asking;
use crate::far::Distances;
use crate::operands::signed_immediate;
use crate::packet;
use crate::unwind::Follower;
pub use file::AssemblyFile;
use template::{Field, Part, Registers, Templates};
use text::Text;

const BYTES_A_LINE: usize = 16;
const NAMED: &str = "a template names only operands that its step has";

/// The program as GNU assembly for position-independent ELF.
pub fn print(program: &Program, target: &Target) -> String {
    print_together((target, program), &[])
}

/// One file for programs whose targets are levels of one architecture.
pub fn print_together<'a>(first: (&'a Target, &'a Program), others: &[(&'a Target, &'a Program)]) -> String {
    printed(&[&[first], others].concat(), |file| file).0
}

/// Each step, after where in the text it starts.
type Starts = Vec<(usize, Op)>;

pub(crate) fn print_with_starts(program: &Program, target: &Target) -> (String, Starts) {
    printed(&[(target, program)], AssemblyFile::with_starts)
}

fn printed<'a>(
    programs: &[(&'a Target, &'a Program)],
    set_up: fn(AssemblyFile<'a>) -> AssemblyFile<'a>,
) -> (String, Starts) {
    let functions = || programs.iter().flat_map(|&(target, it)| it.functions.iter().map(move |it| (target, it)));
    let (data, marks) = (programs.iter().flat_map(|it| &it.1.data), programs.iter().flat_map(|it| &it.1.marks));
    let names = functions().map(|(_, function)| &*function.name).chain(data.clone().map(|data| &*data.name));
    let mut file = set_up(AssemblyFile::new(&Vec::from_iter(programs.iter().map(|it| it.0)), names));
    functions().for_each(|(target, function)| file.add(target, function));
    file.finish_with_starts("", marks, data)
}

fn around_literal<'a>(syntax: &'a Syntax, prefix: &str) -> (String, &'a str) {
    let (before, after) = syntax.literal.split_once("{label}").unwrap_or((syntax.literal, ""));
    ([before, prefix, "C"].concat(), after)
}

/// Without LLVM's mark of a name that is not to be decorated.
fn undecorated(name: &str) -> &str {
    name.strip_prefix('\u{1}').unwrap_or(name)
}

/// Whether an assembler reads a name as one token.
fn is_word(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$'))
}

/// What the next line starts with.
#[derive(Clone, Copy)]
enum Margin {
    Alone,
    OpeningPacket,
    InPacket,
    /// It goes on from a comment.
    None,
}

struct Printer<'a> {
    target: &'a Target,
    syntax: &'a Syntax,
    /// The template of the jump that ends the current block.
    jump: &'static str,
    register_names: FxHashSet<&'a str>,
    registers: Registers,
    /// What comes before and after the number of a pool entry that is an operand.
    around_literal: (String, &'a str),
    text: Text,
    margin: Margin,
    /// Whether the step being printed starts a loop's next round.
    is_begun: bool,
    prefix: String,
    /// The current function's index, and the numbers that its pool entries have in the program.
    function: usize,
    pool: Vec<usize>,
    starts: Option<Starts>,
}

impl<'a> Printer<'a> {
    fn line(&mut self, line: &str) {
        self.text.extend(["\t", line, "\n"]);
    }

    /// A name as the assembler takes it: in quotes, unless it cannot be mistaken for anything else.
    fn symbol<'n>(&self, name: &'n str) -> Cow<'n, str> {
        let name = undecorated(name);
        if is_word(name) && !name.contains('$') && !self.register_names.contains(&*name.to_ascii_lowercase()) {
            return name.into();
        }
        format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")).into()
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
        self.text.decimal(align.max(1).ilog2());
        self.text.extend(["\n", name, ":\n"]);
    }

    fn function(&mut self, templates: &mut Templates<'a>, packets: Option<&packet::Reader<'a>>, function: &Function) {
        let name = self.symbol(&function.name);
        self.text.push("\n");
        if function.scalable_signature {
            self.fill(self.syntax.scalable_signature, |printer, _| printer.text.push(&name));
        }
        self.declare(&name, function.linkage, "function", 16);
        let mut is_target = vec![false; function.blocks.len()];
        for op in function.blocks.iter().flat_map(|block| &block.code) {
            if let Op::Jump(to) | Op::Branch { to, .. } = op {
                is_target[to.index()] = true;
            }
        }
        let (distances, mut entry) = (Distances::new(self.syntax, &function.blocks), self.start_tables(function));
        for (index, block) in function.blocks.iter().enumerate() {
            let goes_far =
                matches!((&distances, block.code.last()), (Some(it), Some(&Op::Jump(to))) if it.is_far(index, to));
            self.jump = self.syntax.far_jump.filter(|_| goes_far).map_or(self.syntax.jump, |far| far.syntax);
            if is_target[index] {
                self.label(Label::new(index));
                self.text.extend([":\t", self.syntax.comment, " "]);
                if block.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_')) {
                    self.text.push(&block.name);
                } else {
                    self.text.write(|text| text.extend(block.name.escape_default()));
                }
                self.text.push("\n");
            }
            block.invariant.iter().for_each(|invariant| self.invariant(templates, invariant));
            if index == 0 {
                self.block(templates, packets, block, Some(&mut entry));
            } else if matches!(block.code.last(), Some(Op::Return)) && entry.has_frame() {
                self.line(".cfi_remember_state");
                self.block(templates, packets, block, Some(&mut entry.later()));
                self.line(".cfi_restore_state");
            } else {
                self.block(templates, packets, block, None);
            }
        }
        self.text.extend(["\t.cfi_endproc\n\t.size ", &name, ", .-", &name, "\n"]);
    }

    /// With the follower of a block that makes or unmakes the frame.
    fn block(
        &mut self,
        templates: &mut Templates<'a>,
        packets: Option<&packet::Reader<'a>>,
        block: &Block,
        mut follower: Option<&mut Follower>,
    ) {
        let mut follow = |printer: &mut Self, steps: &[Op]| {
            if let Some(follower) = &mut follower {
                follower.follow(steps, &mut |change| printer.change(change));
            }
        };
        if let Some(reader) = packets {
            let (begun, mut first) = (block.invariant.as_ref().map_or(&[][..], |it| &it.begun), 0);
            for packet in packet::split(&block.code) {
                // An unwinder looks a call up within its packet, all of which has run by then.
                let calls = packet.iter().any(|op| matches!(op, Op::Call(_)));
                follow(self, if calls { packet } else { &[] });
                self.packet(templates, reader, packet, |member| begun.contains(&(first + 2 * member)));
                follow(self, if calls { &[] } else { packet });
                first += packet.len();
            }
        } else {
            let mut steps = block.code.iter();
            while let Some(op) = steps.next() {
                if let Some(syntax) = steps.as_slice().first().and_then(|next| asking::joined(self.target, op, next)) {
                    self.joined(&syntax, op);
                    steps.next();
                    continue;
                }
                self.op(templates, op, None);
                follow(self, std::slice::from_ref(op));
            }
        }
    }

    /// A step from one word to another, in the syntax that also does the next.
    #[cold]
    fn joined(&mut self, syntax: &str, op: &Op) {
        let Op::Run { inputs, output: Some(output), .. } = op else { unreachable!("it gives a length") };
        let [Operand::Register(input)] = inputs[..] else { unreachable!("it asks for a length") };
        if let Some(starts) = &mut self.starts {
            starts.push((self.text.len(), op.clone()));
        }
        let word = self.target.frame.word;
        self.fill(syntax, |printer, field| printer.register(word, if field == "out" { *output } else { input }));
    }

    #[inline(never)]
    fn invariant(&mut self, templates: &mut Templates<'a>, invariant: &Invariant) {
        self.text.write(|text| invariant.write(text, self.target));
        for op in &invariant.ahead {
            let Op::Run { instruction, inputs, output } = op else { continue };
            self.text.extend([self.syntax.comment, "   ", AHEAD]);
            self.margin = Margin::None;
            self.instruction(templates, *instruction, None, inputs, *output, None);
        }
    }

    fn label(&mut self, label: Label) {
        self.text.extend([&self.prefix, "B"]);
        self.text.decimal(self.function);
        self.text.push("_");
        self.text.decimal(label.index());
    }

    fn literal(&mut self, literal: LiteralId) {
        self.text.extend([&self.prefix, "C"]);
        self.text.decimal(self.pool[literal.index()]);
    }

    fn packet(
        &mut self,
        templates: &mut Templates<'a>,
        reader: &packet::Reader<'a>,
        packet: &[Op],
        is_begun: impl Fn(usize) -> bool,
    ) {
        let is_alone = packet.len() == 1;
        let syntaxes = if is_alone { Default::default() } else { packet::syntaxes(reader, packet) };
        self.margin = if is_alone { Margin::Alone } else { Margin::OpeningPacket };
        for (member, (pair, &form)) in packet.chunks(2).zip(&syntaxes).enumerate() {
            self.is_begun = is_begun(member);
            self.op(templates, &pair[0], form);
        }
        if !is_alone {
            self.text.reopen_line();
            self.text.push(" }\n");
        }
        (self.margin, self.is_begun) = (Margin::Alone, false);
    }

    #[inline(always)]
    fn start_line(&mut self) {
        match self.margin {
            Margin::Alone => self.text.push("\t"),
            Margin::InPacket => self.text.push("\t  "),
            Margin::OpeningPacket => {
                self.text.push("\t{ ");
                self.margin = Margin::InPacket;
            }
            Margin::None => self.margin = Margin::Alone,
        }
        if self.is_begun {
            self.text.extend([BEGUN, " "]);
        }
    }

    /// `form` takes the place of an instruction's own syntax.
    #[inline(always)]
    fn op(&mut self, templates: &mut Templates<'a>, op: &Op, form: Option<&'a str>) {
        if let Some(starts) = &mut self.starts {
            starts.extend((*op != Op::Join).then(|| (self.text.len(), op.clone())));
        }
        let (instruction, inputs, output, label) = match op {
            Op::Run { instruction, inputs, output } => (instruction, inputs, *output, None),
            Op::Branch { instruction, inputs, to } => (instruction, inputs, None, Some(*to)),
            _ => return self.step(op),
        };
        self.instruction(templates, *instruction, form, inputs, output, label)
    }

    /// One that is no modelled instruction.
    #[inline(never)]
    fn step(&mut self, op: &Op) {
        let syntax = self.syntax;
        let reach = |ways: ByReach, symbol: &Symbol| if symbol.local { ways.local } else { ways.global };
        let (template, register) = match op {
            Op::Run { .. } | Op::Branch { .. } | Op::Join => return,
            Op::Jump(_) => (self.jump, None),
            Op::Call(Callee::Direct(symbol)) => match (syntax.call_quoted, undecorated(&symbol.name)) {
                (Some(_), name) if is_word(name) => {
                    return self.fill(reach(syntax.call, symbol), |printer, _| printer.text.push(name));
                }
                (quoted, _) => (reach(quoted.unwrap_or(syntax.call), symbol), None),
            },
            Op::Call(Callee::Indirect(register)) => (syntax.call_indirect, Some(*register)),
            Op::Return => (syntax.ret, None),
            Op::Trap => (syntax.trap, None),
            Op::Locate(Located::Symbol(symbol), to) => (reach(syntax.locate, symbol), Some(*to)),
            Op::Locate(Located::Literal(_), to) => (syntax.locate.local, Some(*to)),
            Op::Push(register) => (syntax.push, Some(*register)),
            Op::Pop(register) => (syntax.pop, Some(*register)),
            Op::Narrow(_) => (syntax.narrow, None),
        };
        self.fill(template, |printer, field| match (field, op) {
            ("label", Op::Jump(to)) => printer.label(*to),
            ("label", Op::Locate(Located::Literal(literal), _)) => printer.literal(*literal),
            ("label", Op::Call(Callee::Direct(symbol)) | Op::Locate(Located::Symbol(symbol), _)) => {
                printer.text.push(&printer.symbol(&symbol.name));
            }
            _ => printer.register(printer.target.frame.word, register.expect(NAMED)),
        });
    }

    fn register(&mut self, class: ClassId, register: Register) {
        let spelling = self.registers.spelling(self.target, class, None);
        self.registers.print(&mut self.text, self.target, &spelling, register);
    }

    /// Prints a template, with `spell` given the name of each field.
    fn fill(&mut self, template: &str, spell: impl Fn(&mut Self, &str)) {
        template::parts(template, |part| match part {
            Part::Margin => self.start_line(),
            Part::Text(text) => self.text.push(text),
            Part::Field(name, _) => spell(self, name),
        });
    }

    #[inline(always)]
    fn instruction(
        &mut self,
        templates: &mut Templates<'a>,
        id: InstructionId,
        form: Option<&'a str>,
        inputs: &[Operand],
        output: Option<Register>,
        label: Option<Label>,
    ) {
        let [first, pieces @ ..] = templates.pieces(self.target, &mut self.registers, id, form) else { return };
        self.start_line();
        self.text.snippet(&first.text);
        for piece in pieces {
            match &piece.field {
                Field::Nothing => {}
                Field::Margin => self.start_line(),
                Field::Label => self.label(label.expect(NAMED)),
                Field::Output(spelling) => {
                    self.registers.print(&mut self.text, self.target, spelling, output.expect(NAMED))
                }
                Field::Input(index, spelling) => match inputs[*index] {
                    Operand::Register(register) => {
                        self.registers.print(&mut self.text, self.target, spelling, register)
                    }
                    Operand::Immediate(value) => self.immediate(self.target[id].inputs[*index], value),
                    Operand::Address(ref address) => self.address(address, spelling.letter),
                },
            }
            self.text.snippet(&piece.text);
        }
    }

    #[inline(never)]
    fn immediate(&mut self, input: Input, value: u64) {
        self.text.push(self.syntax.immediate);
        match signed_immediate(input, value) {
            Some(number) => self.text.decimal(number),
            None => self.text.decimal(value),
        }
    }

    #[inline(never)]
    fn address(&mut self, address: &Address, letter: Option<char>) {
        let (target, syntax) = (self.target, self.syntax);
        match *address {
            Address::Literal(literal) => {
                self.text.push(&self.around_literal.0);
                self.text.decimal(self.pool[literal.index()]);
                self.text.push(self.around_literal.1);
            }
            Address::Sum { base, index, offset } => {
                let name = |register: Register| target[target.frame.word].names[usize::from(register.unit)].as_str();
                let index = index.map(|(index, scale)| (name(index), scale));
                self.text.write(|text| (syntax.address)(text, name(base), index, offset, letter));
            }
        }
    }

    /// Pool entries of one size, in a section where the linker merges equal ones.
    fn literals(&mut self, alike: &[(&[u8], usize)]) {
        let size = alike[0].0.len();
        self.text.push("\n");
        self.line(&format!(".section .rodata.cst{size},\"aM\",@progbits,{size}"));
        self.line(&format!(".p2align {}", size.ilog2()));
        for (bytes, number) in alike {
            self.text.push(&format!("{}C{number}:\n", self.prefix));
            self.bytes(bytes);
        }
    }

    /// Has the loader call the functions of a list.
    fn calls(&mut self, list: &Data, section: &str) {
        const LAST: u32 = 65535;
        let word = self.target.pointer_bits as usize / 8;
        let functions = FxHashMap::from_iter(list.addresses.iter().map(|(offset, name, _)| (*offset as usize, name)));
        for (index, entry) in list.bytes.chunks_exact(3 * word).enumerate() {
            let Some(function) = functions.get(&((3 * index + 1) * word)) else { break };
            let priority = u32::from_le_bytes([0, 1, 2, 3].map(|at| entry[at]));
            let suffix = if priority < LAST { format!(".{priority:05}") } else { String::new() };
            self.line(&format!(".section .{section}{suffix},\"aw\",@{section}"));
            self.line(&format!(".p2align {}", word.ilog2()));
            self.line(&format!(".{word}byte {}", self.symbol(function)));
        }
    }

    fn data(&mut self, data: &Data) {
        if let Some((_, section)) = CALL_LISTS.into_iter().find(|list| list.0 == data.name) {
            return self.calls(data, section);
        }
        let name = self.symbol(&data.name);
        let is_blank = data.addresses.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
        self.text.push("\n");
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
            self.numbers("\t.byte ", line);
        }
        if zeros > 0 {
            self.line(&format!(".zero {zeros}"));
        }
    }

    fn numbers(&mut self, start: &str, bytes: &[u8]) {
        for (index, &byte) in bytes.iter().enumerate() {
            self.text.push(if index == 0 { start } else { "," });
            self.text.decimal(byte);
        }
        self.text.push("\n");
    }
}
