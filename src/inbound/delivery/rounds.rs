//! Has an `initialize`-era host answer on the call's stream. Each way returns the next round's call, unless
//! the host cancels.

use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc::Sender;
use tokio::time::{sleep, timeout};

use super::{Delivery, keep_alive};
use crate::gateway::{ANSWER_TIME, InFlight, Served};
use crate::inbound::asking::Asking;
use crate::inbound::reply;
use crate::json::Node;
use crate::refusal::{Confirmation, Refusal};

/// The pause before a round that asks nothing, by which a server says "not yet".
const EMPTY_ROUND_PAUSE: Duration = Duration::from_millis(250);

type Next = Result<Option<Box<InFlight>>, Refusal>;

impl Delivery {
    pub(super) async fn ask_to_confirm(&mut self, asked: &Confirmation, host: &Sender<Bytes>) -> Next {
        let asked_in = self.request.visit.request;
        let next = self.ask(Some(asked.requests.root()), &asked.state, host).await;
        // An answer would have begun a request with an id and a record of its own.
        if self.request.visit.request == asked_in {
            self.edge.gateway.record_unanswered(&self.request, asked);
        }
        next
    }

    pub(super) async fn ask(
        &mut self,
        asked_for: Option<Node<'_>>,
        state: &str,
        host: &Sender<Bytes>,
    ) -> Next {
        let (gateway, round) = (self.edge.gateway.clone(), self.request.visit.request);
        let next = self.next_round(asked_for, state, host).await;
        if !matches!(next, Ok(Some(_))) {
            gateway.abandon(&self.request.caller, round).await;
        }
        next
    }

    async fn next_round(&mut self, asked_for: Option<Node<'_>>, state: &str, host: &Sender<Bytes>) -> Next {
        let (mut asking, requests) = Asking::begin(&self.edge, &self.request, asked_for, state);
        let answered = async {
            if requests.is_empty() {
                sleep(EMPTY_ROUND_PAUSE).await;
            }
            for request in requests {
                host.send(reply::event(&request)).await.ok()?;
            }
            // Once asked, a host may answer even though it has lost this stream.
            tokio::select! {
                () = asking.answered() => {}
                () = keep_alive(host) => asking.answered().await,
            }
            Some(())
        };
        let mut stop = self.edge.stop.clone();
        tokio::select! {
            _ = stop.changed() => return Err(Refusal::NotConfirmed("the gateway stopped before the answer came")),
            answered = timeout(ANSWER_TIME, answered) => {
                answered.ok().flatten().ok_or(Refusal::NotConfirmed("the host did not answer the question"))?;
            }
            () = self.cancellation.received() => return Ok(None),
            () = self.edge.gateway.revoked(&self.request.caller) => return Err(Refusal::InvalidToken),
        }
        asking.continue_in(&self.edge, &mut self.request)?;
        match self.edge.gateway.call(&self.request).await? {
            Served::Forwarded(call) => Ok(Some(call)),
            Served::Found(_) => Err(Refusal::StaleState),
        }
    }
}
