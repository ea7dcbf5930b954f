//! Builds the values of the formulas that the semantics and the model define: wide integers, extremes with
//! constants and compound operations.

use lanelaw_model::bound::Bound;
use lanelaw_model::wide::{self, Halves, WORD};
use lanelaw_spec::semantics::{Algebra, Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;

use super::shortcuts::shortcut;
use crate::select::{Dag, Id, Ty, Values};

/// A value, or if its elements are wide, their low words and their other bits.
#[derive(Clone, Copy)]
pub struct Planes {
    pub low: Id,
    pub high: Option<Id>,
}

impl From<Id> for Planes {
    fn from(low: Id) -> Planes {
        Planes { low, high: None }
    }
}

impl Planes {
    pub fn map(self, mut map: impl FnMut(Id) -> Id) -> Planes {
        Planes { low: map(self.low), high: self.high.map(map) }
    }

    pub fn zip(self, other: Planes, mut map: impl FnMut(Id, Id) -> Id) -> Planes {
        Planes { low: map(self.low, other.low), high: self.high.zip(other.high).map(|(a, b)| map(a, b)) }
    }
}

pub struct Builder<'d> {
    pub dag: &'d mut Dag,
    pub lanes: Count,
}

impl Algebra for Builder<'_> {
    type Value = Planes;

    fn bits(&self, value: Planes) -> u32 {
        value.high.map_or_else(|| self.dag.ty(value.low).bits, |high| WORD + self.dag.ty(high).bits)
    }

    fn number(&mut self, bits: u32, number: u128) -> Planes {
        self.numbers(bits, &[number])
    }

    fn apply(&mut self, op: TypedOp, operands: &[Planes]) -> Planes {
        if wide::is_wide(op) {
            return wide::narrowed(self, op, operands);
        }
        let values = Vec::from_iter(operands.iter().map(|operand| operand.low));
        if let Some(value) = shortcut(self.dag, op, &values) {
            return value.into();
        }
        let divided = op.op.can_trap().then(|| self.by_reciprocal(op.op, operands[0], operands[1])).flatten();
        divided.unwrap_or_else(|| self.dag.apply(op, &values).into())
    }
}

impl Halves for Builder<'_> {
    fn split(&mut self, value: Planes) -> [Planes; 2] {
        [value.low, value.high.expect("the value is wide")].map(Planes::from)
    }

    fn join(&mut self, [low, high]: [Planes; 2]) -> Planes {
        Planes { low: low.low, high: Some(high.low) }
    }
}

impl Builder<'_> {
    /// A constant from one number, or from one for each lane.
    pub fn numbers(&mut self, bits: u32, numbers: &[u128]) -> Planes {
        let mut plane = |bits, from: u32| {
            let words = Vec::from_iter(numbers.iter().map(|number| (number >> from) as u64));
            self.dag.constant(Ty { lanes: self.lanes, bits }, &words)
        };
        Planes { low: plane(bits.min(WORD), 0), high: (bits > WORD).then(|| plane(bits - WORD, WORD)) }
    }

    /// The one number of a constant, or that of each lane.
    pub fn numbers_of(&self, value: Id) -> Option<Vec<u64>> {
        let known = self.dag.known(value)?;
        Some((0..known.splat().map_or(self.lanes.min, |_| 1)).map(|lane| known.get(lane)).collect())
    }

    /// `minimum` or `maximum` as a comparison, if an operand is a constant that allows it.
    pub fn bounded(&mut self, op: TypedOp, keeps_nan: bool, [a, b]: [Id; 2]) -> Option<Id> {
        let [a, constant] = if self.dag.known(a).is_some() { [b, a] } else { [a, b] };
        let (numbers, format) = (self.numbers_of(constant)?, op.from.format()?);
        let admits = |bound: &Bound| {
            numbers.iter().all(|&number| bound.admits(Term::constant(format.bits(), number.into())) == Term::TRUE)
        };
        let bounds =
            [true, false].map(|is_strict| Bound { format, is_greatest: op.op == Op::Maximum, keeps_nan, is_strict });
        let bound = bounds.into_iter().find(admits)?;
        Some(bound.apply(self, a.into(), constant.into()).low)
    }
}
