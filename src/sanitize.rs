//! Removes invisible carriers from what servers send, and masks credentials in it.
//!
//! Most messages are clean, so the received bytes are first searched as they are. Only a message that may
//! need a change has its strings decoded and rewritten.

mod binary;
mod cap;
mod detectors;
mod drop;
mod findings;
mod injection;
mod invisible;
mod join;
mod openings;
mod pattern;
mod personal;
mod rewrite;
mod search;
mod selection;
mod shapes;
#[cfg(test)]
mod tests;
mod warning;

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;

use crate::json::{self, Doc, Escapes, Node};
pub use detectors::detector_literals;
pub use drop::{drop_paths, schema_without};
pub use findings::Findings;
pub use injection::{Sign, hidden_instructions, injection_in};
pub use invisible::{is_hidden, printable};
pub use pattern::Pattern;
use search::Search;
pub use selection::{Runs, Selection, detector_names};

const MASK_START: &str = "[REDACTED:";

/// One change can uncover another, so text is cleaned until it stays the same. Text that still changes
/// after this many rounds was made to, and is masked whole.
const MAX_ROUNDS: usize = 6;

pub struct Sanitizer {
    search: Arc<Search>,
    selection: Selection,
}

impl Sanitizer {
    /// `held_secrets` are the gateway's own credentials, which are masked whatever their format.
    pub fn new(held_secrets: &[&str]) -> Self {
        Self { search: Arc::new(Search::new(held_secrets)), selection: Selection::default() }
    }

    /// One that runs other detectors. Nothing is compiled, so it can be made for each call.
    pub fn with(&self, selection: Selection) -> Self {
        Self { search: Arc::clone(&self.search), selection }
    }

    /// Whether any string or key holds a credential, whatever is selected.
    pub fn finds_credential(&self, node: Node<'_>) -> bool {
        self.may_hold_finds(node) && self.with(Selection::default()).masks_any(None, node)
    }

    fn masks_any(&self, key: Option<&str>, node: Node<'_>) -> bool {
        let mut findings = Findings::default();
        if let Some(text) = node.as_str() {
            self.labelled_text(key, &text, &mut findings);
        }
        findings.iter().any(|(name, _)| name != findings::INVISIBLE)
            || node.items().any(|item| self.masks_any(None, item))
            || node.pairs().any(|(key, value)| {
                self.masks_any(None, key) || self.masks_any(key.as_str().as_deref(), value)
            })
    }

    /// Cleans every string and key of a server's message or definition.
    pub fn clean(&self, doc: Doc) -> Result<Sanitized, Blocked> {
        let mut findings = Findings::default();
        if self.may_change(&doc)
            && let Some(edited) = rewrite::message(self, doc.root(), &mut findings)
        {
            return Sanitized::parse(edited, findings);
        }
        Ok(Sanitized { doc, findings })
    }

    /// Cleans plain text. It is borrowed if nothing changed.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        // Nearly all are short names, for an audit record.
        let is_printable = || text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        if self.search.is_ruled_out(text.as_bytes()) && is_printable() && !self.selection.adds_any() {
            return Cow::Borrowed(text);
        }
        self.labelled_text(None, text, &mut Findings::default())
    }

    fn may_change(&self, doc: &Doc) -> bool {
        self.selection.adds_any() || self.may_hold_finds(doc.root())
    }

    fn may_hold_finds(&self, node: Node<'_>) -> bool {
        node.strings().any(|string| string.escapes() == Escapes::Rare)
            || invisible::any_in(node.raw_bytes())
            || self.search.needs_a_look(node.raw_bytes())
    }

    /// `key` names the member whose value this is. Some credentials are known only by it.
    fn labelled_text<'a>(&self, key: Option<&str>, text: &'a str, findings: &mut Findings) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for _ in 0..MAX_ROUNDS {
            match self.round(key, &text, findings) {
                Some(changed) => text = Cow::Owned(changed),
                None => return text,
            }
        }
        findings.add(findings::OBFUSCATED, 1);
        Cow::Owned(mask(findings::OBFUSCATED))
    }

    fn round(&self, key: Option<&str>, text: &str, findings: &mut Findings) -> Option<String> {
        if !invisible::any_in(text.as_bytes()) && !invisible::any_control_in(text.as_bytes()) {
            return self.search.mask(&self.selection, key, text, findings);
        }
        if let Some(masked) = self.mask_before_joining(key, text, findings) {
            return Some(masked);
        }
        let mut carriers = Findings::default();
        let visible = invisible::remove_carriers(text, &mut carriers);
        if visible.is_some() && !self.selection.keeps_invisible {
            findings.merge(&carriers);
            return visible;
        }
        // The joiners and direction marks that a script needs stay, unless one splits a credential.
        let bare = bare_text(text);
        let (mut in_text, mut in_bare) = (Findings::default(), Findings::default());
        let masked = self.search.mask(&self.selection, key, text, &mut in_text);
        match self.search.mask(&self.selection, key, &bare, &mut in_bare) {
            Some(whole) if masked.as_deref().map(bare_text).as_ref() != Some(&whole) => {
                findings.merge(&in_bare);
                findings.add(findings::INVISIBLE, text.chars().count() - bare.chars().count());
                Some(whole)
            }
            _ => {
                findings.merge(&in_text);
                masked
            }
        }
    }

    /// A NUL may be all that parts a credential from the next word. If more is found by masking before
    /// invisible characters go, that is done first.
    fn mask_before_joining(&self, key: Option<&str>, text: &str, findings: &mut Findings) -> Option<String> {
        let mut apart = Findings::default();
        let masked = self.search.mask(&self.selection, key, text, &mut apart)?;
        let once_joined = |text: &str, mut found: Findings| {
            self.search.mask(&self.selection, key, &bare_text(text), &mut found);
            found.iter().map(|(_, count)| u64::from(count)).sum::<u64>()
        };
        (once_joined(&masked, apart.clone()) > once_joined(text, Findings::default())).then(|| {
            findings.merge(&apart);
            masked
        })
    }
}

