//! From an HTTP request to an authenticated caller's message, or to one of the few public answers.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::{self, HeaderMap};
use http::request::Parts;
use http::{Method, StatusCode};
use hyper::body::Incoming;

use super::listener::{Ends, Payer};
use super::reply::{self, Response};
use super::{Edge, body, dispatch, forwarded, login, origin, session};
use crate::audit::RequestId;
use crate::auth::{self, Caller};
use crate::cohort::{self, Stage};
use crate::gateway::{Gateway, Visit};
use crate::net::{Holder, Share};
use crate::refusal::Refusal;
use crate::trace::{self, Way};

const METADATA_PREFIX: &str = "/.well-known/oauth-protected-resource";
/// A body that takes longer than this to arrive may have outlived its token.
const PROMPT_BODY: Duration = Duration::from_millis(100);

pub(super) async fn handle(edge: &Arc<Edge>, ends: Ends, request: http::Request<Incoming>) -> Response {
    let id = RequestId::new();
    Way::FromHost(id).request(&request);
    let (head, body) = request.into_parts();
    let visit = visit(&edge.gateway, id, ends, &head);
    let browser = match origin::check(&head, &visit.view.config, ends.local) {
        Ok(browser) => browser,
        Err(refusal) => return traced(id, refuse(&edge.gateway, &visit, None, refusal)),
    };
    if let Some(route) = login::Route::of(&visit, &head.method) {
        let mut response = Box::pin(route.serve(edge, head, body)).await;
        if let Some(browser) = browser {
            origin::let_browser_read(response.headers_mut(), browser);
        }
        // The body may hold tokens, so only the head is traced.
        Way::ToHost(id).response(&response);
        return response;
    }
    let mut response = match public_answer(&visit, &head, browser.is_some()) {
        Some(response) => response,
        None => serve_caller(edge, visit, head, body).await,
    };
    if let Some(browser) = browser {
        origin::let_browser_read(response.headers_mut(), browser);
    }
    traced(id, response)
}

pub(crate) fn visit(gateway: &Gateway, request: RequestId, ends: Ends, head: &Parts) -> Visit {
    let (view, path) = (gateway.view(), head.uri.path());
    let address = forwarded::address(ends.peer.ip(), &head.headers, &view.config.settings.trusted_proxies);
    Visit { view, request, address, path: path.strip_suffix('/').unwrap_or(path).to_owned() }
}

fn traced(request: RequestId, response: Response) -> Response {
    if !trace::is_on() {
        return response;
    }
    Way::ToHost(request).response(&response);
    response.map(|body| body.traced(request))
}

/// The answers that need no token.
fn public_answer(visit: &Visit, head: &Parts, from_browser: bool) -> Option<Response> {
    if from_browser && head.method == Method::OPTIONS {
        let mut response = reply::empty(StatusCode::NO_CONTENT);
        origin::answer_preflight(&head.headers, response.headers_mut());
        return Some(response);
    }
    // Hosts try several well-known paths in turn, and take only a 404 as leave to go on.
    if !visit.path.starts_with("/.well-known/") || !matches!(head.method, Method::GET | Method::HEAD) {
        return None;
    }
    let resource = visit.path.strip_prefix(METADATA_PREFIX);
    let metadata = resource.and_then(|path| visit.view.config.authenticator.metadata(path));
    Some(metadata.map_or_else(|| reply::empty(StatusCode::NOT_FOUND), reply::json))
}

