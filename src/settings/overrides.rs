//! `TOOLGATE__A__B` in the environment, laid over key `a.b`.
//!
//! The `config` crate finds the variables and maps them to keys. Its own merge would lose the file's line numbers
//! and coerce types, so its values, kept as text, are grafted onto the tree and read like any other.

use std::collections::BTreeMap;

use config::Source as _;

use super::diagnostics::Severity;
use super::document::Document;
use super::load::Environment;
use super::tree::{Entry, Form, Node, Place, Value};

const PREFIX: &str = "TOOLGATE";
const SEPARATOR: &str = "__";
/// Keys that take a list, which a variable gives with commas between its items.
pub(super) const LISTS: [&str; 4] =
    ["admin.audiences", "allowed_origins", "store.old_keys", "trusted_proxies"];

pub(super) fn apply(root: &mut Node, environment: &Environment, document: &Document) {
    let layer =
        config::Environment::with_prefix(PREFIX).separator(SEPARATOR).source(Some(environment.clone()));
    let overrides: BTreeMap<_, _> = match layer.collect() {
        Ok(overrides) => overrides.into_iter().collect(),
        Err(error) => return drop(document.report(Severity::Error, &root.place, "", &error.to_string())),
    };
    for (key, value) in overrides {
        let place =
            Place::Variable(format!("{PREFIX}{SEPARATOR}{}", key.replace('.', SEPARATOR).to_uppercase()));
        let refuse = |message| document.report(Severity::Error, &place, &key, message);
        if matches!(key.split('.').next(), Some("issuers" | "servers")) {
            refuse("`issuers` and `servers` cannot be overridden").help("use `${NAME}` in the settings file");
        } else if let Some(node) = key.split('.').try_fold(&mut *root, |node, key| member(node, key, &place))
        {
            *node = Node { value: read(&key, &value.to_string(), &place), place };
        } else {
            refuse("this override reaches into a value that has no keys");
        }
    }
}

/// A table's member, added if it is missing.
fn member<'a>(table: &'a mut Node, key: &str, place: &Place) -> Option<&'a mut Node> {
    let Value::Table(entries) = &mut table.value else { return None };
    if !entries.iter().any(|entry| entry.key == key) {
        let node = Node { value: Value::Table(Vec::new()), place: place.clone() };
        entries.push(Entry { key: key.to_owned(), key_place: place.clone(), node });
    }
    entries.iter_mut().find(|entry| entry.key == key).map(|entry| &mut entry.node)
}

fn read(key: &str, text: &str, place: &Place) -> Value {
    if text.is_empty() {
        Value::Null
    } else if LISTS.contains(&key) {
        let items = text.split(',').map(|item| item.trim_matches([' ', '[', ']', '"', '\'']));
        let node = |item| Node { value: Value::scalar(item, Form::Untyped), place: place.clone() };
        Value::List(items.filter(|item| !item.is_empty()).map(node).collect())
    } else {
        Value::scalar(text, Form::Untyped)
    }
}
