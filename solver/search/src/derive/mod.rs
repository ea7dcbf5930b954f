//! Derives the fast path's tables from the built-in rules.
//!
//! The e-graph is saturated for each type, which gives its forms, and for each pattern, which gives its spellings.
//! Promotions are composed with machine rules as for the search, each row is priced by building its code, and of the
//! rows that join the same layouts only the cheapest stay.

mod spellings;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use lanelaw_codegen::fast::tables::{
    self, Case, Equation, Idiom, Listed, MOST_CASES, MOST_LANES, MOST_OPERANDS, Operation, Price, Recipe, Rows, Screen,
    Tables, Variant, Width,
};
use lanelaw_codegen::select::{
    Head, Held, Job, Matcher, Method, Planner, Purpose, Recognizer, Row, Shelf, Ty, WIDEST_LANE, bitwise, encode,
    too_wide,
};
use lanelaw_codegen::shuffle::Permutes;
use lanelaw_model::layout::Layout;
use lanelaw_model::rule::{self, Pattern, Rule};
use lanelaw_model::target::Target;
use lanelaw_spec::types::Count;
use rayon::prelude::*;

use crate::rules::Rules;
use crate::{forms, idioms};
use spellings::{Speller, reorders};

/// The tables of every target, with each choice of extensions and each preferred width that makes a difference.
pub fn derive() -> Vec<u8> {
    let targets = Vec::from_iter(lanelaw_model::target_names().flat_map(lanelaw_model::variants));
    let permutes = |name: &str| Some((name.to_owned(), Permutes::derive(lanelaw_model::target(name)?)));
    let (variants, permutes) = rayon::join(
        || targets.into_par_iter().flat_map_iter(variants).collect::<Vec<_>>(),
        || Vec::from_iter(lanelaw_model::target_names()).into_par_iter().filter_map(permutes).collect::<Vec<_>>(),
    );
    encode(&Shelf::from_iter(permutes), &Tables::from_iter(variants))
}

fn variants(target: &'static Target) -> Vec<(String, Variant)> {
    let widths = Vec::from_iter(1..=WIDEST_LANE);
    let instantiate = |file: rule::RuleFile| file.instantiate(target, &widths).expect("the built-in rules are valid");
    let rules: Vec<Rule> = rule::builtin(target).into_iter().flat_map(instantiate).collect();
    let preferences = target.classes.iter().map(|class| class.bits.min).chain([0]);
    let distinct = BTreeMap::from_iter(preferences.map(|bits| (tables::key(target, &too_wide(target, bits)), bits)));
    let derive = |(key, bits)| (key, variant(&Arc::new(Rules::new(target, rules.clone(), bits))));
    distinct.into_iter().map(derive).collect()
}

fn variant(rules: &Arc<Rules>) -> Variant {
    let width = |(bits, steps): (u32, &Vec<Row>)| {
        let counts = (0..=MOST_LANES.ilog2()).flat_map(|power| [Count::fixed(1 << power), Count::scalable(1 << power)]);
        let reached = |lanes| (lanes, forms::reached(rules.catalog.target, Ty { lanes, bits }));
        let steps = listed(rules.catalog.target, cheapest(rules, steps, bits), &[bits; 2]);
        Width { forms: counts.filter(|_| bits > 0).map(reached).collect(), steps }.into()
    };
    let mut shelves = BTreeMap::<_, Vec<_>>::new();
    for (head, operation) in operations(rules) {
        shelves.entry(tables::shelf(head)).or_default().push((head, operation));
    }
    Variant {
        moves: rules.catalog.all_moves().into(),
        widths: (0..).zip(&rules.steps).map(width).collect(),
        operations: shelves.into_iter().map(|(shelf, operations)| (shelf, operations.into_iter().collect())).collect(),
    }
}

