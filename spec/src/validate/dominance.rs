//! Checks that in the reachable blocks every use of a value is dominated by its definition.

use std::cell::LazyCell;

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
    /// The uses that were not plainly right when they were met.
    doubtful: Vec<(ValueId, Point, Position)>,
}

impl<'a> Definitions<'a> {
    /// With only the parameters defined.
    pub fn new(function: &Function, body: &'a Body) -> Definitions<'a> {
        let mut points = vec![None; body.values.len()];
        points.iter_mut().take(function.signature.parameters.len()).for_each(|point| *point = Some((0, 0)));
        Definitions { body, points, doubtful: Vec::with_capacity(8) }
    }

    pub fn define(&mut self, value: ValueId, point: Point) {
        self.points[value.index()] = Some(point);
    }

    /// Notes a use, and gives the operand's type.
    #[inline(always)]
    pub fn used(&mut self, operand: &'a Operand, point: Point, position: Position) -> &'a Type {
        if let Operand::Value(value) = *operand
            && !self.plainly_reaches(value, point)
        {
            self.doubtful.push((value, point, position));
        }
        self.body.type_of(operand)
    }

    /// Whether the value is defined earlier in the same block, or in the entry.
    #[inline(always)]
    fn plainly_reaches(&self, value: ValueId, (block, step): Point) -> bool {
        self.points[value.index()].is_some_and(|(home, from)| if home == block { from <= step } else { home == 0 })
    }

    /// Finds the first of the uses that its definition does not dominate.
    pub fn check(&self) -> Result<(), Diagnostic> {
        // Many functions need no graph.
        let cfg =
            LazyCell::new(|| Cfg::from_successors(self.body.blocks.iter().map(|block| successors(&block.terminator))));
        for &(value, point @ (block, _), position) in &self.doubtful {
            let dominates = |(home, _): Point| home != block && cfg.dominates(home, block);
            let reaches = self.plainly_reaches(value, point) || self.points[value.index()].is_some_and(dominates);
            if !reaches && cfg.is_reachable(block) {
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
