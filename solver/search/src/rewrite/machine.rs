//! Turns the rules for one operation into rewrites, composing promotions with the machine rules of wider lanes.

use std::sync::Arc;

use egg::{Applier, Id, PatternAst, Subst, Symbol};
use lanelaw_model::layout::{Fill, Layout};
use lanelaw_model::rule::{Goal, Pattern, Promotion};
use lanelaw_model::sequence::Number;
use lanelaw_model::target::Target;
use lanelaw_spec::semantics::Op;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;

use super::equality::Equate;
use super::matcher::{Matcher, operand, promoted};
use super::{Rewrites, add_way, forms, rewrite};
use crate::catalog::{Catalog, Entry, Machine, Named};
use crate::graph::{Facts, Graph, Head, Kind, Node, Pick, Ty, Values, bitwise};
use crate::method::Method;

/// A pattern, and the layouts at which a rule computes it.
struct Select {
    matcher: Matcher,
    /// `None` where the operand's registers already are the result's.
    rule: Option<Machine>,
    /// The name of the promotion, if there is one.
    promotion: Option<Arc<str>>,
    operands: Vec<Layout>,
    result: Option<Layout>,
}

pub fn rewrites(catalog: &Catalog, head: Head, entry: &Entry) -> Rewrites {
    let mut selects: Vec<Select> = entry.machine.iter().map(|rule| Select::direct(head, rule)).collect();
    for promotion in &entry.promotions {
        match promotion.statement.wide.map(|wide| catalog.entry(Head::Apply(bitwise(wide)))) {
            Some(wide) => {
                let rules = wide.into_iter().flat_map(|wide| &wide.machine);
                selects.extend(rules.filter_map(|rule| Select::promoted(head, promotion, rule)));
            }
            None => selects.extend(Select::in_place(catalog.target, head, promotion)),
        }
    }

    let general = |vector: bool| selects.iter().any(|select| select.is_general(catalog.target, vector));
    let missing = [!general(false), !general(true)];
    let equalities = entry.equalities.iter().filter_map(|rule| {
        let wanted = if rule.statement.fallback { missing } else { [true; 2] };
        let matcher = matcher(head, rule, rule.statement.left.clone());
        let equate = Equate { matcher: matcher.clone(), right: rule.statement.right.clone(), wanted };
        wanted.contains(&true).then(|| rewrite(&rule.name, matcher, equate))
    });
    let equalities = equalities.collect();
    let machine = selects.into_iter().map(|select| rewrite(&select.name(), select.matcher.clone(), select));
    Rewrites { equalities, machine: machine.collect() }
}

fn matcher<T>(head: Head, rule: &Named<T>, pattern: Pattern) -> Matcher {
    Matcher { head, pattern, guards: rule.guards.clone(), constants: vec![None; rule.constants] }
}

impl Select {
    fn direct(head: Head, rule: &Machine) -> Select {
        let (Goal::Compute(pattern) | Goal::Branch(pattern)) = &rule.statement.goal else {
            unreachable!("the catalog files other goals under moves")
        };
        Select {
            matcher: matcher(head, rule, pattern.clone()),
            rule: Some(rule.clone()),
            promotion: None,
            operands: rule.statement.operands.iter().map(|held| held.layout).collect(),
            result: rule.statement.result.as_ref().map(|held| held.layout),
        }
    }

