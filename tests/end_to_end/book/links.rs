//! Every link within the project leads to a file, and to a heading if it names one.

use super::{pages, root};
use crate::harness::read;

/// As mdbook and GitHub name a heading.
fn anchor(heading: &str) -> String {
    heading
        .trim_start_matches('#')
        .trim()
        .to_lowercase()
        .replace(' ', "-")
        .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

#[test]
fn links_lead_somewhere() {
    let (mut broken, summary) = (Vec::new(), read("book/src/SUMMARY.md"));
    for (path, text) in pages() {
        let prose = String::from_iter(text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2)));
        for link in
            prose.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.parent().unwrap().join(file) };
            let has_heading = || read(&target).lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            broken.extend(
                (!target.exists() || !heading.is_empty() && !has_heading())
                    .then(|| format!("{}: {link}", path.display())),
            );
        }
        let chapter = path.strip_prefix(root().join("book/src")).ok().filter(|name| !name.ends_with("SUMMARY.md"));
        broken.extend(
            chapter
                .filter(|name| !summary.contains(&format!("({})", name.display())))
                .map(|name| format!("{} is in no part", name.display())),
        );
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_has_the_books_figures() {
    let (readme, figures) = (read("README.md"), read("book/src/figures.md"));
    for target in lanelaw_model::target_names() {
        let cells = |text: &str| {
            let row = text.lines().find(|line| line.starts_with(&format!("| `{target}`"))).expect(target);
            Vec::from_iter(row.split('|').skip(2).take(2).map(String::from))
        };
        assert_eq!(cells(&readme), cells(&figures), "{target}");
    }
}
