//! What the objects mean: thin views that still cite, and the graph of what needs what. Rules, reports and look-ups
//! all read the cluster through here. Nothing here words a finding or reads a file.

pub mod address;
pub mod ailment;
pub mod alert;
pub mod api;
pub mod budget;
pub mod certificate;
pub mod change;
pub mod container;
pub mod etcd;
pub mod graph;
pub mod health;
pub mod load;
pub mod machine_config;
pub mod maintenance;
mod need;
pub mod network_policy;
pub mod node;
pub mod operator;
pub mod path;
pub mod pod;
pub mod pool;
pub mod probe;
pub mod quantity;
pub mod readiness;
pub mod references;
pub mod release;
pub mod selector;
pub mod service;
pub mod setting;
pub mod taint;
pub mod traffic;
pub mod unwell;
pub mod update;
pub mod webhook;
pub mod workload;
pub mod x509;

pub use need::{Link, Need};
pub use node::Node;
pub use pod::Pod;