async fn serve_caller(edge: &Arc<Edge>, mut visit: Visit, head: Parts, body: Incoming) -> Response {
    let gateway = &edge.gateway;
    let mut caller = match authenticate(gateway, &visit, &head.headers).await {
        Ok(caller) => caller,
        Err(refusal) => return refuse(gateway, &visit, None, refusal),
    };
    if let Err(refusal) = admit(gateway, &visit, &caller) {
        return refuse(gateway, &visit, Some(&caller), refusal);
    }
    let holder = Holder::of(caller.id().as_bytes());
    if session::is_addressed(&head) {
        let mut response = Box::pin(session::serve(edge, visit, caller, head)).await;
        Payer::assign(&mut response, &gateway.budget, holder);
        return response;
    }
    let mut share = gateway.budget.share_for(holder);
    let authenticated = Instant::now();
    let bytes = match receive(&visit, &head, body, &mut share).await {
        Ok(bytes) => share.follow(bytes),
        Err(refusal) => return refuse(gateway, &visit, Some(&caller), refusal),
    };
    Way::FromHost(visit.request).message(&bytes);
    cohort::gather(Stage::Check).await;
    // The caller chooses when its body arrives, and must not keep access by holding it back.
    let earlier = std::mem::replace(&mut visit.view, gateway.view());
    if !Arc::ptr_eq(&earlier, &visit.view) || authenticated.elapsed() > PROMPT_BODY {
        caller = match authenticate(gateway, &visit, &head.headers).await {
            Ok(caller) => caller,
            Err(refusal) => return refuse(gateway, &visit, None, refusal),
        };
    }
    drop(earlier);
    let mut response = match dispatch::accept(edge, visit, caller, head.headers, bytes) {
        Continue(request) => dispatch::serve(edge, request).await,
        Break(response) => response,
    };
    Payer::assign(&mut response, &gateway.budget, holder);
    response
}

pub(super) async fn authenticate(
    gateway: &Gateway,
    visit: &Visit,
    headers: &HeaderMap,
) -> Result<Arc<Caller>, Refusal> {
    vet_token(gateway, visit, visit.view.authenticate(headers, &visit.path).await)
}

/// Counts and logs a token that was refused.
pub(crate) fn vet_token(
    gateway: &Gateway,
    visit: &Visit,
    checked: Result<Arc<Caller>, auth::Error>,
) -> Result<Arc<Caller>, Refusal> {
    let (refusal, cause) = match checked {
        Ok(caller) => return Ok(caller),
        Err(auth::Error::MissingToken) => return Err(Refusal::MissingToken),
        Err(auth::Error::InvalidToken(cause)) => (Refusal::InvalidToken, cause),
        Err(auth::Error::WrongAudience(cause)) => (Refusal::WrongAudience, cause),
    };
    gateway.limits.bad_token(visit.address)?;
    let cause = visit.view.config.sanitizer.text(&cause);
    tracing::info!(request = %visit.request, address = %visit.address, ?cause, "token refused");
    Err(refusal)
}

fn admit(gateway: &Gateway, visit: &Visit, caller: &Caller) -> Result<(), Refusal> {
    gateway.limits.caller_flood(caller.id(), visit.view.config.settings.limits.caller_rate)?;
    visit.endpoint().map(drop)
}

async fn receive(visit: &Visit, head: &Parts, body: Incoming, share: &mut Share) -> Result<Bytes, Refusal> {
    if head.method != Method::POST {
        return Err(Refusal::Unacceptable { status: StatusCode::METHOD_NOT_ALLOWED, cause: "Use POST." });
    }
    let is_encoded = head.headers.get(header::CONTENT_ENCODING).is_some_and(|coding| coding != "identity");
    if is_encoded
        || !head
            .headers
            .get(header::CONTENT_TYPE)
            .is_some_and(|kind| body::is_of_type(kind, "application/json"))
    {
        let cause = "The body must be uncompressed, with Content-Type: application/json.";
        return Err(Refusal::Unacceptable { status: StatusCode::UNSUPPORTED_MEDIA_TYPE, cause });
    }
    body::read(body, visit.view.config.settings.limits.request_size, share).await
}

pub(super) fn refuse(
    gateway: &Gateway,
    visit: &Visit,
    caller: Option<&Caller>,
    refusal: Refusal,
) -> Response {
    reply::refusal(&visit.into(), &gateway.refuse(&visit.entry(caller, ""), refusal, &[]))
}
