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

use lanelaw_model::target::Target;

use crate::Error;
use crate::context::Context;
use crate::ssa::{Exit, Function, Statement, Value};
use graph::Builder;
pub(crate) use order::Strategy;
use order::Walk;
use state::States;

/// Whether some block sets the target's configuration more than once, so that grouping may save a setter.
pub(crate) fn can_group(function: &Function, target: &Target) -> bool {
    let Some(configuration) = &target.frame.configuration else { return false };
    let sets = |statement: &&Statement| match statement {
        Statement::Run { output: Some(value), .. } => function.class_of(*value) == configuration.class,
        _ => false,
    };
    function.blocks.iter().any(|block| block.statements.iter().filter(sets).nth(1).is_some())
}

/// For each statement of a scheduled function in turn, the place that it had in its block.
pub(crate) struct Sources(Vec<usize>);

impl Sources {
    /// Puts the statements back.
    pub fn restore(self, function: &mut Function) {
        let mut places = self.0.into_iter();
        for block in &mut function.blocks {
            let mut placed = Vec::from_iter(block.statements.drain(..).zip(&mut places));
            placed.sort_unstable_by_key(|&(_, place)| place);
            block.statements.extend(placed.into_iter().map(|(statement, _)| statement));
        }
    }
}

/// With `grouped`, statements that want one configuration are brought together, at some cost in registers. `reads`
/// counts the operands that read each value, and grows by those of repeated setters. It gives the [`Sources`] if no
/// statement sets state.
pub(crate) fn schedule(
    context: &Context,
    function: &mut Function,
    reads: &mut [u32],
    strategy: Strategy,
    grouped: bool,
) -> Result<Option<Sources>, Error> {
    let longest = function.blocks.iter().map(|block| block.statements.len()).max().unwrap_or(0);
    let (mut builder, mut walk) = (Builder::new(context, function, longest), Walk::new(longest));
    let mut states = States::new(context.facts, reads);
    let (mut order, mut pool, mut has_setters) = (Vec::with_capacity(2 * longest), Vec::with_capacity(longest), false);
    for block in 0..function.blocks.len() {
        let mut statements = std::mem::take(&mut function.blocks[block].statements);
        if statements.is_empty() {
            continue;
        }
        builder.enter(block, &statements);
        states.take_setters(&mut statements)?;
        has_setters |= !states.is_empty();
        builder.note_exit(&function.blocks[block].exit, &states);

        let (first, mut start) = (order.len(), 0);
        for region in statements.split(|statement| matches!(statement, Statement::Call(_))) {
            let end = start + region.len();
            if region.len() > 1 {
                let graph = builder.build(function, region, &states);
                let mut nodes = walk.order(graph, strategy);
                let regrouped = grouped.then(|| group::by_configuration(graph, context.target, nodes));
                nodes = regrouped.as_deref().unwrap_or(nodes);
                nodes.iter().filter_map(|&id| graph.nodes[id].statement).for_each(|index| order.push(start + index));
            } else {
                order.extend(start..end);
            }
            order.extend((end < statements.len()).then_some(end));
            start = end + 1;
            builder.pass_call();
        }

        if !states.is_empty() && context.target.frame.configuration.is_some() {
            share::lengths(context.facts, &states, &mut statements, &order[first..]);
        }
        if !states.is_empty() || !order[first..].is_sorted() {
            pool.clear();
            pool.extend(statements.drain(..).map(Some));
            for &index in &order[first..] {
                states.emit(function, pool[index].take().expect("an order has each once"), &mut statements);
            }
            let mut exit = std::mem::replace(&mut function.blocks[block].exit, Exit::Unreachable);
            exit.each_read_mut(|value| states.establish(function, value, &mut statements));
            function.blocks[block].exit = exit;
        }
        function.blocks[block].statements = statements;
    }
    Ok((!has_setters).then_some(Sources(order)))
}

/// For each value, the loop parameter whose register it would best take over.
fn replacements(context: &Context, function: &Function) -> Vec<Option<Value>> {
    let mut replaces = vec![None; function.values.len()];
    let blocks = function.blocks.iter().enumerate().rev();
    for (index, block) in blocks.filter(|&(index, _)| context.loops.around(index).is_some()) {
        if let Exit::Jump(to, arguments) = &block.exit {
            for (argument, &parameter) in arguments.iter().zip(&function.blocks[to.index()].parameters) {
                let replaced = if to.index() <= index { Some(parameter) } else { replaces[parameter.index()] };
                replaces[argument.index()] = replaces[argument.index()].or(replaced);
            }
        }
        for statement in block.statements.iter().rev() {
            // A value that one operand reads gets a parameter from that operand or not at all.
            if let Statement::Run { instruction, inputs, output: Some(output), .. } = statement
                && let Some(parameter) = replaces[output.index()]
            {
                context.facts.form(*instruction).each_overwritten(inputs, |input| {
                    if context.reach.reads[input.index()] == 1 {
                        replaces[input.index()] = Some(parameter);
                    }
                });
            }
        }
    }
    replaces
}
