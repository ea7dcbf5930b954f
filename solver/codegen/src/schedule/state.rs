//! Places the statements that set implicit state, such as flags or `vl`.
//!
//! Such a statement is not scheduled. It is put directly before each consumer, unless that very state is still in
//! place, so no two values of one state register are ever live together and none has to be saved.

use lanelaw_model::instruction::{Effect, InstructionId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Error;
use crate::facts::{Facts, Form};
use crate::ssa::{Function, Operand, Statement, Value};
use crate::units::Units;

/// The state of one block at a time.
pub(super) struct States<'a> {
    facts: &'a Facts<'a>,
    reads: &'a mut [u32],
    setters: Vec<Setter<'a>>,
    /// By value, in `setters`.
    numbers: Vec<Option<u32>>,
    in_place: SmallVec<[InPlace; 2]>,
}

pub(super) struct Setter<'a> {
    pub form: &'a Form,
    pub inputs: Vec<Operand>,
    output: Value,
    /// If it sets the target's configuration, a number that equal setters share.
    pub configuration: Option<usize>,
    has_run: bool,
}

struct InPlace {
    register: Units,
    original: Value,
    /// The output of the latest repetition of the setter.
    current: Value,
}

impl<'a> States<'a> {
    pub fn new(facts: &'a Facts<'a>, reads: &'a mut [u32]) -> States<'a> {
        States { facts, numbers: vec![None; reads.len()], reads, setters: Vec::new(), in_place: SmallVec::new() }
    }

    /// Starts on a block, and takes the setters out of its statements.
    pub fn take_setters(&mut self, statements: &mut Vec<Statement>) -> Result<(), Error> {
        self.setters.drain(..).for_each(|setter| self.numbers[setter.output.index()] = None);
        self.in_place.clear();
        let (facts, target) = (self.facts, self.facts.target);
        if facts.states == 0 {
            return Ok(());
        }
        let sets_state = |statement: &mut Statement| match *statement {
            Statement::Run { instruction, output: Some(_), .. } => facts.form(instruction).sets_state,
            _ => false,
        };
        let first = statements.iter_mut().position(sets_state).unwrap_or(statements.len());
        for statement in statements.extract_if(first.., sets_state) {
            if let Statement::Run { instruction, inputs, output: Some(output), .. } = statement {
                self.numbers[output.index()] = Some(self.setters.len() as u32);
                self.setters.push(Setter {
                    form: facts.form(instruction),
                    inputs,
                    output,
                    configuration: None,
                    has_run: false,
                });
            }
        }
        let (mut numbers, count) = (FxHashMap::<(InstructionId, &[Operand]), usize>::default(), self.setters.len());
        let class = target.frame.configuration.as_ref().map(|configuration| configuration.class);
        for Setter { form, inputs, configuration, .. } in &mut self.setters {
            if !matches!(target[form.id].effect, Effect::None) {
                let name = &target[form.id].name;
                return Err(Error::Unsupported(format!("`{name}` sets implicit state and cannot be repeated")));
            }
            if form.output.map(|output| output.class) == class {
                let next = numbers.len();
                numbers.reserve(count - next);
                *configuration = Some(*numbers.entry((form.id, inputs)).or_insert(next));
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.setters.is_empty()
    }

    #[inline]
    pub fn setter(&self, value: Value) -> Option<&Setter<'a>> {
        self.numbers[value.index()].map(|number| &self.setters[number as usize])
    }

    /// Visits the value itself or, if it is state, those that it is set from.
    pub fn each_behind(&self, value: Value, visit: &mut impl FnMut(Value)) {
        let Some(setter) = self.setter(value) else { return visit(value) };
        setter.inputs.iter().for_each(|input| input.each_value(|input| self.each_behind(input, visit)));
    }

    /// Appends the statement to `code`, after whatever sets the state that it reads.
    #[inline(always)]
    pub fn emit(&mut self, function: &mut Function, mut statement: Statement, code: &mut Vec<Statement>) {
        if !self.is_empty() {
            let form = if let Statement::Run { instruction, .. } = statement {
                Some(self.facts.form(instruction))
            } else {
                None
            };
            if form.is_none_or(|form| form.reads_state) {
                statement.each_read_mut(|value| self.establish(function, value, code));
            }
            self.spoil(form.map_or(Units::MAX, |form| form.clobbers));
        }
        code.push(statement);
    }

    #[inline]
    fn spoil(&mut self, units: Units) {
        if units & self.facts.states != 0 {
            self.in_place.retain(|state| state.register & units == 0);
        }
    }

    /// If `value` is state, sees that it is in place at the end of `code`, and gives it the name that it has there.
    #[inline]
    pub fn establish(&mut self, function: &mut Function, value: &mut Value, code: &mut Vec<Statement>) {
        if let Some(number) = self.numbers[value.index()] {
            let present = self.in_place.iter().find(|state| state.original == *value).map(|state| state.current);
            *value = present.unwrap_or_else(|| self.run(function, number as usize, code));
        }
    }

    #[inline(never)]
    fn run(&mut self, function: &mut Function, number: usize, code: &mut Vec<Statement>) -> Value {
        let Setter { form, ref inputs, output: original, ref mut has_run, .. } = self.setters[number];
        let current = function.fresh(function.class_of(original), None);
        let setter =
            Statement::Run { instruction: form.id, inputs: inputs.clone(), output: Some(current), memory: None };
        if std::mem::replace(has_run, true) {
            setter.each_read(|value| self.reads[value.index()] += 1);
        }
        self.emit(function, setter, code);
        let register = form.output.and_then(|output| output.fixed).map_or(0, |unit| unit.span(1));
        self.spoil(register);
        self.in_place.push(InPlace { register, original, current });
        current
    }
}
