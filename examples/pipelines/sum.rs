//! A sum of bytes in wider lanes.

#[unsafe(no_mangle)]
pub fn sum(bytes: &[u8; 256]) -> u32 {
    bytes.iter().map(|&byte| u32::from(byte)).sum()
}
