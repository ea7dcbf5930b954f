//! Memory as separate regions, with nothing between them.

use super::Fault;

/// Far enough that an access which runs off one region does not land in the next.
const GAP: u64 = 1 << 12;

#[derive(Default)]
pub(super) struct Memory {
    /// By address.
    regions: Vec<Region>,
}

struct Region {
    start: u64,
    bytes: Vec<u8>,
    writable: bool,
}

impl Memory {
    /// The new region's address is an odd multiple of `align`.
    pub fn add(&mut self, bytes: Vec<u8>, align: u64, writable: bool) -> u64 {
        let (end, align) = (self.regions.last().map_or(0, |last| last.start + last.bytes.len() as u64), align.max(1));
        let start = (end + GAP).next_multiple_of(2 * align) + align;
        self.regions.push(Region { start, bytes, writable });
        start
    }

    /// The region that holds all of these bytes, and their range in it.
    fn find(&self, address: u64, bytes: usize) -> Result<(usize, std::ops::Range<usize>), Fault> {
        let found = self.regions.partition_point(|region| region.start <= address).checked_sub(1).and_then(|index| {
            let offset = usize::try_from(address - self.regions[index].start).ok()?;
            (offset.checked_add(bytes)? <= self.regions[index].bytes.len()).then(|| (index, offset..offset + bytes))
        });
        found.ok_or(Fault::Stray { address, bytes: bytes as u64 })
    }

    pub fn read(&self, address: u64, bytes: usize) -> Result<&[u8], Fault> {
        self.find(address, bytes).map(|(region, range)| &self.regions[region].bytes[range])
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        if !self.regions[self.find(address, bytes.len())?.0].writable {
            return Err(Fault::Stray { address, bytes: bytes.len() as u64 });
        }
        self.patch(address, bytes);
        Ok(())
    }

    /// Writes as a linker does, to read-only memory too.
    pub fn patch(&mut self, address: u64, bytes: &[u8]) {
        if let Ok((region, range)) = self.find(address, bytes.len()) {
            self.regions[region].bytes[range].copy_from_slice(bytes);
        }
    }
}
