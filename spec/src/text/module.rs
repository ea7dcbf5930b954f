//! Reads a module. It is first cut into its top-level items, so that they may come in any order and one that is not
//! supported can be left behind.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Result;
use super::data_layout::DataLayout;
use super::lexer::{self, Class, Token};
use super::parser::{Parser, among, contain};
use crate::diagnostic::{Diagnostic, Position};
use crate::ir::{Body, Module, Operand};

const KEYWORDS: &str = "define declare attributes source_filename module uselistorder uselistorder_bb deplibs";

/// The globals that are left out, each with the reason.
type Refused = FxHashMap<String, Diagnostic>;

impl<'a> Parser<'a> {
    pub fn module(mut self, pointer_bits: Option<u32>) -> Result<Module> {
        let items = self.items()?;
        let mut module = Module::default();
        self.preamble(&items, pointer_bits, &mut module)?;

        let (mut headers, mut refused) = (Vec::new(), Refused::default());
        for item in &items {
            self.at = item.start;
            let token = self.peek();
            match token.class {
                Class::Local => contain(self.named_type(token)).map(drop)?,
                // These only keep other globals from being deleted, and none is.
                Class::Global if among(token.text, "@llvm.used @llvm.compiler.used") => {}
                Class::Global => match contain(self.whole(item, Self::global))? {
                    Ok(global) => module.globals.push(global),
                    Err(refusal) => {
                        if !among(self.token(item.start + 2).text, "external extern_weak") {
                            module.left_out.push(refusal.clone());
                        }
                        refused.insert(token.name()?, refusal);
                    }
                },
                Class::Word if among(token.text, "define declare") => {
                    let name = self.function_name(item)?;
                    if token.text == "define" || !self.token(name).name()?.starts_with("llvm.") {
                        headers.push((item, self.whole(item, |parser| parser.header(name))?));
                    }
                }
                _ => {}
            }
        }
        leave_out_users(&mut module, &mut refused);

        let outside = self.tokens.len();
        for (item, mut header) in headers {
            let braces = self.token(item.end - 1);
            if braces.class == Class::Body {
                lexer::append(&mut self.tokens, braces.text, braces.position)?;
            }
            if let Some(readable) = header.body {
                let body = readable.and_then(|()| self.body(outside, &header.function.signature, &header.parameters));
                let body = contain(body.and_then(|body| check_uses(body, &refused)))?;
                if body.is_err() {
                    header.function.spoiled_calls = self.call_sites(outside..self.tokens.len());
                }
                header.function.body = Some(body);
            }
            self.tokens.truncate(outside);
            module.functions.push(header.function);
        }
        Ok(module)
    }

    /// The tokens of each top-level item.
    pub fn items(&self) -> Result<Vec<Range<usize>>> {
        let (mut starts, mut index) = (Vec::new(), 0);
        while self.token(index).class != Class::End {
            let (token, next) = (self.token(index), self.token(index + 1).text);
            match token.class {
                Class::Word if among(token.text, KEYWORDS) => starts.push(index),
                Class::Word if token.text == "target" && next != "(" => starts.push(index),
                Class::Local | Class::Global | Class::Comdat | Class::Metadata | Class::Summary if next == "=" => {
                    starts.push(index);
                }
                _ if index == 0 => return Err(not_an_item(token)),
                _ => {}
            }
            index = token.after;
        }
        let ends = starts.iter().skip(1).chain([&index]);
        Ok(starts.iter().zip(ends).map(|(&start, &end)| start..end).collect())
    }

    /// Reads `item` with `read`, which must use it up.
    fn whole<T>(&mut self, item: &Range<usize>, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.at = item.start;
        let value = read(self)?;
        if self.at == item.end { Ok(value) } else { Err(not_an_item(self.token(self.at.min(item.end)))) }
    }

    /// The index of the name in a `define` or a `declare`.
    pub fn function_name(&self, item: &Range<usize>) -> Result<usize> {
        let mut outermost = std::iter::successors(Some(item.start), |&index| Some(self.token(index).after))
            .take_while(|&index| index < item.end);
        outermost
            .find(|&index| self.token(index).class == Class::Global && self.token(index + 1).text == "(")
            .ok_or_else(|| self.token(item.start).invalid("expected a function's name and parameters, as in `@f()`"))
    }

