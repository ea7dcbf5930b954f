//! Builds freestanding programs for each target with clang and lld, and runs them on the host or in an emulator.

mod bochs;
mod process;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub(crate) use process::bounded;
pub use process::{Ending, Limits};

/// C that starts a program at `int serve(void)`, and gives it `system_call` and the C library's block copies.
pub const START: &str = include_str!("start.c");

/// The LLVM release that is preferred where several are installed.
const LLVM_VERSION: u32 = 22;
pub(crate) const CLANG_FLAGS: [&str; 5] =
    ["-O1", "-ffreestanding", "-fno-stack-protector", "-Wno-unused-command-line-argument", "-c"];

#[derive(thiserror::Error)]
pub enum Error {
    #[error("`{0}` is not on PATH; on Debian and Ubuntu, install {package}", package = package(.0))]
    Missing(String),
    /// What a tool said of its input.
    #[error("{0}")]
    Refused(String),
    #[error("the program {0}")]
    Ended(Ending),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// As the message, which is what a failed test shows.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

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

/// What runs a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Processor {
    Host,
    /// A Skylake server, which QEMU cannot be.
    Bochs,
    Qemu {
        program: &'static str,
        cpu: Option<String>,
    },
    /// A shell command, to which the program's path is added.
    Command(String),
}

impl Processor {
    /// What runs the code of a target. `vlen` is for RVV.
    pub fn of(target: &str, vlen: u32) -> Processor {
        match target {
            "x86-avx512" => Processor::avx512(),
            "hexagon-v66" => Processor::hexagon(),
            "rvv" => Processor::rvv_with_half(vlen),
            _ => Processor::x86(),
        }
    }

    /// The host, unless it lacks a feature of x86-64-v3.
    pub fn x86() -> Processor {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            return Processor::Host;
        }
        Processor::emulated_x86("max")
    }

    /// The host, unless it lacks a feature of x86-64-v4 or `LANELAW_BOCHS` is set.
    pub fn avx512() -> Processor {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            let is_forced = std::env::var_os("LANELAW_BOCHS").is_some_and(|value| !value.is_empty() && value != "0");
            if has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl") && !is_forced {
                return Processor::Host;
            }
        }
        Processor::Bochs
    }

    /// One of QEMU's models, which refuses what that processor lacks.
    pub fn emulated_x86(cpu: &str) -> Processor {
        Processor::Qemu { program: "qemu-x86_64", cpu: Some(cpu.into()) }
    }

    pub fn hexagon() -> Processor {
        Processor::Qemu { program: "qemu-hexagon", cpu: None }
    }

    /// With vectors of `vlen` bits, from 128 to 1024. Agnostic lanes become ones, so that relying on one shows.
    pub fn rvv(vlen: u32) -> Processor {
        let cpu = format!("rv64,v=true,vext_spec=v1.0,vlen={vlen},rvv_ta_all_1s=true,rvv_ma_all_1s=true");
        Processor::Qemu { program: "qemu-riscv64", cpu: Some(cpu) }
    }

    /// The same, with Zvfh.
    pub fn rvv_with_half(vlen: u32) -> Processor {
        let Processor::Qemu { program, cpu } = Processor::rvv(vlen) else { unreachable!("QEMU runs RISC-V") };
        Processor::Qemu { program, cpu: cpu.map(|cpu| cpu + ",zfhmin=true,zvfhmin=true,zvfh=true") }
    }

    /// Assembly that does here what `code` does on a real processor.
    pub fn adapt(&self, code: &str) -> String {
        if *self == Processor::Bochs { bochs::with_ties_to_even(code) } else { code.into() }
    }

    /// The words that run a program whose path follows them. Bochs has none: it runs a whole machine.
    pub(crate) fn prefix(&self) -> String {
        match self {
            Processor::Host | Processor::Bochs => String::new(),
            Processor::Qemu { program, cpu } => {
                cpu.iter().fold(program.to_string(), |words, cpu| format!("{words} -cpu {cpu}"))
            }
            Processor::Command(command) => command.clone(),
        }
    }

    /// What the program writes to its standard output, given `input` as a file on its standard input.
    pub fn run(&self, program: &Program, input: &[u8]) -> Result<Vec<u8>, Error> {
        self.run_within(program, input, Limits::GENEROUS)
    }

    pub(crate) fn run_within(&self, program: &Program, input: &[u8], limits: Limits) -> Result<Vec<u8>, Error> {
        match self {
            Processor::Bochs => return bochs::run(program, input, limits),
            Processor::Qemu { program, .. } => _ = find(&[program])?,
            Processor::Host | Processor::Command(_) => {}
        }
        bounded(&format!("exec {} {}", self.prefix(), quoted(&program.path)), input, limits)?.map_err(Error::Ended)
    }
}

