//! A rule file as written, before any parameter has a value.

use lanelaw_spec::diagnostic::Position;

#[derive(Clone, Debug, Default)]
pub(super) struct File {
    /// The conditions on the first line. Where one fails, no rule has an instance.
    pub(super) conditions: Vec<Clause>,
    pub(super) definitions: Vec<Definition>,
    pub(super) rules: Vec<Template>,
}

/// One alternative of a `define`. The first whose conditions hold is taken.
#[derive(Clone, Debug)]
pub(super) struct Definition {
    pub(super) name: String,
    pub(super) parameters: Vec<String>,
    pub(super) clauses: Vec<Clause>,
    pub(super) body: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Rule,
    Equal,
    Expand,
    Promote,
}

#[derive(Clone, Debug)]
pub(super) struct Template {
    pub(super) kind: Kind,
    pub(super) name: String,
    pub(super) position: Position,
    pub(super) text: String,
    /// The clauses before the left side, which give the parameters their values.
    pub(super) head: Vec<Clause>,
    pub(super) lanes: Option<Expr>,
    pub(super) align: Option<Expr>,
    pub(super) left: Expr,
    pub(super) result: Option<Holding>,
    /// The clauses after the left side, which may speak of its operands and constants.
    pub(super) body: Vec<Clause>,
    pub(super) right: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub(super) enum Clause {
    For(Binder, Vec<Expr>),
    Let(Binder, Expr),
    /// `if` asks for true, and `unless` for false.
    Condition(bool, Expr),
}

#[derive(Clone, Debug)]
pub(super) enum Binder {
    One(String),
    Tuple(Vec<String>),
}

/// `SHAPE ELEMENT in LANE FILL`. Equalities and promotions name no shape.
#[derive(Clone, Debug)]
pub(super) struct Holding {
    pub(super) shape: Option<Expr>,
    pub(super) element: Expr,
    pub(super) promoted: Option<(Expr, Expr)>,
}

#[derive(Clone, Debug)]
pub(super) struct Expr {
    pub(super) position: Position,
    pub(super) form: Form,
}

#[derive(Clone, Debug)]
pub(super) enum Form {
    Number(u64),
    Name(String),
    Call(String, Vec<Expr>),
    /// The items, once for each way to satisfy the clauses.
    List(Vec<Expr>, Vec<Clause>),
    Infix(Operator, Box<[Expr; 2]>),
    /// From the first number up to the second, which is left out.
    Range(Box<[Expr; 2]>),
    Operand(String, Box<Holding>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Either,
    Both,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Or,
    Xor,
    And,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    /// The operator with this spelling, and how tightly it binds: as in Rust.
    pub(super) fn spelled(spelling: &str) -> Option<(Operator, u8)> {
        Some(match spelling {
            "||" => (Operator::Either, 1),
            "&&" => (Operator::Both, 2),
            "==" => (Operator::Equal, 3),
            "!=" => (Operator::Unequal, 3),
            "<" => (Operator::Less, 3),
            "<=" => (Operator::AtMost, 3),
            ">" => (Operator::Greater, 3),
            ">=" => (Operator::AtLeast, 3),
            "|" => (Operator::Or, 4),
            "^" => (Operator::Xor, 5),
            "&" => (Operator::And, 6),
            "<<" => (Operator::ShiftLeft, 7),
            ">>" => (Operator::ShiftRight, 7),
            "+" => (Operator::Add, 8),
            "-" => (Operator::Subtract, 8),
            "*" => (Operator::Multiply, 9),
            "/" => (Operator::Divide, 9),
            "%" => (Operator::Remainder, 9),
            _ => return None,
        })
    }
}
