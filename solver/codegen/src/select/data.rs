//! Global variables as bytes.

use crate::ssa::Data;
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::{Constant, Global};
use lanelaw_spec::types::Type;

/// The largest variable that is defined, in bytes.
const LARGEST: u64 = 1 << 28;

/// A variable's definition, or `None` for a declaration.
pub fn define(global: &Global) -> Result<Option<Data>, Diagnostic> {
    let Some(initializer) = &global.initializer else { return Ok(None) };
    if global.ty.alloc_size() > LARGEST {
        return Err(Diagnostic::unsupported(global.position, "cannot define a variable of over 256 MiB"));
    }
    let Global { linkage, read_only, align, .. } = *global;
    let bytes = vec![0; global.ty.alloc_size() as usize];
    let mut data = Data { name: global.name.clone(), linkage, read_only, align, bytes, addresses: Vec::new() };
    write(&mut data, &global.ty, initializer, 0);
    Ok(Some(data))
}

/// Writes a constant from bit `at` on. Vectors are bit-packed.
fn write(data: &mut Data, ty: &Type, constant: &Constant, at: u64) {
    match (constant, ty) {
        (Constant::Bits(bits), Type::Scalar(element)) => {
            for (bit, place) in (0..element.bits()).zip(at..) {
                data.bytes[place as usize / 8] |= ((bits >> bit & 1) as u8) << (place % 8);
            }
        }
        (Constant::Symbol(name, offset), _) => data.addresses.push((at / 8, name.clone(), *offset)),
        (Constant::Splat(_) | Constant::List(_), Type::Vector(lanes, element)) => {
            for lane in 0..lanes.min {
                write(
                    data,
                    &Type::Scalar(*element),
                    constant.part(lane as usize),
                    at + u64::from(lane * element.bits()),
                );
            }
        }
        (Constant::List(members), _) => {
            for ((offset, ty), member) in ty.members().zip(members) {
                write(data, ty, member, at + 8 * offset);
            }
        }
        _ => {}
    }
}
