//! Finds a pattern among values, by a list of tests that is drawn up once.

use lanelaw_model::rule::Pattern;
use lanelaw_model::sequence::Number;
use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::term::Term;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Head, Kind, Maker, Matcher, Pick, Proviso, Values, bitwise};

/// A graph in which a value may have several spellings, and that knows who uses each value.
pub trait Used {
    type Id: Copy + Eq;
    type Graph: Values<Id = Self::Id>;

    fn graph(&self) -> &Self::Graph;

    fn spellings(&self, value: Self::Id) -> impl Iterator<Item = Maker<'_, Self::Id>>;

    fn has_one_user(&self, value: Self::Id) -> bool;

    /// What a match lists among its inner values for going through the spelling of this number.
    fn inner(&self, _value: Self::Id, _spelling: usize) -> Option<Self::Id> {
        None
    }
}

/// The number of a value that a match has met: first the root's operands, then those of each operation in turn.
type Slot = u16;

/// Most are small enough to lie in one piece, which is read with few misses of the cache.
#[derive(Serialize, Deserialize)]
pub struct Recognizer {
    tests: SmallVec<[(Slot, Test); 2]>,
    /// Each with whether it must have one scalar in every lane.
    operands: SmallVec<[(Slot, bool); 4]>,
    constants: SmallVec<[Slot; 4]>,
    proviso: Proviso,
}

#[derive(Serialize, Deserialize)]
enum Test {
    /// The operation's operands take the next slots.
    Apply(TypedOp, Absorbing),
    Splat(Option<u64>),
    Same(Slot),
    Fail,
}

/// When a rule may compute an inner value itself.
///
/// If its user could tell which of its allowed results an operation gave, the rule would make that result a second time,
/// and perhaps differently. But a value that only a `select` uses is made once even if it is made under a mask, and then
/// no other rule may read it through that `select`.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Absorbing {
    Always,
    Never,
    ForOneUser,
    WithoutOpenArms,
}

/// What a pattern was found to stand for. One serves for any number of searches.
#[derive(Clone)]
pub struct Match<I> {
    pub operands: Vec<I>,
    /// Widened as the recognizer's proviso says.
    pub constants: Vec<Term>,
    /// The values below the root that the pattern computes itself, as [`Used::inner`] gives them.
    pub inner: Vec<I>,
    slots: Vec<I>,
}

impl<I> Default for Match<I> {
    fn default() -> Match<I> {
        Match { operands: Vec::new(), constants: Vec::new(), inner: Vec::new(), slots: Vec::with_capacity(16) }
    }
}

/// A recognizer that is being drawn up, with the slot in which each leaf was first met.
#[derive(Default)]
struct Draft {
    tests: Vec<(Slot, Test)>,
    leaves: Vec<(Leaf, Slot)>,
    slots: Slot,
}

#[derive(PartialEq)]
enum Leaf {
    Operand(usize),
    Constant(usize),
}

impl Draft {
    fn add(&mut self, patterns: &[Pattern], user: Option<TypedOp>) {
        let first = self.slots;
        self.slots += patterns.len() as Slot;
        for (pattern, slot) in patterns.iter().zip(first..) {
            match pattern {
                Pattern::Operand(index) => self.bind(Leaf::Operand(*index), slot),
                Pattern::Number(Number::Constant(index), _) => {
                    self.tests.push((slot, Test::Splat(None)));
                    self.bind(Leaf::Constant(*index), slot);
                }
                Pattern::Number(Number::Literal(lane), _) => self.tests.push((slot, Test::Splat(Some(*lane)))),
                Pattern::Number(..) => self.tests.push((slot, Test::Fail)),
                Pattern::Apply(op, patterns) => {
                    let absorbing = user.map_or_else(|| Absorbing::by_branch(*op), |user| Absorbing::of(user, *op));
                    self.tests.push((slot, Test::Apply(bitwise(*op), absorbing)));
                    self.add(patterns, Some(*op));
                }
            }
        }
    }

    fn bind(&mut self, leaf: Leaf, slot: Slot) {
        match self.slot(&leaf) {
            Some(first) => self.tests.push((slot, Test::Same(first))),
            None => self.leaves.push((leaf, slot)),
        }
    }

    fn slot(&self, leaf: &Leaf) -> Option<Slot> {
        self.leaves.iter().find(|bound| bound.0 == *leaf).map(|bound| bound.1)
    }
}

impl Recognizer {
    pub fn new(head: Head, matcher: &Matcher) -> Recognizer {
        let mut draft = Draft::default();
        match (head, &matcher.pattern) {
            (Head::Apply(_), Pattern::Apply(op, patterns)) => draft.add(patterns, Some(*op)),
            (_, condition) => draft.add(std::slice::from_ref(condition), None),
        }
        let operand = |index| Some((draft.slot(&Leaf::Operand(index))?, matcher.broadcasts.contains(&index)));
        let operands = (0..).map_while(operand).collect();
        let constants = (0..matcher.constants.len()).map_while(|index| draft.slot(&Leaf::Constant(index))).collect();
        Recognizer { operands, constants, proviso: matcher.proviso(), tests: draft.tests.into() }
    }

