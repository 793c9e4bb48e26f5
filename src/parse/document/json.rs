//! JSON onto a tape, through `serde_json`.

use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};

use super::{Tag, Tape};
use crate::limits::Limits;

pub fn parse(source: &str, tape: &mut Tape, limits: &Limits) -> Result<(), String> {
    let mut builder = Builder { source, tape, limits, at: 0, past_limit: None };
    let mut parser = serde_json::Deserializer::from_str(source);
    parser.disable_recursion_limit();
    // `oc get -w` and `cluster-info dump` write one value after another.
    while parser.end().is_err() {
        if let Err(error) = (&mut builder).deserialize(&mut parser) {
            return Err(builder.past_limit.unwrap_or_else(|| format!("is not valid JSON: {error}")));
        }
    }
    Ok(())
}

struct Builder<'a> {
    source: &'a str,
    tape: &'a mut Tape,
    limits: &'a Limits,
    /// `serde_json` tells no positions, but a borrowed string shows where it lies. This is the latest one's offset.
    at: usize,
    past_limit: Option<String>,
}

impl Builder<'_> {
    fn open<E: Error>(&mut self, tag: Tag) -> Result<(), E> {
        self.tape.open(tag, self.at, self.limits).map_err(|problem| E::custom(self.past_limit.insert(problem)))
    }

    fn plain<E>(&mut self, value: impl ToString) -> Result<(), E> {
        self.tape.copied(Tag::Plain, self.at, &value.to_string());
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.tape.check_size(self.limits).map_err(|problem| D::Error::custom(self.past_limit.insert(problem)))?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Builder<'_> {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a JSON value")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<(), E> {
        self.at = text.as_ptr().addr() - self.source.as_ptr().addr();
        self.tape.verbatim(Tag::Text, self.at, self.at + text.len());
        Ok(())
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.tape.copied(Tag::Text, self.at, text);
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.plain("null")
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.plain(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.plain(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.plain(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.plain(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.open(Tag::List)?;
        while items.next_element_seed(&mut *self)?.is_some() {}
        self.tape.close();
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let map = self.tape.nodes.len();
        self.open(Tag::Map)?;
        while entries.next_key_seed(&mut *self)?.is_some() {
            self.tape.nodes[map].at = self.tape.nodes[map + 1].at;
            entries.next_value_seed(&mut *self)?;
        }
        self.tape.close();
        Ok(())
    }
}
