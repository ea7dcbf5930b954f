//! How a command fails: what it says on standard error, and its exit code.

use std::fmt;
use std::process::ExitCode;

use lanelaw_spec::diagnostic::{Diagnostic, Fault};

/// The exit codes other than 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Something asked is refuted, mismatched or undefined.
    Finding = 1,
    /// The usage is wrong, or the input is not valid or is past a stated limit.
    Invalid = 2,
    /// The input is valid and not supported, or a question is left undecided.
    Unsupported = 3,
}

#[derive(Clone, Debug)]
pub struct Failure {
    status: Status,
    /// `FILE` or `FILE:LINE:COLUMN`.
    place: Option<String>,
    cause: String,
    /// The line at fault, and a mark under the column.
    excerpt: Option<String>,
}

/// How many characters of a long line are shown on each side of the column.
const CONTEXT: usize = 100;

impl Failure {
    /// A failure that belongs to no place in a file.
    pub fn new(status: Status, cause: impl Into<String>) -> Failure {
        Failure { status, place: None, cause: cause.into(), excerpt: None }
    }

    /// A diagnostic about `text`, which is the contents of the file `name`.
    pub fn in_file(name: &str, text: &str, diagnostic: &Diagnostic) -> Failure {
        Failure::on_line(name, diagnostic, |index| text.lines().nth(index))
    }

    /// The same, where `source` gives the file's line of an index.
    pub fn on_line<'t>(name: &str, diagnostic: &Diagnostic, source: impl Fn(usize) -> Option<&'t str>) -> Failure {
        let (line, column) = (diagnostic.position.line as usize, diagnostic.position.column as usize);
        let status = match diagnostic.fault {
            Fault::Invalid => Status::Invalid,
            Fault::Unsupported => Status::Unsupported,
        };
        let place = if line == 0 { name.to_owned() } else { format!("{name}:{line}:{column}") };
        let source = line.checked_sub(1).and_then(source).map(|line| line.trim_start_matches('\u{feff}'));
        let excerpt = source.map(|source| excerpt(source, column.saturating_sub(1)));
        Failure { status, place: Some(place), cause: diagnostic.message.clone(), excerpt }
    }

    /// The same words under another exit code.
    pub fn with_status(self, status: Status) -> Failure {
        Failure { status, ..self }
    }

    /// As it is displayed, with another word in place of `error`.
    pub fn worded(&self, level: &str) -> String {
        let excerpt = self.excerpt.as_ref().map_or(String::new(), |excerpt| format!("\n{excerpt}"));
        format!("{}: {level}: {}{excerpt}", self.place.as_deref().unwrap_or("lanelaw"), self.cause)
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(self.status as u8)
    }
}

fn excerpt(line: &str, before: usize) -> String {
    let skipped = before.saturating_sub(CONTEXT);
    let visible = |character: char| if character.is_control() { ' ' } else { character };
    let shown: String = line.chars().skip(skipped).take(2 * CONTEXT).map(visible).collect();
    format!("{}\n{}^", shown.trim_end(), " ".repeat(before - skipped))
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.worded("error"))
    }
}