    /// `rule`, if it is the wide operation alone, doing the narrow one.
    fn promoted(head: Head, promotion: &Named<Promotion>, rule: &Machine) -> Option<Select> {
        let Promotion { narrow, operands, result, .. } = &promotion.statement;
        let mut select = Select { promotion: Some(promotion.name.clone()), ..Select::direct(head, rule) };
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
                    let wide = rule.statement.operands[*number].layout;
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
    fn in_place<'a>(
        target: &'a Target,
        head: Head,
        promotion: &'a Named<Promotion>,
    ) -> impl Iterator<Item = Select> + 'a {
        let Promotion { narrow, operands, result: (lane_bits, fill), .. } = &promotion.statement;
        // Bits that were never written may differ from read to read, so only the narrowest class can freeze.
        let is_written = move |layout: &Layout| {
            let class = &target[layout.class];
            let narrower = |other: &&lanelaw_model::register::Class| {
                (other.bank, other.kind, other.span) == (class.bank, class.kind, class.span) && other.bits < class.bits
            };
            narrow.op != Op::Freeze || !target.classes.iter().any(|other| narrower(&other))
        };
        let layouts = target.shapes.iter().filter_map(|shape| target.layout(shape, *lane_bits, Fill::Any));
        layouts.filter(|&layout| !target.is_address(layout)).filter(is_written).map(move |layout| Select {
            matcher: matcher(head, promotion, Pattern::Apply(*narrow, vec![Pattern::Operand(0)])),
            rule: None,
            promotion: Some(promotion.name.clone()),
            operands: vec![layout.filled(operands[0].1, narrow.from.bits())],
            result: Some(layout.filled(*fill, narrow.to.bits())),
        })
    }

    /// Whether an operand is a scalar that stands for every lane.
    fn broadcasts(&self, operand: usize) -> bool {
        self.rule.as_ref().is_some_and(|rule| rule.statement.operands[operand].lanes != rule.statement.lanes)
    }

    fn name(&self) -> String {
        let names = self.rule.iter().map(|rule| &*rule.name).chain(self.promotion.as_deref());
        names.collect::<Vec<_>>().join(" with ")
    }

    /// Whether this does the operation on any operands, in vector registers or in scalar ones.
    fn is_general(&self, target: &Target, vector: bool) -> bool {
        let Pattern::Apply(_, leaves) = &self.matcher.pattern else { return false };
        let is_free =
            leaves.len() == self.operands.len() && leaves.iter().all(|leaf| matches!(leaf, Pattern::Operand(_)));
        let in_registers = |result: Layout| !target.is_address(result) && vector == (result.lanes != Count::ONE);
        let is_free = is_free && !(0..leaves.len()).any(|operand| self.broadcasts(operand));
        is_free && self.result.is_some_and(in_registers) && self.rule.as_ref().is_none_or(crate::method::repeats)
    }

    /// Whether the rule can be split and widened to fit `ty`. No lane can make a vectorwise instruction trap.
    fn fits(&self, target: &Target, ty: Ty) -> bool {
        let Some(rule) = &self.rule else { return true };
        let exact = ty.lanes.min.is_multiple_of(rule.statement.lanes.min);
        crate::method::covers(rule, ty.lanes)
            && (exact || !can_trap(&self.matcher.pattern) || rule.statement.is_vectorwise(target))
    }
}

/// The scalar that is in every lane of a value, if there is one.
fn splatted(graph: &Graph, value: Id) -> Option<Id> {
    graph[value].iter().find_map(|node| match (&node.kind, &node.children[..]) {
        (Kind::Shuffle(picks), &[scalar]) if graph[scalar].data.ty.is_scalar() => {
            picks.iter().all(|pick| matches!(pick, Pick::Lane { .. } | Pick::Poison)).then_some(scalar)
        }
        _ => None,
    })
}

fn can_trap(pattern: &Pattern) -> bool {
    matches!(pattern, Pattern::Apply(op, operands) if op.op.can_trap() || operands.iter().any(can_trap))
}

impl Applier<Node, Facts> for Select {
    fn apply_one(
        &self,
        graph: &mut Graph,
        class: Id,
        subst: &Subst,
        _: Option<&PatternAst<Node>>,
        name: Symbol,
    ) -> Vec<Id> {
        let ty = graph.ty(class);
        if !self.fits(graph.analysis.catalog.target, ty)
            || self.result.is_some_and(|layout| !forms::admits(graph, ty, layout))
        {
            return Vec::new();
        }
        let taken = |(i, &layout): (usize, &Layout)| {
            let matched = operand(subst, i);
            Some((if self.broadcasts(i) { splatted(graph, matched)? } else { matched }, layout))
        };
        let Some(operands) = self.operands.iter().enumerate().map(taken).collect::<Option<Vec<_>>>() else {
            return Vec::new();
        };
        let method = match &self.rule {
            None => Method::Same(name.as_str()),
            Some(rule) => {
                let constants = self.matcher.constants(graph, subst);
                Method::Rule { name: name.as_str(), rule: rule.clone(), constants }
            }
        };
        add_way(graph, class, self.result, method, &operands);
        vec![class]
    }
}
