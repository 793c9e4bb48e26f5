#![no_main]

use mustread_fuzz::limits::Limits;
use mustread_fuzz::parse::{document::Document, object};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let document = Document::parse(bytes.to_vec(), &Limits::default());
    object::find(&document, None);
    document.roots().for_each(|root| _ = serde_json::to_string(&root));
});
