//! The ways to make the values that no pattern spells: phis, loads, stores, shuffles, bitcasts and the ABI's ends.

use lanelaw_model::layout::{Fill, Layout, Order};
use lanelaw_model::rule::{Across, Goal, Held, MachineRule};
use lanelaw_model::target::Target;
use lanelaw_spec::semantics::Addressing;
use lanelaw_spec::types::Count;

use super::{Catalog, Forms, Kind, Machine, Method, Name, Pick, Ty};
use crate::ssa::Memory;

/// One way: the result's layout, the method, and each operand's layout.
pub type Offer = (Option<Layout>, Method, Vec<Layout>);

/// The lane widths that a function's vectors have, or would be promoted to first. Shuffling in any other could only be
/// converted away again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Widths(u32);

impl Widths {
    pub fn of(types: impl IntoIterator<Item = Ty>) -> Widths {
        types.into_iter().filter(|ty| !ty.is_scalar()).fold(Widths(0), Widths::with)
    }

    fn with(self, ty: Ty) -> Widths {
        Widths(self.0 | ty.bits.next_power_of_two().max(8))
    }
}

/// The ways to make a node of type `ty` from operands of these types.
pub fn offers<'f>(
    catalog: &Catalog,
    (kind, ty): (&Kind, Ty),
    operands: &[Ty],
    widths: Widths,
    forms: impl Fn(Ty) -> &'f Forms,
) -> Vec<Offer> {
    let mut offers = in_any_width(catalog, (kind, ty), operands, widths.with(ty), forms);
    offers.retain(|(result, method, layouts)| {
        matches!(method, Method::Given | Method::Pass | Method::Same(_))
            || !layouts.iter().chain(result).any(|layout| catalog.too_wide.contains(&layout.class))
    });
    offers
}

