//! What is wrong with an input, and where.

use std::fmt;

/// A place in a text. Lines and columns count from 1; line 0 means no place in particular.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The input is not valid, or is past a stated limit.
    Invalid,
    /// The input is valid, and lanelaw does not handle it.
    Unsupported,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Diagnostic {
    pub fault: Fault,
    pub position: Position,
    /// The cause, and what to do about it where that is not plain.
    pub message: String,
}

impl Diagnostic {
    pub fn invalid(position: Position, message: impl Into<String>) -> Diagnostic {
        Diagnostic { fault: Fault::Invalid, position, message: message.into() }
    }

    pub fn unsupported(position: Position, message: impl Into<String>) -> Diagnostic {
        Diagnostic { fault: Fault::Unsupported, position, message: message.into() }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.position {
            Position { line: 0, .. } => f.write_str(&self.message),
            Position { line, column } => write!(f, "{line}:{column}: {}", self.message),
        }
    }
}
