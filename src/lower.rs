//! `lanelaw lower`: LLVM IR in, GNU assembly out.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use lanelaw_codegen::{AssemblyFile, Marks};
use lanelaw_model::program;
use lanelaw_spec::ir::{Function, Linkage, SECTION};

use crate::compilation::{self, Compilation};
use crate::failure::Failure;
use crate::{output, verify};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    compilation: compilation::Arguments,
    /// Where the assembly goes [default: standard output]
    #[arg(short, long, value_name = "OUT.s")]
    output: Option<PathBuf>,
    /// Write nothing unless the assembly is proved, as by `lanelaw verify`
    #[arg(long)]
    verify: bool,
}

pub fn lower(arguments: &Arguments) -> Result<(), Failure> {
    let compilation = arguments.compilation.read()?;
    let text = assembly(&compilation)?;
    if arguments.verify {
        verify::insist(&compilation, &text)?;
    }
    output::write(arguments.output.as_deref(), text.as_bytes())?;
    // The process is about to end, and freeing a large module piece by piece takes a while.
    ManuallyDrop::new(compilation).conclusion()
}

pub fn assembly<'c>(compilation: &'c Compilation) -> Result<String, Failure> {
    let data = data(compilation)?;
    let (module, functions) = (&compilation.module, compilation.checked_functions()?);
    let mut targets = Vec::from_iter(functions.iter().map(|&(_, (target, _))| target));
    if targets.is_empty() {
        targets.push(compilation.default_target()?);
    }
    let names = functions.iter().map(|(function, _)| &*function.name).chain(data.iter().map(|data| &*data.name));
    let (mut file, marks) = (AssemblyFile::new(&targets, names), Marks::new(module));
    let mut marked = BTreeSet::from_iter(marks.in_data(&data));
    let section = |function: &'c Function| Some((&*function.name, function.attribute(SECTION)?));
    let sections = BTreeMap::from_iter(module.functions.iter().filter_map(section));
    compilation.lower(functions, |target, function| {
        marked.extend(marks.in_function(&function));
        match sections.get(&*function.name) {
            Some(section) => file.add_in(section, target, &function),
            None => file.add(target, &function),
        }
    })?;

    let authority = compilation.authority.name();
    let targets = file.targets().iter().map(|target| target.title()).collect::<Vec<_>>().join(" and ");
    let header = format!("/* lanelaw {}, --target {targets} --abi {authority} */\n", env!("CARGO_PKG_VERSION"));
    Ok(file.finish(&header, &marks.list(marked), &data))
}

/// The module's variables. One function alone takes just those that nothing outside could define for it.
fn data(compilation: &Compilation) -> Result<Vec<program::Data>, Failure> {
    let (module, whole, mut data) = (&compilation.module, compilation.is_whole_module(), Vec::new());
    module.left_out.iter().filter(|_| whole).try_for_each(|missing| compilation.leave_out("a definition", missing))?;
    for global in module.globals.iter().filter(|global| whole || global.linkage == Linkage::Internal) {
        match lanelaw_codegen::define(global) {
            Ok(defined) => data.extend(defined),
            Err(refusal) => compilation.leave_out(&format!("@{}", global.name), &refusal)?,
        }
    }
    Ok(data)
}
