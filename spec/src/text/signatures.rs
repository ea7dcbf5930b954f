//! Reads signatures apart from any body: one that a person writes, and those of the calls in a body that is spoiled.

use std::ops::Range;

use super::Result;
use super::instructions::{FAST_MATH, inherit};
use super::lexer::Class;
use super::parser::{Parser, among};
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
    /// The direct calls among some tokens. One whose types are not supported says so in its signature.
    pub fn call_sites(&mut self, tokens: Range<usize>) -> Vec<CallSite> {
        let mut sites = Vec::new();
        for start in tokens.clone() {
            let keyword = self.token(start);
            if keyword.class != Class::Word || !among(keyword.text, "call invoke") {
                continue;
            }
            let outermost = std::iter::successors(Some(start), |&index| Some(self.token(index).after));
            let mut names = outermost.take_while(|&index| index < tokens.end).map(|index| (index, self.token(index)));
            let callee = names.find(|&(index, token)| {
                token.text == "asm"
                    || matches!(token.class, Class::Global | Class::Local)
                        && self.token(index + 1).text == "("
                        && self.token(self.token(index + 1).after).class != Class::Global
                    || token.class == Class::Global
            });
            let Some((index, name)) = callee
                .filter(|callee| callee.1.class == Class::Global)
                .and_then(|(index, token)| Some((index, token.name().ok()?)))
            else {
                continue;
            };
            if name.starts_with("llvm.") || self.token(index + 1).text != "(" {
                continue;
            }
            self.at = start + 1;
            let mut signature = self.call_signature().unwrap_or_else(|refusal| Signature {
                unsupported: Some(refusal.message),
                ..Signature::new(Type::Void, [])
            });
            if let Some(Ok(declared)) = self.callees.get(&name) {
                inherit(&mut signature, declared);
            }
            sites.push(CallSite { position: keyword.position, callee: name, signature });
        }
        sites
    }

    fn call_signature(&mut self) -> Result<Signature> {
        let (_, convention, result) = (self.flags(FAST_MATH), self.convention()?, self.result()?);
        let written = self.sees("(").then(|| self.list("(", Self::type_or_ellipsis)).transpose()?;
        self.at += 1;
        let parameters = self.list("(", |parser| {
            let parameter = parser.parameter()?;
            while !parser.sees(",") && !parser.sees(")") && parser.peek().class != Class::End {
                parser.at = parser.peek().after;
            }
            Ok(parameter)
        })?;
        let named = written.and_then(|written| written.iter().position(Option::is_none));
        Ok(Signature { convention, result, parameters, named, unsupported: None })
    }
}
