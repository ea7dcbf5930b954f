//! A function's constants, each once. A step whose inputs are all constant is folded by running its definition.

use std::hash::BuildHasher;

use lanelaw_model::instruction::{Effect, Input, InstructionId, Machine};
use lanelaw_model::register::{ClassId, ClassKind};
use lanelaw_model::sequence::{Number, viewed};
use lanelaw_spec::term::{Bits, Term, low_bits};
use lanelaw_spec::types::Count;
use rustc_hash::FxBuildHasher;

use super::Builder;
use crate::constants::low_word;
use crate::ssa::{Constant, Operand, Value, ValueInfo};

impl Builder {
    pub fn constant(&mut self, class: ClassId, constant: Constant) -> Value {
        let (info, next) = (ValueInfo { class, constant: Some(constant) }, self.next_value());
        let earlier = *self.constants.entry(FxBuildHasher.hash_one(&info)).or_insert(next);
        if self.values.get(earlier.index()) == Some(&info) {
            return earlier;
        }
        self.values.push(info);
        next
    }

    /// A register that holds these bytes, with zeros above.
    pub fn bytes(&mut self, class: ClassId, bytes: &[u8]) -> Value {
        let mut all = vec![0; self.target[class].bits.min.div_ceil(8) as usize];
        all.iter_mut().zip(bytes).for_each(|(to, byte)| *to = *byte);
        self.constant(class, Constant::Bytes(all))
    }

    /// A register whose lowest `count` lanes are `lanes`, over and over. In a scalable class they repeat if they can.
    pub fn lanes(&mut self, class: ClassId, lane_bits: u32, lanes: &[u64], count: usize) -> Value {
        let &[lane] = lanes else { return self.filled(class, lane_bits, lanes, count) };
        let key = (class, lane_bits, count as u32, lane);
        self.splats.get(&key).copied().unwrap_or_else(|| {
            let value = self.filled(class, lane_bits, lanes, count);
            self.splats.insert(key, value);
            value
        })
    }

    fn filled(&mut self, class: ClassId, lane_bits: u32, lanes: &[u64], count: usize) -> Value {
        let width = self.target[class].bits;
        let mut bytes = packed(lane_bits, lanes.iter().copied(), count, width);
        if !width.scalable {
            bytes.resize(width.min.div_ceil(8) as usize, 0);
        } else if let unit = (lane_bits as usize * count).min(64)
            && bytes.chunks(8).all(|word| word == &bytes[..word.len()])
        {
            bytes = packed(unit as u32, [low_word(&bytes)].into_iter(), (width.min as usize).div_ceil(unit), width);
        }
        self.constant(class, Constant::Bytes(bytes))
    }

    /// A register filled with these numbers, over and over.
    pub(super) fn repeated(&mut self, class: ClassId, lane_bits: u32, lanes: &[Number], constants: &[Term]) -> Value {
        let width = self.target[class].bits;
        let count = (width.min / lane_bits) as usize;
        if let ([lane], false) = (lanes, width.scalable) {
            return self.lanes(class, lane_bits, &[lane.value(constants)], count);
        }
        let mut bytes = packed(lane_bits, lanes.iter().map(|lane| lane.value(constants)), count, width);
        bytes.resize(width.min.div_ceil(8) as usize, 0);
        self.constant(class, Constant::Bytes(bytes))
    }

    #[inline(always)]
    pub(super) fn fold(&mut self, id: InstructionId, inputs: &[Operand]) -> Option<Value> {
        let is_known = |input: &Operand| match input {
            Operand::Register(value) => self.values[value.index()].constant.is_some(),
            Operand::Immediate(_) => true,
            Operand::Address(_) => false,
        };
        if inputs.iter().all(is_known) { self.folded(id, inputs) } else { None }
    }

    #[inline(never)]
    fn folded(&mut self, id: InstructionId, inputs: &[Operand]) -> Option<Value> {
        let instruction = &self.target[id];
        let class = instruction.output?.class;
        let plain = self.target[class].kind == ClassKind::Data && !self.target[class].bits.scalable;
        if instruction.effect != Effect::None || !plain || self.target.scales(instruction) {
            return None;
        }
        let known = |(operand, kind): (&Operand, &Input)| {
            let bits = match operand {
                Operand::Immediate(value) => Term::constant(u64::BITS, (*value).into()).into(),
                Operand::Register(value) => match &self.values[value.index()].constant {
                    Some(Constant::Bytes(bytes)) => Bits::from_bytes(bytes),
                    _ => return None,
                },
                Operand::Address(_) => return None,
            };
            let width = self.target.input_bits(*kind);
            (!width.scalable).then(|| viewed(&bits, width.min, &mut Folder))
        };
        let inputs: Vec<Bits> = inputs.iter().zip(&instruction.inputs).map(known).collect::<Option<_>>()?;
        Some(self.bytes(class, &(instruction.meaning)(&mut Folder, &inputs).to_bytes()?))
    }
}

/// The bytes of `count` lanes, which are the low bits of each of `lanes` in turn, with room for those of a register.
fn packed(lane_bits: u32, lanes: impl ExactSizeIterator<Item = u64> + Clone, count: usize, register: Count) -> Vec<u8> {
    let (bits, ones) = (lane_bits as usize, low_bits(lane_bits) as u64);
    let mut bytes = Vec::with_capacity((bits * count).max(register.min as usize).div_ceil(8));
    if lanes.len() == 1
        && bits.is_power_of_two()
        && let Some(lane) = lanes.clone().next()
    {
        let word = (lane & ones) * (u64::MAX / ones);
        (0..bits * count / 64).for_each(|_| bytes.extend(word.to_le_bytes()));
        let rest = bits * count % 64;
        (0..rest.div_ceil(8)).for_each(|byte| bytes.push(((word & ((1 << rest) - 1)) >> (8 * byte)) as u8));
    } else if bits == 8 && lanes.len() == count {
        bytes.extend(lanes.map(|lane| lane as u8));
    } else {
        let (mut word, mut filled) = (0u128, 0);
        for lane in lanes.cycle().take(count) {
            word |= u128::from(lane & ones) << filled;
            filled += bits;
            if filled >= 64 {
                bytes.extend((word as u64).to_le_bytes());
                (word, filled) = (word >> 64, filled - 64);
            }
        }
        bytes.extend(&word.to_le_bytes()[..filled.div_ceil(8)]);
    }
    bytes
}

/// Runs instructions that have no effect. Rules hold for any unspecified bits, so zeros will do.
struct Folder;

impl Machine for Folder {
    fn load(&mut self, _: Term, _: u32) -> Bits {
        unreachable!("a load is never folded")
    }

    fn store(&mut self, _: Term, _: &Bits) {
        unreachable!("a store is never folded")
    }

    fn unspecified(&mut self, width: u32) -> Term {
        Term::constant(width, 0)
    }

    fn trap_if(&mut self, _: Term) {}

    fn branch_if(&mut self, _: Term) {}

    fn vscale(&self) -> u32 {
        1
    }
}
