//! The points at which each register unit is clobbered, or must hold some value.

use crate::code::Point;
use crate::ssa::Value;
use crate::units::{UNITS, Unit, Units, members};

pub(super) struct Claim {
    pub units: Units,
    pub at: Point,
    pub by: Option<Value>,
}

pub(super) struct Claims {
    all: Vec<Claim>,
    /// Their numbers, by unit and then in order. A call claims dozens of units.
    by_unit: Vec<u32>,
    /// Where those of each unit start and end there.
    spans: [(u32, u32); UNITS],
    /// The units that have any.
    pub ever: Units,
}

impl Claims {
    pub fn new() -> Claims {
        Claims { all: Vec::new(), by_unit: Vec::new(), spans: [(0, 0); UNITS], ever: 0 }
    }

    pub fn add(&mut self, claim: Claim) {
        self.ever |= claim.units;
        members(claim.units).for_each(|unit| self.spans[unit].1 += 1);
        self.all.push(claim);
    }

    /// Ends the adding.
    pub fn index(&mut self) {
        let mut start = 0;
        for unit in members(self.ever) {
            start += std::mem::replace(&mut self.spans[unit], (start, start)).1;
        }
        self.by_unit = vec![0; start as usize];
        self.all.sort_by_key(|claim| claim.at);
        for (claim, number) in self.all.iter().zip(0..) {
            for unit in members(claim.units) {
                self.by_unit[self.spans[unit].1 as usize] = number;
                self.spans[unit].1 += 1;
            }
        }
    }

    /// Those on a unit from a point on.
    #[inline]
    pub fn on(&self, unit: Unit, from: Point) -> impl Iterator<Item = &Claim> {
        let ((start, end), claim) = (self.spans[unit.index()], |&number: &u32| &self.all[number as usize]);
        let numbers = &self.by_unit[start as usize..end as usize];
        numbers[numbers.partition_point(|number| claim(number).at < from)..].iter().map(claim)
    }
}
