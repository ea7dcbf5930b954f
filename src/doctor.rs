//! `lanelaw doctor`: which outside tools were found, what each is for, and how to get the others.

use lanelaw_conform::{Error, find, llvm_tool, package};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::output::{self, Format};

/// Of the JSON report.
const VERSION: u32 = 1;

type Finder = fn(&str) -> Result<std::path::PathBuf, Error>;

const ON_PATH: Finder = |name| find(&[name]);

const TOOLS: [(&str, Finder, &str); 8] = [
    ("clang", llvm_tool, "assembles the output of lower, and the tests of conform"),
    ("ld.lld", llvm_tool, "links the tests of conform"),
    ("llc", llvm_tool, "compiles the output of legalize, which needs LLVM 22"),
    ("timeout", ON_PATH, "bounds the runs of conform"),
    ("qemu-hexagon", ON_PATH, "runs code for hexagon-v66"),
    ("qemu-riscv64", ON_PATH, "runs code for rvv, and must be QEMU 8.2 or later"),
    ("qemu-x86_64", ON_PATH, "runs x86 code where the host lacks AVX2"),
    ("bochs", ON_PATH, "runs code for x86-avx512 where the host lacks it"),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let tools =
        TOOLS.map(|(name, finder, purpose)| (name, finder(name).ok().map(|path| path.display().to_string()), purpose));
    if arguments.format == Format::Json {
        let report = |(name, path, purpose): (&str, _, &str)| json!({ "name": name, "path": path, "purpose": purpose, "packages": package(name) });
        return output::print_json(&json!({ "version": VERSION, "tools": Value::from_iter(tools.map(report)) }));
    }
    let rows = tools.map(|(name, path, purpose)| match path {
        Some(path) => format!("found    {name:14}{purpose}\n{:23}{path}\n", ""),
        None => format!("missing  {name:14}{purpose}\n{:23}on Debian and Ubuntu: apt install {}\n", "", package(name)),
    });
    output::print(&(rows.concat() + "Only conform runs these; the other commands need none.\n"))
}
