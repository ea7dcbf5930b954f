//! A sum of bytes, of which the machine has added those of each word at once.

use lanelaw_spec::term::Term;

use crate::verify::Walk;
use crate::verify::adopt::Wanted;
use crate::verify::claims::Need;

fn sum(bytes: &[Term], width: u32) -> Term {
    bytes.iter().fold(Term::constant(width, 0), |sum, byte| sum + byte.resize(width))
}

impl Walk<'_> {
    /// Fewer terms that have the same sum as these.
    pub(super) fn word_sums(&mut self, terms: &[Term]) -> Option<Vec<Term>> {
        let (width, word) = (terms.first()?.width(), self.world.task.target.pointer_bits);
        let (each, own) = (word as usize / 8, |bytes: &[Term]| sum(bytes, 16).zext(word));
        terms.len().is_multiple_of(each).then_some(())?;
        let bytes = Vec::from_iter(terms.iter().map(|term| term.resize(8)));
        let first = Wanted { width: word, samples: self.samples(own(&bytes[..each])), free: 0 };
        first.is_among(&self.prints(word)).then_some(())?;

        let any = Vec::from_iter((0..each).map(|_| Term::variable(8)));
        let law = own(&any).resize(width).equals(sum(&any, width));
        (self.world.task.judge.decide(law, Need::Obligation).0 == Some(true)).then_some(())?;
        let byte = |(&term, byte): (&Term, Term)| {
            self.always(term.equals(byte.resize(width)), Term::TRUE).then(|| self.same_as(byte))
        };
        let bytes: Vec<Term> = terms.iter().zip(bytes).map(byte).collect::<Option<_>>()?;
        let word = |sum: Term| Some(self.adopt(sum, Term::FALSE, |lane| lane.equals(sum))?.resize(width));
        bytes.chunks(each).map(own).map(word).collect()
    }
}
