//! The targets that the tests run on, and what a writer of SSA has to know of each.

use std::sync::{Arc, LazyLock};

use lanelaw_model::instruction::{Constraint, Input, Instruction, InstructionId, Output};
use lanelaw_model::register::{ClassId, ClassKind, Register};
use lanelaw_model::target::Target;
use lanelaw_spec::types::Count;

use super::evaluate::number;

pub struct Profile {
    pub target: Target,
    /// Whether the target has only real instructions, so that its code can be assembled.
    pub is_real: bool,
    /// The classes of variables, the word first, and the most variables that each may have.
    pub classes: Vec<(ClassId, usize)>,
    /// Instructions that leave no bit unspecified.
    pub operations: Vec<InstructionId>,
    pub arguments: Vec<Register>,
    pub result: Register,
    pub preserved: Vec<Register>,
    /// The instruction, if one is needed, that compares a word with zero, and the branch taken if it is not.
    pub nonzero: (Option<&'static str>, &'static str),
}

struct Spec {
    classes: &'static [(&'static str, usize)],
    operations: &'static str,
    arguments: &'static str,
    result: &'static str,
    preserved: &'static str,
    nonzero: (Option<&'static str>, &'static str),
}

const X86: Spec = Spec {
    classes: &[("gpr", 20), ("xmm", 22), ("ymm", 10)],
    operations: "add.i64 sub.i64 xor.i64 imul.i32 not.i64 shl.i64 rol.i64 mulh.i64 div.i64 rem.i32 cmov.l.i64 cmov.b.i32 \
        movd.i64 padd.i32 psub.i16 pxor pandn pmull.i16 pshufd pblendv.i8 movmsk.i8",
    arguments: "rdi rsi rdx",
    result: "rax",
    preserved: "rbx rbp r12 r13 r14 r15",
    nonzero: (Some("cmp.i64"), "j.ne"),
};

const HEXAGON: Spec = Spec {
    classes: &[("r", 26), ("rr", 10), ("v", 36), ("p", 6), ("q", 6), ("vv", 3)],
    operations: "add.i32 sub.i32 xor asl.i32 add.i64 sub.i64 combine low high sub.i16 vsplat.i32 mul.add.i32 mux \
        cmp.gt.i32 packe.i8 vror unpack.zero.i8",
    arguments: "r0 r1 r2",
    result: "r0",
    preserved: "r16 r17 r18 r19 r20 r21 r22 r23 r24 r25 r26 r27",
    nonzero: (Some("cmp.gtu.i32"), "jump.if"),
};

const RVV: Spec = Spec {
    classes: &[("x", 32), ("f", 6), ("m1", 10), ("m2", 6), ("m4", 4), ("m8", 3)],
    operations: "add sub mul xor addi srli fmv.d.x fmv.x.d vadd.vv vsub.vv vxor.vx vadd.vi vmv.v.x",
    arguments: "a0 a1 a2",
    result: "a0",
    preserved: "s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 fs0 fs1 fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11",
    nonzero: (None, "bnez"),
};

/// With enough floats to spill some, and a frame of fixed size unless a slot is scalable.
const RVV_SCALARS: Spec = Spec { classes: &[("x", 32), ("f", 36)], ..RVV };

pub static PROFILES: LazyLock<Vec<Profile>> = LazyLock::new(|| {
    let real = |name, spec| profile(target(name).clone(), true, spec);
    let altered = |name, spec, change: fn(&mut Target)| {
        let mut target = target(name).clone();
        change(&mut target);
        profile(target, false, spec)
    };
    vec![
        real("x86-sse2", &X86),
        real("x86-sse4", &X86),
        real("x86-avx2", &X86),
        real("hexagon-v66", &HEXAGON),
        real("rvv", &RVV_SCALARS),
        altered("hexagon-v66", &HEXAGON, constrain),
        altered("rvv", &RVV, |target| {
            fix_vector_length(target);
            configure_by_register(target);
            constrain(target);
        }),
        // Checking each constant at the longest lengths would take most of the time.
        Profile { is_real: true, ..altered("rvv", &RVV, |target| target.vscales.truncate(2)) },
    ]
});

pub fn target(name: &str) -> &'static Target {
    lanelaw_model::target(name).expect("the target exists")
}

pub fn register(target: &Target, name: &str) -> Register {
    target.register_named(name).expect("the register exists").0
}

fn profile(target: Target, is_real: bool, spec: &Spec) -> Profile {
    let classes: Vec<_> =
        spec.classes.iter().filter_map(|&(name, most)| Some((target.class_named(name)?, most))).collect();
    let is_known = |class: ClassId| classes.iter().any(|&(known, _)| known == class);
    let operations = spec.operations.split_whitespace().flat_map(|name| target.instructions_named(name));
    let operations = operations.filter(|&id| {
        let mut read = target[id].inputs.iter().filter_map(|input| input.class());
        !target[id].inputs.contains(&Input::Address)
            && read.all(|class| is_known(class) || target[class].kind == ClassKind::State)
            && target[id].output.is_some_and(|output| is_known(output.class))
    });
    let registers = |names: &str| names.split_whitespace().map(|name| register(&target, name)).collect();
    Profile {
        is_real,
        operations: operations.collect(),
        classes,
        arguments: registers(spec.arguments),
        result: register(&target, spec.result),
        preserved: registers(spec.preserved),
        nonzero: spec.nonzero,
        target,
    }
}

fn fix_vector_length(target: &mut Target) {
    target.vscales = vec![2];
    let counts = target.banks.iter_mut().map(|bank| &mut bank.unit_bits);
    for count in counts.chain(target.classes.iter_mut().map(|class| &mut class.bits)) {
        *count = Count::fixed(count.at(2));
    }
}

/// Adds setters that take the width of a lane from a register, so that a stale one changes the results.
fn configure_by_register(target: &mut Target) {
    for span in [1, 2, 4, 8] {
        let by_width = [8, 16, 32, 64].map(|bits| {
            let id = target.instructions_named(&format!("vsetvli.i{bits}.m{span}")).next();
            target[id.expect("the setter exists")].clone()
        });
        let mut setter = by_width[0].clone();
        (setter.name, setter.syntax) = (format!("configure.m{span}"), format!("configure {{0}}, m{span}"));
        setter.inputs = vec![Input::register(target.frame.word)];
        setter.meaning = Arc::new(move |machine, x| (by_width[number(&x[0]) as usize % 4].meaning)(machine, &[]));
        target.instructions.push(setter);
    }
}

/// Adds a tied, an early-clobber and a fixed twin of each addition, and one with a lone input, so that pairs and groups
/// meet every constraint.
fn constrain(target: &mut Target) {
    let is_addition = |name: &str| ["add", "add.i32", "add.i64", "vadd.vv"].contains(&name);
    for original in target.instructions.clone().into_iter().filter(|instruction| is_addition(&instruction.name)) {
        let Some(output) = original.output else { continue };
        let class = &target[output.class];
        let [first, second] = [0, 1].map(|index| Register { bank: class.bank, unit: class.allocatable[index] });
        target.instructions.push(Instruction { apart: true, commutes: None, ..original.clone() });
        for constraint in [Constraint::Tied(0), Constraint::EarlyClobber, Constraint::Fixed(first)] {
            let mut twin = original.clone();
            twin.output = Some(Output { constraint, ..output });
            if let (Constraint::Fixed(_), Input::Register { fixed, .. }) = (constraint, &mut twin.inputs[0]) {
                *fixed = Some(second);
            }
            target.instructions.push(twin);
        }
    }
}
