//! Whether a function's attributes ask for the RISC-V that is modelled.

use crate::processor::{Attributes, Processor};

/// Those that have V, with what else of theirs bears on the target or the ABI.
const PROCESSORS: [(&str, &[&str]); 10] = [
    ("andes-ax45mpv", &[]),
    ("sifive-p470", &[]),
    ("sifive-p670", &[]),
    ("sifive-p870", &["zvfh"]),
    ("sifive-x280", &["zvfh", "zvl256b", "zvl512b"]),
    ("sifive-x390", &["zvfh", "zvl256b", "zvl512b", "zvl1024b"]),
    ("spacemit-x60", &["zvfh", "zvl256b"]),
    ("syntacore-scr7", &[]),
    ("tt-ascalon-d8", &["zvfh", "zvl256b"]),
    ("xiangshan-kunminghu", &["zvfh"]),
];

pub(crate) fn processor(attributes: Attributes) -> Result<Processor, String> {
    let known = PROCESSORS.iter().find(|it| Some(it.0) == attributes.cpu);
    let is_unsaid = attributes.features.is_none() && attributes.cpu.is_none_or(|cpu| cpu.starts_with("generic"));
    let [mut has_m, mut has_v] = [is_unsaid || known.is_some(); 2];
    for (name, is_on) in attributes.features() {
        match name {
            "m" => has_m = is_on,
            "v" => has_v = is_on,
            // V implies these, and goes with them.
            "f" | "d" => has_v &= is_on,
            _ => {}
        }
    }
    if has_m && has_v {
        Ok(Processor { extensions: known.map_or(&[], |it| it.1), ..Processor::plain("rvv") })
    } else {
        Err("RISC-V without the M, F, D and V extensions is not supported".into())
    }
}
