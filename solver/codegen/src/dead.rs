//! Removes the statements, block parameters and constants on which no store, call, volatile access, branch or result
//! depends.
//!
//! One walk backward meets nearly every value's readers before its maker. What seems needless then is set aside, and
//! is needed after all if the next round of a loop depends on it.

use lanelaw_model::instruction::Effect;
use lanelaw_model::target::Target;

use crate::ssa::{Exit, Function, Statement, Value};

/// What a value is made from.
#[derive(Clone, Copy)]
enum Origin<'a> {
    Statement(&'a Statement),
    Argument(Value),
}

/// Gives how many of the operands that are left read each value.
pub(crate) fn remove(function: &mut Function, target: &Target) -> Vec<u32> {
    let (reads, doubtful) = count_needed(function, target);
    let is_needed = |value: Value| reads[value.index()] > 0;
    if function.blocks.iter().any(|block| !block.parameters.iter().copied().all(is_needed)) {
        remove_parameters(function, is_needed);
    }
    for block in doubtful {
        function.blocks[block].statements.retain(|statement| is_kept(statement, &reads, target));
    }
    function.values.iter_mut().zip(&reads).filter(|it| *it.1 == 0).for_each(|(info, _)| info.constant = None);
    reads
}

fn remove_parameters(function: &mut Function, is_needed: impl Fn(Value) -> bool + Copy) {
    for block in 0..function.blocks.len() {
        if let Exit::Jump(to, arguments) = &mut function.blocks[block].exit {
            let (to, mut arguments) = (*to, std::mem::take(arguments));
            let mut parameters = function.blocks[to.index()].parameters.iter().copied();
            arguments.retain(|_| parameters.next().is_some_and(is_needed));
            function.blocks[block].exit = Exit::Jump(to, arguments);
        }
    }
    function.blocks.iter_mut().for_each(|block| block.parameters.retain(|&parameter| is_needed(parameter)));
}

#[inline(always)]
fn is_kept(statement: &Statement, reads: &[u32], target: &Target) -> bool {
    match statement {
        Statement::Run { output: Some(output), .. } if reads[output.index()] > 0 => true,
        Statement::Run { memory: None, .. } => false,
        Statement::Run { instruction, memory: Some(memory), .. } => match target[*instruction].effect {
            Effect::Loads(_) => memory.volatile,
            Effect::Stores(_) => true,
            _ => false,
        },
        Statement::Call(_) => true,
    }
}

/// With the blocks that may have needless statements.
fn count_needed(function: &Function, target: &Target) -> (Vec<u32>, Vec<usize>) {
    let (mut counts, mut aside, mut doubtful) = (vec![0; function.values.len()], Vec::new(), Vec::new());
    let reads = &mut counts[..];
    for (number, block) in function.blocks.iter().enumerate().rev() {
        if let Exit::Jump(to, arguments) = &block.exit {
            for (&parameter, &argument) in function.blocks[to.index()].parameters.iter().zip(arguments) {
                match reads[parameter.index()] {
                    0 => aside.push((parameter, Origin::Argument(argument))),
                    _ => reads[argument.index()] += 1,
                }
            }
        } else {
            block.exit.each_read(|value| reads[value.index()] += 1);
        }
        let mut is_doubtful = false;
        for statement in block.statements.iter().rev() {
            if is_kept(statement, reads, target) {
                statement.each_read(|value| reads[value.index()] += 1);
            } else {
                statement.each_write(|value| aside.push((value, Origin::Statement(statement))));
                is_doubtful = true;
            }
        }
        doubtful.extend(is_doubtful.then_some(number));
    }
    revive(&mut aside, reads);
    (counts, doubtful)
}

/// Counts the reads of what was set aside and has turned out to be needed.
fn revive(aside: &mut [(Value, Origin)], reads: &mut [u32]) {
    let mut work = Vec::from_iter(aside.iter().filter(|it| reads[it.0.index()] > 0).map(|it| it.1));
    aside.sort_unstable_by_key(|it| it.0);
    while let Some(origin) = work.pop() {
        let mut read = |value: Value| {
            reads[value.index()] += 1;
            if reads[value.index()] == 1 {
                let origins = aside[aside.partition_point(|it| it.0 < value)..].iter();
                origins.take_while(|it| it.0 == value).for_each(|it| work.push(it.1));
            }
        };
        match origin {
            Origin::Statement(statement) => statement.each_read(read),
            Origin::Argument(argument) => read(argument),
        }
    }
}
