//! Places the statements that set implicit state, such as flags or `vl`.
//!
//! Such a statement is not scheduled. It is put directly before each consumer, unless that very state is still in
//! place, so no two values of one state register are ever live together and none has to be saved.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use lanelaw_model::instruction::Effect;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::Error;
use crate::code::{Action, Code, Run, Span, Statement};
use crate::facts::Facts;
use crate::ssa::Value;
use crate::units::Units;

/// The state of one block at a time.
pub(super) struct States<'a> {
    facts: &'a Facts<'a>,
    /// Those of the block start at `first`.
    setters: Vec<Setter<'a>>,
    first: usize,
    /// By value, in `setters`, counted from one. It is empty if the function sets no state.
    numbers: Vec<u32>,
    /// In `setters`, the first of each kind that sets the configuration, with its hash.
    configurations: HashTable<(u64, u32)>,
    in_place: SmallVec<[InPlace; 2]>,
}

pub(super) struct Setter<'a> {
    pub statement: Statement<'a>,
    pub run: Run<'a>,
    /// If it sets the target's configuration, a number that equal setters share.
    pub configuration: Option<u32>,
    has_run: bool,
}

struct InPlace {
    register: Units,
    original: Value,
    /// The output of the latest repetition of the setter.
    current: Value,
}

#[inline(always)]
pub(super) fn is_setter(statement: &Statement) -> bool {
    matches!(statement.action, Action::Run(run) if run.form.sets_state)
}

impl Setter<'_> {
    pub fn has_inputs_of(&self, other: &Setter, code: &Code) -> bool {
        self.run.form.usage.kinds == other.run.form.usage.kinds
            && code.reads(&self.statement).iter().eq(code.reads(&other.statement))
            && code.immediates(&self.run).iter().eq(code.immediates(&other.run))
            && code.site(&self.run).address == code.site(&other.run).address
    }
}

impl<'a> States<'a> {
    pub fn new(facts: &'a Facts<'a>, code: &Code) -> States<'a> {
        let numbers = vec![0; if code.sets_state { code.values.len() } else { 0 }];
        let (setters, configurations, in_place) = Default::default();
        States { facts, setters, first: 0, numbers, configurations, in_place }
    }

    /// Starts on a block, and finds the setters among its statements.
    pub fn enter(&mut self, code: &Code, statements: &[Statement<'a>]) -> Result<(), Error> {
        self.first = self.setters.len();
        self.in_place.clear();
        let statements = if code.sets_state { statements } else { &[] };
        statements.iter().filter(|statement| is_setter(statement)).try_for_each(|statement| self.add(code, statement))
    }

    fn add(&mut self, code: &Code, &statement: &Statement<'a>) -> Result<(), Error> {
        let Action::Run(run @ Run { form, output: Some(output), .. }) = statement.action else { return Ok(()) };
        let (target, next) = (self.facts.target, self.setters.len() as u32);
        if !matches!(target[form.id()].effect, Effect::None) {
            let name = &target[form.id()].name;
            return Err(Error::Unsupported(format!("`{name}` sets implicit state and cannot be repeated")));
        }
        let mut setter = Setter { statement, run, configuration: None, has_run: false };
        if form.output.map(|output| output.class) == target.frame.configuration.as_ref().map(|it| it.class) {
            let hash = FxBuildHasher.hash_one((form.id(), code.reads(&statement), code.immediates(&run).first()));
            let is_equal = |&(_, other): &(u64, u32)| {
                let other = &self.setters[other as usize];
                other.run.form.id() == form.id() && other.has_inputs_of(&setter, code)
            };
            let entry = self.configurations.entry(hash, is_equal, |it| it.0).or_insert((hash, next));
            setter.configuration = Some(entry.get().1);
        }
        self.numbers[output.index()] = next + 1;
        self.setters.push(setter);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.setters.len() == self.first
    }

    /// In `setters`, if the value is state that this block sets.
    #[inline(always)]
    fn number(&self, value: Value) -> Option<usize> {
        let number = *self.numbers.get(value.index())? as usize;
        (number > self.first).then(|| number - 1)
    }

    #[inline(always)]
    pub fn setter(&self, value: Value) -> Option<&Setter<'a>> {
        self.number(value).map(|number| &self.setters[number])
    }

    /// Visits the value itself or, if it is state, those that it is set from.
    pub fn each_behind(&self, code: &Code, value: Value, visit: &mut impl FnMut(Value)) {
        let Some(setter) = self.setter(value) else { return visit(value) };
        code.reads(&setter.statement).iter().for_each(|&input| self.each_behind(code, input, visit));
    }

    /// Appends the statement to the code, after whatever sets the state that it reads.
    #[inline(always)]
    pub fn emit(&mut self, code: &mut Code<'a>, statement: &Statement<'a>) {
        let form = if let Action::Run(run) = statement.action { Some(run.form) } else { None };
        if form.is_none_or(|form| form.reads_state) {
            statement.reads.range().for_each(|read| self.establish(code, read));
        }
        self.spoil(form.map_or(Units::MAX, |form| form.clobbers));
        code.statements.push(*statement);
    }

    #[inline(always)]
    fn spoil(&mut self, units: Units) {
        if units & self.facts.states != 0 {
            self.in_place.retain(|state| state.register & units == 0);
        }
    }

    /// If a read is of state, sees that this is in place at the end of the code, and gives it the name that it has there.
    #[inline(always)]
    fn establish(&mut self, code: &mut Code<'a>, read: usize) {
        let value = code.reads[read];
        if let Some(number) = self.number(value) {
            let present = self.in_place.iter().find(|state| state.original == value).map(|state| state.current);
            code.reads[read] = present.unwrap_or_else(|| self.run(code, number, value));
        }
    }

    #[inline(never)]
    fn run(&mut self, code: &mut Code<'a>, number: usize, original: Value) -> Value {
        let Setter { statement, mut run, ref mut has_run, .. } = self.setters[number];
        let (current, first, is_repeated) =
            (Value::new(code.values.len()), code.reads.len(), std::mem::replace(has_run, true));
        code.values.push(*code.of(original));
        for read in statement.reads.range() {
            let value = code.reads[read];
            code.values[value.index()].reads += u32::from(is_repeated);
            code.reads.push(value);
        }
        run.output = Some(current);
        self.emit(code, &Statement { reads: Span::new(first..code.reads.len()), action: Action::Run(run) });
        let register = run.form.output.and_then(|output| output.fixed).map_or(0, |unit| unit.span(1));
        self.spoil(register);
        self.in_place.push(InPlace { register, original, current });
        current
    }
}
