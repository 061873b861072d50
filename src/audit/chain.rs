//! Links records into lines and appends them. The chain advances only after a whole write.

#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use serde::Deserialize;

use crate::hex::Hex;

/// Far above any line that is written; it bounds what a reader holds.
pub(super) const MAX_LINE: u64 = 1024 * 1024;
/// Reached only while nothing can be written, when calls in flight are all that add to it.
const MAX_DEFERRED: usize = 16 * 1024 * 1024;
const KEPT_CAPACITY: usize = 64 * 1024;

/// Gives the body of the checkpoint that follows a head.
type Sign<'a> = &'a dyn Fn(Head) -> io::Result<Vec<u8>>;

pub(super) struct Chain<S> {
    sink: S,
    head: Head,
    /// Records that wait for the next write, each ended by a newline. They have no place in the chain yet.
    deferred: Vec<u8>,
    lines: Vec<u8>,
    /// How much of a failed write is still in the sink.
    torn: u64,
}

/// The end of a chain: its last line's `seq` and hash.
#[derive(Clone, Copy)]
pub(super) struct Head {
    pub instance: Hex<32>,
    pub seq: u64,
    pub hash: Hex<64>,
}

/// A line that was read back.
pub(super) struct Link {
    pub head: Head,
    pub prev: Hex<64>,
}

pub(super) trait Sink: Write {
    /// Takes back the last `bytes` bytes.
    fn retract(&mut self, bytes: u64) -> io::Result<()>;
}

impl<S: Sink> Chain<S> {
    pub(super) fn new(sink: S, head: Head) -> Self {
        Self { sink, head, deferred: Vec::new(), lines: Vec::new(), torn: 0 }
    }

    /// Writes the deferred records and then these, one a line, in one call. If that fails, only the former are kept.
    pub(super) fn append(&mut self, body: &[u8]) -> io::Result<()> {
        self.write(Some(body), None).map(drop)
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.write(None, None).map(drop)
    }

    /// As `append`, with a checkpoint last. Returns that line.
    pub(super) fn append_signed(&mut self, body: Option<&[u8]>, sign: Sign<'_>) -> io::Result<String> {
        self.write(body, Some(sign))
    }

    /// Only after a write that succeeded, when nothing is left to take back.
    pub(super) fn continue_in(&mut self, sink: S) {
        self.sink = sink;
    }

    pub(super) fn torn(&self) -> u64 {
        self.torn
    }

    pub(super) fn defer(&mut self, body: &[u8]) {
        if self.deferred.len() > MAX_DEFERRED {
            return tracing::error!(record = %String::from_utf8_lossy(body), "lost an audit record");
        }
        self.deferred.extend_from_slice(body);
        self.deferred.push(b'\n');
    }

    pub(super) fn has_deferred(&self) -> bool {
        !self.deferred.is_empty()
    }

    pub(super) fn head(&self) -> Head {
        self.head
    }

    pub(super) fn sink(&self) -> &S {
        &self.sink
    }

    fn write(&mut self, body: Option<&[u8]>, sign: Option<Sign<'_>>) -> io::Result<String> {
        self.mend()?;
        let mut head = self.head;
        self.lines.clear();
        for mut records in [&self.deferred, body.unwrap_or_default()] {
            while !records.is_empty() {
                let (record, rest) =
                    records.split_at(memchr::memchr(b'\n', records).unwrap_or(records.len()));
                head.link(record, &mut self.lines);
                records = rest.get(1..).unwrap_or_default();
            }
        }
        let mut checkpoint = String::new();
        if let Some(sign) = sign {
            let start = self.lines.len();
            head.link(&sign(head)?, &mut self.lines);
            checkpoint = String::from_utf8_lossy(self.lines.split_at(start).1).trim_end().into();
        }

        if let Err(error) = self.write_lines() {
            // If this fails too, the next write tries again.
            let _ = self.mend();
            return Err(error);
        }
        self.head = head;
        for buffer in [&mut self.deferred, &mut self.lines] {
            buffer.clear();
            buffer.shrink_to(KEPT_CAPACITY);
        }
        Ok(checkpoint)
    }

    /// `write_all`, but it knows how far it came.
    fn write_lines(&mut self) -> io::Result<()> {
        let mut rest = self.lines.as_slice();
        while !rest.is_empty() {
            match self.sink.write(rest) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(count) => {
                    self.torn += count as u64;
                    rest = rest.split_at(count).1;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        self.torn = 0;
        Ok(())
    }

    fn mend(&mut self) -> io::Result<()> {
        if self.torn > 0 {
            self.sink.retract(self.torn)?;
            self.torn = 0;
        }
        Ok(())
    }
}

impl Head {
    pub(super) fn before_first(instance: Hex<32>) -> Self {
        Self { instance, seq: 0, hash: Hex::ZERO }
    }

    fn link(&mut self, body: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        self.seq = self.seq.saturating_add(1);
        for part in [
            b"{\"v\":1,\"instance\":\"",
            self.instance.as_bytes(),
            b"\",\"seq\":",
            itoa::Buffer::new().format(self.seq).as_bytes(),
            b",",
            body,
            b"\"prev\":\"",
            self.hash.as_bytes(),
            b"\"}",
        ] {
            out.extend_from_slice(part);
        }
        self.hash = hash(out.split_at(start).1);
        out.push(b'\n');
    }
}

impl Link {
    /// Reads a line, given without its newline. The error never quotes the line.
    pub(super) fn parse(line: &[u8]) -> Result<Self, &'static str> {
        #[derive(Deserialize)]
        struct Fields<'a> {
            v: u64,
            instance: &'a str,
            seq: u64,
            prev: &'a str,
        }

        const NOT_A_RECORD: &str = "it is not a JSON object with a valid `v`, `instance`, `seq` and `prev`";
        match line {
            [] => return Err("it is empty"),
            [0xEF, 0xBB, 0xBF, ..] | [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
                return Err("it starts with a byte order mark, so the file was saved by another program");
            }
            [.., b'\r'] => return Err("it ends in CR LF, so the file's line ends were converted"),
            [b'{', ..] => {}
            _ => return Err(NOT_A_RECORD),
        }
        let text = str::from_utf8(line).map_err(|_| "it is not UTF-8")?;
        let Fields { v, instance, seq, prev } = serde_json::from_str(text).map_err(|_| NOT_A_RECORD)?;
        if v != 1 {
            return Err("its `v` is not 1, the only format that this toolgate reads");
        }
        let (instance, prev) = Hex::parse(instance).zip(Hex::parse(prev)).ok_or(NOT_A_RECORD)?;
        Ok(Self { head: Head { instance, seq, hash: hash(line) }, prev })
    }
}

impl Sink for Arc<File> {
    fn retract(&mut self, bytes: u64) -> io::Result<()> {
        self.set_len(self.metadata()?.len().saturating_sub(bytes))
    }
}

pub(super) fn hash(line: &[u8]) -> Hex<64> {
    Hex::of(digest(&SHA256, line).as_ref())
}
