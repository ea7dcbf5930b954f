//! Lets a statement that reads only the length of a configuration take its neighbour's, where that has the same length.

use super::state::{Setter, States};
use crate::facts::Facts;
use crate::ssa::{Operand, Statement, Value};

struct Reader<'a> {
    statement: usize,
    state: Value,
    setter: &'a Setter<'a>,
    /// Whether another configuration of that length would do.
    is_easy: bool,
}

/// `order` is the final one of the statements.
pub(super) fn lengths(facts: &Facts, states: &States, statements: &mut [Statement], order: &[usize]) {
    let mut readers = Vec::with_capacity(order.len());
    for &statement in order {
        if let Statement::Run { instruction, inputs, .. } = &statements[statement]
            && let Some(&Operand::Register(state)) = inputs.last()
            && let Some(setter) = states.setter(state).filter(|setter| setter.configuration.is_some())
        {
            readers.push(Reader { statement, state, setter, is_easy: facts.form(*instruction).reads_only_length });
        }
    }
    let have_one_length = |a: &Reader, b: &Reader| {
        a.setter.form.length_family.is_some_and(|family| Some(family) == b.setter.form.length_family)
            && (a.state == b.state || a.setter.inputs == b.setter.inputs)
    };
    for run in readers.chunk_by(have_one_length) {
        let mut present = run.iter().find(|reader| !reader.is_easy).unwrap_or(&run[0]).state;
        for reader in run {
            if !reader.is_easy {
                present = reader.state;
            } else if let Statement::Run { inputs, .. } = &mut statements[reader.statement]
                && let Some(last) = inputs.last_mut()
            {
                *last = Operand::Register(present);
            }
        }
    }
}
