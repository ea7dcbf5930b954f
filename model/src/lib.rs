//! What each target is: its registers, the layouts that they offer, its instructions and its rules.
//!
//! Everything outside the targets' own folders is generic and never asks which target it has.

pub mod assembly;
#[doc(hidden)]
pub mod bound;
mod define;
pub mod divide;
pub mod frame;
mod hexagon;
pub mod instruction;
pub mod interpret;
pub mod invariant;
pub mod layout;
pub mod library;
#[doc(hidden)]
pub mod llvm;
#[doc(hidden)]
pub mod multiple;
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
#[doc(hidden)]
pub mod shortcuts;
pub mod target;
pub mod vectorwise;
pub mod wide;
mod x86;

use std::sync::{Mutex, OnceLock};

use rvv::extensions::Extensions;
use target::Target;

/// Builds a target's model.
type Build = fn() -> Target;

const TARGETS: [(&str, Build); 6] = [
    ("x86-sse2", || x86::target(x86::Level::Sse2)),
    ("x86-sse4", || x86::target(x86::Level::Sse4)),
    ("x86-avx2", || x86::target(x86::Level::Avx2)),
    ("x86-avx512", || x86::target(x86::Level::Avx512)),
    ("hexagon-v66", hexagon::target),
    ("rvv", || rvv::target(Extensions::NONE)),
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

/// The target of this name, and then that target with each choice of its extensions.
pub fn variants(name: &str) -> impl Iterator<Item = &'static Target> + use<> {
    let has_extensions = name == "rvv";
    target(name).into_iter().chain(Extensions::all().skip(1).filter(move |_| has_extensions).map(rvv_with))
}

/// A target with one more extension, such as `zvfh`, if it has one of that name.
pub fn extended(target: &'static Target, extension: &str) -> Option<&'static Target> {
    let own = Extensions::all().find(|extensions| extensions.features() == target.features)?;
    own.with(extension).map(rvv_with)
}

/// A target that also has the instructions that only other compilers use. They come after its own.
pub fn with_foreign(target: &'static Target) -> &'static Target {
    static BUILT: Mutex<Vec<(&Target, &Target)>> = Mutex::new(Vec::new());
    let mut built = BUILT.lock().expect("no thread panics with the lock");
    built.iter().find(|known| std::ptr::eq(known.0, target)).map(|known| known.1).unwrap_or_else(|| {
        let mut whole = target.clone();
        whole.instructions.extend((target.foreign)(target));
        built.push((target, Box::leak(whole.into())));
        built[built.len() - 1].1
    })
}

/// DWARF's bytes for saying that the caller's stack pointer is so many bytes and scalable units above the present one.
#[doc(hidden)]
pub fn scalable_frame_top(target: &Target, bytes: u32, units: u32) -> Option<Vec<u8>> {
    (target.name == "rvv").then(|| rvv::frame_top(bytes, units))
}

fn rvv_with(extensions: Extensions) -> &'static Target {
    static BUILT: [OnceLock<Target>; 5] = [const { OnceLock::new() }; 5];
    match Extensions::all().skip(1).position(|other| other == extensions) {
        Some(index) => BUILT[index].get_or_init(|| rvv::target(extensions)),
        None => target("rvv").expect("plain V is a target"),
    }
}
