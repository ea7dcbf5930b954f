//! Checks that a module is well formed, so that whatever reads it next may assume so.
//!
//! In a valid body every instruction is well typed, every phi has one entry for each edge into its block, and in the
//! reachable blocks every use is dominated by its definition. Unreachable blocks may use values in any order.

mod across;
mod dominance;
mod form;
mod types;

use smallvec::SmallVec;

pub(crate) use form::alignment;
pub(crate) use types::{bitcast, is_same, lanewise, value as value_type};

use crate::diagnostic::{Diagnostic, Position};
use crate::ir::{Block, BlockId, Body, Function, Kind, Module, Operand, Terminator};
use dominance::Definitions;

/// Finds the first fault of a module, if it has one. Bodies that are not supported are passed over.
///
/// A module that was read from text has been validated. One that was built must be, before anything else is given it.
pub fn validate(module: &Module) -> Result<(), Diagnostic> {
    check_module(module, None)
}

/// Likewise for a target whose pointers have so many bits.
pub fn validate_for(module: &Module, pointer_bits: u32) -> Result<(), Diagnostic> {
    check_module(module, Some(pointer_bits))
}

fn check_module(module: &Module, pointer_bits: Option<u32>) -> Result<(), Diagnostic> {
    form::check(module, pointer_bits)?;
    check_globals(module)?;
    module.functions.iter().try_for_each(check_function)
}

pub(crate) fn check_globals(module: &Module) -> Result<(), Diagnostic> {
    module.globals.iter().try_for_each(|global| types::global(global).map_err(at(global.position)))
}

pub(crate) fn check_function(function: &Function) -> Result<(), Diagnostic> {
    types::signature(&function.signature).map_err(at(function.position))?;
    function.body.iter().flatten().try_for_each(|body| check_body(function, body))
}

fn at(position: Position) -> impl Fn(String) -> Diagnostic {
    move |cause| Diagnostic::invalid(position, cause)
}

/// A fault of types comes before one of phis, and that before one of dominance.
fn check_body(function: &Function, body: &Body) -> Result<(), Diagnostic> {
    let (mut definitions, mut types) = (Definitions::new(function, body), Vec::with_capacity(8));
    for (index, block) in body.blocks.iter().enumerate() {
        for (step, instruction) in block.instructions.iter().enumerate() {
            types.clear();
            let (here, position) = ((index, step), instruction.position);
            match &instruction.kind {
                Kind::Phi(incoming) => {
                    for (value, from) in incoming {
                        types.push(definitions.used(value, (from.index(), usize::MAX), position));
                    }
                }
                kind => kind.for_each_operand(|operand| types.push(definitions.used(operand, here, position))),
            }
            types::instruction(body, instruction, &types).map_err(at(position))?;
            if let Some(result) = instruction.result {
                definitions.define(result, (index, step + 1));
            }
        }
        if let Some(operand) = block.terminator.operand() {
            definitions.used(operand, (index, usize::MAX), block.terminator_position);
        }
        types::terminator(body, &block.terminator, &function.signature).map_err(at(block.terminator_position))?;
    }
    check_phis(body)?;
    definitions.check()
}

type Few<T> = SmallVec<[T; 4]>;

/// As [`Terminator::successors`], without a list.
fn successors(terminator: &Terminator) -> impl Iterator<Item = usize> {
    let (cases, others): (&[_], _) = match terminator {
        Terminator::Return(_) | Terminator::Unreachable => (&[], [None, None]),
        Terminator::Jump(to) => (&[], [Some(to), None]),
        Terminator::Branch { then, otherwise, .. } => (&[], [Some(then), Some(otherwise)]),
        Terminator::Switch { cases, default, .. } => (cases, [Some(default), None]),
    };
    cases.iter().map(|case| &case.1).chain(others.into_iter().flatten()).map(|block| block.index())
}

fn check_phis(body: &Body) -> Result<(), Diagnostic> {
    let mut edges = vec![Few::new(); body.blocks.len()];
    for (index, block) in body.blocks.iter().enumerate() {
        successors(&block.terminator).for_each(|to| edges[to].push(BlockId::new(index)));
        if !edges[0].is_empty() {
            return Err(Diagnostic::invalid(block.terminator_position, "no branch may go to the entry block"));
        }
    }
    for (block, edges) in body.blocks.iter().zip(&edges) {
        let mut may_be_phi = true;
        for instruction in &block.instructions {
            match &instruction.kind {
                Kind::Phi(incoming) if may_be_phi => {
                    check_entries(body, block, edges, incoming).map_err(at(instruction.position))?;
                }
                Kind::Phi(_) => {
                    return Err(Diagnostic::invalid(instruction.position, "phis must come first in a block"));
                }
                _ => may_be_phi = false,
            }
        }
    }
    Ok(())
}

/// `edges` is where each edge into `block` comes from, in order.
fn check_entries(body: &Body, block: &Block, edges: &[BlockId], incoming: &[(Operand, BlockId)]) -> Result<(), String> {
    let is_in_order = incoming.len() == edges.len() && incoming.iter().zip(edges).all(|(entry, from)| entry.1 == *from);
    if is_in_order && edges.is_sorted_by(|a, b| a < b) {
        return Ok(());
    }
    let name = |block: BlockId| &body.blocks[block.index()].name;
    let mut entries: Few<_> = incoming.iter().collect();
    entries.sort_by_key(|entry| entry.1);
    if let Some(pair) = entries.windows(2).find(|pair| pair[0].1 == pair[1].1 && pair[0].0 != pair[1].0) {
        return Err(format!("this phi has two different values for `%{}`", name(pair[0].1)));
    }
    let agreed = entries.iter().zip(edges).take_while(|(entry, from)| entry.1 == **from).count();
    match (entries.get(agreed).map(|entry| entry.1), edges.get(agreed)) {
        (entry, Some(&from)) if entry.is_none_or(|entry| entry > from) => {
            Err(format!("this phi has no value for an edge from `%{}`", name(from)))
        }
        (Some(entry), _) => {
            Err(format!("this phi has a value for no edge from `%{}` to `%{}`", name(entry), block.name))
        }
        (None, _) => Ok(()),
    }
}
