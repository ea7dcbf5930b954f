//! The lines of one function's body. Equal lines in a block are written once, and unused ones not at all.

use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Count, Element, Type};
use rustc_hash::FxHashMap;

use super::{Value, parts};
use crate::target::Target;

/// What is known of the load or the store that is being written.
#[derive(Clone, Copy, Default)]
pub struct Access {
    pub align: u32,
    pub volatile: bool,
}

pub struct Writer<'t> {
    pub(crate) target: &'t Target,
    pub access: Access,
    /// Why what has been written is not to be used.
    failure: Option<String>,
    /// What each name starts with, with its `%`.
    prefix: String,
    lines: Vec<Line>,
    /// The line of the last label.
    block: usize,
    has_stored_vector: bool,
    /// The last block that has had a barrier since a vector was stored.
    fenced: Option<usize>,
    shared: FxHashMap<String, usize>,
    /// The value that each unknown stands for, and the unknown of each name and width.
    pub(super) bound: FxHashMap<Term, Value>,
    pub(super) unknowns: FxHashMap<(String, u32), Term>,
    /// The terms that this block has.
    pub(super) written: FxHashMap<Term, Value>,
}

struct Line {
    text: String,
    ty: Type,
    has_effect: bool,
    block: usize,
}

impl<'t> Writer<'t> {
    /// No other name in the function may start with `prefix`. It must be used within one [`lanelaw_spec::term::scope`].
    pub fn new(target: &'t Target, prefix: &str) -> Writer<'t> {
        let (access, lines, has_stored_vector, fenced, shared, bound, unknowns, written) = Default::default();
        let prefix = format!("%{prefix}");
        Writer {
            target,
            access,
            failure: None,
            prefix,
            lines,
            block: 0,
            has_stored_vector,
            fenced,
            shared,
            bound,
            unknowns,
            written,
        }
    }

    pub fn pointer(&self) -> Type {
        Type::Scalar(Element::Pointer(self.target.pointer_bits))
    }

    pub(crate) fn refuse(&mut self, cause: impl Into<String>) -> Value {
        self.failure.get_or_insert(cause.into());
        Value::bytes(&[])
    }

    pub fn label(&mut self, name: &str) {
        self.block = self.lines.len();
        self.effect(&Type::Void, format!("{name}:"));
        self.shared.clear();
        self.written.clear();
    }

    fn push(&mut self, ty: &Type, text: String, has_effect: bool) -> Value {
        self.lines.push(Line { text, ty: ty.clone(), has_effect, block: self.block });
        Value::new(ty.clone(), format!("{}{}", self.prefix, self.lines.len() - 1))
    }

    /// A line that stays even if nothing uses it.
    pub fn effect(&mut self, ty: &Type, text: String) -> Value {
        self.push(ty, text, true)
    }

    /// A line that is not shared, such as a load.
    pub fn fresh(&mut self, ty: &Type, text: String) -> Value {
        self.push(ty, text, false)
    }

    pub(crate) fn pure(&mut self, ty: &Type, text: String) -> Value {
        match *self.shared.entry(text.clone()).or_insert(self.lines.len()) {
            line if line < self.lines.len() => Value::new(ty.clone(), format!("{}{line}", self.prefix)),
            _ => self.fresh(ty, text),
        }
    }

    /// Adds to the line of a value, as an edge does to a phi.
    pub fn extend(&mut self, value: &Value, more: &str) {
        let line = self.named_in(value.text()).next().expect("the value has a line");
        let text = &mut self.lines[line].text;
        text.extend([if text.ends_with(']') { ", " } else { " " }, more]);
    }

    fn named_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = usize> + 'a {
        let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        text.split(&self.prefix).skip(1).filter_map(number).filter(|&line| line < self.lines.len())
    }

    pub fn finish(self) -> Result<String, String> {
        let mut work = Vec::from_iter((0..self.lines.len()).filter(|&line| self.lines[line].has_effect));
        let mut is_used = vec![false; self.lines.len()];
        while let Some(line) = work.pop() {
            if !std::mem::replace(&mut is_used[line], true) {
                work.extend(self.named_in(&self.lines[line].text));
            }
        }
        let used = Vec::from_iter(self.lines.iter().enumerate().filter(|line| is_used[line.0]));
        let (is_frozen, prefix) = (self.frozen(&used), &self.prefix);
        let spelled = |(number, Line { text, ty, .. }): (usize, &Line)| match ty {
            Type::Void => format!("{}{text}\n", if text.ends_with(':') { "" } else { "  " }),
            _ if is_frozen[number] => {
                format!("  {prefix}{number}.open = {text}\n  {prefix}{number} = freeze {ty} {prefix}{number}.open\n")
            }
            _ => format!("  {prefix}{number} = {text}\n"),
        };
        let text = used.into_iter().map(spelled).collect();
        self.failure.map_or(Ok(text), Err)
    }

