//! `toolgate connect`: what crosses it in each era, and how failures reach the host.

mod discovery;
mod front;
mod tokens;

use self::front::Front;
use crate::support::*;

#[test]
fn calls_run_side_by_side_and_progress_comes_before_the_result() {
    for era in Era::BOTH {
        let (ca, gate) = (Ca::generate(), Gate::default());
        let held = gate.clone();
        let mock = Mock::speaking(era, Wire::Sse).on_call(move |call| {
            if call.request.arguments()["slow"] == true {
                call.progress(1, "begun");
                held.wait();
            }
            call.text("done");
        });
        let (_server, gateway) = Setup::new().tls(&ca).file("ca.crt", ca.pem()).start_with(mock);
        let mut front = Front::to(&gateway, &["--ca", "ca.crt"]).speaking(era);
        let slow = json!({"name": "s__echo", "arguments": {"slow": true}, "_meta": {"progressToken": "p"}});
        let id = front.send("tools/call", slow);
        assert_eq!(front.notified("notifications/progress")["params"]["progressToken"], "p");
        assert_eq!(front.call(json!({})).text(), "done");
        gate.open();
        assert_eq!(front.answer(id).text(), "done");
        assert!(Front::to(&gateway, &[]).failure().contains("TLS handshake"));
    }
}

#[test]
fn a_cancellation_reaches_the_server_and_gets_no_answer() {
    for era in Era::BOTH {
        let (server, gateway) = Setup::new().start_with(Mock::new().on_call(|call| call.hang()));
        let mut front = Front::to(&gateway, &[]).speaking(era);
        let id = front.send("tools/call", json!({"name": "s__echo"}));
        server.wait_for("tools/call", 1);
        front.write(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}),
        );
        server.wait_closed();
        assert!(front.finish().iter().all(|message| message["id"] != id));
    }
}

/// The input stays open, and the server never answers: only the signal can end either.
#[test]
fn a_signal_ends_open_calls_and_exits_with_success() {
    for (era, signal) in Era::BOTH.into_iter().flat_map(|era| [(era, Signal::TERM), (era, Signal::INT)]) {
        let (server, gateway) = Setup::new().start_with(Mock::new().on_call(|call| call.hang()));
        let mut front = Front::to(&gateway, &[]).speaking(era);
        let id = front.send("tools/call", json!({"name": "s__echo"}));
        server.wait_for("tools/call", 1);
        assert!(front.stop(signal).iter().all(|message| message["id"] != id));
        server.wait_closed();
    }
}

#[test]
fn arguments_are_mirrored_whether_or_not_the_host_has_listed() {
    let mut mirrored = tool("echo");
    mirrored["inputSchema"]["properties"] = json!({"region": {"type": "string", "x-mcp-header": "Region"}});
    let (server, gateway) = Setup::new().start_with(Mock::new().tools([mirrored]));
    for (lists, calls) in [(true, 1), (false, 2)] {
        let mut front = Front::to(&gateway, &[]);
        if lists {
            front.ask("tools/list", json!({})).result();
        }
        front.call(json!({"region": "Zürich"})).text();
        assert_eq!(server.calls().len(), calls);
        assert_eq!(gateway.audit("decision").iter().any(|it| it["decision"] != "allow"), !lists);
    }
}

#[test]
fn a_question_and_its_answer_cross() {
    let mock = Mock::speaking(Era::Initialize, Wire::Sse).on_call(|call| {
        let form = json!({"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}});
        let answer = call.ask("elicitation/create", form);
        call.text(answer["result"]["action"].as_str().unwrap());
    });
    let (_server, gateway) = Setup::new().start_with(mock);
    let mut front = Front::to(&gateway, &[]).speaking(Era::Initialize);
    let id = front.send("tools/call", json!({"name": "s__echo"}));
    let question = front.notified("elicitation/create");
    front.write(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}}));
    assert_eq!(front.answer(id).text(), "decline");
}

