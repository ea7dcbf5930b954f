//! Follows the assembly to its next stop: a call, a return, a trap or a loop's invariant.

mod blocks;
mod instruction;
mod overlap;
mod registers;

use std::rc::Rc;

use lanelaw_model::assembly::{Content, Linked, Reading, Step, Timing};
use lanelaw_model::instruction::Effect;
use lanelaw_model::invariant::Invariant;
use lanelaw_model::register::Register;
use lanelaw_spec::ir::Linkage;
use lanelaw_spec::term::Term;

pub use blocks::{Cases, Supposition};
use instruction::Effects;
pub use overlap::{Crossing, Overlap, Zone};

use super::claims::Need;
use super::memory::Kind;
use super::task::Decoded;
use super::{Halt, Outcome, Walk};

/// The statements and the lanes of one attempt, and of all replays.
pub const MOST_STEPS: usize = 400_000;

#[derive(Clone)]
pub enum Stop<'a> {
    Call(Callee),
    Return,
    Trap,
    /// It runs out of the function.
    Astray,
    Header(usize, &'a Invariant),
}

#[derive(Clone)]
pub enum Callee {
    Named(String),
    At(Term),
}

/// A step, after its first statement.
type Member = (usize, Decoded);

/// What a packet does once its members have.
enum Leave<'a> {
    Jump(Term, String),
    Stop(Stop<'a>),
    ReturnAfter,
}

