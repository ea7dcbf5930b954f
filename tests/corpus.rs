//! Functions of any signature leave the same memory, and give the same result, on the semantics and when lowered.
//!
//! The test takes the project's own files. `LANELAW_CORPUS=FOLDER cargo test --test corpus -- --nocapture` takes every
//! `.ll` file below a folder, and prints the counts. Each function runs in fast mode on every target, and in optimal
//! mode on one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lanelaw_codegen::{Compiler, Finisher};
use lanelaw_model::interpret::{Fault, Interpreter as Machine};
use lanelaw_model::program::Program;
use lanelaw_model::rule;
use lanelaw_model::target::Target;
use lanelaw_search::{Options, Search, Symbols};
use lanelaw_spec::abi::{Location, Place};
use lanelaw_spec::interpret::{self, Byte, Interpreter, Lane, first_mismatch};
use lanelaw_spec::ir::{Function, Kind, Module};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::{Element, Type};
use lanelaw_testing::random::{BUFFER_BYTES, Inputs};
use rayon::prelude::*;

const CALLER: &str = "lanelaw.caller";
/// Each argument is loaded from, or points to, a stretch of this size.
const STRETCH: usize = 2048;
const TRIALS: u64 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Agrees,
    Differs,
    NotLowered,
    /// Its result or its stores show addresses, which differ from run to run.
    ShowsAddresses,
    /// On every input tried it is undefined, runs too long or calls what the module lacks.
    NeverDefined,
}

fn has_pointer(ty: &Type) -> bool {
    ty.leaves().iter().any(|leaf| matches!(leaf.1.element(), Some(Element::Pointer(_))))
}

fn shows_addresses(function: &Function) -> bool {
    let Some(Ok(body)) = &function.body else { return false };
    let shows = |kind: &Kind| match kind {
        Kind::Lanewise { op, .. } => *op == Op::PtrToInt,
        Kind::Store { value, .. } => has_pointer(body.type_of(value)),
        _ => false,
    };
    has_pointer(&function.signature.result.ty)
        || body.blocks.iter().flat_map(|it| &it.instructions).any(|it| shows(&it.kind))
}

/// Loads the arguments from `%a`, with integers masked by `%n`, points the pointers into `%b`, and stores the result.
fn caller(callee: &Function, pointer_bits: u32) -> Option<Function> {
    let (mut text, mut arguments) = (String::new(), Vec::new());
    for (i, ty) in callee.signature.parameters.iter().map(|parameter| &parameter.ty).enumerate() {
        let offset = i % 8 * STRETCH;
        text += &format!(
            "%p{i} = getelementptr i8, ptr %a, i32 {offset}\n%q{i} = getelementptr i8, ptr %b, i32 {offset}\n"
        );
        text += &match ty {
            Type::Scalar(Element::Pointer(_)) => format!("%x{i} = getelementptr i8, ptr %q{i}, i32 {}\n", STRETCH / 2),
            Type::Vector(_, Element::Pointer(_)) => {
                let indices = ty.with_element(Element::Int(8));
                format!(
                    "%l{i} = load {indices}, ptr %p{i}, align 8\n%x{i} = getelementptr i64, ptr %q{i}, {indices} %l{i}\n"
                )
            }
            Type::Scalar(Element::Int(16 | 32 | 64)) => {
                format!(
                    "%l{i} = load {ty}, ptr %p{i}, align 8\n%m{i} = sext i8 %n to {ty}\n%x{i} = and {ty} %l{i}, %m{i}\n"
                )
            }
            _ => format!("%x{i} = load {ty}, ptr %p{i}, align 8\n"),
        };
        arguments.push(format!("{ty} %x{i}"));
    }
    let (result, arguments) = (&callee.signature.result.ty, arguments.join(", "));
    text += &match result {
        Type::Void => format!("call void %out({arguments})"),
        _ => format!("%r = call {result} %out({arguments})\nstore {result} %r, ptr %out, align 8"),
    };
    let text = format!("define void @{CALLER}(ptr %out, ptr %a, ptr %b, i8 %n) {{\n{text}\nret void\n}}");
    let mut caller = lanelaw_spec::text::read(&text, Some(pointer_bits)).ok()?.functions.pop()?;
    for instruction in &mut caller.body.as_mut()?.as_mut().ok()?.blocks[0].instructions {
        if let Kind::Call { callee: address, signature, .. } = &mut instruction.kind {
            let symbol = lanelaw_spec::ir::Constant::Symbol(callee.name.clone(), 0);
            *address = lanelaw_spec::ir::Operand::Constant(Type::Scalar(Element::Pointer(pointer_bits)), symbol);
            **signature = callee.signature.clone();
        }
    }
    Some(caller)
}