#[test]
fn a_session_is_followed_renewed_and_ended() {
    let (seen, sessions) = (Watched::default(), Watched::default());
    let log = seen.clone();
    let peer = HttpServer::start(None, move |request, connection| {
        let header = |name| request.headers.get(name).unwrap_or("-");
        log.push(format!(
            "{} {} {}",
            request.method,
            header("mcp-session-id"),
            header("mcp-protocol-version")
        ));
        let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
        let answer =
            json!({"jsonrpc": "2.0", "id": message["id"], "result": {"protocolVersion": "2025-06-18"}});
        match (request.method.as_str(), message["method"].as_str(), header("mcp-session-id")) {
            (_, Some("initialize"), _) => {
                sessions.push(());
                let id = format!("Mcp-Session-Id: s{}\r\n", sessions.all().len());
                connection.respond(200, &id, &answer.to_string());
            }
            ("GET", _, id) => {
                let event = format!(
                    "data: {}\n\n",
                    json!({"jsonrpc": "2.0", "method": format!("notifications/{id}")})
                );
                connection.respond(200, "Content-Type: text/event-stream\r\n", &event);
            }
            (_, Some("ping"), "s1") => connection.respond(404, "", ""),
            (_, Some("ping"), _) => connection.respond_json(200, &answer.to_string()),
            _ => connection.respond(202, "", ""),
        }
    });
    let setup = Setup::new().env("TOOLGATE_TOKEN", "opaque");
    let mut front = Front::start(setup.command(&["connect", &peer.url()])).speaking(Era::Initialize);
    front.notified("notifications/s1");
    front.ask("ping", json!({})).result();
    front.notified("notifications/s2");
    assert_eq!(front.finish().iter().filter(|message| message["result"].is_object()).count(), 2);
    assert!(seen.all().contains(&"DELETE s2 2025-06-18".to_owned()), "{:?}", seen.all());
}

#[test]
fn a_listener_hears_of_changes_and_does_not_hold_up_the_exit() {
    let (_server, gateway) = Setup::new().start_with(Mock::new());
    let mut front = Front::to(&gateway, &[]);
    front.ask("tools/list", json!({})).result();
    front.send("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
    front.notified("notifications/subscriptions/acknowledged");
    gateway.reload(|| gateway.write("policies/main.yaml", ALLOW_ALL.replace('*', "s/other")));
    front.notified("notifications/tools/list_changed");
    let last = front.send("tools/list", json!({}));
    assert_eq!(front.finish().last().unwrap()["id"], last);
}

#[test]
fn each_failure_is_an_error_under_the_hosts_id() {
    const EVENTS: &str = "Content-Type: text/event-stream\r\n";
    const UNADDRESSED: &str = r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"too big"}}"#;
    for (status, headers, body, cause) in [
        (502, "Content-Type: text/html\r\n", "<html>", "502"),
        (429, "Retry-After: 7\r\n", "", "retry-after: 7"),
        (307, "Location: /elsewhere\r\n", "", "307"),
        (413, "", UNADDRESSED, "too big"),
        (200, "", "<html>", "not MCP"),
        (202, "", "", "without an answer"),
        (200, EVENTS, ": nothing\n\n", "without an answer"),
        (200, EVENTS, "data: {\n\n", "invalid JSON"),
        (0, "", "", "silent"),
    ] {
        let peer = HttpServer::start(None, move |_, connection| match status {
            0 => {}
            _ => connection.respond(status, headers, body),
        });
        let setup = Setup::new().env("TOOLGATE_TOKEN", "opaque");
        let timeout = if status == 0 { "50ms" } else { "1m" };
        let failure = Front::start(setup.command(&["connect", &peer.url(), "--timeout", timeout])).failure();
        assert!(failure.contains(cause), "{failure}");
    }
}