fn operations(rules: &Arc<Rules>) -> BTreeMap<Head, Operation> {
    let given = BTreeMap::from_iter(rules.entries.iter().map(|(&head, entry)| (head, idioms::operation(rules, entry))));
    let equations = || given.iter().flat_map(|(&head, own)| own.equations.iter().map(move |equation| (head, equation)));
    let speller = Speller::new(rules, equations());
    let spellings = |head: Head, matcher: &Matcher| {
        let spelled = |mut pattern: Pattern| {
            let head = match (head, &pattern) {
                (Head::Apply(_), Pattern::Apply(op, _)) => Head::Apply(bitwise(*op)),
                _ => head,
            };
            let mut order = Vec::new();
            renumber(&mut pattern, &mut order);
            let broadcasts = (0..order.len()).filter(|&new| matcher.broadcasts.contains(&order[new])).collect();
            (head, Matcher { pattern, broadcasts, ..matcher.clone() }, order)
        };
        Vec::from_iter(speller.spellings(&matcher.pattern).into_iter().map(spelled))
    };

    let mut rows = BTreeMap::<Head, Vec<(Row, Matcher)>>::new();
    for (head, idiom) in given.iter().flat_map(|(&head, own)| own.idioms.iter().map(move |idiom| (head, idiom))) {
        for (head, matcher, order) in spellings(head, &idiom.matcher) {
            let new =
                |old: u8| order.iter().position(|&other| other == old.into()).expect("every operand is matched") as u8;
            let moved =
                |row: &Row| Row { operands: row.operands.iter().map(|it| (new(it.0), it.1)).collect(), ..row.clone() };
            rows.entry(head).or_default().extend(idiom.rows.iter().map(|row| (moved(row), matcher.clone())));
        }
    }
    let mut operations = BTreeMap::<Head, Operation>::new();
    for (head, rows) in rows {
        let case = |idioms::Idiom { matcher, rows }: &idioms::Idiom| {
            let mut bits = [if let Head::Apply(op) = head { op.to.bits() } else { 1 }; 1 + MOST_OPERANDS];
            note_widths(&matcher.pattern, 1, &mut bits[1..]);
            Case { proviso: matcher.proviso(), rows: listed(rules.catalog.target, cheapest(rules, rows, 1), &bits) }
        };
        let alike = idioms::grouped(rows).into_iter().map(|idiom| (idiom.matcher.without_proviso(), idiom));
        for (matcher, all) in idioms::by_matcher(alike) {
            for some in all.chunks(MOST_CASES) {
                let idiom =
                    Idiom { recognizer: Recognizer::new(head, &matcher), cases: some.iter().map(case).collect() };
                operations.entry(head).or_default().idioms.push((Screen::new(head, &matcher), idiom.into()));
            }
        }
    }
    for (head, equation) in equations().filter(|(_, equation)| !reorders(equation)) {
        let mut seen = Vec::new();
        for (head, matcher, mut order) in spellings(head, &equation.matcher) {
            // A spelling that only swaps operands' names would only swap them on the other side.
            if !seen.contains(&matcher) {
                let (mut right, screen) = (equation.right.clone(), Screen::new(head, &matcher));
                renumber(&mut right, &mut order);
                let (name, recognizer) = (equation.name.clone().into(), Recognizer::new(head, &matcher));
                let listed = Equation { name, recognizer, right, wanted: equation.wanted };
                operations.entry(head).or_default().equations.push((screen, listed.into()));
                seen.push(matcher);
            }
        }
    }
    operations
}

/// Numbers operands by their places in `order`, to which those not yet in it are added.
fn renumber(pattern: &mut Pattern, order: &mut Vec<usize>) {
    match pattern {
        Pattern::Operand(index) => {
            order.extend(Some(*index).filter(|index| !order.contains(index)));
            *index = order.iter().position(|other| other == index).unwrap_or(0);
        }
        Pattern::Apply(_, operands) => operands.iter_mut().for_each(|operand| renumber(operand, order)),
        Pattern::Number(..) => {}
    }
}

/// Sets the width of each of the operands of a pattern, whose own elements have `bits` bits.
fn note_widths(pattern: &Pattern, bits: u32, widths: &mut [u32]) {
    match pattern {
        Pattern::Operand(index) => widths[*index] = bits,
        Pattern::Apply(op, operands) => {
            (0..).zip(operands).for_each(|(index, operand)| note_widths(operand, op.operand(index).bits(), widths));
        }
        Pattern::Number(..) => {}
    }
}

