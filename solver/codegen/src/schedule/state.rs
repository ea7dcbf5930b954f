//! Places the statements that set implicit state, such as flags or `vl`.
//!
//! Such a statement is not scheduled. It is put directly before each consumer, unless that very state is still in
//! place, so no two values of one state register are ever live together and none has to be saved.

use lanelaw_model::instruction::Effect;
use lanelaw_model::register::{BankId, ClassKind};
use lanelaw_model::target::Target;
use rustc_hash::FxHashMap;

use crate::Error;
use crate::ssa::{Function, Statement, Value};

pub(super) struct States<'a> {
    target: &'a Target,
    setters: FxHashMap<Value, Statement>,
    /// For each value of the target's configuration, a number that those from equal setters share.
    configurations: FxHashMap<Value, usize>,
    in_place: Vec<InPlace>,
}

struct InPlace {
    bank: BankId,
    original: Value,
    /// The output of the latest repetition of the setter.
    current: Value,
}

impl<'a> States<'a> {
    pub fn new(function: &Function, target: &'a Target, statements: &[Statement]) -> Result<States<'a>, Error> {
        let mut setters = FxHashMap::default();
        let (mut configurations, mut numbers) = (FxHashMap::default(), FxHashMap::default());
        for statement in statements {
            if let Statement::Run { instruction, inputs, output: Some(output), .. } = statement
                && target[function.class_of(*output)].kind == ClassKind::State
            {
                if target[*instruction].effect != Effect::None {
                    let name = &target[*instruction].name;
                    return Err(Error::Unsupported(format!("`{name}` sets implicit state and cannot be repeated")));
                }
                setters.insert(*output, statement.clone());
                if target.frame.configuration.as_ref().is_some_and(|known| known.class == function.class_of(*output)) {
                    let next = numbers.len();
                    configurations.insert(*output, *numbers.entry((instruction, inputs)).or_insert(next));
                }
            }
        }
        Ok(States { target, setters, configurations, in_place: Vec::new() })
    }

    pub fn is_state(&self, value: Value) -> bool {
        self.setters.contains_key(&value)
    }

    pub fn setter(&self, value: Value) -> Option<&Statement> {
        self.setters.get(&value)
    }

    pub fn configuration(&self, value: Value) -> Option<usize> {
        self.configurations.get(&value).copied()
    }

    /// Adds the value itself or, if it is state, those that it is set from.
    pub fn data_behind(&self, value: Value, data: &mut Vec<Value>) {
        match self.setters.get(&value) {
            Some(setter) => setter.each_read(|input| self.data_behind(input, data)),
            None => data.push(value),
        }
    }

    /// Appends the statement to `code`, after whatever sets the state that it reads.
    pub fn emit(&mut self, function: &mut Function, mut statement: Statement, code: &mut Vec<Statement>) {
        statement.each_read_mut(|value| self.establish(function, value, code));
        match &statement {
            Statement::Run { instruction, .. } => {
                let clobbers = &self.target[*instruction].clobbers;
                self.in_place.retain(|state| clobbers.iter().all(|register| register.bank != state.bank));
            }
            Statement::Call(_) => self.in_place.clear(),
        }
        code.push(statement);
    }

    /// If `value` is state, sees that it is in place at the end of `code`, and gives it the name that it has there.
    pub fn establish(&mut self, function: &mut Function, value: &mut Value, code: &mut Vec<Statement>) {
        let Some(setter) = self.setters.get(value) else { return };
        if let Some(state) = self.in_place.iter().find(|state| state.original == *value) {
            *value = state.current;
            return;
        }
        let class = function.class_of(*value);
        let (bank, current) = (self.target[class].bank, function.fresh(class, None));
        let mut setter = setter.clone();
        if let Statement::Run { output, .. } = &mut setter {
            *output = Some(current);
        }
        self.emit(function, setter, code);
        self.in_place.retain(|state| state.bank != bank);
        self.in_place.push(InPlace { bank, original: *value, current });
        *value = current;
    }
}
