//! The audit log: a hash chain of JSON lines. `docs/audit.md` gives the format.
//!
//! A decision is written inline, by a thread that serves calls: the server must not see a call whose record
//! could still be lost with this process, and a hop to a writer thread would cost more than the write.

mod approval;
mod arguments;
mod batch;
mod chain;
pub mod checkpoint;
mod folder;
mod id;
pub mod keys;
mod lifecycle;
pub mod read;
mod record;
mod replicas;
mod retention;
pub mod snapshot;
mod stdout;
#[cfg(test)]
mod tests;
mod text;
mod upkeep;
mod verify;
mod writer;

use std::io;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota};

pub use self::approval::{ApprovalEvent, Person};
pub use self::arguments::{names_a_secret, write_excerpt};
use self::batch::Unwritten;
pub use self::folder::files;
pub use self::id::RequestId;
use self::record::{Event, Record};
pub use self::replicas::logs;
pub use self::verify::{Damage, DamageKind, Kept, Report, Reports, Tail, Trust, verify, verify_all};
use self::writer::Writer;
use crate::auth::Caller;
use crate::json::Node;
use crate::mcp::Outgoing;
use crate::policy::{ClaimNames, Denial, Permit};
use crate::refusal::Refusal;
use crate::sanitize::{Findings, Sanitizer};
use crate::settings::{self, AuditArgs};
use crate::sync::lock;

/// How many unauthenticated and flood refusals get a record of their own.
const NOISE: Quota =
    Quota::per_second(NonZeroU32::new(10).unwrap()).allow_burst(NonZeroU32::new(200).unwrap());

pub struct AuditLog {
    writer: Arc<Mutex<Writer>>,
    upkeep: Mutex<upkeep::Upkeep>,
    settings: settings::Audit,
    noise: DefaultDirectRateLimiter,
    only_counted: AtomicU64,
}

/// What is known of a request when it is decided. Text that a caller chose is masked and cut here.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub request: RequestId,
    /// The request that an input round or a poll continues, or that this one is a part of.
    pub parent: Option<RequestId>,
    pub caller: Option<&'a Caller>,
    pub address: IpAddr,
    pub endpoint: &'a str,
    pub method: &'a str,
    pub target: Option<&'a str>,
    pub config: &'a str,
    /// Those of the caller's claims to record.
    pub claims: Option<&'a ClaimNames>,
    /// Those that the call was decided with.
    pub marks: &'a [Arc<str>],
    pub arguments: Option<Node<'a>>,
    pub responses: Option<Node<'a>>,
    /// The id of the approval that the call waits for or spends.
    pub approval: Option<&'a str>,
    pub approvers: &'a [Person],
    pub trace: Option<&'a str>,
    pub sanitizer: &'a Sanitizer,
}

/// How one server's definitions changed, as targets.
pub struct DefinitionChange<'a> {
    pub server: &'a str,
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
    /// All of the server's that the lock now withholds.
    pub withheld: Vec<String>,
    pub sanitizer: &'a Sanitizer,
}

pub struct Outcome<'a> {
    pub request: RequestId,
    pub status: Status,
    /// Why the gateway ended the call, if it did.
    pub reason: Option<&'static str>,
    pub elapsed: Duration,
    pub bytes: usize,
    pub findings: &'a Findings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    Error,
    InputRequired,
    Timeout,
    Cancelled,
}

/// Proof that a permitted call's decision has reached the operating system.
pub struct Recorded {
    request: RequestId,
    permit: Permit,
    body: Outgoing,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the audit log at {}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("another toolgate is writing the audit log in {}; give each its own `audit.dir`", .0.display())]
    Locked(PathBuf),
    #[error(
        "cannot continue the audit log: the last line of {} is damaged ({cause}); \
         run `toolgate audit verify`, then move the folder aside to start a new log",
        path.display()
    )]
    DamagedEnd { path: PathBuf, cause: &'static str },
    #[error("{} is not named as the audit log's files are; move it out of that folder", .0.display())]
    Stray(PathBuf),
    #[error(
        "cannot continue the audit log: the records before {} are missing; \
         put their files back, or move the folder aside to start a new log",
        .0.display()
    )]
    Gap(PathBuf),
    #[error("{} holds no audit records", .0.display())]
    Empty(PathBuf),
    #[error("{} holds no audit key to rotate; is it the gateway's `state_dir`?", .0.display())]
    NoKey(PathBuf),
}

