//! Whether the API server's start-up lines show a plugin enabled.

use crate::rules::prelude::*;

/// What the API server's latest start says about a plugin.
pub struct Enabled {
    pub sentence: String,
    /// The time and the line, and the words for the timeline.
    pub line: (Time, Place, &'static str),
}

/// The plugins of the API servers' latest start. OpenShift's lists are too long for a signal, so they are read here.
pub struct Startup {
    loaded: Vec<(Time, Place, String)>,
    off: Vec<(Time, Place, String)>,
}

impl Startup {
    pub fn of(case: &Case) -> Startup {
        let signals = case.signals("admission-plugins-loaded");
        let latest = signals.last().map_or(case.now(), |signal| signal.at);
        let of_latest = signals.iter().rev().take_while(|signal| latest - signal.at <= Span::minutes(1)).take(8);
        let off = case.signals("admission-plugin-off").into_iter();
        Startup {
            loaded: of_latest.map(|signal| (signal.at, signal.place, case.line(signal.place))).collect(),
            off: off.map(|signal| (signal.at, signal.place, signal.get("plugin").to_owned())).collect(),
        }
    }

    pub fn says(&self, plugin: &str) -> Option<Enabled> {
        let names_it =
            |(.., text): &&(Time, Place, String)| text.split([',', ' ', '/', '.', '"']).any(|name| name == plugin);
        let (line, sentence, step) = match (self.loaded.iter().find(names_it), self.off.iter().find(names_it)) {
            (Some(line), _) => (
                line,
                "The API server's start-up lines show the plugin enabled.",
                "API server started with the plugin enabled",
            ),
            _ if !self.loaded.is_empty() => (
                self.loaded.first()?,
                "The API server's latest start-up lines do not list the plugin, so it has been disabled since, or another server refused.",
                "API server started without the plugin",
            ),
            (_, Some(line)) => (
                line,
                "The API server's start-up lines say that the plugin is not enabled, so they are from another start.",
                "API server started without the plugin",
            ),
            _ => (
                self.off.first()?,
                "The API server's start-up lines list the plugins that are off, and this is not among them, so it seems to be enabled.",
                "API server listed the plugins that are off, without this one",
            ),
        };
        Some(Enabled { sentence: sentence.to_owned(), line: (line.0, line.1, step) })
    }
}
