// A function that is built without text: `cargo run -p lanelaw-codegen --example built`.

use lanelaw_codegen::{Compiler, print};
use lanelaw_spec::diagnostic::Position;
use lanelaw_spec::ir::*;
use lanelaw_spec::semantics::{Flags, Op};
use lanelaw_spec::types::{Count, Element, Type};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (ty, position) = (Type::Vector(Count::fixed(7), Element::Int(16)), Position::default());
    // The parameters are the first values.
    let values = ["x", "tripled"].map(|name| Value { name: name.into(), ty: ty.clone() });
    let [x, tripled] = [0, 1].map(ValueId::new);
    let three = Operand::Constant(ty.clone(), Constant::Splat(Constant::Bits(3).into()));
    let kind = Kind::Lanewise { op: Op::Mul, flags: Flags::NONE, operands: vec![Operand::Value(x), three] };
    let entry = Block {
        name: "entry".into(),
        instructions: vec![Instruction { position, result: Some(tripled), kind }],
        terminator: Terminator::Return(Some(Operand::Value(tripled))),
        terminator_position: position,
    };
    let function = Function {
        name: "triple".into(),
        position,
        linkage: Linkage::External,
        visibility: Visibility::Default,
        signature: Signature::new(ty.clone(), [ty]),
        attributes: Vec::new(),
        body: Some(Ok(Body { values: values.into(), blocks: vec![entry] })),
        spoiled_calls: Vec::new(),
    };
    let module = Module { functions: vec![function], ..Module::default() };

    let target = lanelaw_model::target("x86-sse2").ok_or("no such target")?;
    let assembly = print(&Compiler::new(target).program(&module)?, target);
    assert!(assembly.contains("triple:"));
    println!("{assembly}");
    Ok(())
}
