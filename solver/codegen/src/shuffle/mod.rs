//! Shuffle synthesis: finds instructions that put wanted bytes into one register.

mod labels;

use std::rc::Rc;

use lanelaw_model::instruction::Cost;
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::{Sequence, Source};
use lanelaw_model::target::Target;

/// What one byte of a register is to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Byte {
    Any,
    Zero,
    From { source: u16, index: u16 },
}

impl Byte {
    fn of(source: u16, index: usize) -> Byte {
        Byte::From { source, index: index as u16 }
    }

    /// Whether `found` will do where this byte is wanted.
    fn accepts(self, found: Byte) -> bool {
        self == Byte::Any || self == found
    }
}

/// Code that makes one register out of the bytes of others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gather {
    /// Input `i` is source `i`. The one result may be a source or a constant, and of another class of the same bank.
    pub sequence: Sequence,
    pub cost: Cost,
}

/// Finds gathers for one target, and remembers them.
pub struct Synthesizer<'t> {
    target: &'t Target,
}

impl<'t> Synthesizer<'t> {
    pub fn new(target: &'t Target) -> Self {
        Synthesizer { target }
    }

    /// A register of `class` with these bytes, one entry for each byte of the class, from sources that all have
    /// `source_class`. None where the target cannot make it.
    pub fn gather(&mut self, source_class: ClassId, class: ClassId, wanted: &[Byte]) -> Option<Rc<Gather>> {
        let gather = Gather { sequence: Sequence { steps: Vec::new(), results: vec![Source::Input(0)] }, cost: 0 };
        let same_bank = self.target[source_class].bank == self.target[class].bank;
        (same_bank && self.check(source_class, wanted, &gather)).then(|| Rc::new(gather))
    }

    /// Whether the gather gives the wanted bytes, by pushing labelled bytes through its instructions' definitions.
    pub fn check(&self, source_class: ClassId, wanted: &[Byte], gather: &Gather) -> bool {
        let Sequence { steps, results } = &gather.sequence;
        let read = steps.iter().flat_map(|step| &step.inputs).chain(results).map(|source| match source {
            Source::Input(number) => number + 1,
            _ => 0,
        });
        let bytes = self.target[source_class].bits.min as usize / 8;
        let inputs: Vec<_> = (0..read.max().unwrap_or(0)).map(|source| labels::labelled(source, bytes)).collect();
        labels::trace(self.target, &gather.sequence, &inputs).is_some_and(|found| {
            wanted.iter().enumerate().all(|(at, byte)| byte.accepts(found.get(at).copied().unwrap_or(Byte::Any)))
        })
    }
}
