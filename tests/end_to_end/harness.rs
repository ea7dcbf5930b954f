//! Runs the binary, and the code that it writes.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use lanelaw_testing::random::{BUFFER_BYTES, Inputs};
use lanelaw_testing::tools::{Error, Processor, Program, START};

pub const X86: [&str; 4] = ["x86-sse2", "x86-sse4", "x86-avx2", "x86-avx512"];
pub const MODES: [&str; 2] = ["optimal", "fast"];

pub struct Answer {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `lanelaw` from the project's root, with `input` on its standard input.
pub fn lanelaw(arguments: &[&str], input: &str) -> Answer {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanelaw"));
    command.args(arguments).current_dir(env!("CARGO_MANIFEST_DIR"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that fails early has closed the pipe.
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Answer { code: output.status.code().expect("no signal ends lanelaw"), stdout, stderr }
}

/// The standard output of a command that must succeed.
pub fn succeeds(arguments: &[&str], input: &str) -> String {
    let answer = lanelaw(arguments, input);
    assert_eq!(answer.code, 0, "lanelaw {}\n{}\n{input}", arguments.join(" "), answer.stderr);
    answer.stdout
}

pub fn lower(source: &str, target: &str) -> String {
    lower_in("optimal", source, target)
}

pub fn lower_in(mode: &str, source: &str, target: &str) -> String {
    succeeds(&["lower", "-", "--target", target, "--mode", mode], source)
}

/// The lines of assembly that are neither labels nor directives.
pub fn instruction_lines(assembly: &str) -> impl Iterator<Item = &str> {
    assembly.lines().filter(|line| line.starts_with('\t') && !line.starts_with("\t."))
}

pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// The `.ll` files of a folder of the project, of which there must be some.
pub fn sources(folder: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    paths.sort();
    assert!(!paths.is_empty(), "{folder} has no .ll file");
    paths
}

/// For x86 below AVX2, a processor that refuses anything newer.
pub fn processor(target: &str) -> Processor {
    match target {
        "x86-sse2" => Processor::emulated_x86("Opteron_G1"),
        "x86-sse4" => Processor::emulated_x86("Nehalem"),
        "x86-avx512" => Processor::avx512(),
        "hexagon-v66" => Processor::hexagon(),
        "rvv" => Processor::rvv(256),
        _ => Processor::x86(),
    }
}

/// Links files that define `kernel(out, a, b, n)` with the driver.
pub fn link(target: &str, files: &[(&str, &str)]) -> Program {
    let adapt =
        |&(name, text): &(&str, &str)| if name.ends_with(".s") { processor(target).adapt(text) } else { text.into() };
    let texts: Vec<String> = files.iter().map(adapt).collect();
    let files = files.iter().zip(&texts).map(|(file, text)| (file.0, text.as_str()));
    let driver = [START, include_str!("driver.c")].concat();
    let files: Vec<_> = files.chain([("driver.c", driver.as_str())]).collect();
    Program::build(target, &files, &[]).unwrap()
}

/// The three buffers after a call on each of `inputs`.
pub fn execute(processor: &Processor, program: &Program, inputs: &[Inputs]) -> Vec<[Vec<u8>; 3]> {
    try_execute(processor, program, inputs).unwrap()
}

pub fn try_execute(processor: &Processor, program: &Program, inputs: &[Inputs]) -> Result<Vec<[Vec<u8>; 3]>, Error> {
    let bytes = |inputs: &Inputs| [inputs.buffers.concat(), inputs.n.to_le_bytes().into()].concat();
    let output = processor.run(program, &inputs.iter().flat_map(bytes).collect::<Vec<u8>>())?;
    assert_eq!(output.len(), inputs.len() * 3 * BUFFER_BYTES);
    Ok(output
        .chunks(3 * BUFFER_BYTES)
        .map(|call| [0, 1, 2].map(|i| call[i * BUFFER_BYTES..][..BUFFER_BYTES].to_vec()))
        .collect())
}

/// Says where buffers first differ.
pub fn assert_same(found: &[Vec<u8>; 3], expected: &[Vec<u8>; 3], what: &str) {
    for (name, (found, expected)) in ["out", "a", "b"].into_iter().zip(found.iter().zip(expected)) {
        if let Some(at) = (0..BUFFER_BYTES).find(|&at| found[at] != expected[at]) {
            panic!("{what}: byte {at} of %{name} is {:#04x}, not {:#04x}", found[at], expected[at]);
        }
    }
}

pub fn runs_right_in(mode: &str, source: &str, target: &str) {
    runs_right_as(&lower_in(mode, source, target), source, target);
}

/// Runs the assembly of a module's `kernel` once, and compares what it leaves with what the semantics does.
pub fn runs_right_as(code: &str, source: &str, target: &str) {
    let (module, inputs) = (lanelaw_spec::text::read(source, None).unwrap(), [Inputs { n: 7, ..Inputs::new(1) }]);
    let program = link(target, &[("kernel.s", code)]);
    assert_same(&execute(&processor(target), &program, &inputs)[0], &inputs[0].expected(&module), target);
}
