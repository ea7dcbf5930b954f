//! One operation on one lane, and reductions. Each result is the machine's own lane, where it has one that is allowed.

use lanelaw_spec::semantics::{self, Algebra, Flag, Flags, Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Element, Format};

use super::Lane;
use crate::verify::adopt::Wanted;
use crate::verify::claims::Need;
use crate::verify::names::{is_plain, stripped};
use crate::verify::{Halt, Outcome, Walk};

const FLOAT: Element = Element::Float(Format::Float);

/// The flags that allow more results than the semantics lists.
const LICENCES: [Flag; 5] = [Flag::Nsz, Flag::Arcp, Flag::Contract, Flag::Afn, Flag::Reassoc];

/// The result under each choice, unless the operation is `freeze`.
fn results(op: TypedOp, flags: Flags, operands: &[semantics::Lane]) -> Vec<semantics::Lane> {
    let choices = [Term::FALSE, Term::TRUE].into_iter().take(1 + usize::from(op.choice_width().is_some()));
    choices.map(|choice| op.apply(flags, operands, choice)).collect()
}

fn is_short(element: Element) -> bool {
    matches!(element, Element::Float(Format::Half | Format::BFloat))
}

/// The same operation in float, if it is one on short floats that a machine may do there.
fn in_float(TypedOp { op, from, to }: TypedOp) -> Option<TypedOp> {
    let wide = |element| if is_short(element) { FLOAT } else { element };
    let computes = op.is_open() && !matches!(op, Op::Fma | Op::FMulAdd | Op::FPTrunc | Op::Freeze)
        || op.is_cast() && op != Op::FPTrunc;
    Some(TypedOp { op, from: wide(from), to: wide(to) })
        .filter(|wide| (computes || matches!(op, Op::FCmp(_))) && (is_short(from) || is_short(to)) && wide.is_valid())
}

/// Does an operation in float, with `step` for each part.
fn through_float(
    op: TypedOp,
    wide: TypedOp,
    operands: &[Term],
    mut step: impl FnMut(TypedOp, &[Term]) -> Option<Term>,
) -> Option<Term> {
    let extend = TypedOp { op: Op::FPExt, from: op.from, to: FLOAT };
    let extended = operands.iter().map(|&a| if op.from == wide.from { Some(a) } else { step(extend, &[a]) });
    let extended: Vec<Term> = extended.collect::<Option<_>>()?;
    let result = step(wide, &extended)?;
    if op.to == wide.to { Some(result) } else { step(TypedOp { op: Op::FPTrunc, from: FLOAT, to: op.to }, &[result]) }
}

pub fn exact(operands: &[Term]) -> Vec<semantics::Lane> {
    operands.iter().copied().map(semantics::Lane::exactly).collect()
}

/// The source's lanes under the formulas of the semantics. After a halt every result is poison.
pub struct Formulas<'w, 'a>(pub &'w mut Walk<'a>, pub Option<Halt>);

impl Algebra for Formulas<'_, '_> {
    type Value = Lane;

    fn bits(&self, value: Lane) -> u32 {
        value.bits.width()
    }

    fn number(&mut self, bits: u32, number: u128) -> Lane {
        Lane::exactly(Term::constant(bits, number))
    }

    fn apply(&mut self, op: TypedOp, operands: &[Lane]) -> Lane {
        self.0
            .apply(op, Flags::NONE, operands)
            .map_err(|halt| self.1 = Some(halt))
            .unwrap_or(Lane::poison(op.to.bits()))
    }
}

