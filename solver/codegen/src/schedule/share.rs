//! Lets a statement that reads only the length of a configuration take its neighbour's, where that has the same length.

use lanelaw_model::target::Target;

use super::state::{Setter, States};
use crate::code::{Action, Code, Statement};
use crate::ssa::Value;

struct Reader<'a> {
    /// Where in [`Code::reads`] it has the state.
    read: usize,
    state: Value,
    setter: &'a Setter<'a>,
    /// Whether another configuration of that length would do.
    is_easy: bool,
}

/// `order` is the final one of the statements.
pub(super) fn lengths(target: &Target, states: &States, code: &mut Code, order: &[&Statement]) {
    let is_easy = |statement: &&Statement| matches!(statement.action, Action::Run(run) if run.form.reads_only_length);
    if target.frame.configuration.is_none() || !order.iter().any(is_easy) {
        return;
    }
    let mut readers = Vec::with_capacity(order.len());
    for statement in order {
        if let Action::Run(run) = &statement.action
            && let Some(&state) = code.reads(statement).last()
            && let Some(setter) = states.setter(state).filter(|setter| setter.configuration.is_some())
        {
            let read = statement.reads.range().end - 1;
            readers.push(Reader { read, state, setter, is_easy: run.form.reads_only_length });
        }
    }
    let mut rest = &readers[..];
    while let Some(first) = rest.first() {
        let family = first.setter.run.form.length_family;
        let has_its_length = |other: &&Reader| {
            family.is_some()
                && (other.setter.configuration == first.setter.configuration
                    || other.setter.run.form.length_family == family && other.setter.has_inputs_of(first.setter, code))
        };
        let run;
        (run, rest) = rest.split_at(1 + rest[1..].iter().take_while(has_its_length).count());
        let mut present = run.iter().find(|reader| !reader.is_easy).unwrap_or(first).state;
        for reader in run {
            if reader.is_easy {
                code.reads[reader.read] = present;
            } else {
                present = reader.state;
            }
        }
    }
}