fn in_any_width<'f>(
    catalog: &Catalog,
    (kind, ty): (&Kind, Ty),
    operands: &[Ty],
    widths: Widths,
    forms: impl Fn(Ty) -> &'f Forms,
) -> Vec<Offer> {
    let target = catalog.target;
    let registers = |ty: Ty| forms(ty).admitted().filter(|&layout| !target.is_address(layout));
    let pointer = Ty::scalar(target.pointer_bits);
    let address = forms(pointer).admitted().find(|&layout| target.is_address(layout));
    let address = || address.into_iter();
    let accessed = |memory: &Memory| {
        let is_whole = memory.volatile && registers(ty).any(|layout| is_moved_whole(catalog, ty, layout));
        registers(ty).filter(move |layout| !is_whole || layout.lanes == ty.lanes)
    };
    let same = |reason: &str| Method::Same(Name::from(reason.to_owned()));
    match kind {
        Kind::Materialize => registers(ty).map(|to| (Some(to), same("constant"), vec![to])).collect(),
        Kind::Symbol(symbol) => {
            registers(pointer).take(1).map(|to| (Some(to), Method::Symbol(symbol.clone()), Vec::new())).collect()
        }
        Kind::Frame(base, offset, _) => {
            address().map(|to| (Some(to), Method::Frame(*base, *offset), Vec::new())).collect()
        }
        Kind::Given(_, layout) => vec![(Some(*layout), Method::Given, Vec::new())],
        Kind::Pass(_, layout) => vec![(None, Method::Pass, vec![*layout])],
        Kind::Phi(phi) => registers(ty).map(|to| (Some(to), Method::Phi(*phi), vec![to; operands.len()])).collect(),
        Kind::Load { memory, .. } => {
            let pairs = accessed(memory).flat_map(|to| address().map(move |at| (to, at)));
            pairs.map(|(to, at)| (Some(to), Method::Load(*memory), vec![at])).collect()
        }
        Kind::Store { memory, .. } => {
            let pairs = accessed(memory).flat_map(|from| address().map(move |at| (from, at)));
            pairs.map(|(from, at)| (None, Method::Store(*memory), vec![from, at])).collect()
        }
        Kind::Across(goal, access) => {
            let offer = |rule: &Machine| {
                let MachineRule { operands: taken, result, .. } = &rule.statement;
                let method = Method::Across(rule.clone(), access.map(|(memory, _)| memory));
                (result.as_ref().map(|held| held.layout), method, taken.iter().map(|held| held.layout).collect())
            };
            if let (Across::Access(access), false) = (goal, ty.lanes.scalable) {
                let is_possible = |MachineRule { operands: taken, result, .. }: &MachineRule| {
                    result.as_ref().is_none_or(|held| forms(ty).admits(held.layout))
                        && taken.iter().zip(operands).all(|(held, &ty)| forms(ty).reaches(held.layout))
                };
                if let (Addressing::Indexed, [.., offsets, _]) = (access.addressing, operands) {
                    let rules = catalog.scattered(access.stores, ty.bits, offsets.bits);
                    let fits = |rule: &&Machine| rule.statement.lanes == ty.lanes && is_possible(&rule.statement);
                    return rules.filter(fits).map(offer).collect();
                }
                let ways = catalog.masked(access.stores, ty);
                let ways = ways.filter(|&(rule, whole)| whole == ty && is_possible(&rule.statement));
                return ways.map(|(rule, _)| offer(rule)).collect();
            }
            let is_tight = |(held, ty): (&Held, &Ty)| {
                // No fixed vector's layout has fewer lanes than the least `vscale`.
                let least = if ty.lanes.scalable || ty.is_scalar() { 1 } else { target.vscales[0] };
                let most = least.max(2 * ty.lanes.min - 1);
                held.lanes.scalable == ty.lanes.scalable && (ty.lanes.min..=most).contains(&held.lanes.min)
            };
            let fits = |MachineRule { operands: taken, result, .. }: &MachineRule| {
                taken.iter().zip(operands).chain(result.iter().zip([&ty])).all(is_tight)
            };
            catalog.across(*goal, ty.bits).iter().filter(|rule| fits(&rule.statement)).map(offer).collect()
        }
        Kind::Piece { each, .. } | Kind::Join(each) => {
            let method = if let Kind::Piece { index, .. } = *kind { Method::Piece(index) } else { Method::Join };
            let layouts = target.layouts(ty.bits).into_iter().filter(|layout| layout.lanes == Count::scalable(*each));
            layouts.map(|layout| (Some(layout), method.clone(), vec![layout; operands.len()])).collect()
        }
        Kind::Bitcast => {
            let pairs = same_bits(target, operands[0], ty);
            let pairs = pairs.filter(|&(_, to)| forms(ty).reaches(to));
            pairs.map(|(from, to)| (Some(to), same("bitcast"), vec![from])).collect()
        }
        Kind::Shuffle(picks) => {
            let is_useful = |layout: &Layout| layout.lanes == Count::ONE || widths.0 & layout.lane_bits != 0;
            let longest = operands.iter().copied().max().unwrap_or(ty);
            let sources: Vec<Layout> = registers(longest).filter(is_useful).collect();
            let mut offers = lane_moves(catalog, forms(ty), picks, operands);
            for to in registers(ty).filter(is_useful) {
                for &from in sources.iter().filter(|&&from| gathers(target, ty.bits, from, to)) {
                    offers.push((Some(to), Method::Shuffle(picks.clone()), vec![from; operands.len()]));
                }
            }
            offers
        }
        Kind::Lookup => {
            let rule = |layout| Some(Method::Across(catalog.moves(ty.bits).gathers.get(&layout)?.clone(), None));
            let layouts = catalog.lookups(ty.bits).filter(|layout| layout.lanes == ty.lanes);
            layouts.filter_map(|layout| Some((Some(layout), rule(layout)?, vec![layout; 2]))).collect()
        }
        Kind::Pack(way) => {
            let offer = |layout| {
                let rule = catalog.moves(ty.bits).packers.get(&(*way, layout))?;
                let operands = rule.statement.operands.iter().map(|held| held.layout).collect();
                Some((Some(layout), Method::Across(rule.clone(), None), operands))
            };
            catalog.packers(*way, ty.bits).filter(|layout| layout.lanes == ty.lanes).filter_map(offer).collect()
        }
        Kind::Reduce(op) => {
            let rules = catalog.moves(ty.bits).reductions.get(&operands[0].lanes.min).into_iter().flatten();
            let offer = |rule: &Machine| {
                let MachineRule { goal, lanes, operands: taken, result, .. } = &rule.statement;
                ((goal, *lanes) == (&Goal::Reduce(*op), operands[0].lanes)).then(|| {
                    (result.as_ref().map(|held| held.layout), Method::Once(rule.clone()), vec![taken[0].layout])
                })
            };
            rules.filter_map(offer).collect()
        }
        Kind::Constant(_) | Kind::Apply(_) | Kind::Branch => Vec::new(),
    }
}

