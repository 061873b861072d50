mod batch;
mod upkeep;

use std::os::unix::fs::PermissionsExt;
use std::{fs, thread};

use serde_json::{Value, json};

use super::*;
use crate::json::Doc;

const HELD: &str = "a-credential-of-the-gateway";

fn settings(dir: &Path) -> settings::Audit {
    settings::Audit {
        dir: dir.into(),
        args: AuditArgs::Masked,
        fsync: Duration::from_secs(1),
        rotate: 1 << 30,
        retain: None,
        stdout: false,
    }
}

pub(super) fn files(digit: &str) -> snapshot::Files {
    let contents = [("toolgate.yaml".into(), digit.into())].into();
    snapshot::Files { config: format!("sha256:{}", digit.repeat(64)), contents }
}

/// With its key in `state` within the log's folder.
fn try_open(settings: &settings::Audit) -> Result<Arc<AuditLog>, Error> {
    AuditLog::open(settings, &settings.dir.join("state"), &files("1"))
}

pub(super) fn open(dir: &Path) -> Arc<AuditLog> {
    try_open(&settings(dir)).unwrap()
}

pub(super) fn verified(dir: &Path) -> Result<Report, Error> {
    verify(dir, &Trust { keys: keys::trusted(&dir.join("state")).unwrap(), ..Trust::default() }, &drop)
}

pub(super) fn first_file(dir: &Path) -> PathBuf {
    folder::files(dir).unwrap().remove(0)
}

fn entry(sanitizer: &Sanitizer) -> Entry<'_> {
    Entry {
        claims: None,
        marks: &[],
        request: RequestId::new(),
        parent: None,
        responses: None,
        caller: None,
        address: [192, 0, 2, 1].into(),
        endpoint: "/mcp",
        method: "tools/call",
        target: None,
        config: "c1",
        arguments: None,
        approval: None,
        approvers: &[],
        trace: None,
        sanitizer,
    }
}

/// The records, without the fields that every line has.
fn records(dir: &Path) -> Vec<Value> {
    let text = fs::read_to_string(first_file(dir)).unwrap();
    let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let records = whole_lines.map(|line| {
        let mut record: serde_json::Map<String, Value> = serde_json::from_str(line).unwrap();
        record["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
        record.retain(|key, _| !["v", "instance", "seq", "time", "prev"].contains(&key.as_str()));
        Value::Object(record)
    });
    records.filter(|record| record["type"] != "checkpoint").collect()
}

fn events(dir: &Path) -> Vec<Value> {
    records(dir).iter().filter_map(|record| record.get("event").cloned()).collect()
}

#[test]
fn a_decision_is_in_the_file_on_return_and_its_outcome_follows_unasked() {
    let (dir, sanitizer) = (tempfile::tempdir().unwrap(), Sanitizer::new(&[]));
    let (log, arguments) = (open(dir.path()), Doc::parse(r#"{"id": "T-1"}"#.into()).unwrap());
    let entry = Entry { target: Some("tickets/get"), arguments: Some(arguments.root()), ..entry(&sanitizer) };
    let request = entry.request.to_string();
    log.deny(&entry, &Refusal::InvalidToken, &["one".into(), "two".into()]).unwrap();
    let decision = json!({
        "type": "decision", "request": request, "address": "192.0.2.1", "endpoint": "/mcp",
        "method": "tools/call", "target": "tickets/get", "decision": "deny", "reason": "invalid_token",
        "rules": ["one", "two"], "config": "c1", "args": {"id": "T-1"},
    });
    assert_eq!(records(dir.path())[1], decision);

    log.outcome(&Outcome {
        request: entry.request,
        status: Status::Timeout,
        reason: Some("timeout"),
        elapsed: Duration::from_millis(1500),
        bytes: 7,
        findings: &Findings::default(),
    });
    let outcome = (0..3000).find_map(|_| {
        thread::sleep(Duration::from_millis(10));
        records(dir.path()).get(2).cloned()
    });
    let expected = json!({
        "type": "outcome", "request": request, "status": "timeout", "reason": "timeout", "ms": 1500, "bytes": 7,
    });
    assert_eq!(outcome, Some(expected));
}

#[test]
fn names_are_masked_cut_and_escaped_and_arguments_can_be_left_out() {
    let (dir, sanitizer) = (tempfile::tempdir().unwrap(), Sanitizer::new(&[HELD]));
    let log = try_open(&settings::Audit { args: AuditArgs::None, ..settings(dir.path()) }).unwrap();
    let name = format!("\"\n\u{1b}[2J\u{9b}0m\u{202e}\u{2028} {HELD} {}", "x".repeat(100_000));
    let doc = Doc::parse(r#"{"id": 1}"#.into()).unwrap();
    let (target, trace, arguments) = (Some(&*name), Some(&*name), Some(doc.root()));
    log.served(&Entry { endpoint: &name, method: &name, target, trace, arguments, ..entry(&sanitizer) })
        .unwrap();
    let text = fs::read_to_string(first_file(dir.path())).unwrap();
    let text = text.lines().last().unwrap();
    assert!(text.len() < 2000 && !text.contains(HELD) && !text.contains("args"), "{text}");
    assert!(text.chars().all(|character| matches!(character, ' '..='~' | '\n' | '…')), "{text:?}");
    assert_eq!(records(dir.path())[1]["decision"], "allow");
}

#[test]
fn a_flood_of_strangers_is_counted_and_none_is_lost() {
    let (dir, sanitizer) = (tempfile::tempdir().unwrap(), Sanitizer::new(&[]));
    let log = open(dir.path());
    for _ in 0..5000 {
        log.deny(&entry(&sanitizer), &Refusal::MissingToken, &[]).unwrap();
    }
    log.close();
    let records = records(dir.path());
    let written = records.iter().filter(|record| record["type"] == "decision").count() as u64;
    let counted: u64 = records.iter().filter_map(|record| record["count"].as_u64()).sum();
    assert!(written >= 200 && counted > 0);
    assert_eq!(written + counted, 5000);
}

#[test]
fn threads_write_one_chain() {
    let (dir, sanitizer) = (tempfile::tempdir().unwrap(), Sanitizer::new(&[]));
    let log = open(dir.path());
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..100).for_each(|_| log.served(&entry(&sanitizer)).unwrap()));
        }
    });
    log.close();
    let report = verified(dir.path()).unwrap();
    assert!(report.ok);
    assert_eq!(records(dir.path()).len(), 402);
}

