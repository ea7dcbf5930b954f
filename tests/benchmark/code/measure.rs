//! Counts the instructions that a kernel's code executes, and times it.

use std::process::Command;

use lanelaw_testing::random::BUFFER_BYTES;
use lanelaw_testing::tools::{Error, Processor, Program, START};
use tempfile::TempDir;

/// Where the kernel and its helpers are linked, apart from the driver.
const COUNTED: std::ops::Range<u32> = 0x100_0000..0x200_0000;

pub struct Meter {
    target: &'static str,
    /// The run-time helpers that `conform` supplies.
    helpers: String,
    /// Holds the linker's script.
    folder: TempDir,
}

impl Meter {
    pub fn new(target: &'static str) -> Meter {
        let folder = tempfile::tempdir().unwrap();
        let mut export = Command::new(env!("CARGO_BIN_EXE_lanelaw"));
        export.args(["conform", "--target", target, "--only", "lanewise/add/", "--export"]).arg(folder.path());
        assert!(export.output().unwrap().status.success(), "{export:?} failed");
        let helpers = std::fs::read_to_string(folder.path().join("runtime/helpers.s")).unwrap();
        let script = format!(
            "SECTIONS {{ .driver 0x100000 : {{ *driver.c.o(.text*) }} .rodata 0x200000 : {{ *(.rodata*) }} \
             .data 0x300000 : {{ *(.data* .sdata* .got*) }} .bss 0x400000 : {{ *(.bss* .sbss*) }} \
             .text {:#x} : {{ counted_start = .; *(.text*) counted_end = .; }} }}",
            COUNTED.start
        );
        std::fs::write(folder.path().join("layout.ld"), script).unwrap();
        Meter { target, helpers, folder }
    }

    fn link(&self, code: &str, definitions: &str) -> Result<Program, Error> {
        let driver = [definitions, START, include_str!("driver.c")].concat();
        let sources = [("kernel.s", code), ("helpers.s", &self.helpers), ("driver.c", &driver)];
        Program::build(self.target, &sources, &["-T", self.folder.path().join("layout.ld").to_str().unwrap()])
    }

    /// Over two inputs, helpers included. Hexagon's are packets, and RVV's are at VLEN 128.
    pub fn instructions(&self, code: &str) -> Result<u64, Error> {
        let processor =
            if self.target == "rvv" { Processor::rvv_with_half(128) } else { Processor::of(self.target, 128) };
        let program = self.link(code, if processor == Processor::Bochs { "#define BOCHS\n" } else { "" })?;
        let count = |seed| match processor.clone() {
            Processor::Qemu { program: qemu, cpu } if !self.target.starts_with("x86") => {
                let cpu = cpu.map_or(String::new(), |cpu| format!("-cpu {cpu}"));
                let filter = format!("{:#x}+{:#x}", COUNTED.start, COUNTED.len());
                let log = program.path().with_extension("log");
                let traced = format!("{qemu} {cpu} -one-insn-per-tb -d exec,nochain -dfilter {filter} -D {log:?}");
                Processor::Command(traced).run(&program, &input(seed))?;
                Ok(std::fs::read_to_string(log)?.matches("Trace ").count() as u64)
            }
            _ => figure(&processor, &program, seed),
        };
        (0..2).map(count).sum()
    }

    /// Of the host's clock, for a batch of calls.
    pub fn ticks(&self, code: &str) -> Result<u64, Error> {
        figure(&Processor::Host, &self.link(code, "#define TIMED\n")?, 0)
    }
}

fn input(seed: u64) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(|| rng.u8(..)).take(3 * BUFFER_BYTES).collect()
}

fn figure(processor: &Processor, program: &Program, seed: u64) -> Result<u64, Error> {
    Ok(u64::from_le_bytes(processor.run(program, &input(seed))?.try_into().expect("the driver writes a number")))
}
