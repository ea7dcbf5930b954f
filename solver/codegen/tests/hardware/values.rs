//! Inputs for an instruction: every pair of edge values, and then random lanes of likely kinds.

use fastrand::Rng;
use lanelaw_spec::term::{Bits, FloatOp, Term, low_bits};
use lanelaw_spec::types::{Element, Format};

const EDGES: usize = 16;

/// The trials that it takes to show two inputs every pair of edge values in one lane.
pub const EDGE_TRIALS: usize = EDGES * EDGES;

const ELEMENTS: [Element; 7] = [
    Element::Int(8),
    Element::Int(16),
    Element::Int(32),
    Element::Int(64),
    Element::Float(Format::Half),
    Element::Float(Format::Float),
    Element::Float(Format::Double),
];

/// The lanes that an instruction's name says it reads, as the `i8` of `pmovzx.i8.i16`.
pub fn element_in(name: &str) -> Option<Element> {
    name.split('.').find_map(|word| ELEMENTS.into_iter().find(|element| element.to_string() == word))
}

/// Draws the inputs of one trial.
pub struct Draw {
    element: Element,
    trial: usize,
    /// The inputs drawn so far.
    earlier: Vec<Vec<Term>>,
}

impl Draw {
    pub fn new(rng: &mut Rng, named: Option<Element>, trial: usize) -> Draw {
        let named = named.filter(|_| trial < EDGE_TRIALS || rng.u8(..8) != 0);
        Draw { element: named.unwrap_or_else(|| ELEMENTS[rng.usize(..ELEMENTS.len())]), trial, earlier: Vec::new() }
    }

    pub fn input(&mut self, rng: &mut Rng, width: u32) -> Bits {
        let bits = self.element.bits();
        // Some tests of a whole register hold only when all of its lanes are alike.
        let count = if self.trial >= EDGE_TRIALS && rng.u8(..8) == 0 { 1 } else { width.div_ceil(bits) as usize };
        let lanes: Vec<Term> = (0..count).map(|index| Term::constant(bits, self.lane(rng, index))).collect();
        let whole: Bits = lanes.iter().copied().cycle().take(width.div_ceil(bits) as usize).collect();
        self.earlier.push(lanes);
        whole.resize(width)
    }

    fn lane(&self, rng: &mut Rng, index: usize) -> u128 {
        if self.trial < EDGE_TRIALS {
            let pair = self.trial + 37 * index;
            return edge(self.element, [pair, pair / EDGES].get(self.earlier.len()).map_or(rng.usize(..), |&n| n));
        }
        let neighbour = self.earlier.last().and_then(|lanes| lanes.get(index)?.value());
        match (rng.u8(..8), neighbour, self.element) {
            (0, ..) => edge(self.element, rng.usize(..)),
            (1, Some(other), _) => (other + rng.u128(..3)).wrapping_sub(1),
            (2..=3, _, Element::Int(bits)) => rng.u128(..=u128::from(bits) + 1),
            (4, _, Element::Int(bits)) => (rng.i128(..) >> (128 - rng.u32(1..=bits))) as u128,
            (2..=6, _, Element::Float(format)) => {
                // Few digits make ties, and these exponents reach the limits of half and of every integer.
                let digits = (rng.i64(..) >> rng.u32(10..64)) as f64;
                let exponent = [rng.i32(-2..=0), rng.i32(-40..20)][rng.usize(..2)];
                narrowed(digits * 2f64.powi(exponent), format)
            }
            _ => rng.u128(..),
        }
    }
}

fn narrowed(value: f64, to: Format) -> u128 {
    let double = Term::constant(64, value.to_bits().into());
    Term::float(FloatOp::Convert { from: Format::Double, to }, &[double]).value().expect("constants fold")
}

fn edge(element: Element, index: usize) -> u128 {
    let (bits, ones) = (element.bits(), low_bits(element.bits()));
    let (sign, half) = (1 << (bits - 1), 1 << (bits / 2));
    let edges: [u128; EDGES] = match element.format() {
        None => {
            let width = u128::from(bits);
            let near_ends = [0, 1, 2, ones, ones - 1, sign, sign + 1, sign - 1];
            let near_half = [half, half - 1, half / 2, half / 2 - 1, ones - half / 2, width - 1, width, width + 1];
            [near_ends, near_half].concat().try_into().unwrap()
        }
        Some(format) => {
            let (infinity, least_normal) = (format.infinity(), 1 << format.fraction_bits());
            let (quiet, signalling) = (sign | format.quiet_nan() | 5, infinity + 1);
            let special = [0, sign, 1, least_normal, infinity - 1, infinity, sign | infinity, quiet, signalling];
            let (word, double_word) = (2f64.powi(31), 2f64.powi(63));
            let plain = [1.0, -1.5, 2.5, 65520.0, word, -word, double_word].map(|value| narrowed(value, format));
            [&special[..], &plain].concat().try_into().unwrap()
        }
    };
    edges[index % EDGES]
}

/// The `index`th immediate of `bits` bits to try: the ends of its range, shift counts and lane numbers, and then any.
pub fn immediate(rng: &mut Rng, bits: u32, index: usize) -> u64 {
    let (ones, sign) = (low_bits(bits) as u64, 1 << (bits - 1));
    let chosen = [ones, sign, sign - 1, 0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 127, 128, 1 << 31];
    chosen.get(index).copied().unwrap_or_else(|| rng.u64(..)) & ones
}
