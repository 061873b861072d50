//! TLS on both sides, the one HTTP client, and the budget for bytes held in memory.

mod body;
mod budget;
mod client;
mod connection;
mod holdings;
pub mod local_ca;
pub mod oauth;
mod origin;
mod pool;
pub mod tls;

#[cfg(test)]
mod tests;

use std::io;

pub use body::Body;
pub use budget::{Budget, Exhausted, SMALL_MESSAGE, Share};
pub use client::Client;
pub use holdings::{Holder, Holdings};
pub use origin::Origin;

/// A TLS server answers plain HTTP with an alert, which is the usual cause.
const NO_HTTP: &str = "; if the URL starts with http://, the other side may expect https://";

/// Why an exchange with another server failed. The text is for the operator's log.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot connect to {origin}: {cause}")]
    Connect { origin: Origin, cause: io::Error },
    #[error("the TLS handshake with {origin} failed: {cause}")]
    Handshake { origin: Origin, cause: io::Error },
    #[error("the connection closed before the request was sent")]
    ClosedEarly,
    #[error("the connection broke: {}{}", deepest_cause(.0), if .0.is_parse() { NO_HTTP } else { "" })]
    Broken(hyper::Error),
    #[error("the reply is larger than {limit} bytes")]
    TooLarge { limit: usize },
    #[error("the URL cannot be requested: {0}")]
    BadUrl(http::Error),
    #[error("the reply has status {0}")]
    Status(http::StatusCode),
    #[error("there was no whole reply in time")]
    TimedOut,
}

impl Error {
    /// True only when the server cannot have seen any of the request.
    pub fn never_sent(&self) -> bool {
        matches!(self, Self::Connect { .. } | Self::Handshake { .. } | Self::ClosedEarly | Self::BadUrl(_))
    }
}

/// hyper's own message is often just "connection error".
fn deepest_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
