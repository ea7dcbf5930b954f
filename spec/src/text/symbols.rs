//! Reads globals and the headers of functions.

use super::Result;
use super::attributes::FunctionAttributes;
use super::instructions::is_inherited;
use super::locals::NewName;
use super::parser::{Parser, contain, fitted};
use super::token::{Class, Token};
use crate::ir::{CALL_LISTS, Constant, Function, Global, Linkage, PRIVATE, SECTION, Signature, Visibility};
use crate::types::{Element, Type};

/// Every function starts on a boundary of this many bytes, on every target.
const FUNCTION_ALIGNMENT: u64 = 4;

/// The words before a global's or a function's type.
#[derive(Default)]
pub struct Prefix {
    pub linkage: Linkage,
    visibility: Visibility,
    /// Whether the linkage says that the definition is in another module.
    elsewhere: bool,
}

/// A function without its body.
pub struct Header<'a> {
    pub function: Function,
    /// The name of each parameter that has one.
    pub parameters: Vec<Option<NewName<'a>>>,
    /// What spoils the body, if anything does; `None` for a declaration.
    pub body: Option<Result<()>>,
}

/// The attribute by which `#pragma clang section` would move such a variable.
fn section_attribute(read_only: bool, initializer: &Constant) -> &'static str {
    match (read_only, initializer) {
        (true, _) if initializer.symbols().is_empty() => "rodata-section",
        (true, _) => "relro-section",
        (false, Constant::Zero | Constant::Undef | Constant::Poison | Constant::Bits(0)) => "bss-section",
        (false, _) => "data-section",
    }
}

impl<'a> Parser<'a> {
    /// It skips the metadata that a declaration has first.
    pub fn prefix(&mut self) -> Result<Prefix> {
        while self.sees_byte(b'!') {
            self.take();
            self.skip_metadata()?;
        }
        let mut prefix = Prefix::default();
        loop {
            let token = self.peek();
            match token.text {
                "private" | "internal" => prefix.linkage = Linkage::Internal,
                "weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "common" => prefix.linkage = Linkage::Weak,
                "extern_weak" => (prefix.linkage, prefix.elsewhere) = (Linkage::Weak, true),
                "external" | "available_externally" => prefix.elsewhere = true,
                "hidden" => prefix.visibility = Visibility::Hidden,
                "protected" => prefix.visibility = Visibility::Protected,
                "default" | "dso_local" | "dso_preemptable" | "dllimport" | "dllexport" => {}
                "unnamed_addr" | "local_unnamed_addr" => {}
                _ => return Ok(prefix),
            }
            self.pass(token);
        }
    }

    /// `@name = ...`.
    pub fn global(&mut self) -> Result<Global> {
        let token = self.take();
        self.expect("=")?;
        let has_initializer = !self.sees("external") && !self.sees("extern_weak");
        let Prefix { mut linkage, visibility, elsewhere } = self.prefix()?;
        self.address_space()?;
        let name = token.name()?;
        let is_list = CALL_LISTS.iter().any(|list| list.0 == name);
        if is_list {
            self.expect("appending")?;
        }
        if let Some(word) = self.eat_any("thread_local appending alias ifunc") {
            return Err(word.unsupported(format_args!("`{}`", word.text)));
        }
        self.eat("externally_initialized");
        let kind = self.eat_any("global constant").ok_or_else(|| self.peek().expected("`global` or `constant`"))?;
        let (is_named, after_name) = (self.peek().class == Class::Local, self.next(self.peek()));
        let ty = match contain(self.memory_type())? {
            Ok(ty) => ty,
            // Of a declared global only the address is needed, so its type may be an opaque one.
            Err(_) if is_named && !has_initializer && self.token(after_name).text != "addrspace" => {
                self.at = after_name;
                Type::Struct { fields: Vec::new(), packed: false }
            }
            Err(refusal) => return Err(refusal),
        };
        let entry = || Type::Struct {
            fields: vec![Type::Scalar(Element::Int(32)), self.pointer(), self.pointer()],
            packed: false,
        };
        if is_list && !matches!(&ty, Type::Array(_, item) if **item == entry()) {
            return Err(token.unsupported(format_args!("`{}` whose entries are not `{}`", token.text, entry())));
        }
        let initializer = has_initializer.then(|| self.constant(&ty)).transpose()?.filter(|_| !elsewhere);
        // Such an entry must be dropped with a comdat, and weak symbols stand in for those.
        let is_tied = |entry: &Constant| !entry.part(2).symbols().is_empty();
        if is_list && matches!(&initializer, Some(Constant::List(entries)) if entries.iter().any(is_tied)) {
            return Err(token.unsupported(format_args!("an entry of `{}` that is tied to other data", token.text)));
        }
        let mut align = self.layout.alignment(&ty).max(if elsewhere { 1 } else { ty.alignment() });
        if initializer.is_some() {
            // The choice is the compiler's, and x86-64's psABI (3.1.2) lets other code count on 16 for an array.
            align = self.layout.preferred(&ty).max(if ty.alloc_size() >= 16 { 16 } else { 1 });
        }
        while self.eat_comma() {
            let word = self.take();
            match word.text {
                "align" => align = self.alignment()?,
                "comdat" => linkage = self.comdat(linkage),
                "no_sanitize_address" | "no_sanitize_hwaddress" | "sanitize_address_dyninit" => {}
                "section" | "partition" | "code_model" | "sanitize_memtag" => {
                    return Err(word.unsupported(format_args!("`{}`", word.text)));
                }
                _ => return Err(word.expected("`align`, `comdat` or `section`")),
            }
        }
        self.skip_attachments()?;
        let mut attributes = FunctionAttributes::default();
        while self.function_attribute(&mut attributes)? {}
        let (position, read_only) = (token.position(), kind.text == "constant");
        let placed = initializer.as_ref().filter(|_| !attributes.strings.is_empty());
        let section = placed.map(|initializer| section_attribute(read_only, initializer));
        if let Some(section) = section.filter(|&section| attributes.strings.contains_key(section)) {
            return Err(token.unsupported(format_args!("the attribute `{section}`")));
        }
        Ok(Global { name, position, linkage, visibility, ty, read_only, align, initializer })
    }

