//! Matches text against literal parts with gaps between them.

/// Whether `text` is `parts` with anything, or nothing, between each part and the next.
pub fn fits(parts: &[&str], text: &str) -> bool {
    let [first, middle @ .., last] = parts else { return parts == [text] };
    let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between
        .and_then(|between| {
            middle.iter().try_fold(between, |rest, part| Some(rest.split_once(part)?.1))
        })
        .is_some()
}