    /// A register has the same bits for all its readers, and the rules count on that, but `undef` has not.
    /// So a line that may have some is frozen, unless just one line of its block computes from it.
    ///
    /// A vector load that a phi reads is frozen too. On Hexagon llc can lose one that nothing else reads.
    fn frozen(&self, used: &[(usize, &Line)]) -> Vec<bool> {
        let (mut readings, mut is_carried_load) = (vec![0; self.lines.len()], vec![false; self.lines.len()]);
        for (_, reader) in used {
            for read in self.named_in(&reader.text) {
                let (line, is_phi) = (&self.lines[read], reader.text.starts_with("phi "));
                readings[read] += 1 + usize::from(is_phi || line.block != reader.block);
                is_carried_load[read] |= is_phi && line.text.starts_with("load <");
            }
        }
        let mut is_open = vec![false; self.lines.len()];
        for &(number, Line { text, has_effect, .. }) in used {
            let inherits = self.named_in(text).any(|read| is_open[read] && readings[read] == 1);
            is_open[number] = !has_effect && !text.starts_with("phi ") && (inherits || text.contains(" undef"));
        }
        (0..self.lines.len()).map(|line| is_open[line] && readings[line] > 1 || is_carried_load[line]).collect()
    }

    /// An instruction such as `add` or `icmp slt`, on values that are viewed at one type.
    pub(crate) fn binary(&mut self, op: &str, ty: &Type, a: &Value, b: &Value) -> Value {
        let (a, b) = (self.view(a, ty), self.view(b, ty));
        let result = if op.contains("cmp ") { ty.with_element(Element::BOOL) } else { ty.clone() };
        self.pure(&result, format!("{op} {a}, {}", b.text()))
    }

    pub(crate) fn unary(&mut self, op: &str, ty: &Type, a: &Value) -> Value {
        let a = self.view(a, ty);
        self.pure(ty, format!("{op} {a}"))
    }

    pub(crate) fn cast(&mut self, op: &str, from: &Type, value: &Value, to: &Type) -> Value {
        let value = self.view(value, from);
        if from == to { value } else { self.pure(to, format!("{op} {value} to {to}")) }
    }

    pub(crate) fn select(&mut self, ty: &Type, condition: &Value, a: &Value, b: &Value) -> Value {
        let (condition, a, b) =
            (self.view(condition, &ty.with_element(Element::BOOL)), self.view(a, ty), self.view(b, ty));
        self.pure(ty, format!("select {condition}, {a}, {b}"))
    }

    /// Lanes of two vectors of one type.
    pub(crate) fn shuffle(&mut self, a: &Value, b: &Value, lanes: impl IntoIterator<Item = u32>) -> Value {
        let lanes = Vec::from_iter(lanes);
        let unread = Value::new(b.ty().clone(), "poison");
        let b = if lanes.iter().all(|&lane| lane < parts(a.ty()).0.min) { &unread } else { b };
        let lanes = Vec::from_iter(lanes.into_iter().map(|lane| format!("i32 {lane}")));
        let ty = Type::Vector(Count::fixed(lanes.len() as u32), parts(a.ty()).1);
        self.pure(&ty, format!("shufflevector {a}, {b}, <{} x i32> <{}>", lanes.len(), lanes.join(", ")))
    }

    /// An intrinsic with no effect, by its name between `llvm.` and its types, on operands that have been viewed.
    pub(crate) fn call(&mut self, name: &str, result: &Type, operands: &[Value]) -> Value {
        self.pure(result, called(name, result, operands))
    }

    /// The same on operands of its result's type, and then on others.
    pub(crate) fn lanewise(&mut self, name: &str, ty: &Type, operands: &[Value], others: &[Value]) -> Value {
        let operands =
            Vec::from_iter(operands.iter().map(|operand| self.view(operand, ty)).chain(others.iter().cloned()));
        self.call(name, ty, &operands)
    }

    /// Comes before a store, and keeps one of a scalar behind all earlier ones of vectors.
    pub(crate) fn order_store(&mut self, is_vector: bool) {
        if is_vector {
            (self.has_stored_vector, self.fenced) = (true, None);
        } else if self.has_stored_vector && self.fenced.replace(self.block) != Some(self.block) {
            self.effect(&Type::Void, r#"call void asm sideeffect "", "~{memory}"()"#.into());
        }
    }

    /// An intrinsic that loads, or with no result one that stores.
    pub(crate) fn transfer(&mut self, name: &str, result: &Type, operands: &[Value]) -> Value {
        if self.access.volatile {
            self.refuse("an intrinsic cannot be volatile");
        }
        self.push(result, called(name, result, operands), *result == Type::Void)
    }

    pub fn load(&mut self, ty: &Type, address: &Value) -> Value {
        let (address, Access { align, volatile }) = (self.view(address, &self.pointer()), self.access);
        self.push(
            ty,
            format!("load {}{ty}, {address}, align {align}", if volatile { "volatile " } else { "" }),
            volatile,
        )
    }

    pub fn store(&mut self, ty: &Type, value: &Value, address: &Value) -> Value {
        let (value, address, Access { align, volatile }) =
            (self.view(value, ty), self.view(address, &self.pointer()), self.access);
        self.effect(
            &Type::Void,
            format!("store {}{value}, {address}, align {align}", if volatile { "volatile " } else { "" }),
        )
    }
}

/// LLVM works out the types in an intrinsic's name, and declares it.
fn called(name: &str, result: &Type, operands: &[Value]) -> String {
    format!("call {result} @llvm.{name}({})", Vec::from_iter(operands.iter().map(Value::to_string)).join(", "))
}
