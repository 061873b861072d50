//! The literal prefilter that stands before all detectors, and the masking of what they find.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter;
use std::ops::{ControlFlow, Range};

use regex_automata::util::prefilter::Prefilter;
use regex_automata::{MatchKind, Span};

use super::detectors::DETECTORS;
use super::findings::{Findings, HELD_SECRET, OBFUSCATED};
use super::openings::Openings;
use super::personal::PERSONAL;
use super::selection::{Selection, detector_names};
use super::shapes::Hit;
use super::{mask, rewrite};
use crate::json;

/// A shorter held secret could be an ordinary word or number.
const MIN_HELD_SECRET: usize = 8;
/// How much of a member's key is read as the name of its value.
const MAX_LABEL: usize = 32;
/// The vector search compares as many bytes as its shortest literal has, up to this many. Shorter literals
/// would make it stop often in prose, so each length is searched for apart.
const FINGERPRINT: usize = 4;
/// The vector search deals its needles out to this many buckets in turn.
const BUCKETS: usize = 16;
/// The vector search needs about this many bytes to pay.
const SHORT_TEXT: usize = 48;

pub(super) struct Search {
    groups: Vec<Group>,
    openings: Openings,
}

struct Group {
    prefilter: Prefilter,
    /// Sorted.
    literals: Vec<Literal>,
    /// For each byte, where the literals that start with it begin.
    firsts: Vec<usize>,
}

struct Literal {
    bytes: Vec<u8>,
    meaning: Meaning,
}

/// Ordered by which names a span that several find.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Meaning {
    HeldSecret,
    /// An index into the table.
    Detector(usize),
    /// An opt-in detector or an operator's pattern.
    Added,
    /// A key that makes a message worth walking. Nothing is masked for it.
    Landmark,
}

impl Search {
    pub fn new(held_secrets: &[&str]) -> Self {
        let literal = |text: &str, meaning| Literal { bytes: text.into(), meaning };
        let wakers = DETECTORS.iter().enumerate().flat_map(|(index, row)| {
            row.literals.iter().map(move |text| literal(text, Meaning::Detector(index)))
        });
        let mut by_length: BTreeMap<usize, Vec<Literal>> = BTreeMap::new();
        for literal in wakers.chain(rewrite::LANDMARKS.map(|text| literal(text, Meaning::Landmark))) {
            by_length.entry(literal.bytes.len().min(FINGERPRINT)).or_default().push(literal);
        }
        let held = spellings(held_secrets).iter().map(|text| literal(text, Meaning::HeldSecret)).collect();
        let groups: Vec<_> = by_length.into_values().chain([held]).filter_map(Group::new).collect();
        let literals = groups.iter().flat_map(|group| &group.literals);
        Self { openings: Openings::of(literals.map(|literal| literal.bytes.as_slice())), groups }
    }

    /// Whether a message, as received, holds a credential or a landmark.
    pub fn needs_a_look(&self, json: &[u8]) -> bool {
        self.each(json, 0, |_, _| ControlFlow::Break(())).is_break()
    }

    /// The text with its credentials masked, if it has any. `key` names the member whose value it is.
    pub fn mask(
        &self,
        selection: &Selection,
        key: Option<&str>,
        text: &str,
        findings: &mut Findings,
    ) -> Option<String> {
        let label = key.map_or(&[][..], |key| key.as_bytes().rchunks(MAX_LABEL).next().unwrap_or_default());
        let labelled = self.is_telling(label).then(|| [label, b"\":\"", text.as_bytes()].concat());
        let haystack = labelled.as_deref().unwrap_or(text.as_bytes());
        let origin = haystack.len() - text.len();
        let mut found = Vec::new();
        let _ = self.each(haystack, origin, |meaning, span| {
            let is_spared = matches!(meaning, Meaning::Detector(row) if selection.spares(row));
            if let Some(name) = meaning.name().filter(|_| span.start >= origin && !is_spared) {
                found.push((span.start - origin, Reverse(span.end - origin), meaning, Cow::Borrowed(name)));
            }
            ControlFlow::Continue(())
        });
        // Personal data waits for the next round: `password@host` in a URL would pass for an address.
        let has_credentials = !found.is_empty();
        let mut add =
            |span: Range<usize>, name| found.push((span.start, Reverse(span.end), Meaning::Added, name));
        for (_, row) in
            PERSONAL.iter().enumerate().filter(|(row, _)| !has_credentials && selection.adds(*row))
        {
            row.each(text.as_bytes(), |span| add(span, Cow::Borrowed(row.name)));
        }
        for pattern in &selection.patterns {
            pattern.each(text.as_bytes(), |span| add(span, Cow::Owned(pattern.name().to_owned())));
        }
        if found.is_empty() {
            return None;
        }
        found.sort_unstable();
        let (mut out, mut at) = (String::with_capacity(text.len()), 0);
        for (start, Reverse(end), _, name) in found {
            // A span that overlaps the last one only lengthens its mask.
            if start >= at {
                out.push_str(text.get(at..start).unwrap_or_default());
                out.push_str(&mask(&name));
                findings.add(name, 1);
            }
            at = at.max(end);
        }
        Some(out + text.get(at..).unwrap_or_default())
    }

