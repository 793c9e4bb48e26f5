//! Who made a change, and whether that is a person, a tool of theirs, or the platform itself.

use crate::parse::audit::is_platform_user;
use regex::regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::case::ObjectRef;
use crate::wording::given;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Actor {
    Person,
    Automation,
    Unknown,
}

/// What is not known is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Author {
    /// The user in whose name it was done. Only an audit log knows.
    pub by: String,
    /// The user who impersonated that one.
    pub through: String,
    /// The field manager, or else the client.
    pub with: String,
    pub address: String,
}

impl Author {
    /// `anna`, or `anna (through bastion)`.
    pub fn name(&self) -> Option<String> {
        given(&self.by).map(|by| given(&self.through).map_or(by.to_owned(), |proxy| format!("{by} (through {proxy})")))
    }

    pub fn actor(&self) -> Actor {
        match (&*self.by, &*self.with) {
            ("", manager) if is_hand_tool(manager) => Actor::Person,
            ("", manager) if is_delivery_tool(manager) || is_controller(manager) => Actor::Automation,
            ("", _) => Actor::Unknown,
            (user, _) if Author::is_person(user) => Actor::Person,
            _ => Actor::Automation,
        }
    }

    /// The installer's kubeconfig signs in as `system:admin`, and people use it.
    pub fn is_person(user: &str) -> bool {
        user == "system:admin" || !(user.is_empty() || user.starts_with("system:") || is_platform_user(user))
    }

    /// A user as findings name it: a ServiceAccount, or else a `User`.
    pub fn reference(user: &str) -> ObjectRef {
        match user.strip_prefix("system:serviceaccount:").and_then(|account| account.split_once(':')) {
            Some((namespace, name)) => ObjectRef::new("ServiceAccount", namespace, name),
            None => ObjectRef::global("User", user),
        }
    }
}

/// A field manager that somebody runs by hand. A browser is the web console.
pub(super) fn is_hand_tool(manager: &str) -> bool {
    regex!(r"^(kubectl|oc|k9s|Mozilla|lens|headlamp|dashboard|rancher)($|[-./])").is_match(manager)
}

/// One that carries out what people wrote down elsewhere.
pub(super) fn is_delivery_tool(manager: &str) -> bool {
    regex!(r"(?i)argocd|helm|kustomize|flux|terraform|pulumi|ansible|OpenAPI-Generator|fleet|config-policy|spinnaker")
        .is_match(manager)
}

pub(super) fn is_controller(manager: &str) -> bool {
    let part = regex!(r"(?i)operator|controller|manager|provisioner|scheduler|openshift|kubelet|apiserver|migrator");
    let start = regex!(
        r"^(kube-|cluster-|machine|olm|catalog|multus|ovn|calico|cilium|csi-|api-priority|k3s|kubeadm|ancient-)"
    );
    part.is_match(manager) || start.is_match(manager)
}
