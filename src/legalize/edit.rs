//! Puts rewritten functions into a module's text, and keeps every other byte of it.

use std::collections::BTreeMap;
use std::ops::Range;

use lanelaw_codegen::legal::Legal;
use lanelaw_model::target::Target;
use lanelaw_spec::abi::Convention;
use lanelaw_spec::ir::{ALLOCATION_SIZE, Function, Signature};
use lanelaw_spec::text::{FunctionOutline, Outline, spell_name, spell_parameter, spell_result};

pub struct Editor<'a> {
    text: &'a str,
    outline: &'a Outline,
    edits: Vec<(Range<usize>, String)>,
    additions: BTreeMap<String, String>,
    groups: Vec<String>,
}

/// Why a function, whose name is written as `symbol`, cannot be given this signature.
pub fn hindrance(function: &Function, symbol: &str, signature: &Signature) -> Option<&'static str> {
    let types = |it: &Signature| Vec::from_iter(it.parameters.iter().map(|parameter| parameter.ty.clone()));
    // llc ends the name of a `vectorcall` function with the bytes of its parameters.
    let suffix = |it: &Signature| {
        let counted = it.parameters.iter().filter(|parameter| parameter.sret.is_none());
        let bytes = counted.map(|it| it.byval.as_ref().unwrap_or(&it.ty).alloc_size().next_multiple_of(8));
        (it.convention.as_deref() == Convention::VectorCall.keyword()).then(|| bytes.sum::<u64>())
    };
    if function.attribute(ALLOCATION_SIZE).is_some() && types(signature) != types(&function.signature) {
        Some("its `allocsize` would name another parameter")
    } else if !symbol.starts_with(r#"@"\01"#) && suffix(signature) != suffix(&function.signature) {
        Some("llc would give its symbol another suffix")
    } else {
        None
    }
}

/// The attributes that make a target a function's processor.
fn naming(function: &Function, Target { llvm, .. }: &Target) -> impl Iterator<Item = String> {
    let tuning = function.attribute("tune-cpu").map(|_| format!(r#""tune-cpu"="{}""#, llvm.cpu));
    [format!(r#""target-cpu"="{}" "target-features"="{}""#, llvm.cpu, llvm.features)].into_iter().chain(tuning)
}

impl<'a> Editor<'a> {
    pub fn new(text: &'a str, outline: &'a Outline) -> Editor<'a> {
        Editor { text, outline, edits: Vec::new(), additions: BTreeMap::new(), groups: Vec::new() }
    }

    /// After any byte order mark, which LLVM does not take.
    fn start(&self) -> usize {
        self.text.len() - self.text.trim_start_matches('\u{feff}').len()
    }

    /// Makes the module one for the target's architecture, unless it is that already.
    pub fn aim(&mut self, triple: Option<&str>, target: &Target) {
        let architecture = |triple: &str| triple.split('-').next().map(|name| name.replace("amd64", "x86_64"));
        if triple.and_then(architecture) != architecture(target.llvm.triple) {
            let start = self.start();
            let line = format!(
                "target triple = \"{}\"{}",
                target.llvm.triple,
                if self.outline.triple.is_none() { "\n" } else { "" }
            );
            self.edits.push((self.outline.triple.clone().unwrap_or(start..start), line));
            self.edits.extend(self.outline.data_layout.clone().map(|layout| (layout, String::new())));
        }
    }

    /// `processor` is the target, if the function's own attributes do not say it.
    pub fn define(
        &mut self,
        (function, place): (&Function, &FunctionOutline),
        legal: Legal,
        processor: Option<&Target>,
    ) {
        let mut attributes = self.redeclare(function, place, &legal.signature, &legal.names);
        attributes.extend(processor.into_iter().flat_map(|target| naming(function, target)));
        self.attribute(place, attributes);
        self.edits.extend(place.body.clone().map(|body| (body, legal.body)));
        self.additions.extend(legal.additions);
    }

    /// Names the processor of a function that is left.
    pub fn settle(&mut self, (function, place): (&Function, &FunctionOutline), processor: &Target) {
        self.attribute(place, naming(function, processor).collect());
    }

    pub fn declare(&mut self, (function, place): (&Function, &FunctionOutline), signature: &Signature) {
        let attributes = self.redeclare(function, place, signature, &[]);
        self.attribute(place, attributes);
    }

    /// Gives the attributes that go with the new signature. With it, values may travel through memory.
    fn redeclare(
        &mut self,
        function: &Function,
        place: &FunctionOutline,
        signature: &Signature,
        names: &[String],
    ) -> Vec<String> {
        let mut attributes = Vec::from_iter(
            function.attribute("min-legal-vector-width").map(|_| r#""min-legal-vector-width"="512""#.into()),
        );
        if *signature != function.signature {
            let named = |(index, parameter)| {
                names
                    .get(index)
                    .iter()
                    .fold(spell_parameter(parameter), |text, name: &&String| format!("{text} %{}", spell_name(name)))
            };
            let parameters = Vec::from_iter(
                signature.parameters.iter().enumerate().map(named).chain(signature.named.map(|_| "...".into())),
            );
            self.edits.push((
                place.signature.clone(),
                format!("{} {}({})", spell_result(signature), &self.text[place.symbol.clone()], parameters.join(", ")),
            ));
            let pointers = |it: &Signature| it.parameters.iter().filter(|it| it.ty.to_string() == "ptr").count();
            attributes
                .extend((pointers(signature) > pointers(&function.signature)).then(|| "memory(readwrite)".into()));
        }
        attributes
    }

    /// In a group after the function's own, which it wins over.
    fn attribute(&mut self, place: &FunctionOutline, attributes: Vec<String>) {
        let group = attributes.join(" ");
        if !group.is_empty() {
            self.groups.extend((!self.groups.contains(&group)).then(|| group.clone()));
            let number = self.outline.free_group + self.groups.iter().take_while(|it| **it != group).count() as u64;
            self.edits.push((place.attributes_end..place.attributes_end, format!(" #{number}")));
        }
    }

    pub fn finish(mut self) -> String {
        let (mut output, mut at) = (String::new(), self.start());
        let orders = self
            .outline
            .use_orders
            .iter()
            .filter(|_| !self.edits.is_empty())
            .map(|order| (order.clone(), String::new()));
        self.edits.extend(Vec::from_iter(orders));
        self.edits.sort_by_key(|edit| (edit.0.start, edit.0.end));
        for (range, new) in &self.edits {
            output.extend([&self.text[at..range.start], new]);
            at = range.end;
        }
        output += &self.text[at..];
        let groups = (self.outline.free_group..)
            .zip(self.groups)
            .map(|(number, group)| format!("attributes #{number} = {{ {group} }}"));
        let added = Vec::from_iter(self.additions.into_values().chain(groups));
        if added.is_empty() { output } else { format!("{output}\n{}\n", added.join("\n")) }
    }
}
