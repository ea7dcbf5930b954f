//! Random functions that are valid and fully defined, the same for the same seed.
//!
//! Each is `void @kernel(ptr %out, ptr %a, ptr %b, i32 %n)` over three distinct buffers. Whatever they and `%n` hold,
//! it ends, has no undefined behaviour, and leaves only bits that the semantics fixes, so that compiled code can be
//! compared byte for byte.

mod across;
mod builder;
mod flow;
mod intrinsics;
mod memory;
mod operations;
mod tangle;

use fastrand::Rng;
use lanelaw_spec::interpret::{self, Byte, Interpreter, Lane};
use lanelaw_spec::ir::Module;
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::{Element, Format};

pub const BUFFER_BYTES: usize = 4096;
/// What a kernel may assume of its buffers' addresses.
pub const BUFFER_ALIGNMENT: usize = 128;

/// The buffers have room for scalable vectors up to this length.
pub const GREATEST_VSCALE: u32 = 4;

/// What a function is made of.
///
/// Whatever is asked for, a few plain operations may be added to keep it defined or to store its values: `icmp`,
/// `fcmp`, `select`, `add`, `and`, `fadd`, integer casts, and scalar arithmetic on addresses and loop counters.
#[derive(Clone, Debug)]
pub struct Options {
    /// For lanewise operations and for reductions.
    pub ops: Vec<Op>,
    pub elements: Vec<Element>,
    /// The lane counts, of at most 64. Scalars appear too.
    pub lanes: Vec<u32>,
    /// How many steps are chosen. Each comes to a few instructions.
    pub size: usize,
    /// Whether there are shuffles, extracts and inserts.
    pub shuffles: bool,
    /// Whether the index of an extract or an insert may be computed.
    pub variable_indices: bool,
    pub reductions: bool,
    pub bitcasts: bool,
    /// Whether there are branches and loops.
    pub control_flow: bool,
    /// Whether vectors are scalable. Intrinsics then take the place of shuffles.
    pub scalable: bool,
    /// Whether there are masked accesses, block copies and operations with two results.
    pub intrinsics: bool,
}

impl Default for Options {
    fn default() -> Options {
        let integers = [1, 8, 8, 16, 16, 32, 32, 64, 5, 24].map(Element::Int);
        Options {
            ops: Op::all().filter(|op| op.is_in_llvm()).collect(),
            elements: integers.into_iter().chain(Format::ALL.map(Element::Float)).collect(),
            lanes: vec![1, 2, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12, 16, 17, 24, 32],
            size: 12,
            shuffles: true,
            variable_indices: true,
            reductions: true,
            bitcasts: true,
            control_flow: true,
            scalable: false,
            intrinsics: false,
        }
    }
}

impl Options {
    /// Integers of over 64 bits, and the intrinsics that are not one lanewise operation.
    pub fn unusual() -> Options {
        let elements =
            [1, 8, 16, 32, 64, 128, 128, 96, 65].map(Element::Int).into_iter().chain([Element::Float(Format::Float)]);
        Options {
            elements: elements.collect(),
            lanes: vec![1, 2, 3, 4, 7],
            size: 8,
            intrinsics: true,
            ..Options::default()
        }
    }

    /// From a fraction of a register to more than a group of eight.
    pub fn scalable() -> Options {
        Options { lanes: vec![1, 2, 2, 3, 4, 4, 6, 8, 8, 12, 16], scalable: true, ..Options::default() }
    }
}

/// The text of a function with everything in it.
pub fn function(seed: u64) -> String {
    function_with(seed, &Options::default())
}

pub fn function_with(seed: u64, options: &Options) -> String {
    builder::Builder::new(seed, options).function()
}

/// A function whose middle has no structure: its blocks jump among each other at random.
pub fn tangled(seed: u64, options: &Options) -> String {
    let mut builder = builder::Builder::new(seed, options);
    (0..options.size / 4).for_each(|_| builder.step(0));
    builder.tangle();
    builder.function()
}

/// What a kernel is called on.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// `%out`, `%a` and `%b`.
    pub buffers: [Vec<u8>; 3],
    pub n: u32,
}

