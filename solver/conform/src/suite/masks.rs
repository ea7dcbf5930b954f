//! Each origin of a mask by each use, directly and through phis.

use lanelaw_spec::types::{Element, Format, Type};

use super::text::{column, indices, load, short, splat, store};
use super::{INTEGERS, Shapes, vector};
use crate::test::Test;

#[derive(Clone, Copy)]
enum Origin {
    Compare(Element),
    Truncation,
    /// The bits of an integer.
    Bits,
}

const ORIGINS: [Origin; 7] = [
    Origin::Compare(Element::Int(8)),
    Origin::Compare(Element::Int(16)),
    Origin::Compare(Element::Int(32)),
    Origin::Compare(Element::Float(Format::Float)),
    Origin::Compare(Element::Float(Format::Double)),
    Origin::Truncation,
    Origin::Bits,
];

const USES: [&str; 14] = [
    "select", "zext", "sext", "bits", "any", "all", "lane", "reverse", "first", "last", "load", "store", "expand",
    "compress",
];

impl Origin {
    fn element(self) -> Element {
        if let Origin::Compare(element) = self { element } else { Element::Int(16) }
    }

    fn name(self) -> String {
        match self {
            Origin::Compare(element) => format!("compare-{}", column(element)),
            Origin::Truncation => "trunc".into(),
            Origin::Bits => "bits".into(),
        }
    }

    /// Makes a mask called `name` from the first or the third operand.
    fn text(self, name: &str, operand: usize, lanes: u32) -> String {
        let (ty, mask, x) = (vector(lanes, self.element()), vector(lanes, Element::BOOL), ["%x", "%y", "%z"][operand]);
        match self {
            Origin::Compare(Element::Float(_)) => {
                format!("{}{name} = fcmp olt {ty} {x}, zeroinitializer\n", load(operand, &ty))
            }
            Origin::Compare(_) => format!("{}{name} = icmp sgt {ty} {x}, {}\n", load(operand, &ty), splat(&ty, 1)),
            Origin::Truncation => format!("{}{name} = trunc {ty} {x} to {mask}\n", load(operand, &ty)),
            Origin::Bits => format!(
                "{}{name} = bitcast i{lanes} {x} to {mask}\n",
                load(operand, &Type::Scalar(Element::Int(lanes)))
            ),
        }
    }
}

/// Uses `%m` on lanes of type `ty`.
fn used(way: &str, ty: &Type, lanes: u32) -> String {
    let (mask, element) = (ty.with_element(Element::BOOL), Type::Scalar(ty.element().expect("it is a vector")));
    let (int, y) = (|bits| Type::Scalar(Element::Int(bits)), load(1, ty));
    let (before, made, result) = match way {
        "select" => (y, format!("select {mask} %m, {ty} %y, {ty} {}", splat(ty, 7)), ty.clone()),
        "zext" | "sext" => (String::new(), format!("{way} {mask} %m to {ty}"), ty.clone()),
        "bits" => (String::new(), format!("bitcast {mask} %m to i{lanes}"), int(lanes)),
        "any" | "all" => (
            String::new(),
            format!("call i1 @llvm.vector.reduce.{}({mask} %m)", if way == "any" { "or" } else { "and" }),
            int(1),
        ),
        "lane" => (String::new(), format!("extractelement {mask} %m, i32 {}", lanes - 1), int(1)),
        "reverse" => {
            (String::new(), format!("shufflevector {mask} %m, {mask} poison, {}", indices((0..lanes).rev())), mask)
        }
        "first" => (String::new(), format!("call i32 @llvm.experimental.cttz.elts({mask} %m, i1 false)"), int(32)),
        "last" => (
            y,
            format!("call {element} @llvm.experimental.vector.extract.last.active({ty} %y, {mask} %m, {element} 7)"),
            element,
        ),
        "load" => (
            String::new(),
            format!("call {ty} @llvm.masked.load(ptr align 8 %b, {mask} %m, {ty} zeroinitializer)"),
            ty.clone(),
        ),
        "expand" => (
            String::new(),
            format!("call {ty} @llvm.masked.expandload(ptr align 8 %b, {mask} %m, {ty} zeroinitializer)"),
            ty.clone(),
        ),
        _ => {
            return format!(
                "{y}call void @llvm.masked.{}({ty} %y, ptr align 8 %out, {mask} %m)\n",
                if way == "store" { "store" } else { "compressstore" }
            );
        }
    };
    format!("{before}%r = {made}\n{}", store(&result))
}

pub(super) fn all(shapes: &mut Shapes) -> Vec<Test> {
    let (mut tests, lanes_of) = (Vec::new(), |ty: Type| ty.lanes().expect("it is a vector").min);
    for way in USES {
        for (number, origin) in ORIGINS.into_iter().enumerate() {
            let mut counts =
                vec![lanes_of(shapes.native(origin.element())), lanes_of(shapes.awkward(origin.element()))];
            counts.dedup();
            for (turn, lanes) in counts.into_iter().enumerate() {
                let ty = vector(lanes, INTEGERS[(number + 2 * turn) % INTEGERS.len()]);
                let (body, case) =
                    (origin.text("%m", 0, lanes) + &used(way, &ty, lanes), format!("{}-{}", origin.name(), short(&ty)));
                tests.push(Test::new(format!("mask/{way}"), column(origin.element()), case, &body));
            }
        }
    }
    for (way, round) in [("select", false), ("sext", true)] {
        for (first, second) in
            ORIGINS.into_iter().flat_map(|first| [ORIGINS[0], ORIGINS[4], ORIGINS[6]].map(|second| (first, second)))
        {
            let lanes = lanes_of(if shapes.turn.is_multiple_of(3) {
                shapes.native(Element::Int(32))
            } else {
                shapes.awkward(Element::BOOL)
            });
            let (mask, ty, other) =
                (vector(lanes, Element::BOOL), vector(lanes, Element::Int(32)), second.text("%other", 2, lanes));
            shapes.turn += usize::from(shapes.turn.is_multiple_of(3));
            let flow = match round {
                false => format!(
                    "%c = icmp ult i32 %n, 5\nbr i1 %c, label %more, label %join\nmore:\n{other}br label %join\njoin:\n%m = phi {mask} [ %first, %entry ], [ %other, %more ]\n"
                ),
                true => format!(
                    "{other}br label %loop\nloop:\n%i = phi i32 [ %n, %entry ], [ %left, %loop ]\n%old = phi {mask} [ %first, %entry ], [ %m, %loop ]\n\
                     %m = xor {mask} %old, %other\n%left = lshr i32 %i, 1\n%c = icmp eq i32 %left, 0\nbr i1 %c, label %exit, label %loop\nexit:\n"
                ),
            };
            let (body, case) = (
                first.text("%first", 0, lanes) + &flow + &used(way, &ty, lanes),
                format!("{}-{}-{}", first.name(), second.name(), short(&mask)),
            );
            tests.push(Test::new(
                if round { "mask/loop-phi" } else { "mask/phi" },
                column(first.element()),
                case,
                &body,
            ));
        }
    }
    tests
}
