//! Runs a shell command within limits on its time, its memory and what it writes.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::{Error, find};

/// How much of standard error is kept.
const SAID_BYTES: u64 = 4096;
/// What `ulimit -f` counts in.
const BLOCK_BYTES: u64 = 512;
/// The signal that a write past that limit raises.
const FILE_TOO_LARGE: i32 = 25;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub memory_bytes: u64,
    /// Of each file, and each of the standard streams.
    pub file_bytes: u64,
}

impl Limits {
    /// Only a tool that has gone wrong comes near these.
    pub const GENEROUS: Limits = Limits { time: Duration::from_secs(300), memory_bytes: 8 << 30, file_bytes: 1 << 30 };
}

/// How a command fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With an exit code, which as in the shell is 128 more than a signal, and the start of its standard error.
    Crash(i32, String),
    Hang,
    Flood,
}

impl Ending {
    pub(crate) fn said(&self) -> String {
        if let Ending::Crash(_, said) = self { said.clone() } else { format!("it {self}") }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ending::Crash(code @ 129..192, _) => write!(f, "is killed by signal {}", code - 128),
            Ending::Crash(code, _) => write!(f, "exits with code {code}"),
            Ending::Hang => f.write_str("does not end"),
            Ending::Flood => f.write_str("writes without end"),
        }
    }
}

/// The standard output of a command that succeeds. No process that it has started outlasts it.
pub(crate) fn bounded(command: &str, input: &[u8], limits: Limits) -> Result<Result<Vec<u8>, Ending>, Error> {
    let [mut stdin, mut stdout, mut stderr] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    stdin.write_all(input).and_then(|()| stdin.rewind())?;
    let (kilobytes, blocks) = (limits.memory_bytes >> 10, limits.file_bytes / BLOCK_BYTES);
    let script = format!("{{ ulimit -c 0; ulimit -d {kilobytes}; ulimit -f {blocks}; }} 2>/dev/null\n{command}");
    let mut shell = Command::new(find(&["timeout"])?);
    shell.args(["-s", "KILL", &limits.time.as_secs_f64().to_string(), "sh", "-c", &script]);
    // Naming the frames of a crash takes LLVM far longer than a test does.
    shell.env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let (start, mut child) = (Instant::now(), shell.spawn()?);
    let status = child.wait()?;
    // `timeout` leads a group of its own, which is mostly empty by now.
    _ = kill_process_group(Pid::from_child(&child), Signal::KILL);

    let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default());
    let is_full = |file: &File| file.metadata().is_ok_and(|file| file.len() >= limits.file_bytes);
    let read = |file: &mut File, most: u64| -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.take(most).read_to_end(&mut bytes)).map(|_| bytes)
    };
    Ok(match code {
        _ if code == 128 + FILE_TOO_LARGE || is_full(&stdout) || is_full(&stderr) => Err(Ending::Flood),
        0 => Ok(read(&mut stdout, u64::MAX)?),
        _ if start.elapsed() >= limits.time => Err(Ending::Hang),
        _ => {
            let said = String::from_utf8_lossy(&read(&mut stderr, SAID_BYTES)?)
                .replace(|c: char| c.is_control() && c != '\n', " ");
            Err(Ending::Crash(code, said))
        }
    })
}

/// As one word of the shell.
pub(crate) fn quoted(word: impl AsRef<Path>) -> String {
    shlex::try_quote(&word.as_ref().to_string_lossy()).expect("no path has a zero byte").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_command_leaves_running_is_ended() {
        let folder = tempfile::tempdir().unwrap();
        let start = format!("cd {} && mkfifo pipe && exec 9>lock && flock 9 && {{ cat pipe & }}", quoted(&folder));
        assert_eq!(bounded(&start, &[], Limits::GENEROUS).unwrap(), Ok(Vec::new()));
        // `cat` would hold the lock for ever.
        let wait = format!("flock -w 60 {} true", quoted(folder.path().join("lock")));
        assert_eq!(bounded(&wait, &[], Limits::GENEROUS).unwrap(), Ok(Vec::new()));
    }
}