impl Inputs {
    /// Stretches of noise, and of the edge values of each type.
    pub fn new(seed: u64) -> Inputs {
        let mut rng = Rng::with_seed(!seed);
        let elements = [8, 16, 32, 64].map(Element::Int).into_iter().chain(Format::ALL.map(Element::Float));
        let elements: Vec<Element> = elements.collect();
        let buffers = [(); 3].map(|()| {
            let mut bytes = Vec::new();
            while bytes.len() < BUFFER_BYTES {
                let element = elements[rng.usize(..elements.len())];
                for _ in 0..128 / element.bits() {
                    bytes.extend(&interesting(&mut rng, element).to_le_bytes()[..element.bits() as usize / 8]);
                }
            }
            bytes
        });
        Inputs { buffers, n: interesting(&mut rng, Element::Int(32)) as u32 }
    }

    /// The buffers after `@kernel` has run on the semantics. Panics unless the run is fully defined.
    pub fn expected(&self, module: &Module) -> [Vec<u8>; 3] {
        self.expected_at(module, interpret::Options::default().vscale)
    }

    /// [`Self::expected`], with scalable vectors of another length.
    pub fn expected_at(&self, module: &Module, vscale: u32) -> [Vec<u8>; 3] {
        let mut interpreter = Interpreter::new(module, interpret::Options { vscale, ..interpret::Options::default() });
        let pointers = self
            .buffers
            .each_ref()
            .map(|bytes| interpreter.buffer(bytes.iter().copied().map(Byte::exactly)).expect("the buffers are small"));
        let arguments = pointers.into_iter().chain([Lane::exactly(self.n.into())]).map(|lane| vec![lane]).collect();
        let kernel = module.function("kernel").expect("the module has a kernel");
        if let Err(stop) = interpreter.call(kernel, arguments) {
            panic!("the kernel stops at {stop}\n{module}");
        }
        assert_eq!(interpreter.unsettled(), None, "an open choice steers the kernel\n{module}");
        pointers.map(|pointer| {
            let bytes = interpreter.contents(pointer);
            let open = bytes.iter().position(|byte| byte.unconstrained() != 0);
            assert_eq!(open, None, "the kernel leaves a byte open\n{module}");
            bytes.iter().map(|byte| byte.bits).collect()
        })
    }
}

/// The bits of an edge value, a small value or noise.
pub(crate) fn interesting(rng: &mut Rng, element: Element) -> u128 {
    let all = u128::MAX >> (128 - element.bits());
    let top = all / 2 + 1;
    let bits = match (element.format(), rng.u8(..8)) {
        (_, 0 | 1) => rng.u128(..),
        (None, 2..=4) => [0, 1, all, top, top - 1, top + 1][rng.usize(..6)],
        (None, _) => rng.i128(-20..40) as u128,
        (Some(format), kind) => {
            let (infinity, fraction) = (format.infinity(), format.fraction_bits());
            let one = infinity >> 1 & infinity;
            let magnitude = match kind {
                2 | 3 => {
                    [0, 0, 1, 1 << fraction, infinity - 1, infinity, infinity + 1, format.quiet_nan()][rng.usize(..8)]
                }
                // Few digits, so that there are ties to round and equal lanes to compare.
                4 | 5 => one - (1 << fraction) + (rng.u128(..24) << (fraction - 2)),
                _ => one - (4 << fraction) + rng.u128(..14 << fraction),
            };
            if rng.bool() { top | magnitude } else { magnitude }
        }
    };
    bits & all
}

/// One module of many that each define `@kernel`, which become `@f0`, `@f1` and so on.
pub fn joined(sources: impl Iterator<Item = String>) -> String {
    let (mut text, mut declarations) = (String::new(), std::collections::BTreeSet::new());
    for (number, source) in sources.enumerate() {
        for line in source.replace("@kernel(", &format!("@f{number}(")).lines() {
            if line.starts_with("declare") {
                declarations.insert(format!("{line}\n"));
            } else {
                text.extend([line, "\n"]);
            }
        }
    }
    text + &String::from_iter(declarations)
}
