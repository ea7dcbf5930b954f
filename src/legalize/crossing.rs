//! The signatures that a function has or calls, and where llc would pass their values against the ABI.

use lanelaw_codegen::agreement::{described, has_vectors, parameters, value_name};
use lanelaw_spec::abi::{Abi, Location, Passing};
use lanelaw_spec::ir::{Body, Constant, Extension, Function, Kind, Operand, Signature};
use lanelaw_spec::types::Type;

/// A signature that a function has or calls, and the function that has it if that is known.
pub struct Crossing<'m> {
    pub name: Option<String>,
    signature: std::borrow::Cow<'m, Signature>,
    pub is_own: bool,
}

pub fn crossings(function: &Function) -> Vec<Crossing<'_>> {
    use std::borrow::Cow::{Borrowed, Owned};
    let own = Crossing { name: Some(function.name.clone()), signature: Borrowed(&function.signature), is_own: true };
    let direct = function.calls().into_iter().map(|call| Crossing {
        name: Some(call.callee),
        signature: Owned(call.signature),
        is_own: false,
    });
    let indirect = function.body.iter().flatten().flat_map(Body::instructions).filter_map(|it| match &it.kind {
        Kind::Call { callee: Operand::Constant(_, Constant::Symbol(_, 0)), .. } => None,
        Kind::Call { signature, .. } => Some(&**signature),
        _ => None,
    });
    let spoiled = function.spoiled_calls.iter().filter(|call| call.callee.is_empty()).map(|call| &call.signature);
    let indirect = indirect.chain(spoiled).map(|it| Crossing { name: None, signature: Borrowed(it), is_own: false });
    [own].into_iter().chain(direct).chain(indirect).collect()
}

/// How the sender extends a value, if it does.
fn extension(passing: &Passing) -> Option<Extension> {
    if let Location::Pieces(pieces) = &passing.location { pieces[0].extension.map(|it| it.0) } else { None }
}

impl Crossing<'_> {
    fn abi(&self, abi: Abi) -> Abi {
        self.name.as_ref().map_or(abi, |name| abi.named(name))
    }

    /// Those of the result and the parameters.
    pub fn types(&self) -> Vec<Type> {
        parameters(&self.signature).map(|parameter| parameter.ty.clone()).collect()
    }

    /// Whether the processor may bear on where the values go.
    pub fn has_vectors(&self) -> bool {
        has_vectors(&self.signature)
    }

    /// What `--abi strict` says against it.
    pub fn undefined(&self, abi: Abi) -> Option<String> {
        self.abi(abi).plan(&self.signature).err().filter(|refusal| refusal.is_undefined).map(|refusal| refusal.cause)
    }

    /// How llc would place a value otherwise than the ABI does, if it would or might.
    pub fn misplaced(&self, [abi, llc]: [Abi; 2]) -> Option<String> {
        let (plan, whose) = (
            self.abi(abi).plan(&self.signature).ok()?,
            self.name.as_ref().map_or("an indirect call".into(), |name| format!("@{name}")),
        );
        let Ok(theirs) = llc.plan(&self.signature) else {
            return Some(format!("llc may pass the values of {whose} against the ABI"));
        };
        let differs = plan.first_difference(&theirs).map(|value| {
            format!(
                "llc has {} of {whose} in {}, and the ABI in {}",
                value_name(value),
                described(&theirs, value),
                described(&plan, value)
            )
        });
        let is_contrary = |(own, other)| extension(own).zip(extension(other)).is_some_and(|(own, other)| own != other);
        let contrary = plan.values().zip(theirs.values()).position(is_contrary);
        let contrary = contrary.map(|value| format!("llc extends {} of {whose} against the ABI", value_name(value)));
        differs.or(contrary).or_else(|| {
            (plan.preserved != theirs.preserved)
                .then(|| format!("llc has {whose} preserve other registers than the ABI does"))
        })
    }

    /// Whether the ABI has this side extend an integer that llc would not.
    pub fn lacks_extension(&self, abi: Abi) -> bool {
        let Ok(plan) = self.abi(abi).plan(&self.signature) else { return false };
        let extends = |passing| extension(passing).is_some_and(|it| it != Extension::Ones);
        let mut values =
            [&self.signature.result].into_iter().chain(&self.signature.parameters).zip(plan.values()).enumerate();
        values.any(|(index, (parameter, passing))| {
            (index == 0) == self.is_own && parameter.extension.is_none() && extends(passing)
        })
    }
}
