//! The table of credential formats.
//!
//! A detector runs only where one of its literals stands. It keeps two rules:
//!
//! - What it finds in a text, it also finds once that text is written as a JSON string with `\"`, `\\`, `\n`,
//!   `\r` and `\t`. That covers JSON inside text, and lets a clean message pass without being decoded.
//! - When it finds nothing, it has read a bounded stretch, or one that its literal cannot stand in. That
//!   keeps the search linear.

use std::collections::BTreeSet;
use std::ops::Range;

use super::shapes::{Hit, alphanumeric, base64, base64_url, dotted, unreserved};

pub(super) struct Detector {
    pub name: &'static str,
    pub literals: &'static [&'static str],
    /// The span to mask.
    pub find: fn(Hit<'_>) -> Option<Range<usize>>,
}

/// Where two find the same span, the earlier names it. Rows of one name stand together.
///
/// A literal is the part of a format that is rare in other text, and rows share literals where they can: the
/// vector search takes at most 64 of four bytes or more, and slows down as they come to look like prose.
pub(super) const DETECTORS: &[Detector] = &[
    Detector { name: "private_key", literals: &["KEY"], find: |hit| hit.after("private ")?.private_key() },
    Detector {
        name: "aws_access_key",
        literals: &["AKIA", "ASIA"],
        find: |hit| {
            let key = hit.exact_token(alphanumeric, 16)?;
            (!hit.slice(key.clone()).iter().any(u8::is_ascii_lowercase)).then_some(key)
        },
    },
    Detector {
        name: "aws_secret_key",
        literals: &["_access_key", "KEY", "sKey"],
        find: |hit| hit.ends_one_of(&["secret_access_key", "secretaccesskey"])?.assigned(base64, 40),
    },
    Detector {
        name: "aws_session_token",
        literals: &["_token", "TOKEN", "Token"],
        find: |hit| {
            hit.ends_one_of(&["session_token", "sessiontoken", "amz-security-token"])?.assigned(base64, 100)
        },
    },
    Detector {
        name: "aws_bedrock_key",
        literals: &["ABSK", "bedrock-api-key-"],
        // Base64 of `Bed` or `bed`, with which the long-term and the short-term kind start.
        find: |hit| hit.followed_by_one_of(&["QmVk", "YmVk"])?.padded_token(base64, 60),
    },
    Detector { name: "google_api_key", literals: &["AIza"], find: |hit| hit.exact_token(base64_url, 35) },
    Detector { name: "google_api_key", literals: &["AQ.Ab"], find: |hit| hit.token(base64_url, 48) },
    Detector { name: "google_oauth", literals: &["GOCSPX-", "ya29."], find: |hit| hit.token(dotted, 28) },
    Detector {
        name: "google_oauth",
        literals: &["1//0"],
        find: |hit| hit.token(base64_url, 40).filter(|token| hit.stands_alone(token)),
    },
    Detector {
        name: "azure_key",
        literals: &["tKey", "sKey"],
        find: |hit| hit.ends_one_of(&["accountkey", "sharedaccesskey"])?.assigned(base64, 43),
    },
    Detector {
        name: "azure_key",
        literals: &["JQQJ9"],
        find: |hit| hit.widen(52, alphanumeric)?.padded_token(alphanumeric, 27),
    },
    Detector {
        name: "azure_key",
        literals: &["+ASt"],
        find: |hit| hit.widen(76, base64)?.padded_token(base64, 6),
    },
    Detector {
        name: "azure_sas",
        literals: &["sig="],
        find: |hit| {
            hit.ends_one_of(&["?sig=", "&sig=", "&amp;sig=", "u0026sig="])?;
            hit.run(hit.end, |byte| base64(byte) || byte == b'%', 43).filter(|sig| hit.is_mixed(sig))
        },
    },
    Detector {
        name: "azure_client_secret",
        literals: &["7Q~", "8Q~"],
        find: |hit| hit.widen(3, unreserved)?.token(unreserved, 31),
    },
    Detector {
        name: "github_token",
        literals: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"],
        find: |hit| hit.token(alphanumeric, 36),
    },
    Detector {
        name: "github_token",
        literals: &["ghs_"],
        // An app's id and a JWT.
        find: |hit| {
            Hit { end: hit.skip(hit.end, alphanumeric), ..hit }.followed_by("_eyJ")?.token(dotted, 36)
        },
    },
    Detector {
        name: "github_token",
        literals: &["_pat_"],
        find: |hit| hit.after("github")?.token(base64_url, 82),
    },
    Detector {
        name: "gitlab_token",
        literals: &[
            "glpat-", "gldt-", "glrt", "glptt-", "gloas-", "glcbt-", "glft-", "glimt-", "glagent-", "glwt-",
            "glsoat-", "glffct-",
        ],
        find: |hit| {
            let hit =
                hit.ends_one_of(&["-"]).map(|_| hit).or_else(|| hit.followed_by_one_of(&["-", "r-"]))?;
            hit.token(base64_url, 20).and_then(|_| hit.token(dotted, 20))
        },
    },
    Detector {
        name: "slack_token",
        literals: &["xox", "xapp", "xwfp"],
        find: |hit| {
            let [b'a'..=b'z', b'-', b'0'..=b'9'] = hit.ahead(hit.start + 3, 3) else { return None };
            hit.after("xoxe.")
                .and_then(|rotating| rotating.token(base64_url, 22))
                .or_else(|| hit.token(base64_url, 22))
        },
    },
    Detector {
        name: "slack_webhook",
        literals: &["hooks.slack"],
        find: |hit| {
            let host = hit.followed_by_one_of(&[".com/", "-gov.com/"])?;
            let kind = host.followed_by_one_of(&["services/", "triggers/", "workflows/"])?;
            hit.run(kind.end, |byte| alphanumeric(byte) || byte == b'/', 40)
        },
    },
    Detector {
        name: "stripe_key",
        literals: &["_live_", "_test_"],
        find: |hit| hit.after("sk").or_else(|| hit.after("rk"))?.token(alphanumeric, 24),
    },
    Detector {
        name: "stripe_key",
        literals: &["sk_org"],
        find: |hit| hit.followed_by_one_of(&["_live_", "_test_", "_", ""])?.token(alphanumeric, 24),
    },
    Detector { name: "stripe_key", literals: &["whsec_"], find: |hit| hit.token(base64, 32) },
    Detector { name: "anthropic_key", literals: &["sk-ant-"], find: |hit| hit.token(base64_url, 40) },
    Detector {
        name: "openai_key",
        literals: &["sk-proj-", "sk-admin-"],
        find: |hit| hit.token(base64_url, 40),
    },
    Detector {
        name: "openai_key",
        literals: &["-svcacct-"],
        find: |hit| hit.after("sk")?.token(base64_url, 40),
    },
    Detector {
        name: "openai_key",
        literals: &["T3BlbkFJ"],
        find: |hit| hit.widen(20, alphanumeric)?.after("sk-")?.token(alphanumeric, 20),
    },
    Detector { name: "npm_token", literals: &["npm_", "npms_"], find: |hit| hit.token(alphanumeric, 36) },
    Detector { name: "pypi_token", literals: &["pypi-AgE"], find: |hit| hit.token(base64_url, 50) },
    Detector { name: "jwt", literals: &["eyJ"], find: |hit| hit.after(".").and_then(Hit::jwt) },
    Detector { name: "jwt", literals: &["eyJ"], find: |hit| hit.headless_jwt() },
    Detector { name: "url_password", literals: &["@"], find: |hit| hit.url_password() },
    Detector {
        name: "connection_password",
        literals: &["ord=", "wd="],
        find: |hit| hit.ends_one_of(&["password=", "pwd="])?.connection_password(),
    },
    Detector {
        name: "connection_password",
        literals: &["PASS", "PWD"],
        find: |hit| hit.followed_by_one_of(&["WORD=", "="])?.connection_password(),
    },
    Detector {
        name: "authorization",
        literals: &["zation", "ZATION"],
        find: |hit| hit.after("authori")?.authorization(),
    },
    Detector { name: "authorization", literals: &["Bearer "], find: |hit| hit.credential(hit.end, 20) },
    Detector {
        name: "env_secret",
        literals: &["PASS", "PWD", "SECRET", "TOKEN", "KEY"],
        find: |hit| hit.variable(),
    },
    Detector {
        name: "env_secret",
        literals: &["ord=", "wd=", "ret=", "ken=", "key="],
        find: |hit| hit.property(),
    },
];

/// What the search looks for, each once.
pub fn detector_literals() -> BTreeSet<&'static str> {
    DETECTORS.iter().flat_map(|row| row.literals).copied().collect()
}
