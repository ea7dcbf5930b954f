//! Runs freestanding programs for each target, on the host or in an emulator.

mod bochs;
mod process;
mod program;
mod tools;

pub use process::{Ending, Limits};
pub(crate) use process::{bounded, quoted};
pub use program::Program;
pub(crate) use program::object;
pub(crate) use tools::CLANG_FLAGS;
pub use tools::{find, llc_flags, llvm_tool, package, target_flags};

/// C that starts a program at `int serve(void)`, and gives it `system_call` and the C library's block copies.
pub const START: &str = include_str!("start.c");

#[derive(thiserror::Error)]
pub enum Error {
    #[error("`{0}` is not on PATH; on Debian and Ubuntu, install {package}", package = package(.0))]
    Missing(String),
    /// What a tool said of its input.
    #[error("{0}")]
    Refused(String),
    #[error("the program {0}")]
    Ended(Ending),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// As the message, which is what a failed test shows.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// What runs a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Processor {
    Host,
    /// A Skylake server, which QEMU cannot be.
    Bochs,
    Qemu {
        program: &'static str,
        cpu: Option<String>,
    },
    /// A shell command, to which the program's path is added.
    Command(String),
}

impl Processor {
    /// The host, unless it lacks a feature of x86-64-v3.
    pub fn x86() -> Processor {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            return Processor::Host;
        }
        Processor::emulated_x86("max")
    }

    /// The host, unless it lacks a feature of x86-64-v4 or `LANELAW_BOCHS` is set.
    pub fn avx512() -> Processor {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            let is_forced = std::env::var_os("LANELAW_BOCHS").is_some_and(|value| !value.is_empty() && value != "0");
            if has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl") && !is_forced {
                return Processor::Host;
            }
        }
        Processor::Bochs
    }

    /// One of QEMU's models, which refuses what that processor lacks.
    pub fn emulated_x86(cpu: &str) -> Processor {
        Processor::Qemu { program: "qemu-x86_64", cpu: Some(cpu.into()) }
    }

    pub fn hexagon() -> Processor {
        Processor::Qemu { program: "qemu-hexagon", cpu: None }
    }

    /// With vectors of `vlen` bits, from 128 to 1024. Agnostic lanes become ones, so that relying on one shows.
    pub fn rvv(vlen: u32) -> Processor {
        let cpu = format!("rv64,v=true,vext_spec=v1.0,vlen={vlen},rvv_ta_all_1s=true,rvv_ma_all_1s=true");
        Processor::Qemu { program: "qemu-riscv64", cpu: Some(cpu) }
    }

    /// The same, with Zvfh.
    pub fn rvv_with_half(vlen: u32) -> Processor {
        let Processor::Qemu { program, cpu } = Processor::rvv(vlen) else { unreachable!("QEMU runs RISC-V") };
        Processor::Qemu { program, cpu: cpu.map(|cpu| cpu + ",zfhmin=true,zvfhmin=true,zvfh=true") }
    }

    /// Assembly that does here what `code` does on a real processor.
    pub fn adapt(&self, code: &str) -> String {
        if *self == Processor::Bochs { bochs::with_ties_to_even(code) } else { code.into() }
    }

    /// The words that run a program whose path follows them. Bochs has none: it runs a whole machine.
    pub(crate) fn prefix(&self) -> String {
        match self {
            Processor::Host | Processor::Bochs => String::new(),
            Processor::Qemu { program, cpu } => {
                cpu.iter().fold(program.to_string(), |words, cpu| format!("{words} -cpu {cpu}"))
            }
            Processor::Command(command) => command.clone(),
        }
    }

    /// What the program writes to its standard output, given `input` as a file on its standard input.
    pub fn run(&self, program: &Program, input: &[u8]) -> Result<Vec<u8>, Error> {
        self.run_within(program, input, Limits::GENEROUS)
    }

    pub(crate) fn run_within(&self, program: &Program, input: &[u8], limits: Limits) -> Result<Vec<u8>, Error> {
        match self {
            Processor::Bochs => return bochs::run(program, input, limits),
            Processor::Qemu { program, .. } => _ = find(&[program])?,
            Processor::Host | Processor::Command(_) => {}
        }
        bounded(&format!("exec {} {}", self.prefix(), quoted(program.path())), input, limits)?.map_err(Error::Ended)
    }
}
