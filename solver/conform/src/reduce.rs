//! Makes a failing test as small as it can be while it still fails in the same way.

use std::collections::HashSet;
use std::time::Duration;

use lanelaw_spec::ir::{
    BlockId, Body, Constant, Instruction, Intrinsic, Kind, Module, Operand, Terminator, Value, ValueId,
};
use lanelaw_spec::semantics::{Flags, Op};
use lanelaw_spec::types::{Element, Type};

use crate::bench::{Bench, Fault, Kind as Failure, Outcome};
use crate::machine::{Error, Limits};
use crate::test::{Origin, Test, in_memory, size};

/// How many candidates are tried at once, and how many times.
const BATCH: usize = 12;
const MOST_BATCHES: usize = 32;
/// Each candidate that hangs takes this long, so fewer are tried.
const HANG: Duration = Duration::from_secs(2);
const MOST_HANGS: usize = 4;
/// A load that stands for a value reads from one of so many places of `%a`, each so many bytes long.
const PLACES: usize = 8;
const PLACE_BYTES: usize = 512;

pub fn reduce(bench: &Bench, mut test: Test, mut fault: Fault) -> Result<(Test, Fault), Error> {
    let (first, is_hang) = ((test.clone(), fault.clone()), fault.kind.is_hang());
    let limits = Limits { time: if is_hang { bench.limits.time.min(HANG) } else { bench.limits.time }, ..bench.limits };
    // What stops the compiler on one candidate stops it on the whole batch.
    let is_batched = fault.kind <= Failure::CodeCrash && !matches!(test.origin, Origin::User);
    let (mut tries, mut steps) = (if is_batched { MOST_BATCHES } else { 4 * MOST_BATCHES }, 0);
    let mut passed = HashSet::new();
    'smaller: while !is_hang || steps < MOST_HANGS {
        let untried = Vec::from_iter(
            candidates(bench, &test)
                .into_iter()
                .filter(|it| matches!(it.origin, Origin::Call(_)) || !passed.contains(&it.text)),
        );
        for batch in untried.chunks(if is_batched { BATCH } else { 1 }).take(tries) {
            tries -= 1;
            for (candidate, outcome) in batch.iter().zip(bench.judge(batch, limits)?) {
                if let Outcome::Failed(other) = outcome
                    && is_alike(&test, &fault, &other)
                {
                    (test, fault, steps) = (candidate.clone(), other, steps + 1);
                    continue 'smaller;
                }
                passed.insert(candidate.text.clone());
            }
        }
        break;
    }
    // It must fail alone, and under the limits that were asked for.
    Ok(match bench.judge(std::slice::from_ref(&test), bench.limits)?.remove(0) {
        Outcome::Failed(alone) => (test, alone),
        _ if steps > 0 => first,
        _ => {
            (test, Fault { account: fault.account + "\nit fails only beside other tests, or not every time", ..fault })
        }
    })
}

/// A value in the wrong place may be taken for an address.
fn is_alike(test: &Test, fault: &Fault, other: &Fault) -> bool {
    let is_misplaced = |fault: &Fault| matches!(test.origin, Origin::Call(_)) && fault.kind <= Failure::CodeFlood;
    (fault.kind, &fault.message) == (other.kind, &other.message) || is_misplaced(fault) && is_misplaced(other)
}

/// Valid tests that are smaller, the smallest first.
fn candidates(bench: &Bench, test: &Test) -> Vec<Test> {
    if let Origin::Call(call) = &test.origin {
        return call.simpler().into_iter().map(|call| call.test(&test.row, &test.column, &test.case)).collect();
    }
    let Ok(mut module) = bench.platform.read(&test.text) else { return Vec::new() };
    let most = weight(&module);
    drop_uncalled(&mut module, &test.entry);
    let mut found = vec![(weight(&module), module.to_string())];
    for (index, function) in module.functions.iter().enumerate() {
        let Some(Ok(body)) = &function.body else { continue };
        for mut body in edits(body, function.name == test.entry) {
            tidy(&mut body);
            let mut changed = module.clone();
            changed.functions[index].body = Some(Ok(body));
            drop_uncalled(&mut changed, &test.entry);
            found.push((weight(&changed), changed.to_string()));
        }
    }
    found.sort();
    found.dedup();
    found.retain(|(weight, text)| *weight < most && bench.platform.read(text).is_ok());
    found.into_iter().map(|(_, text)| Test { text: text.trim_start().into(), ..test.clone() }).collect()
}