/// Server content that may be shown to a host.
#[derive(Clone, Debug)]
pub struct Sanitized {
    doc: Doc,
    findings: Findings,
}

impl Sanitized {
    pub fn root(&self) -> Node<'_> {
        self.doc.root()
    }

    pub fn bytes(&self) -> &Bytes {
        self.doc.bytes()
    }

    pub fn findings(&self) -> &Findings {
        &self.findings
    }

    /// Adds to what the host is told was found.
    pub fn counting(mut self, more: &Findings) -> Self {
        self.findings.merge(more);
        self
    }

    /// Whether a string of it was changed. A flag changes none, and a `drop` changes the schema to match.
    pub fn is_rewritten(&self) -> bool {
        self.findings.iter().any(|(name, _)| ![findings::DROP, findings::INJECTION].contains(&name))
    }

    fn parse(edited: Vec<u8>, findings: Findings) -> Result<Self, Blocked> {
        match Doc::parse(edited.into()) {
            Ok(doc) => Ok(Self { doc, findings }),
            Err(json::Error::DuplicateKey { .. }) => Err(Blocked::EqualKeys),
            Err(error) => Err(Blocked::Unreadable(error)),
        }
    }
}

/// Why a message cannot be made safe.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Blocked {
    #[error("sanitizing would make two keys of an object equal")]
    EqualKeys,
    #[error("the structured content is {size} bytes, over the limit of {limit}")]
    TooLarge { size: usize, limit: usize },
    #[error("it holds an image, a sound or a binary file, which the policy does not allow here")]
    Binary,
    #[error("it holds text that looks like instructions to a model")]
    Injection,
    #[error("the policy takes fields out of it, and it holds no JSON to take them from")]
    NoJson,
    #[error("the sanitized message cannot be read: {0}")]
    Unreadable(json::Error),
}

/// Whether any string or key holds a `[REDACTED:<detector>]`.
pub fn holds_mask(node: Node<'_>) -> bool {
    let holds =
        |text: &[u8]| memchr::memchr_iter(b'[', text).any(|at| text.get(at..).and_then(mask_len).is_some());
    node.strings().any(|string| match string.escapes() {
        Escapes::Rare => string.as_str().is_some_and(|text| holds(text.as_bytes())),
        Escapes::None | Escapes::Common => holds(string.raw_bytes()),
    })
}

/// Without any escape sequence or invisible character.
fn bare_text(text: &str) -> String {
    invisible::remove_all(
        invisible::remove_carriers(text, &mut Findings::default()).as_deref().unwrap_or(text),
    )
}

fn mask(detector: &str) -> String {
    format!("{MASK_START}{detector}]")
}

/// The length of the mask that `text` starts with.
fn mask_len(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(MASK_START.as_bytes())?;
    let name = rest.iter().take_while(|&&byte| shapes::base64_url(byte)).count();
    (name > 0 && rest.get(name) == Some(&b']')).then_some(MASK_START.len() + name + 1)
}
