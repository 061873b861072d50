//! JSON strings: finding their end, decoding and encoding them.

use std::borrow::Cow;

use super::{Error, Escapes};

/// How many bytes of a long string are checked at once.
const BLOCK: usize = 64;

/// Appends `text` as a JSON string, quotes included.
pub fn write_string(out: &mut Vec<u8>, text: &str) {
    out.reserve(text.len() + 2);
    out.push(b'"');
    let mut rest = text.as_bytes();
    loop {
        let (plain, tail) = rest.split_at(next_special(rest, 0, rest.len()));
        out.extend_from_slice(plain);
        let Some((&byte, tail)) = tail.split_first() else { break };
        match byte {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            b'\t' => out.extend_from_slice(b"\\t"),
            _ => out.extend_from_slice(format!("\\u{byte:04x}").as_bytes()),
        }
        rest = tail;
    }
    out.push(b'"');
}

/// Starts a member in a list of members that has no braces yet.
pub fn write_key(members: &mut Vec<u8>, key: &str) {
    members.extend((!members.is_empty()).then_some(b','));
    write_string(members, key);
    members.push(b':');
}

pub fn write_member(members: &mut Vec<u8>, key: &str, json: &[u8]) {
    write_key(members, key);
    members.extend_from_slice(json);
}

/// `text` as a JSON string, quotes included.
pub fn quote(text: &str) -> String {
    let mut out = Vec::new();
    write_string(&mut out, text);
    String::from_utf8(out).unwrap_or_default()
}

/// Checks the string whose contents start at `at`, and returns the offset after its closing quote.
#[inline]
pub(super) fn scan(text: &[u8], mut at: usize) -> Result<(usize, Escapes), Error> {
    let mut escapes = Escapes::None;
    loop {
        let stop = at + BLOCK;
        loop {
            at = next_special(text, at, stop);
            if at >= stop {
                break;
            }
            match text.get(at) {
                Some(b'"') => return Ok((at + 1, escapes)),
                Some(b'\\') => {
                    let (len, kind) = escape_at(text, at).ok_or(Error::Syntax { offset: at })?;
                    escapes = escapes.max(kind);
                    at += len;
                }
                _ => return Err(Error::Syntax { offset: at }),
            }
        }
        at = skip_blocks(text, at, &mut escapes);
    }
}

fn escape_at(text: &[u8], at: usize) -> Option<(usize, Escapes)> {
    match text.get(at + 1)? {
        b'"' | b'\\' | b'n' | b'r' | b't' => Some((2, Escapes::Common)),
        b'/' | b'b' | b'f' => Some((2, Escapes::Rare)),
        b'u' => code_unit(text.get(at..)?).map(|_| (6, Escapes::Rare)),
        _ => None,
    }
}

/// Skips blocks that hold only plain text, `\"`, `\n`, `\r` and `\t`.
///
/// Without `\\`, every backslash starts an escape, so each pair of neighbours can be judged alone. The loop
/// has no branch, which lets the compiler turn it into vector instructions.
#[inline(never)]
fn skip_blocks(text: &[u8], mut at: usize, escapes: &mut Escapes) -> usize {
    // Whether the last block ended in a backslash. Stepping over its letter would make each block wait for the last.
    let mut is_open = false;
    while let Some(window) = text.get(at..).and_then(<[u8]>::first_chunk::<{ BLOCK + 1 }>) {
        let [first, following @ ..] = window;
        let [block @ .., _] = window;
        let mut unusual = (*first == b'"') & !is_open;
        for (&byte, &next) in block.iter().zip(following) {
            let letter = (next == b'n') | (next == b'r') | (next == b't');
            // Any other backslash must stand before a quote, and each quote after a backslash.
            unusual |= (byte < 0x20) | (((byte == b'\\') & !letter) != (next == b'"'));
        }
        if unusual {
            break;
        }
        if *escapes == Escapes::None && block.iter().fold(false, |found, &byte| found | (byte == b'\\')) {
            *escapes = Escapes::Common;
        }
        at += BLOCK;
        is_open = block.ends_with(b"\\");
    }
    at + usize::from(is_open)
}

/// The offset of the next quote, backslash or control, or of the text's end. Gives up at or just past `stop`.
#[inline]
fn next_special(text: &[u8], mut at: usize, stop: usize) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES * 0x80);
    while at < stop {
        let rest = text.get(at..).unwrap_or_default();
        let Some(word) = rest.first_chunk().copied().map(u64::from_le_bytes) else {
            return at + rest.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count();
        };
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = equal(b'"') | equal(b'\\') | below(word, 0x20);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at
}

/// The text of a scanned string, given the bytes between its quotes.
pub(super) fn decode(contents: &[u8], escapes: Escapes) -> Cow<'_, str> {
    let mut rest = str::from_utf8(contents).unwrap_or_default();
    if escapes == Escapes::None {
        return Cow::Borrowed(rest);
    }
    let mut out = String::with_capacity(rest.len());
    loop {
        let (plain, tail) = rest.split_at(next_special(rest.as_bytes(), 0, rest.len()));
        out.push_str(plain);
        if tail.is_empty() {
            return Cow::Owned(out);
        }
        let (decoded, len) = unescape(tail.as_bytes());
        out.push(decoded.unwrap_or(char::REPLACEMENT_CHARACTER));
        rest = tail.get(len..).unwrap_or_default();
    }
}

/// How many `\u` escapes in a scanned string are half a surrogate pair.
pub(super) fn half_surrogates(mut contents: &[u8]) -> usize {
    let mut count = 0;
    while let Some(tail) = memchr::memchr(b'\\', contents).and_then(|at| contents.get(at..)) {
        let (decoded, len) = unescape(tail);
        count += usize::from(decoded.is_none());
        contents = tail.get(len..).unwrap_or_default();
    }
    count
}

/// Reads the escape that `text` starts with: its character, unless it is half a pair, and its length.
fn unescape(text: &[u8]) -> (Option<char>, usize) {
    let Some(unit) = code_unit(text) else {
        let decoded = text.get(1).map(|&letter| match letter {
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            itself => char::from(itself),
        });
        return (decoded, 2);
    };
    if (0xD800..0xDC00).contains(&unit)
        && let Some(low @ 0xDC00..0xE000) = text.get(6..).and_then(code_unit)
    {
        return (char::from_u32(0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00)), 12);
    }
    (char::from_u32(unit), 6)
}

fn code_unit(text: &[u8]) -> Option<u32> {
    let [b'\\', b'u', digits @ ..] = text.first_chunk::<6>()? else { return None };
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
}
