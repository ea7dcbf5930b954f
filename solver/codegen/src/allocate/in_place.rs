//! Places the operands of an instruction that needs nothing moved, as most do.
//!
//! It chooses just what [`Allocator::run_with_moves`] would, without keeping account of where each value was.

use super::Allocator;
use crate::allocated::Place;
use crate::facts::Form;
use crate::ssa::{Operand, Value};
use crate::units::{Unit, Units};

impl Allocator<'_> {
    /// Lists the places of the inputs, and gives the register of the output, if there is one. With `None`, nothing that
    /// matters has changed.
    #[inline(always)]
    pub(super) fn run_in_place(
        &mut self,
        form: &Form,
        inputs: &[Operand],
        folded: Option<usize>,
        output: Option<Value>,
    ) -> Option<Option<Unit>> {
        if form.spoils & self.occupied != 0 {
            return None;
        }
        let (first, mut ending) = (self.places.len(), 0);
        let register = self.try_in_place(form, inputs, folded, output, &mut ending);
        if register.is_some() {
            self.occupied &= !ending;
        } else {
            self.places.truncate(first);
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
    fn try_in_place(
        &mut self,
        form: &Form,
        inputs: &[Operand],
        folded: Option<usize>,
        output: Option<Value>,
        ending: &mut Units,
    ) -> Option<Option<Unit>> {
        // The register of the input that the output takes over, or takes a part of.
        let mut source = None;
        for (index, port) in form.inputs.iter().enumerate() {
            match inputs[index] {
                Operand::Register(value) if folded == Some(index) => self.places.push(Place::Memory(value)),
                Operand::Register(value) => {
                    let home = self.read_at_home(value, port.accepts, ending)?;
                    if index == form.tied.unwrap_or(0) {
                        source = Some(home);
                    }
                    self.places.push(Place::Register(self.register(home)));
                }
                Operand::Immediate(number) => self.places.push(Place::Immediate(number)),
                Operand::Address(address) => {
                    let words = self.context.registers(self.context.target.frame.word).firsts;
                    let place = Place::at(
                        address,
                        #[inline(always)]
                        |value| self.read_at_home(value, words, ending).map(|home| self.register(home)),
                    )?;
                    self.places.push(place);
                }
            }
        }
        let Some((value, outlet)) = output.zip(form.output) else { return Some(None) };
        if outlet.fixed.is_some() {
            return Some(outlet.fixed);
        }
        if form.tied.is_some() {
            return source.filter(|home| home.is_in(*ending)).map(Some);
        }
        let ended = if outlet.is_early { 0 } else { *ending };
        let within_pair =
            || form.projects.zip(source).filter(|it| it.1.is_in(ended)).map(|(unit, pair)| pair.plus(unit));
        let (goal, taken) = (self.goal(value).or_else(within_pair), self.occupied & !ended | form.spoils);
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
}
