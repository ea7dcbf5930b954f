//! What decides which instructions can issue together, on a target that runs them in packets.

use std::ops::RangeInclusive;

/// Slots and execution units, a bit for each. No two instructions of a packet have one in common.
pub type Resources = u16;

/// What one instruction needs of a packet. By default it needs all of it.
#[derive(Clone, Debug, Default)]
pub struct Issue {
    /// Each set of resources that will do.
    pub ways: Vec<Resources>,
    /// The immediates, or the offsets, that need no extra word.
    pub short: Option<RangeInclusive<i64>>,
    /// Whether a [`Forwarded`] form can read the output in the same packet.
    pub forwards: bool,
    pub forwarded: Option<Forwarded>,
    /// For a load, the syntax under which the rest of its packet reads what it loads.
    pub early: Option<String>,
    /// Whether the instruction can read what an early load gives.
    pub reads_early: bool,
}

/// The form of an instruction that reads one input from an instruction of its own packet.
#[derive(Clone, Debug)]
pub struct Forwarded {
    pub input: usize,
    /// A word for each line.
    pub syntax: String,
    pub ways: Vec<Resources>,
}

/// The packets of a target, and the needs of the steps that are not modelled instructions.
#[derive(Clone, Debug)]
pub struct Packets {
    pub words: usize,
    pub jump: Vec<Resources>,
    /// A return, or a call through a register.
    pub indirect: Vec<Resources>,
    /// The address of something in this module, which takes two words.
    pub locate: Vec<Resources>,
}

impl Issue {
    pub fn new(ways: Vec<Resources>) -> Issue {
        Issue { ways, ..Issue::default() }
    }
}
