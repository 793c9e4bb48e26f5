//! A plain document, as Markdown and as a page without scripts.

use anyhow::Result;
use askama::Template;
use itertools::Itertools;

use crate::report::html::{content_security_policy, finish};
use crate::report::markdown::escape::{code_block, escape, sentence};
use crate::report::markdown::{bullets, document, table};
use crate::report::prose::{Piece, pieces};

const STYLE: &str = include_str!("document.css");

pub enum Block {
    /// With its level.
    Heading(usize, String),
    Paragraph(String),
    List(Vec<String>),
    /// A numbered list.
    Steps(Vec<String>),
    /// Times, and what happened then.
    Timeline(Vec<[String; 2]>),
    Code(Vec<String>),
}

#[derive(Template)]
#[template(path = "report/customer/document.html")]
pub struct Document {
    title: String,
    subtitle: String,
    pub(super) blocks: Vec<Block>,
}

impl Block {
    fn is_empty(&self) -> bool {
        match self {
            Block::List(items) | Block::Steps(items) | Block::Code(items) => items.is_empty(),
            Block::Timeline(rows) => rows.is_empty(),
            Block::Heading(..) | Block::Paragraph(_) => false,
        }
    }

    fn markdown(&self) -> String {
        match self {
            Block::Heading(level, text) => format!("{} {}", "#".repeat(*level), escape(text)),
            Block::Paragraph(text) => sentence(text),
            Block::List(items) => bullets(items.iter().map(|item| sentence(item))),
            Block::Steps(items) => {
                (1..).zip(items).map(|(number, item)| format!("{number}. {}", sentence(item))).join("\n")
            }
            Block::Timeline(rows) => table(["Time (UTC)", "What happened"], rows.clone()),
            Block::Code(lines) => code_block(lines),
        }
    }
}

impl Document {
    pub(super) fn new(title: String, subtitle: String) -> Document {
        Document { title, subtitle, blocks: Vec::new() }
    }

    /// Blocks under their heading, or nothing if they are empty.
    pub(super) fn section<const N: usize>(&mut self, level: usize, heading: &str, blocks: [Block; N]) {
        if !blocks.iter().all(Block::is_empty) {
            self.blocks.push(Block::Heading(level, heading.to_owned()));
            self.blocks.extend(blocks);
        }
    }

    pub fn markdown(&self) -> String {
        let opening = [format!("# {}", escape(&self.title)), escape(&self.subtitle)];
        document(opening.into_iter().chain(self.blocks.iter().map(Block::markdown)).collect())
    }

    pub fn html(&self) -> Result<String> {
        finish(self)
    }
}
