//! A function's statements in flat lists, as every pass from scheduling on reads them.
//!
//! A statement is a few words that can be copied. The values that it reads stand side by side, however its operands
//! hold them, and its [`Form`] says what each is read as. The blocks are those of the [`Function`] that it was made from.

use std::ops::Range;
use std::sync::LazyLock;

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::register::ClassId;

use crate::facts::{Facts, Form};
use crate::ssa::{self, Address, Call, Constant, Exit, Function, Memory, Operand, Value, ValueInfo};
use crate::touch::Touch;
use crate::usage::{Kind, Kinds, Usage};

/// A block's entry, each statement and its exit take two points each, in order: inputs are read at the even one, and
/// outputs (for the entry, parameters) are written at the odd one.
pub(crate) type Point = u32;

/// A part of a list.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    start: u32,
    length: u32,
}

impl Span {
    #[inline(always)]
    pub fn new(range: Range<usize>) -> Span {
        Span { start: range.start as u32, length: (range.end - range.start) as u32 }
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }
}

#[derive(Clone)]
pub(crate) struct Code<'a> {
    pub function: &'a Function,
    /// The function's, and then those that scheduling has added.
    pub values: Vec<Info>,
    /// Those of each block end with one for its exit.
    pub statements: Vec<Statement<'a>>,
    /// Where each block starts among them, and where the last ends.
    pub starts: Vec<usize>,
    /// No two statements share a part.
    pub reads: Vec<Value>,
    immediates: Vec<u64>,
    /// The first is empty, and serves the statements that have neither address nor memory.
    sites: Vec<Site>,
    pub calls: Vec<&'a Call>,
    /// Whether some statement could read an input from memory, and whether some sets implicit state.
    pub folds: bool,
    pub sets_state: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Info {
    pub class: ClassId,
    pub bank: u8,
    pub span: u8,
    pub source: Source,
    /// The block that writes it.
    pub home: Option<u32>,
    /// How many operands read it, at most.
    pub reads: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Computed,
    /// A constant that can be a pool entry.
    Bytes,
    /// A constant that only the linker knows.
    Linked,
}

#[derive(Clone, Copy)]
pub(crate) struct Statement<'a> {
    /// In [`Code::reads`]. An address has its base before its index, and a call its arguments before its callee.
    pub reads: Span,
    pub action: Action<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Action<'a> {
    /// This is a branch if it ends its block.
    Run(Run<'a>),
    Call(&'a Call),
    /// Any other exit.
    Leave,
}

#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub form: &'a Form,
    pub output: Option<Value>,
    /// Its first in [`Code::immediates`], and its own in [`Code::sites`].
    immediates: u32,
    site: u32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Site {
    pub address: Option<Address>,
    pub memory: Option<Memory>,
}

impl Info {
    #[inline(always)]
    pub fn is_constant(&self) -> bool {
        self.source != Source::Computed
    }
}

impl Statement<'_> {
    #[inline(always)]
    pub fn each_write(&self, mut visit: impl FnMut(Value)) {
        match self.action {
            Action::Run(Run { output: Some(output), .. }) => visit(output),
            Action::Call(call) => call.results.iter().for_each(|&(value, _)| visit(value)),
            Action::Run(_) | Action::Leave => {}
        }
    }
}

/// What code refers to until it is [`Code::bound`].
static UNBOUND: LazyLock<Function> = LazyLock::new(Function::default);

