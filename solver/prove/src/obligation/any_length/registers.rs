//! Registers of an unknown length, on which a rule's instructions run one lane at a time, and only when a lane is asked for.
//!
//! Every read makes the same unknowns whatever its index is, so that a replay on constants meets them in the same order.

use std::rc::Rc;

use lanelaw_model::instruction::{Effect, Input};
use lanelaw_model::sequence::{Source, Step, repeated};
use lanelaw_model::target::Target;
use lanelaw_model::vectorwise::{Action, Active, AtLane, Combine, Field, INDEX_BITS, Lanes, Stretch, index};
use lanelaw_spec::term::{Bits, Term};
use lanelaw_spec::types::Count;

use crate::obligation::processor::Processor;
use crate::sheet::Sheet;

/// A position in [`Registers::contents`].
pub(super) type Register = usize;

#[derive(Clone)]
enum Content {
    Word(Term),
    /// Lanes of which nothing is known but that equal indices give equal lanes, with those read so far.
    Unknown {
        bits: u32,
        reads: Vec<(Term, Term)>,
    },
    Repeated(Vec<Term>),
    Made(Stretch, Rc<[Register]>),
    /// Fields of so many bits for each `vscale`. Only the first can be read as lanes of the whole.
    Fields(u32, Vec<Register>),
    /// What the proof cannot follow. Needing it leaves the rule undecided.
    Lost,
}

/// What one lane of a store does.
pub(super) struct Write {
    pub active: Active,
    pub writes: AtLane<Vec<(Term, Term)>>,
    pub inputs: Rc<[Register]>,
}

/// A reduction of an unknown number of lanes, which is not worked out.
pub(super) struct Fold {
    pub vector: Register,
    pub length: Term,
    pub start: Term,
    pub step: Combine,
    /// An unknown that stands for what it comes to.
    pub result: Term,
}

/// An access by any one lane of an instruction.
pub(super) struct Access {
    pub lane: Term,
    pub happens: Term,
    pub address: Term,
    pub bytes: u32,
    pub align: u32,
}

pub(super) struct Registers<'a> {
    pub sheet: &'a mut Sheet,
    target: &'a Target,
    pub vscale: Term,
    contents: Vec<Content>,
    /// Memory as bytes, indexed by their distance from `base`.
    pub memory: Register,
    pub base: Term,
    /// If memory is elements of this width instead, indexed by their addresses.
    pub elements: Option<u32>,
    /// `None` where reductions are worked out, which takes a constant length.
    pub folds: Option<Vec<Fold>>,
    /// The conditions that each lane read so far lay below the `vl` of the instruction that made it.
    pub defined: Vec<Term>,
    pub trap: Term,
    pub loads: Vec<Access>,
    pub stores: Vec<(Write, u32)>,
}

/// The registers as one instruction sees them.
pub(super) struct View<'r, 'a> {
    registers: &'r mut Registers<'a>,
    inputs: Rc<[Register]>,
    /// Whether the lane being worked out matters.
    needed: Term,
    loads: Vec<(Term, u32)>,
}

