//! Finds a rule's pattern in the e-graph.

use egg::{Id, SearchMatches, Searcher, Subst, Var};
use lanelaw_model::layout::Fill;
use lanelaw_model::rule::Pattern;
use lanelaw_model::sequence::Number;
use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::term::Term;

use crate::graph::{Facts, Graph, Head, Kind, Node, bitwise};

/// A pattern with its guards. In a substitution, even variables are operands and odd ones are constants.
#[derive(Clone, Debug)]
pub struct Matcher {
    pub head: Head,
    /// For [`Head::Branch`], the condition.
    pub pattern: Pattern,
    pub guards: Vec<Number>,
    /// For each constant that the pattern takes, how promotion widens it.
    pub constants: Vec<Option<(u32, Fill)>>,
}

pub fn operand(subst: &Subst, index: usize) -> Id {
    subst[Var::from_u32(2 * index as u32)]
}

/// A constant as a promoted lane holds it. Where any fill will do, its sign keeps small negative numbers small.
pub fn promoted(constant: Term, lane_bits: u32, fill: Fill) -> Term {
    let fill = if matches!(fill, Fill::Any | Fill::Top) && constant.width() == 1 { Fill::Sign } else { fill };
    fill.encode(constant, lane_bits, |spare| constant.sign().sext(spare))
}

impl Matcher {
    /// The constants of a match, as the rule's right side reads them.
    pub fn constants(&self, graph: &Graph, subst: &Subst) -> Vec<Term> {
        let read = |(index, widening): (u32, &Option<(u32, Fill)>)| {
            let class = &graph[subst[Var::from_u32(2 * index + 1)]].data;
            let bits = class.constant.as_ref().map_or(0, |lanes| lanes.get(0));
            let constant = Term::constant(class.ty.bits, bits.into());
            widening.map_or(constant, |(lane_bits, fill)| promoted(constant, lane_bits, fill))
        };
        (0..).zip(&self.constants).map(read).collect()
    }
}

impl Searcher<Node, Facts> for Matcher {
    fn search_eclass_with_limit(&self, graph: &Graph, class: Id, _: usize) -> Option<SearchMatches<'_, Node>> {
        let mut substs = match graph[class].iter().next() {
            Some(Node { kind: Kind::Branch, children, .. }) => {
                find(graph, &self.pattern, children[0], None, Subst::default())
            }
            _ => find(graph, &self.pattern, class, None, Subst::default()),
        };
        substs.retain(|subst| {
            let constants = if self.guards.is_empty() { Vec::new() } else { self.constants(graph, subst) };
            self.guards.iter().all(|guard| guard.holds(&constants) == Term::TRUE)
        });
        (!substs.is_empty()).then_some(SearchMatches { eclass: class, substs, ast: None })
    }

    fn search_with_limit(&self, graph: &Graph, limit: usize) -> Vec<SearchMatches<'_, Node>> {
        super::search_head(self, graph, self.head, limit)
    }

    fn vars(&self) -> Vec<Var> {
        Vec::new()
    }
}

/// Every extension of `subst` under which `class` is `pattern`. `user` is the operation that the pattern feeds.
fn find(graph: &Graph, pattern: &Pattern, class: Id, user: Option<TypedOp>, mut subst: Subst) -> Vec<Subst> {
    let splat = graph[class].data.constant.as_ref().and_then(|lanes| lanes.splat());
    let mut bind = |variable: usize| subst.insert(Var::from_u32(variable as u32), class).is_none_or(|old| old == class);
    let holds = match pattern {
        Pattern::Operand(index) => bind(2 * index),
        Pattern::Number(Number::Constant(index), _) => splat.is_some() && bind(2 * index + 1),
        Pattern::Number(number, element) => splat.map(u128::from) == number.eval(&[]).resize(element.bits()).value(),
        Pattern::Apply(op, _)
            if user.is_some_and(|user| shows_choice(*op, user) && !is_only_selected(graph, class, user)) =>
        {
            false
        }
        // Its arms may be folded into it, so no other rule may read them through it.
        Pattern::Apply(op, _) if user.is_some() && op.op == Op::Select && has_open_operand(graph, class) => false,
        Pattern::Apply(op, patterns) => {
            let through = |node: &Node| {
                patterns.iter().zip(&node.children).fold(vec![subst.clone()], |substs, (pattern, &child)| {
                    let child = graph.find(child);
                    substs.into_iter().flat_map(|subst| find(graph, pattern, child, Some(*op), subst)).collect()
                })
            };
            return graph[class]
                .iter()
                .filter(|node| node.kind == Kind::Apply(bitwise(*op)))
                .flat_map(through)
                .collect();
        }
    };
    if holds { vec![subst] } else { Vec::new() }
}

/// Whether `user` could tell which of its allowed results `op` gave. A rule that did both would make that result a
/// second time, and perhaps differently, so such a pattern never matches.
fn shows_choice(op: TypedOp, user: TypedOp) -> bool {
    let ignores_payload = user.op.reads_floats() && !matches!(user.op, Op::FNeg | Op::FAbs | Op::CopySign);
    op.op.is_open() && (op.choice_width().is_some() || !ignores_payload || user.from != op.to)
}

/// Whether `user` is a `select`, and nothing else uses the value. It is then made once even if it is made under a mask.
fn is_only_selected(graph: &Graph, class: Id, user: TypedOp) -> bool {
    let mut users = graph[class].parents().map(|parent| graph.find(parent));
    let mut incoming = graph.analysis.phis.iter().flatten();
    user.op == Op::Select
        && users.next().is_some_and(|first| users.all(|other| other == first))
        && incoming.all(|&(value, _)| graph.find(value) != class)
}

fn has_open_operand(graph: &Graph, class: Id) -> bool {
    let mut operands = graph[class].iter().flat_map(|node| &node.children).flat_map(|&child| graph[child].iter());
    operands.any(|node| matches!(node.kind, Kind::Apply(op) if op.op.is_open()))
}
