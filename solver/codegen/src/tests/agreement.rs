//! Random modules do the same before and after finishing: on the machine interpreter, and on the processors.

use lanelaw_model::interpret::Interpreter;
use lanelaw_spec::term::Term;
use lanelaw_testing::tools::{self, Processor};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::evaluate::Evaluator;
use super::profile::{PROFILES, Profile};
use super::random::{self, BUFFER_ALIGNMENT, BUFFER_BYTES, SECOND_POINTER};
use crate::ssa::Module;
use crate::{finish_module, print};

const WORD: u64 = 0x1234_5678;

fn buffer(seed: u64) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..BUFFER_BYTES).map(|_| rng.u8(..)).collect()
}

/// The buffer afterwards, and then the result.
fn expected(profile: &Profile, module: &Module, seed: u64) -> Vec<u8> {
    let mut evaluator = Evaluator { target: &profile.target, module, memory: buffer(seed), branched: false };
    let word = |value: u64| Term::constant(profile.target.pointer_bits, value.into()).into();
    let results = evaluator.call(0, [0, SECOND_POINTER, WORD].map(word).into(), 0);
    [&evaluator.memory[..BUFFER_BYTES], &results[0].to_bytes().expect("the result is known")].concat()
}

fn interpreted(profile: &Profile, seed: u64) -> Result<(), TestCaseError> {
    let (target, module) = (&profile.target, random::module(profile, seed));
    let program = finish_module(&module, target)?;
    let mut machine = Interpreter::new(target, &program);
    let address = machine.allocate(&buffer(seed), BUFFER_ALIGNMENT.into());
    for (&register, word) in profile.arguments.iter().zip([address, address + SECOND_POINTER, WORD]) {
        machine.set_register(register, target.frame.word, &word.to_le_bytes());
    }
    machine.call("main", &[])?;
    let got = [machine.read(address, BUFFER_BYTES)?, machine.register(profile.result, target.frame.word)].concat();
    let at = got.iter().zip(expected(profile, &module, seed)).position(|(&got, expected)| got != expected);
    prop_assert!(at.is_none(), "{} differs at byte {at:?}:\n{}", target.name, print(&program, target));
    Ok(())
}

proptest! {
    #![proptest_config(Config {
        cases: Config::default().cases / 4,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn on_the_interpreter_for_x86(level in 0..3_usize, seed: u64) {
        interpreted(&PROFILES[level], seed)?;
    }

    #[test]
    fn on_the_interpreter_for_hexagon_and_risc_v(profile in 3..5_usize, seed: u64) {
        interpreted(&PROFILES[profile], seed)?;
    }

    #[test]
    fn on_the_interpreter_with_scalable_frames(seed: u64) {
        interpreted(&PROFILES[7], seed)?;
    }

    #[test]
    fn on_the_interpreter_with_constrained_pairs_and_groups(profile in 5..7_usize, seed: u64) {
        interpreted(&PROFILES[profile], seed)?;
    }
}

#[test]
fn on_the_processors() {
    let macros = [
        ("BUFFER_BYTES", BUFFER_BYTES as u64),
        ("BUFFER_ALIGNMENT", BUFFER_ALIGNMENT.into()),
        ("SECOND_POINTER", SECOND_POINTER),
        ("WORD", WORD),
    ];
    let driver = macros.map(|(name, value)| format!("#define {name} {value}\n")).concat() + include_str!("driver.c");
    for profile in PROFILES.iter().filter(|profile| profile.is_real) {
        let target = &profile.target;
        let processor = match target.name {
            "hexagon-v66" => Processor::hexagon(),
            "rvv" => Processor::rvv(128),
            _ => Processor::x86(),
        };
        for seed in 0..4 {
            let module = random::module(profile, seed);
            let assembly = print(&finish_module(&module, target).unwrap(), target);
            let program = tools::Program::build(target.name, &[("driver.c", &driver), ("module.s", &assembly)], &[]);
            let got = program.and_then(|program| processor.run(&program, &buffer(seed)));
            let got = got.unwrap_or_else(|error| panic!("{} with seed {seed}: {error}", target.name));
            assert!(got == expected(profile, &module, seed), "{} differs with seed {seed}:\n{assembly}", target.name);
        }
    }
}
