//! Durations as people and Helm write them.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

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

/// Reads a duration as Go does, and so as Helm's `--timeout` does. Go lets a sign stand in front,
/// and a number begin or end with its point.
pub fn parse_as_go(text: &str) -> Option<u32> {
    static LONE_POINT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\d*)\.(\d*)").expect("a fixed pattern"));
    let text = text.strip_prefix('+').unwrap_or(text).replace(['µ', 'μ'], "u");
    parse(&LONE_POINT.replace_all(&text, "0$1.${2}0")).ok()
}

/// Such as `10m` or `1day 11m`.
pub fn show(seconds: u64) -> String {
    humantime::format_duration(Duration::from_secs(seconds)).to_string()
}

#[cfg(test)]
mod tests {
    use super::{parse, parse_as_go};

    #[test]
    fn reads_the_spellings_that_only_go_has() {
        for (text, seconds) in
            [(".5h", 1800), ("1.h", 3600), ("+1h.5m", 3630), ("1µs", 1), ("0", 0)]
        {
            assert_eq!(parse_as_go(text), Some(seconds), "{text}");
        }
    }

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
