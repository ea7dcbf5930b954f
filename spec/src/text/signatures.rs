//! Reads signatures apart from any body: one that a person writes, and those of the calls in a body that is spoiled.

use super::Result;
use super::instructions::{FAST_MATH, inherit};
use super::parser::Parser;
use super::token::Class;
use super::values::read_all;
use crate::ir::{CallSite, Signature};
use crate::types::Type;

/// Reads `CONVENTION RESULT (ARGUMENT, ...)`, in which the convention may be left out and types may have attributes.
/// Arguments after a `...` are unnamed ones.
pub fn read_signature(text: &str, pointer_bits: u32) -> Result<Signature> {
    read_all(text, pointer_bits, |parser| {
        let (first, convention, result) = (parser.peek(), parser.convention()?, parser.result()?);
        let (mut parameters, mut named) = (Vec::new(), None);
        parser.list("(", |parser| {
            if named.is_none() && parser.eat("...") {
                named = Some(parameters.len());
            } else {
                parameters.push(parser.parameter()?);
            }
            Ok(())
        })?;
        let types = parameters.iter().chain([&result]).map(|parameter| &parameter.ty).filter(|ty| **ty != Type::Void);
        types.into_iter().try_for_each(crate::validate::value_type).map_err(|cause| first.invalid(cause))?;
        Ok(Signature { convention, result, parameters, named, unsupported: None })
    })
}

impl Parser<'_> {
    /// The calls in the body being read, from `start` on. One whose types are not supported says so in its signature.
    pub fn call_sites(&mut self, start: usize) -> Vec<CallSite> {
        let mut sites = Vec::new();
        for keyword in Vec::from_iter(self.tokens(start).filter(|token| matches!(token.text, "call" | "invoke"))) {
            let Some(name) = self.callee_name(keyword.start()).filter(|name| !name.starts_with("llvm.")) else {
                continue;
            };
            self.pass(keyword);
            let mut signature = self.call_signature().unwrap_or_else(|refusal| Signature {
                unsupported: Some(refusal.message),
                ..Signature::new(Type::Void, [])
            });
            if let Some(Ok(declared)) = self.callees.get(&*name) {
                inherit(&mut signature, declared);
            }
            sites.push(CallSite { position: keyword.position(), callee: name, signature });
        }
        sites
    }

    /// The name that the call at `at` gives its callee, which is empty for a local pointer. Inline assembly has none.
    fn callee_name(&mut self, mut at: usize) -> Option<String> {
        loop {
            let token = self.token(at);
            at = self.after(at);
            let has_list = self.token(at).text == "(";
            match token.class {
                Class::Global => return token.name().ok().filter(|_| has_list),
                // A named type may stand before the parameters of the function's type.
                Class::Local if has_list => {
                    let past_list = self.after(at);
                    let (next, follows) = (self.token(past_list), self.nth(past_list, 1));
                    if !matches!(next.class, Class::Global | Class::Local) || follows.text != "(" {
                        return (next.text != "asm").then(String::new);
                    }
                }
                Class::End => return None,
                _ if token.text == "asm" => return None,
                _ => {}
            }
        }
    }

    fn call_signature(&mut self) -> Result<Signature> {
        let (_, convention, result) = (self.flags(FAST_MATH), self.convention()?, self.result()?);
        let written = self.sees("(").then(|| self.list("(", Self::type_or_ellipsis)).transpose()?;
        self.take();
        let parameters = self.list("(", |parser| {
            let parameter = parser.parameter()?;
            while !parser.sees(",") && !parser.sees(")") && parser.peek().class != Class::End {
                parser.at = parser.after(parser.at);
            }
            Ok(parameter)
        })?;
        let named = written.and_then(|written| written.iter().position(Option::is_none));
        Ok(Signature { convention, result, parameters, named, unsupported: None })
    }
}
