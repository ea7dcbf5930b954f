//! The target that a function is for, when the user names none.

use lanelaw_spec::abi::{Abi, Convention, Features};
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::{Function, LEAST_VSCALE};
use rustc_hash::FxHashSet;

use crate::target::Target;
use crate::{hexagon, rvv, x86};

/// A function's `target-cpu` and `target-features`.
#[derive(Clone, Copy)]
pub(crate) struct Attributes<'a> {
    pub cpu: Option<&'a str>,
    pub features: Option<&'a str>,
}

impl<'a> Attributes<'a> {
    /// Each feature named, and whether it is turned on.
    pub fn features(&self) -> impl Iterator<Item = (&'a str, bool)> {
        let features = self.features.into_iter().flat_map(|features| features.split(','));
        features.filter_map(|feature| feature.split_at_checked(1)).map(|(sign, name)| (name, sign == "+"))
    }

    /// Whether its last mention turns a feature off.
    pub fn lacks(&self, feature: &str) -> bool {
        self.features().filter(|&(name, _)| name == feature).last().is_some_and(|(_, is_on)| !is_on)
    }

    /// Those whose last mention turns them on. Clang names hundreds for RISC-V, nearly all to turn them off.
    pub fn enabled(&self) -> FxHashSet<&'a str> {
        let mut enabled = FxHashSet::default();
        for (name, is_on) in self.features() {
            _ = if is_on { enabled.insert(name) } else { enabled.remove(name) };
        }
        enabled
    }
}

pub(crate) struct Processor {
    pub target: &'static str,
    /// Of its widest vector register, where that may differ from the target's.
    pub vector_bytes: Option<u32>,
    /// As [`Features`] has it, where the target does not say so.
    pub has_half_vectors: bool,
    /// Those that it has without their being named.
    pub extensions: &'static [&'static str],
}

impl Processor {
    pub fn plain(target: &'static str) -> Processor {
        Processor { target, vector_bytes: None, has_half_vectors: false, extensions: &[] }
    }
}

/// The best target whose code the function's processor runs, with that processor's own ABI. With no
/// triple the architecture is the host's, and with no attributes either, so is the processor.
pub fn for_function(triple: Option<&str>, function: Option<&Function>) -> Result<(&'static Target, Abi), String> {
    let attribute = |key| function?.attribute(key);
    let attributes = Attributes { cpu: attribute("target-cpu"), features: attribute("target-features") };
    let host = x86::processor::host().filter(|_| triple.is_none() && attributes.cpu.or(attributes.features).is_none());
    let architecture = triple.map_or(std::env::consts::ARCH, |triple| triple.split('-').next().unwrap_or(triple));
    let processor = match (host, architecture) {
        (Some(target), _) => Processor::plain(target),
        (_, "x86_64" | "amd64") if !triple.is_some_and(|triple| triple.ends_with("x32")) => {
            x86::processor::processor(attributes)?
        }
        (_, "hexagon") => hexagon::processor::processor(attributes)?,
        (_, "riscv64") => rvv::processor::processor(attributes)?,
        _ => return Err(format!("there is no target for {}", triple.unwrap_or(architecture))),
    };
    let target = crate::target(processor.target).expect("processors name targets that exist");
    let least_vscale = attribute(LEAST_VSCALE).and_then(|least| least.parse::<u32>().ok());
    let long = least_vscale.map(|least| format!("zvl{}b", u64::from(least) * 64));
    let enabled = attributes.enabled();
    let implied = Vec::from_iter(processor.extensions.iter().copied().filter(|name| !attributes.lacks(name)));
    let extensions = || enabled.iter().chain(&implied).copied().chain(long.as_deref());
    let target = extensions().fold(target, |target, name| crate::extended(target, name).unwrap_or(target));
    let vector_bytes = processor.vector_bytes.unwrap_or(target.abi.features.vector_bytes);
    let has_half_vectors = processor.has_half_vectors || target.abi.features.has_half_vectors;
    let abi = Abi::new(target.abi.convention, Features { vector_bytes, has_half_vectors, ..target.abi.features });
    Ok((target, extensions().fold(abi, with_extension)))
}

/// The ABI of a processor that also has an extension of RISC-V.
pub fn with_extension(abi: Abi, name: &str) -> Abi {
    let mut features = abi.features;
    let vlen = name.strip_prefix("zvl").and_then(|rest| rest.strip_suffix('b')?.parse::<u32>().ok());
    features.vector_bytes = features.vector_bytes.max(vlen.filter(|vlen| vlen.is_power_of_two()).unwrap_or(0) / 8);
    features.has_half_vectors |= matches!(name, "zvfh" | "zvfhmin");
    if abi.convention == Convention::Lp64d { Abi::new(abi.convention, features) } else { abi }
}

/// Refuses a function that sets a register aside, as `-ffixed-x18` has it do. The allocator would use that register.
pub fn check_registers(function: &Function) -> Result<(), Diagnostic> {
    let features = function.attribute("target-features").filter(|features| features.contains("+reserve"));
    match (Attributes { cpu: None, features }).enabled().into_iter().filter(|name| name.starts_with("reserve")).min() {
        Some(name) => {
            Err(Diagnostic::unsupported(function.position, format!("the feature `+{name}` is not supported")))
        }
        None => Ok(()),
    }
}

/// The widest vector registers that a function asks to compute in. It says nothing of its calls.
pub fn preferred_bits(function: &Function) -> Option<u32> {
    function.attribute("prefer-vector-width")?.parse().ok().filter(|&bits| bits > 0)
}

/// A processor's ABI on the system that a triple names, with what a function's width attributes make llc do.
pub fn situated(mut abi: Abi, triple: Option<&str>, function: Option<&Function>) -> Abi {
    let names = |systems: &[&str]| {
        let mut parts = triple.into_iter().flat_map(|triple| triple.split('-'));
        parts.any(|part| systems.iter().any(|system| part.starts_with(system)))
    };
    if abi.convention == Convention::SystemV && names(&["windows", "win32", "mingw", "cygwin", "uefi"]) {
        abi.convention = Convention::Win64;
    }
    abi.features.is_musl = abi.convention == Convention::Hexagon && names(&["musl"]);
    if let Some(function) = function.filter(|_| abi.features.has_masks) {
        let needed_bits = function.attribute("min-legal-vector-width").and_then(|bits| bits.parse().ok());
        let tuned = function.attribute("tune-cpu").or(function.attribute("target-cpu"));
        abi.llc_bytes = x86::processor::llc_bytes(needed_bits, preferred_bits(function), tuned);
    }
    abi
}
