//! One HTTP/1.1 connection, driven by whichever task is using it.
//!
//! hyper expects a task for each connection, which costs every call two hops between tasks. Here the
//! connection's future travels with its sender, and the caller polls it while waiting for the reply.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::{Body as _, Incoming};
use hyper::client::conn::{TrySendError, http1};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::tls::Trust;
use super::{Error, Origin, SMALL_MESSAGE};
use crate::cohort::{self, Stage};

const CONNECT_DEADLINE: Duration = Duration::from_secs(5);
const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(10);

type Outbound = Request<Full<Bytes>>;
type Driver = http1::Connection<TokioIo<Box<dyn Stream>>, Full<Bytes>>;

trait Stream: AsyncRead + AsyncWrite + Unpin + Send + Sync {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + Sync> Stream for T {}

pub(super) struct Connection {
    pub origin: Origin,
    sender: http1::SendRequest<Full<Bytes>>,
    /// `None` once the connection has ended.
    driver: Option<Driver>,
}

impl Connection {
    pub async fn open(origin: &Origin, trust: &Trust) -> Result<Box<Self>, Error> {
        let tcp = within(CONNECT_DEADLINE, connect(origin))
            .await
            .map_err(|cause| Error::Connect { origin: origin.clone(), cause })?;
        let stream: Box<dyn Stream> = if origin.uses_tls() {
            let secured = within(HANDSHAKE_DEADLINE, trust.handshake(origin.host(), tcp)).await;
            Box::new(secured.map_err(|cause| Error::Handshake { origin: origin.clone(), cause })?)
        } else {
            Box::new(tcp)
        };
        let (sender, driver) =
            http1::handshake(TokioIo::new(stream)).await.map_err(|_| Error::ClosedEarly)?;
        Ok(Box::new(Self { origin: origin.clone(), sender, driver: Some(driver) }))
    }

    /// Whether it can take a request now. Notices that the server closed it while it was idle.
    pub fn is_usable(&mut self) -> bool {
        self.drive(&mut Context::from_waker(Waker::noop()));
        self.is_open() && self.sender.is_ready()
    }

    pub fn is_open(&self) -> bool {
        self.driver.is_some()
    }

    /// The error holds the request if none of it was written.
    pub fn send(
        &mut self,
        request: Outbound,
    ) -> impl Future<Output = Result<Response<Incoming>, TrySendError<Outbound>>> {
        let reply = self.sender.try_send_request(request);
        async move {
            let mut reply = pin!(reply);
            cohort::gather(Stage::Send).await;
            let reply = poll_fn(|cx| self.poll_for(cx, |cx| reply.as_mut().poll(cx))).await?;
            // Large replies would push one another out of the cache.
            if reply.body().size_hint().lower() <= SMALL_MESSAGE as u64 {
                cohort::gather(Stage::Inspect).await;
            }
            Ok(reply)
        }
    }

    /// Drives the connection until `output`, which it feeds through a channel, is ready.
    ///
    /// Both ends of that channel are in this task, so with the real waker each message would wake the task
    /// that is already running. The real waker is therefore used only when there is nothing to do but wait.
    pub fn poll_for<T>(
        &mut self,
        cx: &mut Context<'_>,
        mut output: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let quiet = &mut Context::from_waker(Waker::noop());
        if let ready @ Poll::Ready(_) = output(quiet) {
            return ready;
        }
        self.drive(quiet);
        if let ready @ Poll::Ready(_) = output(quiet) {
            return ready;
        }
        self.drive(cx);
        output(cx)
    }

    /// hyper reports a failure to the request or body that it concerns, so the result is not needed here.
    fn drive(&mut self, cx: &mut Context<'_>) {
        self.driver.take_if(|driver| Pin::new(driver).poll(cx).is_ready());
    }
}

async fn connect(origin: &Origin) -> io::Result<TcpStream> {
    let tcp = TcpStream::connect((origin.host(), origin.port())).await?;
    tcp.set_nodelay(true)?;
    Ok(tcp)
}

async fn within<T>(deadline: Duration, step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(deadline, step).await?
}
