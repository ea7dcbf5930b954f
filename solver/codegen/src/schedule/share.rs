//! Lets a statement that reads only the length of a configuration take its neighbour's, where that has the same length.

use lanelaw_model::frame::Configuration;

use super::state::States;
use crate::ssa::{Operand, Statement, Value};

/// The statements are in their final order.
pub(super) fn lengths(configuration: &Configuration, states: &States, statements: &mut [Statement]) {
    // Each reader's configuration, and whether another would do.
    let mut readers: Vec<(&mut Value, bool)> = Vec::new();
    for statement in statements {
        if let Statement::Run { instruction, inputs, .. } = statement
            && let Some(Operand::Register(state)) = inputs.last_mut()
            && states.configuration(*state).is_some()
        {
            readers.push((state, configuration.reads_length.binary_search(instruction).is_ok()));
        }
    }
    let length = |state: Value| match states.setter(state)? {
        Statement::Run { instruction, inputs, .. } => {
            Some((configuration.same_length.iter().position(|setters| setters.contains(instruction))?, inputs))
        }
        Statement::Call(_) => None,
    };
    for run in readers.chunk_by_mut(|a, b| length(*a.0).is_some_and(|it| Some(it) == length(*b.0))) {
        let mut present = *run.iter().find(|reader| !reader.1).unwrap_or(&run[0]).0;
        for (state, is_easy) in run {
            if *is_easy {
                **state = present;
            }
            present = **state;
        }
    }
}
