//! The lower bound of a chart's `kubeVersion`, in the range syntax that Helm uses.

use super::KubeVersion;

/// The oldest version that `constraint` names and admits. `<1.30` names none.
pub fn oldest_admitted(constraint: &str) -> Option<KubeVersion> {
    constraint.split("||").filter_map(lower_bound).min()
}

/// Such as `>=1.21.0-0`.
pub fn is_only_a_lower_bound(constraint: &str) -> bool {
    let bound = constraint.trim().strip_prefix(">=").map(str::trim);
    bound.is_some_and(|bound| bound.chars().all(|c| c.is_ascii_digit() || "v.-".contains(c)))
}

fn lower_bound(range: &str) -> Option<KubeVersion> {
    let is_operator = |c: char| "<>=!~^".contains(c);
    let mut operator = String::new();
    let mut bounds = Vec::new();
    for term in range.split([' ', ',']).filter(|term| !term.is_empty()) {
        let version = term.trim_start_matches(is_operator);
        // In `1.20 - 1.25`, the dash introduces an upper bound.
        operator += if term == "-" { "<=" } else { &term[..term.len() - version.len()] };
        if !version.is_empty() && term != "-" {
            bounds.extend(bound(&std::mem::take(&mut operator), version));
        }
    }
    bounds.into_iter().max()
}

fn bound(operator: &str, version: &str) -> Option<KubeVersion> {
    let core = version.trim_start_matches('v').split(['-', '+']).next()?;
    let numbers: Vec<u32> = core.split('.').map_while(|number| number.parse().ok()).collect();
    let is_prerelease = version.contains('-');
    let (major, minor, patch) = match (operator, numbers.as_slice()) {
        ("<" | "<=" | "=<" | "!=", _) => return None,
        (">", &[major, minor]) => (major, minor.checked_add(1)?, 0),
        (">", &[major, minor, patch]) if !is_prerelease => (major, minor, patch.checked_add(1)?),
        (_, &[major, minor]) => (major, minor, 0),
        (_, &[major, minor, patch]) => (major, minor, patch),
        _ => return None,
    };
    Some(KubeVersion::new(major.into(), minor.into(), patch.into()))
}

#[cfg(test)]
mod tests {
    use super::oldest_admitted;

    #[test]
    fn finds_the_lower_bound() {
        for (constraint, oldest) in [
            (">=1.19.0-0", Some("1.19.0")),
            (">= 1.16 < 1.30", Some("1.16.0")),
            ("<1.30, >=v1.21.2", Some("1.21.2")),
            ("^1.20.x-0", Some("1.20.0")),
            ("1.20 - 1.25", Some("1.20.0")),
            (">=1.25 || ~1.18.3", Some("1.18.3")),
            (">1.22", Some("1.23.0")),
            (">1.22.0", Some("1.22.1")),
            (">1.22.0-0", Some("1.22.0")),
            ("<1.30", None),
            ("*", None),
        ] {
            let found = oldest_admitted(constraint).map(|version| version.to_string());
            assert_eq!(found.as_deref(), oldest, "{constraint}");
        }
    }
}