/// Whether a type fills one register of a layout that the target loads. A volatile access is then not split.
fn is_moved_whole(catalog: &Catalog, ty: Ty, layout: Layout) -> bool {
    ty.bits >= 8
        && layout.span() == ty.lanes
        && layout.packed_bits(ty.lanes, ty.bits).is_some()
        && !catalog.too_wide.contains(&layout.class)
        && catalog.moves(ty.bits).loads.get(&layout).is_some_and(|rules| !rules.is_empty())
}

/// The pairs of layouts between which a `bitcast` is free.
pub fn same_bits(target: &Target, from: Ty, to: Ty) -> impl Iterator<Item = (Layout, Layout)> {
    // A predicate may give a mask two or four bits a lane, but no rule puts a vector of such integers there.
    let packed =
        |ty: Ty| target.packed_layouts(ty.lanes, ty.bits).filter(move |_| ty.is_scalar() || !(2..8).contains(&ty.bits));
    let results = Vec::from_iter(packed(to));
    packed(from).flat_map(move |(a, each)| {
        let alike = results.iter().filter(|(b, bits)| (b.class, *bits) == (a.class, each));
        Vec::from_iter(alike.map(|&(b, _)| (a, b)))
    })
}

/// Whether some layout holds a mask's lanes as the bits of an integer. Without one, they are taken one by one.
pub fn has_mask_words(target: &Target) -> bool {
    same_bits(target, Ty::vector(u64::BITS, 1), Ty::scalar(u64::BITS)).next().is_some()
}

/// Whether moving whole bytes takes elements of `bits` bits from one layout to the other.
fn gathers(target: &Target, bits: u32, from: Layout, to: Layout) -> bool {
    let alike = (from.lane_bits, from.fill) == (to.lane_bits, to.fill);
    if from.lanes == Count::ONE || to.lanes == Count::ONE {
        return from == to;
    }
    let extends = from.lane_bits == bits && matches!(to.fill, Fill::Zero | Fill::Any);
    let extends = extends && !target[to.class].bits.scalable;
    let is_plain = |layout: Layout| !layout.lanes.scalable && layout.order == Order::InOrder;
    is_plain(to) && is_plain(from) && from.lane_bits.is_multiple_of(8) && (alike || extends)
}

/// A shuffle that is one `extractelement`, one `insertelement` or a splat, by the rules for those.
fn lane_moves(catalog: &Catalog, forms: &Forms, picks: &[Pick], operands: &[Ty]) -> Vec<Offer> {
    let (ty, moves) = (forms.ty, catalog.moves(forms.ty.bits));
    let mut offers = Vec::new();
    if let [Pick::Lane { lane, .. }] = *picks
        && ty.is_scalar()
    {
        for pair @ &(vector, scalar) in moves.extracts.keys() {
            let fits = vector.lanes.scalable == operands[0].lanes.scalable
                && (!vector.lanes.scalable || lane < vector.lanes.min);
            if let Some(rule) = fits.then(|| moves.extracts.get(pair)?.get(vector, lane, false)).flatten() {
                offers.push((Some(scalar), Method::Extract { rule: rule.clone(), lane }, vec![vector]));
            }
        }
    }
    let is_scalars = |pick: &Pick| matches!(pick, Pick::Lane { .. } | Pick::Poison);
    if matches!(operands, [only] if only.is_scalar()) && picks.iter().all(is_scalars) {
        for rule in &moves.splats {
            let vector = rule.statement.result.as_ref().map(|held| held.layout);
            if vector.is_some_and(|vector| forms.admits(vector)) {
                offers.push((vector, Method::Once(rule.clone()), vec![rule.statement.operands[0].layout]));
            }
        }
    }
    let moved = |&(index, pick): &(u32, &Pick)| match *pick {
        Pick::Lane { operand, lane } => lane != index || operands[operand as usize] != ty,
        other => other != Pick::Poison,
    };
    let changed: Vec<(u32, &Pick)> = (0..).zip(picks).filter(moved).collect();
    if let [(lane, &Pick::Lane { operand, .. })] = changed[..]
        && operands[operand as usize].is_scalar()
        && operands.len() <= 2
        && !ty.lanes.scalable
    {
        for pair @ &(vector, scalar) in moves.inserts.keys().filter(|(vector, _)| forms.admits(*vector)) {
            if let Some(rule) = moves.inserts.get(pair).and_then(|rules| rules.get(vector, lane, operands.len() == 1)) {
                let layouts =
                    (0..operands.len()).map(|i| if i == operand as usize { scalar } else { vector }).collect();
                let method = Method::Insert { rule: rule.clone(), lane, scalar: operand as usize };
                offers.push((Some(vector), method, layouts));
            }
        }
    }
    offers
}