/// A static executable that starts at `_start` and has no C library. It is deleted when dropped.
pub struct Program {
    _folder: TempDir,
    path: PathBuf,
}

impl Program {
    /// Compiles and links `sources` for a target as `--target` names it. Each is a file name, whose extension says
    /// whether it is C or assembly, and that file's text.
    pub fn build(target: &str, sources: &[(&str, &str)], linker_flags: &[&str]) -> Result<Program, Error> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("program");
        let mut link = format!("{} -static -o {}", quoted(llvm_tool("ld.lld")?), quoted(&path));
        for (name, text) in sources {
            link += &format!(" {}", quoted(object(target, &folder.path().join(name), text)?));
        }
        tool(&linker_flags.iter().fold(link, |link, flag| format!("{link} {}", quoted(flag))))?;
        Ok(Program { _folder: folder, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Writes a source file, and compiles it to an object beside it.
pub(crate) fn object(target: &str, source: &Path, text: &str) -> Result<PathBuf, Error> {
    let (object, flags) =
        (PathBuf::from(format!("{}.o", source.display())), [target_flags(target), &CLANG_FLAGS].concat().join(" "));
    fs::write(source, text)?;
    tool(&format!("{} {flags} {} -o {}", quoted(llvm_tool("clang")?), quoted(source), quoted(&object))).map(|()| object)
}

fn tool(command: &str) -> Result<(), Error> {
    bounded(&format!("exec {command}"), &[], Limits::GENEROUS)?
        .map(drop)
        .map_err(|ending| Error::Refused(ending.said()))
}

/// As one word of the shell.
pub(crate) fn quoted(word: impl AsRef<Path>) -> String {
    shlex::try_quote(&word.as_ref().to_string_lossy()).expect("no path has a zero byte").into()
}

/// What tells clang to compile for a target.
pub fn target_flags(target: &str) -> &'static [&'static str] {
    match target {
        "x86-sse2" => &["--target=x86_64-linux-gnu", "-march=x86-64"],
        "x86-sse4" => &["--target=x86_64-linux-gnu", "-march=x86-64-v2"],
        "x86-avx2" => &["--target=x86_64-linux-gnu", "-march=x86-64-v3"],
        "x86-avx512" => &["--target=x86_64-linux-gnu", "-march=x86-64-v4"],
        "hexagon-v66" => &["--target=hexagon-unknown-linux-musl", "-mv66", "-mhvx", "-mhvx-length=128b", "-G0"],
        "rvv" => &["--target=riscv64-linux-gnu", "-march=rv64gcv", "-mabi=lp64d", "-mno-relax"],
        _ => panic!("there is no way to build for {target}"),
    }
}

/// What tells llc to compile for a target.
pub fn llc_flags(target: &str) -> &'static [&'static str] {
    match target {
        "x86-sse2" => &["-mtriple=x86_64-linux-gnu", "-mcpu=x86-64"],
        "x86-sse4" => &["-mtriple=x86_64-linux-gnu", "-mcpu=x86-64-v2"],
        "x86-avx2" => &["-mtriple=x86_64-linux-gnu", "-mcpu=x86-64-v3"],
        "x86-avx512" => &["-mtriple=x86_64-linux-gnu", "-mcpu=x86-64-v4"],
        "hexagon-v66" => &[
            "-mtriple=hexagon",
            "-mcpu=hexagonv66",
            "-mattr=+hvxv66,+hvx-length128b",
            "-hexagon-small-data-threshold=0",
        ],
        "rvv" => &["-mtriple=riscv64-linux-gnu", "-mattr=+m,+a,+f,+d,+c,+v", "-target-abi=lp64d"],
        _ => panic!("there is no way to build for {target}"),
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
