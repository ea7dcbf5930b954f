//! `lanelaw derive`: rebuilds the fast path's tables from the rules, or checks that they are current.

use std::io::Write;
use std::path::PathBuf;

use crate::failure::{Failure, Status};
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write nothing, and exit with 1 unless the tables in this binary are those that its rules give
    #[arg(long, conflicts_with = "output")]
    check: bool,
    /// Where the tables go; the next build takes them from the default, in lanelaw's source tree
    #[arg(short, long, value_name = "FILE", default_value = "solver/codegen/tables.br")]
    output: PathBuf,
}

pub fn derive(arguments: &Arguments) -> Result<(), Failure> {
    let tables = lanelaw_search::derive();
    let is_current = tables == lanelaw_codegen::select::BUILT_IN;
    if !arguments.check {
        // Brotli's quality 9 and its largest window, in which the variants of a target see each other.
        let mut packer = brotli::CompressorWriter::new(Vec::new(), 1 << 16, 9, 24);
        packer.write_all(&tables).expect("memory takes any bytes");
        output::write(Some(&arguments.output), &packer.into_inner())?;
        let advice = if is_current { "they are those of this binary" } else { "build again to use them" };
        return output::print(&format!("wrote {}; {advice}\n", arguments.output.display()));
    }
    if !is_current {
        return Err(Failure::new(
            Status::Finding,
            "the fast path's tables are stale; run `lanelaw derive` and build again",
        ));
    }
    output::print("the fast path's tables are current\n")
}
