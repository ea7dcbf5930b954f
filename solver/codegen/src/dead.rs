//! Removes the statements, block parameters and constants on which no store, call, volatile access, branch or result
//! depends.

use lanelaw_model::instruction::Effect;
use lanelaw_model::target::Target;

use crate::ssa::{Exit, Function, Statement, Value};

#[derive(Clone, Copy)]
enum Origin<'a> {
    Elsewhere,
    Statement(&'a Statement),
    Parameter { block: u32, index: u32 },
}

/// Gives how many of the operands that are left read each value.
pub(crate) fn remove(function: &mut Function, target: &Target) -> Vec<u32> {
    let reads = count_needed(function, target);
    let is_needed = |value: Value| reads[value.index()] > 0;
    for block in 0..function.blocks.len() {
        if let Exit::Jump(to, arguments) = &mut function.blocks[block].exit {
            let (to, mut arguments) = (*to, std::mem::take(arguments));
            let mut parameters = function.blocks[to.index()].parameters.iter().copied();
            arguments.retain(|_| parameters.next().is_some_and(is_needed));
            function.blocks[block].exit = Exit::Jump(to, arguments);
        }
    }
    for block in &mut function.blocks {
        block.parameters.retain(|&parameter| is_needed(parameter));
        block.statements.retain(|statement| {
            matches!(statement, Statement::Run { output: Some(output), .. } if is_needed(*output))
                || matters(statement, target)
        });
    }
    function.values.iter_mut().zip(&reads).filter(|it| *it.1 == 0).for_each(|(info, _)| info.constant = None);
    reads
}

#[inline]
fn matters(statement: &Statement, target: &Target) -> bool {
    match statement {
        Statement::Run { memory: None, .. } => false,
        Statement::Run { instruction, memory: Some(memory), .. } => match target[*instruction].effect {
            Effect::Loads(_) => memory.volatile,
            Effect::Stores(_) => true,
            _ => false,
        },
        Statement::Call(_) => true,
    }
}

fn count_needed(function: &Function, target: &Target) -> Vec<u32> {
    let count = function.values.len();
    let (mut origins, mut reads, mut work) =
        (vec![Origin::Elsewhere; count], vec![0; count], Vec::with_capacity(count));
    let mut read = |value: Value, work: &mut Vec<Value>| {
        reads[value.index()] += 1;
        if reads[value.index()] == 1 {
            work.push(value);
        }
    };
    let mut jumps: Vec<(u32, &[Value])> = Vec::with_capacity(function.blocks.len());
    for (code, block) in function.blocks.iter().zip(0..) {
        for (parameter, index) in code.parameters.iter().zip(0..) {
            origins[parameter.index()] = Origin::Parameter { block, index };
        }
        for statement in &code.statements {
            if matters(statement, target) {
                statement.each_read(|value| read(value, &mut work));
            } else {
                statement.each_write(|value| origins[value.index()] = Origin::Statement(statement));
            }
        }
        match &code.exit {
            Exit::Jump(to, arguments) => jumps.push((to.index() as u32, arguments)),
            exit => exit.each_read(|value| read(value, &mut work)),
        }
    }
    jumps.sort_unstable_by_key(|jump| jump.0);
    while let Some(value) = work.pop() {
        match origins[value.index()] {
            Origin::Elsewhere => {}
            Origin::Statement(statement) => statement.each_read(|value| read(value, &mut work)),
            Origin::Parameter { block, index } => {
                let incoming = jumps[jumps.partition_point(|jump| jump.0 < block)..].iter();
                incoming.take_while(|jump| jump.0 == block).for_each(|jump| read(jump.1[index as usize], &mut work));
            }
        }
    }
    reads
}
