//! Images that cannot run what a container asks of them.

use crate::effects::shell::{base_name, is_shell};
use crate::fate::Member;
use crate::manifest::version::KubeVersion;
use crate::manifest::{Container, Image};
use crate::rules::Draft;

const OFFICIAL_IMAGE: &str = "registry.k8s.io/kubectl";
const USE_OFFICIAL: &str = "use a full version of the official image, such as \
    `registry.k8s.io/kubectl:v1.34.3` for Kubernetes 1.34";
const USE_OFFICIAL_BY_NAME: &str = "use a full version of the official image, such as \
    `registry.k8s.io/kubectl:v1.34.3` for Kubernetes 1.34, and call `kubectl` without a folder, \
    since images differ in that";
const USE_ONE_WITH_A_SHELL: &str = "use an image that has both kubectl and a shell, such as \
    `alpine/k8s:1.33.1` for Kubernetes 1.33";
const USE_AN_OLDER_ONE: &str = "kubectl has to be within one minor version of the cluster, so use \
    another image that has such a kubectl, or raise the chart's `kubeVersion`";

pub fn unusable_image<'a>(job: Member<'_, 'a>, container: Container<'a>) -> Option<Draft<'a>> {
    let image = container.image();
    let program = container.first_command_word().and_then(|word| word.text());
    let lacks_shell = [OFFICIAL_IMAGE, "rancher/kubectl"].contains(&image.repository);
    let wants_shell =
        program.is_some_and(|path| is_shell(base_name(path)) || path.ends_with(".sh"));
    // The official image holds no other program. Its oldest version is 1.28, which also suits 1.27.
    let other_image = match program {
        _ if job.target().version < KubeVersion::new(1, 27, 0) => USE_AN_OLDER_ONE,
        None | Some("kubectl") => USE_OFFICIAL,
        Some(path) if base_name(path) == "kubectl" => USE_OFFICIAL_BY_NAME,
        Some(_) => USE_ONE_WITH_A_SHELL,
    };
    let (problem, help) = if lacks_shell && wants_shell {
        ("this image has no shell for the container's script", USE_ONE_WITH_A_SHELL)
    } else {
        tag_problem(image, other_image)?
    };
    let headline = format!("{job} cannot run with its image");
    Some(Draft::new(headline, container.image_node().span(), problem).help(help))
}

/// What is wrong with the tag, and the help for that. `other_image` is the help for a missing tag.
fn tag_problem(image: Image, other_image: &'static str) -> Option<(&'static str, &'static str)> {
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
            Some(("versioned tags of this image were withdrawn in August 2025", other_image))
        }
        OFFICIAL_IMAGE if version.is_some_and(|version| !is_official_tag(&version)) => {
            Some(("this image has only full `vX.Y.Z` tags, from 1.28 on", other_image))
        }
        _ => None,
    }
}
