//! Modules, functions and instructions in SSA form.

mod cfg;
mod dominators;
mod intrinsic;
mod walk;

pub use cfg::Cfg;
pub use intrinsic::{Action, Bulk, Intrinsic, Offset, Roles, Transfer, configured_lanes};
pub(crate) use intrinsic::{MATH, math_arity};

use crate::abi::Authority;
use crate::diagnostic::{Diagnostic, Position};
use crate::index_type;
use crate::semantics::{Flags, Op};
use crate::term::low_bits;
use crate::types::Type;

index_type!(
    /// A parameter or an instruction's result, in [`Body::values`]. The parameters come first.
    pub ValueId
);
index_type!(
    /// A block of [`Body::blocks`]. The first is the entry.
    pub BlockId
);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub triple: Option<String>,
    /// `None` also where the reader was told the target, which wins.
    pub data_layout: Option<String>,
    /// Whether the module has `!llvm.ident`, so that a front end has already fitted its signatures to llc.
    pub has_ident: bool,
    pub globals: Vec<Global>,
    /// Without the declarations of intrinsics.
    pub functions: Vec<Function>,
    /// Why some definitions are missing here: a thread-local global, an alias, module assembly. The functions that
    /// use them are spoiled already, but no output can stand for the *whole* module unless this is empty.
    pub left_out: Vec<Diagnostic>,
}

/// Who can see a symbol, and whether another definition may replace it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    /// `internal` and `private`.
    Internal,
    /// `weak`, `linkonce`, their `_odr` forms, `common` and an external member of a comdat; on a declaration, `extern_weak`.
    Weak,
}

/// Whether other shared objects see a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    pub name: String,
    pub position: Position,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub ty: Type,
    pub read_only: bool,
    pub align: u64,
    /// `None` for a declaration.
    pub initializer: Option<Constant>,
}

/// The attribute that has the first number of a function's `vscale_range`.
pub const LEAST_VSCALE: &str = "least-vscale";
/// The attribute, with no value, of a function that has `allocsize`, which counts its parameters.
#[doc(hidden)]
pub const ALLOCATION_SIZE: &str = "has-allocsize";
/// That of a function which is `private` and not just `internal`, so that its name means nothing to other code.
#[doc(hidden)]
pub const PRIVATE: &str = "is-private";
/// The globals that list what runs at a program's start and at its end, each with the section that ELF has for that.
/// An entry has a priority, a function and one more pointer.
#[doc(hidden)]
pub const CALL_LISTS: [(&str, &str); 2] = [("llvm.global_ctors", "init_array"), ("llvm.global_dtors", "fini_array")];
/// The attribute of a function which names its section, with that name.
#[doc(hidden)]
pub const SECTION: &str = "has-section";
/// That of a function which has `noredzone`, and so keeps nothing below the stack pointer.
#[doc(hidden)]
pub const NO_RED_ZONE: &str = "has-noredzone";

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: String,
    pub position: Position,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub signature: Signature,
    /// The string attributes, such as `target-cpu`, with those of attribute groups.
    pub attributes: Vec<(String, String)>,
    /// `None` for a declaration. A body that uses something unsupported says what, and spoils no other function.
    pub body: Option<Result<Body, Diagnostic>>,
    /// The calls of a body that is spoiled. One through a pointer has an empty name.
    pub spoiled_calls: Vec<CallSite>,
}

/// A direct call, without its operands.
#[derive(Clone, Debug, PartialEq)]
pub struct CallSite {
    pub position: Position,
    pub callee: String,
    pub signature: Signature,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The calling convention's keyword, if it is not C's.
    pub convention: Option<String>,
    pub result: Parameter,
    pub parameters: Vec<Parameter>,
    /// For a variadic signature, how many parameters are named. At a call, the unnamed arguments follow them.
    pub named: Option<usize>,
    /// What in the signature is not supported, such as `x86_fp80` or `inreg`. The other fields then say nothing.
    pub unsupported: Option<String>,
}

/// A parameter or a result, with the attributes that bear on meaning or on the ABI.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub ty: Type,
    pub extension: Option<Extension>,
    pub noalias: bool,
    pub align: Option<u64>,
    pub dereferenceable: u64,
    pub byval: Option<Type>,
    pub sret: Option<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extension {
    Zero,
    Sign,
    /// No attribute says this. A convention asks for it, to box a short float as a NaN.
    Ones,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    pub values: Vec<Value>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    /// Without the `%`.
    pub name: String,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub name: String,
    /// The phis come first.
    pub instructions: Vec<Instruction>,
    pub terminator: Terminator,
    pub terminator_position: Position,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub position: Position,
    pub result: Option<ValueId>,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Value(ValueId),
    Constant(Type, Constant),
}

