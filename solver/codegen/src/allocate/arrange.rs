//! Decides whether two inputs that commute change places, and which input is read straight from memory.

use super::Allocator;
use crate::facts::Form;
use crate::ssa::Value;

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
    pub(super) fn arrange(&self, form: &Form, inputs: &[Value], output: Option<Value>) -> Arrangement {
        let may_fold = form.folds && inputs.iter().any(|&value| self.of(value).home.is_none());
        let given =
            Arrangement { is_swapped: false, folded: if may_fold { self.folded(form, inputs, (0, 0)) } else { None } };
        if (may_fold || form.is_lopsided)
            && let Some((a, b)) = form.commutes()
            && let (x, y) = (inputs[a], inputs[b])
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
        match form.ports[index].fixed {
            Some(register) => 4 * u32::from(home != Some(register)),
            None if form.tied() == Some(index) => self.cost_of_tying(value, output),
            None => 4 * u32::from(home.is_none() && folded != Some(index)),
        }
    }

    #[inline(always)]
    fn cost_of_tying(&self, value: Value, output: Option<Value>) -> u32 {
        let home = self.of(value).home;
        let is_copied = home.is_none() || self.lives(value, self.now + 1);
        let misses = |goal| home != Some(goal) && !(is_copied && self.units(value, goal) & self.occupied == 0);
        4 * u32::from(is_copied) + 3 * u32::from(output.and_then(|output| self.goal(output)).is_some_and(misses))
    }

    /// With inputs `a` and `b` in each other's place.
    #[inline(always)]
    fn folded(&self, form: &Form, inputs: &[Value], (a, b): (usize, usize)) -> Option<usize> {
        form.ports.iter().enumerate().position(|(index, port)| {
            port.memory.is_some() && {
                let value = inputs[if index == a || index == b { a + b - index } else { index }];
                self.of(value).home.is_none()
                    && port.reads_from_memory(self.code.of(value))
                    && !is_repeated(inputs, value)
            }
        })
    }
}

/// Whether an instruction reads a value twice.
#[inline(always)]
pub(super) fn is_repeated(inputs: &[Value], value: Value) -> bool {
    inputs.iter().filter(|&&other| other == value).nth(1).is_some()
}
