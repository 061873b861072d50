//! Carries a server's reply to the host: as JSON when it is one message, else as a stream of events.

mod rounds;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::{timeout, timeout_at};

use super::open::{Key, Place};
use super::reply::{self, Response};
use super::{Edge, envelope, translate};
use crate::gateway::{InFlight, Questions, Reply, Request, Step};
use crate::json;
use crate::mcp::sse;
use crate::net::{Holder, SMALL_MESSAGE};
use crate::refusal::{Confirmation, Refusal};

/// Events wait here for a slow host. When it is full, the gateway stops reading from the server.
const EVENT_QUEUE: usize = 4;
const KEEP_ALIVE: Duration = Duration::from_secs(15);

struct Delivery {
    edge: Arc<Edge>,
    request: Request,
    /// Absent between rounds.
    call: Option<Box<InFlight>>,
    cancellation: Cancellation,
}

/// Only `initialize`-era hosts cancel by notification. The others close the stream.
pub(super) struct Cancellation(Option<Place<()>>);

enum Turn {
    Notification(Vec<u8>),
    Asks(Questions),
    Confirms(Box<Confirmation>),
    Last(Vec<u8>),
    Cancelled,
}

/// Holds a delivery in a handler that hyper drops when the host disconnects.
struct Attended(Option<Box<Delivery>>);

pub(super) async fn deliver(
    edge: &Arc<Edge>,
    request: Request,
    call: Box<InFlight>,
    cancellation: Cancellation,
) -> Response {
    let mut attended = Attended(Some(Delivery::new(edge, request, Some(call), cancellation)));
    let first = match &mut attended.0 {
        Some(delivery) => delivery.next().await,
        None => Ok(Turn::Cancelled),
    };
    match (first, attended.0.take()) {
        (Ok(Turn::Last(message)), _) => reply::json(message),
        (Err(refusal), Some(delivery)) => reply::refusal(&(&delivery.request).into(), &refusal),
        (Ok(Turn::Asks(questions)), Some(mut delivery)) if delivery.request.revision.is_stateless() => {
            match Box::pin(delivery.suspend(questions)).await {
                Ok(asked) => reply::json(translate::response(&delivery.request, &asked)),
                Err(refusal) => reply::refusal(&(&delivery.request).into(), &refusal),
            }
        }
        (first, delivery) => {
            let (host, events) = mpsc::channel(EVENT_QUEUE);
            if let Some(delivery) = delivery {
                tokio::spawn(delivery.stream(first.ok(), host));
            }
            reply::events(events)
        }
    }
}

