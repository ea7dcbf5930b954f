//! Gathers the rules for one operation by pattern, composing promotions with the machine rules of wider lanes.

use lanelaw_codegen::select::{Equation, Head, Machine, Matcher, Method, Name, Reach, Row, bitwise, promoted};
use lanelaw_model::layout::{Fill, Layout};
use lanelaw_model::register::Class;
use lanelaw_model::rule::{Equality, Goal, Pattern, Promotion};
use lanelaw_model::sequence::Number;
use lanelaw_model::target::Target;
use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;
use rustc_hash::FxHashMap;

use crate::moves::reach;
use crate::rules::{Entry, Guarded, Rules};

/// What the rules say of one head.
pub struct Operation {
    pub idioms: Vec<Idiom>,
    pub equations: Vec<Equation>,
}

/// A pattern, and the ways to compute it.
pub struct Idiom {
    pub matcher: Matcher,
    pub rows: Vec<Row>,
}

/// A pattern, and the layouts at which a rule computes it.
struct Select {
    matcher: Matcher,
    /// `None` where the operand's registers already are the result's.
    rule: Option<Machine>,
    /// The name of the promotion, if there is one.
    promotion: Option<Name>,
    operands: Vec<Layout>,
    result: Option<Layout>,
}

/// Bits that were never written may differ from read to read, so only the narrowest class can freeze.
fn can_freeze(target: &Target, layout: Layout) -> bool {
    let class = &target[layout.class];
    let family = |class: &Class| (class.bank, class.kind, class.span);
    !target.classes.iter().any(|other| family(other) == family(class) && other.bits < class.bits)
}

/// Whether the right side's result hangs on which result an operation inside it gave. The function may have that
/// operation too, and what it makes of that one must not be taken from the left side, which chooses afresh.
///
/// An expansion that ends in an open operation is let through: the left side has no other way, and a NaN is chosen anew.
fn is_bound(Equality { right, fallback, .. }: &Equality) -> bool {
    fn shows_a_choice(pattern: &Pattern) -> bool {
        let Pattern::Apply(user, operands) = pattern else { return false };
        let is_seen = |operand: &Pattern| matches!(operand, Pattern::Apply(op, _) if op.shows_choice_to(*user));
        operands.iter().any(|operand| is_seen(operand) || shows_a_choice(operand))
    }
    shows_a_choice(right) && !matches!(right, Pattern::Apply(last, _) if *fallback && last.op.is_open())
}

pub fn operation(rules: &Rules, entry: &Entry) -> Operation {
    let target = rules.catalog.target;
    let mut selects: Vec<Select> = entry.machine.iter().map(Select::direct).collect();
    selects.retain(|select| {
        let freezes = matches!(select.matcher.pattern, Pattern::Apply(TypedOp { op: Op::Freeze, .. }, _));
        !freezes || select.operands.iter().all(|&layout| can_freeze(target, layout))
    });
    for promotion in &entry.promotions {
        match promotion.statement.wide.map(|wide| rules.entries.get(&Head::Apply(bitwise(wide)))) {
            Some(wide) => {
                let rules = wide.into_iter().flat_map(|wide| &wide.machine);
                selects.extend(rules.filter_map(|rule| Select::promoted(promotion, rule)));
            }
            None => selects.extend(Select::in_place(target, promotion)),
        }
    }

    let missing = [false, true].map(|vector| !selects.iter().any(|select| select.is_general(target, vector)));
    let equations = entry.equalities.iter().filter(|rule| !is_bound(&rule.statement)).map(|rule| Equation {
        name: String::clone(&rule.name),
        matcher: matcher(rule, rule.statement.left.clone()),
        right: rule.statement.right.clone(),
        wanted: if rule.statement.fallback { missing } else { [true; 2] },
    });
    let equations = equations.filter(|equation| equation.wanted.contains(&true)).collect();
    Operation { idioms: grouped(selects.into_iter().map(|select| (select.row(target), select.matcher))), equations }
}

/// In the order of each pattern's first row.
pub fn grouped(rows: impl IntoIterator<Item = (Row, Matcher)>) -> Vec<Idiom> {
    let groups = by_matcher(rows.into_iter().map(|(row, matcher)| (matcher, row)));
    groups.into_iter().map(|(matcher, rows)| Idiom { matcher, rows }).collect()
}

