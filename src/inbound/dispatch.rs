//! From a caller's message to the part of the gateway that answers it.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use super::asking::Answer;
use super::delivery::Cancellation;
use super::envelope::{self, Envelope};
use super::open::Key;
use super::reply::{self, Refused, Response};
use super::session::{self, Session};
use super::{Edge, delivery, era, handshake, listen, ready, routes, translate};
use crate::auth::Caller;
use crate::gateway::{Request, Served, Visit};
use crate::json::Node;
use crate::mcp::{Capabilities, LogLevel, Method, Revision, meta, notification};
use crate::metrics;
use crate::refusal::Refusal;

/// How long a host may keep a list. Definitions are fetched again about as often.
const LIST_TTL_MS: u32 = 60_000;

enum Incoming {
    Request {
        method: Method,
        capabilities: Capabilities,
        log_level: Option<LogLevel>,
    },
    Answer(Key),
    Cancellation(Key),
    /// A notification that means nothing to a server behind the gateway.
    Ignored,
}

/// Gives the request that is to be served, or the response to any other message.
pub(super) fn accept(
    edge: &Arc<Edge>,
    visit: Visit,
    caller: Arc<Caller>,
    headers: HeaderMap,
    body: Bytes,
) -> ControlFlow<Response, Request> {
    let message = match envelope::parse(body) {
        Ok(message) => message,
        Err(refusal) => return Break(routes::refuse(&edge.gateway, &visit, Some(&caller), refusal)),
    };
    let mut revision = Revision::V2025_03_26;
    match classify(edge, &caller, &visit.path, message.root(), &headers, &mut revision) {
        Ok(Incoming::Request { method, capabilities, log_level }) => {
            return Continue(Request {
                visit,
                caller,
                method,
                message,
                revision,
                capabilities,
                log_level,
                headers,
                span: None,
            });
        }
        Ok(Incoming::Answer(key)) => edge.questions.notify(&key, Answer { visit, caller, message }),
        Ok(Incoming::Cancellation(key)) => edge.calls.notify(&key, ()),
        Ok(Incoming::Ignored) => {}
        Err(refusal) => {
            let method = message.root().get("method").and_then(Node::as_str).unwrap_or_default();
            let refusal = edge.gateway.refuse(&visit.entry(Some(&caller), &method), refusal, &[]);
            let id = envelope::id(message.root());
            return Break(reply::refusal(&Refused { id, revision, ..Refused::from(&visit) }, &refusal));
        }
    }
    Break(reply::empty(StatusCode::ACCEPTED))
}

/// `revision` is set as soon as it is known, since a refusal's form depends on it.
fn classify(
    edge: &Edge,
    caller: &Caller,
    path: &str,
    message: Node<'_>,
    headers: &HeaderMap,
    revision: &mut Revision,
) -> Result<Incoming, Refusal> {
    let session = || Session::open(headers, edge, caller, path);
    let key = |id: Node<'_>| Key::new(caller, headers, id.raw_bytes());
    let method = match envelope::read(message)? {
        Envelope::Request { method } => method,
        Envelope::Response { id } => {
            let answer = session().map(|_| key(id)).map(|key| edge.questions.holds(&key).then_some(key))?;
            return answer
                .map(Incoming::Answer)
                .ok_or_else(|| Refusal::invalid_request("no open question has this id"));
        }
        Envelope::Notification { method } => {
            let cancelled =
                message.at(&["params", "requestId"]).filter(|_| method == notification::CANCELLED);
            return session().map(|_| cancelled.map(key).map_or(Incoming::Ignored, Incoming::Cancellation));
        }
    };
    let named = era::of_request(&method, message, headers)?;
    let has_session =
        !named.is_some_and(|named| named.is_stateless()) && method != Method::Initialize.as_str();
    let session = if has_session { session()? } else { None };
    *revision = session.as_ref().map(|(session, _)| session.revision).or(named).unwrap_or(*revision);
    era::check_routing_headers(*revision, &method, message, headers)?;
    let method =
        Method::parse(&method).filter(|method| method.exists_in(*revision)).ok_or(Refusal::UnknownMethod)?;

    if !revision.is_stateless() {
        let (capabilities, level) = session
            .map_or((Capabilities::NONE, LogLevel::DEBUG), |(session, level)| (session.capabilities, level));
        return Ok(Incoming::Request { method, capabilities, log_level: Some(level) });
    }
    let in_meta = |key| message.at(&["params", "_meta", key]);
    let unknown_level = || Refusal::invalid_params(format!("`{}` is no log level", meta::LOG_LEVEL));
    Ok(Incoming::Request {
        method,
        capabilities: in_meta(meta::CLIENT_CAPABILITIES).map(Capabilities::declared_in).unwrap_or_default(),
        log_level: in_meta(meta::LOG_LEVEL)
            .map(|level| LogLevel::read(level).ok_or_else(unknown_level))
            .transpose()?,
    })
}

pub(super) async fn serve(edge: &Arc<Edge>, mut request: Request) -> Response {
    let gateway = &edge.gateway;
    let cancellation = Cancellation::of(edge, &request);
    metrics::REQUESTS.add(request.method, 1);
    request.begin_span();
    if let Err(refusal) = ready::check(gateway, &mut request).await {
        return reply::refusal(&(&request).into(), &refusal);
    }
    let answer = match request.method {
        Method::Discover => {
            handshake::discover(&request).map_err(|refusal| gateway.refuse(&request.entry(), refusal, &[]))
        }

        Method::Initialize => handshake::initialize(&request, &gateway.sealer)
            .map_err(|refusal| gateway.refuse(&request.entry(), refusal, &[])),

        Method::Ping => Ok(reply::result(&request, &[], None)),

        Method::ToolsList => Box::pin(gateway.list_tools(&request)).await.map(|listing| {
            let ttl_ms = if listing.shaped_by_task() { 0 } else { LIST_TTL_MS };
            reply::result(&request, &[br#""tools":"#, &listing.tools_json()], Some(ttl_ms))
        }),

        Method::ResourcesList | Method::ResourceTemplatesList => {
            let list = Box::pin(gateway.list_resources(&request)).await;
            list.map(|list| reply::json(translate::response(&request, &list)))
        }

        Method::Complete => match Box::pin(gateway.complete(&request)).await {
            Ok(Some(call)) => return delivery::deliver(edge, request, call, cancellation).await,
            Ok(None) => Ok(reply::result(&request, &[br#""completion":{"values":[]}"#], None)),
            Err(refusal) => Err(refusal),
        },
        Method::PromptsList => gateway
            .list_prompts(&request)
            .map(|prompts| reply::result(&request, &[br#""prompts":"#, &prompts], Some(LIST_TTL_MS))),

        Method::Listen => return Box::pin(listen::request(edge, request)).await,

        Method::ResourcesSubscribe | Method::ResourcesUnsubscribe => {
            Box::pin(listen::subscription(edge, &request)).await
        }

        Method::SetLogLevel => session::set_log_level(edge, &request)
            .map_err(|refusal| gateway.refuse(&request.entry(), refusal, &[])),

        _ => match gateway.call(&request).await {
            Ok(Served::Forwarded(call)) => return delivery::deliver(edge, request, call, cancellation).await,
            Ok(Served::Found(found)) => Ok(reply::result(&request, &[found.result_members()], None)),
            Err(Refusal::ConfirmationPending(asked)) => {
                return delivery::confirm(edge, request, asked, cancellation);
            }
            Err(refusal) => Err(refusal),
        },
    };
    answer.unwrap_or_else(|refusal| reply::refusal(&(&request).into(), &refusal))
}
