//! Puts rewritten functions into a module's text, and keeps every other byte of it.

use std::collections::BTreeMap;
use std::ops::Range;

use lanelaw_codegen::legal::Legal;
use lanelaw_model::target::Target;
use lanelaw_spec::ir::{Function, Signature};
use lanelaw_spec::text::{FunctionOutline, Outline, spell_name, spell_parameter, spell_result};

pub struct Editor<'a> {
    text: &'a str,
    outline: &'a Outline,
    edits: Vec<(Range<usize>, String)>,
    additions: BTreeMap<String, String>,
    groups: Vec<String>,
}

impl<'a> Editor<'a> {
    pub fn new(text: &'a str, outline: &'a Outline) -> Editor<'a> {
        Editor { text, outline, edits: Vec::new(), additions: BTreeMap::new(), groups: Vec::new() }
    }

    /// After any byte order mark, which LLVM does not take.
    fn start(&self) -> usize {
        self.text.len() - self.text.trim_start_matches('\u{feff}').len()
    }

    pub fn has_changes(&self) -> bool {
        !self.edits.is_empty()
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
        if let Some(Target { llvm, .. }) = processor {
            attributes.push(format!(r#""target-cpu"="{}" "target-features"="{}""#, llvm.cpu, llvm.features));
            attributes.extend(function.attribute("tune-cpu").map(|_| format!(r#""tune-cpu"="{}""#, llvm.cpu)));
        }
        self.attribute(place, attributes);
        self.edits.extend(place.body.clone().map(|body| (body, legal.body)));
        self.additions.extend(legal.additions);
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
