//! `lanelaw completions` and `lanelaw man`, which are made from the same definitions that parse the arguments.

use crate::failure::{Failure, Status};
use crate::output;

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct Man {
    /// The page of this command alone
    command: Option<String>,
}

impl Completions {
    pub fn run(&self, mut command: clap::Command) -> Result<(), Failure> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "lanelaw", &mut script);
        output::print(&script)
    }
}

impl Man {
    pub fn run(&self, mut all: clap::Command) -> Result<(), Failure> {
        all.build();
        let unknown =
            |name| Failure::new(Status::Invalid, format!("there is no command `{name}`; `lanelaw --help` lists them"));
        let command =
            self.command.as_ref().map_or(Ok(&all), |name| all.find_subcommand(name).ok_or_else(|| unknown(name)))?;
        let mut page = Vec::new();
        clap_mangen::Man::new(command.clone()).render(&mut page).expect("memory takes any bytes");
        output::print(&page)
    }
}
