//! Widen, split, scalarize and promote, as rewrites on the class of a type.
//!
//! They compose freely. Each keeps to a finite set of forms, and the class never loses one, so the search cannot
//! undo a split by widening for ever: it just finds nothing new.

use lanelaw_model::layout::{Layout, Order};
use lanelaw_model::reshape::Reshape;
use lanelaw_model::target::Target;
use lanelaw_spec::types::Count;

use super::{Rewrite, on_each};
use crate::graph::{Form, Graph, Head, Kind, Ty, Values};

/// The widest lane that an element is promoted to.
const WIDEST_LANE: u32 = 64;

/// A vector is packed into general registers only while it takes this many or fewer.
const MOST_WORDS: usize = 6;

/// Gives the type of every value a class, which holds the type as it stands.
pub fn seed(graph: &mut Graph) {
    let mut types: Vec<Ty> = graph.classes().map(|class| class.data.ty).collect();
    types.sort_unstable();
    types.dedup();
    for ty in types {
        let class = graph.node(Kind::Form(Form { lanes: ty.lanes, lane_bits: ty.bits }), ty, Vec::new());
        graph.analysis.types.insert(ty, class);
    }
    graph.rebuild();
}

pub fn rewrites() -> Vec<Rewrite> {
    let rewrite = |reshape: Reshape| {
        on_each(reshape.name(), Head::Form, move |graph, class, node| {
            let Kind::Form(form) = node.kind else { return false };
            derive(graph.analysis.catalog.target, reshape, node.ty, form).is_some_and(|derived| {
                let derived = graph.node(Kind::Form(derived), node.ty, Vec::new());
                graph.union(class, derived)
            })
        })
    };
    Reshape::ALL.map(rewrite).into()
}

fn derive(target: &Target, reshape: Reshape, ty: Ty, form: Form) -> Option<Form> {
    let with_lanes = |min| Form { lanes: Count { min, ..form.lanes }, ..form };
    let lanes = form.lanes.min;
    match reshape {
        Reshape::Widen => {
            // To the smallest register of each bank that holds the value. Splitting the largest gives the others.
            let layouts = target.layouts(form.lane_bits).into_iter().filter(|layout| layout.lanes != Count::ONE);
            let fits = |layout: &Layout| {
                layout.lane_bits == form.lane_bits
                    && layout.lanes.scalable == ty.lanes.scalable
                    && layout.lanes.min >= ty.lanes.min
            };
            let fitting: Vec<_> =
                layouts.filter(fits).map(|layout| (target[layout.class].bank, layout.lanes.min)).collect();
            let within = |bank| fitting.iter().filter(|other| other.0 == bank).map(|other| other.1).min();
            let smallest = fitting.iter().filter_map(|&(bank, _)| within(bank)).max();
            Some(with_lanes(smallest.unwrap_or(ty.lanes.min.next_power_of_two())))
        }
        Reshape::Split => {
            (lanes > 2 || lanes == 2 && ty.lanes.scalable).then(|| with_lanes(lanes.next_power_of_two() / 2))
        }
        Reshape::Scalarize => (!ty.lanes.scalable).then(|| with_lanes(1)),
        Reshape::Promote => (form.lane_bits < WIDEST_LANE)
            .then(|| Form { lanes: ty.lanes, lane_bits: (form.lane_bits + 1).next_power_of_two() }),
    }
}

/// Whether the rewrites have reached `layout` for values of type `ty`.
pub fn reaches(graph: &Graph, ty: Ty, layout: Layout) -> bool {
    let is_it = |node: &crate::graph::Node| node.kind == Kind::Form(layout.into());
    let fits = !graph.analysis.catalog.target.is_address(layout) || ty.is_scalar() && ty.bits == layout.lane_bits;
    fits && graph.analysis.types.get(&ty).is_some_and(|&class| graph[class].iter().any(is_it))
}

/// Whether the layout is also worth making a value in.
pub fn admits(graph: &Graph, ty: Ty, layout: Layout) -> bool {
    let target = graph.analysis.catalog.target;
    let is_in_words = target[layout.class].bank == target[target.frame.word].bank;
    let is_crowded = is_in_words && layout.lanes.min > 1 && layout.lane_bits > 1 && layout.parts(ty.lanes) > MOST_WORDS;
    let is_idle = layout.order == Order::Apart && ty.lanes.min <= layout.lanes.min;
    // Registers that come in groups are split only where the widest lanes would not fit the next group.
    let has_longer = |other: &Layout| other.lanes == Count { min: 2 * layout.lanes.min, ..layout.lanes };
    let is_splintered = target[layout.class].bits.scalable
        && layout.parts(ty.lanes) > 1
        && target.layouts(WIDEST_LANE).iter().any(has_longer);
    !is_crowded && !is_idle && !is_splintered && reaches(graph, ty, layout)
}

/// The layouts that values of type `ty` may be made in.
pub fn layouts(graph: &Graph, ty: Ty) -> Vec<Layout> {
    graph.analysis.catalog.target.layouts(ty.bits).into_iter().filter(|&layout| admits(graph, ty, layout)).collect()
}

/// The rewrites that lead from `ty` to `layout`.
pub fn derivation(ty: Ty, layout: Layout) -> Vec<Reshape> {
    let scalarized = layout.lanes == Count::ONE && !ty.is_scalar();
    let steps = [
        (Reshape::Promote, layout.lane_bits > ty.bits),
        (Reshape::Widen, !ty.lanes.min.is_multiple_of(layout.lanes.min)),
        (Reshape::Split, layout.parts(ty.lanes) > 1 && !scalarized),
        (Reshape::Scalarize, scalarized),
    ];
    steps.into_iter().filter_map(|(reshape, taken)| taken.then_some(reshape)).collect()
}
