//! Names for what the machine computes, and each term's value on a fixed series of inputs.
//!
//! A name is an unknown that stands for a term. A claim that holds whatever its names are also holds of their terms, so
//! a proof may unfold as few of them as it likes. Samples only ever suggest what to prove.

use std::rc::Rc;

use lanelaw_spec::term::{BinaryOp, Node, Term, low_bits};
use rustc_hash::{FxHashMap, FxHashSet};

pub const SAMPLES: usize = 32;

/// In the first, numbers are small and each pointer shows what it points into.
pub type Samples = [u128; SAMPLES];

#[derive(Clone, Copy)]
pub struct Definition {
    pub term: Term,
    /// Names of one instruction have the same, and later ones a greater.
    pub generation: u32,
}

#[derive(Default)]
pub struct Names {
    definitions: FxHashMap<Term, Definition>,
    named: FxHashMap<Term, Term>,
    samples: FxHashMap<Term, Rc<Samples>>,
    /// The names that the source's values are made of, where unfolding stops at first.
    pub adopted: FxHashSet<Term>,
    pub generation: u32,
}

/// A word of input. Its lanes are of unknown type, so the styles take turns.
pub fn styled(style: usize, seed: u64) -> u64 {
    let mut random = fastrand::Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ style as u64);
    let mut lanes = |bits: u32, lane: fn(u64) -> u64| {
        (0..64 / bits).fold(0, |word, index| word | (lane(random.u64(..)) & low_bits(bits) as u64) << (index * bits))
    };
    match (style, style % 12) {
        (0, _) => lanes(64, |any| any & 7),
        (1, _) => 0,
        (2, _) => u64::MAX,
        (_, 0) => lanes(8, |any| [0, 1, 0xff, 0x80, 0x7f, 0, 2, 32][any as usize % 8]),
        (_, 1) => lanes(8, |any| any % 8),
        (_, 2) => lanes(16, |any| any % 16),
        (_, 3) => lanes(32, |any| if any >> 32 & 1 == 0 { any % 32 } else { any % 2 }),
        (_, 4) => lanes(64, |any| if any >> 32 & 1 == 0 { any % 64 } else { any % 2 }),
        // Moderate numbers in every float format.
        (_, 5 | 6) => lanes(16, |any| any & 0x8000 | (0x3f00 + (any >> 16) % 0x200)),
        (_, 7) => lanes(16, |any| 0x3c00 + any % 0xa00),
        (_, 8) => lanes(32, |any| [0, u64::MAX, 1, 0x8000_0000][any as usize % 4]),
        _ => lanes(64, |any| any),
    }
}

/// The unknowns of a term, each once.
pub fn unknowns(term: Term) -> Vec<Term> {
    let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![term]);
    while let Some(term) = pending.pop() {
        match term.node() {
            Node::Constant(_) => {}
            _ if !seen.insert(term) => {}
            Node::Variable(_) => found.push(term),
            node => _ = node.map(|operand| pending.push(operand)),
        }
    }
    found
}

/// Whether a term only moves, copies and inverts the bits of unknowns.
pub fn is_plain(term: Term) -> bool {
    match term.node() {
        Node::Constant(_) | Node::Variable(_) => true,
        Node::Not(a) | Node::Extract(a, _) | Node::SignExtend(a) => is_plain(a),
        Node::Concat(high, low) => is_plain(high) && is_plain(low),
        _ => false,
    }
}

/// A term as another plus a number.
pub fn stripped(term: Term) -> (Term, i64) {
    let signed = |number: Term| number.signed_value().map(|value| value as i64);
    match term.node() {
        Node::Constant(_) => (term.like(0), signed(term).unwrap_or_default()),
        Node::Binary(BinaryOp::Add, base, offset) => signed(offset).map_or((term, 0), |offset| (base, offset)),
        _ => (term, 0),
    }
}

