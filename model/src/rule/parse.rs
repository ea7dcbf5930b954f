//! Reads a rule file's text into its syntax.
//!
//! Line ends matter in one way only: outside brackets, one ends a run of arguments.

use lanelaw_spec::diagnostic::{Diagnostic, Position};
use rustc_hash::FxHashMap;

use super::lex::{Class, Token, tokens};
use super::syntax::{Binder, Clause, Definition, Expr, File, Form, Holding, Kind, Operator, Template};

const VERSION: &str = "1";
const MAX_BYTES: usize = 1 << 20;
const MAX_NESTING: u32 = 48;

type Parsed<T> = Result<T, Diagnostic>;

pub(super) fn file(text: &str) -> Parsed<File> {
    if text.len() > MAX_BYTES {
        return Err(Diagnostic::invalid(Position::default(), format!("a rule file has at most {MAX_BYTES} bytes")));
    }
    Parser { lines: text.lines().collect(), tokens: tokens(text)?, next: 0, nesting: 0 }.file()
}

struct Parser<'a> {
    lines: Vec<&'a str>,
    tokens: Vec<Token<'a>>,
    next: usize,
    nesting: u32,
}

impl<'a> Parser<'a> {
    fn file(&mut self) -> Parsed<File> {
        if !(self.eat("lanelaw") && self.eat("rules")) {
            return Err(self.expected(&format!("the first line, `lanelaw rules {VERSION}`")));
        }
        if self.peek().class == Class::Number && self.peek().text != VERSION {
            let message = format!("this is version {} of the format, and lanelaw reads {VERSION}", self.peek().text);
            return Err(Diagnostic::unsupported(self.peek().position, message));
        }
        self.expect(VERSION)?;
        let mut file = File { conditions: self.clauses(false)?, ..File::default() };
        let mut lines = FxHashMap::default();
        loop {
            let kind = match self.peek().text {
                "" => return Ok(file),
                "define" => {
                    file.definitions.push(self.definition()?);
                    continue;
                }
                "rule" => Kind::Rule,
                "equal" => Kind::Equal,
                "expand" => Kind::Expand,
                "promote" => Kind::Promote,
                _ => return Err(self.expected("`rule`, `equal`, `expand`, `promote` or `define`")),
            };
            let rule = self.template(kind)?;
            if let Some(line) = lines.insert(rule.name.clone(), rule.position.line) {
                let message = format!("line {line} already has a rule named `{}`", rule.name);
                return Err(Diagnostic::invalid(rule.position, message));
            }
            file.rules.push(rule);
        }
    }

    fn definition(&mut self) -> Parsed<Definition> {
        self.take();
        let (name, parameters, clauses) = (self.name()?, self.names(), self.clauses(false)?);
        self.expect("=")?;
        Ok(Definition { name, parameters, clauses, body: self.application()? })
    }

    fn template(&mut self, kind: Kind) -> Parsed<Template> {
        if !self.starts_line() {
            return Err(self.expected("a new line before the next rule"));
        }
        let position = self.take().position;
        let name = self.name()?;
        let (mut head, mut lanes, mut align) = (self.clauses(true)?, None, None);
        while kind == Kind::Rule && matches!(self.peek().text, "lanes" | "align") {
            let setting = if self.take().text == "lanes" { &mut lanes } else { &mut align };
            *setting = Some(self.atom()?);
            head.extend(self.clauses(true)?);
        }
        self.eat(":");
        let left = self.application()?;
        let result = if self.eat(":") { Some(self.holding()?) } else { None };
        let body = self.clauses(false)?;
        self.expect("=")?;
        let mut right = vec![self.application()?];
        while kind == Kind::Rule && self.eat(",") {
            right.push(self.application()?);
        }
        let text = self.text_from(position.line);
        Ok(Template { kind, name, position, text, head, lanes, align, left, result, body, right })
    }

    /// The lines from `line` to the last token taken, with the comment just above.
    fn text_from(&self, line: u32) -> String {
        let (first, end) = (line as usize - 1, self.tokens[self.next - 1].position.line as usize);
        let comment = self.lines[..first].iter().rev().take_while(|line| line.starts_with(';')).count();
        self.lines[first - comment..end].join("\n")
    }

    fn clauses(&mut self, may_repeat: bool) -> Parsed<Vec<Clause>> {
        let mut clauses = Vec::new();
        loop {
            if may_repeat && self.eat("for") {
                clauses.push(self.parameter()?);
                while self.eat(",") {
                    clauses.push(self.parameter()?);
                }
            } else if self.eat("let") {
                let binder = self.binder()?;
                self.expect("=")?;
                clauses.push(Clause::Let(binder, self.application()?));
            } else if matches!(self.peek().text, "if" | "unless") {
                clauses.push(Clause::Condition(self.take().text == "if", self.application()?));
            } else {
                return Ok(clauses);
            }
        }
    }

