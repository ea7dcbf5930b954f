//! The types of the IR, and how much memory each takes.

use std::fmt;

/// An IEEE 754 binary format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[repr(u32)] // As wide as the other payloads of an `Element`, so that two of those compare as plain numbers.
pub enum Format {
    Half,
    BFloat,
    Float,
    Double,
}

impl Format {
    pub const ALL: [Format; 4] = [Format::Half, Format::BFloat, Format::Float, Format::Double];

    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits() + self.fraction_bits()
    }

    pub const fn exponent_bits(self) -> u32 {
        match self {
            Format::Half => 5,
            Format::BFloat | Format::Float => 8,
            Format::Double => 11,
        }
    }

    /// The stored bits of the significand, without the hidden one.
    pub const fn fraction_bits(self) -> u32 {
        match self {
            Format::Half => 10,
            Format::BFloat => 7,
            Format::Float => 23,
            Format::Double => 52,
        }
    }

    pub const fn infinity(self) -> u128 {
        ((1 << self.exponent_bits()) - 1) << self.fraction_bits()
    }

    /// The positive quiet NaN with an empty payload.
    pub const fn quiet_nan(self) -> u128 {
        self.infinity() | 1 << (self.fraction_bits() - 1)
    }

    /// What the exponent's field holds for the number one.
    #[doc(hidden)]
    pub const fn bias(self) -> u128 {
        (1 << (self.exponent_bits() - 1)) - 1
    }

    /// The bits of that number.
    #[doc(hidden)]
    pub const fn one(self) -> u128 {
        self.bias() << self.fraction_bits()
    }

    pub const fn name(self) -> &'static str {
        match self {
            Format::Half => "half",
            Format::BFloat => "bfloat",
            Format::Float => "float",
            Format::Double => "double",
        }
    }
}

/// The type of one lane, or of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Element {
    /// An integer of 1 to 128 bits.
    Int(u32),
    Float(Format),
    /// A pointer, whose width is the target's.
    Pointer(u32),
}

impl Element {
    pub const BOOL: Element = Element::Int(1);

    pub const fn bits(self) -> u32 {
        match self {
            Element::Int(bits) | Element::Pointer(bits) => bits,
            Element::Float(format) => format.bits(),
        }
    }

    pub const fn format(self) -> Option<Format> {
        match self {
            Element::Float(format) => Some(format),
            _ => None,
        }
    }
}

/// A count that is either fixed or a multiple of `vscale`: of lanes, bits or bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Count {
    /// The count when `vscale` is 1.
    pub min: u32,
    pub scalable: bool,
}

impl Count {
    pub const ONE: Count = Count::fixed(1);

    pub const fn fixed(min: u32) -> Count {
        Count { min, scalable: false }
    }

    pub const fn scalable(min: u32) -> Count {
        Count { min, scalable: true }
    }

    pub const fn at(self, vscale: u32) -> u32 {
        if self.scalable { self.min * vscale } else { self.min }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[repr(u8)] // A tag of its own is quicker to read than one hidden in a field, and takes no more room.
pub enum Type {
    Void,
    Scalar(Element),
    Vector(Count, Element),
    Array(u64, Box<Type>),
    Struct {
        packed: bool,
        fields: Vec<Type>,
    },
    /// `target("riscv.vector.tuple", ...)`: how many fields, the whole registers of one as bytes, and how many of
    /// those bytes it uses for each `vscale`.
    Tuple(u64, Box<Type>, u32),
}

impl Type {
    /// `[count x i8]`.
    pub fn bytes(count: u64) -> Type {
        Type::Array(count, Type::Scalar(Element::Int(8)).into())
    }

    /// The tuple of so many fields of `bytes` for each `vscale`, if they fit eight registers.
    pub fn tuple(fields: u64, bytes: u32) -> Option<Type> {
        let whole = bytes.max(8);
        let exists = bytes.is_power_of_two() && (2..=8).contains(&fields) && fields * u64::from(whole) <= 64;
        exists.then(|| Type::Tuple(fields, Box::new(Type::Vector(Count::scalable(whole), Element::Int(8))), bytes))
    }

    /// The lane type of a vector, or the scalar itself.
    pub fn element(&self) -> Option<Element> {
        match self {
            Type::Scalar(element) | Type::Vector(_, element) => Some(*element),
            _ => None,
        }
    }

    /// The lane count of a vector; a scalar has one lane.
    pub fn lanes(&self) -> Option<Count> {
        match self {
            Type::Scalar(_) => Some(Count::ONE),
            Type::Vector(lanes, _) => Some(*lanes),
            _ => None,
        }
    }

    /// The type with the same lanes as this scalar or vector, and another element.
    pub fn with_element(&self, element: Element) -> Type {
        match self {
            Type::Vector(lanes, _) => Type::Vector(*lanes, element),
            _ => Type::Scalar(element),
        }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Type::Array(..) | Type::Struct { .. } | Type::Tuple(..))
    }

    /// How many fields a struct has, or items an array; 0 for any other type.
    pub fn member_count(&self) -> u64 {
        match self {
            Type::Array(length, _) | Type::Tuple(length, ..) => *length,
            Type::Struct { fields, .. } => fields.len() as u64,
            _ => 0,
        }
    }

    /// The member that the indices of an `extractvalue` lead to.
    pub fn member_at(&self, path: &[u32]) -> Option<&Type> {
        path.iter().try_fold(self, |ty, &index| ty.member(index.into()).filter(|_| !matches!(ty, Type::Tuple(..))))
    }

    /// The scalars and vectors that make up the type, in order, each with its byte offset.
    pub fn leaves(&self) -> Vec<(u64, &Type)> {
        if self.element().is_some() {
            return vec![(0, self)];
        }
        let within =
            |start: u64, member| Type::leaves(member).into_iter().map(move |(offset, leaf)| (start + offset, leaf));
        self.members().flat_map(|(start, member)| within(start, member)).collect()
    }

    /// The fields of a struct or the items of an array, each with its byte offset.
    pub fn members(&self) -> impl Iterator<Item = (u64, &Type)> {
        let packed = matches!(self, Type::Struct { packed: true, .. });
        (0..).map_while(|index| self.member(index)).scan(0_u64, move |end, member| {
            let start = if packed { *end } else { end.next_multiple_of(member.alignment()) };
            *end = start + member.alloc_size();
            Some((start, member))
        })
    }

    /// Where a valid index of `getelementptr` leads from this type: how many bytes on, modulo 2^64, and to what.
    pub fn step(&self, index: u64) -> (u64, Type) {
        match self {
            Type::Struct { fields, .. } => (self.offset_of(index), fields[index as usize].clone()),
            Type::Array(_, item) => (index.wrapping_mul(item.alloc_size()), (**item).clone()),
            _ => {
                let lane = self.element().map_or(Type::Void, Type::Scalar);
                (index.wrapping_mul(lane.store_size()), lane)
            }
        }
    }

    /// The fields of a struct or the items of an array.
    pub fn member(&self, index: u64) -> Option<&Type> {
        match self {
            Type::Array(length, item) | Type::Tuple(length, item, _) => (index < *length).then_some(item),
            Type::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?),
            _ => None,
        }
    }

