//! Random functions leave the same memory on the semantics and, lowered in either mode, on the machine interpreter.
//!
//! They have odd lane counts and widths, masks, loops and stores that alias. `PROPTEST_CASES` runs more of them.

use lanelaw_codegen::Compiler;
use lanelaw_model::interpret::Interpreter;
use lanelaw_model::program::Program;
use lanelaw_model::rule;
use lanelaw_model::target::Target;
use lanelaw_search::{Options, Policy, Search, Symbols};
use lanelaw_spec::abi::{Location, Piece, Place};
use lanelaw_spec::ir::Module;
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::{Element, Format};
use lanelaw_testing::random::{self, BUFFER_ALIGNMENT, BUFFER_BYTES, Inputs};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

fn searching(target: &'static Target) -> Search {
    let widths: Vec<u32> = (1..=64).collect();
    Search::new(target, rule::builtin(target).iter().flat_map(|file| file.instantiate(target, &widths).unwrap()))
}

fn lowered(search: &Search, target: &Target, module: &Module, options: Options) -> Result<Program, String> {
    let function = module.function("kernel").unwrap();
    let selected = search.lower(&Symbols::new(module), function, options).map_err(|error| error.to_string())?;
    let finished = lanelaw_codegen::finish(&selected, target).map_err(|error| error.to_string())?;
    Ok(Program { functions: vec![finished], ..Program::default() })
}

fn lowered_fast(compiler: &Compiler, target: &Target, module: &Module) -> Result<Program, String> {
    let finished = compiler.lower(&Symbols::new(module), module.function("kernel").unwrap(), target.abi);
    Ok(Program { functions: vec![finished.map_err(|error| error.to_string())?], ..Program::default() })
}

fn run(
    target: &Target,
    module: &Module,
    program: &Program,
    inputs: &Inputs,
    vscale: u32,
) -> Result<[Vec<u8>; 3], String> {
    let mut machine = Interpreter::with_vscale(target, program, vscale);
    let buffers = inputs.buffers.each_ref().map(|bytes| machine.allocate(bytes, BUFFER_ALIGNMENT as u64));
    let plan = target.abi.plan(&module.function("kernel").unwrap().signature).unwrap();
    for (passing, word) in plan.arguments.iter().zip(buffers.into_iter().chain([inputs.n.into()])) {
        let Location::Pieces(pieces) = &passing.location else { unreachable!("a word is passed by value") };
        let Piece { place: Place::Register(name), bytes, .. } = &pieces[0] else { unreachable!("four words fit") };
        machine.set(name, &word.to_le_bytes()[..*bytes as usize]).unwrap();
    }
    machine.call("kernel", &[]).map_err(|fault| fault.to_string())?;
    Ok(buffers.map(|address| machine.read(address, BUFFER_BYTES).unwrap()))
}

fn agrees(name: &str) {
    agrees_on(lanelaw_model::target(name).unwrap(), random::Options::default(), 150);
}

fn agrees_on(target: &'static Target, mix: random::Options, cases: u32) {
    made_by(random::function_with, target, mix, cases);
}