/// What computes counts for more than what loads.
fn weight(module: &Module) -> usize {
    let bodies = module.functions.iter().flat_map(|function| function.body.iter().flatten());
    let kinds = bodies.flat_map(|body| body.instructions()).map(|it| &it.kind);
    size(module) + 2 * kinds.filter(|kind| !matches!(kind, Kind::Load { .. } | Kind::GetElementPtr { .. })).count()
}

fn drop_uncalled(module: &mut Module, entry: &str) {
    let text = module.to_string();
    module
        .functions
        .retain(|function| function.name == entry || text.matches(&format!("@{}", function.name)).count() != 1);
}

fn has_effect(kind: &Kind) -> bool {
    match kind {
        Kind::Intrinsic { intrinsic: Intrinsic::Transfer(transfer), .. } => transfer.stores,
        Kind::Intrinsic { intrinsic, .. } => matches!(intrinsic, Intrinsic::Bulk(_) | Intrinsic::Trap),
        _ => matches!(kind, Kind::Store { .. } | Kind::Call { .. }),
    }
}

fn replace_uses(body: &mut Body, old: ValueId, new: &Operand) {
    for block in &mut body.blocks {
        let operands =
            block.instructions.iter_mut().flat_map(|it| it.kind.operands_mut()).chain(block.terminator.operand_mut());
        operands.filter(|operand| **operand == Operand::Value(old)).for_each(|operand| *operand = new.clone());
    }
}

fn made(body: &mut Body, ty: Type, kind: Kind) -> (Instruction, Operand) {
    let value = ValueId::new(body.values.len());
    let name = (0..).map(|number| format!("t{number}")).find(|name| body.values.iter().all(|it| it.name != *name));
    body.values.push(Value { name: name.expect("names do not run out"), ty });
    (Instruction { position: Default::default(), result: Some(value), kind }, Operand::Value(value))
}

fn cast(
    body: &mut Body,
    op: Op,
    (mut code, value): (Vec<Instruction>, Operand),
    to: &Type,
) -> (Vec<Instruction>, Operand) {
    if body.type_of(&value) == to {
        return (code, value);
    }
    let (instruction, value) = made(body, to.clone(), Kind::Lanewise { op, flags: Flags::NONE, operands: vec![value] });
    code.push(instruction);
    (code, value)
}

/// Each is one change, and may be invalid. Only an entry has the buffers to load from and store to.
fn edits(body: &Body, is_entry: bool) -> Vec<Body> {
    let mut all = Vec::new();
    let mut edit = |change: &dyn Fn(&mut Body)| {
        all.push(body.clone());
        change(all.last_mut().expect("it was just added"));
    };
    let buffer = |index| Operand::Value(ValueId::new(index));
    for (number, block) in body.blocks.iter().enumerate() {
        if let successors @ [_, _, ..] = &block.terminator.successors()[..] {
            successors.iter().for_each(|&to| edit(&|body| body.blocks[number].terminator = Terminator::Jump(to)));
        }
        for (index, Instruction { result, kind, .. }) in block.instructions.iter().enumerate() {
            if has_effect(kind) {
                edit(&|body| _ = body.blocks[number].instructions.remove(index));
                edit(&|body| keep_effect(body, (number, index)));
            }
            let Some((result, ty)) = result.map(|result| (result, &body.values[result.index()].ty)) else { continue };
            for operand in kind
                .operands()
                .into_iter()
                .filter(|operand| body.type_of(operand) == ty && matches!(operand, Operand::Value(_)))
            {
                edit(&|body| replace_uses(body, result, operand));
            }
            let is_plain = matches!(ty.element(), Some(Element::Int(_) | Element::Float(_)));
            let Some(whole) = Some(in_memory(ty)).filter(|_| is_plain && is_entry && !matches!(kind, Kind::Phi(_)))
            else {
                continue;
            };
            edit(&|body| {
                let (mut code, value) = cast(body, Op::ZExt, (Vec::new(), Operand::Value(result)), &whole);
                let kind = Kind::Store { value, address: buffer(0), align: 1, volatile: false };
                code.push(Instruction { position: Default::default(), result: None, kind });
                let last = index + code.len();
                body.blocks[number].instructions.splice(index + 1..=index, code);
                keep_effect(body, (number, last));
            });
            edit(&|body| {
                let offset = Constant::Bits((result.index() % PLACES * PLACE_BYTES) as u128);
                let (byte, indices) =
                    (Type::Scalar(Element::Int(8)), vec![Operand::Constant(Type::Scalar(Element::Int(32)), offset)]);
                let (first, address) = made(
                    body,
                    body.values[1].ty.clone(),
                    Kind::GetElementPtr { ty: byte, inbounds: false, base: buffer(1), indices },
                );
                let (second, value) = made(body, whole.clone(), Kind::Load { address, align: 1, volatile: false });
                let (code, value) = cast(body, Op::Trunc, (vec![first, second], value), ty);
                body.blocks[number].instructions.splice(index..=index, code);
                replace_uses(body, result, &value);
            });
        }
    }
    all
}

