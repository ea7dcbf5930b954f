//! Shows patterns that a factor of constants is a narrow one.

use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::types::Element;

use super::Importer;
use crate::select::{Id, Kind, Lanes, Values};

impl Importer<'_> {
    /// The product of an extension and a constant whose lanes differ, if those all fit half their width. Patterns know
    /// only constants with one number, so it is spelled with a second extension, and the plain product is its equal.
    #[inline]
    pub fn widening_product(&mut self, op: TypedOp, [a, b]: [Id; 2]) -> Option<Id> {
        let [factor, constant] = if self.known(a).is_some() { [b, a] } else { [a, b] };
        let lanes @ Lanes::Each(_) = self.known(constant)?.clone() else { return None };
        let (Kind::Apply(own), bits @ (16 | 32 | 64)) = (&self.dag[factor].kind, op.to.bits()) else { return None };
        let (own, half) = (*own, bits / 2);
        (matches!(own.op, Op::ZExt | Op::SExt) && own.from.bits() <= half).then_some(())?;
        // A still narrower factor fits a signed half either way.
        let extends = if own.from.bits() == half { [own.op, Op::SExt] } else { [Op::SExt, own.op] };
        let (extension, short) = extends.into_iter().find_map(|extend| {
            let short = self.resize(constant, half, extend);
            let back = self.resize(short, bits, extend);
            (self.known(back) == Some(&lanes))
                .then_some((TypedOp { op: extend, from: Element::Int(half), ..op }, short))
        })?;
        let ty = self.ty(constant);
        let extended = self.node(Kind::Apply(extension), ty, &[short]);
        let mut first = factor;
        if own.from.bits() < half && extension.op == Op::SExt {
            first = self.resize(self.dag[factor].children[0], half, own.op);
            first = self.resize(first, bits, Op::SExt);
        }
        let [product, plain] = [[first, extended], [factor, constant]].map(|factors| self.apply(op, &factors));
        self.skeleton.equal.push((product, plain));
        Some(product)
    }
}
