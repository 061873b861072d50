use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use jsonschema::Validator;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{Format, POLICY, SETTINGS, describe};
use crate::settings::tree::{self, Form, Node};
use crate::settings::{Document, Secrecy};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn stored_at(format: &Format) -> PathBuf {
    format!("{ROOT}/schemas/{}.json", format.name).into()
}

/// Made once, since it takes thousands of reads.
fn schema(format: &Format) -> &'static Value {
    static SCHEMAS: LazyLock<HashMap<&str, Value>> =
        LazyLock::new(|| [SETTINGS, POLICY].map(|format| (format.name, describe::schema(&format))).into());
    &SCHEMAS[format.name]
}

fn validator(format: &Format) -> Validator {
    jsonschema::validator_for(schema(format)).unwrap()
}

fn parse(yaml: &str) -> Value {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, yaml).unwrap();
    let (_, document) = Document::open(file.path(), file.path(), Secrecy::Public).unwrap();
    as_json(&document.parse().unwrap())
}

fn as_json(node: &Node) -> Value {
    match &node.value {
        tree::Value::Null | tree::Value::Broken => Value::Null,
        tree::Value::Scalar(scalar) => {
            let typed = serde_json::from_str(&scalar.text).ok().filter(|_| scalar.form == Form::Plain);
            typed.unwrap_or_else(|| json!(scalar.text))
        }
        tree::Value::List(items) => items.iter().map(as_json).collect(),
        tree::Value::Table(entries) => entries.iter().map(|it| (it.key.clone(), as_json(&it.node))).collect(),
    }
}

/// Each YAML file at or under a path, and each YAML block of a page there.
fn examples(path: &Path) -> Vec<String> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| examples(&entry.unwrap().path())).collect();
    }
    let text = || fs::read_to_string(path).unwrap();
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("yaml") => vec![text()],
        // That page shows the hosts' own files.
        Some("md") if !path.ends_with("hosts.md") => {
            text().split("```").filter_map(|block| block.strip_prefix("yaml\n")).map(Into::into).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn the_stored_schemas_are_up_to_date() {
    for format in [SETTINGS, POLICY] {
        let (path, fresh) = (stored_at(&format), format!("{:#}\n", schema(&format)));
        if env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::write(&path, &fresh).unwrap();
        }
        let is_fresh = fs::read_to_string(&path).unwrap().lines().eq(fresh.lines());
        assert!(is_fresh, "{} is stale; run `UPDATE_SCHEMAS=1 cargo test --lib schemas`", path.display());
    }
}

#[test]
fn every_example_fits_a_schema() {
    let (settings, policy) = (validator(&SETTINGS), validator(&POLICY));
    for place in ["toolgate.yaml", "README.md", "policies", "docs", "src/demo", "benches/overhead"] {
        let examples = examples(&Path::new(ROOT).join(place));
        assert!(!examples.is_empty(), "{place}");
        // A list is the steps of a CI job.
        for example in examples.iter().filter(|example| !example.starts_with("- ")) {
            // A page may show only the keys that it is about.
            let mut as_policy = parse(example);
            as_policy.as_object_mut().expect(example).entry("version").or_insert(json!(1));
            let mut as_settings = as_policy.clone();
            as_settings.as_object_mut().unwrap().entry("issuers").or_insert(json!([]));
            if let (Err(one), Err(other)) = (settings.validate(&as_settings), policy.validate(&as_policy)) {
                panic!("{example}\nas settings: {one}\nas a policy: {other}");
            }
        }
    }
}

#[test]
fn a_variable_can_give_every_list_that_it_may_override() {
    fn lists(key: &str, part: &Value) -> Vec<String> {
        let part = part["$ref"]
            .as_str()
            .map_or(part, |to| schema(&SETTINGS).pointer(to.trim_start_matches('#')).unwrap());
        if part["type"] == "array" {
            return vec![key.trim_start_matches('.').to_owned()];
        }
        let members = part["properties"].as_object().into_iter().flatten();
        let overridable = members.filter(|(name, _)| !["issuers", "servers"].contains(&name.as_str()));
        overridable.flat_map(|(name, member)| lists(&format!("{key}.{name}"), member)).collect()
    }
    assert_eq!(lists("", schema(&SETTINGS)), crate::settings::overrides::LISTS);
}

/// Each text fits with its first word in the place of `@`, and not with its second.
fn assert_twins(format: &Format, start: &str, twins: &[(&str, &str, &str)]) {
    let validator = validator(format);
    for (text, right, wrong) in twins {
        let fits = |word| validator.is_valid(&parse(&format!("{start}\n{}", text.replace('@', word))));
        assert_eq!((fits(right), fits(wrong)), (true, false), "{text}");
    }
}

#[test]
fn a_slip_in_the_settings_does_not_fit() {
    let twins = [
        ("@: 127.0.0.1:1", "listen", "lisen"),
        ("threads: @", "'${THREADS}'", "many"),
        ("audit: {args: @}", "none", "nothing"),
        ("catalog: {trim: @}", "false", "'false'"),
        ("tls: {cert: a, @: b}", "key", "client_ca"),
        ("servers: {s: {command: x, @: 1s}}", "timeout", "timout"),
        ("servers: {s: {command: x, disabled: @}}", "In repair", "[]"),
        ("servers: {s: {command: x, args: @}}", "[-p, 80]", "-p"),
        ("servers: {s: {url: x, tls: {@: a}}}", "ca", "cas"),
        ("servers: {s: {url: x, may_request: @}}", "[roots]", "[root]"),
    ];
    assert_twins(&SETTINGS, "version: 1\nissuers: [{issuer: local}]", &twins);
}

#[test]
fn a_slip_in_a_policy_does_not_fit() {
    let twins = [
        ("@: []", "rules", "rule"),
        ("rules: [{@: a, allow: s/t}]", "name", "message"),
        ("rules: [{name: a, allow: s/t, @: [read]}]", "scopes", "scope"),
        ("rules: [{name: a, allow: s/t, rate: [1/s, {limit: 9/day, window: @}]}]", "fixed", "fix"),
        ("rules: [{name: a, deny: s/t, args: {path: {not: {not: {@: a}}}}}]", "glob", "globs"),
        ("rules: [{name: a, require: s/t, when: {@: {a: 1}}}]", "args", "arg"),
        ("profiles: {p: {max_tools: @}}", "3", "1.5"),
        ("tests: [{name: a, call: s/t, args: {a: [{b: null}]}, expect: @}]", "deny", "refuse"),
    ];
    assert_twins(&POLICY, "version: 1", &twins);
}
