//! `lanelaw run`: executes a function on the semantics.

use std::path::PathBuf;

use crate::failure::{Failure, Status};
use crate::input::Input;

#[derive(clap::Args)]
pub struct Arguments {
    /// LLVM IR text, or - for standard input
    file: PathBuf,
    /// The function to run
    #[arg(long, value_name = "NAME")]
    function: String,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let input = Input::read(&arguments.file)?;
    let module = input.module(None)?;
    if let Some(Err(refusal)) = &input.function(&module, &arguments.function)?.body {
        return Err(input.failure(refusal));
    }
    Err(Failure::new(Status::Unsupported, "the function is valid, and running it is not supported"))
}
