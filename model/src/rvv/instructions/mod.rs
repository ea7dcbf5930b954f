//! The instructions of RISC-V. Inputs are in the order in which they are written, but a store's address comes first.

mod configuration;
mod scalar;
mod scalar_branch;
mod scalar_float;
mod scalar_integer;
mod vector;
mod whole;

use crate::define::Table;
use crate::instruction::Instruction;

pub(super) fn all() -> Vec<Instruction> {
    let mut table = Table::default();
    scalar::define(&mut table);
    scalar_integer::define(&mut table);
    scalar_branch::define(&mut table);
    scalar_float::define(&mut table);
    configuration::define(&mut table);
    whole::define(&mut table);
    vector::define(&mut table);
    table.0
}
