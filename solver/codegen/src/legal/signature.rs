//! Finds a signature of legal types whose values llc puts just where an ABI puts those of another signature.
//!
//! Each candidate is checked against the model of what llc does, so none is taken on trust.

use lanelaw_model::llvm::{int, whole};
use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::target::Target;
use lanelaw_spec::abi::{Abi, Convention, Location, Passing, Piece, Place, Plan};
use lanelaw_spec::ir::{Extension, Parameter, Signature};
use lanelaw_spec::types::{Count, Element, Format, Type};

/// How many unused parameters may be added, to skip registers or slots.
const MOST_PADDING: usize = 16;

/// Only the side that sends an integer is told to extend it, so that no side counts on more than it did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Caller,
    Callee,
}

pub struct Coerced {
    pub signature: Signature,
    /// Where each of its parameters is, unless it is unused, and the source's parameter that it is all of.
    pub(super) arguments: Vec<(Option<Place>, Option<usize>)>,
    /// Where its result is, or each field of it.
    pub(super) results: Vec<Place>,
}

/// Which of the pieces on the stack are `byval`. The others are words. Short vectors are widened only where all are.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Copies,
    LongCopies,
    Words,
}

impl Style {
    const ALL: [Style; 3] = [Style::Copies, Style::LongCopies, Style::Words];
}

#[derive(Clone, Copy)]
struct Coercion<'a> {
    target: &'a Target,
    style: Style,
}

/// `llc` is the ABI that llc follows in the rewritten function.
pub fn coerce(target: &Target, [abi, llc]: [Abi; 2], signature: &Signature, side: Side) -> Result<Coerced, String> {
    let plan = abi.plan(signature).map_err(|refusal| refusal.cause)?;
    // A variant of the convention may be the only one that preserves the right registers.
    let keywords =
        Convention::ALL.into_iter().filter(|it| it.family() == abi.convention.family()).filter_map(Convention::keyword);
    let conventions =
        [signature.convention.clone(), None].into_iter().chain(keywords.map(|keyword| Some(keyword.into())));
    let mut candidates = conventions.flat_map(|convention| Style::ALL.map(|style| (convention.clone(), style)));
    let found = candidates.find_map(|(convention, style)| {
        let mut coerced = Coercion { target, style }.candidate(signature, &plan, side)?;
        coerced.signature.convention = convention;
        for _ in 0..=MOST_PADDING {
            if coerced.settle(llc, &plan)? {
                return Some(coerced);
            }
        }
        None
    });
    found.ok_or_else(|| format!("no signature makes llc pass these values as --abi {} does", abi.authority.name()))
}

fn places(passing: &Passing) -> Vec<Place> {
    match &passing.location {
        Location::Nowhere => Vec::new(),
        Location::Pieces(pieces) => pieces.iter().map(|piece| piece.place.clone()).collect(),
        Location::Indirect(place) => vec![place.clone()],
    }
}

impl Coerced {
    /// Whether llc has every value in its place. If not, the first that comes too early gets an unused one before it.
    fn settle(&mut self, llc: Abi, wanted: &Plan) -> Option<bool> {
        let plan = llc.plan(&self.signature).ok()?;
        let is_direct =
            |passing: &Passing| !matches!(passing.location, Location::Indirect(_)) && passing.lane_bits.is_none();
        (places(&plan.result) == self.results && plan.preserved == wanted.preserved && plan.values().all(is_direct))
            .then_some(())?;
        let is_astray = |(passing, (place, _)): (&Passing, &(Option<Place>, _))| {
            place.is_some() && places(passing).first() != place.as_ref()
        };
        let Some(index) = plan.arguments.iter().zip(&self.arguments).position(is_astray) else { return Some(true) };
        let own = &self.signature.parameters[index];
        let unused = if own.byval.is_some() { int(32) } else { own.ty.clone() };
        self.signature.parameters.insert(index, unused.into());
        self.arguments.insert(index, (None, None));
        self.signature.named = self.signature.named.map(|named| named + usize::from(index < named));
        Some(false)
    }
}

/// The register that a place names, and the class that has all of a piece there.
fn register(target: &Target, name: &str, registers: u64) -> Option<(Register, ClassId)> {
    let (register, first) = target.register_named(name)?;
    let has_it = |class: &ClassId| target[*class].bank == register.bank && u64::from(target[*class].span) == registers;
    Some((register, [first].into_iter().chain((0..target.classes.len()).map(ClassId::new)).find(has_it)?))
}

