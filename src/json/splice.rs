//! Edits that leave every other byte as it was received.

use std::ops::Range;

use super::{Kind, Node, is_space, write_string};

/// Edits to one value. All nodes given to it must lie within that value, and all texts must be valid JSON.
///
/// Of two edits to the same place the later counts. An edit inside a replaced or removed value has no
/// effect, nor has one that is meant for another kind of value.
pub struct Splice<'a> {
    node: Node<'a>,
    /// Ordered by where they start.
    edits: Vec<Edit>,
}

struct Edit {
    span: Range<usize>,
    text: Vec<u8>,
    action: Action,
}

enum Action {
    Replace,
    /// Cuts a member, and the comma after it or, failing that, the one before it.
    Remove,
    /// Adds an element before the closing bracket. A member's text starts with `label` bytes of key.
    Append {
        label: usize,
    },
}

impl<'a> Splice<'a> {
    pub fn new(node: Node<'a>) -> Self {
        Self { node, edits: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    pub fn replace(&mut self, node: Node<'_>, json: impl AsRef<[u8]>) -> &mut Self {
        self.add(node.span(), json.as_ref().to_vec(), Action::Replace)
    }

    pub fn remove(&mut self, object: Node<'_>, key: &str) -> &mut Self {
        match member(object, key) {
            Some((key, value)) => self.remove_member(key, value),
            None if self.edits.iter().all(|edit| !matches!(edit.action, Action::Append { .. })) => self,
            None => self.forget_appended(object, &label(key)),
        }
    }

    /// Removes one of [`Node::pairs`], without searching for it again.
    pub fn remove_member(&mut self, key: Node<'_>, value: Node<'_>) -> &mut Self {
        self.add(key.span().start..value.span().end, Vec::new(), Action::Remove)
    }

    /// Replaces the key's value, or adds the member at the end.
    pub fn set(&mut self, object: Node<'_>, key: &str, json: impl AsRef<[u8]>) -> &mut Self {
        let mut text = label(key);
        let label = text.len();
        self.forget_appended(object, &text);
        text.extend_from_slice(json.as_ref());
        match member(object, key) {
            Some((key, value)) => self.add(key.span().start..value.span().end, text, Action::Replace),
            None if object.is_object() => self.add(before_bracket(object), text, Action::Append { label }),
            None => self,
        }
    }

    pub fn push(&mut self, array: Node<'_>, json: impl AsRef<[u8]>) -> &mut Self {
        if array.kind() != Kind::Array {
            return self;
        }
        self.add(before_bracket(array), json.as_ref().to_vec(), Action::Append { label: 0 })
    }

    /// Appends the edited value to `out`.
    pub fn write_to(&self, out: &mut Vec<u8>) {
        let Range { start: origin, end } = self.node.span();
        let source = self.node.raw_bytes();
        let received = |from: usize, to: usize| source.get(from - origin..to - origin).unwrap_or_default();
        out.reserve(source.len() + self.edits.iter().map(|edit| edit.text.len() + 1).sum::<usize>());
        let mut at = origin;
        for edit in &self.edits {
            if edit.span.start < at || edit.span.end > end {
                continue;
            }
            out.extend_from_slice(received(at, edit.span.start));
            at = edit.span.end;
            match edit.action {
                Action::Replace => {}
                Action::Append { .. } if matches!(out.trim_ascii_end().last(), Some(b'{' | b'[')) => {}
                Action::Append { .. } => out.push(b','),
                Action::Remove => {
                    let rest = received(at, end);
                    let spaces = rest.iter().take_while(|&&byte| is_space(byte)).count();
                    if rest.get(spaces) == Some(&b',') {
                        at += spaces + 1;
                    } else if let Some(kept) = out.trim_ascii_end().strip_suffix(b",") {
                        out.truncate(kept.len());
                    }
                }
            }
            out.extend_from_slice(&edit.text);
        }
        out.extend_from_slice(received(at, end));
    }

    pub fn finish(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write_to(&mut out);
        out
    }

    fn add(&mut self, span: Range<usize>, text: Vec<u8>, action: Action) -> &mut Self {
        let place = self.edits.partition_point(|edit| edit.span.start <= span.start);
        let edit = Edit { span, text, action };
        match place.checked_sub(1).and_then(|before| self.edits.get_mut(before)) {
            Some(earlier) if earlier.span.start == edit.span.start && !edit.span.is_empty() => {
                *earlier = edit
            }
            _ => self.edits.insert(place, edit),
        }
        self
    }

    fn forget_appended(&mut self, object: Node<'_>, wanted: &[u8]) -> &mut Self {
        let place = before_bracket(object);
        self.edits.retain(|edit| match edit.action {
            Action::Append { label } => edit.span != place || edit.text.get(..label) != Some(wanted),
            _ => true,
        });
        self
    }
}

fn member<'a>(object: Node<'a>, key: &str) -> Option<(Node<'a>, Node<'a>)> {
    object.pairs().find(|(name, _)| name.is_str(key))
}

/// `"key":`
fn label(key: &str) -> Vec<u8> {
    let mut text = Vec::with_capacity(key.len() + 64);
    write_string(&mut text, key);
    text.push(b':');
    text
}

fn before_bracket(container: Node<'_>) -> Range<usize> {
    let bracket = container.span().end.saturating_sub(1);
    bracket..bracket
}
