//! Adds IR values to the e-graph, folding constants by the spec's own definitions.

use egg::Id;
use lanelaw_model::rule::Across;
use lanelaw_spec::semantics::{Flags, INDEX_BITS, Lane, Op, TypedOp};
use lanelaw_spec::term::{Term, low_bits};
use lanelaw_spec::types::Element;

use super::{Graph, Kind, Lanes, Node, Pick, Ty};

/// The operation as the e-graph spells it: one that only moves bits works on integers.
pub fn bitwise(op: TypedOp) -> TypedOp {
    let plain = |element: Element| match (op.op, element) {
        (Op::Select | Op::Freeze, _) | (_, Element::Pointer(_)) => Element::Int(element.bits()),
        _ => element,
    };
    TypedOp { op: op.op, from: plain(op.from), to: plain(op.to) }
}

/// Constructors of values, at the graph's current [`super::Place`].
pub trait Values {
    fn graph(&mut self) -> &mut Graph;

    fn ty(&mut self, value: Id) -> Ty {
        self.graph()[value].data.ty
    }

    fn known(&mut self, value: Id) -> Option<Lanes> {
        self.graph()[value].data.constant.clone()
    }

    fn node(&mut self, kind: Kind, ty: Ty, children: Vec<Id>) -> Id {
        let graph = self.graph();
        let place = graph.analysis.place;
        let block = if matches!(kind, Kind::Constant(_) | Kind::Form(_)) { 0 } else { place.block };
        let id = graph.add(Node { kind, ty, block, children });
        graph[id].data.place = graph[id].data.place.min(place);
        id
    }

    fn constant(&mut self, ty: Ty, lanes: &[u64]) -> Id {
        let lanes: Vec<u64> = lanes.iter().map(|&lane| lane & low_bits(ty.bits) as u64).collect();
        self.node(Kind::Constant(Lanes::new(&lanes)), ty, Vec::new())
    }

    /// `value`, as one that has a layout even if it is constant.
    fn materialized(&mut self, value: Id) -> Id {
        let ty = self.ty(value);
        if self.known(value).is_some() { self.node(Kind::Materialize, ty, vec![value]) } else { value }
    }

    fn apply(&mut self, op: TypedOp, operands: &[Id]) -> Id {
        let op = bitwise(op);
        let ty = self.ty(operands[0]).with_bits(op.to.bits());
        let known: Option<Vec<Lanes>> = operands.iter().map(|&operand| self.known(operand)).collect();
        if let Some(count) = narrowed_count(self.graph(), op, operands[0]) {
            return count;
        }
        let Some(known) = known else { return self.node(Kind::Apply(op), ty, operands.to_vec()) };
        // Poison and undefined behaviour may become any value, so they become the one that the formula gives.
        let fold = |lane| {
            let bits =
                |(index, lanes): (usize, &Lanes)| Term::constant(op.operand(index).bits(), lanes.get(lane).into());
            let lanes: Vec<Lane> = known.iter().enumerate().map(bits).map(Lane::exactly).collect();
            let choice = Term::constant(op.choice_width().unwrap_or(1), 0);
            op.apply(Flags::NONE, &lanes, choice).bits.value().expect("constants fold") as u64
        };
        let count = if known.iter().all(|lanes| lanes.splat().is_some()) { 1 } else { ty.lanes.min };
        self.constant(ty, &(0..count).map(fold).collect::<Vec<_>>())
    }

    /// An integer operation that is not a cast.
    fn integer(&mut self, op: Op, operands: &[Id]) -> Id {
        let bits = self.ty(operands[operands.len() - 1]).bits;
        self.apply(TypedOp::on(op, Element::Int(bits)), operands)
    }

    /// An integer operation whose second operand is `number` in every lane.
    fn with_number(&mut self, op: Op, value: Id, number: u64) -> Id {
        let ty = self.ty(value);
        let number = self.constant(ty, &[number]);
        self.integer(op, &[value, number])
    }

    /// `value` times a number, by a shift if that will do.
    fn times(&mut self, value: Id, number: u64) -> Id {
        match number {
            1 => value,
            _ if number.is_power_of_two() => self.with_number(Op::Shl, value, number.ilog2().into()),
            _ => self.with_number(Op::Mul, value, number),
        }
    }

    /// Truncates to `bits`, or extends by `extend`.
    fn resize(&mut self, value: Id, bits: u32, extend: Op) -> Id {
        let from = self.ty(value).bits;
        let op = TypedOp {
            op: if bits < from { Op::Trunc } else { extend },
            from: Element::Int(from),
            to: Element::Int(bits),
        };
        if bits == from { value } else { self.apply(op, &[value]) }
    }