impl Names {
    /// A plain term that equals this one. Where bits go stays in sight, so that moving them leaves no trace.
    pub fn name(&mut self, term: Term) -> Term {
        let cut = |a: Term| if let Node::Concat(_, low) = a.node() { Some(low.width()) } else { None };
        match term.node() {
            Node::Constant(_) | Node::Variable(_) => term,
            Node::Not(a) => !self.name(a),
            Node::Extract(whole, low) => self.name(whole).extract(low, term.width()),
            Node::SignExtend(short) => self.name(short).sext(term.width()),
            Node::Concat(high, low) => {
                let low = self.name(low);
                self.name(high).concat(low)
            }
            node => {
                if let Node::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, a, b) = node
                    && let Some(cut) = cut(a).or(cut(b))
                {
                    let low = self.name(term.trunc(cut));
                    return self.name(term.high(term.width() - cut)).concat(low);
                }
                self.named.get(&term).copied().unwrap_or_else(|| {
                    let name = Term::variable(term.width());
                    self.named.insert(term, name);
                    self.define(name, term);
                    name
                })
            }
        }
    }

    /// Says that an unknown is this term. If it has been sampled, its samples must be the term's.
    pub fn define(&mut self, name: Term, term: Term) {
        self.definitions.insert(name, Definition { term, generation: self.generation });
    }

    pub fn definition(&self, name: Term) -> Option<Definition> {
        self.definitions.get(&name).copied()
    }

    /// The term with each name that `opens` picks replaced by what it stands for, and so on down.
    pub fn unfold(&self, term: Term, opens: &impl Fn(Term) -> bool, done: &mut FxHashMap<Term, Term>) -> Term {
        if term.value().is_some() {
            return term;
        } else if let Some(&unfolded) = done.get(&term) {
            return unfolded;
        }
        let unfolded = match (term.node(), self.definition(term)) {
            (_, Some(definition)) if opens(term) => self.unfold(definition.term, opens, done),
            (Node::Variable(_), _) => term,
            _ => term.map_operands(|operand| self.unfold(operand, opens, done)),
        };
        done.insert(term, unfolded);
        unfolded
    }

    /// A new unknown with the usual samples, as `change` leaves them.
    pub fn sampled(&mut self, width: u32, change: impl FnOnce(&mut Samples)) -> Term {
        let unknown = Term::variable(width);
        let mut samples = *self.samples(unknown);
        change(&mut samples);
        self.samples.insert(unknown, Rc::new(samples.map(|sample| sample & low_bits(width))));
        unknown
    }

    pub fn samples(&mut self, term: Term) -> Rc<Samples> {
        if let Some(value) = term.value() {
            return Rc::new([value; SAMPLES]);
        } else if let Some(samples) = self.samples.get(&term) {
            return samples.clone();
        }
        let width = term.width();
        let samples = match (term.node(), self.definition(term)) {
            (_, Some(definition)) => self.samples(definition.term),
            (Node::Variable(number), _) => Rc::new(std::array::from_fn(|style| {
                let [low, high] = [0, 1 << 32].map(|half| u128::from(styled(style, u64::from(number) + half)));
                (high << 64 | low) & low_bits(width)
            })),
            (Node::Extract(whole, low), _) => Rc::new(self.samples(whole).map(|all| all >> low & low_bits(width))),
            (node, _) => {
                let node = node.map(|operand| (operand.width(), self.samples(operand)));
                let at = |index: usize| {
                    let step = node.clone().map(|(width, samples)| Term::constant(width, samples[index]));
                    Term::from_node(width, step).value().expect("constants fold")
                };
                Rc::new(std::array::from_fn(at))
            }
        };
        self.samples.insert(term, samples.clone());
        samples
    }

    /// A bit for each sample, set where the condition holds.
    pub fn truths(&mut self, condition: Term) -> u32 {
        self.samples(condition).iter().rev().fold(0, |bits, &truth| bits << 1 | truth as u32)
    }
}
