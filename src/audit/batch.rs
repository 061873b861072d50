//! Decisions that are made at the same moment share one write. No call waits for another to come.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::writer::Writer;
use super::{AuditLog, Outcome, RequestId, Status};
use crate::cohort::{self, Stage};
use crate::refusal::Refusal;
use crate::sanitize::Findings;

/// A batch is written once it is this large.
const FULL: usize = 32 * 1024;

/// Set by the write, for all who are in it.
type Fate = Arc<OnceLock<Result<(), Refusal>>>;

#[derive(Default)]
pub(super) struct Batch {
    /// Each ended by a newline.
    records: Vec<u8>,
    fate: Fate,
}

/// A decision in a batch. If its call is dropped first, it is still written, and then an outcome.
pub(super) struct Unwritten<'a> {
    log: &'a AuditLog,
    request: RequestId,
    fate: Option<Fate>,
}

impl<'a> Unwritten<'a> {
    pub fn add(log: &'a AuditLog, request: RequestId, record: &[u8]) -> Self {
        let mut writer = log.writer();
        let Batch { records, fate } = &mut writer.batch;
        records.extend_from_slice(record);
        records.push(b'\n');
        let unwritten = Self { log, request, fate: Some(fate.clone()) };
        if records.len() >= FULL {
            write_batch(&mut writer);
        }
        unwritten
    }

    /// Lets the calls that are ready come this far too. The first to go on writes for all.
    pub async fn write(mut self) -> Result<(), Refusal> {
        cohort::gather(Stage::Record).await;
        self.write_now()
    }

    fn write_now(&mut self) -> Result<(), Refusal> {
        let fate = self.fate.take().ok_or(Refusal::AuditDown)?;
        if fate.get().is_none() {
            let mut writer = self.log.writer();
            if fate.get().is_none() {
                write_batch(&mut writer);
            }
        }
        fate.get().cloned().unwrap_or(Err(Refusal::AuditDown))
    }
}

impl Drop for Unwritten<'_> {
    fn drop(&mut self) {
        if self.fate.is_some() && self.write_now().is_ok() {
            self.log.outcome(&Outcome {
                request: self.request,
                status: Status::Cancelled,
                reason: None,
                elapsed: Duration::ZERO,
                bytes: 0,
                findings: &Findings::default(),
            });
        }
    }
}

/// If the write fails, none of the records is kept and all their calls are refused.
fn write_batch(writer: &mut Writer) {
    let Batch { mut records, fate } = std::mem::take(&mut writer.batch);
    fate.get_or_init(|| writer.append(&records));
    records.clear();
    writer.batch.records = records;
}
