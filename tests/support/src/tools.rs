//! Runs other compilers, which `./dev test` puts on `PATH`. One that is missing is an error, never a reason to skip.

use std::ffi::OsStr;
use std::process::Command;

use lanelaw_conform::machine::find;
pub use lanelaw_conform::machine::{Error, Processor, Program, START, llc_flags, llvm_tool, target_flags};

/// Only a program that hangs comes near this.
const LIMIT_SECONDS: u32 = 300;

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

/// A command that is stopped if it hangs.
pub fn limited(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.arg(LIMIT_SECONDS.to_string()).arg(program);
    command
}

fn finish(command: &mut Command) -> Result<(), Error> {
    let output = command.output()?;
    let said = || format!("{command:?} ended with {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    if output.status.success() { Ok(()) } else { Err(Error::Refused(said())) }
}
