//! Decides whether two inputs that commute change places, and which input is read straight from memory.

use super::Allocator;
use crate::facts::Form;
use crate::ssa::{Operand, Value};

/// How an instruction is to take a statement's inputs.
#[derive(Clone, Copy)]
pub(super) struct Arrangement {
    pub is_swapped: bool,
    /// The one, if any, that is in no register and is best read where it lies.
    pub folded: Option<usize>,
}

impl Allocator<'_> {
    /// The one that takes the fewest copies and loads.
    #[inline(always)]
    pub(super) fn arrange(&self, form: &Form, inputs: &[Operand], output: Option<Value>) -> Arrangement {
        let is_homeless = |input: &Operand| matches!(*input, Operand::Register(value) if self.of(value).home.is_none());
        let may_fold = form.folds && inputs.iter().any(is_homeless);
        let given =
            Arrangement { is_swapped: false, folded: if may_fold { self.folded(form, inputs, (0, 0)) } else { None } };
        let is_bound = |index: usize| form.tied == Some(index) || form.inputs[index].fixed.is_some();
        if let Some((a, b)) = form.commutes
            && (may_fold || is_bound(a) || is_bound(b))
            && let (&Operand::Register(x), &Operand::Register(y)) = (&inputs[a], &inputs[b])
            && let cost @ 1.. =
                self.cost(form, given.folded, a, x, output) + self.cost(form, given.folded, b, y, output)
        {
            let folded = if may_fold { self.folded(form, inputs, (a, b)) } else { None };
            if self.cost(form, folded, a, y, output) + self.cost(form, folded, b, x, output) < cost {
                return Arrangement { is_swapped: true, folded };
            }
        }
        given
    }

    /// Of giving `value` as input `index`.
    #[inline(always)]
    fn cost(&self, form: &Form, folded: Option<usize>, index: usize, value: Value, output: Option<Value>) -> u32 {
        let home = self.of(value).home;
        match form.inputs[index].fixed {
            Some(register) => 4 * u32::from(home != Some(register)),
            None if form.tied == Some(index) => self.cost_of_tying(value, output),
            None => 4 * u32::from(home.is_none() && folded != Some(index)),
        }
    }

    fn cost_of_tying(&self, value: Value, output: Option<Value>) -> u32 {
        let home = self.of(value).home;
        let is_copied = home.is_none() || self.lives(value, self.now + 1);
        let misses = |goal| home != Some(goal) && !(is_copied && self.units(value, goal) & self.occupied == 0);
        4 * u32::from(is_copied) + 3 * u32::from(output.and_then(|output| self.goal(output)).is_some_and(misses))
    }

    /// With inputs `a` and `b` in each other's place.
    fn folded(&self, form: &Form, inputs: &[Operand], (a, b): (usize, usize)) -> Option<usize> {
        for (index, port) in form.inputs.iter().enumerate().filter(|it| it.1.memory.is_some()) {
            if let Operand::Register(value) = inputs[if index == a || index == b { a + b - index } else { index }]
                && self.of(value).home.is_none()
                && port.reads_from_memory(&self.function.values[value.index()])
                && inputs.iter().filter(|other| matches!(other, Operand::Register(other) if *other == value)).count()
                    == 1
            {
                return inputs.iter().all(|input| !matches!(input, Operand::Address(_))).then_some(index);
            }
        }
        None
    }
}