    /// A value of type `ty` whose lanes are `picks` of `operands`. A scalable one is a splat, with one pick.
    fn shuffle(&mut self, ty: Ty, operands: &[Id], picks: &[Pick]) -> Id {
        let direct: Vec<(Pick, Option<Id>)> = picks.iter().map(|&pick| resolve(self.graph(), operands, pick)).collect();
        let traced: Vec<_> = direct.iter().map(|&pick| trace(self.graph(), pick)).collect();
        // Looking through an inner shuffle can only help when one lane is all that is wanted of it.
        let mut wanted = traced.iter().filter(|pick| pick.1.is_some());
        let first = wanted.next();
        let picks = if !ty.lanes.scalable && wanted.all(|pick| Some(pick) == first) { traced } else { direct };

        let mut used: Vec<Id> = Vec::new();
        let mut number = |(pick, source): (Pick, Option<Id>)| match (pick, source) {
            (Pick::Lane { lane, .. }, Some(source)) => {
                let operand = used.iter().position(|&other| other == source).unwrap_or_else(|| {
                    used.push(source);
                    used.len() - 1
                });
                Pick::Lane { operand: operand as u32, lane }
            }
            _ => pick,
        };
        let picks: Vec<Pick> = picks.into_iter().map(&mut number).collect();
        let in_place = |(index, pick): (usize, &Pick)| match *pick {
            Pick::Lane { lane, .. } => lane as usize == index,
            other => other == Pick::Poison,
        };
        match used[..] {
            [] => {
                let constant = |pick: &Pick| if let Pick::Constant(bits) = pick { Some(*bits) } else { None };
                let filler = picks.iter().find_map(constant).unwrap_or(0);
                self.constant(ty, &picks.iter().map(|pick| constant(pick).unwrap_or(filler)).collect::<Vec<_>>())
            }
            [only] if self.ty(only) == ty && !ty.lanes.scalable && picks.iter().enumerate().all(in_place) => only,
            _ => self.node(Kind::Shuffle(picks.into()), ty, used),
        }
    }

    /// The lanes `from..from + count` of `value`, with `beyond` for those past its end.
    fn slice(&mut self, value: Id, from: u32, count: u32, beyond: Pick) -> Id {
        let Ty { lanes, bits } = self.ty(value);
        let pick = |lane| if lane < lanes.min { Pick::Lane { operand: 0, lane } } else { beyond };
        self.shuffle(Ty::vector(count, bits), &[value], &(from..from + count).map(pick).collect::<Vec<_>>())
    }

    fn lane(&mut self, value: Id, lane: u32) -> Id {
        self.slice(value, lane, 1, Pick::Poison)
    }

    fn splat(&mut self, scalar: Id, ty: Ty) -> Id {
        let count = if ty.lanes.scalable { 1 } else { ty.lanes.min as usize };
        self.shuffle(ty, &[scalar], &vec![Pick::Lane { operand: 0, lane: 0 }; count])
    }

    /// The lanes of `pieces`, one after the other.
    fn concat(&mut self, pieces: &[Id]) -> Id {
        let mut picks = Vec::new();
        for (operand, &piece) in (0..).zip(pieces) {
            picks.extend((0..self.ty(piece).lanes.min).map(|lane| Pick::Lane { operand, lane }));
        }
        let bits = self.ty(pieces[0]).bits;
        self.shuffle(Ty::vector(picks.len() as u32, bits), pieces, &picks)
    }
}

impl Values for Graph {
    fn graph(&mut self) -> &mut Graph {
        self
    }
}

/// If `op` extends a count of lanes that was cut to 32 bits, which lost nothing, that count.
fn narrowed_count(graph: &Graph, op: TypedOp, operand: Id) -> Option<Id> {
    let [narrow, wide] = [INDEX_BITS, u64::BITS].map(Element::Int);
    let is_cut = |node: &&Node| node.kind == Kind::Apply(TypedOp { op: Op::Trunc, from: wide, to: narrow });
    (op == TypedOp { op: Op::ZExt, from: narrow, to: wide }).then_some(())?;
    let count = graph[operand].iter().find(is_cut)?.children[0];
    graph[count]
        .iter()
        .any(|node| matches!(node.kind, Kind::Across(Across::Count(_) | Across::Length(_), _)))
        .then_some(count)
}

/// A pick with the class that it reads in place of an operand's number.
fn resolve(graph: &Graph, operands: &[Id], pick: Pick) -> (Pick, Option<Id>) {
    let Pick::Lane { operand, lane } = pick else { return (pick, None) };
    let source = graph.find(operands[operand as usize]);
    match &graph[source].data.constant {
        Some(lanes) => (Pick::Constant(lanes.get(lane)), None),
        None => (Pick::Lane { operand: 0, lane }, Some(source)),
    }
}

/// The same lane one shuffle further back, if it comes out of one.
fn trace(graph: &Graph, (pick, source): (Pick, Option<Id>)) -> (Pick, Option<Id>) {
    let inner = source.and_then(|source| {
        graph[source].iter().find_map(|node| match (&node.kind, pick) {
            (Kind::Shuffle(picks), Pick::Lane { lane, .. }) if !node.ty.lanes.scalable || lane == 0 => {
                Some(resolve(graph, &node.children, picks[lane as usize]))
            }
            _ => None,
        })
    });
    inner.unwrap_or((pick, source))
}