fn made_by(generator: fn(u64, &random::Options) -> String, target: &'static Target, mix: random::Options, cases: u32) {
    let search = searching(target);
    let [global, node_by_node] = [Policy::Global, Policy::NodeByNode].map(|it| Compiler::new(target).with_policy(it));
    // The machine interpreter has no C library.
    let without_helpers =
        |ops: &[Op]| ops.iter().copied().filter(|&op| target.helpers.iter().all(|it| it.0.op != op)).collect();
    let mixes = [
        random::Options { ops: without_helpers(&mix.ops), ..mix.clone() },
        random::Options {
            elements: mix.elements.iter().copied().filter(|&it| it != Element::Float(Format::Double)).collect(),
            ..mix
        },
    ];

    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let policies = prop_oneof![4 => Just(Policy::Global), 1 => Just(Policy::NodeByNode)];
    let outcome = TestRunner::new(config).run(&(any::<u64>(), policies), |(seed, policy)| {
        // Node by node, not every mask has a layout that suits.
        let policy = if mixes[0].intrinsics { Policy::Global } else { policy };
        let source = generator(seed, &mixes[usize::from(seed % 4 == 0)]);
        let module = lanelaw_spec::text::read(&source, Some(target.pointer_bits)).unwrap();
        let fail = |cause: String| TestCaseError::fail(format!("{cause}\n{source}"));
        let optimal = lowered(&search, target, &module, Options { policy, ..Options::new(target) }).map_err(fail)?;
        let compiler = if policy == Policy::Global { &global } else { &node_by_node };
        let programs = [("optimal", optimal), ("fast", lowered_fast(compiler, target, &module).map_err(fail)?)];
        let trials = Vec::from_iter([seed, !seed].map(Inputs::new).into_iter().zip(target.vscales.iter().cycle()));
        for (&(ref inputs, &vscale), (mode, program)) in
            trials.iter().flat_map(|trial| programs.iter().map(move |it| (trial, it)))
        {
            let fail = |cause: String| fail(format!("in {mode} mode, {cause}"));
            let (found, expected) = (
                run(target, &module, program, inputs, vscale).map_err(fail)?.concat(),
                inputs.expected_at(&module, vscale).concat(),
            );
            if let Some(at) = (0..found.len()).find(|&at| found[at] != expected[at]) {
                let (buffer, byte) = (["out", "a", "b"][at / BUFFER_BYTES], at % BUFFER_BYTES);
                return Err(fail(format!("byte {byte} of %{buffer} is {:#04x}, not {:#04x}", found[at], expected[at])));
            }
        }
        Ok(())
    });
    outcome.unwrap_or_else(|error| panic!("on {}: {error}", target.title()));
}

#[test]
fn sse2() {
    agrees("x86-sse2");
}

#[test]
fn sse4() {
    agrees("x86-sse4");
}

#[test]
fn avx2() {
    agrees("x86-avx2");
}

#[test]
fn hexagon() {
    agrees("hexagon-v66");
}

#[test]
fn avx512() {
    agrees("x86-avx512");
}

#[test]
fn rvv() {
    agrees("rvv");
}

#[test]
fn wide_elements_and_masked_access() {
    lanelaw_model::target_names()
        .for_each(|name| agrees_on(lanelaw_model::target(name).unwrap(), random::Options::unusual(), 12));
}

#[test]
fn unstructured_flow() {
    let plain = random::Options { size: 4, ..random::Options::default() };
    let scalable = random::Options { size: 4, ..random::Options::scalable() };
    let mixes = lanelaw_model::target_names().map(|name| (name, plain.clone())).chain([("rvv", scalable)]);
    mixes.for_each(|(name, mix)| made_by(random::tangled, lanelaw_model::target(name).unwrap(), mix, 60));
}

#[test]
fn rvv_scalable() {
    agrees_on(lanelaw_model::target("rvv").unwrap(), random::Options::scalable(), 150);
}

#[test]
fn rvv_with_every_extension() {
    let target = lanelaw_model::variants("rvv").last().unwrap();
    agrees_on(target, random::Options::default(), 150);
    agrees_on(target, random::Options { lanes: vec![1, 2, 2, 3, 5], ..random::Options::unusual() }, 30);
    agrees_on(target, random::Options::scalable(), 20);
}

/// The two use one rule on a constant, at different widths, and a rule is priced once.
#[test]
fn a_search_does_not_depend_on_those_before_it() {
    let target = lanelaw_model::target("x86-sse2").unwrap();
    let modules = [29, 35].map(|seed| lanelaw_spec::text::read(&random::function(seed), None).unwrap());
    let last_of = |modules: &[Module]| {
        let (search, options) = (searching(target), Options::new(target));
        let programs = Vec::from_iter(modules.iter().map(|module| lowered(&search, target, module, options).unwrap()));
        lanelaw_codegen::print(programs.last().unwrap(), target)
    };
    assert_eq!(last_of(&modules), last_of(&modules[1..]));
}
