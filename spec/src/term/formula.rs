//! A term taken out of its scope.

use rustc_hash::FxHashMap;

use super::{Node, Term};

/// A term as a function of its variables, which are numbered in order of first use. It belongs to no thread, and two
/// terms that differ only in which variables they mention give equal formulas.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Formula {
    steps: Vec<(u32, Node<usize>)>,
}

impl Formula {
    /// The formula of `term`, and the variables that give the term back.
    pub fn of(term: Term) -> (Formula, Vec<Term>) {
        let (mut steps, mut variables, mut indices) = (Vec::new(), Vec::new(), FxHashMap::default());
        let mut pending = vec![term];
        while let Some(&term) = pending.last() {
            let mut missing = None;
            let node = term.node().map(|operand| {
                indices.get(&operand).copied().unwrap_or_else(|| {
                    missing.get_or_insert(operand);
                    0
                })
            });
            if let Some(operand) = missing {
                pending.push(operand);
                continue;
            }
            pending.pop();
            indices.insert(term, steps.len());
            if let Node::Variable(_) = node {
                steps.push((term.width, Node::Variable(variables.len() as u32)));
                variables.push(term);
            } else {
                steps.push((term.width, node));
            }
        }
        (Formula { steps }, variables)
    }

    /// The width and node of each step. Operands are earlier steps, and the last step is the result.
    pub fn steps(&self) -> &[(u32, Node<usize>)] {
        &self.steps
    }

    /// The width of each variable.
    pub fn parameters(&self) -> impl Iterator<Item = u32> {
        self.steps.iter().filter(|(_, node)| matches!(node, Node::Variable(_))).map(|&(width, _)| width)
    }

    /// The term with `arguments` for the variables, simplified again: on constants, its value.
    pub fn apply(&self, arguments: &[Term]) -> Term {
        self.rewrite(arguments, Term::from_node)
    }

    /// Like [`Formula::apply`], where `build` makes each step but the variables from its width and node.
    pub fn rewrite(&self, arguments: &[Term], mut build: impl FnMut(u32, Node) -> Term) -> Term {
        let mut terms: Vec<Term> = Vec::with_capacity(self.steps.len());
        for &(width, node) in &self.steps {
            terms.push(match node {
                Node::Variable(number) => arguments[number as usize],
                _ => build(width, node.map(|index| terms[index])),
            });
        }
        terms[terms.len() - 1]
    }
}
