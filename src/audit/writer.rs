//! The end of the log: the open file, and the key that signs it. One mutex guards all of it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::batch::Batch;
use super::chain::Chain;
use super::keys::SigningKey;
use super::record::{Event, Record};
use super::{checkpoint, folder};
use crate::refusal::Refusal;

/// Leaves a second of the promised ten for a late thread.
pub(super) const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(9);

pub(super) struct Writer {
    pub chain: Chain<Arc<File>>,
    pub batch: Batch,
    pub path: PathBuf,
    /// The lock on the folder; gone once the log is closed.
    pub lock: Option<File>,
    pub synced_seq: u64,
    pub sync_failed: bool,
    pub signed_at: Instant,
    /// Checkpoint lines for the operational log, which must not be written under the mutex.
    pub unannounced: Vec<String>,
    key: SigningKey,
    signed_seq: u64,
    pub write_failed: bool,
}

impl Writer {
    pub fn new(opened: folder::Opened, key: SigningKey) -> Self {
        Self {
            chain: Chain::new(Arc::new(opened.file), opened.head),
            batch: Batch::default(),
            path: opened.path,
            lock: Some(opened.lock),
            synced_seq: 0,
            sync_failed: false,
            signed_at: Instant::now(),
            unannounced: Vec::new(),
            key,
            signed_seq: opened.signed_seq,
            write_failed: false,
        }
    }

    /// Writes records that requests depend on.
    pub fn append(&mut self, records: &[u8]) -> Result<(), Refusal> {
        if self.lock.is_none() || self.sync_failed {
            return Err(Refusal::AuditDown);
        }
        self.write(Some(records)).map_err(|_| Refusal::AuditDown)
    }

    /// Writes the deferred records, and then `body`.
    pub fn write(&mut self, body: Option<&[u8]>) -> io::Result<()> {
        // Otherwise an unsigned tail could span the outage, and after a crash look like stripped checkpoints.
        if self.write_failed {
            return self.write_signed(body);
        }
        let written = match body {
            Some(body) => self.chain.append(body),
            None => self.chain.flush(),
        };
        self.note(written)
    }

    /// The same, and a checkpoint after them.
    pub fn write_signed(&mut self, body: Option<&[u8]>) -> io::Result<()> {
        let written = self.chain.append_signed(body, &|head| checkpoint::after(head, &self.key));
        let line = self.note(written)?;
        self.unannounced.push(line);
        (self.signed_seq, self.signed_at) = (self.chain.head().seq, Instant::now());
        Ok(())
    }

    /// Returns once the event and its checkpoint are on the disk.
    pub fn commit(&mut self, event: Event<'_>) -> io::Result<()> {
        Record::Event(event).format(|body| self.write_signed(Some(body)))?;
        self.chain.sink().sync_data()
    }

    pub fn has_unsigned(&self) -> bool {
        self.signed_seq != self.chain.head().seq
    }

    /// The log learns of the new key first, so that no crash leaves a key in use which it does not name.
    pub fn finish_key_rotation(&mut self, state_dir: &Path) -> io::Result<()> {
        let Some(next) = SigningKey::next(state_dir)? else { return Ok(()) };
        self.commit(Event::KeyRotated(&next.public))?;
        self.key.retire(state_dir)?;
        self.key = next;
        self.write_signed(None)
    }

    /// The old file is on the disk before the new one exists, or a power cut could leave a gap in the chain.
    pub fn rotate(&mut self, dir: &Path) -> io::Result<()> {
        if self.has_unsigned() || self.write_failed {
            self.write_signed(None)?;
        }
        self.chain.sink().sync_data()?;
        let path = folder::file_after(dir, self.chain.head());
        if path <= self.path {
            return Err(io::Error::other("the open file was renamed, and the next would sort before it"));
        }
        self.chain.continue_in(Arc::new(folder::open_private(&path)?));
        self.path = path;
        folder::save(dir)
    }

    /// How much of the open file is whole records, which stay.
    pub fn length(&self) -> io::Result<u64> {
        Ok(self.chain.sink().metadata()?.len().saturating_sub(self.chain.torn()))
    }

    /// Tells the operator when writing stops or starts to work.
    fn note<T>(&mut self, written: io::Result<T>) -> io::Result<T> {
        match (&written, self.write_failed) {
            (Err(error), false) => tracing::error!(%error, "cannot write the audit log; refusing requests"),
            (Ok(_), true) => tracing::warn!("the audit log can be written again"),
            _ => {}
        }
        self.write_failed = written.is_err();
        written
    }
}
