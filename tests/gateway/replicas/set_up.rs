//! The `store` setting, TLS, the store's user, and `check --live`.

use std::fs;

use super::{echo, outcome, policy};
use crate::support::*;

const MANUAL: &str = include_str!("../../../docs/replicas.md");

#[track_caller]
fn assert_says(setup: &Setup, arguments: &[&str], code: i32, words: &str) -> String {
    let output = setup.run(arguments);
    let said = output.stdout + &output.stderr;
    assert!(output.code == code && said.contains(words), "{words}: exit {}: {said}", output.code);
    said
}

/// With the local issuer in place of the harness's, so that only the test's own servers are reached.
#[track_caller]
fn assert_live_says(setup: &Setup, code: i32, words: &str) -> String {
    let mut settings = serde_json::from_str(&setup.read("toolgate.yaml")).unwrap();
    merge(&mut settings, json!({"issuers": [{"issuer": "local"}]}));
    setup.write("live.yaml", settings.to_string());
    assert_says(setup, &["check", "--live", "-c", "live.yaml"], code, words)
}

#[test]
fn a_slip_in_the_setting_is_named_and_shows_no_secret() {
    let (key, password) = (Redis::new_key(), "correct-horse");
    let url = |form: &str| json!({"url": form.replace("PW", password)});
    for (store, code, words) in [
        (url("rediss://:PW@store.invalid"), 0, ""),
        (url("VALKEYS://user:PW%2F@store.invalid:1/3\n"), 0, ""),
        (url("redis://:PW@[::1]:1/"), 0, ""),
        (json!({"key": key.replace('+', "-").replace('/', "_").replace('=', "\r\n")}), 0, ""),
        (json!({"url": "redis://store.invalid", "allow_plaintext": true}), 0, ""),
        (url("redis://:PW@store.invalid"), 2, "loopback only"),
        (url("https://:PW@store.invalid"), 2, "expected a URL of the form"),
        (url("rediss://user:12/PW@store.invalid"), 2, "percent-encode"),
        (url("rediss://store.invalid?password=PW"), 2, "expected a URL of the form"),
        (url("rediss://PW@store.invalid"), 2, "a user and no password"),
        (json!({"url": "redis://localhost:1", "tls": {"ca": "ca.crt"}}), 2, "`rediss://`"),
        (json!({"key": password}), 2, "32 bytes in base64"),
        (json!({"old_keys": [key, password]}), 2, "32 bytes in base64"),
        (json!({"old_keys": key}), 2, "a list"),
    ] {
        let setup = Setup::new().settings(json!({"store": {"url": "rediss://store.invalid", "key": key}}));
        let said = assert_says(&setup.settings(json!({"store": store})), &["check"], code, words);
        assert!(!said.contains(password) && !said.contains(&key), "{said}");
    }
}

#[test]
fn commands_that_do_not_reach_the_store_need_none_of_its_variables() {
    let store = json!({"url": "${NO_SUCH_URL}", "key": "${NO_SUCH_KEY}", "old_keys": ["${NO_SUCH_KEY}"]});
    let tests = "tests: [{name: t, call: s/t, expect: allow}]\n";
    let setup = Setup::new().policy(&(ALLOW_ALL.to_owned() + tests));
    let setup = setup.settings(json!({"store": store, "servers": {"s": {"command": "unused"}}}));
    assert_says(&setup, &["policy", "test"], 0, "");
    assert_says(&setup, &["serve"], 2, "NO_SUCH_URL");
}

#[test]
#[ignore = "needs redis-server"]
fn check_live_reports_eviction_a_lack_of_files_and_a_wrong_password() {
    let mut redis = Redis::start();
    let setup = Setup::new().settings(redis.settings());
    assert!(
        !assert_live_says(&setup, 0, &format!("store `127.0.0.1:{}`", redis.port)).contains("the store:")
    );
    redis.ask::<()>(&["CONFIG", "SET", "appendonly", "no"]);
    assert_live_says(&setup, 0, "can lose marks");
    redis.ask::<()>(&["CONFIG", "SET", "maxmemory-policy", "volatile-lru"]);
    assert_live_says(&setup, 1, "it may evict keys");
    // A heartbeat does without this command, and an admission does not.
    redis.ask::<()>(&["ACL", "SETUSER", "default", "-hmget"]);
    assert_live_says(&setup, 1, "the commands that docs/replicas.md lists");
    for wrong in ["", ":not-the-password@"] {
        setup.change_settings(json!({"store": {"url": format!("redis://{wrong}127.0.0.1:{}", redis.port)}}));
        assert!(!assert_live_says(&setup, 1, "check the user and the password").contains("not-the-password"));
    }
    redis.kill();
    assert_live_says(&setup, 1, "check the host and the port");
}

