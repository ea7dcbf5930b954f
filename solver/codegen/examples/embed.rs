// The fast path inside another program: `cargo run -p lanelaw-codegen --example embed`.

use lanelaw_codegen::{Compiler, Symbols};

const SOURCE: &str = "
define <6 x i16> @average(<6 x i16> %a, <6 x i16> %b) {
  %x = zext <6 x i16> %a to <6 x i32>
  %y = zext <6 x i16> %b to <6 x i32>
  %sum = add <6 x i32> %x, %y
  %up = add <6 x i32> %sum, splat (i32 1)
  %half = lshr <6 x i32> %up, splat (i32 1)
  %result = trunc <6 x i32> %half to <6 x i16>
  ret <6 x i16> %result
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let target = lanelaw_model::target("x86-avx2").ok_or("no such target")?;
    let module = lanelaw_spec::text::read(SOURCE, Some(target.pointer_bits))?;
    let (compiler, symbols) = (Compiler::new(target), Symbols::new(&module));
    for function in &module.functions {
        let abi = compiler.abi(&module, function);
        for value in compiler.explain(&symbols, function, abi)?.values {
            let place = value.made.map_or("folded".into(), |made| format!("{} by {}", made.layout.name, made.rule));
            println!("%{}: {place}", value.name);
        }
        let selected = compiler.select(&symbols, function, abi)?;
        println!("{} virtual registers", selected.values.len());
        println!("{}", compiler.assembly(&symbols, function, abi)?);
    }
    Ok(())
}
