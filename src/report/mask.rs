//! Keeps secrets out of excerpts. Any word of a manifest may be one, so only those are shown that
//! are known to be something else.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use crate::effects::words_of_rerun_hazards;

const MASK: &str = "***";
/// The words of shells, kubectl and SQL that tell what a command does.
const COMMAND_WORDS: &str = "sh bash ash if then else elif fi for in do done while until test exit \
    sleep echo grep xargs exec set export command env curl wget rm nc kubectl oc wait get describe \
    logs patch apply annotate label rollout status job jobs job.batch jobs.batch job-wr job-name pod \
    pods secret secrets configmap pvc namespace condition complete failed ready jsonpath name json \
    yaml database schema table keyspace role user truncate exists not true false null enabled";
/// Fields whose values are names, numbers or switches.
const PLAIN_FIELDS: &[&str] = &[
    "apiVersion", "kind", "name", "generateName", "namespace", "image", "restartPolicy", "suspend",
    "serviceAccount", "serviceAccountName", "secretName", "claimName", "parallelism",
    "completions", "backoffLimit", "schedule", "failurePolicy", "successfulJobsHistoryLimit",
    "failedJobsHistoryLimit", "ttlSecondsAfterFinished",
];
const PLAIN_ANNOTATIONS: &[&str] = &["helm.sh/", "jobsweep/", "argocd.argoproj.io/"];
const BEFORE_PROGRAM: &[&str] = &[
    "while ", "until ", "if ", "then ", " do ", "sleep ", " ! ", " && ", " | ", " || ",
    "sh, -c, \"", "sh, -c, '", "sh\", \"-c\", \"",
];
const SIGNS_OF_SECRET: &[&str] = &["pass", "pwd", "token", "secret", "key", "auth"];

enum Token {
    /// A template's `{{ … }}`.
    Action,
    /// Punctuation, a variable, a key, or a field with a harmless value.
    Plain,
    Word,
}

/// The masked line, and where `highlight` is in it. `message` is the finding's own, whose names may
/// be shown.
pub fn masked(line: &str, highlight: Range<usize>, message: &str) -> (String, Range<usize>) {
    let pointed_at = line.get(highlight.clone()).filter(|word| is_name(word));
    let names: Vec<_> = message.split('`').skip(1).step_by(2).chain(pointed_at).collect();
    let (mut shown, mut moved, mut place) = (String::new(), highlight.clone(), 0..0);
    let mut follows_secret_flag = false;
    while let Some((token, length)) = first_token(&line[place.end..]) {
        let quoted = follows_secret_flag.then(|| length_of_quoted(&line[place.end..])).flatten();
        let (token, length) = quoted.map_or((token, length), |length| (Token::Word, length));
        place = place.end..place.end + length;
        let text = &line[place.clone()];
        let is_program = || BEFORE_PROGRAM.iter().any(|it| line[..place.start].ends_with(it));
        let replacement = match token {
            Token::Plain => text.into(),
            Token::Action => without_literals(text),
            Token::Word if follows_secret_flag && !text.starts_with('$') => MASK.into(),
            Token::Word if is_name(text) && is_program() => text.into(),
            Token::Word => masked_word(text, &names),
        };
        if !matches!(token, Token::Plain) {
            follows_secret_flag = takes_a_secret(text);
        }
        let (start, end) = (shown.len(), shown.len() + replacement.len());
        let new_place = |old: usize, inside: usize| match old {
            _ if old >= place.end => Some(end + old - place.end),
            _ if old > place.start && replacement != text => Some(inside),
            _ => Some(start + old.checked_sub(place.start)?),
        };
        moved.start = new_place(highlight.start, start).unwrap_or(moved.start);
        moved.end = new_place(highlight.end, end).unwrap_or(moved.end);
        shown += &replacement;
    }
    (shown, moved)
}