    /// `define ...` or `declare ...`, up to the body. `token` is the function's name.
    pub fn header(&mut self, token: Token<'a>) -> Result<Header<'a>> {
        let keyword = self.take_word();
        let (borrowed, is_private) = (self.sees("available_externally"), self.sees("private"));
        let Prefix { mut linkage, visibility, .. } = self.prefix()?;
        let (mut parameters, mut attributes) = (Vec::with_capacity(4), FunctionAttributes::default());
        let signature = contain(self.signature(token, &mut parameters))?;
        if signature.is_err() {
            self.at = self.after(self.next(token));
        }
        self.header_suffix(keyword, &mut linkage, &mut attributes)?;
        if keyword.text == "define" {
            self.expect_class(Class::Body, "an attribute or `{`")?;
        }

        let name = token.name()?;
        if attributes.refusal_of_calls.is_some() || signature.as_ref().ok().is_none_or(is_inherited) {
            self.callees
                .insert(token.borrowed_name()?, attributes.refusal_of_calls.map_or_else(|| signature.clone(), Err));
        }
        let refusal = self.layout.refusal.clone().or(signature.as_ref().err().cloned()).or(attributes.refusal);
        let body = (keyword.text == "define" && !borrowed).then(|| refusal.map_or(Ok(()), Err));
        let signature = signature.unwrap_or_else(|refusal| Signature {
            unsupported: Some(refusal.message),
            ..Signature::new(Type::Void, [])
        });
        attributes.strings.extend(is_private.then(|| (PRIVATE.into(), String::new())));
        let (position, attributes) = (token.position(), attributes.strings.into_iter().collect());
        let function = Function {
            name,
            position,
            linkage,
            visibility,
            signature,
            attributes,
            body: None,
            spoiled_calls: Vec::new(),
        };
        Ok(Header { function, parameters, body })
    }

    fn signature(&mut self, name: Token, names: &mut Vec<Option<NewName<'a>>>) -> Result<Signature> {
        let (convention, result) = (self.convention()?, self.result()?);
        if self.at != name.start() {
            return Err(self.peek().expected("the function's name"));
        }
        self.pass(name);
        let (mut parameters, mut named) = (Vec::with_capacity(4), None);
        self.list("(", |parser| {
            if named.is_some() {
                return Err(parser.peek().invalid("no parameter may follow `...`"));
            } else if parser.eat("...") {
                named = Some(parameters.len());
            } else {
                parameters.push(parser.parameter()?);
                names.push(parser.new_name());
            }
            Ok(())
        })?;
        Ok(Signature { convention, result, parameters: fitted(parameters), named, unsupported: None })
    }

    /// What stands between the parameters and the body.
    fn header_suffix(
        &mut self,
        keyword: Token,
        linkage: &mut Linkage,
        attributes: &mut FunctionAttributes,
    ) -> Result<()> {
        while !self.sees_byte(b'{') {
            while self.function_attribute(attributes)? {}
            let (start, word) = (self.at, self.take());
            let mut refuse = || _ = attributes.refusal.get_or_insert(word.unsupported(format_args!("`{}`", word.text)));
            match word.text {
                "unnamed_addr" | "local_unnamed_addr" => {}
                "comdat" => *linkage = self.comdat(*linkage),
                "align" if self.alignment()? <= FUNCTION_ALIGNMENT => {}
                "align" => refuse(),
                "addrspace" => {
                    refuse();
                    self.skip_group("(");
                }
                // Assemblers and linkers take these for code, and give other names meanings of their own.
                "section" if self.peek().text == "\".text\"" || self.peek().text.starts_with("\".text.") => {
                    attributes.strings.insert(SECTION.into(), self.take().name()?);
                }
                "section" | "partition" | "gc" => {
                    refuse();
                    self.expect_class(Class::String, "a string")?;
                }
                // A personality only matters to `invoke`, which is refused.
                "personality" => self.skip_typed_constant(),
                "prefix" | "prologue" => {
                    refuse();
                    self.skip_typed_constant();
                }
                _ if word.class == Class::Metadata && keyword.text == "define" => {
                    // Callers look for this hash in the bytes before the function.
                    if word.text == "!kcfi_type" {
                        refuse();
                    }
                    self.skip_metadata()?;
                }
                _ => {
                    self.at = start;
                    break;
                }
            }
        }
        Ok(())
    }

    /// Skips a comdat's name, and gives its member's linkage. Several modules may define that, and the linker keeps one.
    fn comdat(&mut self, linkage: Linkage) -> Linkage {
        self.skip_group("(");
        if linkage == Linkage::External { Linkage::Weak } else { linkage }
    }

    fn skip_typed_constant(&mut self) {
        self.at = self.after(self.at);
        while self.eat("*") || self.skip_group("(") {}
        self.at = self.after(self.at);
        self.eat("inbounds");
        self.skip_group("(");
    }
}
