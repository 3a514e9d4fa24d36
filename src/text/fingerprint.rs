//! A short hash for generated names.

pub const LENGTH: usize = 10;

/// Ten hex digits of FNV-1a. The standard library's hash may change between Rust releases, and a
/// deployed name must not.
pub fn of(text: &str) -> String {
    let hash = text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    format!("{:0LENGTH$x}", hash >> 24)
}
