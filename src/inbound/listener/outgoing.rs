//! A response's body on its way out. What a host has yet to read has a deadline, and counts as its caller's.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::body::{Body as _, Frame, SizeHint};

use super::activity::Busy;
use crate::cohort::{self, Stage};
use crate::inbound::Response;
use crate::inbound::body::Body;
use crate::net::{Budget, Exhausted, Holder, SMALL_MESSAGE, Share};

pub(super) struct Outgoing {
    body: Body,
    watch: Option<(Busy, Option<Payer>)>,
}

/// Whose part of the budget a reply takes.
#[derive(Clone)]
pub(in crate::inbound) struct Payer {
    budget: Budget,
    holder: Holder,
}

impl Payer {
    pub fn assign(response: &mut Response, budget: &Budget, holder: Holder) {
        if !is_small(response) {
            response.extensions_mut().insert(Self { budget: budget.clone(), holder });
        }
    }

    fn pay(&self, bytes: usize) -> Result<Share, Exhausted> {
        let mut share = self.budget.share_for(self.holder);
        share.grow(bytes).map(|()| share)
    }
}

fn is_small(response: &Response) -> bool {
    response.body().size_hint().exact().is_some_and(|size| size <= SMALL_MESSAGE as u64)
}

impl Outgoing {
    pub async fn of(mut response: Response, busy: Busy) -> http::Response<Self> {
        let watch = if is_small(&response) {
            cohort::gather(Stage::Reply).await;
            None
        } else {
            Some((busy, response.extensions_mut().remove()))
        };
        response.map(|body| Self { body, watch })
    }
}

impl hyper::body::Body for Outgoing {
    type Data = Bytes;
    /// Breaks the reply off. The server has acted by now, and a 503 would invite the host to repeat the call.
    type Error = Exhausted;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Exhausted>>> {
        let Self { body, watch } = self.get_mut();
        let Some(Ok(frame)) = ready!(Pin::new(body).poll_frame(cx)) else { return Poll::Ready(None) };
        let Some((busy, payer)) = watch else { return Poll::Ready(Some(Ok(frame))) };
        let size = frame.data_ref().map_or(0, Bytes::len);
        let share = payer.as_ref().filter(|_| size > SMALL_MESSAGE).map(|payer| payer.pay(size)).transpose();
        let share = share.inspect_err(|error| tracing::warn!(size, %error, "a reply was broken off"));
        Poll::Ready(Some(share.map(|share| frame.map_data(|message| busy.watch(message, share)))))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
