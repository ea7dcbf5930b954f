//! Reads a module. It is first cut into its top-level items, so that they may come in any order and one that is not
//! supported can be left behind.

use rustc_hash::FxHashMap;

use super::Result;
use super::data_layout::DataLayout;
use super::math::Math;
use super::parser::{Parser, among, contain};
use super::symbols::Header;
use super::token::{Class, Token};
use crate::diagnostic::{Diagnostic, Position};
use crate::ir::{Body, Module, Operand};
use crate::validate;

/// The globals that are left out, each with the reason.
type Refused = FxHashMap<String, Diagnostic>;

/// A function, a global, a type, or any other thing at the top level.
pub struct Item<'a> {
    /// Those outside all brackets. There is at least one.
    pub tokens: &'a [Token<'a>],
    /// Where the next item starts.
    pub end: usize,
}

impl<'a> Item<'a> {
    pub fn start(&self) -> usize {
        self.tokens[0].start()
    }

    /// Of a `define` or a `declare`.
    pub fn function_name(&self) -> Result<Token<'a>> {
        let pair = self.tokens.windows(2).find(|pair| pair[0].class == Class::Global && pair[1].text == "(");
        pair.map(|pair| pair[0])
            .ok_or_else(|| self.tokens[0].invalid("expected a function's name and parameters, as in `@f()`"))
    }
}

/// Cuts the tokens that are outside all brackets into items.
pub fn items<'a>(mut outermost: &'a [Token<'a>]) -> Result<Vec<Item<'a>>> {
    let starts_item = |tokens: &[Token]| {
        let (token, next) = (&tokens[0], tokens.get(1).map_or("", |next| next.text));
        match token.class {
            Class::Word => match token.text {
                "define" | "declare" | "attributes" | "source_filename" | "module" => true,
                "uselistorder" | "uselistorder_bb" | "deplibs" => true,
                word => word == "target" && next != "(",
            },
            Class::Local | Class::Global | Class::Comdat | Class::Metadata | Class::Summary => next == "=",
            _ => false,
        }
    };
    let mut items = Vec::new();
    while let Some(&first) = outermost.first() {
        if !starts_item(outermost) {
            return Err(not_an_item(first));
        }
        let length = (1..outermost.len()).find(|&index| starts_item(&outermost[index..]));
        let (tokens, rest) = outermost.split_at(length.unwrap_or(outermost.len()));
        items.push(Item { tokens, end: rest.first().map_or(first.source.text.len(), Token::start) });
        outermost = rest;
    }
    Ok(items)
}

impl<'a> Parser<'a> {
    /// Reads and validates it.
    pub fn module(mut self, pointer_bits: Option<u32>) -> Result<Module> {
        let items = items(self.outermost)?;
        let mut module = Module::default();
        self.preamble(&items, pointer_bits, &mut module)?;

        let (mut headers, mut refused) = (Vec::with_capacity(self.symbols.len()), Refused::default());
        for item in &items {
            let token = item.tokens[0];
            match token.class {
                Class::Local => contain(self.named_type(token)).map(drop)?,
                // These only keep other globals from being deleted, and none is.
                Class::Global if among(token.text, "@llvm.used @llvm.compiler.used") => {}
                Class::Global => match contain(self.whole(item, Self::global))? {
                    Ok(global) => module.globals.push(global),
                    Err(refusal) => {
                        if !among(self.nth(item.start(), 2).text, "external extern_weak") {
                            module.left_out.push(refusal.clone());
                        }
                        refused.insert(token.name()?, refusal);
                    }
                },
                Class::Word if matches!(token.text, "define" | "declare") => {
                    let name = item.function_name()?;
                    if token.text == "define" || !name.borrowed_name()?.starts_with("llvm.") {
                        headers.push((item, self.whole(item, |parser| parser.header(name))?));
                    }
                }
                _ => {}
            }
        }
        leave_out_users(&mut module, &mut refused);

        // Each function is validated while it is in the cache, but a fault of the text comes first wherever it is.
        let mut valid = validate::check_globals(&module);
        module.functions.reserve_exact(headers.len());
        for (item, mut header) in headers {
            if let [.., braces @ Token { class: Class::Body, .. }] = item.tokens {
                self.within(braces.start()..braces.end(), |parser| {
                    parser.fill(braces.start(), &mut header, &refused)
                })??;
            }
            valid = valid.and_then(|()| validate::check_function(&header.function));
            module.functions.push(header.function);
        }
        valid.map(|()| module)
    }

    /// Gives a function the body whose `{` is at `brace` and has been passed, or what spoils it.
    fn fill(&mut self, brace: usize, header: &mut Header<'a>, refused: &Refused) -> Result<()> {
        let (start, Some(readable)) = (self.at, header.body.take()) else { return Ok(()) };
        self.served = Math::served_by(&header.function.name);
        let body = readable.and_then(|()| self.body(brace, &header.function.signature, &header.parameters));
        let body = contain(body.and_then(|body| check_uses(body, refused)))?;
        if body.is_err() {
            header.function.spoiled_calls = self.call_sites(start);
        }
        header.function.body = Some(body);
        Ok(())
    }

    /// Reads `item` with `read`, which must use it up.
    fn whole<T>(&mut self, item: &Item, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.at = item.start();
        let value = read(self)?;
        if self.at == item.end { Ok(value) } else { Err(not_an_item(self.token(self.at.min(item.end)))) }
    }

    /// Reads what globals and functions depend on: the target, the attribute groups and all the names.
    fn preamble(&mut self, items: &[Item<'a>], pointer_bits: Option<u32>, module: &mut Module) -> Result<()> {
        let (mut data_layout, mut refusal) = (None, None);
        for item in items {
            self.whole(item, |parser| {
                let token = parser.take();
                let redefined = |name: Token| name.invalid(format!("`{}` is defined twice", name.text));
                match (token.class, token.text) {
                    (_, "attributes") => {
                        parser.at = item.start();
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
                        parser.at = parser.after(parser.at);
                        while parser.eat("*") || parser.eat("addrspace") || parser.skip_group("(") {}
                    }
                    (Class::Global, _) | (_, "define" | "declare") => {
                        let is_global = token.class == Class::Global;
                        let name = if is_global { token } else { item.function_name()? };
                        if !parser.symbols.insert(name.borrowed_name()?) {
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
            None => DataLayout::of_triple(triple, pointer_bits),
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
        if self.nth(self.at, 2).text != "i32" {
            return None;
        }
        let key = Some(self.nth(self.at, 6)).filter(|key| key.class == Class::String)?;
        let value = self.nth(key.start(), 3).text;
        let changes_abi = match &*key.borrowed_name().ok()? {
            "target-abi" => value != "\"lp64d\"",
            other => other == "override-stack-alignment",
        };
        changes_abi.then(|| key.unsupported(format_args!("the module flag {} with the value {value}", key.text)))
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
