//! Builds the constants of vector registers.

use super::registers::{GROUPS, S, X};
use crate::frame::repeated_lane;
use crate::instruction::InstructionId;
use crate::register::ClassId;
use crate::sequence::{Number, Sequence, Source, Step};
use crate::target::Target;

fn scalar(value: u64) -> Source {
    Source::Constant { class: X, lane_bits: 64, lanes: vec![Number::Literal(value)] }
}

/// A `float` comes from a scalar. So does a group whose lanes are all alike, or from an immediate. Any other is loaded from
/// the pool.
pub(super) fn build_constant(target: &Target, class: ClassId, bytes: &[u8]) -> Option<Sequence> {
    let step = |name: &str, inputs: Vec<Source>| {
        let fits = |&id: &InstructionId| target[id].inputs.len() == inputs.len();
        Some(Step { instruction: target.instructions_named(name).find(fits)?, inputs: inputs.clone() })
    };
    if class == S {
        let steps = vec![step("fmv.w.x", vec![scalar(i32::from_le_bytes(bytes.try_into().ok()?) as u64)])?];
        return Some(Sequence { results: vec![Source::Step(0)], steps });
    }
    let (_, span) = GROUPS.into_iter().find(|&(group, _)| group == class)?;
    let fill = |bits: u32, lane: u64| match (lane << (64 - bits)) as i64 >> (64 - bits) {
        small @ -16..16 => {
            step(&format!("vmv.v.i.m{span}"), vec![Source::Immediate(Number::Literal(small as u64)), Source::Step(0)])
        }
        large => step(&format!("vmv.v.x.m{span}"), vec![scalar(large as u64), Source::Step(0)]),
    };
    let steps = if let Some((bits, lane)) = repeated_lane(bytes, &[8, 16, 32, 64]) {
        vec![step(&format!("vsetvli.i{bits}.m{span}"), Vec::new())?, fill(bits, lane)?]
    } else {
        let length = Source::Immediate(Number::Literal(bytes.len() as u64 / 8));
        let length =
            if bytes.len() / 8 < 32 { ("vsetivli", length) } else { ("vsetvli", scalar(bytes.len() as u64 / 8)) };
        let load = step(&format!("vle.i64.m{span}"), vec![Source::Input(0), Source::Step(0)])?;
        vec![step(&format!("{}.i64.m{span}", length.0), vec![length.1])?, load]
    };
    Some(Sequence { results: vec![Source::Step(steps.len() - 1)], steps })
}
