//! Removes the statements and block parameters on which no store, call, volatile access, branch or result depends.

use lanelaw_model::target::Target;

use crate::ssa::{Exit, Function, Statement, Value};

#[derive(Clone, Copy)]
enum Origin {
    Elsewhere,
    Statement { block: usize, index: usize },
    Parameter { block: usize, index: usize },
}

pub(crate) fn remove(function: &mut Function, target: &Target) {
    let matters = |statement: &Statement| {
        matches!(statement, Statement::Call(_))
            || statement.touch(target).is_some_and(|touch| touch.stores || touch.memory.volatile)
    };
    let mut origins = vec![Origin::Elsewhere; function.values.len()];
    let mut incoming: Vec<Vec<&[Value]>> = vec![Vec::new(); function.blocks.len()];
    let mut work = Vec::new();
    for (block, code) in function.blocks.iter().enumerate() {
        for (index, parameter) in code.parameters.iter().enumerate() {
            origins[parameter.index()] = Origin::Parameter { block, index };
        }
        for (index, statement) in code.statements.iter().enumerate() {
            if matters(statement) {
                statement.each_read(|value| work.push(value));
            } else {
                statement.writes().for_each(|value| origins[value.index()] = Origin::Statement { block, index });
            }
        }
        match &code.exit {
            Exit::Jump(to, arguments) => incoming[to.index()].push(arguments),
            exit => exit.each_read(|value| work.push(value)),
        }
    }

    let mut needed = vec![false; function.values.len()];
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut needed[value.index()], true) {
            continue;
        }
        match origins[value.index()] {
            Origin::Elsewhere => {}
            Origin::Statement { block, index } => {
                function.blocks[block].statements[index].each_read(|value| work.push(value));
            }
            Origin::Parameter { block, index } => work.extend(incoming[block].iter().map(|arguments| arguments[index])),
        }
    }

    let needed = |value: Value| needed[value.index()];
    let parameters: Vec<Vec<Value>> = function.blocks.iter().map(|block| block.parameters.clone()).collect();
    for block in &mut function.blocks {
        block.parameters.retain(|&parameter| needed(parameter));
        block.statements.retain(|statement| matters(statement) || statement.writes().any(needed));
        if let Exit::Jump(to, arguments) = &mut block.exit {
            let mut kept = parameters[to.index()].iter().copied().map(needed);
            arguments.retain(|_| kept.next() == Some(true));
        }
    }
}
