//! Meanings that hold at every vector length.
//!
//! Such a definition never loops over lanes: it says what lane `i` is. The interpreter runs it on each lane of registers
//! of a known length, and the prover runs it on one unknown lane of an unknown length.

use std::rc::Rc;
use std::sync::Arc;

use lanelaw_spec::term::{Bits, Term};
use lanelaw_spec::types::Count;

use crate::instruction::{Machine, Meaning};

pub use lanelaw_spec::semantics::INDEX_BITS;

/// What a definition can see. Which calls it makes may depend on a term's value only if every rule has it constant.
pub trait Lanes {
    fn vscale(&self) -> Term;
    /// An input that does not scale: a scalar register, an immediate, an address or implicit state.
    fn word(&mut self, input: usize) -> Term;
    /// A lane of `bits` bits. One past the register's end is anything.
    fn lane(&mut self, input: usize, bits: u32, index: Term) -> Term;
    /// The same, for a definition that makes no use of the lane unless `needed` holds.
    fn lane_if(&mut self, needed: Term, input: usize, bits: u32, index: Term) -> Term;
    /// A lane of one field of an input whose fields have `each` bits for each `vscale`.
    fn field_lane(&mut self, input: usize, each: u32, field: u32, bits: u32, index: Term) -> Term;
    /// Combines `start` with the first `length` lanes of an input, in order. They are as wide as it is.
    fn fold(&mut self, input: usize, length: Term, start: Term, step: Combine) -> Term;
    fn load(&mut self, address: Term, bytes: u32) -> Term;
    fn unspecified(&mut self, width: u32) -> Term;
}

/// From a lane's number.
pub type AtLane<T> = Rc<dyn Fn(&mut dyn Lanes, Term) -> T>;

/// From what has been combined so far, and the next lane.
pub type Combine = fn(Term, Term) -> Term;

/// The lanes below `length` that are enabled.
#[derive(Clone)]
pub struct Active {
    pub length: Term,
    pub enabled: AtLane<Term>,
}

/// The active lanes of a register, of `bits` bits each. The rest of it is unspecified.
#[derive(Clone)]
pub struct Stretch {
    pub bits: u32,
    pub active: Active,
    pub lane: AtLane<Term>,
}

/// What some whole registers of a group hold.
pub enum Field {
    Made(Stretch),
    /// This input.
    Whole(usize),
    /// This input's field of this number.
    Of(usize, u32),
}

pub enum Action {
    /// The definition does not cover this state.
    Trap,
    /// An output that does not scale.
    Word(Term),
    Vector(Stretch),
    /// The same, but a lane that is not active is this input's where the condition holds. No rule is proved of this.
    Onto(Stretch, usize, AtLane<Term>),
    /// The output's lowest fields, of so many bits for each `vscale`. The rest of it is unspecified.
    Fields(u32, Vec<Field>),
    /// The addresses and the values that each active lane writes, in order.
    Store(Active, AtLane<Vec<(Term, Term)>>),
}

impl Active {
    pub fn below(length: Term) -> Active {
        Active { length, enabled: Rc::new(|_, _| Term::TRUE) }
    }
}

pub type Vectorwise = Arc<dyn Fn(&mut dyn Lanes) -> Action + Send + Sync>;

/// The number of a lane.
pub fn index(number: u32) -> Term {
    Term::constant(INDEX_BITS, number.into())
}

/// Registers of a known length.
struct Known<'a> {
    machine: &'a mut dyn Machine,
    inputs: &'a [Bits],
    /// Whether the lane that is being made is active.
    is_active: Term,
    /// The lanes of each input at each width that has been read.
    cut: Vec<(usize, u32, Vec<Term>)>,
}