impl<'a> Walk<'a> {
    /// Runs to the next stop. The other side of each branch joins `forks`.
    pub fn run_machine(&mut self, forks: &mut Vec<Walk<'a>>) -> Outcome<Stop<'a>> {
        let statements = &self.world.task.assembly.statements;
        if let Some(overlap) = self.overlap.take() {
            self.run_round(&overlap, true, forks)?;
        }
        loop {
            let statement = &statements[self.next];
            self.position = statement.position;
            self.step()?;
            match &statement.content {
                Content::End => return Ok(Stop::Astray),
                Content::Invariant(invariant) => {
                    self.next += 1;
                    if !self.is_replay() {
                        let (header, overlap) = (Stop::Header(self.next, invariant), self.overlapping()?);
                        overlap.iter().try_for_each(|overlap| self.run_round(overlap, false, forks))?;
                        self.overlap = overlap;
                        return Ok(header);
                    }
                }
                Content::Code(_) => {
                    let mut next = self.next;
                    let members = self.members(&mut next)?;
                    self.next = next;
                    let leaves = self.issue(members)?;
                    if let Some(stop) = self.leave(leaves, forks)? {
                        return Ok(stop);
                    }
                }
            }
        }
    }

    /// Counts one statement, or one lane of the source's.
    pub fn step(&self) -> Outcome<()> {
        self.world.steps.set(self.world.steps.get() + 1);
        let is_spent = match self.is_replay() {
            true => self.world.steps.get() > MOST_STEPS / 4,
            false => self.world.steps.get() > MOST_STEPS || self.world.task.judge.is_spent(),
        };
        if is_spent { Err(self.doubt("within its budget what paths as long or as many as these do")) } else { Ok(()) }
    }

    fn decoded(&self, at: usize) -> Outcome<Rc<(Step, usize)>> {
        let (task, statement) = (self.world.task, &self.world.task.assembly.statements[at]);
        let decode = || task.decoder.decode(&task.assembly.statements[at..]).map(Rc::new);
        task.decoded.borrow_mut().entry(at).or_insert_with(decode).clone().ok_or_else(|| {
            let text =
                if let Content::Code(text) = &statement.content { text.replace('\t', " ") } else { String::new() };
            Halt::Unknown(statement.position, format!("`{text}` is outside the model of {}", task.target.name))
        })
    }

    /// Those of the packet at `next`, which then moves past it.
    fn members(&self, next: &mut usize) -> Outcome<Vec<Member>> {
        let mut members = Vec::new();
        while members.is_empty() || self.world.task.assembly.statements[*next].joins {
            let decoded = self.decoded(*next)?;
            members.push((*next, decoded.clone()));
            *next += decoded.1;
        }
        Ok(members)
    }

    /// Every member of a packet reads what was there before it, unless its timing says otherwise.
    fn issue(&mut self, mut members: Vec<Member>) -> Outcome<Vec<(usize, Leave<'a>)>> {
        let statements = &self.world.task.assembly.statements;
        let timing = |step: &Step| if let Step::Run(readings) = step { readings[0].timing } else { Timing::Usual };
        let (mut effects, mut leaves) = (Effects::default(), Vec::new());
        // The store of a vector takes the slot whose store comes last.
        let stores_last = |step: &Step| {
            matches!(step, Step::Run(readings) if matches!(
                self.target()[readings[0].instruction].effect, Effect::Stores(access) if access.bytes > 8
            ))
        };
        members.sort_by_key(|(_, decoded)| (timing(&decoded.0).min(Timing::Forwarded(0)), stores_last(&decoded.0)));
        for (at, decoded) in &members {
            self.position = statements[*at].position;
            leaves.extend(self.member(*at, &decoded.0, &mut effects)?.map(|leave| (*at, leave)));
            if timing(&decoded.0) == Timing::Early {
                self.commit(std::mem::take(&mut effects))?;
            }
        }
        self.commit(effects).map(|()| leaves)
    }

    fn leave(&mut self, mut leaves: Vec<(usize, Leave<'a>)>, forks: &mut Vec<Walk<'a>>) -> Outcome<Option<Stop<'a>>> {
        leaves.sort_by_key(|leave| leave.0);
        if leaves.len() > 1 && leaves.iter().any(|leave| matches!(leave.1, Leave::Stop(Stop::Call(_)))) {
            return Err(self.doubt("a packet that both calls and jumps"));
        }
        for (_, leave) in leaves {
            match leave {
                Leave::Stop(Stop::Call(Callee::Named(name))) if self.call_helper(&name)? => {}
                Leave::Stop(stop) => return Ok(Some(stop)),
                Leave::ReturnAfter => {
                    return self.member(0, &Step::Return, &mut Effects::default()).map(|_| Some(Stop::Return));
                }
                Leave::Jump(condition, label) => {
                    if self.branch(condition, &label, forks)? {
                        break;
                    }
                }
            }
        }
        Ok(None)
    }

    /// Runs an instruction that is no statement of the code, and does not branch.
    pub fn run_alone(&mut self, at: usize, readings: &[Reading]) -> Outcome<()> {
        let mut effects = Effects::default();
        self.instruction(at, readings, &mut effects)?;
        self.commit(effects)
    }

    fn member(&mut self, at: usize, step: &Step, effects: &mut Effects) -> Outcome<Option<Leave<'a>>> {
        let (frame, word) = (&self.target().frame, self.target().pointer_bits / 8);
        let stop = |stop| Ok(Some(Leave::Stop(stop)));
        match step {
            Step::Run(readings) => {
                return Ok(self.instruction(at, readings, effects)?.map(|(taken, to)| Leave::Jump(taken, to)));
            }
            Step::Jump(label) => return Ok(Some(Leave::Jump(Term::TRUE, label.clone()))),
            Step::Call(name) => return stop(Stop::Call(Callee::Named(name.clone()))),
            Step::CallIndirect(register) => return stop(Stop::Call(Callee::At(self.word(*register)))),
            Step::Return => {
                let address = match frame.stack.link {
                    Some(link) => self.word(link),
                    None => self.pop(effects)?,
                };
                self.owe(address.equals(self.return_address), "it does not return to its caller");
                return stop(Stop::Return);
            }
            Step::ReturnAfter if frame.stack.link.is_some() => return Ok(Some(Leave::ReturnAfter)),
            Step::ReturnAfter => return Err(self.doubt("where this returns to")),
            Step::Trap => return stop(Stop::Trap),
            Step::Locate(linked, register) => {
                let address = self.linked(linked)?;
                effects.write(*register, frame.word, address.into());
            }
            Step::Push(register) => {
                let top = self.word(frame.stack.pointer) - u128::from(word);
                effects.write(frame.stack.pointer, frame.word, top.into());
                effects.stores.push((Term::TRUE, top, self.word(*register).into()));
            }
            Step::Pop(register) => {
                let popped = self.pop(effects)?;
                effects.write(*register, frame.word, popped.into());
            }
            Step::Narrow => {
                if let Some(class) = frame.narrow {
                    for unit in 0..self.target().banks[self.target()[class].bank.index()].units.min(16) {
                        let register = Register { bank: self.target()[class].bank, unit };
                        effects.write(register, class, self.read(register, class));
                    }
                }
            }
            Step::Nothing => {}
        }
        Ok(None)
    }

    fn pop(&mut self, effects: &mut Effects) -> Outcome<Term> {
        let (frame, bytes) = (&self.target().frame, self.target().pointer_bits / 8);
        let top = self.word(frame.stack.pointer);
        effects.write(frame.stack.pointer, frame.word, (top + u128::from(bytes)).into());
        Ok(self.load(Term::TRUE, top, bytes)?.term())
    }

