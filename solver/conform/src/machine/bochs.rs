//! Runs a static Linux program for x86-64 in Bochs, which emulates a whole machine.
//!
//! The machine's disk holds an image of its memory: the program, its input and the page tables. The ROM, `rom.s`, loads
//! that, serves the program's few system calls, and writes the output over the start of the disk.

use std::fs::{self, File};
use std::io::Read;
use std::sync::OnceLock;

use super::{Ending, Error, Limits, Program, bounded, find, quoted};

const PAGE: u64 = 4096;
const SECTOR: usize = 512;

/// Where the image is loaded. Its first page is the header, and its second the root of the page tables.
const IMAGE: u64 = 2 << 20;
/// Where the output is gathered, after a sector that says how the program ended. The stack lies just below.
const OUTPUT: u64 = 128 << 20;
/// The most that the image, and the output, may take.
const CAPACITY: u64 = 64 << 20;
/// The ROM's own table of the first gigabyte, and where the image's tables show that again.
const ROM_TABLE: u64 = 0x2000;
const WINDOW: u64 = 1 << 39;
/// Present and writable.
const MAPPED: u64 = 3;
/// What the first word of the disk becomes when the program has ended.
const ENDED: u64 = u64::MAX;

/// How much longer than any other processor it is given.
const SLOWDOWN: u32 = 10;

const CYLINDERS: u64 = 256;
const DISK_BYTES: u64 = CYLINDERS * 16 * 63 * SECTOR as u64;

pub(crate) fn run(program: &Program, input: &[u8], limits: Limits) -> Result<Vec<u8>, Error> {
    let folder = tempfile::tempdir()?;
    let disk = folder.path().join("disk");
    fs::write(&disk, Image::new(&fs::read(program.path())?, input).0)?;
    File::options().write(true).open(&disk)?.set_len(DISK_BYTES)?;
    fs::write(folder.path().join("rom"), rom()?)?;
    fs::write(folder.path().join("settings"), settings())?;
    // Debian's Bochs starts in its debugger.
    fs::write(folder.path().join("commands"), "continue\nquit\n")?;

    let bochs = quoted(find(&["bochs-bin", "bochs"])?);
    let command =
        format!("cd {} && TERM=dumb exec {bochs} -q -f settings -rc commands </dev/null", quoted(folder.path()));
    // Its exit code is the same for a shutdown and for a failure.
    let ended = bounded(&command, &[], Limits { time: limits.time * SLOWDOWN, ..Limits::GENEROUS })?;

    let (mut disk, mut header) = (File::open(disk)?, [0; SECTOR]);
    disk.read_exact(&mut header)?;
    match [0, 8, 16].map(|at| word(&header, at)) {
        [ENDED, 0, bytes] => {
            let mut output = vec![0; bytes as usize];
            disk.read_exact(&mut output)?;
            Ok(output)
        }
        [ENDED, status, _] => Err(Error::Ended(Ending::Crash(status as i32, String::new()))),
        _ => Err(Error::Ended(ended.err().unwrap_or(Ending::Hang))),
    }
}

/// Bochs's `vcvtps2ph` rounds ties away from zero. This has each one call `ties.s` instead, below the red zone.
pub(crate) fn with_ties_to_even(code: &str) -> String {
    let mend = |line: &str| match converted(line) {
        Some((floats, halves)) => {
            let whole = floats.replace(['x', 'y'], "z");
            // To memory the instruction itself writes the right length, once nothing is left for it to round.
            let put = match halves.starts_with('%') {
                true => format!("vmovups .Lhalves(%rip), {halves}"),
                false => format!(
                    "vmovups {whole}, .Lkept(%rip)\nvcvtph2ps .Lhalves(%rip), {floats}\n{line}\n\
                     vmovups .Lkept(%rip), {whole}"
                ),
            };
            format!(
                "vmovups {floats}, .Lfloats(%rip)\nleaq -128(%rsp), %rsp\ncall .Lties_to_even\n\
                 leaq 128(%rsp), %rsp\n{put}\n"
            )
        }
        None => format!("{line}\n"),
    };
    code.lines().map(mend).collect::<String>() + include_str!("ties.s")
}

/// The source and the destination of a `vcvtps2ph` that asks for ties to even.
fn converted(line: &str) -> Option<(&str, &str)> {
    line.trim().strip_prefix("vcvtps2ph")?.trim_start().strip_prefix("$0, ")?.split_once(", ")
}

