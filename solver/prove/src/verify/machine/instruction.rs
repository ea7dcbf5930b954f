//! Runs one instruction by its definition in the model.

use std::rc::Rc;

use lanelaw_model::assembly::{Address, Operand, Reading, Timing};
use lanelaw_model::instruction::{Effect, Input, Machine, Standing};
use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::sequence::viewed;
use lanelaw_spec::term::{Bits, Term};

use super::Cases;
use crate::verify::names::{Names, stripped};
use crate::verify::{Halt, Outcome, Walk};

/// What a packet writes, once all its members have read.
#[derive(Default)]
pub struct Effects {
    clobbers: Vec<Register>,
    writes: Vec<(Register, ClassId, Bits, Option<Rc<Cases>>)>,
    /// With whether each happens, and its address.
    pub stores: Vec<(Term, Term, Bits)>,
    pub block_stores: Vec<super::blocks::BlockStore>,
}

impl Effects {
    pub fn write(&mut self, register: Register, class: ClassId, bits: Bits) {
        self.writes.push((register, class, bits, None));
    }
}

/// The machine as one instruction sees it.
struct Run<'w, 'a> {
    walk: &'w mut Walk<'a>,
    stores: Vec<(Term, Term, Bits)>,
    /// Whether each load and store happens, and its address.
    accesses: Vec<(Term, Term)>,
    trap: Term,
    taken: Term,
    halt: Option<Halt>,
}

impl Machine for Run<'_, '_> {
    fn load(&mut self, address: Term, bytes: u32) -> Bits {
        self.load_if(Term::TRUE, address, bytes)
    }

    fn store(&mut self, address: Term, bits: &Bits) {
        self.store_if(Term::TRUE, address, bits);
    }

    fn load_if(&mut self, enabled: Term, address: Term, bytes: u32) -> Bits {
        self.accesses.push((enabled, address));
        let loaded = (enabled != Term::FALSE).then(|| self.walk.load(enabled, address, bytes));
        let loaded = loaded.and_then(|loaded| loaded.map_err(|halt| self.halt = Some(halt)).ok());
        let kept = |bits: Bits| bits.pieces().iter().map(|&piece| enabled.select(piece, piece.like(0))).collect();
        loaded.map_or_else(|| Bits::zeros(8 * bytes), kept)
    }

    fn store_if(&mut self, enabled: Term, address: Term, bits: &Bits) {
        self.accesses.push((enabled, address));
        self.stores.extend((enabled != Term::FALSE).then(|| (enabled, address, bits.clone())));
    }

    fn unspecified(&mut self, width: u32) -> Term {
        Term::variable(width)
    }

    fn trap_if(&mut self, condition: Term) {
        self.trap = self.trap | condition;
    }

    fn branch_if(&mut self, condition: Term) {
        self.taken = self.taken | condition;
    }

    fn vscale(&self) -> u32 {
        self.walk.world.vscale
    }

    fn partial_result(&mut self, term: Term) -> Term {
        self.walk.produce(&term.into(), Names::name).term()
    }
}

/// An offset stays in sight, as it does in an address.
fn name_word(names: &mut Names, term: Term) -> Term {
    let (base, offset) = stripped(term);
    names.name(base) + offset as u128
}

