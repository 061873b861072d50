//! The one way to a server. `inbound` has authenticated and parsed; `InFlight` sanitizes and records the outcome.

use super::call::Call;
use super::decision::{Refused, decide};
use super::resolve::{self, Resolution};
use super::{Gateway, InFlight, Request};
use crate::audit::{Entry, RequestId};
use crate::catalog::Found;
use crate::refusal::Refusal;

pub enum Served {
    Forwarded(Box<InFlight>),
    /// The gateway's own `search_tools`.
    Found(Found),
}

impl Gateway {
    /// `entry` is the call's record so far. A step adds what it learns, so that a refusal is recorded with it.
    async fn pipeline<'a>(
        &self,
        request: &'a Request,
        call: &Call<'_>,
        entry: &mut Entry<'a>,
    ) -> Result<Box<InFlight>, Refused> {
        let permit = decide(request, call, entry.marks)?;
        let refused = |refusal| Refused::despite(&permit, refusal);
        let (mut round, body) = self.screen(request, call, &permit, entry).map_err(refused)?;
        self.consent(request, call, &permit, &mut round).await.map_err(refused)?;
        let admitted = self.admit(request, call, &permit, &mut round, entry).await.map_err(refused)?;
        let parked = self.unpark(&round)?;
        let recorded = self.record(call, entry, &admitted, permit, body).await?;
        Ok(InFlight::send(self, request, call, recorded, admitted, parked, round.history))
    }

    /// Serves a request that names one tool, prompt, resource or task.
    pub async fn call(&self, request: &Request) -> Result<Served, Refusal> {
        let mut entry = request.entry();
        match resolve::request(self, request, &mut entry).await {
            Ok(Resolution::Call(call)) => {
                self.forward(request, &call, entry.request).await.map(Served::Forwarded)
            }
            Ok(Resolution::Found(found)) => self.audit.served(&entry).map(|()| Served::Found(found)),
            Err(refusal) => Err(self.refuse(&entry, refusal, &[])),
        }
    }

    /// Takes a call through the pipeline under the id `recorded_as`, and records it whichever way it ends.
    pub(super) async fn forward(
        &self,
        request: &Request,
        call: &Call<'_>,
        recorded_as: RequestId,
    ) -> Result<Box<InFlight>, Refusal> {
        request.name_span(call);
        let entry = Entry {
            request: recorded_as,
            parent: call.parent,
            // A read may first need lists, to find its server.
            method: if call.method.lists_resources() { call.method } else { request.method }.as_str(),
            target: Some(&call.target),
            arguments: call.arguments,
            ..request.entry()
        };
        let marks =
            self.marks_for(request, call).await.map_err(|refusal| self.refuse(&entry, refusal, &[]))?;
        let mut entry = Entry { marks: &marks, ..entry };
        let forwarded = self.pipeline(request, call, &mut entry).await;
        forwarded.map_err(|Refused { refusal, rules }| self.refuse(&entry, refusal, &rules))
    }
}
