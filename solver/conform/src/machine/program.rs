//! Builds a freestanding program with clang and lld.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{CLANG_FLAGS, Error, Limits, bounded, llvm_tool, quoted, target_flags};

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