impl<'a> Registers<'a> {
    pub fn new(sheet: &'a mut Sheet, target: &'a Target, vscale: Term) -> Registers<'a> {
        let (contents, base) =
            (vec![Content::Unknown { bits: 8, reads: Vec::new() }], Term::constant(target.pointer_bits, 0));
        let (defined, loads, stores) = Default::default();
        Registers {
            sheet,
            target,
            vscale,
            contents,
            memory: 0,
            base,
            elements: None,
            folds: None,
            defined,
            trap: Term::FALSE,
            loads,
            stores,
        }
    }

    fn add(&mut self, content: Content) -> Register {
        self.contents.push(content);
        self.contents.len() - 1
    }

    pub fn word(&mut self, word: Term) -> Register {
        self.add(Content::Word(word))
    }

    pub fn unknown(&mut self, bits: u32) -> Register {
        self.add(Content::Unknown { bits, reads: Vec::new() })
    }

    /// Scalar registers, a power of two of them, as the lanes of one.
    pub fn row(&mut self, scalars: &[Register], bits: u32) -> Register {
        let lanes = scalars.iter().map(|&scalar| self.scalar(scalar, bits)).collect();
        self.add(Content::Repeated(lanes))
    }

    pub fn count(&self, count: Count) -> Term {
        if count.scalable { self.vscale * u128::from(count.min) } else { index(count.min) }
    }

    pub fn view(&mut self, inputs: Rc<[Register]>, needed: Term) -> View<'_, 'a> {
        View { registers: self, inputs, needed, loads: Vec::new() }
    }

    /// The memory that a store leaves, if its lanes follow one another from `base`.
    pub fn stored(&mut self, Write { active, writes, inputs }: Write, bits: u32) -> Register {
        self.add(Content::Made(Stretch { bits, active, lane: Rc::new(move |lanes, i| writes(lanes, i)[0].1) }, inputs))
    }

    /// Whether a lane of an instruction with these inputs is active.
    pub fn is_active(&mut self, needed: Term, active: &Active, inputs: &Rc<[Register]>, at: Term) -> Term {
        let is_body = at.ult(active.length);
        is_body & (active.enabled)(&mut self.view(inputs.clone(), needed & is_body), at)
    }

    fn field(&mut self, register: Register, each: u32, number: u32) -> Register {
        match &self.contents[register] {
            Content::Fields(own, fields) if *own == each && (number as usize) < fields.len() => fields[number as usize],
            _ if number == 0 => self.add(Content::Fields(each, vec![register])),
            _ => self.add(Content::Lost),
        }
    }

    /// A lane at any width. It need not be defined unless `needed` holds.
    pub fn lane(&mut self, needed: Term, register: Register, bits: u32, at: Term) -> Term {
        let own = match &self.contents[register] {
            Content::Word(word) => word.width(),
            Content::Repeated(lanes) => lanes[0].width(),
            Content::Unknown { bits, .. } | Content::Made(Stretch { bits, .. }, _) => *bits,
            Content::Fields(each, fields) => {
                let (first, room) = (fields[0], self.count(Count::scalable(*each)) >> u128::from(bits.ilog2()));
                self.defined.push(needed.implies(at.ult(room)));
                return self.lane(needed, first, bits, at);
            }
            Content::Lost => {
                self.defined.push(!needed);
                return self.sheet.unknown(bits);
            }
        };
        if bits >= own {
            let first = at << u128::from((bits / own).ilog2());
            let pieces = (0..bits / own).map(|piece| self.own_lane(needed, register, first + u128::from(piece)));
            return pieces.collect::<Bits>().term();
        }
        let share = own / bits;
        let whole = self.own_lane(needed, register, at >> u128::from(share.ilog2()));
        let place = (at & u128::from(share - 1)) << u128::from(bits.ilog2());
        (whole >> place.resize(own)).trunc(bits)
    }

    pub fn own_lane(&mut self, needed: Term, register: Register, at: Term) -> Term {
        match &mut self.contents[register] {
            Content::Word(word) => at.is(0).select(*word, self.sheet.unknown(word.width())),
            Content::Repeated(lanes) => {
                let place = at & (lanes.len() as u128 - 1);
                (0..).zip(&*lanes).fold(lanes[0], |other, (number, &lane)| place.is(number).select(lane, other))
            }
            Content::Unknown { bits, reads } => {
                let fresh = self.sheet.unknown(*bits);
                let lane =
                    reads.iter().rev().fold(fresh, |other, &(earlier, lane)| earlier.equals(at).select(lane, other));
                reads.push((at, fresh));
                lane
            }
            Content::Fields(..) | Content::Lost => unreachable!("it has no lanes of its own"),
            Content::Made(stretch, inputs) => {
                let (Stretch { active, lane, .. }, inputs) = (stretch.clone(), inputs.clone());
                let is_body = self.is_active(needed, &active, &inputs, at);
                self.defined.push(needed.implies(is_body));
                let value = lane(&mut self.view(inputs, needed), at);
                // A tail lane may hold anything, so a replay gives it what does most harm.
                if self.sheet.is_replay() { is_body.select(value, !value) } else { value }
            }
        }
    }

    /// A scalar register at a width, with anything above its own bits.
    pub fn scalar(&mut self, register: Register, width: u32) -> Term {
        let Content::Word(word) = self.contents[register] else { unreachable!("the rule reader checks classes") };
        if width > word.width() { self.sheet.unknown(width - word.width()).concat(word) } else { word.trunc(width) }
    }

    /// `given` has the sequence's inputs, and `made` the outputs of its steps so far.
    pub fn source(&mut self, source: &Source, given: &[Register], made: &[Register], constants: &[Term]) -> Register {
        match source {
            Source::Input(input) => given[*input],
            Source::Step(step) => made[*step],
            Source::Immediate(number) => self.word(number.eval(constants)),
            Source::Constant { class, lane_bits, lanes } => match self.target[*class].bits {
                // Such a constant repeats for each `vscale`.
                Count { min, scalable: true } => {
                    let period = min.min(lane_bits * lanes.len() as u32);
                    self.add(Content::Repeated(repeated(lanes, *lane_bits, constants, period).lanes(*lane_bits)))
                }
                Count { min, .. } => self.word(repeated(lanes, *lane_bits, constants, min).term()),
            },
            Source::Address { base, index, offset } => {
                let bits = self.target.pointer_bits;
                let mut word = |source: &Source| {
                    let register = self.source(source, given, made, constants);
                    self.scalar(register, bits)
                };
                let scaled = index.as_ref().map(|(index, scale)| word(index) * u128::from(*scale));
                let sum = word(base) + offset.eval(constants).trunc(bits);
                self.word(scaled.map_or(sum, |scaled| sum + scaled))
            }
        }
    }

    /// Gives the register that has the step's output.
    pub fn run(&mut self, step: &Step, given: &[Register], made: &[Register], constants: &[Term]) -> Register {
        let (target, instruction) = (self.target, &self.target[step.instruction]);
        let input = |(source, input): (&Source, &Input)| {
            let (register, width) = (self.source(source, given, made, constants), target.input_bits(*input));
            if width.scalable {
                return register;
            }
            let word = self.scalar(register, width.min);
            self.word(word)
        };
        let inputs: Rc<[Register]> = step.inputs.iter().zip(&instruction.inputs).map(input).collect();
        let Some(definition) = &instruction.vectorwise else {
            let words: Vec<Bits> =
                (0..inputs.len()).map(|i| self.view(inputs.clone(), Term::TRUE).word(i).into()).collect();
            let mut processor = Processor::without_memory(self.sheet, target);
            let output = (instruction.meaning)(&mut processor, &words).term();
            self.trap = self.trap | processor.trap;
            return self.word(output);
        };
        let align = match instruction.effect {
            Effect::Loads(access) | Effect::Stores(access) => access.align,
            _ => 1,
        };
        let width = instruction.output.map_or(Count::ONE, |output| target[output.class].bits);
        let mut view = self.view(inputs.clone(), Term::TRUE);
        let action = definition(&mut view);
        let at_once = view.loads;
        self.note_loads(index(0), Term::TRUE, at_once, align);
        let loads = (instruction.effect != Effect::None).then_some(align);
        match action {
            Action::Trap | Action::Onto(..) => {
                self.trap = Term::TRUE;
                if width.scalable { self.unknown(8) } else { self.word(Term::constant(width.min, 0)) }
            }
            Action::Word(word) => self.word(word),
            Action::Vector(stretch) => self.made(stretch, width, &inputs, loads),
            Action::Fields(each, fields) => {
                let field = |field| match field {
                    Field::Made(stretch) => self.made(stretch, Count::scalable(each), &inputs, loads),
                    Field::Whole(input) => inputs[input],
                    Field::Of(input, number) => self.field(inputs[input], each, number),
                };
                let fields: Vec<Register> = fields.into_iter().map(field).collect();
                if each == width.min { fields[0] } else { self.add(Content::Fields(each, fields)) }
            }
            Action::Store(active, writes) => {
                self.stores.push((Write { active, writes, inputs }, align));
                self.memory
            }
        }
    }

    /// Registers of this width. If making them loads, `loads` has the alignment that it needs.
    fn made(&mut self, stretch: Stretch, width: Count, inputs: &Rc<[Register]>, loads: Option<u32>) -> Register {
        let room = self.count(width) >> u128::from(stretch.bits.ilog2());
        self.defined.push(stretch.active.length.ule(room));
        if let Some(align) = loads {
            let any = self.sheet.unknown(INDEX_BITS);
            let happens = self.is_active(Term::TRUE, &stretch.active, inputs, any);
            let mut view = self.view(inputs.clone(), happens);
            (stretch.lane)(&mut view, any);
            let loads = view.loads;
            self.note_loads(any, happens, loads, align);
        }
        self.add(Content::Made(stretch, inputs.clone()))
    }

    fn note_loads(&mut self, lane: Term, happens: Term, loads: Vec<(Term, u32)>, align: u32) {
        self.loads.extend(loads.into_iter().map(|(address, bytes)| Access { lane, happens, address, bytes, align }));
    }
}

