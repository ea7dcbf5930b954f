//! Orders the statements of each block so that few values are live at once and few have to be copied.
//!
//! Nothing crosses a call. Between calls, a statement stays after those that make its inputs, after the loads and
//! stores that it conflicts with, and, if it is volatile or may trap, in its order with the volatile accesses.

mod graph;
mod group;
mod memory;
mod order;
mod share;
mod state;

use std::cell::LazyCell;

use lanelaw_model::target::Target;

use crate::Error;
use crate::liveness::Liveness;
use crate::loops::Loops;
use crate::operands::overwritten;
use crate::ssa::{Exit, Function, Statement, Value};
use graph::Graph;
pub(crate) use order::Strategy;
use state::States;

/// Whether some block sets the target's configuration more than once, so that grouping may save a setter.
pub(crate) fn can_group(function: &Function, target: &Target) -> bool {
    let Some(configuration) = &target.frame.configuration else { return false };
    function.blocks.iter().any(|block| {
        let written = block.statements.iter().flat_map(Statement::writes);
        written.filter(|&value| function.class_of(value) == configuration.class).count() > 1
    })
}

/// With `grouped`, statements that want one configuration are brought together, at some cost in registers.
pub(crate) fn schedule(
    function: &mut Function,
    loops: &Loops,
    target: &Target,
    strategy: Strategy,
    grouped: bool,
) -> Result<(), Error> {
    let liveness = Liveness::new(function, loops);
    let replaces = replacements(function, loops, target);
    for block in 0..function.blocks.len() {
        let statements = std::mem::take(&mut function.blocks[block].statements);
        if statements.is_empty() {
            continue;
        }
        let mut states = States::new(function, target, &statements)?;
        let mut read_by_exit = Vec::new();
        function.blocks[block].exit.each_read(|value| states.data_behind(value, &mut read_by_exit));
        read_by_exit.sort_unstable();

        let (mut order, mut start) = (Vec::with_capacity(statements.len()), 0);
        for region in statements.split(|statement| matches!(statement, Statement::Call(_))) {
            let end = start + region.len();
            let after = liveness.statement(block, end);
            let outlives = |value: Value| liveness.is_live(value, after) || read_by_exit.binary_search(&value).is_ok();
            let graph = Graph::new(function, target, region, &states, &replaces, outlives);
            let mut nodes = order::order(&graph, strategy);
            if grouped {
                nodes = group::by_configuration(&graph, target, &nodes);
            }
            order.extend(nodes.into_iter().filter_map(|id| Some(start + graph.nodes[id].statement?)));
            order.extend((end < statements.len()).then_some(end));
            start = end + 1;
        }

        let (mut code, mut statements) =
            (Vec::with_capacity(statements.len() + 4), Vec::from_iter(statements.into_iter().map(Some)));
        let mut ordered = Vec::from_iter(order.into_iter().filter_map(|index| statements[index].take()));
        if let Some(configuration) = &target.frame.configuration {
            share::lengths(configuration, &states, &mut ordered);
        }
        for statement in ordered {
            states.emit(function, statement, &mut code);
        }
        let mut exit = std::mem::replace(&mut function.blocks[block].exit, Exit::Unreachable);
        exit.each_read_mut(|value| states.establish(function, value, &mut code));
        (function.blocks[block].statements, function.blocks[block].exit) = (code, exit);
    }
    Ok(())
}

/// For each value, the loop parameter whose register it would best take over.
fn replacements(function: &Function, loops: &Loops, target: &Target) -> Vec<Option<Value>> {
    let (reads, mut replaces) = (LazyCell::new(|| function.read_counts()), vec![None; function.values.len()]);
    for (index, block) in function.blocks.iter().enumerate().rev().filter(|&(index, _)| loops.around(index).is_some()) {
        if let Exit::Jump(to, arguments) = &block.exit {
            for (argument, &parameter) in arguments.iter().zip(&function.blocks[to.index()].parameters) {
                let replaced = if to.index() <= index { Some(parameter) } else { replaces[parameter.index()] };
                replaces[argument.index()] = replaces[argument.index()].or(replaced);
            }
        }
        for statement in block.statements.iter().rev() {
            if let Statement::Run { instruction, inputs, output: Some(output), .. } = statement {
                for input in overwritten(&target[*instruction], inputs).filter(|input| reads[input.index()] == 1) {
                    replaces[input.index()] = replaces[output.index()];
                }
            }
        }
    }
    replaces
}
