//! `catalog list`, `catalog search` and `catalog cost`.

use crate::support::*;

const RULES: &str = "version: 1
rules:
  - { name: open, allow: s/*, except: s/purge_tickets, until: 2090-01-01 }
  - { name: purge, allow: s/purge_tickets, scopes: [admin] }
profiles:
  small: { max_tools: 3 }
";

fn mock() -> Mock {
    Mock::new().tools(["get_ticket", "purge_tickets", "read_file", "write_file", "find_papers"].map(tool))
}

#[track_caller]
fn report(setup: &Setup, arguments: &[&str]) -> Value {
    let output = setup.run(&[&["catalog"], arguments, &["--json"]].concat());
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

fn each(list: &Value, key: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn list_is_what_the_gateway_gives_that_caller_from_the_servers_or_the_lock() {
    let (_server, gateway) = Setup::new().policy(RULES).start_with(mock());
    let host = gateway.host_at("/mcp/profiles/small", Era::Stateless, &gateway.token("alice", "admin"));
    let served = host.request("tools/list", json!({})).header("Toolgate-Task", "purge").send();
    let served = &served.result()["tools"];
    let flags = ["list", "--endpoint", "/mcp/profiles/small", "--scope", "admin", "--task", "purge"];
    for source in ["live", "lock"] {
        let list = report(&gateway, &flags);
        assert_eq!((&list["source"], &json!(each(&list["tools"], "definition"))), (&json!(source), served));
        assert_eq!(list["after"], json!({"tools": 3, "tokens": served.to_string().len().div_ceil(4)}));
        assert_eq!(list["tools"][2]["target"], "s/purge_tickets");
        assert_eq!(gateway.run(&["catalog", "pin"]).code, 0);
    }
    assert_eq!(report(&gateway, &["list"])["before"]["tools"], 4);
    assert_eq!(report(&gateway, &["list", "--at", "2091-01-01"])["before"]["tools"], 0);
    assert!(gateway.run(&["catalog", "list", "--at", "2091-01-01"]).stdout.contains("lists no tools"));
}

#[test]
fn live_withholds_what_the_lock_lacks_and_names_a_server_that_fails() {
    let server = mock().start();
    let servers = json!({"s": {"tools": [tool("get_ticket"), tool("gone")]}});
    let setup = Setup::new()
        .server("s", &server)
        .settings(json!({"servers": {"down": {"command": "absent-program"}}}))
        .file("toolgate.lock", json!({"version": 1, "servers": servers}).to_string());
    assert_eq!(each(&report(&setup, &["list"])["tools"], "name"), ["s__get_ticket", "s__gone"]);
    assert_eq!(each(&report(&setup, &["list", "--live"])["tools"], "name"), ["s__get_ticket"]);
    let output = setup.run(&["catalog", "cost", "--live"]);
    assert!(output.code == 1 && output.stdout.contains("server down is left out"), "{output:?}");
    let output = setup.run(&["catalog", "list", "--endpoint", "/mcp/servers/t"]);
    assert!(output.code == 2 && output.stderr.contains("no endpoint"), "{output:?}");
}

#[test]
fn search_ranks_as_the_gateway_does_and_says_why() {
    let (_server, gateway) = Setup::new().policy(RULES).start_with(mock());
    let queries = ["purge tickets", "write a file"];
    let found = gateway.caller("alice").call("search_tools", json!({"query": queries}));
    let search = report(&gateway, &["search", queries[0], queries[1]]);
    assert_eq!(each(&search["tools"], "name"), each(&found.result()["structuredContent"]["tools"], "name"));
    assert!(!search.to_string().contains("purge_tickets"));
    assert_eq!(search["tools"][1]["query"], queries[1]);
    assert_eq!(each(&search["tools"][1]["words"], "word"), ["write", "file"]);
    assert_eq!(
        report(&gateway, &["search", "purge", "--scope", "admin"])["tools"][0]["name"],
        "s__purge_tickets"
    );
    assert!(gateway.run(&["catalog", "search", "bake"]).stdout.contains("No tool matches"));
}

#[test]
fn the_manuals_commands_print_what_it_shows() {
    let described = |name, description| json!({"name": name, "description": description, "inputSchema": {"type": "object"}});
    let long = |name, text: &str, times| described(name, text.repeat(times));
    let servers = json!({
        "files": {"tools": [long("read_file", "Read a file. ", 60), long("write_file", "Write a file. ", 40)]},
        "tickets": {"tools": [long("close_ticket", "Close a ticket. ", 30), long("list_queues", "List the queues. ", 90)]},
    });
    let server = json!({"command": "absent-program"});
    let setup = Setup::new()
        .settings(json!({"servers": {"files": server, "tickets": server}, "catalog": {"max_tokens": 500}}))
        .file("toolgate.lock", json!({"version": 1, "servers": servers}).to_string());
    let blocks: Vec<_> =
        include_str!("../../docs/catalog-commands.md").split("```console\n$ toolgate ").skip(1).collect();
    assert_eq!(blocks.len(), 3);
    for block in blocks {
        let (command, shown) = block.split("```").next().unwrap().split_once('\n').unwrap();
        let words = shlex::split(command).unwrap();
        assert_eq!(setup.run(&words.iter().map(String::as_str).collect::<Vec<_>>()).stdout, shown);
    }

    let cost = report(&setup, &["cost", "--task", "close a ticket"]);
    let closing = &cost["servers"][0]["tools"][1];
    assert_eq!((&closing["name"], &closing["after"]), (&json!("close_ticket"), &closing["before"]));
    assert_eq!(each(&cost["servers"], "after"), [closing["before"].clone(), json!(0)]);
}