impl Walk<'_> {
    pub fn apply(&mut self, op: TypedOp, flags: Flags, operands: &[Lane]) -> Outcome<Lane> {
        self.step()?;
        let given = Vec::from_iter(operands.iter().map(|lane| lane.operand()));
        self.assume(!op.is_undefined(&given))?;
        match op.op {
            Op::Freeze if self.is_replay() => return Ok(operands[0]),
            Op::Freeze => return Ok(Lane::exactly(operands[0].bits)),
            Op::FMulAdd if !self.is_replay() => return self.multiply_add(op, flags, operands),
            _ => {}
        }
        let all = results(op, flags, &given);
        let own = all[0];
        if self.is_replay() {
            // Nothing is concluded from a lane that could rightly be another.
            let is_loose =
                Term::from(LICENCES.iter().any(|&flag| flags.has(flag)) || all.iter().any(|it| it.bits != own.bits));
            return Ok(Lane::exactly(own.bits).poisoned_if(own.poison | own.any_nan | is_loose));
        } else if own.poison == Term::TRUE {
            return Ok(Lane::exactly(own.bits).poisoned_if(Term::TRUE));
        }
        let is_undef = |lane: &Lane| lane.undef.is(u128::MAX) == Term::TRUE;
        let undef = match op.op {
            Op::Select => operands[1].if_else(operands[0].bits, operands[2]).undef,
            Op::Add | Op::Sub | Op::Xor if operands.iter().any(is_undef) && operands[0] != operands[1] => {
                own.bits.like(u128::MAX)
            }
            Op::Trunc | Op::ZExt => operands[0].undef.resize(op.to.bits()),
            _ => own.bits.like(0),
        };
        let bits = Vec::from_iter(operands.iter().map(|lane| lane.bits));
        let found = self.in_steps(op, &bits).or_else(|| self.by_inverse(op.op, flags, &bits));
        let found = found.or_else(|| self.by_reciprocal(op, &bits)).or_else(|| self.long_product(op, &bits));
        let found = found.or_else(|| self.by_unsigned_product(op, &bits));
        let found =
            found.or_else(|| self.computed(op, Flags::NONE, &exact(&bits))).or_else(|| self.negated_product(op, &bits));
        let found = found.or_else(|| self.chosen(op, &bits)).or_else(|| self.passing_nan(op, &bits));
        let is_weaker = flags != Flags::NONE || op.op == Op::Select && own.poison != Term::FALSE;
        let found = found.or_else(|| is_weaker.then(|| self.computed(op, flags, &given)).flatten());
        Ok(Lane { undef, ..Lane::exactly(found.unwrap_or(own.bits)) }.poisoned_if(own.poison))
    }

    /// The operand of a `select` that the machine has branched to.
    fn chosen(&self, op: TypedOp, operands: &[Term]) -> Option<Term> {
        let (Op::Select, &[condition, a, b]) = (op.op, operands) else { return None };
        [(condition, a), (!condition, b)].into_iter().find(|arm| self.holds(arm.0, Need::Guess)).map(|arm| arm.1)
    }

    /// An extreme with a constant, in which a NaN stays as it came. With an infinity the machine's lanes all look alike,
    /// or it has made none.
    fn passing_nan(&self, op: TypedOp, operands: &[Term]) -> Option<Term> {
        let (Op::Minimum | Op::Maximum, &[a, b]) = (op.op, operands) else { return None };
        let other = if a.value().is_some() { b } else { b.value().and(Some(a))? };
        let own = op.apply(Flags::NONE, &exact(operands), Term::FALSE);
        let result = other.is_nan(op.to.format()?).select(other, own.bits);
        self.always(own.allows(op.to, result), Term::TRUE).then_some(result)
    }

    /// A result that is plain already, or that the machine has.
    pub(super) fn computed(&mut self, op: TypedOp, flags: Flags, operands: &[semantics::Lane]) -> Option<Term> {
        let (all, undefined) = (results(op, flags, operands), op.is_undefined(operands));
        let (own, allows) = (all[0], |lane| undefined | Term::any(all.iter().map(|it| it.allows(op.to, lane))));
        if is_plain(own.bits) && own.any_nan == Term::FALSE && all.iter().all(|it| it.bits == own.bits) {
            return Some(own.bits);
        } else if op.op == Op::FPExt && (op.from, op.to) == (Element::Float(Format::BFloat), FLOAT) {
            let raised = operands[0].bits.concat(Term::constant(16, 0));
            return self.always(allows(raised), Term::TRUE).then_some(raised);
        }
        let differ = Term::any(all.iter().map(|it| !it.bits.equals(own.bits)));
        self.adopt(own.bits, undefined | own.poison | own.any_nan | differ, allows)
    }

    /// The machine's lane that equals a term, or else the term.
    pub fn same_as(&mut self, term: Term) -> Term {
        if self.is_replay() || is_plain(stripped(term).0) {
            return term;
        }
        self.adopt(term, Term::FALSE, |lane| lane.equals(term)).unwrap_or(term)
    }

    /// A result by way of float, if the machine has every step and they are proved to come to an allowed result.
    fn in_steps(&mut self, op: TypedOp, operands: &[Term]) -> Option<Term> {
        let wide = in_float(op)?;
        let result =
            through_float(op, wide, operands, |op, operands| self.computed(op, Flags::NONE, &exact(operands)))?;
        let unknowns = Vec::from_iter(operands.iter().map(|operand| Term::variable(operand.width())));
        let any_result = |op: TypedOp, operands: &[Term]| {
            let (lane, other) =
                (op.apply(Flags::NONE, &exact(operands), Term::variable(1)), Term::variable(op.to.bits()));
            let is_nan = op.to.format().map_or(Term::FALSE, |format| other.is_nan(format));
            Some((lane.poison | lane.any_nan & is_nan).select(other, lane.bits))
        };
        let any = through_float(op, wide, &unknowns, any_result)?;
        let claim = Term::any(results(op, Flags::NONE, &exact(&unknowns)).iter().map(|it| it.allows(op.to, any)));
        (self.world.task.judge.decide(claim, Need::Obligation).0 == Some(true)).then_some(result)
    }

    /// `fmuladd` is a product and a sum, or else is fused.
    fn multiply_add(&mut self, op: TypedOp, flags: Flags, operands: &[Lane]) -> Outcome<Lane> {
        let poison = Term::any(operands.iter().map(|lane| lane.is_poison()));
        let product = self.apply(TypedOp { op: Op::FMul, ..op }, Flags::NONE, &operands[..2])?;
        if is_plain(product.bits) {
            return self.apply(TypedOp { op: Op::FAdd, ..op }, Flags::NONE, &[product, operands[2]]);
        }
        Ok(self.apply(TypedOp { op: Op::Fma, ..op }, flags, operands)?.poisoned_if(poison))
    }

    pub fn reduce(&mut self, op: TypedOp, flags: Flags, lanes: &[Lane]) -> Outcome<Lane> {
        if op.identity().is_none() && op.reduces_in_any_order(flags) && !self.is_replay() {
            // Some flags make poison in one order alone, and then any result is allowed.
            let (first, rest) = lanes.split_at(usize::from(matches!(op.op, Op::FAdd | Op::FMul)));
            if let Some(whole) = self.by_halves(op, flags, rest)? {
                return first.iter().try_fold(whole, |whole, &start| self.apply(op, flags, &[start, whole]));
            }
        }
        let Some(identity) = op.identity().filter(|_| !self.is_replay()) else {
            return lanes[1..].iter().try_fold(lanes[0], |folded, &lane| self.apply(op, flags, &[folded, lane]));
        };
        let combine = |a, b| op.apply(Flags::NONE, &exact(&[a, b]), Term::FALSE).bits;
        let mut open = Vec::from_iter(lanes.iter().map(|lane| lane.bits));
        if op.to.bits() > 1 && self.reorders(identity, combine) {
            open = (op.op == Op::Add).then(|| self.word_sums(&open)).flatten().unwrap_or(open);
            open.retain(|&lane| lane != identity);
            self.pair_off(&mut open, identity, combine);
        }
        let whole = open.into_iter().reduce(combine).unwrap_or(identity);
        Ok(Lane::exactly(self.same_as(whole)).poisoned_if(Term::any(lanes.iter().map(|lane| lane.is_poison()))))
    }

    /// Combines halves lane by lane, and the lanes past a power of two on their own, if the machine has done so.
    fn by_halves(&mut self, op: TypedOp, flags: Flags, lanes: &[Lane]) -> Outcome<Option<Lane>> {
        if lanes.len() < 2 {
            return Ok(lanes.first().copied());
        }
        let (low, high) = lanes.split_at(lanes.len().next_power_of_two() / 2);
        let pairs = if low.len() == high.len() {
            Vec::from_iter(low.iter().zip(high).map(|(&a, &b)| [a, b]))
        } else {
            let (Some(a), Some(b)) = (self.by_halves(op, flags, low)?, self.by_halves(op, flags, high)?) else {
                return Ok(None);
            };
            vec![[a, b]]
        };
        let mut combined = Vec::new();
        for pair in pairs {
            match self.apply(op, flags, &pair)? {
                lane if is_plain(lane.bits) => combined.push(lane),
                _ => return Ok(None),
            }
        }
        self.by_halves(op, flags, &combined)
    }

    /// Whether an operation is proved to commute, to associate and to have this identity.
    fn reorders(&self, identity: Term, combine: impl Fn(Term, Term) -> Term) -> bool {
        let [a, b, c] = [(); 3].map(|()| Term::variable(identity.width()));
        let laws = [
            [combine(a, b), combine(b, a)],
            [combine(combine(a, b), c), combine(a, combine(b, c))],
            [combine(identity, a), a],
        ];
        laws.iter()
            .all(|[left, right]| self.world.task.judge.decide(left.equals(*right), Need::Obligation).0 == Some(true))
    }

    /// Combines the lanes two at a time, as the machine did.
    fn pair_off(&mut self, open: &mut Vec<Term>, identity: Term, combine: impl Fn(Term, Term) -> Term) {
        let (width, known) = (identity.width(), self.prints(identity.width()));
        let mut done: Vec<Term> = Vec::new();
        while let Some(lane) = open.pop() {
            let own = self.samples(lane);
            let partner = done.iter().chain(open.iter()).copied().enumerate().collect::<Vec<_>>().into_iter().find_map(
                |(index, other)| {
                    let theirs = self.samples(other);
                    let sample = |at: usize| {
                        combine(identity.like(own[at]), identity.like(theirs[at])).value().unwrap_or_default()
                    };
                    Wanted { width, samples: std::array::from_fn(sample).into(), free: 0 }
                        .is_among(&known)
                        .then_some(())?;
                    let both = combine(lane, other);
                    Some((index, self.adopt(both, Term::FALSE, |lane| lane.equals(both))?))
                },
            );
            match partner {
                Some((index, both)) => {
                    if index < done.len() {
                        done.remove(index)
                    } else {
                        open.remove(index - done.len())
                    };
                    open.push(both);
                }
                None => done.push(lane),
            }
        }
        open.extend(done.into_iter().rev());
    }
}