/// In the order of each matcher's first item.
pub fn by_matcher<T>(items: impl Iterator<Item = (Matcher, T)>) -> Vec<(Matcher, Vec<T>)> {
    let (mut groups, mut positions) = (Vec::new(), FxHashMap::default());
    for (matcher, item) in items {
        let position = *positions.entry(matcher).or_insert_with_key(|matcher| {
            groups.push((matcher.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(item);
    }
    groups
}

fn matcher<T>(rule: &Guarded<T>, pattern: Pattern) -> Matcher {
    Matcher { pattern, guards: rule.guards.clone(), constants: vec![None; rule.constants], broadcasts: Vec::new() }
}

impl Select {
    fn direct(guarded: &Guarded<Machine>) -> Select {
        let rule = &guarded.statement.statement;
        let (Goal::Compute(pattern) | Goal::Branch(pattern)) = &rule.goal else {
            unreachable!("other goals are moves")
        };
        let broadcasts = (0..rule.operands.len()).filter(|&index| rule.operands[index].lanes != rule.lanes).collect();
        Select {
            matcher: Matcher { broadcasts, ..matcher(guarded, pattern.clone()) },
            rule: Some(guarded.statement.clone()),
            promotion: None,
            operands: rule.operands.iter().map(|held| held.layout).collect(),
            result: rule.result.as_ref().map(|held| held.layout),
        }
    }

    /// `rule`, if it is the wide operation alone, doing the narrow one.
    fn promoted(promotion: &Guarded<Promotion>, rule: &Guarded<Machine>) -> Option<Select> {
        let Promotion { narrow, operands, result, .. } = &promotion.statement;
        let mut select = Select { promotion: Some(promotion.name.clone()), ..Select::direct(rule) };
        let Pattern::Apply(op, leaves) = &mut select.matcher.pattern else { return None };
        *op = *narrow;

        let narrowed = |layout: Layout, bits: u32, (lane_bits, fill): (u32, Fill)| {
            if lane_bits == bits {
                Some(layout)
            } else {
                (layout.lane_bits == lane_bits).then_some(Layout { fill, ..layout })
            }
        };
        for (index, leaf) in leaves.iter_mut().enumerate() {
            let (element, (lane_bits, fill)) = (narrow.operand(index), operands[index]);
            match leaf {
                Pattern::Apply(..) => return None,
                Pattern::Operand(number) => {
                    let wide = rule.statement.statement.operands[*number].layout;
                    let layout = narrowed(wide, element.bits(), (lane_bits, fill))?;
                    // An operand that stands twice must be held as both places want.
                    let so_far = &mut select.operands[*number];
                    *so_far = match (so_far.fill, layout.fill) {
                        (old, _) if old == wide.fill => layout,
                        (old, new) if old == new || new == wide.fill => *so_far,
                        _ => return None,
                    };
                }
                Pattern::Number(Number::Constant(number), of) => {
                    let old = select.matcher.constants[*number].replace((lane_bits, fill));
                    *of = old.is_none_or(|old| old == (lane_bits, fill)).then_some(element)?;
                }
                Pattern::Number(number, of) => {
                    let wide = number.eval(&[]).resize(lane_bits);
                    let (value, is_filled) = fill.decode(wide, element.bits());
                    (is_filled == Term::TRUE && promoted(value, lane_bits, fill) == wide).then_some(())?;
                    (*number, *of) = (Number::Literal(value.value()? as u64), element);
                }
            }
        }
        select.result = Some(narrowed(select.result?, narrow.to.bits(), *result)?);
        Some(select)
    }

    /// A promotion that needs no instruction, in every register that has such lanes.
    fn in_place<'a>(target: &'a Target, promotion: &'a Guarded<Promotion>) -> impl Iterator<Item = Select> + 'a {
        let Promotion { narrow, operands, result: (lane_bits, fill), .. } = &promotion.statement;
        let is_written = move |layout: &Layout| narrow.op != Op::Freeze || can_freeze(target, *layout);
        let layouts = target.shapes.iter().filter_map(|shape| target.layout(shape, *lane_bits, Fill::Any));
        layouts.filter(|&layout| !target.is_address(layout)).filter(is_written).map(move |layout| Select {
            matcher: matcher(promotion, Pattern::Apply(*narrow, vec![Pattern::Operand(0)])),
            rule: None,
            promotion: Some(promotion.name.clone()),
            operands: vec![layout.filled(operands[0].1, narrow.from.bits())],
            result: Some(layout.filled(*fill, narrow.to.bits())),
        })
    }

    /// Whether this does the operation on any operands, in vector registers or in scalar ones.
    fn is_general(&self, target: &Target, vector: bool) -> bool {
        let Pattern::Apply(_, leaves) = &self.matcher.pattern else { return false };
        let is_free =
            leaves.len() == self.operands.len() && leaves.iter().all(|leaf| matches!(leaf, Pattern::Operand(_)));
        let in_registers = |result: Layout| !target.is_address(result) && vector == (result.lanes != Count::ONE);
        is_free
            && self.matcher.broadcasts.is_empty()
            && self.result.is_some_and(in_registers)
            && self.rule.as_ref().is_none_or(|rule| reach(rule).repeats)
    }

    fn row(&self, target: &Target) -> Row {
        let (method, reach) = match (&self.rule, &self.promotion) {
            (Some(rule), promotion) => {
                let with = |promotion: &Name| format!("{} with {}", *rule.name, **promotion).into();
                // No lane can make a vectorwise instruction trap.
                let pads = !can_trap(&self.matcher.pattern) || rule.statement.is_vectorwise(target);
                let name = promotion.as_ref().map_or_else(|| rule.name.clone(), with);
                (Method::Rule { name, rule: rule.clone() }, Reach { pads, ..reach(rule) })
            }
            (None, promotion) => {
                let name = promotion.clone().expect("what has no rule is a promotion");
                (Method::Same(name), Reach { lanes: self.operands[0].lanes, repeats: true, pads: true })
            }
        };
        Row { method, operands: (0..).zip(self.operands.iter().copied()).collect(), result: self.result, reach }
    }
}

fn can_trap(pattern: &Pattern) -> bool {
    matches!(pattern, Pattern::Apply(op, operands) if op.op.can_trap() || operands.iter().any(can_trap))
}
