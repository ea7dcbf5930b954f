//! The target that a function is for, when the user names none.

use lanelaw_spec::abi::Convention;
use lanelaw_spec::ir::{Function, LEAST_VSCALE};

use crate::target::Target;
use crate::{hexagon, rvv, x86};

/// A function's `target-cpu` and `target-features`.
#[derive(Clone, Copy)]
pub(crate) struct Attributes<'a> {
    pub cpu: Option<&'a str>,
    pub features: Option<&'a str>,
}

impl Attributes<'_> {
    /// Each feature named, and whether it is turned on.
    pub fn features(&self) -> impl Iterator<Item = (&str, bool)> {
        let features = self.features.into_iter().flat_map(|features| features.split(','));
        features.filter_map(|feature| feature.split_at_checked(1)).map(|(sign, name)| (name, sign == "+"))
    }
}

pub(crate) struct Processor {
    pub target: &'static str,
    /// Where it may differ from the target's.
    pub convention: Option<Convention>,
}

/// The best target whose code the function's processor runs, with that processor's own calling convention. With no
/// triple the architecture is the host's, and with no attributes either, so is the processor.
pub fn for_function(
    triple: Option<&str>,
    function: Option<&Function>,
) -> Result<(&'static Target, Convention), String> {
    let attribute = |key| function?.attribute(key);
    let attributes = Attributes { cpu: attribute("target-cpu"), features: attribute("target-features") };
    let host = x86::processor::host().filter(|_| triple.is_none() && attributes.cpu.or(attributes.features).is_none());
    let architecture = triple.map_or(std::env::consts::ARCH, |triple| triple.split('-').next().unwrap_or(triple));
    let processor = match (host, architecture) {
        (Some(target), _) => Processor { target, convention: None },
        (_, "x86_64" | "amd64") if !triple.is_some_and(|triple| triple.ends_with("x32")) => {
            x86::processor::processor(attributes)?
        }
        (_, "hexagon") => hexagon::processor::processor(attributes)?,
        (_, "riscv64") => rvv::processor::processor(attributes)?,
        _ => return Err(format!("there is no target for {}", triple.unwrap_or(architecture))),
    };
    let target = crate::target(processor.target).expect("processors name targets that exist");
    let least_vscale = attribute(LEAST_VSCALE).and_then(|least| least.parse::<u32>().ok());
    let long = least_vscale.filter(|&least| least >= 4).map(|_| "zvl256b");
    let is_on = |name: &&str| attributes.features().filter(|(other, _)| other == name).last().is_some_and(|(_, on)| on);
    let extensions = attributes.features().map(|(name, _)| name).filter(is_on).chain(long);
    let target = extensions.fold(target, |target, name| crate::extended(target, name).unwrap_or(target));
    Ok((target, processor.convention.unwrap_or(target.convention)))
}

/// The widest vector registers that a function asks to compute in. It says nothing of its calls.
pub fn preferred_bits(function: &Function) -> Option<u32> {
    function.attribute("prefer-vector-width")?.parse().ok().filter(|&bits| bits > 0)
}

/// The conventions that llc may follow in a function whose processor has `convention`. They are the same unless the
/// function leaves that open.
pub fn llc_conventions(target: &Target, convention: Convention, function: &Function) -> [Convention; 2] {
    if !target.features.contains(&"avx512") {
        return [convention; 2];
    }
    let needed_bits = function.attribute("min-legal-vector-width").and_then(|bits| bits.parse().ok());
    x86::processor::llc_conventions(needed_bits, preferred_bits(function))
}

/// Whether a triple asks for a calling convention of Windows on this target.
pub fn is_windows(triple: Option<&str>, target: &Target) -> bool {
    let names_it = |triple: &str| {
        triple
            .split('-')
            .any(|part| ["windows", "win32", "mingw", "cygwin", "uefi"].iter().any(|os| part.starts_with(os)))
    };
    matches!(target.convention, Convention::SystemV { .. }) && triple.is_some_and(names_it)
}
