//! Unpacks the tables that `lanelaw derive` wrote, so that the library can read them in place.

use std::fs::File;
use std::path::Path;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=tables.br");
    let folder = std::env::var_os("OUT_DIR").expect("cargo names a folder");
    let mut tables = Vec::new();
    brotli::BrotliDecompress(&mut File::open("tables.br")?, &mut tables)?;
    std::fs::write(Path::new(&folder).join("tables"), tables)
}
