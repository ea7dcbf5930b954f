//! Builds freestanding programs for each target with clang and lld, and runs them on the host or in an emulator.
//!
//! Tools are found on `PATH`, where `./dev test` puts them. One that is missing is an error, never a reason to skip.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use tempfile::TempDir;

/// The LLVM release that is preferred where several are installed.
const LLVM_VERSION: u32 = 22;

/// Only a program that hangs comes near this.
const LIMIT_SECONDS: u32 = 300;

#[derive(thiserror::Error)]
pub enum Error {
    #[error("`{0}` is not on PATH; `./dev test` installs it")]
    Missing(String),
    #[error("{command} ended with {status}\n{stderr}")]
    Failed { command: String, status: ExitStatus, stderr: String },
    #[error("in Bochs, the program {0}")]
    Emulated(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// As the message, which is what a failed test shows.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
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
}

impl Processor {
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
        if *self == Processor::Bochs { crate::bochs::with_ties_to_even(code) } else { code.into() }
    }

    /// What the program writes to its standard output, given `input` as a file on its standard input.
    pub fn run(&self, program: &Program, input: &[u8]) -> Result<Vec<u8>, Error> {
        let mut command = match self {
            Processor::Bochs => return crate::bochs::run(program, input),
            Processor::Host => limited(&program.path),
            Processor::Qemu { program: emulator, cpu } => {
                let mut command = limited(find(&[emulator])?);
                command.args(cpu.iter().flat_map(|cpu| ["-cpu", cpu])).arg(&program.path);
                command
            }
        };
        let (mut stdin, stdout) = (tempfile::tempfile()?, program.folder.path().join("output"));
        stdin.write_all(input)?;
        stdin.rewind()?;
        finish(command.stdin(stdin).stdout(File::create(&stdout)?).current_dir(&program.folder))?;
        Ok(std::fs::read(stdout)?)
    }
}

/// A static executable that starts at `_start` and has no C library. It is deleted when dropped.
pub struct Program {
    folder: TempDir,
    path: PathBuf,
}

impl Program {
    /// Compiles and links `sources` for a target as `--target` names it. Each is a file name, whose extension says
    /// whether it is C or assembly, and that file's text.
    pub fn build(target: &str, sources: &[(&str, &str)], linker_flags: &[&str]) -> Result<Program, Error> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("program");
        let mut link = limited(llvm_tool("ld.lld")?);
        for (name, text) in sources {
            let (source, object) = (folder.path().join(name), folder.path().join(format!("{name}.o")));
            std::fs::write(&source, text)?;
            let mut compile = limited(llvm_tool("clang")?);
            compile.args(target_flags(target)).args(["-O1", "-ffreestanding", "-fno-stack-protector", "-c"]);
            finish(compile.arg("-Wno-unused-command-line-argument").arg(source).arg("-o").arg(&object))?;
            link.arg(object);
        }
        finish(link.arg("-static").args(linker_flags).arg("-o").arg(&path))?;
        Ok(Program { folder, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// What a compiler writes for a source text.
fn compiled(mut compiler: Command, language: &str, text: &str) -> Result<String, Error> {
    let folder = tempfile::tempdir()?;
    let [source, output] = ["source", "output"].map(|name| folder.path().join(name));
    std::fs::write(&source, text)?;
    finish(
        compiler
            .args(["-ffreestanding", "-fno-stack-protector", "-w", "-S", "-x", language])
            .arg(source)
            .arg("-o")
            .arg(&output),
    )?;
    Ok(std::fs::read_to_string(output)?)
}

fn clang(flags: &[&str], more: &[&str]) -> Result<Command, Error> {
    let mut command = limited(llvm_tool("clang")?);
    command.args(flags).args(more);
    Ok(command)
}

/// The IR that `clang -O2 -g` makes of C.
pub fn optimized_ir(target: &str, text: &str) -> Result<String, Error> {
    compiled(clang(target_flags(target), &["-O2", "-g", "-emit-llvm"])?, "c", text)
}

/// `language` is `c` or `ir`.
pub fn clang_assembly(flags: &[&str], language: &str, text: &str) -> Result<String, Error> {
    compiled(clang(flags, &["-O1"])?, language, text)
}

/// What llc writes for a module.
pub fn llc_assembly(target: &str, text: &str) -> Result<String, Error> {
    let folder = tempfile::tempdir()?;
    let [source, output] = ["source.ll", "output"].map(|name| folder.path().join(name));
    std::fs::write(&source, text)?;
    finish(limited(llvm_tool("llc")?).args(llc_flags(target)).arg(source).arg("-o").arg(&output))?;
    Ok(std::fs::read_to_string(output)?)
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
        _ => panic!("the tests know no way to build for {target}"),
    }
}

/// For an x86 target.
pub fn gcc_assembly(target: &str, text: &str) -> Result<String, Error> {
    let mut command = limited(find(&["x86_64-linux-gnu-gcc"])?);
    command.args([target_flags(target)[1], "-O1", "-fno-asynchronous-unwind-tables"]);
    compiled(command, "c", text)
}

/// What `rustc -O` writes for a library, for an x86 target.
pub fn rustc(target: &str, flags: &[&str], text: &str) -> Result<String, Error> {
    let folder = tempfile::tempdir()?;
    let [source, output] = ["source.rs", "output"].map(|name| folder.path().join(name));
    std::fs::write(&source, text)?;
    let (mut command, cpu) = (limited(find(&["rustc"])?), target_flags(target)[1].replace("-march", "-Ctarget-cpu"));
    command.args(["-O", "--edition=2024", "--crate-type=lib", "--target=x86_64-unknown-linux-gnu", &cpu]);
    finish(command.args(flags).arg(source).arg("-o").arg(&output))?;
    Ok(std::fs::read_to_string(output)?)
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
        _ => panic!("the tests know no way to build for {target}"),
    }
}

/// The path of a tool of LLVM, such as `llc`.
pub fn llvm_tool(name: &str) -> Result<PathBuf, Error> {
    find(&[&format!("{name}-{LLVM_VERSION}"), name])
}

pub(crate) fn find(names: &[&str]) -> Result<PathBuf, Error> {
    let folders: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let mut candidates = names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    candidates.find(|path| path.is_file()).ok_or_else(|| Error::Missing(names[0].into()))
}

/// A command that is stopped if it hangs.
pub fn limited(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.arg(LIMIT_SECONDS.to_string()).arg(program);
    command
}

fn finish(command: &mut Command) -> Result<(), Error> {
    let output = command.output()?;
    if output.status.success() {
        return Ok(());
    }
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    Err(Error::Failed { command: format!("{command:?}"), status: output.status, stderr })
}