/// `bits` has the width of the result's elements, and then of each operand's. No value can be in a layout that its
/// width lacks, so a row that has one is left out.
fn listed(target: &Target, rows: Vec<(Row, Price)>, bits: &[u32]) -> Rows {
    let all: [OnceCell<Vec<Layout>>; 1 + MOST_OPERANDS] = Default::default();
    let listed = |(Row { method, operands, result, reach }, price): (Row, Price)| {
        let mut layouts = [0; 1 + MOST_OPERANDS];
        let taken = operands.iter().map(|&(index, layout)| (1 + usize::from(index), layout));
        for (place, layout) in result.map(|layout| (0, layout)).into_iter().chain(taken) {
            let number = all[place].get_or_init(|| target.layouts(bits[place])).iter().position(|&it| it == layout)?;
            layouts[place] = number.try_into().expect("a byte tells an element's layouts apart");
        }
        let recipe = Recipe { method, operands: operands.iter().map(|operand| operand.0).collect() }.into();
        Some(Listed { layouts, reach, price, recipe })
    };
    rows.into_iter().filter_map(listed).collect()
}

/// The rows with their prices, less each that is no cheaper than another between the same layouts.
fn cheapest(rules: &Rules, rows: &[Row], bits: u32) -> Vec<(Row, Price)> {
    let mut kept = BTreeMap::<_, Vec<(Row, Price)>>::new();
    for row in rows {
        let (price, mut operands) = (price(rules, row, bits), row.operands.clone());
        operands.sort_unstable();
        let rivals =
            kept.entry((row.result, operands, row.reach.lanes, row.reach.repeats, row.reach.pads)).or_default();
        if price.runs.iter().any(Option::is_some) && !rivals.iter().any(|rival| beats(&rival.1, &price)) {
            rivals.retain(|rival| !beats(&price, &rival.1));
            rivals.push((row.clone(), price));
        }
    }
    kept.into_values().flatten().collect()
}

/// Whether the first costs no more than the second, on any lane count and whichever operand is constant.
fn beats(first: &Price, second: &Price) -> bool {
    let cost = |price: &Price, run: usize, constant: usize| {
        let more = price.constants.get(constant).map_or(0, |&more| i32::from(more));
        price.runs[run.min(price.runs.len() - 1)].map_or(i32::MAX, |cost| i32::from(cost) + more)
    };
    let mut runs = 0..first.runs.len().max(second.runs.len());
    runs.all(|run| (0..=MOST_OPERANDS).all(|constant| cost(first, run, constant) <= cost(second, run, constant)))
}

/// `bits` is the width of the elements, unless the row's rule says it.
fn price(rules: &Rules, row: &Row, bits: u32) -> Price {
    let cost = |lanes: u32, constant: Option<usize>| {
        let ty = Ty { lanes: Count { min: lanes, ..row.reach.lanes }, bits };
        let held = |(index, &(_, layout)): (usize, &(u8, _))| {
            let bits = if let Method::Rule { rule, .. } = &row.method {
                rule.statement.operands[index].element.bits()
            } else {
                bits
            };
            Held::typical(ty.with_bits(bits), layout, (constant == Some(index)).then_some(0))
        };
        let operands = &Vec::from_iter(row.operands.iter().enumerate().map(held));
        let job = Job { method: &row.method, constants: &[], ty, result: row.result, operands };
        let cost = Planner::new(&rules.catalog, Purpose::Price).cost(job)?;
        i16::try_from(cost + operands.iter().map(|held| Planner::handing_on(&row.method, held)).sum::<u32>()).ok()
    };
    let all = row.reach.lanes.min;
    let mut runs = Vec::from_iter(Price::listed(all).map(|lanes| cost(lanes, None).map(i16::unsigned_abs)));
    while matches!(runs[..], [.., a, b] if a == b) {
        runs.pop();
    }
    let more = |index| cost(all, Some(index)).zip(cost(all, None)).map_or(0, |(with, without)| with - without);
    let mut constants = [0; MOST_OPERANDS];
    row.operands.iter().enumerate().for_each(|(index, operand)| constants[usize::from(operand.0)] = more(index));
    Price { runs: runs.into(), constants }
}
