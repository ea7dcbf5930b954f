//! Conversions between formats, and between floats and integers.
//!
//! `cvtp.FROM.TO` is packed and `cvts.FROM.TO` scalar; `cvttp` and `cvtts` cut towards zero, and a `u` before the
//! `p` or `s` makes the integer unsigned. A packed conversion that narrows clears the rest of its `xmm`.

use lanelaw_spec::term::{Bits, FloatOp, Rounding, Term};
use lanelaw_spec::types::Element;
use lanelaw_spec::types::Format::{Double, Float, Half};

use super::float::{FORMATS, any_nan, scalar};
use super::forms::Operand::{Low, Part, WholeOrMemory};
use super::forms::{Destination, holder};
use super::{LONG, QUAD, Set};
use crate::instruction::{Access, Effect, Input, Machine};
use crate::x86::Level::{Avx2, Avx512, Sse2};
use crate::x86::registers::{GPR, XMM};

const INT: Element = Element::Int(32);
const LONG_INT: Element = Element::Int(64);
const HALF: Element = Element::Float(Half);
const FLOAT: Element = Element::Float(Float);
const DOUBLE: Element = Element::Float(Double);

#[derive(Clone, Copy)]
struct Conversion {
    from: Element,
    to: Element,
    truncates: bool,
    signed: bool,
}

impl Conversion {
    /// The conversion that a mnemonic such as `cvttps2udq` stands for.
    fn new(mnemonic: &str, from: Element, to: Element) -> Conversion {
        Conversion { from, to, truncates: mnemonic.starts_with("cvtt"), signed: !mnemonic.contains('u') }
    }

    fn name(self, kind: char) -> String {
        let (cut, sign) = (if self.truncates { "t" } else { "" }, if self.signed { "" } else { "u" });
        format!("cvt{cut}{sign}{kind}.{}.{}", self.from, self.to)
    }

    /// Converts one lane of `source`. A float that fits no integer gives the least signed one, or the greatest
    /// unsigned one.
    fn lane(self, machine: &mut dyn Machine, source: &Bits, index: u32) -> Term {
        let (a, width) = (source.lane(self.from.bits(), index), self.to.bits());
        match (self.from.format(), self.to.format()) {
            (Some(from), Some(to)) => any_nan(machine, to, Term::float(FloatOp::Convert { from, to }, &[a])),
            (None, Some(to)) => a.to_float(self.signed, to),
            (Some(from), None) => {
                let a = if self.truncates { a } else { Term::float(FloatOp::Round(from, Rounding::NearestEven), &[a]) };
                let (integer, fits) = a.to_int(from, self.signed, width);
                fits.select(integer, if self.signed { Term::sign_bit(width) } else { !integer.like(0) })
            }
            (None, None) => unreachable!("every conversion has a float on one side"),
        }
    }

    /// Converts as many lanes as fill `width` bits on the wider side.
    fn packed(self, machine: &mut dyn Machine, source: &Bits, width: u32) -> Bits {
        let lanes = width / self.from.bits().max(self.to.bits());
        let result: Bits = (0..lanes).map(|i| self.lane(machine, source, i)).collect();
        result.resize(result.width().max(128))
    }
}

pub(super) fn define(set: &mut Set) {
    packed(set);
    scalars(set);
}