/// Written out, since compiling one pattern for this takes longer than a small render does.
fn first_token(text: &str) -> Option<(Token, usize)> {
    let ends_word = |c: char| c.is_whitespace() || "\"'`,;|&<>()[]{}\\".contains(c);
    let first = text.chars().next()?;
    let (key, after_key) =
        text.split_at(text.find(|c| !is_name_character(c)).unwrap_or(text.len()));
    let after_colon = (["\":", "':"].iter().find_map(|end| after_key.strip_prefix(end)))
        .or(after_key.strip_prefix(':').filter(|rest| rest.is_empty() || rest.starts_with(' ')));
    let variable = ["${", "$("].iter().find_map(|start| {
        let name = text.strip_prefix(start)?;
        name.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').strip_prefix(['}', ')'])
    });
    let is_plain_field = || {
        PLAIN_FIELDS.iter().any(|field| field.eq_ignore_ascii_case(key))
            || PLAIN_ANNOTATIONS.iter().any(|start| key.starts_with(start))
    };
    let (token, rest) = match (after_colon.filter(|_| !key.is_empty()), variable) {
        _ if text.starts_with("{{") => (Token::Action, after_action(text)),
        (Some(value), _) if is_plain_field() => (Token::Plain, after_scalar(value.trim_start())),
        (Some(rest), _) | (_, Some(rest)) => (Token::Plain, rest),
        _ if ends_word(first) => (Token::Plain, &text[first.len_utf8()..]),
        _ => (Token::Word, text.trim_start_matches(|c| !ends_word(c))),
    };
    Some((token, text.len() - rest.len()))
}

/// None for a quote that closes, and for one around a variable or an action.
fn length_of_quoted(text: &str) -> Option<usize> {
    let quote = text.chars().next().filter(|c| "\"'".contains(*c))?;
    let inside = &text[1..];
    let is_expanded = inside.starts_with("{{ ") || quote == '"' && inside.starts_with('$');
    let closes = inside.is_empty() || inside.starts_with([',', ']', ' ']);
    (!is_expanded && !closes).then(|| inside.find(quote).map_or(text.len(), |end| end + 2))
}

fn after_action(text: &str) -> &str {
    text.split_once("}}").map_or("", |(_, rest)| rest)
}

fn after_scalar(mut text: &str) -> &str {
    if let Some(quote) = text.chars().next().filter(|c| "\"'".contains(*c)) {
        return text[1..].split_once(quote).map_or("", |(_, rest)| rest);
    }
    loop {
        text = text.trim_start_matches(|c| is_name_character(c) || ":@".contains(c));
        let in_list = text.strip_prefix(',').map(str::trim_start);
        let hook_words = ["pre-", "post-", "hook-", "before-", "test"];
        text = match in_list.filter(|next| hook_words.iter().any(|it| next.starts_with(it))) {
            Some(next) => next,
            None if text.starts_with("{{") => after_action(text),
            None => return text,
        };
    }
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "-_./".contains(character)
}

fn is_name(word: &str) -> bool {
    word.chars().all(is_name_character)
}

/// Whether the value after this flag, or after this `NAME=`, is a secret even if it is a known word.
fn takes_a_secret(word: &str) -> bool {
    let name = word.strip_suffix('=').or(Some(word).filter(|it| it.starts_with('-')));
    let name = name.filter(|name| is_name(name)).unwrap_or_default().to_lowercase();
    matches!(&*name, "-p" | "-a") || SIGNS_OF_SECRET.iter().any(|sign| name.contains(sign))
}

/// The names of helpers, formats and version ranges stay, and so do numbers as short as a TTL.
fn without_literals(mut action: &str) -> String {
    const TAKE_NO_VALUE: [&str; 4] = ["include ", "template ", "printf ", "semverCompare "];
    let mut shown = String::new();
    while let Some(start) = action.find(|c: char| "\"`".contains(c) || c.is_ascii_digit()) {
        let (before, rest) = action.split_at(start);
        let is_number = rest.starts_with(|c: char| c.is_ascii_digit());
        let length = match is_number {
            true => rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()),
            false => rest[1..].find(&rest[..1]).map_or(rest.len(), |end| end + 2),
        };
        let is_harmless =
            is_number && length < 6 || TAKE_NO_VALUE.iter().any(|it| before.ends_with(it));
        shown = shown + before + if is_harmless { &rest[..length] } else { MASK };
        action = &rest[length..];
    }
    shown + action
}