#[test]
fn a_folder_has_one_writer_and_the_next_continues_the_chain() {
    let dir = tempfile::tempdir().unwrap();
    let first = open(dir.path());
    assert!(matches!(try_open(&settings(dir.path())), Err(Error::Locked(_))));
    first.reloaded(files("2"));
    first.close();
    assert_eq!(first.served(&entry(&Sanitizer::new(&[]))), Err(Refusal::AuditDown));
    open(dir.path()).close();
    assert_eq!(events(dir.path()), ["start", "reload", "stop", "start", "stop"]);

    fs::write(dir.path().join("0000000000000010.jsonl"), "").unwrap();
    open(dir.path()).close();
    let report = verified(dir.path()).unwrap();
    assert_eq!((report.ok, report.files, report.records), (true, 2, 13));
}

#[test]
fn a_torn_line_is_cut_off_and_recorded() {
    let dir = tempfile::tempdir().unwrap();
    open(dir.path()).close();
    let path = first_file(dir.path());
    fs::write(&path, fs::read_to_string(&path).unwrap() + "abc").unwrap();
    open(dir.path()).close();
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(
        records(dir.path())[3],
        json!({"type": "event", "event": "torn_line", "sha256": sha256, "bytes": 3})
    );
    assert!(verified(dir.path()).unwrap().ok);
}

#[test]
fn a_log_with_a_damaged_end_is_left_as_it_is() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("0000000000000001.jsonl");
    fs::write(&path, "not a record\nnor this").unwrap();
    assert!(matches!(try_open(&settings(dir.path())), Err(Error::DamagedEnd { .. })));
    assert_eq!(fs::read_to_string(path).unwrap(), "not a record\nnor this");
}

#[test]
fn once_the_file_is_deleted_requests_are_refused() {
    let (dir, sanitizer) = (tempfile::tempdir().unwrap(), Sanitizer::new(&[]));
    let log = try_open(&settings::Audit { fsync: Duration::MAX, ..settings(dir.path()) }).unwrap();
    log.sync();
    assert_eq!(log.served(&entry(&sanitizer)), Ok(()));
    fs::remove_file(first_file(dir.path())).unwrap();
    log.sync();
    assert_eq!(log.served(&entry(&sanitizer)), Err(Refusal::AuditDown));
}

#[test]
fn only_the_owner_can_read_the_log() {
    let parent = tempfile::tempdir().unwrap();
    let dir = parent.path().join("audit");
    open(&dir).close();
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&dir), mode(&first_file(&dir))), (0o700, 0o600));
}
