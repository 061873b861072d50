use super::*;

fn decide<'a>(log: &'a AuditLog, target: &str) -> Unwritten<'a> {
    let sanitizer = Sanitizer::new(&[]);
    let entry = Entry { target: Some(target), ..entry(&sanitizer) };
    log.decision(&entry, None, &[], None, |record| Unwritten::add(log, entry.request, record))
}

fn targets(dir: &Path) -> Vec<Value> {
    records(dir).iter().filter_map(|record| record.get("target").cloned()).collect()
}

#[tokio::test]
async fn the_first_call_to_go_on_writes_for_all_that_are_ready() {
    let dir = tempfile::tempdir().unwrap();
    let log = open(dir.path());
    let (first, second) = (decide(&log, "a"), decide(&log, "b"));
    assert_eq!(second.write().await, Ok(()));
    assert_eq!(targets(dir.path()), ["a", "b"]);

    let third = decide(&log, "c");
    assert_eq!(first.write().await, Ok(()));
    assert_eq!(targets(dir.path()), ["a", "b"]);
    assert_eq!(third.write().await, Ok(()));
    log.close();
    assert_eq!(targets(dir.path()), ["a", "b", "c"]);
    assert!(verified(dir.path()).unwrap().ok);
}

#[tokio::test]
async fn a_failed_write_refuses_all_its_calls_even_if_the_next_one_works() {
    let dir = tempfile::tempdir().unwrap();
    let log = open(dir.path());
    let (first, second, dropped) = (decide(&log, "a"), decide(&log, "b"), decide(&log, "c"));
    let file = log.writer().chain.sink().clone();
    log.writer().chain.continue_in(Arc::new(fs::File::open(first_file(dir.path())).unwrap()));
    assert_eq!(first.write().await, Err(Refusal::AuditDown));

    log.writer().chain.continue_in(file);
    assert_eq!(decide(&log, "d").write().await, Ok(()));
    assert_eq!(second.write().await, Err(Refusal::AuditDown));
    drop(dropped);
    log.close();
    assert_eq!(targets(dir.path()), ["d"]);
    assert!(records(dir.path()).iter().all(|record| record["type"] != "outcome"));
    assert!(verified(dir.path()).unwrap().ok);
}

#[test]
fn a_call_that_is_dropped_before_the_write_keeps_its_decision_and_gets_an_outcome() {
    let dir = tempfile::tempdir().unwrap();
    let log = open(dir.path());
    drop(decide(&log, "a"));
    log.close();
    let [_start, decision, outcome, _stop] = <[Value; 4]>::try_from(records(dir.path())).unwrap();
    assert_eq!((&decision["target"], &outcome["status"]), (&json!("a"), &json!("cancelled")));
    assert_eq!(decision["request"], outcome["request"]);
}

#[test]
fn a_full_batch_is_written_unasked() {
    let dir = tempfile::tempdir().unwrap();
    let log = open(dir.path());
    let waiting: Vec<_> = (0..200).map(|_| decide(&log, &"a".repeat(200))).collect();
    assert!((1..waiting.len()).contains(&targets(dir.path()).len()));
}
