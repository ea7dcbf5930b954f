//! `lanelaw targets`: the processors, their features and their calling conventions.

use lanelaw_model::target::Target;
use lanelaw_spec::abi::Convention;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::output::{self, Format};

/// Of the JSON report.
const VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Its own features, those that `--features` can add, and its conventions.
fn lists(target: &Target) -> [Vec<&'static str>; 3] {
    let fullest = lanelaw_model::variants(target.name).max_by_key(|variant| variant.features.len());
    let extensions =
        fullest.iter().flat_map(|it| it.features.clone()).filter(|feature| !target.features.contains(feature));
    let conventions =
        Convention::ALL.into_iter().filter(|it| it.family() == target.abi.convention).map(Convention::name);
    [target.features.clone(), extensions.collect(), conventions.collect()]
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let targets = lanelaw_model::target_names()
        .filter_map(lanelaw_model::target)
        .map(|target| (target.name, target.llvm.cpu, lists(target)));
    if arguments.format == Format::Json {
        let report = |(name, cpu, [features, extensions, conventions]): (&str, &str, [Vec<&str>; 3])| json!({ "name": name, "cpu": cpu, "features": features, "extensions": extensions, "conventions": conventions });
        return output::print_json(&json!({ "version": VERSION, "targets": targets.map(report).collect::<Value>() }));
    }
    let heading = ("--target", "LLVM's cpu", [vec!["features"], vec!["--features"], vec!["--conv"]]);
    let row = |(name, cpu, lists): (&str, &str, [Vec<&str>; 3])| {
        let [features, extensions, conventions] = lists.map(|list| list.join(" "));
        format!("{name:13}{cpu:14}{features:23}{extensions:22}{conventions}\n")
    };
    output::print(&String::from_iter([heading].into_iter().chain(targets).map(row)))
}
