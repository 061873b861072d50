//! Deadlines, cancellation and servers that fail.

use crate::resources::{library, rules, seen};
use crate::support::*;

/// Long enough for the call to reach the server on a loaded machine.
const SHORT: &str = "700ms";

fn hanging(era: Era, wire: Wire) -> Mock {
    Mock::speaking(era, wire).on_call(|call| call.hang())
}

/// A 2026-07-28 HTTP server has its stream closed; any other is told the id that it knows.
fn assert_cancelled(server: &MockServer, era: Era, wire: Wire) {
    let call = server.wait_for("tools/call", 1);
    if era == Era::Stateless && wire != Wire::Stdio {
        assert_eq!(server.wait_closed().body, call.body);
    } else {
        let notice = server.wait_for("notifications/cancelled", 1);
        assert_eq!((&notice.params()["requestId"], &notice.session), (&call.message["id"], &call.session));
    }
    assert_eq!(server.calls().len(), 1, "a call is never sent again");
}

#[test]
fn a_slow_call_times_out_and_the_server_is_told() {
    each_server(|era, wire| {
        let server = Mock::speaking(era, wire)
            .on_call(move |call| {
                if wire == Wire::Sse {
                    call.progress(1, "started");
                }
                call.hang();
            })
            .start();
        let gateway = Setup::new().server_with("s", &server, json!({"timeout": SHORT})).start();
        let host = gateway.caller("alice");
        host.tools();
        let reply = host.call("s__echo", json!({}));
        assert_eq!(reply.refusal()["reason"], "timeout");
        assert!(reply.body.contains("may have acted"), "{}", reply.body);
        assert_cancelled(&server, era, wire);
        assert_eq!(gateway.last_outcome()["status"], "timeout");
    });
}

#[test]
fn a_rules_timeout_replaces_the_servers_and_the_shortest_wins() {
    let gate = Gate::default();
    let server = Mock::new().tools(["patient", "hasty"].map(tool)).held_by(&gate).start();
    let policy = format!(
        "version: 1\nrules:\n- {{ name: long, allow: s/*, timeout: 1h }}\n\
         - {{ name: short, allow: s/hasty, timeout: {SHORT} }}"
    );
    let gateway = Setup::new().server_with("s", &server, json!({"timeout": "300ms"})).policy(&policy).start();
    let host = gateway.caller("alice");
    let patient = host.call_request("s__patient", json!({})).open();
    server.wait_for("tools/call", 1);
    assert_eq!(host.call("s__hasty", json!({})).refusal()["reason"], "timeout");
    gate.open();
    assert_eq!(patient.finish().text(), "{}");
}

#[test]
fn a_stateless_host_cancels_by_disconnecting() {
    each_server(|era, wire| {
        let (server, gateway) = Setup::new().start_with(hanging(era, wire));
        let stream = gateway.caller("alice").call_request("s__echo", json!({})).open();
        server.wait_for("tools/call", 1);
        drop(stream);
        assert_cancelled(&server, era, wire);
        assert_eq!(gateway.last_outcome()["status"], "cancelled");
    });
}

#[test]
fn an_older_host_cancels_by_notification() {
    each_server(|era, wire| {
        let (server, gateway) = Setup::new().start_with(hanging(era, wire));
        let host = gateway.host(Era::Initialize, &gateway.token("alice", ""));
        let _open = host.call_request("s__echo", json!({})).merge(json!({"id": "mine"})).open();
        server.wait_for("tools/call", 1);
        assert_eq!(host.notify("notifications/cancelled", json!({"requestId": "mine"})).status, 202);
        assert_cancelled(&server, era, wire);
        assert_eq!(gateway.last_outcome()["status"], "cancelled");
    });
}

#[test]
fn a_call_that_is_cancelled_while_it_waits_in_the_gateway_is_never_sent() {
    for (cancelled, status, reads) in [("mine", "cancelled", 0), ("another", "ok", 1)] {
        // With two servers, a read waits for their lists.
        let gate = Gate::default();
        let held = gate.clone();
        let slow = library(Mock::new(), &[], &[]).on("resources/list", move |call| {
            held.wait();
            call.result(json!({"resources": []}));
        });
        let (slow, owner) = (slow.start(), library(Mock::new(), &["doc://a"], &[]).start());
        let setup = Setup::new().policy(&rules("{name: all, allow: ['resource:s/**', 'resource:t/**']}"));
        let gateway = setup.server("s", &owner).server("t", &slow).start();
        let host = gateway.host(Era::Initialize, &gateway.token("alice", ""));
        let read =
            host.request("resources/read", json!({"uri": "doc://a"})).merge(json!({"id": "mine"})).open();
        slow.wait_for("resources/list", 1);
        assert_eq!(host.notify("notifications/cancelled", json!({"requestId": cancelled})).status, 202);
        gate.open();
        read.finish();
        let request = gateway.last_decision()["request"].clone();
        let outcome = eventually("an outcome", || {
            gateway.audit("outcome").into_iter().find(|it| it["request"] == request)
        });
        assert_eq!((&outcome["status"], seen(&owner, "resources/read")), (&json!(status), reads));
    }
}

#[test]
fn neither_a_disconnect_nor_another_caller_cancels_an_older_hosts_call() {
    let gate = Gate::default();
    let (server, gateway) = Setup::new().start_with(Mock::new().held_by(&gate));
    let host = |name| gateway.host(Era::Initialize, &gateway.token(name, ""));
    let stream = host("alice").call_request("s__echo", json!({})).merge(json!({"id": 7})).open();
    server.wait_for("tools/call", 1);
    drop(stream);
    assert_eq!(host("bob").notify("notifications/cancelled", json!({"requestId": 7})).status, 202);
    gate.open();
    assert_eq!(gateway.last_outcome()["status"], "ok");
}

#[test]
fn a_server_that_fails_is_unavailable_and_the_call_is_not_repeated() {
    type Failure = fn(&mut Call);
    let failures: [(Wire, Failure); 6] = [
        (Wire::Json, |call| call.status(503)),
        (Wire::Json, |call| call.disconnect()),
        (Wire::Stdio, |call| call.disconnect()),
        (Wire::Json, |call| call.result_text("[]")),
        (Wire::Json, |call| {
            call.raw("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}")
        }),
        (Wire::Sse, |call| {
            call.progress(1, "started");
            call.raw("0\r\n\r\n");
        }),
    ];
    for (wire, fail) in failures {
        let (server, gateway) = Setup::new().start_with(Mock::speaking(Era::Stateless, wire).on_call(fail));
        let reply = gateway.caller("alice").call("s__echo", json!({}));
        assert_eq!(reply.refusal()["reason"], "unavailable");
        assert!(reply.body.contains("may have acted"), "{}", reply.body);
        assert_eq!(server.calls().len(), 1);
        assert_eq!(gateway.last_outcome()["reason"], "unavailable");
    }
}

#[test]
fn a_stalled_server_does_not_hold_up_another() {
    let stalled = Mock::new().on("server/discover", |call| call.hang()).start();
    let (_server, gateway) = Setup::new().server("stalled", &stalled).start_with(Mock::new());
    assert_eq!(gateway.caller("alice").call("s__echo", json!({})).text(), "{}");
    assert_eq!(gateway.caller("alice").tool_names(), ["s__echo"]);
}
