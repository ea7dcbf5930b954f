//! The book's table of RISC-V's legal types is made from the model. `LANELAW_WRITE_BOOK=1` writes it anew.

use std::fmt::Write;

use lanelaw_model::rule::{self, Across, Goal, MachineRule, Statement};
use lanelaw_model::target::Target;
use lanelaw_spec::types::Count;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../book/src/rvv-types.md");

const HEAD: &str = "# Legal scalable types

These types take one register group each. A tuple of one has from 2 fields up to the number given, and is moved by
one segment load or store. [RISC-V V](rvv.md) says what becomes of other types. `model/tests/book.rs` makes this page
from the model's shapes and rules.

| type | shape | LMUL | registers | most fields in a tuple |
|---|---|---|---|---|
";

fn machine_rules(target: &Target) -> Vec<MachineRule> {
    let rules = rule::builtin(target).into_iter().flat_map(|file| file.instantiate(target, &[8, 16, 32, 64]).unwrap());
    let statements = rules.flat_map(|rule| rule.instances).map(|instance| instance.statement);
    statements
        .filter_map(|statement| if let Statement::Machine(rule) = statement { Some(rule) } else { None })
        .collect()
}

fn page(target: &Target) -> String {
    let (rules, mut page) = (machine_rules(target), HEAD.to_string());
    let unit = target.classes.iter().map(|class| class.bits).filter(|bits| bits.scalable).min().unwrap().min;
    for bits in [1, 8, 16, 32, 64] {
        for shape in target.shapes.iter().filter(|shape| shape.lane_bits == [bits]) {
            let Some(lanes @ Count { scalable: true, .. }) = shape.lanes else { continue };
            let fields = rules.iter().filter_map(|rule| match rule.goal {
                Goal::Across(Across::Access(access))
                    if rule.lanes == lanes && rule.result.as_ref()?.element.bits() == bits =>
                {
                    Some(access.fields)
                }
                _ => None,
            });
            let fields = fields.max().filter(|&most| most > 1).map_or("none".into(), |most| most.to_string());
            let lmul = match lanes.min * bits {
                _ if bits == 1 => "a mask".into(),
                size if size < unit => format!("1/{}", unit / size),
                size => (size / unit).to_string(),
            };
            let (name, registers) = (shape.name, target[shape.class].span);
            writeln!(page, "| `<{lanes} x i{bits}>` | `{name}` | {lmul} | {registers} | {fields} |").unwrap();
        }
    }
    page + "\n`half` and `bfloat` are held as `i16`, `float` as `i32`, and `double` and `ptr` as `i64`.\n"
}

#[test]
fn the_table_of_legal_scalable_types_is_current() {
    let made = page(lanelaw_model::target("rvv").unwrap());
    if std::env::var_os("LANELAW_WRITE_BOOK").is_some() {
        std::fs::write(PAGE, &made).unwrap();
    }
    assert_eq!(std::fs::read_to_string(PAGE).unwrap(), made, "run this test with LANELAW_WRITE_BOOK=1");
}
