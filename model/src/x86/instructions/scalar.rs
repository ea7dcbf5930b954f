//! Arithmetic in general registers. The flags that it leaves behind are never used, so they count as clobbered.

use lanelaw_spec::term::Term;

use super::{BYTE, EFLAGS, IMM8, LONG, QUAD, SIZES, Set, Size, WORD, fixed, written};
use crate::define::{Binary, Draft};
use crate::instruction::{Access, Constraint, Effect, Input, SIMPLE};
use crate::register::Register;
use crate::x86::Level;
use crate::x86::registers::{GENERAL, GPR};

const RAX: Register = Register { bank: GENERAL, unit: 0 };
const RCX: Register = Register { bank: GENERAL, unit: 1 };
const RDX: Register = Register { bank: GENERAL, unit: 2 };

const REGISTER: Input = Input::register(GPR);

pub(super) fn define(set: &mut Set) {
    set.table
        .define("xor.zero", "xorl {out:d}, {out:d}")
        .gives(GPR)
        .clobbers([EFLAGS])
        .means(|_, _| Term::constant(64, 0).into());
    extensions(set);
    for size in SIZES {
        shifts(set, size);
    }
    for size in [LONG, QUAD] {
        moves(set, size);
        arithmetic(set, size);
        funnel_shifts(set, size);
        bit_counts(set, size);
        wide(set, size);
    }
}

impl Set {
    /// `name.iN`, whose template is filled in by [`Size::syntax`].
    pub(super) fn sized(&mut self, name: &str, size: Size, template: &str) -> Draft<'_> {
        self.table.define(format!("{name}.i{}", size.bits), size.syntax(template))
    }
}

fn unary(draft: Draft, size: Size, op: fn(Term) -> Term) {
    draft.means(move |machine, x| written(machine, op(size.read(&x[0]))));
}

fn binary(draft: Draft, size: Size, op: impl Fn(Term, Term) -> Term + Send + Sync + 'static) {
    draft.means(move |machine, x| written(machine, op(size.read(&x[0]), size.read(&x[1]))));
}

fn in_place(draft: Draft) -> Draft {
    draft.gives_at(GPR, Constraint::Tied(0))
}

fn moves(set: &mut Set, size: Size) {
    // The assembler picks `movabs` for an immediate that needs it.
    let immediate = Input::Immediate { bits: size.bits, signed: true };
    for source in [size.register_or_memory(), immediate] {
        unary(set.sized("mov", size, "mov# {0:#}, {out:#}").takes([source]).gives(GPR), size, |a| a);
    }
    unary(set.sized("lea", size, "lea# {0}, {out:#}").takes([Input::Address]).gives(GPR), size, |a| a);
}

fn extensions(set: &mut Set) {
    type Extend = fn(Term, u32) -> Term;
    let extensions: [(char, Extend); 2] = [('z', Term::zext), ('s', Term::sext)];
    for (kind, extend) in extensions {
        for (from, to) in [(BYTE, LONG), (WORD, LONG), (BYTE, QUAD), (WORD, QUAD), (LONG, QUAD)] {
            let name = format!("mov{kind}x.i{}.i{}", from.bits, to.bits);
            // Every 32-bit write zero-extends.
            let (mnemonic, out) = match (kind, from.bits) {
                ('z', 32) => ("movl".into(), LONG),
                ('z', _) => (format!("movz{}l", from.suffix), LONG),
                _ => (format!("movs{}{}", from.suffix, to.suffix), to),
            };
            let syntax = format!("{mnemonic} {{0{}}}, {{out{}}}", from.spelling, out.spelling);
            let draft = set.table.define(&name, &syntax).takes([from.register_or_memory()]).gives(GPR);
            draft.means(move |machine, x| written(machine, extend(from.read(&x[0]), to.bits)));
            let access = Access { bytes: from.bits / 8, align: 1 };
            let draft = set.table.define(&name, &syntax).takes([Input::Address]).gives(GPR);
            draft.effect(Effect::Loads(access)).means(move |machine, x| {
                let loaded = machine.load(x[0].term(), access.bytes).term();
                written(machine, extend(loaded, to.bits))
            });
        }
    }
}

