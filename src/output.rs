//! Writing results. A closed pipe is no error, and a file is written whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::failure::{Failure, Status};

/// The form of a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// Writes to standard output.
pub fn print(text: &(impl AsRef<[u8]> + ?Sized)) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(Status::Invalid, format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_json(report: &serde_json::Value) -> Result<(), Failure> {
    print(&format!("{report:#}\n"))
}

/// Writes a line to standard error. If that fails there is nowhere left to say so.
pub fn note(line: impl std::fmt::Display) {
    _ = writeln!(io::stderr(), "{line}");
}

/// Says why a command failed, in colour if standard error is a terminal.
pub fn fail(failure: &Failure) {
    let red = clap::builder::styling::AnsiColor::Red.on_default().bold();
    _ = writeln!(anstream::stderr(), "{}", failure.worded(&format!("{red}error{red:#}")));
}

/// Writes to the file that `-o` names, or to standard output without one or for `-`.
pub fn write(path: Option<&Path>, text: &[u8]) -> Result<(), Failure> {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else { return print(text) };
    replace(path, text)
        .map_err(|error| Failure::new(Status::Invalid, format!("cannot write {}: {error}", path.display())))
}

fn replace(path: &Path, text: &[u8]) -> io::Result<()> {
    // Renaming over a link, a pipe or `/dev/null` would put a plain file in its place.
    if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, text);
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(text)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
