//! Bit strings of any length: the contents of a register, or of a stretch of memory.

use super::Term;

/// Terms laid end to end, lowest first. How the string is cut into terms carries no meaning.
#[derive(Clone, Debug, Default)]
pub struct Bits(Vec<Term>);

impl Bits {
    pub fn zeros(width: u32) -> Bits {
        Bits::filled(width, |piece| Term::constant(piece, 0))
    }

    /// A string of `width` bits whose pieces, of at most 64 bits each, come from `piece`.
    pub fn filled(width: u32, mut piece: impl FnMut(u32) -> Term) -> Bits {
        (0..width).step_by(64).map(|low| piece((width - low).min(64))).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Bits {
        let word = |bytes: &[u8]| match bytes.try_into() {
            Ok(whole) => u64::from_le_bytes(whole),
            Err(_) => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        bytes.chunks(8).map(|bytes| Term::constant(8 * bytes.len() as u32, word(bytes).into())).collect()
    }

    /// The bytes, lowest first, if every bit is constant.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let (mut bytes, mut partial, mut filled) = (Vec::with_capacity(self.width().div_ceil(8) as usize), 0, 0);
        for term in &self.0 {
            let (mut value, mut left) = (term.value()?, term.width());
            while filled + left >= 8 {
                bytes.push(partial | (value as u8) << filled);
                (value, left) = (value >> (8 - filled), left - (8 - filled));
                (partial, filled) = (0, 0);
            }
            (partial, filled) = (partial | (value as u8) << filled, filled + left);
        }
        bytes.extend((filled > 0).then_some(partial));
        Some(bytes)
    }

    pub fn width(&self) -> u32 {
        self.0.iter().map(|term| term.width()).sum()
    }

    /// The terms as it happens to be cut into them.
    pub fn pieces(&self) -> &[Term] {
        &self.0
    }

    /// The whole string as one term. It must be 1 to 128 bits wide.
    pub fn term(&self) -> Term {
        self.0.iter().copied().reduce(|below, above| above.concat(below)).expect("a term has at least one bit")
    }

    /// The `width` bits from bit `low` up.
    pub fn slice(&self, low: u32, width: u32) -> Bits {
        let (mut start, mut pieces) = (0, Vec::new());
        for term in &self.0 {
            let (from, to) = (low.max(start), (low + width).min(start + term.width()));
            if from < to {
                pieces.push(term.extract(from - start, to - from));
            }
            start += term.width();
            if start >= low + width {
                break;
            }
        }
        assert!(start >= low + width, "bits {low}..{} of a {start}-bit string", low + width);
        Bits(pieces)
    }

    pub fn lane(&self, width: u32, index: u32) -> Term {
        self.slice(index * width, width).term()
    }

    /// Every whole lane of `width` bits, lowest first.
    pub fn lanes(&self, width: u32) -> Vec<Term> {
        let (mut lanes, mut partial) = (Vec::with_capacity((self.width() / width) as usize), None::<Term>);
        for term in &self.0 {
            let mut used = 0;
            while partial.is_none() && used + width <= term.width() {
                lanes.push(term.extract(used, width));
                used += width;
            }
            while used < term.width() {
                let piece = term.extract(used, (width - partial.map_or(0, Term::width)).min(term.width() - used));
                used += piece.width();
                let lane = partial.take().map_or(piece, |below| piece.concat(below));
                if lane.width() == width { lanes.push(lane) } else { partial = Some(lane) }
            }
        }
        lanes
    }

    /// This string with `above` after it.
    pub fn then(mut self, above: impl Into<Bits>) -> Bits {
        self.0.extend(above.into().0);
        self
    }

    /// Zero-extends or truncates to `width` bits.
    pub fn resize(&self, width: u32) -> Bits {
        match width.checked_sub(self.width()) {
            Some(more) => self.clone().then(Bits::zeros(more)),
            None => self.slice(0, width),
        }
    }
}

impl From<Term> for Bits {
    fn from(term: Term) -> Bits {
        Bits(vec![term])
    }
}

impl FromIterator<Term> for Bits {
    fn from_iter<I: IntoIterator<Item = Term>>(lanes: I) -> Bits {
        Bits(lanes.into_iter().collect())
    }
}

impl FromIterator<Bits> for Bits {
    fn from_iter<I: IntoIterator<Item = Bits>>(parts: I) -> Bits {
        parts.into_iter().flat_map(|part| part.0).collect()
    }
}
