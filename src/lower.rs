//! `lanelaw lower`: LLVM IR in, GNU assembly out.

use std::path::PathBuf;

use lanelaw_model::program::{self, Program};
use lanelaw_model::target::Target;
use lanelaw_spec::abi::Authority;
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::Linkage;

use crate::compilation::{self, Compilation};
use crate::failure::{Failure, Status};
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    compilation: compilation::Arguments,
    #[arg(long, value_enum, default_value_t = Mode::Optimal)]
    mode: Mode,
    /// Where the assembly goes [default: standard output]
    #[arg(short, long, value_name = "OUT.s")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Mode {
    /// Search the whole function's e-graph for the cheapest code
    Optimal,
    #[value(hide = true)]
    Fast,
}

pub fn lower(arguments: &Arguments) -> Result<(), Failure> {
    if arguments.mode == Mode::Fast {
        return Err(Failure::new(Status::Unsupported, "--mode fast is not supported; use --mode optimal"));
    }
    let compilation = arguments.compilation.read()?;
    let data = data(&compilation).map_err(|diagnostic| compilation.input.failure(&diagnostic))?;
    let functions = compilation.each(|unit| {
        let selected = unit.search.lower(unit.symbols, unit.function, unit.options)?;
        let finished = lanelaw_codegen::finish(&selected, unit.target);
        Ok((unit.target, finished.map_err(|error| Diagnostic::unsupported(unit.function.position, error.to_string()))?))
    })?;

    let mut programs: Vec<(&Target, Program)> = Vec::new();
    for (target, function) in functions {
        match programs.iter_mut().find(|(other, _)| other.name == target.name) {
            Some((_, program)) => program.functions.push(function),
            None => programs.push((target, Program { functions: vec![function], data: Vec::new() })),
        }
    }
    match programs.first_mut() {
        Some((_, program)) => program.data = data,
        None => programs.push((compilation.default_target()?, Program { functions: Vec::new(), data })),
    }
    let authority = if compilation.authority == Authority::Llvm { "llvm" } else { "platform" };
    let print = |(target, program): &(&Target, Program)| {
        let header =
            format!("/* lanelaw {}, --target {} --abi {authority} */\n", env!("CARGO_PKG_VERSION"), target.name);
        header + &lanelaw_codegen::print(program, target)
    };
    output::write(arguments.output.as_deref(), &programs.iter().map(print).collect::<String>())
}

/// The module's variables. One function alone takes just those that nothing outside could define for it.
fn data(compilation: &Compilation) -> Result<Vec<program::Data>, Diagnostic> {
    let (module, whole) = (&compilation.module, compilation.is_whole_module());
    if let Some(missing) = module.left_out.first().filter(|_| whole) {
        return Err(missing.clone());
    }
    let wanted = module.globals.iter().filter(|global| whole || global.linkage == Linkage::Internal);
    wanted.filter_map(|global| lanelaw_search::define(global).transpose()).collect()
}
