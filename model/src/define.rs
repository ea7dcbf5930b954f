//! The words in which every target writes its instructions.
//!
//! A definition starts from a name and a syntax, says what is out of the ordinary, and ends with its meaning.

use std::sync::Arc;

use lanelaw_spec::term::{Bits, Term};
use lanelaw_spec::types::Count;

use crate::instruction::{Access, Constraint, Cost, Effect, Input, Instruction, Machine, Output, SIMPLE, Standing};
use crate::packet::Issue;
use crate::register::{ClassId, Register};
use crate::vectorwise::{self, Action, Lanes, Vectorwise};

/// The instructions of one target, as they are defined.
#[derive(Default)]
pub(crate) struct Table(pub Vec<Instruction>);

/// An instruction that has no meaning yet.
#[must_use = "an instruction joins its table once it has a meaning"]
pub(crate) struct Draft<'a> {
    table: &'a mut Table,
    instruction: Instruction,
}

/// A number below ten, as names and syntaxes spell it.
pub(crate) fn digit(number: usize) -> &'static str {
    &"0123456789"[number..=number]
}

impl Table {
    /// With room for about so many. An instruction is large, so that growing the table costs as much as filling it.
    pub fn with_room(room: usize) -> Table {
        Table(Vec::with_capacity(room))
    }

    pub fn define(&mut self, name: impl Into<String>, syntax: impl Into<String>) -> Draft<'_> {
        let instruction = Instruction {
            name: name.into(),
            syntax: syntax.into(),
            inputs: Vec::new(),
            output: None,
            clobbers: Vec::new(),
            commutes: None,
            effect: Effect::None,
            rounds_down: false,
            turns_by: None,
            scatters: false,
            apart: false,
            projects: None,
            standing: Standing::Instruction,
            cost: SIMPLE,
            issue: Issue::default(),
            vectorwise: None,
            meaning: Arc::new(|_, _| Bits::default()),
        };
        Draft { table: self, instruction }
    }
}

impl Draft<'_> {
    pub fn takes(mut self, inputs: impl IntoIterator<Item = Input>) -> Self {
        self.instruction.inputs.extend(inputs);
        self
    }

    pub fn gives(self, class: ClassId) -> Self {
        self.gives_at(class, Constraint::Free)
    }

    pub fn gives_at(mut self, class: ClassId, constraint: Constraint) -> Self {
        self.instruction.output = Some(Output { class, constraint });
        self
    }

    pub fn clobbers(mut self, registers: impl IntoIterator<Item = Register>) -> Self {
        self.instruction.clobbers.extend(registers);
        self
    }

    pub fn commutes(mut self, inputs: Option<(usize, usize)>) -> Self {
        self.instruction.commutes = inputs;
        self
    }

    pub fn effect(mut self, effect: Effect) -> Self {
        self.instruction.effect = effect;
        self
    }

    pub fn cost(mut self, cost: Cost) -> Self {
        self.instruction.cost = cost;
        self
    }

    pub fn rounds_down(mut self) -> Self {
        self.instruction.rounds_down = true;
        self
    }

    pub fn turns_by(mut self, input: usize) -> Self {
        self.instruction.turns_by = Some(input);
        self
    }

    pub fn apart(mut self, apart: bool) -> Self {
        self.instruction.apart = apart;
        self
    }

    pub fn scatters(mut self, scatters: bool) -> Self {
        self.instruction.scatters = scatters;
        self
    }

    pub fn projects(mut self, unit: u8) -> Self {
        self.instruction.projects = Some(unit);
        self
    }

    pub fn standing(mut self, standing: Standing) -> Self {
        self.instruction.standing = standing;
        self
    }

    pub fn issue(mut self, change: impl FnOnce(&mut Issue)) -> Self {
        change(&mut self.instruction.issue);
        self
    }

    pub fn means(self, meaning: impl Fn(&mut dyn Machine, &[Bits]) -> Bits + Send + Sync + 'static) {
        self.table.0.push(Instruction { meaning: Arc::new(meaning), ..self.instruction });
    }

    /// A meaning for every vector length. `output` is the width of the output's class.
    pub fn vectorwise(mut self, output: Count, definition: impl Fn(&mut dyn Lanes) -> Action + Send + Sync + 'static) {
        let definition: Vectorwise = Arc::new(definition);
        self.instruction.meaning = vectorwise::meaning(definition.clone(), output);
        self.table.0.push(Instruction { vectorwise: Some(definition), ..self.instruction });
    }

    /// The meaning of a load from an address into a register of `width` bits, whose other bits it clears.
    pub fn loads(self, class: ClassId, width: u32, access: Access) {
        let draft = self.takes([Input::Address]).gives(class).effect(Effect::Loads(access));
        draft.means(move |machine, x| machine.load(x[0].term(), access.bytes).resize(width));
    }

    /// The meaning of a store of a register's lowest bytes. The address comes first.
    pub fn stores(self, class: ClassId, access: Access) {
        let draft = self.takes([Input::Address, Input::register(class)]).effect(Effect::Stores(access));
        draft.does(move |machine, x| machine.store(x[0].term(), &x[1].slice(0, access.bytes * 8)));
    }

    /// The meaning of a copy within a class.
    pub fn copies(self, class: ClassId) {
        self.takes([Input::register(class)]).gives(class).means(|_, x| x[0].clone());
    }

    /// The meaning of an instruction that has no output.
    pub fn does(self, action: impl Fn(&mut dyn Machine, &[Bits]) + Send + Sync + 'static) {
        self.means(move |machine, inputs| {
            action(machine, inputs);
            Bits::default()
        });
    }
}

/// An operation on two lanes.
pub(crate) type Binary = fn(Term, Term) -> Term;

/// Applies `op` to the lanes of `bits` bits that stand side by side in `a` and `b`.
pub(crate) fn zip(bits: u32, a: &Bits, b: &Bits, mut op: impl FnMut(Term, Term) -> Term) -> Bits {
    a.lanes(bits).into_iter().zip(b.lanes(bits)).map(|(a, b)| op(a, b)).collect()
}

/// The number of the lane that a mask enables after `rank` others, or else the count of its lanes.
pub(crate) fn enabled_lane(mask: &[Term], rank: Term) -> Term {
    let mut so_far = rank.like(0);
    mask.iter().fold(rank.like(0), |passed, is_on| {
        so_far = so_far + is_on.zext(rank.width());
        passed + so_far.ule(rank).zext(rank.width())
    })
}

/// The one of `lanes` that the low bits of `index` name. There are a power of two of them.
pub(crate) fn pick(lanes: &[Term], index: Term) -> Term {
    match (index.value(), lanes) {
        (Some(index), _) => lanes[index as usize % lanes.len()],
        (None, [only]) => *only,
        (None, _) => {
            let (low, high) = lanes.split_at(lanes.len() / 2);
            index.bit(low.len().ilog2()).select(pick(high, index), pick(low, index))
        }
    }
}

/// `lane` over and over, to `width` bits.
pub(crate) fn splat(lane: Term, width: u32) -> Bits {
    std::iter::repeat_n(lane, (width / lane.width()) as usize).collect()
}
