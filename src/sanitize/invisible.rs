//! Terminal escapes, and characters that a model reads but a person does not see.

mod scripts;

use std::borrow::Cow;
use std::iter;
use std::num::NonZeroU64;

use self::scripts::{is_needed, is_right_to_left};
use super::findings::{Findings, INVISIBLE};

const ESCAPE: char = '\u{1b}';
const BLOCK: usize = 64;

/// The only tag sequences that are drawn: after a black flag, England, Scotland and Wales.
const FLAG_TAGS: [&str; 3] = [
    "\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];

/// Text for one line of a terminal or a log: controls, line breaks and invisible characters are escaped.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_hidden(c) { out.extend(c.escape_default()) } else { out.push(c) }
    }
    Cow::Owned(out)
}

/// Whether it is a control, a line break or invisible.
pub fn is_hidden(c: char) -> bool {
    c.is_control() || is_invisible(c) || matches!(c, '\u{2028}' | '\u{2029}')
}

/// Whether UTF-8 text holds an invisible character other than those that JSON must escape.
pub(super) fn any_in(text: &[u8]) -> bool {
    let starts_one = |at: usize| char_at(text, at).is_some_and(is_invisible);
    let (blocks, tail) = text.as_chunks::<BLOCK>();
    for (block, start) in blocks.iter().zip((0..).step_by(BLOCK)) {
        if leaves_ascii(block) && leads_in(block).any(|at| starts_one(start + at)) {
            return true;
        }
    }
    let mut tail_bytes = tail.iter().zip(text.len() - tail.len()..);
    leaves_ascii(tail) && tail_bytes.any(|(&byte, at)| is_lead(byte) && starts_one(at))
}

/// Whether it is DEL, or starts a character beyond ASCII.
fn is_lead(byte: u8) -> bool {
    (byte == 0x7f) | (byte >= 0xc2)
}

/// Their offsets, in no order. They are gathered in a word, since a branch for each byte would often be mispredicted.
fn leads_in(block: &[u8; BLOCK]) -> impl Iterator<Item = usize> {
    let flags = block.map(|byte| u8::from(is_lead(byte)));
    let rows = flags.as_chunks().0.iter().zip(0..8);
    let mut left = rows.fold(0, |all, (row, number)| all | u64::from_le_bytes(*row) << number);
    iter::from_fn(move || {
        let bit = NonZeroU64::new(left)?.trailing_zeros() as usize;
        left &= left - 1;
        Some(bit % 8 * 8 + bit / 8)
    })
}

/// DEL counts as beyond it. No early exit, so that the loop is vectorised.
#[inline]
fn leaves_ascii(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |highest, &byte| byte.max(highest)) >= 0x7f
}

/// Whether text holds one of the invisible characters that JSON must escape.
pub(super) fn any_control_in(text: &[u8]) -> bool {
    text.iter().fold(false, |found, &byte| found | is_hidden_control(byte))
}

/// The text without escape sequences and the invisible characters that its script has no use for, if any.
pub(super) fn remove_carriers(text: &str, findings: &mut Findings) -> Option<String> {
    let right_to_left = text.contains(is_right_to_left);
    let mut out = String::with_capacity(text.len());
    let (mut rest, mut removed) = (text, 0);
    while let Some((visible, tail)) = rest.find(is_invisible).map(|at| rest.split_at(at)) {
        out.push_str(visible);
        let mut chars = tail.chars();
        let c = chars.next()?;
        rest = chars.as_str();
        if out.ends_with('\u{1f3f4}')
            && let Some(tags) = FLAG_TAGS.iter().find(|tags| tail.starts_with(**tags))
        {
            out.push_str(tags);
            rest = tail.strip_prefix(tags)?;
        } else if is_needed(c, &out, chars.next(), right_to_left) {
            out.push(c);
        } else {
            removed += 1;
            rest = after_sequence(c, rest).unwrap_or(rest);
        }
    }
    findings.add(INVISIBLE, removed);
    (removed > 0).then(|| out + rest)
}

pub(super) fn remove_all(text: &str) -> String {
    text.replace(is_invisible, "")
}

/// Controls, and Unicode's default-ignorable code points.
fn is_invisible(c: char) -> bool {
    match c {
        ..'\u{7f}' => is_hidden_control(c as u8),
        '\u{7f}'..='\u{9f}' | '\u{ad}' | '\u{34f}' | '\u{61c}' => true,
        '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' => true,
        '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' => true,
        '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' => true,
        '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}' => true,
        _ => false,
    }
}

fn is_hidden_control(byte: u8) -> bool {
    (byte < 0x20) & (byte != b'\t') & (byte != b'\n') & (byte != b'\r') & (byte != 0x0c)
}

/// What follows the ECMA-48 sequence that `introducer` starts, if `rest` completes one.
fn after_sequence(introducer: char, rest: &str) -> Option<&str> {
    fn control_sequence(rest: &str) -> Option<&str> {
        rest.trim_start_matches(|c| matches!(c, ' '..='?')).strip_prefix(|c| matches!(c, '@'..='~'))
    }
    match introducer {
        '\u{9b}' => control_sequence(rest),
        ESCAPE if rest.starts_with('[') => control_sequence(rest.get(1..)?),
        ESCAPE if rest.starts_with([']', 'P', 'X', '^', '_']) => {
            let end = rest.trim_start_matches(|c: char| !c.is_control());
            end.strip_prefix(['\u{7}', '\u{9c}']).or_else(|| end.strip_prefix("\u{1b}\\"))
        }
        ESCAPE => {
            rest.trim_start_matches(|c| matches!(c, '!'..='/')).strip_prefix(|c| matches!(c, '0'..='~'))
        }
        _ => None,
    }
}

/// The character that starts at `at` in valid UTF-8.
fn char_at(text: &[u8], at: usize) -> Option<char> {
    let bits = |byte: u8, shift: u32| u32::from(byte & 0x3f) << shift;
    char::from_u32(match *text.get(at..)? {
        [a @ ..0x80, ..] => u32::from(a),
        [a @ ..0xe0, b, ..] => bits(a & 0x1f, 6) | bits(b, 0),
        [a @ ..0xf0, b, c, ..] => bits(a & 0x0f, 12) | bits(b, 6) | bits(c, 0),
        [a, b, c, d, ..] => bits(a & 0x07, 18) | bits(b, 12) | bits(c, 6) | bits(d, 0),
        _ => return None,
    })
}
