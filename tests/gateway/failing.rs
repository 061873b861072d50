//! The circuit breaker, and a child's back-off.

mod in_flight;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::rates::outcome;
use crate::support::*;

/// The value of one series. The gateway must have an admin listener.
pub fn reading(gateway: &Gateway, series: &str) -> u64 {
    let line = gateway.wait_log("the admin listener is open");
    let admin = line.split(' ').find_map(|word| word.strip_prefix("address=")).unwrap().parse().unwrap();
    let page = Request::new(admin, None, "GET", "/metrics").send().body;
    page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')).unwrap().parse().unwrap()
}

pub fn watched(setup: Setup) -> Setup {
    setup.settings(json!({"admin": {"listen": "127.0.0.1:0"}}))
}

fn call(gateway: &Gateway, caller: &str, arguments: Value) -> Reply {
    gateway.caller(caller).call("s__echo", arguments)
}

/// Calls until the breaker refuses one, which the server must not see. On a slow machine some are trials.
fn until_refused(server: &MockServer, send: impl Fn() -> Reply) {
    eventually("the breaker to refuse a call", || {
        let (seen, reply) = (server.call_count(), send());
        let wait = reply.refusal()["retryAfterMs"].as_u64()?;
        assert_eq!((&*outcome(&reply), server.call_count()), ("unavailable", seen));
        assert!(wait <= 2000 && reply.body.contains("did not receive the call"), "{reply:#?}");
        Some(())
    });
}

#[test]
fn a_server_that_fails_several_callers_is_spared_until_a_trial_succeeds() {
    let is_down = Arc::new(AtomicBool::new(true));
    let down = is_down.clone();
    let server =
        Mock::new().on_call(move |call| if down.load(SeqCst) { call.status(503) } else { call.echo() });
    let (server, other) = (server.start(), Mock::new().start());
    let gateway = watched(Setup::new()).server("s", &server).server("t", &other).start();
    for caller in ["a", "b", "c", "a", "b"] {
        assert_eq!(outcome(&call(&gateway, caller, json!({}))), "unavailable");
    }
    assert_eq!(server.call_count(), 5);
    gateway.wait_log("the circuit breaker is open");
    assert_eq!(reading(&gateway, r#"toolgate_breaker_open{server="s"}"#), 1);
    until_refused(&server, || call(&gateway, "bystander", json!({})));
    let decision = gateway.last_decision();
    assert_eq!((&decision["decision"], &decision["reason"]), (&json!("deny"), &json!("unavailable")));
    gateway.caller("a").call("t__echo", json!({})).text();

    is_down.store(false, SeqCst);
    eventually("a trial", || (outcome(&call(&gateway, "bystander", json!({}))) == "ok").then_some(()));
    gateway.wait_log("the circuit breaker is closed");
    assert_eq!(reading(&gateway, r#"toolgate_breaker_open{server="s"}"#), 0);
    call(&gateway, "a", json!({})).text();
}

#[test]
fn one_callers_failures_open_the_breaker_for_that_caller_alone() {
    let failures: [fn(&mut Call); 3] =
        [|call| call.status(500), |call| call.disconnect(), |call| call.hang()];
    let policy = "version: 1\nrules: [{name: all, allow: s/*}, {name: hasty, require: s/bad, timeout: 50ms}]";
    for fail in failures {
        let mock = Mock::new().tools(["echo", "bad"].map(tool));
        let mock =
            mock.on_call(move |call| if call.request.name() == "bad" { fail(call) } else { call.echo() });
        let (_server, gateway) = Setup::new().policy(policy).start_with(mock);
        let mallory = gateway.caller("mallory");
        eventually("a refusal", || mallory.call("s__bad", json!({})).refusal()["retryAfterMs"].as_u64());
        call(&gateway, "alice", json!({})).text();
        assert!(!gateway.log().contains("circuit breaker"));
    }
}

#[test]
fn progress_before_a_failure_does_not_hold_the_breaker_closed() {
    let mock = Mock::speaking(Era::Stateless, Wire::Sse).on_call(|call| {
        call.progress(1, "begun");
        call.disconnect();
    });
    let (_server, gateway) = Setup::new().start_with(mock);
    for caller in ["a", "b", "c", "a", "b"] {
        let request = gateway.caller(caller).call_request("s__echo", json!({}));
        let reply = request.merge(json!({"params": {"_meta": {"progressToken": 1}}})).send();
        assert!(reply.body.contains("begun") && reply.body.contains("unavailable"), "{reply:#?}");
    }
    gateway.wait_log("the circuit breaker is open");
}

#[test]
fn answers_never_open_the_breaker_however_bad() {
    let answers: [fn(&mut Call); 4] = [
        |call| call.status(403),
        |call| call.error(500, -32603, "no"),
        |call| call.result(json!({"content": [], "isError": true})),
        |call| call.result_text("not JSON"),
    ];
    for answer in answers {
        let (server, gateway) = Setup::new().start_with(Mock::new().on_call(answer));
        for caller in ["a", "b", "c"].repeat(3) {
            call(&gateway, caller, json!({}));
        }
        assert_eq!(server.call_count(), 9);
    }
}

#[test]
fn a_server_that_cannot_be_reached_opens_it_for_all_and_a_new_address_closes_it() {
    let mock = Mock::new().on_call(|call| call.disconnect());
    let (server, gateway) = Setup::new().start_with(mock);
    call(&gateway, "alice", json!({}));
    let spare = Mock::new().start();
    drop(server);
    // Too few to open it by their number.
    let mut callers = ["alice", "bob"].into_iter().cycle();
    eventually("the breaker to open", || {
        call(&gateway, callers.next().unwrap(), json!({}));
        gateway.log().contains("the circuit breaker is open").then_some(())
    });
    gateway.reload(|| gateway.change_settings(json!({"servers": {"s": spare.entry()}})));
    call(&gateway, "alice", json!({})).text();
}

#[test]
fn a_childs_back_off_outlives_the_eviction_of_its_slot() {
    let mock = Mock::speaking(Era::Stateless, Wire::Stdio).on_call(|call| {
        if call.request.arguments()["crash"] == true { call.disconnect() } else { call.echo() }
    });
    let server = mock.start();
    let gateway = Setup::new().server_with("s", &server, json!({"max_sessions": 1})).start();
    eventually("the child to rest", || {
        call(&gateway, "mallory", json!({"crash": true}));
        // Takes the only slot. A child that was ended to make room is never held back.
        call(&gateway, "alice", json!({})).text();
        gateway.log().contains("the child keeps failing").then_some(())
    });
}
