//! Whether a function's attributes ask for the Hexagon that is modelled.

use crate::processor::{Attributes, Processor};

pub(crate) fn processor(attributes: Attributes) -> Result<Processor, String> {
    let version = |name: &str, prefix: &str| name.strip_prefix(prefix)?.trim_end_matches('t').parse::<u32>().ok();
    let enabled = attributes.enabled();
    let hvx = enabled.iter().filter_map(|name| version(name, "hvxv")).max();
    let is_recent = attributes.cpu.is_none_or(|cpu| version(cpu, "hexagonv") >= Some(66));
    let has_hvx = match attributes.features {
        // The tiny cores have none.
        None => attributes.cpu.is_none_or(|cpu| !cpu.ends_with('t')),
        Some(_) => hvx >= Some(66) && enabled.contains("hvx-length128b") && !attributes.lacks("hvx"),
    };
    if !(is_recent && has_hvx) {
        return Err("Hexagon before v66, or without 128-byte HVX, is not supported".into());
    }
    // llc turns `hvx-qfloat` on by itself.
    let has_floats = hvx >= Some(68) && (!attributes.lacks("hvx-qfloat") || enabled.contains("hvx-ieee-fp"));
    Ok(Processor { has_half_vectors: has_floats, ..Processor::plain("hexagon-v66") })
}
