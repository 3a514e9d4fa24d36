//! Images that cannot run what a container asks of them.

use crate::effects::shell::{base_name, is_shell};
use crate::fate::Member;
use crate::manifest::version::KubeVersion;
use crate::manifest::{Container, Image};
use crate::rules::Draft;

const OFFICIAL_IMAGE: &str = "registry.k8s.io/kubectl";

pub fn unusable_image<'a>(job: Member<'_, 'a>, container: Container<'a>) -> Option<Draft<'a>> {
    let image = container.image();
    let lacks_shell = [OFFICIAL_IMAGE, "rancher/kubectl"].contains(&image.repository);
    let wants_shell = container
        .first_command_word()
        .and_then(|word| word.text())
        .is_some_and(|word| is_shell(base_name(word)));
    let (problem, help) = if lacks_shell && wants_shell {
        (
            "this image has no shell for the container's script",
            "give kubectl its arguments directly, or use an image with a shell",
        )
    } else {
        tag_problem(image)?
    };
    Some(
        Draft::new(
            format!("{job} cannot run with its image"),
            container.image_node().span(),
            problem,
        )
        .help(help),
    )
}

fn tag_problem(image: Image) -> Option<(&'static str, &'static str)> {
    const USE_OFFICIAL: &str =
        "use a full version of the official image, such as `registry.k8s.io/kubectl:v1.34.3`";
    let tag = image.tag?;
    let is_well_formed = tag.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && tag.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    let version = tag.parse::<KubeVersion>().ok();
    let is_official_tag = |version: &KubeVersion| {
        *version >= KubeVersion::new(1, 28, 0) && tag == format!("v{version}")
    };
    match image.repository {
        _ if !is_well_formed => Some((
            "this is not a valid image tag",
            "a tag is letters, digits, `_`, `.` and `-`; a cluster's version fits only without its vendor's suffix",
        )),
        _ if image.digest.is_some() => None,
        "bitnami/kubectl" if version.is_some() => {
            Some(("versioned tags of this image were withdrawn in August 2025", USE_OFFICIAL))
        }
        OFFICIAL_IMAGE if version.is_some_and(|version| !is_official_tag(&version)) => {
            Some(("this image has only full `vX.Y.Z` tags, from 1.28 on", USE_OFFICIAL))
        }
        _ => None,
    }
}
