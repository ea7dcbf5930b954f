//! What each target is: its registers, the layouts that they offer, its instructions and its rules.
//!
//! Everything outside the targets' own folders is generic and never asks which target it has.

mod define;
pub mod frame;
mod hexagon;
pub mod instruction;
pub mod interpret;
pub mod layout;
pub mod network;
pub mod packet;
pub mod permute;
pub mod processor;
pub mod program;
pub mod register;
pub mod reshape;
pub mod rule;
mod rvv;
pub mod sequence;
pub mod target;
mod x86;

use std::sync::OnceLock;

use target::Target;

/// Builds a target's model.
type Build = fn() -> Target;

const TARGETS: [(&str, Build); 6] = [
    ("x86-sse2", || x86::target(x86::Level::Sse2)),
    ("x86-sse4", || x86::target(x86::Level::Sse4)),
    ("x86-avx2", || x86::target(x86::Level::Avx2)),
    ("x86-avx512", || x86::target(x86::Level::Avx512)),
    ("hexagon-v66", hexagon::target),
    ("rvv", rvv::target),
];

/// The names that `--target` takes.
pub fn target_names() -> impl Iterator<Item = &'static str> {
    TARGETS.iter().map(|(name, _)| *name)
}

/// The target with this name. Its model is built on first use.
pub fn target(name: &str) -> Option<&'static Target> {
    static BUILT: [OnceLock<Target>; TARGETS.len()] = [const { OnceLock::new() }; TARGETS.len()];
    let index = target_names().position(|candidate| candidate == name)?;
    Some(BUILT[index].get_or_init(TARGETS[index].1))
}
