//! The instructions of Hexagon, each a packet of its own. Inputs are in the order in which they are written.

mod scalar;
mod vector;

use crate::define::Table;
use crate::instruction::Instruction;

pub(super) fn all() -> Vec<Instruction> {
    let mut table = Table::default();
    scalar::define(&mut table);
    vector::define(&mut table);
    table.0
}
