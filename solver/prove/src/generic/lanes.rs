//! Where each of the four rewrites puts the lanes of a value of any length, and that lanewise operations and lane
//! moves may be done there.
//!
//! A value is an uninterpreted function of the lane, and its registers a function of the part and the index in it.
//! Registers are filled in order, with junk for padding, and read back by the search's arithmetic.

use lanelaw_model::layout::Fill;
use lanelaw_model::reshape::{Reshape, WIDTH};
use lanelaw_spec::term::Term;

use super::function::Function;
use super::{Arithmetic, WIDTHS, number};
use crate::obligation::Obligation;
use crate::sheet::{Sheet, hex};

/// The longest vector: the most lanes that a type may have, at a `vscale` of 4096.
const MOST_LANES: u32 = lanelaw_spec::limits::LANES << 12;

/// A register holds at most 2 to this power of lanes: the mask of RVV's longest vectors.
pub(super) const PART_EXPONENT: u32 = 16;

/// The widths of an element and of its promoted lane. Nothing here looks inside an element, so one size stands for all.
pub(super) const ELEMENT_BITS: u32 = 8;
const PROMOTED_BITS: u32 = 16;

/// One use of a rewrite.
#[derive(Clone, Copy)]
pub(super) struct Scheme {
    pub arithmetic: Arithmetic,
    reshape: Reshape,
    /// The lanes of a register before any promotion.
    pub per_part: u32,
    /// How many registers a promotion makes of each.
    ratio: u32,
    fill: Fill,
}

/// A lane of some registers, by part and index.
pub(super) type Registers<'a> = &'a dyn Fn(Term, Term) -> Term;

impl Scheme {
    /// The rewrite at every power-of-two size of a part, with a label for each. A promotion doubles the registers.
    pub fn all(arithmetic: Arithmetic, reshape: Reshape) -> Vec<(String, Scheme)> {
        let (exponents, fills) = match reshape {
            Reshape::Scalarize => (0..=0, &[Fill::Any][..]),
            Reshape::Widen | Reshape::Split => (1..=PART_EXPONENT, &[Fill::Any][..]),
            Reshape::Promote => (0..=PART_EXPONENT, &Fill::ALL[..]),
        };
        let scheme = |(per_part, fill): (u32, Fill)| {
            let (label, ratio) = match reshape {
                Reshape::Promote => (format!("part={per_part} fill={}", fill.name()), per_part.min(2)),
                _ => (format!("part={per_part}"), 1),
            };
            (label, Scheme { arithmetic, reshape, per_part, ratio, fill })
        };
        exponents.flat_map(|exponent| fills.iter().map(move |&fill| (1 << exponent, fill))).map(scheme).collect()
    }

    /// Any lane count that the rewrite applies to.
    pub fn count(self, sheet: &mut Sheet, name: &str) -> Term {
        let lanes = sheet.named(name, WIDTH);
        let most = if self.reshape == Reshape::Widen { self.per_part - 1 } else { MOST_LANES };
        sheet.assume(!lanes.is(0) & lanes.ule(number(most)));
        lanes
    }

    /// The lanes of a register in the end.
    pub fn size(self) -> Term {
        number(self.per_part / self.ratio)
    }

    pub fn locate(self, lane: Term, size: Term) -> (Term, Term) {
        ((self.arithmetic.part_of)([lane, size]), (self.arithmetic.index_in_part)([lane, size]))
    }

    /// Whether a place, in parts of `size` lanes, is one that the search takes for a lane of the value.
    pub fn is_live(self, lanes: Term, size: Term, (part, index): (Term, Term)) -> Term {
        part.ult((self.arithmetic.parts)([lanes, size])) & index.ult((self.arithmetic.live_lanes)([lanes, size, part]))
    }

    /// The registers before promotion of a value whose lanes `value` gives.
    pub fn narrow(self, lanes: Term, value: impl Fn(Term) -> Term, junk: &Function, part: Term, index: Term) -> Term {
        let size = number(self.per_part);
        self.is_live(lanes, size, (part, index)).select(value(part * size + index), junk.at([part, index]))
    }

    /// The registers that repeating a conversion rule, from one register to `ratio`, makes of `narrow`.
    pub fn promoted(self, narrow: Registers, junk: &Function, part: Term, index: Term) -> Term {
        let (copy, output) = self.locate(part, number(self.ratio));
        self.encode(narrow(copy, output * self.size() + index), junk, [part, index])
    }

