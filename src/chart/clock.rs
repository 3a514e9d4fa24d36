//! Makes a template see another time, which `helm template` cannot be told.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::actions::{STRING_PATTERN, with_actions_rewritten};

/// Every field of this time differs from the present one.
const LATER: &str = "(now | dateModify `+9876h54m32s`)";
/// These format a time, which may be the present.
const TAKE_A_LAYOUT: [&str; 3] = ["date", "dateInZone", "date_in_zone"];

/// Whether a word of an action may give the present time.
pub fn is_read_by(word: &str) -> bool {
    let function = word.split('.').next().unwrap_or_default();
    matches!(function, "now" | "htmlDate") || TAKE_A_LAYOUT.contains(&function)
}

/// None if the template does not read the clock.
pub fn set_ahead(template: &str) -> Option<String> {
    // Strings and fields are matched too, so that a `now` or a `date` in one is passed over.
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let string = STRING_PATTERN;
        let formatting =
            format!(r"(?:{})\s+(?<layout>{string}|[$.][\w.]*)", TAKE_A_LAYOUT.join("|"));
        Regex::new(&format!(r"{string}|[$.]\w+|\b(?:{formatting}|htmlDate\b|now\b)"))
            .expect("a fixed pattern")
    });
    // Only these make a time out of something other than the clock.
    let has_fixed_time = ["toDate", "mustToDate"].iter().any(|parser| template.contains(parser));
    let ahead = |call: &Captures| match (&call[0], call.name("layout")) {
        ("now", _) => LATER.into(),
        (written, _) if has_fixed_time => written.into(),
        ("htmlDate", _) => in_place_of_formatting(&format!("htmlDate {LATER}")),
        (_, Some(layout)) => in_place_of_formatting(&format!("date {} {LATER}", layout.as_str())),
        (written, None) => written.into(),
    };
    with_actions_rewritten(template, |code| {
        let may_read_clock = code.contains("now") || code.contains("ate");
        if may_read_clock { CALL.replace_all(code, ahead) } else { code.into() }
    })
}

/// Given anything but a time, such as a string or `.Release.Time`, `date` formats the present. So
/// the call is replaced as a whole, by one that takes the same arguments and ignores them.
fn in_place_of_formatting(later: &str) -> String {
    format!("printf `%[1]s` ({later})")
}

#[cfg(test)]
mod tests {
    use super::set_ahead;

    #[test]
    fn only_calls_change() {
        let template = r#"now date "1" {{ print "now" .Values.now $now.a (.Values.date "1") }}"#;
        assert_eq!(set_ahead(template), None);
        assert_eq!(set_ahead(r#"{{ toDate "2006" .Values.year | date "06" }}"#), None);
    }
}