impl AuditLog {
    pub async fn allow(
        &self,
        entry: &Entry<'_>,
        permit: Permit,
        body: Outgoing,
    ) -> Result<Recorded, Refusal> {
        let add = |record: &[u8]| Unwritten::add(self, entry.request, record);
        let unwritten = self.decision(entry, None, &Vec::from_iter(permit.rule_names()), permit.would(), add);
        unwritten.write().await?;
        Ok(Recorded { request: entry.request, permit, body })
    }

    /// Records a request that the gateway answers itself.
    pub fn served(&self, entry: &Entry<'_>) -> Result<(), Refusal> {
        self.decision(entry, None, &[], None, |record| self.writer().append(record))
    }

    pub fn deny(&self, entry: &Entry<'_>, refusal: &Refusal, rules: &[Arc<str>]) -> Result<(), Refusal> {
        let is_noise = entry.caller.is_none() || matches!(refusal, Refusal::Flood { .. });
        if is_noise && self.noise.check().is_err() {
            self.only_counted.fetch_add(1, Ordering::Relaxed);
            return Ok(());
        }
        let entry = &Entry { approval: refusal.approval(), ..*entry };
        let rules = Vec::from_iter(rules.iter().map(|rule| &**rule));
        self.decision(entry, Some(refusal.reason()), &rules, None, |record| self.writer().append(record))
    }

    /// `entry` is of the request that asked, or of the approver's.
    pub fn approval(&self, entry: &Entry<'_>, event: &ApprovalEvent<'_>) -> Result<(), Refusal> {
        Record::Event(Event::Approval(entry, event)).format(|record| self.writer().append(record))
    }

    /// Whether the last write and the last fsync worked.
    pub fn is_writable(&self) -> bool {
        let writer = self.writer();
        writer.lock.is_some() && !writer.sync_failed && !writer.write_failed
    }

    pub fn outcome(&self, outcome: &Outcome<'_>) {
        self.defer(Record::Outcome(outcome));
    }

    pub fn definition_changed(&self, change: &DefinitionChange<'_>) {
        self.defer(Record::Event(Event::DefinitionChanged(change)));
        self.flush();
    }

    fn decision<T>(
        &self,
        entry: &Entry<'_>,
        reason: Option<&'static str>,
        rules: &[&str],
        would: Option<&Denial>,
        with: impl FnOnce(&[u8]) -> T,
    ) -> T {
        let entry = &match self.settings.args {
            AuditArgs::Masked => *entry,
            AuditArgs::None => Entry { arguments: None, responses: None, ..*entry },
        };
        Record::Decision { entry, reason, rules, would }.format(with)
    }

    fn defer(&self, record: Record<'_>) {
        record.format(|body| self.writer().chain.defer(body));
    }

    fn record_count(&self) {
        let count = self.only_counted.swap(0, Ordering::Relaxed);
        if count > 0 {
            self.defer(Record::Event(Event::Refusals { count }));
        }
    }

    fn writer(&self) -> MutexGuard<'_, Writer> {
        lock(&self.writer)
    }
}

impl Recorded {
    pub fn request(&self) -> RequestId {
        self.request
    }

    pub fn permit(&self) -> &Permit {
        &self.permit
    }

    pub fn body(&self) -> &Outgoing {
        &self.body
    }
}

impl Error {
    fn at(path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |source| Self::Io { path: path.into(), source }
    }
}