#[test]
#[ignore = "needs redis-server"]
fn the_manuals_user_suffices_and_its_secrets_are_written_nowhere() {
    let (redis, password) = (Redis::start(), "a/b#c-correct-horse");
    let line =
        MANUAL.lines().find(|line| line.starts_with("ACL SETUSER")).unwrap().replace("PASSWORD", password);
    redis.ask::<()>(&Vec::from_iter(line.split(' ')));
    let url = format!("redis://toolgate:a%2Fb%23c-correct-horse@127.0.0.1:{}/2", redis.port);
    let terms = "rate: [9/day, { limit: 9/day, window: fixed }], concurrency: 1, max_repeats: 1, mark: web";
    let setup = Setup::new().policy(&(policy(terms) + "marks: { web: 1h }\n")).env("TOOLGATE_LOG", "trace");
    let (_server, gateway) =
        setup.settings(redis.settings()).settings(json!({"store": {"url": url}})).start_with(Mock::new());
    let host = gateway.caller("alice");
    assert_eq!([echo(&host), echo(&host)].each_ref().map(outcome), ["ok", "rate_limited"]);
    gateway.reload(|| gateway.write("policies/main.yaml", policy("approve: { scopes: [ok] }")));
    assert_eq!(outcome(&echo(&host)), "approval_pending");
    assert_live_says(&gateway, 0, "");
    assert_eq!(redis.ask::<Vec<redis::Value>>(&["ACL", "LOG"]), []);
    assert_eq!(redis.ask::<usize>(&["DBSIZE"]), 0);
    gateway.logs_after("`store` needs a restart", || {
        gateway.change_settings(json!({"store": {"key": Redis::new_key()}}))
    });

    let (mut written, mut paths) = (gateway.log(), vec![gateway.path("audit")]);
    while let Some(path) = paths.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => paths.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => written += &String::from_utf8_lossy(&fs::read(path).unwrap()),
        }
    }
    assert!(
        written.contains("store:") && !written.contains("correct-horse") && !written.contains(&redis.key)
    );
}

#[test]
#[ignore = "needs redis-server"]
fn tls_checks_the_store_and_shows_a_client_certificate() {
    let ca = Ca::generate();
    let (theirs, ours) = (ca.issue("127.0.0.1"), ca.issue("gateway"));
    let setup = Setup::new().file("ca.crt", ca.pem()).file("other.crt", Ca::generate().pem());
    let setup = setup.file("store.crt", theirs.cert).file("store.key", theirs.key);
    let setup = setup.file("own.crt", ours.cert).file("own.key", ours.key).policy(&policy("rate: 1/day"));
    let [cert, key, ca] =
        ["store.crt", "store.key", "ca.crt"].map(|name| setup.path(name).display().to_string());
    let files = ["--tls-cert-file", &cert, "--tls-key-file", &key, "--tls-ca-cert-file", &ca];
    let redis = Redis::start_with(&[&["--port", "0", "--tls-port", "PORT"][..], &files].concat());
    let setup =
        setup.settings(json!({"store": {"url": redis.url().replace("redis:", "rediss:"), "key": redis.key}}));

    for (ca, words) in [("other.crt", "invalid peer certificate"), ("ca.crt", "client certificate")] {
        setup.change_settings(json!({"store": {"tls": {"ca": ca}}}));
        assert_live_says(&setup, 1, words);
    }
    let identity = json!({"store": {"tls": {"cert": "own.crt", "key": "own.key"}}});
    let (_server, gateway) = setup.settings(identity).start_with(Mock::new());
    let host = gateway.caller("alice");
    assert_eq!([echo(&host), echo(&host)].each_ref().map(outcome), ["ok", "rate_limited"]);
}
