//! An explanation as one page: each line of the source with its value's lanes in registers, beside the assembly.

use std::collections::HashMap;

use html_escape::encode_quoted_attribute as escaped;
use lanelaw_codegen::{ExplainedLayout, ExplainedValue, Explanation, Listing};
use lanelaw_model::layout::{Fill, Order};
use lanelaw_spec::ir::Function;
use lanelaw_spec::types::Type;

use super::{headline, spelled};

/// How many of a value's registers are drawn, and the most lanes of one that are numbered.
const DRAWN_REGISTERS: usize = 8;
const NUMBERED_LANES: u32 = 32;

pub fn page(sections: &[String]) -> String {
    let (style, script, sections) = (include_str!("page.css"), include_str!("page.js"), sections.concat());
    format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>lanelaw explain</title>\n<style>\n{style}</style>\n{sections}<script>\n{script}</script>\n</html>\n"
    )
}

pub fn section(
    function: &Function,
    target: &str,
    source: &str,
    explanation: &Explanation,
    listing: &Listing,
) -> String {
    let (body, first) = (function.body.iter().flatten().next().expect("it has been lowered"), function.position.line);
    let instructions = body.instructions();
    let lines = HashMap::<&str, u32>::from_iter(
        instructions.filter_map(|it| Some((&*body.values[it.result?.index()].name, it.position.line))),
    );
    let mut values = HashMap::<u32, String>::new();
    for value in &explanation.values {
        let line = lines.get(&*value.name).or_else(|| lines.get(value.name.rsplit_once('#')?.0));
        values.entry(line.copied().unwrap_or(first)).or_default().push_str(&drawn(value));
    }
    let last = body.blocks.iter().map(|block| block.terminator_position.line).max().unwrap_or(first);
    let row = |(number, text): (u32, &str)| {
        let made = values.get(&number).map_or("", String::as_str);
        format!(
            "<div class=\"line\" id=\"line-{number}\" data-line=\"{number}\"><pre><i>{number}</i>{}</pre>{made}</div>\n",
            escaped(text)
        )
    };
    let code = |(text, line): &(String, Option<u32>)| match line {
        Some(line) => format!("<a href=\"#line-{line}\" data-line=\"{line}\"><i>{line}</i>{}</a>", escaped(text)),
        None => format!("<span><i></i>{}</span>", escaped(text)),
    };
    let rows = String::from_iter((1..).zip(source.lines()).filter(|line| (first..=last).contains(&line.0)).map(row));
    let (title, code) = (
        headline(&function.name, target, explanation),
        String::from_iter(listing.iter().filter(|line| !line.0.is_empty()).map(code)),
    );
    format!(
        "<h1>{}</h1>\n<p>Each row of cells is a register, lowest lane first. A hatched lane is padding, and the pale part of a lane is \
         spare bits. Point at a line to see its instructions.</p>\n<main><div>\n{rows}</div><pre class=\"assembly\">{code}</pre></main>\n",
        escaped(&title)
    )
}

fn drawn(value: &ExplainedValue) -> String {
    let Some(made) = &value.made else { return String::new() };
    let (name, layout, rule) = (escaped(&value.name), spelled(&made.layout), escaped(&made.rule));
    let mut text = format!(
        "<p><b>%{name}</b> in <b>{layout}</b> by {rule}, cost {:.1}</p>{}",
        made.cost,
        registers(&value.ty, &made.layout)
    );
    for step in &made.conversions {
        let (layout, block, lanes) = (spelled(&step.to), escaped(&step.block), registers(&value.ty, &step.to));
        text += &format!(
            "<p class=\"conversion\">converted to <b>{layout}</b> in {block}, cost {:.1}</p>{lanes}",
            step.cost
        );
    }
    format!("<div class=\"value\">{text}</div>")
}

/// Nothing for a scalar, or where an element takes several lanes.
fn registers(ty: &Type, &ExplainedLayout { layout, registers, .. }: &ExplainedLayout) -> String {
    let Type::Vector(lanes, element) = ty else { return String::new() };
    if element.bits() > layout.lane_bits {
        return String::new();
    }
    let is_spread = element.bits() == 1 && layout.fill == Fill::Sign;
    let (each, used) =
        (layout.lanes.min, if is_spread { 100 } else { (100 * element.bits() / layout.lane_bits).max(12) });
    let bits = each * layout.lane_bits.max(16);
    let register = |register: u32| {
        let cell = |place: u32| match if layout.order == Order::Apart {
            register / 2 * 2 * each + 2 * place + register % 2
        } else {
            register * each + place
        } {
            lane if lane >= lanes.min => "<s></s>".into(),
            lane if each <= NUMBERED_LANES => format!("<u>{lane}</u>"),
            _ => "<u></u>".to_owned(),
        };
        format!("<div>{}</div>", String::from_iter((0..each).map(cell)))
    };
    let more = registers
        .checked_sub(DRAWN_REGISTERS + 1)
        .map_or(String::new(), |more| format!("<p>and {} more</p>", more + 1));
    let (side, rows) = (
        if layout.fill == Fill::Top { "left" } else { "right" },
        String::from_iter((0..registers.min(DRAWN_REGISTERS) as u32).map(register)),
    );
    format!("<div class=\"registers\" style=\"--used: {used}%; --side: {side}; --bits: {bits}\">{rows}{more}</div>")
}