fn settings() -> String {
    let lines = [
        &format!("megs: {}", (OUTPUT + 2 * CAPACITY) >> 20),
        "cpu: model=corei7_skylake_x, ips=1000000, reset_on_triple_fault=0",
        "romimage: file=rom",
        "vgaromimage: file=/usr/share/vgabios/vgabios.bin",
        &format!("ata0-master: type=disk, mode=flat, path=disk, cylinders={CYLINDERS}, heads=16, spt=63"),
        "display_library: term",
        "plugin_ctrl: speaker=0",
        "sound: driver=dummy",
        "log: /dev/null",
        "panic: action=fatal",
    ];
    lines.join("\n") + "\n"
}

fn rom() -> Result<&'static [u8], Error> {
    static ROM: OnceLock<Vec<u8>> = OnceLock::new();
    if let Some(rom) = ROM.get() {
        return Ok(rom);
    }
    let symbols =
        [("IMAGE", IMAGE), ("OUTPUT", OUTPUT), ("CAPACITY", CAPACITY), ("TABLE", ROM_TABLE), ("WINDOW", WINDOW)];
    let symbols = symbols.map(|(name, value)| format!(".set {name}, {value}\n")).concat();
    let flags = ["--oformat=binary", "--image-base=0", "-Ttext=0xf0000"];
    let built = Program::build("x86-sse2", &[("rom.s", &(symbols + include_str!("rom.s")))], &flags)?;
    let bytes = fs::read(built.path())?;
    Ok(ROM.get_or_init(|| bytes))
}

fn word(bytes: &[u8], at: u64) -> u64 {
    u64::from_le_bytes(bytes[at as usize..][..8].try_into().expect("eight bytes"))
}

/// Physical memory from [`IMAGE`] up.
struct Image(Vec<u8>);

impl Image {
    /// Only the program's own pages are mapped, so it faults wherever it would under Linux.
    fn new(elf: &[u8], input: &[u8]) -> Image {
        let mut image = Image(vec![0; 2 * PAGE as usize]);
        image.set(IMAGE + PAGE + 8 * (WINDOW >> 39), ROM_TABLE | MAPPED);
        // The ROM and its variables.
        for page in (PAGE..1 << 20).step_by(PAGE as usize) {
            let entry = image.entry(page, 0);
            image.set(entry, page | MAPPED);
        }

        let (entry, headers) = (word(elf, 24), word(elf, 32));
        let (size, count) = (word(elf, 54) & 0xffff, word(elf, 56) & 0xffff);
        let is_loaded = |header: &u64| word(elf, *header) as u32 == 1;
        for header in (0..count).map(|index| headers + index * size).filter(is_loaded) {
            let [offset, start, in_file, in_memory] = [8, 16, 32, 40].map(|field| word(elf, header + field));
            for page in (start / PAGE * PAGE..start + in_memory).step_by(PAGE as usize) {
                let entry = image.entry(page, 0);
                let frame = image.frame(entry);
                let (from, to) = (page.max(start), (page + PAGE).min(start + in_file));
                if from < to {
                    image.write(frame + from - page, &elf[(offset + from - start) as usize..][..(to - from) as usize]);
                }
            }
        }

        let input_start = WINDOW + IMAGE + image.0.len() as u64;
        image.0.extend(input);
        assert!(image.0.len() as u64 <= CAPACITY, "a program and its input fit the machine");
        let header = [image.0.len().div_ceil(SECTOR) as u64, entry, input_start, input_start + input.len() as u64];
        image.write(IMAGE, header.map(u64::to_le_bytes).as_flattened());
        image
    }

    fn write(&mut self, at: u64, bytes: &[u8]) {
        self.0[(at - IMAGE) as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    fn set(&mut self, at: u64, value: u64) {
        self.write(at, &value.to_le_bytes());
    }

    /// Where the entry for an address is, in the table at this level. The last level is 0.
    fn entry(&mut self, address: u64, level: u32) -> u64 {
        let above = (level < 3).then(|| self.entry(address, level + 1));
        above.map_or(IMAGE + PAGE, |above| self.frame(above)) + 8 * (address >> (12 + 9 * level) & 511)
    }

    /// The page that an entry names, which is added if there is none yet.
    fn frame(&mut self, entry: u64) -> u64 {
        if word(&self.0, entry - IMAGE) == 0 {
            self.set(entry, (IMAGE + self.0.len() as u64) | MAPPED);
            self.0.resize(self.0.len() + PAGE as usize, 0);
        }
        word(&self.0, entry - IMAGE) & !(PAGE - 1)
    }
}
