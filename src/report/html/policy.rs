//! The content security policy of a page that loads nothing.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

/// Allows exactly this inline style and this inline script. With an empty script it allows none.
///
/// `style` attributes are refused too, so a page draws with classes and SVG attributes.
pub fn content_security_policy(style: &str, script: &str) -> String {
    let source = |text: &str| match text {
        "" => "'none'".to_owned(),
        _ => format!("'sha256-{}'", STANDARD.encode(Sha256::digest(text))),
    };
    let (style, script) = (source(style), source(script));
    format!("default-src 'none'; style-src {style}; script-src {script}; base-uri 'none'; form-action 'none'")
}
