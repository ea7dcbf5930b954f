//! Whether a function's attributes ask for the Hexagon that is modelled.

use crate::processor::{Attributes, Processor};

pub(crate) fn processor(attributes: Attributes) -> Result<Processor, String> {
    let version = |name: &str, prefix: &str| name.strip_prefix(prefix)?.trim_end_matches('t').parse::<u32>().ok();
    let has = |wanted: &dyn Fn(&str) -> bool| attributes.features().any(|(name, on)| on && wanted(name));
    let is_recent = attributes.cpu.is_none_or(|cpu| version(cpu, "hexagonv") >= Some(66));
    let has_hvx = attributes.features.is_none()
        || has(&|name| version(name, "hvxv") >= Some(66)) && has(&|name| name == "hvx-length128b");
    if is_recent && has_hvx {
        Ok(Processor { target: "hexagon-v66", vector_bytes: None })
    } else {
        Err("Hexagon before v66, or without 128-byte HVX, is not supported".into())
    }
}
