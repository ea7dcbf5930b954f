//! Which level a function is for, from what its module and attributes say.

use crate::processor::{Attributes, Processor};

/// Processors by the last of SSE2, SSE4.2, AVX, AVX2 and AVX-512 that they have in full.
const PROCESSORS: [(usize, &[&str]); 5] = [
    (
        0,
        &[
            "x86-64", "generic", "k8", "opteron", "athlon64", "nocona", "core2", "penryn", "bonnell", "atom",
            "amdfam10", "btver1",
        ],
    ),
    (1, &["x86-64-v2", "nehalem", "corei7", "westmere", "silvermont", "slm", "goldmont", "goldmont-plus", "tremont"]),
    (2, &["sandybridge", "corei7-avx", "ivybridge", "core-avx-i", "btver2", "bdver1", "bdver2", "bdver3"]),
    (
        3,
        &[
            "x86-64-v3",
            "haswell",
            "core-avx2",
            "broadwell",
            "skylake",
            "alderlake",
            "raptorlake",
            "meteorlake",
            "arrowlake",
            "lunarlake",
            "pantherlake",
            "gracemont",
            "sierraforest",
            "bdver4",
            "znver1",
            "znver2",
            "znver3",
        ],
    ),
    (
        4,
        &[
            "x86-64-v4",
            "skylake-avx512",
            "skx",
            "cascadelake",
            "cooperlake",
            "cannonlake",
            "icelake-client",
            "icelake-server",
            "tigerlake",
            "rocketlake",
            "sapphirerapids",
            "emeraldrapids",
            "graniterapids",
            "graniterapids-d",
            "diamondrapids",
            "znver4",
            "znver5",
        ],
    ),
];

/// Each feature, with the first row of [`PROCESSORS`] that has it. A vector extension implies those before it.
const VECTORS: [(&str, usize); 9] = [
    ("sse", 0),
    ("sse2", 0),
    ("sse3", 1),
    ("ssse3", 1),
    ("sse4.1", 1),
    ("sse4.2", 1),
    ("avx", 2),
    ("avx2", 3),
    ("avx512f", 4),
];
const OTHERS: [(&str, usize); 6] = [("popcnt", 1), ("f16c", 3), ("fma", 3), ("bmi", 3), ("bmi2", 3), ("lzcnt", 3)];
/// What x86-64-v4 has besides `avx512f`.
const AVX512: [&str; 4] = ["avx512bw", "avx512cd", "avx512dq", "avx512vl"];

/// The last of [`VECTORS`] that a feature implies, if that widens the registers, or else the feature itself.
fn implied(feature: &str) -> &str {
    match feature {
        "fma" | "fma4" | "f16c" | "xop" | "vpclmulqdq" | "sm3" => "avx",
        "vaes" | "sha512" | "sm4" | "avxifma" | "avxneconvert" => "avx2",
        _ if feature.starts_with("avxvnni") => "avx2",
        _ if feature.starts_with("avx512") || feature.starts_with("avx10") => "avx512f",
        _ => feature,
    }
}

pub(crate) fn processor(attributes: Attributes) -> Result<Processor, String> {
    let cpu = attributes.cpu.unwrap_or("x86-64");
    let known = PROCESSORS.iter().find(|(_, names)| names.contains(&cpu));
    let row = known.ok_or_else(|| format!("the x86 processor `{cpu}` is not known"))?.0;
    let mut vectors = VECTORS.iter().filter(|feature| feature.1 <= row).count();
    let mut others = OTHERS.map(|feature| feature.1 <= row);
    let (mut avx512, mut has_zmm) = ([row == 4; 4], true);
    for (name, on) in attributes.features() {
        if let Some(index) = AVX512.iter().position(|&feature| feature == name) {
            avx512[index] = on;
        } else if let Some(index) = OTHERS.iter().position(|feature| feature.0 == name) {
            others[index] = on;
        } else if name.starts_with("avx10") && on {
            avx512 = [true; 4];
        } else if name == "evex512" {
            has_zmm = on;
        }
        let name = if on { implied(name) } else { name };
        if let Some(index) = VECTORS.iter().position(|feature| feature.0 == name) {
            vectors = if on { vectors.max(index + 1) } else { vectors.min(index) };
        }
        avx512 = avx512.map(|has| has && vectors == VECTORS.len());
    }
    let has = |name: &str| VECTORS[..vectors].iter().any(|feature| feature.0 == name);
    let (is_v3, has_zmm) = (has("avx2") && others.iter().all(|&has| has), has_zmm && has("avx512f"));
    let target = match () {
        _ if attributes.enabled().contains("soft-float") => {
            return Err("x86 with `+soft-float` is not supported".into());
        }
        _ if is_v3 && has_zmm && avx512.iter().all(|&has| has) => "x86-avx512",
        _ if is_v3 => "x86-avx2",
        _ if has("sse4.2") && others[0] => "x86-sse4",
        _ if has("sse2") => "x86-sse2",
        _ => return Err("x86 without SSE2 is not supported".into()),
    };
    let vector_bytes = 16 << (u32::from(has("avx")) + u32::from(has_zmm));
    Ok(Processor { vector_bytes: Some(vector_bytes), ..Processor::plain(target) })
}

/// The widest register that llc may use at a call in a function for x86-64-v4, in bytes.
///
/// It does without `zmm` where the function neither needs nor prefers 512 bits. With no preference stated, that depends
/// on the processor that it tunes for: Intel's prefer 256.
pub(crate) fn llc_bytes(needed_bits: Option<u32>, preferred_bits: Option<u32>, tuned: Option<&str>) -> [u32; 2] {
    match (needed_bits, preferred_bits, tuned) {
        (None | Some(257..), ..) | (_, Some(512..), _) => [64, 64],
        (_, Some(_), _) => [32, 32],
        (.., Some(cpu)) if PROCESSORS[4].1.contains(&cpu) && !cpu.starts_with("znver") => [32, 32],
        (.., Some(_)) => [64, 64],
        (.., None) => [64, 32],
    }
}

/// The highest level that this machine runs, if it is an x86-64.
pub(crate) fn host() -> Option<&'static str> {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! has {
            ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        let is_v3 = has!("avx2" "f16c" "fma" "bmi1" "bmi2" "lzcnt");
        let is_v4 = is_v3 && has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl");
        let levels = [(is_v4, "x86-avx512"), (is_v3, "x86-avx2"), (has!("sse4.2" "popcnt"), "x86-sse4")];
        Some(levels.into_iter().find(|level| level.0).map_or("x86-sse2", |level| level.1))
    }
    #[cfg(not(target_arch = "x86_64"))]
    None
}
