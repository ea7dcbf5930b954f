//! What the emulators are known to get wrong. The model follows the processor, so such a trial is not held against it.

use lanelaw_model::instruction::{Input, Instruction};
use lanelaw_spec::term::{Bits, FloatOp, Term};
use lanelaw_spec::types::Format;
use lanelaw_testing::tools::Processor;

use crate::predict::Trial;
use crate::record::Layout;
use crate::stub::Form;

struct Flaw {
    /// As [`emulator`] names it, and then the release in which the flaw was seen.
    emulator: (&'static str, &'static str),
    target: &'static str,
    instruction: &'static str,
    what: &'static str,
    /// The lowest 64 bits of each input of a run that shows it; the rest are zero.
    input: &'static [u64],
    /// The lowest 64 bits of the result, as they should be and as the emulator has them.
    right: u64,
    wrong: u64,
    /// Whether a run on these inputs may show it.
    affects: fn(&[Bits]) -> bool,
}

const FLAWS: [Flaw; 1] = [Flaw {
    emulator: ("bochs", "2.7"),
    target: "x86-avx512",
    instruction: "cvtp.float.half",
    what: "`vcvtps2ph` rounds a tie away from zero, not to even",
    input: &[0x3f80_1000],
    right: 0x3c00,
    wrong: 0x3c01,
    affects: |inputs| inputs[0].lanes(32).into_iter().any(is_next_to_a_greater_half),
}];

/// Whether the next float away from zero rounds to another half, as it does from a tie that rounds towards zero.
fn is_next_to_a_greater_half(float: Term) -> bool {
    let narrowed = |float| Term::float(FloatOp::Convert { from: Format::Float, to: Format::Half }, &[float]);
    narrowed(float) != narrowed(float + 1)
}

fn emulator(processor: &Processor) -> Option<&'static str> {
    match processor {
        Processor::Host => None,
        Processor::Bochs => Some("bochs"),
        Processor::Qemu { program, .. } => Some(program),
    }
}

/// Whether a known flaw of the processor may spoil a trial.
pub fn excuse(processor: &Processor, trial: &Trial) -> bool {
    let is_there =
        |flaw: &&Flaw| Some(flaw.emulator.0) == emulator(processor) && flaw.instruction == trial.instruction().name;
    FLAWS.iter().filter(is_there).any(|flaw| (flaw.affects)(&trial.inputs()))
}

#[test]
fn each_flaw_has_an_input_on_which_the_model_differs_from_the_emulator() {
    for Flaw { emulator, target, instruction, what, input, right, wrong, affects } in FLAWS {
        let target = crate::target(target);
        let id = target.instructions_named(instruction).next().expect("an instruction");
        let Instruction { inputs, .. } = &target[id];
        let widened =
            |(&low, &input): (&u64, &Input)| Bits::from_bytes(&low.to_le_bytes()).resize(target.input_bits(input).min);
        let inputs = Vec::from_iter(input.iter().zip(inputs).map(widened));

        let layout = Layout::new(target, 1, &["status", "q"]);
        let stub = &Form { instruction: id, in_memory: None }.stubs(target, &mut fastrand::Rng::with_seed(0))[0];
        let trial = Trial { layout: &layout, stub, record: vec![0; layout.bytes()], accessed: 0..0 };
        let record = &trial.predict(&target[id], &inputs).0[0];
        let output = stub.output.expect("a flaw shows in a register");
        let got = layout.read(record, output, layout.unit_width(output)).resize(64).term().value();
        assert!(affects(&inputs) && got == Some(right.into()) && right != wrong, "{emulator:?}: {what}: {got:x?}");
    }
}