    /// Whether this path takes the branch.
    fn branch(&mut self, condition: Term, label: &str, forks: &mut Vec<Walk<'a>>) -> Outcome<bool> {
        let to = self.world.task.assembly.labels.get(label).copied();
        let to = to.ok_or_else(|| self.doubt(&format!("a jump to `{label}`, which is no label here")))?;
        if self.holds(!condition, Need::Guess) {
            return Ok(false);
        } else if !self.holds(condition, Need::Guess) {
            let mut other = self.fork()?;
            other.assume(!condition)?;
            forks.push(other);
            self.assume(condition)?;
        }
        if to < self.next && !self.is_replay() {
            let turns = self.turns.entry(to).or_default();
            *turns += 1;
            if *turns >= self.world.task.options.bound {
                self.world.task.is_bounded.set(true);
                return Err(Halt::Over);
            }
        }
        self.next = to;
        Ok(true)
    }

    /// The address of a symbol. One that is not the source's has the assembly's own constants.
    pub fn symbol(&mut self, name: &str) -> Outcome<Term> {
        let (task, name) = (self.world.task, name.trim_start_matches('\u{1}'));
        if let Some(&address) = self.symbols.get(name) {
            return Ok(address);
        }
        let named = |name: &str| task.module.globals.iter().find(|it| it.name.trim_start_matches('\u{1}') == name);
        let linkage = |name: &str| named(name).map(|it| it.linkage).or(task.module.function(name).map(|it| it.linkage));
        // llc puts `.L` before a private name, and then has no label without it.
        let bare =
            name.strip_prefix(".L").filter(|bare| linkage(name).is_none() && !task.assembly.names.contains(*bare));
        if let Some(bare) = bare.filter(|bare| linkage(bare) == Some(Linkage::Internal)) {
            return self.symbol(bare);
        }
        let (global, function) = (named(name), task.module.function(name));
        let is_declared =
            global.is_some_and(|it| it.initializer.is_none()) || function.is_some_and(|it| it.body.is_none());
        if is_declared && task.assembly.names.contains(name) {
            return Err(self.doubt(&format!("`{name}`, which the assembly defines and the source does not")));
        }
        let address = match (global, task.assembly.constants.get(name).filter(|it| !it.bytes.is_empty())) {
            (Some(global), _) => {
                let address = self.outside_pointer(0, global.align);
                let spot = self.locate(address, Some(0))?;
                let may_be_null = is_declared && global.linkage == Linkage::Weak;
                let end = spot.offset.saturating_add_unsigned(global.ty.alloc_size());
                self.promised.extend((!may_be_null).then_some((spot, end)));
                address
            }
            (None, Some(constant)) if function.is_none() => {
                let start = self.region(constant.bytes.len() as u64, 0, constant.align);
                let bytes = constant.bytes.iter().map(|&byte| Term::constant(8, byte.into()));
                self.private.extend(start.span(constant.bytes.len() as u64).zip(bytes));
                self.address_of(start)
            }
            _ if task.assembly.names.contains(name)
                && !task.assembly.labels.contains_key(name)
                && function.is_none() =>
            {
                return Err(self.doubt(&format!("what `{name}` holds")));
            }
            _ => self.outside_pointer(0, 1),
        };
        self.symbols.insert(name.into(), address);
        global.filter(|_| self.is_replay()).map_or(Ok(()), |global| self.learn_contents(global, address))?;
        Ok(address)
    }

    fn linked(&mut self, linked: &Linked) -> Outcome<Term> {
        let (Linked::Whole(name) | Linked::High(name) | Linked::Low(name)) = linked;
        let whole = self.symbol(name)?;
        let low = whole.trunc(12).sext(whole.width());
        Ok(match linked {
            Linked::Whole(_) => whole,
            Linked::High(_) => whole - low,
            Linked::Low(_) => low,
        })
    }

    /// Follows the stack pointer. What it rises past is lost.
    fn track_stack(&mut self) -> Outcome<()> {
        let stack = self.locate(self.word(self.target().frame.stack.pointer), None)?;
        if !matches!(self.bases[stack.base].kind, Kind::Frame(..)) {
            return Err(self.doubt("where the stack pointer points"));
        } else if !self.is_above(self.stack, stack) {
            self.forget_below(stack.plus(-(self.world.task.plan.red_zone as i64)));
        }
        if !self.is_above(self.incoming(), stack) {
            let height = self.address_of(stack) - self.address_of(self.incoming());
            self.owe(height.sle(height.like(0)), "it raises the stack pointer into its caller's frame");
        }
        self.stack = stack;
        Ok(())
    }
}