/// Puts the gateway's own question to the host's user.
pub(super) fn confirm(
    edge: &Arc<Edge>,
    request: Request,
    asked: Box<Confirmation>,
    cancellation: Cancellation,
) -> Response {
    if request.revision.is_stateless() {
        let mut members = Vec::new();
        json::write_member(&mut members, "resultType", br#""input_required""#);
        json::write_member(&mut members, "inputRequests", asked.requests.bytes());
        json::write_member(&mut members, "requestState", json::quote(&asked.state).as_bytes());
        let write = |out: &mut Vec<u8>| out.extend([b"{", &members[..], b"}"].concat());
        return reply::json(reply::message(request.message.root().get("id"), "result", members.len(), write));
    }
    let (host, events) = mpsc::channel(EVENT_QUEUE);
    tokio::spawn(Delivery::new(edge, request, None, cancellation).stream(Some(Turn::Confirms(asked)), host));
    reply::events(events)
}

impl Delivery {
    fn new(
        edge: &Arc<Edge>,
        request: Request,
        call: Option<Box<InFlight>>,
        cancellation: Cancellation,
    ) -> Box<Self> {
        Box::new(Self { edge: edge.clone(), request, call, cancellation })
    }

    /// Cancel-safe.
    async fn next(&mut self) -> Result<Turn, Refusal> {
        let Self { edge, request, call: Some(call), cancellation } = self else { return Ok(Turn::Cancelled) };
        loop {
            let step = tokio::select! {
                biased;
                () = cancellation.received() => return Ok(Turn::Cancelled),
                step = call.next(&edge.gateway, request) => step?,
            };
            match step {
                Step::Final(reply) => return Ok(Turn::Last(translate::response(request, &reply))),
                Step::Asks(_) if !request.revision.is_stateless() && !sse::is_accepted(&request.headers) => {
                    let refusal = Refusal::NotConfirmed(
                        "the server has a question, and the host accepts no event stream",
                    );
                    call.end_with(&refusal);
                    return Err(refusal);
                }
                Step::Asks(questions) => return Ok(Turn::Asks(questions)),
                Step::Notification(message) => {
                    if let Some(message) = translate::notification(request, &message)
                        .filter(|_| sse::is_accepted(&request.headers))
                    {
                        return Ok(Turn::Notification(message));
                    }
                }
            }
        }
    }

    async fn stream(mut self: Box<Self>, first: Option<Turn>, host: mpsc::Sender<Bytes>) {
        let last = self.relay(first, &host).await;
        let last = match last.and_then(|last| last.map(|message| self.event(&message)).transpose()) {
            Ok(last) => last,
            Err(refusal) => Some(reply::event(&reply::refusal_message(&(&self.request).into(), &refusal))),
        };
        drop(self);
        // A cancelled request gets no response.
        if let Some(last) = last {
            let _ = host.send(last).await;
        }
    }

    /// An event may wait in the queue for as long as its host likes, so it counts as its caller's.
    fn event(&self, message: &[u8]) -> Result<Bytes, Refusal> {
        let mut share = self.edge.gateway.budget.share_for(Holder::of(self.request.caller.id().as_bytes()));
        if message.len() > SMALL_MESSAGE {
            share.grow(message.len()).or(Err(Refusal::Unavailable { sent: true }))?;
        }
        Ok(share.follow(reply::event(message)))
    }

    /// Sends all that comes before the response, and returns that.
    async fn relay(
        &mut self,
        mut turn: Option<Turn>,
        host: &mpsc::Sender<Bytes>,
    ) -> Result<Option<Vec<u8>>, Refusal> {
        let is_stateless = self.request.revision.is_stateless();
        loop {
            match turn.take() {
                Some(Turn::Last(message)) => return Ok(Some(message)),
                Some(Turn::Cancelled) => return Ok(None),
                Some(Turn::Notification(message)) => {
                    // A host that does not read loses the event, and the deadline then ends the call.
                    let deadline = self.call.as_ref().map(|call| call.deadline());
                    if let Some((deadline, event)) = deadline.zip(self.event(&message).ok()) {
                        drop(message);
                        let _ = timeout_at(deadline, host.send(event)).await;
                    }
                }
                Some(Turn::Asks(questions)) => {
                    let asked = self.suspend(questions).await?;
                    if is_stateless {
                        return Ok(Some(translate::response(&self.request, &asked)));
                    }
                    let requests = asked.message.root().at(&["result", "inputRequests"]);
                    let state = asked.handle.as_ref().map_or("", |(_, state)| state);
                    self.call = self.ask(requests, state, host).await?;
                }
                Some(Turn::Confirms(asked)) => self.call = self.ask_to_confirm(&asked, host).await?,
                None => {
                    let is_listening = !host.is_closed();
                    if is_stateless && !is_listening {
                        return Ok(None);
                    }
                    turn = tokio::select! {
                        turn = self.next() => Some(turn?),
                        () = keep_alive(host), if is_listening => None,
                    }
                }
            }
        }
    }

    async fn suspend(&mut self, questions: Questions) -> Result<Reply, Refusal> {
        let call = self.call.take().ok_or(Refusal::Unavailable { sent: true })?;
        self.edge.gateway.suspend(&self.request, call, questions).await
    }
}

impl Cancellation {
    /// Call it before the request first waits, or its cancellation could overtake it and be lost.
    pub fn of(edge: &Edge, request: &Request) -> Self {
        let id = envelope::id(request.message.root()).filter(|_| !request.revision.is_stateless());
        Self(id.map(|id| edge.calls.enter(Key::new(&request.caller, &request.headers, id.raw_bytes()))))
    }

    async fn received(&mut self) {
        match &mut self.0 {
            Some(place) => place.notified().await,
            None => std::future::pending().await,
        }
    }
}

/// Keeps a quiet stream from being closed on the way. Resolves when the host has left it.
pub(super) async fn keep_alive(host: &mpsc::Sender<Bytes>) {
    while timeout(KEEP_ALIVE, host.closed()).await.is_err() {
        let _ = host.try_send(Bytes::from_static(sse::KEEP_ALIVE));
    }
}

pub(super) fn require_events(headers: &HeaderMap) -> Result<(), Refusal> {
    let cause = "The reply is a stream, so Accept must allow text/event-stream.";
    sse::is_accepted(headers)
        .then_some(())
        .ok_or(Refusal::Unacceptable { status: StatusCode::NOT_ACCEPTABLE, cause })
}

impl Drop for Attended {
    /// In the `initialize` era a disconnection is no cancellation, so the call runs on to its end.
    fn drop(&mut self) {
        if let Some(delivery) = self.0.take().filter(|delivery| !delivery.request.revision.is_stateless())
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(delivery.stream(None, mpsc::channel(1).0));
        }
    }
}
