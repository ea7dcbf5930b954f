//! Reading the file that a command is given, or standard input for `-`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use lanelaw_spec::diagnostic::{Diagnostic, Position};
use lanelaw_spec::ir::{Function, Module};
use lanelaw_spec::{limits, text};

use crate::failure::{Failure, Status};

pub struct Input {
    /// As diagnostics show it.
    pub name: String,
    pub text: String,
    /// Found for the first message, as a large file may get thousands.
    line_starts: OnceLock<Vec<usize>>,
}

impl Input {
    pub fn new(name: String, text: String) -> Input {
        Input { name, text, line_starts: OnceLock::new() }
    }

    pub fn read(path: &Path) -> Result<Input, Failure> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
        let bytes = if is_stdin {
            bounded(io::stdin(), 0)
        } else {
            File::open(path).and_then(|file| bounded(&file, file.metadata()?.len()))
        };
        let bytes = bytes.map_err(|error| Failure::new(Status::Invalid, format!("cannot read {name}: {error}")))?;
        let refuse = |cause: String| Err(Failure::in_file(&name, "", &Diagnostic::invalid(Position::default(), cause)));
        if bytes.len() > limits::FILE_BYTES {
            return refuse(format!("the input is past the limit of {} bytes", limits::FILE_BYTES));
        } else if bytes.starts_with(b"BC\xc0\xde") {
            return refuse("this is LLVM bitcode; turn it into text with llvm-dis".into());
        }
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Input::new(name, text)),
            Err(error) => {
                let valid = String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
                let column = valid.rsplit('\n').next().unwrap_or_default().chars().count() as u32 + 1;
                let position = Position { line: valid.split('\n').count() as u32, column };
                Err(Failure::in_file(&name, &valid, &Diagnostic::invalid(position, "the input is not UTF-8 text")))
            }
        }
    }

    /// The text as LLVM IR. `pointer_bits` is that of a target which the user has named.
    pub fn module(&self, pointer_bits: Option<u32>) -> Result<Module, Failure> {
        text::read(&self.text, pointer_bits).map_err(|diagnostic| self.failure(&diagnostic))
    }

    /// The function that `--function` names, which `module` must define.
    pub fn function<'a>(&self, module: &'a Module, name: &str) -> Result<&'a Function, Failure> {
        let defined = || module.functions.iter().filter(|function| function.body.is_some());
        let named = |name: &str| defined().find(|function| function.name == name);
        named(name).or_else(|| named(name.strip_prefix('@')?)).ok_or_else(|| {
            let names: Vec<&str> = defined().map(|function| function.name.as_str()).collect();
            let others = match names.len() {
                0 => "none".to_owned(),
                1..=8 => names.join(", "),
                count => format!("{} and {} more", names[..8].join(", "), count - 8),
            };
            let cause = format!("no function `{name}` is defined here; the module defines {others}");
            self.failure(&Diagnostic::invalid(Position::default(), cause))
        })
    }

    /// A message about a place, with its line.
    pub fn remark(&self, position: Position, level: &str, message: &str) -> String {
        self.failure(&Diagnostic::invalid(position, message)).worded(level)
    }

    pub fn failure(&self, diagnostic: &Diagnostic) -> Failure {
        let find = || [0].into_iter().chain(self.text.match_indices('\n').map(|(end, _)| end + 1)).collect();
        let line = |index: usize| self.text[*self.line_starts.get_or_init(find).get(index)?..].lines().next();
        Failure::on_line(&self.name, diagnostic, line)
    }
}

/// Reads just enough to tell that a source is past the limit.
fn bounded(source: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected.min(limits::FILE_BYTES as u64) as usize);
    source.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
