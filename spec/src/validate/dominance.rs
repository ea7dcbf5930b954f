//! Checks that in the reachable blocks every use of a value is dominated by its definition.

use super::successors;
use crate::diagnostic::{Diagnostic, Position};
use crate::ir::{Body, Cfg, Function, Operand, ValueId};
use crate::types::Type;

/// A point of a body: a block, and how many of its instructions have run.
type Point = (usize, usize);

pub struct Definitions<'a> {
    body: &'a Body,
    /// The point from which each value is there.
    points: Vec<Option<Point>>,
    /// The uses that only the control-flow graph can judge. Many functions have none, and need no graph.
    doubtful: Vec<(ValueId, usize, Position)>,
}

impl<'a> Definitions<'a> {
    pub fn of(function: &Function, body: &'a Body) -> Definitions<'a> {
        let parameters = function.signature.parameters.len();
        let mut points: Vec<_> = (0..body.values.len()).map(|value| (value < parameters).then_some((0, 0))).collect();
        for (index, block) in body.blocks.iter().enumerate() {
            for (step, instruction) in block.instructions.iter().enumerate() {
                if let Some(result) = instruction.result {
                    points[result.index()] = Some((index, step + 1));
                }
            }
        }
        Definitions { body, points, doubtful: Vec::new() }
    }

    /// Notes a use, and gives the operand's type.
    #[inline]
    pub fn used(&mut self, operand: &'a Operand, (block, step): Point, position: Position) -> &'a Type {
        if let Operand::Value(value) = *operand {
            let plainly_reaches = |(home, from): Point| if home == block { from <= step } else { home == 0 };
            if !self.points[value.index()].is_some_and(plainly_reaches) {
                self.doubtful.push((value, block, position));
            }
        }
        self.body.type_of(operand)
    }

    /// Finds the first of the uses that its definition does not dominate.
    pub fn check(&self) -> Result<(), Diagnostic> {
        if self.doubtful.is_empty() {
            return Ok(());
        }
        let cfg = Cfg::from_successors(self.body.blocks.iter().map(|block| successors(&block.terminator)));
        for &(value, block, position) in &self.doubtful {
            let reaches = |(home, _): Point| home != block && cfg.dominates(home, block);
            if cfg.is_reachable(block) && !self.points[value.index()].is_some_and(reaches) {
                let name = &self.body.values[value.index()].name;
                return Err(Diagnostic::invalid(
                    position,
                    format!("`%{name}` is not defined on every path to this use"),
                ));
            }
        }
        Ok(())
    }
}
