//! The `lanelaw` command: one variant here, and one file, for each thing that it does.

mod failure;
mod input;
mod output;
mod prove;
mod rules;
mod run;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "lanelaw", version, about)]
enum Command {
    /// Run a function on the executable semantics
    Run(run::Arguments),
    /// Prove the built-in rules, or those of the given files
    Prove(prove::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(arguments) => run::run(&arguments),
        Command::Prove(arguments) => prove::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            output::note(&failure);
            failure.exit_code()
        }
    }
}
