//! How large an input may be. Anything past a limit is refused at once, as invalid.

/// The bytes of one input file.
pub const FILE_BYTES: usize = 256 << 20;

/// The lanes of a vector type, at `vscale` 1.
pub const LANES: u32 = 4096;

/// The scalars in one value of a struct or array type, lanes included.
pub const SCALARS_IN_VALUE: u64 = 65_536;

/// How deep brackets nest, and how deep a type is once its named parts are written out.
pub const NESTING: usize = 64;

/// The parts that all the uses of named types in a module come to, when written out.
pub const NAMED_TYPE_PARTS: usize = 1 << 23;

/// The bytes of one `alloca`, one `byval` argument or one global that the module defines.
pub const OBJECT_BYTES: u64 = 1 << 30;

/// The largest alignment, which is LLVM's too.
pub const ALIGNMENT: u64 = 1 << 32;

/// The steps of a run of the interpreter, unless it is given another number.
pub const RUN_STEPS: u64 = 50_000_000;

/// The bytes of all the live objects of a run.
pub const RUN_BYTES: u64 = 16 << 20;

/// How deep the calls of a run nest.
pub const RUN_CALL_DEPTH: usize = 10_000;