/// Removes every effect but one.
fn keep_effect(body: &mut Body, kept: (usize, usize)) {
    for (number, block) in body.blocks.iter_mut().enumerate() {
        let mut places = (0..).map(|index| (number, index));
        block.instructions.retain(|it| places.next() == Some(kept) || it.result.is_some() || !has_effect(&it.kind));
    }
}

/// Removes what is not reached or not needed, and joins the blocks that follow each other.
fn tidy(body: &mut Body) {
    while let Some((block, next)) = {
        drop_unreached(body);
        drop_unneeded(body);
        joinable(body)
    } {
        let taken = std::mem::take(&mut body.blocks[next].instructions);
        body.blocks[block].terminator = std::mem::replace(&mut body.blocks[next].terminator, Terminator::Unreachable);
        body.blocks[block].instructions.extend(taken);
        edges(body).filter(|from| from.index() == next).for_each(|from| *from = BlockId::new(block));
    }
    // LLVM wants numbers in order.
    let names =
        body.values.iter_mut().map(|value| &mut value.name).chain(body.blocks.iter_mut().map(|block| &mut block.name));
    names.filter(|name| name.parse::<u32>().is_ok()).for_each(|name| name.insert(0, '_'));
}

fn edges(body: &mut Body) -> impl Iterator<Item = &mut BlockId> {
    let kinds = body.blocks.iter_mut().flat_map(|block| &mut block.instructions).map(|it| &mut it.kind);
    kinds
        .filter_map(|kind| if let Kind::Phi(incoming) = kind { Some(incoming) } else { None })
        .flatten()
        .map(|edge| &mut edge.1)
}

fn joinable(body: &Body) -> Option<(usize, usize)> {
    let cfg = body.cfg();
    let next = |block: usize| if let [next] = *cfg.successors(block) { Some((block, next)) } else { None };
    (0..body.blocks.len()).filter_map(next).find(|&(block, next)| block != next && cfg.predecessors(next).len() == 1)
}

fn drop_unreached(body: &mut Body) {
    let (cfg, mut settled) = (body.cfg(), Vec::new());
    for (number, block) in body.blocks.iter_mut().enumerate().filter(|block| cfg.is_reachable(block.0)) {
        for (index, Instruction { kind, .. }) in block.instructions.iter_mut().enumerate() {
            let Kind::Phi(incoming) = kind else { break };
            incoming
                .retain(|edge| cfg.is_reachable(edge.1.index()) && cfg.successors(edge.1.index()).contains(&number));
            settled.extend((incoming.len() == 1).then_some((number, index)));
        }
    }
    for (number, index) in settled {
        if let Instruction { result: Some(result), kind: Kind::Phi(incoming), .. } =
            body.blocks[number].instructions[index].clone()
        {
            replace_uses(body, result, &incoming[0].0);
        }
    }
    let (renumbered, mut numbers) =
        (|old: BlockId| BlockId::new((0..old.index()).filter(|&it| cfg.is_reachable(it)).count()), 0..);
    body.blocks.retain(|_| numbers.next().is_some_and(|number| cfg.is_reachable(number)));
    body.blocks.iter_mut().flat_map(|block| block.terminator.successors_mut()).for_each(|to| *to = renumbered(*to));
    edges(body).for_each(|from| *from = renumbered(*from));
}

fn drop_unneeded(body: &mut Body) {
    let (mut needed, mut is_changed) = (vec![false; body.values.len()], true);
    let is_kept = |it: &Instruction, needed: &[bool]| {
        has_effect(&it.kind) || it.result.is_some_and(|result| needed[result.index()])
    };
    while std::mem::take(&mut is_changed) {
        for block in body.blocks.iter().rev() {
            let operands =
                block.instructions.iter().filter(|it| is_kept(it, &needed)).flat_map(|it| it.kind.operands());
            for operand in Vec::from_iter(operands.chain(block.terminator.operand())) {
                is_changed |=
                    matches!(operand, Operand::Value(value) if !std::mem::replace(&mut needed[value.index()], true));
            }
        }
    }
    body.blocks.iter_mut().for_each(|block| block.instructions.retain(|it| is_kept(it, &needed)));
}
