//! Whether a function's attributes ask for the Hexagon that is modelled.

use crate::processor::{Attributes, Processor};

pub(crate) fn processor(attributes: Attributes) -> Result<Processor, String> {
    let version = |name: &str, prefix: &str| name.strip_prefix(prefix)?.trim_end_matches('t').parse::<u32>().ok();
    let enabled = attributes.enabled();
    let mut hvx = None;
    for (name, is_on) in attributes.features() {
        match version(name, "hvxv") {
            Some(named) if is_on => hvx = hvx.max(Some(named)),
            Some(named) => hvx = hvx.min(Some(named.saturating_sub(1))),
            None if name == "hvx" && !is_on => hvx = None,
            None => {}
        }
    }
    let is_recent = attributes.cpu.is_none_or(|cpu| version(cpu, "hexagonv") >= Some(66));
    let has_hvx = match attributes.features {
        // The tiny cores have none.
        None => attributes.cpu.is_none_or(|cpu| !cpu.ends_with('t')),
        Some(_) => hvx >= Some(66) && enabled.contains("hvx-length128b"),
    };
    if !(is_recent && has_hvx) {
        return Err("Hexagon before v66, or without 128-byte HVX, is not supported".into());
    }
    // llc turns `hvx-qfloat` on by itself.
    let has_floats = hvx >= Some(68) && (!attributes.lacks("hvx-qfloat") || enabled.contains("hvx-ieee-fp"));
    Ok(Processor { has_half_vectors: has_floats, ..Processor::plain("hexagon-v66") })
}
