//! Says what the model allows a record to hold after a stub has run on it.

use std::ops::Range;

use lanelaw_model::instruction::{Effect, Input, Instruction, Machine};
use lanelaw_model::program::{Address, Operand};
use lanelaw_spec::term::{Bits, Term};

use crate::record::{Layout, Outcome, STATE, from_bytes};
use crate::stub::Stub;

/// The record afterwards when every unspecified bit is zero, and when every one is one. Where they differ, any will do.
#[derive(PartialEq)]
pub struct Prediction(pub [Vec<u8>; 2]);

impl Prediction {
    pub fn outcome(&self) -> Outcome {
        Outcome::of(&self.0[0])
    }

    /// The first byte of `record` that is not allowed.
    pub fn first_difference(&self, record: &[u8]) -> Option<usize> {
        let [zeros, ones] = &self.0;
        (STATE..record.len()).find(|&i| (record[i] ^ zeros[i]) & !(zeros[i] ^ ones[i]) != 0)
    }
}

/// A stub, and the state that it starts from.
pub struct Trial<'a> {
    pub layout: &'a Layout<'a>,
    pub stub: &'a Stub,
    pub record: Vec<u8>,
    /// The bytes of the record that the instruction declares it may touch.
    pub accessed: Range<usize>,
}

impl Trial<'_> {
    pub fn instruction(&self) -> &Instruction {
        &self.layout.target[self.stub.form.instruction]
    }

    /// What the meaning is given. Memory stands for a register's lowest bytes, and ones for the rest.
    pub fn inputs(&self) -> Vec<Bits> {
        let Trial { layout, record, .. } = self;
        let input = |(&operand, &input): (&Operand, &Input)| {
            let width = layout.target.input_bits(input).at(layout.vscale);
            match (operand, input) {
                (Operand::Register(register), _) => layout.read(record, register, width),
                (Operand::Immediate(value), _) => Term::constant(width, value.into()).into(),
                (Operand::Address(Address::Sum { base, index, offset }), Input::Address) => {
                    let word = |register| layout.read(record, register, width).term();
                    let scaled =
                        index.map_or(Term::constant(width, 0), |(index, scale)| word(index) * u128::from(scale));
                    (word(base) + scaled + offset as u128).into()
                }
                (Operand::Address(_), _) => {
                    let loaded = from_bytes(&record[self.accessed.clone()]);
                    let above = Bits::filled(width - loaded.width(), |piece| !Term::constant(piece, 0));
                    loaded.then(above)
                }
            }
        };
        self.stub.inputs.iter().zip(&self.instruction().inputs).map(input).collect()
    }

    /// What `instruction` would do in this stub's place, given `inputs`.
    pub fn predict(&self, instruction: &Instruction, inputs: &[Bits]) -> Prediction {
        let (zeros, open) = self.run(instruction, inputs, false);
        let ones = if open { self.run(instruction, inputs, true).0 } else { zeros.clone() };
        Prediction([zeros, ones])
    }

    /// The record afterwards, and whether anything was unspecified.
    fn run(&self, instruction: &Instruction, inputs: &[Bits], unspecified: bool) -> (Vec<u8>, bool) {
        let layout = self.layout;
        let mut machine = Model { trial: self, record: self.record.clone(), unspecified, open: false };
        let result = (instruction.meaning)(&mut machine, inputs);
        let width = instruction.output.map_or(0, |output| layout.width(output.class));
        assert_eq!(result.width(), width, "the width of the result of {instruction:?}");

        // The output's class may be narrower than the register that it is written to.
        let output = self.stub.output.zip(instruction.output);
        let output = output.map(|(register, output)| (register, layout.boxed(output.class, register, result)));
        for (register, bits) in instruction.clobbers.iter().map(|&register| (register, Bits::default())).chain(output) {
            let spare = layout.unit_width(register).saturating_sub(bits.width());
            let whole = bits.then(Bits::filled(spare, |piece| machine.unspecified(piece)));
            layout.write(&mut machine.record, register, &whole);
        }
        (machine.record, machine.open)
    }
}

struct Model<'a> {
    trial: &'a Trial<'a>,
    record: Vec<u8>,
    unspecified: bool,
    open: bool,
}

impl Model<'_> {
    /// The bytes of the record at an address, which the instruction must have declared.
    fn place(&self, address: Term, bytes: u32, declared: bool) -> Range<usize> {
        let Trial { layout, accessed, .. } = self.trial;
        let start = (address.value().expect("a constant") as u64).wrapping_sub(layout.address(0)) as usize;
        let inside = accessed.start <= start && start + bytes as usize <= accessed.end;
        assert!(
            declared && inside,
            "the meaning of {:?} touches memory that it does not declare",
            self.trial.instruction()
        );
        start..start + bytes as usize
    }
}

impl Machine for Model<'_> {
    fn load(&mut self, address: Term, bytes: u32) -> Bits {
        from_bytes(
            &self.record[self.place(address, bytes, matches!(self.trial.instruction().effect, Effect::Loads(_)))],
        )
    }

    fn store(&mut self, address: Term, bits: &Bits) {
        let place = self.place(address, bits.width() / 8, matches!(self.trial.instruction().effect, Effect::Stores(_)));
        self.record[place].copy_from_slice(&bits.to_bytes().expect("constants"));
    }

    fn unspecified(&mut self, width: u32) -> Term {
        self.open = true;
        Term::from(self.unspecified).sext(width)
    }

    fn trap_if(&mut self, condition: Term) {
        if condition == Term::TRUE {
            Outcome::TRAPPED.write(&mut self.record);
        }
    }

    fn branch_if(&mut self, condition: Term) {
        if condition == Term::TRUE {
            Outcome::TAKEN.write(&mut self.record);
        }
    }

    fn vscale(&self) -> u32 {
        self.trial.layout.vscale
    }
}
