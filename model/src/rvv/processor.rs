//! Whether a function's attributes ask for the RISC-V that is modelled.

use crate::processor::{Attributes, Processor};

pub(crate) fn processor(attributes: Attributes) -> Result<Processor, String> {
    let has = |wanted: &str| attributes.features().filter(|(name, _)| *name == wanted).last().is_some_and(|(_, on)| on);
    if attributes.features.is_none() || has("v") && has("m") {
        Ok(Processor { target: "rvv", vector_bytes: None })
    } else {
        Err("RISC-V without the M and V extensions is not supported".into())
    }
}
