//! `lanelaw check`: finds the calls whose two sides llc would make disagree, or that it would pass against the ABI.

mod findings;
mod report;

use std::path::PathBuf;

use lanelaw_spec::diagnostic::{Diagnostic, Position};
use lanelaw_spec::text;

use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output;
use crate::setting::Processor;
use findings::{Kind, Unit};

#[derive(clap::Args)]
pub struct Arguments {
    /// Modules of LLVM IR text that are linked together, or - for standard input
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    processor: Processor,
    /// Check this function and its calls alone
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let read = |path: &PathBuf| {
        let input = Input::read(path)?;
        let module = arguments.processor.read(&input)?;
        let aliases = if module.left_out.is_empty() { Ok(Vec::new()) } else { text::aliases(&input.text) };
        Ok(Unit { aliases: aliases.map_err(|diagnostic| input.failure(&diagnostic))?, module, input })
    };
    let units = arguments.files.iter().map(read).collect::<Result<Vec<Unit>, Failure>>()?;
    let only = arguments.function.as_deref().map(|name| name.strip_prefix('@').unwrap_or(name));
    if let Some(name) = only.filter(|name| units.iter().all(|unit| unit.module.function(name).is_none())) {
        return Err(units[0]
            .input
            .failure(&Diagnostic::invalid(Position::default(), format!("there is no function `{name}`"))));
    }
    let findings = findings::find(&units, &arguments.processor, only)?;
    match arguments.format {
        Format::Text => output::print(&report::text(&findings))?,
        Format::Json => output::print_json(&report::json(&findings))?,
        Format::Sarif => output::print_json(&report::sarif(&findings))?,
    }
    match findings.iter().filter(|finding| finding.kind != Kind::Undecided).count() {
        0 if findings.is_empty() => Ok(()),
        0 => {
            Err(Failure::new(Status::Unsupported, "nothing was found wrong, but some signatures could not be checked"))
        }
        count => Err(Failure::new(Status::Finding, format!("findings: {count}"))),
    }
}