fn arithmetic(set: &mut Set, size: Size) {
    let operations: [(&str, bool, Binary); 5] = [
        ("add", true, |a, b| a + b),
        ("sub", false, |a, b| a - b),
        ("and", true, |a, b| a & b),
        ("or", true, |a, b| a | b),
        ("xor", true, |a, b| a ^ b),
    ];
    for (name, commutes, op) in operations {
        for (source, commutes) in [(size.register_or_memory(), commutes), (size.immediate(), false)] {
            let draft = set.sized(name, size, &format!("{name}# {{1:#}}, {{out:#}}")).takes([REGISTER, source]);
            binary(in_place(draft).clobbers([EFLAGS]).commutes(commutes.then_some((0, 1))), size, op);
        }
    }
    let product = set.sized("imul", size, "imul# {1:#}, {out:#}").takes([REGISTER, size.register_or_memory()]);
    binary(in_place(product).clobbers([EFLAGS]).commutes(Some((0, 1))).cost(13), size, |a, b| a * b);
    let product = set.sized("imul", size, "imul# {1}, {0:#}, {out:#}");
    let product = product.takes([size.register_or_memory(), size.immediate()]).gives(GPR);
    binary(product.clobbers([EFLAGS]).cost(13), size, |a, b| a * b);

    unary(in_place(set.sized("neg", size, "neg# {out:#}")).takes([REGISTER]).clobbers([EFLAGS]), size, |a| -a);
    unary(in_place(set.sized("not", size, "not# {out:#}")).takes([REGISTER]), size, |a| !a);
    unary(in_place(set.sized("bswap", size, "bswap# {out:#}")).takes([REGISTER]), size, |a| a.reverse(8));
    if set.level >= Level::Avx2 {
        let draft = set.sized("andn", size, "andn# {1:#}, {0:#}, {out:#}").takes([REGISTER, size.register_or_memory()]);
        binary(draft.gives(GPR).clobbers([EFLAGS]), size, |a, b| !a & b);
        // The bits of the first input that the second enables, side by side.
        let draft = set.sized("pext", size, "pext# {1:#}, {0:#}, {out:#}").takes([REGISTER, size.register_or_memory()]);
        binary(draft.gives(GPR).cost(15), size, |a, mask| {
            let below = |rest: Term, i| mask.bit(i).select(rest.trunc(rest.width() - 1).concat(a.bit(i)), rest);
            (0..a.width()).rev().fold(a.like(0), below)
        });
    }
}

pub(super) fn rotate_left(a: Term, count: Term) -> Term {
    let last = u128::from(a.width() - 1);
    a << (count & last) | a >> (-count & last)
}

/// A count wraps at 64 for a 64-bit operand, and at 32 for all others.
fn shifts(set: &mut Set, size: Size) {
    let shifts: [(&str, Binary); 5] = [
        ("shl", |a, n| a << n),
        ("shr", |a, n| a >> n),
        ("sar", Term::ashr),
        ("rol", rotate_left),
        ("ror", |a, n| rotate_left(a, -n)),
    ];
    let bmi2 = set.level >= Level::Avx2 && size.bits >= 32;
    for (name, op) in shifts {
        let op = move |a, count: Term| op(a, count.trunc(size.bits.max(32).ilog2()).zext(size.bits));
        let by_immediate = if bmi2 && name == "ror" {
            set.sized(name, size, "rorx# {1}, {0:#}, {out:#}").takes([size.register_or_memory(), IMM8]).gives(GPR)
        } else {
            let draft = set.sized(name, size, &format!("{name}# {{1}}, {{out:#}}"));
            // What is shifted left is mostly an index, which lives on and so is copied first.
            let cost = if name == "shl" { 14 } else { SIMPLE };
            in_place(draft).takes([REGISTER, IMM8]).clobbers([EFLAGS]).cost(cost)
        };
        binary(by_immediate, size, op);
        let by_register = if bmi2 && name.starts_with('s') {
            let draft = set.sized(name, size, &format!("{name}x# {{1:#}}, {{0:#}}, {{out:#}}"));
            // With a constant count in a register it must still cost more than the immediate form.
            draft.takes([size.register_or_memory(), REGISTER]).gives(GPR).cost(if name == "shl" { 13 } else { SIMPLE })
        } else {
            let draft = set.sized(name, size, &format!("{name}# {{1:b}}, {{out:#}}"));
            in_place(draft).takes([REGISTER, fixed(GPR, RCX)]).clobbers([EFLAGS]).cost(15)
        };
        binary(by_register, size, op);
    }
}

