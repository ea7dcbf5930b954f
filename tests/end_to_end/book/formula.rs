//! Prints the term that a definition gives.

use std::collections::HashMap;

use lanelaw_spec::term::{BinaryOp, Node, Term};

/// A longer formula is left to the source.
const MOST_NODES: usize = 24;

/// `None` if it is too long, or has an unknown with no name.
pub fn formula(term: Term, names: &HashMap<Term, String>) -> Option<String> {
    let text = spelled(term, names, &mut { MOST_NODES })?;
    Some(if matches!(term.node(), Node::Binary(..) | Node::Select(..)) { text[1..text.len() - 1].into() } else { text })
}

fn spelled(term: Term, names: &HashMap<Term, String>, room: &mut usize) -> Option<String> {
    *room = room.checked_sub(1)?;
    let mut of = |term| spelled(term, names, room);
    Some(match term.node() {
        Node::Constant(value @ ..10) => value.to_string(),
        Node::Constant(value) => format!("{value:#x}"),
        Node::Variable(_) => names.get(&term)?.clone(),
        Node::Not(a) => format!("~{}", of(a)?),
        Node::Binary(op, a, b) => format!("({} {} {})", of(a)?, operator(op), of(b)?),
        Node::Select(condition, a, b) => format!("({} ? {} : {})", of(condition)?, of(a)?, of(b)?),
        Node::Extract(a, low) => format!("{}[{low}..{}]", of(a)?, low + term.width()),
        Node::Concat(high, low) if high.value() == Some(0) => format!("zext{}({})", term.width(), of(low)?),
        Node::Concat(high, low) => format!("join({}, {}:{})", of(high)?, of(low)?, low.width()),
        Node::SignExtend(a) => format!("sext{}({})", term.width(), of(a)?),
        Node::Float(op, operands) => {
            let name = format!("{op:?}").split(['(', ' ']).next()?.to_lowercase();
            format!(
                "float-{name}({})",
                operands[..op.arity()].iter().map(|&it| of(it)).collect::<Option<Vec<_>>>()?.join(", ")
            )
        }
    })
}

fn operator(op: BinaryOp) -> &'static str {
    ["&", "|", "^", "+", "-", "*", "/u", "%u", "/s", "%s", "<<", ">>u", ">>s", "==", "<u", "<s"][op as usize]
}
