//! `lanelaw conform` on compilers that are right, and on ones that are broken on purpose.

use std::process::Command;

use lanelaw_testing::tools::{llc_flags, llvm_tool};
use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{MODES, lanelaw, succeeds};

const LANELAW: &str = env!("CARGO_BIN_EXE_lanelaw");
/// Twelve tests, of which one has this line.
const SUMS: [&str; 2] = ["--only", "lanewise/add/"];
const MARK: &str = "grep -q 'add <8 x i16>' {in}";

pub struct Run {
    pub code: i32,
    pub report: Value,
    folder: TempDir,
}

pub fn conform(target: &str, compiler: &str, flags: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let usual =
        ["conform", "-t", target, "--compiler", compiler, "--format=json", "-o", folder.path().to_str().unwrap()];
    let patient = if flags.contains(&"--timeout") { &[][..] } else { &["--timeout", "120"] };
    let answer = lanelaw(&[&usual, patient, flags].concat(), "");
    Run { code: answer.code, report: serde_json::from_str(&answer.stdout).expect(&answer.stderr), folder }
}

impl Run {
    pub fn assert_clean(&self, least: u64) {
        assert_eq!(
            (self.code, &self.report["findings"]),
            (0, &Value::Array(Vec::new())),
            "{}",
            self.report["compiler"]
        );
        assert!(self.report["counts"]["passed"].as_u64().unwrap() >= least, "{}", self.report["counts"]);
    }

    fn only_finding(&self) -> &Value {
        let [finding] = &self.report["findings"].as_array().unwrap()[..] else {
            panic!("{:#}", self.report["findings"])
        };
        assert!(self.code == 1 && finding["instructions"].as_u64().unwrap() <= 15, "{finding:#}");
        finding
    }

    fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }
}

/// What the exported script says, and its exit code.
fn replay(folder: &TempDir, compiler: Option<&str>) -> (String, i32) {
    let mut script = Command::new("sh");
    let output = script.arg(folder.path().join("run.sh")).envs(compiler.map(|it| ("COMPILER", it))).output().unwrap();
    (String::from_utf8(output.stdout).unwrap(), output.status.code().unwrap())
}

fn right(input: &str) -> String {
    format!("'{LANELAW}' lower --mode fast -t x86-sse2 {input}")
}

pub fn llc(target: &str) -> String {
    format!("'{}' {}", llvm_tool("llc").unwrap().display(), llc_flags(target).join(" "))
}

#[test]
fn both_modes_pass_a_slice_on_every_target() {
    let runs = lanelaw_model::target_names().flat_map(|target| MODES.map(|mode| (target, mode)));
    for (number, (target, mode)) in (1..).zip(runs) {
        let compiler = format!("'{LANELAW}' lower --mode {mode} -t {target} {{in}} -o {{out}}");
        conform(target, &compiler, &["--language", "ir", "--shard", &format!("{}/48", 4 * number)]).assert_clean(10);
    }
}

#[test]
fn a_flipped_lane_is_found_replayed_and_excused_by_a_baseline() {
    let flip = r"s/store <8 x i16> %r,/%f = xor <8 x i16> %r, <i16 0, i16 0, i16 0, i16 1, i16 0, i16 0, i16 0, i16 0> store <8 x i16> %f,/";
    let compiler = format!("sed '{flip}' {{in}} | {}", right("- -o {out}"));
    let run = conform("x86-sse2", &compiler, &SUMS);
    let finding = run.only_finding();
    assert_eq!((&finding["kind"], &finding["tests"][0]), (&"wrong-result".into(), &"lanewise/add/v8i16".into()));
    assert!(run.file("finding-1.ll").contains("lane 3 of <8 x i16> at %out is wrong"), "{finding:#}");
    assert_eq!(run.file("junit.xml").matches("<failure").count(), 1);

    let (said, code) = replay(&run.folder, None);
    assert!(code == 1 && said.ends_with("finding-1.ll: wrong result\n"), "{said}");
    for files in ["{in} -o {out}", "'{in}' -o \"{out}\""] {
        assert_eq!(replay(&run.folder, Some(&right(files))).1, 0, "{files}");
    }
    assert!(replay(&run.folder, Some(": {in} >{out}")).0.ends_with("the output cannot be built\n"));
    let leaves = r#": {in}; printf '.globl kernel0\nkernel0: mov $60, %%eax; xor %%edi, %%edi; syscall\n' >{out}"#;
    assert!(replay(&run.folder, Some(leaves)).0.ends_with("the code fails\n"));

    let baseline = run.folder.path().join("report.json");
    let flags = [&SUMS[..], &["--baseline", baseline.to_str().unwrap()]].concat();
    assert_eq!(conform("x86-sse2", &compiler, &flags).code, 0);
    assert_eq!(conform("x86-sse2", &format!("! {MARK} && {compiler}"), &flags).code, 1, "a crash is another fault");
    assert_eq!(
        conform(
            "x86-sse2",
            &format!("sed 's/add <16 x i8>/sub <16 x i8>/; {flip}' {{in}} | {}", right("- -o {out}")),
            &flags
        )
        .code,
        1
    );
}

