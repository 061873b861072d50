//! Reading values out of a document.

use std::borrow::Cow;
use std::ops::Range;
use std::{fmt, iter};

use serde_json::{Number, Value};

use super::{Doc, Entry, Escapes, Kind, is_space, string};

/// A value, or a key, in a [`Doc`].
#[derive(Clone, Copy)]
pub struct Node<'a> {
    doc: &'a Doc,
    index: usize,
}

impl<'a> Node<'a> {
    pub(super) fn new(doc: &'a Doc, index: usize) -> Self {
        Self { doc, index }
    }

    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    pub fn is_object(self) -> bool {
        self.kind() == Kind::Object
    }

    pub fn get(self, key: &str) -> Option<Self> {
        // A call looks up dozens of keys, so this passes over the others on the tape alone.
        let tape = self.doc.tape.get(..self.after()).filter(|_| self.is_object())?;
        let mut index = self.index + 1;
        while let Some([name, value, ..]) = tape.get(index..) {
            let may_match =
                (name.end - name.start) as usize == key.len() + 2 || name.escapes != Escapes::None;
            if may_match && Self::new(self.doc, index).is_str(key) {
                return Some(Self::new(self.doc, index + 1));
            }
            index += 1 + value.len as usize;
        }
        None
    }

    pub fn at(self, path: &[&str]) -> Option<Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    /// An object's keys and values in the order received; nothing for other kinds.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        self.pairs().map(|(key, value)| (key.as_str().unwrap_or_default(), value))
    }

    /// Like [`members`](Self::members), with each key left undecoded as a string node.
    pub fn pairs(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children(Kind::Object);
        iter::from_fn(move || Some((children.next()?, children.next()?)))
    }

    /// An array's items; nothing for other kinds.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(Kind::Array)
    }

    /// Every string and key in this value, at any depth, in the order received.
    pub fn strings(self) -> impl Iterator<Item = Self> {
        (self.index..self.after())
            .map(move |index| Self::new(self.doc, index))
            .filter(|node| node.kind() == Kind::String)
    }

    /// A string's text. Half a surrogate pair reads as U+FFFD.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        (self.kind() == Kind::String).then(|| string::decode(self.contents(), self.escapes()))
    }

    /// Whether this is a string with the given text, however it is escaped.
    #[inline]
    pub fn is_str(self, text: &str) -> bool {
        let entry = self.entry();
        if entry.escapes != Escapes::None {
            return self.decodes_to(text);
        }
        entry.span().len() == text.len() + 2
            && entry.kind == Kind::String
            && self.contents() == text.as_bytes()
    }

    /// No escape takes more than six bytes for one, so a long string need not be decoded.
    #[cold]
    fn decodes_to(self, text: &str) -> bool {
        self.contents().len() <= 6 * text.len() && self.as_str().is_some_and(|own| own == text)
    }

    pub fn escapes(self) -> Escapes {
        self.entry().escapes
    }

    /// How many of a string's escapes are half a surrogate pair.
    pub fn half_surrogates(self) -> usize {
        if self.escapes() == Escapes::Rare { string::half_surrogates(self.contents()) } else { 0 }
    }

    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool).then(|| self.raw_bytes() == b"true")
    }

    /// A number that is written without fraction or exponent, and fits.
    pub fn as_i64(self) -> Option<i64> {
        self.number_text()?.parse().ok()
    }

    /// A number that is written without sign, fraction or exponent, and fits.
    pub fn as_u64(self) -> Option<u64> {
        self.number_text()?.parse().ok()
    }

    /// The text as received. This checks UTF-8 again, so prefer [`raw_bytes`](Self::raw_bytes) for copying.
    pub fn raw(self) -> &'a str {
        str::from_utf8(self.raw_bytes()).unwrap_or_default()
    }

    pub fn raw_bytes(self) -> &'a [u8] {
        self.doc.bytes.get(self.span()).unwrap_or_default()
    }

    /// Where the value lies in [`Doc::bytes`].
    pub fn span(self) -> Range<usize> {
        self.entry().span()
    }

    /// This value as a document of its own, which shares the bytes.
    pub fn to_doc(self) -> Doc {
        let origin = self.entry().start;
        let entries = self.doc.tape.get(self.index..self.after()).unwrap_or_default();
        let moved = |entry: &Entry| Entry { start: entry.start - origin, end: entry.end - origin, ..*entry };
        Doc { bytes: self.doc.bytes.slice(self.span()), tape: entries.iter().map(moved).collect() }
    }

    /// A tree for schema checks. Numbers are rounded, so it must never be sent on.
    pub fn to_value(self) -> Value {
        match self.kind() {
            Kind::Null => Value::Null,
            Kind::Bool => Value::Bool(self.as_bool() == Some(true)),
            Kind::Number => self.nearest_number().map_or(Value::Null, Value::Number),
            Kind::String => Value::String(self.as_str().unwrap_or_default().into_owned()),
            Kind::Array => self.items().map(Self::to_value).collect(),
            Kind::Object => self.members().map(|(key, value)| (key, value.to_value())).collect(),
        }
    }

    /// The text as received, without white space between tokens.
    pub fn compact(self) -> String {
        let Range { start: mut at, end } = self.span();
        let mut out = Vec::with_capacity(end - at);
        let tokens = |range| self.doc.bytes.get(range).into_iter().flatten().filter(|&&byte| !is_space(byte));
        for string in self.strings() {
            out.extend(tokens(at..string.span().start));
            out.extend_from_slice(string.raw_bytes());
            at = string.span().end;
        }
        out.extend(tokens(at..end));
        String::from_utf8(out).unwrap_or_default()
    }

    /// One spelling for equal values, whatever their key order, escapes and white space. Numbers keep their text.
    pub fn canonical(self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write_canonical(&mut out);
        out
    }

    fn write_canonical(self, out: &mut Vec<u8>) {
        let (open, close, mut parts): (_, _, Vec<_>) = match self.kind() {
            Kind::Object => (b'{', b'}', self.members().map(|(key, value)| (Some(key), value)).collect()),
            Kind::Array => (b'[', b']', self.items().map(|item| (None, item)).collect()),
            Kind::String => return super::write_string(out, &self.as_str().unwrap_or_default()),
            Kind::Null | Kind::Bool | Kind::Number => return out.extend_from_slice(self.raw_bytes()),
        };
        parts.sort_by(|(a, _), (b, _)| a.cmp(b));
        out.push(open);
        for (index, (key, value)) in parts.into_iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            if let Some(key) = key {
                super::write_string(out, &key);
                out.push(b':');
            }
            value.write_canonical(out);
        }
        out.push(close);
    }

    /// A key that is none of `names` but differs from one only in letter case.
    ///
    /// Go's decoder matches keys that way, so a server could read such a key in place of the checked one.
    pub fn case_twin(self, names: &[&str]) -> Option<Cow<'a, str>> {
        let is_alike = |key: Self, name: &str| match key.contents() {
            text if key.escapes() == Escapes::None && text.is_ascii() && name.is_ascii() => {
                text.eq_ignore_ascii_case(name.as_bytes())
            }
            _ => key.as_str().is_some_and(|key| name.chars().map(fold).eq(key.chars().map(fold))),
        };
        let mut keys = self.pairs().map(|(key, _)| key);
        keys.find(|&key| {
            !names.iter().any(|name| key.is_str(name)) && names.iter().any(|name| is_alike(key, name))
        })?
        .as_str()
    }

    fn nearest_number(self) -> Option<Number> {
        let float = || Number::from_f64(self.raw().parse::<f64>().ok()?.clamp(f64::MIN, f64::MAX));
        self.as_u64().map(Number::from).or_else(|| self.as_i64().map(Number::from)).or_else(float)
    }

    fn number_text(self) -> Option<&'a str> {
        (self.kind() == Kind::Number).then(|| self.raw())
    }

    fn children(self, kind: Kind) -> impl Iterator<Item = Self> {
        let end = if self.kind() == kind { self.after() } else { 0 };
        let mut index = self.index + 1;
        iter::from_fn(move || {
            let child = (index < end).then_some(Self::new(self.doc, index))?;
            index = child.after();
            Some(child)
        })
    }

    fn contents(self) -> &'a [u8] {
        self.entry().contents(&self.doc.bytes)
    }

    /// The index of the first entry that is no part of this value.
    fn after(self) -> usize {
        self.index + self.entry().len as usize
    }

    fn entry(self) -> Entry {
        self.doc.tape.get(self.index).copied().unwrap_or(Entry::NULL)
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.raw())
    }
}

/// One character for all the cases of a letter: `k`, `K` and the Kelvin sign; `s`, `S` and the long s.
pub fn fold(letter: char) -> char {
    if letter.is_ascii() {
        return letter.to_ascii_lowercase();
    }
    let mut upper = letter.to_uppercase();
    let upper = if upper.len() == 1 { upper.next().unwrap_or(letter) } else { letter };
    upper.to_lowercase().next().unwrap_or(upper)
}
