//! Reads attributes, and sorts them into those that are kept, those that are skipped and those that are refused.
//!
//! An attribute is skipped only if code that ignores it is still right: it is a promise, a hint or a hardening.

use std::collections::BTreeMap;

use super::Result;
use super::parser::{Parser, among};
use super::token::{Class, Token};
use crate::diagnostic::Diagnostic;
use crate::ir::{ALLOCATION_SIZE, Extension, LEAST_VSCALE, NO_RED_ZONE, Parameter};
use crate::types::Type;

const SKIPPED_ON_VALUES: &str = "noundef nocapture captures readonly readnone writeonly nonnull returned nofree immarg \
    dereferenceable_or_null range nofpclass initializes writable dead_on_unwind dead_on_return allocalign allocptr \
    elementtype byref noext";
const REFUSED_ON_VALUES: &str = "nest inalloca preallocated swiftself swiftasync swifterror alignstack";

const SKIPPED_ON_FUNCTIONS: &str = "nounwind uwtable readnone readonly writeonly memory willreturn mustprogress nofree \
    nosync norecurse nocallback noinline alwaysinline inlinehint optnone optsize minsize optdebug optforfuzzing cold hot \
    noreturn speculatable argmemonly inaccessiblememonly inaccessiblemem_or_argmemonly convergent noduplicate nomerge \
    nobuiltin builtin nonlazybind allockind null_pointer_is_valid nocf_check noprofile \
    skipprofile nooutline nodivergencesource nocreateundeforpoison ssp sspstrong sspreq jumptable \
    disable_sanitizer_instrumentation nosanitize_bounds nosanitize_coverage sanitize_address sanitize_hwaddress \
    sanitize_memory sanitize_thread";
const REFUSED_ON_FUNCTIONS: &str = "strictfp denormal_fpenv naked returns_twice alignstack noimplicitfloat \
    safestack shadowcallstack speculative_load_hardening presplitcoroutine preallocated fn_ret_thunk_extern \
    sanitize_memtag";
const REFUSED_STRINGS: &str = "interrupt no_caller_saved_registers no_callee_saved_registers split-stack stackrealign \
    fentry-call patchable-function patchable-function-entry patchable-function-prefix instrument-function-entry-inlined \
    instrument-function-exit-inlined use-soft-float thunk implicit-section-name";

/// The attributes of a function, a call or a group.
#[derive(Clone, Debug, Default)]
pub struct FunctionAttributes {
    pub strings: BTreeMap<String, String>,
    /// The first attribute that is not supported.
    pub refusal: Option<Diagnostic>,
    /// Set by `returns_twice`, which bears on the callers too.
    pub refusal_of_calls: Option<Diagnostic>,
}

fn group_number(token: Token<'_>) -> &str {
    token.text.trim_start_matches(['#', '0'])
}

impl FunctionAttributes {
    fn refuse(&mut self, token: Token) {
        let refusal = token.unsupported(format_args!("the attribute `{}`", token.text));
        if token.text == "returns_twice" {
            self.refusal_of_calls = Some(refusal.clone());
        }
        self.refusal.get_or_insert(refusal);
    }
}