#[test]
fn a_compiler_or_its_code_that_does_not_behave_is_a_finding_and_the_run_goes_on() {
    let before = |action: &str| format!("if {MARK}; then {action}; fi; {}", right("{in} -o {out}"));
    let after = |code: &str| format!("{} | sed 's/paddw.*/{code}/' >{{out}}", right("{in}"));
    let broken = [
        ("compiler-hang", before("sleep 600")),
        ("compiler-crash", before("kill -SEGV $$")),
        ("compiler-flood", before("exec yes >{out}")),
        ("compiler-flood", before("exec yes >&2")),
        ("code-hang", after("1: jmp 1b")),
        ("code-crash", after("ud2")),
        ("bad-output", after("nonsense")),
        ("bad-output", before("exec mkfifo {out}")),
    ];
    for (kind, compiler) in broken {
        let timeout = if kind.ends_with("hang") { "4" } else { "120" };
        let run = conform(
            "x86-sse2",
            &compiler,
            &["--only", "lanewise/add/v8i16", "--only", "lanewise/add/v4i32", "--timeout", timeout],
        );
        assert_eq!(
            (&run.only_finding()["kind"], &run.report["counts"]["passed"]),
            (&kind.into(), &1.into()),
            "{compiler}"
        );
    }
}

#[test]
fn llc_shifts_a_product_that_has_not_wrapped() {
    let run =
        conform("hexagon-v66", &format!("{} {{in}} -o {{out}}", llc("hexagon-v66")), &["--only", "pair/mul/lshr"]);
    assert_eq!(run.only_finding()["title"], "wrong result: lshr, mul");
    assert_eq!(replay(&run.folder, None).1, 1);
}

#[test]
fn a_compiler_of_c_gets_the_calls_as_c() {
    let compiler = "x86_64-linux-gnu-gcc -O1 -w -S {in} -o {out}";
    conform("x86-sse2", compiler, &["--abi", "gcc", "--only", "call/sysv-argument"]).assert_clean(40);
    let run = conform(
        "x86-sse2",
        &format!("{compiler} -mabi=ms"),
        &["--only", "call/sysv-result-callee/v4i32", "--only", "call/sysv-argument-callee/i32"],
    );
    assert!(run.code == 1 && run.file("finding-1.c").contains("callee0("), "{:#}", run.report);
}

#[test]
fn an_exported_suite_runs_without_lanelaw_and_shards_make_up_the_whole() {
    let (folder, flags) = (tempfile::tempdir().unwrap(), ["--only", "shuffle/zip/v4i32", "--only", "reduce/add/v4i32"]);
    succeeds(&[&["conform", "-t", "x86-sse2", "--export", folder.path().to_str().unwrap()][..], &flags].concat(), "");
    let (said, code) = replay(&folder, Some(&format!("{} {{in}} -o {{out}}", llc("x86-sse2"))));
    assert_eq!((said.matches(": passed\n").count(), code), (2, 0), "{said}");

    let shard = |shard| {
        conform("x86-sse2", &right("{in} -o {out}"), &[&flags[..], &["--shard", shard]].concat()).report["tests"]
            .clone()
    };
    assert_eq!(["1/2", "2/2"].map(|it| shard(it)[0].clone())[..], shard("1/1").as_array().unwrap()[..]);
}

