//! The e-graph in Graphviz's language, with the choice marked.
//!
//! Each box is a value's class. It has the equal ways to compute the value, as ellipses, and the cheapest way to make it
//! in each layout. What was chosen is filled, and heavy edges lead to its operands.

use std::collections::BTreeMap;
use std::fmt::Write;

use lanelaw_codegen::select::{Kind, instructions};

use crate::choices::Way;
use crate::decision::Decision;
use crate::graph::Node;

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

fn operation(kind: &Kind) -> String {
    match kind {
        Kind::Apply(typed) => typed.op.to_string(),
        Kind::Lookup => "look up".into(),
        Kind::Pack(way) => format!("{way:?}").to_lowercase(),
        Kind::Reduce(op) => format!("reduce {op}"),
        _ => format!("{kind:?}").chars().take_while(char::is_ascii_alphabetic).collect::<String>().to_lowercase(),
    }
}

pub fn dot(name: &str, decision @ Decision { graph, choices, .. }: &Decision) -> String {
    let (target, mut text) = (
        graph.analysis.rules.catalog.target,
        format!("digraph {} {{\n  compound=true; rankdir=RL; node [fontsize=10];\n", quoted(name)),
    );
    let (mut edges, cost) = (String::new(), |way: &Way| way.price.get().least());
    for (index, value) in choices.values.iter().enumerate() {
        let mut edge = |from: &str, class, style: &str| {
            let others = choices.position(graph.find(class)).filter(|&other| other != index);
            others.iter().for_each(|to| _ = writeln!(edges, "  {from} -> v{to}_0 [lhead=cluster_{to}, {style}];"));
        };
        _ = writeln!(
            text,
            "  subgraph cluster_{index} {{\n    label={}; style=rounded;",
            quoted(&format!("line {}: {}", value.place.position.line, value.ty))
        );
        for (number, maker) in graph[value.class].iter().filter_map(Node::maker).enumerate() {
            _ = writeln!(text, "    v{index}_{number} [label={}];", quoted(&operation(maker.kind)));
            maker.children.iter().for_each(|&child| edge(&format!("v{index}_{number}"), child, "color=gray"));
        }
        let (chosen, mut ways) =
            (decision.way(index), Vec::from_iter(value.ways.iter().filter(|way| cost(way).is_some())));
        ways.sort_by_key(|way| std::cmp::Reverse(cost(way)));
        for (number, way) in
            BTreeMap::from_iter(ways.into_iter().chain(chosen).map(|way| (way.result, way))).into_values().enumerate()
        {
            let is_chosen = chosen.is_some_and(|chosen| std::ptr::eq(chosen, way));
            let layout = way.result.map_or("effect".into(), |layout| target.describe(layout, value.ty.bits));
            let label =
                quoted(&format!("{layout}\n{}, cost {:.1}", way.method.name(), instructions(cost(way).unwrap_or(0))));
            let style = if is_chosen { "style=filled, fillcolor=gold" } else { "color=gray, fontcolor=gray40" };
            _ = writeln!(text, "    w{index}_{number} [shape=box, label={label}, {style}];");
            way.needs()
                .filter(|_| is_chosen)
                .for_each(|need| edge(&format!("w{index}_{number}"), need.class, "penwidth=2"));
        }
        text += "  }\n";
    }
    text + &edges + "}\n"
}