/// A definition as a meaning, with an output of this width.
pub(crate) fn meaning(definition: Vectorwise, output: Count) -> Meaning {
    Arc::new(move |machine, inputs| {
        let (width, vscale) = (output.at(machine.vscale()), machine.vscale());
        let mut known = Known { machine, inputs, is_active: Term::TRUE, cut: Vec::new() };
        match definition(&mut known) {
            Action::Trap => {
                known.machine.trap_if(Term::TRUE);
                Bits::zeros(width)
            }
            Action::Word(word) => word.into(),
            Action::Vector(stretch) => known.made(&stretch, width),
            Action::Onto(stretch, old, keeps) => {
                let made = known.made(&stretch, width).lanes(stretch.bits);
                let lane = |(i, (made, old)): (u32, (Term, Term))| {
                    (!known.is_enabled(&stretch.active, index(i)) & keeps(&mut known, index(i))).select(old, made)
                };
                (0..).zip(made.into_iter().zip(inputs[old].lanes(stretch.bits))).map(lane).collect()
            }
            Action::Fields(each, fields) => {
                let field = |field: &Field| match *field {
                    Field::Made(ref stretch) => known.made(stretch, each * vscale),
                    Field::Whole(input) => inputs[input].clone(),
                    Field::Of(input, number) => inputs[input].slice(number * each * vscale, each * vscale),
                };
                let fields = fields.iter().map(field).collect();
                known.padded(fields, width)
            }
            Action::Store(active, writes) => {
                for index in known.indices(active.length, inputs.iter().map(Bits::width).max().unwrap_or(0) / 8) {
                    let enabled = known.is_enabled(&active, index);
                    if enabled != Term::FALSE {
                        for (address, value) in writes(&mut known, index) {
                            known.machine.store_if(enabled, address, &value.into());
                        }
                    }
                }
                Bits::default()
            }
        }
    })
}

impl Known<'_> {
    /// The lanes that may be below `count`, of a register that has `most`.
    fn indices(&mut self, count: Term, most: u32) -> impl Iterator<Item = Term> + use<> {
        if count.value().is_none() {
            self.machine.trap_if(index(most).ult(count));
        }
        (0..count.value().map_or(most, |count| most.min(count as u32))).map(index)
    }

    fn is_enabled(&mut self, active: &Active, index: Term) -> Term {
        index.ult(active.length) & (active.enabled)(self, index)
    }

    fn made(&mut self, Stretch { bits, active, lane }: &Stretch, width: u32) -> Bits {
        let indices = self.indices(active.length, width / bits).take((width / bits) as usize);
        let made = |i| {
            self.is_active = self.is_enabled(active, i);
            match self.is_active {
                Term::TRUE => lane(self, i),
                Term::FALSE => self.unspecified(*bits),
                is_active => is_active.select(lane(self, i), self.unspecified(*bits)),
            }
        };
        let body = indices.map(made).collect();
        self.padded(body, width)
    }

    fn padded(&mut self, body: Bits, width: u32) -> Bits {
        let tail = Bits::filled(width - body.width(), |piece| self.machine.unspecified(piece));
        body.then(tail)
    }
}

impl Lanes for Known<'_> {
    fn vscale(&self) -> Term {
        index(self.machine.vscale())
    }

    fn word(&mut self, input: usize) -> Term {
        self.inputs[input].term()
    }

    fn lane(&mut self, input: usize, bits: u32, index: Term) -> Term {
        let position = self.cut.iter().position(|cut| (cut.0, cut.1) == (input, bits)).unwrap_or_else(|| {
            self.cut.push((input, bits, self.inputs[input].lanes(bits)));
            self.cut.len() - 1
        });
        crate::define::pick(&self.cut[position].2, index)
    }

    fn lane_if(&mut self, _: Term, input: usize, bits: u32, index: Term) -> Term {
        self.lane(input, bits, index)
    }

    fn field_lane(&mut self, input: usize, each: u32, field: u32, bits: u32, at: Term) -> Term {
        self.lane(input, bits, at + index(field * each * self.machine.vscale() / bits))
    }

    fn fold(&mut self, input: usize, length: Term, start: Term, step: Combine) -> Term {
        let indices = self.indices(length, self.inputs[input].width() / start.width());
        indices.fold(start, |so_far, i| {
            let next = step(so_far, self.lane(input, start.width(), i));
            let next = self.machine.partial_result(next);
            self.machine.partial_result(i.ult(length).select(next, so_far))
        })
    }

    fn load(&mut self, address: Term, bytes: u32) -> Term {
        self.machine.load_if(self.is_active, address, bytes).term()
    }

    fn unspecified(&mut self, width: u32) -> Term {
        self.machine.unspecified(width)
    }
}
