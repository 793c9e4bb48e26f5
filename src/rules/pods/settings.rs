//! The setting of a container that its last words point at: a mounted file, or a variable.

use crate::rules::prelude::*;

pub struct Setting {
    /// A sentence.
    pub told: String,
    /// The ConfigMap or Secret that holds it.
    pub holder: Option<ObjectRef>,
    pub place: Place,
}

/// For an error about a read-only file system that the container's own settings explain.
pub fn read_only_root(case: &Case, container: Container, error: &str) -> Option<Setting> {
    let (pod, spec) = (container.pod, container.spec());
    let is_in_error = |mount: &Value| error.contains(mount.key("mountPath").str());
    if let Some(mount) =
        spec.key("volumeMounts").items().filter(is_in_error).max_by_key(|it| it.key("mountPath").str().len())
    {
        let told = format!("The container mounts {} with readOnly set.", mount.key("mountPath").str());
        return mount.key("readOnly").is_true().then(|| Setting { told, holder: None, place: pod.place_of(mount) });
    }
    let flag = Some(spec.get("securityContext.readOnlyRootFilesystem")).filter(|flag| flag.is_true())?;
    let constraints = ObjectRef::global("SecurityContextConstraints", pod.annotation("openshift.io/scc").str());
    let holder =
        case.resolve(&constraints).filter(|it| it.get("readOnlyRootFilesystem").is_true()).map(Object::reference);
    let by = holder.iter().map(|it| format!(", as SCC {} demands, under which the pod was admitted", it.name)).join("");
    Some(Setting {
        told: format!("The container has readOnlyRootFilesystem set{by}."),
        holder,
        place: pod.place_of(flag),
    })
}

pub fn named_in(container: Container, error: &str) -> Option<Setting> {
    file(container, error).or_else(|| variable(container, error))
}

fn file(container: Container, error: &str) -> Option<Setting> {
    let (pod, paths) = (container.pod, regex!(r"(?:^|[^\w/:.])(/[\w./-]*\w)"));
    let paths = paths.captures_iter(error).filter_map(|found| Some(found.get(1)?.as_str()));
    let holds = |(path, mount): &(&str, Value)| {
        let folder = mount.key("mountPath").str().trim_end_matches('/');
        !folder.is_empty() && path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let mounts = paths.cartesian_product(container.spec().key("volumeMounts").items()).filter(holds);
    let (path, mount) = mounts.max_by_key(|(_, mount)| mount.key("mountPath").str().len())?;
    let volume = pod.get("spec.volumes").find("name", mount.key("name").str());
    let (kind, name) = holder(volume, ["configMap.name", "secret.secretName"])?;
    Some(Setting {
        told: format!("The path {path} comes from {kind} {}.", name.str()),
        holder: Some(ObjectRef::new(kind, pod.namespace(), name.str())),
        place: pod.place_of(name),
    })
}

/// The one whose name, or whose value in quotes, the error has.
fn variable(container: Container, error: &str) -> Option<Setting> {
    let words: HashSet<_> = error.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let is_named = |variable: &Value| {
        let name = variable.key("name").str();
        name.len() > 2 && words.contains(name) && !name.contains(char::is_lowercase)
    };
    let is_quoted = |variable: &Value| {
        let value = variable.key("value").str();
        !value.is_empty() && ['"', '\''].iter().any(|mark| error.contains(&format!("{mark}{value}{mark}")))
    };
    let (pod, variables) = (container.pod, container.spec().key("env").items());
    let (variable, how) = match variables.clone().find(is_named) {
        Some(variable) => (variable, "names"),
        None => (variables.filter(is_quoted).exactly_one().ok()?, "quotes the value of"),
    };
    let source = holder(variable.key("valueFrom"), ["configMapKeyRef.name", "secretKeyRef.name"]);
    let from = source.map(|(kind, name)| format!(", which comes from {kind} {}", name.str())).unwrap_or_default();
    Some(Setting {
        told: format!("The error {how} its variable {}{from}.", variable.key("name").str()),
        holder: source.map(|(kind, name)| ObjectRef::new(kind, pod.namespace(), name.str())),
        place: pod.place_of(variable.key("name")),
    })
}

fn holder<'a>(source: Value<'a>, paths: [&str; 2]) -> Option<(&'static str, Value<'a>)> {
    ["ConfigMap", "Secret"].into_iter().zip(paths.map(|path| source.get(path))).find(|(_, name)| name.exists())
}
