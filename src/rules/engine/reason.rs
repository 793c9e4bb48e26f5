//! A finding's kind of cause: a stable word for scripts, and a phrase for people.

use heck::ToKebabCase;

use crate::signature::FieldList;

pub const UNKNOWN: &str = "unknown";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Reason {
    pub word: String,
    /// Without names or numbers, such as "pods held it". Batches group cases by it.
    pub cause: String,
}

impl Reason {
    pub fn new(word: &str, cause: impl Into<String>) -> Reason {
        Reason { word: word.to_kebab_case(), cause: cause.into() }
    }

    /// The `word` and `cause` that a table of errors gave.
    pub fn read(fields: &FieldList) -> Option<Reason> {
        Some(fields.get("word")).filter(|word| !word.is_empty()).map(|word| Reason::new(word, fields.get("cause")))
    }

    /// The same word, for a cause that is worded from the case.
    pub fn told(self, cause: impl Into<String>) -> Reason {
        Reason { cause: cause.into(), ..self }
    }
}

impl Default for Reason {
    fn default() -> Reason {
        Reason::new(UNKNOWN, "")
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.cause)
    }
}

/// Every reason that a rule can give, for the manual.
#[derive(Clone, Copy)]
pub struct Reasons {
    pub own: &'static [(&'static str, &'static str)],
    /// The signatures whose wordings set a `word` and a `cause`.
    pub tables: &'static [&'static str],
}

/// Declares a rule's reasons as the enum `Why`. A variant's name in kebab case is its word, so none may be renamed.
/// `#[tables("name")]` before them adds the reasons of a table of errors.
macro_rules! reasons {
    ($(#[tables($($table:literal),+)])? $($variant:ident: $cause:literal),+ $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[allow(clippy::enum_variant_names, reason = "the names are the stable words")]
        pub enum Why { $($variant),+ }

        impl Why {
            pub const ALL: $crate::rules::Reasons = $crate::rules::Reasons {
                own: &[$((stringify!($variant), $cause)),+],
                tables: &[$($($table),+)?],
            };
        }

        impl From<Why> for $crate::rules::Reason {
            fn from(why: Why) -> Self {
                let (word, cause) = Why::ALL.own[why as usize];
                Self::new(word, cause)
            }
        }

        impl std::fmt::Display for Why {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str(Why::ALL.own[*self as usize].1)
            }
        }
    };
}
pub(crate) use reasons;
