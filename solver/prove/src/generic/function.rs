//! Uninterpreted functions: an operation, a vector of any length as a function of the lane, or all of memory.

use std::cell::RefCell;

use lanelaw_spec::term::Term;

use crate::sheet::Sheet;

/// How often one function may be called.
const CALLS: usize = 32;

/// A function of which nothing is known but that equal arguments give equal results.
pub(super) struct Function {
    results: Vec<Term>,
    calls: RefCell<Vec<Vec<Term>>>,
}

impl Function {
    pub fn new(sheet: &mut Sheet, width: u32) -> Function {
        Function { results: (0..CALLS).map(|_| sheet.unknown(width)).collect(), calls: RefCell::default() }
    }

    /// The result of the first call that had these arguments.
    pub fn at<const N: usize>(&self, arguments: [Term; N]) -> Term {
        let mut calls = self.calls.borrow_mut();
        let fresh = self.results[calls.len()];
        let result = calls.iter().zip(&self.results).rfold(fresh, |later, (earlier, &result)| {
            Term::all(earlier.iter().zip(arguments).map(|(a, b)| a.equals(b))).select(result, later)
        });
        calls.push(arguments.into());
        result
    }
}
