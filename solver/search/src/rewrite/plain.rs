//! The ways to make the values that no pattern spells: phis, loads, stores, shuffles, bitcasts and the ABI's ends.

use egg::Id;
use lanelaw_model::layout::{Fill, Layout, Order};
use lanelaw_model::rule::{Goal, Held, MachineRule};
use lanelaw_model::target::Target;
use lanelaw_spec::types::Count;

use super::{Rewrite, add_way, forms, on_each};
use crate::catalog::Machine;
use crate::graph::{Graph, Head, Kind, Node, Pick, Ty, Values};
use crate::method::{Method, lane_rule};

/// One way: the result's layout, the method, and each operand's layout.
type Offer = (Option<Layout>, Method, Vec<Layout>);

/// The rules that reduce exactly a node's lanes.
pub fn reductions() -> Rewrite {
    on_each("reductions", Head::Reduce, |graph, class, node| {
        let (Kind::Reduce(op), catalog) = (&node.kind, graph.analysis.catalog.clone()) else { return false };
        let ty = graph.ty(node.children[0]);
        for rule in &catalog.moves(ty.bits).reductions {
            let MachineRule { goal, lanes, operands, result, .. } = &rule.statement;
            if (goal, *lanes) == (&Goal::Reduce(*op), ty.lanes) {
                let result = result.as_ref().map(|held| held.layout);
                add_way(graph, class, result, Method::Once(rule.clone()), &[(node.children[0], operands[0].layout)]);
            }
        }
        true
    })
}

pub fn rewrite(graph: &Graph) -> Rewrite {
    // Lanes of a width that no vector of the function has could only be converted away again.
    let types = graph.analysis.types.keys().filter(|ty| !ty.is_scalar());
    let widths: Vec<u32> = types.map(|ty| ty.bits.next_power_of_two().max(8)).collect();
    on_each("layouts", Head::Plain, move |graph, class, node| {
        let operands: Vec<Id> = match node.kind {
            Kind::Phi(phi) => graph.analysis.phis[phi as usize].iter().map(|incoming| incoming.0).collect(),
            _ => node.children.clone(),
        };
        let types: Vec<Ty> = operands.iter().map(|&operand| graph.ty(operand)).collect();
        for (result, method, layouts) in offers(graph, node, &types, &widths) {
            add_way(graph, class, result, method, &operands.iter().copied().zip(layouts).collect::<Vec<_>>());
        }
        true
    })
}

fn offers(graph: &Graph, node: &Node, operands: &[Ty], widths: &[u32]) -> Vec<Offer> {
    let target = graph.analysis.catalog.target;
    let registers = |ty: Ty| forms::layouts(graph, ty).into_iter().filter(|&layout| !target.is_address(layout));
    let pointer = Ty::scalar(target.pointer_bits);
    let address = forms::layouts(graph, pointer).into_iter().find(|&layout| target.is_address(layout));
    let address = || address.into_iter();
    match &node.kind {
        Kind::Materialize => registers(node.ty).map(|to| (Some(to), Method::Same("constant"), vec![to])).collect(),
        Kind::Symbol(symbol) => {
            registers(pointer).take(1).map(|to| (Some(to), Method::Symbol(symbol.clone()), Vec::new())).collect()
        }
        Kind::Frame(base, offset) => {
            address().map(|to| (Some(to), Method::Frame(*base, *offset), Vec::new())).collect()
        }
        Kind::Given(_, layout) => vec![(Some(*layout), Method::Given, Vec::new())],
        Kind::Pass(_, layout) => vec![(None, Method::Pass, vec![*layout])],
        Kind::Phi(phi) => {
            registers(node.ty).map(|to| (Some(to), Method::Phi(*phi), vec![to; operands.len()])).collect()
        }
        Kind::Load { memory, .. } => {
            let pairs = registers(node.ty).flat_map(|to| address().map(move |at| (to, at)));
            pairs.map(|(to, at)| (Some(to), Method::Load(*memory), vec![at])).collect()
        }
        Kind::Store { memory, .. } => {
            let pairs = registers(node.ty).flat_map(|from| address().map(move |at| (from, at)));
            pairs.map(|(from, at)| (None, Method::Store(*memory), vec![from, at])).collect()
        }
        Kind::Across(goal, access) => {
            let is_tight = |(held, ty): (&Held, &Ty)| {
                held.lanes.scalable == ty.lanes.scalable && (ty.lanes.min..2 * ty.lanes.min).contains(&held.lanes.min)
            };
            let offer = |rule: &Machine| {
                let MachineRule { operands: taken, result, .. } = &rule.statement;
                taken.iter().zip(operands).chain(result.iter().zip([&node.ty])).all(is_tight).then(|| {
                    let method = Method::Across(rule.clone(), access.map(|(memory, _)| memory));
                    (result.as_ref().map(|held| held.layout), method, taken.iter().map(|held| held.layout).collect())
                })
            };
            graph.analysis.catalog.across(*goal, node.ty.bits).iter().filter_map(offer).collect()
        }
        Kind::Piece { each, .. } | Kind::Join(each) => {
            let method = if let Kind::Piece { index, .. } = node.kind { Method::Piece(index) } else { Method::Join };
            let layouts =
                target.layouts(node.ty.bits).into_iter().filter(|layout| layout.lanes == Count::scalable(*each));
            layouts.map(|layout| (Some(layout), method.clone(), vec![layout; operands.len()])).collect()
        }
        Kind::Bitcast => {
            let pairs = same_bits(target, operands[0], node.ty).into_iter();
            let pairs = pairs.filter(|&(_, to)| forms::reaches(graph, node.ty, to));
            pairs.map(|(from, to)| (Some(to), Method::Same("bitcast"), vec![from])).collect()
        }
        Kind::Shuffle(picks) => {
            let is_useful = |layout: &Layout| {
                layout.lanes == Count::ONE
                    || widths.contains(&layout.lane_bits)
                    || layout.lane_bits == node.ty.bits.next_power_of_two().max(8)
            };
            let longest = operands.iter().copied().max().unwrap_or(node.ty);
            let sources: Vec<Layout> = registers(longest).filter(is_useful).collect();
            let mut offers = lane_moves(graph, node.ty, picks, operands);
            for to in registers(node.ty).filter(is_useful) {
                for &from in sources.iter().filter(|&&from| gathers(target, node.ty.bits, from, to)) {
                    offers.push((Some(to), Method::Shuffle(picks.clone()), vec![from; operands.len()]));
                }
            }
            offers
        }
        _ => Vec::new(),
    }
}

