//! Passwords, which have no format and are known only by where they stand.

use std::iter;
use std::ops::Range;

use super::{Hit, ends_with_word};
use crate::sanitize::MASK_START;

/// How far from a password the rest of its connection string is looked for.
const NEARBY: usize = 120;
/// A connection string has few passwords. Looking past more would read a row of them again for each.
const MAX_PASSWORDS: usize = 2;
const CONNECTION_KEYS: [&str; 10] =
    ["server", "source", "host", "database", "dbname", "catalog", "user", "username", "user id", "uid"];

impl<'a> Hit<'a> {
    /// The password in `scheme://user:password@host`, where the hit is the first `@`: far rarer than a `://`.
    pub fn url_password(self) -> Option<Range<usize>> {
        let end = memchr::memrchr2(b'/', b'@', self.before())? + 1;
        Self { start: end, end, ..self }.after("://")?.password_in_authority()
    }

    fn password_in_authority(self) -> Option<Range<usize>> {
        let end = self.field_end(self.end, b" /\"<>`");
        let at_sign = self.end + memchr::memrchr(b'@', self.slice(self.end..end))?;
        let colon = (self.end..at_sign).find(|&at| {
            self.is(at, |byte| byte == b':') && !self.slice(self.end..at + 1).ends_with(MASK_START.as_bytes())
        })?;
        let user = self.slice(self.end..colon);
        let is_host = user.iter().any(|byte| b"?#,;'".contains(byte))
            || (user.starts_with(b"[") && !user.starts_with(MASK_START.as_bytes()));
        let is_port = self
            .run(colon + 1, |byte| byte.is_ascii_digit(), 1)
            .is_some_and(|port| self.is(port.end, |byte| b"?#,;')]".contains(&byte)));
        let password = colon + 1..at_sign;
        (!is_host && !is_port && !is_placeholder(self.slice(password.clone()))).then_some(password)
    }

    /// The value after the hit, a `Password=`, in an ADO.NET, ODBC, JDBC or libpq connection string.
    pub fn connection_password(self) -> Option<Range<usize>> {
        let stops: &[u8] = match self.before() {
            [.., b'?' | b'&'] => b" ;&\"'",
            // Arguments in source code: `connect(host=host, password=password)`.
            [.., b',', b' '] | [.., b',' | b'(' | b'.'] => return None,
            _ if self.starts_word() => b" ;\"'",
            _ => return None,
        };
        let start = self.skip_quote(self.end);
        let quote = self.slice(self.end..start).last_chunk::<1>();
        let stops = quote.map_or(stops, |quote| quote);
        let rest = match quote {
            Some(_) => self.skip_quote(self.field(start, stops).take(NEARBY).last()?.1),
            None => start,
        };
        self.is_in_connection_string(rest).then_some(())?;
        let head = self.field(start, stops).take(NEARBY).last()?.1;
        let is_code = self.is(start, |byte| quote.is_some() && b" +,;)}".contains(&byte))
            || (quote.is_none() && self.slice(start..head).ends_with(b","));
        if is_code || is_placeholder(self.slice(start..head)) {
            return None;
        }
        Some(start..self.field_end(start, stops))
    }

    fn is_in_connection_string(self, rest: usize) -> bool {
        let on_the_line = |(byte, _): &(u8, usize)| *byte >= b' ' && *byte != b'"';
        self.has_connection_key(self.backwards().take_while(on_the_line).take(NEARBY))
            || self.has_connection_key(
                self.field(rest, b"\"").map(|(byte, next)| (byte, next - 1)).take(2 * NEARBY),
            )
    }

    /// Given bytes and their offsets.
    fn has_connection_key(self, bytes: impl Iterator<Item = (u8, usize)>) -> bool {
        let mut passwords = 0;
        for name in bytes.filter(|(byte, _)| *byte == b'=').map(|(_, at)| self.slice(0..at)) {
            if ends_with_word(name, "pwd") || ends_with_word(name, "password") {
                passwords += 1;
                if passwords == MAX_PASSWORDS {
                    break;
                }
            } else if CONNECTION_KEYS.iter().any(|key| ends_with_word(name, key)) {
                return true;
            }
        }
        false
    }

    /// The bytes before the hit and their offsets, nearest first, as they read through any JSON escaping.
    fn backwards(self) -> impl Iterator<Item = (u8, usize)> + 'a {
        let bytes = self.before().iter().copied().enumerate().rev().filter(|(_, byte)| *byte != b'\\');
        bytes.map(move |(at, byte)| match byte {
            b'n' | b'r' | b't' if self.slice(0..at).ends_with(b"\\") => (b'\n', at),
            byte => (byte, at),
        })
    }

    /// Each unescaped byte and the offset after it, up to a control or one of `stops`.
    pub(super) fn field(self, start: usize, stops: &[u8]) -> impl Iterator<Item = (u8, usize)> {
        iter::successors(self.unescaped(start), move |&(_, next)| self.unescaped(next))
            .take_while(|(byte, _)| *byte >= b' ' && !stops.contains(byte))
    }

    pub(super) fn field_end(self, start: usize, stops: &[u8]) -> usize {
        self.field(start, stops).last().map_or(start, |(_, end)| end)
    }
}

/// What manuals and templates write in a password's place, and masks.
pub(super) fn is_placeholder(value: &[u8]) -> bool {
    let is_variable = |name: &[u8]| name.iter().all(|&byte| byte.is_ascii_uppercase() || byte == b'_');
    match value {
        [b'<', .., b'>'] | [b'[', .., b']'] | [b'{', .., b'}'] | [b'%', .., b'%'] | b"%s" => true,
        [b'$', b'{' | b'(', ..] | [b'{', b'{', ..] => true,
        [b'$', name @ ..] => is_variable(name),
        _ => {
            value.starts_with(MASK_START.as_bytes())
                || value.iter().all(|byte| b"*xX.".contains(byte))
                || ["password", "passwd", "pass", "pwd"]
                    .iter()
                    .any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
        }
    }
}
