//! Loads and stores of a value of any length, a part at a time. Offsets count from the value's address.

use lanelaw_model::reshape::{PAGE_BYTES, Reshape, WIDTH};
use lanelaw_spec::term::Term;

use super::function::Function;
use super::lanes::{ELEMENT_BITS, Scheme, below, for_each_rewrite};
use super::{Arithmetic, WIDTHS, number};
use crate::obligation::Obligation;
use crate::sheet::{Sheet, hex};

const ADDRESS_BITS: u32 = 64;

pub(super) fn obligations(arithmetic: Arithmetic) -> Vec<Obligation<'static>> {
    let mut all = Vec::from(for_each_rewrite(arithmetic, "load", load));
    all.extend(for_each_rewrite(arithmetic, "store", store));
    for reshape in [Reshape::Split, Reshape::Scalarize] {
        let mut tiles = Obligation::generic(format!("{}.bytes", reshape.name()));
        for (label, scheme) in Scheme::all(arithmetic, reshape) {
            // A register of several lanes is packed only if they are of a size that layouts have.
            let packed = |bits: &u32| {
                (scheme.per_part == 1 || bits.is_power_of_two()) && (bits * scheme.per_part).is_multiple_of(8)
            };
            for bits in WIDTHS.filter(packed) {
                tiles.add_case(format!("{label} i{bits}"), move |sheet| tile(sheet, scheme, bits));
            }
        }
        all.push(tiles);
    }
    let (mut aligned, mut readable) = (Obligation::generic("split.alignment"), Obligation::generic("widen.overread"));
    for align in (0..WIDTH).map(|exponent| 1 << exponent) {
        aligned.add_case(format!("align={align}"), move |sheet| alignment(sheet, arithmetic, align));
        readable.add_case(format!("align={align}"), move |sheet| overread(sheet, arithmetic, align));
    }
    all.into_iter().chain([aligned, readable]).collect()
}

/// Loading the live lanes of each part, from that part's offset, loads the value and reads nothing past it.
fn load(sheet: &mut Sheet, scheme: Scheme) {
    let (lanes, size) = (scheme.count(sheet, "lanes"), number(scheme.per_part));
    let [memory, padding, spare] = [(); 3].map(|()| Function::new(sheet, ELEMENT_BITS));
    let lane = below(sheet, "lane", lanes);
    let loaded = |part, index| scheme.narrow(lanes, |offset| memory.at([offset]), &padding, part, index);
    let registers = |part, index| scheme.promoted(&loaded, &spare, part, index);
    scheme.claim_holds(sheet, &registers, lanes, lane, memory.at([lane]));

    let (part, index) = (sheet.named("part", WIDTH), sheet.named("index", WIDTH));
    sheet.assume(scheme.is_live(lanes, size, (part, index)));
    sheet.claim(&[], (part * size + index).ult(lanes), "it reads past the value");
}

/// Storing the live lanes of each part, at that part's offset, writes every lane of the value and nothing else.
fn store(sheet: &mut Sheet, scheme: Scheme) {
    let (lanes, size) = (scheme.count(sheet, "lanes"), scheme.size());
    let vector = scheme.vector(sheet, lanes);
    let lane = below(sheet, "lane", lanes);
    let place = scheme.locate(lane, size);
    let written = scheme.is_live(lanes, size, place) & (place.0 * size + place.1).equals(lane);
    sheet.claim(&[], written, "the lane is never stored");

    let (part, index) = (sheet.named("part", WIDTH), sheet.named("index", WIDTH));
    sheet.assume(scheme.is_live(lanes, size, (part, index)));
    let offset = part * size + index;
    sheet.claim(&[], offset.ult(lanes), "it stores a padding lane");
    sheet.claim(&[], vector.element(part, index).equals(vector.value.at([offset])), "it stores the wrong lane");
}

/// With elements of `bits` bits, the parts' bytes follow one another from the value's first byte to its last.
fn tile(sheet: &mut Sheet, scheme: Scheme, bits: u32) {
    let (lanes, size) = (scheme.count(sheet, "lanes"), scheme.size());
    let bytes =
        |lanes: Term| if bits.is_multiple_of(8) { lanes * number(bits / 8) } else { (lanes * number(bits) + 7) >> 3 };
    let parts = (scheme.arithmetic.parts)([lanes, size]);
    let part = below(sheet, "part", parts);
    let start = |part: Term| part * bytes(size);
    let end = start(part) + bytes((scheme.arithmetic.live_lanes)([lanes, size, part]));
    let next = (part + 1).equals(parts).select(bytes(lanes), start(part + 1));
    sheet.show("expected end", || hex(next));
    sheet.show("got", || hex(end));
    sheet.claim(&[], end.equals(next), "the part ends at the wrong byte");
}

fn aligned_address(sheet: &mut Sheet, align: u32) -> Term {
    let address = sheet.unknown(ADDRESS_BITS) & !u128::from(align - 1);
    sheet.show("address", || hex(address));
    address
}

/// A part's address has the alignment that the search takes it to have, which is a power of two.
fn alignment(sheet: &mut Sheet, arithmetic: Arithmetic, align: u32) {
    let (address, offset) = (aligned_address(sheet, align), sheet.named("offset", WIDTH));
    let known = (arithmetic.alignment_at)([number(align), offset]);
    sheet.show("alignment", || hex(known));
    let is_power = !known.is(0) & (known & (known - 1)).is(0);
    sheet.claim(&[], is_power & ((address.trunc(WIDTH) + offset) & (known - 1)).is(0), "the address is not so aligned");
}

/// A load that is widened as far as the search allows covers the value, and touches only pages that the value does.
fn overread(sheet: &mut Sheet, arithmetic: Arithmetic, align: u32) {
    let (address, bytes) = (aligned_address(sheet, align), below(sheet, "bytes", Term::sign_bit(WIDTH)));
    sheet.assume(!bytes.is(0));
    let readable = (arithmetic.readable_bytes)([bytes, number(align)]);
    sheet.claim(&[], bytes.ule(readable), "the value itself is not readable");

    // Pages count from the value's first, so that an address that wraps needs no case of its own.
    let page = |offset: Term| {
        (address.trunc(PAGE_BYTES.ilog2()).zext(ADDRESS_BITS) + offset.zext(ADDRESS_BITS))
            >> u128::from(PAGE_BYTES.ilog2())
    };
    let offset = below(sheet, "offset read", readable);
    sheet.claim(&[], page(offset).ule(page(bytes - 1)), "it reads a page that the value does not touch");
}
