//! Keeps out web pages that were not invited: `Host` stops DNS rebinding, and `Origin` cross-site requests.

use std::net::{IpAddr, SocketAddr};

use http::header::{self, HeaderMap, HeaderValue};
use http::request::Parts;

use crate::gateway::Config;
use crate::refusal::Refusal;

/// Returns the `Origin` of a browser that may read the response.
pub(super) fn check(
    head: &Parts,
    config: &Config,
    local: SocketAddr,
) -> Result<Option<HeaderValue>, Refusal> {
    let (scheme, public) = scheme_and_host(config)?;
    let default_port = if scheme == "https" { 443 } else { 80 };
    let is_ours = |host: &str| host == public || names_gateway(host, public, default_port, local);

    let in_target = head.uri.authority().map(|authority| Some(authority.as_str()));
    let in_headers = head.headers.get_all(header::HOST).iter().map(|host| host.to_str().ok());
    let mut hosts = in_target.into_iter().chain(in_headers).peekable();
    if hosts.peek().is_none() || !hosts.all(|host| host.is_some_and(is_ours)) {
        return Err(Refusal::ForbiddenOrigin);
    }
    check_origin(head, config)
}

pub(crate) fn check_origin(head: &Parts, config: &Config) -> Result<Option<HeaderValue>, Refusal> {
    let Some(first) = head.headers.get(header::ORIGIN) else { return Ok(None) };
    let (scheme, public) = scheme_and_host(config)?;
    let is_invited = |origin: &str| {
        let own = origin.split_once("://").is_some_and(|(its_scheme, host)| {
            its_scheme.eq_ignore_ascii_case(scheme) && host.eq_ignore_ascii_case(public)
        });
        own || config.settings.allowed_origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin))
    };
    if !head.headers.get_all(header::ORIGIN).iter().all(|origin| origin.to_str().is_ok_and(is_invited)) {
        return Err(Refusal::ForbiddenOrigin);
    }
    Ok(Some(first.clone()))
}

fn scheme_and_host(config: &Config) -> Result<(&str, &str), Refusal> {
    let (scheme, rest) = config.public_url.split_once(':').ok_or(Refusal::ForbiddenOrigin)?;
    Ok((scheme, rest.split('/').nth(2).ok_or(Refusal::ForbiddenOrigin)?))
}

fn names_gateway(host: &str, public: &str, default_port: u16, local: SocketAddr) -> bool {
    let Some((name, port)) = split_port(host, default_port) else { return false };
    let local_ip = local.ip().to_canonical();
    let is_public = split_port(public, default_port).is_some_and(|(public_name, public_port)| {
        port == public_port && name.eq_ignore_ascii_case(public_name)
    });
    let is_listener = name.trim_matches(['[', ']']).parse::<IpAddr>() == Ok(local_ip)
        || (local_ip.is_loopback() && name.eq_ignore_ascii_case("localhost"));
    is_public || (is_listener && port == local.port())
}

fn split_port(authority: &str, default_port: u16) -> Option<(&str, u16)> {
    match authority.rsplit_once(':') {
        Some((name, port)) if !port.ends_with(']') => Some((name, port.parse().ok()?)),
        _ => Some((authority, default_port)),
    }
}

pub(super) fn let_browser_read(response: &mut HeaderMap, origin: HeaderValue) {
    response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    response.insert(header::VARY, HeaderValue::from_static("Origin"));
    response.insert(
        header::ACCESS_CONTROL_EXPOSE_HEADERS,
        HeaderValue::from_static("Mcp-Session-Id, WWW-Authenticate, Retry-After"),
    );
}

pub(super) fn answer_preflight(request: &HeaderMap, response: &mut HeaderMap) {
    response.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
    response.insert(header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600"));
    // `Mcp-Param-*` names depend on the tool, so no fixed list would do.
    if let Some(names) = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        response.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, names.clone());
    }
}
