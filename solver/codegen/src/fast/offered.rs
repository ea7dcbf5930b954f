//! The menus of the nodes that no pattern spells.
//!
//! Such a way is priced by building its code, which is dear, and most ways of a shuffle or a store are never near to
//! being chosen. So these are listed at a bound, and priced only when that makes them look good enough.

use std::sync::{Arc, OnceLock};

use lanelaw_model::instruction::{Cost, SIMPLE};
use lanelaw_model::layout::Layout;
use lanelaw_model::target::Target;
use smallvec::SmallVec;

use super::costs::{Amount, NEVER, horizon, least};
use super::menu::{Menu, Menus, Operands, Order, Origins, Spread, Way};
use super::space::Space;
use super::tables::MOST_OPERANDS;
use crate::select::{self, Held, Job, Kind, Method, Offer, Pick, Planner, Purpose, Ty, Widths};
use crate::ssa::{Base, Memory, Object, Symbol};

pub struct Offered {
    order: Order,
    offers: Vec<Offer>,
    /// Of each, once that is known: for the order's purpose, and with every shuffle synthesized.
    costs: Box<[[OnceLock<Amount>; 2]]>,
    /// For each way by its number, the layouts of the operands that it has no room for. Mostly there is no such way.
    further: Vec<(u32, Box<[u8]>)>,
}

impl Order {
    /// Without what makes no difference to the ways and their costs. Only a shuffle's cost may be a guess.
    #[inline]
    pub fn new(kind: &Kind, ty: Ty, operands: Operands, widths: Widths, purpose: Purpose) -> Order {
        let anywhere = |memory: &Memory| Memory { object: Object::Unknown, ..*memory };
        let kind = match kind {
            Kind::Shuffle(_) => return Order { kind: kind.clone(), ty, operands, widths, purpose },
            Kind::Symbol(_) => Kind::Symbol(Symbol { name: String::new(), local: false }),
            Kind::Frame(..) => Kind::Frame(Base::Incoming, 0, 0),
            Kind::Given(_, layout) => Kind::Given(0, *layout),
            Kind::Pass(_, layout) => Kind::Pass(0, *layout),
            Kind::Phi(_) => Kind::Phi(0),
            Kind::Load { memory, .. } => Kind::Load { memory: anywhere(memory), state: 0 },
            Kind::Store { memory, .. } => Kind::Store { memory: anywhere(memory), state: 0 },
            Kind::Across(goal, access) => Kind::Across(*goal, access.as_ref().map(|it| (anywhere(&it.0), 0))),
            other => other.clone(),
        };
        Order { kind, ty, operands, widths: Widths::default(), purpose: Purpose::Price }
    }
}

impl Offered {
    pub fn method(&self, way: &Way) -> &Method {
        &self.offers[way.number as usize].1
    }

    #[cold]
    pub fn further(&self, way: &Way) -> &[u8] {
        &self.further[self.further.partition_point(|it| it.0 < way.number)].1
    }

    #[inline]
    pub fn surplus(&self, menus: &Menus, way: &Way, is_exact: bool) -> Amount {
        let (number, is_other) = (way.number as usize, is_exact && self.order.purpose == Purpose::Estimate);
        let purpose = if is_other { Purpose::Price } else { self.order.purpose };
        let price = || price(menus, &self.order, &self.offers[number], purpose);
        self.costs[number][usize::from(is_other)].get_or_init(price) - way.cost
    }
}

