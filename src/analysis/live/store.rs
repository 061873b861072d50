//! Whether the shared store takes writes, and keeps what it is given.

use std::fmt;

use serde::Serialize;

use super::{Notes, remedy};
use crate::settings::SharedStore;
use crate::store::{Survey, survey};

const RIGHTS: &str = "its user needs the keys `{toolgate}:*` and the commands that docs/replicas.md lists";
/// By the words, in lower case, that the server or its client uses.
const REMEDIES: [(&str, &str); 8] = [
    ("auth", "check the user and the password in `store.url`"),
    ("wrongpass", "check the user and the password in `store.url`"),
    ("permission", RIGHTS),
    ("user executing the script", RIGHTS),
    ("read only", "name the primary in `store.url`"),
    ("moved", "the gateway does not follow a cluster's redirections: use a single primary"),
    ("clusterdown", "the gateway does not follow a cluster's redirections: use a single primary"),
    ("maxmemory", "it is full: raise `maxmemory`"),
];

#[derive(Serialize)]
pub(super) struct Reached {
    address: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    product: Option<String>,
}

pub(super) async fn check(settings: &SharedStore, notes: &mut Notes<'_>) -> Option<Reached> {
    let surveyed = survey(settings).await.inspect_err(|failure| {
        let lower = failure.to_lowercase();
        let own = REMEDIES.iter().find(|(words, _)| lower.contains(words)).map(|(_, help)| *help);
        let help = remedy(failure).filter(|_| failure.contains("TLS")).or(own);
        let usual = "check the host and the port, and whether it wants `rediss://` or a client certificate";
        notes.finding(format!("{settings}: {failure}"), help.unwrap_or(usual));
    });
    let Survey { product, eviction_policy, has_append_only_file } = surveyed.ok()?;
    let help = "set `maxmemory-policy noeviction`: an evicted key lifts a mark or refills a budget";
    match eviction_policy.as_deref() {
        Some("noeviction") => {}
        Some(policy) => {
            notes.finding(format!("it may evict keys: its `maxmemory-policy` is `{policy}`"), help)
        }
        None => notes.warning("it does not say whether it may evict keys", help),
    }
    if has_append_only_file == Some(false) {
        let help = "set `appendonly yes`, or see that a standby takes over with the data";
        notes.warning("a restart of it can lose marks and bring back spent approvals", help);
    }
    let product = product.map(|it| crate::sanitize::printable(&it).into_owned());
    Some(Reached { address: settings.to_string(), product })
}

impl fmt::Display for Reached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "store `{}`: {}", self.address, self.product.as_deref().unwrap_or("it takes writes"))
    }
}
