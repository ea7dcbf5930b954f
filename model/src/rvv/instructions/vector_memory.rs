//! Loads and stores: of consecutive lanes, of segments, with a stride and with an offset for each lane.
//!
//! Only consecutive lanes may have another width than SEW. `vle.i32.masked.m2` is the masked form of `vle.i32.m2`.

use std::rc::Rc;

use lanelaw_spec::term::Term;

use super::configuration::{Configuration, ELEMENTS};
use super::family::Operand::{self, Address, Mask, Memory, Selector, Sized, Tuple, Word};
use super::family::{Family, SAME};
use crate::define::Table;
use crate::instruction::SIMPLE;
use crate::vectorwise::{Action, Active, Field, Lanes, Stretch};

/// The inputs are the address, then what scatters it, then what is stored, then the mask.
#[derive(Clone, Copy)]
struct Transfer {
    stores: bool,
    /// A stride or a vector of offsets.
    by: Option<Operand>,
    fields: u32,
    masked: bool,
    /// The bits of an element, if they need not be SEW.
    sized: Option<u32>,
}

pub(super) fn define(table: &mut Table) {
    let kinds = (1..=8).map(|fields| (None, fields)).chain([(Some(Word), 1), (Some(Sized(64)), 1)]);
    let elements: &'static [u32] = &ELEMENTS;
    for (by, fields) in kinds {
        for (stores, masked) in [(false, false), (false, true), (true, false), (true, true)] {
            for sew in elements.chunks(1) {
                let sized = (by.is_none() && fields == 1).then_some(sew[0]);
                let transfer = Transfer { stores, by, fields, masked, sized };
                let family = transfer.family(if sized.is_some() { elements } else { sew });
                family.moving(sew[0]).define(table, move |_, state| transfer.action(state));
            }
        }
    }
    masks(table);
}

/// Whole bytes of them are moved.
fn masks(table: &mut Table) {
    let load = Family::new("vlm.v", &[Address], Mask);
    for (stores, family) in
        [(false, load), (true, Family::new("vsm.v", &[Address, Mask], Memory).spelled("vsm.v {1}, {0}"))]
    {
        let transfer = Transfer { stores, by: None, fields: 1, masked: false, sized: Some(8) };
        family
            .moving(8)
            .define(table, move |_, state| transfer.action(Configuration { vl: (state.vl + 7) >> 3, ..state }));
    }
}

impl Transfer {
    fn family(self, sew: &'static [u32]) -> Family {
        let (letter, bits) = (if self.stores { 's' } else { 'l' }, self.sized.unwrap_or(sew[0]));
        let (stem, written_bits) = match self.by {
            None if self.fields == 1 => ("e".into(), bits),
            None => (format!("seg{}e", self.fields), bits),
            Some(Word) => ("se".into(), bits),
            Some(_) => ((if self.stores { "oxei" } else { "uxei" }).into(), 64),
        };
        let data = if self.fields == 1 { self.sized.map_or(SAME, Sized) } else { Tuple(self.fields) };
        let optional = [self.by, self.stores.then_some(data), self.masked.then_some(Selector)];
        let inputs: Vec<Operand> = [Address].into_iter().chain(optional.into_iter().flatten()).collect();

        let moved = if self.stores { self.data().to_string() } else { "out".into() };
        let mut syntax = format!("v{letter}{stem}{written_bits}.v {{{moved}}}, {{0}}");
        syntax.extend(self.by.map(|_| ", {1}"));
        syntax.extend(self.masked.then(|| format!(", {{{}}}.t", self.mask())));
        let name = format!("v{letter}{stem}.i{bits}{}", if self.masked { ".masked" } else { "" });
        let family = Family::new(name, &inputs, if self.stores { Memory } else { data }).spelled(syntax).at(sew);
        family.scatters_if(self.by.is_some()).cost(if self.by.is_some() { 3 * SIMPLE } else { SIMPLE })
    }

    fn data(self) -> usize {
        1 + usize::from(self.by.is_some())
    }

    fn mask(self) -> usize {
        self.data() + usize::from(self.stores)
    }

    fn address(self, lanes: &mut dyn Lanes, sew: u32, i: Term, field: u32) -> Term {
        let offset = match self.by {
            None => i.zext(64) * u128::from(self.fields * sew / 8),
            Some(Word) => i.zext(64) * lanes.word(1),
            Some(_) => lanes.lane(1, 64, i),
        };
        lanes.word(0) + offset + u128::from(field * sew / 8)
    }

    fn action(self, state: Configuration) -> Action {
        let (bits, each) = (self.sized.unwrap_or(state.sew), state.group_bits());
        let enabled =
            move |lanes: &mut dyn Lanes, i| if self.masked { lanes.lane(self.mask(), 1, i) } else { Term::TRUE };
        let active = Active { length: state.vl, enabled: Rc::new(enabled) };
        if self.stores {
            let write = move |lanes: &mut dyn Lanes, i, field| match self.fields {
                1 => (self.address(lanes, bits, i, 0), lanes.lane(self.data(), bits, i)),
                _ => (self.address(lanes, bits, i, field), lanes.field_lane(self.data(), each, field, bits, i)),
            };
            return Action::Store(
                active,
                Rc::new(move |lanes, i| (0..self.fields).map(|field| write(lanes, i, field)).collect()),
            );
        }
        let stretch = |field| {
            let lane = move |lanes: &mut dyn Lanes, i| {
                let address = self.address(lanes, bits, i, field);
                lanes.load(address, bits / 8)
            };
            Stretch { bits, active: active.clone(), lane: Rc::new(lane) }
        };
        match self.fields {
            1 => Action::Vector(stretch(0)),
            _ => Action::Fields(each, (0..self.fields).map(stretch).map(Field::Made).collect()),
        }
    }
}