/// The function, its caller, and what they call, with the module's declarations and variables.
fn isolated(module: &Module, function: &Function, pointer_bits: u32) -> Option<Module> {
    let mut functions = vec![caller(function, pointer_bits)?];
    let mut next = 0;
    while let Some(calls) = functions.get(next).map(Function::calls) {
        for callee in calls.iter().filter_map(|call| module.function(&call.callee)) {
            if functions.iter().all(|known| known.name != callee.name) {
                functions.push(callee.clone());
            }
        }
        next += 1;
    }
    let declared = module
        .functions
        .iter()
        .filter(|other| other.body.is_none() && functions.iter().all(|it| it.name != other.name));
    let declared = Vec::from_iter(declared.cloned());
    Some(Module { functions: [functions, declared].concat(), globals: module.globals.clone(), ..Module::default() })
}

struct Lowerer {
    target: &'static Target,
    compiler: Compiler,
    search: Search,
    finisher: Finisher<'static>,
}

impl Lowerer {
    fn new(name: &str) -> Lowerer {
        let (target, widths) = (lanelaw_model::target(name).unwrap(), Vec::from_iter(1..=64));
        let rules = rule::builtin(target).into_iter().flat_map(|file| file.instantiate(target, &widths).unwrap());
        Lowerer {
            target,
            compiler: Compiler::new(target),
            search: Search::new(target, rules),
            finisher: Finisher::new(target),
        }
    }

    fn lower(&self, module: &Module, is_fast: bool) -> Option<Program> {
        let symbols = Symbols::new(module);
        let lower = |function| match is_fast {
            true => self.compiler.lower(&symbols, function, self.target.abi).ok(),
            false => self.finisher.best(self.search.lower(&symbols, function, Options::new(self.target)).ok()?).ok(),
        };
        let functions = module.functions.iter().filter(|function| function.body.is_some()).map(lower);
        let data = module.globals.iter().filter_map(|global| lanelaw_search::define(global).ok()?).collect();
        Some(Program { functions: functions.collect::<Option<_>>()?, data, marks: Vec::new() })
    }

    fn compare(&self, module: &Module, is_fast: bool) -> Result<Outcome, String> {
        let Some(program) = self.lower(module, is_fast) else { return Ok(Outcome::NotLowered) };
        if module.functions.iter().any(shows_addresses) {
            return Ok(Outcome::ShowsAddresses);
        }
        let trials = (0..TRIALS).map(|seed| lanelaw_spec::term::scope(|| self.trial(module, &program, seed)));
        Ok(trials.collect::<Result<Vec<Outcome>, String>>()?.into_iter().min().expect("there are trials"))
    }

