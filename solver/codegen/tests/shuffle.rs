//! Shuffle synthesis on every x86 level: it always succeeds, it is right, and known shuffles take their known length.

use lanelaw_codegen::shuffle::{Byte, Effort, Gather, Synthesizer};
use lanelaw_model::instruction::Machine;
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::{Number, Sequence, Source, Step};
use lanelaw_model::target::Target;
use lanelaw_spec::term::{Bits, Term};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A target, with the sizes of the sources and of the result in bytes.
type Setting = (&'static str, usize, usize);

const SSE2: Setting = ("x86-sse2", 16, 16);
const SSE4: Setting = ("x86-sse4", 16, 16);
const AVX2: Setting = ("x86-avx2", 32, 32);
const AVX512: Setting = ("x86-avx512", 64, 64);
const SETTINGS: [Setting; 10] = [
    SSE2,
    SSE4,
    AVX2,
    ("x86-avx2", 16, 16),
    ("x86-avx2", 16, 32),
    ("x86-avx2", 32, 16),
    AVX512,
    ("x86-avx512", 32, 32),
    ("x86-avx512", 16, 64),
    ("x86-avx512", 64, 16),
];

/// In a mask, a lane that is to be zero, and one that may be anything.
const Z: usize = usize::MAX;
const ANY: usize = usize::MAX - 1;

fn target(name: &str) -> &'static Target {
    lanelaw_model::target(name).unwrap()
}

fn class(target: &Target, bytes: usize) -> ClassId {
    target.class_named(["xmm", "ymm", "zmm"][bytes / 32]).unwrap()
}

/// The bytes of a shuffle whose mask numbers the lanes of all sources in turn.
fn wanted((_, source_bytes, bytes): Setting, lane_bytes: usize, mask: impl Fn(usize) -> usize) -> Vec<Byte> {
    let byte = |at: usize| match mask(at / lane_bytes) {
        Z => Byte::Zero,
        ANY => Byte::Any,
        lane => {
            let from = lane * lane_bytes + at % lane_bytes;
            Byte::From { source: (from / source_bytes) as u16, index: (from % source_bytes) as u16 }
        }
    };
    (0..bytes).map(byte).collect()
}

/// A machine for register instructions alone.
struct Registers;

impl Machine for Registers {
    fn load(&mut self, _: Term, _: u32) -> Bits {
        panic!("a gather loads")
    }

    fn store(&mut self, _: Term, _: &Bits) {
        panic!("a gather stores")
    }

    fn unspecified(&mut self, width: u32) -> Term {
        Term::constant(width, 0xa5a5_a5a5_a5a5_a5a5)
    }

    fn trap_if(&mut self, _: Term) {
        panic!("a gather may trap")
    }

    fn branch_if(&mut self, _: Term) {
        panic!("a gather branches")
    }

    fn vscale(&self) -> u32 {
        1
    }
}

/// The gather for these bytes, once it has passed the check and, apart from the check, has run right on numbers.
fn verified(setting @ (name, source_bytes, bytes): Setting, wanted: &[Byte]) -> Gather {
    let target = target(name);
    let synthesizer = Synthesizer::new(target);
    let source_class = class(target, source_bytes);
    let gather = synthesizer.gather(source_class, class(target, bytes), wanted);
    let gather = gather.unwrap_or_else(|| panic!("no gather in {setting:?} for {wanted:?}"));
    assert!(synthesizer.check(source_class, wanted, gather), "{gather:?} in {setting:?} for {wanted:?}");

    let value = |source: u16, index: u16| ((u32::from(source) * 64 + u32::from(index)) * 89 % 251 + 1) as u8;
    let input = |source| Bits::from_bytes(&Vec::from_iter((0..source_bytes as u16).map(|index| value(source, index))));
    let result = gather.sequence.run(target, &mut Registers, &Vec::from_iter((0..32).map(input)), &[]);
    let result = result[0].to_bytes().unwrap();
    for (at, &byte) in wanted.iter().enumerate() {
        match byte {
            Byte::Any => {}
            Byte::Zero => assert_eq!(result[at], 0, "byte {at} in {setting:?} of {wanted:?}"),
            Byte::From { source, index } => {
                assert_eq!(result[at], value(source, index), "byte {at} in {setting:?} of {wanted:?}")
            }
        }
    }
    Gather::clone(gather)
}

