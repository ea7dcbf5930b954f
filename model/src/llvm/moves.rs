//! Spells an instruction that only moves bytes as a shuffle, by pushing labelled bytes through its meaning.

use lanelaw_spec::term::{Bits, Term};
use lanelaw_spec::types::{Element, Type};
use rustc_hash::FxHashMap;

use super::{Step, Value, Writer, int, packed};
use crate::instruction::{Input, Machine};

/// One of the sources, and a byte or a lane of it. `None` is a zero.
type Label = Option<(usize, u32)>;

struct Run<'a, 't> {
    writer: &'a mut Writer<'t>,
    step: Step<'a>,
    /// Each with its bits.
    sources: Vec<(Value, u32)>,
    labels: FxHashMap<Term, (usize, u32)>,
}

impl Run<'_, '_> {
    fn labelled(&mut self, value: Value, bits: u32) -> Bits {
        let (source, bytes) = (self.sources.len(), Vec::from_iter((0..bits / 8).map(|_| Term::variable(8))));
        self.sources.push((value, bits));
        self.labels.extend(bytes.iter().zip(0..).map(|(&byte, index)| (byte, (source, index))));
        bytes.into_iter().collect()
    }
}

impl Machine for Run<'_, '_> {
    fn load(&mut self, _: Term, bytes: u32) -> Bits {
        let loaded =
            self.writer.load(&of_bytes(bytes), &self.step.inputs[self.step.address().expect("a load has an address")]);
        self.labelled(loaded, 8 * bytes)
    }

    fn store(&mut self, _: Term, _: &Bits) {
        self.writer.refuse(format!("`{}` has no spelling", self.step.instruction.name));
    }

    fn unspecified(&mut self, width: u32) -> Term {
        Term::constant(width, 0)
    }

    fn trap_if(&mut self, _: Term) {}

    fn branch_if(&mut self, _: Term) {}

    fn vscale(&self) -> u32 {
        unreachable!("a dialect spells whatever scales")
    }
}

/// The type in which so many bytes are loaded or stored.
pub(crate) fn of_bytes(bytes: u32) -> Type {
    if bytes <= 8 { int(8 * bytes) } else { packed(8 * bytes, Element::Int(32)) }
}

/// The labels of lanes of so many bytes, if the bytes move only in such lanes.
fn in_lanes(labels: &[Label], bytes: u32) -> Option<Vec<Label>> {
    let lane = |lane: &[Label]| {
        let expected = (0..bytes).map(|byte| lane[0].map(|(source, first)| (source, first / bytes * bytes + byte)));
        expected.eq(lane.iter().copied()).then(|| lane[0].map(|(source, first)| (source, first / bytes)))
    };
    labels.chunks(bytes as usize).map(lane).collect()
}

impl Writer<'_> {
    pub(super) fn moved(&mut self, step: Step) -> Value {
        let mut run = Run { writer: self, step, sources: Vec::new(), labels: FxHashMap::default() };
        let input = |(&input, value): (&Input, &Value)| match (input, run.writer.target.input_bits(input).min) {
            (Input::Register { .. }, bits) => run.labelled(value.clone(), bits),
            (_, bits) => run.writer.unknown(value, bits).into(),
        };
        let inputs = Vec::from_iter(step.instruction.inputs.iter().zip(step.inputs).map(input));
        let (output, Run { sources, labels, .. }) = ((step.instruction.meaning)(&mut run, &inputs), run);
        if let Some(bytes) = output.to_bytes() {
            return Value::bytes(&bytes);
        }
        let label = |byte: Term| labels.get(&byte).copied().map(Some).or((byte.value() == Some(0)).then_some(None));
        let labels: Option<Vec<Label>> = output.lanes(8).into_iter().map(label).collect();
        let lanes = [8, 4, 2, 1].into_iter().find_map(|bytes| Some((in_lanes(labels.as_ref()?, bytes)?, 8 * bytes)));
        match lanes {
            Some((lanes, bits)) => self.gathered(&sources, &lanes, bits),
            None => self.refuse(format!("`{}` has no spelling", step.instruction.name)),
        }
    }

    /// One shuffle takes lanes from two of the sources and zero, and a second any from the third.
    fn gathered(&mut self, sources: &[(Value, u32)], lanes: &[Label], bits: u32) -> Value {
        let mut used = Vec::from_iter(lanes.iter().map(|label| label.map(|it| it.0)));
        used.sort_by_key(|source| source.unwrap_or(usize::MAX));
        used.dedup();
        let (result, widths) =
            (packed(lanes.len() as u32 * bits, Element::Int(bits)), used.iter().flatten().map(|&it| sources[it].1));
        let ty = packed(widths.fold(128, u32::max), Element::Int(bits));
        let mut operand = |index: usize, ty: &Type| match used.get(index) {
            Some(&Some(source)) => {
                let (value, is_one_lane) =
                    (&sources[source].0, lanes.iter().flatten().all(|it| it.0 != source || it.1 == 0));
                let narrowed =
                    if is_one_lane && sources[source].1 <= 64 { self.view(value, &int(bits)) } else { value.clone() };
                self.view(&narrowed, ty)
            }
            Some(None) => Value::literal(ty, &[]),
            None => Value::any(ty),
        };
        let (first, second, third) = (operand(0, &ty), operand(1, &ty), operand(2, &result));
        let (count, place) =
            (super::parts(&ty).0.min, |label: &Label| used.iter().position(|it| *it == label.map(|it| it.0)));
        let indices = Vec::from_iter(
            lanes.iter().map(|label| u32::from(place(label) == Some(1)) * count + label.map_or(0, |it| it.1)),
        );
        let both = match indices.iter().copied().eq(0..indices.len() as u32)
            && used.len() == 1
            && indices.len() as u32 <= count
        {
            true => self.view(&first, &result),
            false => self.shuffle(&first, &second, indices),
        };
        let rest = lanes.iter().zip(0..).map(|(label, lane)| {
            if place(label) == Some(2) { lanes.len() as u32 + label.map_or(0, |it| it.1) } else { lane }
        });
        if used.len() > 2 { self.shuffle(&both, &third, rest) } else { both }
    }
}
