//! Places the operands of an instruction that needs nothing moved, as most do, or only a copy to overwrite.
//!
//! It chooses just what [`Allocator::run_with_moves`] would, without keeping account of where each value was.

use super::arrange::is_repeated;
use super::{Allocator, Draft, Move, Operands};
use crate::facts::Form;
use crate::ssa::Value;
use crate::units::{Unit, Units};

impl Allocator<'_> {
    /// Notes the places of the inputs, and gives the register of the output, if there is one. With `None`, nothing that
    /// matters has changed.
    #[inline(always)]
    pub(super) fn run_in_place(&mut self, form: &Form, operands: Operands) -> Option<Option<Unit>> {
        if form.spoils & self.occupied != 0 || form.doubled(operands.inputs).is_some() {
            return None;
        }
        let mut ending = 0;
        let register = self.try_in_place(form, operands, &mut ending);
        if register.is_some() {
            self.occupied &= !ending;
        } else {
            while ending != 0 {
                let home = Unit::new(ending.trailing_zeros() as usize);
                let value = self.holders[home.index()];
                self.of_mut(value).home = Some(home);
                ending &= !self.units(value, home);
            }
        }
        register
    }

    /// Each input that ends here loses its home at once, and its units are added to `ending`.
    #[inline(always)]
    fn try_in_place(&mut self, form: &Form, operands: Operands, ending: &mut Units) -> Option<Option<Unit>> {
        let Operands { inputs, first, folded, output } = operands;
        let needs_copy = |value: Value| self.of(value).home.is_none() || self.lives(value, self.now + 1);
        let copied = form.tied().filter(|&tied| form.ties_freely && needs_copy(inputs[tied]));
        for (index, (port, &value)) in form.ports.iter().zip(inputs).enumerate() {
            if folded != Some(index) && copied != Some(index) {
                self.places[first + index] = Some(self.read_at_home(value, port.accepts, ending)?);
            }
        }
        let (Some(value), Some(outlet)) = (output, &form.output) else { return Some(None) };
        if outlet.fixed.is_some() {
            return Some(outlet.fixed);
        }
        if let Some(tied) = form.tied() {
            let is_copied = copied.is_some();
            return if is_copied {
                self.copy_tied(form, tied, operands, value).map(Some)
            } else {
                Some(self.places[first + tied])
            };
        }
        let ended = if outlet.is_early { 0 } else { *ending };
        let (mut goal, taken) = (self.goal(value), self.occupied & !ended | form.spoils);
        if let (Some(unit), None) = (form.projects, goal) {
            goal = self.places[first].filter(|pair| pair.is_in(ended)).map(|pair| pair.plus(unit));
        }
        self.best_outside(outlet.class, value, goal, taken).map(Some)
    }

    #[inline(always)]
    fn read_at_home(&mut self, value: Value, accepts: Units, ending: &mut Units) -> Option<Unit> {
        let home = self.of(value).home.filter(|home| home.is_in(accepts))?;
        if !self.lives(value, self.now + 1) {
            let holding = &mut self.values[value.index()];
            holding.home = None;
            *ending |= home.span(holding.span);
            home.each(holding.span, |unit| self.freed[unit.index()] = self.now);
        }
        Some(home)
    }

    /// Brings the tied input into a free register for the output, unless it had better give up its own.
    #[inline(never)]
    fn copy_tied(&mut self, form: &Form, tied: usize, operands: Operands, output: Value) -> Option<Unit> {
        let (value, goal) = (operands.inputs[tied], self.goal(output));
        let home = self.of(value).home;
        if home.is_some() && home == goal || is_repeated(operands.inputs, value) {
            return None;
        }
        let to = self.best_outside(form.ports[tied].class, output, goal, self.occupied | form.spoils)?;
        self.places[operands.first + tied] = Some(to);
        if let Some(from) = home {
            self.draft(Draft::Copy(self.code.class_of(value), from, to));
        } else {
            self.moves.push(Move { value, from: None, becomes: value, to: Some(to), stored: false });
            self.draft_moves(self.moves.len() - 1, self.occupied);
        }
        Some(to)
    }
}
