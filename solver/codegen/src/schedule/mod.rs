//! Orders the statements of each block so that few values are live at once and few have to be copied.
//!
//! Nothing leaves its region, which a call ends. There a statement stays after those that make its inputs, after the loads and
//! stores that it conflicts with, and, if it is volatile or may trap, in its order with the volatile accesses.

mod graph;
mod group;
mod memory;
mod order;
mod share;
mod state;

use lanelaw_model::target::Target;

use crate::Error;
use crate::code::{Action, Code, Statement};
use crate::context::Context;
use crate::ssa::{Exit, Value};
use graph::Builder;
use group::Grouper;
pub(crate) use order::Strategy;
use order::Walker;
use state::States;

/// The most statements that are ordered together. Their graph takes several times the memory that they do.
const REGION: usize = 1 << 15;

/// The regions of a block's statements, each with the call that ends it if one does.
#[inline(always)]
fn regions<'s, 'a>(
    statements: &'s [Statement<'a>],
    has_calls: bool,
) -> impl Iterator<Item = (&'s [Statement<'a>], Option<&'s Statement<'a>>)> {
    let is_call = |statement: &Statement| matches!(statement.action, Action::Call(_));
    let mut left = Some(statements);
    std::iter::from_fn(move || {
        let (all, most) = left.map(|all| (all, all.len().min(REGION)))?;
        let call = if has_calls { all[..most].iter().position(is_call) } else { None };
        let (region, mut rest) = all.split_at(call.unwrap_or(most));
        let call = call.and_then(|_| rest.split_off_first());
        left = (call.is_some() || !rest.is_empty()).then_some(rest);
        Some((region, call))
    })
}

/// Whether some block sets the target's configuration more than once, so that grouping may save a setter.
pub(crate) fn can_group(code: &Code, target: &Target) -> bool {
    let Some(configuration) = &target.frame.configuration else { return false };
    let sets = |statement: &&Statement| match statement.action {
        Action::Run(run) => {
            run.form.sets_state && run.output.is_some_and(|it| code.class_of(it) == configuration.class)
        }
        _ => false,
    };
    (0..code.function.blocks.len()).any(|block| code.block(block).iter().filter(sets).nth(1).is_some())
}

/// With `grouped`, statements that want one configuration are brought together, at some cost in registers.
pub(crate) fn schedule<'a>(
    context: &Context<'a>,
    code: &mut Code<'a>,
    strategy: Strategy,
    grouped: bool,
) -> Result<(), Error> {
    let longest = code.starts.windows(2).map(|starts| starts[1] - starts[0]).max().unwrap_or(0);
    let (mut builder, mut walker) =
        (Builder::new(context, code, longest.min(REGION)), Walker::new(longest.min(REGION)));
    let (mut states, mut grouper) = (States::new(context.facts, code), grouped.then(Grouper::default));
    let room = code.statements.len() + code.statements.len() / 4;
    let given = std::mem::replace(&mut code.statements, Vec::with_capacity(room));
    let mut order = Vec::with_capacity(longest);
    for block in 0..code.function.blocks.len() {
        let first = std::mem::replace(&mut code.starts[block], code.statements.len());
        let (exit, statements) = given[first..code.starts[block + 1]].split_last().expect("a block has an exit");
        if statements.is_empty() {
            code.statements.push(*exit);
            continue;
        }
        states.enter(code, statements)?;
        builder.enter(code, block, statements, exit, &states);

        order.clear();
        for (region, call) in regions(statements, !code.calls.is_empty()) {
            if region.len() > 1 {
                let graph = builder.build(code, region, &states);
                let mut nodes = walker.order(graph, strategy);
                if let Some(grouper) = &mut grouper {
                    nodes = grouper.by_configuration(graph, context.target, nodes);
                }
                nodes.iter().filter_map(|&id| graph.node(id).statement).for_each(|it| order.push(&region[it as usize]));
            } else {
                order.extend(region.iter().filter(|statement| !state::is_setter(statement)));
            }
            builder.next_region();
            order.extend(call);
        }

        if states.is_empty() {
            code.statements.extend(order.iter().copied());
            code.statements.push(*exit);
        } else {
            share::lengths(context.target, &states, code, &order);
            order.push(exit);
            order.iter().for_each(|statement| states.emit(code, statement));
        }
    }
    code.starts[code.function.blocks.len()] = code.statements.len();
    Ok(())
}

/// For each value, the loop parameter whose register it would best take over.
fn replacements(context: &Context, code: &Code) -> Vec<Option<Value>> {
    let (mut replaces, function) = (vec![None; code.values.len()], code.function);
    let blocks = function.blocks.iter().enumerate().rev();
    for (index, block) in blocks.filter(|&(index, _)| context.loops.around(index).is_some()) {
        if let Exit::Jump(to, arguments) = &block.exit {
            for (argument, &parameter) in arguments.iter().zip(&function.blocks[to.index()].parameters) {
                let replaced = if to.index() <= index { Some(parameter) } else { replaces[parameter.index()] };
                replaces[argument.index()] = replaces[argument.index()].or(replaced);
            }
        }
        for statement in code.block(index).iter().rev() {
            // A value that one operand reads gets a parameter from that operand or not at all.
            if let Action::Run(run) = &statement.action
                && let Some(parameter) = run.output.and_then(|output| replaces[output.index()])
            {
                run.form.each_overwritten(code.reads(statement), |input| {
                    if code.of(input).reads == 1 {
                        replaces[input.index()] = Some(parameter);
                    }
                });
            }
        }
    }
    replaces
}
