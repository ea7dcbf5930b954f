//! The `lanelaw` command: one variant here, and one file, for each thing that it does.

mod abi;
mod agreement;
mod check;
mod compilation;
mod conform;
mod derive;
mod explain;
mod failure;
mod input;
mod legalize;
mod lower;
mod output;
mod prove;
mod rules;
mod run;
mod setting;
mod shard;
mod verify;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(name = "lanelaw", version, about)]
enum Command {
    /// Lower LLVM IR to assembly
    Lower(lower::Arguments),
    /// Rewrite LLVM IR with the layouts and the ABI made explicit, for llc
    Legalize(legalize::Arguments),
    /// Show the layout chosen for each value, and the runners-up
    Explain(explain::Arguments),
    /// Run a function on the executable semantics
    Run(run::Arguments),
    /// Show where each argument and the result go, and by which clause
    Abi(abi::Arguments),
    /// Find calls whose two sides disagree, or that llc would pass against the ABI
    Check(check::Arguments),
    /// Prove the built-in rules, or those of the given files
    Prove(prove::Arguments),
    /// Prove that assembly does what its IR does, and keeps its call signatures
    Verify(verify::Arguments),
    /// Test a compiler against the semantics and the ABI
    Conform(conform::Arguments),
    /// Rebuild the fast path's tables from the rules, or check that they are current
    Derive(derive::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Lower(arguments) => lower::lower(&arguments),
        Command::Legalize(arguments) => legalize::run(&arguments),
        Command::Explain(arguments) => explain::explain(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Abi(arguments) => abi::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Prove(arguments) => prove::run(&arguments),
        Command::Verify(arguments) => verify::run(&arguments),
        Command::Conform(arguments) => conform::run(&arguments),
        Command::Derive(arguments) => derive::derive(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            output::note(&failure);
            failure.exit_code()
        }
    }
}
