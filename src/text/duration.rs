//! Durations as people and Helm write them.

/// Kubernetes holds a TTL in a signed 32-bit field.
pub const MAX_SECONDS: u32 = i32::MAX as u32;

/// Reads `600`, `10m`, `1h30m` or `1.5h` as seconds, rounding up.
pub fn parse(text: &str) -> Result<u32, String> {
    let text = text.trim();
    let seconds = text.parse::<u64>().ok().or_else(|| {
        let duration = humantime::parse_duration(text).ok()?;
        duration.as_secs().checked_add((duration.subsec_nanos() > 0).into())
    });
    match seconds.map(u32::try_from) {
        Some(Ok(seconds)) if seconds <= MAX_SECONDS => Ok(seconds),
        Some(_) => Err(format!("`{text}` is more than the limit of {MAX_SECONDS} seconds")),
        None => Err(format!("`{text}` is not a duration; write seconds, or `10m` or `1h`")),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn reads_seconds_and_go_durations() {
        let cases = [("0", 0), ("600", 600), ("5m0s", 300), ("1.5h", 5400), ("1500ms", 2)];
        for (text, seconds) in cases {
            assert_eq!(parse(text), Ok(seconds), "{text}");
        }
    }

    #[test]
    fn refuses_what_kubernetes_would() {
        for text in ["", "-1", "1.5", "soon", "2147483648", "99999999999999999999"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