    pub fn encode(self, element: Term, junk: &Function, place: [Term; 2]) -> Term {
        let lane_bits = if self.reshape == Reshape::Promote { PROMOTED_BITS } else { element.width() };
        self.fill.encode(element, lane_bits, |_| junk.at(place))
    }

    pub fn decode(self, lane: Term) -> Term {
        self.fill.decode(lane, ELEMENT_BITS).0
    }

    /// Any value of `lanes` lanes.
    pub fn vector(self, sheet: &mut Sheet, lanes: Term) -> Vector {
        let [value, padding, spare] = [(); 3].map(|()| Function::new(sheet, ELEMENT_BITS));
        Vector { scheme: self, lanes, value, padding, spare }
    }

    /// Claims that `registers` hold `expected` for `lane`, in a place that counts as live.
    pub fn claim_holds(self, sheet: &mut Sheet, registers: Registers, lanes: Term, lane: Term, expected: Term) {
        let place = self.locate(lane, self.size());
        let (got, filled) = self.fill.decode(registers(place.0, place.1), ELEMENT_BITS);
        sheet.show("expected", || hex(expected));
        sheet.show("got", || hex(got));
        sheet.claim(&[], self.is_live(lanes, self.size(), place), "the lane is taken for padding");
        sheet.claim(&[], got.equals(expected) & filled, "the lane is wrong");
    }
}

/// A value, and the registers that hold it.
pub(super) struct Vector {
    scheme: Scheme,
    lanes: Term,
    pub value: Function,
    padding: Function,
    spare: Function,
}

impl Vector {
    /// The element in a place of the final registers.
    pub fn element(&self, part: Term, index: Term) -> Term {
        let narrow =
            |part, index| self.scheme.narrow(self.lanes, |lane| self.value.at([lane]), &self.padding, part, index);
        self.scheme.decode(self.scheme.promoted(&narrow, &self.spare, part, index))
    }
}

/// Any number below `end`.
pub(super) fn below(sheet: &mut Sheet, name: &str, end: Term) -> Term {
    let index = sheet.named(name, end.width());
    sheet.assume(index.ult(end));
    index
}

/// One obligation for each rewrite, named for it and for `class`.
pub(super) fn for_each_rewrite(
    arithmetic: Arithmetic,
    class: &str,
    pose: fn(&mut Sheet, Scheme),
) -> [Obligation<'static>; 4] {
    Reshape::ALL.map(|reshape| {
        let mut obligation = Obligation::generic(format!("{}.{class}", reshape.name()));
        for (label, scheme) in Scheme::all(arithmetic, reshape) {
            obligation.add_case(label, move |sheet| pose(sheet, scheme));
        }
        obligation
    })
}

pub(super) fn obligations(arithmetic: Arithmetic) -> Vec<Obligation<'static>> {
    let mut scalable = Obligation::generic("split.scalable");
    for (label, scheme) in Scheme::all(arithmetic, Reshape::Split) {
        for vscale in (1..=12).map(|exponent| 1 << exponent).filter(|vscale| scheme.per_part.is_multiple_of(*vscale)) {
            scalable.add_case(format!("{label} vscale={vscale}"), move |sheet| same_parts(sheet, scheme, vscale));
        }
    }
    let mut fills = Obligation::generic("promote.fill");
    for (bits, fill) in WIDTHS.flat_map(|bits| Fill::ALL.map(|fill| (bits, fill))) {
        fills.add_case(format!("i{bits} fill={}", fill.name()), move |sheet| round_trip(sheet, bits, fill));
    }
    let mut repeated = Obligation::generic("promote.convert");
    for (label, scheme) in Scheme::all(arithmetic, Reshape::Promote) {
        for ratio in (0..=WIDTHS.end().ilog2()).map(|exponent| 1 << exponent).filter(|&ratio| ratio <= scheme.per_part)
        {
            repeated
                .add_case(format!("{label} ratio={ratio}"), move |sheet| converted(sheet, Scheme { ratio, ..scheme }));
        }
    }
    let classes = [("lanes", places as fn(&mut Sheet, Scheme)), ("lanewise", lanewise), ("move", moves)];
    classes
        .into_iter()
        .flat_map(|(class, pose)| for_each_rewrite(arithmetic, class, pose))
        .chain([scalable, fills, repeated])
        .collect()
}