fn packed(set: &mut Set) {
    for (mnemonic, since, from, to) in [
        ("cvtdq2ps", Sse2, INT, FLOAT),
        ("cvtdq2pd", Sse2, INT, DOUBLE),
        ("cvtps2dq", Sse2, FLOAT, INT),
        ("cvttps2dq", Sse2, FLOAT, INT),
        ("cvtpd2dq#", Sse2, DOUBLE, INT),
        ("cvttpd2dq#", Sse2, DOUBLE, INT),
        ("cvtps2pd", Sse2, FLOAT, DOUBLE),
        ("cvtpd2ps#", Sse2, DOUBLE, FLOAT),
        ("cvtph2ps", Avx2, HALF, FLOAT),
        ("cvtudq2ps", Avx512, INT, FLOAT),
        ("cvtudq2pd", Avx512, INT, DOUBLE),
        ("cvttps2udq", Avx512, FLOAT, INT),
        ("cvttpd2udq#", Avx512, DOUBLE, INT),
        ("cvtqq2ps#", Avx512, LONG_INT, FLOAT),
        ("cvtuqq2ps#", Avx512, LONG_INT, FLOAT),
        ("cvtqq2pd", Avx512, LONG_INT, DOUBLE),
        ("cvtuqq2pd", Avx512, LONG_INT, DOUBLE),
        ("cvttps2qq", Avx512, FLOAT, LONG_INT),
        ("cvttps2uqq", Avx512, FLOAT, LONG_INT),
        ("cvttpd2qq", Avx512, DOUBLE, LONG_INT),
        ("cvttpd2uqq", Avx512, DOUBLE, LONG_INT),
    ] {
        let conversion = Conversion::new(mnemonic, from, to);
        let forms = set.unary(conversion.name('p'), mnemonic).since(since);
        let forms = match from.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Less => forms.takes([Part(2)]).also_loads().cost(13),
            std::cmp::Ordering::Equal => forms.takes([WholeOrMemory]).masks(to.bits()),
            std::cmp::Ordering::Greater => forms.writes(Destination::Part(2)).cost(13),
        };
        forms.whole(move |machine, x, width| conversion.packed(machine, &x[0], width));
    }
    if set.level >= Avx2 {
        let conversion = Conversion::new("cvtps2ph", FLOAT, HALF);
        for &(class, width) in set.vectors() {
            // The immediate asks for rounding to nearest even.
            let draft = set.either(conversion.name('p'), "cvtps2ph $0, {0}, {out}").takes([Input::register(class)]);
            draft.gives(holder(width / 2)).cost(13).means(move |machine, x| conversion.packed(machine, &x[0], width));
        }
    }
}

pub(super) fn define_foreign(set: &mut Set) {
    for &(class, width) in set.vectors() {
        let draft =
            set.either("cvtps2ph.store", "cvtps2ph $0, {1}, {0}").takes([Input::Address, Input::register(class)]);
        draft.effect(Effect::Stores(Access { bytes: width / 16, align: 1 })).does(move |machine, x| {
            let halves = Conversion::new("cvtps2ph", FLOAT, HALF).packed(machine, &x[1], width);
            machine.store(x[0].term(), &halves.slice(0, width / 2));
        });
    }
}

fn scalars(set: &mut Set) {
    let mut to_float = |mnemonic: String, class, from: Element, to| {
        let conversion = Conversion::new(&mnemonic, from, to);
        let since = if conversion.signed { Sse2 } else { Avx512 };
        let forms = set.unary(conversion.name('s'), mnemonic).only(XMM).takes([Low(class, from.bits() / 8)]).cost(13);
        forms.since(since).writes(Destination::Merged).whole(move |machine, x, _| {
            let result = conversion.lane(machine, &x[0], 0);
            scalar(machine, result)
        });
    };
    to_float("cvtss2sd".into(), XMM, FLOAT, DOUBLE);
    to_float("cvtsd2ss".into(), XMM, DOUBLE, FLOAT);
    for (format, letter) in FORMATS {
        for (size, source) in [(LONG, "si"), (QUAD, "si"), (QUAD, "usi")] {
            let mnemonic = format!("cvt{source}2s{letter}{}", size.suffix);
            to_float(mnemonic, GPR, Element::Int(size.bits), Element::Float(format));
        }
    }
    for (format, letter) in FORMATS {
        let signed =
            [(32, "cvt"), (32, "cvtt"), (64, "cvt"), (64, "cvtt")].map(|(bits, stem)| (bits, stem, "si", Sse2));
        for (bits, stem, result, since) in signed.into_iter().chain([(64, "cvtt", "usi", Avx512)]) {
            let mnemonic = format!("{stem}s{letter}2{result}");
            let conversion = Conversion::new(&mnemonic, Element::Float(format), Element::Int(bits));
            let forms = set.unary(conversion.name('s'), mnemonic).since(since).only(XMM).cost(13);
            let forms = forms.takes([Low(XMM, format.bits() / 8)]).writes(Destination::General(bits));
            forms.whole(move |machine, x, _| conversion.lane(machine, &x[0], 0).zext(64).into());
        }
    }
}