impl<'a> Parser<'a> {
    /// Adds the attributes that come next to those of a parameter or a result. Returns `inreg` if it is among them.
    fn value_attributes(&mut self, parameter: &mut Parameter, type_start: usize) -> Result<Option<Token<'a>>> {
        let mut inreg = None;
        // An attribute is a word or a string.
        while !matches!(self.rest(), [b'%' | b'<' | b',' | b')' | b'0'..=b'9', ..]) {
            let (start, token) = (self.at, self.take_word());
            match token.text {
                "signext" => parameter.extension = Some(Extension::Sign),
                "zeroext" => parameter.extension = Some(Extension::Zero),
                "inreg" => inreg = Some(token),
                "noalias" => parameter.noalias = true,
                "align" => parameter.align = Some(self.alignment()?),
                "dereferenceable" => parameter.dereferenceable = self.parenthesized(Self::number)?,
                "byval" | "sret" if !self.sees("(") => {
                    let pointee = self.pointee_at(type_start)?;
                    let pointee = pointee.ok_or_else(|| token.invalid(format!("`{}` needs its type", token.text)))?;
                    *(if token.text == "byval" { &mut parameter.byval } else { &mut parameter.sret }) = Some(pointee);
                }
                "byval" => parameter.byval = Some(self.parenthesized(Self::memory_type)?),
                "sret" => parameter.sret = Some(self.parenthesized(Self::memory_type)?),
                _ if token.class == Class::String => _ = self.string_value()?,
                word if token.class == Class::Word && among(word, SKIPPED_ON_VALUES) => _ = self.skip_group("("),
                word if token.class == Class::Word && among(word, REFUSED_ON_VALUES) => {
                    return Err(token.unsupported(format_args!("the attribute `{word}`")));
                }
                _ => {
                    self.at = start;
                    break;
                }
            }
        }
        Ok(inreg)
    }

    /// A type and the attributes after it.
    pub fn parameter(&mut self) -> Result<Parameter> {
        let (start, mut parameter) = (self.at, Parameter::from(self.ty()?));
        match self.value_attributes(&mut parameter, start)? {
            Some(inreg) => Err(inreg.unsupported("the attribute `inreg`")),
            None => Ok(parameter),
        }
    }

    /// Attributes and the type after them.
    pub fn result(&mut self) -> Result<Parameter> {
        let start = self.at;
        match self.simple_type() {
            Some(simple) => return Ok(Type::from(simple).into()),
            None if self.sees("void") => return self.type_or_void().map(Parameter::from),
            None => {}
        }
        let mut result = Parameter::from(Type::Void);
        let inreg = self.value_attributes(&mut result, start)?;
        self.address_space()?;
        result.ty = self.type_or_void()?;
        // clang writes `inreg` on an HVX result. It moves a vector result in none of the conventions.
        match inreg.filter(|_| !matches!(result.ty, Type::Vector(..))) {
            Some(inreg) => Err(inreg.unsupported("the attribute `inreg`")),
            None => Ok(result),
        }
    }

    /// The keyword of a calling convention other than C's, if one comes next.
    pub fn convention(&mut self) -> Result<Option<String>> {
        let token = self.peek();
        let word = if token.class == Class::Word { token.text } else { "" };
        let numbered = word.strip_prefix("cc").is_some_and(|number| number.parse::<u32>().is_ok());
        let families = ["amdgpu_", "ptx_", "spir_", "hhvm"];
        if !(word.ends_with("cc") || numbered || families.iter().any(|family| word.starts_with(family))) {
            return Ok(None);
        }
        self.pass(token);
        let keyword = match word {
            "cc" => format!("cc{}", self.number()?),
            _ if self.sees("(") => format!("{word}({})", self.parenthesized(Self::number)?),
            _ => word.to_owned(),
        };
        Ok(Some(keyword).filter(|keyword| keyword != "ccc" && keyword != "cc0"))
    }

    fn string_value(&mut self) -> Result<String> {
        if self.eat("=") { self.expect_class(Class::String, "a string")?.name() } else { Ok(String::new()) }
    }

    /// Adds the function attribute that comes next, if one does.
    pub fn function_attribute(&mut self, attributes: &mut FunctionAttributes) -> Result<bool> {
        if self.sees_byte(b'%') || self.sees_byte(b'{') {
            return Ok(false);
        }
        let (start, token) = (self.at, self.take());
        match token.class {
            Class::AttributeGroup => {
                let group = self.groups.get(group_number(token)).cloned().unwrap_or_default();
                attributes.strings.extend(group.strings);
                attributes.refusal = attributes.refusal.take().or(group.refusal);
                attributes.refusal_of_calls = attributes.refusal_of_calls.take().or(group.refusal_of_calls);
            }
            Class::String => {
                let (key, value) = (token.name()?, self.string_value()?);
                let flushes = key.starts_with("denormal-fp-math") && value.split(',').any(|mode| mode != "ieee");
                if flushes || among(&key, REFUSED_STRINGS) && value != "false" && value != "0" {
                    attributes.refuse(token);
                }
                attributes.strings.insert(key, value);
            }
            Class::Word if token.text == "vscale_range" => {
                let least = self.list("(", Self::number)?.first().copied().unwrap_or(1);
                attributes.strings.insert(LEAST_VSCALE.into(), least.to_string());
            }
            Class::Word if token.text == "allocsize" => {
                self.skip_group("(");
                attributes.strings.insert(ALLOCATION_SIZE.into(), String::new());
            }
            Class::Word if token.text == "noredzone" => {
                _ = attributes.strings.insert(NO_RED_ZONE.into(), String::new())
            }
            Class::Word if among(token.text, SKIPPED_ON_FUNCTIONS) => _ = self.skip_group("("),
            Class::Word if among(token.text, REFUSED_ON_FUNCTIONS) => {
                attributes.refuse(token);
                self.skip_group("(");
            }
            _ => {
                self.at = start;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `attributes #0 = { ... }`.
    pub fn attribute_group(&mut self) -> Result<()> {
        self.expect("attributes")?;
        let name = group_number(self.expect_class(Class::AttributeGroup, "a group such as `#0`")?);
        self.expect("=")?;
        self.expect("{")?;
        let mut attributes = self.groups.remove(name).unwrap_or_default();
        while !self.eat("}") {
            if !self.function_attribute(&mut attributes)? {
                // A newer LLVM may have given the word a meaning.
                attributes.refuse(self.expect_class(Class::Word, "an attribute")?);
                self.skip_group("(");
            }
            if self.eat("=") {
                self.number()?;
            }
        }
        self.groups.insert(name, attributes);
        Ok(())
    }
}
