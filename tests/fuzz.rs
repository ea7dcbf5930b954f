//! Damaged input is read or refused, and never makes a reader panic. What is read is also lowered or planned.
//!
//! `LANELAW_FUZZ_CASES` runs more cases.

use std::path::Path;

use fastrand::Rng;
use lanelaw_codegen::{Compiler, Symbols};
use lanelaw_model::rule::{Library, RuleFile};
use lanelaw_spec::abi::Authority;
use lanelaw_spec::text;

const ODD_WORDS: [&str; 14] = [
    "0 ",
    "-1 ",
    "4097 ",
    "4294967296 ",
    "99999999999999999999999999999999999999999 ",
    "i0 ",
    "i65 ",
    "i129 ",
    "\"",
    "é",
    "{",
    "<",
    "(",
    "\0",
];

/// One of the texts, with a few words copied, dropped, cut short or replaced.
fn damaged(rng: &mut Rng, texts: &[String]) -> String {
    let [mut words, others] =
        [(); 2].map(|()| Vec::from_iter(texts[rng.usize(..texts.len())].split_inclusive([' ', '\n', '(', '<', ','])));
    for _ in 0..rng.usize(1..4) {
        let (at, own) = (rng.usize(..words.len()), words[rng.usize(..words.len())]);
        words[at] = match rng.u8(..6) {
            0 => "",
            1 => ODD_WORDS[rng.usize(..ODD_WORDS.len())],
            2 => others[rng.usize(..others.len())],
            3 => words[at].get(rng.usize(..3)..).unwrap_or_default(),
            _ => own,
        };
    }
    words.concat()
}

fn fuzz(texts: Vec<String>, usual_cases: u64, read: impl Fn(&str, &str)) {
    let targets = Vec::from_iter(lanelaw_model::target_names());
    for seed in 0..std::env::var("LANELAW_FUZZ_CASES").map_or(usual_cases, |cases| cases.parse().unwrap()) {
        let (text, target) = (damaged(&mut Rng::with_seed(seed), &texts), targets[seed as usize % targets.len()]);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| read(&text, target)));
        assert!(outcome.is_ok(), "case {seed} panics on {target}:\n{text}");
        if seed.is_multiple_of(10_000) {
            println!("{seed} cases");
        }
    }
}

fn project_file(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

#[test]
fn modules() {
    let folders = ["tests/cases", "examples/problems"].map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    let files = folders.iter().flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path());
    let mut texts =
        Vec::from_iter(files.filter(|path| path.extension().is_some_and(|it| it == "ll")).map(project_file));
    texts.push(project_file("spec/tests/reader/everything.ll"));
    texts.extend(project_file("spec/tests/reader/unsupported.ll").split("; ---\n").map(String::from));
    let compilers = Vec::from_iter(
        lanelaw_model::target_names().map(|name| (name, Compiler::new(lanelaw_model::target(name).unwrap()))),
    );
    fuzz(texts, 3000, |text, name| {
        let (target, compiler) =
            (lanelaw_model::target(name).unwrap(), &compilers.iter().find(|it| it.0 == name).unwrap().1);
        let Ok(module) = text::read(text, Some(target.pointer_bits)) else { return };
        module.functions.iter().for_each(|function| _ = compiler.lower(&Symbols::new(&module), function, target.abi));
    });
}

#[test]
fn rules() {
    let libraries =
        lanelaw_model::target_names().map(|name| lanelaw_model::target(name).unwrap().rules).chain([Library::GENERIC]);
    let texts = libraries.flat_map(|library| library.rules).map(|file| file.text.into()).collect();
    fuzz(texts, 300, |text, name| {
        _ = RuleFile::parse("damaged.rules", text)
            .and_then(|file| file.instantiate(lanelaw_model::target(name).unwrap(), &[1, 8, 32]));
    });
}

#[test]
fn signatures() {
    let table = project_file("spec/tests/abi-cases.tsv") + &project_file("spec/tests/abi-disagreements.tsv");
    let texts =
        table.split(['\t', '\n']).filter(|cell| text::read_signature(cell, 64).is_ok()).map(String::from).collect();
    fuzz(texts, 20_000, |text, name| {
        let target = lanelaw_model::target(name).unwrap();
        let Ok(signature) = text::read_signature(text, target.pointer_bits) else { return };
        for authority in [Authority::Platform, Authority::Strict, Authority::Gcc, Authority::Clang, Authority::Llvm] {
            _ = target.abi.under(authority).plan(&signature);
        }
    });
}