    /// Reads what globals and functions depend on: the target, the attribute groups and all the names.
    fn preamble(&mut self, items: &[Range<usize>], pointer_bits: Option<u32>, module: &mut Module) -> Result<()> {
        let (mut data_layout, mut refusal) = (None, None);
        for item in items {
            self.whole(item, |parser| {
                let token = parser.take();
                let redefined = |name: Token| name.invalid(format!("`{}` is defined twice", name.text));
                match (token.class, token.text) {
                    (_, "attributes") => {
                        parser.at = item.start;
                        parser.attribute_group()?;
                    }
                    (_, "source_filename") => _ = parser.assigned_string()?,
                    (_, "target") if parser.eat("triple") => module.triple = Some(parser.assigned_string()?.name()?),
                    (_, "target") => {
                        parser.expect("datalayout")?;
                        data_layout = Some(parser.assigned_string()?).filter(|string| string.text != "\"\"");
                    }
                    (_, "module") => {
                        parser.expect("asm")?;
                        parser.expect_class(Class::String, "a string")?;
                        module.left_out.push(token.unsupported("module assembly"));
                    }
                    (Class::Metadata, name) => {
                        module.has_ident |= name == "!llvm.ident";
                        parser.expect("=")?;
                        parser.eat("distinct");
                        refusal = refusal.take().or(parser.refused_module_flag());
                        parser.skip_metadata()?;
                    }
                    (Class::Local, _) => {
                        parser.expect("=")?;
                        parser.expect("type")?;
                        if !parser.types.declare(token.name()?, parser.at) {
                            return Err(redefined(token));
                        }
                        parser.at = parser.peek().after;
                        while parser.eat("*") || parser.eat("addrspace") || parser.skip_group("(") {}
                    }
                    (Class::Global, _) | (_, "define" | "declare") => {
                        let is_global = token.class == Class::Global;
                        let name = if is_global { token } else { parser.token(parser.function_name(item)?) };
                        if !parser.symbols.insert(name.name()?) {
                            return Err(redefined(name));
                        }
                        parser.at = item.end;
                    }
                    (Class::Comdat, _) => {
                        parser.expect("=")?;
                        parser.expect("comdat")?;
                        parser.expect_class(Class::Word, "the kind of the comdat")?;
                    }
                    _ => parser.at = item.end,
                }
                Ok(())
            })?;
        }
        let triple = module.triple.as_deref().unwrap_or_default();
        self.layout = match data_layout {
            Some(string) => DataLayout::read(string, triple, pointer_bits)?,
            None => pointer_bits.map_or_else(|| DataLayout::of_triple(triple), DataLayout::natural),
        };
        self.layout.refusal = self.layout.refusal.take().or(refusal);
        module.left_out.extend(self.layout.refusal.clone());
        module.data_layout = data_layout.filter(|_| pointer_bits.is_none()).map(|string| string.name()).transpose()?;
        Ok(())
    }

    fn assigned_string(&mut self) -> Result<Token<'a>> {
        self.expect("=")?;
        self.expect_class(Class::String, "a string")
    }

    /// Refuses the node that comes next if it is a module flag that changes the ABI: `!{i32 1, !"key", value}`.
    fn refused_module_flag(&self) -> Option<Diagnostic> {
        let (key, value) = (self.token(self.at + 6), self.token(self.at + 9).text);
        let changes_abi = match key.text {
            "\"target-abi\"" => value != "\"lp64d\"",
            other => other == "\"override-stack-alignment\"",
        };
        (changes_abi && self.token(self.at + 2).text == "i32")
            .then(|| key.unsupported(format_args!("the module flag {} with the value {value}", key.text)))
    }
}

fn not_an_item(token: Token) -> Diagnostic {
    token.expected("a function, a global, a type, attributes or metadata")
}

fn spoiled_use(position: Position, name: &str, cause: &Diagnostic) -> Diagnostic {
    Diagnostic::unsupported(
        position,
        format!("cannot use `@{name}`: on line {}, {}", cause.position.line, cause.message),
    )
}

/// Leaves out each global whose initializer leads to one that is refused.
fn leave_out_users(module: &mut Module, refused: &mut Refused) {
    let mut users = FxHashMap::<&str, Vec<&str>>::default();
    for global in &module.globals {
        for symbol in global.initializer.iter().flat_map(|initializer| initializer.symbols()) {
            users.entry(symbol).or_default().push(&global.name);
        }
    }
    let mut pending: Vec<String> = refused.keys().cloned().collect();
    pending.sort();
    while let Some(name) = pending.pop() {
        for user in users.remove(name.as_str()).unwrap_or_default() {
            let cause = refused[&name].clone();
            refused.entry(user.to_owned()).or_insert(cause);
            pending.push(user.to_owned());
        }
    }
    for global in module.globals.extract_if(.., |global| refused.contains_key(&global.name)) {
        module.left_out.push(spoiled_use(global.position, &global.name, &refused[&global.name]));
    }
}

/// Spoils a body that uses a global which is left out.
fn check_uses(body: Body, refused: &Refused) -> Result<Body> {
    for block in body.blocks.iter().filter(|_| !refused.is_empty()) {
        let uses = block.instructions.iter().map(|instruction| (instruction.position, instruction.kind.operands()));
        for (position, operands) in
            uses.chain([(block.terminator_position, block.terminator.operand().into_iter().collect())])
        {
            for operand in operands {
                let Operand::Constant(_, constant) = operand else { continue };
                if let Some((name, cause)) = constant.symbols().iter().find_map(|&name| refused.get_key_value(name)) {
                    return Err(spoiled_use(position, name, cause));
                }
            }
        }
    }
    Ok(body)
}
