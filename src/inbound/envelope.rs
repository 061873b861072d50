//! Reads the JSON-RPC envelope of a host's message. The method decides what a message is.

use std::borrow::Cow;

use bytes::Bytes;

use crate::json::{self, Doc, Kind, Node};
use crate::mcp::{code, meta};
use crate::refusal::Refusal;

const ENVELOPE_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
const PARAMS_KEYS: [&str; 10] = [
    "_meta",
    "name",
    "arguments",
    "uri",
    "cursor",
    "ref",
    "taskId",
    "task",
    "inputResponses",
    "requestState",
];
const META_KEYS: [&str; 4] =
    ["progressToken", meta::PROTOCOL_VERSION, meta::CLIENT_CAPABILITIES, meta::LOG_LEVEL];
/// An id or a progress token is held for the length of a call and repeated in each reply.
const MAX_ID_BYTES: usize = 1024;

pub(super) enum Envelope<'a> {
    Request { method: Cow<'a, str> },
    Notification { method: Cow<'a, str> },
    Response { id: Node<'a> },
}

pub(super) fn parse(body: Bytes) -> Result<Doc, Refusal> {
    Doc::parse(body).map_err(|error| {
        let code = if matches!(error, json::Error::Syntax { .. }) {
            code::PARSE_ERROR
        } else {
            code::INVALID_REQUEST
        };
        Refusal::Malformed { code, cause: error.to_string() }
    })
}

pub(super) fn read(message: Node<'_>) -> Result<Envelope<'_>, Refusal> {
    match message.kind() {
        Kind::Object => refuse_case_twins(message, &ENVELOPE_KEYS)?,
        Kind::Array => {
            return Err(Refusal::invalid_request("batches are not accepted; send one message a request"));
        }
        _ => return Err(Refusal::invalid_request("a message is a JSON object")),
    }
    if !message.get("jsonrpc").is_some_and(|version| version.is_str("2.0")) {
        return Err(Refusal::invalid_request(r#"`jsonrpc` must be "2.0""#));
    }
    let is_answer = message.get("result").is_some() || message.get("error").is_some();
    let Some(method) = message.get("method") else {
        let response = id(message).filter(|_| is_answer).map(|id| Envelope::Response { id });
        return response.ok_or_else(|| Refusal::invalid_request("`method` is missing"));
    };
    let method = method.as_str().ok_or_else(|| Refusal::invalid_request("`method` must be a string"))?;
    if is_answer {
        return Err(Refusal::invalid_request("a message with a `method` has no `result` or `error`"));
    }
    if let Some(params) = message.get("params").filter(|params| params.kind() != Kind::Null) {
        check_params(params)?;
    }
    match (method.starts_with("notifications/"), message.get("id")) {
        (true, None) => Ok(Envelope::Notification { method }),
        (true, Some(_)) => Err(Refusal::invalid_request("a notification has no `id`")),
        (false, Some(id)) if is_id(id) => Ok(Envelope::Request { method }),
        (false, _) => {
            Err(Refusal::invalid_request("a request needs an `id` that is a short string or a number"))
        }
    }
}

/// The message's id, if it is one that a reply can carry.
pub(super) fn id(message: Node<'_>) -> Option<Node<'_>> {
    message.get("id").filter(|id| is_id(*id))
}

fn is_id(node: Node<'_>) -> bool {
    matches!(node.kind(), Kind::String | Kind::Number) && node.span().len() <= MAX_ID_BYTES
}

fn check_params(params: Node<'_>) -> Result<(), Refusal> {
    if !params.is_object() {
        return Err(Refusal::invalid_request("`params` must be an object"));
    }
    refuse_case_twins(params, &PARAMS_KEYS)?;
    if let Some(argument) = params.get("argument") {
        refuse_case_twins(argument, &["name", "value"])?;
        params.get("context").map_or(Ok(()), |context| refuse_case_twins(context, &["arguments"]))?;
    }
    let Some(meta) = params.get("_meta").filter(|meta| meta.kind() != Kind::Null) else { return Ok(()) };
    if !meta.is_object() {
        return Err(Refusal::invalid_params("`_meta` must be an object"));
    }
    if meta.get("progressToken").is_some_and(|token| !is_id(token)) {
        return Err(Refusal::invalid_params("`progressToken` must be a short string or a number"));
    }
    refuse_case_twins(meta, &META_KEYS)
}

/// Some servers read keys without regard to case, and would see another message than the one that was checked.
fn refuse_case_twins(object: Node<'_>, keys: &[&str]) -> Result<(), Refusal> {
    match object.case_twin(keys) {
        Some(key) => {
            Err(Refusal::invalid_request(format!("`{key}` differs from a protocol key only in letter case")))
        }
        None => Ok(()),
    }
}
