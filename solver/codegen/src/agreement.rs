//! Whether the two sides of a call agree, in words.

use lanelaw_spec::abi::{Location, Passing, Plan};
use lanelaw_spec::ir::{Extension, Parameter, Signature};
use lanelaw_spec::types::Type;

/// Of one of a plan's values.
pub fn value_name(value: usize) -> String {
    if value == 0 { "the result".into() } else { format!("argument {value}") }
}

/// A value's location, with the width of its lanes if they are widened.
pub fn described(plan: &Plan, value: usize) -> String {
    let lane_bits = plan.values().nth(value).and_then(|passing| passing.lane_bits);
    plan.spell(value) + &lane_bits.map_or(String::new(), |bits| format!(" as {bits}-bit lanes"))
}

/// The result, and then each parameter.
pub fn parameters(signature: &Signature) -> impl Iterator<Item = &Parameter> {
    [&signature.result].into_iter().chain(&signature.parameters)
}

/// Whether it passes a vector, or may for all that is known of it. Only then do a processor's features bear on a call.
pub fn has_vectors(signature: &Signature) -> bool {
    let is_vector = |(_, leaf): (u64, &Type)| matches!(leaf, Type::Vector(..));
    signature.unsupported.is_some() || parameters(signature).any(|it| it.ty.leaves().into_iter().any(is_vector))
}

fn extension(passing: &Passing) -> Option<(Extension, u32)> {
    if let Location::Pieces(pieces) = &passing.location { pieces[0].extension } else { None }
}

/// The first thing that a callee would look for where its caller does not put it, or the other way round. A caller may
/// pass more than is read, and ignore a result.
pub fn disagreement((call, sent): (&Signature, &Plan), (definition, expected): (&Signature, &Plan)) -> Option<String> {
    if call.parameters.len() < definition.parameters.len() {
        return Some(format!(
            "the callee takes {} arguments, and is given {}",
            definition.parameters.len(),
            call.parameters.len()
        ));
    }
    let sides = parameters(call).zip(sent.values()).zip(parameters(definition).zip(expected.values()));
    for (value, (caller, callee)) in sides.enumerate() {
        let is_ignored =
            value == 0 && caller.1.location == Location::Nowhere && !matches!(callee.1.location, Location::Indirect(_));
        let (name, here, there) = (|| value_name(value), || described(sent, value), || described(expected, value));
        let (sender, receiver) = if value == 0 { (callee, caller) } else { (caller, callee) };
        let size = |parameter: &Parameter| parameter.byval.as_ref().unwrap_or(&parameter.ty).store_size();
        // A variadic caller on Windows puts a float in two places.
        let is_copied = || call.named.is_some() && here().split('+').next() == Some(&there()) && size(caller.0) <= 8;
        let format = |parameter: &Parameter| if let Type::Scalar(it) = parameter.ty { it.format() } else { None };
        let is_misread = size(sender.0) < size(receiver.0)
            || sender.0.ty.is_scalable() != receiver.0.ty.is_scalable()
            || format(sender.0).zip(format(receiver.0)).is_some_and(|(sent, read)| sent != read);
        if is_ignored {
            continue;
        } else if caller.1 != callee.1 && here() != there() && !is_copied() {
            return Some(format!("the caller has {} in {}, and the callee in {}", name(), here(), there()));
        } else if is_misread {
            return Some(format!(
                "{} in {} is sent as `{}`, and read as `{}`",
                name(),
                here(),
                sender.0.ty,
                receiver.0.ty
            ));
        } else if receiver.0.extension.is_some()
            && receiver.0.ty == sender.0.ty
            && extension(receiver.1).is_some_and(|needed| Some(needed) != extension(sender.1))
        {
            return Some(format!("{} in {} is taken to be extended in a way that it is not", name(), here()));
        }
    }
    if expected.stack_bytes > sent.stack_bytes {
        return Some(format!(
            "the callee owns {} bytes of the stack, and the caller leaves {}",
            expected.stack_bytes, sent.stack_bytes
        ));
    }
    let lost = sent.preserved.iter().find(|register| !expected.preserved.contains(register));
    lost.map(|register| format!("the caller counts on {register} being preserved, and the callee does not preserve it"))
}
