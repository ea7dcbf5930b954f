//! What each pointer points into, so that accesses to different objects can pass each other.

use crate::ssa::Object;
use lanelaw_spec::ir::{Body, Constant, Kind, Operand, Signature};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::Element;

/// The arguments on the stack, and the copies made for calls. No pointer of the source reaches them.
pub const PASSING: Object = Object::Private(u32::MAX);

pub struct Objects(Vec<Option<Object>>);

impl Objects {
    pub fn new(signature: &Signature, body: &Body) -> Objects {
        let mut objects = Objects(vec![None; body.values.len()]);
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let private = parameter.noalias || parameter.byval.is_some();
            objects.0[index] = Some(if private { Object::Private(index as u32) } else { Object::Outside });
        }
        // Pairs of a pointer and one that is made from it.
        let mut derived = Vec::new();
        for instruction in body.instructions() {
            let Some(result) = instruction.result.map(|result| result.index()) else { continue };
            if !matches!(body.values[result].ty.element(), Some(Element::Pointer(_))) {
                continue;
            }
            let mut derive = |base: &Operand| match base {
                Operand::Value(base) if base.index() >= signature.parameters.len() => {
                    derived.push((base.index(), result))
                }
                settled => _ = objects.join(result, objects.of(settled)),
            };
            match &instruction.kind {
                Kind::GetElementPtr { base, .. } | Kind::Bitcast(base) => derive(base),
                Kind::Lanewise { op: Op::Select, operands, .. } => operands[1..].iter().for_each(derive),
                Kind::Phi(incoming) => incoming.iter().for_each(|(base, _)| derive(base)),
                Kind::Alloca { .. } => objects.0[result] = Some(Object::Private(result as u32)),
                _ => objects.0[result] = Some(Object::Unknown),
            }
        }
        derived.sort_unstable();
        let mut changed = Vec::from_iter(derived.chunk_by(|a, b| a.0 == b.0).map(|run| run[0].0));
        while let Some(base) = changed.pop() {
            let Some(object) = objects.0[base] else { continue };
            let own = derived[derived.partition_point(|pair| pair.0 < base)..].iter().take_while(|pair| pair.0 == base);
            changed.extend(own.map(|pair| pair.1).filter(|&pointer| objects.join(pointer, object)));
        }
        objects
    }

    /// Notes that a value may point into an object, and says whether that is news.
    fn join(&mut self, value: usize, object: Object) -> bool {
        let joined = if self.0[value].is_none_or(|old| old == object) { object } else { Object::Unknown };
        self.0[value].replace(joined) != Some(joined)
    }

    pub fn of(&self, pointer: &Operand) -> Object {
        match pointer {
            Operand::Value(value) => self.0[value.index()].unwrap_or(Object::Unknown),
            Operand::Constant(_, Constant::Symbol(..)) => Object::Outside,
            Operand::Constant(..) => Object::Unknown,
        }
    }
}
