//! The instructions of RISC-V. Inputs are in the order in which they are written, but a store's address comes first.

mod configuration;
mod family;
pub(super) mod foreign;
mod scalar;
mod scalar_branch;
mod scalar_float;
mod scalar_integer;
mod vector_float;
mod vector_integer;
mod vector_memory;
mod vector_moves;
mod whole;

use super::extensions::Extensions;
use crate::define::Table;
use crate::instruction::Instruction;
pub(super) use configuration::same_ratio;

/// Those of an extension come last, so that the others have the same numbers with and without it.
pub(super) fn all(extensions: Extensions) -> Vec<Instruction> {
    let mut table = Table::with_room(2000);
    scalar::define(&mut table);
    scalar_integer::define(&mut table);
    scalar_branch::define(&mut table);
    scalar_float::define(&mut table);
    configuration::define(&mut table, extensions.least_vscale());
    whole::define(&mut table);
    vector_memory::define(&mut table);
    vector_moves::define(&mut table);
    vector_integer::define(&mut table);
    vector_float::define(&mut table);
    vector_float::define_half(&mut table, extensions.half);
    table.0
}
