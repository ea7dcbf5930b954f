//! The `lanelaw` command: one variant here, and one file, for each thing that it does.

mod abi;
mod calls;
mod check;
mod compilation;
mod conform;
mod derive;
mod doctor;
mod explain;
mod failure;
mod in_order;
mod input;
mod legalize;
mod lower;
mod output;
mod prove;
mod rules;
mod run;
mod setting;
mod shard;
mod shell;
mod targets;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// mimalloc's `mi_option_arena_purge_mult`, which its bindings do not name.
const ARENA_PURGE_DELAY: libmimalloc_sys::mi_option_t = 24;

fn example(arguments: &str) -> String {
    format!("Example:\n  lanelaw {arguments}")
}

#[derive(Parser)]
#[command(name = "lanelaw", version, about, after_help = example("lower kernel.ll --target x86-avx2 -o kernel.s"))]
enum Command {
    /// Lower LLVM IR to assembly
    #[command(after_help = example("lower kernel.ll --target x86-avx2 -o kernel.s"))]
    Lower(lower::Arguments),
    /// Rewrite LLVM IR with the layouts and the ABI made explicit, for llc
    #[command(after_help = example("legalize kernel.ll --target x86-sse4 -o legal.ll"))]
    Legalize(legalize::Arguments),
    /// Show the layout chosen for each value, and the runners-up
    #[command(after_help = example("explain kernel.ll --target rvv --format html > kernel.html"))]
    Explain(explain::Arguments),
    /// Run a function on the executable semantics
    #[command(after_help = format!("{}\n\n{}", run::ARGUMENTS, example("run kernel.ll --function kernel zeros:4096 zeros:4096 zeros:4096 1")))]
    Run(run::Arguments),
    /// Show where each argument and the result go, and by which clause
    #[command(after_help = example("abi 'float (ptr, <8 x half>)' --target x86-avx2"))]
    Abi(abi::Arguments),
    /// Find calls whose two sides disagree, or that llc would pass against the ABI
    #[command(after_help = example("check kernel.ll --format sarif"))]
    Check(check::Arguments),
    /// Prove the built-in rules, or those of the given files
    #[command(after_help = example("prove --target x86-sse2 --rule ugt-by-bias"))]
    Prove(prove::Arguments),
    /// Prove that assembly does what its IR does, and keeps its call signatures
    #[command(after_help = example("verify kernel.ll --target hexagon-v66"))]
    Verify(verify::Arguments),
    /// Test a compiler against the semantics and the ABI
    #[command(after_help = example("conform --target x86-sse2 --only lanewise/add/ --compiler 'llc -mtriple=x86_64 {in} -o {out}'"))]
    Conform(conform::Arguments),
    /// Rebuild the fast path's tables from the rules, or check that they are current
    #[command(after_help = example("derive --check"))]
    Derive(derive::Arguments),
    /// List the targets, their features and their calling conventions
    #[command(after_help = example("targets --format json"))]
    Targets(targets::Arguments),
    /// Say which outside tools were found, and how to get the others
    #[command(after_help = example("doctor"))]
    Doctor(doctor::Arguments),
    /// Write the script that completes commands and flags in a shell
    #[command(after_help = example("completions bash > lanelaw.bash"))]
    Completions(shell::Completions),
    /// Write the manual page
    #[command(after_help = example("man lower > lanelaw-lower.1"))]
    Man(shell::Man),
}

fn main() -> ExitCode {
    // A long function's large lists go back to the system as they are freed, or those of several stages would add up.
    // SAFETY: it sets a number, and no other thread has started.
    unsafe { libmimalloc_sys::mi_option_set(ARENA_PURGE_DELAY, 0) };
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
        Command::Targets(arguments) => targets::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Completions(arguments) => arguments.run(Command::command()),
        Command::Man(arguments) => arguments.run(Command::command()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            output::fail(&failure);
            failure.exit_code()
        }
    }
}