#[test]
fn plain_http_to_a_gateway_with_tls_is_told_of_https() {
    let (_server, gateway) = Setup::new().tls(&Ca::generate()).start_with(Mock::new());
    let mut command = gateway.command(&["connect", &format!("{}/mcp", gateway.url.replace("https", "http"))]);
    command.env("TOOLGATE_TOKEN", "opaque");
    let failure = Front::start(command).failure();
    assert!(failure.contains("may expect https://"), "{failure}");
}

#[test]
fn a_bad_line_is_refused_and_the_next_is_served() {
    let (server, gateway) = Setup::new().start_with(Mock::new());
    let mut front = Front::to(&gateway, &[]);
    let call = |id, arguments: &str| {
        format!(
            r#"{{"method":"tools/call","params":{{"name":"s__echo","arguments":{arguments}}},"id":"{id}"}}"#
        )
    };
    front.write("\r\nhello\r");
    assert_eq!(front.answer(Value::Null).error().1, -32700);
    for (id, arguments, cause) in [
        ("twice", r#"{"a":1,"a":2}"#.to_owned(), "duplicate"),
        ("huge", format!(r#"["{}"]"#, "x".repeat(64 << 20)), "larger than 64MiB"),
    ] {
        front.write(call(id, &arguments));
        assert!(front.answer(json!(id)).message()["error"]["message"].as_str().unwrap().contains(cause));
    }
    assert!(server.calls().is_empty());
    front.write(format!("\u{feff}{}\r", json!({"jsonrpc": "2.0", "id": "marked", "method": "ping"})));
    front.answer(json!("marked")).result();
    assert_eq!(front.call(json!({})).text(), "{}");
}

#[test]
fn bad_usage_names_the_cause_and_repeats_no_secret() {
    const URL: &str = "https://127.0.0.1/mcp";
    for (arguments, cause) in [
        (&[URL][..], "TOOLGATE_TOKEN"),
        (&["http://gateway.test/mcp"], "needs https://"),
        (&["https://a:hidden@127.0.0.1/mcp"], "password"),
        (&["https://127.0.0.1/mcp?access_token=hidden"], "query"),
        (&[URL, "--token=hidden"], "--token"),
        (&[URL, "--client-id", "a"], "TOOLGATE_CLIENT_SECRET"),
        (&[URL, "--client-id", "a", "--token-url", "http://issuer.test/"], "needs https://"),
        (&[URL, "--client-id", "a", "--token-file", "b"], "cannot be used with"),
        (&[URL, "--scope", "a"], "--client-id"),
    ] {
        let setup = Setup::new().env("TOOLGATE_TOKEN", "").env("TOOLGATE_CLIENT_SECRET", "");
        let output = setup.run(&[&["connect"], arguments].concat());
        assert!(output.code == 2 && output.stderr.contains(cause), "{output:?}");
        assert!(output.stdout.is_empty() && !output.stderr.contains("hidden"), "{output:?}");
    }
}

/// With no input, `connect` checks its arguments and exits, having sent nothing.
#[test]
fn the_manuals_command_lines_are_accepted() {
    let setup = Setup::new().env("TOOLGATE_CLIENT_SECRET", "hidden");
    let manual = [include_str!("../../docs/connect.md"), include_str!("../../docs/hosts.md")].concat();
    let examples =
        manual.lines().filter_map(|line| match line.find(r#"["connect""#) {
            Some(start) => Some(setup.command(
                &serde_json::from_str::<Vec<&str>>(line.get(start..)?.trim_end_matches(',')).unwrap(),
            )),
            None => {
                let script = format!("\"$0\" connect {}", line.split_once("toolgate connect ")?.1);
                Some(setup.in_folder("sh", &["-c", &script, env!("CARGO_BIN_EXE_toolgate")]))
            }
        });
    let outputs: Vec<_> = examples.map(|mut example| example.output().unwrap()).collect();
    assert!(outputs.len() >= 8 && outputs.iter().all(|output| output.status.success()), "{outputs:?}");
}
