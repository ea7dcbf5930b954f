//! What each of the source's pointers is based on, and so which space of the heap it reaches.
//!
//! A `noalias` parameter has a space to itself if every pointer that is based on it can be told from the text.

use lanelaw_spec::ir::{Body, Constant, Instruction, Intrinsic, Kind, Operand, Signature};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::Element;
use rustc_hash::FxHashSet;

use crate::verify::memory::SPACES;

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Parameter(usize),
    /// Memory that was there before the call.
    Outside,
    Unknown,
}

pub struct Origins {
    origins: Vec<Option<Origin>>,
    /// By value: whether it may have come from the address of an `alloca` or a `byval` copy.
    are_local: Vec<bool>,
    /// By parameter. The space that all others share is 0.
    pub of_parameter: Vec<usize>,
    /// The greatest.
    pub spaces: usize,
}

/// The operands that a pointer is made from, if it is made from others.
fn bases(kind: &Kind) -> Option<Vec<&Operand>> {
    match kind {
        Kind::GetElementPtr { base, .. } | Kind::Bitcast(base) => Some(vec![base]),
        Kind::Lanewise { op: Op::Select, operands, .. } => Some(operands[1..].iter().collect()),
        Kind::Phi(incoming) => Some(incoming.iter().map(|edge| &edge.0).collect()),
        _ => None,
    }
}

fn locals(signature: &Signature, body: &Body) -> Vec<bool> {
    let mut are_local = Vec::from_iter(signature.parameters.iter().map(|parameter| parameter.byval.is_some()));
    are_local.resize(body.values.len(), false);
    let allocas = body.instructions().filter(|it| matches!(it.kind, Kind::Alloca { .. })).filter_map(|it| it.result);
    let allocas = FxHashSet::from_iter(allocas);
    let alloca =
        |operand: &Operand| if let Operand::Value(value) = operand { allocas.get(value).copied() } else { None };
    // Where such values have been stored: right at an `alloca`, or with `None` anywhere.
    let (mut holders, mut is_changed) = (FxHashSet::default(), true);
    while std::mem::take(&mut is_changed) {
        for Instruction { kind, result, .. } in body.instructions() {
            let is_local = |operand: &Operand| matches!(operand, Operand::Value(value) if are_local[value.index()]);
            let reads = |address: &Operand| {
                holders.contains(&None)
                    || alloca(address)
                        .map_or(is_local(address) && !holders.is_empty(), |it| holders.contains(&Some(it)))
            };
            let gives = match kind {
                Kind::Alloca { .. } => true,
                Kind::Load { address, .. } => reads(address),
                Kind::Store { value, .. } => is_local(value),
                Kind::Intrinsic { intrinsic: Intrinsic::Transfer(it), operands, .. } => match it.stores {
                    true => is_local(&operands[0]),
                    false => reads(&operands[0]) || operands[1..].iter().any(is_local),
                },
                Kind::Intrinsic { intrinsic: Intrinsic::Bulk(_), operands, .. } => reads(&operands[1]),
                // A callee is given only objects that the machine has a place for, and those are watched apart.
                Kind::Call { .. } | Kind::Lanewise { op: Op::ICmp(_), .. } => false,
                _ => bases(kind).unwrap_or_else(|| kind.operands().into_iter().collect()).into_iter().any(is_local),
            };
            is_changed |= gives
                && match (result, kind) {
                    (Some(result), _) => !std::mem::replace(&mut are_local[result.index()], true),
                    (None, Kind::Store { address, .. }) => holders.insert(alloca(address)),
                    (None, _) => holders.insert(None),
                };
        }
    }
    are_local
}

impl Origins {
    pub fn new(signature: &Signature, body: &Body) -> Origins {
        let own = |(index, parameter): (usize, &lanelaw_spec::ir::Parameter)| {
            let outside = if parameter.noalias { Origin::Parameter(index) } else { Origin::Outside };
            Some(if parameter.byval.is_some() { Origin::Unknown } else { outside })
        };
        let mut origins = Origins {
            origins: signature.parameters.iter().enumerate().map(own).collect(),
            are_local: locals(signature, body),
            of_parameter: Vec::new(),
            spaces: 0,
        };
        origins.origins.resize(body.values.len(), None);
        let (instructions, mut is_changed) = (|| body.instructions(), true);
        while std::mem::take(&mut is_changed) {
            for (kind, result) in instructions().filter_map(|it| Some((&it.kind, it.result?.index()))) {
                let is_pointer = matches!(body.values[result].ty.element(), Some(Element::Pointer(_)));
                let joined = |bases: Vec<&Operand>| {
                    bases
                        .into_iter()
                        .filter_map(|base| origins.of(base))
                        .reduce(|a, b| if a == b { a } else { Origin::Unknown })
                };
                let origin = bases(kind).filter(|_| is_pointer).map_or(Some(Origin::Unknown), joined);
                is_changed |= std::mem::replace(&mut origins.origins[result], origin) != origin;
            }
        }

        let mut escaping: Vec<&Operand> = body.blocks.iter().filter_map(|block| block.terminator.operand()).collect();
        for instruction in instructions() {
            let made = instruction.result.and_then(|result| origins.origins[result.index()]);
            escaping.extend(match &instruction.kind {
                Kind::Load { .. } | Kind::Lanewise { op: Op::ICmp(_), .. } => Vec::new(),
                Kind::Intrinsic { intrinsic: Intrinsic::Bulk(_), .. } => Vec::new(),
                Kind::Intrinsic { intrinsic: Intrinsic::Transfer(it), operands, .. } => {
                    let (value, rest) = operands.split_at(it.stores.into());
                    value.iter().chain(&rest[1..]).collect()
                }
                Kind::Store { value, .. } => vec![value],
                kind => kind.operands().into_iter().filter(|operand| origins.of(operand) != made).collect(),
            });
        }
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let escapes = escaping.iter().any(|operand| origins.of(operand) == Some(Origin::Parameter(index)));
            let has_space = parameter.noalias && !escapes && origins.spaces + 2 < SPACES;
            origins.spaces += usize::from(has_space);
            origins.of_parameter.push(if has_space { origins.spaces } else { 0 });
        }
        origins
    }

    fn of(&self, operand: &Operand) -> Option<Origin> {
        match operand {
            Operand::Value(value) => self.origins[value.index()],
            Operand::Constant(_, Constant::Symbol(..)) => Some(Origin::Outside),
            Operand::Constant(..) => Some(Origin::Unknown),
        }
    }

    pub fn space(&self, pointer: &Operand) -> usize {
        if let Some(Origin::Parameter(index)) = self.of(pointer) { self.of_parameter[index] } else { 0 }
    }

    /// Whether a pointer may be one into an object of the function's own, by what the text does with their addresses.
    pub fn is_local(&self, pointer: &Operand) -> bool {
        matches!(pointer, Operand::Value(value) if self.are_local[value.index()])
    }

    /// Whether a pointer may be one to an `alloca` that has been given away.
    pub fn is_unknown(&self, pointer: &Operand) -> bool {
        self.of(pointer) == Some(Origin::Unknown)
    }
}
