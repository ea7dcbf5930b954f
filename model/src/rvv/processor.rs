//! Whether a function's attributes ask for the RISC-V that is modelled.

use crate::processor::{Attributes, Processor};

pub(crate) fn processor(attributes: Attributes) -> Result<Processor, String> {
    let enabled = attributes.enabled();
    if attributes.features.is_none() || enabled.contains("v") && enabled.contains("m") {
        Ok(Processor { target: "rvv", vector_bytes: None })
    } else {
        Err("RISC-V without the M and V extensions is not supported".into())
    }
}
