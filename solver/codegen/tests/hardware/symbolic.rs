//! Runs a meaning as the prover does, on variables, and only then puts the values in.
//!
//! Some definitions take a shorter way with constants. This shows that the formula which z3 reads says the same.

use std::collections::HashMap;
use std::sync::Arc;

use lanelaw_model::instruction::{Instruction, Machine};
use lanelaw_spec::term::{self, Bits, Term};

/// The same instruction, computed by way of its formula.
pub fn through_formula(instruction: &Instruction) -> Instruction {
    let meaning = Arc::clone(&instruction.meaning);
    // A definition for every length takes its state last, and covers only one whose lanes it can count.
    let state = instruction.vectorwise.as_ref().and(instruction.inputs.len().checked_sub(1));
    let late = move |machine: &mut dyn Machine, inputs: &[Bits]| {
        term::scope(|| {
            let mut hidden = Hidden { machine, values: HashMap::new() };
            let hide = |(number, input)| if Some(number) == state { Bits::clone(input) } else { hidden.hide(input) };
            let inputs = Vec::from_iter(inputs.iter().enumerate().map(hide));
            let result = meaning(&mut hidden, &inputs);
            hidden.reveal(&result)
        })
    };
    Instruction { meaning: Arc::new(late), ..instruction.clone() }
}

/// A machine that gives variables where the one beneath it gives constants.
struct Hidden<'a> {
    machine: &'a mut dyn Machine,
    values: HashMap<Term, Term>,
}

/// `bits` with `map` applied to each piece of up to 64 bits.
fn map_pieces(bits: &Bits, mut map: impl FnMut(Term) -> Term) -> Bits {
    (0..bits.width()).step_by(64).map(|low| map(bits.slice(low, (bits.width() - low).min(64)).term())).collect()
}

impl Hidden<'_> {
    fn variable(&mut self, value: Term) -> Term {
        let variable = Term::variable(value.width());
        self.values.insert(variable, value);
        variable
    }

    fn value(&mut self, term: Term) -> Term {
        if let Some(&value) = self.values.get(&term) {
            return value;
        }
        let value = term.map_operands(|operand| self.value(operand));
        self.values.insert(term, value);
        value
    }

    fn hide(&mut self, bits: &Bits) -> Bits {
        map_pieces(bits, |piece| self.variable(piece))
    }

    fn reveal(&mut self, bits: &Bits) -> Bits {
        map_pieces(bits, |piece| self.value(piece))
    }
}

impl Machine for Hidden<'_> {
    fn load(&mut self, address: Term, bytes: u32) -> Bits {
        let address = self.value(address);
        let loaded = self.machine.load(address, bytes);
        self.hide(&loaded)
    }

    fn store(&mut self, address: Term, bits: &Bits) {
        let (address, bits) = (self.value(address), self.reveal(bits));
        self.machine.store(address, &bits);
    }

    fn load_if(&mut self, enabled: Term, address: Term, bytes: u32) -> Bits {
        let (enabled, address) = (self.value(enabled), self.value(address));
        let loaded = self.machine.load_if(enabled, address, bytes);
        self.hide(&loaded)
    }

    fn store_if(&mut self, enabled: Term, address: Term, bits: &Bits) {
        let (enabled, address, bits) = (self.value(enabled), self.value(address), self.reveal(bits));
        self.machine.store_if(enabled, address, &bits);
    }

    fn unspecified(&mut self, width: u32) -> Term {
        let value = self.machine.unspecified(width);
        self.variable(value)
    }

    fn trap_if(&mut self, condition: Term) {
        let condition = self.value(condition);
        self.machine.trap_if(condition);
    }

    fn branch_if(&mut self, condition: Term) {
        let condition = self.value(condition);
        self.machine.branch_if(condition);
    }

    fn vscale(&self) -> u32 {
        self.machine.vscale()
    }
}