impl<'a> Code<'a> {
    pub fn new(function: &'a Function, facts: &'a Facts) -> Code<'a> {
        Code::flat(function, facts).bound(function)
    }

    /// The same, and frees all the function's own statements but its calls.
    pub fn taken(function: &'a mut Function, facts: &'a Facts) -> Code<'a> {
        let code = Code::flat(function, facts);
        for block in &mut function.blocks {
            let statements = std::mem::take(&mut block.statements);
            block.statements.extend(statements.into_iter().filter(|it| matches!(it, ssa::Statement::Call(_))));
        }
        code.bound(function)
    }

    /// Puts each call where [`Code::flat`] has left a gap for it.
    fn bound(mut self, function: &'a Function) -> Code<'a> {
        for (block, &start) in function.blocks.iter().zip(&self.starts) {
            let mut gaps = self.statements[start..].iter_mut().filter(|it| matches!(it.action, Action::Leave));
            for statement in &block.statements {
                if let ssa::Statement::Call(call) = statement {
                    gaps.next().expect("each call has a gap").action = Action::Call(call);
                    self.calls.push(call);
                }
            }
        }
        Code { function, ..self }
    }

    /// All that does not refer to the function. In a call's place is an [`Action::Leave`].
    fn flat(function: &Function, facts: &'a Facts) -> Code<'a> {
        let info = |&ValueInfo { class, ref constant }: &ValueInfo| {
            let source = match constant {
                None => Source::Computed,
                Some(Constant::Bytes(_)) => Source::Bytes,
                Some(_) => Source::Linked,
            };
            let (bank, span) = (facts.target[class].bank.index() as u8, facts.target[class].span);
            Info { class, bank, span, source, home: None, reads: 0 }
        };
        let count: usize = function.blocks.iter().map(|block| block.statements.len() + 1).sum();
        let mut code = Code {
            function: &UNBOUND,
            values: Vec::with_capacity(function.values.len() + count / 4),
            statements: Vec::with_capacity(count),
            starts: Vec::with_capacity(function.blocks.len() + 1),
            reads: Vec::with_capacity(3 * count),
            immediates: Vec::with_capacity(count / 2),
            sites: Vec::with_capacity(4 + count / 4),
            calls: Vec::new(),
            folds: false,
            sets_state: false,
        };
        code.values.extend(function.values.iter().map(info));
        code.sites.push(Site::default());
        function.parameters.iter().for_each(|&(value, _)| code.values[value.index()].home = Some(0));
        function.blocks.iter().zip(0..).for_each(|(block, number)| code.add_block(facts, block, number));
        code.starts.push(count);
        code.reads.iter().for_each(|value| code.values[value.index()].reads += 1);
        code
    }

    fn add_block(&mut self, facts: &'a Facts, block: &ssa::Block, number: u32) {
        self.starts.push(self.statements.len());
        block.parameters.iter().for_each(|value| self.values[value.index()].home = Some(number));
        for statement in &block.statements {
            let first = self.reads.len();
            statement.each_write(|value| self.values[value.index()].home = Some(number));
            let action = match statement {
                ssa::Statement::Run { instruction, inputs, output, memory } => {
                    self.add_run(facts, *instruction, inputs, *output, memory)
                }
                ssa::Statement::Call(_) => {
                    statement.each_read(|value| self.reads.push(value));
                    Action::Leave
                }
            };
            self.statements.push(Statement { reads: Span::new(first..self.reads.len()), action });
        }
        let first = self.reads.len();
        let action = if let Exit::Branch { instruction, inputs, .. } = &block.exit {
            self.add_run(facts, *instruction, inputs, None, &None)
        } else {
            block.exit.each_read(|value| self.reads.push(value));
            Action::Leave
        };
        self.statements.push(Statement { reads: Span::new(first..self.reads.len()), action });
    }

    #[inline(always)]
    fn add_run(
        &mut self,
        facts: &'a Facts,
        instruction: InstructionId,
        inputs: &[Operand],
        output: Option<Value>,
        memory: &Option<Memory>,
    ) -> Action<'a> {
        let (immediates, mut kinds, mut address) = (self.immediates.len() as u32, Kinds::default(), None);
        for input in inputs {
            kinds = match input {
                Operand::Register(value) => {
                    self.reads.push(*value);
                    kinds.then(Kind::Register)
                }
                Operand::Immediate(number) => {
                    self.immediates.push(*number);
                    kinds.then(Kind::Immediate)
                }
                Operand::Address(given) => {
                    input.each_value(|value| self.reads.push(value));
                    address = Some(given);
                    kinds.then(Kind::of(given))
                }
            };
        }
        let has_site = address.is_some() || memory.is_some();
        let site = if has_site { self.add_site(Site { address: address.copied(), memory: *memory }) } else { 0 };
        let form = facts.form(Usage { instruction, kinds });
        (self.folds, self.sets_state) = (self.folds | form.folds, self.sets_state | form.sets_state);
        Action::Run(Run { form, output, immediates, site })
    }

    #[inline]
    fn add_site(&mut self, site: Site) -> u32 {
        self.sites.push(site);
        self.sites.len() as u32 - 1
    }

    /// The same statement in another form, which has this address.
    pub fn with_site(&mut self, run: Run<'a>, form: &'a Form, site: Site) -> Run<'a> {
        Run { form, site: self.add_site(site), ..run }
    }

    /// With its exit.
    #[inline(always)]
    pub fn block(&self, block: usize) -> &[Statement<'a>] {
        &self.statements[self.starts[block]..self.starts[block + 1]]
    }

    /// The first point of a block. The end of one block is the start of the next.
    #[inline(always)]
    pub fn start(&self, block: usize) -> Point {
        2 * (self.starts[block] + block) as Point
    }

    pub fn points(&self, blocks: &Range<usize>) -> Range<Point> {
        self.start(blocks.start)..self.start(blocks.end)
    }

    #[inline(always)]
    pub fn of(&self, value: Value) -> &Info {
        &self.values[value.index()]
    }

    #[inline(always)]
    pub fn class_of(&self, value: Value) -> ClassId {
        self.of(value).class
    }

    #[inline]
    pub fn constant_of(&self, value: Value) -> Option<&'a Constant> {
        self.function.values.get(value.index())?.constant.as_ref()
    }

    #[inline(always)]
    pub fn reads(&self, statement: &Statement) -> &[Value] {
        &self.reads[statement.reads.range()]
    }

    #[inline(always)]
    pub fn immediates(&self, run: &Run) -> &[u64] {
        &self.immediates[run.immediates as usize..][..run.form.immediates.into()]
    }

    #[inline(always)]
    pub fn site(&self, run: &Run) -> &Site {
        &self.sites[run.site as usize]
    }

    /// The memory that a statement touches, if it is a load or a store.
    #[inline(always)]
    pub fn touch(&self, run: &Run) -> Option<Touch> {
        Touch::new(run.form.extent.as_ref()?, self.site(run))
    }
}
