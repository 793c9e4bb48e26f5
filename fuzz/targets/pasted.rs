#![no_main]

use mustread_fuzz::limits::Limits;
use mustread_fuzz::parse::pasted;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    pasted::find(bytes, &Limits::default());
});