fn length(setting: Setting, lane_bytes: usize, mask: impl Fn(usize) -> usize) -> usize {
    verified(setting, &wanted(setting, lane_bytes, mask)).sequence.steps.len()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn any_mask_is_gathered(
        setting in prop::sample::select(&SETTINGS[..]),
        lane_bytes in prop::sample::select(&[1, 2, 4, 8][..]),
        sources in prop::sample::select(&[1, 1, 2, 3, 5, 32][..]),
        (zeros, holes) in (0..4u8, 0..6u8),
        lanes in prop::collection::vec((0..2048usize, 0..8u8), 64),
    ) {
        let mask = |lane: usize| match lanes[lane] {
            (_, roll) if roll < zeros => Z,
            (_, roll) if roll >= 8 - holes => ANY,
            (from, _) => from % (sources * setting.1 / lane_bytes),
        };
        verified(setting, &wanted(setting, lane_bytes, mask));
    }
}

#[test]
fn structured_masks_are_gathered() {
    for setting in SETTINGS {
        for lane_bytes in [1, 2, 4] {
            let lanes = setting.1 / lane_bytes;
            let masks: [&dyn Fn(usize) -> usize; 6] = [
                &|i| 3 * i + 1,
                &|i| i % 3 * lanes + i / 3,
                &|i| i / 3,
                &|i| i + lanes - 3,
                &|i| i ^ (lanes - 1),
                &|i| if i % 2 == 0 { i / 2 * 3 } else { Z },
            ];
            for mask in masks {
                verified(setting, &wanted(setting, lane_bytes, mask));
            }
        }
    }
}

