//! Text that a case repeats many times over, such as the fields of a flood's lines or an Event's reason, held once.

use std::cell::RefCell;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// Only recent texts are shared, so the table needs no lock and keeps little alive.
const RECENT_TEXTS: usize = 4096;
const LONGEST: usize = 2048;

thread_local! {
    static RECENT: RefCell<Vec<Shared>> = RefCell::new(vec![Shared::default(); RECENT_TEXTS]);
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Shared(Arc<str>);

impl From<&str> for Shared {
    fn from(text: &str) -> Shared {
        if text.len() > LONGEST {
            return Shared(text.into());
        }
        RECENT.with_borrow_mut(|recent| {
            let slot = &mut recent[xxh3_64(text.as_bytes()) as usize % RECENT_TEXTS];
            if *slot.0 != *text {
                slot.0 = text.into();
            }
            slot.clone()
        })
    }
}

impl std::ops::Deref for Shared {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Shared {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

impl<'de> Deserialize<'de> for Shared {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Shared, D::Error> {
        <&str>::deserialize(deserializer).map(Shared::from)
    }
}
