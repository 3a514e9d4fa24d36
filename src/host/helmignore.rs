//! `.helmignore`, as Helm's own loader applies it.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

/// Helm adds this itself.
const HIDDEN_TEMPLATES: &str = "templates/.?*";

struct Rule {
    glob: GlobMatcher,
    /// It has no slash, and so is tried on a file's name alone.
    is_for_names: bool,
    is_for_folders: bool,
}

pub struct HelmIgnore(Vec<Rule>);

impl HelmIgnore {
    pub fn of(chart: &Path) -> Self {
        let text = std::fs::read_to_string(chart.join(".helmignore")).unwrap_or_default();
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        // Without a negated rule we read more than Helm does, which does no harm.
        let patterns = lines
            .filter(|line| !line.is_empty() && !line.starts_with(['#', '!']))
            .chain([HIDDEN_TEMPLATES]);
        let rule = |line: &str| {
            let pattern = line.trim_end_matches('/');
            let glob = GlobBuilder::new(pattern.trim_start_matches('/'))
                .literal_separator(true)
                .build()
                .ok()?;
            Some(Rule {
                glob: glob.compile_matcher(),
                is_for_names: !pattern.contains('/'),
                is_for_folders: line.ends_with('/'),
            })
        };
        Self(patterns.filter_map(rule).collect())
    }

    /// `path` starts from the chart's folder.
    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let name = path.file_name().map_or(path, Path::new);
        let mut rules = self.0.iter().filter(|rule| is_folder || !rule.is_for_folders);
        rules.any(|rule| rule.glob.is_match(if rule.is_for_names { name } else { path }))
    }
}
