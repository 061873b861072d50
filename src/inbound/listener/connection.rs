//! One connection: TLS, then HTTP/1.1 or HTTP/2, until it ends, idles or stops reading.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::activity::{Activity, Lapse};
use super::outgoing::Outgoing;
use super::{Ends, Routes};

const MAX_HEADER_BYTES: u32 = 128 * 1024;
const MAX_STREAMS: u32 = 200;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const PING_PERIOD: Duration = Duration::from_secs(75);
/// Longer than the 60 s after which load balancers drop their idle connections. A request begins with the end of
/// its head, so this also ends a head that comes too slowly.
pub(super) const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
/// How long an idle connection has to close in good order.
pub(super) const FAREWELL: Duration = Duration::from_secs(5);

pub(super) async fn serve(
    stream: TcpStream,
    peer: SocketAddr,
    tls: Option<Arc<ServerConfig>>,
    routes: Arc<impl Routes>,
    stop: watch::Receiver<()>,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let ends = Ends { local: stream.local_addr()?, peer };
    // Boxed, so that a connection holds the state of its own kind only.
    match tls {
        None => Box::pin(speak_http(stream, ends, routes, stop)).await,
        Some(tls) => {
            let stream =
                timeout(HANDSHAKE_TIMEOUT, Box::pin(TlsAcceptor::from(tls).accept(stream))).await??;
            Box::pin(speak_http(stream, ends, routes, stop)).await
        }
    }
}

pub(super) async fn speak_http<S>(
    stream: S,
    ends: Ends,
    routes: Arc<impl Routes>,
    mut stop: watch::Receiver<()>,
) -> io::Result<()>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let mut http = auto::Builder::new(TokioExecutor::new());
    // hyper's own header timeout would allocate and arm a timer for each request.
    http.http1().header_read_timeout(None).max_buf_size(MAX_HEADER_BYTES as usize);
    http.http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_PERIOD)
        .max_concurrent_streams(MAX_STREAMS)
        .max_header_list_size(MAX_HEADER_BYTES);

    let activity = Arc::new(Activity::default());
    let service = service_fn(|request| {
        let (routes, busy) = (routes.clone(), activity.begin());
        Box::pin(
            async move { Ok::<_, Infallible>(Outgoing::of(routes.respond(ends, request).await, busy).await) },
        )
    });
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    let too_slow = || io::Error::new(io::ErrorKind::TimedOut, "the host reads too slowly");
    // In a set of its own, this is polled only when it is woken, and not at each step of each call.
    let mut closing = FuturesUnordered::from_iter([async {
        tokio::select! {
            biased;
            _ = stop.changed() => Ok(IDLE_TIMEOUT),
            lapse = activity.lapse(IDLE_TIMEOUT) => match lapse {
                Lapse::Idle => Ok(FAREWELL),
                Lapse::Unread => Err(too_slow()),
            },
        }
    }]);
    let patience = tokio::select! {
        biased;
        ended = &mut connection => return ended.map_err(io::Error::other),
        Some(patience) = closing.next() => patience?,
    };
    connection.as_mut().graceful_shutdown();
    tokio::select! {
        biased;
        ended = connection => ended.map_err(io::Error::other),
        _ = activity.lapse(patience) => Err(too_slow()),
    }
}