impl Walk<'_> {
    fn address(&mut self, Address { base, index, linked, offset }: &Address<Register>) -> Outcome<Term> {
        let zero = Term::constant(self.target().pointer_bits, 0);
        let scaled = index.map_or(zero, |(index, scale)| self.word(index) * u128::from(scale));
        let linked = linked.as_ref().map_or(Ok(zero), |linked| self.linked(linked))?;
        let parts = [base.map_or(zero, |base| self.word(base)), scaled, linked].map(stripped);
        let offset = parts.iter().fold(*offset, |sum, part| sum.wrapping_add(part.1));
        Ok(parts[0].0 + parts[1].0 + parts[2].0 + offset as u128)
    }

    fn inputs(&mut self, reading: &Reading, effects: &Effects) -> Outcome<Vec<(Bits, Option<Rc<Cases>>)>> {
        let (instruction, mut inputs) = (&self.target()[reading.instruction], Vec::new());
        for (index, (operand, &input)) in reading.inputs.iter().zip(&instruction.inputs).enumerate() {
            let width = self.target().input_bits(input).at(self.world.vscale);
            inputs.push(match (operand, input) {
                (Operand::Register(register), _) if reading.timing == Timing::Forwarded(index) => {
                    let part = |(first, _, bits, cases): &(Register, ClassId, Bits, Option<Rc<Cases>>)| {
                        let low = u32::from(register.unit.checked_sub(first.unit)?) * self.unit_bits(register.bank);
                        let is_within = first.bank == register.bank && low + width <= bits.width();
                        is_within.then(|| (bits.slice(low, width), cases.clone().filter(|_| bits.width() == width)))
                    };
                    effects.writes.iter().find_map(part).ok_or_else(|| self.doubt("what this forwards"))?
                }
                (Operand::Register(register), Input::Register { class, .. }) => (
                    self.read(*register, class),
                    self.cases.get(register).filter(|_| self.target()[class].span == 1).cloned(),
                ),
                (Operand::Address(address), Input::Register { memory: Some(access), .. }) => {
                    let address = self.address(address)?;
                    self.owe_alignment(Term::TRUE, address, access.align)?;
                    let loaded = self.load(Term::TRUE, address, access.bytes)?;
                    (viewed(&loaded, width, &mut self.run()), None)
                }
                (Operand::Address(address), _) => (self.address(address)?.into(), None),
                (Operand::Immediate(value), _) => (Term::constant(width, (*value).into()).into(), None),
                (Operand::Register(_), _) => unreachable!("the decoder reads a register only for a class"),
            });
        }
        Ok(inputs)
    }

    fn owe_alignment(&mut self, guard: Term, address: Term, align: u32) -> Outcome<()> {
        if align > 1 && guard != Term::FALSE {
            match self.choice(address) {
                Some([_, a, b]) => {
                    [a, b].into_iter().try_for_each(|address| self.owe_alignment(guard, address, align))?
                }
                None => {
                    let spot = self.locate(address, None)?;
                    self.alignments.push((guard, spot, align.into(), self.position));
                }
            }
        }
        Ok(())
    }

    /// Gives the condition and the label of a branch.
    pub fn instruction(
        &mut self,
        at: usize,
        readings: &[Reading],
        effects: &mut Effects,
    ) -> Outcome<Option<(Term, String)>> {
        let target = self.target();
        for reading in readings {
            let instruction = &target[reading.instruction];
            let (inputs, cases): (Vec<Bits>, Vec<_>) = self.inputs(reading, effects)?.into_iter().unzip();
            let (output, cases, taken) = match self.by_cases(at, instruction, &inputs, &cases, effects)? {
                Some((output, cases)) => (output, cases, Term::FALSE),
                None => {
                    let mut run = self.run();
                    let output = (instruction.meaning)(&mut run, &inputs);
                    let Run { stores, accesses, trap, taken, halt, .. } = run;
                    // This reading is for another configuration.
                    if trap == Term::TRUE && instruction.vectorwise.is_some() {
                        continue;
                    }
                    halt.map_or(Ok(()), Err)?;
                    self.owe(!trap, "it traps");
                    effects.stores.extend(stores);
                    let address = instruction.inputs.iter().position(|&input| input == Input::Address);
                    if let (Some(index), Effect::Loads(access) | Effect::Stores(access)) =
                        (address, &instruction.effect)
                    {
                        // Elements are aligned one by one, and only those that are moved.
                        let moves = instruction.vectorwise.as_ref().map(|_| Term::any(accesses.iter().map(|it| it.0)));
                        let whole = vec![(moves.unwrap_or(Term::TRUE), inputs[index].term())];
                        for (guard, address) in if instruction.scatters { accesses } else { whole } {
                            self.owe_alignment(guard, address, access.align)?;
                        }
                    }
                    (output, None, taken)
                }
            };
            if let Some(configuration) = &target.frame.configuration {
                let bank = target[configuration.class].bank;
                if configuration.needed_by.contains(&reading.instruction) {
                    self.owe(
                        self.is_configured.into(),
                        "it copies a register while the vector configuration may be invalid",
                    );
                }
                self.is_configured |= reading.output.iter().chain(&instruction.clobbers).any(|it| it.bank == bank);
            }
            if instruction.standing != Standing::Instruction {
                self.trust(format!("the contract of `{}`", instruction.name));
            }
            if instruction.standing == Standing::Helper {
                self.enter_callee(target.frame.stack.alignment);
            }
            effects.clobbers.extend(&instruction.clobbers);
            if let Some((register, class)) = reading.output.zip(instruction.output.map(|output| output.class)) {
                let named = self.produce(&output, if class == target.frame.word { name_word } else { Names::name });
                effects.writes.push((register, class, named, cases));
            }
            // One text may have two results, as a division has.
            let is_other = |other: &&Reading| {
                other.output.is_some_and(|it| {
                    instruction.clobbers.contains(&it) && effects.writes.iter().all(|write| write.0 != it)
                })
            };
            if let Some(other) = readings.iter().find(is_other).filter(|_| instruction.effect == Effect::Traps) {
                self.instruction(at, std::slice::from_ref(other), effects)?;
            }
            return Ok(reading.label.clone().map(|label| (self.produce(&taken.into(), Names::name).term(), label)));
        }
        Err(self.doubt("this instruction under the vector configuration that it meets"))
    }

    pub fn commit(&mut self, Effects { clobbers, writes, stores, block_stores }: Effects) -> Outcome<()> {
        let mut written = Vec::new();
        for register in clobbers {
            self.set_bits(register, &Bits::filled(self.unit_bits(register.bank), Term::variable));
        }
        for (register, class, bits, cases) in writes {
            for unit in register.unit..register.unit + self.target()[class].span {
                if written.contains(&Register { unit, ..register }) {
                    return Err(self.doubt("a packet that writes a register twice"));
                }
                written.push(Register { unit, ..register });
            }
            self.set_bits(register, &self.padded(class, bits));
            self.cases.extend(cases.map(|cases| (register, cases)));
        }
        // A packet may store to the stack that it takes, and to the stack that it gives back.
        let pointer = self.target().frame.stack.pointer;
        let rises = written.contains(&pointer)
            && self.find(self.word(pointer)).is_some_and(|new| self.is_above(new, self.stack));
        if written.contains(&pointer) && !rises {
            self.track_stack()?;
        }
        stores.iter().try_for_each(|(guard, address, bits)| self.store(*guard, *address, bits))?;
        block_stores.into_iter().try_for_each(|store| self.store_block(store))?;
        if rises { self.track_stack() } else { Ok(()) }
    }
}

impl<'a> Walk<'a> {
    fn run(&mut self) -> Run<'_, 'a> {
        Run { walk: self, stores: Vec::new(), accesses: Vec::new(), trap: Term::FALSE, taken: Term::FALSE, halt: None }
    }
}
