//! The operations that work lane by lane: their names, flags and types.

use crate::term::Rounding;
use crate::types::Element;

/// Declares an enum whose variants are spelled as given.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $spelling:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($variant),* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $($name::$variant => $spelling),* }
            }

            pub fn named(name: &str) -> Option<$name> {
                Self::ALL.iter().copied().find(|candidate| candidate.name() == name)
            }
        }
    };
}

spelled! {
    IntPredicate { Eq "eq", Ne "ne", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Sgt "sgt", Sge "sge", Slt "slt", Sle "sle" }
}

spelled! {
    /// In LLVM's order, where bits 0 to 3 of the position accept equal, greater, less and unordered.
    FloatPredicate {
        False "false", Oeq "oeq", Ogt "ogt", Oge "oge", Olt "olt", Ole "ole", One "one", Ord "ord",
        Uno "uno", Ueq "ueq", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Une "une", True "true",
    }
}

spelled! {
    /// A promise about an operation, which gives poison when broken, or a licence to compute it loosely.
    /// `ZeroPoison` and `MinPoison` are the last operands of `ctlz`, `cttz` and `abs`.
    Flag {
        Nsw "nsw", Nuw "nuw", Exact "exact", Disjoint "disjoint", Nneg "nneg", SameSign "samesign",
        ZeroPoison "zero-is-poison", MinPoison "min-is-poison",
        Nnan "nnan", Ninf "ninf", Nsz "nsz", Arcp "arcp", Contract "contract", Afn "afn", Reassoc "reassoc",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u16);

impl Flags {
    pub const NONE: Flags = Flags(0);

    pub fn with(self, flag: Flag) -> Flags {
        Flags(self.0 | 1 << flag as u16)
    }

    pub fn has(self, flag: Flag) -> bool {
        self.with(flag) == self
    }
}

macro_rules! operations {
    ($($variant:ident $spelling:literal),* $(,)?) => {
        /// An operation on scalars, which on vectors works on each lane alone.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum Op {
            $($variant,)*
            ICmp(IntPredicate),
            FCmp(FloatPredicate),
            Round(Rounding),
        }

        impl Op {
            pub fn all() -> impl Iterator<Item = Op> {
                use Rounding::*;
                [$(Op::$variant),*].into_iter()
                    .chain(IntPredicate::ALL.iter().map(|&predicate| Op::ICmp(predicate)))
                    .chain(FloatPredicate::ALL.iter().map(|&predicate| Op::FCmp(predicate)))
                    .chain([NearestEven, NearestAway, Down, Up, TowardZero].map(Op::Round))
            }

            /// The operation of this name, if it is one that has no predicate and no rounding.
            #[inline]
            pub(crate) fn plainly_named(name: &str) -> Option<Op> {
                match name {
                    $($spelling => Some(Op::$variant),)*
                    _ => None,
                }
            }
        }

        /// The name in rule files: LLVM's, with a predicate after a dot, and `ftrunc` for `llvm.trunc`.
        impl std::fmt::Display for Op {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                match self {
                    $(Op::$variant => f.write_str($spelling),)*
                    Op::ICmp(predicate) => write!(f, "icmp.{}", predicate.name()),
                    Op::FCmp(predicate) => write!(f, "fcmp.{}", predicate.name()),
                    Op::Round(Rounding::NearestEven) => f.write_str("roundeven"),
                    Op::Round(Rounding::NearestAway) => f.write_str("round"),
                    Op::Round(Rounding::Down) => f.write_str("floor"),
                    Op::Round(Rounding::Up) => f.write_str("ceil"),
                    Op::Round(Rounding::TowardZero) => f.write_str("ftrunc"),
                }
            }
        }
    };
}

operations! {
    Add "add", Sub "sub", Mul "mul", UDiv "udiv", SDiv "sdiv", URem "urem", SRem "srem",
    UMulH "umulh", SMulH "smulh", And "and", Or "or", Xor "xor", Shl "shl", LShr "lshr", AShr "ashr",
    SMin "smin", SMax "smax", UMin "umin", UMax "umax", Abs "abs",
    SAddSat "sadd.sat", UAddSat "uadd.sat", SSubSat "ssub.sat", USubSat "usub.sat",
    FShl "fshl", FShr "fshr", Ctpop "ctpop", Ctlz "ctlz", Cttz "cttz", BSwap "bswap", BitReverse "bitreverse",
    FAdd "fadd", FSub "fsub", FMul "fmul", FDiv "fdiv", Sqrt "sqrt", Fma "fma", FMulAdd "fmuladd",
    FNeg "fneg", FAbs "fabs", CopySign "copysign",
    MinNum "minnum", MaxNum "maxnum", Minimum "minimum", Maximum "maximum",
    Select "select", Freeze "freeze",
    Trunc "trunc", ZExt "zext", SExt "sext", FPTrunc "fptrunc", FPExt "fpext",
    FPToSI "fptosi", FPToUI "fptoui", FPToSISat "fptosi.sat", FPToUISat "fptoui.sat", SIToFP "sitofp", UIToFP "uitofp",
    PtrToInt "ptrtoint", IntToPtr "inttoptr",
}