impl Coercion<'_> {
    fn pointer(self) -> Parameter {
        Type::Scalar(Element::Pointer(self.target.pointer_bits)).into()
    }

    fn candidate(self, signature: &Signature, plan: &Plan, side: Side) -> Option<Coerced> {
        let (mut parameters, mut arguments, mut named) = (Vec::new(), Vec::new(), None);
        let returned = match &plan.result.location {
            Location::Indirect(place) => {
                parameters
                    .push(Parameter { sret: Some(Type::bytes(signature.result.ty.alloc_size())), ..self.pointer() });
                arguments.push((Some(place.clone()), None));
                Vec::new()
            }
            _ => self.parts(&signature.result, &plan.result, side == Side::Callee)?,
        };
        for (index, (parameter, passing)) in signature.parameters.iter().zip(&plan.arguments).enumerate() {
            named = named.or((signature.named == Some(index)).then_some(parameters.len()));
            let parts = self.parts(parameter, passing, side == Side::Caller)?;
            arguments.extend(parts.iter().map(|part| (Some(part.1.clone()), (parts.len() == 1).then_some(index))));
            parameters.extend(parts.into_iter().map(|part| part.0));
        }
        let (fields, results): (Vec<Parameter>, _) = returned.into_iter().unzip();
        let result = match &fields[..] {
            [] => Type::Void.into(),
            [only] => only.clone(),
            _ => Type::Struct { fields: fields.into_iter().map(|field| field.ty).collect(), packed: false }.into(),
        };
        let named = signature.named.map(|_| named.unwrap_or(parameters.len()));
        Some(Coerced {
            signature: Signature { convention: None, result, parameters, named, unsupported: None },
            arguments,
            results,
        })
    }

    fn parts(self, parameter: &Parameter, passing: &Passing, sends: bool) -> Option<Vec<(Parameter, Place)>> {
        let (carried, word) = (passing.carried(&parameter.ty), u64::from(self.target.pointer_bits / 8));
        let pieces = match &passing.location {
            Location::Nowhere => return Some(Vec::new()),
            Location::Indirect(place) => return Some(vec![(self.pointer(), place.clone())]),
            Location::Pieces(pieces) => pieces,
        };
        // llc would convert a `bfloat` on the way.
        let is_kept = matches!(carried, Type::Scalar(element) if element.bits() <= 64 && element.format() != Some(Format::BFloat));
        if is_kept && pieces.iter().all(|piece| piece.offset == 0) {
            let asked = pieces[0].extension.map(|it| it.0).filter(|&it| it != Extension::Ones);
            let asked = asked.filter(|_| sends || parameter.extension.is_some());
            return Some(vec![(
                Parameter { extension: asked.or(parameter.extension), ..parameter.clone() },
                pieces[0].place.clone(),
            )]);
        }
        let is_legal = matches!(carried, Type::Vector(..))
            && (self.target.llvm.is_legal)(self.target, &carried)
            && pieces.len() == 1;
        let mut parts = Vec::new();
        for piece @ Piece { place, .. } in pieces {
            match place {
                _ if piece.is_referenced => parts.push((self.pointer(), place.clone())),
                Place::Register(name) => {
                    parts.push((self.in_register(&carried, is_legal, piece, name)?.into(), place.clone()))
                }
                Place::Stack(offset)
                    if self.style == Style::Copies || self.style == Style::LongCopies && piece.bytes > 8 =>
                {
                    let align = carried.alignment().max(word).min(1 << offset.trailing_zeros().min(63));
                    parts.push((
                        Parameter { byval: Some(Type::bytes(piece.bytes)), align: Some(align), ..self.pointer() },
                        place.clone(),
                    ));
                }
                Place::Stack(offset) => {
                    let each = |at| (int(8 * word as u32).into(), Place::Stack(at));
                    parts.extend((*offset..offset + piece.bytes).step_by(word as usize).map(each));
                }
            }
        }
        Some(parts)
    }

    /// A vector keeps its element, and if llc has a register for it, its lanes too.
    fn in_register(self, ty: &Type, is_legal: bool, piece: &Piece, name: &str) -> Option<Type> {
        let (target, class) = (self.target, register(self.target, name, piece.registers)?.1);
        let (bits, held) = (target[class].bits, target.llvm.held);
        let filled = |element: Element| Type::Vector(Count { min: bits.min / element.bits(), ..bits }, element);
        Some(match whole(target, class) {
            Type::Scalar(Element::Float(_)) if piece.bytes <= 4 => Type::Scalar(Element::Float(Format::Float)),
            scalar @ Type::Scalar(_) => scalar,
            _ if is_legal => ty.clone(),
            _ if piece.bytes <= 8
                && !bits.scalable
                && !(self.style == Style::Copies && matches!(ty, Type::Vector(..))) =>
            {
                held(target, class, 8 * piece.bytes as u32, Count::ONE)
            }
            whole => {
                let elements = ty.element().into_iter().flat_map(|element| [element, Element::Int(element.bits())]);
                let fits = |ty: &Type| {
                    ty.element().is_some_and(|it| it.bits() >= 8 || bits.scalable) && (target.llvm.is_legal)(target, ty)
                };
                elements.filter(|element| element.bits().is_power_of_two()).map(filled).find(fits).unwrap_or(whole)
            }
        })
    }
}
