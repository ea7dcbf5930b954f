//! Folds loads into the register-or-memory operands of their users.
//!
//! A load is folded only if it has one user, in its own block, which reads no byte that the load did not, needs no
//! more alignment than is known, and comes before any call or store that may change those bytes. Afterwards an
//! address may stand for a register input. A lane that is loaded only to be repeated is folded likewise, into
//! its user's [broadcasting form](crate::broadcast).

use lanelaw_model::instruction::InstructionId;

use crate::code::{Action, Code, Run, Site, Span, Statement};
use crate::facts::{Facts, Form};
use crate::ssa::{Address, Operand, Value};
use crate::touch::Touch;
use crate::usage::{Kind, Kinds, Usage};

/// The most loads that wait for their user at once. Each store is compared with all of them.
const WINDOW: usize = 32;

#[derive(Clone, Copy)]
struct Load {
    statement: usize,
    value: Value,
    touch: Touch,
    address: Option<Address>,
    plain_bytes: u32,
    /// Whether the value has those bytes over and over, in so many bits.
    spread: Option<u32>,
}

/// How a statement can take a load.
struct Fold {
    /// Among those that wait.
    load: usize,
    instruction: InstructionId,
    /// The port that reads the load's value, and the one that is to have its address. They differ if inputs commute.
    source: usize,
    port: usize,
}

pub(crate) fn loads<'a>(code: &mut Code<'a>, facts: &'a Facts) {
    let (target, mut waiting, mut folded) = (facts.target, Vec::<Load>::new(), Vec::new());
    for block in if code.folds { 0..code.function.blocks.len() } else { 0..0 } {
        waiting.clear();
        for index in code.starts[block]..code.starts[block + 1] - 1 {
            let statement = &code.statements[index];
            let Action::Run(run) = &statement.action else {
                waiting.clear();
                continue;
            };
            let lone_output = || run.output.filter(|&value| code.of(value).reads == 1);
            match code.touch(run) {
                Some(store) if store.stores => {
                    waiting.retain(|load| !load.touch.may_overlap(&store, target.pointer_bits));
                }
                Some(touch) => {
                    let Some(value) = lone_output().filter(|_| !touch.memory.volatile) else { continue };
                    let address =
                        touch.stem.and(code.site(run).address).map(|it| Address { offset: touch.offset, ..it });
                    let plain_bytes = facts.plain_bytes(run.form.id());
                    if waiting.len() == WINDOW {
                        waiting.remove(0);
                    }
                    waiting.push(Load { statement: index, value, touch, address, plain_bytes, spread: None });
                }
                None if !waiting.is_empty() && run.form.folds => {
                    let Some(fold) = find(facts, run.form, code.reads(statement), &waiting) else { continue };
                    let load = waiting.remove(fold.load);
                    folded.push(load.statement);
                    if let Some(value) = lone_output()
                        && let Some(plain_bytes) = facts.spread_bytes(fold.instruction)
                    {
                        let spread = target[fold.instruction].output.map(|output| target[output.class].bits.min);
                        waiting.push(Load { statement: index, value, plain_bytes, spread, ..load });
                    }
                    code.statements[index] = apply(code, facts, statement.reads, *run, &fold, &load);
                }
                None => {}
            }
        }
    }
    if !folded.is_empty() {
        folded.sort_unstable();
        code.starts.iter_mut().for_each(|start| *start -= folded.partition_point(|index| index < start));
        let ends = folded.iter().skip(1).copied().chain([code.statements.len()]);
        for (gone, (&index, end)) in folded.iter().zip(ends).enumerate() {
            code.statements.copy_within(index + 1..end, index - gone);
        }
        code.statements.truncate(code.statements.len() - folded.len());
    }
}

fn find(facts: &Facts, user: &Form, reads: &[Value], waiting: &[Load]) -> Option<Fold> {
    for (index, port) in user.ports.iter().enumerate() {
        let Some(access) = port.memory else { continue };
        let from = |source: usize| {
            let load = waiting.iter().position(|load| load.value == reads[source])?;
            let Load { touch, address, plain_bytes, spread, .. } = &waiting[load];
            let instruction = match *spread {
                Some(bits) => {
                    facts.twin(user.id(), port.input.into(), *plain_bytes as usize).filter(|_| 8 * access.bytes <= bits)
                }
                None => (access.bytes <= *plain_bytes && access.align <= touch.memory.align).then_some(user.id()),
            };
            address.and(Some(Fold { load, instruction: instruction?, source, port: index }))
        };
        if let found @ Some(_) = from(index).or_else(|| from(port.partner()?)) {
            return found;
        }
    }
    None
}

/// The statement that takes the user's place.
fn apply<'a>(
    code: &mut Code<'a>,
    facts: &'a Facts,
    reads: Span,
    user: Run<'a>,
    fold: &Fold,
    load: &Load,
) -> Statement<'a> {
    let (address, given, first) = (load.address.expect("it has been found"), reads.range(), code.reads.len());
    code.reads.swap(given.start + fold.source, given.start + fold.port);
    for (port, index) in given.enumerate() {
        let operand = if port == fold.port { Operand::Address(address) } else { Operand::Register(code.reads[index]) };
        operand.each_value(|value| code.reads.push(value));
    }
    let kind =
        |(input, kind)| if input == usize::from(user.form.ports[fold.port].input) { Kind::of(&address) } else { kind };
    let kinds = user.form.usage.kinds.each().enumerate().map(kind).fold(Kinds::default(), Kinds::then);
    let site = Site { address: Some(address), memory: load.spread.and(Some(load.touch.memory)) };
    let run = code.with_site(user, facts.form(Usage { instruction: fold.instruction, kinds }), site);
    Statement { reads: Span::new(first..code.reads.len()), action: Action::Run(run) }
}
