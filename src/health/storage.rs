//! Storage classes, claims, volumes and their attachments.

use itertools::Itertools;

use super::check::Flaw;
use super::{Exam, Outcome, Part};
use crate::case::{Kind, Object, kind};
use crate::cluster::pod;
use crate::wording::{count, none_of};

const CLASS: Kind = Kind::new("storage.k8s.io", "StorageClass");
const VOLUME: Kind = Kind::new("", "PersistentVolume");
const ATTACHMENT: Kind = Kind::new("storage.k8s.io", "VolumeAttachment");
const PHASE: &str = "status.phase";

fn is_default(class: &Object) -> bool {
    class.annotation("storageclass.kubernetes.io/is-default-class").is_true()
}

pub(super) fn examine(exam: &Exam, part: &mut Part) {
    let case = exam.case;
    let [classes, claims, volumes, attachments] =
        [CLASS, kind::CLAIM, VOLUME, ATTACHMENT].map(|kind| case.objects(kind));
    if let Some(first) = classes.first() {
        let defaults = classes.iter().filter(|class| is_default(class)).collect_vec();
        let well = defaults.first().map_or("No storage class is the default".to_owned(), |it| {
            format!("The default storage class is {}", it.name())
        });
        let rivals = defaults.iter().filter(|_| defaults.len() > 1);
        let rivals =
            rivals.map(|it| Flaw::at(Outcome::Warn, **it, "marked as default, and not alone", "metadata.annotations"));
        part.judge("storage-class-default", (well, defaults.first().copied().unwrap_or(first).place()), rivals)
            .fix("Keep the default annotation on one class.")
            .advisory();
    }

    if claims.is_empty() && !exam.lists(kind::CLAIM) {
        part.unknown("claim-unbound", "No PersistentVolumeClaims were collected").advisory();
    } else {
        let users = if claims.iter().any(|it| it.get(PHASE).str() == "Pending") {
            pod::by_claim(case)
        } else {
            Default::default()
        };
        let waits_for_pod = |claim: &Object| {
            let class = case.object(CLASS, "", claim.get("spec.storageClassName").str());
            class.is_some_and(|it| it.get("volumeBindingMode").str() == "WaitForFirstConsumer")
                && !users.contains_key(&claim.reference())
        };
        let unbound = claims.iter().filter_map(|claim| match claim.get(PHASE).str() {
            "Lost" => Some(Flaw::at(Outcome::Fail, *claim, "lost", PHASE)),
            "Pending" if !waits_for_pod(claim) => Some(Flaw::at(Outcome::Warn, *claim, "pending", PHASE)),
            _ => None,
        });
        let well = format!("No claim waits for a volume; {} collected", claims.len());
        part.judge("claim-unbound", (well, claims.first().map(|it| it.place())), unbound).explained_by_why().advisory();
    }

    if let Some(first) = volumes.first().or(attachments.first()) {
        let failed = volumes.iter().filter(|it| it.get(PHASE).str() == "Failed");
        let failed =
            failed.map(|it| Flaw::at(Outcome::Fail, *it, "failed", PHASE).because(it.get("status.message").str()));
        let stuck = attachments.iter().filter_map(|it| {
            let errors =
                [("status.attachError.message", "not attaching"), ("status.detachError.message", "not detaching")];
            let (path, state) = errors.into_iter().find(|(path, _)| it.get(path).exists())?;
            Some(Flaw::at(Outcome::Fail, *it, state, path).because(it.get(path).str()))
        });
        let well = format!("{} has failed or is stuck attaching", none_of(volumes.len(), "volume"));
        part.judge("volume-failed", (well, first.place()), failed.chain(stuck)).advisory();
    }
    if part.outcome() == Outcome::Pass {
        part.when_well = Some(format!("{}, {}", count(claims.len(), "claim"), count(volumes.len(), "volume")));
    }

    let row = |it: &Object| {
        let [phase, size, class, volume] =
            [PHASE, "spec.resources.requests.storage", "spec.storageClassName", "spec.volumeName"]
                .map(|path| it.get(path).str());
        part.row(&it.reference(), it.place(), [&it.name(), &it.namespace(), &phase, &size, &class, &volume])
    };
    let rows = claims.iter().map(row).collect();
    part.table("Claims", "Name | Namespace | Phase | Asks for | Class | Volume", rows);
    let row = |it: &Object| {
        let [phase, size, class, policy] =
            [PHASE, "spec.capacity.storage", "spec.storageClassName", "spec.persistentVolumeReclaimPolicy"]
                .map(|path| it.get(path).str());
        let claim = ["namespace", "name"].map(|key| it.get("spec.claimRef").key(key).str()).join("/");
        part.row(&it.reference(), it.place(), [&it.name(), &phase, &size, &class, &policy, &claim.trim_matches('/')])
    };
    let rows = volumes.iter().map(row).collect();
    part.table("Volumes", "Name | Phase | Capacity | Class | Reclaim | Claim", rows);
    let row = |it: &Object| {
        let [provisioner, binding] = ["provisioner", "volumeBindingMode"].map(|path| it.get(path).str());
        part.row(
            &it.reference(),
            it.place(),
            [&it.name(), &provisioner, &binding, &if is_default(it) { "Yes" } else { "" }],
        )
    };
    let rows = classes.iter().map(row).collect();
    part.table("Classes", "Name | Provisioner | Binding | Default", rows);
}
