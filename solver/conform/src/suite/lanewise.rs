//! Each operation by each element type, and the pairs of operations that compilers like to fuse.

use lanelaw_spec::semantics::{FloatPredicate, IntPredicate, Op, TypedOp};
use lanelaw_spec::types::{Element, Type};

use super::text::{apply, column, load, loads, short, splat, store};
use super::{INTEGERS, Shapes, floats};
use crate::test::Test;

fn elements() -> impl Iterator<Item = Element> {
    INTEGERS.into_iter().chain([Element::BOOL, Element::Int(24)]).chain(floats())
}

pub(super) fn all(shapes: &mut Shapes) -> Vec<Test> {
    let mut tests = Vec::new();
    for op in Op::all().filter(|op| op.is_in_llvm() && !matches!(op, Op::Select | Op::Freeze)) {
        let typed = |from| {
            if op.is_cast() {
                elements().map(|to| TypedOp { op, from, to }).collect()
            } else {
                vec![TypedOp::on(op, from)]
            }
        };
        for typed in elements().flat_map(typed).filter(|typed| typed.is_valid()) {
            let mut types = shapes.each(if typed.from.bits() < typed.to.bits() { typed.to } else { typed.from });
            // There are many casts, so each takes one shape in turn.
            if op.is_cast() && typed.from.format().is_some() != typed.to.format().is_some() {
                types = vec![types.swap_remove(shapes.turn % types.len())];
            }
            tests.extend(types.iter().map(|ty| single(typed, &ty.with_element(typed.from))));
        }
    }
    tests.extend(pairs(shapes).into_iter().chain(extremes(shapes)));
    tests
}

fn single(TypedOp { op, from, to }: TypedOp, ty: &Type) -> Test {
    let (result, mut operands) = (ty.with_element(to), ["%x", "%y", "%z"]);
    let guard = match op {
        Op::Shl | Op::LShr | Op::AShr => {
            format!("%safe = and {ty} %y, {}\n", splat(ty, (1 << from.bits().ilog2()) - 1))
        }
        _ if op.can_trap() => format!("%safe = or {ty} %y, {}\n", splat(ty, 1)),
        _ => String::new(),
    };
    operands[1] = if guard.is_empty() { "%y" } else { "%safe" };
    let body = [loads(op.arity(), ty), guard, apply("%r", op, [ty, &result], &operands[..op.arity()]), store(&result)];
    let case = if op.is_cast() { format!("{}-to-{}", short(ty), column(to)) } else { short(ty) };
    Test::new(format!("lanewise/{op}"), column(from), case, &body.concat())
}

/// An operation on two values, and then one with a constant.
fn pairs(shapes: &mut Shapes) -> Vec<Test> {
    let mut tests = Vec::new();
    for first in [Op::Add, Op::Sub, Op::Mul, Op::Xor, Op::SMax] {
        for second in [Op::Shl, Op::LShr, Op::AShr, Op::Mul, Op::UDiv, Op::SRem] {
            for ty in INTEGERS.map(|element| shapes.native(element)) {
                let (element, step) =
                    (ty.element().expect("it is a vector"), apply("%t", first, [&ty; 2], &["%x", "%y"]));
                let last = format!("%r = {second} {ty} %t, {}\n", splat(&ty, element.bits() / 2 - 1));
                let body = [loads(2, &ty), step, last, store(&ty)].concat();
                tests.push(Test::new(
                    format!("pair/{first}"),
                    column(element),
                    format!("{second}-{}", short(&ty)),
                    &body,
                ));
            }
        }
        // In lanes twice as wide, of which a part is kept.
        for (extension, element) in
            ["zext", "sext"].into_iter().flat_map(|it| INTEGERS[..3].iter().map(move |&element| (it, element)))
        {
            let ty = shapes.native(element);
            let (wide, both) = (ty.with_element(Element::Int(2 * element.bits())), ["x", "y"]);
            let widened = both.map(|name| format!("%{name}2 = {extension} {ty} %{name} to {wide}\n")).concat();
            let shift = splat(&wide, if first == Op::Mul { element.bits() } else { 1 });
            let rest = format!("%s = lshr {wide} %t, {shift}\n%r = trunc {wide} %s to {ty}\n");
            let body =
                [loads(2, &ty), widened, apply("%t", first, [&wide; 2], &["%x2", "%y2"]), rest, store(&ty)].concat();
            tests.push(Test::new(
                format!("pair/{first}"),
                column(element),
                format!("{extension}-{}", short(&ty)),
                &body,
            ));
        }
    }
    tests
}

/// A choice between the two values that were compared.
fn extremes(shapes: &mut Shapes) -> Vec<Test> {
    use {FloatPredicate::*, IntPredicate::*};
    let of_floats = [Olt, Ogt, Ole, FloatPredicate::Ult, FloatPredicate::Uge]
        .map(Op::FCmp)
        .into_iter()
        .flat_map(|op| floats().map(move |it| (op, it)));
    let of_integers = [Slt, IntPredicate::Ugt].map(Op::ICmp).into_iter().flat_map(|op| INTEGERS.map(|it| (op, it)));
    let mut tests = Vec::new();
    for (op, element) in of_floats.chain(of_integers) {
        for ty in shapes.each(element) {
            let mask = ty.with_element(Element::BOOL);
            let choice = format!("%r = select {mask} %m, {ty} %x, {ty} %y\n");
            let body =
                [load(0, &ty), load(1, &ty), apply("%m", op, [&ty, &mask], &["%x", "%y"]), choice, store(&ty)].concat();
            tests.push(Test::new(format!("pair/{op}-select"), column(element), short(&ty), &body));
        }
    }
    tests
}
