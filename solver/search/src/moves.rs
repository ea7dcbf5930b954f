//! Indexes the rules that move elements of one width about, and keeps the best for each use.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lanelaw_codegen::select::{
    LaneRules, Machine, Method, Moves, Reach, Row, Shelf, are_neighbours, moved, needed_alignment,
};
use lanelaw_model::instruction::Cost;
use lanelaw_model::layout::Layout;
use lanelaw_model::rule::{Goal, MachineRule, Pattern};
use lanelaw_model::target::Target;
use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::types::{Count, Element};

pub fn reach(rule: &Machine) -> Reach {
    let MachineRule { lanes, operands, result, .. } = &rule.statement;
    let fills = operands.iter().chain(result).all(|held| lanes.min.is_multiple_of(held.layout.span().min));
    Reach { lanes: *lanes, repeats: lanes.min.is_power_of_two() && fills, pads: true }
}

/// The cost of a rule's instructions, enough to rank rules that do the same.
fn rank(target: &Target, rule: &Machine) -> Cost {
    rule.statement.sequence.steps.iter().map(|step| target[step.instruction].cost).sum()
}

/// The rules that have a key, by their keys.
fn by<K: Ord, V>(
    rules: &[Machine],
    key: impl Fn(&MachineRule) -> Option<K>,
    keep: impl Fn(Vec<Machine>) -> V,
) -> Shelf<K, V> {
    let mut sorted = BTreeMap::<K, Vec<Machine>>::new();
    for (key, rule) in rules.iter().filter_map(|rule| Some((key(&rule.statement)?, rule))) {
        sorted.entry(key).or_default().push(rule.clone());
    }
    sorted.into_iter().map(|(key, rules)| (key, keep(rules))).collect()
}

pub fn index(target: &Target, bits: u32, rules: &[Machine]) -> Moves {
    let having =
        |wanted: fn(&Goal) -> bool| Vec::from_iter(rules.iter().filter(|rule| wanted(&rule.statement.goal)).cloned());
    let cheapest =
        |rules: Vec<Machine>| rules.into_iter().min_by_key(|rule| rank(target, rule)).expect("a key has a rule");
    // The layouts of a rule that takes one register to another, of which one is scalable.
    let ends = |rule: &MachineRule| {
        let (from, to) = (rule.operands.last()?.layout, rule.result.as_ref()?.layout);
        let is_scalable = target[from.class].bits.scalable || target[to.class].bits.scalable;
        (is_scalable && rule.lanes == from.lanes.min(to.lanes)).then_some((from, to))
    };
    let within = |rule: &MachineRule, data: usize| {
        let to = rule.result.as_ref()?.layout;
        (rule.lanes == to.lanes && rule.operands[data..].iter().all(|held| held.layout == to)).then_some(to)
    };
    let select = Pattern::Apply(TypedOp::on(Op::Select, Element::Int(bits)), (0..3).map(Pattern::Operand).collect());
    // A scalar is alone in its layout. What writes a register serves any count of lanes, so must be proved for all.
    let is_whole = |rule: &MachineRule| {
        let Some(((scalar, vector), result)) = rule.operands.split_last().zip(rule.result.as_ref()) else {
            return false;
        };
        let is_in_place = vector.iter().all(|vector| vector.layout == result.layout);
        scalar.layout.lanes == Count::ONE && rule.lanes == result.layout.lanes && is_in_place
    };
    let lanes = |rule: &MachineRule| Some((rule.operands.last()?.layout, rule.result.as_ref()?.layout));
    let extracted = |rule: &MachineRule| lanes(rule).filter(|(_, scalar)| scalar.lanes == Count::ONE);
    let inserted = |rule: &MachineRule| lanes(rule).filter(|_| is_whole(rule)).map(|(scalar, vector)| (vector, scalar));
    let packed = |rule: &MachineRule| {
        let (way, to) = (rule.packing()?, rule.result.as_ref()?.layout);
        let [vector, _] = way.arrange([&rule.operands[0], &rule.operands[1]]);
        ((rule.lanes, vector.layout) == (to.lanes, to)).then_some((way, to))
    };
    let gathers = having(|goal| *goal == Goal::Gather);
    Moves {
        loads: accesses(target, bits, &having(|goal| matches!(goal, Goal::Load { .. }))),
        stores: accesses(target, bits, &having(|goal| matches!(goal, Goal::Store { .. }))),
        splats: having(|goal| *goal == Goal::Splat).into_iter().filter(|rule| is_whole(&rule.statement)).collect(),
        reductions: by(rules, |rule| matches!(rule.goal, Goal::Reduce(_)).then_some(rule.lanes.min), |rules| rules),
        across: by(rules, |rule| if let Goal::Across(goal) = rule.goal { Some(goal) } else { None }, |rules| rules),
        extracts: by(&having(|goal| matches!(goal, Goal::Extract(_))), extracted, by_lane),
        inserts: by(&having(|goal| matches!(goal, Goal::Insert(_))), inserted, by_lane),
        gathers: by(&gathers, |rule| within(rule, 0).filter(|_| rule.packing().is_none()), cheapest),
        packers: by(&gathers, packed, cheapest),
        selects: by(
            rules,
            |rule| {
                matches!(&rule.goal, Goal::Compute(own) if *own == select).then(|| ends(rule).and(within(rule, 1)))?
            },
            cheapest,
        ),
        reshapes: by(&having(is_conversion), ends, cheapest),
    }
}

