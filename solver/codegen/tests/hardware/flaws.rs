//! What the emulators are known to get wrong. The model follows the processor, so such a trial is not held against it.

use lanelaw_model::instruction::{Effect, Input};
use lanelaw_spec::term::{Bits, FloatOp, Term};
use lanelaw_spec::types::Format;
use lanelaw_testing::tools::Processor;

use crate::predict::Trial;
use crate::record::from_bytes;

struct Flaw {
    /// As [`emulator`] names it, and the release in which the flaw was seen.
    emulator: (&'static str, &'static str),
    /// The name in rules. It stands for the masked and broadcast forms too.
    instruction: &'static str,
    shown_by: &'static str,
    /// Whether a run on these inputs may show it. What a load reads stands in place of its address.
    affects: fn(&[Bits]) -> bool,
}

const BOCHS: (&str, &str) = ("bochs", "2.7");

const FLAWS: &[Flaw] = &[
    Flaw {
        emulator: BOCHS,
        instruction: "cvtp.float.half",
        shown_by: "`vcvtps2ph $0` of 0x3f801000 gives 0x3c01, not 0x3c00: a tie goes away from zero",
        affects: |x| any_lane(x, 32, |float| to_half(float) != to_half(float + 1)),
    },
    Flaw {
        emulator: BOCHS,
        instruction: "cvttup.double.i64",
        shown_by: "`vcvttpd2uqq` of 0xbfe44e4000000000 (-0.63) or of 2^63 gives all ones, not 0 and 2^63",
        affects: |x| any_lane(x, 64, |double| matches!(double.high(12).value(), Some(0x43e | 0x800..0xbff))),
    },
    Flaw {
        emulator: BOCHS,
        instruction: "cvtup.i32.float",
        shown_by: "`vcvtudq2ps` of 0xc5adf681 gives 0x4f45adf6, not 0x4f45adf7: from 2^31 on, the lowest bit is lost",
        affects: |x| any_lane(x, 32, |word| word.value().is_some_and(|word| word & 0x8000_01ff == 0x8000_0081)),
    },
    Flaw {
        emulator: BOCHS,
        instruction: "psrl.i64",
        shown_by: "`vpsrlq $64` of 0x40 gives 0x40, not 0",
        affects: |x| x.last().is_some_and(|count| count.resize(64).term().value() == Some(64)),
    },
    Flaw {
        emulator: BOCHS,
        instruction: "psrav.i64",
        shown_by: "`vpsravq` of 0xffffffff7fffffff by 64 leaves it as it was, not all ones",
        affects: |x| any_lane(x, 64, |count| count.value() == Some(64)),
    },
    // The model has none of the forms below, so they excuse nothing.
    Flaw {
        emulator: BOCHS,
        instruction: "pinsr.i8",
        shown_by: "EVEX's `vpinsrb $255, 7(%r8,%rbx,4), %xmm25, %xmm25` faults on the last byte of a page",
        affects: |_| false,
    },
    Flaw {
        emulator: BOCHS,
        instruction: "pextr.i16",
        shown_by: "EVEX's `vpextrw $31, %xmm28, 2(%rdi,%r10,4)` stores one byte too low",
        affects: |_| false,
    },
    Flaw {
        emulator: BOCHS,
        instruction: "kshiftl.i16",
        shown_by: "`kshiftlw $15` of 1, and `kshiftrw $15` of 0x8000, give 0",
        affects: |_| false,
    },
];

/// Whether any lane of the last input passes a test.
fn any_lane(inputs: &[Bits], bits: u32, test: fn(Term) -> bool) -> bool {
    inputs.last().is_some_and(|last| last.lanes(bits).into_iter().any(test))
}

fn to_half(float: Term) -> Term {
    Term::float(FloatOp::Convert { from: Format::Float, to: Format::Half }, &[float])
}

fn emulator(processor: &Processor) -> Option<&'static str> {
    match processor {
        Processor::Host | Processor::Command(_) => None,
        Processor::Bochs => Some("bochs"),
        Processor::Qemu { program, .. } => Some(program),
    }
}

/// Whether a known flaw of the processor accounts for a trial that went wrong. If so, the test's output says which.
pub fn excuse(processor: &Processor, trial: &Trial) -> bool {
    let (instruction, mut inputs) = (trial.instruction(), trial.inputs());
    let address = instruction.inputs.iter().position(|&input| input == Input::Address);
    if let (Some(place), Effect::Loads(_)) = (address, &instruction.effect) {
        inputs[place] = from_bytes(&trial.record[trial.accessed.clone()]);
    }
    let applies = |flaw: &&Flaw| {
        let form = instruction.name.strip_prefix(flaw.instruction);
        Some(flaw.emulator.0) == emulator(processor)
            && matches!(form, Some("" | ".zero" | ".merge" | ".broadcast"))
            && (flaw.affects)(&inputs)
    };
    let found = FLAWS.iter().find(applies);
    found
        .inspect(|Flaw { emulator: (name, release), shown_by, .. }| {
            println!("excused: in {name} {release}, {shown_by}")
        })
        .is_some()
}
