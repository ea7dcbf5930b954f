//! Induction over a loop, from the invariant that the assembly states at its header.
//!
//! The invariant says where each phi is, and which steps have run ahead. All else is taken to stay as it was on the way in; a byte that turns out not
//! to is given up, and the proof starts again. So nothing is assumed that is not checked on every way round.

use std::collections::{BTreeMap, BTreeSet};

use lanelaw_model::assembly::{Reading, Statement, Step};
use lanelaw_model::instruction::Effect;
use lanelaw_model::invariant::{Home, Invariant, Part};
use lanelaw_model::register::{ClassId, Register};
use lanelaw_spec::ir::{BlockId, ValueId};
use lanelaw_spec::term::{Bits, Term};
use lanelaw_spec::types::{Count, Element, Type};

use super::claims::Need;
use super::memory::Spot;
use super::source::{Lane, Object, Value, pack, regroup};
use super::{Halt, Outcome, Walk};

/// The bytes that a loop is known to change.
#[derive(Default)]
pub struct Changed {
    registers: BTreeSet<(Register, u32)>,
    /// By whether they are in the stack pointer's base, and their offset.
    frame: BTreeSet<(bool, i64)>,
    configuration: bool,
}

/// The state at a header, on any way round.
pub struct Header {
    statement: usize,
    block: BlockId,
    /// The bytes that are taken to stay.
    registers: Vec<(Register, u32, Term)>,
    private: BTreeMap<Spot, Term>,
    stack: Spot,
    is_configured: bool,
    values: Vec<Option<Value>>,
    objects: BTreeMap<usize, Object>,
}

/// A member of a phi, as lanes of the width that an invariant reads it at.
struct Member {
    value: ValueId,
    lanes: std::ops::Range<usize>,
    ty: Type,
    carrier: Type,
}

