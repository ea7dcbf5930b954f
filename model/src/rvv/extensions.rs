//! The extensions that change what is modelled. Each choice of them is a target of its own.

use super::registers::BITS_PER_VSCALE;

/// What the vector unit does with `half`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Half {
    None,
    /// `zvfhmin`
    Converts,
    /// `zvfh`
    Computes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Extensions {
    /// Whether VLEN is 256 or more. No use is made of knowing that it is longer still.
    pub is_long: bool,
    pub half: Half,
}

impl Extensions {
    pub const NONE: Extensions = Extensions { is_long: false, half: Half::None };

    /// Plain V comes first.
    pub fn all() -> impl Iterator<Item = Extensions> {
        let halves = [Half::None, Half::Converts, Half::Computes];
        [false, true].into_iter().flat_map(move |is_long| halves.map(|half| Extensions { is_long, half }))
    }

    /// With one more, by its name. `None` if that is not one of these.
    pub fn with(self, name: &str) -> Option<Extensions> {
        Some(match name {
            "zvfhmin" => Extensions { half: self.half.max(Half::Converts), ..self },
            "zvfh" => Extensions { half: Half::Computes, ..self },
            _ => {
                let vlen: u32 = name.strip_prefix("zvl")?.strip_suffix('b')?.parse().ok()?;
                let exists = vlen.is_power_of_two() && (32..=65536).contains(&vlen);
                exists.then_some(Extensions { is_long: self.is_long || vlen >= 256, ..self })?
            }
        })
    }

    pub fn features(self) -> Vec<&'static str> {
        let all = [
            ("v", true),
            ("zvl256b", self.is_long),
            ("zvfhmin", self.half != Half::None),
            ("zvfh", self.half == Half::Computes),
        ];
        all.into_iter().filter_map(|(name, has)| has.then_some(name)).collect()
    }

    pub fn least_vscale(self) -> u32 {
        (if self.is_long { 256 } else { 128 }) / BITS_PER_VSCALE
    }
}
