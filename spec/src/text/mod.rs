//! LLVM IR as text.
//!
//! The reader skips what has no bearing on meaning. Whatever has one is either honoured or refused as unsupported,
//! and a refusal spoils only the function that has it, or the users of the global that has it.
//!
//! There is no list of all the tokens: the parser steps through the text itself, and cuts a token where it needs one.

mod across;
mod aliases;
mod attributes;
mod body;
mod constants;
mod cursor;
mod data_layout;
mod expansions;
mod expressions;
mod fixed_point;
mod floats;
mod hoisted;
mod instructions;
mod intrinsics;
mod locals;
mod math;
mod module;
mod outline;
mod parser;
mod print;
mod signatures;
mod simple_type;
mod source;
mod spelling;
mod stack;
mod steps;
mod survey;
mod symbols;
mod token;
mod types;
mod values;

#[doc(hidden)]
pub use aliases::{Alias, aliases};
pub(crate) use intrinsics::REDUCTIONS;
pub use outline::{FunctionOutline, Outline, outline};
pub use print::{constant as spell_constant, name as spell_name, parameter as spell_parameter, result as spell_result};
pub use signatures::read_signature;
pub use values::{read_type, read_value, spell_scalar};

use crate::diagnostic::Diagnostic;
use crate::ir::Module;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Reads and validates a module.
///
/// `pointer_bits` is given when the user has named a target, which then wins over the module's data layout in all
/// but byte order. Without it, the width of a pointer comes from the data layout or the triple, or is 64.
pub fn read(text: &str, pointer_bits: Option<u32>) -> Result<Module> {
    let source = source::Source::new(text)?;
    parser::Parser::new(&source, &survey::outermost(&source)?).module(pointer_bits)
}