impl Lanes for View<'_, '_> {
    fn vscale(&self) -> Term {
        self.registers.vscale
    }

    fn word(&mut self, input: usize) -> Term {
        let Content::Word(word) = self.registers.contents[self.inputs[input]] else { unreachable!("it is a vector") };
        word
    }

    fn lane(&mut self, input: usize, bits: u32, index: Term) -> Term {
        self.lane_if(Term::TRUE, input, bits, index)
    }

    fn lane_if(&mut self, needed: Term, input: usize, bits: u32, index: Term) -> Term {
        self.registers.lane(self.needed & needed, self.inputs[input], bits, index)
    }

    fn field_lane(&mut self, input: usize, each: u32, field: u32, bits: u32, index: Term) -> Term {
        let field = self.registers.field(self.inputs[input], each, field);
        self.registers.lane(self.needed, field, bits, index)
    }

    fn fold(&mut self, input: usize, length: Term, start: Term, step: Combine) -> Term {
        if let Some(folds) = &mut self.registers.folds {
            let result = self.registers.sheet.unknown(start.width());
            folds.push(Fold { vector: self.inputs[input], length, start, step, result });
            return result;
        }
        self.registers.defined.push(length.value().is_some().into());
        (0..length.value().unwrap_or(0) as u32)
            .fold(start, |so_far, i| step(so_far, self.lane(input, start.width(), index(i))))
    }

    /// Each load is claimed to lie within the value, so the low bits of its distance tell its bytes apart.
    fn load(&mut self, address: Term, bytes: u32) -> Term {
        self.loads.push((address, bytes));
        if self.registers.elements == Some(8 * bytes) {
            return self.registers.own_lane(self.needed, self.registers.memory, address);
        }
        if self.registers.elements.is_some() {
            self.registers.defined.push(Term::FALSE);
            return self.unspecified(8 * bytes);
        }
        let (memory, first) = (self.registers.memory, (address - self.registers.base).trunc(INDEX_BITS));
        let byte = |byte| self.registers.lane(self.needed, memory, 8, first + u128::from(byte));
        (0..bytes).map(byte).collect::<Bits>().term()
    }

    fn unspecified(&mut self, width: u32) -> Term {
        self.registers.sheet.unknown(width)
    }
}