#[test]
fn known_shuffles_take_their_known_length() {
    /// What it is, the size of a lane, the mask given the number of lanes, and the instructions at each level.
    type Known = (&'static str, usize, fn(usize, usize) -> usize, [usize; 4]);
    let known: [Known; 15] = [
        ("identity", 4, |i, _| i, [0, 0, 0, 0]),
        ("zero", 4, |_, _| Z, [0, 0, 0, 0]),
        ("rotate dwords", 4, |i, n| (i + 1) % n, [1, 1, 1, 1]),
        ("splat a byte", 1, |_, _| 0, [3, 1, 1, 1]),
        ("splat a word", 2, |_, _| 0, [2, 1, 1, 1]),
        ("reverse words", 2, |i, n| n - 1 - i, [3, 1, 2, 1]),
        ("reverse bytes", 1, |i, n| n - 1 - i, [6, 1, 2, 2]),
        ("zero-extend bytes", 1, |i, _| if i % 2 == 0 { i / 2 } else { Z }, [1, 1, 1, 1]),
        ("even bytes", 1, |i, _| 2 * i, [3, 3, 4, 3]),
        ("odd words", 2, |i, _| 2 * i + 1, [3, 3, 4, 1]),
        ("even dwords", 4, |i, _| 2 * i, [1, 1, 2, 1]),
        ("every fourth byte", 1, |i, _| 4 * i, [7, 7, 8, 5]),
        ("window of bytes", 1, |i, _| i + 5, [3, 1, 2, 2]),
        ("window of dwords", 4, |i, _| i + 1, [2, 1, 2, 1]),
        ("column of dwords", 4, |i, _| 4 * i + 1, [3, 3, 4, 3]),
    ];
    for (name, lane_bytes, mask, lengths) in known {
        let found =
            [SSE2, SSE4, AVX2, AVX512].map(|setting| length(setting, lane_bytes, |i| mask(i, setting.1 / lane_bytes)));
        assert_eq!(found, lengths, "{name}");
    }
}

/// A quick search finds a dearer gather for each.
#[test]
fn a_regular_shuffle_takes_no_effort() {
    type Regular = (Setting, usize, fn(usize) -> usize);
    let regular: [Regular; 4] =
        [(SSE2, 1, |_| 0), (SSE2, 2, |i| 3 * i), (SSE2, 4, |i| 4 * i + 1), (AVX2, 2, |i| 2 * i + 1)];
    for (setting, lane_bytes, mask) in regular {
        let (target, wanted) = (target(setting.0), wanted(setting, lane_bytes, mask));
        let (quick, class, best) =
            (Synthesizer::with_effort(target, Effort::Quick), class(target, setting.1), verified(setting, &wanted));
        assert_eq!(quick.gather(class, class, &wanted), Some(&best), "{wanted:?}");
        assert_eq!(quick.estimate(class, class, &wanted), Some(best.cost), "{wanted:?}");
    }
}

#[test]
fn a_gather_from_four_sources_is_estimated_by_pairs() {
    let (target, wanted) = (target(AVX512.0), wanted(AVX512, 8, |i| [11, 2, 22, 9, 31, 20, 4, 25][i]));
    let (class, best) = (class(target, AVX512.1), verified(AVX512, &wanted).cost);
    let estimate = Synthesizer::new(target).estimate(class, class, &wanted).unwrap();
    assert!(3 * estimate.abs_diff(best) <= best, "{estimate} and {best}");
}

#[test]
fn another_class_of_the_bank_is_read_for_free() {
    let (narrowing, widening) = (("x86-avx2", 32, 16), ("x86-avx2", 16, 32));
    assert_eq!(length(narrowing, 8, |i| i), 0);
    assert_eq!(length(narrowing, 8, |i| i + 2), 1);
    assert_eq!(length(widening, 8, |i| if i < 2 { i } else { ANY }), 0);
    assert_eq!(length(widening, 8, |i| i), 1);
}

#[test]
fn overwriting_a_source_costs_more() {
    let interleave = |setting| verified(setting, &wanted(setting, 4, |i| i % 2 * 4 + i / 2)).cost;
    assert_eq!([SSE2, ("x86-avx2", 16, 16)].map(interleave), [15, 10]);
}

#[test]
fn a_class_without_permutes_gives_only_its_sources() {
    let target = target("x86-sse2");
    let (gpr, xmm) = (target.class_named("gpr").unwrap(), class(target, 16));
    let synthesizer = Synthesizer::new(target);
    let second = wanted(("", 8, 8), 4, |i| [2, ANY][i]);
    let gather = synthesizer.gather(gpr, gpr, &second).unwrap();
    assert_eq!((&gather.sequence.results[..], gather.cost), (&[Source::Input(1)][..], 0));
    assert_eq!(synthesizer.gather(gpr, gpr, &wanted(("", 8, 8), 4, |i| 1 - i)), None);
    assert_eq!(synthesizer.gather(xmm, gpr, &second), None);
    assert_eq!(synthesizer.gather(xmm, xmm, &[Byte::From { source: 0, index: 16 }; 16]), None);
}

#[test]
fn the_check_rejects_a_tampered_gather() {
    let target = target("x86-sse2");
    let wanted = wanted(SSE2, 2, |i| 7 - i);
    let gather = verified(SSE2, &wanted);
    let passes = |gather: &Gather| Synthesizer::new(target).check(class(target, 16), &wanted, gather);
    for step in 0..gather.sequence.steps.len() {
        let (mut immediate, mut operand) = (gather.clone(), gather.clone());
        immediate.sequence.steps[step].inputs[1] = Source::Immediate(Number::Literal(0x1a));
        operand.sequence.steps[step].inputs[0] = Source::Input(1);
        assert!(!passes(&immediate) && !passes(&operand), "step {step} of {gather:?}");
    }
}

#[test]
fn the_check_rejects_a_pack_that_may_saturate() {
    let target = target("x86-sse2");
    let wanted = wanted(SSE2, 1, |i| 2 * i + 1);
    let mut gather = verified(SSE2, &wanted);
    gather.sequence.steps.last_mut().unwrap().instruction = target.instructions_named("packss.i16").next().unwrap();
    assert!(!Synthesizer::new(target).check(class(target, 16), &wanted, &gather));
}

#[test]
fn the_check_rejects_unspecified_bytes() {
    let target = target("x86-avx2");
    let instruction = target.instructions_named("permq").next().unwrap();
    let swap = Step { instruction, inputs: vec![Source::Input(0), Source::Immediate(Number::Literal(0x4e))] };
    let gather = Gather { sequence: Sequence { steps: vec![swap], results: vec![Source::Step(0)] }, cost: 0 };
    let passes = |mask: [usize; 4]| {
        Synthesizer::new(target).check(class(target, 16), &wanted(("", 16, 32), 8, |i| mask[i]), &gather)
    };
    assert!(passes([ANY, ANY, 0, 1]));
    assert!(!passes([Z, Z, 0, 1]));
}