    /// Whether the pattern's operands are just those of its root, whatever they are.
    pub fn is_plain(&self) -> bool {
        let is_in_place = self.operands.iter().zip(0..).all(|(&operand, slot)| operand == (slot, false));
        self.tests.is_empty() && !self.proviso.has_guards() && is_in_place
    }

    /// Gives each way in which a node, which has the pattern's head and these operands, is the pattern.
    #[inline]
    pub fn each<V: Used>(
        &self,
        used: &V,
        children: &[V::Id],
        so_far: &mut Match<V::Id>,
        mut found: impl FnMut(&Match<V::Id>),
    ) {
        so_far.inner.clear();
        so_far.slots.clear();
        children.iter().for_each(|&child| so_far.slots.push(used.graph().canonical(child)));
        self.go(used, &self.tests, so_far, &mut found);
    }

    /// Only an operation can be found in more than one way, so only there does it call itself.
    fn go<V: Used>(
        &self,
        used: &V,
        mut tests: &[(Slot, Test)],
        so_far: &mut Match<V::Id>,
        found: &mut impl FnMut(&Match<V::Id>),
    ) {
        while let Some((slot, test)) = tests.split_off_first() {
            let value = so_far.slots[usize::from(*slot)];
            let passes = match *test {
                Test::Fail => false,
                Test::Same(other) => value == so_far.slots[usize::from(other)],
                Test::Splat(wanted) => {
                    used.graph().splat_of(value).is_some_and(|lane| wanted.is_none_or(|it| it == lane))
                }
                Test::Apply(op, absorbing) => {
                    let (slots, inner) = (so_far.slots.len(), so_far.inner.len());
                    return used.spellings(value).enumerate().for_each(|(number, node)| {
                        if matches!(node.kind, Kind::Apply(own) if *own == op) && absorbing.allows(used, value) {
                            node.children.iter().for_each(|&child| so_far.slots.push(used.graph().canonical(child)));
                            used.inner(value, number).into_iter().for_each(|inner| so_far.inner.push(inner));
                            self.go(used, tests, so_far, found);
                            so_far.slots.truncate(slots);
                            so_far.inner.truncate(inner);
                        }
                    });
                }
            };
            if !passes {
                return;
            }
        }
        if self.finish(used, so_far).is_some() {
            found(so_far);
        }
    }

    #[inline]
    fn finish<V: Used>(&self, used: &V, Match { operands, constants, slots, .. }: &mut Match<V::Id>) -> Option<()> {
        constants.clear();
        for &slot in &self.constants {
            let value = slots[usize::from(slot)];
            constants.push(Term::constant(used.graph().ty(value).bits, used.graph().splat_of(value)?.into()));
        }
        self.proviso.admits(constants).then_some(())?;
        operands.clear();
        for &(slot, is_broadcast) in &self.operands {
            let value = slots[usize::from(slot)];
            operands.push(if is_broadcast { splatted(used, value)? } else { value });
        }
        Some(())
    }
}

impl Absorbing {
    fn of(user: TypedOp, op: TypedOp) -> Absorbing {
        match (op.shows_choice_to(user), user.op, op.op) {
            (true, Op::Select, _) => Absorbing::ForOneUser,
            (true, ..) => Absorbing::Never,
            (false, _, Op::Select) => Absorbing::WithoutOpenArms,
            (false, ..) => Absorbing::Always,
        }
    }

    fn by_branch(op: TypedOp) -> Absorbing {
        match op.op {
            open if open.is_open() => Absorbing::Never,
            Op::Select => Absorbing::WithoutOpenArms,
            _ => Absorbing::Always,
        }
    }

    #[inline]
    fn allows<V: Used>(self, used: &V, value: V::Id) -> bool {
        let is_open = |node: Maker<V::Id>| matches!(node.kind, Kind::Apply(op) if op.op.is_open());
        let arms = || used.spellings(value).flat_map(|node| node.children);
        match self {
            Absorbing::Always => true,
            Absorbing::Never => false,
            Absorbing::ForOneUser => used.has_one_user(value),
            Absorbing::WithoutOpenArms => !arms().any(|&arm| used.spellings(arm).any(is_open)),
        }
    }
}

/// The scalar that is in every lane of a value, if there is one.
fn splatted<V: Used>(used: &V, value: V::Id) -> Option<V::Id> {
    used.spellings(value).find_map(|node| match (node.kind, node.children) {
        (Kind::Shuffle(picks), &[scalar]) if used.graph().ty(scalar).is_scalar() => {
            picks.iter().all(|pick| matches!(pick, Pick::Lane { .. } | Pick::Poison)).then_some(scalar)
        }
        _ => None,
    })
}
