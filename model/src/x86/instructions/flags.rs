//! The instructions that give the flags, and those that take them as their last input.

use lanelaw_spec::term::{Bits, Term};

use super::float::FORMATS;
use super::forms::Destination;
use super::forms::Operand::{Low, Whole};
use super::{LANES, LONG, QUAD, SIZES, Set, written};
use crate::instruction::{Constraint, Effect, Input};
use crate::x86::Level;
use crate::x86::registers::{FLAGS, GPR, K, XMM};

#[derive(Clone, Copy)]
struct Flags {
    carry: Term,
    parity: Term,
    zero: Term,
    sign: Term,
    overflow: Term,
}

impl Flags {
    const CLEAR: Flags =
        Flags { carry: Term::FALSE, parity: Term::FALSE, zero: Term::FALSE, sign: Term::FALSE, overflow: Term::FALSE };

    /// The flags that describe a result, with no carry and no overflow.
    fn of(result: Term) -> Flags {
        let parity = (0..8).fold(Term::TRUE, |even, i| even ^ result.bit(i));
        Flags { parity, zero: result.is(0), sign: result.sign(), ..Flags::CLEAR }
    }

    fn read(register: &Bits) -> Flags {
        let [carry, parity, zero, sign, overflow] = [0, 1, 2, 3, 4].map(|i| register.lane(1, i));
        Flags { carry, parity, zero, sign, overflow }
    }

    fn bits(self) -> Bits {
        [self.carry, self.parity, self.zero, self.sign, self.overflow].into_iter().collect()
    }
}

type Condition = fn(Flags) -> Term;

/// Each condition, and the name of its opposite.
const CONDITIONS: [(&str, &str, Condition); 8] = [
    ("o", "no", |f| f.overflow),
    ("b", "ae", |f| f.carry),
    ("e", "ne", |f| f.zero),
    ("be", "a", |f| f.carry | f.zero),
    ("s", "ns", |f| f.sign),
    ("p", "np", |f| f.parity),
    ("l", "ge", |f| f.sign ^ f.overflow),
    ("le", "g", |f| f.zero | f.sign ^ f.overflow),
];

pub(super) fn define(set: &mut Set) {
    scalar_tests(set);
    vector_tests(set);
    if set.level >= Level::Avx512 {
        mask_tests(set);
    }
    for (name, opposite, condition) in CONDITIONS {
        users(set, name, opposite, move |flags| condition(Flags::read(flags)));
        users(set, opposite, name, move |flags| !condition(Flags::read(flags)));
    }
}

fn scalar_tests(set: &mut Set) {
    for size in SIZES {
        let with_register = [Input::register(GPR), size.register_or_memory()];
        let with_immediate = [size.register_or_memory(), size.immediate()];
        for (inputs, commutes) in [(with_register, Some((0, 1))), (with_immediate, None)] {
            set.sized("cmp", size, "cmp# {1:#}, {0:#}").takes(inputs).gives(FLAGS).means(move |_, x| {
                let (a, b) = (size.read(&x[0]), size.read(&x[1]));
                let overflow = (a - b).sign() ^ a.slt(b);
                Flags { carry: a.ult(b), zero: a.equals(b), overflow, ..Flags::of(a - b) }.bits()
            });
            let test = set.sized("test", size, "test# {1:#}, {0:#}").takes(inputs).gives(FLAGS).commutes(commutes);
            test.means(move |_, x| Flags::of(size.read(&x[0]) & size.read(&x[1])).bits());
        }
    }
}

fn vector_tests(set: &mut Set) {
    // With the lane width, and how many of a lane's top bits count.
    let tests = [
        ("ptest", "ptest", Level::Sse4, 64, 64),
        ("ptest.i32", "testps", Level::Avx2, 32, 1),
        ("ptest.i64", "testpd", Level::Avx2, 64, 1),
    ];
    for (name, mnemonic, since, bits, tested) in tests {
        set.binary(name, mnemonic).since(since).vex_only().writes(Destination::Flags).cost(12).whole(move |_, x, _| {
            let pairs = || x[0].lanes(bits).into_iter().zip(x[1].lanes(bits));
            let zero = Term::all(pairs().map(|(a, b)| (a & b).high(tested).is(0)));
            let carry = Term::all(pairs().map(|(a, b)| (!a & b).high(tested).is(0)));
            Flags { zero, carry, ..Flags::CLEAR }.bits()
        });
    }
    for (format, letter) in FORMATS {
        let compare = set.binary(format!("ucomis.{}", format.name()), format!("ucomis{letter}")).only(XMM);
        compare.takes([Whole, Low(XMM, format.bits() / 8)]).writes(Destination::Flags).whole(move |_, x, _| {
            let (a, b) = (x[0].lane(format.bits(), 0), x[1].lane(format.bits(), 0));
            let unordered = a.is_nan(format) | b.is_nan(format);
            let (carry, zero) = (unordered | a.less(format, b), unordered | a.float_equals(format, b));
            Flags { carry, parity: unordered, zero, ..Flags::CLEAR }.bits()
        });
    }
}

fn mask_tests(set: &mut Set) {
    // What sets the zero flag by being zero, and what the carry flag.
    type Tested = fn(Term, Term) -> [Term; 2];
    let tests: [(&str, Tested); 2] = [("kortest", |a, b| [a | b, !(a | b)]), ("ktest", |a, b| [a & b, !a & b])];
    for (name, tested) in tests {
        for (bits, letter) in LANES {
            let draft = set.table.define(format!("{name}.i{bits}"), format!("{name}{letter} {{1}}, {{0}}"));
            draft.takes([Input::register(K); 2]).gives(FLAGS).means(move |_, x| {
                let [zero, carry] = tested(x[0].lane(bits, 0), x[1].lane(bits, 0)).map(|term| term.is(0));
                Flags { zero, carry, ..Flags::CLEAR }.bits()
            });
        }
    }
}

fn users(set: &mut Set, name: &str, opposite: &str, holds: impl Fn(&Bits) -> Term + Copy + Send + Sync + 'static) {
    let flags = Input::register(FLAGS);
    let byte = set.table.define(format!("set.{name}"), format!("set{name} {{out:b}}")).takes([flags]).gives(GPR);
    byte.means(move |machine, x| written(machine, holds(&x[0]).zext(8)));
    for size in [LONG, QUAD] {
        // The second input if the condition holds.
        set.sized(&format!("cmov.{name}"), size, &format!("cmov{name}# {{1:#}}, {{out:#}}"))
            .takes([Input::register(GPR), size.register_or_memory(), flags])
            .gives_at(GPR, Constraint::Tied(0))
            .means(move |machine, x| written(machine, holds(&x[2]).select(size.read(&x[1]), size.read(&x[0]))));
    }
    let jump = set.table.define(format!("j.{name}"), format!("j{name} {{label}}")).takes([flags]);
    let inverse = format!("j.{opposite}");
    jump.effect(Effect::Branches { inverse }).does(move |machine, x| machine.branch_if(holds(&x[0])));
}
