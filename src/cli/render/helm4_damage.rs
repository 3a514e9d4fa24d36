//! Finds out what the calling Helm 4 has done to the input's block scalars, and undoes it.

use super::fitting::Fitting;
use crate::host::Limits;
use crate::host::caller::Caller;
use crate::manifest::{SourceTemplate, Stream};
use crate::text::source::Source;
use crate::text::wording;
use crate::yaml::helm4::{Damage, final_newlines, folded};

/// One for each of the two rewrites that Helm 4 makes.
const KNOWN_BLANK_LINES: usize = 2;

impl Fitting<'_> {
    /// None if there is nothing to undo.
    pub fn undo_helm4_damage(&mut self, input: &Source) -> Option<Source> {
        let (helm, limits) = (self.helm.filter(|_| !self.is_helm3)?, self.args.common.limits());
        let folded = folded_scalars(input, helm, limits);
        let cut = lost_newlines(input, helm, limits).unwrap_or_default();
        let (repaired, lost): (Vec<_>, Vec<_>) =
            folded.into_iter().partition(|it| it.repair.is_some());
        let objects = |list: &[Damage]| {
            Some(wording::some_of(list.iter().map(|it| &it.object))).filter(|it| !it.is_empty())
        };
        self.warnings.extend(objects(&lost).map(|objects| {
            format!(
                "under any post-renderer, Helm 4 may change the line breaks of a folded (`>`) \
                 scalar in {objects}, and that could not be undone; write it with `|`."
            )
        }));
        self.notes.extend(
            objects(&repaired)
                .map(|it| format!("Undid Helm 4's damage to folded (`>`) scalars in {it}.")),
        );
        self.notes.extend(
            objects(&cut)
                .map(|it| format!("Put back the final line break that Helm 4 cut from {it}.")),
        );
        let splices: Vec<_> =
            repaired.into_iter().chain(cut).filter_map(|it| it.repair).flatten().collect();
        (!splices.is_empty()).then(|| input.spliced(&splices))
    }
}

fn folded_scalars(input: &Source, helm: &Caller, limits: Limits) -> Vec<Damage> {
    let damage = folded::damage(input.text());
    match (!damage.is_empty()).then(|| helm.blank_lines_added_to_folded(limits)) {
        None | Some(Ok(0)) => Vec::new(),
        Some(Ok(KNOWN_BLANK_LINES)) => damage,
        Some(_) => damage.into_iter().map(|damage| Damage { repair: None, ..damage }).collect(),
    }
}

fn lost_newlines(input: &Source, helm: &Caller, limits: Limits) -> Option<Vec<Damage>> {
    let documents = Stream::read(input).ok()?.documents;
    let template = |place: usize| Some(SourceTemplate::of(documents.get(place)?)?.template);
    let has_sibling = |offset| {
        let place = documents.partition_point(|document| document.offset < offset);
        template(place).is_some() && template(place) == template(place + 1)
    };
    let suspects =
        Some(final_newlines::suspects(input.text(), has_sibling)).filter(|it| !it.is_empty())?;
    Some(final_newlines::damage(suspects, &helm.render_unrewritten(limits).ok()?))
}