    /// Whether the type's size is a multiple of `vscale`. Its sizes and offsets are then those at `vscale` 1.
    pub fn is_scalable(&self) -> bool {
        match self {
            Type::Void | Type::Scalar(_) => false,
            Type::Vector(lanes, _) => lanes.scalable,
            Type::Array(_, item) | Type::Tuple(_, item, _) => item.is_scalable(),
            Type::Struct { fields, .. } => fields.iter().any(Type::is_scalable),
        }
    }

    /// The bytes that a store writes. Vectors are bit-packed.
    pub fn store_size(&self) -> u64 {
        match self {
            Type::Void => 0,
            Type::Scalar(element) => u64::from(element.bits()).div_ceil(8),
            Type::Vector(lanes, element) => (u64::from(lanes.min) * u64::from(element.bits())).div_ceil(8),
            Type::Array(length, item) | Type::Tuple(length, item, _) => length.saturating_mul(item.alloc_size()),
            Type::Struct { fields, .. } => self.offset_of(fields.len() as u64),
        }
    }

    /// The distance between the items of an array of this type.
    pub fn alloc_size(&self) -> u64 {
        match self {
            Type::Tuple(..) => self.store_size().next_power_of_two(),
            _ => self.store_size().checked_next_multiple_of(self.alignment()).unwrap_or(u64::MAX),
        }
    }

    /// The natural alignment in bytes.
    pub fn alignment(&self) -> u64 {
        match self {
            Type::Void | Type::Struct { packed: true, .. } => 1,
            Type::Scalar(_) | Type::Vector(..) => self.store_size().next_power_of_two(),
            Type::Array(_, item) => item.alignment(),
            Type::Tuple(..) => 8,
            Type::Struct { fields, .. } => fields.iter().map(Type::alignment).max().unwrap_or(1),
        }
    }

    /// The byte offset of a member; one past the last gives the size, with tail padding.
    pub fn offset_of(&self, index: u64) -> u64 {
        match self {
            Type::Array(_, item) | Type::Tuple(_, item, _) => index.saturating_mul(item.alloc_size()),
            Type::Struct { fields, packed } => {
                let aligned = |offset: u64, ty: &Type| {
                    offset.checked_next_multiple_of(if *packed { 1 } else { ty.alignment() }).unwrap_or(u64::MAX)
                };
                let before = fields.iter().take(index as usize);
                let end = before.fold(0, |offset, field| aligned(offset, field).saturating_add(field.alloc_size()));
                aligned(end, self.member(index).unwrap_or(self))
            }
            _ => 0,
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Element::Int(bits) => write!(f, "i{bits}"),
            Element::Float(format) => f.write_str(format.name()),
            Element::Pointer(_) => f.write_str("ptr"),
        }
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", if self.scalable { "vscale x " } else { "" }, self.min)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Void => f.write_str("void"),
            Type::Scalar(element) => element.fmt(f),
            Type::Vector(lanes, element) => write!(f, "<{lanes} x {element}>"),
            Type::Array(length, item) => write!(f, "[{length} x {item}]"),
            Type::Tuple(fields, _, bytes) => {
                write!(f, "target(\"riscv.vector.tuple\", <vscale x {bytes} x i8>, {fields})")
            }
            Type::Struct { fields, packed } => {
                let fields = fields.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
                if *packed { write!(f, "<{{ {fields} }}>") } else { write!(f, "{{ {fields} }}") }
            }
        }
    }
}
