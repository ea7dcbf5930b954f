//! What each pointer points into, so that accesses to different objects can pass each other.

use crate::ssa::Object;
use lanelaw_spec::ir::{Body, Constant, Kind, Operand, Signature};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::Element;
use smallvec::{SmallVec, smallvec};

/// The arguments on the stack, and the copies made for calls. No pointer of the source reaches them.
pub const PASSING: Object = Object::Private(u32::MAX);

pub struct Objects(Vec<Option<Object>>);

impl Objects {
    pub fn new(signature: &Signature, body: &Body) -> Objects {
        let mut objects = Objects(vec![None; body.values.len()]);
        let mut users = Vec::from_iter(body.values.iter().map(|_| SmallVec::<[usize; 2]>::new()));
        let mut found: Vec<(usize, Object)> = Vec::new();
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let private = parameter.noalias || parameter.byval.is_some();
            found.push((index, if private { Object::Private(index as u32) } else { Object::Outside }));
        }
        for instruction in body.instructions() {
            let Some(result) = instruction.result.map(|result| result.index()) else { continue };
            if !matches!(body.values[result].ty.element(), Some(Element::Pointer(_))) {
                continue;
            }
            let bases: SmallVec<[&Operand; 2]> = match &instruction.kind {
                Kind::GetElementPtr { base, .. } | Kind::Bitcast(base) => smallvec![base],
                Kind::Lanewise { op: Op::Select, operands, .. } => operands[1..].iter().collect(),
                Kind::Phi(incoming) => incoming.iter().map(|(operand, _)| operand).collect(),
                other => {
                    let is_slot = matches!(other, Kind::Alloca { .. });
                    found.push((result, if is_slot { Object::Private(result as u32) } else { Object::Unknown }));
                    continue;
                }
            };
            for base in bases {
                match base {
                    Operand::Value(value) => users[value.index()].push(result),
                    constant => found.push((result, objects.of(constant))),
                }
            }
        }
        while let Some((value, object)) = found.pop() {
            let joined = if objects.0[value].is_none_or(|old| old == object) { object } else { Object::Unknown };
            if objects.0[value].replace(joined) != Some(joined) {
                found.extend(users[value].iter().map(|&user| (user, joined)));
            }
        }
        objects
    }

    pub fn of(&self, pointer: &Operand) -> Object {
        match pointer {
            Operand::Value(value) => self.0[value.index()].unwrap_or(Object::Unknown),
            Operand::Constant(_, Constant::Symbol(..)) => Object::Outside,
            Operand::Constant(..) => Object::Unknown,
        }
    }
}