fn masked_word(word: &str, names: &[&str]) -> String {
    let is_variable = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_uppercase() || c == '_')
            && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    };
    let is_long_flag = |word: &str| {
        word.starts_with("--") && word.chars().all(|c| c.is_ascii_lowercase() || c == '-')
    };
    if word.strip_prefix('$').is_some_and(is_variable)
        || is_long_flag(word)
        || is_known(word, names)
    {
        return word.into();
    }
    match word.split_once('=').filter(|(_, value)| !value.starts_with('=')) {
        Some((name, value))
            if is_long_flag(name)
                || is_known(name, names)
                || is_variable(name) && (!value.is_empty() || takes_a_secret(word)) =>
        {
            let is_secret = takes_a_secret(&format!("{name}=")) && !value.starts_with('$');
            format!(
                "{name}={}",
                if is_secret && !value.is_empty() {
                    MASK.into()
                } else {
                    masked_word(value, names)
                }
            )
        }
        _ => match word.get(..2).filter(|start| start.starts_with('-') && !start.ends_with('-')) {
            Some(flag) if flag == word => word.into(),
            Some(flag) => format!("{flag}{MASK}"),
            None => MASK.into(),
        },
    }
}

fn is_known(word: &str, names: &[&str]) -> bool {
    static WORDS: LazyLock<HashSet<&str>> =
        LazyLock::new(|| COMMAND_WORDS.split(' ').chain(words_of_rerun_hazards()).collect());
    let is_duration = |part: &str| {
        part.strip_suffix(['s', 'm', 'h']).is_some_and(|number| number.parse::<u16>().is_ok())
    };
    let is_harmless = |part: &str| {
        !part.contains(char::is_alphanumeric) && part.len() < 3
            || names.contains(&part)
            // A template writes the start of a name with an action.
            || part.starts_with('-') && names.iter().any(|name| name.ends_with(part))
            || WORDS.contains(&*part.to_lowercase())
            || is_duration(part)
    };
    names.contains(&word) || word.split('/').all(is_harmless)
}

#[cfg(test)]
mod tests {
    use super::masked;

    #[test]
    fn shows_what_a_command_does_and_none_of_its_values() {
        for (line, expected) in [
            (
                r#"command: [sh, -c, "mysql -uroot -phunter2 -e 'DROP DATABASE shop'"]"#,
                r#"command: [sh, -c, "mysql -u*** -p*** -e 'DROP DATABASE ***'"]"#,
            ),
            (
                "PGPASSWORD=mysql psql postgres://a:b@db/x --password mysql",
                "PGPASSWORD=*** psql *** --password ***",
            ),
            (
                "redis-cli -a 123456 FLUSHALL --auth=drop $KEY ${A}",
                "redis-cli -a *** FLUSHALL --auth=*** $KEY ${A}",
            ),
            ("- c2VjcmV0QUJD== MZXW6YQ= pa$WORD", "- *** *** ***"),
            (
                "kubectl wait job/seed --for=condition=complete --timeout=60s --token=x",
                "kubectl wait job/seed --for=condition=complete --timeout=60s --token=***",
            ),
            (
                r#"{"kind":"Job","env":[{"name":"PW","value":"hunter2"}]}"#,
                r#"{"kind":"Job","env":[{"name":"PW","value":"***"}]}"#,
            ),
            ("helm.sh/hook: post-install,post-upgrade", "helm.sh/hook: post-install,post-upgrade"),
            (
                r#"x: {{ include "pw" . | default `a` | coalesce "b" 99887766 600 }}"#,
                r#"x: {{ include "pw" . | default *** | coalesce *** *** 600 }}"#,
            ),
            (
                "mysql -p'a: b' -p'a{{b' --password='$AB' drop",
                "mysql -p*** -p*** --password=*** drop",
            ),
            (r#"MYSQL_PWD='what if a' mysql -p"$PW""#, r#"MYSQL_PWD=*** mysql -p"$PW""#),
        ] {
            assert_eq!(masked(line, 0..0, "Job `seed` stays").0, expected);
        }
    }

    #[test]
    fn the_highlight_moves_with_its_word() {
        let line = "run --key=ä-long-secret my-tool other";
        let start = line.find("my-tool").unwrap();
        let (shown, highlight) = masked(line, start..start + 7, "");
        assert_eq!((&*shown, &shown[highlight]), ("*** --key=*** my-tool ***", "my-tool"));
    }
}
