//! Finds a result that the semantics does not allow, and tells of it lane by lane.

use lanelaw_spec::interpret::{Byte, Freedom, Lane, first_mismatch};
use lanelaw_spec::text::spell_scalar;
use lanelaw_spec::types::{Element, Type};

use super::{Access, BUFFERS, Trial, Trials};

impl Trials {
    /// The number of the first trial whose result is not allowed, and an account of it.
    pub fn fault(&self, mut found: &[u8]) -> Option<(usize, String)> {
        self.all.iter().enumerate().find_map(|(number, trial)| {
            (0..3).find_map(|buffer| {
                let own = found.split_off(..trial.after[buffer].len())?;
                Some((number, self.account(trial, buffer, first_mismatch(&trial.after[buffer], own)?, own)))
            })
        })
    }

    fn account(&self, trial: &Trial, buffer: usize, at: usize, found: &[u8]) -> String {
        let covers = |it: &&Access| {
            it.stores
                && it.buffer == buffer
                && (it.offset..it.offset + self.scale.store_size(&it.ty) as usize).contains(&at)
        };
        let start = at / 16 * 16;
        let around =
            Access { buffer, offset: start, ty: Type::bytes((found.len() - start).min(16) as u64), stores: true };
        let store = self.accesses.iter().rfind(covers).unwrap_or(&around);
        let exact = |bytes: &[u8]| Vec::from_iter(bytes.iter().copied().map(Byte::exactly));
        let lanes = |Access { offset, ty, .. }: &Access, bytes: &[Byte]| {
            let spell = |(lane, (_, element)): (Lane, (u64, Element))| match lane.freedom {
                Freedom::Open(0) if element.format().is_some() => spell_scalar(element, lane.bits),
                Freedom::Open(0) => format!("{:#x}", lane.bits),
                Freedom::AnyNan => "nan".into(),
                _ => "any".into(),
            };
            let own = bytes.get(*offset..offset + self.scale.store_size(ty) as usize);
            Vec::from_iter(
                own.into_iter().flat_map(|own| self.scale.unpack(ty, own)).zip(self.scale.positions(ty)).map(spell),
            )
            .join(" ")
        };
        let name = |it: &Access| {
            format!(
                "{} at %{}{}",
                it.ty,
                BUFFERS[it.buffer],
                if it.offset == 0 { String::new() } else { format!("+{}", it.offset) }
            )
        };
        let loads = self
            .accesses
            .iter()
            .filter(|it| !it.stores)
            .map(|it| format!("{}: {}\n", name(it), lanes(it, &exact(&trial.before[it.buffer]))));
        let lane =
            self.scale.positions(&store.ty).iter().rposition(|it| it.0 <= 8 * (at - store.offset) as u64).unwrap_or(0);
        let (expected, actual) = (lanes(store, &trial.after[buffer]), lanes(store, &exact(found)));
        format!(
            "{}%n: {}\nlane {lane} of {} is wrong\nexpected: {expected}\nactual:   {actual}",
            String::from_iter(loads),
            trial.n,
            name(store)
        )
    }
}
