//! The check refuses each wrong placing in a loop, and the flow keeps a setter whose register changes.

use lanelaw_model::instruction::Input;
use lanelaw_model::program::{Callee, Op, Operand};
use lanelaw_model::register::Register;
use lanelaw_model::target::Target;
use lanelaw_spec::ir::Linkage;

use super::verify::verify;
use super::{Fate, place};
use crate::facts::Facts;
use crate::layout::{Leave, Piece};
use crate::loops::Loops;
use crate::ssa::{Block, BlockId, Exit, Function};

/// RISC-V, with a setter `configure` that reads a register.
fn target() -> Target {
    let mut target = lanelaw_model::target("rvv").unwrap().clone();
    let mut setter = target[target.instructions_named("vsetvli.i8.m1").next().unwrap()].clone();
    (setter.name, setter.inputs) = ("configure".into(), vec![Input::register(target.frame.word)]);
    target.instructions.push(setter);
    target
}

/// From a word for each instruction.
fn op(target: &Target, word: &str) -> Op {
    let register = |name| target.register_named(name).unwrap().0;
    let state = Register { bank: target[target.frame.configuration.as_ref().unwrap().class].bank, unit: 0 };
    let named = |name| target.instructions_named(name).next().unwrap();
    let (a0, v8) = (register("a0"), register("v8"));
    let (instruction, inputs, output) = match word {
        "call" => return Op::Call(Callee::Indirect(a0)),
        "bytes" => (named("vsetvli.i8.m1"), vec![], state),
        "words" => (named("vsetvli.i32.m1"), vec![], state),
        "by-a0" => (named("configure"), vec![a0], state),
        "bump-a0" => (target.frame.add, vec![a0, a0], a0),
        "read" => (named("vadd.vv"), vec![v8, v8, state], v8),
        "copy" => (target.frame.moves(target.class_named("m1").unwrap()).copy.unwrap(), vec![v8], v8),
        _ => panic!("`{word}` is no instruction"),
    };
    Op::Run { instruction, inputs: inputs.into_iter().map(Operand::Register).collect(), output: Some(output) }
}

/// An entry, and a block that jumps to itself.
fn endless_loop() -> (Loops, [Piece; 2]) {
    let exit = Exit::Jump(BlockId::new(1), Vec::new());
    let block = Block { name: String::new(), weight: 1, parameters: Vec::new(), statements: Vec::new(), exit };
    let (name, values, slots, parameters, preserved, phis, origins) = Default::default();
    let blocks = vec![block; 2];
    let mut function = Function {
        name,
        linkage: Linkage::Internal,
        values,
        slots,
        parameters,
        phis,
        origins,
        preserved,
        red_zone: 0,
        blocks,
    };
    let piece = Piece {
        name: String::new(),
        weight: 1,
        code: Vec::new(),
        leave: Leave::Jump(1),
        invariant: Default::default(),
    };
    (Loops::arrange(&mut function).unwrap(), [piece.clone(), piece])
}

#[test]
fn a_setter_leaves_a_loop_only_while_its_register_is_unchanged() {
    let target = target();
    let code = |text: &str| Vec::from_iter(text.split_whitespace().map(|word| op(&target, word)));
    for (given, expected) in [
        ("by-a0 read by-a0 read", ["by-a0", "read read"]),
        ("by-a0 read bump-a0", ["", "by-a0 read bump-a0"]),
        ("by-a0 read bump-a0 copy by-a0 read", ["by-a0", "read bump-a0 copy by-a0 read"]),
        ("call copy words read", ["", "call words copy read"]),
    ] {
        let (loops, mut pieces) = endless_loop();
        pieces[1].code = code(given);
        place(&Facts::new(&target), &loops, &mut pieces).unwrap();
        assert_eq!(pieces.map(|piece| piece.code), expected.map(code), "{given}");
    }
}

#[test]
fn a_wrong_placing_is_refused() {
    let (target, (loops, mut pieces)) = (target(), endless_loop());
    let line = |word: &str| {
        let fate = [('+', Fate::Added), ('-', Fate::Dropped)].into_iter().find(|&(mark, _)| word.starts_with(mark));
        (op(&target, word.trim_start_matches(['+', '-'])), fate.map_or(Fate::Kept, |(_, fate)| fate))
    };
    for (blocks, fault) in [
        (["", "-bytes read"], "needed was dropped"),
        (["+words", "-bytes read"], "needed was dropped"),
        (["+bytes", "-bytes read call"], "needed was dropped"),
        (["+bytes", "-bytes read words read"], "needed was dropped"),
        (["+by-a0", "-by-a0 read bump-a0"], "needed was dropped"),
        (["", "copy"], "invalid at a copy"),
        (["+bytes", "copy call"], "invalid at a copy"),
        (["", "bytes +words read"], "parted from its setter"),
        (["", "-bump-a0"], "does more than set it"),
    ] {
        let mut fates = [Vec::new(), Vec::new()];
        for (block, text) in blocks.iter().enumerate() {
            (pieces[block].code, fates[block]) = text.split_whitespace().map(line).unzip();
        }
        let verdict = verify(&target, target.frame.configuration.as_ref().unwrap(), &loops, &pieces, &fates);
        assert!(verdict.as_ref().is_err_and(|error| error.to_string().contains(fault)), "{blocks:?}: {verdict:?}");
    }
}
