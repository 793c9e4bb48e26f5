//! An open case, and where the answers about it go: to standard output, through a screen or not, or into a reply.

use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, anyhow};

use super::mcp::Draft;
use super::redact_args::{RedactArgs, Screen};
use super::{Global, output};
use crate::investigation::Investigation;
use crate::report::screen::Printed;

/// A screen takes this much at a time. It learns names from all of it before it replaces any.
const SCREENED_AT_ONCE: usize = 8 << 20;

pub struct Desk {
    pub investigation: Investigation,
    pub screen: Option<Screen>,
    /// Where it is there, it gets the answer and the notes, and nothing is printed.
    pub draft: Option<Mutex<Draft>>,
    /// Set by an answer that was redacted as data, since a screen would break its markup.
    pub is_screened: AtomicBool,
}

impl Desk {
    pub fn new(investigation: Investigation, redaction: &RedactArgs, draft: Option<Draft>) -> Result<Desk> {
        let case = &investigation.case;
        let redactor = redaction.redactor(|redaction, map| redaction.learn(case, map))?;
        let screen = (redactor.is_some() || draft.is_some()).then(|| Screen::new(&[case], redactor)).transpose()?;
        Ok(Desk { investigation, screen, draft: draft.map(Mutex::new), is_screened: AtomicBool::new(false) })
    }

    /// A command's arguments, with what their pseudonyms stand for.
    pub fn restore(&self, words: &[String]) -> Result<Vec<String>> {
        let redactor = self.screen.as_ref().and_then(|screen| screen.redactor.as_ref());
        redactor.map_or(Ok(words.to_vec()), |redactor| redactor.restore(&self.investigation.case, words))
    }

    pub fn screened(&self, message: &str) -> Result<String> {
        self.screen.as_ref().map_or(Ok(message.to_owned()), |screen| screen.pass(message.as_bytes()))
    }

    /// An error may name what the case holds, as `did you mean` does.
    pub fn screened_error(&self, error: anyhow::Error) -> anyhow::Error {
        match self.screen {
            Some(_) => self.screened(&format!("{error:#}")).map_or_else(|error| error, |message| anyhow!(message)),
            None => error,
        }
    }

    /// What the user should know besides the answer.
    pub fn remark(&self, global: &Global, label: &str, message: &str) {
        let Ok(message) = self.screened(message) else { return };
        match &self.draft {
            Some(draft) => draft.lock().unwrap_or_else(PoisonError::into_inner).remark(label, &message),
            None if global.quiet && label == "note" => {}
            None => output::complain(label, &message),
        }
    }

    pub fn out(&self) -> Box<dyn Write + '_> {
        match (&self.draft, &self.screen) {
            (Some(draft), _) => Box::new(Drafting(draft)),
            (None, Some(screen)) => Box::new(Screening { screen, is_screened: &self.is_screened, held: Vec::new() }),
            (None, None) => Box::new(BufWriter::with_capacity(64 << 10, io::stdout())),
        }
    }
}

struct Drafting<'a>(&'a Mutex<Draft>);

impl Write for Drafting<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Screening<'a> {
    screen: &'a Screen,
    is_screened: &'a AtomicBool,
    held: Vec<u8>,
}

impl Write for Screening<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.held.extend_from_slice(bytes);
        if self.held.len() > SCREENED_AT_ONCE && bytes.ends_with(b"\n") && !Printed::is_document(&self.held) {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut held = std::mem::take(&mut self.held);
        if !self.is_screened.load(Relaxed) {
            held = self.screen.pass(&held).map_err(io::Error::other)?.into_bytes();
        }
        io::stdout().write_all(&held).and_then(|()| io::stdout().flush())
    }
}
