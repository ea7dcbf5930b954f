//! Which lanes an instruction reads and makes, found by running its definition on an unknown lane and length.

use lanelaw_model::instruction::{Effect, Input, InstructionId};
use lanelaw_model::target::Target;
use lanelaw_model::vectorwise::{Action, Active, Combine, Field, INDEX_BITS, Lanes, Stretch, index};
use lanelaw_spec::term::{Bits, Term, scope};

use crate::probe::Probe;

/// The first lanes of a register, or of each of its fields.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Taken {
    pub bits: u32,
    /// For each `vscale`.
    pub field_bits: Option<u32>,
}

/// Of an instruction after a setter.
pub(crate) struct Sight {
    /// The greatest length that the setter gives at the least `vscale`, unless processors may differ in that.
    pub most: Option<u32>,
    /// The setter that is like it, and takes a length.
    pub with_length: Option<InstructionId>,
    /// The inputs of which it reads no lane from the length on.
    pub taken: Vec<(usize, Taken)>,
    /// The bits of a lane of its output, if a lane below the length is the same whatever that is.
    pub made_bits: Option<u32>,
}

/// Registers of unknowns, which notes how they are read.
struct Watch<'a> {
    target: &'a Target,
    inputs: &'a [Input],
    /// All of the state but its length.
    setting: Term,
    length: Term,
    lane: Term,
    /// Whether only lanes below the length are asked for.
    is_below: bool,
    unknowns: Vec<(Place, Term)>,
    /// By input; `None` for any other lane than the one that is being made, below the length.
    reads: Vec<(usize, Option<Taken>)>,
}

/// An input, with a field of it and a lane of that.
type Place = (usize, Option<(Taken, u32, Term)>);

/// The state that a setter gives when all lanes are asked for.
pub(crate) fn longest(target: &Target, setter: InstructionId) -> Term {
    let all = |&input: &Input| Bits::from(!Term::constant(target.input_bits(input).min, 0));
    let inputs = Vec::from_iter(target[setter].inputs.iter().map(all));
    (target[setter].meaning)(&mut Probe::new(target.vscales[0], Bits::default()), &inputs).term()
}

impl Sight {
    /// The state is the instruction's last input.
    pub fn new(target: &Target, id: InstructionId, setter: InstructionId) -> Option<Sight> {
        let definition = target[id].vectorwise.as_ref()?;
        scope(|| {
            let (state, word) = (longest(target, setter), [Input::register(target.frame.word)]);
            let is_like = |&other: &InstructionId| target[other].inputs == word && longest(target, other) == state;
            let mut watch = Watch::new(target, id, state.high(state.width() - INDEX_BITS));
            let mut run = || {
                (watch.length, watch.is_below) = (Term::variable(INDEX_BITS), false);
                let action = definition(&mut watch);
                watch.follow(action)
            };
            let (made, again) = (run()?, run()?);
            Some(Sight {
                most: state.trunc(INDEX_BITS).value().map(|most| most as u32),
                with_length: target.instructions_named(&target[setter].name).find(is_like),
                taken: (0..target[id].inputs.len()).filter_map(|input| Some((input, watch.taken(input)?))).collect(),
                made_bits: made.filter(|_| made == again && target[id].effect == Effect::None).map(|it| it.0.width()),
            })
        })
    }
}

/// If an instruction only puts its inputs side by side as fields, what is taken of each when this is of its output.
pub(super) fn passed_on(target: &Target, id: InstructionId, taken: Taken) -> Option<Vec<(usize, Taken)>> {
    let (definition, wanted) = (target[id].vectorwise.as_ref()?, taken.field_bits?);
    let mut passed = scope(|| match definition(&mut Watch::new(target, id, Term::variable(1))) {
        Action::Fields(each, fields) if each == wanted => {
            let source = |field: &Field| match *field {
                Field::Whole(input) => Some((input, Taken { field_bits: None, ..taken })),
                Field::Of(input, _) => Some((input, taken)),
                Field::Made(_) => None,
            };
            fields.iter().map(source).collect::<Option<Vec<_>>>()
        }
        _ => None,
    })?;
    passed.sort_by_key(|it| it.0);
    passed.dedup();
    passed.is_sorted_by(|a, b| a.0 < b.0).then_some(passed)
}

