//! Keeps secrets out of excerpts. Any word of a manifest may be one, so only those are shown that
//! are known to be something else.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::effects::words_of_rerun_hazards;

const MASK: &str = "***";
/// The words of shells, kubectl and SQL that tell what a command does.
const COMMAND_WORDS: &str = "sh bash ash if then else elif fi for in do done while until test exit \
    sleep echo grep xargs exec set export command env curl wget rm nc kubectl oc wait get describe \
    logs patch apply annotate label rollout status job jobs job.batch jobs.batch job-wr job-name pod \
    pods secret secrets configmap pvc namespace condition complete failed ready jsonpath name json \
    yaml database schema table keyspace role user truncate exists not true false null enabled";
/// Fields whose values are names, numbers or switches.
const PLAIN_FIELDS: &str = "apiVersion|kind|name|generateName|namespace|image|restartPolicy|suspend\
    |serviceAccount(?:Name)?|secretName|claimName|parallelism|completions|backoffLimit|schedule\
    |failurePolicy|\\w+HistoryLimit|(?i:ttlSecondsAfterFinished)\
    |(?:helm\\.sh|jobsweep|argocd\\.argoproj\\.io)/[\\w-]+";

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let action = r"\{\{.*?(?:\}\}|$)";
    let scalar =
        format!(r#""[^"]*"|'[^']*'|(?:{action}|[^,}}\]\s#]|,\w|, (?:pre|post|hook|before)-| \w)*"#);
    let field = format!(r#"(?:{PLAIN_FIELDS})["']?:(?:[ \t]+(?:{scalar})|"[^"]*"|\d+)"#);
    let key = r#"[\w./-]+(?::(?:\s|$)|["']:)"#;
    let variable = r"\$\{\w+\}|\$\(\w+\)";
    let word = r#"[^\s"'`,;|&<>()\[\]{}\\]+"#;
    let source = format!("(?<action>{action})|(?<plain>{field}|{key}|{variable})|(?<word>{word})");
    Regex::new(&source).expect("a fixed pattern")
});
static DEFAULT_TEXT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(default\s+")[^"]*"#).expect("a fixed pattern"));
static BEFORE_PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:\b(?:while|until|if|then|do|sleep) | ! | && | \|\|? |sh"?, "?-c"?, ["'])$"#)
        .expect("a fixed pattern")
});
static FLAG_OF_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"^-[pPa]$|(?i)^(?:-[\w-]*SECRET[\w-]*=?|\w*SECRET\w*=)$"
            .replace("SECRET", "(?:pass|pwd|token|secret|key|auth)")
            .as_str(),
    )
    .expect("a fixed pattern")
});

/// The masked line, and where `highlight` is in it. `message` is the finding's own, whose names may
/// be shown.
pub fn masked(line: &str, highlight: Range<usize>, message: &str) -> (String, Range<usize>) {
    let is_name = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    let pointed_at = line.get(highlight.clone()).filter(is_name);
    let names: Vec<_> = message.split('`').skip(1).step_by(2).chain(pointed_at).collect();
    let (mut shown, mut moved, mut copied) = (String::new(), highlight.clone(), 0);
    let mut follows_secret_flag = false;
    for token in TOKEN.captures_iter(line) {
        let (place, text) = (token.get_match().range(), &token[0]);
        let replacement = match () {
            () if token.name("plain").is_some() => text.into(),
            () if token.name("action").is_some() => {
                DEFAULT_TEXT.replace_all(text, "${1}***").into()
            }
            () if follows_secret_flag && !text.starts_with('$') => MASK.into(),
            () if is_name(&text) && BEFORE_PROGRAM.is_match(&line[..place.start]) => text.into(),
            () => masked_word(text, &names),
        };
        follows_secret_flag = FLAG_OF_SECRET.is_match(text);
        shown += &line[copied..place.start];
        let (start, end) = (shown.len(), shown.len() + replacement.len());
        let new_place = |old: usize, inside: usize| match old {
            _ if old >= place.end => Some(end + old - place.end),
            _ if old > place.start && replacement != text => Some(inside),
            _ => Some(start + old.checked_sub(place.start)?),
        };
        moved.start = new_place(highlight.start, start).unwrap_or(moved.start);
        moved.end = new_place(highlight.end, end).unwrap_or(moved.end);
        shown += &replacement;
        copied = place.end;
    }
    (shown + &line[copied..], moved)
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
                || is_variable(name) && !value.is_empty() =>
        {
            let is_secret = FLAG_OF_SECRET.is_match(&format!("{name}=")) && !value.starts_with('$');
            format!("{name}={}", if is_secret { MASK.into() } else { masked_word(value, names) })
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
                r#"x: {{ .Values.pw | default "hunter2" }}"#,
                r#"x: {{ .Values.pw | default "***" }}"#,
            ),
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
