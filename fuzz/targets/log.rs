#![no_main]

use mustread_fuzz::parse::{Format, audit, colour, klog, lines, record, template};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = colour::strip_pasted(bytes);
    for format in [Format::Log, Format::Journal, Format::TestLog] {
        record::last_boundary(&text, format);
        for (offset, raw) in lines(&text) {
            let mut line = record::peel(raw, format);
            if line.is_open() {
                line.join(lines(&text[offset..]).skip(1).map(|(_, line)| line), format);
            }
            let (message, ..) = (line.message(), line.stamp(), line.level());
            klog::pairs(&message).for_each(|(_, value)| _ = klog::decode(value));
            template::of(&message);
        }
    }
    lines(&text).for_each(|(_, line)| _ = (audit::stamp(line), audit::is_plain_read(line), audit::parse(line)));
});
