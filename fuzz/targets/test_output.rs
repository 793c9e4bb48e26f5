#![no_main]

use mustread_fuzz::parse::lines;
use mustread_fuzz::parse::test_output::{junit, log};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut reader = log::Reader::default();
    (1..).zip(lines(bytes)).for_each(|(number, (_, line))| reader.line(number, line));
    reader.finish();
    junit::read(bytes);
});
