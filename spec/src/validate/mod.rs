//! Checks that a module is well formed, so that whatever reads it next may assume so.
//!
//! In a valid body every instruction is well typed, every phi has one entry for each edge into its block, and in the
//! reachable blocks every use is dominated by its definition. Unreachable blocks may use values in any order.

mod across;
mod types;

pub(crate) use types::{bitcast, lanewise, value as value_type};

use crate::diagnostic::{Diagnostic, Position};
use crate::ir::{Block, BlockId, Body, Cfg, Function, Kind, Module, Operand};

/// Finds the first fault of a module, if it has one. Bodies that are not supported are passed over.
pub fn validate(module: &Module) -> Result<(), Diagnostic> {
    for global in &module.globals {
        types::global(global).map_err(at(global.position))?;
    }
    for function in &module.functions {
        types::signature(&function.signature).map_err(at(function.position))?;
        if let Some(Ok(body)) = &function.body {
            check_types(function, body)?;
            check_phis(body)?;
            Definitions::of(function, body).check_dominance(body)?;
        }
    }
    Ok(())
}

fn at(position: Position) -> impl Fn(String) -> Diagnostic {
    move |cause| Diagnostic::invalid(position, cause)
}

fn check_types(function: &Function, body: &Body) -> Result<(), Diagnostic> {
    for block in &body.blocks {
        for instruction in &block.instructions {
            types::instruction(body, instruction).map_err(at(instruction.position))?;
        }
        types::terminator(body, &block.terminator, &function.signature).map_err(at(block.terminator_position))?;
    }
    Ok(())
}

fn check_phis(body: &Body) -> Result<(), Diagnostic> {
    let mut edges = vec![Vec::new(); body.blocks.len()];
    for (index, block) in body.blocks.iter().enumerate() {
        for to in block.terminator.successors() {
            if to.index() == 0 {
                return Err(Diagnostic::invalid(block.terminator_position, "no branch may go to the entry block"));
            }
            edges[to.index()].push(BlockId::new(index));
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
    let name = |block: BlockId| &body.blocks[block.index()].name;
    let mut entries: Vec<_> = incoming.iter().collect();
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

/// A point of a body: a block, and how many of its instructions have run.
type Point = (usize, usize);

struct Definitions {
    cfg: Cfg,
    /// The point from which each value is there.
    points: Vec<Option<Point>>,
}

impl Definitions {
    fn of(function: &Function, body: &Body) -> Definitions {
        let parameters = function.signature.parameters.len();
        let mut points: Vec<_> = (0..body.values.len()).map(|value| (value < parameters).then_some((0, 0))).collect();
        for (index, block) in body.blocks.iter().enumerate() {
            for (step, instruction) in block.instructions.iter().enumerate() {
                if let Some(result) = instruction.result {
                    points[result.index()] = Some((index, step + 1));
                }
            }
        }
        Definitions { cfg: body.cfg(), points }
    }

    fn check_dominance(&self, body: &Body) -> Result<(), Diagnostic> {
        for (index, block) in body.blocks.iter().enumerate() {
            for (step, instruction) in block.instructions.iter().enumerate() {
                let uses: smallvec::SmallVec<[(&Operand, Point); 4]> = match &instruction.kind {
                    Kind::Phi(incoming) => {
                        incoming.iter().map(|(value, from)| (value, (from.index(), usize::MAX))).collect()
                    }
                    kind => kind.operands().into_iter().map(|operand| (operand, (index, step))).collect(),
                };
                for (operand, point) in uses {
                    self.check_use(body, operand, point).map_err(at(instruction.position))?;
                }
            }
            if let Some(operand) = block.terminator.operand() {
                self.check_use(body, operand, (index, usize::MAX)).map_err(at(block.terminator_position))?;
            }
        }
        Ok(())
    }

    fn check_use(&self, body: &Body, operand: &Operand, (block, step): Point) -> Result<(), String> {
        let Operand::Value(value) = operand else { return Ok(()) };
        let reaches = |(home, from): Point| if home == block { from <= step } else { self.cfg.dominates(home, block) };
        if !self.cfg.is_reachable(block) || self.points[value.index()].is_some_and(reaches) {
            return Ok(());
        }
        Err(format!("`%{}` is not defined on every path to this use", body.values[value.index()].name))
    }
}