pub fn menu(menus: &Menus, order @ Order { kind, ty, operands, widths, .. }: &Order) -> Menu {
    let types: SmallVec<[Ty; 4]> = operands.iter().map(|operand| operand.0).collect();
    let spaces: SmallVec<[&Space; 4]> = [ty].into_iter().chain(&types).map(|&ty| &**menus.space(ty)).collect();
    let offers = select::offers(&menus.catalog, (kind, *ty), &types, *widths, |ty| &menus.space(ty).forms);
    let (costs, mut further) = (Box::from_iter(offers.iter().map(|_| Default::default())), Vec::new());
    let way = |((offer, known), number): ((&Offer, &[OnceLock<Amount>; 2]), u32)| {
        let (mut layouts, (result, _, taken)) = ([0; 1 + MOST_OPERANDS], offer);
        layouts[0] = result.map_or(Some(0), |result| spaces[0].forms.index(result))? as u8;
        let mut taken = taken.iter().zip(&spaces[1..]).map(|(&layout, space)| Some(space.forms.index(layout)? as u8));
        for (place, at) in layouts[1..].iter_mut().zip(&mut taken) {
            *place = at?;
        }
        if taken.len() > 0 {
            further.push((number, taken.collect::<Option<_>>()?));
        }
        let cost = bound(menus.catalog.target, order, offer)
            .map_or_else(|| *known[0].get_or_init(|| price(menus, order, offer, order.purpose)), |it| it as Amount);
        (cost < NEVER).then_some(Way { cost, layouts, number })
    };
    let ways = Vec::from_iter(offers.iter().zip(&costs).zip(0..).filter_map(way));
    let is_bounded = costs.iter().any(|cost| cost[0].get().is_none());
    let menu = Menu::new(ways, Origins::Offered(Arc::new(Offered { order: order.clone(), offers, costs, further })));
    let menu = Menu { is_bounded, ..menu };
    Menu {
        spread: matches!(kind, Kind::Load { .. } | Kind::Given(..)).then(|| spread(menus, &menu, spaces[0])),
        ..menu
    }
}

/// See [`Menu::spread`].
fn spread(menus: &Menus, menu: &Menu, space: &Space) -> Spread {
    let (mut both, mut cheapest) = (vec![NEVER; 2 * space.padded], NEVER);
    let (had, made) = both.split_at_mut(space.padded);
    for way in &*menu.ways {
        // A way beyond the horizon stands at its bound until it is about to be chosen.
        let cost = way.cost + if way.cost > horizon(cheapest) { 0.0 } else { menus.surplus(menu, way, false) };
        (made[way.result()], cheapest) = (least(made[way.result()], cost), least(cheapest, cost));
    }
    space.spread(had, made, 1.0);
    Spread { cheapest, both: both.into() }
}

fn price(menus: &Menus, order: &Order, (result, method, layouts): &Offer, purpose: Purpose) -> Amount {
    let held =
        |(&(ty, is_constant), &layout): (&(Ty, bool), &Layout)| Held::typical(ty, layout, is_constant.then_some(0));
    let operands: SmallVec<[Held; 4]> = order.operands.iter().zip(layouts).map(held).collect();
    let job = Job { method, constants: &[], ty: order.ty, result: *result, operands: &operands };
    let handed: Cost = operands.iter().map(|held| Planner::handing_on(method, held)).sum();
    Planner::new(&menus.catalog, purpose).cost(job).map_or(NEVER, |cost| (cost + handed) as Amount)
}

/// What a way that is slow to price costs at least, as far as a glance shows.
fn bound(target: &Target, order: &Order, (result, method, layouts): &Offer) -> Option<Cost> {
    let steps = match method {
        Method::Load(_) => (*result)?.parts(order.ty.lanes),
        Method::Store(_) => layouts[0].parts(order.ty.lanes),
        Method::Shuffle(picks) => shuffling(picks, layouts.first().copied()?, (*result)?),
        _ => return None,
    };
    let sharing = target.frame.packets.as_ref().map_or(1, |packets| packets.words);
    Some(SIMPLE * steps as Cost / sharing as Cost)
}

/// A register of the result takes a step for each further register that it reads, or one if it only has lanes to move.
/// One that repeats another takes none.
fn shuffling(picks: &[Pick], from: Layout, to: Layout) -> usize {
    let steps = |picks: &[Pick]| {
        let (mut read, mut moves) = (SmallVec::<[(u32, u32); 8]>::new(), false);
        for (pick, place) in picks.iter().zip(0..) {
            let Pick::Lane { operand, lane } = *pick else { continue };
            let register = (operand, lane >> from.lanes.min.ilog2());
            moves |= (lane & (from.lanes.min - 1)) * from.lane_bits != place * to.lane_bits;
            if read.last() != Some(&register) && !read.contains(&register) {
                read.push(register);
            }
        }
        read.len().saturating_sub(1).max(moves.into())
    };
    let each = to.lanes.min as usize;
    let new = picks.chunks(each).enumerate().filter(|&(index, _)| select::repeated(picks, each, index).is_none());
    new.map(|(_, picks)| steps(picks)).sum()
}