    fn trial(&self, module: &Module, program: &Program, seed: u64) -> Result<Outcome, String> {
        let (vscale, n) =
            (self.target.vscales[seed as usize % self.target.vscales.len().min(2)], [255, 15, 3][seed as usize % 3]);
        let buffers = [0, 1, 2].map(|buffer| {
            let parts =
                (0..8 * STRETCH / BUFFER_BYTES).map(|part| Inputs::new(seed * 8 + part as u64).buffers[buffer].clone());
            Vec::from_iter(parts.flatten().map(|byte| if seed == 0 { byte | 1 } else { byte }))
        });
        let mut interpreter = Interpreter::new(module, interpret::Options { vscale, steps: 200_000 });
        let pointers =
            buffers.each_ref().map(|bytes| interpreter.buffer(bytes.iter().copied().map(Byte::exactly)).unwrap());
        let arguments = pointers.into_iter().chain([Lane::exactly(n.into())]).map(|lane| vec![lane]).collect();
        if interpreter.call(&module.functions[0], arguments).is_err() || interpreter.unsettled().is_some() {
            return Ok(Outcome::NeverDefined);
        }

        let mut machine = Machine::with_vscale(self.target, program, vscale);
        let addresses = buffers.each_ref().map(|bytes| machine.allocate(bytes, BUFFER_BYTES as u64));
        let plan = self.target.abi.plan(&module.functions[0].signature).unwrap();
        for (passing, word) in plan.arguments.iter().zip(addresses.into_iter().chain([n])) {
            let Location::Pieces(pieces) = &passing.location else { unreachable!("a word is passed by value") };
            let Place::Register(name) = &pieces[0].place else { unreachable!("four words fit") };
            machine.set_word(name, word).unwrap();
        }
        match machine.call(CALLER, &[]) {
            Err(Fault::Undefined(_) | Fault::StepLimit(_)) => return Ok(Outcome::NeverDefined),
            ran => ran.map_err(|fault| format!("seed {seed}: {fault}"))?,
        }
        for (buffer, (pointer, address)) in pointers.into_iter().zip(addresses).enumerate() {
            let (expected, found) = (interpreter.contents(pointer), machine.read(address, 8 * STRETCH).unwrap());
            if let Some(at) = first_mismatch(expected, &found) {
                return Err(format!(
                    "seed {seed}: byte {at} of buffer {buffer} is {:#04x}, not {:#04x}",
                    found[at], expected[at].bits
                ));
            }
        }
        Ok(Outcome::Agrees)
    }
}

fn files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|extension| extension == "ll").then(|| path.into())),
    }
}

#[test]
fn lowered_functions_agree_with_the_semantics() {
    let own =
        || ["examples/problems", "tests/cases"].map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).into();
    let folders: Vec<PathBuf> = std::env::var_os("LANELAW_CORPUS").map_or_else(own, |folder| vec![folder.into()]);
    let lowerers = Vec::from_iter(lanelaw_model::target_names().map(Lowerer::new));
    let work = Vec::from_iter(
        folders
            .iter()
            .flat_map(|folder| files(folder))
            .flat_map(|path| (0..lowerers.len()).map(move |it| (path.clone(), it))),
    );
    let check = |(path, turn): &(PathBuf, usize)| {
        let (lowerer, mut outcomes) = (&lowerers[*turn], Vec::new());
        let (text, bits) = (std::fs::read(path).unwrap(), lowerer.target.pointer_bits);
        let module = lanelaw_spec::text::read(&String::from_utf8_lossy(&text), Some(bits)).unwrap_or_default();
        for (number, function) in module.functions.iter().filter(|function| function.body.is_some()).enumerate() {
            let module = isolated(&module, function, bits);
            let has_turn = (number + text.len()) % lowerers.len() == *turn;
            for (mode, is_fast) in [("fast", true), ("optimal", false)].into_iter().filter(|mode| mode.1 || has_turn) {
                let outcome =
                    module.as_ref().map_or(Ok(Outcome::NotLowered), |module| lowerer.compare(module, is_fast));
                outcomes.push((
                    mode,
                    outcome.unwrap_or_else(|cause| {
                        println!("{} @{} on {}, {mode}: {cause}", path.display(), function.name, lowerer.target.name);
                        Outcome::Differs
                    }),
                ));
            }
        }
        outcomes
    };
    let mut counts = BTreeMap::new();
    work.par_iter()
        .flat_map(check)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|key| *counts.entry(key).or_insert(0) += 1);
    println!("{counts:?}");
    assert!(
        counts.keys().all(|key| key.1 != Outcome::Differs) && counts[&("fast", Outcome::Agrees)] > 50,
        "{counts:?}"
    );
}
