//! Machines that do not become nodes, and the autoscaler that asks for them.

mod failing;
mod scale_up;

pub(super) const FAMILY: super::Family =
    super::Family { rules: &[failing::RULE, scale_up::RULE], nets: &[], toml: &[] };

/// What pods that wait for more nodes need to exist.
fn new_nodes() -> crate::case::ObjectRef {
    crate::case::ObjectRef::component("new-nodes")
}