impl Op {
    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            FShl | FShr | Fma | FMulAdd | Select => 3,
            Abs | Ctpop | Ctlz | Cttz | BSwap | BitReverse | Sqrt | FNeg | FAbs | Round(_) | Freeze => 1,
            _ if self.is_cast() => 1,
            _ => 2,
        }
    }

    /// Whether LLVM has it. The high half of a product is only for rules and formulas.
    pub fn is_in_llvm(self) -> bool {
        !matches!(self, Op::UMulH | Op::SMulH)
    }

    /// Whether the result's type is given rather than taken from the operands.
    pub fn is_cast(self) -> bool {
        use Op::*;
        matches!(self, Trunc | ZExt | SExt | FPTrunc | FPExt | SIToFP | UIToFP | PtrToInt | IntToPtr)
            || matches!(self, FPToSI | FPToUI | FPToSISat | FPToUISat)
    }

    /// Whether the operands are read as floats.
    pub fn reads_floats(self) -> bool {
        use Op::*;
        matches!(self, FAdd | FSub | FMul | FDiv | Sqrt | Fma | FMulAdd | FNeg | FAbs | CopySign | Round(_) | FCmp(_))
            || matches!(self, MinNum | MaxNum | Minimum | Maximum)
            || matches!(self, FPTrunc | FPExt | FPToSI | FPToUI | FPToSISat | FPToUISat)
    }

    /// Whether some operands make the behaviour undefined, so that padding lanes must not reach it.
    pub fn can_trap(self) -> bool {
        matches!(self, Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
    }

    /// Whether the same operands, none of them poison, can give results that differ in some bit.
    pub fn is_open(self) -> bool {
        use Op::*;
        matches!(self, FAdd | FSub | FMul | FDiv | Sqrt | Fma | FMulAdd | Round(_) | FPTrunc | FPExt | Freeze)
            || matches!(self, MinNum | MaxNum | Minimum | Maximum)
    }
}

/// An operation at its element types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct TypedOp {
    pub op: Op,
    /// The type of every operand but `select`'s condition.
    pub from: Element,
    pub to: Element,
}

impl TypedOp {
    /// An operation that is not a cast, on operands of type `from`.
    pub fn on(op: Op, from: Element) -> TypedOp {
        TypedOp { op, from, to: if matches!(op, Op::ICmp(_) | Op::FCmp(_)) { Element::BOOL } else { from } }
    }

    pub fn operand(self, index: usize) -> Element {
        if self.op == Op::Select && index == 0 { Element::BOOL } else { self.from }
    }

    /// Whether the operation exists at these types.
    pub fn is_valid(self) -> bool {
        use Element::{Float, Int, Pointer};
        use Op::*;
        match (self.op, self.from, self.to) {
            (Trunc, Int(from), Int(to)) => from > to,
            (ZExt | SExt, Int(from), Int(to)) => from < to,
            (FPTrunc, Float(from), Float(to)) => from.bits() > to.bits(),
            (FPExt, Float(from), Float(to)) => from.bits() < to.bits(),
            (FPToSI | FPToUI | FPToSISat | FPToUISat, Float(_), Int(_)) | (SIToFP | UIToFP, Int(_), Float(_)) => true,
            (PtrToInt, Pointer(_), Int(_)) | (IntToPtr, Int(_), Pointer(_)) => true,
            (op, from, _) if op.is_cast() || self != TypedOp::on(op, from) => false,
            (Select | Freeze, ..) | (ICmp(_), Pointer(_), _) => true,
            (UMulH | SMulH, Int(bits), _) => matches!(bits, 8 | 16 | 32 | 64),
            (BSwap, Int(bits), _) => bits.is_multiple_of(16),
            (op, Int(_), _) => !op.reads_floats(),
            (op, Float(_), _) => op.reads_floats(),
            (_, Pointer(_), _) => false,
        }
    }
}