#[test]
fn a_users_function_is_tested_and_its_name_stays_text() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "define <3 x i16> @\"<script>\"(<3 x i16> %a, <3 x i16> %b) {\r\n%c = add <3 x i16> %a, %b\r\nret <3 x i16> %c }").unwrap();
    let flags = [file.path().to_str().unwrap(), "--only", "user/"];
    conform("x86-sse2", &right("{in} -o {out}"), &flags).assert_clean(1);
    let run = conform("x86-sse2", &format!("{} | sed s/paddw/psubw/ >{{out}}", right("{in}")), &flags);
    assert_eq!(run.only_finding()["kind"], "wrong-result");
    assert!(run.file("index.html").contains("&lt;script&gt;") && !run.file("index.html").contains("<script>"));
}

#[test]
fn a_missing_tool_says_what_to_install() {
    let answer = lanelaw(&["conform", "-t", "x86-sse2", "--compiler", "no-such-compiler {in} {out}"], "");
    assert!(answer.code == 2 && answer.stderr.contains("mend --compiler"), "{}", answer.stderr);
    let bare = Command::new(LANELAW)
        .args(["conform", "-t", "rvv", "--compiler", "cp {in} {out}"])
        .env("PATH", "")
        .output()
        .unwrap();
    assert!(
        bare.status.code() == Some(2) && String::from_utf8_lossy(&bare.stderr).contains("install clang"),
        "{bare:?}"
    );
}

#[test]
fn a_register_that_is_not_given_back_is_a_finding() {
    let spoilers = [
        ("x86-sse2", "xorl %ebp, %ebp"),
        ("rvv", "fmv.d.x fs0, zero"),
        ("rvv", "li s0, 0"),
        ("hexagon-v66", "r27 = #0"),
    ];
    for (target, spoiler) in spoilers {
        let compiler =
            format!("'{LANELAW}' lower --mode fast -t {target} {{in}} | sed '/^callee0:/a {spoiler}' >{{out}}");
        let run = conform(target, &compiler, &["--language", "ir", "--only", "argument-callee/i32"]);
        assert!(run.code == 1 && run.report["findings"][0]["kind"] == "code-crash", "{spoiler}: {:#}", run.report);
    }
}

#[test]
fn a_run_in_which_nothing_ran_does_not_pass() {
    let failing = conform("x86-sse2", "false {in} {out}", &SUMS);
    let baseline = failing.folder.path().join("report.json");
    let flags = [&SUMS[..], &["--baseline", baseline.to_str().unwrap(), "--shard", "1/2"]].concat();
    assert_eq!((failing.code, conform("x86-sse2", "false {in} {out}", &flags).code), (1, 3));

    let (folder, reproducer) = (failing.folder.path(), failing.folder.path().join("finding-1.ll"));
    let arguments = ["conform", "--compiler", "false {in} {out}", "-o", folder.to_str().unwrap()];
    let answer = lanelaw(&[&arguments[..], &[reproducer.to_str().unwrap()]].concat(), "");
    assert!(answer.code == 2 && reproducer.exists(), "{}", answer.stderr);
}

#[test]
fn a_right_compiler_passes_a_users_functions_and_one_that_drops_a_variable_does_not() {
    let file = tempfile::Builder::new().prefix("bell\x07").tempfile().unwrap();
    let source = "@count = global i32 0
        define i32 @entry() { %old = load i32, ptr @count %new = add i32 %old, 1 store i32 %new, ptr @count ret i32 %new }
        define void @trials(ptr %p) { store ptr %p, ptr %p ret void }
        define i64 @place() { ret i64 ptrtoint (ptr @count to i64) }
        define float @zero(float %x) { %r = fadd nsz float %x, 0.0 ret float %r }";
    std::fs::write(&file, source).unwrap();
    let flags = [file.path().to_str().unwrap(), "--only", "user/"];
    let run = conform("x86-sse2", &format!("{} {{in}} -o {{out}}", llc("x86-sse2")), &flags);
    run.assert_clean(1);
    assert!(run.report["counts"]["skipped"] == 2 && !run.file("junit.xml").contains('\x07'), "{:#}", run.report);

    let run = conform("x86-sse2", &format!("{} | sed s/^count:/other:/ >{{out}}", right("{in}")), &flags);
    assert_eq!(run.report["findings"][0]["kind"], "bad-output");
    assert!(replay(&run.folder, None).0.ends_with("the output cannot be built\n"));
    assert!(replay(&run.folder, Some(&right("{in} -o {out}"))).0.ends_with("passed\n"));
}