/// The first input moves, and the second's bits follow it in.
fn funnel_shifts(set: &mut Set, size: Size) {
    for (name, goes_left) in [("shld", true), ("shrd", false)] {
        for (count, field) in [(IMM8, "{2}"), (fixed(GPR, RCX), "{2:b}")] {
            let draft = set.sized(name, size, &format!("{name}# {field}, {{1:#}}, {{out:#}}"));
            let draft = in_place(draft).takes([REGISTER, REGISTER, count]).clobbers([EFLAGS]);
            draft.cost(if count == IMM8 { 20 } else { 25 }).means(move |machine, x| {
                let (a, b) = (size.read(&x[0]), size.read(&x[1]));
                let near = x[2].lane(size.bits.ilog2(), 0).zext(size.bits);
                let far = a.like(size.bits.into()) - near;
                written(machine, if goes_left { a << near | b >> far } else { a >> near | b << far })
            });
        }
    }
}

fn bit_counts(set: &mut Set, size: Size) {
    fn counting<'a>(set: &'a mut Set, name: &str, size: Size) -> Draft<'a> {
        let draft = set.sized(name, size, &format!("{name}# {{0:#}}, {{out:#}}"));
        draft.takes([size.register_or_memory()]).gives(GPR).clobbers([EFLAGS]).cost(12)
    }
    type Unary = fn(Term) -> Term;
    let counts: [(&str, Level, Unary); 3] = [
        ("popcnt", Level::Sse4, Term::count_ones),
        ("tzcnt", Level::Avx2, Term::trailing_zeros),
        ("lzcnt", Level::Avx2, Term::leading_zeros),
    ];
    for (name, since, count) in counts {
        if set.level >= since {
            unary(counting(set, name, size), size, count);
        }
    }
    let scans: [(&str, Unary); 2] =
        [("bsf", Term::trailing_zeros), ("bsr", |a| a.like((a.width() - 1).into()) - a.leading_zeros())];
    for (name, position) in scans {
        counting(set, name, size).means(move |machine, x| {
            let a = size.read(&x[0]);
            a.is(0).select(machine.unspecified(64), position(a).zext(64)).into()
        });
    }
}

/// Multiplication and division through `rdx:rax`. Each half of the answer is an instruction of its own.
fn wide(set: &mut Set, size: Size) {
    let highs: [(&str, &str, Binary); 2] = [
        ("mulh", "mul# {1:#}", |a, b| (a.zext(2 * a.width()) * b.zext(2 * a.width())).high(a.width())),
        ("imulh", "imul# {1:#}", |a, b| (a.sext(2 * a.width()) * b.sext(2 * a.width())).high(a.width())),
    ];
    for (name, template, op) in highs {
        let draft = set.sized(name, size, template).takes([fixed(GPR, RAX), size.register_or_memory()]);
        let draft = draft.gives_at(GPR, Constraint::Fixed(RDX)).clobbers([RAX, EFLAGS]);
        binary(draft.commutes(Some((0, 1))).cost(16), size, op);
    }

    let divisions: [(&str, bool, Register, Binary); 4] = [
        ("div", false, RAX, Term::udiv),
        ("rem", false, RDX, Term::urem),
        ("idiv", true, RAX, Term::sdiv),
        ("irem", true, RDX, Term::srem),
    ];
    for (name, signed, result, op) in divisions {
        let template = match (signed, size.bits) {
            (false, _) => "xorl %edx, %edx\ndiv# {1:#}",
            (true, 32) => "cltd\nidiv# {1:#}",
            (true, _) => "cqto\nidiv# {1:#}",
        };
        let draft = set.sized(name, size, template).takes([fixed(GPR, RAX), REGISTER]).effect(Effect::Traps);
        let draft = draft.gives_at(GPR, Constraint::Fixed(result)).clobbers([RAX, RDX, EFLAGS]);
        draft.cost(if size.bits == 64 { 200 } else { 90 }).means(move |machine, x| {
            let (a, b) = (size.read(&x[0]), size.read(&x[1]));
            let overflows = Term::from(signed) & a.equals(Term::sign_bit(size.bits)) & (!b).is(0);
            machine.trap_if(b.is(0) | overflows);
            written(machine, op(a, b))
        });
    }
}