    fn is_telling(&self, label: &[u8]) -> bool {
        !self.is_ruled_out(label) && self.groups.iter().any(|group| group.find(label, 0).is_some())
    }

    /// Whether it is short, and holds no literal.
    pub fn is_ruled_out(&self, text: &[u8]) -> bool {
        text.len() < SHORT_TEXT && !self.openings.any_in(text)
    }

    fn each(
        &self,
        text: &[u8],
        origin: usize,
        mut visit: impl FnMut(Meaning, Range<usize>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if self.is_ruled_out(text) {
            return ControlFlow::Continue(());
        }
        // Where each detector's last find ended. Starting again inside it would take quadratic time.
        let mut reached = [0; DETECTORS.len()];
        for group in &self.groups {
            let mut at = 0;
            while let Some(start) = group.find(text, at) {
                at = start + 1;
                for literal in group.starting(text.get(start..).unwrap_or_default()) {
                    let end = start + literal.bytes.len();
                    let Meaning::Detector(index) = literal.meaning else {
                        visit(literal.meaning, start..end)?;
                        continue;
                    };
                    if let Some((detector, reached)) = DETECTORS.get(index).zip(reached.get_mut(index))
                        && start >= *reached
                        && let Some(span) = (detector.find)(Hit { text, start, end, origin })
                    {
                        *reached = span.end;
                        visit(literal.meaning, span)?;
                    }
                }
            }
        }
        ControlFlow::Continue(())
    }
}

impl Group {
    /// `None` if there is nothing to search for.
    fn new(mut literals: Vec<Literal>) -> Option<Self> {
        literals.sort_by(|a, b| a.bytes.cmp(&b.bytes));
        // Held secrets can be long, and their start is enough to find the place.
        let mut needles: Vec<_> =
            literals.iter().filter_map(|literal| literal.bytes.chunks(16).next()).collect();
        needles.dedup();
        let firsts =
            (0..=u8::MAX).map(|byte| literals.partition_point(|it| it.bytes.first() < Some(&byte))).collect();
        Some(Self {
            prefilter: Prefilter::new(MatchKind::LeftmostFirst, &stacked(&needles))?,
            literals,
            firsts,
        })
    }

    fn find(&self, text: &[u8], start: usize) -> Option<usize> {
        self.prefilter.find(text, Span { start, end: text.len() }).map(|span| span.start)
    }

    /// The literals that `text` starts with.
    fn starting(&self, text: &[u8]) -> impl Iterator<Item = &Literal> {
        let first = text.first().and_then(|&byte| self.firsts.get(usize::from(byte))).copied().unwrap_or(0);
        let alike =
            self.literals.iter().skip(first).take_while(|literal| literal.bytes.first() == text.first());
        alike.filter(|literal| {
            literal.bytes.get(1).is_none_or(|second| text.get(1) == Some(second))
                && text.starts_with(&literal.bytes)
        })
    }
}

/// Orders sorted needles so that neighbours are dealt to one bucket. A bucket stops at any mix of its needles' bytes,
/// and a mix of unlike ones often spells a word: the search of prose would take twice as long.
fn stacked<'a>(needles: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let mut places: Vec<usize> = (0..needles.len()).collect();
    places.sort_by_key(|place| place % BUCKETS);
    let mut placed: Vec<_> = places.into_iter().zip(needles).collect();
    placed.sort_unstable();
    placed.into_iter().map(|(_, needle)| *needle).collect()
}

impl Meaning {
    fn name(self) -> Option<&'static str> {
        match self {
            Self::HeldSecret => Some(HELD_SECRET),
            Self::Detector(index) => DETECTORS.get(index).map(|detector| detector.name),
            Self::Added | Self::Landmark => None,
        }
    }
}

/// Each secret without its scheme: as it is, as JSON inside text has it, and as that text is received.
fn spellings(secrets: &[&str]) -> Vec<String> {
    let escaped = |text: &String| json::quote(text).get(1..)?.strip_suffix('"').map(str::to_owned);
    // Masking part of a mask would never come to an end.
    let masks: String =
        detector_names().map(|(name, _)| name).chain([HELD_SECRET, OBFUSCATED]).map(mask).collect();
    let mut spellings: Vec<_> = secrets
        .iter()
        .map(|secret| without_scheme(secret.trim()))
        .filter(|secret| secret.len() >= MIN_HELD_SECRET && !masks.contains(secret))
        .flat_map(|secret| iter::successors(Some(secret.to_owned()), escaped).take(3))
        .collect();
    spellings.sort_unstable();
    spellings.dedup();
    spellings
}

fn without_scheme(secret: &str) -> &str {
    let is_scheme =
        |word: &str| ["bearer", "basic", "token"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme));
    match secret.split_once(' ') {
        Some((scheme, token)) if is_scheme(scheme) && token.len() >= MIN_HELD_SECRET => token,
        _ => secret,
    }
}