fn is_conversion(goal: &Goal) -> bool {
    matches!(goal, Goal::Compute(Pattern::Operand(_)))
}

fn by_lane(mut rules: Vec<Machine>) -> LaneRules {
    rules.sort_by_key(|rule| (rule.statement.operands.len(), rule.statement.sequence.steps.len()));
    let mut best = LaneRules::default();
    for rule in rules {
        let (Goal::Extract(lane) | Goal::Insert(lane)) = rule.statement.goal else { continue };
        let keeps = matches!(rule.statement.goal, Goal::Extract(_)) || rule.statement.operands.len() == 2;
        for list in [&mut best.fresh, &mut best.keeping].into_iter().take(1 + usize::from(keeps)) {
            list.resize(list.len().max(lane as usize + 1), None);
            list[lane as usize].get_or_insert_with(|| rule.clone());
        }
    }
    best
}

/// For each layout, the rules for one register of it or for the low part of one, cheapest first.
fn accesses(target: &Target, bits: u32, rules: &[Machine]) -> Shelf<Layout, Vec<Machine>> {
    let candidates = |layout: Layout| {
        let is_within = |other: Layout| {
            let lanes = |it: Layout| (it.lane_bits, it.fill, target[it.class].bank, target[it.class].span);
            lanes(other) == lanes(layout)
                && other.lanes > Count::ONE
                && other.lanes < layout.lanes
                && !target[layout.class].bits.scalable
        };
        let fits = |held: &lanelaw_model::rule::Held| {
            held.lanes.min <= held.layout.lanes.min && (held.layout == layout || is_within(held.layout))
        };
        let mut rules = Vec::from_iter(rules.iter().filter(|rule| fits(moved(rule))).cloned());
        // Of two that cost the same, the one that needs more alignment can be folded into more instructions.
        rules.sort_by_key(|rule| (rank(target, rule), moved(rule).lanes, Reverse(needed_alignment(rule))));
        (!rules.is_empty()).then_some((layout, rules))
    };
    target.layouts(bits).into_iter().filter_map(candidates).collect()
}

/// Every single step from one layout to another.
pub fn steps(target: &Target, bits: u32, rules: &[Machine], moves: &Moves) -> Vec<Row> {
    let row = |method, from, to, reach| Row { method, operands: [(0, from)][..].into(), result: Some(to), reach };
    let by_rule = rules.iter().filter(|rule| is_conversion(&rule.statement.goal)).filter_map(|rule| {
        let (from, to) = (rule.statement.operands[0].layout, rule.statement.result.as_ref()?.layout);
        Some(row(Method::Rule { name: rule.name.clone(), rule: rule.clone() }, from, to, reach(rule)))
    });
    let generic = |method, from: Layout, to: Layout| {
        let reach = Reach { lanes: from.lanes.max(to.lanes), repeats: true, pads: true };
        (from.lanes.scalable == to.lanes.scalable).then(|| row(method, from, to, reach))
    };
    let scatters = moves.extracts.keys().filter_map(|&(vector, scalar)| generic(Method::Scatter, vector, scalar));
    let collects = moves.inserts.keys().filter_map(|&(vector, scalar)| generic(Method::Collect, scalar, vector));
    let layouts = if rules.is_empty() { Vec::new() } else { target.layouts(bits) };
    let pairs = layouts.iter().flat_map(|&from| layouts.iter().map(move |&to| (from, to)));
    let regroups = pairs.filter(|&(from, to)| are_neighbours(target, from, to));
    by_rule
        .chain(scatters)
        .chain(collects)
        .chain(regroups.filter_map(|(from, to)| generic(Method::Regroup, from, to)))
        .collect()
}
