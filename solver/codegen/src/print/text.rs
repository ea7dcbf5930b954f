//! The text being printed, which mostly grows by a few bytes at a time.

/// A short piece of text that is added often. It is padded, since a copy of a fixed size needs no call and no loop.
#[derive(Clone, Copy, Default)]
pub(super) struct Snippet {
    bytes: [u8; Snippet::BYTES],
    length: u8,
}

impl Snippet {
    pub const BYTES: usize = 16;

    /// `None` if the text is too long.
    pub fn new(text: &[u8]) -> Option<Snippet> {
        let mut bytes = [0; Snippet::BYTES];
        bytes.get_mut(..text.len())?.copy_from_slice(text);
        Some(Snippet { bytes, length: text.len() as u8 })
    }
}

#[derive(Default)]
pub(super) struct Text {
    bytes: Vec<u8>,
    /// For those who can only write to a string.
    scratch: String,
}

impl Text {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    #[inline(always)]
    pub fn snippet(&mut self, snippet: &Snippet) {
        let end = self.bytes.len() + usize::from(snippet.length);
        self.bytes.extend_from_slice(&snippet.bytes);
        self.bytes.truncate(end);
    }

    #[inline(always)]
    pub fn push(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    pub fn extend<const N: usize>(&mut self, parts: [&str; N]) {
        parts.into_iter().for_each(|part| self.push(part));
    }

    pub fn decimal(&mut self, number: impl itoa::Integer) {
        // A call of `memcpy` takes longer than a few digits do.
        itoa::Buffer::new().format(number).bytes().for_each(|digit| self.bytes.push(digit));
    }

    /// Adds what `write` writes, and gives it.
    #[inline]
    pub fn write(&mut self, write: impl FnOnce(&mut String)) -> &str {
        self.scratch.clear();
        write(&mut self.scratch);
        self.bytes.extend_from_slice(self.scratch.as_bytes());
        &self.scratch
    }

    /// Takes back the end of the last line.
    pub fn reopen_line(&mut self) {
        self.bytes.pop();
    }

    pub fn finish(self) -> String {
        String::from_utf8(self.bytes).expect("only whole characters are added")
    }
}
