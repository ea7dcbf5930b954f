//! `lanelaw lower`: LLVM IR in, GNU assembly out.

use std::collections::HashSet;
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use lanelaw_codegen::AssemblyFile;
use lanelaw_model::program::{self, Mark};
use lanelaw_spec::ir::{Linkage, Module, Visibility};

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

pub fn assembly(compilation: &Compilation) -> Result<String, Failure> {
    let data = data(compilation)?;
    let (module, functions) = (&compilation.module, compilation.checked_functions()?);
    let mut targets = Vec::from_iter(functions.iter().map(|&(_, (target, _))| target));
    if targets.is_empty() {
        targets.push(compilation.default_target()?);
    }
    let names = functions.iter().map(|(function, _)| &*function.name).chain(data.iter().map(|data| &*data.name));
    let mut file = AssemblyFile::new(&targets, names);
    compilation.lower(functions, |target, function| file.add(target, &function))?;

    let authority = compilation.authority.name();
    let targets = file.targets().iter().map(|target| target.title()).collect::<Vec<_>>().join(" and ");
    let header = format!("/* lanelaw {}, --target {targets} --abi {authority} */\n", env!("CARGO_PKG_VERSION"));
    let marks = marks(module, &file, &data);
    Ok(file.finish(&header, &marks, &data))
}

/// The visibility of what is defined here, and the declarations that may stay undefined.
fn marks(module: &Module, file: &AssemblyFile, data: &[program::Data]) -> Vec<(String, Mark)> {
    let variables: HashSet<&String> = data.iter().map(|data| &data.name).collect();
    let is_defined = |name: &String| file.has_function(name) || variables.contains(name);
    let functions = module.functions.iter().map(|f| (&f.name, f.linkage, f.visibility, f.body.is_none()));
    let globals = module.globals.iter().map(|g| (&g.name, g.linkage, g.visibility, g.initializer.is_none()));
    let mark = |(name, linkage, visibility, is_declaration): (&String, _, _, bool)| {
        let mark = match visibility {
            _ if is_declaration && linkage == Linkage::Weak => Mark::Optional,
            Visibility::Hidden if is_defined(name) => Mark::Hidden,
            Visibility::Protected if is_defined(name) => Mark::Protected,
            _ => return None,
        };
        Some((name.clone(), mark))
    };
    functions.chain(globals).filter_map(mark).collect()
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
