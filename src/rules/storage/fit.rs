//! A claim against the volumes that exist, as the controller compares them.

use crate::cluster::quantity::quantity;
use crate::cluster::selector::Selector;
use crate::parse::pasted::Detail;
use crate::rules::prelude::*;

const VOLUME: Kind = Kind::new("", "PersistentVolume");

/// A volume that the claim does not get.
pub struct Misfit<'a> {
    pub volume: Object<'a>,
    /// Never empty. Each is a word of the table `claim-misfit`, the field that shows it, and words that follow the
    /// volume's name.
    pub flaws: Vec<(&'static str, &'static str, String)>,
}

pub struct Volumes<'a> {
    by_class: BTreeMap<&'a str, Vec<Object<'a>>>,
    by_claim: HashMap<(&'a str, &'a str), Object<'a>>,
    case: &'a Case,
}

pub fn class(object: Object<'_>) -> &str {
    given(object.get("spec.storageClassName").str())
        .unwrap_or(object.annotation("volume.beta.kubernetes.io/storage-class").str())
}

/// `describe` does not print what a claim asks for, so for such a claim its manifest has to tell.
pub fn asking<'a>(case: &'a Case, claim: Object<'a>) -> Object<'a> {
    case.manifest_of(&claim.reference()).filter(|_| claim.detail() < Detail::Whole).unwrap_or(claim)
}

fn claim_of(volume: Object<'_>) -> (&str, &str) {
    (volume.get("spec.claimRef.namespace").str(), volume.get("spec.claimRef.name").str())
}

impl<'a> Volumes<'a> {
    pub fn of(case: &'a Case) -> Volumes<'a> {
        let all = case.objects(VOLUME);
        let by_claim = all.iter().map(|volume| (claim_of(*volume), *volume)).collect();
        Volumes { by_class: group_by(all, |volume| class(*volume)), by_claim, case }
    }

    pub fn has_class(&self, name: &str) -> bool {
        self.by_class.contains_key(name)
    }

    /// The volumes that come nearest, the nearest first. Empty if one fits, or if none was ever meant for the claim.
    /// `is_static` says that no provisioner makes volumes for it.
    pub fn misfits(&self, claim: Object<'a>, is_static: bool) -> Vec<Misfit<'a>> {
        let claim = asking(self.case, claim);
        let named = self.case.object(VOLUME, "", claim.get("spec.volumeName").str());
        let former = self.by_claim.get(&(claim.namespace(), claim.name())).copied().filter(|_| is_static);
        let candidates = match (named.or(former), self.by_class.get(class(claim))) {
            (Some(volume), _) => vec![volume],
            _ if !is_static => Vec::new(),
            (None, Some(volumes)) => volumes.clone(),
            (None, None) => self.by_class.values().flatten().copied().filter(|it| it.phase() == "Available").collect(),
        };
        let misfits = candidates.into_iter().map(|volume| Misfit { volume, flaws: flaws(claim, volume) });
        let misfits = misfits.sorted_by_key(|it| (it.flaws.len(), it.volume.phase() == "Bound")).collect_vec();
        if misfits.first().is_some_and(|nearest| nearest.flaws.is_empty()) { Vec::new() } else { misfits }
    }
}

fn flaws(claim: Object, volume: Object) -> Vec<(&'static str, &'static str, String)> {
    let (owner, size) = (claim_of(volume), volume.get("spec.capacity.storage").str());
    let is_released = matches!(volume.phase(), "Released" | "Failed");
    let is_taken = !is_released && !owner.1.is_empty() && owner != (claim.namespace(), claim.name());
    let asked = quantity(claim.get("spec.resources.requests.storage").str());
    let is_small = quantity(size).zip(asked).is_some_and(|(size, asked)| size < asked);
    let modes = volume.get("spec.accessModes").items().map(Value::str).collect_vec();
    let lacks_mode = !modes.is_empty() && claim.get("spec.accessModes").items().any(|it| !modes.contains(&it.str()));
    let selector = Selector::of_owner(claim);
    let [mode, asked_mode] = [volume, claim].map(|it| given(it.get("spec.volumeMode").str()).unwrap_or("Filesystem"));
    let other_class = given(class(volume)).map_or("has no class".to_owned(), |name| format!("is of class {name}"));
    let tests = [
        (
            is_released,
            "volume-released",
            "status.phase",
            format!("is {} and still names the deleted claim {}", volume.phase(), owner.1),
        ),
        (is_taken, "volume-taken", "spec.claimRef.name", format!("belongs to claim {}/{}", owner.0, owner.1)),
        (class(volume) != class(claim), "storage-class", "spec.storageClassName", other_class),
        (is_small, "capacity", "spec.capacity.storage", format!("has only {size}")),
        (lacks_mode, "access-mode", "spec.accessModes", format!("is {}", list(&modes, TOLD))),
        (
            volume.detail() > Detail::Row && !selector.matches_labels(volume),
            "selector",
            "metadata.labels",
            format!("does not match {selector}"),
        ),
        (mode != asked_mode, "volume-mode", "spec.volumeMode", format!("is in {mode} mode")),
    ];
    tests.into_iter().filter(|test| test.0).map(|(_, word, path, told)| (word, path, told)).collect()
}

/// `20Gi ReadWriteMany`. Empty where only `describe` tells of the claim.
pub fn demand(claim: Object) -> String {
    let modes = claim.get("spec.accessModes").items().map(Value::str);
    [claim.get("spec.resources.requests.storage").str()].into_iter().chain(modes).filter_map(given).join(" ")
}
