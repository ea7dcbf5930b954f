//! Lowers the stack pointer into a new frame without stepping over the stack's guard.
//!
//! Windows grows a stack only through its guard page, and elsewhere a frame that passes the guard overwrites what lies
//! beyond. So a large frame is entered a page at a time, with a store to each.

use super::ops::{Sum, Writer};
use crate::Error;

/// They are written out, so that `verify` needs no invariant. This many cover the usual 8 MiB of a whole stack.
const MOST_PROBES: u32 = 2048;

#[derive(Default)]
pub(super) struct Descent {
    /// How far the stack pointer may be below the last address that was written.
    untouched: i64,
    probes: u32,
}

impl Descent {
    /// Lowers it by `bytes`, so that it may then be rounded down by `slack` more.
    pub fn lower(&mut self, writer: &mut Writer, bytes: i64, slack: i64) -> Result<(), Error> {
        let (frame, mut left) = (&writer.target.frame, bytes + slack);
        let (pointer, guard) = (frame.stack.pointer, frame.stack.guard_bytes.map_or(i64::MAX, |bytes| bytes as i64));
        // A call writes just below the frame.
        while self.untouched + left > guard - frame.stack.alignment as i64 && self.probes < MOST_PROBES {
            let step = left.min(guard - self.untouched);
            writer.add(pointer, pointer, -step)?;
            writer.store(frame.word, pointer, Sum::at(pointer, 0))?;
            (self.untouched, self.probes, left) = (0, self.probes + 1, left - step);
        }
        self.untouched += left;
        writer.add(pointer, pointer, slack - left)
    }
}
