//! The text being read. A place in it is an offset in bytes, until a line and a column are called for.

use super::Result;
use crate::diagnostic::{Diagnostic, Position};
use crate::limits;

#[derive(Debug)]
pub struct Source<'a> {
    pub text: &'a str,
    line_starts: Vec<u32>,
    /// The bytes that go on with a character, and so take no column.
    continuations: Vec<u32>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Result<Source<'a>> {
        if text.len() > limits::FILE_BYTES {
            let message = format!("the input is past the limit of {} bytes", limits::FILE_BYTES);
            return Err(Diagnostic::invalid(Position::default(), message));
        }
        let text = text.trim_start_matches('\u{feff}');
        let (mut line_starts, mut continuations) = (vec![0], Vec::new());
        for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
            line_starts.push(end as u32 + 1);
        }
        if !text.is_ascii() {
            continuations.extend((0..text.len() as u32).filter(|&offset| !text.is_char_boundary(offset as usize)));
        }
        Ok(Source { text, line_starts, continuations })
    }

    pub fn position(&self, offset: usize) -> Position {
        self.position_from(self.line_starts.partition_point(|&start| start as usize <= offset) as u32, offset)
    }

    /// [`Source::position`] of an offset that lies on this line, or soon after it.
    #[inline]
    pub fn position_from(&self, mut line: u32, offset: usize) -> Position {
        let offset = offset as u32;
        while self.line_starts.get(line as usize).is_some_and(|&next| next <= offset) {
            line += 1;
        }
        let start = self.line_starts[line as usize - 1];
        let before = |end: u32| self.continuations.partition_point(|&byte| byte < end) as u32;
        let unseen = if self.continuations.is_empty() { 0 } else { before(offset) - before(start) };
        Position { line, column: offset - start - unseen + 1 }
    }
}