impl<'a> Watch<'a> {
    fn new(target: &'a Target, id: InstructionId, setting: Term) -> Watch<'a> {
        let ([length, lane], inputs) = ([INDEX_BITS; 2].map(Term::variable), &target[id].inputs);
        Watch { target, inputs, setting, length, lane, is_below: false, unknowns: Vec::new(), reads: Vec::new() }
    }

    /// Goes through what an action does on one lane, unless it is of a kind that is not followed. Gives the lane that
    /// it makes and whether that is enabled, if it makes those below the length.
    fn follow(&mut self, action: Action) -> Option<Option<(Term, Term)>> {
        match action {
            Action::Vector(Stretch { active, lane, .. }) => {
                let (enabled, at) = (self.enter(&active), self.lane);
                Some(Some((lane(self, at), enabled)).filter(|_| self.is_below))
            }
            Action::Store(active, writes) => {
                let (_, at) = (self.enter(&active), self.lane);
                writes(self, at);
                Some(None)
            }
            _ => None,
        }
    }

    fn enter(&mut self, active: &Active) -> Term {
        let at = self.lane;
        self.is_below = active.length == self.length;
        (active.enabled)(self, at)
    }

    fn unknown(&mut self, place: Place, bits: u32) -> Term {
        let known = self.unknowns.iter().find(|it| it.0 == place).map(|it| it.1);
        known.unwrap_or_else(|| {
            self.unknowns.push((place, Term::variable(bits)));
            self.unknowns[self.unknowns.len() - 1].1
        })
    }

    fn read(&mut self, needed: Term, input: usize, (taken, field, at): (Taken, u32, Term)) -> Term {
        let is_below = at == self.lane && (self.is_below || needed == at.ult(self.length));
        self.reads.push((input, is_below.then_some(taken)));
        self.unknown((input, Some((taken, field, at))), taken.bits)
    }

    fn taken(&self, input: usize) -> Option<Taken> {
        let mut reads = self.reads.iter().filter(|read| read.0 == input).map(|read| read.1);
        reads.next()?.filter(|&first| reads.all(|other| other == Some(first)))
    }
}

impl Lanes for Watch<'_> {
    fn vscale(&self) -> Term {
        index(self.target.vscales[0])
    }

    fn word(&mut self, input: usize) -> Term {
        if self.inputs[input].class() == self.target.frame.configuration.as_ref().map(|it| it.class) {
            return self.setting.concat(self.length);
        }
        self.reads.push((input, None));
        self.unknown((input, None), self.target.input_bits(self.inputs[input]).min)
    }

    fn lane(&mut self, input: usize, bits: u32, at: Term) -> Term {
        self.lane_if(Term::TRUE, input, bits, at)
    }

    fn lane_if(&mut self, needed: Term, input: usize, bits: u32, at: Term) -> Term {
        self.read(needed, input, (Taken { bits, field_bits: None }, 0, at))
    }

    fn field_lane(&mut self, input: usize, each: u32, field: u32, bits: u32, at: Term) -> Term {
        self.read(Term::TRUE, input, (Taken { bits, field_bits: Some(each) }, field, at))
    }

    fn fold(&mut self, input: usize, length: Term, start: Term, _: Combine) -> Term {
        let taken = Taken { bits: start.width(), field_bits: None };
        self.reads.push((input, (length == self.length).then_some(taken)));
        Term::variable(start.width())
    }

    fn load(&mut self, _: Term, bytes: u32) -> Term {
        Term::variable(8 * bytes)
    }

    fn unspecified(&mut self, width: u32) -> Term {
        Term::variable(width)
    }
}