    fn parameter(&mut self) -> Parsed<Clause> {
        let binder = self.binder()?;
        self.expect("in")?;
        let mut values = vec![self.atom()?];
        values.extend(self.atoms()?);
        Ok(Clause::For(binder, values))
    }

    fn binder(&mut self) -> Parsed<Binder> {
        if !self.eat("[") {
            return Ok(Binder::One(self.name()?));
        }
        let names = self.names();
        self.expect("]")?;
        Ok(Binder::Tuple(names))
    }

    fn holding(&mut self) -> Parsed<Holding> {
        let first = self.atom()?;
        let (shape, element) = if self.at_argument() { (Some(first), self.atom()?) } else { (None, first) };
        let promoted = if self.eat("in") { Some((self.atom()?, self.atom()?)) } else { None };
        Ok(Holding { shape, element, promoted })
    }

    /// An atom, or a name with its arguments.
    fn application(&mut self) -> Parsed<Expr> {
        let first = self.atom()?;
        match first.form {
            Form::Name(name) if self.at_argument() => Ok(Expr { form: Form::Call(name, self.atoms()?), ..first }),
            _ => Ok(first),
        }
    }

    fn at_argument(&self) -> bool {
        let Token { class, text, .. } = self.peek();
        (matches!(class, Class::Name | Class::Number) || matches!(text, "(" | "[" | "{"))
            && (self.nesting > 0 || !self.starts_line())
    }

    fn atoms(&mut self) -> Parsed<Vec<Expr>> {
        let mut atoms = Vec::new();
        while self.at_argument() {
            atoms.push(self.atom()?);
        }
        Ok(atoms)
    }

    fn atom(&mut self) -> Parsed<Expr> {
        let first = self.primary()?;
        if !self.eat("..") {
            return Ok(first);
        }
        Ok(Expr { position: first.position, form: Form::Range(Box::new([first, self.primary()?])) })
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let token = self.peek();
        let form = match (token.class, token.text) {
            (Class::Name, _) => Form::Name(self.name()?),
            (Class::Number, _) => Form::Number(number(self.take())?),
            (_, "(") => self.bracketed(")", Self::call_or_operand)?,
            (_, "[") => self.bracketed("]", |parser| Ok(Form::List(parser.atoms()?, parser.clauses(true)?)))?,
            (_, "{") => self.bracketed("}", |parser| Ok(parser.infix(0)?.form))?,
            _ => return Err(self.expected("a name, a number or an opening bracket")),
        };
        Ok(Expr { position: token.position, form })
    }

    fn bracketed(&mut self, close: &str, inside: impl FnOnce(&mut Self) -> Parsed<Form>) -> Parsed<Form> {
        let outside = self.nesting;
        self.descend()?;
        let form = inside(self)?;
        self.nesting = outside;
        self.expect(close)?;
        Ok(form)
    }

    /// Takes a token that makes the tree one level deeper.
    fn descend(&mut self) -> Parsed<()> {
        let position = self.take().position;
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(Diagnostic::invalid(position, format!("nested over {MAX_NESTING} deep; use `let`")));
        }
        Ok(())
    }

    fn call_or_operand(&mut self) -> Parsed<Form> {
        let name = self.name()?;
        Ok(if self.eat(":") { Form::Operand(name, Box::new(self.holding()?)) } else { Form::Call(name, self.atoms()?) })
    }

    fn infix(&mut self, weakest: u8) -> Parsed<Expr> {
        let mut left = self.primary()?;
        while let Some((operator, strength)) = Operator::spelled(self.peek().text).filter(|found| found.1 > weakest) {
            self.descend()?;
            left =
                Expr { position: left.position, form: Form::Infix(operator, Box::new([left, self.infix(strength)?])) };
        }
        Ok(left)
    }

    fn name(&mut self) -> Parsed<String> {
        if self.peek().class == Class::Name { Ok(self.take().text.into()) } else { Err(self.expected("a name")) }
    }

    fn names(&mut self) -> Vec<String> {
        std::iter::from_fn(|| (self.peek().class == Class::Name).then(|| self.take().text.into())).collect()
    }

    fn starts_line(&self) -> bool {
        self.tokens[self.next - 1].position.line < self.peek().position.line
    }

    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    /// Callers have seen that the token is not the end.
    fn take(&mut self) -> Token<'a> {
        self.next += 1;
        self.tokens[self.next - 1]
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let token = self.peek();
        let found = if token.class == Class::End { "the end of the file".into() } else { format!("`{}`", token.text) };
        Diagnostic::invalid(token.position, format!("expected {what}, found {found}"))
    }
}

fn number(token: Token) -> Parsed<u64> {
    let digits = token.text.replace(['-', '_'], "");
    let value = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    match value {
        Ok(value) if token.text.starts_with('-') => Ok(value.wrapping_neg()),
        Ok(value) => Ok(value),
        Err(_) => Err(Diagnostic::invalid(token.position, format!("`{}` is not a number of 64 bits", token.text))),
    }
}
