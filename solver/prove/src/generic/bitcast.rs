//! A `bitcast` is free between layouts of one class with equal [`Layout::packed_bits`].
//!
//! For where that is `P`, bit `t` of the value is bit `t % P` of register `t / P`, whatever the type.

use std::collections::BTreeSet;

use lanelaw_model::layout::Layout;
use lanelaw_model::register::ClassId;
use lanelaw_model::reshape::WIDTH;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;

use super::lanes::below;
use super::{Arithmetic, WIDTHS, number};
use crate::obligation::Obligation;
use crate::sheet::Sheet;

pub(super) fn obligation(arithmetic: Arithmetic) -> Obligation<'static> {
    let targets = lanelaw_model::target_names().filter_map(lanelaw_model::target);
    // Where the bits are does not depend on the class.
    let classless = |layout| Layout { class: ClassId::new(0), ..layout };
    let layouts = targets.flat_map(|target| {
        WIDTHS.flat_map(move |bits| target.layouts(bits).into_iter().map(move |layout| (classless(layout), bits)))
    });
    let mut obligation = Obligation::generic("bitcast.packed");
    for (layout, bits) in layouts.collect::<BTreeSet<_>>() {
        let label = format!("{} x i{bits} in {} {}", layout.lanes, layout.lane_bits, layout.fill.name());
        obligation.add_case(label, move |sheet| pose(sheet, arithmetic, layout, bits));
    }
    obligation
}

fn pose(sheet: &mut Sheet, arithmetic: Arithmetic, layout: Layout, bits: u32) {
    let (size, raw) = (layout.lanes.min, sheet.unknown(layout.lane_bits));
    let packed = |min| layout.packed_bits(Count { min, ..layout.lanes }, bits);
    let claim_place = |sheet: &mut Sheet, lane: Term, packed: Term| {
        let (element, filled) = layout.fill.decode(raw, bits);
        sheet.claim(
            &[],
            filled & element.equals(raw.trunc(bits)),
            "any bits at the bottom of a lane are not an element",
        );
        let offset = (arithmetic.index_in_part)([lane, number(size)]) * number(layout.lane_bits);
        let position = (arithmetic.part_of)([lane, number(size)]) * packed + offset;
        let fits = (offset + number(bits)).ule(packed);
        sheet.claim(&[], fits & position.equals(lane * number(bits)), "the lane is not where memory would have it");
    };
    // A value within one register: the last lane of each length, as no earlier lane is any further along.
    for (lanes, packed) in (1..=size).filter_map(|lanes| Some((lanes, packed(lanes)?))) {
        claim_place(sheet, number(lanes - 1), number(packed));
    }
    let longer: BTreeSet<u32> = (size + 1..=lanelaw_spec::limits::LANES).filter_map(packed).collect();
    for packed in longer {
        let lane = below(sheet, "lane", number(1 << (WIDTH - 1 - WIDTHS.end().ilog2())));
        claim_place(sheet, lane, number(packed));
    }
}