impl Walk<'_> {
    fn phis(&self) -> Vec<ValueId> {
        let instructions = &self.world.task.body.blocks[self.block.index()].instructions;
        instructions[..self.index].iter().filter_map(|phi| phi.result).collect()
    }

    fn phi_member(&self, part: &Part) -> Option<Member> {
        let values = &self.world.task.body.values;
        let value =
            self.phis().into_iter().find(|phi| values[phi.index()].name.escape_default().eq(part.value.chars()))?;
        let leaves = values[value.index()].ty.leaves();
        let (ty, first) =
            (leaves.get(part.member)?.1.clone(), leaves[..part.member].iter().map(|it| self.scale().lanes(it.1)).sum());
        let (lanes, bits) = (ty.lanes()?, ty.element()?.bits());
        let carrier = Type::Vector(Count { min: lanes.min * bits / part.bits, ..lanes }, Element::Int(part.bits));
        (lanes.min * bits).is_multiple_of(part.bits).then(|| Member {
            value,
            lanes: first..first + self.scale().lanes(&ty),
            ty,
            carrier,
        })
    }

    /// The lanes of a member that a part has, each with its number there and its place in the register.
    fn placed(&self, part: &Part, member: &Member) -> Vec<(usize, u32)> {
        let is_scaled = member.ty.is_scalable();
        let per_part = part.layout.lanes.at(if is_scaled { self.world.vscale } else { 1 });
        let place = |lane: usize| {
            let (number, index) = part.layout.place(lane as u32, per_part);
            (number == part.number).then_some((lane, index as u32 * part.layout.lane_bits))
        };
        (0..self.scale().lanes(&member.carrier)).filter_map(place).collect()
    }

    fn home_spot(&self, bytes: i64, units: i64) -> Spot {
        let unit = self.target().frame.scalable.map_or(0, |scalable| self.unit_bits(scalable.bank) / 8);
        self.stack.plus(bytes + units * i64::from(unit))
    }

    fn home_bits(&mut self, home: Home, part: &Part) -> Bits {
        let width = self.target()[part.layout.class].bits.at(self.world.vscale);
        match home {
            Home::Register(register) => self.read(register, part.layout.class),
            Home::Frame { bytes, units } => {
                self.private_bits(self.home_spot(bytes, units), width.div_ceil(8).into()).resize(width)
            }
        }
    }

    fn carried(&self, member: &Member) -> Vec<Lane> {
        let value = self.values[member.value.index()].as_ref().expect("the phis have been given values");
        regroup(self.scale(), &member.carrier, &pack(self.scale(), &member.ty, &value[member.lanes.clone()]))
    }

    fn check_invariant<'i>(&mut self, invariant: &'i Invariant) -> Outcome<Vec<(Home, &'i Part, Member)>> {
        let mut facts: Vec<(Home, &Part, Member)> = Vec::new();
        for (home, part) in &invariant.facts {
            // Two places of one poison lane need not agree.
            let repeats =
                |other: &Part| other.number == part.number || (other.layout, other.bits) != (part.layout, part.bits);
            if facts
                .iter()
                .any(|(_, other, _)| (&other.value, other.member) == (&part.value, part.member) && repeats(other))
            {
                return Err(self.doubt("an invariant that has a value in two places"));
            }
            let member = self
                .phi_member(part)
                .ok_or_else(|| self.doubt(&format!("a fact about %{}, which is no such phi", part.value)))?;
            let (bits, lanes, layout) = (self.home_bits(*home, part), self.carried(&member), part.layout);
            for (lane, low) in self.placed(part, &member) {
                let what = || format!("lane {lane} of %{}, at the header of `{}`,", part.value, invariant.block);
                if low + layout.lane_bits > bits.width() {
                    return Err(self.doubt("a fact about more lanes than its register has"));
                }
                let (element, is_filled) = layout.fill.decode(bits.slice(low, layout.lane_bits).term(), part.bits);
                self.require_lane(lanes[lane], element, what)?;
                self.require(is_filled, || format!("{} may break its fill", what()))?;
            }
            facts.push((*home, part, member));
        }
        self.compare_objects().map(|()| facts)
    }

    /// Meets a header. The second time, the path is over.
    pub fn header(&mut self, statement: usize, invariant: &Invariant) -> Outcome<()> {
        let (facts, ahead) = (self.check_invariant(invariant)?, self.steps_ahead(statement)?);
        for (readings, register, class) in &ahead {
            let before = self.read(*register, *class);
            self.run_alone(statement, readings)?;
            let same = before.lanes(8).into_iter().zip(self.read(*register, *class).lanes(8)).map(|(a, b)| a.equals(b));
            self.require(Term::all(same), || {
                format!("a step may not have run at the header of `{}`", invariant.block)
            })?;
        }
        if let Some(header) = self.headers.iter().find(|header| header.statement == statement).cloned() {
            return self.close(&header).and(Err(Halt::Over));
        }
        let (before, entering) = (self.registers.clone(), self.values.clone());
        self.forget_changes(statement);
        let (was_kept, private) = (self.registers.clone(), self.private.clone());
        for phi in self.phis() {
            let old = entering[phi.index()].iter().flat_map(|value| value.iter());
            let alike = |lane: &Lane| {
                let first = self.samples(lane.bits)[0];
                Lane::exactly(self.names().sampled(lane.bits.width(), |samples| samples[0] = first))
            };
            self.values[phi.index()] = Some(old.map(alike).collect());
        }
        let mut written = (BTreeSet::new(), BTreeSet::new());
        for &(_, register, class) in &ahead {
            self.set_bits(register, &Bits::filled(self.target()[class].bits.at(self.world.vscale), Term::variable));
            written
                .0
                .extend((0..self.target()[class].span).map(|step| Register { unit: register.unit + step, ..register }));
        }
        for (home, part, member) in &facts {
            self.install(*home, part, member, &mut written)?;
        }
        ahead.iter().try_for_each(|(readings, ..)| self.run_alone(statement, readings))?;
        self.share_objects();

        let mut registers = Vec::new();
        for register in self.all_units().into_iter().filter(|register| !written.0.contains(register)) {
            let [old, new] =
                [&before, &was_kept].map(|file| bytes_of(&file[register.bank.index()][usize::from(register.unit)]));
            registers.extend(
                (0..)
                    .zip(old.into_iter().zip(new))
                    .filter(|(_, (old, new))| old == new)
                    .map(|(at, (old, _))| (register, at, old)),
            );
        }
        let is_shared = |spot: &Spot| {
            self.objects.values().any(|it| {
                it.home.is_some_and(|home| {
                    home.base == spot.base && (0..it.size as i64).contains(&(spot.offset - home.offset))
                })
            })
        };
        let private = private.into_iter().filter(|(spot, _)| !written.1.contains(spot) && !is_shared(spot)).collect();
        let mut values = self.values.clone();
        // The header's own values are made anew before they are read.
        let own = &self.world.task.body.blocks[self.block.index()].instructions;
        own.iter().filter_map(|instruction| instruction.result).for_each(|value| values[value.index()] = None);
        let (stack, is_configured, objects) = (self.stack, self.is_configured, self.objects.clone());
        self.headers.push(
            Header { statement, block: self.block, registers, private, stack, is_configured, values, objects }.into(),
        );
        self.cases.clear();
        Ok(())
    }

    /// The steps that an invariant says have run, each with the register that it writes, whole units of which it must.
    fn steps_ahead(&self, statement: usize) -> Outcome<Vec<(Vec<Reading>, Register, ClassId)>> {
        let (task, target) = (self.world.task, self.target());
        let read = |text: &[Statement; 2]| {
            let (Step::Run(readings), _) = task.decoder.decode(text)? else { return None };
            let (register, class) = (readings[0].output?, target[readings[0].instruction].output?.class);
            let only_computes = |reading: &Reading| {
                let instruction = &target[reading.instruction];
                let is_alike =
                    reading.output == Some(register) && instruction.output.is_some_and(|it| it.class == class);
                is_alike && instruction.effect == Effect::None && instruction.clobbers.is_empty()
            };
            let is_whole = target[class].bits.at(self.world.vscale)
                == u32::from(target[class].span) * self.unit_bits(register.bank);
            let is_special = [Some(target.frame.stack.pointer), target.frame.zero].contains(&Some(register));
            (is_whole && !is_special && readings.iter().all(only_computes)).then_some((readings, register, class))
        };
        let steps = task.assembly.ahead.get(&statement).into_iter().flatten().map(read);
        steps.collect::<Option<_>>().ok_or_else(|| self.doubt("an invariant with a step that does more than compute"))
    }

    fn forget_changes(&mut self, statement: usize) {
        let changes = self.world.task.changes.borrow();
        let Some(changed) = changes.get(&statement) else { return };
        for register in BTreeSet::from_iter(changed.registers.iter().map(|byte| byte.0)) {
            let width = self.unit_bits(register.bank);
            let [old, new] =
                [self.bits_from(register, width), Bits::filled(width, Term::variable)].map(|bits| bytes_of(&bits));
            let byte = |index: usize| {
                if changed.registers.contains(&(register, index as u32)) { new[index] } else { old[index] }
            };
            self.set_bits(register, &(0..old.len()).map(byte).collect());
        }
        let stack = self.stack.base;
        self.private.retain(|spot, _| {
            ![0, stack].contains(&spot.base) || !changed.frame.contains(&(spot.base == stack, spot.offset))
        });
        self.is_configured &= !changed.configuration;
    }

    /// Puts a part of a phi where the invariant says that it is, among anything else.
    fn install(
        &mut self,
        home: Home,
        part: &Part,
        member: &Member,
        written: &mut (BTreeSet<Register>, BTreeSet<Spot>),
    ) -> Outcome<()> {
        let (layout, lanes, mut bits) = (part.layout, self.carried(member), Bits::default());
        for (lane, low) in self.placed(part, member) {
            let gap = Bits::filled(low - bits.width(), Term::variable);
            bits = bits.then(gap).then(layout.fill.encode(lanes[lane].bits, layout.lane_bits, Term::variable));
        }
        let class = &self.target()[layout.class];
        let rest = Bits::filled(class.bits.at(self.world.vscale) - bits.width(), Term::variable);
        let bits = bits.then(rest);
        let is_new = match home {
            Home::Register(register) => {
                let more = u32::from(class.span) * self.unit_bits(class.bank) - bits.width();
                let is_boxed = self.target().frame.boxed == Some(layout.class);
                let all = if is_boxed {
                    self.padded(layout.class, bits)
                } else {
                    bits.then(Bits::filled(more, Term::variable))
                };
                self.set_bits(register, &all);
                let is_special =
                    [Some(self.target().frame.stack.pointer), self.target().frame.zero].contains(&Some(register));
                !is_special
                    && (register.unit..register.unit + class.span)
                        .all(|unit| written.0.insert(Register { unit, ..register }))
            }
            Home::Frame { bytes, units } => {
                let mut spots = self.home_spot(bytes, units).span((bits.width() / 8).into()).zip(bits.lanes(8));
                spots.all(|(spot, byte)| {
                    self.private_store(Term::TRUE, spot, byte);
                    self.may_touch(spot, true) && written.1.insert(spot)
                })
            }
        };
        if is_new { Ok(()) } else { Err(self.doubt("an invariant that has two values in one place")) }
    }

    /// Checks that all else is as it was at the header.
    fn close(&mut self, header: &Header) -> Outcome<()> {
        let is_same = |old: Term, new: Term| {
            let [before, after] = [old, new].map(|byte| self.samples(byte));
            before == after && self.holds(old.equals(new), Need::Guess)
        };
        let mut changes = self.world.task.changes.borrow_mut();
        let (changed, mut is_changed) = (changes.entry(header.statement).or_default(), false);
        for bytes in header.registers.chunk_by(|a, b| a.0 == b.0) {
            let register = bytes[0].0;
            let now = bytes_of(&self.registers[register.bank.index()][usize::from(register.unit)]);
            let is_lost =
                |&&(_, at, old): &&(Register, u32, Term)| old != now[at as usize] && !is_same(old, now[at as usize]);
            let Some(first) = bytes.iter().find(is_lost) else { continue };
            if register == self.target().frame.stack.pointer {
                return Err(self.doubt("a loop that moves the stack pointer"));
            }
            // What lies above a lost byte is seldom worth keeping.
            changed.registers.extend(
                bytes
                    .iter()
                    .filter(|byte| byte.1 >= first.1 && byte.2 != now[byte.1 as usize])
                    .map(|byte| (register, byte.1)),
            );
            is_changed = true;
        }
        for (spot, &old) in &header.private {
            if !self.private.get(spot).is_some_and(|&new| is_same(old, new)) {
                if ![0, header.stack.base].contains(&spot.base)
                    || !changed.frame.insert((spot.base == header.stack.base, spot.offset))
                {
                    return Err(self.doubt("a loop that changes this memory"));
                }
                is_changed = true;
            }
        }
        changed.configuration |= header.is_configured && !self.is_configured;
        if is_changed || header.is_configured && !self.is_configured {
            return Err(Halt::Again);
        }
        let stays = |(old, new): (&Option<Value>, &Option<Value>)| old.is_none() || old == new;
        let is_kept = |(base, old): (&usize, &Object)| {
            old.home == self.objects[base].home && (old.home.is_some() || *old == self.objects[base])
        };
        if header.block != self.block || !header.values.iter().zip(&self.values).all(stays) {
            return Err(self.doubt("a loop around this one that has no invariant"));
        } else if header.objects.len() != self.objects.len() || !header.objects.iter().all(is_kept) {
            return Err(self.unsupported("a loop that changes an `alloca`"));
        }
        Ok(())
    }
}

/// The last may be short.
fn bytes_of(bits: &Bits) -> Vec<Term> {
    let (mut bytes, width) = (bits.lanes(8), bits.width());
    bytes.extend((width % 8 != 0).then(|| bits.slice(width / 8 * 8, width % 8).term()));
    bytes
}
