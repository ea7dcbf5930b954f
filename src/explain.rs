//! `lanelaw explain`: each value's layout, the runners-up, and the cost against node-by-node choice.

mod html;

use std::fmt::Write;

use lanelaw_codegen::{ExplainedLayout, ExplainedValue, Explanation, Made};
use serde_json::{Value, json};

use crate::compilation;
use crate::failure::Failure;
use crate::output;

/// Of the JSON report.
const VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    compilation: compilation::Arguments,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// One page, with each value's lanes beside the source and the assembly
    Html,
    /// The e-graph with the choice marked, for Graphviz
    Dot,
}

struct Explained {
    function: String,
    target: &'static str,
    explanation: Explanation,
    /// Its part of the page, or its graph.
    drawing: String,
}

pub fn explain(arguments: &Arguments) -> Result<(), Failure> {
    let compilation = arguments.compilation.read()?;
    let source = compilation.input.text.trim_start_matches('\u{feff}');
    let functions = compilation.each(|unit| {
        let explanation = unit.explain()?;
        let drawing = match arguments.format {
            Format::Html => html::section(unit.function, unit.target.name, source, &explanation, &unit.listing()?),
            Format::Dot => unit.dot()?,
            Format::Text | Format::Json => String::new(),
        };
        Ok(Explained { function: unit.function.name.clone(), target: unit.target.name, explanation, drawing })
    })?;
    for (position, warning) in functions.iter().flat_map(|explained| &explained.explanation.scalarized) {
        output::note(format!(
            "{}:{}:{}: warning: scalarized: {warning}",
            compilation.input.name, position.line, position.column
        ));
    }
    match arguments.format {
        Format::Text => output::print(&functions.iter().map(text).collect::<Vec<_>>().join("\n")),
        Format::Json => output::print_json(
            &json!({ "version": VERSION, "functions": functions.iter().map(report).collect::<Value>() }),
        ),
        Format::Html => output::print(&html::page(&Vec::from_iter(functions.into_iter().map(|it| it.drawing)))),
        Format::Dot => output::print(&String::from_iter(functions.into_iter().map(|it| it.drawing))),
    }?;
    compilation.conclusion()
}

fn headline(
    function: &str,
    target: &str,
    Explanation { cost, lower_bound, node_by_node_cost, .. }: &Explanation,
) -> String {
    let mut text = format!("@{} on {target}: cost {cost:.1}", function.escape_debug());
    if let Some(bound) = lower_bound {
        let gap = if cost == bound { "0".into() } else { format!("{:.2}", (cost - bound).max(0.01)) };
        _ = write!(text, ", gap {gap}");
    }
    text + "; node by node " + &node_by_node_cost.map_or("cannot lower it".into(), |cost| format!("{cost:.1}"))
}

fn text(Explained { function, target, explanation, .. }: &Explained) -> String {
    let (mut text, values) = (headline(function, target, explanation) + "\n", &explanation.values);
    let heading = |value: &ExplainedValue| format!("%{}: {}", value.name.escape_debug(), value.ty);
    let width = values.iter().map(|value| heading(value).chars().count()).max().unwrap_or(0).min(48);
    for value in values {
        let lines = value.made.as_ref().map_or_else(|| vec!["folded into its users, or unused".into()], lines);
        for (index, line) in lines.iter().enumerate() {
            _ = writeln!(text, "  {:width$}  {line}", if index == 0 { heading(value) } else { String::new() });
        }
    }
    text
}

fn lines(made: &Made) -> Vec<String> {
    let steps: Vec<&str> = made.layout.derivation.iter().map(|reshape| reshape.name()).collect();
    let derivation = if steps.is_empty() { String::new() } else { format!(" ({})", steps.join(", ")) };
    let mut lines = vec![format!("{}{derivation} by {}, cost {:.1}", spelled(&made.layout), made.rule, made.cost)];
    for conversion in &made.conversions {
        let place = if conversion.block.contains(" -> ") { "on the edge" } else { "in" };
        lines.push(format!(
            "  converted to {} {place} {}, cost {:.1}",
            spelled(&conversion.to),
            conversion.block,
            conversion.cost
        ));
    }
    let others: Vec<String> =
        made.runners_up.iter().map(|(layout, more)| format!("{} +{more:.1}", spelled(layout))).collect();
    lines.extend((!others.is_empty()).then(|| format!("  runners-up: {}", others.join("; "))));
    lines
}

fn spelled(layout: &ExplainedLayout) -> String {
    if layout.registers == 1 { layout.name.clone() } else { format!("{} x {}", layout.registers, layout.name) }
}

fn report(Explained { function, target, explanation, .. }: &Explained) -> Value {
    let layout = |layout: &ExplainedLayout| {
        let derivation: Value = layout.derivation.iter().map(|reshape| reshape.name()).collect();
        json!({ "name": layout.name, "registers": layout.registers, "derivation": derivation })
    };
    let made = |made: &Made| {
        let conversions = made
            .conversions
            .iter()
            .map(|step| json!({ "to": layout(&step.to), "block": step.block, "cost": step.cost }));
        let others = made.runners_up.iter().map(|(other, more)| json!({ "layout": layout(other), "extra_cost": more }));
        json!({
            "layout": layout(&made.layout),
            "rule": made.rule,
            "cost": made.cost,
            "conversions": conversions.collect::<Value>(),
            "runners_up": others.collect::<Value>(),
        })
    };
    let value = |value: &ExplainedValue| json!({ "name": value.name, "type": value.ty.to_string(), "made": value.made.as_ref().map(made) });
    let warnings = explanation
        .scalarized
        .iter()
        .map(|(at, message)| json!({ "line": at.line, "column": at.column, "message": message }));
    json!({
        "name": function,
        "target": target,
        "cost": explanation.cost,
        "lower_bound": explanation.lower_bound,
        "gap": explanation.lower_bound.map(|bound| explanation.cost - bound),
        "node_by_node_cost": explanation.node_by_node_cost,
        "values": explanation.values.iter().map(value).collect::<Value>(),
        "scalarized": warnings.collect::<Value>(),
    })
}
