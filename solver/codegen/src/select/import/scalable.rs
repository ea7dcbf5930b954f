//! Work across the lanes of scalable vectors of any size and element, from rules that each take one register.
//!
//! Odd elements are promoted, and long vectors are cut into pieces. What cannot be done piece by piece goes through the
//! frame. Every number here is a 64-bit scalar.

use crate::select::Id;
use lanelaw_model::rule::Across;
use lanelaw_spec::semantics::{Addressing, IntPredicate, Move, Op, TypedOp};
use lanelaw_spec::types::{Count, Element};

use super::access::Request;
use super::packing::container;
use super::{Importer, Members, Outcome};
use crate::select::{Kind, Ty, Values};

pub const NUMBER: Ty = Ty::scalar(64);

/// The greatest multiple of `vscale` that one rule gives.
const LONGEST_COUNT: u32 = 64;

/// A run of a vector's lanes that fits one register.
#[derive(Clone, Copy)]
pub struct Cut {
    /// The lanes of every run but the last, for each `vscale`.
    pub each: u32,
    pub index: u32,
    pub lanes: Count,
}

impl Cut {
    pub fn first(self) -> u64 {
        u64::from(self.each * self.index)
    }
}

impl Importer<'_> {
    pub fn number(&mut self, number: u64) -> Id {
        self.constant(NUMBER, &[number])
    }

    /// So many times `vscale`.
    pub fn scaled(&mut self, times: u64) -> Id {
        if times == 0 {
            return self.number(0);
        }
        let factor = 1 << times.trailing_zeros().min(LONGEST_COUNT.ilog2());
        let count = self.node(Kind::Across(Across::Count(factor), None), NUMBER, &[]);
        self.times(count, times / u64::from(factor))
    }

    pub fn count(&mut self, lanes: Count) -> Id {
        if lanes.scalable { self.scaled(lanes.min.into()) } else { self.number(lanes.min.into()) }
    }

    /// The most lanes of so many bits that a rule for a goal takes. One past a gap does not count, as a rest may be in it.
    pub fn longest_cut(&self, goal: Across, bits: u32) -> Option<Count> {
        let taken = || self.catalog.across(goal, bits).iter().map(|it| it.statement.lanes).filter(|it| it.scalable);
        std::iter::successors(taken().min(), |last| taken().find(|lanes| lanes.min == 2 * last.min)).last()
    }

    /// The runs that the rules for a goal take a type in.
    pub fn cuts(&self, goal: Across, ty: Ty) -> Outcome<Vec<Cut>> {
        let Some(longest) = self.longest_cut(goal, ty.bits) else {
            return self.unsupported(&format!("this operation across {} lanes on {}", ty.lanes, self.target.name));
        };
        let (all, each) = (ty.lanes.min, longest.min.min(ty.lanes.min.next_power_of_two()));
        Ok((0..all.div_ceil(each))
            .map(|index| Cut { each, index, lanes: Count::scalable(each.min(all - index * each)) })
            .collect())
    }

    pub fn piece(&mut self, value: Id, Cut { each, index, lanes }: Cut) -> Id {
        let ty = self.ty(value);
        let node = &self.dag[value];
        let joined = (node.kind == Kind::Join(each)).then(|| node.children[index as usize]);
        match (self.known(value), joined) {
            _ if ty.lanes == lanes => value,
            (Some(known), _) => self.constant(Ty { lanes, ..ty }, &[known.get(0)]),
            (_, Some(piece)) => piece,
            _ => self.node(Kind::Piece { each, index }, Ty { lanes, ..ty }, &[value]),
        }
    }

    pub fn join(&mut self, ty: Ty, cuts: &[Cut], pieces: Vec<Id>) -> Id {
        if let [only] = pieces[..] { only } else { self.node(Kind::Join(cuts[0].each), ty, &pieces) }
    }

    /// How many of the first `length` lanes fall in one of several runs.
    pub fn share(&mut self, length: Id, cuts: &[Cut], cut: Cut) -> Id {
        let (first, most) = (self.scaled(cut.first()), self.count(cut.lanes));
        let rest = if cut.index == 0 { length } else { self.integer(Op::USubSat, &[length, first]) };
        if cut.index as usize + 1 == cuts.len() { rest } else { self.integer(Op::UMin, &[rest, most]) }
    }

    /// The value in the narrowest lanes that registers have.
    pub fn in_container(&mut self, value: Id, extend: Op) -> Id {
        let bits = container(self.ty(value).bits.into());
        self.resize(value, bits, extend)
    }

    /// Each lane is its own number.
    pub fn step(&mut self, ty: Ty) -> Outcome<Id> {
        if !ty.lanes.scalable {
            return Ok(self.constant(ty, &Vec::from_iter(0..ty.lanes.min.into())));
        }
        let wide = ty.with_bits(container(ty.bits.into()));
        let cuts = self.cuts(Across::Step, wide)?;
        let piece = |&cut: &Cut| {
            let ty = Ty { lanes: cut.lanes, ..wide };
            let (own, first) = (self.node(Kind::Across(Across::Step, None), ty, &[]), self.scaled(cut.first()));
            let first = self.resize(first, ty.bits, Op::ZExt);
            let first = self.splat(first, ty);
            if cut.index == 0 { own } else { self.integer(Op::Add, &[own, first]) }
        };
        let pieces = cuts.iter().map(piece).collect();
        let whole = self.join(wide, &cuts, pieces);
        Ok(self.resize(whole, ty.bits, Op::ZExt))
    }

    /// The mask of the first `length` lanes, which are no more than all. Some targets compare only signed lanes.
    pub fn below(&mut self, lanes: Count, length: Id) -> Outcome<Id> {
        self.lanes_before(lanes, IntPredicate::Slt, length)
    }

    fn lanes_before(&mut self, lanes: Count, order: IntPredicate, length: Id) -> Outcome<Id> {
        if lanes.scalable {
            let ends = [1, 0].map(|bit| self.constant(Ty { lanes, bits: 8 }, &[bit]));
            let bytes = self.moved(Move::Merge, lanes, &ends, &[length])?;
            return Ok(self.with_number(Op::ICmp(IntPredicate::Ne), bytes, 0));
        }
        let (ty, length) = (Ty { lanes, bits: 32 }, self.resize(length, 32, Op::ZExt));
        let sides = [self.step(ty)?, self.splat(length, ty)];
        Ok(self.integer(Op::ICmp(order), &sides))
    }

    /// The scalable lanes that are sure to hold so many.
    pub fn holding(&self, lanes: Count) -> Count {
        if lanes.scalable {
            lanes
        } else {
            Count::scalable(lanes.min.div_ceil(self.target.vscales[0]).next_power_of_two())
        }
    }

    /// As many of a value's lanes as the result has, and then poison.
    pub fn resized(&mut self, value: Id, lanes: Count) -> Outcome<Id> {
        let ty = self.ty(value);
        match self.splat_of(value) {
            _ if ty.lanes == lanes => Ok(value),
            Some(bits) => Ok(self.constant(Ty { lanes, ..ty }, &[bits])),
            _ if ty.is_scalar() => Ok(self.splat(value, Ty { lanes, ..ty })),
            _ if lanes == Count::ONE => Ok(self.lane(value, 0)),
            _ => self.moved(Move::Resize, lanes, &[value], &[]),
        }
    }

    /// A move whose result has these lanes.
    pub fn moved(&mut self, way: Move, lanes: Count, vectors: &[Id], numbers: &[Id]) -> Outcome<Id> {
        let (from, goal) = (self.ty(vectors[0]), Across::Move(way));
        if way == Move::Merge && !lanes.scalable {
            let mask = self.lanes_before(lanes, IntPredicate::Ult, numbers[0])?;
            return Ok(self.integer(Op::Select, &[mask, vectors[0], vectors[1]]));
        }
        let (ty, room) = (Ty { lanes, ..from }, self.holding(from.lanes));
        let longer = room.max(self.holding(lanes));
        let has_rule = || self.longest_cut(goal, from.bits).is_some_and(|most| longer <= most);
        if from.bits != container(from.bits.into()) && !has_rule() {
            let wide = Vec::from_iter(vectors.iter().map(|&vector| self.in_container(vector, Op::ZExt)));
            let moved = self.moved(way, lanes, &wide, numbers)?;
            return Ok(self.resize(moved, from.bits, Op::ZExt));
        }
        if way != Move::Resize && !from.lanes.scalable {
            // A target without such rules refuses here, with the source's lanes in its message.
            self.cuts(goal, from)?;
            let scalable = vectors.iter().map(|&vector| self.resized(vector, room)).collect::<Outcome<Members>>()?;
            let moved = self.moved(way, room, &scalable, numbers)?;
            return self.resized(moved, lanes);
        }
        let cuts = self.cuts(goal, Ty { lanes: longer, ..from })?;
        if cuts.len() == 1 {
            return Ok(self.node(Kind::Across(goal, None), ty, &[vectors, numbers].concat()));
        }
        if way != Move::Merge {
            return self.moved_through_frame(way, ty, vectors, numbers);
        }
        let piece = |&cut: &Cut| {
            let operands =
                vec![self.piece(vectors[0], cut), self.piece(vectors[1], cut), self.share(numbers[0], &cuts, cut)];
            self.node(Kind::Across(goal, None), Ty { lanes: cut.lanes, ..ty }, &operands)
        };
        let pieces = cuts.iter().map(piece).collect();
        Ok(self.join(ty, &cuts, pieces))
    }

    /// A number that is out of range gives poison, so it is clamped to stay within the slot.
    fn moved_through_frame(&mut self, way: Move, ty: Ty, vectors: &[Id], numbers: &[Id]) -> Outcome<Id> {
        let (from, bytes) = (self.ty(vectors[0]), u64::from(ty.bits / 8));
        let slot = self.scratch(2 * u64::from(from.lanes.min.max(ty.lanes.min)) * bytes)?;
        let all = self.count(from.lanes);
        let mut lane_at = |number: &Id| {
            let number = self.integer(Op::UMin, &[*number, all]);
            let offset = self.times(number, bytes);
            (number, Request { address: self.integer(Op::Add, &[slot.address, offset]), ..slot })
        };
        let places = Vec::from_iter(numbers.iter().map(&mut lane_at));
        self.write_whole(slot, vectors[0])?;
        match (way, &places[..]) {
            (Move::Reverse, &[(length, end)]) => {
                let (by, last) = (self.number(bytes.wrapping_neg()), self.with_number(Op::Sub, end.address, bytes));
                let request = Request {
                    addressing: Addressing::Strided,
                    address: last,
                    by: Some(by),
                    length: Some(length),
                    ..slot
                };
                Ok(self.access(request, ty, 1, &[])?[0])
            }
            (Move::Splice, &[(_, start), (_, end)]) => {
                self.write_whole(end, vectors[1])?;
                self.read_whole(start, ty)
            }
            _ => self.read_whole(places.first().map_or(slot, |place| place.1), ty),
        }
    }

    /// Combines `start` with the lanes of a scalable vector, in order.
    pub fn fold(&mut self, op: Op, element: Element, start: Id, vector: Id) -> Outcome<Id> {
        let extend = if matches!(op, Op::SMin | Op::SMax) { Op::SExt } else { Op::ZExt };
        let [mut sum, vector] = [start, vector].map(|value| self.in_container(value, extend));
        let ty = self.ty(vector);
        let goal =
            Across::Fold(TypedOp::on(op, if element.format().is_some() { element } else { Element::Int(ty.bits) }));
        for cut in self.cuts(goal, ty)? {
            let operands = vec![sum, self.piece(vector, cut), self.count(cut.lanes)];
            sum = self.node(Kind::Across(goal, None), Ty::scalar(ty.bits), &operands);
        }
        Ok(self.resize(sum, element.bits(), Op::ZExt))
    }
}
