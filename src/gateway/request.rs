//! A host's request as the core sees it, whatever the host's era.

use std::net::IpAddr;
use std::sync::Arc;

use http::HeaderMap;

use super::View;
use crate::audit::{Entry, RequestId};
use crate::auth::Caller;
use crate::catalog::Endpoint;
use crate::json::{Doc, Node};
use crate::mcp::{Capabilities, LogLevel, Method, Revision};
use crate::policy::RuleSet;
use crate::refusal::Refusal;
use crate::telemetry::{Span, TRACEPARENT};

/// What is known of a request before its token and body are read.
pub struct Visit {
    pub view: Arc<View>,
    pub request: RequestId,
    pub address: IpAddr,
    pub path: String,
}

pub struct Request {
    pub visit: Visit,
    pub caller: Arc<Caller>,
    pub method: Method,
    /// The whole JSON-RPC request, as received.
    pub message: Doc,
    pub revision: Revision,
    pub capabilities: Capabilities,
    /// The least grave log messages that the host wants, if it wants any.
    pub log_level: Option<LogLevel>,
    /// Only ever read and checked: none is passed to a server.
    pub headers: HeaderMap,
    pub span: Option<Box<Span>>,
}

impl Visit {
    /// The audit entry so far.
    pub fn entry<'a>(&'a self, caller: Option<&'a Caller>, method: &'a str) -> Entry<'a> {
        Entry {
            request: self.request,
            parent: None,
            caller,
            address: self.address,
            endpoint: &self.path,
            method,
            target: None,
            config: &self.view.digest,
            claims: Some(self.view.config.policy.claims_read()),
            marks: &[],
            arguments: None,
            responses: None,
            approval: None,
            approvers: &[],
            trace: None,
            sanitizer: &self.view.config.sanitizer,
        }
    }

    pub fn endpoint(&self) -> Result<&Endpoint, Refusal> {
        self.view.catalog.endpoint(&self.path).ok_or(Refusal::UnknownRoute)
    }
}

impl Request {
    pub fn params(&self) -> Option<Node<'_>> {
        self.message.root().get("params")
    }

    pub fn param(&self, key: &str) -> Option<Node<'_>> {
        self.params()?.get(key)
    }

    pub fn meta(&self, key: &str) -> Option<Node<'_>> {
        self.param("_meta")?.get(key)
    }

    /// Whether the target that has these rules is listed to the caller here.
    pub(super) fn is_listed(&self, rules: &RuleSet) -> bool {
        self.visit.view.config.policy.lists(self.caller.identity(), rules, &self.visit.path)
    }

    /// Whether the caller could use that target here, with the scopes that it has.
    pub(super) fn is_open(&self, rules: &RuleSet) -> bool {
        self.visit.view.config.policy.opens(self.caller.identity(), rules, &self.visit.path)
    }

    pub fn entry(&self) -> Entry<'_> {
        // A trace context holds no character that JSON escapes, so its received text is its value.
        let in_body = self.meta("traceparent").map(|node| node.raw().trim_matches('"'));
        let trace = in_body.or_else(|| self.headers.get(TRACEPARENT)?.to_str().ok());
        Entry { trace, ..self.visit.entry(Some(&self.caller), self.method.as_str()) }
    }
}
