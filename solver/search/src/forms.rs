//! Widen, split, scalarize and promote, as rewrites on the class of a type.
//!
//! They compose freely. Each keeps to a finite set of forms, and the class never loses one, so the search cannot
//! undo a split by widening for ever: it just finds nothing new.

use egg::{Applier, EGraph, Id, Language, Pattern, PatternAst, Rewrite, Subst, Symbol, Var};
use lanelaw_codegen::select::{Form, Ty, WIDEST_LANE};
use lanelaw_model::layout::Layout;
use lanelaw_model::reshape::Reshape;
use lanelaw_model::target::Target;
use lanelaw_spec::types::Count;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Node(Form);

impl Language for Node {
    type Discriminant = ();

    fn discriminant(&self) {}

    fn matches(&self, other: &Node) -> bool {
        self == other
    }

    fn children(&self) -> &[Id] {
        &[]
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut []
    }
}

struct Derive(&'static Target, Reshape, Ty);

impl Applier<Node, ()> for Derive {
    fn apply_one(
        &self,
        graph: &mut EGraph<Node, ()>,
        class: Id,
        _: &Subst,
        _: Option<&PatternAst<Node>>,
        _: Symbol,
    ) -> Vec<Id> {
        let derived = Vec::from_iter(graph[class].iter().filter_map(|node| derive(self.0, self.1, self.2, node.0)));
        let equate = |form| {
            let other = graph.add(Node(form));
            graph.union(class, other).then_some(class)
        };
        derived.into_iter().filter_map(equate).collect()
    }
}

/// Saturates the class that starts with the type as it stands.
pub fn reached(target: &'static Target, ty: Ty) -> Vec<Form> {
    let mut graph = EGraph::<Node, ()>::default();
    let class = graph.add(Node(Form { lanes: ty.lanes, lane_bits: ty.bits }));
    let rewrites = Reshape::ALL.map(|reshape| {
        let any = Pattern::new(vec![egg::ENodeOrVar::Var(Var::from_u32(0))].into());
        Rewrite::new(reshape.name(), any, Derive(target, reshape, ty)).expect("the applier declares no variables")
    });
    while crate::rewrite::round(&mut graph, &rewrites) {}
    graph[class].iter().map(|node| node.0).collect()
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
