//! The answer of a convention: for each value its place, its bits there, and the clause that says so.

use std::fmt;

use crate::ir::Extension;
use crate::types::{Element, Type};

/// The places of everything that crosses one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub result: Passing,
    /// One for each parameter. That of a `byval` pointer is of the bytes that it points to.
    pub arguments: Vec<Passing>,
    /// Where the callee hands back the address of a result in memory, `sret` included, if it must.
    pub returned_address: Option<Place>,
    /// A register that the caller of a variadic function sets, and its value.
    pub variadic_count: Option<(Place, u64)>,
    /// The size and alignment of the arguments on the stack.
    pub stack_bytes: u64,
    pub stack_alignment: u64,
    /// The registers that the callee gives back unchanged, besides the stack pointer.
    pub preserved: &'static [&'static str],
    /// How many bytes below the stack pointer a function may use.
    pub red_zone: u64,
}

/// How one value travels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Passing {
    pub location: Location,
    /// The width to which each lane of a vector is extended first. Only the lane's own bits may be relied on.
    pub lane_bits: Option<u32>,
    pub clause: Clause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clause {
    pub text: &'static str,
    /// Whether the convention's document says this of this type.
    pub is_documented: bool,
}

/// Where one value travels. Its bytes are those that a store of it would write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// A void result, or an empty struct.
    Nowhere,
    /// Lowest bytes first. Two pieces of the same bytes are copies.
    Pieces(Vec<Piece>),
    /// In memory that the caller provides, whose address travels at this place.
    Indirect(Place),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub place: Place,
    /// The value's bytes `offset..offset + bytes` are the lowest of the place. Both count per `vscale` if it scales.
    pub offset: u64,
    pub bytes: u64,
    /// How many registers in a row the place has.
    pub registers: u64,
    /// Whether the place has only the address of a copy of those bytes.
    pub is_referenced: bool,
    /// How the sender extends the value, and to how many bits. All other bits of the place are unspecified.
    /// llc extends only what has `signext` or `zeroext`, so a receiver should rely on no more than that.
    pub extension: Option<(Extension, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// By its assembly name, such as `rdi` or `ymm0`. A pair or group goes by its first register.
    Register(String),
    /// This many bytes above the stack pointer, as it is just before the call.
    Stack(u64),
}

impl Plan {
    /// The result, and then each argument.
    pub fn values(&self) -> impl Iterator<Item = &Passing> {
        [&self.result].into_iter().chain(&self.arguments)
    }

    /// The location of one of [`Plan::values`], such as `xmm0+rdi`, `ref:stack+8` or `sret:rdi`.
    pub fn spell(&self, value: usize) -> String {
        match &self.values().nth(value).expect("the plan has that value").location {
            Location::Nowhere => "void".into(),
            Location::Indirect(place) => format!("{}:{place}", if value == 0 { "sret" } else { "ref" }),
            Location::Pieces(pieces) => Vec::from_iter(pieces.iter().map(Piece::to_string)).join("+"),
        }
    }

    /// The first of [`Plan::values`] that another plan of as many values has elsewhere, or with other lanes.
    pub fn first_difference(&self, other: &Plan) -> Option<usize> {
        let mut pairs = self.values().zip(other.values()).enumerate();
        pairs.position(|(value, (own, theirs))| {
            own.lane_bits != theirs.lane_bits
                || own.location != theirs.location && self.spell(value) != other.spell(value)
        })
    }
}

impl Passing {
    /// The type whose bytes the location speaks of.
    pub fn carried(&self, ty: &Type) -> Type {
        self.lane_bits.map_or_else(|| ty.clone(), |bits| ty.with_element(Element::Int(bits)))
    }

    pub(super) fn in_lanes_of(self, lane_bits: Option<u32>) -> Passing {
        Passing { lane_bits, ..self }
    }

    /// The same, as documented only if `is_defined` too.
    pub(super) fn documented_if(mut self, is_defined: bool) -> Passing {
        self.clause.is_documented &= is_defined;
        self
    }

    pub(super) fn extended(mut self, extension: Option<(Extension, u32)>) -> Passing {
        if let (Location::Pieces(pieces), Some(_)) = (&mut self.location, extension) {
            pieces[0].extension = extension;
        }
        self
    }
}

impl Location {
    pub(super) fn of(pieces: Vec<Piece>) -> Location {
        if pieces.is_empty() { Location::Nowhere } else { Location::Pieces(pieces) }
    }

    pub(super) fn by(self, clause: Clause) -> Passing {
        Passing { location: self, lane_bits: None, clause }
    }
}

impl Place {
    pub(super) fn register(name: impl Into<String>) -> Place {
        Place::Register(name.into())
    }

    pub(super) fn holding(self, offset: u64, bytes: u64) -> Piece {
        Piece { place: self, offset, bytes, registers: 1, is_referenced: false, extension: None }
    }

    /// The location of a value that is here whole.
    pub(super) fn with_all_of(self, ty: &Type) -> Location {
        Location::Pieces(vec![self.holding(0, ty.store_size())])
    }
}

impl Piece {
    pub(super) fn across(self, registers: u64) -> Piece {
        Piece { registers, ..self }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Place::Register(name) => f.write_str(name),
            Place::Stack(offset) => write!(f, "stack+{offset}"),
        }
    }
}

/// With every register of a pair or a group.
impl fmt::Display for Piece {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", if self.is_referenced { "ref:" } else { "" }, self.place)?;
        let Place::Register(name) = &self.place else { return Ok(()) };
        let (letter, number) = name.split_at(1);
        let first = number.parse::<u64>().unwrap_or_default();
        (1..self.registers).try_for_each(|step| write!(f, "+{letter}{}", first + step))
    }
}
