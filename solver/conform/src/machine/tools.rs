//! Finds the outside tools, and says how each is told of a target.

use std::path::PathBuf;

use super::{Error, Processor};

/// The LLVM release that is preferred where several are installed.
const LLVM_VERSION: u32 = 22;
pub(crate) const CLANG_FLAGS: [&str; 5] =
    ["-O1", "-ffreestanding", "-fno-stack-protector", "-Wno-unused-command-line-argument", "-c"];

/// What Debian calls the packages that have a tool.
pub fn package(tool: &str) -> &str {
    match tool {
        "ld.lld" => "lld",
        "llc" | "opt" => "llvm",
        "timeout" => "coreutils",
        "bochs" => "bochs bochs-term bochsbios vgabios",
        _ if tool.starts_with("qemu") => "qemu-user",
        _ => tool,
    }
}

/// The path of a tool of LLVM, such as `llc`.
pub fn llvm_tool(name: &str) -> Result<PathBuf, Error> {
    find(&[&format!("{name}-{LLVM_VERSION}"), name])
}

/// The first of these programs that is on `PATH`. The last is its usual name.
pub fn find(names: &[&str]) -> Result<PathBuf, Error> {
    let folders: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let mut candidates = names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    candidates.find(|path| path.is_file()).ok_or_else(|| Error::Missing(names[names.len() - 1].into()))
}

/// A target's name, the flags of clang and of llc, and what runs its code at some VLEN.
type Recipe = (&'static str, &'static [&'static str], &'static [&'static str], fn(u32) -> Processor);

const X86: [&str; 2] = ["--target=x86_64-linux-gnu", "-mtriple=x86_64-linux-gnu"];

const RECIPES: [Recipe; 6] = [
    ("x86-sse2", &[X86[0], "-march=x86-64"], &[X86[1], "-mcpu=x86-64"], |_| Processor::x86()),
    ("x86-sse4", &[X86[0], "-march=x86-64-v2"], &[X86[1], "-mcpu=x86-64-v2"], |_| Processor::x86()),
    ("x86-avx2", &[X86[0], "-march=x86-64-v3"], &[X86[1], "-mcpu=x86-64-v3"], |_| Processor::x86()),
    ("x86-avx512", &[X86[0], "-march=x86-64-v4"], &[X86[1], "-mcpu=x86-64-v4"], |_| Processor::avx512()),
    (
        "hexagon-v66",
        &["--target=hexagon-unknown-linux-musl", "-mv66", "-mhvx", "-mhvx-length=128b", "-G0"],
        &["-mtriple=hexagon", "-mcpu=hexagonv66", "-mattr=+hvxv66,+hvx-length128b", "-hexagon-small-data-threshold=0"],
        |_| Processor::hexagon(),
    ),
    (
        "rvv",
        &["--target=riscv64-linux-gnu", "-march=rv64gcv", "-mabi=lp64d", "-mno-relax"],
        &["-mtriple=riscv64-linux-gnu", "-mattr=+m,+a,+f,+d,+c,+v", "-target-abi=lp64d"],
        Processor::rvv_with_half,
    ),
];

fn recipe(target: &str) -> Recipe {
    RECIPES.into_iter().find(|recipe| recipe.0 == target).expect("every target has a recipe")
}

/// What tells clang to compile for a target.
pub fn target_flags(target: &str) -> &'static [&'static str] {
    recipe(target).1
}

/// What tells llc to compile for a target.
pub fn llc_flags(target: &str) -> &'static [&'static str] {
    recipe(target).2
}

impl Processor {
    /// What runs the code of a target. `vlen` is for RVV.
    pub fn of(target: &str, vlen: u32) -> Processor {
        recipe(target).3(vlen)
    }
}