/// A constant, read at the type of the place where it stands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Poison,
    Undef,
    Zero,
    /// The bits of a scalar. Those above its width are ignored.
    Bits(u128),
    /// The same scalar in every lane.
    Splat(Box<Constant>),
    /// The lanes of a vector, or the members of a struct or array.
    List(Vec<Constant>),
    /// The address of a global or function, plus an offset in bytes, as a pointer or an integer of as many bits.
    Symbol(String, i64),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An instruction or intrinsic that works lane by lane. `select` may have a scalar condition and vector arms.
    Lanewise {
        op: Op,
        flags: Flags,
        operands: Vec<Operand>,
    },
    Bitcast(Operand),
    ExtractElement {
        vector: Operand,
        index: Operand,
    },
    InsertElement {
        vector: Operand,
        lane: Operand,
        index: Operand,
    },
    /// `None` in the mask gives poison. A scalable shuffle is a splat of lane 0, and has one entry.
    Shuffle {
        first: Operand,
        second: Operand,
        mask: Vec<Option<u32>>,
    },
    /// `llvm.vector.reduce.*`: folds the lanes in order, from `start` if there is one.
    Reduce {
        op: Op,
        flags: Flags,
        start: Option<Operand>,
        vector: Operand,
    },
    /// `llvm.vector.deinterleaveN`; the result's fields give N.
    Deinterleave(Operand),
    /// Any other intrinsic, or `frem`.
    Intrinsic {
        intrinsic: Intrinsic,
        /// As written, without the `@`.
        name: String,
        flags: Flags,
        operands: Vec<Operand>,
    },
    ExtractValue {
        aggregate: Operand,
        path: Vec<u32>,
    },
    InsertValue {
        aggregate: Operand,
        member: Operand,
        path: Vec<u32>,
    },
    Alloca {
        ty: Type,
        count: u64,
        align: u64,
    },
    Load {
        address: Operand,
        align: u64,
        volatile: bool,
    },
    Store {
        value: Operand,
        address: Operand,
        align: u64,
        volatile: bool,
    },
    GetElementPtr {
        ty: Type,
        inbounds: bool,
        base: Operand,
        indices: Vec<Operand>,
    },
    Call {
        callee: Operand,
        signature: Box<Signature>,
        arguments: Vec<Operand>,
    },
    /// One entry for each edge, so a block with two edges to this one is there twice, with the same value.
    Phi(Vec<(Operand, BlockId)>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Terminator {
    Return(Option<Operand>),
    Jump(BlockId),
    Branch {
        condition: Operand,
        then: BlockId,
        otherwise: BlockId,
    },
    /// The cases are zero-extended.
    Switch {
        value: Operand,
        cases: Vec<(u128, BlockId)>,
        default: BlockId,
    },
    Unreachable,
}

impl Module {
    /// Whose word counts for its signatures, unless another's is asked for.
    pub fn authority(&self) -> Authority {
        if self.has_ident { Authority::Llvm } else { Authority::Platform }
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }
}

impl Operand {
    /// The bits of a scalar constant that is a number.
    pub fn number(&self) -> Option<u128> {
        match self {
            Operand::Constant(Type::Scalar(element), Constant::Bits(bits)) => Some(bits & low_bits(element.bits())),
            Operand::Constant(Type::Scalar(_), Constant::Zero) => Some(0),
            _ => None,
        }
    }
}

impl Function {
    /// The direct calls in the body, even if it is spoiled.
    pub fn calls(&self) -> Vec<CallSite> {
        let blocks = self.body.iter().flatten().flat_map(|body| &body.blocks);
        let site = |instruction: &Instruction| match &instruction.kind {
            Kind::Call { callee: Operand::Constant(_, Constant::Symbol(callee, 0)), signature, .. } => Some(CallSite {
                position: instruction.position,
                callee: callee.clone(),
                signature: (**signature).clone(),
            }),
            _ => None,
        };
        let spoiled = self.spoiled_calls.iter().filter(|call| !call.callee.is_empty()).cloned();
        blocks.flat_map(|block| &block.instructions).filter_map(site).chain(spoiled).collect()
    }

    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

impl Signature {
    /// A C signature with no attributes.
    pub fn new(result: Type, parameters: impl IntoIterator<Item = Type>) -> Signature {
        let parameters = parameters.into_iter().map(Parameter::from).collect();
        Signature { convention: None, result: result.into(), parameters, named: None, unsupported: None }
    }
}

impl From<Type> for Parameter {
    fn from(ty: Type) -> Parameter {
        Parameter { ty, extension: None, noalias: false, align: None, dereferenceable: 0, byval: None, sret: None }
    }
}

impl Body {
    pub fn cfg(&self) -> Cfg {
        Cfg::from_successors(
            self.blocks.iter().map(|block| block.terminator.successors().into_iter().map(BlockId::index)),
        )
    }

    pub fn type_of<'a>(&'a self, operand: &'a Operand) -> &'a Type {
        match operand {
            Operand::Value(value) => &self.values[value.index()].ty,
            Operand::Constant(ty, _) => ty,
        }
    }
}

impl Terminator {
    pub fn successors(&self) -> Vec<BlockId> {
        match self {
            Terminator::Return(_) | Terminator::Unreachable => Vec::new(),
            Terminator::Jump(to) => vec![*to],
            Terminator::Branch { then, otherwise, .. } => vec![*then, *otherwise],
            Terminator::Switch { cases, default, .. } => cases.iter().map(|case| case.1).chain([*default]).collect(),
        }
    }
}
