//! The book and the README cannot drift: their commands are run, their links followed and their reference generated.

mod commands;
mod formula;
mod links;
pub mod reference;

use std::path::{Path, PathBuf};

use crate::harness::read;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Each page, with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let chapters =
        ["book/src", "book/src/reference"].into_iter().flat_map(|folder| root().join(folder).read_dir().unwrap());
    let paths = chapters
        .map(|entry| entry.unwrap().path())
        .chain(["README.md", "CONTRIBUTING.md"].map(|name| root().join(name)));
    paths.filter(|path| path.extension().is_some_and(|it| it == "md")).map(|path| (path.clone(), read(path))).collect()
}
