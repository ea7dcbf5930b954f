//! Makes up the states that stubs start from.

use std::collections::BTreeSet;

use fastrand::Rng;
use lanelaw_model::instruction::{Effect, Input};
use lanelaw_model::program::{Address, Operand};
use lanelaw_model::register::{ClassId, ClassKind, Register};
use lanelaw_spec::term::{Bits, Term};

use crate::predict::{Prediction, Trial};
use crate::record::{Layout, Outcome};
use crate::stub::Stub;
use crate::values::{self, Draw};

/// How often to draw a state before concluding that the model covers none.
const ATTEMPTS: usize = 1000;

/// How often each stub that sets state is run to see what states there are.
const STATES_EACH: usize = 8;

pub struct Generator<'a> {
    layout: &'a Layout<'a>,
    rng: Rng,
    /// For each class of state, the values that instructions have been seen to give it. Not every bit pattern is one.
    states: Vec<(ClassId, Vec<Bits>)>,
}

impl<'a> Generator<'a> {
    pub fn new(layout: &'a Layout, stubs: &'a [Stub], rng: Rng) -> Generator<'a> {
        let mut generator = Generator { layout, rng, states: Vec::new() };
        let target = layout.target;
        let classes = (0..target.classes.len()).map(ClassId::new).filter(|&id| target[id].kind == ClassKind::State);
        generator.states = classes.map(|class| (class, generator.reachable(class, stubs))).collect();
        generator
    }

    fn reachable(&mut self, class: ClassId, stubs: &'a [Stub]) -> Vec<Bits> {
        let (layout, mut seen) = (self.layout, BTreeSet::new());
        for stub in stubs.iter().flat_map(|stub| [stub; STATES_EACH]) {
            let instruction = &layout.target[stub.form.instruction];
            let is_source = instruction.output.is_some_and(|out| out.class == class)
                && !instruction.inputs.contains(&Input::register(class));
            if let Some(register) = stub.output.filter(|_| is_source) {
                let number = self.rng.usize(..2 * values::EDGE_TRIALS);
                let trial = self.draw(stub, number);
                let Prediction([record, _]) = trial.predict(instruction, &trial.inputs());
                seen.extend(layout.read(&record, register, layout.width(class)).to_bytes());
            }
        }
        seen.iter().map(|bytes| Bits::from_bytes(bytes).resize(layout.width(class))).collect()
    }

    /// The `number`th trial of a form, on one of its stubs.
    ///
    /// An instruction that is not declared to trap uses a trap to rule out states that it does not cover.
    pub fn trial(&mut self, stubs: &'a [Stub], number: usize) -> (usize, Trial<'a>, Prediction) {
        let index = self.rng.usize(..stubs.len());
        for _ in 0..ATTEMPTS {
            let trial = self.draw(&stubs[index], number);
            let prediction = trial.predict(trial.instruction(), &trial.inputs());
            if prediction.outcome() != Outcome::TRAPPED || trial.instruction().effect == Effect::Traps {
                return (index, trial, prediction);
            }
        }
        panic!("{:?} traps in every state", self.layout.target[stubs[index].form.instruction]);
    }

    fn draw(&mut self, stub: &'a Stub, number: usize) -> Trial<'a> {
        let Generator { layout, rng, states } = self;
        let (target, mut record) = (layout.target, vec![0; layout.bytes()]);
        rng.fill(&mut record);
        layout.settle(&mut record);
        for (class, values) in states.iter() {
            let register = Register { bank: target[*class].bank, unit: 0 };
            layout.write(&mut record, register, rng.choice(values).expect("some instruction gives the state"));
        }

        // Half of the accesses end where the mapped memory does.
        let accessed = stub.form.access(target).map_or(0..0, |(access, scalable)| {
            let bytes = access.bytes * if scalable { layout.vscale } else { 1 };
            let align = if target[stub.form.instruction].rounds_down { bytes } else { access.align } as usize;
            let last = layout.window.end - bytes as usize;
            let start = if rng.bool() { last } else { rng.usize(layout.window.start..=last) } / align * align;
            start..start + bytes as usize
        });

        let instruction = &target[stub.form.instruction];
        let mut draw = Draw::new(rng, values::element_in(&instruction.name), number);
        for (&operand, &input) in stub.inputs.iter().zip(&instruction.inputs) {
            match (operand, input) {
                (Operand::Register(register), Input::Register { class, .. })
                    if target[class].kind == ClassKind::Data =>
                {
                    let value = draw.input(rng, layout.width(class));
                    layout.write(&mut record, register, &layout.boxed(class, register, value));
                }
                (Operand::Address(Address::Sum { base, index, offset }), _) if !accessed.is_empty() => {
                    let bits = target.pointer_bits;
                    let within = accessed.start + if instruction.rounds_down { rng.usize(..accessed.len()) } else { 0 };
                    let mut start = Term::constant(bits, layout.address(within).into()) - offset as u128;
                    if let Some((index, scale)) = index {
                        start = start - layout.read(&record, index, bits).term() * u128::from(scale);
                    }
                    layout.write(&mut record, base, &start.into());
                    if !matches!(instruction.effect, Effect::Stores(_)) {
                        let contents = draw.input(rng, 8 * accessed.len() as u32).to_bytes().expect("constants");
                        record[accessed.clone()].copy_from_slice(&contents);
                    }
                }
                _ => {}
            }
        }
        let mut trial = Trial { layout, stub, record, accessed };
        if instruction.scatters {
            scatter_within_window(&mut trial, rng);
        }
        trial
    }
}

/// Puts the address in the middle of the window, and draws a stride or offsets that stay inside it.
fn scatter_within_window(trial: &mut Trial, rng: &mut Rng) {
    let (layout, instruction) = (trial.layout, trial.instruction().clone());
    let (Effect::Loads(access) | Effect::Stores(access)) = instruction.effect else { panic!("it has no access") };
    let (
        [Operand::Address(Address::Sum { base, .. }) | Operand::Register(base), Operand::Register(by), ..],
        Some(class),
    ) = (&trial.stub.inputs[..], instruction.inputs[1].class())
    else {
        panic!("{instruction:?} has no stride and no offsets")
    };
    let (half, element) = (layout.window.len() as i64 / 2, i64::from(access.align));
    let word = |value: i64| Term::constant(64, (value as u64).into());
    let value: Bits = if layout.target[class].bits.scalable {
        (0..layout.width(class) / 64).map(|_| word(rng.i64(-half / element..half / element) * element)).collect()
    } else if class != layout.target.frame.word {
        // The name ends with the type of the indices. Half of the trials draw from few, so that lanes overlap.
        let bits = instruction.name.rsplit_once(".i").and_then(|it| it.1.parse().ok()).expect("it names its indices");
        let reach = if rng.bool() { 4 } else { half / 8 - 1 };
        (0..layout.width(class) / bits).map(|_| word(rng.i64(-reach..reach)).trunc(bits)).collect()
    } else {
        let steps = rng.i64(1..=half / trial.accessed.len() as i64);
        word(if rng.bool() { steps } else { -steps } * element).into()
    };
    layout.write(&mut trial.record, *base, &word(layout.address(layout.window.start) as i64 + half).into());
    layout.write(&mut trial.record, *by, &value);
    trial.accessed = layout.window.clone();
}
