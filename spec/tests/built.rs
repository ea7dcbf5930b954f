//! A module that is built can have faults that no text can spell. Each is refused, and none panics.

use lanelaw_spec::diagnostic::Fault;
use lanelaw_spec::ir::*;
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::{Count, Element, Type};
use lanelaw_spec::{text, validate, validate_for};

const SOURCE: &str = "
    @table = global [2 x i32] [i32 1, i32 2]
    define float @f(ptr %p, i8 %n, float %x) {
    entry:
      %slot = alloca i64
      %q = getelementptr i8, ptr %p, i8 %n
      %v = load <2 x i32>, ptr %q
      %w = add <2 x i32> %v, <i32 1, i32 2>
      store <2 x i32> %w, ptr %slot
      %sum = call i32 @llvm.vector.reduce.add(<2 x i32> %w)
      %y = call float @llvm.pow(float %x, float %x)
      %length = call i32 @llvm.experimental.get.vector.length(i32 %sum, i32 2, i1 true)
      switch i8 %n, label %end [ i8 -1, label %end ]
    end:
      %r = phi float [ %y, %entry ], [ %y, %entry ]
      ret float %r
    }";

const fn int(bits: u32) -> Type {
    Type::Scalar(Element::Int(bits))
}

fn body(module: &mut Module) -> &mut Body {
    module.functions[0].body.as_mut().unwrap().as_mut().unwrap()
}

fn step(module: &mut Module, number: usize) -> &mut Instruction {
    &mut body(module).blocks[0].instructions[number]
}

fn set_addend(module: &mut Module, constant: Constant) {
    let Operand::Constant(_, addend) = step(module, 3).kind.operands_mut().remove(1) else { panic!("no constant") };
    *addend = constant;
}

fn drop_last_operand(module: &mut Module, number: usize) {
    let Kind::Intrinsic { operands, .. } = &mut step(module, number).kind else { panic!("no intrinsic") };
    operands.pop();
}

/// What is said of a fault, and how it is made.
type Mistake = (&'static str, fn(&mut Module));

const MISTAKES: &[Mistake] = &[
    ("name of its own", |m| m.globals[0].name = "f".into()),
    ("name of its own", |m| m.functions[0].name.clear()),
    ("not 24", |m| m.globals[0].align = 24),
    ("is not a `[2 x i32]`", |m| m.globals[0].initializer = Some(Constant::Splat(Constant::Bits(7).into()))),
    ("is not a `[2 x i32]`", |m| m.globals[0].initializer = Some(Constant::List(vec![Constant::Zero; 3]))),
    ("addresses have", |m| m.globals[0].initializer = Some(Constant::List(vec![Constant::Symbol("f".into(), 0); 2]))),
    ("nests past", |m| m.globals[0].ty = (0..100).fold(int(8), |item, _| Type::Array(1, item.into()))),
    ("`void`", |m| m.globals[0].ty = Type::Array(2, Type::Void.into())),
    ("`Type::tuple`", |m| body(m).values[5].ty = Type::Tuple(9, int(8).into(), 8)),
    ("1 to 128 bits", |m| body(m).values[5].ty = int(0)),
    ("1 to 4096 lanes", |m| body(m).values[5].ty = Type::Vector(Count::fixed(0), Element::BOOL)),
    ("at least one block", |m| body(m).blocks.clear()),
    ("its parameters", |m| body(m).values.truncate(1)),
    ("expected type `i8`", |m| body(m).values[1].ty = int(16)),
    ("expected type `ptr`", |m| body(m).values[4].ty = int(64)),
    ("are named", |m| m.functions[0].signature.named = Some(4)),
    ("no value 99", |m| step(m, 0).result = Some(ValueId::new(99))),
    ("no value 99", |m| *step(m, 2).kind.operands_mut()[0] = Operand::Value(ValueId::new(99))),
    ("`%p` is defined twice", |m| step(m, 0).result = Some(ValueId::new(0))),
    ("`%v` is defined twice", |m| step(m, 3).result = step(m, 2).result),
    ("must have a result", |m| step(m, 2).result = None),
    ("a store has no result", |m| step(m, 4).result = step(m, 5).result),
    ("not 0", |m| step(m, 0).kind = Kind::Alloca { ty: int(64), count: 1, align: 0 }),
    ("is not a `<2 x i32>`", |m| set_addend(m, Constant::List(vec![Constant::Zero]))),
    ("is not a `<2 x i32>`", |m| set_addend(m, Constant::Bits(1))),
    ("wrong number", |m| drop_last_operand(m, 6)),
    ("wrong number", |m| drop_last_operand(m, 7)),
    ("no block 7", |m| body(m).blocks[1].terminator = Terminator::Jump(BlockId::new(7))),
    ("no block 7", |m| {
        let Kind::Phi(incoming) = &mut body(m).blocks[1].instructions[0].kind else { panic!("no phi") };
        incoming[1].1 = BlockId::new(7);
    }),
    ("cannot reduce", |m| {
        let Kind::Reduce { op, .. } = &mut step(m, 5).kind else { panic!("no reduction") };
        *op = Op::Sub;
    }),
    ("more bits than `i8`", |m| {
        let Terminator::Switch { cases, .. } = &mut body(m).blocks[0].terminator else { panic!("no switch") };
        cases[0].0 = u128::MAX;
    }),
];

#[test]
fn each_mistake_of_a_front_end_is_invalid() {
    let sound = text::read(SOURCE, Some(64)).unwrap();
    assert_eq!(validate(&sound), Ok(()));
    for (cause, spoil) in MISTAKES {
        let mut module = sound.clone();
        spoil(&mut module);
        let refusal = validate(&module).expect_err(cause);
        assert!(refusal.fault == Fault::Invalid && refusal.message.contains(cause), "{cause}: {refusal}");
    }
}

#[test]
fn pointers_must_be_the_targets() {
    let module = text::read(SOURCE, Some(32)).unwrap();
    assert_eq!(validate_for(&module, 32), Ok(()));
    assert!(validate_for(&module, 64).unwrap_err().message.contains("has 32 bits, where addresses have 64"));
}

#[test]
fn a_numbers_bits_above_its_type_are_ignored() {
    assert_eq!(Operand::Constant(int(1), Constant::Bits(u128::MAX)).number(), Some(1));
}