/// The pairs of layouts between which a `bitcast` is free.
pub fn same_bits(target: &Target, from: Ty, to: Ty) -> Vec<(Layout, Layout)> {
    let packed = |ty: Ty| {
        let layouts = target.layouts(ty.bits).into_iter();
        let layouts =
            layouts.filter(move |&layout| !target.is_address(layout) && layout.lanes.scalable == ty.lanes.scalable);
        layouts.filter_map(move |layout| Some((layout, (layout.class, layout.packed_bits(ty.lanes, ty.bits)?))))
    };
    packed(from).flat_map(|(a, key)| packed(to).filter(move |other| other.1 == key).map(move |(b, _)| (a, b))).collect()
}

/// Whether some layout holds a mask's lanes as the bits of an integer. Without one, they are taken one by one.
pub fn has_mask_words(target: &Target) -> bool {
    !same_bits(target, Ty::vector(u64::BITS, 1), Ty::scalar(u64::BITS)).is_empty()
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
fn lane_moves(graph: &Graph, ty: Ty, picks: &[Pick], operands: &[Ty]) -> Vec<Offer> {
    let moves = graph.analysis.catalog.moves(ty.bits);
    let mut offers = Vec::new();
    if let [Pick::Lane { lane, .. }] = *picks
        && ty.is_scalar()
    {
        for (&(vector, scalar), rules) in &moves.extracts {
            let rule =
                lane_rule(rules, vector, lane, false).filter(|_| !vector.lanes.scalable || lane < vector.lanes.min);
            if let Some(rule) = rule.filter(|_| vector.lanes.scalable == operands[0].lanes.scalable) {
                offers.push((Some(scalar), Method::Extract { rule: rule.clone(), lane }, vec![vector]));
            }
        }
    }
    let is_scalars = |pick: &Pick| matches!(pick, Pick::Lane { .. } | Pick::Poison);
    if matches!(operands, [only] if only.is_scalar()) && picks.iter().all(is_scalars) {
        for rule in &moves.splats {
            let vector = rule.statement.result.as_ref().map(|held| held.layout);
            if vector.is_some_and(|vector| forms::admits(graph, ty, vector)) {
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
        for (&(vector, scalar), rules) in
            moves.inserts.iter().filter(|((vector, _), _)| forms::admits(graph, ty, *vector))
        {
            if let Some(rule) = lane_rule(rules, vector, lane, operands.len() == 1) {
                let layouts =
                    (0..operands.len()).map(|i| if i == operand as usize { scalar } else { vector }).collect();
                let method = Method::Insert { rule: rule.clone(), lane, scalar: operand as usize };
                offers.push((Some(vector), method, layouts));
            }
        }
    }
    offers.sort_by(|a, b| (a.0, &a.2).cmp(&(b.0, &b.2)));
    offers
}
