//! Rule files: a user's, and those that are built in.

use lanelaw_spec::diagnostic::Diagnostic;

use super::context::Context;
use super::eval::{Evaluator, Stop};
use super::{Rule, parse, syntax};
use crate::target::Target;

/// A rule file that is compiled in.
#[derive(Clone, Copy, Debug)]
pub struct Embedded {
    /// The path below the crate's `src`.
    pub name: &'static str,
    pub text: &'static str,
}

/// The rule files of one folder.
#[derive(Clone, Copy, Debug)]
pub struct Library {
    /// Files whose definitions every rule file can use.
    pub definitions: &'static [Embedded],
    pub rules: &'static [Embedded],
}

/// The [`Library`] of a folder below `src`: its `definitions.rules`, and the files named.
macro_rules! library {
    ($folder:literal: $($file:literal),* $(,)?) => {
        $crate::rule::Library {
            definitions: &[$crate::rule::library!(@ $folder "definitions")],
            rules: &[$($crate::rule::library!(@ $folder $file)),*],
        }
    };
    (@ $folder:literal $file:literal) => {
        $crate::rule::Embedded {
            name: concat!($folder, "/", $file, ".rules"),
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/", $folder, "/", $file, ".rules")),
        }
    };
}
pub(crate) use library;

impl Library {
    /// The rules that hold on every target.
    pub const GENERIC: Library = library!("generic": "promote", "equal", "divide", "expand-integer", "expand-float");
}

#[derive(Clone, Debug)]
pub struct RuleFile {
    name: String,
    syntax: syntax::File,
    built_in: bool,
}

/// The target-independent rule files, then the target's own.
pub fn builtin(target: &Target) -> Vec<RuleFile> {
    let files = Library::GENERIC.rules.iter().chain(target.rules.rules);
    files.map(|file| RuleFile { name: file.name.into(), syntax: file.syntax(), built_in: true }).collect()
}

impl Embedded {
    fn syntax(&self) -> syntax::File {
        parse::file(self.text).unwrap_or_else(|error| panic!("the built-in {}:{error}", self.name))
    }
}

impl RuleFile {
    pub fn parse(name: &str, text: &str) -> Result<RuleFile, Diagnostic> {
        Ok(RuleFile { name: name.into(), syntax: parse::file(text)?, built_in: false })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every rule of the file, with its instances on `target`.
    ///
    /// `widths` are the integer widths that a range of types takes. Of a built-in file, fewer widths give a subset of
    /// the instances.
    pub fn instantiate(&self, target: &Target, widths: &[u32]) -> Result<Vec<Rule>, Diagnostic> {
        let shared: Vec<_> =
            Library::GENERIC.definitions.iter().chain(target.rules.definitions).map(Embedded::syntax).collect();
        let context = Context::new(target, widths, &self.syntax, &shared, !self.built_in);
        let mut evaluator = Evaluator::new(&context);
        let mut rules = Vec::new();
        for rule in &self.syntax.rules {
            let mut instances = Vec::new();
            let outcome = evaluator.each(&self.syntax.conditions, &mut |evaluator| {
                instances = evaluator.instances(rule)?;
                Ok(())
            });
            if let Err(Stop::Error(diagnostic)) = outcome {
                return Err(diagnostic);
            }
            let (name, text) = (rule.name.clone(), rule.text.clone());
            rules.push(Rule { name, file: self.name.clone(), position: rule.position, text, instances });
        }
        Ok(rules)
    }
}