/// Lanes and live places correspond one to one, and no part is empty.
fn places(sheet: &mut Sheet, scheme: Scheme) {
    let (lanes, size) = (scheme.count(sheet, "lanes"), scheme.size());
    let lane = below(sheet, "lane", lanes);
    let (part, index) = scheme.locate(lane, size);
    let found = scheme.is_live(lanes, size, (part, index)) & index.ult(size) & (part * size + index).equals(lane);
    sheet.claim(&[], found, "the lane is in no part");

    let part = below(sheet, "part", (scheme.arithmetic.parts)([lanes, size]));
    sheet.claim(&[], scheme.is_live(lanes, size, (part, number(0))), "the part is empty");
    let index = below(sheet, "index", (scheme.arithmetic.live_lanes)([lanes, size, part]));
    let lane = part * size + index;
    let (home, position) = scheme.locate(lane, size);
    sheet.claim(&[], lane.ult(lanes) & home.equals(part) & position.equals(index), "the place is no lane's own");
}

/// Repeating a conversion that makes any number of registers from each leaves every lane where a split would put it.
fn converted(sheet: &mut Sheet, scheme: Scheme) {
    let [registers, spare] = [(); 2].map(|()| Function::new(sheet, ELEMENT_BITS));
    let lane = below(sheet, "lane", number(MOST_LANES));
    let narrow = |part, index| registers.at([part, index]);
    let (before, after) = (scheme.locate(lane, number(scheme.per_part)), scheme.locate(lane, scheme.size()));
    let got = scheme.decode(scheme.promoted(&narrow, &spare, after.0, after.1));
    sheet.claim(&[], got.equals(narrow(before.0, before.1)), "the lane is wrong");
}

/// Doing any operation in every place, padding too, does it on the value.
fn lanewise(sheet: &mut Sheet, scheme: Scheme) {
    let lanes = scheme.count(sheet, "lanes");
    let operands = [(); 3].map(|()| scheme.vector(sheet, lanes));
    let [operation, spare] = [(); 2].map(|()| Function::new(sheet, ELEMENT_BITS));
    let lane = below(sheet, "lane", lanes);
    let expected = operation.at(operands.each_ref().map(|operand| operand.value.at([lane])));
    let result = |part, index| {
        let element = operation.at(operands.each_ref().map(|operand| operand.element(part, index)));
        scheme.encode(element, &spare, [part, index])
    };
    scheme.claim_holds(sheet, &result, lanes, lane, expected);
}

/// A shuffle, extract or insert moves whole lanes between the places of two values, under any mask.
fn moves(sheet: &mut Sheet, scheme: Scheme) {
    let (lanes, source_lanes) = (scheme.count(sheet, "lanes"), scheme.count(sheet, "source lanes"));
    let source = scheme.vector(sheet, source_lanes);
    let (mask, spare) = (Function::new(sheet, WIDTH), Function::new(sheet, ELEMENT_BITS));
    let lane = below(sheet, "lane", lanes);
    let from = mask.at([lane]);
    sheet.assume(from.ult(source_lanes));
    let result = |part, index| {
        let (from_part, from_index) = scheme.locate(mask.at([part * scheme.size() + index]), scheme.size());
        scheme.encode(source.element(from_part, from_index), &spare, [part, index])
    };
    scheme.claim_holds(sheet, &result, lanes, lane, source.value.at([from]));
}

/// The parts that the search counts at `vscale` 1 are right at any other.
fn same_parts(sheet: &mut Sheet, scheme: Scheme, vscale: u32) {
    let lanes = below(sheet, "lanes per vscale", number(lanelaw_spec::limits::LANES + 1));
    let parts = scheme.arithmetic.parts;
    let counted = parts([lanes, number(scheme.per_part / vscale)]);
    sheet.claim(&[], counted.equals(parts([lanes * number(vscale), scheme.size()])), "the number of parts differs");
}

/// A lane made to hold an element has its fill and gives the element back.
fn round_trip(sheet: &mut Sheet, bits: u32, fill: Fill) {
    let element = sheet.named("element", bits);
    for lane_bits in WIDTHS.filter(|&lane_bits| lane_bits >= bits && lane_bits.is_power_of_two()) {
        let (decoded, filled) = fill.decode(fill.encode(element, lane_bits, |width| sheet.unknown(width)), bits);
        sheet.claim(&[], decoded.equals(element) & filled, format_args!("a lane of {lane_bits} bits loses it"));
    }
}
