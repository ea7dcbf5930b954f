//! A report as one page: the findings, and a matrix of each row by each element type.

use html_escape::encode_quoted_attribute as escaped;

use super::{Entry, Finding, Report, Status};

const COLUMNS: [&str; 14] =
    ["i1", "i4", "i8", "i12", "i16", "i24", "i32", "i48", "i64", "half", "bfloat", "float", "double", "mixed"];

fn cell(tests: &[&Entry]) -> String {
    let count = |status| tests.iter().filter(|test| test.status == status).count();
    let marks = [
        (Status::Failed, "failed", "✗"),
        (Status::Differs, "differs", "≠"),
        (Status::Passed, "passed", "✓"),
        (Status::Skipped, "skipped", "–"),
    ];
    let Some((status, class, mark)) = marks.into_iter().find(|it| count(it.0) > 0) else { return "<td></td>".into() };
    let shown = Vec::from_iter(tests.iter().filter(|test| test.status == status));
    let text = if shown.len() == tests.len() {
        format!("{mark} {}", tests.len())
    } else {
        format!("{mark} {}/{}", shown.len(), tests.len())
    };
    let text = shown[0].finding.map_or(text.clone(), |number| format!("<a href=\"#finding-{number}\">{text}</a>"));
    let names = Vec::from_iter(shown.iter().map(|test| &*test.name)).join("\n");
    format!("<td class=\"{class}\" title=\"{}\">{text}</td>", escaped(&names))
}

fn section(finding @ Finding { number, instructions, tests, .. }: &Finding) -> String {
    let (label, class) = (finding.label(), if finding.fails() { "failed" } else { "differs" });
    let [title, source, account, command, reproducer, names] =
        [&finding.title, &finding.source, &finding.account, &finding.command, &finding.reproducer, &tests.join("\n")]
            .map(|text| escaped(text).into_owned());
    format!(
        "<section id=\"finding-{number}\"><h3><span class=\"{class}\">{label} {number}</span> {title}</h3>\n\
         <p>Reduced to {instructions} instructions, in <code>{reproducer}</code>: <code>{command}</code></p>\n\
         <pre>{source}</pre><pre>{account}</pre>\n<details><summary>Tests: {}</summary><pre>{names}</pre></details></section>\n",
        tests.len()
    )
}

impl Report {
    pub fn html(&self) -> String {
        let columns =
            Vec::from_iter(COLUMNS.into_iter().filter(|column| self.tests.iter().any(|test| test.column == *column)));
        let row = |tests: &[Entry]| {
            let cells =
                columns.iter().map(|column| cell(&Vec::from_iter(tests.iter().filter(|test| test.column == *column))));
            format!("<tr><th scope=\"row\">{}</th>{}</tr>\n", escaped(&tests[0].row), String::from_iter(cells))
        };
        let item = |it: &Finding| {
            format!("<li><a href=\"#finding-{}\">{}</a> ({})</li>\n", it.number, escaped(&it.title), it.label())
        };
        let skip = |(reason, count): (&str, usize)| format!("<p>Skipped {count}: {}.</p>\n", escaped(reason));
        let (target, compiler, seed, summary, style) =
            (self.target, escaped(&self.compiler), self.seed, self.summary(), include_str!("style.css"));
        let [items, skips, heads, rows, sections]: [String; 5] = [
            self.findings.iter().map(item).collect(),
            self.skips().into_iter().map(skip).collect(),
            columns.iter().map(|column| format!("<th scope=\"col\">{column}</th>")).collect(),
            self.tests.chunk_by(|a, b| a.row == b.row).map(row).collect(),
            self.findings.iter().map(section).collect(),
        ];
        format!(
            "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>lanelaw conform: {target}</title>\n<style>\n{style}</style>\n<h1>lanelaw conform: {target}</h1>\n\
             <p><code>{compiler}</code>, seed {seed}</p>\n<p>{summary}.</p>\n{skips}<ol>\n{items}</ol>\n<h2>Matrix</h2>\n\
             <p>✓ passed, ✗ failed, ≠ differs where the ABI's document is silent, – skipped.</p>\n\
             <div class=\"matrix\"><table><thead><tr><td></td>{heads}</tr></thead>\n{rows}</table></div>\n{sections}</html>\n"
        )
    }
}
