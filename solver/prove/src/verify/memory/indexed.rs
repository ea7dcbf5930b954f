//! Loads from the frame at a computed index, as a choice among the places that it can lead to.

use lanelaw_spec::term::{Bits, Term};

use super::{FRAME_ZONE, Kind};
use crate::verify::claims::Need;
use crate::verify::{Outcome, Walk};

/// The most places that an index is followed to on either side of its samples, and between them.
const MOST_PLACES: i64 = 512;

impl Walk<'_> {
    /// What is loaded, if the address is proved to be one of a few in the frame, evenly spaced.
    pub fn load_indexed(&mut self, guard: Term, address: Term, bytes: u32) -> Outcome<Option<Bits>> {
        if self.zone(address) != FRAME_ZONE || self.find(address).is_some() {
            return Ok(None);
        }
        let Some((origin, offsets)) = self.places(address) else { return Ok(None) };
        let mut loaded: Option<Bits> = None;
        for offset in offsets {
            let is_here = (address - origin).equals(origin.like(offset as u128));
            let own = self.load(guard & is_here, origin + offset as u128, bytes)?;
            let choose = |others: Bits| {
                let width = 8 << bytes.trailing_zeros().min(3);
                own.lanes(width).into_iter().zip(others.lanes(width)).map(|(a, b)| is_here.select(a, b)).collect()
            };
            loaded = Some(loaded.map_or_else(|| own.clone(), choose));
        }
        Ok(loaded)
    }

    /// The base of the frame that an address stays closest to, and each offset from there that it may have.
    fn places(&self, address: Term) -> Option<(Term, impl Iterator<Item = i64> + use<>)> {
        let sampled = |origin: Term| {
            let offsets = self.samples(address - origin).map(|it| address.like(it).signed_value().unwrap_or(0) as i64);
            let (least, most) = (*offsets.iter().min()?, *offsets.iter().max()?);
            let apart = offsets.iter().fold(0, |all, offset| all | offset.wrapping_sub(least));
            Some((most.checked_sub(least)?, origin, least, apart & apart.wrapping_neg()))
        };
        let frames = self.bases.iter().filter(|base| matches!(base.kind, Kind::Frame(..)));
        let (span, origin, least, step) = frames.filter_map(|base| sampled(base.address)).min_by_key(|it| it.0)?;
        (span.checked_div(step)? <= MOST_PLACES && step <= MOST_PLACES).then_some(())?;
        let is_within = |below: i64, above: i64| {
            let from_first = address - origin - (least - below * step) as u128;
            let is_near = from_first.ule(address.like((span + (below + above) * step) as u128));
            self.holds(is_near & (from_first & (step - 1) as u128).is(0), Need::Guess)
        };
        // The samples may have missed either end.
        let margins = Vec::from_iter(0..=MOST_PLACES);
        let below = *margins.get(margins.partition_point(|&below| !is_within(below, MOST_PLACES)))?;
        let above = *margins.get(margins.partition_point(|&above| !is_within(below, above)))?;
        is_within(below, above).then(|| (origin, (-below..=span / step + above).map(move |place| least + place * step)))
    }
}
